//! Storage. Snapshots are kept by directory and quotas by project, and the two are matched whenever they are read, so
//! the order in which they came changes nothing. No allocation pays for storage, so the ledger does not know of it.

mod belonging;
mod billable;
mod counting;
mod estate;
mod holdings;
mod owners;
pub(crate) mod quotas;
pub(crate) mod readings;
mod sharing;
mod summary;
mod users;

pub(crate) use billable::{BillableMonth, billable};
pub(crate) use counting::past;
pub use holdings::{Fall, Holding, Seen};
pub(crate) use owners::{Owner, owners};
pub(crate) use sharing::{follow_new_name, refuse_shared_directories};
pub use summary::{Summary, save_summary, summarise};
pub(crate) use summary::{holdings, summary_is_wrong};
pub(crate) use users::largest_users;
