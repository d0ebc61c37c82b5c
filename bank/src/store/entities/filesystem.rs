//! A file system on which projects have storage.

use bursar_domain::{CentreId, FilesystemId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "filesystems")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: FilesystemId,
    pub name: String,
    pub terms: String,
}

complete_entity!(in centre);
