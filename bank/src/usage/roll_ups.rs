//! The sums that pages read in place of history: by account and day, and by account, user and month.

use std::collections::BTreeMap;

use bursar_domain::{AccountId, Amount, Calendar, Instant, Overflow, PersonId, Usage};

use crate::db::Sql;
use crate::runs::Stored;
use crate::{Read, Result, Write, ledger};

/// Either what is stored, or what is to be added to it.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct RollUps {
    pub days: BTreeMap<(AccountId, Instant), Usage>,
    pub months: BTreeMap<(AccountId, Instant, PersonId), Usage>,
}

impl RollUps {
    pub fn add(&mut self, calendar: &Calendar, run: &Stored) -> Result<(), Overflow> {
        self.sums_of(calendar, run).into_iter().try_for_each(|sum| sum.add(run.usage()?))
    }

    pub fn remove(&mut self, calendar: &Calendar, run: &Stored) -> Result<(), Overflow> {
        self.sums_of(calendar, run).into_iter().try_for_each(|sum| sum.subtract(run.usage()?))
    }

    fn sums_of(&mut self, calendar: &Calendar, run: &Stored) -> [&mut Usage; 2] {
        let day = calendar.day_of(run.run.started_at);
        let (day_start, month_start) = (calendar.start_of(day), calendar.start_of(day.first_of_month()));
        [
            self.days.entry((run.account_id, day_start)).or_default(),
            self.months.entry((run.account_id, month_start, run.person_id)).or_default(),
        ]
    }

    pub async fn stored(read: &Read, account: AccountId) -> Result<Self> {
        type Row = (Instant, PersonId, i64, i64, i64, Amount);
        let rows = async |table: &str, person: &str| {
            let text = format!(
                "SELECT starts_at, {person}, runs, core_seconds, gpu_seconds, charged FROM {table}
                 WHERE centre_id = ? AND account_id = ?"
            );
            let rows = sql!(text, read.centre.id, account).values::<Row>(read.db()).await?;
            let split = |(at, person, runs, core_seconds, gpu_seconds, charged): Row| {
                (at, person, Usage { runs, core_seconds, gpu_seconds, charged })
            };
            Ok::<_, crate::Error>(rows.into_iter().map(split))
        };
        Ok(Self {
            days: rows("usage_days", "CAST(0 AS BIGINT)")
                .await?
                .map(|(at, _, usage)| ((account, at), usage))
                .collect(),
            months: (rows("usage_months", "person_id").await?)
                .map(|(at, person, usage)| ((account, at, person), usage))
                .collect(),
        })
    }

    /// Adds these sums to the stored ones, and posts what that changes to the ledger.
    pub async fn post(self, write: &Write, reason: &str) -> Result<()> {
        let mut changed = ledger::Changed::new();
        for (&(account, day), _) in self.days.iter().filter(|(_, usage)| usage.charged != Amount::ZERO) {
            changed.entry(account).or_insert(day);
        }
        let centre = write.centre.id;
        let days = self.days.into_iter().map(|((account, at), usage)| (values![centre, account, at], usage));
        add_to(write, "usage_days", "centre_id, account_id, starts_at", days.collect()).await?;
        let months = self
            .months
            .into_iter()
            .map(|((account, at, person), usage)| (values![centre, account, at, person], usage));
        add_to(write, "usage_months", "centre_id, account_id, starts_at, person_id", months.collect())
            .await?;
        ledger::replay(write, changed, reason).await
    }
}

async fn add_to(
    write: &Write,
    table: &str,
    key: &str,
    sums: Vec<(Vec<sea_orm::Value>, Usage)>,
) -> Result<()> {
    let shrunk: Vec<_> =
        sums.iter().filter(|(_, usage)| usage.runs < 0).map(|(key, _)| key.clone()).collect();
    let rows = sums.into_iter().map(|(key, usage)| {
        [key, values![usage.runs, usage.core_seconds, usage.gpu_seconds, usage.charged]].concat()
    });
    let add = ["runs", "core_seconds", "gpu_seconds", "charged"]
        .map(|sum| format!("{sum} = u.{sum} + excluded.{sum}"));
    let insert = format!("INSERT INTO {table} AS u ({key}, runs, core_seconds, gpu_seconds, charged)");
    Sql::for_rows(
        write.db(),
        &insert,
        rows.collect(),
        &format!("ON CONFLICT ({key}) DO UPDATE SET {}", add.join(", ")),
    )
    .await?;
    Sql::for_rows(write.db(), &format!("DELETE FROM {table} WHERE runs = 0 AND ({key}) IN ("), shrunk, ")")
        .await
}
