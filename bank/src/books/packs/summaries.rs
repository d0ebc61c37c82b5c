//! The summaries of each month's packs. Making them takes too long for a writer, so whoever changes a pack only
//! discards them. Readers go to the packs until they have been made again.

use std::collections::BTreeSet;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Calendar, Instant, Period};
use strum::VariantArray;

use super::fact::encode;
use super::packing::state_of_runs;
use super::{
    GPU_TYPE, GpuLoads, Grain, KIND_OF_GPU_LOADS, Pack, Scores, Sums, UseSums, add_gpu_loads, cube,
    day_number, decode, profile, reading,
};
use crate::store::entities::run_summary::{Column, Entity, Model};
use crate::store::long_changes;
use crate::{Bank, Caller, Read, Result, Write};

/// This summary has each account's queues, QOSs, states and types of GPU, each with its position among a job's labels.
pub(crate) const KIND_OF_LABELS: &str = "labels";
/// An account with this many runs in a month gets a profile of its own.
const MANY_RUNS: usize = 1_000;

pub(super) async fn discard(write: &Write, months: BTreeSet<Instant>) -> Result<()> {
    write.delete::<Entity>().where_in(Column::StartsAt, months).run().await.map(drop)
}

/// A month during which runs change is left to the next time.
pub(super) async fn summarise_all(bank: &Bank, caller: &Caller) -> Result<()> {
    let months = months_to_summarise(&bank.read(caller).await?).await?;
    for month in months {
        let read = bank.read(caller).await?;
        let (seen, mut summaries) = (state_of_runs(&read), Summaries::new(read.calendar(), month));
        let mut packs = reading::packs_of_month(&read, month, &Scope::WholeCentre).await?;
        packs.sort_unstable_by_key(|(account, _)| *account);
        for (account, bytes) in packs {
            summaries.add(account, &decode(&bytes)?)?;
        }
        let (all, centre_id) = (summaries.finish()?, read.centre.id);
        drop(read);
        let write = bank.write(caller).await?;
        if state_of_runs(&write) == seen {
            let row = |(kind, content)| Model { centre_id, kind, starts_at: month, content };
            write.save_all(all.into_iter().map(row)).await?;
            write.commit().await?;
            tracing::debug!(month = month.unix(), "summarised a month");
        }
    }
    Ok(())
}

/// The latest months come first, because most pages are about those. A long change would soon discard any summary.
async fn months_to_summarise(read: &Read) -> Result<Vec<Instant>> {
    if long_changes::latest(read).await?.is_some() {
        return Ok(Vec::new());
    }
    let summarised = read.select::<Entity>().where_eq(Column::Kind, profile::KIND);
    let summarised: Vec<Instant> = summarised.values([Column::StartsAt]).await?;
    let packed = reading::packed_months(read, Period::ALWAYS).await?.into_iter().rev();
    Ok(packed.map(|(month, _)| month).filter(|month| !summarised.contains(month)).collect())
}

/// Builds the summaries of a month's packs, which must come in order of account.
pub(super) struct Summaries<'a> {
    calendar: &'a Calendar,
    month: Instant,
    cubes: Vec<(cube::Builder<Sums>, cube::Builder<UseSums>)>,
    gpu_loads: GpuLoads,
    profiles: profile::Builder<'a>,
    labels: Vec<(AccountId, Vec<u8>)>,
    finished: Vec<(String, Vec<u8>)>,
}

impl<'a> Summaries<'a> {
    pub(super) fn new(calendar: &'a Calendar, month: Instant) -> Self {
        let day = day_number(calendar, month);
        let cubes = Grain::VARIANTS
            .iter()
            .map(|grain| (cube::Builder::new(*grain, day), cube::Builder::new(*grain, day)));
        let (gpu_loads, labels, finished) = Default::default();
        let profiles = profile::Builder::new(calendar, month);
        Self { calendar, month, cubes: cubes.collect(), gpu_loads, profiles, labels, finished }
    }

    pub(super) fn add(&mut self, account: AccountId, pack: &Pack) -> Result<()> {
        // An empty pack goes with its account, and the summaries then stay.
        if pack.facts.is_empty() {
            return Ok(());
        }
        let has_details = pack.facts.iter().any(|fact| fact.details.is_some());
        for (of_all, of_use) in &mut self.cubes {
            of_all.add(account, pack);
            if has_details {
                of_use.add(account, pack);
            }
        }
        add_gpu_loads(&mut self.gpu_loads, self.calendar, self.month, pack);
        self.profiles.add(pack);
        let used = pack.facts.iter().flat_map(|fact| fact.labels.into_iter().enumerate());
        let mut labels = BTreeSet::new();
        labels.extend(used);
        labels
            .extend(pack.facts.iter().flat_map(|fact| fact.gpu_types()).map(|(label, _)| (GPU_TYPE, *label)));
        let labels = labels.into_iter().map(|(which, label)| (which, &pack.labels.0[label]));
        self.labels.push((account, encode(&Vec::from_iter(labels))?));
        if pack.facts.len() >= MANY_RUNS {
            let mut own = profile::Builder::new(self.calendar, self.month);
            own.add(pack);
            self.finished.push((profile::kind_of_account(account), encode(&own.finish())?));
        }
        Ok(())
    }

    /// Returns each summary's kind and content.
    pub(super) fn finish(self) -> Result<Vec<(String, Vec<u8>)>> {
        let (mut all, mut pieces, mut scores) = (self.finished, self.profiles.finish(), Scores::default());
        let estimates = Vec::from_iter(pieces.iter_mut().map(profile::QueueProfile::take_estimates));
        estimates.iter().for_each(|piece| scores.add(&piece.profile));
        all.push((profile::KIND.into(), encode(&pieces)?));
        all.push((profile::KIND_OF_ESTIMATES.into(), encode(&estimates)?));
        all.push((profile::KIND_OF_SCORES.into(), encode(&scores)?));
        all.push((KIND_OF_LABELS.into(), encode(&self.labels)?));
        all.push((KIND_OF_GPU_LOADS.into(), encode(&self.gpu_loads)?));
        for (of_all, of_use) in self.cubes {
            all.extend(of_all.finish()?.into_iter().chain(of_use.finish()?));
        }
        Ok(all)
    }
}
