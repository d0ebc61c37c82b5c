//! A file system's settings, prices and default quotas.

use std::fmt::{self, Display};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{Bytes, Counted, Size};
use crate::{Amount, Currency, Instant, Month, Overflow};

/// The kinds of file system for which Bursar can write commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum System {
    Lustre,
    Gpfs,
    Zfs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Billing {
    Use,
    Quota,
    None,
}

/// What a file system charges, from an instant until the next tariff.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tariff {
    pub from: Instant,
    pub billing: Billing,
    /// Each project has this much for nothing.
    pub free: Bytes,
    /// The price of a TB for a month, and its money. A tariff that bills has one.
    pub price: Option<(Decimal, Currency)>,
}

impl Display for Tariff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((each, money)) = self.price.as_ref().filter(|_| self.billing != Billing::None) else {
            return f.write_str("no charge");
        };
        let what = if self.billing == Billing::Use { "used" } else { "of quota" };
        write!(f, "{each} {money} a month for each TB {what}")?;
        if self.free > Bytes::ZERO { write!(f, " beyond the first {}", self.free) } else { Ok(()) }
    }
}

/// The quota of each project that has none of its own, from an instant until the next default.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct DefaultQuota {
    pub from: Instant,
    pub size: Option<Size>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub system: Option<System>,
    pub path: Option<String>,
    /// With none, the first kind that a report has is counted.
    pub counts: Option<Counted>,
    pub capacity: Option<Bytes>,
    /// Commands put the hard limit this far above the quota.
    pub hard_limit_percent: i32,
    /// Admins are alerted after so many whole days with no snapshot, or never if it is 0.
    pub silent_days: i32,
    pub takes_requests: bool,
    /// These two lists are in order of their first days.
    pub tariffs: Vec<Tariff>,
    pub defaults: Vec<DefaultQuota>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            system: None,
            path: None,
            counts: None,
            capacity: None,
            hard_limit_percent: 0,
            silent_days: 2,
            takes_requests: true,
            tariffs: Vec::new(),
            defaults: Vec::new(),
        }
    }
}

impl Terms {
    pub fn tariff_at(&self, at: Instant) -> Option<&Tariff> {
        self.tariffs.iter().rfind(|own| own.from <= at)
    }

    pub fn default_at(&self, at: Instant) -> Option<Size> {
        self.defaults.iter().rfind(|own| own.from <= at)?.size
    }

    /// Whether it charges on the day of an instant, or on any later one.
    pub fn bills_from(&self, at: Instant) -> bool {
        let later = self.tariffs.iter().filter(|own| own.from > at);
        self.tariff_at(at).into_iter().chain(later).any(|own| own.billing != Billing::None)
    }
}

/// Billable bytes, summed over some days of one month. Money is worked out from these, so it is rounded only once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ByteDays(i128);

impl ByteDays {
    pub fn plus(self, days: &[Bytes]) -> Self {
        Self(self.0 + days.iter().map(|day| i128::from(day.0)).sum::<i128>())
    }

    pub fn tb_months(self, month: Month) -> Result<Amount, Overflow> {
        self.share(month, Amount::STEPS_PER_UNIT.into(), 1).map(Amount::from_steps)
    }

    /// What it costs at the price of a TB for a month, rounded to so many decimal places.
    pub fn cost(self, month: Month, price: Decimal, places: u32) -> Result<Amount, Overflow> {
        let coins_per_unit = 10_i64.pow(places);
        let coins =
            self.share(month, price.mantissa() * i128::from(coins_per_unit), 10_i128.pow(price.scale()))?;
        coins.checked_mul(Amount::STEPS_PER_UNIT / coins_per_unit).map(Amount::from_steps).ok_or(Overflow)
    }

    /// Its TB-months × `times` / `over`, rounded half up.
    fn share(self, month: Month, times: i128, over: i128) -> Result<i64, Overflow> {
        let whole = i128::from(Bytes::TB.0) * i128::from(month.last_day().day()) * over;
        let product = self.0.checked_mul(times).and_then(|product| product.checked_add(whole / 2));
        product.and_then(|product| (product / whole).try_into().ok()).ok_or(Overflow)
    }
}
