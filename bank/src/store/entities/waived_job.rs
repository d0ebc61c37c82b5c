//! A job that ran only because its cluster warns or observes.

use bursar_domain::{CentreId, ClusterId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "waived_jobs")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub cluster_id: ClusterId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub job_id: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub submitted_at: Instant,
    pub started_at: Instant,
    pub username: String,
    pub decision: String,
    pub reason: String,
}

complete_entity!(in centre);
