//! The idempotency key of a form or call that has been carried out.

use bursar_domain::{CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "form_keys")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub form_key: String,
    pub call_hash: String,
    pub made_id: Option<String>,
    pub used_at: Instant,
}

complete_entity!(in centre);
