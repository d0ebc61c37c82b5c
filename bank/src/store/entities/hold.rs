//! The funds that are reserved, in one currency, for a run that has not been reported as ended.

use bursar_domain::{AccountId, Amount, CentreId, ClusterId, Currency, HoldId, Instant, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "holds")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: HoldId,
    pub cluster_id: ClusterId,
    pub account_id: AccountId,
    pub person_id: PersonId,
    pub job_id: String,
    pub raw_job_id: Option<String>,
    pub submitted_at: Instant,
    pub attempt: Option<i64>,
    pub started_at: Instant,
    pub day: Instant,
    pub currency: Currency,
    pub amount: Amount,
    pub expires_at: Instant,
    pub is_lost: bool,
}

complete_entity!(in centre);
