//! Bursar's use cases. Each takes a [`Read`] or a [`Write`], checks what its actor may do, and
//! leaves committing to its caller. A concept's entities are private to its folder.

#[macro_use]
mod db;

pub mod accounts;
pub mod admission;
pub mod adoption;
pub mod alerts;
mod apart;
pub mod audit;
pub mod backups;
mod bank;
pub mod billing;
pub mod budgets;
pub mod centre_file;
pub mod centres;
mod change;
mod charges;
pub mod clusters;
pub mod committees;
pub mod credentials;
pub mod departments;
mod error;
pub mod funding;
pub mod imports;
pub mod ledger;
pub mod mailings;
mod opening;
pub mod operator;
pub mod outbox;
pub mod paging;
pub mod people;
pub mod preview;
pub mod projects;
pub mod providers;
pub mod rates;
pub mod repeats;
pub mod requests;
pub mod reservations;
pub mod runs;
pub mod scheduling;
pub mod search;
pub mod sessions;
pub mod set_up;
pub mod sheet;
pub mod stats;
pub mod table;
mod transaction;
pub mod usage;
pub mod verify;

pub use apart::{apart, tethered};
pub use bank::{Bank, Clock};
pub use change::Change;
pub use error::{Error, Result};
pub use opening::Throwaway;
pub use transaction::{Caller, Read, Who, Write};
