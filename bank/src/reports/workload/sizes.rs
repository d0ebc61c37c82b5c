//! How long and how large jobs are.

use std::collections::BTreeMap;

use bursar_domain::{counted, grouped};

use super::{WorkloadAnalysis, chart, share_in_class, share_up_to_class};
use crate::books::packs::{Counts, DURATIONS};
use crate::reports::stats::{self, Chart, Shape};

const CORE_HOURS: [&str; 9] =
    ["< 0.01", "< 0.1", "< 1", "< 10", "< 100", "< 1,000", "< 10,000", "< 100,000", "More"];

pub(super) fn duration_labels(edges: &[i64]) -> Vec<String> {
    let label = |seconds: &i64| match seconds {
        ..60 => format!("≤ {seconds} s"),
        60..3_600 => format!("≤ {} min", seconds / 60),
        _ => format!("≤ {} h", seconds / 3_600),
    };
    edges.iter().map(label).chain(["Longer".into()]).collect()
}

/// A histogram and its cumulative distribution.
pub(super) fn distribution(
    study: &WorkloadAnalysis<'_>,
    ids: [&'static str; 2],
    heading: &str,
    labels: &[String],
    years: &BTreeMap<i16, Counts>,
    [finding, cumulative]: [String; 2],
) -> [Chart; 2] {
    let noun = heading.to_lowercase();
    [
        chart(
            ids[0],
            Shape::Bars,
            "of jobs",
            finding,
            study.side_by_side([&format!("Jobs by {noun}"), heading], labels, years, share_in_class),
        ),
        chart(
            ids[1],
            Shape::Lines,
            "of jobs",
            cumulative,
            study.side_by_side(
                [&format!("Jobs by {noun}, cumulatively"), heading],
                labels,
                years,
                share_up_to_class,
            ),
        ),
    ]
}

pub(super) fn charts(study: &WorkloadAnalysis<'_>) -> Vec<Chart> {
    let (runs, labels) = (study.runs(), duration_labels(&DURATIONS));
    let (durations, core_seconds) =
        (study.all(|profile| &profile.durations), study.all(|profile| &profile.core_seconds));
    let ended = format!("{} of jobs ended within a second", stats::percent(durations.get(0), runs));
    let ended = match (
        study.sum(|profile| profile.timed_out[0]),
        study.all(|profile| &profile.accuracy[0]).total(),
    ) {
        (0, 0) => format!("{ended}."),
        (killed, _) => {
            format!("{ended}, and {} were killed at their time limit.", stats::percent(killed, runs))
        }
    };
    let by_duration =
        [ended, format!("{} of jobs ran for an hour or less.", stats::percent(durations.up_to(6), runs))];
    let by_core_hours = [
        format!(
            "{} of jobs used less than a tenth of a core-hour.",
            stats::percent(core_seconds.up_to(1), runs)
        ),
        format!("{} of jobs used less than one core-hour.", stats::percent(core_seconds.up_to(2), runs)),
    ];
    let all = [
        distribution(
            study,
            ["durations", "durations-cdf"],
            "Duration",
            &labels,
            &study.by_year(|profile| &profile.durations),
            by_duration,
        ),
        cores(study),
        distribution(
            study,
            ["core-hours", "core-hours-cdf"],
            "Core-hours",
            &CORE_HOURS.map(String::from),
            &study.by_year(|profile| &profile.core_seconds),
            by_core_hours,
        ),
    ];
    all.into_iter().flatten().collect()
}

fn cores(study: &WorkloadAnalysis<'_>) -> [Chart; 2] {
    let class_of = |cores: i64| cores.unsigned_abs().next_power_of_two().ilog2() as usize;
    let (mut years, mut exact) = (BTreeMap::<i16, Counts>::new(), BTreeMap::<i64, i64>::new());
    for piece in &study.pieces {
        let counts = years.entry(study.year_of(piece)).or_default();
        for (cores, runs) in &piece.profile.cores {
            counts.add(class_of(*cores), *runs);
            *exact.entry(*cores).or_default() += runs;
        }
    }
    let label = |class: usize| {
        if class < 2 { (class + 1).to_string() } else { format!("≤ {}", grouped(1_i64 << class)) }
    };
    let labels: Vec<String> =
        (0..=exact.keys().last().map_or(0, |most| class_of(*most))).map(label).collect();
    let (runs, mut seen) = (study.runs(), 0);
    let (commonest, count) =
        exact.iter().min_by_key(|(_, runs)| -**runs).map_or((0, 0), |(cores, runs)| (*cores, *runs));
    let median = exact.iter().find(|(_, count)| {
        seen += **count;
        seen * 2 >= runs
    });
    let findings = [
        format!(
            "The commonest size is {}, with {} of jobs.",
            counted(commonest, "core"),
            stats::percent(count, runs)
        ),
        format!("Half of the jobs have {} or fewer.", counted(median.map_or(0, |(cores, _)| *cores), "core")),
    ];
    distribution(study, ["cores", "cores-cdf"], "Cores", &labels, &years, findings)
}
