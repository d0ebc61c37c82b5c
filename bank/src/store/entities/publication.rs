//! A publication that a project lists. It has a DOI or a title.

use bursar_domain::{CentreId, Instant, ProjectId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "publications")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub project_id: ProjectId,
    pub doi: Option<String>,
    pub title: Option<String>,
    pub authors: Option<String>,
    pub journal: Option<String>,
    pub year: Option<i64>,
    /// Crossref is to be asked for what is missing, no earlier than this.
    pub look_up_at: Option<Instant>,
}

complete_entity!(in centre);
