//! Locking the books. The ledger is still corrected at the right dates, and statements show that later.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Currency, DepartmentId, Instant, Month, Period, long_day};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

use super::corrections::Mark;
use super::lines::Line;
use super::outstanding::{Difference, Outstanding};
use crate::books::ledger::View;
use crate::books::{allocations, ledger};
use crate::directory::accounts::Account;
use crate::store::db::to_json;
use crate::store::long_changes;

use crate::books::{charges, locks};
use crate::directory::accounts::{self, Holder};
use crate::directory::currencies;
use crate::store::entities::{entry, lock, locked_usage};
use crate::{Change, Error, Read, Result, Write};

/// Returns how far each account's charges before `until` now differ from what statements have shown of them, by the
/// department that the account was in at the time of the charges.
#[boxed]
pub(crate) async fn unreported_adjustments(
    read: &Read,
    accounts: &[Account],
    currency: &Currency,
    until: Instant,
) -> Result<Vec<(AccountId, Option<DepartmentId>, Amount)>> {
    let (scope, locked) = (accounts::scope_over(accounts), Period { end: until, ..Period::ALWAYS });
    let query = "SELECT account_id, department_id, CAST(SUM(charged) AS BIGINT) FROM locked_usage \
        WHERE centre_id = ? AND currency = ?";
    let query = sql!(query, read.centre.id, currency.clone())
        .within(&scope, "account_id")
        .then(sql!("GROUP BY 1, 2"));
    let mut sums: BTreeMap<AccountId, BTreeMap<Option<DepartmentId>, Amount>> = BTreeMap::new();
    for (account, department, shown) in
        query.values::<(AccountId, Option<DepartmentId>, Amount)>(read.db()).await?
    {
        sums.entry(account).or_default().insert(department, shown.negated()?);
    }
    for (account, department, _, charged) in by_department(read, accounts, currency, locked).await? {
        let sum = sums.entry(account).or_default().entry(department).or_default();
        *sum = sum.plus(charged)?;
    }
    let (by_id, mut all): (HashMap<_, _>, _) =
        (accounts.iter().map(|each| (each.id, each)).collect(), Vec::new());
    for (account, own) in sums {
        // Locked charges stay with their department, even if the project has since been put in another for those days.
        let (net, current) = (Amount::sum(own.values().copied())?, by_id.get(&account));
        let is_known = |id: &Option<DepartmentId>| {
            current.is_some_and(|each| {
                each.former_departments.stretches(&each.department_id).any(|(own, _)| own == id)
            })
        };
        match own.keys().copied().find(|id| !is_known(id)) {
            Some(former) => all.push((account, former, net)),
            None => all.extend(own.into_iter().map(|(department, amount)| (account, department, amount))),
        }
    }
    all.retain(|(.., amount)| *amount != Amount::ZERO);
    Ok(all)
}

/// Lists the charges of some whole months, each with its account, the department that this was in, and its day or month.
#[boxed]
pub(crate) async fn by_department(
    read: &Read,
    accounts: &[Account],
    currency: &Currency,
    period: Period,
) -> Result<Vec<(AccountId, Option<DepartmentId>, Instant, Amount)>> {
    let by_id: HashMap<AccountId, &Account> = accounts.iter().map(|account| (account.id, account)).collect();
    let [moved, settled] = [false, true].map(|flag| {
        Scope::Accounts(
            accounts
                .iter()
                .filter(|each| each.former_departments.is_empty() == flag)
                .map(|each| each.id)
                .collect(),
        )
    });
    let months = charges::monthly(read, &settled, currency, period)
        .await?
        .into_iter()
        .map(|month| (month.account, month.starts_at, month.charged));
    let days = charges::daily_in(read, &moved, currency, period)
        .await?
        .into_iter()
        .map(|day| (day.account, day.at, day.amount));
    Ok(months
        .chain(days)
        .map(|(account, at, amount)| (account, by_id[&account].department_at(at), at, amount))
        .collect())
}

/// Locks the books through the last day of a month that has ended. A lock cannot be undone.
#[use_case]
pub async fn lock(write: &Write, through: Date) -> Result<()> {
    write.require_admin()?;
    long_changes::refuse_meanwhile(write).await?;
    let (calendar, centre_id, before) =
        (write.calendar(), write.centre.id, locks::locked_until(write).await?);
    let last_month = calendar.month(Month::of(through));
    if through != through.last_of_month() || last_month.end > write.now {
        return Err(Error::in_field("through", "choose the last day of a month that has ended"));
    } else if before >= Some(last_month.end) {
        return Err(Error::in_field("through", "the books are already locked up to that day"));
    }
    let newly = Period { start: before.unwrap_or(Instant::EARLIEST), end: last_month.end };
    refuse_uninvoiced(write, newly).await?;
    let (mut rows, all) = (Vec::new(), accounts::within(write, &Scope::WholeCentre).await?);
    let by_id: HashMap<AccountId, &Account> = all.iter().map(|account| (account.id, account)).collect();
    let row = |account: AccountId, currency: Currency, starts_at, charged| locked_usage::Model {
        centre_id,
        account_id: account,
        currency,
        starts_at,
        is_adjustment: false,
        department_id: by_id[&account].department_at(starts_at),
        charged,
        billed: Amount::ZERO,
    };
    for currency in currencies::currencies(write).await? {
        for own in unreported_adjustments(write, &all, &currency, newly.start)
            .await?
            .chunk_by(|one, next| one.0 == next.0)
        {
            // An account may have an adjustment for each of its departments, and the key tells them apart by the second.
            for (second, (account, department_id, amount)) in (0..).zip(own.iter().copied()) {
                rows.push(locked_usage::Model {
                    is_adjustment: true,
                    department_id,
                    ..row(account, currency.clone(), newly.start.plus_seconds(second), amount)
                });
            }
        }
    }
    let overage = ledger::overage(write, &all, newly).await?.into_iter();
    let billed: HashMap<_, _> =
        overage.map(|each| ((each.account, each.price.currency, each.day), each.quantity)).collect();
    let mut days: BTreeMap<_, Amount> = BTreeMap::new();
    for day in charges::daily(write, &Scope::WholeCentre, newly).await? {
        let sum = days.entry((day.account, day.currency, day.at)).or_default();
        *sum = sum.plus(day.amount)?;
    }
    for (key, charged) in days {
        let billed = billed.get(&key).copied().unwrap_or_default();
        rows.push(locked_usage::Model { billed, ..row(key.0, key.1, key.2, charged) });
    }
    write.insert_all(rows).await?;
    super::storage::lock(write, &all, newly.end).await?;
    let balances = to_json(&refilling_balances(write, newly).await?)?;
    let last_entry_id = write.select::<entry::Entity>().max(entry::Column::Id).await?.unwrap_or(0);
    let Mark { last_run: last_run_id, last_refund: last_refund_id, .. } = Mark::now(write).await?;
    write
        .insert(lock::Model {
            centre_id,
            ends_at: newly.end,
            last_entry_id,
            last_run_id,
            last_refund_id,
            locked_at: write.now,
            balances,
        })
        .await?;
    write.record(Change::event(
        "centre",
        &write.centre.slug,
        format!("books locked through {}", long_day(through)),
    ));
    Ok(())
}

/// A refilling allocation's balance is not in the ledger, so that of each month's end is kept with the lock.
async fn refilling_balances(read: &Read, newly: Period) -> Result<Vec<(AccountId, Instant, Amount)>> {
    let mut shares = allocations::allocations(read, &Scope::WholeCentre).await?;
    shares.retain(|each| each.kind.is_recharging());
    let Some(period) = shares.iter().filter_map(|each| each.period.overlap(newly)).reduce(Period::hull)
    else {
        return Ok(Vec::new());
    };
    let mut all = Vec::new();
    for at in read.calendar().months(period).map(|month| read.calendar().month(month).last_second()) {
        let owners = Scope::Accounts(
            shares.iter().filter(|each| each.in_force(at)).map(|each| each.account).collect(),
        );
        for (account, wallet) in
            ledger::position(read, &accounts::within(read, &owners).await?, View::at(at)).await?.wallets
        {
            all.push((account, at, wallet.funds(&Currency::su(), None, at)?.unwrap_or_default().amount));
        }
    }
    Ok(all)
}

async fn refuse_uninvoiced(read: &Read, newly: Period) -> Result<()> {
    let outstanding = Outstanding::load(read, Period { start: newly.end, ..newly }).await?;
    let is_new_charge = |line: &Line| {
        line.amount > Amount::ZERO && newly.contains(read.calendar().month(line.whole.month).start)
    };
    let uninvoiced =
        outstanding.differences.iter().filter(|each| !each.is_correction || is_new_charge(&each.line));
    let Some(Difference { line, is_correction, .. }) =
        uninvoiced.min_by_key(|each| (each.is_correction, each.line.whole.month))
    else {
        return Ok(());
    };
    let payer = &outstanding.accounts[&line.payer];
    let (noun, remedy) = match payer.holder {
        Holder::Department => ("department", "issue that first"),
        Holder::Nobody => ("imported account", "give its jobs to a project, and issue that first"),
        _ => ("project", "issue that first"),
    };
    if *is_correction {
        return Err(Error::Conflict(format!(
            "the {noun} {} has new charges for {} since its invoice; issue its next invoice \
                first, or cancel that one and issue it again",
            payer.name, line.whole.month
        )));
    }
    let is_first = outstanding
        .invoiced
        .headings
        .values()
        .all(|each| each.period.start > read.calendar().month(line.whole.month).start);
    let history = if is_first {
        ". If that month needs no invoice, set a later first month to invoice, under Admin, Billing"
    } else {
        ""
    };
    Err(Error::Conflict(format!(
        "the {noun} {} has charges in {} for {} and no invoice; {remedy}{history}",
        payer.name, line.whole.money, line.whole.month
    )))
}
