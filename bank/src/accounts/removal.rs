//! Doing away with an account that an import created: by folding it into another, or because nothing is left on it.

use std::collections::HashMap;

use bursar_domain::books::Terms;
use bursar_domain::{AccountId, Name, counted};

use super::names::insert_alias;
use super::{Account, Holder, UNASSIGNED, scope_over, select};
use crate::db::Sql;
use crate::{Change, Error, Read, Result, Write, funding, imports, runs};

/// For an imported account that is only another name of one that exists. Its runs move there, and are charged there.
pub async fn fold(write: &Write, imported: &Account, into: &Account) -> Result<()> {
    write.require_admin()?;
    let (centre, key) = (write.centre.id, Name::key_of(&imported.name));
    if imported.holder != Holder::Nobody || key == UNASSIGNED {
        return Err(Error::Conflict(format!("{} is not an account to review", imported.name)));
    } else if !matches!(into.holder, Holder::Project | Holder::Person) {
        return Err(Error::in_field("into", "name a project or a personal account"));
    } else if !funding::pots(write, &scope_over(std::slice::from_ref(imported))).await?.is_empty() {
        return Err(Error::Conflict(format!("{} has been funded; make it a project instead", imported.name)));
    }
    let moved = runs::move_all(write, imported.id, into.id).await?;
    imports::note_fold(write, imported.id, into.id).await?;
    for (table, column) in
        [("people", "default_account_id"), ("account_aliases", "account_id"), ("holds", "account_id")]
    {
        let update = format!("UPDATE {table} SET {column} = ? WHERE centre_id = ? AND {column} = ?");
        sql!(update, into.id, centre, imported.id).run(write.db()).await?;
    }
    delete(write, imported, format!("folded into {} with {}", into.name, counted(moved, "run"))).await?;
    insert_alias(write, into.id, &key).await
}

/// For an imported account that nothing depends on any more. Its name becomes free.
pub async fn remove(write: &Write, account: &Account) -> Result<()> {
    write.require_admin()?;
    if account.holder != Holder::Nobody {
        return Err(Error::Conflict(format!("{} is not an account to review", account.name)));
    }
    match obstacles(write, &[account.id]).await?.remove(&account.id) {
        Some(cause) => Err(Error::Conflict(format!(
            "{} cannot be removed, because {cause}; make it a project, or fold it into another account",
            account.name
        ))),
        None => delete(write, account, "removed".into()).await,
    }
}

/// Removes those of the accounts that wait for review and have nothing left on them.
pub(crate) async fn remove_emptied(write: &Write, among: Vec<AccountId>) -> Result<()> {
    let accounts = select(write, sql!("AND a.needs_review AND a.id IN ?", Sql::ids(among))).await?;
    let obstacles = obstacles(write, &accounts.iter().map(|account| account.id).collect::<Vec<_>>()).await?;
    for account in accounts {
        if !obstacles.contains_key(&account.id) && account.terms == Terms::default() {
            delete(write, &account, "removed, as it has no jobs any more".into()).await?;
        }
    }
    Ok(())
}

/// Why each account that must stay must stay.
async fn obstacles(read: &Read, accounts: &[AccountId]) -> Result<HashMap<AccountId, String>> {
    let mut found = HashMap::new();
    for (table, column, condition, cause) in [
        ("usage_months", "account_id", "", "it has jobs"),
        ("holds", "account_id", "", "it has running jobs"),
        ("allocations", "account_id", "", "it has been funded"),
        ("locked_usage", "account_id", "AND charged <> 0", "it has charges in months that are locked"),
        ("people", "default_account_id", "", "it is someone's default account"),
    ] {
        let query = format!(
            "SELECT DISTINCT {column} FROM {table} WHERE {column} IN ? AND centre_id = ? {condition}"
        );
        for account in
            sql!(query, Sql::ids(accounts.iter().copied()), read.centre.id).values(read.db()).await?
        {
            found.entry(account).or_insert_with(|| cause.to_owned());
        }
    }
    if found.len() < accounts.len() {
        for (account, import) in imports::accounts_awaited(read).await? {
            found.entry(account).or_insert_with(|| {
                format!("undoing an import would give it jobs again (see import {})", import.0)
            });
        }
    }
    Ok(found)
}

/// The account has no runs, so what still refers to it is empty or was worked out from runs that have gone.
async fn delete(write: &Write, account: &Account, outcome: String) -> Result<()> {
    let centre = write.centre.id;
    // The locked months of a folded account become an adjustment of the other.
    for table in ["account_aliases", "deferrals", "locked_usage", "queue_reports", "run_packs"] {
        let delete = format!("DELETE FROM {table} WHERE centre_id = ? AND account_id = ?");
        sql!(delete, centre, account.id).run(write.db()).await?;
    }
    sql!("DELETE FROM accounts WHERE centre_id = ? AND id = ?", centre, account.id).run(write.db()).await?;
    let mut change = Change::event("account", &account.name, outcome);
    if account.terms != Terms::default() {
        change.note("its own credit limit and required currencies end");
    }
    write.record(change);
    Ok(())
}
