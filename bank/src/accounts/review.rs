//! Accounts that an import created, until an admin says whose they are.

use std::collections::BTreeMap;

use bursar_domain::{Currency, Period, Usage};

use super::{Account, UNASSIGNED, scope_over, select};
use crate::table::{Cell, Kind, Table};
use crate::usage::{self, Grouping, Total};
use crate::{Read, Result, row};

pub struct Unreviewed {
    pub name: String,
    pub usage: Usage,
    /// The largest first.
    pub users: Vec<String>,
}

/// All, the largest first, or the one that is named. The account of unassigned runs is not among them: nobody can adopt it.
pub async fn unreviewed(read: &Read, name: Option<&str>) -> Result<Vec<Unreviewed>> {
    read.require_admin()?;
    let accounts = select(
        read,
        sql!("AND a.needs_review AND a.name_key <> ?", UNASSIGNED)
            .within(&super::scope_of(read, name).await?, "a.id"),
    )
    .await?;
    let blank = |account: &Account| Unreviewed {
        name: account.name.clone(),
        usage: Usage::default(),
        users: Vec::new(),
    };
    let mut all: BTreeMap<&str, Unreviewed> =
        accounts.iter().map(|account| (account.name.as_str(), blank(account))).collect();
    let mut totals =
        usage::totals(read, &scope_over(&accounts), Period::ALWAYS, Grouping::ACCOUNT_AND_USER).await?;
    totals.sort_by_key(|total| std::cmp::Reverse(total.usage.charged));
    for Total { account, user, usage, .. } in totals {
        if let Some(each) = all.get_mut(account.as_str()) {
            each.usage.add(usage)?;
            each.users.push(user);
        }
    }
    let mut all: Vec<Unreviewed> = all.into_values().collect();
    all.sort_by_key(|each| std::cmp::Reverse(each.usage.charged));
    Ok(all)
}

pub async fn review_table(read: &Read, name: Option<&str>) -> Result<Table> {
    let columns = [
        ("name", "Account", Kind::Text),
        ("charged", "Used", Kind::Number),
        ("runs", "Jobs", Kind::Number),
        ("users", "Users", Kind::Number),
        ("pi", "Largest user", Kind::Text),
    ];
    let mut table = Table::new("Accounts to review", read.calendar(), columns);
    for Unreviewed { name, usage, users } in unreviewed(read, name).await? {
        let charged = Cell::amount(usage.charged, &Currency::su());
        table.rows.push(row![Cell::project(&name), charged, usage.runs, users.len(), users.first().cloned()]);
    }
    Ok(table)
}
