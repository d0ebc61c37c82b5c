//! A log as allocations, and what Bursar would have known of each on some of its days.

use std::collections::BTreeMap;

use bursar_bench::{Outcome, read_runs, usual_quarters};
use bursar_domain::forecast::{Pending, RECENT_DAYS};
use bursar_domain::pace::{Span, Standing};
use bursar_domain::{Amount, Calendar, Instant, Period, Run};

const DAY: i64 = Instant::DAY_SECONDS;
/// A quarter's allocation is this percentage of the group's mean quarter.
const QUARTER_PERCENT: i64 = 125;
/// A year's allocation is asked for far ahead, so it may be much too small or much too large.
const YEAR_PERCENTS: [i64; 5] = [60, 80, 100, 125, 250];

/// What was known at the end of a day.
pub struct Moment {
    pub standing: Standing,
    pub recent: Vec<(Instant, Amount)>,
    pub pending: Pending,
}

pub struct Case {
    pub is_year: bool,
    /// The start of the run that took the last of the funds.
    pub ran_out: Option<Instant>,
    /// A quarter has one for each day, and a year for each week, while there are funds.
    pub moments: Vec<Moment>,
}

impl Case {
    pub fn weekly(&self) -> impl Iterator<Item = &Moment> {
        let step = if self.is_year { 1 } else { 7 };
        self.moments.iter().skip(step - 1).step_by(step)
    }
}

fn cost(run: &Run, seconds: i64) -> Amount {
    Amount::from_steps(run.cores * seconds * (Amount::STEPS_PER_UNIT / 3_600))
}

pub fn read(path: &str, calendar: &Calendar) -> Outcome<Vec<Case>> {
    let (mut all, mut cases) = (read_runs(path, calendar)?, Vec::new());
    all.sort_by_key(|each| each.run.started_at);
    let mut by_group: BTreeMap<&str, Vec<&Run>> = BTreeMap::new();
    all.iter().for_each(|each| by_group.entry(&each.group).or_default().push(&each.run));
    for (group, (quarters, mean)) in usual_quarters(&all, |run| run.started_at, calendar) {
        let (days, mean) = (
            Days::of(&by_group[group], calendar),
            Amount::from_steps(mean * (Amount::STEPS_PER_UNIT / 3_600)),
        );
        let periods = Vec::from_iter(quarters.into_iter().map(|quarter| calendar.quarter(quarter)));
        for period in &periods {
            cases.push(days.case(*period, mean.prorated(QUARTER_PERCENT, 100)?, false)?);
        }
        let is_unbroken = |year: &&[Period]| year.windows(2).all(|pair| pair[0].end == pair[1].start);
        for year in periods.chunks_exact(4).filter(is_unbroken) {
            for percent in YEAR_PERCENTS {
                cases.push(days.case(year[0].hull(year[3]), mean.prorated(4 * percent, 100)?, true)?);
            }
        }
    }
    Ok(cases)
}

/// One group's runs, in the order of their starts. Days are those of UTC.
struct Days<'a> {
    runs: &'a [&'a Run],
    /// The final cost of the runs that started on each day.
    totals: BTreeMap<Instant, Amount>,
    /// The runs that were waiting or under way when each day began.
    unfinished: BTreeMap<Instant, Vec<&'a Run>>,
    calendar: &'a Calendar,
}

impl<'a> Days<'a> {
    fn of(runs: &'a [&'a Run], calendar: &'a Calendar) -> Self {
        let mut days = Self { runs, totals: BTreeMap::new(), unfinished: BTreeMap::new(), calendar };
        for run in runs.iter().filter(|run| run.elapsed_seconds > 0) {
            let total = days.totals.entry(calendar.start_of_day_at(run.started_at)).or_default();
            *total = total.saturating_plus(cost(run, run.elapsed_seconds));
            let first = calendar.start_of_day_at(run.submitted_at.unwrap_or(run.started_at));
            for day in
                (1..).map(|count| first.plus_seconds(count * DAY)).take_while(|day| *day <= run.ended_at)
            {
                days.unfinished.entry(day).or_default().push(run);
            }
        }
        days
    }

    fn case(&self, period: Period, granted: Amount, is_year: bool) -> Outcome<Case> {
        let mut spent = Amount::ZERO;
        let is_last = |run: &&&Run| {
            spent = spent.saturating_plus(cost(run, run.elapsed_seconds));
            spent >= granted
        };
        let last = self.runs.iter().filter(|run| period.contains(run.started_at)).find(is_last);
        let (step, mut moments) = (if is_year { 7 * DAY } else { DAY }, Vec::new());
        for midnight in
            (1..).map(|count| period.start.plus_seconds(count * step)).take_while(|at| *at < period.end)
        {
            let moment = self.moment(period, granted, midnight)?;
            if moment.standing.remaining <= Amount::ZERO {
                break;
            }
            moments.push(moment);
        }
        Ok(Case { is_year, ran_out: last.map(|run| run.started_at), moments })
    }

    /// This works out what `bursar forecast --at` does from the books.
    fn moment(&self, period: Period, granted: Amount, midnight: Instant) -> Outcome<Moment> {
        let (at, mut pending) = (midnight.plus_seconds(-1), Pending::default());
        let since = period.start.min(midnight.plus_seconds(-RECENT_DAYS * DAY));
        let mut days =
            BTreeMap::from_iter(self.totals.range(since..midnight).map(|(day, total)| (*day, *total)));
        for run in self.unfinished.get(&midnight).into_iter().flatten() {
            let so_far = at.seconds_since(run.started_at).max(0);
            let at_limit = cost(run, (run.time_limit_seconds.unwrap_or(0) - so_far).max(0));
            if run.started_at > at {
                pending.add(Amount::ZERO, at_limit);
                continue;
            }
            pending.add(at_limit, Amount::ZERO);
            if let Some(total) = days.get_mut(&self.calendar.start_of_day_at(run.started_at)) {
                *total = total.minus(cost(run, (run.elapsed_seconds - so_far).max(0)))?;
            }
        }
        let spent = Amount::sum(days.range(period.start..).map(|(_, total)| *total))?;
        let recent = days
            .range(midnight.plus_seconds(-RECENT_DAYS * DAY)..)
            .map(|(day, total)| (*day, *total))
            .collect();
        Ok(Moment {
            standing: Standing::over(Span::Allocation, period, at, granted, spent)?,
            recent,
            pending,
        })
    }
}
