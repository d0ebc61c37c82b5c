//! Packing an import's runs as they are stored, which saves reading them back.

use bursar_domain::{AccountId, Instant, RunId};
use bursar_macros::boxed;
use sea_orm::ColumnTrait;

use super::fact::{Figures, encode};
use super::packing::{self, PACKED_AT_ONCE, PackBatch};
use super::{Fact, Labels};
use crate::store::entities::run;
use crate::{Bank, Caller, Error, Read, Result, Who};

/// The packs of some new runs, which come in order of id.
#[derive(Default)]
pub(crate) struct FreshPacks {
    packs: foldhash::HashMap<(Instant, AccountId), OpenPack>,
    /// How far runs had been packed, and how often revised, before the first of these was stored.
    seen: Option<(i64, i64)>,
    last: Option<RunId>,
    count: i64,
}

/// Its facts are encoded already, which takes a quarter of the memory.
#[derive(Default)]
struct OpenPack {
    labels: Labels,
    count: usize,
    facts: Vec<u8>,
}

impl FreshPacks {
    pub(crate) fn add(&mut self, read: &Read, account: AccountId, figures: Figures<'_>) -> Result<()> {
        let calendar = read.calendar();
        let month = calendar.start_of(calendar.day_of(figures.started_at).first_of_month());
        self.seen.get_or_insert(packing::state_of_runs(read));
        (self.last, self.count) = (Some(figures.id), self.count + 1);
        let pack = self.packs.entry((month, account)).or_default();
        pack.count += 1;
        let fact = Fact::of(figures, calendar, &mut pack.labels);
        postcard::to_io(&fact, &mut pack.facts).map(drop).map_err(Error::internal)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.count >= PACKED_AT_ONCE
    }

    /// The runs must have been committed. If others were stored or changed among them, all are packed from their rows.
    #[boxed]
    pub(crate) async fn store(self, bank: &Bank, centre: &str) -> Result<()> {
        let caller = Caller::new(centre, Who::Bursar);
        if let Some(batch) = self.into_batch(&bank.read(&caller).await?).await? {
            let write = bank.write(&caller).await?;
            if batch.store(&write).await? {
                return write.commit().await;
            }
        }
        packing::pack_all(bank, &caller).await
    }

    async fn into_batch(self, read: &Read) -> Result<Option<PackBatch>> {
        let seen = self.seen.filter(|seen| *seen == packing::state_of_runs(read));
        let Some(((packed_through, _), last)) = seen.zip(self.last) else { return Ok(None) };
        let unpacked =
            read.select::<run::Entity>().filter(run::Column::Id.between(packed_through + 1, last.0));
        if unpacked.count().await? != self.count {
            return Ok(None);
        }
        // This is how Postcard lays out a pack.
        let close =
            |(key, OpenPack { labels, count, facts })| Ok((key, [encode(&(labels, count))?, facts].concat()));
        let packs = self.packs.into_iter().map(close).collect::<Result<_>>()?;
        PackBatch::of(read, packs, self.last).await.map(Some)
    }
}
