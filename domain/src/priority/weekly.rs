//! Times that come back each week, by the clock on the wall.

use std::fmt::{self, Display};
use std::str::FromStr;

use jiff::ToSpan;
use jiff::civil::Time;
use serde::{Deserialize, Serialize};

use crate::rates::Weekday;
use crate::{Calendar, Instant, Invalid, Period, invalid, quoted};

/// A weekly window, such as `tue,thu 20:00-06:00`, `daily 22:00-06:00` or `fri 18:00-mon 06:00`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Weekly {
    /// The days on which the window begins. An empty list means every day.
    days: Vec<Weekday>,
    from: Time,
    /// Without a last day, the window ends when the clock next shows `until`.
    last_day: Option<Weekday>,
    until: Time,
}

impl FromStr for Weekly {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let wrong = || {
            invalid!(
                "{} is not like tue,thu 20:00-06:00, daily 22:00-06:00 or fri 18:00-mon 06:00",
                quoted(text)
            )
        };
        let side = |text: &str| {
            let mut words: Vec<&str> = text.split([' ', ',', '\t']).filter(|word| !word.is_empty()).collect();
            let time = match words.pop().ok_or_else(wrong)? {
                "24:00" => Time::midnight(),
                time => Time::strptime("%H:%M", time).map_err(|_| wrong())?,
            };
            let is_daily = matches!(words[..], [word] if word.eq_ignore_ascii_case("daily"));
            let days = words.iter().filter(|_| !is_daily).map(|day| Weekday::try_from((*day).to_owned()));
            Ok::<_, Invalid>((days.collect::<Result<Vec<_>, _>>()?, time))
        };
        let (start, end) = text.split_once(['-', '–']).ok_or_else(wrong)?;
        let ((days, from), (last_days, until)) = (side(start)?, side(end)?);
        match (days.len(), &last_days[..]) {
            (0..=7, []) | (1, [_]) => Ok(Self { days, from, last_day: last_days.first().copied(), until }),
            _ => Err(wrong()),
        }
    }
}

impl Display for Weekly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let days = if self.days.is_empty() {
            "daily".into()
        } else {
            self.days.iter().map(|day| day.short_name()).collect::<Vec<_>>().join(",")
        };
        let last_day = self.last_day.map(|day| day.short_name() + " ").unwrap_or_default();
        write!(f, "{days} {}-{last_day}{}", self.from.strftime("%R"), self.until.strftime("%R"))
    }
}

impl TryFrom<String> for Weekly {
    type Error = Invalid;

    fn try_from(text: String) -> Result<Self, Invalid> {
        text.parse()
    }
}

impl From<Weekly> for String {
    fn from(weekly: Weekly) -> Self {
        weekly.to_string()
    }
}

impl Weekly {
    /// Lists the occurrences of the windows that touch the period, in order.
    pub fn occurrences(all: &[Self], within: Period, calendar: &Calendar) -> Vec<Period> {
        let (first, last) =
            (calendar.day_of(within.start).saturating_sub(7.days()), calendar.day_of(within.end));
        let mut found = Vec::new();
        for (day, weekly) in first
            .series(1.day())
            .take_while(|day| *day <= last)
            .flat_map(|day| all.iter().map(move |weekly| (day, weekly)))
        {
            if weekly.days.is_empty() || weekly.days.contains(&Weekday::of(day)) {
                let is_last = |other: &jiff::civil::Date| {
                    (*other > day || weekly.until > weekly.from)
                        && weekly.last_day.is_none_or(|last| last == Weekday::of(*other))
                };
                let end = day.series(1.day()).find(is_last).unwrap_or(day);
                found.push(Period {
                    start: calendar.instant_of(day.to_datetime(weekly.from)),
                    end: calendar.instant_of(end.to_datetime(weekly.until)),
                });
            }
        }
        found.retain(|period| period.overlap(within).is_some());
        found.sort_by_key(|period| (period.start, period.end));
        found.dedup();
        found
    }

    pub fn any_contains(all: &[Self], at: Instant, calendar: &Calendar) -> bool {
        !Self::occurrences(all, Period { start: at, end: at.plus_seconds(1) }, calendar).is_empty()
    }
}
