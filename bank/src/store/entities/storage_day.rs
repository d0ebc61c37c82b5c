//! What a file system's snapshots of one day add up to.

use bursar_domain::storage::Bytes;
use bursar_domain::{CentreId, FilesystemId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "storage_days")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub filesystem_id: FilesystemId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub starts_at: Instant,
    pub directories: i64,
    pub bytes: Bytes,
}

complete_entity!(in centre);
