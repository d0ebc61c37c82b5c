//! The operator's links, sessions and tokens. They are in no centre.

use bursar_domain::Instant;
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "operator_keys")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub secret_hash: String,
    pub kind: String,
    pub expires_at: Instant,
}

complete_entity!();
