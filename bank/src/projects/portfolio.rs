//! All the accounts that someone may see, at a glance.

use std::collections::HashMap;

use bursar_domain::access::Role;
use bursar_domain::{AccountId, Currency, Instant, Usage};

use crate::accounts::{self, Account};
use crate::alerts::{self, Health};
use crate::table::{Cell, Kind, Table};
use crate::usage::{self, Grouping};
use crate::{Read, Result, row};

pub struct Summary {
    pub account: Account,
    /// The actor's own role on it.
    pub role: Option<Role>,
    /// Empty when no allocation is in force.
    pub health: Vec<Health>,
    pub this_quarter: Usage,
    pub last_run_day: Option<Instant>,
}

pub struct Portfolio {
    pub summaries: Vec<Summary>,
    pub table: Table,
}

pub async fn portfolio(read: &Read) -> Result<Portfolio> {
    let (scope, calendar) = (read.scope(), read.calendar());
    let quarter = calendar.quarter(calendar.quarter_of(read.now));
    let used = usage::totals(read, &scope, quarter, Grouping::ACCOUNT).await?;
    let used: HashMap<String, Usage> = used.into_iter().map(|total| (total.account, total.usage)).collect();
    let last_days = usage::last_days(read, &scope).await?;
    let mut health: HashMap<AccountId, Vec<Health>> = HashMap::new();
    for each in alerts::health(read, &scope, read.now).await? {
        health.entry(each.account.id).or_default().push(each);
    }
    let summarise = |account: Account| Summary {
        role: read.actor().role_on(account.id),
        health: health.remove(&account.id).unwrap_or_default(),
        this_quarter: used.get(&account.name).copied().unwrap_or_default(),
        last_run_day: last_days.get(&account.id).copied(),
        account,
    };
    let mut summaries: Vec<Summary> =
        accounts::within(read, &scope).await?.into_iter().map(summarise).collect();
    summaries.sort_by_key(|summary| std::cmp::Reverse((summary.this_quarter.charged, summary.last_run_day)));
    Ok(Portfolio { table: tabulate(read, &summaries), summaries })
}

fn tabulate(read: &Read, summaries: &[Summary]) -> Table {
    let mut table = Table::new(
        "All projects",
        read.calendar(),
        [
            ("account", "Project", Kind::Text),
            ("status", "Status", Kind::Text),
            ("used_percent", "Used", Kind::Number),
            ("elapsed_percent", "Time gone", Kind::Number),
            ("left", "Left", Kind::Number),
            ("charged_this_quarter", "This quarter", Kind::Number),
            ("last_job", "Last job", Kind::Time),
        ],
    );
    for summary in summaries {
        let health = summary.health.first();
        let standing = health.map(|health| &health.standing);
        let unfunded = if summary.account.needs_review { "To review" } else { "No funds" };
        table.rows.push(row![
            Cell::project(&summary.account.name),
            health.map_or(unfunded, |health| health.status().label()),
            standing.map(|standing| standing.used),
            standing.map(|standing| standing.elapsed),
            standing.map(|standing| Cell::amount(standing.remaining, &standing.currency)),
            Cell::amount(summary.this_quarter.charged, &Currency::su()),
            summary.last_run_day.map(|day| read.calendar().day_of(day)),
        ]);
    }
    table
}
