//! What a part of a budget must satisfy.

use std::collections::BTreeSet;

use bursar_domain::access::Scope;
use bursar_domain::books::{Allocation, EntryKind, Kind, Place, Pot};
use bursar_domain::{AllocationId, Amount, ClusterId, Instant, Period};
use sea_orm::ColumnTrait;

use super::entity::{Column, Entity};
use super::{Grant, pot, with_id, with_key};
use crate::accounts::{self, Account, Holder};
use crate::ledger::{self, View};
use crate::{Error, Read, Result};

/// The kind of allocation that is wanted, and the clusters that it inherits.
pub(super) async fn kind_of(
    read: &Read,
    account: &Account,
    wanted: &Grant,
    period: Period,
    stored: Option<&Allocation>,
) -> Result<(Kind, Vec<ClusterId>)> {
    let (calendar, stored_kind) = (read.calendar(), stored.map(|stored| stored.kind));
    let parent = match (&wanted.parent, stored_kind.and_then(Kind::parent)) {
        (Some(key), _) => {
            let missing = || Error::in_field("parent", Error::no_such("budget", key.as_str()));
            Some(with_key(read, key.as_str()).await?.ok_or_else(missing)?)
        }
        (None, Some(id)) => with_id(read, id).await?,
        (None, None) => None,
    };
    let Some(parent) = parent else {
        return match (wanted.made, wanted.at_end) {
            (None, None) => Ok((Kind::Grant, Vec::new())),
            _ => Err(Error::invalid("made and at_end are for parts; name the budget with parent")),
        };
    };
    let refuse = |field, message: String| Err(Error::in_field(field, message));
    let owner = accounts::within(read, &Scope::Accounts([parent.account].into())).await?.pop();
    if stored_kind.is_some_and(|kind| kind.parent() != Some(parent.id)) {
        return refuse(
            "parent",
            format!("{} cannot move to another budget; cancel it and choose a new key", wanted.key),
        );
    } else if owner.is_none_or(|owner| owner.holder != Holder::Department || owner.id == account.id) {
        return refuse("parent", format!("{} is not the budget of another department", parent.key));
    } else if parent.currency != wanted.currency {
        return refuse("currency", format!("{} is in {}", parent.key, parent.currency));
    } else if parent.period.hull(period) != parent.period {
        let (from, through) = (calendar.day_of(parent.period.start), calendar.last_day(parent.period));
        let field = if period.start < parent.period.start { "from" } else { "through" };
        return refuse(
            field,
            format!("a part must lie within {}, which is from {from} through {through}", parent.key),
        );
    }
    let (made_at, at_end) = match stored_kind {
        Some(Kind::Part { leaves_at, at_end, .. }) => (leaves_at, at_end),
        _ => (parent.period.start, Default::default()),
    };
    let leaves_at =
        wanted.made.map_or(made_at, |day| calendar.start_of(day)).clamp(parent.period.start, period.start);
    Ok((
        Kind::Part { parent: parent.id, leaves_at, at_end: wanted.at_end.unwrap_or(at_end) },
        parent.clusters,
    ))
}

pub(super) async fn parts_of(read: &Read, budget: AllocationId) -> Result<Vec<Pot>> {
    read.all_where::<Entity>(Column::ParentId.eq(budget)).await?.into_iter().map(pot).collect()
}

pub(super) async fn refuse_stranding_parts(read: &Read, budget: &Allocation) -> Result<()> {
    let fits = |part: &Allocation| budget.in_force(leaves_at(part)) && part.period.end <= budget.period.end;
    let is_stranded = |part: &Allocation| !part.is_cancelled() && !fits(part);
    match parts_of(read, budget.id).await?.into_iter().find(|part| is_stranded(&part.allocation)) {
        Some(part) => {
            Err(Error::invalid(format!("its part {} would no longer lie within it", part.allocation.key)))
        }
        None => Ok(()),
    }
}

fn leaves_at(allocation: &Allocation) -> Instant {
    match allocation.kind {
        Kind::Part { leaves_at, .. } => leaves_at,
        _ => allocation.period.start,
    }
}

/// A part is tested when it is made, and again only if it asks for more, or sooner. So is a budget that shrinks.
pub(super) fn needs_test(before: Option<&Allocation>, after: &Allocation) -> bool {
    let is_part = after.kind.parent().is_some();
    before.map_or(is_part, |before| {
        after.amount < before.amount
            || (is_part && (after.amount > before.amount || leaves_at(after) < leaves_at(before)))
    })
}

/// The latest is tested first, so that of several parts the one too many is named.
pub(super) async fn refuse_overdrafts(read: &Read, changed: Vec<Allocation>) -> Result<()> {
    let mut tested = BTreeSet::new();
    for allocation in changed.into_iter().rev() {
        let own_test = (allocation.id, allocation.period.start);
        for (budget, at) in allocation
            .kind
            .parent()
            .map(|parent| (parent, leaves_at(&allocation)))
            .into_iter()
            .chain([own_test])
        {
            let (true, Some(budget)) = (tested.insert((budget, at)), with_id(read, budget).await?) else {
                continue;
            };
            // A budget that shrinks may keep what has come back to it by now.
            let at =
                if budget.id == allocation.id { read.now.clamp(at, budget.period.last_second()) } else { at };
            let free = free_to_pass_on(read, &budget, at).await?;
            if let Some(lack) = free.filter(|free| *free < Amount::ZERO).map(Amount::negated).transpose()? {
                let message = format!(
                    "{} would overdraw {} by {} {}",
                    allocation.key,
                    budget.key,
                    lack.in_units(),
                    budget.currency
                );
                return Err(Error::Conflict(message));
            }
        }
    }
    Ok(())
}

/// What a budget has at an instant, less its parts' overruns and all that is due to leave it later.
/// It counts on no future returns. `None` if it has no parts.
pub(super) async fn free_to_pass_on(read: &Read, budget: &Allocation, at: Instant) -> Result<Option<Amount>> {
    let parts = parts_of(read, budget.id).await?;
    if parts.is_empty() {
        return Ok(None);
    }
    let mut free = Amount::ZERO;
    for entry in ledger::posted_since(read, vec![budget.id], Instant::EARLIEST).await? {
        let is_outgoing = entry.from == Place::Allocation(budget.id);
        let is_promised = is_outgoing
            && matches!(entry.kind, EntryKind::Part | EntryKind::Transfer | EntryKind::Withdrawal);
        if entry.effective_at <= at || is_promised {
            free = if is_outgoing { free.minus(entry.amount)? } else { free.plus(entry.amount)? };
        }
    }
    let running = parts.iter().map(|part| &part.allocation).filter(|part| part.in_force(at));
    let holders =
        accounts::within(read, &Scope::Accounts(running.map(|part| part.account).collect())).await?;
    for wallet in ledger::position(read, &holders, View::at(at)).await?.wallets.values() {
        for part in wallet
            .pots
            .iter()
            .filter(|pot| pot.allocation.kind.parent() == Some(budget.id) && pot.allocation.in_force(at))
        {
            free = free.plus(part.remaining.min(Amount::ZERO))?;
        }
    }
    Ok(Some(free))
}
