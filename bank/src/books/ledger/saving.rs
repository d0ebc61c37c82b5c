//! Storing the terms of an allocation.

use bursar_domain::books::Allocation;
use bursar_domain::{AllocationId, Name};
use bursar_macros::boxed;

use super::watching;
use crate::store::db::to_json;
use crate::store::entities::allocation;
use crate::{Result, Write};

/// Stores an allocation's terms, under a new id if it has none yet. Only a replay changes what it holds.
#[boxed]
pub(crate) async fn save_allocation(write: &Write, allocation: &Allocation) -> Result<AllocationId> {
    watching::touch(write, [allocation.account]).await?;
    let stored =
        write.select::<allocation::Entity>().where_eq(allocation::Column::Id, allocation.id).one().await?;
    let id = match &stored {
        Some(row) => row.id,
        None => AllocationId(write.next_id::<allocation::Entity>().await?),
    };
    let (remaining, spent) = stored.map(|row| (row.remaining, row.spent)).unwrap_or_default();
    let row = allocation::Model {
        centre_id: write.centre.id,
        id,
        name: allocation.key.clone(),
        name_key: Name::key_of(&allocation.key),
        account_id: allocation.account,
        currency: allocation.currency.clone(),
        amount: allocation.amount,
        starts_at: allocation.period.start,
        ends_at: allocation.period.end,
        kind: to_json(&allocation.kind)?,
        clusters: to_json(&allocation.clusters)?,
        parent_id: allocation.kind.parent(),
        remaining,
        spent,
    };
    write.save(row).await?;
    Ok(id)
}
