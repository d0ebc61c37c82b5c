//! A sign-in link or an API token, by the hash of its secret.

use bursar_domain::{CentreId, ClusterId, FilesystemId, Instant, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "credentials")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub secret_hash: String,
    pub kind: CredentialKind,
    pub person_id: Option<PersonId>,
    pub cluster_id: Option<ClusterId>,
    pub label: Option<String>,
    pub created_at: Instant,
    pub expires_at: Instant,
    pub filesystem_id: Option<FilesystemId>,
}

complete_entity!(in centre);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum CredentialKind {
    PrintedLink,
    MailedLink,
    Invitation,
    /// A personal token that only reads.
    Read,
    Write,
    Scheduler,
    /// It reads as whichever Unix user a login node says is asking.
    Login,
    /// It loads the snapshots of one file system, and does nothing else.
    Storage,
}

impl CredentialKind {
    pub(crate) const LINKS: [Self; 3] = [Self::PrintedLink, Self::MailedLink, Self::Invitation];
}
