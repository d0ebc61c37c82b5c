//! What became of each allocation that a project has had.

use std::collections::BTreeMap;

use bursar_domain::books::{EntryKind, Kind, Pot, net_change};
use bursar_domain::{AllocationId, Amount, Instant};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::{allocations, ledger};
use crate::directory::accounts::Account;
use crate::tables::table::Link;
use crate::tables::{Linked, Quantity, Report, Row};
use crate::{Read, Result};

/// An allocation, and what became of its funds.
#[derive(Row)]
pub struct AllocationHistoryRow {
    #[row("Allocation", allocation)]
    pub key: String,
    #[row("State")]
    pub state: &'static str,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Date,
    #[row("Allocated")]
    pub granted: Quantity,
    #[row("Used")]
    pub used: Linked<Quantity>,
    #[row("Moved in or out")]
    pub moved: Quantity,
    #[row("Left")]
    pub left: Quantity,
    /// The amount that expired unused.
    #[row("Expired")]
    pub lapsed: Quantity,
    /// The debt that was written off.
    #[row("Written off")]
    pub written_off: Quantity,
}

/// Lists the accounts' one-time and quarterly allocations, and what became of their funds.
#[use_case]
pub async fn history(read: &Read, accounts: &[Account]) -> Result<Report<AllocationHistoryRow>> {
    let calendar = read.calendar();
    let mut pots =
        allocations::pots(read, &read.scope().narrowed_to(accounts.iter().map(|account| account.id))).await?;
    pots.retain(|pot| pot.allocation.is_fixed() || pot.allocation.kind == Kind::Quarter);
    // A future quarter has an allocation only if the clock was once ahead. It stays cancelled until that quarter
    // begins.
    pots.retain(|Pot { allocation: each, .. }| {
        !each.is_cancelled()
            || !(each.kind.is_recurring() || (each.kind == Kind::Quarter && each.period.start > read.now))
    });
    pots.reverse();
    let mut endings: BTreeMap<(AllocationId, EntryKind), Amount> = BTreeMap::new();
    for entry in
        ledger::posted_since(read, pots.iter().map(|pot| pot.allocation.id).collect(), Instant::EARLIEST)
            .await?
    {
        if matches!(entry.kind, EntryKind::Lapse | EntryKind::WriteOff) {
            endings.extend(
                net_change(&[entry])?
                    .into_keys()
                    .map(|id| ((id, entry.kind), entry.amount))
                    .filter(|(_, amount)| *amount != Amount::ZERO),
            );
        }
    }
    let mut report = Report::new("What became of each allocation", calendar);
    for Pot { allocation, remaining, spent } in pots {
        let [lapsed, written_off] = [EntryKind::Lapse, EntryKind::WriteOff]
            .map(|kind| endings.get(&(allocation.id, kind)).copied().unwrap_or_default());
        let moved = Amount::sum([remaining, spent, lapsed])?.minus(allocation.amount)?.minus(written_off)?;
        let amount = |amount| Quantity::new(amount, &allocation.currency);
        let (from, through) =
            (calendar.day_of(allocation.period.start), calendar.last_day(allocation.period));
        let jobs = Link::Jobs { account: accounts[0].name.clone(), user: None, days: Some((from, through)) };
        let state = match &allocation {
            allocation if allocation.is_cancelled() => "Cancelled",
            allocation if allocation.in_force(read.now) => "Current",
            allocation if allocation.period.start > read.now => "Future",
            _ => "Ended",
        };
        let [granted, moved, left, lapsed, written_off] =
            [allocation.amount, moved, remaining, lapsed, written_off].map(amount);
        report.rows.push(AllocationHistoryRow {
            key: allocation.key.clone(),
            state,
            from,
            through,
            granted,
            used: Linked::new(amount(spent), jobs),
            moved,
            left,
            lapsed,
            written_off,
        });
    }
    Ok(report)
}
