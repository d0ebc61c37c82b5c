//! A centre, which is a tenant.

use bursar_domain::{CentreId, Instant, Share};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "centres")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: CentreId,
    pub slug: String,
    pub name: String,
    pub time_zone: String,
    pub pace_margin: Share,
    pub policy: String,
    pub purposes: String,
    pub closed_through: Instant,
    pub packed_through: i64,
    pub run_revisions: i64,
    pub holds_mail: bool,
    pub is_suspended: bool,
    pub verified_at: Option<Instant>,
    pub differences: Option<i64>,
    pub branding: String,
    pub awaits_first_admin: bool,
    pub billing: String,
    pub recurring: String,
    pub invoices_from: Option<Instant>,
    pub next_departure_at: Option<Instant>,
}

complete_entity!();

/// A transaction's queries of this table find only its own centre.
impl crate::store::db::InCentre for Entity {
    const CENTRE: Column = Column::Id;
}
