//! The hash of a name that anonymising erased, by which a log still finds the person.

use bursar_domain::{AccountId, CentreId, Instant, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "erased_names")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name_hash: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    pub account_id: Option<AccountId>,
    pub erased_at: Instant,
}

complete_entity!(in centre);
