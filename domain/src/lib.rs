//! Bursar's rules. Nothing here reads a file, a database or a clock.

pub mod access;
mod amount;
pub mod books;
mod calendar;
mod ids;
mod instant;
mod names;
pub mod pace;
mod run;
mod share;

pub use amount::{Amount, Currency, Overflow, grouped};
pub use calendar::{Calendar, Month, Period, Quarter, long_day, parse_day};
pub use ids::*;
pub use instant::Instant;
pub use names::{Email, Name, Slug, Title};
pub use run::{Reported, Run, Usage};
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
    const MOST_CHARACTERS: usize = 60;
    let mut shown = String::from('"');
    for character in text.chars().take(MOST_CHARACTERS) {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    if text.chars().nth(MOST_CHARACTERS).is_some() {
        shown.push('…');
    }
    shown + "\""
}

/// "1 run", "2 runs".
pub fn counted(count: i64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", grouped(count))
}
