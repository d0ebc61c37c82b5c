//! Granting funds to accounts, and moving funds between them.

mod funder;
mod hardware;
mod movements;
mod overbooking;
mod parts;
mod renaming;
mod restoring;
mod returns;
mod shares;

pub use funder::{Funder, Grant};
pub(crate) use funder::{describe_days, refuse_subsidy};
pub use hardware::valued;
pub use movements::{Movement, Side, move_funds};
pub(crate) use overbooking::overbooked;
pub(crate) use parts::{CHANGED_EARLY, close_of_day, free, free_to_pass_on, parts_below, parts_of};
pub(crate) use renaming::{rekey, rename_own_keys};
pub(crate) use restoring::ExportedMovement;
pub(crate) use returns::{Return, send_back};
pub use returns::{give_back, returnable};
pub(crate) use shares::high_priority_account;
pub use shares::{half_life, schedule};
