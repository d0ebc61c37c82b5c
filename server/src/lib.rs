//! The `bursar` program: commands, the HTTP server, background work and mail. This library is
//! here for the program's own tests, and is no interface for others.

#![doc(hidden)]
// All printing goes through `terminal`.
#![warn(clippy::print_stderr, clippy::print_stdout)]

mod agent;
pub mod background;
pub mod cli;
pub mod commands;
mod courier;
pub mod demo;
pub mod http;
mod mail;
mod remote;
mod settings;
pub mod terminal;
mod users;
