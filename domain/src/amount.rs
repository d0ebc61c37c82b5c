//! Exact amounts of a currency.

use std::fmt::{self, Display};
use std::str::FromStr;

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};

use crate::{Invalid, Unit, invalid, quoted};

/// A whole number of steps. Arithmetic is checked, so there is no `+`.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType))]
pub struct Amount(i64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the total is too large to be kept exactly")]
pub struct Overflow;

impl Amount {
    pub const ZERO: Self = Self(0);
    pub const CENT: Self = Self(Self::STEPS_PER_UNIT / 100);
    /// More than any job can cost, and small enough to add to.
    pub const BOUNDLESS: Self = Self(i64::MAX / 4);
    /// Makes both a core-second and a cent whole numbers.
    pub const STEPS_PER_UNIT: i64 = 3_600_000;
    /// The most that anyone may type, which leaves room for sums.
    pub const MAX_UNITS: i64 = 100_000_000_000;

    pub const fn from_steps(steps: i64) -> Self {
        Self(steps)
    }

    pub const fn from_units(units: i32) -> Self {
        Self(units as i64 * Self::STEPS_PER_UNIT)
    }

    pub const fn steps(self) -> i64 {
        self.0
    }

    pub fn plus(self, other: Self) -> Result<Self, Overflow> {
        self.0.checked_add(other.0).map(Self).ok_or(Overflow)
    }

    /// Adds estimates, which stop at [`Self::BOUNDLESS`] instead of failing.
    pub fn saturating_plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0)).min(Self::BOUNDLESS)
    }

    pub fn saturating_times(self, count: i64) -> Self {
        Self(self.0.saturating_mul(count)).min(Self::BOUNDLESS)
    }

    pub fn minus(self, other: Self) -> Result<Self, Overflow> {
        self.0.checked_sub(other.0).map(Self).ok_or(Overflow)
    }

    pub fn negated(self) -> Result<Self, Overflow> {
        Self::ZERO.minus(self)
    }

    pub fn or_zero_if_negative(self) -> Self {
        self.max(Self::ZERO)
    }

    pub fn sum(amounts: impl IntoIterator<Item = Self>) -> Result<Self, Overflow> {
        amounts.into_iter().try_fold(Self::ZERO, Self::plus)
    }

    /// `self × part / whole`, rounded half up.
    pub fn prorated(self, part: i64, whole: i64) -> Result<Self, Overflow> {
        let whole = i128::from(whole);
        let product = i128::from(self.0) * i128::from(part);
        let steps = (product + whole / 2).checked_div_euclid(whole);
        steps.and_then(|steps| i64::try_from(steps).ok()).map(Self).ok_or(Overflow)
    }

    /// Rounds to so many decimal places of a unit, up to five, and half away from zero.
    pub fn to_places(self, places: u32) -> Result<Self, Overflow> {
        let step = Self::STEPS_PER_UNIT / 10_i64.pow(places.min(5));
        let size = Self(self.0.checked_abs().ok_or(Overflow)?).prorated(1, step)?;
        size.prorated(step * self.0.signum(), 1)
    }

    /// Shares out its whole units by weight, and the odd ones to those who came nearest to another. With no weight at
    /// all, nobody gets any.
    pub fn split(self, weights: &[u64]) -> Vec<Self> {
        let units = u128::try_from(self.0 / Self::STEPS_PER_UNIT).unwrap_or(0);
        let whole: u128 = weights.iter().copied().map(u128::from).sum();
        if whole == 0 {
            return vec![Self::ZERO; weights.len()];
        }
        let exact = |index: usize| units * u128::from(weights[index]);
        let mut shares: Vec<u128> = (0..weights.len()).map(|index| exact(index) / whole).collect();
        let mut nearest: Vec<usize> = (0..weights.len()).collect();
        nearest.sort_by_key(|index| std::cmp::Reverse(exact(*index) % whole));
        let odd = units - shares.iter().sum::<u128>();
        (0..odd).zip(nearest).for_each(|(_, index)| shares[index] += 1);
        shares
            .into_iter()
            .map(|units| Self(i64::try_from(units).unwrap_or(0) * Self::STEPS_PER_UNIT))
            .collect()
    }

    /// The number of units as a float, for charts and spreadsheets. It is never used for sums.
    pub fn approximate_units(self) -> f64 {
        self.0 as f64 / Self::STEPS_PER_UNIT as f64
    }

    /// The number of units for programs: two to six places, no separators.
    pub fn plain(self) -> String {
        let mut units = self.rounded(1, 6).normalize();
        units.rescale(units.scale().max(2));
        units.to_string()
    }

    /// Every digit of an amount that was typed, so that reading it gives it back.
    pub fn exact(self) -> String {
        self.rounded(1, 12).normalize().to_string()
    }

    /// Formats the amount in units, as in `1,234.50`.
    pub fn in_units(self) -> String {
        grouped(self.rounded(1, 2))
    }

    /// Formats the amount in thousands of units with no separators, as in `616.70`.
    pub fn in_thousands(self) -> String {
        self.rounded(1000, 2).to_string()
    }

    /// Formats an amount for a sentence: `12.50 SU`, `616.70 kSU` or `1.20 MSU`. Other currencies are written out.
    pub fn readable(self, currency: &Currency) -> String {
        Unit::suiting([self]).format(self, currency)
    }

    /// Formats an amount in full for a sentence: `30,000 SU`, `12.50 SU` or `40.00 USD`.
    pub fn in_full(self, currency: &Currency) -> String {
        if self.0 % Self::STEPS_PER_UNIT == 0 { Unit::Whole } else { Unit::Exact }.format(self, currency)
    }

    pub(crate) fn rounded(self, units_each: i64, places: u32) -> Decimal {
        let exact = Decimal::from(self.0) / Decimal::from(Self::STEPS_PER_UNIT * units_each);
        let mut rounded = exact.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero);
        rounded.rescale(places);
        rounded.set_sign_negative(rounded < Decimal::ZERO);
        rounded
    }
}

/// Reads what people type: `50000`, `50,000`, `50k`, `1.5M`, `616.7 kSU`.
impl FromStr for Amount {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let refused = |why: &str| invalid!("{} {why}", quoted(text));
        let unreadable = || refused("is not an amount; write it like 50000, 50,000 or 50k");
        let compact: String = text.chars().filter(|c| !c.is_whitespace() && *c != '_').collect();
        let lower = compact.to_lowercase();
        let number = lower.strip_suffix("su").unwrap_or(&lower);
        let (number, multiple) = match (number.strip_suffix('k'), number.strip_suffix('m')) {
            (Some(number), _) => (number, 1_000),
            (_, Some(number)) => (number, 1_000_000),
            _ => (number, 1),
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        // "1,5" may be a decimal comma, so a comma passes only between thousands.
        let misplaced_comma = whole.starts_with(',')
            || (whole.starts_with('0') && whole.contains(','))
            || whole.split(',').skip(1).any(|group| group.len() != 3);
        if misplaced_comma || fraction.contains(',') {
            return Err(unreadable());
        }
        let value = Decimal::from_str_exact(&number.replace(',', "")).map_err(|_| unreadable())?;
        if value < Decimal::ZERO {
            return Err(refused("is negative"));
        }
        if value > Decimal::from(Self::MAX_UNITS / multiple) {
            return Err(refused(&format!("is more than the limit of {}", grouped(Self::MAX_UNITS))));
        }
        let steps = value * Decimal::from(multiple * Self::STEPS_PER_UNIT);
        if !steps.fract().is_zero() {
            return Err(refused("has too many decimal places to be kept exactly; use five at most"));
        }
        steps.to_i64().map(Self).ok_or_else(unreadable)
    }
}

/// A number with commas between its thousands.
pub fn grouped(number: impl Display) -> String {
    let mut text = number.to_string();
    let first_digit = usize::from(text.starts_with('-'));
    let mut position = text.find('.').unwrap_or(text.len());
    while position > first_digit + 3 {
        position -= 3;
        text.insert(position, ',');
    }
    text
}

/// The code of a currency, such as `SU`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType))]
pub struct Currency(String);

/// sea-orm asks this of every type in a primary key.
#[cfg(feature = "sea-orm")]
impl sea_orm::TryFromU64 for Currency {
    fn try_from_u64(_: u64) -> Result<Self, sea_orm::DbErr> {
        Err(sea_orm::DbErr::ConvertFromU64("Currency"))
    }
}

impl Currency {
    /// The currency whose unit is one core-hour at the default rate. Every centre has it.
    pub fn su() -> Self {
        Self("SU".into())
    }

    /// The unit of a request for storage. No account holds it.
    pub fn tb() -> Self {
        Self("TB".into())
    }

    pub fn is_su(&self) -> bool {
        self.0 == "SU"
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Currency {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let code = text.trim();
        if (1..=12).contains(&code.len()) && code.chars().all(|c| c.is_ascii_alphanumeric()) {
            Ok(Self(code.to_owned()))
        } else {
            Err(invalid!("{} is not a currency code like USD or GPUh", quoted(text)))
        }
    }
}

impl Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
