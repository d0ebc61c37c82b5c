//! How well time limits fit, what time-outs cost, and who estimates best.

use std::collections::BTreeMap;

use bursar_domain::{Month, PersonId, Share, counted, grouped};

use super::{WorkloadAnalysis, chart, share_in_class, sources};
use crate::Result;
use crate::books::packs::{Counts, Scores};
use crate::directory::people;
use crate::reports::stats::{self, Chart, Shape};
use crate::tables::{Cells, Hundredths, Report, Row};

const BEST: usize = 5;
/// A person needs this many jobs in a month to be ranked.
const MIN_JOBS: u32 = 10;

pub(super) fn tenths() -> impl Iterator<Item = String> {
    (1..=10).map(|tenth| format!("≤ {tenth}0%"))
}

pub(super) async fn charts(study: &WorkloadAnalysis<'_>) -> Result<Vec<Chart>> {
    let labels: Vec<String> = tenths().take(9).chain(["< 100%".into(), "The whole limit".into()]).collect();
    let [jobs, hours] = [0, 1].map(|which| study.all(|profile| &profile.accuracy[which]));
    let finding = |counts: &Counts, what: &str| {
        format!(
            "{} of {what} used half of the limit or less, and {} reached it.",
            stats::percent(counts.up_to(4), counts.total()),
            stats::percent(counts.get(10), counts.total())
        )
    };
    let table = |caption, which: usize| {
        study.side_by_side(
            [caption, "Share of the limit used"],
            &labels,
            &study.by_year(|profile| &profile.accuracy[which]),
            share_in_class,
        )
    };
    let series = [("runs", "Jobs"), ("core_hours", "Core-hours")].into_iter().enumerate().map(
        |(which, (key, title))| {
            let mut months: BTreeMap<Month, [i64; 2]> = BTreeMap::new();
            for piece in &study.pieces {
                let [well, all] = months.entry(study.month_of(piece)).or_default();
                (*well, *all) = (
                    well.saturating_add(piece.profile.well_estimated[which]),
                    all.saturating_add(piece.profile.accuracy[which].total()),
                );
            }
            (
                key.into(),
                title.into(),
                months.into_iter().map(|(month, [well, all])| (month, Share::of(well, all).into())).collect(),
            )
        },
    );
    let over_time = format!(
        "{} of jobs, with {} of the core-hours, had an accurate time limit: they used more than half \
            of it, and ended by themselves.",
        stats::percent(study.sum(|profile| profile.well_estimated[0]), jobs.total()),
        stats::percent(study.sum(|profile| profile.well_estimated[1]), hours.total())
    );
    let mut all = vec![
        chart(
            "accuracy",
            Shape::Bars,
            "of jobs",
            finding(&jobs, "jobs") + &study.unknown(jobs.total(), "time limit"),
            table("Use of the time limit, by jobs", 0),
        ),
        chart(
            "accuracy-by-core-hours",
            Shape::Bars,
            "of core-hours",
            finding(&hours, "core-hours were in jobs that"),
            table("Use of the time limit, by core-hours", 1),
        ),
        chart(
            "accuracy-by-month",
            Shape::Lines,
            "with an accurate limit",
            over_time,
            study.over_months("Accurate time limits by month", series.collect()),
        ),
        waste(study, jobs.total()),
    ];
    all.extend(estimators(study).await?);
    Ok(all)
}

/// What was lost in one year to jobs that timed out.
#[derive(Row)]
pub(super) struct WasteRow {
    #[row("Year")]
    year: String,
    #[row("Jobs killed")]
    runs: i64,
    #[row("Core-hours lost")]
    core_hours: Option<Hundredths>,
    /// The loss as hours of the whole cluster. This is null if its cores are unknown.
    #[row("Machine hours")]
    machine_hours: Option<Hundredths>,
    /// The loss as days of the whole cluster. This is null if its cores are unknown.
    #[row("Machine days")]
    machine_days: Option<Hundredths>,
}

fn waste(study: &WorkloadAnalysis<'_>, with_limit: i64) -> Chart {
    // Each year has its timed-out jobs, the lost core-seconds, and that loss in seconds of the whole cluster.
    let mut years: BTreeMap<i16, (i64, i128, Option<i128>)> = BTreeMap::new();
    for piece in &study.pieces {
        let ([runs, core_seconds], last_day) = (piece.profile.timed_out, study.month_of(piece).last_day());
        let lost = i128::from(core_seconds) * i128::from(study.waste_percent) / 100;
        let cores = study
            .clusters
            .iter()
            .find(|cluster| cluster.id == piece.cluster)
            .and_then(|cluster| cluster.cores_on(last_day));
        let year = years.entry(study.year_of(piece)).or_insert((0, 0, Some(0)));
        *year = (
            year.0 + runs,
            year.1 + lost,
            year.2.zip(cores.filter(|cores| *cores > 0)).map(|(sum, cores)| sum + lost / i128::from(cores)),
        );
    }
    let mut report = Report::new("Lost to time-outs", study.read.calendar());
    let row = |year: String, (runs, lost, machine): (i64, i128, Option<i128>)| WasteRow {
        year,
        runs,
        core_hours: stats::ratio(lost, 3_600),
        machine_hours: machine.and_then(|seconds| stats::ratio(seconds, 3_600)),
        machine_days: machine.and_then(|seconds| stats::ratio(seconds, 86_400)),
    };
    let all = years.values().fold((0, 0, Some(0)), |all, year| {
        (all.0 + year.0, all.1 + year.1, all.2.zip(year.2).map(|(one, other)| one + other))
    });
    if with_limit == 0 && all.0 == 0 {
        return chart(
            "waste",
            Shape::Table,
            "",
            "The logs have no time limits for these jobs, so this is unknown.".into(),
            report.table(),
        );
    }
    report.rows.extend(years.iter().map(|(year, sums)| row(year.to_string(), *sums)));
    report.footer.push(row("Total".into(), all).cells());
    let machine = all.2.map(|seconds| {
        format!(", or {} of the whole machine", stats::duration(seconds.try_into().unwrap_or(i64::MAX)))
    });
    let finding = format!(
        "If each of the {} that timed out lost {}% of its work, that is {} core-hours{}.",
        counted(all.0, "job"),
        study.waste_percent,
        grouped(all.1 / 3_600),
        machine.unwrap_or_default()
    );
    chart("waste", Shape::Table, "", finding, report.table())
}

/// The five who estimated their time limits best in one month, each with their score.
#[derive(Row)]
pub(super) struct EstimatorsRow {
    #[row("Month")]
    month: Month,
    #[row("First")]
    first: Option<String>,
    #[row("Second")]
    second: Option<String>,
    #[row("Third")]
    third: Option<String>,
    #[row("Fourth")]
    fourth: Option<String>,
    #[row("Fifth")]
    fifth: Option<String>,
}

async fn estimators(study: &WorkloadAnalysis<'_>) -> Result<[Chart; 2]> {
    let months = sources::scores(study.read, &study.filter, &study.pieces).await?;
    let preferences = people::all_preferences(study.read).await?;
    let best_of = |people: &Scores| {
        let ranked = (0..).map(PersonId).zip(&people.0).filter(|(person, [well, all])| {
            *well > 0 && *all >= MIN_JOBS && !preferences.get(person).is_some_and(|own| own.stays_unnamed)
        });
        let mut ranked: Vec<_> = ranked
            .filter_map(|(person, [well, all])| {
                Some((std::cmp::Reverse((Share::of((*well).into(), (*all).into())?, *all)), person))
            })
            .collect();
        if ranked.len() > BEST {
            ranked.select_nth_unstable(BEST);
            ranked.truncate(BEST);
        }
        ranked.sort_unstable();
        ranked.into_iter().map(|(score, person)| (person, score.0.0)).collect::<Vec<_>>()
    };
    let best: Vec<(Month, Vec<(PersonId, Share)>)> = months
        .iter()
        .rev()
        .map(|(month, people)| (*month, best_of(people)))
        .filter(|(_, best)| !best.is_empty())
        .collect();
    let names =
        stats::usernames(study.read, best.iter().flat_map(|(_, best)| best).map(|(person, _)| person.0))
            .await?;
    let mut report = Report::new("Who had the most accurate time limits each month", study.read.calendar());
    for (month, best) in &best {
        let [first, second, third, fourth, fifth]: [_; BEST] = std::array::from_fn(|place| {
            best.get(place).map(|(person, score)| format!("{} ({}%)", names[&person.0], score.percent(0)))
        });
        report.rows.push(EstimatorsRow { month: *month, first, second, third, fourth, fifth });
    }
    let Some((month, latest)) = best.first() else {
        let none = || {
            format!("Nobody is ranked, because nobody ran {MIN_JOBS} jobs with a time limit in one month.")
        };
        return Ok([
            chart("estimators", Shape::Table, "", none(), report.table()),
            chart(
                "estimators-by-month",
                Shape::Table,
                "",
                none(),
                study.over_months("Accuracy over time of the latest top five", Vec::new()),
            ),
        ]);
    };
    let series = |(person, _): &(PersonId, Share)| {
        let scores = months.iter().filter_map(|(month, people)| Some((*month, people.of(*person)?.into())));
        (format!("user:{}", names[&person.0]), names[&person.0].clone(), scores.collect())
    };
    let (first, score) = (&names[&latest[0].0.0], latest[0].1.percent(0));
    let finding = format!(
        "The most accurate was {first} in {}, with {score}% of their time limits accurate. Only \
            people with {MIN_JOBS} jobs in the month are ranked.",
        month.in_words()
    );
    let earliest = months.iter().find_map(|(month, people)| Some((*month, people.of(latest[0].0)?)));
    let history = earliest
        .map(|(since, then)| {
            format!(
                "The accuracy of {first} was {}% in {}, and is {score}% now.",
                then.percent(0),
                since.label()
            )
        })
        .unwrap_or_default();
    Ok([
        chart("estimators", Shape::Table, "", finding, report.table()),
        chart(
            "estimators-by-month",
            Shape::Lines,
            "with an accurate limit",
            history,
            study.over_months(
                "Accuracy over time of the latest top five",
                latest.iter().map(series).collect(),
            ),
        ),
    ])
}
