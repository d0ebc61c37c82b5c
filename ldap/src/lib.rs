//! Talks to a centre's LDAP directory: looks people up, reads the groups that projects follow, and keeps their Unix groups.
//!
//! No transaction of the bank is open while the directory is asked, so one that is slow or down delays nothing else.
#![warn(unreachable_pub)]

mod connection;
mod followed;
mod groups;
mod people;
mod plan;
mod settings;
mod sync;

pub use settings::{Directories, Directory, DirectorySettings};
