//! An entry of the audit trail. Only anonymising a person ever changes one.

use bursar_domain::{CentreId, Instant, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "audit")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub written_at: Instant,
    pub written_by: String,
    pub written_by_person_id: Option<PersonId>,
    pub subject: String,
    pub details: String,
    pub search_key: String,
}

complete_entity!(in centre);
