//! Allocations: how time reaches an account.

mod entity;
mod explain;
mod funder;
mod keys;
pub mod list;
mod movements;
mod pairs;
mod parts;
mod shares;

use bursar_domain::access::Scope;
use bursar_domain::books::{Allocation, Pot};
use bursar_domain::{AllocationId, Name, Period};
use sea_orm::ColumnTrait;

pub(crate) use explain::carried_into;
pub use explain::{Explanation, Outline, RecentUse, explain, history};
pub use funder::{Funder, Grant};
pub(crate) use keys::{anonymise_keys, opening_key, rename_own_keys, unused_key};
pub use keys::{find, fresh_key, is_key_taken};
pub use list::budgets;
pub(crate) use list::days_of;
pub use movements::{Movement, Side, move_funds};
pub(crate) use movements::{Past, Recorded, movements, net_moved};
pub(crate) use pairs::{quarters_to_come, sync_pair};
pub(crate) use parts::{close_of_day, free, free_to_pass_on, parts_below};
pub use shares::{half_life, schedule};

use crate::db::{from_json, to_json};
use crate::{Read, Result, Write, preview};
use entity::{Column, Entity, Model};

fn pot(row: Model) -> Result<Pot> {
    let allocation = Allocation {
        id: row.id,
        key: row.name,
        account: row.account_id,
        currency: row.currency,
        amount: row.amount,
        period: Period { start: row.starts_at, end: row.ends_at },
        kind: from_json(&row.kind)?,
        clusters: from_json(&row.clusters)?,
    };
    Ok(Pot { allocation, remaining: row.remaining, spent: row.spent })
}

/// The allocations in scope, each with the sum of all its entries, in the order in which they are spent.
pub(crate) async fn pots(read: &Read, scope: &Scope) -> Result<Vec<Pot>> {
    let query =
        sql!("SELECT * FROM allocations WHERE centre_id = ?", read.centre.id).within(scope, "account_id");
    let mut pots: Vec<Pot> = query.rows(read.db()).await?.into_iter().map(pot).collect::<Result<_>>()?;
    Pot::sort_for_spending(&mut pots);
    Ok(pots)
}

pub(crate) async fn allocations(read: &Read, scope: &Scope) -> Result<Vec<Allocation>> {
    Ok(pots(read, scope).await?.into_iter().map(|pot| pot.allocation).collect())
}

async fn with_key(read: &Read, key: &str) -> Result<Option<Allocation>> {
    let row = read.one_where::<Entity>(Column::NameKey.eq(Name::key_of(key))).await?;
    Ok(row.map(pot).transpose()?.map(|pot| pot.allocation))
}

pub(crate) async fn with_id(read: &Read, id: AllocationId) -> Result<Option<Allocation>> {
    Ok(read.one_where::<Entity>(Column::Id.eq(id)).await?.map(pot).transpose()?.map(|pot| pot.allocation))
}

/// Stores its terms, under a new id if it has none yet. Only a replay changes what it holds.
async fn save(write: &Write, allocation: &Allocation) -> Result<AllocationId> {
    preview::touch(write, [allocation.account]).await?;
    let stored = write.one_where::<Entity>(Column::Id.eq(allocation.id)).await?;
    let id = match &stored {
        Some(row) => row.id,
        None => AllocationId(write.next_id("allocations").await?),
    };
    let (remaining, spent) = stored.map(|row| (row.remaining, row.spent)).unwrap_or_default();
    let row = Model {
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

/// The id of an allocation that has not been stored.
const UNSAVED: AllocationId = AllocationId(0);
