//! An amount of one currency on one account for a period.

use crate::{AccountId, AllocationId, Amount, Calendar, Currency, Instant, Month, Overflow, Period};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Allocation {
    pub id: AllocationId,
    pub key: String,
    pub account: AccountId,
    pub currency: Currency,
    pub amount: Amount,
    /// Whole days of the centre's calendar, so that a day's runs can be charged together.
    pub period: Period,
}

impl Allocation {
    /// Setting the amount to 0 is how a grant made in error is taken back.
    pub fn is_cancelled(&self) -> bool {
        self.amount == Amount::ZERO
    }

    pub fn in_force(&self, at: Instant) -> bool {
        !self.is_cancelled() && self.period.contains(at)
    }

    /// What falls to the month if every whole month gets the same, and a partial one its days' worth.
    pub fn share_of_month(&self, month: Month, calendar: &Calendar) -> Result<Amount, Overflow> {
        /// Divisible by 28, 29, 30 and 31.
        const WHOLE_MONTH: i64 = 377_580;
        let weight = |month: Month| {
            self.period.overlap(calendar.month(month)).map_or(0, |inside| {
                let days = calendar.last_day(inside).day() - calendar.day_of(inside.start).day() + 1;
                i64::from(days) * WHOLE_MONTH / i64::from(month.last_day().day())
            })
        };
        let (mut before, mut whole) = (0, 0);
        for each in calendar.months(self.period) {
            whole += weight(each);
            if each < month {
                before = whole;
            }
        }
        // Rounding the running total makes the months add up to the amount exactly.
        self.amount.prorated(before + weight(month), whole)?.minus(self.amount.prorated(before, whole)?)
    }
}
