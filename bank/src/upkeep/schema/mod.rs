//! The schema as the entities describe it, for the operations that must have a rule for each table or foreign key.

mod reference;
mod tables;

pub(crate) use reference::{OnRemoval, Reference};
pub use tables::{ColumnSchema, TableSchema, tables};
