//! The highest id that a table has ever had in a centre.

use bursar_domain::CentreId;
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "last_ids")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub table_name: String,
    pub last_id: i64,
}

complete_entity!(in centre);
