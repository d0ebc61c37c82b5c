//! A row of a log that an import could not read.

use bursar_domain::{CentreId, ImportId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "set_aside_rows")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub import_id: ImportId,
    pub file: String,
    pub line: i64,
    pub cause: String,
    pub content: String,
}

complete_entity!(in centre);
