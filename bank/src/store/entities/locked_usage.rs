//! An account's charges on a locked day, as they stood when it was locked.

use bursar_domain::{AccountId, Amount, CentreId, Currency, DepartmentId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "locked_usage")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub account_id: AccountId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub currency: Currency,
    #[sea_orm(primary_key, auto_increment = false)]
    pub starts_at: Instant,
    #[sea_orm(primary_key, auto_increment = false)]
    pub is_adjustment: bool,
    pub department_id: Option<DepartmentId>,
    pub charged: Amount,
    /// How much of the charge was billed to fund codes.
    pub billed: Amount,
}

complete_entity!(in centre);
