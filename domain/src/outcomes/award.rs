//! A research grant: money that a funder has awarded. It never enters the ledger.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::letters_of;
use crate::{Amount, Currency, Overflow};

const DISTINCTIVE_LENGTH: usize = 7;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Award {
    pub title: String,
    pub funder: Option<String>,
    pub number: Option<String>,
    /// The grant's own PI, who need not be the project's.
    pub investigator: Option<String>,
    pub from: Date,
    pub through: Date,
    /// The total for all its years.
    pub amount: Amount,
    pub currency: Currency,
    pub direct_costs: Option<Amount>,
    /// The part of the award for which the project's PI is given credit.
    pub credit_percent: Option<Decimal>,
}

impl Award {
    /// Returns its number without what changes from year to year. A number with no digit, such as "pending", is none.
    fn core_number(&self) -> Option<String> {
        let number = letters_of(self.number.as_deref()?);
        let shape = String::from_iter(number.chars().map(|c| if c.is_ascii_digit() { '9' } else { 'a' }));
        // NIH writes 5R01GM123456-02 for the second year of R01GM123456.
        let nih = (0..2).find(|start| shape.get(*start..start + 11) == Some("a99aa999999"));
        let core = nih.map_or(&*number, |start| number.get(start..start + 11).unwrap_or(&number));
        core.contains(|c: char| ('1'..='9').contains(&c)).then(|| core.to_owned())
    }

    /// Records that are one award share one of these keys.
    pub fn keys(&self) -> impl Iterator<Item = String> + use<> {
        let ending = self.core_number().map(|number| number.chars().rev().take(DISTINCTIVE_LENGTH).collect());
        [letters_of(&self.title)].into_iter().chain(ending)
    }

    /// Whether two records of one project are one award. People write a funder's name in many ways, so a long number with
    /// letters is enough by itself. Any other needs something else in common.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let has_title = letters_of(&self.title) == letters_of(&other.title);
        let funders = self.funder.as_deref().map(letters_of).zip(other.funder.as_deref().map(letters_of));
        let may_have_funder = funders.is_none_or(|(one, other)| one == other);
        let Some(mut numbers) = self.core_number().zip(other.core_number()).map(<[String; 2]>::from) else {
            return has_title
                && may_have_funder
                && (self.from == other.from || self.through == other.through);
        };
        numbers.sort_by_key(String::len);
        let [short, long] = numbers;
        let has_letters = short.contains(char::is_alphabetic);
        match short.len() >= DISTINCTIVE_LENGTH {
            true if has_letters => short == long,
            // NSF's 2138259 is also written OAC-2138259.
            true => {
                long.trim_start_matches(char::is_alphabetic) == short
                    && (may_have_funder || has_title || self.from == other.from)
            }
            false => {
                short == long
                    && may_have_funder
                    && (self.funder.is_some() == other.funder.is_some() || has_title)
            }
        }
    }

    /// Whether the records of two projects are one award. With no number, two groups' "Start-up funds" look much alike.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        let investigators =
            self.investigator.as_deref().map(letters_of).zip(other.investigator.as_deref().map(letters_of));
        let is_alike = self.amount == other.amount && investigators.is_none_or(|(one, other)| one == other);
        self.is_same_as(other)
            && (is_alike || (self.core_number().is_some() && other.core_number().is_some()))
    }

    /// Spreads the amount evenly over the award's days, and returns the part that falls in some days. The parts of
    /// all years add up to the amount exactly. It is `None` if the award has none of those days.
    pub fn share_of(&self, (first, last): (Date, Date), places: u32) -> Result<Option<Amount>, Overflow> {
        let days_before = |day: Date| i64::from((day - self.from).get_days());
        let length = days_before(self.through) + 1;
        let up_to = |days: i64| self.amount.prorated(days.clamp(0, length), length)?.to_places(places);
        let share = up_to(days_before(last) + 1)?.minus(up_to(days_before(first))?)?;
        Ok((self.from <= last && first <= self.through).then_some(share))
    }
}
