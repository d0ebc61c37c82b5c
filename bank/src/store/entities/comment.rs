//! A comment on a request.

use bursar_domain::{CentreId, Instant, PersonId, RequestId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "comments")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub request_id: RequestId,
    pub author_id: PersonId,
    pub voice: AuthorRole,
    pub body: String,
    pub written_at: Instant,
}

complete_entity!(in centre);

/// Who wrote a comment, and so who may read it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum AuthorRole {
    Applicant,
    ToApplicant,
    Internal,
}
