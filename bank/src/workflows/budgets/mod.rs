//! An officer's work: what has become of a department's budgets, and passing them on by project and quarter.

mod apply;
mod fill;
mod grid;
mod next_year;
mod parts;
mod reading;

use bursar_domain::books::{Allocation, Pot};
use bursar_domain::{AllocationId, Amount, Currency, Instant, Name, Share};
use bursar_macros::{boxed, use_case};
use rust_decimal::Decimal;

pub use apply::{GridChangeRow, apply};
pub use fill::{Fill, fill};
pub use grid::{CellEdit, Grid, GridQuarter, GridRow, grid};
pub use next_year::{NextYearRow, open_year};
pub use parts::{may_change, move_part, set_at_end, take_back};
pub use reading::{ParsedSheet, read_sheet};

use crate::books::{allocations, funding, ledger};
use crate::directory::accounts::Account;
use crate::{Error, Read, Result, Write};

/// Formats an amount for a cell of the grid, where 0 is empty.
pub fn cell_text(amount: bursar_domain::Amount) -> String {
    if amount == bursar_domain::Amount::ZERO { String::new() } else { bursar_domain::grouped(amount.exact()) }
}

pub struct Budget {
    pub allocation: Allocation,
    pub received: Amount,
    /// What has been passed on is net of what has come back.
    pub passed_on: Amount,
    /// What the jobs of the budget's parts have spent, at any depth.
    pub spent: Amount,
    /// What may still be passed on includes any overbooking.
    pub free: Amount,
}

/// Returns the current budgets, then those to come, then those that have ended, the latest first.
#[use_case]
pub async fn budgets(read: &Read, account: &Account) -> Result<Vec<Budget>> {
    let mut budgets = Vec::new();
    for pot in own_pots(read, account).await? {
        let (own, parts) = (pot.allocation.id, funding::parts_below(read, vec![pot.allocation.id]).await?);
        let is_part = |id: Option<AllocationId>| parts.iter().any(|part| Some(part.allocation.id) == id);
        let (mut received, mut passed_on) = (Amount::ZERO, Amount::ZERO);
        for entry in ledger::posted_since(read, vec![own], Instant::EARLIEST).await? {
            let is_gain = entry.to.allocation() == Some(own);
            let (other, gain) =
                if is_gain { (entry.from, entry.amount) } else { (entry.to, entry.amount.negated()?) };
            if is_part(other.allocation()) {
                passed_on = passed_on.minus(gain)?;
            } else if entry.effective_at < pot.allocation.period.end {
                received = received.plus(gain)?;
            }
        }
        let has_ended = pot.allocation.period.end <= read.now;
        let overbooked = account.terms.overbooked(&pot.allocation)?;
        let free =
            if has_ended { Amount::ZERO } else { funding::free(read, &pot).await?.plus(overbooked)? };
        let spent = Amount::sum(parts.iter().map(|part| part.spent))?;
        budgets.push(Budget { allocation: pot.allocation, received, passed_on, spent, free });
    }
    Ok(budgets)
}

/// The share of a committee's awards in a currency that was used, among those that have ended.
#[use_case]
pub async fn past_use(read: &Read, committee: &Account, currency: &Currency) -> Result<Option<Share>> {
    let pools =
        own_pots(read, committee).await?.into_iter().filter(|pot| pot.allocation.currency == *currency);
    let pools = Vec::from_iter(pools.map(|pot| pot.allocation.id));
    let mut ended = funding::parts_below(read, pools.clone()).await?;
    ended.retain(|Pot { allocation: own, .. }| own.period.end <= read.now && !own.is_cancelled());
    let awards =
        ended.iter().filter(|pot| pot.allocation.kind.parent().is_some_and(|parent| pools.contains(&parent)));
    let awarded = Amount::sum(awards.map(|pot| pot.allocation.amount))?;
    Ok(Share::of(Amount::sum(ended.iter().map(|pot| pot.spent))?.steps(), awarded.steps()))
}

/// Sets the factor by which a pool that has not ended may be overbooked, and returns the pool.
#[use_case]
pub async fn overbook(write: &Write, committee: &Account, key: &str, factor: Decimal) -> Result<Allocation> {
    let pool = find_budget(write, committee, Some(key)).await?.ok_or_else(Error::no_such_page)?.allocation;
    if pool.period.end <= write.now {
        return Err(Error::Conflict(format!("the pool {} has ended", pool.key)));
    }
    let mut funder = funding::Funder::new(write);
    funder.overbook(&pool, factor).await?;
    funder.finish("a pool's overbooking was changed").await.map(|()| pool)
}

async fn own_pots(read: &Read, account: &Account) -> Result<Vec<Pot>> {
    let mut pots = allocations::pots(read, &read.scope().narrowed_to([account.id])).await?;
    pots.retain(|pot| account.holder.passes_funds_on() && !pot.allocation.is_cancelled());
    pots.sort_by_key(|Pot { allocation: each, .. }| {
        (
            each.period.end <= read.now,
            !each.in_force(read.now),
            each.period.end.seconds_since(read.now).abs(),
            !each.currency.is_su(),
        )
    });
    Ok(pots)
}

/// Returns the budget with the key, or else the first of [`budgets`].
#[boxed]
pub(crate) async fn find_budget(read: &Read, account: &Account, key: Option<&str>) -> Result<Option<Pot>> {
    let is_meant = |pot: &Pot| key.is_none_or(|key| Name::key_of(key) == Name::key_of(&pot.allocation.key));
    match (own_pots(read, account).await?.into_iter().find(is_meant), key) {
        (None, Some(key)) => Err(Error::no_such("budget", key)),
        (found, _) => Ok(found),
    }
}
