//! Fractions for pace and summaries.

use std::ops::{Add, Sub};

use rust_decimal::{Decimal, RoundingStrategy};

const WHOLE: i64 = 1_000_000_000;

/// A fraction in billionths. It saturates, as it is compared and shown but never spent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType))]
pub struct Share(i64);

impl Share {
    pub const fn from_percent(percent: i32) -> Self {
        Self(percent as i64 * (WHOLE / 100))
    }

    /// Returns `None` when there is no whole to be a share of.
    pub fn of(part: i64, whole: i64) -> Option<Self> {
        (whole > 0).then(|| Self::saturating(i128::from(part) * i128::from(WHOLE) / i128::from(whole)))
    }

    /// The share that an estimate comes to, where 1.0 is the whole.
    pub fn near(estimate: f64) -> Self {
        Self((estimate * WHOLE as f64) as i64)
    }

    pub fn part_of(self, whole: crate::Amount) -> Result<crate::Amount, crate::Overflow> {
        whole.prorated(self.0, WHOLE)
    }

    pub(crate) fn weighted_mean(shares: impl IntoIterator<Item = (Self, i64)>) -> Option<Self> {
        let (mut sum, mut weights) = (0_i128, 0_i128);
        for (share, weight) in shares {
            sum = sum.saturating_add(i128::from(share.0) * i128::from(weight));
            weights += i128::from(weight);
        }
        (weights > 0).then(|| Self::saturating(sum / weights))
    }

    /// The percentage with no sign, rounded half up: `61.85`.
    pub fn percent(self, places: u32) -> String {
        let exact = Decimal::from(self.0) / Decimal::from(WHOLE / 100);
        let mut rounded = exact.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero);
        rounded.rescale(places);
        rounded.to_string()
    }

    /// The percentage, rounded towards zero.
    pub const fn whole_percent(self) -> i64 {
        self.0 / (WHOLE / 100)
    }

    /// The share as a float for charts, where 1.0 is the whole.
    pub fn approximate(self) -> f64 {
        self.0 as f64 / WHOLE as f64
    }

    fn saturating(billionths: i128) -> Self {
        Self(i64::try_from(billionths).unwrap_or(if billionths < 0 { i64::MIN } else { i64::MAX }))
    }
}

impl Add for Share {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Share {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}
