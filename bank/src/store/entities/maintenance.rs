//! A time during which a cluster runs no jobs.

use bursar_domain::{CentreId, ClusterId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "maintenance")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub cluster_id: ClusterId,
    pub title: String,
    pub starts_at: Instant,
    pub ends_at: Instant,
}

complete_entity!(in centre);
