//! What snapshots say of a directory, and how fast it grows.

use serde::{Deserialize, Serialize};

use super::{Bytes, Size};
use crate::Instant;

/// What a report's row stands for. Rows of different kinds count the same bytes.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::DeriveValueType), sea_orm(value_type = "String"))]
pub enum Counted {
    /// A fileset, a project id, a dataset or a path.
    Directory,
    Group,
    User,
}

impl Counted {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Directory => "directories",
            Self::Group => "groups",
            Self::User => "users",
        }
    }
}

/// One directory in one snapshot. Of two at one instant, the greater is kept, so the order of loading does not matter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reading {
    pub at: Instant,
    pub bytes: Bytes,
    pub files: Option<i64>,
    /// No report gave it: an admin has said that the directory was deleted.
    pub is_deletion: bool,
}

impl Reading {
    /// Finds the latest of some readings, which are in order, that was taken before an instant.
    pub fn before(all: &[Self], end: Instant) -> Option<&Self> {
        all[..all.partition_point(|own| own.at < end)].last()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserUse {
    pub username: String,
    pub bytes: Bytes,
    pub files: Option<i64>,
}

/// What is added in 30 days. It is negative where use is falling.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Growth {
    pub bytes: Bytes,
    pub files: i64,
}

impl Growth {
    pub const SECONDS: i64 = 30 * Instant::DAY_SECONDS;
    /// Snapshots that are closer than this say too little.
    const LEAST_SECONDS: i64 = 6 * Instant::DAY_SECONDS;
    const HORIZON_SECONDS: i64 = 3 * 366 * Instant::DAY_SECONDS;

    /// Compares the last of some readings with the one that was current at `since`, or else with the first.
    pub fn of(all: &[Reading], since: Instant) -> Option<Self> {
        let (first, last) = (Reading::before(all, since).or(all.first())?, all.last()?);
        let seconds = last.at.seconds_since(first.at);
        let monthly = |rise: i64| scaled(rise, Self::SECONDS, seconds);
        (seconds >= Self::LEAST_SECONDS).then(|| Self {
            bytes: Bytes(monthly(last.bytes.0 - first.bytes.0)),
            files: last.files.zip(first.files).map_or(0, |(last, first)| monthly(last - first)),
        })
    }

    pub fn plus(self, other: Self) -> Self {
        Self { bytes: self.bytes.saturating_plus(other.bytes), files: self.files.saturating_add(other.files) }
    }

    /// When the space or the files reach a quota, if that is within three years of the reading and has not happened yet.
    pub fn fills(self, quota: Size, now: Reading) -> Option<Instant> {
        let files = quota.files.zip(now.files).map(|(most, own)| (most - own, self.files));
        let both = || [(quota.bytes.0 - now.bytes.0, self.bytes.0)].into_iter().chain(files);
        let seconds = both()
            .filter(|(_, rate)| *rate > 0)
            .map(|(left, rate)| scaled(left, Self::SECONDS, rate))
            .min()?;
        (both().all(|(left, _)| left > 0) && seconds <= Self::HORIZON_SECONDS)
            .then(|| now.at.plus_seconds(seconds))
    }
}

fn scaled(number: i64, times: i64, over: i64) -> i64 {
    let exact = i128::from(number) * i128::from(times) / i128::from(over);
    exact.try_into().unwrap_or(if exact < 0 { -i64::MAX } else { i64::MAX })
}
