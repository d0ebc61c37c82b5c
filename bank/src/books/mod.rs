//! Rates, allocations, holds, charges, the ledger, runs and storage.

pub mod allocations;
pub mod billable;
pub(crate) mod charges;
pub mod funding;
pub(crate) mod holds;
pub mod ledger;
pub(crate) mod locks;
pub mod packs;
pub(crate) mod prepaid;
pub mod rates;
pub mod runs;
pub mod storage;
pub(crate) mod tallies;
pub mod usage;
pub(crate) mod waiting;
