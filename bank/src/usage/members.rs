//! Who spent an account's funds.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::{Amount, Currency, Month, Period, Share, Usage};

use super::{Grouping, totals};
use crate::accounts::Account;
use crate::table::{Cell, Kind, Link, Table, Value};
use crate::{Read, Result, row};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spender {
    pub username: String,
    pub usage: Usage,
    /// Of what all of them were charged.
    pub share: Share,
}

/// The largest first.
pub(crate) async fn spenders(read: &Read, scope: &Scope, period: Period) -> Result<Vec<Spender>> {
    let mut totals = totals(read, scope, period, Grouping::USER).await?;
    totals.sort_by_key(|total| std::cmp::Reverse(total.usage.charged));
    let all = Amount::sum(totals.iter().map(|total| total.usage.charged))?;
    let share = |usage: Usage| Share::of(usage.charged.steps(), all.steps()).unwrap_or_default();
    Ok(totals
        .into_iter()
        .map(|total| Spender { username: total.user, usage: total.usage, share: share(total.usage) })
        .collect())
}

/// Each user's usage in each month, the largest user first.
pub(super) struct Grid {
    pub months: Vec<Month>,
    pub users: Vec<(String, Vec<Usage>)>,
}

impl Grid {
    pub async fn of(read: &Read, accounts: &[Account], period: Period) -> Result<Self> {
        let months: Vec<Month> = read.calendar().months(period).collect();
        let mut users: HashMap<String, Vec<Usage>> = HashMap::new();
        for total in totals(
            read,
            &read.scope().narrowed_to(accounts.iter().map(|account| account.id)),
            period,
            Grouping::USER_AND_MONTH,
        )
        .await?
        {
            if let Some(column) = months.iter().position(|month| Some(*month) == total.month) {
                users.entry(total.user).or_insert_with(|| vec![Usage::default(); months.len()])[column] =
                    total.usage;
            }
        }
        let mut users: Vec<_> = users.into_iter().collect();
        users.sort_by_cached_key(|(user, months)| {
            (std::cmp::Reverse(Amount::sum(months.iter().map(|usage| usage.charged)).ok()), user.clone())
        });
        Ok(Self { months, users })
    }
}

/// A row for each month, and a column for each of the largest users and one for the rest.
pub(crate) async fn by_member_and_month(read: &Read, accounts: &[Account], period: Period) -> Result<Table> {
    const MOST_NAMED: usize = 5;
    let calendar = read.calendar();
    let Grid { months, users } = Grid::of(read, accounts, period).await?;
    let (named, others) = users.split_at(if users.len() > MOST_NAMED + 1 { MOST_NAMED } else { users.len() });
    let mut table = Table::new("Use by member and month", calendar, [("month", "Month", Kind::Text)]);
    named.iter().for_each(|(user, _)| table.add_column(format!("user:{user}"), user, Kind::Number));
    if !others.is_empty() {
        table.add_column("others", format!("{} others", others.len()), Kind::Number);
    }
    for (index, month) in months.into_iter().enumerate().filter(|_| !users.is_empty()) {
        let inside = calendar.month(month).overlap(period);
        let days = inside.map(|inside| (calendar.day_of(inside.start), calendar.last_day(inside)));
        let mut cells = row![Value::Month(month)];
        for (user, usage) in named {
            let jobs = Link::Jobs { account: accounts[0].name.clone(), user: Some(user.clone()), days };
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
