//! The `bursar` program: commands, the HTTP server, background work and mail. This library is
//! here for the program's own tests, and is no interface for others.

#![doc(hidden)]
// All printing goes through `terminal`.
#![warn(clippy::print_stderr, clippy::print_stdout)]

mod agent;
pub mod background;
pub mod cli;
mod commands;
pub mod crossref;
pub mod demo;
pub mod http;
mod ldap_syncer;
mod mail;
mod mail_sender;
mod program;
mod remote;
mod settings;
mod terminal;
mod users;

pub use program::run;
