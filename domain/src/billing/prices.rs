//! What a unit of a currency costs in money.

use std::collections::BTreeSet;

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

use crate::{Amount, Currency, Instant, Invalid, Name, Overflow, Period, grouped, invalid};

/// A price holds from its instant until the next one of its currency and list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    pub currency: Currency,
    /// A price with no list is the standard one.
    pub list: Option<String>,
    pub from: Instant,
    pub each: Decimal,
    pub money: Currency,
}

impl Price {
    const MAX: i64 = 1_000_000;
    const MAX_PLACES: u32 = 8;

    pub fn check(each: Decimal) -> Result<(), Invalid> {
        if each < Decimal::ZERO || each > Self::MAX.into() {
            Err(invalid!("the price {each} is not from 0 to {}", grouped(Self::MAX)))
        } else if each.normalize().scale() > Self::MAX_PLACES {
            Err(invalid!("the price {each} has more than {} decimal places", Self::MAX_PLACES))
        } else {
            Ok(())
        }
    }

    /// What a quantity costs, to the step.
    pub fn cost(&self, quantity: Amount) -> Result<Amount, Overflow> {
        Self::rounded_cost(quantity, self.each, 1)
    }

    /// What a quantity costs at a price, rounded once to so many decimal places.
    pub fn cost_to_places(quantity: Amount, each: Decimal, places: u32) -> Result<Amount, Overflow> {
        Self::rounded_cost(quantity, each, Amount::STEPS_PER_UNIT / 10_i64.pow(places))
    }

    fn rounded_cost(quantity: Amount, each: Decimal, coin_steps: i64) -> Result<Amount, Overflow> {
        let coins =
            Decimal::from(quantity.steps()).checked_mul(each).ok_or(Overflow)? / Decimal::from(coin_steps);
        let coins = coins.round_dp_with_strategy(0, RoundingStrategy::MidpointAwayFromZero).to_i64();
        coins.and_then(|coins| coins.checked_mul(coin_steps)).map(Amount::from_steps).ok_or(Overflow)
    }

    /// How much of the currency some money buys.
    pub fn quantity_for(&self, money: Amount) -> Amount {
        let steps = Decimal::from(money.or_zero_if_negative().steps()).checked_div(self.each);
        steps
            .and_then(|steps| steps.floor().to_i64())
            .map_or(Amount::BOUNDLESS, Amount::from_steps)
            .min(Amount::BOUNDLESS)
    }

    /// Writes the price for a sentence, as in `0.01 USD per SU`.
    pub fn in_words(&self) -> String {
        format!("{} {} per {}", self.each.normalize(), self.money, self.currency)
    }

    pub fn is_on(&self, list: Option<&str>) -> bool {
        self.list.as_deref().map(Name::key_of) == list.map(Name::key_of)
    }
}

/// A centre's prices, in order of list, currency and first day.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prices(Vec<Price>);

impl Prices {
    pub fn all(&self) -> &[Price] {
        &self.0
    }

    pub fn lists(&self) -> BTreeSet<&str> {
        self.0.iter().filter_map(|price| price.list.as_deref()).collect()
    }

    /// Finds a list by its name, in any letter case.
    pub fn list_named(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|price| price.is_on(Some(name)))?.list.as_deref()
    }

    /// Adds a price, and returns the one that it replaces.
    pub fn set(&mut self, price: Price) -> Option<Price> {
        let former = self.remove(&price.currency, price.list.as_deref(), price.from);
        self.0.push(price);
        self.0.sort_by_key(|each| (each.list.clone(), each.currency.clone(), each.from));
        former
    }

    pub fn remove(&mut self, currency: &Currency, list: Option<&str>, from: Instant) -> Option<Price> {
        let is_meant = |each: &Price| each.currency == *currency && each.is_on(list) && each.from == from;
        self.0.iter().position(is_meant).map(|index| self.0.remove(index))
    }

    /// Where a list has no price, the standard one applies.
    pub fn at(&self, currency: &Currency, list: Option<&str>, at: Instant) -> Option<&Price> {
        let on = |list| {
            self.0.iter().rfind(|each| each.currency == *currency && each.from <= at && each.is_on(list))
        };
        on(list).or_else(|| on(None))
    }

    /// Cuts a period wherever a price changes.
    pub(super) fn during(&self, list: Option<&str>, period: Period) -> Vec<(Period, Price)> {
        let currencies: BTreeSet<&Currency> = self.0.iter().map(|price| &price.currency).collect();
        let mut all = Vec::new();
        for piece in period.cut_at(self.0.iter().map(|price| price.from)) {
            let prices = currencies.iter().filter_map(|currency| self.at(currency, list, piece.start));
            all.extend(prices.map(|price| (piece, price.clone())));
        }
        all
    }
}
