//! An allocation, with the sums of its entries.

use bursar_domain::{AccountId, AllocationId, Amount, CentreId, Currency, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "allocations")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: AllocationId,
    pub name: String,
    pub name_key: String,
    pub account_id: AccountId,
    pub currency: Currency,
    pub amount: Amount,
    pub starts_at: Instant,
    pub ends_at: Instant,
    pub kind: String,
    pub clusters: String,
    pub parent_id: Option<AllocationId>,
    pub remaining: Amount,
    pub spent: Amount,
    pub is_unlimited: bool,
    pub is_subsidy: bool,
}

complete_entity!(in centre);
