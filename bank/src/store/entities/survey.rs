//! What scoring a cluster's queue needs from history. It is worked out again every few minutes.

use bursar_domain::{CentreId, ClusterId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "surveys")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub cluster_id: ClusterId,
    pub content: String,
}

complete_entity!(in centre);
