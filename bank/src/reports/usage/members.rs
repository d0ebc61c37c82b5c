//! Monthly usage by member or by account.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{Amount, Currency, Month, Period, Usage};
use bursar_macros::{boxed, use_case};

use crate::books::usage::{self, Grouping};
use crate::directory::accounts::Account;
use crate::tables::table::{Cell, Kind, Link, Table, Value};
use crate::{Read, Result, row};

/// Each user's or account's usage in each month, the largest first.
pub(super) struct Grid {
    pub months: Vec<Month>,
    pub rows: Vec<(String, Vec<Usage>)>,
}

impl Grid {
    pub(crate) async fn of_members(read: &Read, accounts: &[Account], period: Period) -> Result<Self> {
        let scope = read.scope().narrowed_to(accounts.iter().map(|account| account.id));
        Self::of(read, &scope, period, Grouping::USER_AND_MONTH).await
    }

    pub(crate) async fn of(read: &Read, scope: &Scope, period: Period, by: Grouping) -> Result<Self> {
        Self::of_totals(read, usage::totals(read, scope, period, by).await?, period, by)
    }

    pub(crate) fn of_totals(
        read: &Read,
        totals: Vec<usage::Total>,
        period: Period,
        by: Grouping,
    ) -> Result<Self> {
        let months: Vec<Month> = read.calendar().months(period).collect();
        let mut rows: HashMap<String, Vec<Usage>> = HashMap::new();
        for total in totals {
            if let Some(column) = months.iter().position(|month| Some(*month) == total.month) {
                let name = if by.user { total.user } else { total.account };
                rows.entry(name).or_insert_with(|| vec![Usage::default(); months.len()])[column]
                    .add(total.usage)?;
            }
        }
        let mut rows: Vec<_> = rows.into_iter().collect();
        rows.sort_by_cached_key(|(name, months)| {
            (std::cmp::Reverse(Amount::sum(months.iter().map(|usage| usage.charged)).ok()), name.clone())
        });
        Ok(Self { months, rows })
    }

    /// Makes a table with a row for each month, and columns for the largest spenders and the rest. The spenders are the
    /// users of `project` if there is one, and otherwise accounts.
    fn by_month(self, read: &Read, period: Period, project: Option<&str>) -> Result<Table> {
        const MAX_NAMED: usize = 5;
        let (calendar, Self { months, rows }) = (read.calendar(), self);
        let (named, others) = rows.split_at(if rows.len() > MAX_NAMED + 1 { MAX_NAMED } else { rows.len() });
        let (noun, key) = if project.is_some() { ("member", "user") } else { ("account", "account") };
        let mut table =
            Table::new(format!("Use by {noun} and month"), calendar, [("month", "Month", Kind::Text)]);
        named.iter().for_each(|(name, _)| table.add_column(format!("{key}:{name}"), name, Kind::Number));
        if !others.is_empty() {
            table.add_column("others", format!("{} others", others.len()), Kind::Number);
        }
        for (index, month) in months.into_iter().enumerate().filter(|_| !rows.is_empty()) {
            let inside = calendar.month(month).overlap(period);
            let days = inside.map(|inside| (calendar.day_of(inside.start), calendar.last_day(inside)));
            let mut cells = row![Value::Month(month)];
            for (name, usage) in named {
                let jobs = Link::Jobs {
                    account: project.unwrap_or(name).to_owned(),
                    user: project.map(|_| name.clone()),
                    days,
                };
                cells.push(Cell::amount(usage[index].charged, &Currency::su()).leading_to(jobs));
            }
            if !others.is_empty() {
                cells.push(Cell::amount(
                    Amount::sum(others.iter().map(|(_, usage)| usage[index].charged))?,
                    &Currency::su(),
                ));
            }
            table.rows.push(cells);
        }
        Ok(table)
    }
}

#[boxed]
pub(crate) async fn by_member_and_month(read: &Read, accounts: &[Account], period: Period) -> Result<Table> {
    Grid::of_members(read, accounts, period).await?.by_month(read, period, Some(&accounts[0].name))
}

/// Shows the usage of every account that the actor may see, from the first month with a job to the last.
#[use_case]
pub async fn by_account_and_month(read: &Read) -> Result<Table> {
    let (calendar, scope) = (read.calendar(), read.scope());
    let active =
        usage::span(read, &scope).await?.unwrap_or(Period { start: read.now, end: read.now.plus_seconds(1) });
    let [first, last] = [active.start, active.last_second()].map(|at| calendar.month(calendar.month_of(at)));
    Grid::of(read, &scope, first.hull(last), Grouping::ACCOUNT_AND_MONTH).await?.by_month(
        read,
        first.hull(last),
        None,
    )
}
