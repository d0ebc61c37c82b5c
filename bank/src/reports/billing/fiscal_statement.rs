//! A department's charges in a fiscal year, by account and quarter.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Currency, DepartmentId, FiscalYear, Instant, Period};
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use crate::books::locks;
use crate::directory::accounts;
use crate::directory::accounts::Account;
use crate::directory::departments::{self, Department};
use crate::store::entities::locked_usage::{Column, Entity};
use crate::tables::table::{Cell, Link};
use crate::tables::{ExactQuantity, Linked, Report, Row};
use crate::workflows::billing;
use crate::{Error, Read, Result, keys, row};

/// Returns the fiscal year that ends in `year`, or the current one if no year is given.
pub fn fiscal_year(read: &Read, department: &Department, year: Option<&str>) -> Result<FiscalYear> {
    let Some(year) = year else {
        return Ok(department.quarter_of(read.calendar().month_of(read.now)).year());
    };
    FiscalYear::read(year, department.fiscal_year_start).ok_or_else(|| {
        Error::in_field("year", format!("{} is not a year like 2026", bursar_domain::quoted(year)))
    })
}

/// An account's charges in each quarter of its department's fiscal year.
#[derive(Row)]
pub struct FiscalChargesRow {
    #[row("Account")]
    pub account: Linked,
    #[row("First quarter")]
    pub q1: Linked<ExactQuantity>,
    #[row("Second quarter")]
    pub q2: Linked<ExactQuantity>,
    #[row("Third quarter")]
    pub q3: Linked<ExactQuantity>,
    #[row("Fourth quarter")]
    pub q4: Linked<ExactQuantity>,
    #[row("Prior-period adjustments")]
    pub adjustments: ExactQuantity,
    #[row("Total")]
    pub total: ExactQuantity,
}

/// Sums charges by quarter. Locked months never change, so a later correction is an adjustment in the first open month.
#[use_case]
pub async fn fiscal_statement(
    read: &Read,
    department: &Department,
    year: FiscalYear,
    currency: &Currency,
) -> Result<Report<FiscalChargesRow>> {
    const ADJUSTMENTS: usize = 4;
    let (calendar, (first_day, last_day)) = (read.calendar(), year.days());
    let (period, below) =
        (calendar.days(first_day, last_day), departments::ever_below(read, &department.account).await?);
    let accounts: Vec<Account> = below.into_iter().map(|(account, _)| account).collect();
    let open_from = locks::locked_until(read).await?.unwrap_or(Instant::EARLIEST);
    let own = accounts.iter().filter(|account| account.holder.passes_funds_on()).chain([&department.account]);
    let within: Vec<DepartmentId> = own.filter_map(|account| account.department_id).collect();
    let is_within = |id: &Option<DepartmentId>| id.is_some_and(|id| within.contains(&id));
    let mut charges: Vec<(AccountId, Instant, bool, Amount)> = read
        .select::<Entity>()
        .where_eq(Column::Currency, currency.clone())
        .where_in(Column::DepartmentId, within.clone())
        .filter(Column::StartsAt.gte(period.start))
        .filter(Column::StartsAt.lt(period.end))
        .values([Column::AccountId, Column::StartsAt, Column::IsAdjustment, Column::Charged])
        .await?;
    let open = billing::by_department(
        read,
        &accounts,
        currency,
        Period { start: open_from.max(period.start), ..period },
    )
    .await?;
    charges.extend(
        open.into_iter()
            .filter(|each| is_within(&each.1))
            .map(|(account, _, at, amount)| (account, at, false, amount)),
    );
    let adjustments =
        billing::unreported_adjustments(read, &accounts, currency, open_from).await?.into_iter();
    charges.extend(
        adjustments
            .filter(|each| is_within(&each.1))
            .map(|(account, _, amount)| (account, open_from, true, amount)),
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
    let mut report = Report::new(&format!("Charges in {year}"), calendar);
    for (key, quarter) in keys!(FiscalChargesRow: q1, q2, q3, q4).iter().zip(quarters) {
        report.set_title(key, &quarter.label());
    }
    // A project that has moved away stays for the days on which it was here.
    for account in accounts::within(read, &Scope::Accounts(sums.keys().copied().collect())).await? {
        let [q1, q2, q3, q4, adjustments, total] =
            sums[&account.id].map(|amount| ExactQuantity::new(amount, currency));
        let with_jobs = |amount, quarter: usize| {
            let [first, _, last] = quarters[quarter].months();
            let days = Some((first.first_day(), last.last_day()));
            Linked::new(amount, Link::Jobs { account: account.name.clone(), user: None, days })
        };
        report.rows.push(FiscalChargesRow {
            account: Linked::project(&account.name),
            q1: with_jobs(q1, 0),
            q2: with_jobs(q2, 1),
            q3: with_jobs(q3, 2),
            q4: with_jobs(q4, 3),
            adjustments,
            total,
        });
    }
    report
        .footer
        .push(row!["Total"].into_iter().chain(totals.map(|amount| Cell::exact(amount, currency))).collect());
    Ok(report)
}
