//! How full the machine is, and when people submit.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::{ClusterId, Instant, counted, grouped, long_day};
use jiff::civil::Date;
use roaring::RoaringBitmap;

use super::{WorkloadAnalysis, chart, largest_class, share_in_class, sources};
use crate::Result;
use crate::books::packs::{self, Counts, WEEKS};
use crate::reports::stats::{self, Chart, Shape};
use crate::tables::table::Cell;
use crate::tables::{Hundredths, Report, Row};

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

pub(super) async fn charts(study: &WorkloadAnalysis<'_>) -> Result<Vec<Chart>> {
    let [hours, weekdays] = [0, 1].map(|which| study.all(|profile| &profile.submissions[which]));
    let mut weeks_by_year = BTreeMap::<i16, Counts>::new();
    for piece in &study.pieces {
        for (year, counts) in
            (i16::MIN..=study.year_of(piece)).rev().zip(piece.profile.submissions[2].0.chunks(WEEKS))
        {
            weeks_by_year.entry(year).or_default().absorb(&Counts(counts.to_vec()));
        }
    }
    let (total, unknown) = (hours.total(), study.unknown(hours.total(), "time of submission"));
    let years = |which: usize| study.by_year(|profile| &profile.submissions[which]);
    let hour_labels: Vec<String> = (0..24).map(|hour| format!("{hour:02}:00")).collect();
    let by_hour = format!(
        "{} of jobs are submitted between 08:00 and 18:00, and the busiest hour begins at {}.{unknown}",
        stats::percent(hours.up_to(17) - hours.up_to(7), total),
        hour_labels[largest_class(&hours)]
    );
    let by_weekday = format!(
        "{} is the busiest day, and the weekend has {}.",
        WEEKDAYS[largest_class(&weekdays)],
        stats::percent(total - weekdays.up_to(4), total)
    );
    let by_week = busiest_week(&weeks_by_year, "job");
    Ok(vec![
        occupancy(study).await?,
        chart(
            "hours",
            Shape::Lines,
            "of jobs",
            by_hour,
            study.side_by_side(
                ["Submissions by hour of the day", "Hour"],
                &hour_labels,
                &years(0),
                share_in_class,
            ),
        ),
        chart(
            "weekdays",
            Shape::Bars,
            "of jobs",
            by_weekday,
            study.side_by_side(
                ["Submissions by day of the week", "Day"],
                &WEEKDAYS.map(String::from),
                &years(1),
                share_in_class,
            ),
        ),
        chart(
            "weeks",
            Shape::Lines,
            "jobs",
            by_week,
            study.side_by_side(
                ["Submissions by week of the year", "Week"],
                &week_labels(),
                &weeks_by_year,
                count_within_log,
            ),
        ),
        active_users(study),
    ])
}

fn busiest_week(years: &BTreeMap<i16, Counts>, noun: &str) -> String {
    let (count, week, year) = years
        .iter()
        .map(|(year, counts)| (counts.get(largest_class(counts)), largest_class(counts) + 1, *year))
        .max()
        .unwrap_or_default();
    format!("The most in one week was {}, in week {week} of {year}.", counted(count, noun))
}

fn week_labels() -> Vec<String> {
    (1..=WEEKS).map(|week| week.to_string()).collect()
}

/// Returns a week's count. It is empty before a year's first job and after its last, where the log may not reach.
fn count_within_log(counts: &Counts, week: usize) -> Cell {
    let is_within = counts.up_to(week) > 0 && (counts.get(week) > 0 || counts.up_to(week) < counts.total());
    is_within.then(|| counts.get(week)).into()
}

fn active_users(study: &WorkloadAnalysis<'_>) -> Chart {
    let mut weeks: BTreeMap<(i16, usize), RoaringBitmap> = BTreeMap::new();
    for piece in &study.pieces {
        for (week, users) in &piece.profile.users {
            *weeks.entry((study.year_of(piece), *week)).or_default() |= users;
        }
    }
    let mut years: BTreeMap<i16, Counts> = BTreeMap::new();
    for ((year, week), users) in weeks {
        years.entry(year).or_default().add(week, users.len().try_into().unwrap_or(i64::MAX));
    }
    chart(
        "active-users",
        Shape::Lines,
        "users",
        busiest_week(&years, "user"),
        study.side_by_side(
            ["Active users by week of the year", "Week"],
            &week_labels(),
            &years,
            count_within_log,
        ),
    )
}

/// The mean number of cores in one week.
#[derive(Row)]
pub(super) struct OccupancyRow {
    #[row("Week from")]
    week: Date,
    /// The mean number of cores that jobs used.
    #[row("In use")]
    in_use: Option<Hundredths>,
    /// Jobs would have used these if each had run to its time limit.
    #[row("Requested")]
    requested: Option<Hundredths>,
    #[row("Capacity")]
    capacity: Option<Hundredths>,
}

/// Spreads each job over the days on which it ran. Returns each day's sums, and the clusters that had any.
pub(super) async fn load_by_day(
    study: &WorkloadAnalysis<'_>,
) -> Result<(BTreeMap<i64, [i64; 3]>, BTreeSet<ClusterId>)> {
    let calendar = study.read.calendar();
    let mut days: BTreeMap<i64, [i64; 3]> = BTreeMap::new();
    let is_within = |day: i64| study.filter.days.contains(&day);
    let (earlier, mut clusters) =
        (sources::earlier_pieces(study.read, &study.filter).await?, BTreeSet::new());
    for piece in study.pieces.iter().chain(&earlier) {
        for (which, counts) in piece.profile.days.iter().enumerate() {
            for (day, seconds) in (packs::day_number(calendar, piece.month)..)
                .zip(&counts.0)
                .filter(|(_, seconds)| **seconds > 0)
            {
                let sum = &mut days.entry(day).or_default()[which];
                *sum = sum.saturating_add(*seconds);
                clusters.extend(is_within(day).then_some(piece.cluster));
            }
        }
    }
    days.retain(|day, _| is_within(*day));
    Ok((days, clusters))
}

/// Charts the cores in use. Unlike the other charts, it counts a job on the days on which it ran.
pub(super) async fn occupancy(study: &WorkloadAnalysis<'_>) -> Result<Chart> {
    let (calendar, (days, clusters)) = (study.read.calendar(), load_by_day(study).await?);
    let span: Vec<i64> = days
        .keys()
        .next()
        .zip(days.keys().last())
        .into_iter()
        .flat_map(|(first, last)| *first..=*last)
        .collect();
    let capacity = |day: &i64| {
        study
            .clusters
            .iter()
            .filter(|cluster| clusters.contains(&cluster.id))
            .map(|cluster| cluster.cores_on(packs::date_of(*day)))
            .sum::<Option<i64>>()
    };
    let mut report = Report::new("Cores in use and requested, compared with capacity", calendar);
    let means = |week: &[i64]| {
        let sum = |which: usize| {
            week.iter().filter_map(|day| days.get(day)).map(|sums| i128::from(sums[which])).sum::<i128>()
        };
        let count = i128::try_from(week.len()).unwrap_or(1);
        let cores = week
            .iter()
            .map(capacity)
            .sum::<Option<i64>>()
            .map(|core_days| i128::from(core_days) * i128::from(Instant::DAY_SECONDS));
        (
            count * i128::from(Instant::DAY_SECONDS),
            [Some(sum(0)), Some(sum(1)).filter(|known| *known > 0 || sum(2) == 0), cores],
        )
    };
    let with_limit = study.all(|profile| &profile.accuracy[0]).total();
    let has_limits = with_limit > 0;
    // Weeks begin on Monday, and day 4 after the Unix epoch was a Monday.
    for week in span.chunk_by(|_, next| next.rem_euclid(7) != 4) {
        let (seconds, [used, requested, cores]) = means(week);
        let [in_use, requested, capacity] =
            [used, requested.filter(|_| has_limits), cores].map(|sum| stats::ratio(sum?, seconds));
        report.rows.push(OccupancyRow { week: packs::date_of(week[0]), in_use, requested, capacity });
    }
    let (seconds, [used, requested, cores]) = means(&span);
    let [used, requested] = [used, requested].map(|sum| sum.unwrap_or(0));
    let [first, last] = [span.first(), span.last()]
        .map(|day| day.map(|day| long_day(packs::date_of(*day))).unwrap_or_default());
    let finding = match cores.filter(|cores| *cores > 0) {
        Some(cores) => {
            let [used, requested] = [used, requested]
                .map(|sum| stats::percent((sum * 10_000 / cores).try_into().unwrap_or(i64::MAX), 10_000));
            let limits = if has_limits {
                format!(", and their time limits asked for {requested}")
            } else {
                String::new()
            };
            format!("From {first} to {last}, these jobs filled {used} of the capacity{limits}.")
        }
        None => format!(
            "From {first} to {last}, these jobs used {} cores on average. The capacity is unknown until an admin gives the cluster's cores.",
            grouped(used / seconds.max(1))
        ),
    };
    let caveat = match study.runs() - with_limit {
        unknown if has_limits && unknown > 0 => {
            format!(" The logs have no time limit for {}.", bursar_domain::counted(unknown, "job"))
        }
        _ => String::new(),
    };
    Ok(chart("occupancy", Shape::Lines, "cores, as a weekly mean", finding + &caveat, report.table()))
}
