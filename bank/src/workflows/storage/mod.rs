//! Setting storage up, giving quotas, and loading and correcting snapshots.

mod corrections;
mod filesystems;
mod intake;
mod loading;
mod pis;
mod quotas;
mod terms;

pub use corrections::{mark_deleted, remove_snapshots, unmark_deleted};
pub use filesystems::{Declaration, declare, remove};
pub use intake::{Intake, MAX_REPORT_BYTES, Request};
pub use loading::Loaded;
pub use quotas::{Quota, remove_quota, set_quota};
pub(crate) use quotas::{award, store_quota};
pub use terms::{Price, remove_default, remove_price, set_default, set_price};

use bursar_domain::{Instant, long_day};

use crate::Read;

/// Words the first day of something, as in ` from 1 June 2026`. There are no words for always.
fn from_day(read: &Read, at: Instant) -> String {
    if at > Instant::EARLIEST {
        format!(" from {}", long_day(read.calendar().day_of(at)))
    } else {
        String::new()
    }
}
