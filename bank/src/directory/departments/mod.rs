//! The centre's tree. Each department has an account of its name, which holds its budgets.

mod roles;
mod tree;

use std::collections::HashMap;

use bursar_domain::{DepartmentId, FiscalQuarter, Former, Instant, Month, Name, Share, Title, counted};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

pub use roles::{may_appoint, set_role};
pub(crate) use roles::{put_role, release_reviewer};
pub(crate) use tree::{Tree, ever_below};

use crate::directory::accounts::{self, Account, Holder, Placement};
use crate::store::db::{from_json, to_json};
use crate::store::entities::department;
use crate::{Change, Error, Read, Result, Write};

#[boxed]
pub(crate) async fn find(read: &Read, field: &'static str, name: &Name) -> Result<DepartmentId> {
    let account =
        accounts::named(read, name.as_str()).await?.filter(|account| account.holder == Holder::Department);
    let missing = Error::no_such("department", name.as_str());
    account
        .and_then(|account| account.department_id)
        .ok_or_else(|| Error::in_field(field, format!("{missing}; add it to the departments first")))
}

/// A department that the actor may see.
#[derive(Debug, Clone)]
pub struct Department {
    pub account: Account,
    /// The number of the month in which the fiscal year starts.
    pub fiscal_year_start: i8,
    /// Its own cost centre, or else that of the nearest department above it that has one.
    pub cost_centre: Option<String>,
}

impl Department {
    pub fn quarter_of(&self, month: Month) -> FiscalQuarter {
        FiscalQuarter::containing(month, self.fiscal_year_start)
    }
}

#[boxed]
pub(crate) async fn row_of(read: &Read, id: Option<DepartmentId>) -> Result<department::Model> {
    read.select::<department::Entity>()
        .where_eq(department::Column::Id, id)
        .one()
        .await?
        .ok_or_else(Error::no_such_page)
}

#[use_case]
pub async fn open(read: &Read, name: &str) -> Result<Department> {
    let account = accounts::find(read, name).await?;
    if account.holder != Holder::Department {
        return Err(Error::no_such("department", name));
    }
    Tree::load(read).await?.department(account)
}

/// The accounts below a department, in order of name. Beside each is the direct sub-department that it is in or
/// is, or `None` for a project of the department itself.
#[boxed]
pub(crate) async fn below(read: &Read, top: &Account) -> Result<Vec<(Account, Option<DepartmentId>)>> {
    let parents: HashMap<DepartmentId, DepartmentId> = read
        .select::<department::Entity>()
        .filter(department::Column::ParentId.is_not_null())
        .all()
        .await?
        .into_iter()
        .filter_map(|row| Some((row.id, row.parent_id?)))
        .collect();
    let place = |account: Account| {
        let mut upwards = std::iter::successors(account.department_id, |id| parents.get(id).copied());
        let branch = upwards.find(|id| parents.get(id).copied() == top.department_id);
        let is_own = account.department_id == top.department_id && account.id != top.id;
        (is_own || branch.is_some()).then_some((account, branch))
    };
    Ok(accounts::within(read, &read.scope()).await?.into_iter().filter_map(place).collect())
}

/// Creates the department if it is new.
#[use_case]
pub async fn declare(write: &Write, name: &Name) -> Result<()> {
    write.require_admin()?;
    if accounts::named(write, name.as_str()).await?.is_none_or(|account| account.holder != Holder::Department)
    {
        create(write, name, None).await?;
        write.record(Change::to("department", name, true));
    }
    Ok(())
}

/// Creates a department and its account. Given a committee's terms, it creates a committee.
#[boxed]
pub(crate) async fn create(write: &Write, name: &Name, committee: Option<String>) -> Result<Account> {
    let id = DepartmentId(write.next_id::<department::Entity>().await?);
    write
        .save(department::Model {
            centre_id: write.centre.id,
            id,
            parent_id: None,
            fiscal_year_start: 1,
            cost_centre: None,
            pace_margin: None,
            committee,
            former_parents: "[]".into(),
            pull_back_rules: "[]".into(),
        })
        .await?;
    let placement =
        Placement { project: None, department: Some(id), is_high_priority: false, is_closed: false };
    accounts::adopt(write, name, placement).await
}

/// Sets a department's fiscal year and cost centre. An argument that is `None` leaves its setting as it is.
/// The departments below it that had the same fiscal year keep to it.
#[use_case]
pub async fn set_accounting(
    write: &Write,
    name: &Name,
    fiscal_year_start: Option<i64>,
    cost_centre: Option<Option<Title>>,
) -> Result<()> {
    write.require_admin()?;
    let mut row = row_of(write, Some(find(write, "name", name).await?)).await?;
    let mut change = Change::to("department", name, false);
    change.set(&mut row.fiscal_year_start, fiscal_year_start, |month| {
        format!("fiscal year from month {month}")
    });
    if let Some(month) = fiscal_year_start
        && let count @ 1.. = pass_year_down(write, row.id, month).await?
    {
        change.note(format!("the same for {} below it", counted(count, "department")));
    }
    change.edit(
        &mut row.cost_centre,
        cost_centre.map(|code| Some(code?.to_string())),
        "cost centre",
        String::clone,
    );
    write.record(change);
    write.save(row).await
}

/// Moves a department under another, or to the top of the tree if no parent is given.
#[boxed]
pub(crate) async fn set_parent(write: &Write, name: &Name, parent: Option<&Name>) -> Result<()> {
    write.require_admin()?;
    let id = find(write, "name", name).await?;
    let parent_id = match parent {
        Some(parent) => Some(find(write, "parent", parent).await?),
        None => None,
    };
    let parent_of = async |id| row_of(write, Some(id)).await.map(|row| row.parent_id);
    let mut ancestor = parent_id;
    while let Some(above) = ancestor {
        if above == id {
            return Err(Error::in_field("parent", format!("the department {name} would be inside itself")));
        }
        ancestor = parent_of(above).await?;
    }
    let row = row_of(write, Some(id)).await?;
    if row.parent_id == parent_id {
        return Ok(());
    }
    write.record(Change::event(
        "department",
        name,
        parent.map_or("no parent department".into(), |parent| format!("in {parent}")),
    ));
    let year_of = async |id: Option<DepartmentId>| match id {
        Some(_) => row_of(write, id).await.map(|row| row.fiscal_year_start),
        None => Ok(1),
    };
    if parent_id.is_some() && row.fiscal_year_start == year_of(row.parent_id).await? {
        set_accounting(write, name, Some(year_of(parent_id).await?), None).await?;
    }
    // A department's first parent has always been its parent.
    let former: Former<Option<DepartmentId>> = from_json(&row.former_parents)?;
    let since = if row.parent_id.is_none() && former.is_empty() {
        Instant::EARLIEST
    } else {
        write.calendar().start_of(write.today())
    };
    let former_parents = to_json(&former.replaced_from(&row.parent_id, &parent_id, since))?;
    write.save(department::Model { parent_id, former_parents, ..row_of(write, Some(id)).await? }).await
}

/// Replaces the record of a department's earlier parents.
#[boxed]
pub(crate) async fn set_former_parents(
    write: &Write,
    name: &Name,
    former: &Former<Option<DepartmentId>>,
) -> Result<()> {
    let mut row = row_of(write, Some(find(write, "name", name).await?)).await?;
    let mut change = Change::to("department", name, false);
    change
        .set(&mut row.former_parents, Some(to_json(former)?), |_| "its earlier parents are recorded".into());
    write.record(change);
    write.save(row).await
}

/// Returns the number of departments that change.
async fn pass_year_down(write: &Write, top: DepartmentId, month: i64) -> Result<i64> {
    let mut count = 0;
    let (former, mut level) = (row_of(write, Some(top)).await?.fiscal_year_start, vec![top]);
    while former != month && !level.is_empty() {
        let below = write.select::<department::Entity>().where_in(department::Column::ParentId, level);
        level = below
            .where_eq(department::Column::FiscalYearStart, former)
            .values([department::Column::Id])
            .await?;
        let update = write.update::<department::Entity>().where_in(department::Column::Id, level.clone());
        update.set(department::Column::FiscalYearStart, month).run().await?;
        count += i64::try_from(level.len()).unwrap_or_default();
    }
    Ok(count)
}

/// Finds each department's pace margin: its own, or else that of the nearest department above it that has one.
#[boxed]
pub(crate) async fn pace_margins(read: &Read) -> Result<HashMap<DepartmentId, Share>> {
    let all: HashMap<DepartmentId, department::Model> =
        read.select::<department::Entity>().all().await?.into_iter().map(|row| (row.id, row)).collect();
    let nearest = |row: &department::Model| {
        std::iter::successors(Some(row), |row| all.get(&row.parent_id?)).find_map(|row| row.pace_margin)
    };
    Ok(all.values().filter_map(|row| Some((row.id, nearest(row)?))).collect())
}

/// The accounts of all departments and committees, whatever the actor's scope.
#[boxed]
pub(crate) async fn accounts_of_all(read: &Read) -> Result<HashMap<DepartmentId, Account>> {
    let own =
        accounts::select(read, sql!("AND a.project_id IS NULL AND a.department_id IS NOT NULL")).await?;
    Ok(own.into_iter().filter_map(|account| Some((account.department_id?, account))).collect())
}
