//! A run's price in a currency other than SU.

use bursar_domain::{Amount, CentreId, Currency, RunId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "run_prices")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub run_id: RunId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub currency: Currency,
    pub price: Amount,
    pub refunded: Amount,
    pub charged: Amount,
}

complete_entity!(in centre);
