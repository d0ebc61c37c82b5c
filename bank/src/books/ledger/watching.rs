//! Keeping an account's figures before a write changes them, so that a preview can show both.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, AllocationId, Period, Quarter};
use bursar_macros::{boxed, use_case};

use super::overage::{Overage, overage};
use super::{View, position};
use crate::books::{allocations, charges};
use crate::directory::accounts::{self, Account};
use crate::store::entities::{account, allocation};
use crate::store::watch::{Snapshot, Watch};
use crate::{Read, Result, Write};

#[use_case]
pub async fn watch(write: &Write) -> Result<()> {
    let last_account =
        AccountId(write.select::<account::Entity>().max(account::Column::Id).await?.unwrap_or(0));
    *write.watch() = Some(Watch { last_account, before: BTreeMap::new() });
    Ok(())
}

/// Keeps the present figures of those of the accounts that the write has not touched yet.
pub(crate) async fn touch(write: &Write, accounts: impl IntoIterator<Item = AccountId>) -> Result<()> {
    let mut unread = BTreeSet::new();
    if let Some(watch) = write.watch().as_mut() {
        for account in accounts {
            if account > watch.last_account {
                watch.before.entry(account).or_default();
            } else if !watch.before.contains_key(&account) {
                unread.insert(account);
            }
        }
    }
    if unread.is_empty() {
        return Ok(());
    }
    // The future is boxed so that it does not enlarge those of the writes that are not watched.
    let found = Box::pin(snapshots(write, unread)).await?;
    if let Some(watch) = write.watch().as_mut() {
        watch.before.extend(found.into_iter().map(|(account, snapshot)| (account.id, snapshot)));
    }
    Ok(())
}

/// [`touch`] for the accounts of some allocations.
pub(super) async fn touch_owners(
    write: &Write,
    allocations: impl Iterator<Item = AllocationId>,
) -> Result<()> {
    if write.watch().is_none() {
        return Ok(());
    }
    let owners =
        write.select::<allocation::Entity>().where_in(allocation::Column::Id, allocations).distinct();
    touch(write, owners.values::<AccountId>([allocation::Column::AccountId]).await?).await
}

/// Reads the present figures of some accounts, in order of name.
#[boxed]
pub(crate) async fn snapshots(read: &Read, ids: BTreeSet<AccountId>) -> Result<Vec<(Account, Snapshot)>> {
    let scope = Scope::Accounts(ids);
    let accounts = accounts::within(read, &scope).await?;
    let wallets = position::position(read, &accounts, View::at(read.now)).await?.wallets;
    let mut all: BTreeMap<AccountId, Snapshot> =
        wallets.into_iter().map(|(id, wallet)| (id, Snapshot { wallet, ..Snapshot::default() })).collect();
    for pot in allocations::pots(read, &scope).await? {
        all.entry(pot.allocation.account).or_default().pots.push(pot);
    }
    for charge in charges::lifetime(read, &scope).await? {
        let used = all.entry(charge.account).or_default().used.entry(charge.currency).or_default();
        *used = used.plus(charge.amount)?;
    }
    for Overage { account, quantity, price, .. } in overage(read, &accounts, Period::ALWAYS).await? {
        let Snapshot { used, billable, .. } = all.entry(account).or_default();
        let (used, billable) = (
            used.entry(price.currency.clone()).or_default(),
            billable.entry(price.money.clone()).or_default(),
        );
        (*used, *billable) = (used.minus(quantity)?, billable.plus(price.cost(quantity)?)?);
    }
    let with_snapshot = |account: Account| {
        let mut snapshot = all.remove(&account.id).unwrap_or_default();
        if let Some(pair) = account.terms.pair.as_ref().filter(|pair| pair.normal == account.id) {
            let allotments = coming_quarters(read)
                .map(|quarter| pair.allotment(quarter, read.calendar(), &read.centre.policy));
            snapshot.allotments = allotments.collect::<Result<_, _>>()?;
        }
        Ok((account, snapshot))
    };
    accounts.into_iter().map(with_snapshot).collect()
}

/// Lists the current quarter and those of the next five years.
pub(crate) fn coming_quarters(read: &Read) -> impl Iterator<Item = Quarter> {
    std::iter::successors(Some(read.calendar().quarter_of(read.now)), |quarter| Some(quarter.next())).take(21)
}
