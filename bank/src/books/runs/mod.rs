//! Runs: recording them once, pricing them, and finding them again.

mod assignments;
mod batch;
mod holds;
mod pieces;
mod record;
mod refunds;
mod revising;
mod roll_ups;
mod shift;
mod stored;
mod traces;

pub(crate) use assignments::{Assignments, forget_assignments};
pub use holds::expire_holds;
pub(crate) use holds::{HoldRow, delete_holds, holds_with_any_id, release_holds, reopened_by_holds};
pub(crate) use record::Recorder;
pub use record::{Novelty, Recorded, Source, Tally, record};
pub use refunds::{Refund, refund};
pub(crate) use refunds::{refunds_of, refunds_on, select_refunds, visible_run};
pub(crate) use revising::{
    Record, Revision, Version, assign_unassigned, give_to, move_all, reprice, versions_from_logs,
};
pub(crate) use roll_ups::RollUps;
pub use shift::ChargeChanges;
pub(crate) use stored::{Pricer, StoredRun, of_account_after, with_any_id};
pub(crate) use traces::{RunRanges, Trace, accounts_awaited, load_traces, note_fold, save_trace};
