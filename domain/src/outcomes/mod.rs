//! What a project is about, and what came of it.

mod award;
mod custom;
mod paper;
mod review;

pub use award::Award;
pub use custom::FieldKind;
pub use paper::{Doi, Paper, Papers};
pub use review::{ReviewSchedule, ReviewState};

use crate::{Invalid, Name, grouped, invalid, quoted};

/// PIs choose among these until their centre has a list of its own.
pub const USUAL_SCIENCES: [&str; 21] = [
    "Agriculture and veterinary science",
    "Arts and humanities",
    "Astronomy",
    "Biology",
    "Chemical engineering",
    "Chemistry",
    "Civil and environmental engineering",
    "Climate and ocean science",
    "Computer science",
    "Earth science",
    "Economics and business",
    "Electrical engineering",
    "Machine learning",
    "Materials science",
    "Mathematics and statistics",
    "Mechanical and aerospace engineering",
    "Medicine and health",
    "Neuroscience and psychology",
    "Physics",
    "Social science",
    "Other",
];

/// Puts a text on one line, with single spaces and no control character.
pub fn on_one_line(text: &str) -> String {
    let seen = Name::as_seen(text);
    let words = seen.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    Vec::from_iter(words).join(" ")
}

/// Tidies a text that may be longer than a [`Title`](crate::Title). Returns `None` if it is empty.
pub fn line(text: &str) -> Result<Option<String>, Invalid> {
    const MAX_CHARACTERS: usize = 2_000;
    match on_one_line(text) {
        text if text.chars().nth(MAX_CHARACTERS).is_some() => {
            Err(invalid!("{} is longer than {} characters", quoted(&text), grouped(MAX_CHARACTERS)))
        }
        text if text.contains(char::REPLACEMENT_CHARACTER) => {
            Err(invalid!("{} is not UTF-8; save the file as UTF-8", quoted(&text)))
        }
        text => Ok((!text.is_empty()).then_some(text)),
    }
}

/// Titles and numbers are compared by their letters and digits alone, since every source punctuates them in its own way.
pub fn letters_of(text: &str) -> String {
    Name::key_of(text).chars().filter(|c| c.is_alphanumeric()).collect()
}
