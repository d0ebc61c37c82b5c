//! What one invoice has billed of an account's month, before rounding.

use bursar_domain::{AccountId, Amount, CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "invoiced_usage")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub account_id: AccountId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub starts_at: Instant,
    #[sea_orm(primary_key, auto_increment = false)]
    pub invoice_id: i64,
    pub charged: Amount,
}

complete_entity!(in centre);
