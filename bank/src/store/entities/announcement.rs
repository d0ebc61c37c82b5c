//! An announcement.

use bursar_domain::{CentreId, ClusterId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "announcements")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub title: String,
    pub text: String,
    pub audience: Audience,
    pub cluster_id: Option<ClusterId>,
    pub starts_at: Instant,
    pub ends_at: Instant,
    pub is_emailed: bool,
    /// Its readers have been found, and their emails written.
    pub is_sent: bool,
}

complete_entity!(in centre);

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    sea_orm::DeriveValueType,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum Audience {
    Everyone,
    Pis,
    Cluster,
}
