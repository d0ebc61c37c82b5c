//! An invoice or credit note as it was issued. Its id is its number.

use bursar_domain::{AccountId, CentreId, Currency, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "invoices")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub payer_id: AccountId,
    pub currency: Currency,
    pub starts_at: Instant,
    pub ends_at: Instant,
    pub issued_at: Instant,
    pub content: String,
    /// A credit note has the number of the invoice that it cancels.
    pub cancels: Option<i64>,
}

complete_entity!(in centre);
