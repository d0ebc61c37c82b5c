//! Tables, statistics and overviews. Nothing here writes.

pub mod alerts;
pub mod audit;
pub mod billing;
pub mod budgets;
pub mod centre;
pub mod clusters;
pub mod committees;
pub mod departments;
pub mod funding;
pub mod imports;
pub mod jobs;
pub mod ledger;
pub mod outbox;
pub mod people;
pub mod projects;
pub mod queue;
pub mod rates;
pub mod requests;
pub mod reservations;
pub mod scheduling;
pub mod search;
pub mod set_up;
pub mod sign_in;
pub mod stats;
pub mod usage;
pub mod workload;
