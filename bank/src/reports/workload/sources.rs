//! Where the workload study gets its histograms: from stored summaries where they fit the filter, and otherwise from the jobs.

use std::collections::BTreeMap;

use bursar_domain::access::Scope;
use bursar_domain::{Instant, Month, Name, Period};
use serde::de::DeserializeOwned;

use crate::books::packs::{self, Builder, Estimates, QOS, QUEUE, QueueProfile, STATE, Scores};
use crate::directory::clusters;
use crate::reports::stats::{self, Filter};
use crate::{Read, Result};

pub(super) async fn pieces(read: &Read, filter: &Filter) -> Result<Vec<QueueProfile>> {
    let (mut pieces, mut builders) = (Vec::new(), BTreeMap::<Instant, Builder<'_>>::new());
    let mut build = |month, _, pack| {
        builders.entry(month).or_insert_with(|| Builder::new(read.calendar(), month)).add(&pack)
    };
    for (month, is_whole) in packs::packed_months(read, filter.period).await? {
        let mut rest = filter.clone();
        match &mut rest.scope {
            _ if !(is_whole && fits_profiles(filter)) => {}
            Scope::WholeCentre => {
                if let Some(all) = summary::<Vec<QueueProfile>>(read, packs::KIND, month).await? {
                    pieces.extend(all);
                    continue;
                }
            }
            Scope::Accounts(accounts) => {
                for (account, own) in packs::profiles_of_accounts(read, month, accounts).await? {
                    if filter.takes_every_user_and_day(account) {
                        accounts.remove(&account);
                        pieces.extend(own);
                    }
                }
            }
        }
        stats::scan_month(read, &rest, month, &mut build).await?;
    }
    pieces.retain(|piece| admits(filter, piece));
    stats::scan_newest(read, filter, &mut build).await?;
    Ok(pieces.into_iter().chain(builders.into_values().flat_map(Builder::finish)).collect())
}

/// Loads the jobs that started before the period and may have continued into it.
pub(super) async fn earlier_pieces(read: &Read, filter: &Filter) -> Result<Vec<QueueProfile>> {
    let end = filter.period.start;
    if end == Instant::EARLIEST {
        return Ok(Vec::new());
    }
    let Some(earliest) = clusters::earliest_start_of_runs_at(read, end).await? else { return Ok(Vec::new()) };
    pieces(read, &filter.during(read, Period { start: read.calendar().start_of_day_at(earliest), end })).await
}

/// Adds the estimates that the whole centre's summaries keep apart to those that came with the pieces.
pub(super) async fn scores(
    read: &Read,
    filter: &Filter,
    pieces: &[QueueProfile],
) -> Result<BTreeMap<Month, Scores>> {
    let mut months: BTreeMap<Month, Scores> = BTreeMap::new();
    let packed = match fits_profiles(filter) && filter.is_of_everyone() {
        true => packs::packed_months(read, filter.period).await?,
        false => Vec::new(),
    };
    for (month, _) in packed.into_iter().filter(|(_, is_whole)| *is_whole) {
        let scores = months.entry(read.calendar().month_of(month)).or_default();
        if filter.is_of_every_kind() {
            *scores = summary(read, packs::KIND_OF_SCORES, month).await?.unwrap_or_default();
        } else {
            let all: Vec<QueueProfile<Estimates>> =
                summary(read, packs::KIND_OF_ESTIMATES, month).await?.unwrap_or_default();
            all.iter().filter(|piece| admits(filter, piece)).for_each(|piece| scores.add(&piece.profile));
        }
    }
    for piece in pieces {
        months.entry(read.calendar().month_of(piece.month)).or_default().add(&piece.profile.estimates);
    }
    Ok(months)
}

/// Of all the kinds of job, a profile tells only clusters and queues apart.
fn fits_profiles(filter: &Filter) -> bool {
    filter.cost.is_none()
        && filter.size.is_none()
        && filter.gpu_types.is_none()
        && filter.labels[QOS].is_none()
        && filter.labels[STATE].is_none()
}

fn admits<Content>(filter: &Filter, piece: &QueueProfile<Content>) -> bool {
    filter.cluster.is_none_or(|cluster| cluster == piece.cluster)
        && filter.labels[QUEUE].as_ref().is_none_or(|queues| queues.contains(&Name::key_of(&piece.queue)))
}

async fn summary<T: DeserializeOwned>(read: &Read, kind: &str, month: Instant) -> Result<Option<T>> {
    packs::summary_of_month(read, kind, month).await?.map(|bytes| packs::decode(&bytes)).transpose()
}
