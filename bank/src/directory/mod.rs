//! Who and what is in a centre: accounts, people, departments, projects, clusters and credentials.

pub mod accounts;
pub mod clusters;
pub mod committees;
pub mod credentials;
pub mod currencies;
pub mod departments;
pub mod filesystems;
pub mod ldap;
pub mod outcomes;
pub mod people;
pub mod projects;
pub mod providers;
