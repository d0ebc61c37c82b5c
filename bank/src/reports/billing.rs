//! A department's charges in a fiscal year, by account and quarter.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Currency, FiscalYear, Instant, Period};
use bursar_macros::use_case;

use crate::books::{locks, usage};
use crate::directory::accounts;
use crate::directory::departments::{self, Department};
use crate::store::db::Sql;
use crate::tables::table::{Cell, Kind, Link, Table};
use crate::workflows::billing;
use crate::{Error, Read, Result, row};

/// The one that ends in the year, or else the current one.
pub fn fiscal_year(read: &Read, department: &Department, year: Option<&str>) -> Result<FiscalYear> {
    let Some(year) = year else {
        return Ok(department.quarter_of(read.calendar().month_of(read.now)).year());
    };
    let named = year
        .trim_start_matches("FY")
        .parse()
        .ok()
        .and_then(|year| FiscalYear::named(year, department.fiscal_year_start));
    named.ok_or_else(|| {
        Error::in_field("year", format!("{} is not a year like 2026", bursar_domain::quoted(year)))
    })
}

/// Locked months stand as they were. What has changed in them is an adjustment in the first month that was open.
#[use_case]
pub async fn fiscal_statement(
    read: &Read,
    department: &Department,
    year: FiscalYear,
    currency: &Currency,
) -> Result<Table> {
    const ADJUSTMENTS: usize = 4;
    let (calendar, (first_day, last_day)) = (read.calendar(), year.days());
    let (period, accounts) =
        (calendar.days(first_day, last_day), departments::below(read, &department.account).await?);
    let scope = read.scope().narrowed_to(accounts.iter().map(|(account, _)| account.id));
    let open_from = locks::locked_until(read).await?.unwrap_or(Instant::EARLIEST);
    let within = accounts
        .iter()
        .map(|(account, _)| account)
        .chain([&department.account])
        .filter_map(|account| account.department_id);
    let within: Vec<_> = within.collect();
    let locked = sql!(
        "SELECT account_id, starts_at, is_adjustment, charged FROM locked_usage WHERE centre_id = ? AND currency = ?",
        read.centre.id,
        currency.clone()
    );
    let mut charges: Vec<(AccountId, Instant, bool, Amount)> =
        locked.then(sql!("AND department_id IN ?", Sql::ids(within))).values(read.db()).await?;
    let open = usage::months(read, &scope, currency, Period { start: open_from.max(period.start), ..period })
        .await?;
    charges.extend(open.iter().map(|month| (month.account, month.starts_at, false, month.charged)));
    charges.extend(
        billing::unshown(read, &scope, currency, open_from)
            .await?
            .into_iter()
            .map(|(account, amount)| (account, open_from, true, amount)),
    );
    let (quarters, mut sums, mut totals) =
        (year.quarters(), HashMap::<AccountId, [Amount; 6]>::new(), [Amount::ZERO; 6]);
    for (account, at, is_adjustment, amount) in charges {
        let Some(quarter) = quarters.iter().position(|quarter| quarter.period(calendar).contains(at)) else {
            continue;
        };
        for row in [sums.entry(account).or_default(), &mut totals] {
            for column in [if is_adjustment { ADJUSTMENTS } else { quarter }, ADJUSTMENTS + 1] {
                row[column] = row[column].plus(amount)?;
            }
        }
    }
    let mut table = Table::new(format!("Charges in {year}"), calendar, [("account", "Account", Kind::Text)]);
    (1..).zip(quarters).for_each(|(number, quarter): (u8, _)| {
        table.add_column(format!("q{number}"), quarter.label(), Kind::Number)
    });
    table.add_column("adjustments", "Prior-period adjustments", Kind::Number);
    table.add_column("total", "Total", Kind::Number);
    // A project that has moved away stays in the months that were locked.
    for account in accounts::within(read, &Scope::Accounts(sums.keys().copied().collect())).await? {
        let amounts = sums[&account.id];
        let cell = |(column, amount): (usize, &Amount)| {
            let days = quarters
                .get(column)
                .map(|quarter| (quarter.months()[0].first_day(), quarter.months()[2].last_day()));
            Cell {
                link: days.map(|days| Link::Jobs {
                    account: account.name.clone(),
                    user: None,
                    days: Some(days),
                }),
                ..Cell::exact(*amount, currency)
            }
        };
        table.rows.push(
            [Cell::project(&account.name)].into_iter().chain(amounts.iter().enumerate().map(cell)).collect(),
        );
    }
    table
        .footer
        .push(row!["Total"].into_iter().chain(totals.map(|amount| Cell::exact(amount, currency))).collect());
    Ok(table)
}

/// Of one department, or of all that the actor may see.
#[use_case]
pub async fn invoices(read: &Read, department: Option<&str>) -> Result<Table> {
    let of_department =
        sql!("").within(&accounts::scope_of(read, department).await?, "department_account_id");
    billing::invoice_table(read, &billing::select_invoices(read, of_department).await?)
}

/// Anyone who reads a statement may know.
#[use_case]
pub async fn locks(read: &Read) -> Result<Table> {
    let columns = [("through", "Locked through", Kind::Time), ("locked_at", "Since", Kind::Time)];
    let mut table = Table::new("Locked books", read.calendar(), columns);
    let all = locks::locks(read).await?;
    table.rows.extend(
        all.iter()
            .rev()
            .map(|lock| row![read.calendar().day_of(lock.ends_at.plus_seconds(-1)), lock.locked_at]),
    );
    Ok(table)
}
