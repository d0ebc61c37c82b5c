//! The schema, for SQLite and PostgreSQL alike. A released migration is never edited.

pub mod dialect;
pub mod folded_accounts;
mod m0001_foundation;
mod m0002_corrections;
mod m0003_branding;
mod m0004_first_admin;
mod m0005_billing;
mod m0006_schedulers;
mod m0007_running_sums;
mod m0008_long_changes;
mod m0009_summaries;
mod m0010_gpu_types;
mod m0011_forecasts;
mod m0012_storage;
mod m0013_members;
mod m0014_outcomes;
mod name_keys;
mod upgrade;

pub use sea_orm_migration::{MigrationName, MigrationTrait, MigratorTrait, SchemaManager};
pub use upgrade::{Schema, inspect, upgrade};

pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(m0001_foundation::Migration),
            Box::new(m0002_corrections::Migration),
            Box::new(m0003_branding::Migration),
            Box::new(m0004_first_admin::Migration),
            Box::new(m0005_billing::Migration),
            Box::new(m0006_schedulers::Migration),
            Box::new(m0007_running_sums::Migration),
            Box::new(m0008_long_changes::Migration),
            Box::new(m0009_summaries::Migration),
            Box::new(m0010_gpu_types::Migration),
            Box::new(m0011_forecasts::Migration),
            Box::new(m0012_storage::Migration),
            Box::new(m0013_members::Migration),
            Box::new(m0014_outcomes::Migration),
        ]
    }
}
