//! A project's quota from one day on. It ends early if a later row has the same key.

use bursar_domain::storage::Bytes;
use bursar_domain::{AccountId, CentreId, FilesystemId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "quotas")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name_key: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub starts_at: Instant,
    pub ends_at: Instant,
    /// Its key, as it was typed.
    pub name: String,
    pub account_id: AccountId,
    pub filesystem_id: FilesystemId,
    pub directory: Option<String>,
    pub directory_key: Option<String>,
    pub bytes: Bytes,
    pub files: Option<i64>,
    pub is_increase: bool,
}

complete_entity!(in centre);
