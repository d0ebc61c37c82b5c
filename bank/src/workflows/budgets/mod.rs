//! An officer's work: what has become of a department's budgets, and passing them on by project and quarter.

mod apply;
mod fill;
mod grid;
mod next_year;
mod parts;
mod reading;

use bursar_domain::books::{Allocation, Pot};
use bursar_domain::{AllocationId, Amount, Instant, Name};
use bursar_macros::{boxed, use_case};

pub use apply::{GridChangeRow, apply};
pub use fill::{Fill, fill};
pub use grid::{CellEdit, Grid, GridQuarter, GridRow, grid};
pub use next_year::{NextYearRow, open_year};
pub use parts::{may_change, move_part, set_at_end, take_back};
pub use reading::{ParsedSheet, read_sheet};

use crate::books::{allocations, funding, ledger};
use crate::directory::accounts::Account;
use crate::{Error, Read, Result};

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
        let free = if has_ended { Amount::ZERO } else { funding::free(read, &pot).await? };
        let spent = Amount::sum(parts.iter().map(|part| part.spent))?;
        budgets.push(Budget { allocation: pot.allocation, received, passed_on, spent, free });
    }
    Ok(budgets)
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
