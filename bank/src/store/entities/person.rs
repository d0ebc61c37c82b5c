//! A person. No row is ever deleted, so an id never comes to mean someone else.

use bursar_domain::{AccountId, CentreId, Instant, PersonId, ProjectId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "people")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: PersonId,
    pub username: String,
    pub name_key: String,
    pub full_name: Option<String>,
    pub full_name_key: Option<String>,
    pub email: Option<String>,
    pub default_account_id: Option<AccountId>,
    pub is_admin: bool,
    pub needs_review: bool,
    pub is_removed: bool,
    pub merged_into_id: Option<PersonId>,
    pub sponsor_id: Option<ProjectId>,
    pub session_epoch: i64,
    pub known_since: Instant,
}

complete_entity!(in centre);
