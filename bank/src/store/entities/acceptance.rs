//! That a person has accepted a version of the terms of use, or has been asked to.

use bursar_domain::{CentreId, Instant, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "acceptances")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub terms_id: i64,
    pub accepted_at: Option<Instant>,
}

complete_entity!(in centre);
