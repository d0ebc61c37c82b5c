//! An amount that was given back for a run.

use bursar_domain::{Amount, CentreId, Currency, Instant, PersonId, RunId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "refunds")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub run_id: RunId,
    pub currency: Currency,
    pub amount: Amount,
    pub reason: String,
    pub written_at: Instant,
    pub written_by_person_id: Option<PersonId>,
}

complete_entity!(in centre);
