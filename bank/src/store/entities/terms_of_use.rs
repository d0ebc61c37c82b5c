//! One version of a centre's terms of use.

use bursar_domain::{CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "terms_of_use")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub version: String,
    pub text: String,
    pub required_from: Instant,
    pub is_withdrawn: bool,
}

complete_entity!(in centre);
