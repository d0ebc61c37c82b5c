//! A project's description, field of science and last annual review.

use bursar_domain::{CentreId, Instant, ProjectId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "project_details")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub project_id: ProjectId,
    pub description: String,
    pub science: Option<String>,
    pub former_sciences: String,
    pub reviewed_at: Option<Instant>,
    pub reminded_at: Option<Instant>,
}

complete_entity!(in centre);
