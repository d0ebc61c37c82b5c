//! A person's role in a project.

use bursar_domain::access::Role;
use bursar_domain::{CentreId, Instant, PersonId, ProjectId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "members")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub project_id: ProjectId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub person_id: PersonId,
    pub role: Role,
    /// The end of their last day. The row is deleted by the first transaction after that.
    pub ends_at: Option<Instant>,
    /// Someone chose that end, or chose that there is none. Otherwise a student's is the term's.
    pub is_end_own: bool,
    /// The end of which they have been reminded.
    pub reminded_of: Option<Instant>,
    /// They were in the group that the project follows, and leave when they leave that.
    pub is_from_group: bool,
}

complete_entity!(in centre);
