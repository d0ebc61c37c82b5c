//! An entry of the ledger.

use bursar_domain::books::EntryKind;
use bursar_domain::{AllocationId, Amount, CentreId, Instant, PersonId};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "entries")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub kind: EntryKind,
    pub effective_at: Instant,
    pub from_place: String,
    pub from_allocation_id: Option<AllocationId>,
    pub to_place: String,
    pub to_allocation_id: Option<AllocationId>,
    pub amount: Amount,
    pub written_at: Instant,
    pub written_by: String,
    pub written_by_person_id: Option<PersonId>,
    pub reason: String,
}

complete_entity!(in centre);
