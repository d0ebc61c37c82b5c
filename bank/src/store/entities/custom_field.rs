//! A field that a centre has added to its projects.

use bursar_domain::CentreId;
use bursar_domain::outcomes::FieldKind;
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "custom_fields")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub name: String,
    pub kind: FieldKind,
    pub choices: String,
    pub is_required: bool,
    pub is_private: bool,
}

complete_entity!(in centre);
