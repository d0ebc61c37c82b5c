//! What a cluster's scheduler last said of itself.

use bursar_domain::{CentreId, ClusterId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "scheduler_reports")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub cluster_id: ClusterId,
    pub reported_at: Instant,
    pub places_reservations: bool,
    pub checked_at: Option<Instant>,
    /// Only the pages of this version are complete.
    pub queue_version: i64,
    pub checks: Vec<u8>,
    pub demand: Vec<u8>,
}

complete_entity!(in centre);
