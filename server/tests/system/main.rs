//! The use cases, the router and the program together. Each test has a database of its own: SQLite,
//! or PostgreSQL when `BURSAR_TEST_POSTGRES_URL` names a server.

#![allow(clippy::unwrap_used)]

mod admin;
mod admission;
mod adoption;
mod alerts;
mod amendments;
mod anonymising;
mod api;
mod billing;
mod browser;
mod budgets;
mod centre_files;
mod clock;
mod commands;
mod demo;
mod editing;
mod every_route;
mod exports;
mod figures;
mod funding;
mod imported_projects;
mod imports;
mod layers;
mod ledger;
mod log_files;
mod mail;
mod members;
mod openapi;
mod order;
mod portal;
mod portal_funds;
mod previews;
mod priority;
mod releases;
mod removals;
mod requests;
mod reservations;
mod runs;
mod safety;
mod schedulers;
mod schema;
mod sheets;
mod sign_in;
mod simulation;
mod site;
mod stats;
mod tasks;
mod tenancy;
mod upgrades;
mod upkeep;
mod users;
mod verdicts;
