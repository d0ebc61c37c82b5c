//! The parts of a budget: finding them, the rules that they must satisfy, and what a budget has left to pass on.

use std::collections::BTreeSet;

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::{Allocation, AtEnd, EntryKind, Kind, Place, Pot};
use bursar_domain::{AllocationId, Amount, Instant, Period};
use bursar_macros::boxed;

use super::Grant;
use crate::books::allocations::{self, pot};
use crate::books::ledger::{self, View};
use crate::directory::accounts::{self, Account, Holder};
use crate::store::entities::allocation;
use crate::{Error, Read, Result};

/// Begins the reason of an entry for a part that was changed before it began. Such a part has no line of its own for that.
pub(crate) const CHANGED_EARLY: &str = "Funds for a later period were taken back or moved: ";

/// The kind of allocation that is wanted, and its budget.
pub(super) async fn kind_of(
    read: &Read,
    account: &Account,
    wanted: &Grant,
    period: Period,
    stored: Option<&Allocation>,
) -> Result<(Kind, Option<Allocation>)> {
    let (calendar, stored_kind) = (read.calendar(), stored.map(|stored| stored.kind));
    let parent = match (&wanted.parent, stored_kind.and_then(Kind::parent)) {
        (Some(key), _) => {
            let missing = || Error::in_field("parent", Error::no_such("budget", key.as_str()));
            let is_own = |budget: &Allocation| {
                read.actor().may(Permission::Subdivide, Target::Account(budget.account))
            };
            Some(allocations::with_key(read, key.as_str()).await?.filter(is_own).ok_or_else(missing)?)
        }
        (None, Some(id)) => allocations::with_id(read, id).await?,
        (None, None) => None,
    };
    let Some(parent) = parent else {
        return match (wanted.made, wanted.at_end) {
            (None, None) => Ok((Kind::Grant, None)),
            _ => Err(Error::invalid(
                "made and at_end are only for an allocation from a budget; name the budget with parent",
            )),
        };
    };
    let refuse = |field, message: String| Err(Error::in_field(field, message));
    let owner = accounts::within(read, &Scope::Accounts([parent.account].into())).await?.pop();
    let is_award = owner.as_ref().is_some_and(|owner| owner.holder == Holder::Committee);
    let bounds = Period { end: if is_award { Instant::LATEST } else { parent.period.end }, ..parent.period };
    if stored_kind.is_some_and(|kind| kind.parent() != Some(parent.id)) {
        return refuse(
            "parent",
            format!(
                "the allocation {} cannot move to another budget; cancel it and choose a new key",
                wanted.key
            ),
        );
    } else if owner.as_ref().is_none_or(|owner| !owner.holder.passes_funds_on() || owner.id == account.id) {
        return refuse(
            "parent",
            format!("the allocation {} is not the budget of another department", parent.key),
        );
    } else if parent.currency != wanted.currency {
        return refuse("currency", format!("the budget {} is in {}", parent.key, parent.currency));
    } else if bounds.hull(period) != bounds && wanted.amount > Amount::ZERO {
        let (from, through) = (calendar.day_of(parent.period.start), calendar.last_day(parent.period));
        let field = if period.start < parent.period.start { "from" } else { "through" };
        return refuse(
            field,
            format!(
                "the allocation's days must be within those of the budget {}, which runs from {from} \
                through {through}",
                parent.key
            ),
        );
    }
    let (made_at, at_end) = match stored_kind {
        Some(Kind::Part { leaves_at, at_end, .. }) => (leaves_at, at_end),
        _ => (parent.period.start, if is_award { AtEnd::Lapse } else { AtEnd::Return }),
    };
    let leaves_at =
        wanted.made.map_or(made_at, |day| calendar.start_of(day)).max(parent.period.start).min(period.start);
    if is_award && leaves_at >= parent.period.end {
        return refuse("parent", format!("the budget {} has ended", parent.key));
    }
    Ok((Kind::Part { parent: parent.id, leaves_at, at_end: wanted.at_end.unwrap_or(at_end) }, Some(parent)))
}

#[boxed]
pub(crate) async fn parts_of(read: &Read, budget: AllocationId) -> Result<Vec<Pot>> {
    read.select::<allocation::Entity>()
        .where_eq(allocation::Column::ParentId, budget)
        .all()
        .await?
        .into_iter()
        .map(pot)
        .collect()
}

pub(super) async fn refuse_stranding_parts(read: &Read, budget: &Allocation) -> Result<()> {
    let is_pool = accounts::by_id(read, budget.account).await?.holder == Holder::Committee;
    let fits = |part: &Allocation| {
        budget.in_force(leaves_at(part)) && (is_pool || part.period.end <= budget.period.end)
    };
    let is_stranded = |part: &Allocation| !part.is_cancelled() && !fits(part);
    match parts_of(read, budget.id).await?.into_iter().find(|part| is_stranded(&part.allocation)) {
        Some(part) => Err(Error::invalid(format!(
            "the allocation {}, which comes from this budget, would no longer be within its days",
            part.allocation.key
        ))),
        None => Ok(()),
    }
}

fn leaves_at(allocation: &Allocation) -> Instant {
    match allocation.kind {
        Kind::Part { leaves_at, .. } => leaves_at,
        _ => allocation.period.start,
    }
}

/// A check that a change to a budget, or to one of its parts, does not overdraw the budget at an instant.
pub(super) struct OverdraftCheck {
    changed: String,
    budget: AllocationId,
    /// The instant to check, or `None` for now.
    at: Option<Instant>,
}

/// A part is checked when it is made, and again only if it asks for more, sooner or for longer. So is a
/// budget that shrinks.
pub(super) fn overdraft_checks(before: Option<&Allocation>, after: &Allocation) -> Vec<OverdraftCheck> {
    let check = |budget, at| OverdraftCheck { changed: after.key.clone(), budget, at };
    let mut checks = Vec::new();
    if let Some(parent) = after.kind.parent() {
        let asks_more =
            before.is_none_or(|before| after.amount > before.amount || leaves_at(after) < leaves_at(before));
        let returns_later =
            before.is_some_and(|before| after.period.end > before.period.end || after.kind != before.kind);
        checks.extend((asks_more || returns_later).then(|| check(parent, None)));
        checks.extend(asks_more.then(|| check(parent, Some(leaves_at(after)))));
    }
    checks.extend(before.is_some_and(|before| after.amount < before.amount).then(|| check(after.id, None)));
    checks
}

/// Checks a budget now, and on each day on which a part left it.
pub(super) fn checks_of_all(budget: &Allocation, parts: &[Pot]) -> Vec<OverdraftCheck> {
    let days = parts.iter().map(|part| Some(leaves_at(&part.allocation)));
    days.chain([None])
        .map(|at| OverdraftCheck { changed: budget.key.clone(), budget: budget.id, at })
        .collect()
}

/// Runs the latest check first, so that the error names the part that is one too many.
pub(super) async fn refuse_overdrafts(
    read: &Read,
    checks: Vec<OverdraftCheck>,
    new: &BTreeSet<AllocationId>,
) -> Result<()> {
    let mut checked = BTreeSet::new();
    for OverdraftCheck { changed, budget, at } in
        checks.into_iter().rev().filter(|check| checked.insert((check.budget, check.at))).collect::<Vec<_>>()
    {
        let Some(budget) = allocations::with_id(read, budget).await? else { continue };
        let at = at.map_or(nearest_to_now(read, &budget), |at| close_of_day(read, at));
        let Some(free) = free_to_pass_on(read, &budget, at, new).await? else { continue };
        let free = free.plus(super::overbooked(read, &budget).await?)?;
        if free < Amount::ZERO {
            let lack = format!("{} {}", free.negated()?.in_units(), budget.currency);
            return Err(Error::Conflict(match changed == budget.key {
                true => {
                    format!("the budget {changed} would be {lack} short of what has been allocated from it")
                }
                false => {
                    format!("the allocation {changed} would overdraw the budget {} by {lack}", budget.key)
                }
            }));
        }
    }
    Ok(())
}

fn nearest_to_now(read: &Read, budget: &Allocation) -> Instant {
    read.now.max(budget.period.start).min(budget.period.last_second())
}

/// A part is dated by its day, so it may use what reached the budget earlier that day.
pub(crate) fn close_of_day(read: &Read, at: Instant) -> Instant {
    let day = read.calendar().day_of(at);
    read.calendar().days(day, day).last_second().min(read.now).max(at)
}

/// What an allocation has that it has not passed on, now or else at its nearer end. Holds are not counted.
#[boxed]
pub(crate) async fn free(read: &Read, pot: &Pot) -> Result<Amount> {
    Ok(free_to_pass_on(read, &pot.allocation, nearest_to_now(read, &pot.allocation), &[].into())
        .await?
        .unwrap_or(pot.remaining))
}

/// The parts of the budgets, and theirs, to any depth.
#[boxed]
pub(crate) async fn parts_below(read: &Read, mut budgets: Vec<AllocationId>) -> Result<Vec<Pot>> {
    let mut all = Vec::new();
    while !budgets.is_empty() {
        let query = read.select::<allocation::Entity>().where_in(allocation::Column::ParentId, budgets);
        let parts: Vec<Pot> = query
            .order_by(allocation::Column::Id)
            .all()
            .await?
            .into_iter()
            .map(pot)
            .collect::<Result<_>>()?;
        budgets = parts.iter().map(|part| part.allocation.id).collect();
        all.extend(parts.into_iter().filter(|part| !part.allocation.is_cancelled()));
    }
    Ok(all)
}

/// What a budget has at an instant, less its parts' overruns and all that is due to leave it later.
/// It counts on no future returns. `None` if it has no parts.
///
/// Of the `new` parts it counts only those made by then, and no overruns: those come after the
/// making, even where the log was loaded first.
#[boxed]
pub(crate) async fn free_to_pass_on(
    read: &Read,
    budget: &Allocation,
    at: Instant,
    new: &BTreeSet<AllocationId>,
) -> Result<Option<Amount>> {
    let parts = parts_of(read, budget.id).await?;
    if parts.is_empty() {
        return Ok(None);
    }
    let mut free = Amount::ZERO;
    for entry in ledger::posted_since(read, vec![budget.id], Instant::EARLIEST).await? {
        let is_outgoing = entry.from == Place::Allocation(budget.id);
        let is_promised = is_outgoing
            && matches!(entry.kind, EntryKind::Part | EntryKind::Transfer | EntryKind::Withdrawal);
        let is_of_new = entry.to.allocation().is_some_and(|part| new.contains(&part));
        let is_past = entry.effective_at <= at && !(is_of_new && entry.kind == EntryKind::Overrun);
        if is_past || (is_promised && !is_of_new) {
            free = if is_outgoing { free.minus(entry.amount)? } else { free.plus(entry.amount)? };
        }
    }
    let running = parts.iter().map(|part| &part.allocation).filter(|part| part.in_force(at));
    let holders =
        accounts::within(read, &Scope::Accounts(running.map(|part| part.account).collect())).await?;
    for wallet in ledger::position(read, &holders, View::at(at)).await?.wallets.values() {
        for part in wallet.pots.iter().filter(|pot| {
            pot.allocation.kind.parent() == Some(budget.id)
                && pot.allocation.in_force(at)
                && !new.contains(&pot.allocation.id)
        }) {
            free = free.plus(part.remaining.min(Amount::ZERO))?;
        }
    }
    Ok(Some(free))
}
