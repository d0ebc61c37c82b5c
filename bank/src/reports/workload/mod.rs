//! The workload study: when jobs come, what they are like, how long they wait, and how well their limits fit.

mod activity;
mod efficiency;
mod limits;
mod sizes;
mod sources;
mod waits;
mod years;

use std::collections::BTreeMap;

use bursar_domain::{Month, Share};
use bursar_macros::use_case;
use jiff::civil::date;
use rust_decimal::Decimal;

use crate::books::packs::{self, Counts, Profile, QueueProfile, wait_of_class};
use crate::directory::clusters::{self, Cluster};
use crate::reports::stats::{self, Chart, Filter, Selection, Shape};
use crate::tables::table::{Cell, Kind, Table, Value};
use crate::tables::{AnyNumber, Field, Omittable, Report, Row, RowType};
use crate::{Error, Read, Result, row};

/// A chart with more years than this is hard to read.
const DEFAULT_YEARS: i16 = 5;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Section {
    #[default]
    Activity,
    Jobs,
    Waits,
    Limits,
    Efficiency,
}

/// The id of each chart.
pub const FIGURES: [(Section, &str); 5] = [
    (Section::Activity, "occupancy hours weekdays weeks active-users"),
    (Section::Jobs, "durations durations-cdf cores cores-cdf core-hours core-hours-cdf"),
    (Section::Waits, "waits waits-cdf waits-by-month waits-by-queue"),
    (
        Section::Limits,
        "accuracy accuracy-by-core-hours accuracy-by-month waste estimators estimators-by-month",
    ),
    (Section::Efficiency, "efficiency efficiency-by-month idle-jobs"),
];

/// A headline figure of the workload.
#[derive(Row)]
struct HeadlineRow {
    #[row("Figure")]
    figure: &'static str,
    /// A share is from 0 to 1, among the jobs for which it is known.
    #[row("Value")]
    value: AnyNumber,
}

/// The rows of [`WorkloadAnalysis::figure`], whose columns depend on the figure.
pub const FIGURE_ROW: &RowType = &RowType {
    variants: &[
        HeadlineRow::TYPE,
        BY_YEAR_ROW,
        BY_MONTH_ROW,
        activity::OccupancyRow::TYPE,
        waits::QueueWaitRow::TYPE,
        limits::WasteRow::TYPE,
        limits::EstimatorsRow::TYPE,
        efficiency::IdleJobRow::TYPE,
    ],
    ..RowType::new(
        "WorkloadRow",
        "A headline figure, or a row of the figure that the query names.",
        &[
            Field::of::<Omittable<String>>("figure", "The name of a headline figure"),
            Field::of::<Omittable<AnyNumber>>("value", "The value of a headline figure"),
        ],
    )
};

/// The rows of [`WorkloadAnalysis::side_by_side`].
const BY_YEAR_ROW: &RowType = &RowType {
    patterns: &[Field::of::<AnyNumber>("^[0-9]{4}$", "The percentage or count in that year")],
    ..RowType::new(
        "WorkloadClassRow",
        "A class of a histogram, with a key for each year.",
        &[Field::of::<String>("class", "Class")],
    )
};

/// The rows of [`WorkloadAnalysis::over_months`].
const BY_MONTH_ROW: &RowType = &RowType {
    patterns: &[Field::of::<Option<Share>>("^(queue|user):", "One queue or user")],
    ..RowType::new(
        "WorkloadMonthRow",
        "The percentages of one month.",
        &[
            Field::of::<Month>("month", "Month"),
            Field::of::<Omittable<Option<Share>>>("runs", "Jobs with a well-estimated limit"),
            Field::of::<Omittable<Option<Share>>>("core_hours", "Core-hours with a well-estimated limit"),
            Field::of::<Omittable<Option<Share>>>("efficiency_percent", "CPU efficiency"),
        ],
    )
};

pub struct WorkloadAnalysis<'a> {
    read: &'a Read,
    filter: Filter,
    /// Every piece has at least one job.
    pieces: Vec<QueueProfile>,
    clusters: Vec<Cluster>,
    /// The percentage of a timed-out job that is taken to be lost.
    pub waste_percent: i64,
}

impl<'a> WorkloadAnalysis<'a> {
    #[use_case]
    pub async fn of(read: &'a Read, selection: &Selection) -> Result<Self> {
        let filter = Filter::of(read, selection).await?;
        let (pieces, clusters) = (sources::pieces(read, &filter).await?, clusters::all(read).await?);
        Ok(Self { read, filter, pieces, clusters, waste_percent: 5 })
    }

    /// Studies the selection. If it has no first day, the study covers the latest few years that have jobs.
    #[use_case]
    pub async fn of_recent_years(read: &'a Read, selection: &Selection) -> Result<Self> {
        if selection.get("from").is_none()
            && let Some(last) = stats::last_day(read, &Filter::of(read, selection).await?).await?
        {
            return Self::of(
                read,
                &selection.clone().with("from", date(last.year() + 1 - DEFAULT_YEARS, 1, 1)),
            )
            .await;
        }
        Self::of(read, selection).await
    }

    /// Returns the median wait in seconds, and the share of jobs that started within 15 minutes.
    pub(super) fn waits(&self) -> (Option<i64>, Option<Share>) {
        let all = self.all(|profile| &profile.waits[0]);
        (all.median_class().map(wait_of_class), waits::within(&all, waits::SOON))
    }

    /// Returns the core-seconds that jobs ran on each day of the period.
    pub(super) async fn busy_days(&self) -> Result<BTreeMap<jiff::civil::Date, i64>> {
        let (days, _) = activity::load_by_day(self).await?;
        Ok(days.into_iter().map(|(day, seconds)| (packs::date_of(day), seconds[0])).collect())
    }

    pub fn runs(&self) -> i64 {
        self.all(|profile| &profile.durations).total()
    }

    /// Returns the first and the last month with a job.
    pub fn months(&self) -> Option<(Month, Month)> {
        let months = || self.pieces.iter().map(|piece| self.month_of(piece));
        months().min().zip(months().max())
    }

    /// Returns a section's charts. If no job started in the period, only the occupancy by earlier jobs can be shown.
    #[use_case]
    pub async fn charts(&self, section: Section) -> Result<Vec<Chart>> {
        let mut charts = match section {
            Section::Activity if self.pieces.is_empty() => Some(activity::occupancy(self).await?)
                .filter(|chart| !chart.table.rows.is_empty())
                .into_iter()
                .collect(),
            _ if self.pieces.is_empty() => Vec::new(),
            Section::Activity => activity::charts(self).await?,
            Section::Jobs => sizes::charts(self),
            Section::Waits => waits::charts(self),
            Section::Limits => limits::charts(self).await?,
            Section::Efficiency => efficiency::charts(self).await?,
        };
        years::mark_partial(self, &mut charts);
        Ok(charts)
    }

    /// The table of the chart with this id, or else the headline figures.
    #[use_case]
    pub async fn figure(&self, id: Option<&str>) -> Result<Table> {
        let Some(id) = id else { return Ok(self.headline()) };
        let Some((section, _)) = FIGURES.into_iter().find(|(_, ids)| ids.split(' ').any(|own| own == id))
        else {
            return Err(Error::in_field(
                "figure",
                format!(
                    "the figure must be one of {}",
                    FIGURES.map(|(_, ids)| ids).join(" ").replace(' ', ", ")
                ),
            ));
        };
        let found = self.charts(section).await?.into_iter().find(|chart| chart.id == id);
        Ok(found.map_or(self.table("No job started in this period", []), |chart| chart.table))
    }

    /// Returns the headline figures. Each share is from 0 to 1, among the jobs for which it is known.
    fn headline(&self) -> Table {
        let (runs, [waits, eligible]) =
            (self.runs(), [0, 1].map(|which| self.all(|profile| &profile.waits[which])));
        let accuracy = self.all(|profile| &profile.accuracy[0]);
        let share = |part: i64, whole: i64| {
            AnyNumber::of((whole > 0).then(|| (Decimal::from(part) / Decimal::from(whole)).round_dp(4)))
        };
        let within = |waits: &Counts, seconds| share(waits.up_to(packs::wait_class(seconds)), waits.total());
        let figures = [
            ("runs", AnyNumber::of(runs)),
            (
                "core_hours",
                AnyNumber::of(stats::ratio(self.all(|profile| &profile.days[0]).total().into(), 3_600)),
            ),
            ("median_wait_seconds", AnyNumber::of(waits.median_class().map(wait_of_class))),
            ("started_at_once", within(&waits, waits::AT_ONCE)),
            ("started_within_15_minutes", within(&waits, waits::SOON)),
            ("started_within_15_minutes_of_eligibility", within(&eligible, waits::SOON)),
            ("used_half_the_limit_or_less", share(accuracy.up_to(4), accuracy.total())),
            ("reached_the_limit", share(accuracy.get(10), accuracy.total())),
            ("ended_within_a_second", share(self.all(|profile| &profile.durations).get(0), runs)),
            ("under_one_core_hour", share(self.all(|profile| &profile.core_seconds).up_to(2), runs)),
            ("cpu_efficiency", share(self.sum(|profile| profile.cpu[0]), self.sum(|profile| profile.cpu[1]))),
            ("runs_with_no_submit_time", AnyNumber::of(runs - waits.total())),
            ("runs_with_no_limit", AnyNumber::of(runs - accuracy.total())),
            ("runs_with_no_cpu_time", AnyNumber::of(runs - self.all(|profile| &profile.efficiency).total())),
        ];
        let mut report = Report::new("Workload", self.read.calendar());
        report.rows.extend(figures.map(|(figure, value)| HeadlineRow { figure, value }));
        report.table()
    }

    fn month_of(&self, piece: &QueueProfile) -> Month {
        self.read.calendar().month_of(piece.month)
    }

    fn table<'c>(&self, caption: &str, columns: impl IntoIterator<Item = (&'c str, &'c str, Kind)>) -> Table {
        Table::new(caption, self.read.calendar(), columns)
    }

    fn sum(&self, pick: impl Fn(&Profile) -> i64) -> i64 {
        self.pieces.iter().fold(0, |sum, piece| sum.saturating_add(pick(&piece.profile)))
    }

    fn all(&self, pick: impl Fn(&Profile) -> &Counts) -> Counts {
        self.grouped(|_| (), pick).remove(&()).unwrap_or_default()
    }

    fn grouped<Key: Ord>(
        &self,
        key: impl Fn(&QueueProfile) -> Key,
        pick: impl Fn(&Profile) -> &Counts,
    ) -> BTreeMap<Key, Counts> {
        let mut groups: BTreeMap<Key, Counts> = BTreeMap::new();
        self.pieces
            .iter()
            .for_each(|piece| groups.entry(key(piece)).or_default().absorb(pick(&piece.profile)));
        groups
    }

    fn year_of(&self, piece: &QueueProfile) -> i16 {
        self.month_of(piece).first_day().year()
    }

    fn by_year(&self, pick: impl Fn(&Profile) -> &Counts) -> BTreeMap<i16, Counts> {
        self.grouped(|piece| self.year_of(piece), pick)
    }

    /// Makes a table with a row for each class and a column for each year. It has no rows if nothing was counted.
    fn side_by_side(
        &self,
        [caption, heading]: [&str; 2],
        classes: &[String],
        years: &BTreeMap<i16, Counts>,
        cell: fn(&Counts, usize) -> Cell,
    ) -> Table {
        let mut table = self.table(caption, [("class", heading, Kind::Time)]);
        years.keys().for_each(|year| table.add_column(year.to_string(), year.to_string(), Kind::Number));
        for (class, label) in
            classes.iter().enumerate().filter(|_| years.values().any(|counts| counts.total() > 0))
        {
            table.rows.push(
                row![label.as_str()]
                    .into_iter()
                    .chain(years.values().map(|counts| cell(counts, class)))
                    .collect(),
            );
        }
        table
    }

    /// Makes a table with a row for each month. Each series is a key, a title and a value by month.
    fn over_months(&self, caption: &str, series: Vec<(String, String, BTreeMap<Month, Cell>)>) -> Table {
        let mut table = self.table(caption, [("month", "Month", Kind::Time)]);
        series.iter().for_each(|(key, title, _)| table.add_column(key, title, Kind::Number));
        let is_known =
            series.iter().flat_map(|(.., cells)| cells.values()).any(|cell| cell.value != Value::Empty);
        let Some((first, last)) = self.months().filter(|_| is_known) else { return table };
        for month in
            std::iter::successors(Some(first), |month| Some(month.plus(1))).take_while(|month| *month <= last)
        {
            let cells = series.iter().map(|(.., cells)| cells.get(&month).cloned().unwrap_or(Cell::EMPTY));
            table.rows.push(row![Value::Month(month)].into_iter().chain(cells).collect());
        }
        table
    }

    /// Returns a sentence that says how many jobs are left out because the logs lack `what`, or nothing if none is.
    fn unknown(&self, known: i64, what: &str) -> String {
        match self.runs() - known {
            0 => String::new(),
            1 => format!(" 1 job is left out, because the logs do not have its {what}."),
            count => format!(
                " {} jobs are left out, because the logs do not have their {what}.",
                bursar_domain::grouped(count)
            ),
        }
    }
}

fn chart(id: &'static str, shape: Shape, unit: &str, finding: String, table: Table) -> Chart {
    let finding = if table.rows.is_empty() && shape != Shape::Table {
        "The logs do not have this figure for any of these jobs.".into()
    } else {
        finding
    };
    Chart::new(id, shape, unit, finding, table)
}

fn share_in_class(counts: &Counts, class: usize) -> Cell {
    Share::of(counts.get(class), counts.total()).into()
}

fn share_up_to_class(counts: &Counts, class: usize) -> Cell {
    Share::of(counts.up_to(class), counts.total()).into()
}

fn largest_class(counts: &Counts) -> usize {
    (0..counts.0.len()).min_by_key(|class| std::cmp::Reverse(counts.get(*class))).unwrap_or_default()
}
