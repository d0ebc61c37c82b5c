//! The use cases, the router and the program together. Each test has a database of its own: SQLite,
//! or PostgreSQL when `BURSAR_TEST_POSTGRES_URL` names a server.

#![allow(clippy::unwrap_used)]

mod admission;
mod alerts;
mod api;
mod browser;
mod centre_files;
mod commands;
mod demo;
mod funding;
mod ledger;
mod order;
mod portal;
mod portal_funds;
mod runs;
mod site;
mod tenancy;
