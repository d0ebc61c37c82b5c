use bursar_domain::{AccountId, AlertId, CentreId, Currency, Instant, Share};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "alerts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: AlertId,
    pub account_id: AccountId,
    pub currency: Currency,
    pub kind: String,
    pub span: bursar_domain::pace::Span,
    pub began_at: Instant,
    pub period_ends_at: Instant,
    pub level: i64,
    pub told_lead: Share,
    pub cleared_at: Option<Instant>,
}

complete_entity!(in centre);
