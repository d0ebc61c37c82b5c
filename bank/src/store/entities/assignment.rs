//! What PBS gave a job that got more than it asked for.

use bursar_domain::{CentreId, ClusterId, ImportId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "assignments")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub job_id: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub started_at: Instant,
    #[sea_orm(primary_key, auto_increment = false)]
    pub import_id: ImportId,
    pub cluster_id: ClusterId,
    pub cores: i64,
    pub gpus: i64,
    pub asked_cores: i64,
    pub asked_gpus: i64,
}

complete_entity!(in centre);
