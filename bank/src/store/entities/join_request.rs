//! A person's latest request to join a project.

use bursar_domain::{CentreId, Instant, PersonId, ProjectId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "join_requests")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub project_id: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    pub state: JoinState,
    pub reason: String,
    pub asked_at: Instant,
    pub secret: String,
    pub answered_at: Option<Instant>,
    pub note: Option<String>,
}

complete_entity!(in centre);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum JoinState {
    Waiting,
    Approved,
    Declined,
    Withdrawn,
}
