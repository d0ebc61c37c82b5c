//! All of a centre's departments in memory, as they are now and as they were.

use std::collections::HashMap;

use bursar_domain::{DepartmentId, Former, Instant, Period};
use bursar_macros::boxed;

use super::Department;
use crate::directory::accounts::{self, Account};
use crate::store::db::{Sql, from_json};
use crate::store::entities::department;
use crate::{Error, Read, Result};

pub(crate) struct Tree(HashMap<DepartmentId, (department::Model, Former<Option<DepartmentId>>)>);

impl Tree {
    #[boxed]
    pub(crate) async fn load(read: &Read) -> Result<Self> {
        let node = |row: department::Model| {
            let former = from_json(&row.former_parents)?;
            Ok((row.id, (row, former)))
        };
        read.select::<department::Entity>()
            .all()
            .await?
            .into_iter()
            .map(node)
            .collect::<Result<_>>()
            .map(Self)
    }

    /// A department and those above it at an instant, the nearest first.
    pub(crate) fn upwards(
        &self,
        from: Option<DepartmentId>,
        at: Instant,
    ) -> impl Iterator<Item = DepartmentId> {
        let parent =
            move |id: &DepartmentId| self.0.get(id).and_then(|(row, former)| *former.at(&row.parent_id, at));
        std::iter::successors(from, parent).take(self.0.len())
    }

    /// The instants at which some department moved.
    pub(crate) fn moves(&self) -> impl Iterator<Item = Instant> {
        self.0.values().flat_map(|(_, former)| former.changes())
    }

    pub(crate) fn former_parents(&self, id: DepartmentId) -> Option<&Former<Option<DepartmentId>>> {
        self.0.get(&id).map(|(_, former)| former)
    }

    pub(crate) fn department(&self, account: Account) -> Result<Department> {
        let rows = || self.upwards(account.department_id, Instant::LATEST).map(|id| &self.0[&id].0);
        let fiscal_year_start = rows().next().ok_or_else(Error::no_such_page)?.fiscal_year_start;
        let cost_centre = rows().find_map(|row| row.cost_centre.clone());
        Ok(Department {
            account,
            fiscal_year_start: fiscal_year_start.try_into().map_err(Error::internal)?,
            cost_centre,
        })
    }
}

/// The accounts that are or were in a department or below it, in order of name, each with the times at which it was.
/// Whoever may see the department may see what they used then, even of those that have left.
#[boxed]
pub(crate) async fn ever_below(read: &Read, top: &Account) -> Result<Vec<(Account, Vec<Period>)>> {
    let (tree, scope) = (Tree::load(read).await?, read.scope());
    let is_below = |id| tree.upwards(id, Instant::LATEST).any(|above| Some(above) == top.department_id);
    let departments = Sql::ids(tree.0.keys().copied().filter(|id| is_below(Some(*id))));
    let condition = sql!("AND (a.department_id IN ? OR p.former_departments <> '[]')", departments);
    let mut candidates = accounts::select(read, condition).await?;
    candidates.retain(|own| {
        scope.contains(own.id) || (scope.contains(top.id) && !own.former_departments.is_empty())
    });
    let with_times = |account: Account| {
        let stretches = account.former_departments.stretches(&account.department_id);
        let times: Vec<Period> =
            stretches.filter(|(id, _)| is_below(**id)).map(|(_, period)| period).collect();
        (account.id != top.id && !times.is_empty()).then_some((account, times))
    };
    Ok(candidates.into_iter().filter_map(with_times).collect())
}
