//! Pace, and the alert that stands while use runs too far ahead of time.

mod entity;
mod review;

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::pace::{Outlook, RECENT_DAYS, Standing};
use bursar_domain::{AccountId, Amount, Instant, Period, Share};
use serde::Deserialize;

pub use review::{Concern, Digest, review};
pub(crate) use review::{forget_notices, is_still_due};

use crate::accounts::{self, Account};
use crate::ledger::{self, Costing};
use crate::table::{Cell, Kind, Table};
use crate::{Read, Result, row, usage};

const PACE: &str = "pace";

/// How an account's funds of one currency are lasting.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Health {
    pub account: Account,
    pub standing: Standing,
    pub outlook: Outlook,
    pub margin: Share,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    OnPace,
    /// Within the margin so far, but not at the recent pace.
    RunningOut,
    Ahead,
    UsedUp,
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::OnPace => "On pace",
            Self::RunningOut => "May run out",
            Self::Ahead => "Spending too fast",
            Self::UsedUp => "Used up",
        }
    }
}

impl Health {
    pub fn is_ahead(&self) -> bool {
        self.standing.is_ahead(self.margin)
    }

    pub fn status(&self) -> Status {
        match self.outlook {
            Outlook::UsedUp => Status::UsedUp,
            _ if self.is_ahead() => Status::Ahead,
            Outlook::RunsOut { .. } => Status::RunningOut,
            Outlook::Lasts { .. } | Outlook::Idle => Status::OnPace,
        }
    }

    pub fn period_so_far(&self) -> Period {
        Period { start: self.standing.period.start, end: self.standing.at.plus_seconds(1) }
    }
}

/// Of every account in scope that has funds in force, judged on what was known at the instant.
pub(crate) async fn health(read: &Read, scope: &Scope, at: Instant) -> Result<Vec<Health>> {
    judge(read, scope, at, Costing::SoFar).await
}

/// With each run at its final cost, which is how the tables beside it count.
pub(crate) async fn final_health(read: &Read, scope: &Scope, at: Instant) -> Result<Vec<Health>> {
    judge(read, scope, at, Costing::Final).await
}

async fn judge(read: &Read, scope: &Scope, at: Instant, costing: Costing) -> Result<Vec<Health>> {
    let mut standings = Vec::new();
    for (account, _, pots) in ledger::books_at(read, scope, at, costing).await?.purses() {
        standings.extend(Standing::of(pots, at)?.map(|standing| (account, standing)));
    }
    let funded = scope.narrowed_to(standings.iter().map(|(account, _)| *account));
    let accounts: HashMap<AccountId, Account> =
        accounts::within(read, &funded).await?.into_iter().map(|account| (account.id, account)).collect();
    let recent_start = read.calendar().start_of_day_at(at.plus_seconds(-RECENT_DAYS * Instant::DAY_SECONDS));
    let mut recent: HashMap<_, Vec<_>> = HashMap::new();
    for charge in usage::daily_charges(read, &funded, recent_start, at.plus_seconds(1)).await? {
        recent.entry((charge.account, charge.currency)).or_default().push((charge.at, charge.amount));
    }
    let judge_one = |(account, standing): (AccountId, Standing)| {
        let start = recent_start.max(standing.period.start);
        let days = recent.get(&(account, standing.currency.clone())).into_iter().flatten();
        let spent = Amount::sum(days.filter(|(day, _)| *day >= start).map(|(_, amount)| *amount))?;
        let account = accounts[&account].clone();
        Ok(Health {
            outlook: standing.outlook(spent, at.seconds_since(start)),
            margin: account.pace_margin.unwrap_or(read.centre.pace_margin),
            account,
            standing,
        })
    };
    standings.into_iter().map(judge_one).collect()
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AlertQuery {
    pub at: Option<String>,
}

/// The alerts that stand. It sends and stores nothing.
pub async fn standing(read: &Read, query: &AlertQuery) -> Result<Table> {
    let mut table = Table::new(
        "Alerts",
        read.calendar(),
        [
            ("account", "Account", Kind::Text),
            ("kind", "Kind", Kind::Text),
            ("period", "Period", Kind::Text),
            ("used_percent", "Used", Kind::Number),
            ("elapsed_percent", "Elapsed", Kind::Number),
            ("currency", "Currency", Kind::Text),
        ],
    );
    let at = read.instant_or_now(query.at.as_deref())?;
    for Health { account, standing, .. } in
        health(read, &read.scope(), at).await?.into_iter().filter(Health::is_ahead)
    {
        let currency = standing.currency.as_str();
        table.rows.push(row![
            Cell::project(&account.name),
            PACE,
            "allocation",
            standing.used,
            standing.elapsed,
            currency
        ]);
    }
    table.sort(0, false);
    Ok(table)
}
