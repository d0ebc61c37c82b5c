//! A fileset, group, dataset or path that a report has had a row for.

use bursar_domain::storage::{Bytes, Counted};
use bursar_domain::{CentreId, DirectoryId, FilesystemId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "storage_directories")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: DirectoryId,
    pub filesystem_id: FilesystemId,
    pub name: String,
    pub name_key: String,
    /// Its id or mount point.
    pub alias: Option<String>,
    pub alias_key: Option<String>,
    pub kind: Option<Counted>,
    /// It has had rows that named a PI. Those are the whole project's use, so only one such directory counts at a time.
    pub is_pis_total: bool,
    pub first_at: Instant,
    /// The time of its latest snapshot, which gave the fields below.
    pub seen_at: Instant,
    pub bytes: Bytes,
    /// An admin has said that it was deleted at this later time.
    pub deleted_at: Option<Instant>,
    pub limits: Option<String>,
    pub users: Option<String>,
}

complete_entity!(in centre);
