//! How well time limits fit, what time-outs cost, and who estimates best.

use std::collections::BTreeMap;

use bursar_domain::{Month, PersonId, Share, counted, grouped};

use super::{Study, exhibit, share_in_class};
use crate::books::packs::{Counts, Estimates};
use crate::directory::people;
use crate::reports::stats::{self, Chart, Shape};
use crate::tables::table::{Cell, Kind, Value};
use crate::{Result, row};

const BEST: usize = 5;
/// In a month, to be ranked.
const MIN_JOBS: i64 = 10;

/// Of one month, by a person's id: how many of their runs were well estimated, and how many had a limit.
#[derive(Default)]
pub(super) struct Scores(Vec<[i64; 2]>);

impl Scores {
    pub(crate) fn add(&mut self, estimates: &Estimates) {
        let index = |person: PersonId| usize::try_from(person.0).unwrap_or_default();
        let needed = estimates.last().map_or(0, |(person, _)| index(*person) + 1);
        self.0.resize(self.0.len().max(needed), [0; 2]);
        for (person, [well, all]) in estimates {
            let sums = &mut self.0[index(*person)];
            *sums = [sums[0] + well, sums[1] + all];
        }
    }

    fn of(&self, person: PersonId) -> Option<Share> {
        let [well, all] = *self.0.get(usize::try_from(person.0).ok()?)?;
        Share::of(well, all)
    }
}

pub(super) fn tenths() -> impl Iterator<Item = String> {
    (1..=10).map(|tenth| format!("≤ {tenth}0%"))
}

pub(super) async fn exhibits(study: &Study<'_>) -> Result<Vec<Chart>> {
    let labels: Vec<String> = tenths().take(9).chain(["< 100%".into(), "All of it".into()]).collect();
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
        "{} of jobs, with {} of the core-hours, used more than half of their limit and ended by themselves.",
        stats::percent(study.sum(|profile| profile.well_estimated[0]), jobs.total()),
        stats::percent(study.sum(|profile| profile.well_estimated[1]), hours.total())
    );
    let mut all = vec![
        exhibit(
            "accuracy",
            Shape::Bars,
            "of jobs",
            finding(&jobs, "jobs") + &study.unknown(jobs.total()),
            table("Use of the time limit, by jobs", 0),
        ),
        exhibit(
            "accuracy-by-core-hours",
            Shape::Bars,
            "of core-hours",
            finding(&hours, "core-hours were in jobs that"),
            table("Use of the time limit, by core-hours", 1),
        ),
        exhibit(
            "accuracy-by-month",
            Shape::Lines,
            "well estimated",
            over_time,
            study.over_months("Well-estimated limits by month", series.collect()),
        ),
        waste(study, jobs.total()),
    ];
    all.extend(estimators(study).await?);
    Ok(all)
}

fn waste(study: &Study<'_>, with_limit: i64) -> Chart {
    // Runs, lost core-seconds, and those as seconds of their whole cluster.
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
    let figures = [
        ("runs", "Jobs killed"),
        ("core_hours", "Core-hours lost"),
        ("machine_hours", "Machine hours"),
        ("machine_days", "Machine days"),
    ];
    let mut table = study.table(
        "Lost to time-outs",
        [("year", "Year", Kind::Text)]
            .into_iter()
            .chain(figures.map(|(key, title)| (key, title, Kind::Number))),
    );
    let cells = |label: String, (runs, lost, machine): (i64, i128, Option<i128>)| {
        row![
            label,
            runs,
            stats::ratio(lost, 3_600),
            machine.map(|seconds| stats::ratio(seconds, 3_600)),
            machine.map(|seconds| stats::ratio(seconds, 86_400))
        ]
    };
    let all = years.values().fold((0, 0, Some(0)), |all, year| {
        (all.0 + year.0, all.1 + year.1, all.2.zip(year.2).map(|(one, other)| one + other))
    });
    if with_limit == 0 && all.0 == 0 {
        return exhibit(
            "waste",
            Shape::Table,
            "",
            "It is unknown, as the logs have no time limits for these jobs.".into(),
            table,
        );
    }
    table.rows.extend(years.iter().map(|(year, sums)| cells(year.to_string(), *sums)));
    table.footer.push(cells("Total".into(), all));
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
    exhibit("waste", Shape::Table, "", finding, table)
}

async fn estimators(study: &Study<'_>) -> Result<[Chart; 2]> {
    let months = study.scores().await?;
    let preferences = people::all_preferences(study.read).await?;
    let best_of = |people: &Scores| {
        let ranked = (0..).map(PersonId).zip(&people.0).filter(|(person, [well, all])| {
            *well > 0 && *all >= MIN_JOBS && !preferences.get(person).is_some_and(|own| own.stays_unnamed)
        });
        let mut ranked: Vec<_> = ranked
            .filter_map(|(person, [well, all])| {
                Some((std::cmp::Reverse((Share::of(*well, *all)?, *all)), person))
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
    let mut table = study.table("Each month's best estimators", [("month", "Month", Kind::Time)]);
    ["First", "Second", "Third", "Fourth", "Fifth"]
        .into_iter()
        .for_each(|place| table.add_column(place.to_lowercase(), place, Kind::Text));
    for (month, best) in &best {
        let place = |index: usize| {
            Cell::from(
                best.get(index)
                    .map(|(person, score)| format!("{} ({}%)", names[&person.0], score.percent(0))),
            )
        };
        table.rows.push(row![Value::Month(*month)].into_iter().chain((0..BEST).map(place)).collect());
    }
    let Some((month, latest)) = best.first() else {
        let none = || format!("Nobody is ranked. That takes {MIN_JOBS} jobs with a time limit in one month.");
        return Ok([
            exhibit("estimators", Shape::Table, "", none(), table),
            exhibit(
                "estimators-by-month",
                Shape::Table,
                "",
                none(),
                study.over_months("How the latest five got there", Vec::new()),
            ),
        ]);
    };
    let series = |(person, _): &(PersonId, Share)| {
        let scores = months.iter().filter_map(|(month, people)| Some((*month, people.of(*person)?.into())));
        (format!("user:{}", names[&person.0]), names[&person.0].clone(), scores.collect())
    };
    let (first, score) = (&names[&latest[0].0.0], latest[0].1.percent(0));
    let finding = format!(
        "{first} led in {}, with {score}% of their limits well estimated. It takes {MIN_JOBS} jobs in a month to be ranked.",
        month.label()
    );
    let earliest = months.iter().find_map(|(month, people)| Some((*month, people.of(latest[0].0)?)));
    let history = earliest
        .map(|(since, then)| {
            format!("{first} had {}% in {}, and has {score}% now.", then.percent(0), since.label())
        })
        .unwrap_or_default();
    Ok([
        exhibit("estimators", Shape::Table, "", finding, table),
        exhibit(
            "estimators-by-month",
            Shape::Lines,
            "well estimated",
            history,
            study.over_months("How the latest five got there", latest.iter().map(series).collect()),
        ),
    ])
}
