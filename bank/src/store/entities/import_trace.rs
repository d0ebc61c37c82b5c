//! What undoing one chunk of an import needs.

use bursar_domain::{CentreId, ImportId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "import_traces")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub import_id: ImportId,
    pub runs: String,
    pub earlier: String,
    pub losers: String,
    pub pieces: String,
}

complete_entity!(in centre);
