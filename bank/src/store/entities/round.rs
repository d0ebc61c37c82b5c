//! A committee's round of requests.

use bursar_domain::{AccountId, AllocationId, CentreId, Instant, RoundId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "rounds")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: RoundId,
    pub committee_account_id: AccountId,
    pub name: String,
    pub name_key: String,
    pub pool_id: AllocationId,
    pub opens_at: Instant,
    pub closes_at: Instant,
    pub reviews_due_at: Instant,
    pub other_pool_ids: String,
}

complete_entity!(in centre);
