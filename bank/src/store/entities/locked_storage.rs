//! A line about storage in a locked month's statement.

use bursar_domain::{AccountId, Amount, CentreId, Currency, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "locked_storage")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub account_id: AccountId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub starts_at: Instant,
    #[sea_orm(primary_key, auto_increment = false)]
    pub line: i64,
    /// It corrects the months that were locked before this one.
    pub is_adjustment: bool,
    pub payer_id: AccountId,
    /// The file system's name.
    pub item: String,
    pub currency: Currency,
    pub quantity: Amount,
    pub amount: Amount,
}

complete_entity!(in centre);
