//! A queue of a cluster.

use bursar_domain::{CentreId, ClusterId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "queues")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub cluster_id: ClusterId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name_key: String,
    pub name: String,
    pub max_seconds: Option<i64>,
    pub high_priority_only: bool,
    pub access: String,
    pub gpu_type: String,
}

complete_entity!(in centre);
