//! Runs: recording them once, pricing them, and finding them again.

mod assignments;
mod batch;
mod detail;
mod jobs;
mod lines;
mod pieces;
mod record;
mod refunds;
mod revising;
mod shift;
mod stored;

pub(crate) use assignments::{Assignments, forget_assignments};
pub use detail::{JobDetail, detail, find};
pub(crate) use jobs::list_of;
pub use jobs::{JobQuery, Jobs, jobs};
pub use lines::{Line, Sum, lines, sums};
pub(crate) use record::{Effect, Recorder};
pub use record::{Novelty, Recorded, Source, Tally, record};
pub use refunds::{Refund, refund, refunds_table};
pub(crate) use refunds::{refunds_of, refunds_on};
pub(crate) use revising::{
    Record, Revision, Version, assign_unassigned, give_to, move_all, reprice, versions_from_logs,
};
pub use shift::Shift;
pub(crate) use stored::{Pricer, Stored, has_any_id, of_account_after, with_any_id};
