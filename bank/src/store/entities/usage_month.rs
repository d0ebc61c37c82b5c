//! The sums of one person's runs on an account that started in one month.

use bursar_domain::{AccountId, Amount, CentreId, Currency, Instant, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "usage_months")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub account_id: AccountId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub starts_at: Instant,
    #[sea_orm(primary_key, auto_increment = false)]
    pub currency: Currency,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    pub runs: i64,
    pub core_seconds: i64,
    pub gpu_seconds: i64,
    pub charged: Amount,
}

complete_entity!(in centre);
