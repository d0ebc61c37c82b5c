//! The schema, for SQLite and PostgreSQL alike. A released migration is never edited.

mod dialect;
mod m0001_foundation;
mod m0002_corrections;

use sea_orm_migration::MigrationTrait;
pub use sea_orm_migration::MigratorTrait;

pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![Box::new(m0001_foundation::Migration), Box::new(m0002_corrections::Migration)]
    }
}
