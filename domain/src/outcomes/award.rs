//! A research grant: money that a funder has awarded. It never enters the ledger.

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::letters_of;
use crate::{Amount, Currency, Overflow};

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
    /// Records of one award have the same identity. People write a funder's name in many ways, so it counts only beside a
    /// number that is too short to stand alone. A number with no digit, such as "pending", is none.
    pub fn identity(&self) -> String {
        const DISTINCTIVE_LENGTH: usize = 7;
        let number = self
            .number
            .as_deref()
            .map(letters_of)
            .filter(|own| own.contains(|c: char| ('1'..='9').contains(&c)));
        match number {
            Some(number) if number.len() >= DISTINCTIVE_LENGTH => number,
            Some(number) => format!("{number} of {}", letters_of(self.funder.as_deref().unwrap_or_default())),
            None => format!("{} from {}", letters_of(&self.title), self.from),
        }
    }

    /// Spreads the amount evenly over the award's days, and returns the part that falls in some days. The parts of
    /// all years add up to the amount exactly. It is `None` if the award has none of those days.
    pub fn share_of(&self, (first, last): (Date, Date)) -> Result<Option<Amount>, Overflow> {
        let days_before = |day: Date| i64::from((day - self.from).get_days());
        let length = days_before(self.through) + 1;
        let up_to = |days: i64| self.amount.prorated(days.clamp(0, length), length)?.to_places(2);
        let share = up_to(days_before(last) + 1)?.minus(up_to(days_before(first))?)?;
        Ok((self.from <= last && first <= self.through).then_some(share))
    }
}
