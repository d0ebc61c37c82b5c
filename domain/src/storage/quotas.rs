//! Quotas, and what several of them come to.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::Bytes;
use crate::{Invalid, Period, counted, invalid};

/// The space that a quota gives, and the number of files if it limits them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub bytes: Bytes,
    pub files: Option<i64>,
}

impl Size {
    pub const MAX_FILES: i64 = 1_000_000_000_000;

    /// File systems take a limit of 0 to mean none, so a quota must not round to that.
    pub fn new(bytes: Bytes, files: Option<i64>) -> Result<Self, Invalid> {
        if bytes < Bytes(1_000_000) {
            Err(invalid!("a quota must be at least 1 MB"))
        } else if files.is_some_and(|files| !(1..=Self::MAX_FILES).contains(&files)) {
            Err(invalid!("the number of files must be from 1 to 1,000,000,000,000"))
        } else {
            Ok(Self { bytes, files })
        }
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.bytes)?;
        self.files.iter().try_for_each(|files| write!(f, " and {}", counted(*files, "file")))
    }
}

/// The limits that a report says a file system has set. `None` is no limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    pub bytes: Option<Bytes>,
    pub files: Option<i64>,
}

impl Limit {
    /// Takes each soft limit, or else the hard one. In every report, 0 is no limit.
    pub fn of(bytes: [Bytes; 2], files: [i64; 2]) -> Self {
        Self {
            bytes: bytes.into_iter().find(|own| *own > Bytes::ZERO),
            files: files.into_iter().find(|own| *own > 0),
        }
    }

    /// Whether it gives what is wanted. File systems and their reports round, so a thousandth or 1 MiB is the same.
    pub fn gives(self, wanted: Size) -> bool {
        let is_near = |own: Bytes| (own.0 - wanted.bytes.0).abs() <= (wanted.bytes.0 / 1_000).max(1 << 20);
        self.bytes.is_some_and(is_near) && wanted.files.is_none_or(|files| self.files == Some(files))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quota {
    pub size: Size,
    pub period: Period,
    /// An increase comes on top of the default quota. Any other takes its place.
    pub is_increase: bool,
}

/// Adds up quotas that are current together. An increase limits no files that were unlimited without it.
pub fn combined(quotas: impl Iterator<Item = Quota>, default: Option<Size>) -> Option<Size> {
    let add = |sum: Option<Size>, size: Size| {
        let Some(sum) = sum else { return Some(size) };
        let files = sum.files.into_iter().chain(size.files).reduce(i64::saturating_add);
        Some(Size { bytes: sum.bytes.saturating_plus(size.bytes), files })
    };
    let (mut base, mut more) = (default, None);
    for Quota { size, is_increase, .. } in quotas {
        let sum = if is_increase { &mut more } else { &mut base };
        *sum = add(*sum, size);
    }
    match (base, more) {
        (Some(own), Some(more)) => add(base, Size { files: own.files.and(more.files), ..more }),
        _ => base.or(more),
    }
}
