//! What a centre asks of its PIs about their research.

use bursar_domain::CentreId;
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "outcome_settings")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    pub is_on: bool,
    pub sciences: String,
    pub first_review_due: Option<String>,
    pub review_blocks_requests: bool,
}

complete_entity!(in centre);
