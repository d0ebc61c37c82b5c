//! The lines of a statement that change no balance. Those of locked days stay as they were.

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::{Entry, EntryKind, Pot};
use bursar_domain::{Amount, Currency, Instant, Period, Unit};
use sea_orm::ColumnTrait;

use super::statement::{StatementItem, StatementLine};
use crate::books::funding::CHANGED_EARLY;
use crate::books::{charges, ledger, locks, runs};
use crate::directory::accounts::Account;
use crate::reports::billing::may_see_bill;
use crate::store::entities::{entry, lock, locked_usage};
use crate::workflows::billing;
use crate::{Read, Result};

/// Returns the lines that change no balance: refunds already deducted from their jobs, early changes and the charges
/// that no balance paid.
pub(super) async fn notes(
    read: &Read,
    account: &Account,
    currency: &Currency,
    pots: &[Pot],
    period: Period,
) -> Result<Vec<StatementLine>> {
    let note = |at, item, detail| StatementLine { at, item, detail, gain: None };
    let mut notes = Vec::new();
    let locks = locks::locks(read).await?;
    let refunds = runs::refunds_on(read, account.id, currency, period).await?;
    for refund in refunds
        .into_iter()
        .filter(|refund| !locks::is_late_refund(&locks, refund.id, refund.written_at, refund.started_at))
    {
        let detail = format!(
            "The charge for job {} is reduced by a refund of {} {currency}: {}",
            refund.job_id,
            refund.amount.in_units(),
            refund.reason
        );
        notes.push(note(refund.started_at, StatementItem::Refund, detail));
    }
    for column in [entry::Column::FromAllocationId, entry::Column::ToAllocationId] {
        let early: Vec<(Instant, String)> = read
            .select::<entry::Entity>()
            .where_in(column, pots.iter().map(|pot| pot.allocation.id))
            // This condition lets the database use the column's partial index.
            .filter(column.is_not_null())
            .filter(entry::Column::Reason.starts_with(CHANGED_EARLY))
            .distinct()
            .values([entry::Column::WrittenAt, entry::Column::Reason])
            .await?;
        notes.extend(
            early
                .into_iter()
                .filter(|(at, _)| period.contains(*at))
                .map(|(at, reason)| note(at, StatementItem::Note, reason)),
        );
    }

    notes.extend(unpaid(read, account, currency, pots, period, &locks).await?);
    notes.extend(storage(read, account, currency, period).await?);
    Ok(notes)
}

/// Storage is on the statement in its own money, and on the one in SU, which is the one that people open.
async fn storage(
    read: &Read,
    account: &Account,
    currency: &Currency,
    period: Period,
) -> Result<Vec<StatementLine>> {
    if !account.is_main() || !read.actor().may(Permission::ViewBilling, Target::Account(account.id)) {
        return Ok(Vec::new());
    }
    let calendar = read.calendar();
    let mut all = billing::storage_as_stated(read, account, period).await?;
    all.retain(|own| {
        (currency.is_su() || own.currency == *currency) && may_see_bill(read, account.id, own.payer_id)
    });
    let line = |own: billing::StorageLine| {
        let (month, cost) = (calendar.month_of(own.starts_at), Unit::Exact.format(own.amount, &own.currency));
        let (at, detail) = match own.is_adjustment {
            true => (
                own.starts_at,
                format!("Prior-period adjustment: the bill for storage on {} changes by {cost}", own.item),
            ),
            false => (
                calendar.month(month).last_second().min(read.now),
                format!(
                    "Storage on {} in {} is billed at {cost}, for {} TB-months",
                    own.item,
                    month.in_words(),
                    own.quantity.in_units()
                ),
            ),
        };
        StatementLine { at, item: StatementItem::Storage, detail, gain: None }
    };
    Ok(all.into_iter().map(line).filter(|line| period.contains(line.at)).collect())
}

async fn unpaid(
    read: &Read,
    account: &Account,
    currency: &Currency,
    pots: &[Pot],
    period: Period,
    locks: &[lock::Model],
) -> Result<Vec<StatementLine>> {
    use locked_usage::Column;
    let (own, open_from) =
        (std::slice::from_ref(account), locks.last().map_or(Instant::EARLIEST, |lock| lock.ends_at));
    let rows = read
        .select::<locked_usage::Entity>()
        .where_eq(Column::AccountId, account.id)
        .where_eq(Column::Currency, currency.clone());
    let rows =
        rows.filter(Column::StartsAt.gte(period.start)).filter(Column::StartsAt.lt(period.end)).all().await?;
    let (adjusted, locked): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.is_adjustment);
    let open = Period { start: period.start.max(open_from), ..period };
    let days = charges::daily_in(read, &Scope::Accounts([account.id].into()), currency, open).await?;
    let used = Amount::sum(locked.iter().map(|row| row.charged).chain(days.iter().map(|day| day.amount)))?;
    let overage =
        ledger::overage(read, own, open).await?.into_iter().filter(|each| each.price.currency == *currency);
    let billed = Amount::sum(locked.iter().map(|row| row.billed).chain(overage.map(|each| each.quantity)))?;

    let ids: Vec<_> = pots.iter().map(|pot| pot.allocation.id).collect();
    let (posted, late) = (
        ledger::posted_since(read, ids.clone(), period.start).await?,
        locks::late_entries(read, &ids).await?,
    );
    let is_paid = |entry: &Entry, is_unlimited: bool| {
        entry.kind == EntryKind::Charge
            && pots.iter().any(|pot| {
                entry.from.allocation() == Some(pot.allocation.id)
                    && pot.allocation.is_unlimited == is_unlimited
            })
    };
    let paid = |is_unlimited| {
        let counts = |entry: &&Entry| is_paid(entry, is_unlimited) && period.contains(entry.effective_at);
        let since =
            Amount::sum(late.iter().map(|each| &each.entry).filter(counts).map(|entry| entry.amount))?;
        Amount::sum(posted.iter().filter(counts).map(|entry| entry.amount))?.minus(since)
    };
    let unlimited = paid(true)?;
    let totals = [
        (StatementItem::Unlimited, unlimited, "were covered by an unlimited allocation"),
        (StatementItem::Billed, billed, "were billed to fund codes, because no allocation covered them"),
        (
            StatementItem::Unfunded,
            used.minus(Amount::sum([paid(false)?, unlimited, billed])?)?,
            "were not taken from any balance, because they had no allocation or ran before the \
                opening balance",
        ),
    ];
    let mut lines = Vec::new();
    for (item, amount, fate) in totals.into_iter().filter(|(_, amount, _)| *amount != Amount::ZERO) {
        let detail = format!("In this period, jobs that used {} {currency} {fate}", amount.in_units());
        lines.push(StatementLine { at: period.last_second(), item, detail, gain: None });
    }
    for at in locks.iter().map(|lock| lock.ends_at).filter(|at| period.contains(*at)) {
        let changed = match at == open_from {
            true => Amount::sum(
                billing::unreported_adjustments(read, own, currency, at)
                    .await?
                    .into_iter()
                    .map(|(.., amount)| amount),
            )?,
            false => Amount::sum(
                adjusted
                    .iter()
                    .filter(|row| read.calendar().start_of_day_at(row.starts_at) == at)
                    .map(|row| row.charged),
            )?,
        };
        let shown = late.iter().filter(|each| each.locked_until == at && is_paid(&each.entry, false));
        let amount = changed.minus(Amount::sum(shown.map(|each| each.entry.amount))?)?;
        let (way, size) = if amount < Amount::ZERO { ("less", amount.negated()?) } else { ("more", amount) };
        let detail = format!(
            "Prior-period adjustment: in the locked months, the use that no allocation paid for \
                is now {} {currency} {way}",
            size.in_units()
        );
        lines.extend((amount != Amount::ZERO).then_some(StatementLine {
            at,
            item: StatementItem::Adjustment,
            detail,
            gain: None,
        }));
    }
    Ok(lines)
}
