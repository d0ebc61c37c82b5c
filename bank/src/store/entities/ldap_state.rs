//! Whether a centre's Unix groups are kept, and how the last sync with its LDAP directory went.

use bursar_domain::{CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "ldap_states")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    pub keeps_groups: bool,
    /// How often an admin has asked for a sync at once.
    pub syncs_asked: i64,
    pub tried_at: Option<Instant>,
    pub succeeded_at: Option<Instant>,
    pub failure: Option<String>,
    pub changed_at: Option<Instant>,
    pub last_changes: Option<String>,
    pub problems: String,
}

complete_entity!(in centre);
