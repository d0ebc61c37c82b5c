//! Every project's storage, as of one day and one entry of the audit trail.

use bursar_domain::{CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "storage_summaries")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    pub starts_at: Instant,
    pub audit_id: i64,
    pub content: Vec<u8>,
}

complete_entity!(in centre);
