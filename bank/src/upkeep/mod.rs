//! Whatever touches everything: merging, anonymising, centre files, backups and verifying.

pub mod alerting;
pub mod anonymise;
pub mod backups;
pub mod centre_file;
#[cfg(test)]
mod charge_source_tests;
pub(crate) mod clock;
pub mod coverage;
pub mod fold;
pub mod long_changes;
pub mod mailings;
pub mod merge;
pub(crate) mod opening;
pub mod operator;
pub mod removal;
pub mod schema;
pub mod undo;
pub mod verify;
mod verify_storage;
