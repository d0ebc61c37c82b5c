//! The query form: one measure, by group and over time, perhaps beside the period before.

use bursar_domain::{Currency, Month, Period, Share, counted, long_day, unsigned};
use bursar_macros::use_case;
use foldhash::HashSet;
use jiff::civil::Date;
use jiff::{Span, ToSpan};

use super::gathering::{Gathered, Gathering, Separate, Series};
use super::grouping::{Buckets, Groups, Named};
use super::scan;
use super::values::{in_words, magnitude, value_of};
use super::{By, Chart, Filter, Interval, Selection, Shape};
use crate::books::packs::{Measure, Tally};
use crate::directory::currencies;
use crate::tables::paging::Window;
use crate::tables::table::{Cell, Kind, Link, Table, Value};
use crate::tables::{AnyNumber, CellValue, Cells, Field, Linked, Omittable, Report, Row, RowType, Year};
use crate::{Error, Read, Result, key, keys, reports, row};

const DEFAULT_TOP: usize = 5;
/// Above this many groups, only the names that are shown are loaded, so ties are not in order of name.
const MAX_NAMED: usize = 500;
const MAX_YEARS: i64 = 50;

#[derive(Debug, Clone, Default)]
pub struct Query {
    pub selection: Selection,
    pub measure: Measure,
    /// The default is by user within a project, and otherwise by project.
    pub by: Option<By>,
    /// Departments are grouped at this level of the tree, whose top is 1. By default each is a group.
    pub level: Option<usize>,
    /// The default depends on the length of the period.
    pub interval: Option<Interval>,
    pub shape: Option<Shape>,
    /// The number of groups that get their own series in the chart.
    pub top: Option<usize>,
    pub compares: bool,
    pub currency: Option<String>,
    /// The page and order of the table of totals.
    pub window: Window,
}

pub struct Answer {
    /// The first and last day of the period. The default is the twelve months that end with the last job.
    pub days: (Date, Date),
    pub by: By,
    pub over_time: Chart,
    /// The total of each group, the largest first.
    pub totals: Report<TotalRow>,
    /// The measure adds up to a whole, so each group has a share of it.
    pub has_shares: bool,
}

/// The measure for one group over the whole period.
#[derive(Row)]
pub struct TotalRow {
    #[row("Group")]
    pub group: String,
    /// The unit depends on the measure. This is null if the logs do not have it.
    #[row("Value")]
    pub value: Linked<AnyNumber>,
    /// This is null for a measure that does not add up.
    #[row("Share")]
    pub percent: Option<Share>,
    #[row("Jobs")]
    pub runs: i64,
    /// The value in the previous period. This is null unless the query asks for a comparison.
    #[row("The period before")]
    pub before: AnyNumber,
    #[row("Change")]
    pub change_percent: Option<Share>,
}

/// The rows of [`Answer::over_time`], whose columns depend on the query and on the largest groups.
pub const SERIES_ROW: &RowType = &RowType {
    patterns: &[Field::of::<AnyNumber>("^[a-z_]+:", "One of the largest groups, such as user:ada")],
    ..RowType::new(
        "SeriesRow",
        "The measure in one interval. The row has one of day, week, month, quarter and year.",
        &[
            Field::of::<Omittable<Date>>("day", "Day"),
            Field::of::<Omittable<Date>>("week", "The Monday of the week"),
            Field::of::<Omittable<Month>>("month", "Month"),
            Field::of::<Omittable<String>>("quarter", "Quarter, such as 2026-Q3"),
            Field::of::<Omittable<Year>>("year", "Year"),
            Field::of::<Omittable<AnyNumber>>("others", "All other groups together"),
            Field::of::<Omittable<AnyNumber>>("before", "All, the period before"),
        ],
    )
};

struct QueryContext<'a> {
    read: &'a Read,
    query: &'a Query,
    by: By,
    interval: Interval,
    currency: Currency,
    buckets: Buckets,
}

/// The period that was asked for, and perhaps the one before.
struct Periods {
    now: Gathered,
    before: Option<Gathered>,
}

#[use_case]
pub async fn answer(read: &Read, query: &Query) -> Result<Answer> {
    let (calendar, by) = (read.calendar(), query.by.unwrap_or(By::suiting(&query.selection)));
    let query = &Query { selection: by.narrowed(query.selection.clone()), ..query.clone() };
    let filter = Filter::of(read, &query.selection).await?;
    let period = period_of(read, &filter).await?;
    let interval = query.interval.unwrap_or(Interval::suiting(calendar.day_count(period)));
    let currency = match query.measure {
        Measure::Charge => currencies::currency(read, query.currency.as_deref()).await?,
        _ => Currency::su(),
    };
    let buckets = Buckets::of(read, period, interval)?;
    let context = QueryContext { read, query, by, interval, currency, buckets };
    let mut groups = Groups::of(read, by, query.level, &filter).await?;
    let mut filter = filter.of_whole_last_month(read, period);
    filter.moves.extend(groups.moves());
    let mut found =
        Periods { now: context.gather(&filter, &context.buckets, &mut groups, None).await?, before: None };
    if query.compares {
        let (before, months) = period_before(read, period);
        let buckets =
            context.buckets.matched_in(read, before, months.filter(|_| interval >= Interval::Month));
        found.before = Some(context.gather(&filter.during(read, before), &buckets, &mut groups, None).await?);
    }
    let size = |number: &i64| {
        let tally = found.now.of_group(*number).unwrap_or_default();
        // A mean is drawn for the groups with the most jobs.
        std::cmp::Reverse((if query.measure.is_mean() { 0 } else { tally.sum }, tally.runs))
    };
    let only_before =
        found.before.iter().flat_map(Gathered::groups).filter(|number| found.now.of_group(*number).is_none());
    let mut ranked =
        Vec::from_iter(found.now.groups().chain(only_before).map(|number| (size(&number), number)));
    let (top, present) = (query.top.unwrap_or(DEFAULT_TOP), found.now.groups().len());
    let rows = query.window.rows.filter(|_| query.window.order.is_none() && ranked.len() > MAX_NAMED);
    // Only the groups that are drawn or shown need to be in order.
    let needed = rows.map_or(usize::MAX, |(first, most)| unsigned(first.saturating_add(most)).max(top + 1));
    let needed = needed.min(ranked.len());
    if needed < ranked.len() {
        ranked.select_nth_unstable(needed);
    }
    ranked[..needed].sort_unstable();
    let mut ranked = Vec::from_iter(ranked.into_iter().map(|(_, number)| number));
    let shown = |ranked: &[i64]| {
        let is_shown = |index: &i64| rows.is_none_or(|(first, most)| (0..most).contains(&(index - first)));
        (0..)
            .zip(ranked)
            .filter(|(index, _)| is_shown(index))
            .map(|(_, number)| *number)
            .collect::<Vec<i64>>()
    };
    let wanted: HashSet<i64> = ranked.iter().copied().take(top + 1).chain(shown(&ranked)).collect();
    let names = groups.names(read, &Vec::from_iter(wanted)).await?;
    if ranked.len() <= MAX_NAMED {
        ranked.sort_by_key(|number| (size(number), &names[number].0));
    }
    let named = |numbers: &[i64]| {
        numbers.iter().map_while(|number| Some((*number, names.get(number)?))).collect::<Vec<_>>()
    };
    let days = (calendar.day_of(period.start), calendar.last_day(period));
    let totals = context.totals(&named(&shown(&ranked)), &found, days)?;
    let drawn = &ranked[..if present > top + 1 { top } else { present }];
    let series = match found.now.series(drawn) {
        None => context.gather_series(&filter, &mut groups, drawn, &found.now).await?,
        kept => kept,
    };
    let series =
        series.ok_or_else(|| Error::in_field("top", "that is too many groups to draw; choose fewer"))?;
    let mut leader = named(drawn).first().map(|(_, Named(label, _))| label.clone()).unwrap_or_default();
    if by == By::User {
        leader =
            reports::names::of_people(read, vec![leader.clone()]).await?.remove(&leader).unwrap_or(leader);
    }
    Ok(Answer {
        over_time: context.over_time(&named(drawn), &leader, &series, &found, days)?,
        totals: match rows {
            Some(_) => totals.page_of(ranked.len().try_into().map_err(Error::internal)?),
            None => query.window.cut(totals)?,
        },
        has_shares: context.share(found.now.whole(), found.now.whole()).is_some(),
        days,
        by,
    })
}

pub(super) async fn period_of(read: &Read, filter: &Filter) -> Result<Period> {
    let (calendar, asked) = (read.calendar(), filter.period);
    let end = match asked.end == Period::ALWAYS.end {
        true => {
            // With no job since the first day, the period reaches to today.
            let last = scan::last_day(read, filter)
                .await?
                .filter(|last| calendar.days(*last, *last).end > asked.start);
            let last = last.unwrap_or(read.today());
            calendar.days(last, last).end
        }
        false => asked.end,
    };
    let a_year_before = calendar.start_of(calendar.month_of(end.plus_seconds(-1)).plus(-11).first_day());
    let period =
        Period { start: if asked.start == Period::ALWAYS.start { a_year_before } else { asked.start }, end };
    match period.seconds() / (366 * 86_400) {
        _ if period.start >= period.end => {
            Err(Error::in_field("from", "the first day is in the future; choose an earlier one"))
        }
        MAX_YEARS.. => {
            Err(Error::in_field("from", format!("the period is over the limit of {MAX_YEARS} years")))
        }
        _ => Ok(period),
    }
}

/// Returns the previous period. It goes back by whole months if the period begins on the 1st, and otherwise by its
/// days.
fn period_before(read: &Read, period: Period) -> (Period, Option<Span>) {
    let calendar = read.calendar();
    let (first, last) = (calendar.day_of(period.start), calendar.last_day(period));
    if first.day() != 1 {
        let start = calendar.start_of(first.saturating_sub(calendar.day_count(period).days()));
        return (Period { start, end: period.start }, None);
    }
    let months = i64::try_from(calendar.months(period).count()).unwrap_or_default().months();
    let last_before = last.saturating_sub(months);
    let last_before = if last == last.last_of_month() { last_before.last_of_month() } else { last_before };
    (calendar.days(first.saturating_sub(months), last_before), Some(months))
}

impl QueryContext<'_> {
    async fn gather(
        &self,
        filter: &Filter,
        buckets: &Buckets,
        groups: &mut Groups,
        separate: Option<Separate<'_>>,
    ) -> Result<Gathered> {
        let measure = self.query.measure;
        let gathering = Gathering::new(measure, groups, buckets, separate);
        gathering.run(self.read, filter, &self.currency).await
    }

    /// Goes through the jobs again for the series of the groups that are drawn.
    async fn gather_series(
        &self,
        filter: &Filter,
        groups: &mut Groups,
        drawn: &[i64],
        all: &Gathered,
    ) -> Result<Option<Vec<Series>>> {
        let accounts = match self.query.measure {
            // The active users of the other groups do not follow from those of all groups.
            Measure::ActiveUsers => None,
            _ => groups.accounts_of(self.read, drawn).await?,
        };
        let scope = accounts.map(|accounts| filter.scope.clone().narrowed_to(accounts));
        let separate = Separate { groups: drawn, accounts: scope.as_ref() };
        let mut series = self.gather(filter, &self.buckets, groups, Some(separate)).await?.series(drawn);
        series.iter_mut().filter(|_| scope.is_some()).for_each(|series| all.complete(series));
        Ok(series)
    }

    fn value(&self, tally: Option<Tally>) -> Result<AnyNumber> {
        Ok(value_of(self.query.measure, tally.unwrap_or_default(), &self.currency)?)
    }

    /// Returns a value that links to its jobs, if there are any and a filter can select them.
    fn linked_value(
        &self,
        tally: Option<Tally>,
        group: Option<&Named>,
        (from, through): (Date, Date),
    ) -> Result<Linked<AnyNumber>> {
        let all = self.query.selection.clone().with("from", from).with("through", through);
        let selection = match (group, self.by.filter()) {
            (Some(Named(_, value)), Some(key)) => value.as_ref().map(|value| all.with(key, value)),
            _ => Some(all),
        };
        Ok(Linked {
            link: selection.filter(|_| tally.is_some()).map(|selection| Link::Search(selection.pairs())),
            value: self.value(tally)?,
        })
    }

    /// Builds the chart over time. The last series sums the groups that are not named, and `leader`
    /// is what people call the largest.
    fn over_time(
        &self,
        named: &[(i64, &Named)],
        leader: &str,
        series: &[Series],
        found: &Periods,
        days: (Date, Date),
    ) -> Result<Chart> {
        let (measure, present) = (self.query.measure, found.now.groups().len());
        let (others, before) = (present - named.len(), found.before.as_ref().map(Gathered::over_time));
        let noun = if self.by == By::Total { String::new() } else { format!("{} and ", self.by.noun()) };
        let heading = self.interval.to_string();
        let mut table = Table::new(
            format!("{} by {noun}{}", measure.title(), self.interval),
            self.read.calendar(),
            [(
                heading.as_str(),
                ["Day", "Week", "Month", "Quarter", "Year"][self.interval as usize],
                Kind::Time,
            )],
        );
        named.iter().for_each(|(_, Named(label, _))| {
            table.add_column(format!("{}:{label}", self.by), label, Kind::Number)
        });
        if others > 0 {
            table.add_column("others", format!("{} others", bursar_domain::grouped(others)), Kind::Number);
        }
        if before.is_some() {
            table.add_column("before", "All, the period before", Kind::Number);
        }
        for (bucket, days) in self.buckets.days.iter().enumerate().filter(|_| present > 0) {
            let mut cells = row![self.interval.label(*days)];
            for ((_, group), own) in named.iter().zip(series) {
                cells.push(self.linked_value(own[bucket], Some(group), *days)?.cell());
            }
            if others > 0 {
                cells.push(self.value(series[named.len()][bucket])?.cell());
            }
            if let Some(before) = &before {
                cells.push(match before.get(bucket) {
                    Some(tally) => self.value(*tally)?.cell(),
                    None => Cell::EMPTY,
                });
            }
            table.rows.push(cells);
        }
        let shape = match self.query.shape.unwrap_or(Shape::Stacked) {
            Shape::Stacked | Shape::Shares if !measure.adds_up() => Shape::Lines,
            shape => shape,
        };
        let largest = named.first().and_then(|(group, _)| Some((leader, found.now.of_group(*group)?)));
        let finding = self.finding(largest.filter(|_| present > 1), found, days)?;
        Ok(Chart::new("series", shape, measure.unit(), finding, table))
    }

    fn finding(
        &self,
        largest: Option<(&str, Tally)>,
        found: &Periods,
        (from, through): (Date, Date),
    ) -> Result<String> {
        let (measure, when) =
            (self.query.measure, format!("from {} to {}", long_day(from), long_day(through)));
        let Some(all) = found.now.whole() else {
            return Ok(match measure.is_of_use() {
                true => format!("The logs do not have this figure for any job that started {when}."),
                false => format!("No job started {when}."),
            });
        };
        let (value, jobs) = (self.value(Some(all))?, counted(all.runs, "job"));
        let words = in_words(measure, &value);
        let mut finding = match measure {
            _ if *value.value() == Value::Empty => {
                return Ok(format!("The logs do not have this figure for any of the {jobs} {when}."));
            }
            Measure::Jobs => format!("{jobs} started {when}."),
            Measure::ActiveUsers => format!("{words} ran {jobs} {when}."),
            Measure::Wait if all.weight < all.runs => format!(
                "The mean wait was {words} {when}. It is unknown for {}.",
                counted(all.runs - all.weight, "job")
            ),
            Measure::Wait => format!("The mean wait was {words}, over {jobs} {when}."),
            Measure::JobSize => format!("The mean job had {words}, over {jobs} {when}."),
            Measure::Efficiency => {
                format!("Jobs whose CPU time is known kept {words} of their cores busy {when}.")
            }
            Measure::GpuUse => {
                format!("GPUs were {words} busy in the {jobs} for which that is known, {when}.")
            }
            Measure::MemoryUse => {
                format!(
                    "At their peak, the {jobs} for which it is known used {words} of their memory, {when}."
                )
            }
            Measure::IdleGpuHours => {
                format!(
                    "{words} went to GPUs that were never used, in the {jobs} for which that is known, {when}."
                )
            }
            _ => format!("{words} in {jobs} {when}."),
        };
        if let Some((name, tally)) = largest.filter(|_| measure.adds_up() && all.sum > 0) {
            finding += &format!(
                " The largest is {name}, with {}% of the total.",
                (tally.sum * 200 + all.sum) / (all.sum * 2)
            );
        }
        if let Some(before) = &found.before {
            let (calendar, before) = (self.read.calendar(), self.value(before.whole())?);
            let (then, _) = period_before(self.read, calendar.days(from, through));
            let [from, through] = [calendar.day_of(then.start), calendar.last_day(then)].map(long_day);
            finding += &match change(&value, &before) {
                Some(change) => format!(
                    " The period before, {from} to {through}, had {}, so the change is {}%.",
                    in_words(measure, &before),
                    change.percent(1)
                ),
                None => format!(" The period before, {from} to {through}, has nothing to compare with."),
            };
        }
        Ok(finding)
    }

    fn totals(
        &self,
        ranked: &[(i64, &Named)],
        Periods { now, before }: &Periods,
        days: (Date, Date),
    ) -> Result<Report<TotalRow>> {
        let measure = self.query.measure;
        let title = if matches!(measure, Measure::Wait | Measure::JobSize) {
            format!("{}, in {}", measure.title(), measure.unit())
        } else {
            measure.title().into()
        };
        let mut report = Report::new("Totals", self.read.calendar());
        report.set_title(key!(TotalRow: group), self.by.title());
        if self.by == By::User {
            report.set_kind(key!(TotalRow: group), Kind::Person);
        }
        report.set_title(key!(TotalRow: value), &title);
        keys!(TotalRow: value, before).iter().for_each(|key| report.set_unit(key, measure.unit()));
        let all = [now.whole(), before.as_ref().and_then(Gathered::whole)];
        let row = |label: &str, group: Option<&Named>, now: Option<Tally>, before: Option<Tally>| {
            let value = self.linked_value(now, group, days)?;
            let before = if self.query.compares { self.value(before)? } else { AnyNumber::UNKNOWN };
            Ok::<_, Error>(TotalRow {
                group: label.into(),
                percent: self.share(now, all[0]),
                runs: now.unwrap_or_default().runs,
                change_percent: change(&value.value, &before),
                value,
                before,
            })
        };
        for (number, named) in ranked {
            let then = before.as_ref().and_then(|before| before.of_group(*number));
            report.rows.push(row(&named.0, Some(named), now.of_group(*number), then)?);
        }
        report.footer.push(row("Total", None, all[0], all[1])?.cells());
        Ok(report)
    }

    fn share(&self, part: Option<Tally>, whole: Option<Tally>) -> Option<Share> {
        let sum = |tally: Option<Tally>| tally.unwrap_or_default().sum.try_into().unwrap_or_default();
        Share::of(sum(part), sum(whole)).filter(|_| self.query.measure.adds_up())
    }
}

fn change(now: &AnyNumber, before: &AnyNumber) -> Option<Share> {
    const MILLION: i64 = 1_000_000;
    let (now, before) = (magnitude(now)?, magnitude(before).filter(|before| *before > 0.0)?);
    Share::of(((now / before - 1.0) * MILLION as f64).round() as i64, MILLION)
}
