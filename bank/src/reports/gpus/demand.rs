//! "Should we buy more GPUs?": capacity, occupancy, waits and demand, by type and month.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::{Calendar, GpuType, Instant, Month, Period, Share};
use bursar_macros::use_case;
use jiff::ToSpan;
use jiff::civil::Date;

use super::verdict::{Answer, Figures};
use super::{loads, name_of};
use crate::books::packs::{GpuLoad, GpuLoads};
use crate::directory::clusters::{self, Cluster};
use crate::reports::stats::{Chart, Shape, ratio};
use crate::tables::table::{Cell, Kind, Link, Table, Value};
use crate::tables::{CellValue, Hundredths, Linked, Report, Row, Seconds};
use crate::{Error, Read, Result, row};

/// The answer goes by this many of the latest months.
const MONTHS_JUDGED: usize = 3;
const MAX_MONTHS: usize = 600;

/// Whether to buy more GPUs of a type, judged by the last three months of the period.
#[derive(Row)]
pub struct GpuVerdictRow {
    #[row("Cluster")]
    pub cluster: String,
    #[row("GPU type")]
    pub gpu_type: String,
    #[row("Buy more?")]
    pub answer: Answer,
    #[row("Why", prose)]
    pub reason: String,
    #[row("Occupancy")]
    pub occupancy_percent: Option<Share>,
}

/// One type of GPU in one month. Numbers of GPUs are means over the days that the logs cover.
#[derive(Row)]
pub struct GpuMonthRow {
    #[row("Month")]
    pub month: Month,
    #[row("Cluster")]
    pub cluster: String,
    #[row("GPU type")]
    pub gpu_type: String,
    #[row("Installed")]
    pub installed: Option<Hundredths>,
    #[row("In use")]
    pub in_use: Option<Hundredths>,
    #[row("Occupancy")]
    pub occupancy_percent: Option<Share>,
    /// The GPUs that were in use, and those that waiting jobs asked for.
    #[row("In use or waited for")]
    pub demand: Option<Hundredths>,
    /// The jobs that started in the month.
    #[row("Jobs")]
    pub runs: Linked<i64>,
    #[row("Median wait")]
    pub median_wait_seconds: Option<Seconds>,
    /// Nine jobs in ten waited no longer than this.
    #[row("Wait of 9 in 10")]
    pub long_wait_seconds: Option<Seconds>,
    /// How busy the GPUs were, in the jobs for which that is known.
    #[row("GPU use")]
    pub gpu_use_percent: Option<Share>,
}

pub struct Demand {
    /// This sentence answers the question for all the types.
    pub answer: String,
    pub verdicts: Report<GpuVerdictRow>,
    pub months: Report<GpuMonthRow>,
    pub charts: Vec<Chart>,
}

/// The months of one type on one cluster, in order.
struct Series<'a> {
    cluster: &'a Cluster,
    gpu_type: Option<GpuType>,
    /// How many there are by the last day that was asked for, or else with all that are planned.
    installed: i64,
    months: BTreeMap<Month, Figures>,
}

/// Covers the whole months of these days, by default the twelve that end with the last job.
#[use_case]
pub async fn demand(
    read: &Read,
    cluster: Option<&str>,
    from: Option<&str>,
    through: Option<&str>,
) -> Result<Demand> {
    read.require_admin()?;
    let (calendar, asked) = (read.calendar(), read.days(from, through)?);
    let mut all = match cluster {
        Some(name) => vec![clusters::find(read, name).await.map_err(|error| error.about_field("cluster"))?],
        None => clusters::all(read).await?,
    };
    all.retain(Cluster::has_gpus);
    let last_end = all.iter().filter_map(|each| each.last_run_ended_at).max().unwrap_or(read.now);
    let last = calendar.month_of(asked.last_second().min(last_end).min(read.now));
    let first =
        if asked.start == Instant::EARLIEST { last.plus(-11) } else { calendar.month_of(asked.start) };
    let shown = Period { start: calendar.month(first).start, end: calendar.month(last).end };
    if calendar.months(shown).nth(MAX_MONTHS).is_some() {
        return Err(Error::in_field(
            "from",
            format!("the period is over the limit of {} years", MAX_MONTHS / 12),
        ));
    }
    // Jobs of other months may have run or waited in these.
    let around =
        Period { start: calendar.month(first.plus(-12)).start, end: calendar.month(last.plus(12)).end };
    let loads = loads(read, around).await?;
    let last_day = if asked.end == Period::ALWAYS.end { Date::MAX } else { calendar.last_day(asked) };
    let mut series =
        Vec::from_iter(all.iter().flat_map(|cluster| series_of(read, cluster, shown, last_day, &loads)));
    // Those that the chart of occupancy lacks come last, so that a type has one colour in both charts.
    series.sort_by_key(|own| own.months.values().all(|figures| figures.capacity == 0));
    let judged = judged(&series);
    Ok(Demand {
        answer: answer(&series, &judged),
        months: months(calendar, &series),
        charts: charts(calendar, &series),
        verdicts: verdicts(calendar, judged),
    })
}

fn series_of<'a>(
    read: &Read,
    cluster: &'a Cluster,
    shown: Period,
    last_day: Date,
    loads: &BTreeMap<Instant, GpuLoads>,
) -> Vec<Series<'a>> {
    let calendar = read.calendar();
    let own: Vec<(Instant, Option<GpuType>, &GpuLoad)> = (loads.iter())
        .flat_map(|(month, all)| all.iter().map(move |(key, load)| (*month, key, load)))
        .filter(|(_, (id, _), _)| *id == cluster.id)
        .map(|(month, (_, name), load)| (month, name.parse().ok(), load))
        .collect();
    // Days that the logs do not reach would pass for idle ones.
    let first_start = own.iter().filter_map(|(.., load)| Some(load.starts?[0])).min();
    let covered = first_start.zip(cluster.last_run_ended_at).and_then(|(start, end)| {
        let days = calendar.days(calendar.day_of(start), calendar.day_of(end.plus_seconds(-1).max(start)));
        Period { end: days.end.min(read.now), ..days }.overlap(shown)
    });
    let Some(covered) = covered else { return Vec::new() };
    let mut types: BTreeMap<Option<GpuType>, BTreeMap<Month, Figures>> = BTreeMap::new();
    for day in
        calendar.day_of(covered.start).series(1.day()).take_while(|day| *day <= calendar.last_day(covered))
    {
        let seconds = calendar.days(day, day).overlap(covered).map_or(0, Period::seconds);
        for (gpu_type, count) in cluster.gpus_on(day).iter() {
            let more =
                Figures { capacity: count * seconds, seconds_installed: seconds, ..Figures::default() };
            types.entry(gpu_type.cloned()).or_default().entry(Month::of(day)).or_default().add(&more);
        }
    }
    // Where the cluster's GPUs are counted with no type, so are those of its jobs.
    let is_by_type = types.is_empty() || types.keys().any(Option::is_some);
    let is_covered = |month: Instant| calendar.month(calendar.month_of(month)).overlap(covered).is_some();
    for (started, gpu_type, GpuLoad { runs, months, waits, gpu_use, .. }) in own {
        let of_starts =
            Figures { runs: *runs, waits: waits.clone(), gpu_use: *gpu_use, ..Figures::default() };
        let of_time = months
            .iter()
            .map(|(month, &[in_use, waiting])| (*month, Figures { in_use, waiting, ..Figures::default() }));
        for (month, more) in of_time.chain([(started, of_starts)]).filter(|(month, _)| is_covered(*month)) {
            let months = types.entry(gpu_type.clone().filter(|_| is_by_type)).or_default();
            months.entry(calendar.month_of(month)).or_default().add(&more);
        }
    }
    let series = |(gpu_type, mut months): (Option<GpuType>, BTreeMap<Month, Figures>)| {
        for (month, figures) in &mut months {
            figures.seconds = calendar.month(*month).overlap(covered).map_or(0, Period::seconds);
        }
        Series { cluster, installed: cluster.gpus_on(last_day).of(gpu_type.as_ref()), gpu_type, months }
    };
    types.into_iter().map(series).collect()
}

impl Series<'_> {
    /// Names the GPUs within a sentence. The cluster is named only if there are several.
    fn name(&self, all: &[Self]) -> String {
        let gpus = match &self.gpu_type {
            Some(name) => format!("{name} GPUs"),
            None if all.iter().filter(|other| other.cluster.id == self.cluster.id).count() > 1 => {
                "GPUs of no type".into()
            }
            None => "GPUs".into(),
        };
        let is_alone = all.iter().all(|other| other.cluster.id == self.cluster.id);
        if is_alone { gpus } else { format!("{gpus} on {}", self.cluster.name) }
    }

    /// The first of the months by which its cluster's GPUs are judged.
    fn judged_from(&self, all: &[Self]) -> Option<Month> {
        let of_cluster = all.iter().filter(|other| other.cluster.id == self.cluster.id);
        let last = of_cluster.filter_map(|other| other.months.keys().next_back()).max()?;
        Some(last.plus(1 - MONTHS_JUDGED as i8))
    }

    /// Adds up the months that are judged. It is `None` for a type that had gone by then.
    fn recent(&self, all: &[Self]) -> Option<Figures> {
        let mut months = self.months.range(self.judged_from(all)?..).map(|(_, figures)| figures);
        let mut sum = months.next()?.clone();
        months.for_each(|figures| sum.add(figures));
        Some(sum)
    }
}

/// A series with its recent figures, its answer and the reason for that.
type Judged<'a> = (&'a Series<'a>, Figures, Answer, String);

/// Returns the series that have a verdict, each with it, those that need more GPUs first.
fn judged<'a>(all: &'a [Series<'a>]) -> Vec<Judged<'a>> {
    let judge = |series: &'a Series<'a>| {
        let figures = series.recent(all)?;
        let is_untyped =
            |other: &&Series<'_>| other.cluster.id == series.cluster.id && other.gpu_type.is_none();
        let untyped = all.iter().find(is_untyped).and_then(|other| other.recent(all));
        let untyped = untyped.filter(|other| other.capacity == 0 && series.gpu_type.is_some());
        let (answer, reason) = figures.verdict(untyped.map_or(0, |other| other.in_use), series.installed);
        // Beside types whose numbers are known, jobs of no type are not on GPUs of their own.
        let is_among_others = series.gpu_type.is_none()
            && figures.capacity == 0
            && all.iter().any(|other| other.cluster.id == series.cluster.id && other.gpu_type.is_some());
        (!is_among_others).then_some((series, figures, answer, reason))
    };
    let mut judged = Vec::from_iter(all.iter().filter_map(judge));
    judged.sort_by_key(|(_, figures, answer, _)| {
        (figures.capacity == 0, *answer, std::cmp::Reverse(figures.occupancy()))
    });
    judged
}

fn verdicts(calendar: &Calendar, judged: Vec<Judged<'_>>) -> Report<GpuVerdictRow> {
    let mut report = Report::new("Each type, in the last three months of the period", calendar);
    report.rows.extend(judged.into_iter().map(|(series, figures, answer, reason)| GpuVerdictRow {
        cluster: series.cluster.name.clone(),
        gpu_type: name_of(series.gpu_type.as_ref()),
        answer,
        reason,
        occupancy_percent: figures.occupancy(),
    }));
    report
}

fn answer(all: &[Series<'_>], judged: &[Judged<'_>]) -> String {
    let Some((_, _, first, reason)) = judged.first() else {
        return "No job had GPUs in this period.".into();
    };
    let alike = judged.iter().filter(|(_, _, answer, _)| answer == first);
    let names = Vec::from_iter(alike.map(|(series, ..)| series.name(all)));
    let opening = match first {
        Answer::Yes => format!("Yes, buy more {}", names.join(" and ")),
        Answer::NotYet => format!("Not yet, but watch the {}", names.join(" and the ")),
        Answer::Unknown => format!("Bursar cannot tell for the {}", names.join(" or the ")),
        Answer::No => format!("No. The busiest are the {}", names[0]),
    };
    match names.len() == 1 || *first == Answer::No {
        true => format!("{opening}. {reason}"),
        false => format!("{opening}."),
    }
}

fn months(calendar: &Calendar, all: &[Series<'_>]) -> Report<GpuMonthRow> {
    let mut report = Report::new("By month", calendar);
    for Series { cluster, gpu_type, months, .. } in all {
        let is_whole_cluster = all.iter().filter(|other| other.cluster.id == cluster.id).count() == 1;
        for (month, figures) in months {
            let mean = |gpu_seconds: i64| ratio(gpu_seconds.into(), figures.seconds.into());
            let wanted = if is_whole_cluster {
                crate::reports::stats::ANY_GPU.into()
            } else {
                name_of(gpu_type.as_ref())
            };
            let (from, through) = (month.first_day().to_string(), month.last_day().to_string());
            let jobs = vec![
                ("cluster", cluster.name.clone()),
                ("gpu_type", wanted),
                ("from", from),
                ("through", through),
            ];
            report.rows.push(GpuMonthRow {
                month: *month,
                cluster: cluster.name.clone(),
                gpu_type: name_of(gpu_type.as_ref()),
                installed: mean(figures.capacity).filter(|_| figures.capacity > 0),
                in_use: mean(figures.in_use),
                occupancy_percent: figures.occupancy(),
                demand: mean(figures.in_use.saturating_add(figures.waiting)),
                runs: Linked { value: figures.runs, link: (figures.runs > 0).then_some(Link::Search(jobs)) },
                median_wait_seconds: figures.waits().map(|[median, _]| Seconds(median)),
                long_wait_seconds: figures.waits().map(|[_, slow]| Seconds(slow)),
                gpu_use_percent: figures.gpu_use(),
            });
        }
    }
    report.rows.sort_by_key(|row| std::cmp::Reverse(row.month));
    report
}

fn charts(calendar: &Calendar, all: &[Series<'_>]) -> Vec<Chart> {
    let mut months = BTreeSet::from_iter(all.iter().flat_map(|series| series.months.keys().copied()));
    // Jobs count once they have ended, so a month that has only just begun would look empty.
    let mut of_last = all.iter().filter_map(|series| series.months.get(months.last()?));
    if months.len() > 1 && of_last.all(|figures| figures.seconds < 7 * Instant::DAY_SECONDS) {
        months.pop_last();
    }
    let chart = |id, caption: &str, unit, finding: &str, cell: fn(&Figures) -> Cell| {
        let has_values =
            |series: &&Series<'_>| series.months.values().any(|own| cell(own).value != Value::Empty);
        let drawn = Vec::from_iter(all.iter().filter(has_values));
        let mut table = Table::new(caption, calendar, [("month", "Month", Kind::Time)]);
        for series in &drawn {
            let key = format!("{}:{}", series.cluster.name, name_of(series.gpu_type.as_ref()));
            table.add_column(key, series.name(all), Kind::Number);
        }
        for month in &months {
            let cells = drawn.iter().map(|series| series.months.get(month).map_or(Cell::EMPTY, cell));
            table.rows.push(row![Value::Month(*month)].into_iter().chain(cells).collect());
        }
        (!drawn.is_empty()).then(|| Chart::new(id, Shape::Lines, unit, finding.into(), table))
    };
    let charts = [
        chart(
            "occupancy",
            "Occupancy by month",
            "of the GPUs",
            "This is the share of the installed GPUs that jobs held. From 80% on, there is no room to spare.",
            |own| own.occupancy().cell(),
        ),
        chart(
            "waits",
            "Median wait by month",
            "hours",
            "A wait counts from when the job could have started.",
            |own| own.waits().and_then(|[median, _]| ratio(median.into(), 3_600)).cell(),
        ),
    ];
    charts.into_iter().flatten().collect()
}
