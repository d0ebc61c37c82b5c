//! Days, months and quarters, cut in a time zone.

use std::fmt::{self, Display};
use std::str::FromStr;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::{Instant, Invalid, invalid, quoted};

const YEARS: std::ops::RangeInclusive<i16> = 1970..=2199;

/// The time from `start` up to, and not including, `end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Period {
    pub start: Instant,
    pub end: Instant,
}

impl Period {
    pub const ALWAYS: Self = Self { start: Instant::EARLIEST, end: Instant::LATEST };

    pub fn contains(self, instant: Instant) -> bool {
        self.start <= instant && instant < self.end
    }

    pub fn seconds(self) -> i64 {
        self.end.seconds_since(self.start)
    }

    pub fn last_second(self) -> Instant {
        self.end.plus_seconds(-1)
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let (start, end) = (self.start.max(other.start), self.end.min(other.end));
        (start < end).then_some(Self { start, end })
    }

    /// Cuts the period at those of the instants that are within it.
    pub fn cut_at(self, instants: impl IntoIterator<Item = Instant>) -> Vec<Self> {
        let inside = instants.into_iter().filter(|at| self.contains(*at));
        let cuts =
            Vec::from_iter(std::collections::BTreeSet::from_iter(inside.chain([self.start, self.end])));
        cuts.windows(2).map(|pair| Self { start: pair[0], end: pair[1] }).collect()
    }

    /// The shortest period that covers both.
    pub fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

#[derive(Debug, Clone)]
pub struct Calendar(TimeZone);

impl Calendar {
    pub fn in_zone(name: &str) -> Result<Self, Invalid> {
        let zone = TimeZone::get(name.trim()).ok().filter(|zone| zone.iana_name().is_some());
        zone.map(Self).ok_or_else(|| {
            invalid!("{} is not a time zone; use a name like America/New_York or UTC", quoted(name))
        })
    }

    /// Makes a calendar whose clocks never change.
    pub fn at_offset(seconds: i32) -> Self {
        Self(jiff::tz::Offset::from_seconds(seconds).map_or(TimeZone::UTC, TimeZone::fixed))
    }

    pub fn zone_name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// What a clock on the wall shows.
    pub fn local(&self, instant: Instant) -> DateTime {
        self.0.to_datetime(instant.timestamp())
    }

    pub fn day_of(&self, instant: Instant) -> Date {
        self.local(instant).date()
    }

    /// The last day of something that ends at an instant, which is usually the midnight after that day.
    pub fn last_day_before(&self, end: Instant) -> Date {
        self.day_of(end.plus_seconds(-1))
    }

    /// The day of the instant, and the six days before it.
    pub fn week_up_to(&self, instant: Instant) -> Period {
        let day = self.day_of(instant);
        self.days(day.saturating_sub(jiff::Span::new().days(6)), day)
    }

    pub fn month_of(&self, instant: Instant) -> Month {
        Month::of(self.day_of(instant))
    }

    pub fn quarter_of(&self, instant: Instant) -> Quarter {
        self.month_of(instant).quarter()
    }

    pub fn start_of(&self, day: Date) -> Instant {
        self.instant_of(day.into())
    }

    pub(crate) fn instant_of(&self, local: DateTime) -> Instant {
        self.0.to_timestamp(local).map_or(Instant::LATEST, Instant::from)
    }

    /// Formats a period as `Tue 3 Mar 20:00 to Wed 4 Mar 06:00`.
    pub fn span_in_words(&self, period: Period) -> String {
        [period.start, period.end].map(|at| self.local(at).strftime("%a %-d %b %R").to_string()).join(" to ")
    }

    pub fn start_of_day_at(&self, instant: Instant) -> Instant {
        self.start_of(self.day_of(instant))
    }

    /// The days as people give them: both ends count.
    pub fn days(&self, from: Date, through: Date) -> Period {
        Period { start: self.start_of(from), end: self.start_of(through.tomorrow().unwrap_or(through)) }
    }

    /// Like [`Self::days`], where either end may be open and a reversed pair is refused.
    pub fn range(&self, from: Option<Date>, through: Option<Date>) -> Result<Period, Invalid> {
        if let (Some(from), Some(through)) = (from, through)
            && through < from
        {
            return Err(invalid!("the last day, {through}, is before the first, {from}"));
        }
        Ok(Period {
            start: from.map_or(Instant::EARLIEST, |day| self.start_of(day)),
            end: through.map_or(Instant::LATEST, |day| self.days(day, day).end),
        })
    }

    pub fn last_day(&self, period: Period) -> Date {
        self.day_of(period.last_second())
    }

    pub fn month(&self, month: Month) -> Period {
        self.days(month.first_day(), month.last_day())
    }

    pub fn quarter(&self, quarter: Quarter) -> Period {
        let [first, _, last] = quarter.months();
        self.days(first.first_day(), last.last_day())
    }

    /// Every month that the period touches.
    pub fn months(&self, period: Period) -> impl Iterator<Item = Month> + use<> {
        let last = self.month_of(period.last_second());
        std::iter::successors(Some(self.month_of(period.start)), |month| Some(month.plus(1)))
            .take_while(move |month| *month <= last)
    }

    /// The earlier and the later instant that a time may mean. They differ only for a time with
    /// no offset, in the hour that autumn repeats.
    pub fn readings(&self, text: &str) -> Result<[Instant; 2], Invalid> {
        let unreadable = || invalid!("{} is not a time like 2026-03-02T09:00:00", quoted(text));
        let within_years = |timestamp: Timestamp| Instant::from_unix(timestamp.as_second());
        // Looking first saves a failed parse on every row of a log.
        let may_have_offset =
            text.get("2026-03-02".len()..).is_some_and(|time| time.contains(['Z', 'z', '+', '-']));
        if may_have_offset && let Ok(timestamp) = text.parse() {
            return Ok([within_years(timestamp)?; 2]);
        }
        let local: DateTime = text.parse().map_err(|_| unreadable())?;
        let ambiguous = self.0.to_ambiguous_timestamp(local);
        let earlier = ambiguous.compatible().map_err(|_| unreadable())?;
        let later = ambiguous.later().map_err(|_| unreadable())?;
        Ok([within_years(earlier)?, within_years(later)?])
    }

    /// Reads a day (its start), a local time, or a time with an offset.
    pub fn parse_instant(&self, text: &str) -> Result<Instant, Invalid> {
        Ok(self.readings(text.trim())?[0])
    }

    pub fn offset_seconds(&self, instant: Instant) -> i64 {
        self.0.to_offset(instant.timestamp()).seconds().into()
    }

    /// When the clocks next change.
    pub(crate) fn next_clock_change(&self, after: Instant) -> Option<Instant> {
        self.0.following(after.timestamp()).next().map(|change| change.timestamp().into())
    }

    /// The number of days in a period of whole days.
    pub fn day_count(&self, period: Period) -> i64 {
        (self.day_of(period.end) - self.day_of(period.start)).get_days().into()
    }

    /// Whether a log without offsets would print the same time for both.
    pub fn look_alike(&self, one: Instant, other: Instant) -> bool {
        one == other || self.local(one) == self.local(other)
    }

    /// Formats an instant as `2026-03-02T09:00:00-05:00`.
    pub fn iso(&self, instant: Instant) -> String {
        let timestamp = instant.timestamp();
        timestamp.display_with_offset(self.0.to_offset(timestamp)).to_string()
    }
}

pub fn parse_day(text: &str) -> Result<Date, Invalid> {
    let day = Date::strptime("%Y-%m-%d", text.trim())
        .map_err(|_| invalid!("{} is not a day like 2026-03-31", quoted(text)))?;
    if YEARS.contains(&day.year()) {
        Ok(day)
    } else {
        Err(invalid!("{} is not between the years 1970 and 2199", quoted(text)))
    }
}

/// Formats a day as `14 August 2026`.
pub fn long_day(day: Date) -> String {
    day.strftime("%-d %B %Y").to_string()
}

/// A month, which reads and displays as `2010-07`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Month(Date);

impl Month {
    pub fn of(day: Date) -> Self {
        Self(day.first_of_month())
    }

    pub fn first_day(self) -> Date {
        self.0
    }

    pub fn last_day(self) -> Date {
        self.0.last_of_month()
    }

    pub fn plus(self, months: i8) -> Self {
        Self(self.0.saturating_add(months.months()))
    }

    pub fn quarter(self) -> Quarter {
        Quarter(self.plus(-((self.0.month() - 1) % 3)))
    }

    /// Formats the month as `Jul-2010`.
    pub fn label(self) -> String {
        self.0.strftime("%b-%Y").to_string()
    }

    /// Writes the month for a sentence, as in `July 2026`.
    pub fn in_words(self) -> String {
        self.0.strftime("%B %Y").to_string()
    }
}

impl FromStr for Month {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        parse_day(&format!("{}-01", text.trim()))
            .map(Self)
            .map_err(|_| invalid!("{} is not a month like 2026-07", quoted(text)))
    }
}

impl Display for Month {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.strftime("%Y-%m").fmt(f)
    }
}

/// A quarter, which reads and displays as `2010-Q3`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quarter(Month);

impl Quarter {
    pub fn months(self) -> [Month; 3] {
        [self.0, self.0.plus(1), self.0.plus(2)]
    }

    pub fn next(self) -> Self {
        Self(self.0.plus(3))
    }

    /// Formats the quarter as `July to September 2010`.
    pub fn label(self) -> String {
        let [first, _, last] = self.months();
        format!("{} to {}", first.0.strftime("%B"), last.0.strftime("%B %Y"))
    }
}

impl FromStr for Quarter {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let read = || {
            let (year, number) = text.trim().split_once(['Q', 'q'])?;
            let year = year.trim_end_matches(['-', ' ']).parse().ok().filter(|year| YEARS.contains(year))?;
            let number = number.parse::<i8>().ok().filter(|number| (1..=4).contains(number))?;
            Date::new(year, number * 3 - 2, 1).ok()
        };
        let first_day = read().ok_or_else(|| invalid!("{} is not a quarter like 2026-Q3", quoted(text)))?;
        Ok(Self(Month(first_day)))
    }
}

impl Display for Quarter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first_day = self.0.first_day();
        write!(f, "{}-Q{}", first_day.year(), first_day.month() / 3 + 1)
    }
}
