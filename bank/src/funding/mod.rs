//! Allocations: how time reaches an account.

mod entity;

use bursar_domain::access::{Action, Scope, Target};
use bursar_domain::books::{Allocation, Pot};
use bursar_domain::{AllocationId, Amount, Currency, Name, Period};
use jiff::civil::Date;
use sea_orm::ColumnTrait;

use crate::accounts::Account;
use crate::table::{Cell, Kind, Link, Table};
use crate::{Change, Error, Read, Result, Write, ledger, row};
use entity::{Column, Entity, Model};

/// A one-time grant. Giving the same key again corrects it.
pub struct Grant {
    pub key: Name,
    pub amount: Amount,
    pub currency: Currency,
    pub from: Date,
    pub through: Date,
}

pub async fn grant(write: &Write, account: &Account, wanted: Grant) -> Result<Change> {
    write.require(Action::Fund, Target::Account(account.id))?;
    let Grant { key, amount, currency, from, through } = wanted;
    let period =
        write.calendar().range(Some(from), Some(through)).map_err(|why| Error::in_field("through", why))?;
    let stored = write.one_where::<Entity>(Column::NameKey.eq(key.key())).await?;
    if stored.as_ref().is_some_and(|row| row.account_id != account.id || row.currency != currency) {
        let message = format!("{key} is a grant to another account or in another currency; choose a new key");
        return Err(Error::in_field("key", message));
    }
    let mut change = Change::to("grant", &key, stored.is_none());
    let terms = (amount, period.start, period.end);
    if stored.as_ref().is_some_and(|row| (row.amount, row.starts_at, row.ends_at) == terms) {
        return Ok(change);
    }
    change.note(format!(
        "{} {currency} for {} from {from} through {through}",
        amount.in_units(),
        account.name
    ));
    let (id, remaining, changed_from) = match stored {
        Some(row) => (row.id, row.remaining, row.starts_at.min(period.start)),
        None => (AllocationId(write.next_id("allocations").await?), Amount::ZERO, period.start),
    };
    let row = Model {
        centre_id: write.centre.id,
        id,
        name: key.to_string(),
        name_key: key.key(),
        account_id: account.id,
        currency,
        amount,
        starts_at: period.start,
        ends_at: period.end,
        remaining,
    };
    write.save(row).await?;
    ledger::replay(write, [(account.id, changed_from)].into(), &change.to_string()).await?;
    Ok(change)
}

/// Grants under a key of Bursar's choosing.
pub async fn add_grant(
    write: &Write,
    account: &Account,
    amount: Amount,
    from: Date,
    through: Date,
) -> Result<Change> {
    let mut number = write.next_id("allocations").await?;
    while write.one_where::<Entity>(Column::NameKey.eq(format!("grant-{number}"))).await?.is_some() {
        number += 1;
    }
    let key = format!("grant-{number}").parse()?;
    grant(write, account, Grant { key, amount, currency: Currency::su(), from, through }).await
}

/// The allocations in scope, each with the sum of all its entries.
pub(crate) async fn pots(read: &Read, scope: &Scope) -> Result<Vec<Pot>> {
    let query =
        sql!("SELECT * FROM allocations WHERE centre_id = ?", read.centre.id).within(scope, "account_id");
    let pot = |row: Model| Pot {
        remaining: row.remaining,
        allocation: Allocation {
            id: row.id,
            key: row.name,
            account: row.account_id,
            currency: row.currency,
            amount: row.amount,
            period: Period { start: row.starts_at, end: row.ends_at },
        },
    };
    Ok(query.rows(read.db()).await?.into_iter().map(pot).collect())
}

pub(crate) async fn allocations(read: &Read, scope: &Scope) -> Result<Vec<Allocation>> {
    Ok(pots(read, scope).await?.into_iter().map(|pot| pot.allocation).collect())
}

/// Every grant that the account has had, and what became of it.
pub async fn history(read: &Read, account: &Account) -> Result<Table> {
    let calendar = read.calendar();
    let mut pots = pots(read, &read.scope().narrowed_to([account.id])).await?;
    pots.sort_by_key(|pot| std::cmp::Reverse((pot.allocation.period.end, pot.allocation.id)));
    let fates = ledger::fates(read, pots.iter().map(|pot| pot.allocation.id).collect()).await?;
    let mut table = Table::new(
        "Grants",
        calendar,
        [
            ("key", "Grant", Kind::Text),
            ("state", "State", Kind::Text),
            ("from", "From", Kind::Time),
            ("through", "Through", Kind::Time),
            ("granted", "Granted", Kind::Number),
            ("used", "Used", Kind::Number),
            ("left", "Left", Kind::Number),
            ("lapsed", "Lapsed", Kind::Number),
            ("written_off", "Written off", Kind::Number),
        ],
    );
    for Pot { allocation, remaining } in pots {
        let fate = fates.get(&allocation.id).copied().unwrap_or_default();
        let amount = |amount| Cell::amount(amount, &allocation.currency);
        let (from, through) =
            (calendar.day_of(allocation.period.start), calendar.last_day(allocation.period));
        let jobs = Link::Jobs { account: account.name.clone(), user: None, days: Some((from, through)) };
        let state = match &allocation {
            allocation if allocation.is_cancelled() => "Cancelled",
            allocation if allocation.in_force(read.now) => "In force",
            allocation if allocation.period.start > read.now => "To come",
            _ => "Ended",
        };
        table.rows.push(row![
            allocation.key.as_str(),
            state,
            from,
            through,
            amount(allocation.amount),
            amount(fate.used).leading_to(jobs),
            amount(remaining),
            amount(fate.lapsed),
            amount(fate.written_off),
        ]);
    }
    Ok(table)
}
