use bursar_domain::{CentreId, Instant, Share};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "centres")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: CentreId,
    pub slug: String,
    pub name: String,
    pub time_zone: String,
    pub pace_margin: Option<Share>,
    pub policy: String,
    pub closed_through: Instant,
}

complete_entity!();
