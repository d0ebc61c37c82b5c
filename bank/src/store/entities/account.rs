//! An account: what holds funds, and what a job names.

use bursar_domain::{AccountId, CentreId, DepartmentId, Instant, ProjectId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "accounts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: AccountId,
    pub name: String,
    pub name_key: String,
    pub project_id: Option<ProjectId>,
    pub department_id: Option<DepartmentId>,
    pub is_high_priority: bool,
    pub is_closed: bool,
    pub needs_review: bool,
    pub terms: String,
    pub next_closing_at: Option<Instant>,
}

complete_entity!(in centre);
