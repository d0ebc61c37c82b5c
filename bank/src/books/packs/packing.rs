//! Keeping the packs in step with the runs.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Instant, RunId, signed};
use bursar_macros::boxed;

use super::fact::{self, Packs, encode};
use super::{Pack, decode, reading, summaries};
use crate::store::db::Sql;
use crate::store::entities::{centre, run_pack};
use crate::{Bank, Caller, Read, Result, Write};

/// Each batch writes the packs that it adds to anew, so batches are large. A batch of this size takes about 20 MB.
pub(super) const PACKED_AT_ONCE: i64 = 60_000;
/// When runs keep changing, fewer are packed while the centre's other writers wait.
const PACKED_UNDER_LOCK: i64 = 2_000;

/// The runs that a write has added, changed or deleted, with the month and account that each had or has.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Repacking {
    runs: Vec<(RunId, Instant, AccountId)>,
    /// Whether any of the runs was stored before this write.
    pub is_revision: bool,
}

impl Repacking {
    pub(crate) fn note(&mut self, run: RunId, month: Instant, account: AccountId) {
        self.runs.push((run, month, account));
    }

    /// Updates the packs of those of the runs that had been packed.
    #[boxed]
    pub(crate) async fn apply(mut self, write: &Write) -> Result<()> {
        let centre = write.centre.id;
        let are_all_new =
            !self.is_revision && self.runs.iter().all(|(run, ..)| run.0 > write.centre.packed_through);
        // No preview shows statistics.
        if are_all_new || write.db().is_rehearsal() {
            return Ok(());
        }
        // RETURNING saves a round trip on the path of importing.
        let count =
            "UPDATE centres SET run_revisions = run_revisions + 1 WHERE id = ? RETURNING packed_through";
        let packed_through: i64 = sql!(count, centre).aggregate(write.db()).await?.unwrap_or_default();
        self.runs.retain(|(run, ..)| run.0 <= packed_through);
        tracing::debug!(runs = self.runs.len(), "repacking changed runs");
        self.runs.sort_unstable_by_key(|(run, month, account)| (*month, *account, *run));
        for month in self.runs.chunk_by(|one, next| one.1 == next.1) {
            let ids: HashSet<RunId> = month.iter().map(|(run, ..)| *run).collect();
            let mut fresh =
                fact::load_facts(write, sql!("AND id IN ?", Sql::ids(ids.iter().copied()))).await?;
            fresh.retain(|(own, _), _| *own == month[0].1);
            for (_, month, account) in month {
                fresh.entry((*month, *account)).or_default();
            }
            store(write, merged_with_stored(write, encode_all(fresh)?, &ids).await?).await?;
        }
        Ok(())
    }
}

pub(super) async fn pack_all(bank: &Bank, caller: &Caller) -> Result<()> {
    loop {
        let (batch, mut has_more) = PackBatch::next(&bank.read(caller).await?, PACKED_AT_ONCE).await?;
        if batch.last.is_none() {
            return Ok(());
        }
        let write = bank.write(caller).await?;
        if !batch.store(&write).await? {
            let fewer;
            (fewer, has_more) = PackBatch::next(&write, PACKED_UNDER_LOCK).await?;
            fewer.store(&write).await?;
        }
        write.commit().await?;
        if !has_more {
            return Ok(());
        }
    }
}

/// How far runs have been packed, and how often revised. While that stays the same, so do the packs.
pub(super) fn state_of_runs(read: &Read) -> (i64, i64) {
    (read.centre.packed_through, read.centre.run_revisions)
}

/// Encoded packs, by month and account.
type Encoded = BTreeMap<(Instant, AccountId), Vec<u8>>;

fn encode_all(packs: Packs) -> Result<Encoded> {
    packs.into_iter().map(|(key, pack)| Ok((key, encode(&Pack::merged([pack]))?))).collect()
}

/// Some runs' packs, ready to be stored.
pub(super) struct PackBatch {
    packs: Vec<run_pack::Model>,
    seen: (i64, i64),
    last: Option<RunId>,
}

impl PackBatch {
    /// Packs the next runs from their rows, and says whether more may follow.
    async fn next(read: &Read, most: i64) -> Result<(Self, bool)> {
        let next = sql!("AND id > ? ORDER BY id LIMIT ?", read.centre.packed_through, most);
        let fresh = fact::load_facts(read, next).await?;
        let ids = || fresh.values().flat_map(|pack| &pack.facts).map(|fact| fact.id);
        let (last, is_full) = (ids().max(), signed(ids().count()) == most);
        Ok((Self::of(read, encode_all(fresh)?, last).await?, is_full))
    }

    /// `fresh` has all the unpacked runs up to `last`.
    #[boxed]
    pub(super) async fn of(read: &Read, fresh: Encoded, last: Option<RunId>) -> Result<Self> {
        let packs = merged_with_stored(read, fresh, &HashSet::new()).await?;
        Ok(Self { packs, seen: state_of_runs(read), last })
    }

    /// Stores the packs, or returns false if runs have changed since they were read. The write must change no
    /// run after this.
    #[boxed]
    pub(super) async fn store(self, write: &Write) -> Result<bool> {
        let (through, revisions) = self.seen;
        let last = self.last.map_or(through, i64::from);
        let update = write
            .update::<centre::Entity>()
            .where_eq(centre::Column::PackedThrough, through)
            .where_eq(centre::Column::RunRevisions, revisions);
        let is_fresh = update.set(centre::Column::PackedThrough, last).run().await? == 1;
        tracing::debug!(after = through, last, packs = self.packs.len(), is_stored = is_fresh, "packed runs");
        if is_fresh {
            store(write, self.packs).await?;
        }
        Ok(is_fresh)
    }
}

/// Takes some runs out of the stored packs that `fresh` has keys of, and puts its own in.
async fn merged_with_stored(
    read: &Read,
    mut fresh: Encoded,
    outdated: &HashSet<RunId>,
) -> Result<Vec<run_pack::Model>> {
    let mut rows = Vec::with_capacity(fresh.len());
    while let Some((&(month, _), _)) = fresh.first_key_value() {
        let later = fresh.split_off(&(month.plus_seconds(1), AccountId(0)));
        let scope = Scope::Accounts(fresh.keys().map(|(_, account)| *account).collect());
        let mut stored = BTreeMap::from_iter(reading::packs_of_month(read, month, &scope).await?);
        for ((_, account_id), mut content) in std::mem::replace(&mut fresh, later) {
            if let Some(bytes) = stored.remove(&account_id) {
                let mut pack: Pack = decode(&bytes)?;
                pack.facts.retain(|fact| !outdated.contains(&fact.id));
                content = encode(&Pack::merged([pack, decode(&content)?]))?;
            }
            rows.push(run_pack::Model { centre_id: read.centre.id, account_id, starts_at: month, content });
        }
    }
    Ok(rows)
}

async fn store(write: &Write, packs: Vec<run_pack::Model>) -> Result<()> {
    summaries::discard(write, packs.iter().map(|pack| pack.starts_at).collect::<BTreeSet<_>>()).await?;
    write.save_all(packs).await
}
