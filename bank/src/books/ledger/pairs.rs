//! A paid pair's allocations: one for each quarter on the normal account, made as the quarter
//! begins, and one that lasts on the high-priority account.

use bursar_domain::access::Scope;
use bursar_domain::books::{Allocation, Kind, Pair, Pot};
use bursar_domain::{Amount, Currency, Instant, Period, Quarter};
use bursar_macros::boxed;

use super::{View, position, save_allocation};
use crate::books::allocations;
use crate::directory::accounts::{self, Account};
use crate::{Read, Result, Write};

/// What the account should have as one of a pair, up to the quarter of `through` and at least the first.
fn due(read: &Read, account: &Account, pair: &Pair, through: Instant) -> Result<Vec<Allocation>> {
    let (calendar, life) = (read.calendar(), pair.period());
    if account.id == pair.high {
        return Ok(vec![allocations::own_allocation(
            account,
            "top-ups",
            Amount::ZERO,
            Currency::su(),
            life,
            Kind::HighPriority,
        )]);
    }
    let last = calendar.quarter_of(through.max(life.start));
    let quarters =
        std::iter::successors(Some(calendar.quarter_of(life.start)), |quarter| Some(quarter.next()));
    let inside = quarters
        .take_while(|quarter| *quarter <= last)
        .map_while(|quarter| Some((quarter, calendar.quarter(quarter).overlap(life)?)));
    let allocation = |(quarter, period): (Quarter, Period)| {
        let allotment = pair.allotment(quarter, calendar, &read.centre.policy)?;
        Ok(allocations::own_allocation(
            account,
            &quarter.to_string(),
            allotment,
            Currency::su(),
            period,
            Kind::Quarter,
        ))
    };
    inside.map(allocation).collect()
}

fn stored_for<'a>(pots: &'a [Pot], wanted: &Allocation, read: &Read) -> Option<&'a Allocation> {
    let quarter = |allocation: &Allocation| read.calendar().quarter_of(allocation.period.start);
    pots.iter().map(|pot| &pot.allocation).find(|stored| {
        stored.account == wanted.account
            && stored.kind.is_of_pair()
            && (wanted.kind == Kind::HighPriority || quarter(stored) == quarter(wanted))
    })
}

/// Brings the stored allocations into line with the contributions. Returns whether any changed.
pub(super) async fn sync_pair(write: &Write, account: &Account, pots: &[Pot]) -> Result<bool> {
    let Some(pair) = &account.terms.pair else {
        return Ok(false);
    };
    let mut outdated: Vec<&Allocation> = pots
        .iter()
        .map(|pot| &pot.allocation)
        .filter(|each| each.account == account.id && each.kind == Kind::Quarter)
        .collect();
    let mut changes = Vec::new();
    for wanted in due(write, account, pair, write.close_until())? {
        let stored = stored_for(pots, &wanted, write);
        outdated.retain(|each| Some(*each) != stored);
        let wanted = stored.map_or(wanted.clone(), |stored| Allocation {
            amount: wanted.amount,
            period: wanted.period,
            kind: wanted.kind,
            ..stored.clone()
        });
        changes.extend((stored != Some(&wanted)).then_some(wanted));
    }
    changes.extend(
        outdated
            .into_iter()
            .filter(|each| !each.is_cancelled())
            .map(|each| Allocation { amount: Amount::ZERO, ..each.clone() }),
    );
    for allocation in &changes {
        save_allocation(write, allocation).await?;
    }
    Ok(!changes.is_empty())
}

/// The allocation for top-ups is in force with an amount of 0, so it is cancelled by becoming a quarter of none.
#[boxed]
pub(crate) async fn cancel_pair_allocations(write: &Write, pair: &Pair) -> Result<()> {
    for each in allocations::allocations(write, &Scope::Accounts([pair.normal, pair.high].into())).await? {
        if each.kind.is_of_pair() {
            save_allocation(write, &Allocation { amount: Amount::ZERO, kind: Kind::Quarter, ..each }).await?;
        }
    }
    Ok(())
}

/// Makes up the quarters through `through` that are not stored yet, for a view of the future.
pub(super) fn quarters_to_come(
    read: &Read,
    accounts: &[Account],
    pots: &[Pot],
    through: Instant,
) -> Result<Vec<Allocation>> {
    let mut to_come = Vec::new();
    for (account, pair) in accounts.iter().filter_map(|account| Some((account, account.terms.pair.as_ref()?)))
    {
        let is_missing =
            |wanted: &Allocation| stored_for(pots, wanted, read).is_none_or(Allocation::is_cancelled);
        to_come.extend(due(read, account, pair, through)?.into_iter().filter(is_missing));
    }
    Ok(to_come)
}

/// What the pair's high-priority account had left when the quarter began.
#[boxed]
pub(crate) async fn carried_into(read: &Read, pair: &Pair, quarter: Period) -> Result<Amount> {
    let high = accounts::within(read, &Scope::Accounts([pair.high].into())).await?;
    let wallets = position(read, &high, View::at(quarter.start.plus_seconds(-1))).await?.wallets;
    let top_ups = wallets
        .values()
        .flat_map(|wallet| &wallet.pots)
        .filter(|pot| pot.allocation.kind == Kind::HighPriority);
    Ok(Amount::sum(top_ups.filter(|pot| pot.allocation.in_force(quarter.start)).map(|pot| pot.remaining))?)
}
