//! Storing the terms of an allocation.

use std::collections::HashMap;

use bursar_domain::books::Allocation;
use bursar_domain::{AllocationId, Amount, Name};
use bursar_macros::boxed;

use super::watching;
use crate::store::db::to_json;
use crate::store::entities::allocation;
use crate::{Result, Write};

/// Stores an allocation's terms, under a new id if it has none yet. Only a replay changes what it holds.
#[boxed]
pub(crate) async fn save_allocation(write: &Write, allocation: &Allocation) -> Result<AllocationId> {
    Ok(save_allocations(write, std::slice::from_ref(allocation)).await?[0])
}

#[boxed]
pub(super) async fn save_allocations(write: &Write, all: &[Allocation]) -> Result<Vec<AllocationId>> {
    use allocation::Column::{Id, Remaining, Spent};
    watching::touch(write, all.iter().map(|each| each.account)).await?;
    let stored = write.select::<allocation::Entity>().where_in(Id, all.iter().map(|each| each.id));
    let stored: Vec<(AllocationId, Amount, Amount)> = stored.values([Id, Remaining, Spent]).await?;
    let stored: HashMap<_, _> = stored.into_iter().map(|sums| (sums.0, sums)).collect();
    let (mut next_id, mut rows) = (write.next_id::<allocation::Entity>().await?, Vec::new());
    for allocation in all {
        let (id, remaining, spent) = stored.get(&allocation.id).copied().unwrap_or_else(|| {
            next_id += 1;
            (AllocationId(next_id - 1), Amount::ZERO, Amount::ZERO)
        });
        rows.push(allocation::Model {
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
            is_unlimited: allocation.is_unlimited,
            is_subsidy: allocation.is_subsidy,
        });
    }
    let ids = rows.iter().map(|row| row.id).collect();
    write.save_all(rows).await.map(|()| ids)
}
