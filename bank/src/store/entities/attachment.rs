//! A file that is attached to a request.

use bursar_domain::{AttachmentId, CentreId, RequestId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "attachments")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: AttachmentId,
    pub request_id: RequestId,
    pub name: String,
    pub bytes: i64,
    pub content: Vec<u8>,
    pub pending: Option<String>,
}

complete_entity!(in centre);
