//! A background task that has failed, until its next success.

use bursar_domain::{CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "task_failures")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub task: String,
    pub first_failed_at: Instant,
    pub last_failed_at: Instant,
    pub error: String,
}

complete_entity!(in centre);
