//! A deposit, withdrawal or transfer, which a replay takes as given. A side with no allocation is the centre.

use bursar_domain::books::EntryKind;
use bursar_domain::{AllocationId, Amount, CentreId, Instant};
use sea_orm::entity::prelude::*;

#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "movements")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: i64,
    pub kind: EntryKind,
    pub effective_at: Instant,
    pub from_allocation_id: Option<AllocationId>,
    pub to_allocation_id: Option<AllocationId>,
    pub amount: Amount,
    pub reason: String,
}

complete_entity!(in centre);
