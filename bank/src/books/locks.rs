//! The periods that have been locked, and the entries that were written into them later.

use bursar_domain::books::Entry;
use bursar_domain::{AccountId, AllocationId, Amount, Instant};
use bursar_macros::boxed;

use crate::books::ledger;
use crate::store::db::from_json;
use crate::store::entities::lock;
use crate::{Read, Result};

/// Lists the locks, the earliest first.
#[boxed]
pub(crate) async fn locks(read: &Read) -> Result<Vec<lock::Model>> {
    read.select::<lock::Entity>().order_by(lock::Column::EndsAt).all().await
}

#[boxed]
pub(crate) async fn locked_until(read: &Read) -> Result<Option<Instant>> {
    Ok(locks(read).await?.last().map(|lock| lock.ends_at))
}

/// Whether a refund of a job that started at `at` was made after that day was locked.
pub(crate) fn is_late_refund(locks: &[lock::Model], id: i64, written_at: Instant, at: Instant) -> bool {
    let came_after =
        |lock: &lock::Model| lock.last_refund_id.map_or(written_at > lock.locked_at, |last| id > last);
    locks.iter().any(|lock| at < lock.ends_at && came_after(lock))
}

/// An entry that was written into books that were locked.
pub(crate) struct LateEntry {
    pub entry: Entry,
    pub written_at: Instant,
    /// How far the books were locked when the entry was written.
    pub locked_until: Instant,
}

#[boxed]
pub(crate) async fn late_entries(read: &Read, allocations: &[AllocationId]) -> Result<Vec<LateEntry>> {
    let locks = locks(read).await?;
    let (Some(first), Some(last)) = (locks.first(), locks.last()) else { return Ok(Vec::new()) };
    let late = |(id, written_at, entry): (i64, Instant, Entry)| {
        let lock = locks
            .iter()
            .rfind(|lock| lock.last_entry_id < id)
            .filter(|lock| entry.effective_at < lock.ends_at)?;
        Some(LateEntry { entry, written_at: written_at.max(lock.ends_at), locked_until: lock.ends_at })
    };
    Ok(ledger::written_after(read, allocations, first.last_entry_id, last.ends_at)
        .await?
        .into_iter()
        .filter_map(late)
        .collect())
}

/// What an account's refilling allocation had at an instant when the books were locked, if that ends a locked month.
pub(crate) fn locked_balance(
    locks: &[lock::Model],
    account: AccountId,
    at: Instant,
) -> Result<Option<Amount>> {
    let Some(lock) = locks.iter().find(|lock| at < lock.ends_at) else { return Ok(None) };
    let balances: Vec<(AccountId, Instant, Amount)> = from_json(&lock.balances)?;
    Ok(balances.into_iter().find(|each| (each.0, each.1) == (account, at)).map(|(.., amount)| amount))
}
