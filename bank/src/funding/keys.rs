//! The keys that allocations are known by. Bursar's own are the account's name, a slash, and what they are.

use bursar_domain::access::Scope;
use bursar_domain::books::Allocation;
use bursar_domain::{AccountId, Currency, Name};
use jiff::civil::Date;

use super::{allocations, save, with_key};
use crate::accounts::{self, Account};
use crate::audit::Scrubber;
use crate::{Error, Read, Result, Write};

/// For a grant that is made without one. A centre file is unlikely to hit upon it.
pub async fn fresh_key(read: &Read, account: &str, from: Date) -> Result<Name> {
    unused_key(read, &format!("{account}-from-{from}")).await
}

/// Of the allocation that an opening balance with a last day creates.
pub(crate) fn opening_key(account: &Account, currency: &Currency) -> String {
    format!("{}/{}", account.name, opening_name(currency))
}

pub(super) fn opening_name(currency: &Currency) -> String {
    format!("opening-{currency}")
}

/// With its account. One that the actor may not see is not found either.
pub async fn find(read: &Read, key: &str) -> Result<(Account, Allocation)> {
    let found = with_key(read, key).await?.filter(|allocation| read.scope().contains(allocation.account));
    let allocation = found.ok_or_else(|| Error::no_such("allocation", key))?;
    Ok((accounts::by_id(read, allocation.account).await?, allocation))
}

pub async fn is_key_taken(read: &Read, key: &Name) -> Result<bool> {
    Ok(with_key(read, key.as_str()).await?.is_some())
}

/// The key that is wanted, or one like it if that is taken.
pub(crate) async fn unused_key(read: &Read, wanted: &str) -> Result<Name> {
    let wanted: String = wanted.replace('/', "-").chars().take(120).collect();
    let (mut key, mut number) = (wanted.parse()?, 1);
    while is_key_taken(read, &key).await? {
        number += 1;
        key = format!("{wanted}-{number}").parse()?;
    }
    Ok(key)
}

async fn rekey(write: &Write, account: AccountId, new_key: impl Fn(&str) -> Option<String>) -> Result<()> {
    for allocation in allocations(write, &Scope::Accounts([account].into())).await? {
        if let Some(key) = new_key(&allocation.key) {
            save(write, &Allocation { key, ..allocation }).await?;
        }
    }
    Ok(())
}

pub(crate) async fn rename_own_keys(write: &Write, account: AccountId, name: &Name) -> Result<()> {
    rekey(write, account, |key| key.rsplit_once('/').map(|(_, what)| format!("{name}/{what}"))).await
}

pub(crate) async fn anonymise_keys(write: &Write, account: AccountId, scrubber: &Scrubber) -> Result<()> {
    rekey(write, account, |key| Some(scrubber.clean_as(key, true))).await
}
