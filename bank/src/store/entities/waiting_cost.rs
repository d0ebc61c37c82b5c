//! What one member's waiting jobs on a cluster could cost an account, at their time limits.

use bursar_domain::{AccountId, Amount, CentreId, ClusterId, Currency, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "waiting_costs")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub account_id: AccountId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub cluster_id: ClusterId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub currency: Currency,
    pub jobs: i64,
    pub amount: Amount,
    /// The part of the amount that is not blocked, and fits the member's cap and weekly limit.
    pub startable: Amount,
}

complete_entity!(in centre);
