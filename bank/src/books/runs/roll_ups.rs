//! The sums that pages read in place of history: by account and day, and by account, user and month.

use std::collections::BTreeMap;

use bursar_domain::{AccountId, Calendar, Currency, Instant, Overflow, PersonId, Run, Usage};
use bursar_macros::boxed;

use super::StoredRun;
use crate::books::charges::RunCharge;
use crate::books::packs::Repacking;
use crate::books::{ledger, tallies};
use crate::store::db::Sql;
use crate::store::entities::{usage_day, usage_month};
use crate::{Read, Result, Write};

pub(crate) type ByAccount = BTreeMap<(AccountId, Currency), Usage>;

/// Sums that are stored, or that are to be added to the stored ones. A run counts once in each currency that
/// it is priced in.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct RollUps {
    pub days: BTreeMap<(AccountId, Instant, Currency), Usage>,
    pub months: BTreeMap<(AccountId, Instant, Currency, PersonId), Usage>,
    repacking: Repacking,
    /// The charges that the tallies do not have yet. One that is taken back has a negative amount.
    pub untallied: Vec<RunCharge>,
}

impl RollUps {
    pub(crate) fn add(&mut self, calendar: &Calendar, run: &StoredRun) -> Result<(), Overflow> {
        self.untallied.extend(charges_of(run));
        self.count(calendar, run, Usage::add)
    }

    pub(crate) fn remove(&mut self, calendar: &Calendar, run: &StoredRun) -> Result<(), Overflow> {
        self.repacking.is_revision = true;
        for charge in charges_of(run) {
            self.untallied.push(RunCharge { amount: charge.amount.negated()?, ..charge });
        }
        self.count(calendar, run, Usage::subtract)
    }

    /// Posting does this too. A long change calls it whenever it has stored some runs, so that it need not keep them.
    #[boxed]
    pub(crate) async fn update_tallies(&mut self, write: &Write) -> Result<()> {
        tallies::count(write, std::mem::take(&mut self.untallied)).await
    }

    fn count(
        &mut self,
        calendar: &Calendar,
        stored: &StoredRun,
        how: fn(&mut Usage, Usage) -> Result<(), Overflow>,
    ) -> Result<(), Overflow> {
        let (account, day) = (stored.account_id, calendar.day_of(stored.run.started_at));
        let (day_start, month_start) = (calendar.start_of(day), calendar.start_of(day.first_of_month()));
        self.repacking.note(stored.id, month_start, account);
        for price in &stored.prices {
            let mut usage = stored.run.usage(price.charged)?;
            // A reservation's cores are counted with the jobs that ran inside it.
            if stored.run.state.as_deref() == Some(Run::RESERVED) {
                usage.core_seconds = 0;
            }
            how(self.days.entry((account, day_start, price.currency.clone())).or_default(), usage)?;
            how(
                self.months
                    .entry((account, month_start, price.currency.clone(), stored.person_id))
                    .or_default(),
                usage,
            )?;
        }
        Ok(())
    }

    pub(crate) fn by_account(&self) -> Result<ByAccount, Overflow> {
        let mut sums = ByAccount::new();
        for ((account, _, currency), usage) in &self.days {
            sums.entry((*account, currency.clone())).or_default().add(*usage)?;
        }
        Ok(sums)
    }

    #[boxed]
    pub(crate) async fn stored(read: &Read, account: AccountId) -> Result<Self> {
        let mut stored = Self::default();
        for row in
            read.select::<usage_day::Entity>().where_eq(usage_day::Column::AccountId, account).all().await?
        {
            let usage_day::Model { runs, core_seconds, gpu_seconds, charged, .. } = row;
            let usage = Usage { runs, core_seconds, gpu_seconds, charged };
            stored.days.insert((account, row.starts_at, row.currency), usage);
        }
        for row in read
            .select::<usage_month::Entity>()
            .where_eq(usage_month::Column::AccountId, account)
            .all()
            .await?
        {
            let usage_month::Model { runs, core_seconds, gpu_seconds, charged, .. } = row;
            let usage = Usage { runs, core_seconds, gpu_seconds, charged };
            stored.months.insert((account, row.starts_at, row.currency, row.person_id), usage);
        }
        Ok(stored)
    }

    /// Adds these sums to the stored ones, and posts to the ledger what that and `changed` come to.
    #[boxed]
    pub(crate) async fn post(
        mut self,
        write: &Write,
        mut changed: ledger::Changed,
        reason: &str,
    ) -> Result<()> {
        self.update_tallies(write).await?;
        // Even where a day's total stands, its runs may have changed order.
        for &(account, day, _) in self.days.keys() {
            changed.entry(account).and_modify(|earliest| *earliest = day.min(*earliest)).or_insert(day);
        }
        let centre = write.centre.id;
        let day_key = |(account, at, currency)| values![centre, account, at, currency];
        add_to(write, "usage_days", "centre_id, account_id, starts_at, currency", self.days, day_key).await?;
        let month_key = |(account, at, currency, person)| values![centre, account, at, currency, person];
        let columns = "centre_id, account_id, starts_at, currency, person_id";
        add_to(write, "usage_months", columns, self.months, month_key).await?;
        self.repacking.apply(write).await?;
        ledger::replay(write, changed, reason).await
    }
}

fn charges_of(stored: &StoredRun) -> impl Iterator<Item = RunCharge> {
    stored.prices.iter().map(|price| RunCharge {
        account: stored.account_id,
        person: stored.person_id,
        cluster: stored.cluster_id,
        started_at: stored.run.started_at,
        ended_at: stored.run.ended_at,
        currency: price.currency.clone(),
        amount: price.charged,
    })
}

/// The insert is SQL text because it adds to the stored sums on conflict.
async fn add_to<Key: Clone + Send>(
    write: &Write,
    table: &str,
    key: &str,
    sums: BTreeMap<Key, Usage>,
    values_of: impl Fn(Key) -> Vec<sea_orm::Value> + Send,
) -> Result<()> {
    // A run that came and was moved within one write leaves a sum of none.
    let shrunk: Vec<_> =
        sums.iter().filter(|(_, usage)| usage.runs <= 0).map(|(key, _)| values_of(key.clone())).collect();
    let rows = sums.into_iter().map(move |(key, usage)| {
        let mut row = values_of(key);
        row.extend(values![usage.runs, usage.core_seconds, usage.gpu_seconds, usage.charged]);
        row
    });
    let add = ["runs", "core_seconds", "gpu_seconds", "charged"]
        .map(|sum| format!("{sum} = u.{sum} + excluded.{sum}"));
    let insert = format!("INSERT INTO {table} AS u ({key}, runs, core_seconds, gpu_seconds, charged)");
    Sql::for_rows(
        write.db(),
        &insert,
        rows,
        &format!("ON CONFLICT ({key}) DO UPDATE SET {}", add.join(", ")),
    )
    .await?;
    Sql::delete_keys(write.db(), table, key, shrunk, "runs = 0").await
}
