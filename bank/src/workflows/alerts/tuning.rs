//! A project's or department's margin, and its bursts that are planned.

use std::collections::HashMap;

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::{AccountId, Instant, Share, long_day};
use bursar_macros::{boxed, use_case};
use jiff::ToSpan;
use jiff::civil::Date;

use crate::directory::accounts::{self, Account, Holder};
use crate::{Change, Error, Read, Result, Write};

/// When each account's planned burst ends, if that is after the instant.
#[boxed]
pub(crate) async fn bursts(read: &Read, scope: &Scope, at: Instant) -> Result<HashMap<AccountId, Instant>> {
    let query = sql!(
        "SELECT account_id, ends_at FROM planned_bursts WHERE centre_id = ? AND ends_at > ?",
        read.centre.id,
        at
    );
    Ok(query.within(scope, "account_id").values(read.db()).await?.into_iter().collect())
}

/// For all the accounts of the project. With no day, nothing is planned any more.
#[use_case]
pub async fn mark_planned(write: &Write, account: &Account, through: Option<Date>) -> Result<()> {
    write.require(Permission::TuneAlerts, Target::Account(account.id))?;
    row_with_margin(account)?;
    if through.is_some_and(|day| day < write.today() || day > write.today().saturating_add(1.year())) {
        return Err(Error::in_field("through", "it must be from today to a year ahead"));
    }
    let ends_at = through.map_or(Instant::EARLIEST, |day| write.calendar().days(day, day).end);
    let upsert = "INSERT INTO planned_bursts (centre_id, account_id, ends_at) VALUES (?, ?, ?)
        ON CONFLICT (centre_id, account_id) DO UPDATE SET ends_at = excluded.ends_at";
    for each in accounts::with_siblings(write, account).await? {
        sql!(upsert, write.centre.id, each.id, ends_at).run(write.db()).await?;
    }
    let details = through
        .map_or("no burst is planned".into(), |day| format!("a burst is planned through {}", long_day(day)));
    write.record(Change::event(&account.holder.to_string(), &account.name, details));
    Ok(())
}

/// With none, it is that of the nearest department above that has one, or else the centre's.
#[use_case]
pub async fn set_margin(write: &Write, account: &Account, margin: Option<Share>) -> Result<()> {
    write.require(Permission::TuneAlerts, Target::Account(account.id))?;
    if own_margin(write, account).await? == margin {
        return Ok(());
    }
    let (table, id) = row_with_margin(account)?;
    sql!(
        format!("UPDATE {table} SET pace_margin = ? WHERE centre_id = ? AND id = ?"),
        margin,
        write.centre.id,
        id
    )
    .run(write.db())
    .await?;
    let details =
        margin.map_or("no pace margin".into(), |margin| format!("pace margin {}", margin.percent(0)));
    write.record(Change::event(&account.holder.to_string(), &account.name, details));
    Ok(())
}

fn row_with_margin(account: &Account) -> Result<(&'static str, i64)> {
    match (account.project_id, account.department_id) {
        (Some(project), _) => Ok(("projects", project.0)),
        (None, Some(department)) if account.holder == Holder::Department => Ok(("departments", department.0)),
        _ => Err(Error::Conflict(format!("{} is neither a project nor a department", account.name))),
    }
}

#[boxed]
pub(crate) async fn own_margin(read: &Read, account: &Account) -> Result<Option<Share>> {
    let Ok((table, id)) = row_with_margin(account) else { return Ok(None) };
    sql!(format!("SELECT pace_margin FROM {table} WHERE centre_id = ? AND id = ?"), read.centre.id, id)
        .aggregate(read.db())
        .await
}
