//! A department or committee. Its name is that of its own account.

use bursar_domain::{CentreId, DepartmentId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "departments")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: DepartmentId,
    pub parent_id: Option<DepartmentId>,
    pub fiscal_year_start: i64,
    pub cost_centre: Option<String>,
    pub pace_margin: Option<bursar_domain::Share>,
    pub committee: Option<String>,
    pub former_parents: String,
    pub pull_back_rules: String,
}

complete_entity!(in centre);
