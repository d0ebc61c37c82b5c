//! What statistics need of an account's runs of one month. It can be made again from the runs.

use bursar_domain::{AccountId, CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "run_packs")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub account_id: AccountId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub starts_at: Instant,
    pub content: Vec<u8>,
}

complete_entity!(in centre);
