//! Pay-as-you-go: what a project's allocations cannot cover is billed to its fund codes, at that day's price.

mod codes;
mod journal;
mod prices;
mod rounding;

pub use codes::{FundCode, FundCodes, Split};
pub use journal::{JournalColumn, JournalValue};
pub use prices::{Price, Prices};
pub use rounding::apportion;
use serde::{Deserialize, Serialize};

use crate::{Amount, Currency, Former, Instant, Period, PersonId};

/// A project's own choices about being billed. They are kept on its main account.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Billing {
    pub fund_codes: FundCodes,
    /// Nothing is billed to proposed codes until an officer approves them.
    pub proposal: Option<Proposal>,
    /// The most money that jobs may be admitted for in one month.
    pub monthly_limit: Option<Amount>,
    /// With no list, the project pays the standard prices.
    pub price_list: Option<String>,
    pub former_price_lists: Former<Option<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    pub split: Split,
    pub period: Period,
    pub by: PersonId,
}

/// The days on which an account is billed for what its allocations cannot cover, each with its price.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Metering(Vec<(Period, Price)>);

impl Billing {
    pub fn is_unused(&self) -> bool {
        *self == Self::default()
    }

    pub fn metering(&self, prices: &Prices) -> Metering {
        if self.fund_codes.all().is_empty() {
            return Metering::default();
        }
        let mut all = Vec::new();
        for covered in self.fund_codes.covered() {
            for (list, listed) in self.former_price_lists.stretches(&self.price_list) {
                let Some(days) = covered.overlap(listed) else { continue };
                all.extend(prices.during(list.as_deref(), days));
            }
        }
        Metering(all)
    }
}

impl Metering {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn price(&self, currency: &Currency, at: Instant) -> Option<&Price> {
        self.prices_at(at).find(|price| price.currency == *currency)
    }

    pub fn prices_at(&self, at: Instant) -> impl Iterator<Item = &Price> {
        self.0.iter().filter(move |(period, _)| period.contains(at)).map(|(_, price)| price)
    }
}
