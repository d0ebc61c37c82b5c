//! A locking of the books. A later entry that is dated before its end is a prior-period adjustment.

use bursar_domain::{CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "locks")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub ends_at: Instant,
    pub last_entry_id: i64,
    pub locked_at: Instant,
    pub balances: String,
    pub last_run_id: Option<i64>,
    pub last_refund_id: Option<i64>,
}

complete_entity!(in centre);
