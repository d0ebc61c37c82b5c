//! Bursar's use cases. Each takes a [`Read`] or a [`Write`], checks what its actor may do, and leaves committing to
//! its caller.
//!
//! The modules are layers, in this order, and each uses only those before it: [`store`], [`tables`], [`directory`],
//! [`books`], [`workflows`], [`reports`] and [`upkeep`]. The test `layers` keeps it so.

#![warn(unreachable_pub)]

#[macro_use]
pub mod store;
pub mod books;
pub mod directory;
pub mod reports;
pub mod tables;
pub mod upkeep;
pub mod workflows;

pub use store::bank::{Bank, Clock};
pub use store::centres::Centre;
pub use store::change::Change;
pub use store::entities::announcement::Audience;
pub use store::entities::brake::BrakeState;
pub use store::entities::credential::CredentialKind;
pub use store::entities::former_member::Departure;
pub use store::entities::import::ImportState;
pub use store::entities::join_request::JoinState;
pub use store::entities::mail::{MailPurpose, MailState};
pub use store::entities::provider::ClaimIs;
pub use store::entities::pull_back::PullBackState;
pub use store::entities::reservation::ReservationState;
pub use store::error::{Error, Result};
pub use store::person::Person;
pub use store::threads::{spawn_on_own_thread, with_remote_handle};
pub use store::transaction::{Caller, Read, Who, Write};
pub use upkeep::opening::Throwaway;
