//! An account that a cluster's scheduler has, by its name.

use bursar_domain::{CentreId, ClusterId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "scheduler_accounts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name_key: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub cluster_id: ClusterId,
    /// Bursar made the account, or an admin adopted it.
    pub is_managed: bool,
    /// An admin has chosen to leave the account to the site.
    pub is_given_back: bool,
}

complete_entity!(in centre);
