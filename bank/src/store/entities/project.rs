//! A project. A personal account belongs to a project of one.

use bursar_domain::{CentreId, DepartmentId, Instant, ProjectId, Share};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "projects")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ProjectId,
    pub title: Option<String>,
    pub pace_margin: Option<Share>,
    pub is_personal: bool,
    pub is_class: bool,
    pub caps: String,
    pub former_departments: String,
    pub proposed_department_id: Option<DepartmentId>,
    pub created_at: Option<Instant>,
    pub closed_at: Option<Instant>,
    pub brake_percent: Option<i64>,
    /// The times for which it was closed before it was reopened, in JSON. No storage is billed for them.
    pub closures: String,
    /// Its earlier names, each with the time at which it ended, in JSON.
    pub former_names: String,
    /// The end of a class's term, if someone has set it.
    pub term_ends_at: Option<Instant>,
    pub is_unlisted: bool,
    pub join_secret: Option<String>,
    /// The group in LDAP whose members are the project's.
    pub followed_group: Option<String>,
}

complete_entity!(in centre);
