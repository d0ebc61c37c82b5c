//! A reviewer's assignment, review or declared conflict.

use bursar_domain::{CentreId, Instant, PersonId, RequestId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "reviews")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub request_id: RequestId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    pub is_conflict: bool,
    pub opinion: Option<String>,
    pub due_at: Option<Instant>,
    pub is_reminded: bool,
}

complete_entity!(in centre);
