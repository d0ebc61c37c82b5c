//! Points in time, to the second.

use jiff::Timestamp;

use crate::{Invalid, invalid};

/// Seconds since 1970 in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType))]
pub struct Instant(i64);

impl Instant {
    /// This instant is before any time that is accepted, in any zone.
    pub const EARLIEST: Self = Self(-40 * Self::DAY_SECONDS);
    /// This instant is after any time that is accepted, in any zone.
    pub const LATEST: Self = Self(Self::YEAR_2200 + 40 * Self::DAY_SECONDS);
    pub const DAY_SECONDS: i64 = 86_400;
    const YEAR_2200: i64 = 7_258_118_400;

    pub fn from_unix(seconds: i64) -> Result<Self, Invalid> {
        if (0..Self::YEAR_2200).contains(&seconds) {
            Ok(Self(seconds))
        } else {
            Err(invalid!("the time is not between the years 1970 and 2199"))
        }
    }

    pub const fn unix(self) -> i64 {
        self.0
    }

    /// Adds seconds, and stops at [`Self::EARLIEST`] and [`Self::LATEST`].
    pub fn plus_seconds(self, seconds: i64) -> Self {
        Self(self.0.saturating_add(seconds).clamp(Self::EARLIEST.0, Self::LATEST.0))
    }

    pub const fn seconds_since(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_second(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl From<Timestamp> for Instant {
    fn from(timestamp: Timestamp) -> Self {
        Self(0).plus_seconds(timestamp.as_second())
    }
}
