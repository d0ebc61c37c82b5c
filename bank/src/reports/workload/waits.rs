//! How long jobs wait.

use std::collections::BTreeMap;

use bursar_domain::Share;

use super::sizes::{distribution, duration_labels};
use super::{WorkloadAnalysis, chart};
use crate::books::packs::{self, Counts, QueueProfile, wait_of_class};
use crate::reports::stats::{self, Chart, Shape, UNKNOWN};
use crate::tables::{Report, Row, Seconds};

/// A wait of up to this many seconds counts as none, because a scheduler takes a moment even when there is room.
pub(super) const AT_ONCE: i64 = 10;
pub(super) const SOON: i64 = 900;
const EDGES: [i64; 10] = [AT_ONCE, 60, 300, SOON, 3_600, 10_800, 21_600, 43_200, 86_400, 259_200];
const MAX_QUEUES_DRAWN: usize = 5;

pub(super) fn within(waits: &Counts, seconds: i64) -> Option<Share> {
    Share::of(waits.up_to(packs::wait_class(seconds)), waits.total())
}

fn in_words(waits: &Counts, seconds: i64) -> String {
    stats::percent(waits.up_to(packs::wait_class(seconds)), waits.total())
}

pub(super) fn charts(study: &WorkloadAnalysis<'_>) -> Vec<Chart> {
    let [waits, eligible] = [0, 1].map(|which| study.all(|profile| &profile.waits[which]));
    let coarse = |fine: &Counts| {
        let mut counts = Counts::default();
        fine.0.iter().enumerate().for_each(|(class, count)| {
            counts.add(EDGES.partition_point(|most| *most < packs::wait_of_class(class)), *count)
        });
        counts
    };
    let years =
        study.by_year(|profile| &profile.waits[0]).iter().map(|(year, fine)| (*year, coarse(fine))).collect();
    let from_eligibility = match eligible.total() {
        0 => String::new(),
        _ => format!(
            " Counted from when a job became eligible to start, the figures are {} and {}.",
            in_words(&eligible, AT_ONCE),
            in_words(&eligible, SOON)
        ),
    };
    let findings = [
        format!(
            "{} of jobs started at once, and {} within 15 minutes.{from_eligibility}{}",
            in_words(&waits, AT_ONCE),
            in_words(&waits, SOON),
            study.unknown(waits.total(), "time of submission")
        ),
        format!(
            "Half of the jobs started within {}.",
            stats::duration(waits.median_class().map_or(0, wait_of_class))
        ),
    ];
    let queue_of =
        |piece: &QueueProfile| if piece.queue.is_empty() { UNKNOWN.to_owned() } else { piece.queue.clone() };
    let mut queues: Vec<(String, Counts)> = study
        .grouped(queue_of, |profile| &profile.waits[0])
        .into_iter()
        .filter(|(_, waits)| waits.total() > 0)
        .collect();
    queues.sort_by_key(|(_, waits)| -waits.total());

    let monthly =
        study.grouped(|piece| (queue_of(piece), study.month_of(piece)), |profile| &profile.waits[0]);
    let series = |(queue, _): &(String, Counts)| {
        let own = monthly
            .iter()
            .filter(|((own, _), _)| own == queue)
            .map(|((_, month), waits)| (*month, within(waits, SOON).into()));
        (format!("queue:{queue}"), queue.clone(), own.collect())
    };
    let by_month = study.over_months(
        "Started within 15 minutes, by queue and month",
        queues.iter().take(MAX_QUEUES_DRAWN).map(series).collect(),
    );
    let months = study.grouped(|piece| study.month_of(piece), |profile| &profile.waits[0]);
    let worst =
        months.iter().filter(|(_, waits)| waits.total() > 0).min_by_key(|(_, waits)| within(waits, SOON));
    let worst = worst.map(|(month, waits)| {
        format!(
            "The slowest month was {}, when {} of jobs started within 15 minutes.",
            month.in_words(),
            in_words(waits, SOON)
        )
    });

    let more = [
        chart("waits-by-month", Shape::Lines, "of jobs", worst.unwrap_or_default(), by_month),
        by_queue(study, &queues, study.grouped(queue_of, |profile| &profile.waits[1])),
    ];
    distribution(study, ["waits", "waits-cdf"], "Wait", &duration_labels(&EDGES), &years, findings)
        .into_iter()
        .chain(more)
        .collect()
}

/// How long jobs waited in one queue.
#[derive(Row)]
pub(super) struct QueueWaitRow {
    #[row("Queue")]
    queue: String,
    #[row("Jobs")]
    runs: i64,
    #[row("Median wait")]
    median_wait_seconds: Option<Seconds>,
    #[row("At once")]
    at_once_percent: Option<Share>,
    #[row("Within 15 minutes")]
    within_15_minutes_percent: Option<Share>,
    #[row("At once after becoming eligible")]
    eligible_at_once_percent: Option<Share>,
    #[row("Within 15 minutes of becoming eligible")]
    eligible_within_15_minutes_percent: Option<Share>,
}

fn by_queue(
    study: &WorkloadAnalysis<'_>,
    queues: &[(String, Counts)],
    eligible: BTreeMap<String, Counts>,
) -> Chart {
    let mut report = Report::new("Waits by queue", study.read.calendar());
    for (queue, waits) in queues {
        report.rows.push(QueueWaitRow {
            queue: queue.clone(),
            runs: waits.total(),
            median_wait_seconds: waits.median_class().map(|class| Seconds(wait_of_class(class))),
            at_once_percent: within(waits, AT_ONCE),
            within_15_minutes_percent: within(waits, SOON),
            eligible_at_once_percent: within(&eligible[queue], AT_ONCE),
            eligible_within_15_minutes_percent: within(&eligible[queue], SOON),
        });
    }
    let finding = match queues.iter().max_by_key(|(_, waits)| waits.median_class()) {
        Some((_, waits)) if queues.len() == 1 => {
            format!("The median wait is {}.", stats::duration(waits.median_class().map_or(0, wait_of_class)))
        }
        Some((queue, waits)) => format!(
            "The longest median wait is in {queue}: {}.",
            stats::duration(waits.median_class().map_or(0, wait_of_class))
        ),
        None => "The logs have no submit times for these jobs.".into(),
    };
    chart("waits-by-queue", Shape::Table, "", finding, report.table())
}
