//! A cluster.

use bursar_domain::{CentreId, ClusterId, GpuCounts, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "clusters")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ClusterId,
    pub name: String,
    pub name_key: String,
    pub cores: Option<i64>,
    pub capacity: String,
    pub time_zone: Option<String>,
    pub rules: String,
    pub scheduling: String,
    pub feed_key: String,
    pub last_run_ended_at: Option<Instant>,
    pub heard_at: Option<Instant>,
    pub synced_at: Option<Instant>,
    pub longest_run_seconds: i64,
    pub gpus: GpuCounts,
    pub gpu_capacity: String,
    pub has_gpu_jobs: bool,
    pub has_use_figures: bool,
}

complete_entity!(in centre);
