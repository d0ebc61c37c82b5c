//! A former name of an account. No account has it now.

use bursar_domain::{AccountId, CentreId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "account_aliases")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name_key: String,
    pub account_id: AccountId,
}

complete_entity!(in centre);
