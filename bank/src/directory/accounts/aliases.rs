//! Former names of accounts, which logs, scripts and links may still use.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Name};
use bursar_macros::boxed;

use super::{Account, UNASSIGNED, named};
use crate::store::entities::account_alias;
use crate::{Change, Error, Read, Result, Write};

#[boxed]
pub(crate) async fn add_alias(write: &Write, account: &Account, alias: &Name) -> Result<()> {
    if !refuse_taken(write, account, alias, "aliases").await? {
        write.record(Change::event("account", &account.name, format!("alias {alias}")));
        insert_alias(write, account.id, &alias.key()).await?;
    }
    Ok(())
}

/// Refuses a name that is or was another account's. Returns whether the account has the name already.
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
        _ => Err(Error::in_field(
            field,
            format!("the name {name} belongs to another account, now or formerly; choose another"),
        )),
    }
}

#[boxed]
pub(crate) async fn insert_alias(write: &Write, account: AccountId, key: &str) -> Result<()> {
    write
        .insert(account_alias::Model {
            centre_id: write.centre.id,
            name_key: key.to_owned(),
            account_id: account,
        })
        .await
}

#[boxed]
pub(crate) async fn remove_alias(write: &Write, key: &str) -> Result<()> {
    write
        .delete::<account_alias::Entity>()
        .where_eq(account_alias::Column::NameKey, key)
        .run()
        .await
        .map(drop)
}

/// Lists each account's aliases as keys, in alphabetical order.
#[boxed]
pub(crate) async fn aliases(read: &Read, scope: &Scope) -> Result<HashMap<AccountId, Vec<String>>> {
    let query = read.select::<account_alias::Entity>().within(scope, account_alias::Column::AccountId);
    let mut aliases: HashMap<AccountId, Vec<String>> = HashMap::new();
    for alias in query.order_by(account_alias::Column::NameKey).all().await? {
        aliases.entry(alias.account_id).or_default().push(alias.name_key);
    }
    Ok(aliases)
}
