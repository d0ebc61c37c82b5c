//! Accounts: what holds funds, and what a job names.

mod entity;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Instant, Name, ProjectId, Share};
use sea_orm::{ColumnTrait, FromQueryResult};

use crate::db::Sql;
use crate::{Error, Read, Result, Write};
use entity::{Column, Entity, Model};

/// Where runs wait that name no account, until their user has a default one.
pub const UNASSIGNED: &str = "unassigned";

#[derive(Debug, Clone, PartialEq, Eq, FromQueryResult)]
pub struct Account {
    pub id: AccountId,
    pub name: String,
    /// Its project's title.
    pub title: Option<String>,
    /// An import created it, and no project has adopted it yet.
    pub needs_review: bool,
    pub(crate) project_id: Option<ProjectId>,
    pub(crate) pace_margin: Option<Share>,
}

fn select(read: &Read) -> Sql {
    sql!(
        "SELECT a.id, a.name, a.needs_review, a.project_id, p.title, p.pace_margin FROM accounts a
         LEFT JOIN projects p ON p.centre_id = a.centre_id AND p.id = a.project_id WHERE a.centre_id = ?",
        read.centre.id
    )
}

/// One that the actor may not see is not found either.
pub async fn find(read: &Read, name: &str) -> Result<Account> {
    try_find(read, name).await?.ok_or_else(|| Error::no_such("account", name))
}

pub(crate) async fn try_find(read: &Read, name: &str) -> Result<Option<Account>> {
    let query =
        select(read).within(&read.scope(), "a.id").then(sql!("AND a.name_key = ?", Name::key_of(name)));
    Ok(query.rows(read.db()).await?.pop())
}

/// In order of name.
pub(crate) async fn within(read: &Read, scope: &Scope) -> Result<Vec<Account>> {
    let mut accounts: Vec<Account> = select(read).within(scope, "a.id").rows(read.db()).await?;
    accounts.sort_by_cached_key(|account| Name::key_of(&account.name));
    Ok(accounts)
}

/// The actor's scope, narrowed to one account if one is named.
pub(crate) async fn scope_of(read: &Read, name: Option<&str>) -> Result<Scope> {
    Ok(match name {
        Some(name) => read.scope().narrowed_to([find(read, name).await?.id]),
        None => read.scope(),
    })
}

fn undeclared(read: &Read, id: i64, name: &Name) -> Model {
    Model {
        centre_id: read.centre.id,
        id: AccountId(id),
        name: name.to_string(),
        name_key: name.key(),
        project_id: None,
        needs_review: true,
        closed_through: Instant::EARLIEST,
        next_closing_at: None,
    }
}

/// The accounts by [`Name::key`], and how many of them had to be created.
pub(crate) async fn find_or_create(
    write: &Write,
    names: &[&Name],
) -> Result<(HashMap<String, AccountId>, i64)> {
    let keys = Sql::texts(names.iter().map(|name| name.key()).collect::<HashSet<_>>());
    let known = sql!(
        "SELECT name_key, id FROM accounts WHERE centre_id = ? AND name_key IN ?",
        write.centre.id,
        keys
    );
    let mut accounts: HashMap<String, AccountId> = known.values(write.db()).await?.into_iter().collect();
    let mut created = 0;
    for name in names {
        if let Entry::Vacant(slot) = accounts.entry(name.key()) {
            let row = undeclared(write, write.next_id("accounts").await?, name);
            slot.insert(row.id);
            write.save(row).await?;
            created += 1;
        }
    }
    Ok((accounts, created))
}

/// Gives the project the account of that name, with all its history if an import created it.
pub(crate) async fn adopt(write: &Write, name: &Name, project: ProjectId) -> Result<()> {
    if name.key() == UNASSIGNED {
        return Err(Error::in_field("name", format!("{UNASSIGNED} is kept for runs that name no account")));
    }
    let row = match write.one_where::<Entity>(Column::NameKey.eq(name.key())).await? {
        Some(row) => row,
        None => undeclared(write, write.next_id("accounts").await?, name),
    };
    write.save(Model { name: name.to_string(), project_id: Some(project), needs_review: false, ..row }).await
}
