//! The keys that allocations are known by. Bursar's own are the account's name, a slash, and what they are.

use bursar_domain::books::Allocation;
use bursar_domain::{Currency, Name};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

use super::with_key;
use crate::directory::accounts::{self, Account};
use crate::{Error, Read, Result};

/// Makes a key for a grant that was given none. A centre file is unlikely to use the same one.
#[use_case]
pub async fn fresh_key(read: &Read, account: &str, from: Date) -> Result<Name> {
    unused_key(read, &format!("{account}-from-{from}")).await
}

/// The key of the allocation that an opening balance with a last day creates.
pub(crate) fn opening_key(account: &Account, currency: &Currency) -> String {
    format!("{}/{}", account.name, opening_name(currency))
}

pub(crate) fn opening_name(currency: &Currency) -> String {
    format!("opening-{currency}")
}

/// Finds an allocation with its account. An allocation that the actor may not see is reported as missing.
#[use_case]
pub async fn find(read: &Read, key: &str) -> Result<(Account, Allocation)> {
    let found = with_key(read, key).await?.filter(|allocation| read.scope().contains(allocation.account));
    let allocation = found.ok_or_else(|| Error::no_such("allocation", key))?;
    Ok((accounts::by_id(read, allocation.account).await?, allocation))
}

#[use_case]
pub async fn is_key_taken(read: &Read, key: &Name) -> Result<bool> {
    Ok(with_key(read, key.as_str()).await?.is_some())
}

/// The key that is wanted, or one like it if that is taken.
#[boxed]
pub(crate) async fn unused_key(read: &Read, wanted: &str) -> Result<Name> {
    let wanted: String = wanted.replace('/', "-").chars().take(120).collect();
    let (mut key, mut number) = (wanted.parse()?, 1);
    while is_key_taken(read, &key).await? {
        number += 1;
        key = format!("{wanted}-{number}").parse()?;
    }
    Ok(key)
}
