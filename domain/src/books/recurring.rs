//! Recurring allocations: one rule that gives every project in its scope an amount for each period.

use jiff::ToSpan;
use serde::{Deserialize, Serialize};

use super::Size;
use crate::{
    Calendar, ClusterId, Currency, DepartmentId, FiscalQuarter, FiscalYear, Instant, Period, ProjectId,
    RuleId,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Every {
    Month,
    Quarter,
    Year,
    /// The rule gives each project one starter allocation.
    Once,
}

/// How a rule cuts time into periods.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cycle {
    pub every: Every,
    /// The number of the month from which quarters and years are counted.
    pub year_starts: i8,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub id: RuleId,
    pub key: String,
    pub cycle: Cycle,
    pub currency: Currency,
    /// The earliest version comes first. A rule that has been removed has none.
    pub versions: Vec<Version>,
}

/// A version holds from the period in which it begins, until it ends or the next one holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub period: Period,
    pub size: Size,
    /// How long a starter allocation lasts.
    pub days: Option<i32>,
    pub is_subsidy: bool,
    pub clusters: Vec<ClusterId>,
    /// With neither departments nor projects, the rule is for every project that is not a class or personal account.
    /// Both lists are sorted.
    pub departments: Vec<DepartmentId>,
    pub projects: Vec<ProjectId>,
}

/// What one project gets under a rule, from the period that has the instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnAmount {
    pub rule: RuleId,
    pub from: Instant,
    /// With no size, the project is treated like the others again. An amount of 0 leaves it out.
    pub size: Option<Size>,
}

/// A project, as a rule sees it.
pub struct Recipient<'a> {
    /// Its life runs from its creation or first job until it was closed.
    pub life: Period,
    /// Its own amounts under all rules, the earliest first.
    pub own: &'a [OwnAmount],
    pub is_in_scope: &'a dyn Fn(&Version, Period) -> bool,
}

/// An allocation that a rule gives a project.
pub struct Due<'a> {
    pub period: Period,
    pub size: Size,
    pub version: &'a Version,
}

impl Cycle {
    /// The instant from which a version that begins at `at` holds.
    pub fn first_of(self, at: Instant, calendar: &Calendar) -> Instant {
        if self.every == Every::Once { at } else { self.period_at(at, calendar).start }
    }

    /// The whole period that has the instant. A starter allocation has only one.
    pub fn period_at(self, at: Instant, calendar: &Calendar) -> Period {
        let month = calendar.month_of(at);
        match self.every {
            Every::Month => calendar.month(month),
            Every::Quarter => FiscalQuarter::containing(month, self.year_starts).period(calendar),
            Every::Year => {
                let (first, last) = FiscalYear::containing(month, self.year_starts).days();
                calendar.days(first, last)
            }
            Every::Once => Period::ALWAYS,
        }
    }
}

impl Rule {
    /// Lists the allocations that have begun by an instant, and the next one. With that in hand, admission knows when
    /// more funds are due.
    pub fn due(&self, to: &Recipient<'_>, through: Instant, calendar: &Calendar) -> Vec<Due<'_>> {
        let (Some(first), Some(last)) = (self.versions.first(), self.versions.last()) else {
            return Vec::new();
        };
        if self.cycle.every == Every::Once {
            return Vec::from_iter(self.starter(first, to, calendar));
        }
        let last_change =
            to.own.iter().map(|own| own.from).fold(last.period.start.max(through), Instant::max);
        let (mut all, mut at) = (Vec::<Due<'_>>::new(), to.life.start.max(first.period.start));
        loop {
            let whole = self.cycle.period_at(at, calendar);
            if whole.start >= to.life.end.min(last.period.end) {
                return all;
            }
            all.extend(self.for_period(whole, to));
            if whole.start > last_change || all.last().is_some_and(|due| due.period.start > through) {
                return all;
            }
            at = whole.end;
        }
    }

    fn for_period(&self, whole: Period, to: &Recipient<'_>) -> Option<Due<'_>> {
        let version = self.versions.iter().rfind(|version| version.period.start < whole.end)?;
        let start = self.versions.iter().find_map(|version| version.period.overlap(whole))?.start;
        let period = Period { start, end: version.period.end.min(whole.end) };
        period.overlap(to.life).and_then(|_| self.sized(version, period, whole.end, to))
    }

    fn starter<'a>(&'a self, first: &'a Version, to: &Recipient<'_>, calendar: &Calendar) -> Option<Due<'a>> {
        let day = calendar.day_of(to.life.start);
        let version =
            self.versions.iter().rfind(|version| version.period.start <= to.life.start).unwrap_or(first);
        let lasting = calendar.days(day, day.saturating_add((version.days? - 1).days()));
        let period = lasting.overlap(Period { start: version.period.start, end: Instant::LATEST })?;
        (period.start < version.period.end.min(to.life.end))
            .then(|| self.sized(version, period, Instant::LATEST, to))?
    }

    fn sized<'a>(
        &self,
        version: &'a Version,
        period: Period,
        before: Instant,
        to: &Recipient<'_>,
    ) -> Option<Due<'a>> {
        let own =
            to.own.iter().rfind(|own| own.rule == self.id && own.from < before).and_then(|own| own.size);
        let size = own.or_else(|| (to.is_in_scope)(version, period).then_some(version.size))?;
        (!size.is_nothing()).then_some(Due { period, size, version })
    }
}
