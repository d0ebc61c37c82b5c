//! What the last ColdFront dump said of one thing, and what Bursar made of it.

use bursar_domain::CentreId;
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "adopted_records")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub key_hash: String,
    pub content_hash: String,
    /// The number of its project in ColdFront.
    pub source_project: Option<i64>,
    pub made: String,
}

complete_entity!(in centre);
