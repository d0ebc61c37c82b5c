//! An alert, from when it began until it was cleared.

use bursar_domain::alerts::Kind;
use bursar_domain::pace::Span;
use bursar_domain::{AccountId, AlertId, Amount, CentreId, Instant, PersonId, Share};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "alerts")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: AlertId,
    /// Tells it from all other alerts that can be active at once.
    pub topic: String,
    pub kind: Kind,
    pub account_id: Option<AccountId>,
    pub person_id: Option<PersonId>,
    pub span: Option<Span>,
    pub began_at: Instant,
    pub period_ends_at: Instant,
    pub granted: Option<Amount>,
    /// It counts up each time the alert gets markedly worse. The next four fields are of that moment.
    pub level: i64,
    pub raised_at: Instant,
    pub severity: i64,
    pub used: Option<Share>,
    pub elapsed: Option<Share>,
    /// Its cause is no longer met, but has not fallen far enough for it to be cleared.
    pub is_lingering: bool,
    pub cleared_at: Option<Instant>,
}

complete_entity!(in centre);
