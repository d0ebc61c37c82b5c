//! Bursar's rules. Nothing here reads a file, a database or a clock.

pub mod access;
pub mod admission;
pub mod alerts;
mod amount;
pub mod books;
mod calendar;
mod fiscal;
pub mod forecast;
mod ids;
mod instant;
mod names;
pub mod pace;
mod policy;
pub mod priority;
pub mod rates;
pub mod requests;
mod run;
mod share;

pub use amount::{Amount, Currency, Overflow, grouped};
pub use calendar::{Calendar, Month, Period, Quarter, long_day, parse_day};
pub use fiscal::{FiscalQuarter, FiscalYear, QuarterHeading};
pub use ids::*;
pub use instant::Instant;
pub use names::{Email, Name, Slug, Title};
pub use policy::Policy;
pub use run::{Identity, Reported, Run, Usage};
pub use share::Share;

/// Why a value was refused, in words for the person who gave it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Builds an [`Invalid`] from a format string.
#[macro_export]
macro_rules! invalid {
    ($($text:tt)*) => { $crate::Invalid(format!($($text)*)) };
}

/// Someone's text, quoted for a message: short, and with no control character to reach a terminal.
pub fn quoted(text: &str) -> String {
    const MAX_CHARACTERS: usize = 60;
    let mut shown = String::from('"');
    for character in text.chars().take(MAX_CHARACTERS) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    if text.chars().nth(MAX_CHARACTERS).is_some() {
        shown.push('…');
    }
    shown + "\""
}

/// Puts a count before a noun, as in "1 run" and "2 runs".
pub fn counted(count: i64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", grouped(count))
}

/// Reads a whole number. A comma passes only between thousands, as it may be a decimal one.
pub fn parse_count(text: &str, range: std::ops::RangeInclusive<i64>) -> Result<i64, Invalid> {
    let is_grouped = text.split(',').skip(1).all(|group| group.len() == 3);
    let number = text.replace(',', "").parse().ok().filter(|number| is_grouped && range.contains(number));
    number.ok_or_else(|| {
        invalid!("{} is not a whole number from {} to {}", quoted(text), range.start(), grouped(range.end()))
    })
}

/// Formats seconds as `2:05:00`, which is how a scheduler takes a time limit.
pub fn clock_time(seconds: i64) -> String {
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// Reads a time limit: `12h`, `90m`, `2d`, `1:30:00` or `2-00:00:00`. A bare number could be minutes or hours.
pub fn parse_clock_time(text: &str) -> Result<i64, Invalid> {
    let text = text.trim();
    let number = |digits: &str| digits.trim().parse::<u32>().ok().map(i64::from);
    let with_unit = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400)]
        .into_iter()
        .find_map(|(unit, seconds)| Some(number(text.strip_suffix(unit)?)? * seconds));
    let on_the_clock = || {
        let (days, clock) = text.split_once('-').unwrap_or(("0", text));
        let [hours, minutes, seconds] =
            clock.split(':').map(number).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        (minutes < 60 && seconds < 60).then_some(((number(days)? * 24 + hours) * 60 + minutes) * 60 + seconds)
    };
    let seconds = with_unit
        .or_else(on_the_clock)
        .filter(|seconds| (1..=Run::MAX_DAYS * Instant::DAY_SECONDS).contains(seconds));
    seconds.ok_or_else(|| invalid!("{} is not a time limit like 90m, 12h or 2-00:00:00", quoted(text)))
}

/// A time limit that is given in hours, as seconds.
pub fn limit_in_hours(hours: f64) -> Result<i64, Invalid> {
    match hours {
        0.01..=43_800.0 => Ok((hours * 3600.0).round() as i64),
        _ => Err(invalid!("{hours} is not a number of hours from 0.01 to 43,800")),
    }
}

impl From<Overflow> for Invalid {
    fn from(overflow: Overflow) -> Self {
        Self(overflow.to_string())
    }
}
