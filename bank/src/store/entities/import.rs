//! An import of scheduler logs.

use bursar_domain::{CentreId, ClusterId, ImportId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "imports")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: ImportId,
    pub cluster_id: ClusterId,
    pub name: String,
    pub state: ImportState,
    pub started_at: Instant,
    pub updated_at: Instant,
    pub percent: i64,
    pub summary: String,
    pub problem: Option<String>,
}

complete_entity!(in centre);

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum ImportState {
    Running,
    Done,
    Failed,
    Interrupted,
    Previewed,
    Undone,
}
