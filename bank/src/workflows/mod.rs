//! What people and schedulers ask Bursar to do.

pub mod accounts;
pub mod admission;
pub mod adoption;
pub mod alerts;
pub mod billing;
pub mod branding;
pub mod budgets;
pub mod bulk;
pub mod centres;
pub mod delivery;
pub mod departments;
pub mod imports;
pub mod outbox;
pub mod people;
pub mod plans;
pub mod preview;
pub mod projects;
pub mod queues;
pub mod rates;
pub mod recurring;
pub mod requests;
pub mod reservations;
pub mod saved_views;
pub mod scheduling;
pub mod sign_in;
pub mod submissions;
