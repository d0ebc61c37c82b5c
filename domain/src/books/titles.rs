//! What people call an allocation. A key that someone chose is its own title, and one that Bursar made is put in words.

use crate::{Quarter, long_day, parse_day};

/// Returns the allocation's title for a heading or a cell, such as `Award for request 4`.
pub fn title_of(key: &str) -> String {
    described(key).map_or(key.to_owned(), |words| words[..1].to_uppercase() + &words[1..])
}

/// Names the allocation within a sentence, as in `the award for request 4` or `the allocation optics-q1`.
pub fn in_words(key: &str) -> String {
    format!("the {}", noun_phrase(key))
}

/// Like [`in_words`], with no article.
pub fn noun_phrase(key: &str) -> String {
    described(key).unwrap_or(format!("allocation {key}"))
}

fn described(key: &str) -> Option<String> {
    if let Some((account, name)) = key.rsplit_once('/') {
        if let Some((rule, period)) = name.rsplit_once('@') {
            return Some(match parse_day(period) {
                Ok(day) => format!("recurring allocation {rule} of {account} from {}", long_day(day)),
                Err(_) => format!("starter allocation {rule} of {account}"),
            });
        }
        return Some(match name.parse::<Quarter>() {
            Ok(quarter) => format!("paid allocation of {account} for {quarter}"),
            _ if name == "top-ups" => format!("monthly top-ups of {account}"),
            _ if name.starts_with("recharging") => format!("refilling allocation of {account}"),
            _ => format!("opening balance of {account}"),
        });
    }
    if let Some(numbers) = key.strip_prefix("request-") {
        // A second number was added if the key was taken.
        let (number, count) = numbers.split_once('-').unwrap_or((numbers, "1"));
        if let (Ok(number), Ok(_)) = (number.parse::<u32>(), count.parse::<u32>()) {
            return Some(format!("award for request {number}"));
        }
    }
    let (account, rest) = key.rsplit_once("-from-")?;
    let (day, count) = rest.split_at_checked("2026-01-01".len())?;
    let count = count.strip_prefix('-').map(|count| format!(" (no. {count})")).unwrap_or_default();
    Some(format!("allocation of {account} from {}{count}", long_day(parse_day(day).ok()?)))
}
