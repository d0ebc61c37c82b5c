//! Former names of accounts, which logs, scripts and links may still use.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Name};
use bursar_macros::boxed;

use super::{Account, UNASSIGNED, named};
use crate::{Change, Error, Read, Result, Write};

#[boxed]
pub(crate) async fn add_alias(write: &Write, account: &Account, alias: &Name) -> Result<()> {
    if !refuse_taken(write, account, alias, "aliases").await? {
        write.record(Change::event("account", &account.name, format!("alias {alias}")));
        insert_alias(write, account.id, &alias.key()).await?;
    }
    Ok(())
}

/// Returns whether it is one of the account's own names already.
#[boxed]
pub(crate) async fn refuse_taken(
    read: &Read,
    account: &Account,
    name: &Name,
    field: &'static str,
) -> Result<bool> {
    match named(read, name.as_str()).await? {
        Some(other) if other.id == account.id => Ok(true),
        None if name.key() != UNASSIGNED => Ok(false),
        _ => Err(Error::in_field(field, format!("{name} is or was the name of another account"))),
    }
}

#[boxed]
pub(crate) async fn insert_alias(write: &Write, account: AccountId, key: &str) -> Result<()> {
    let insert = "INSERT INTO account_aliases (centre_id, name_key, account_id) VALUES (?, ?, ?)";
    sql!(insert, write.centre.id, key, account).run(write.db()).await.map(drop)
}

/// As keys, in order.
#[boxed]
pub(crate) async fn aliases(read: &Read, scope: &Scope) -> Result<HashMap<AccountId, Vec<String>>> {
    let query = sql!("SELECT account_id, name_key FROM account_aliases WHERE centre_id = ?", read.centre.id);
    let mut aliases: HashMap<AccountId, Vec<String>> = HashMap::new();
    for (account, key) in
        query.within(scope, "account_id").then(sql!("ORDER BY name_key")).values(read.db()).await?
    {
        aliases.entry(account).or_default().push(key);
    }
    Ok(aliases)
}
