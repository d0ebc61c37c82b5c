//! An amount of disk space.

use std::fmt::{self, Display};
use std::str::FromStr;

use rust_decimal::prelude::ToPrimitive;
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};

use crate::{Amount, Invalid, grouped, invalid, quoted};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType))]
pub struct Bytes(pub i64);

const DECIMAL: [(&str, i64); 5] = [
    ("PB", 1_000_000_000_000_000),
    ("TB", Bytes::TB.0),
    ("GB", 1_000_000_000),
    ("MB", 1_000_000),
    ("kB", 1_000),
];
const BINARY: [(&str, i64); 5] =
    [("PiB", 1 << 50), ("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];

impl Bytes {
    pub const ZERO: Self = Self(0);
    pub const KIB: Self = Self(1 << 10);
    pub const TB: Self = Self(1_000_000_000_000);
    const MAX: Self = Self(1_000_000 * Self::TB.0);

    /// Finds a unit such as TB or GiB, in any letter case.
    pub fn unit(name: &str) -> Option<Self> {
        let mut all = DECIMAL.into_iter().chain(BINARY).chain([("B", 1), ("byte", 1), ("bytes", 1)]);
        all.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, size)| Self(size))
    }

    /// Reads a number of this unit, to the nearest byte. A comma passes only between thousands.
    pub fn times(self, number: &str) -> Result<Self, Invalid> {
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let is_grouped =
            whole.split(',').skip(1).all(|group| group.len() == 3 && !whole.starts_with(['0', ',']));
        let count = Decimal::from_str_exact(&number.replace(',', ""))
            .ok()
            .filter(|count| is_grouped && !fraction.contains(',') && !count.is_sign_negative())
            .ok_or_else(|| invalid!("{} is not a number like 10 or 2.5", quoted(number)))?;
        let bytes = count.checked_mul(self.0.into()).and_then(|bytes| bytes.round().to_i64()).map(Self);
        bytes
            .filter(|bytes| *bytes <= Self::MAX)
            .ok_or_else(|| invalid!("{} is more than the limit of 1,000 PB", quoted(number)))
    }

    /// Splits a text like `1.5 TB` into its number and its unit, which may be empty.
    pub fn number_and_unit(text: &str) -> (&str, &str) {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        (number.trim(), unit.trim())
    }

    pub fn saturating_plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn beyond(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0).max(0))
    }

    pub fn in_tb(self) -> Decimal {
        (Decimal::from(self.0) / Decimal::from(Self::TB.0)).normalize()
    }

    /// A request states its space as an amount of TB.
    pub fn of_tb(amount: Amount) -> Self {
        let bytes = i128::from(amount.steps()) * i128::from(Self::TB.0) / i128::from(Amount::STEPS_PER_UNIT);
        Self(bytes.try_into().unwrap_or(i64::MAX))
    }

    /// The amount of TB, rounded up to the two decimal places that a request shows.
    pub fn to_tb(self) -> Amount {
        let hundredths = (self.in_tb() * Decimal::ONE_HUNDRED).ceil().to_i64().unwrap_or_default();
        Amount::CENT.saturating_times(hundredths)
    }

    /// Writes it in TB, so that a column is easy to compare, unless that would hide a small figure.
    pub fn in_column(self) -> String {
        if self.0 != 0 && self.0.abs() < Self::TB.0 / 10 {
            return self.readable();
        }
        let rounded = self.in_tb().round_dp_with_strategy(2, RoundingStrategy::MidpointAwayFromZero);
        format!("{} TB", grouped(format!("{rounded:.2}")))
    }

    /// Rounds it for a sentence, as in `1.16 TB` or `350 GB`.
    pub fn readable(self) -> String {
        let (name, size) =
            DECIMAL[1..].iter().find(|(_, size)| self.0.abs() >= *size).unwrap_or(&("bytes", 1));
        let count = Decimal::from(self.0) / Decimal::from(*size);
        let places = if count.abs() < Decimal::ONE_HUNDRED { 2 } else { 0 };
        let count = count.round_dp_with_strategy(places, RoundingStrategy::MidpointAwayFromZero);
        format!("{} {name}", grouped(count.normalize()))
    }
}

impl std::iter::Sum for Bytes {
    fn sum<All: Iterator<Item = Self>>(all: All) -> Self {
        all.fold(Self::ZERO, Self::saturating_plus)
    }
}

/// Reads what people type. A bare `T` is refused, as it means TB to some and TiB to others.
impl FromStr for Bytes {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (number, unit) = Self::number_and_unit(text);
        let unit = Self::unit(unit).ok_or_else(|| {
            invalid!(
                "{} is not a size with a known unit; write it like 500 GB, 10 TB or 10 TiB",
                quoted(text)
            )
        })?;
        unit.times(number)
    }
}

/// Writes it so that reading gives the same bytes back.
impl Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_unit = |(name, size): (&'static str, i64)| {
            let count = (Decimal::from(self.0) / Decimal::from(size)).normalize();
            (self.0 >= size && count.scale() <= 3).then(|| format!("{count} {name}"))
        };
        let units = DECIMAL[1..].iter().zip(&BINARY[1..]).flat_map(|(decimal, binary)| [*decimal, *binary]);
        f.write_str(&units.into_iter().find_map(in_unit).unwrap_or_else(|| format!("{} bytes", self.0)))
    }
}
