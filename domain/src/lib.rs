//! Bursar's rules. Nothing here reads a file, a database or a clock.

pub mod access;
pub mod admission;
pub mod alerts;
mod amount;
pub mod billing;
pub mod books;
mod calendar;
mod colour;
mod duration;
mod fiscal;
pub mod fitting;
pub mod forecast;
mod former;
mod gpus;
mod ids;
mod instant;
mod names;
pub mod outcomes;
pub mod pace;
mod policy;
pub mod priority;
pub mod pull_back;
pub mod rates;
pub mod requests;
mod run;
mod share;
pub mod storage;
mod unit;

pub use amount::{Amount, Currency, Overflow, grouped};
pub use calendar::{Calendar, Month, Period, Quarter, long_day, parse_day};
pub use colour::Colour;
pub use duration::{clock_time, duration_in_words, limit_in_hours, parse_clock_time};
pub use fiscal::{FiscalQuarter, FiscalYear, QuarterHeading};
pub use former::Former;
pub use gpus::{GpuCounts, GpuType, MAX_GPU_TYPES};
pub use ids::*;
pub use instant::Instant;
pub use names::{Email, Name, Slug, Title};
pub use policy::Policy;
pub use run::{Identity, Reported, Run, Usage};
pub use share::Share;
pub use unit::Unit;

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

/// A length or a position as the database stores it.
pub fn signed(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// A stored count as a length or a position. A negative one is 0.
pub fn unsigned(count: i64) -> usize {
    count.try_into().unwrap_or_default()
}

/// Reads a whole number. A comma passes only between thousands, as it may be a decimal one.
pub fn parse_count(text: &str, range: std::ops::RangeInclusive<i64>) -> Result<i64, Invalid> {
    let is_grouped = text.split(',').skip(1).all(|group| group.len() == 3);
    let number = text.replace(',', "").parse().ok().filter(|number| is_grouped && range.contains(number));
    number.ok_or_else(|| {
        invalid!("{} is not a whole number from {} to {}", quoted(text), range.start(), grouped(range.end()))
    })
}

impl From<Overflow> for Invalid {
    fn from(overflow: Overflow) -> Self {
        Self(overflow.to_string())
    }
}
