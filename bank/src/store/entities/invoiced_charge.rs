//! What one line of an invoice has billed of an account's month.

use bursar_domain::{AccountId, Amount, CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "invoiced_charges")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub invoice_id: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub line: i64,
    pub account_id: AccountId,
    pub starts_at: Instant,
    /// There is a bit for each day of the month that was the payer's.
    pub days: i64,
    pub fund_code: Option<String>,
    pub item: String,
    pub unit_price: String,
    pub quantity: Amount,
    /// Version 0.1.0 did not round this.
    pub amount: Amount,
}

complete_entity!(in centre);
