//! A member who has reached a project's weekly limit, and the PI's answer.

use bursar_domain::{CentreId, Instant, PersonId, ProjectId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "brakes")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub project_id: ProjectId,
    pub state: BrakeState,
    /// From then on the row means nothing, and the next job that waits replaces it.
    pub ends_at: Instant,
    /// When a job was last seen to wait, to within some minutes.
    pub seen_at: Instant,
    pub asked_at: Option<Instant>,
    pub secret: Option<String>,
}

complete_entity!(in centre);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum BrakeState {
    /// A job has had to wait. The PI and managers have been emailed once `asked_at` is set.
    Waiting,
    Lifted,
    Kept,
}
