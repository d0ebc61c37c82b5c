//! How full each cluster was in a year, and how long its jobs waited.

use bursar_domain::{Instant, Period, Share};
use bursar_macros::use_case;
use jiff::ToSpan;
use jiff::civil::Date;

use super::ReportYear;
use crate::directory::clusters;
use crate::reports::stats::{self, Filter};
use crate::reports::workload::WorkloadAnalysis;
use crate::tables::{OrLabel, Report, Row, Seconds};
use crate::{Read, Result};

/// One cluster's year.
#[derive(Row)]
pub struct AnnualClusterRow {
    #[row("Cluster")]
    pub cluster: String,
    /// The first day of the year, or of the cluster's first job if that is later.
    #[row("Counted from")]
    pub from: Date,
    /// The core-hours that jobs ran on those days, as a share of those that the cluster had. It is null if its cores are unknown.
    #[row("Occupancy")]
    pub occupancy_percent: OrLabel<Share>,
    #[row("Jobs")]
    pub runs: i64,
    #[row("Median wait")]
    pub median_wait_seconds: Option<Seconds>,
    #[row("Started within 15 minutes")]
    pub within_15_minutes_percent: Option<Share>,
}

#[use_case]
pub async fn clusters(read: &Read, year: ReportYear) -> Result<Report<AnnualClusterRow>> {
    let (calendar, (first, last)) = (read.calendar(), year.0.days());
    let mut report = Report::new("Occupancy and waits", calendar);
    for cluster in clusters::all(read).await? {
        let selection = year.selection().with("cluster", &cluster.name);
        let study = WorkloadAnalysis::of(read, &selection).await?;
        let busy = study.busy_days().await?;
        let Some(first_busy) = busy.keys().next().copied() else { continue };
        let earlier = Filter::of(read, &selection)
            .await?
            .during(read, Period { start: Instant::EARLIEST, end: calendar.start_of(first) });
        let from = if stats::last_day(read, &earlier).await?.is_some() { first } else { first_busy };
        let seconds_of = |day: Date| {
            let whole = calendar.days(day, day);
            whole.end.min(read.now).seconds_since(whole.start)
        };
        let days = from.series(1.day()).take_while(|day| *day <= last.min(read.today()));
        let capacity: Option<i64> = days.map(|day| Some(cluster.cores_on(day)? * seconds_of(day))).sum();
        let (median, within_15_minutes_percent) = study.waits();
        report.rows.push(AnnualClusterRow {
            occupancy_percent: OrLabel(
                capacity.and_then(|whole| Share::of(busy.values().sum(), whole)),
                "Cores not given",
            ),
            cluster: cluster.name,
            from,
            runs: study.runs(),
            median_wait_seconds: median.map(Seconds),
            within_15_minutes_percent,
        });
    }
    Ok(report)
}
