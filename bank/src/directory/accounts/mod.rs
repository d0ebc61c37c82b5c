//! Accounts: what holds funds, and what a job names.

mod aliases;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use bursar_domain::access::Scope;
use bursar_domain::admission::caps::Cap;
use bursar_domain::books::Terms;
use bursar_domain::{AccountId, DepartmentId, Former, Instant, Name, Period, ProjectId, Share};
use bursar_macros::{boxed, use_case};
use sea_orm::FromQueryResult;

pub(crate) use aliases::{add_alias, aliases, insert_alias, refuse_taken, remove_alias};

use crate::store::db::{Sql, from_json, to_json};
use crate::store::entities::account;
use crate::{Error, Read, Result, Write};

/// The account on which runs wait that name no account, until their user has a default one.
pub const UNASSIGNED: &str = "unassigned";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub id: AccountId,
    pub name: String,
    /// The title of the account's project.
    pub title: Option<String>,
    pub holder: Holder,
    /// Whether this is the second account of a pair, or a condo account.
    pub is_high_priority: bool,
    pub is_closed: bool,
    pub is_class: bool,
    pub terms: Terms,
    /// No member spends more than this percentage of the funds in seven days without asking.
    pub brake_percent: Option<i64>,
    pub(crate) project_id: Option<ProjectId>,
    pub(crate) department_id: Option<DepartmentId>,
    pub(crate) former_departments: Former<Option<DepartmentId>>,
    /// The time from its project's creation until that was closed.
    pub(crate) life: Period,
    pub(crate) pace_margin: Option<Share>,
    /// Members' own caps are loaded apart, as there may be thousands.
    pub(crate) caps_for_all: Vec<Cap>,
    pub(crate) next_closing_at: Option<Instant>,
}

impl Account {
    pub fn has_cap_for_all(&self) -> bool {
        self.caps_for_all.iter().any(|cap| cap.limit.is_some())
    }

    pub(crate) fn department_at(&self, at: Instant) -> Option<DepartmentId> {
        *self.former_departments.at(&self.department_id, at)
    }

    /// Whether it is a project that has no department, or once had none.
    pub fn has_paid_for_itself(&self) -> bool {
        self.is_main() && self.former_departments.stretches(&self.department_id).any(|(id, _)| id.is_none())
    }

    /// Whether this is the main account of a project or a personal account.
    pub fn is_main(&self) -> bool {
        self.project_id.is_some() && !self.is_high_priority
    }

    pub(crate) fn require_main(&self) -> Result<()> {
        match self.is_main() {
            true => Ok(()),
            false => Err(Error::Conflict(format!(
                "the account {} is not a project or a personal account",
                self.name
            ))),
        }
    }

    /// Returns `-hi` or `-condo`, or nothing for a project's main account.
    pub(crate) fn suffix(&self) -> &str {
        self.name.rfind('-').filter(|_| self.is_high_priority).map_or("", |at| &self.name[at..])
    }
}

/// Whose account it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Holder {
    Project,
    Person,
    Department,
    Committee,
    /// An import created the account, and it waits for an admin to claim it.
    Nobody,
}

impl Holder {
    /// Whether the holder's account holds budgets or pools, and runs no jobs.
    pub fn passes_funds_on(self) -> bool {
        matches!(self, Self::Department | Self::Committee)
    }
}

/// Loads a project's main account, unless it is closed, whatever the actor's scope.
pub(crate) async fn of_open_project(read: &Read, project: ProjectId) -> Result<Option<Account>> {
    Ok(select(read, sql!("AND a.project_id = ? AND NOT a.is_high_priority AND NOT a.is_closed", project))
        .await?
        .pop())
}

/// Loads accounts in order of name, whatever the actor's scope. `condition` calls the table of accounts `a`.
#[boxed]
pub(crate) async fn select(read: &Read, condition: Sql) -> Result<Vec<Account>> {
    #[derive(FromQueryResult)]
    struct Row {
        #[sea_orm(nested)]
        own: account::Model,
        title: Option<String>,
        pace_margin: Option<Share>,
        is_personal: Option<bool>,
        is_class: Option<bool>,
        caps: Option<String>,
        is_committee: bool,
        former_departments: Option<String>,
        created_at: Option<Instant>,
        closed_at: Option<Instant>,
        brake_percent: Option<i64>,
    }
    let account = |Row {
                       own,
                       title,
                       pace_margin,
                       is_personal,
                       is_class,
                       caps,
                       is_committee,
                       former_departments,
                       created_at,
                       closed_at,
                       brake_percent,
                   }| {
        let holder = match (is_personal, own.department_id) {
            (Some(true), _) => Holder::Person,
            (Some(false), _) => Holder::Project,
            (None, Some(_)) if is_committee => Holder::Committee,
            (None, Some(_)) => Holder::Department,
            (None, None) => Holder::Nobody,
        };
        let account::Model {
            id,
            name,
            is_high_priority,
            is_closed,
            project_id,
            department_id,
            next_closing_at,
            ..
        } = own;
        let (mut terms, caps): (Terms, _) =
            (from_json(&own.terms)?, from_json(caps.as_deref().unwrap_or("[]"))?);
        terms.metering = terms.billing.metering(&read.centre.billing.prices);
        let end = if is_closed { closed_at.unwrap_or(Instant::EARLIEST) } else { Instant::LATEST };
        Ok(Account {
            id,
            name,
            title,
            holder,
            is_high_priority,
            is_closed,
            is_class: is_class.unwrap_or_default(),
            terms,
            brake_percent,
            project_id,
            department_id,
            former_departments: from_json(former_departments.as_deref().unwrap_or("[]"))?,
            life: Period { start: created_at.unwrap_or(Instant::EARLIEST), end },
            pace_margin,
            caps_for_all: caps,
            next_closing_at,
        })
    };
    let query = sql!(
        "SELECT a.*, p.title, p.pace_margin, p.is_personal, p.is_class, p.caps, p.former_departments, p.created_at, p.closed_at, p.brake_percent, a.project_id IS NULL AND EXISTS (
            SELECT 1 FROM departments d WHERE d.centre_id = a.centre_id AND d.id = a.department_id AND d.committee IS NOT NULL) AS is_committee
         FROM accounts a
         LEFT JOIN projects p ON p.centre_id = a.centre_id AND p.id = a.project_id WHERE a.centre_id = ?",
        read.centre.id
    );
    let mut accounts: Vec<Account> =
        query.then(condition).rows(read.db()).await?.into_iter().map(account).collect::<Result<_>>()?;
    accounts.sort_by_cached_key(|account| Name::key_of(&account.name));
    Ok(accounts)
}

/// Finds an account by name. An account that the actor may not see is reported as missing.
#[use_case]
pub async fn find(read: &Read, name: &str) -> Result<Account> {
    named(read, name)
        .await?
        .filter(|account| read.scope().contains(account.id))
        .ok_or_else(|| Error::no_such("account", name))
}

/// Finds an account by its name or a former one, whatever the actor's scope.
#[boxed]
pub(crate) async fn named(read: &Read, name: &str) -> Result<Option<Account>> {
    let id = sql!("AND a.id = (SELECT id FROM (")
        .then(ids_by_name_query(read, [Name::key_of(name)]))
        .then(sql!(") n)"));
    Ok(select(read, id).await?.pop())
}

/// A query for the key and id of each account that has, or had, one of the keys.
fn ids_by_name_query(read: &Read, keys: impl IntoIterator<Item = String>) -> Sql {
    let (centre, keys) = (read.centre.id, Sql::texts(keys));
    let query = "SELECT name_key, id FROM accounts WHERE centre_id = ? AND name_key IN ?
        UNION ALL SELECT name_key, account_id FROM account_aliases WHERE centre_id = ? AND name_key IN ?";
    sql!(query, centre, keys.clone(), centre, keys)
}

/// Finds an account by id, whatever the actor's scope.
#[boxed]
pub(crate) async fn by_id(read: &Read, id: AccountId) -> Result<Account> {
    select(read, sql!("AND a.id = ?", id))
        .await?
        .pop()
        .ok_or_else(|| Error::no_such("account", &id.0.to_string()))
}

/// Lists the accounts in a scope, in order of name.
#[boxed]
pub(crate) async fn within(read: &Read, scope: &Scope) -> Result<Vec<Account>> {
    select(read, sql!("").within(scope, "a.id")).await
}

/// All the accounts of the project that has this one, the main one first.
#[use_case]
pub async fn with_siblings(read: &Read, account: &Account) -> Result<Vec<Account>> {
    let Some(project) = account.project_id else {
        return Ok(vec![account.clone()]);
    };
    let mut accounts =
        select(read, sql!("AND a.project_id = ?", project).within(&read.scope(), "a.id")).await?;
    accounts.sort_by_key(|account| account.is_high_priority);
    Ok(accounts)
}

/// The main account of the project that has the one of this name.
#[use_case]
pub async fn main_of(read: &Read, name: &str) -> Result<Account> {
    Ok(with_siblings(read, &find(read, name).await?).await?.swap_remove(0))
}

pub(crate) fn terms_of(accounts: &[Account]) -> impl Iterator<Item = (AccountId, &Terms)> {
    accounts.iter().map(|account| (account.id, &account.terms))
}

pub(crate) fn scope_over(accounts: &[Account]) -> Scope {
    Scope::Accounts(accounts.iter().map(|account| account.id).collect())
}

/// The actor's scope, narrowed to all the accounts of a project if one of them is named.
#[boxed]
pub(crate) async fn scope_of_project(read: &Read, name: Option<&str>) -> Result<Scope> {
    Ok(match name {
        Some(name) => scope_over(&with_siblings(read, &find(read, name).await?).await?),
        None => read.scope(),
    })
}

/// The actor's scope, narrowed to one account if one is named.
#[boxed]
pub(crate) async fn scope_of(read: &Read, name: Option<&str>) -> Result<Scope> {
    Ok(match name {
        Some(name) => read.scope().narrowed_to([find(read, name).await?.id]),
        None => read.scope(),
    })
}

async fn undeclared(write: &Write, name: &Name) -> Result<account::Model> {
    Ok(account::Model {
        centre_id: write.centre.id,
        id: AccountId(write.next_id::<account::Entity>().await?),
        name: name.to_string(),
        name_key: name.key(),
        project_id: None,
        department_id: None,
        is_high_priority: false,
        is_closed: false,
        needs_review: true,
        terms: to_json(&Terms::default())?,
        next_closing_at: None,
    })
}

/// The accounts by [`Name::key`], and how many of them had to be created.
#[boxed]
pub(crate) async fn find_or_create(
    write: &Write,
    names: &[&Name],
) -> Result<(HashMap<String, AccountId>, i64)> {
    let known = ids_by_name_query(write, names.iter().map(|name| name.key()).collect::<HashSet<_>>());
    let mut accounts: HashMap<String, AccountId> = known.values(write.db()).await?.into_iter().collect();
    let mut created = 0;
    for name in names {
        if let Entry::Vacant(slot) = accounts.entry(name.key()) {
            let row = undeclared(write, name).await?;
            slot.insert(row.id);
            write.save(row).await?;
            created += 1;
        }
    }
    Ok((accounts, created))
}

pub(crate) async fn high_priority(
    read: &Read,
    among: impl IntoIterator<Item = AccountId>,
) -> Result<HashSet<AccountId>> {
    let query = read
        .select::<account::Entity>()
        .where_in(account::Column::Id, among.into_iter().collect::<HashSet<_>>())
        .where_eq(account::Column::IsHighPriority, true);
    Ok(query.values([account::Column::Id]).await?.into_iter().collect())
}

/// Where an account stands in the centre.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placement {
    pub project: Option<ProjectId>,
    pub department: Option<DepartmentId>,
    pub is_high_priority: bool,
    pub is_closed: bool,
}

/// Places the account of that name, with all its history if an import created it.
#[boxed]
pub(crate) async fn adopt(write: &Write, name: &Name, placement: Placement) -> Result<Account> {
    if name.key() == UNASSIGNED {
        return Err(Error::in_field(
            "name",
            format!("the name {UNASSIGNED} is kept for jobs that have no account; choose another"),
        ));
    }
    let Placement { project, department, is_high_priority, is_closed } = placement;
    let id = named(write, name.as_str()).await?.map(|account| account.id);
    let row = match write.select::<account::Entity>().where_eq(account::Column::Id, id).one().await? {
        Some(row) if row.needs_review && row.name_key == name.key() => {
            account::Model { name: name.to_string(), ..row }
        }
        Some(row) if row.needs_review => row,
        Some(row)
            if project.is_some() && (row.project_id, row.is_high_priority) == (project, is_high_priority) =>
        {
            row
        }
        Some(_) => {
            return Err(Error::in_field(
                "name",
                format!("the account {name} belongs to another project, department or person"),
            ));
        }
        None => undeclared(write, name).await?,
    };
    write
        .save(account::Model {
            project_id: project,
            department_id: department,
            is_high_priority,
            is_closed,
            needs_review: false,
            ..row
        })
        .await?;
    find(write, name.as_str()).await
}

#[boxed]
pub(crate) async fn save_terms(write: &Write, account: AccountId, terms: &Terms) -> Result<()> {
    let update = write.update::<account::Entity>().where_eq(account::Column::Id, account);
    update.set(account::Column::Terms, to_json(terms)?).run().await.map(drop)
}
