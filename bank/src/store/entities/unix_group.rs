//! A group in LDAP that Bursar keeps for a project, or once kept.

use bursar_domain::{CentreId, ProjectId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "unix_groups")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub project_id: ProjectId,
    pub name: String,
    pub gid: Option<i64>,
    pub is_adopted: bool,
    /// Those who have never been members of the project are removed from the group too.
    pub removes_others: bool,
    pub is_released: bool,
}

complete_entity!(in centre);
