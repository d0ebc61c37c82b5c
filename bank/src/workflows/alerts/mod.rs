//! Alerts: measuring how funds are lasting, finding what needs attention, and notifying the people concerned.

mod evidence;
mod findings;
mod health;
mod idle;
mod notify;
mod queue;
mod spenders;
mod storage;
mod stored;
mod tuning;
mod verdict;

pub use findings::{About, Finding, survey};
pub(crate) use findings::{silent_clusters, survey_within};
pub use health::{Health, health_of};
pub(crate) use health::{final_health, health_at};
pub use idle::IdleJob;
pub use notify::{Concern, Digest, Directory};
pub(crate) use notify::{notify, outdated_mail};
pub use queue::{Crowd, Queuer};
pub(crate) use spenders::spending_by_user;
pub(crate) use storage::of_filesystems;
pub use storage::{Absent, Stored};
pub(crate) use stored::{Alert, undo_future_changes, update_stored};
pub(crate) use tuning::{bursts, own_margin};
pub use tuning::{mark_planned, set_margin};
pub(crate) use verdict::{AccountGroup, verdicts};
pub use verdict::{Recharging, Status, Verdict};
