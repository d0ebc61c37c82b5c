//! The types of GPU that each cluster has or that its jobs have had, with their prices.

use std::collections::BTreeMap;

use bursar_domain::rates::Card;
use bursar_domain::{GpuType, Instant, Period};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

use super::{loads, name_of};
use crate::books::rates;
use crate::directory::clusters;
use crate::reports::stats::ratio;
use crate::tables::table::Link;
use crate::tables::{Hundredths, Linked, Report, Row};
use crate::{Read, Result};

/// A type that no job has had for this long before the cluster's last job is taken to be retired.
const RETIRED_SECONDS: i64 = 90 * Instant::DAY_SECONDS;

/// A type of GPU that a cluster has, or that its jobs have had.
#[derive(Row)]
pub struct GpuTypeRow {
    #[row("Cluster")]
    pub cluster: String,
    /// This is `(unknown)` for the GPUs of jobs that have no type.
    #[row("GPU type")]
    pub gpu_type: Linked,
    #[row("Installed")]
    pub installed: Option<i64>,
    /// The price of an hour on each current card that charges for it.
    #[row("Per hour")]
    pub price: String,
    /// A current card has prices by type and none for this one, so it charges the general rate.
    #[row("Has no price of its own")]
    pub unpriced: bool,
    #[row("Jobs")]
    pub runs: i64,
    #[row("GPU-hours")]
    pub gpu_hours: Option<Hundredths>,
    #[row("Last job")]
    pub last_job: Option<Date>,
}

/// Lists the types, those with no price first. A cluster on which no type is known has no rows.
#[use_case]
pub async fn types(read: &Read) -> Result<Report<GpuTypeRow>> {
    let (mut report, months) =
        (Report::new("GPU types", read.calendar()), loads(read, Period::ALWAYS).await?);
    for cluster in clusters::all(read).await? {
        let (tariff, installed) = (rates::tariff(read, cluster.id).await?, cluster.gpus_on(read.today()));
        // Each type has its jobs, its GPU-seconds and its last start.
        let mut seen: BTreeMap<Option<GpuType>, (i64, i128, Option<Instant>)> =
            installed.iter().map(|(gpu_type, _)| (gpu_type.cloned(), Default::default())).collect();
        for ((_, name), load) in months.values().flatten().filter(|((own, _), _)| *own == cluster.id) {
            let (runs, seconds, last) = seen.entry(name.parse().ok()).or_default();
            *runs += load.runs;
            *seconds += load.months.values().map(|[in_use, _]| i128::from(*in_use)).sum::<i128>();
            *last = load.starts.map(|[_, last]| last).max(*last);
        }
        let has_types = seen.keys().any(Option::is_some)
            || tariff.cards_at(read.now).any(|card| !card.rates.gpu_types.is_empty());
        for (gpu_type, (runs, seconds, last)) in seen.into_iter().filter(|_| has_types) {
            let (gpu_type, name) = (gpu_type.as_ref(), name_of(gpu_type.as_ref()));
            let price = |card: &Card| {
                let rate = Some(card.rates.gpu_rate(gpu_type)).filter(|rate| !rate.is_zero())?;
                Some(format!("{} {}", rate.normalize(), card.currency))
            };
            let prices =
                tariff.cards_at(read.now).filter_map(price).reduce(|one, next| format!("{one} and {next}"));
            let jobs = Link::Search(vec![("cluster", cluster.name.clone()), ("gpu_type", name.clone())]);
            report.rows.push(GpuTypeRow {
                cluster: cluster.name.clone(),
                gpu_type: Linked { value: name, link: (runs > 0).then_some(jobs) },
                installed: Some(installed.of(gpu_type)).filter(|count| *count > 0),
                price: prices.unwrap_or("No price for GPUs".into()),
                unpriced: tariff.cards_at(read.now).any(|card| match gpu_type {
                    Some(own) => card.rates.lacks_price_for(own),
                    None => !card.rates.gpu_types.is_empty(),
                }),
                runs,
                gpu_hours: ratio(seconds, 3_600),
                last_job: last.map(|at| read.calendar().day_of(at)),
            });
        }
    }
    report.rows.sort_by_key(|row| !row.unpriced);
    Ok(report)
}

/// Counts the types that recent jobs have had, and that the current cards charge at the general rate for lack of a price.
#[boxed]
pub(crate) async fn unpriced_types(read: &Read) -> Result<i64> {
    if rates::cards(read).await?.iter().all(|(_, card)| card.rates.gpu_types.is_empty()) {
        return Ok(0);
    }
    let all = clusters::all(read).await?;
    let is_recent = |row: &GpuTypeRow| {
        let last_end =
            all.iter().find(|each| each.name == row.cluster).and_then(|each| each.last_run_ended_at);
        row.last_job >= last_end.map(|end| read.calendar().day_of(end.plus_seconds(-RETIRED_SECONDS)))
    };
    let rows = types(read).await?.rows;
    Ok(bursar_domain::signed(
        rows.iter().filter(|row| row.unpriced && row.runs > 0 && is_recent(row)).count(),
    ))
}
