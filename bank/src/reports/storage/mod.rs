//! Storage: what projects use, their quotas, and what admins need to know of each file system.

mod changes;
mod commands;
mod filesystem;
mod history;
mod terms;
mod usage;

pub use changes::{Difference, QuotaChangeRow, quota_changes, quota_script};
pub use filesystem::{
    DirectoryRow, DirectoryState, FilesystemRow, SnapshotRow, Standing, directories, list, snapshots,
    standings,
};
pub use history::{over_time, trend};
pub use terms::{
    DefaultQuotaRow, FilesystemSettingsRow, QuotaRow, StoragePriceRow, defaults, prices, quotas, settings,
};
pub use usage::{
    StorageChargeRow, StorageQuery, StorageRow, StorageState, StorageUserRow, charges_in, of_accounts,
    of_request, report, users,
};

use bursar_domain::{Calendar, Instant};
use jiff::civil::Date;

fn first_day(calendar: &Calendar, at: Instant) -> Option<Date> {
    (at > Instant::EARLIEST).then(|| calendar.day_of(at))
}
