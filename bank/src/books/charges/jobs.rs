//! Jobs as a source of charges. A run is charged at its start, net of its refunds.

use async_trait::async_trait;
use bursar_domain::access::Scope;
use bursar_domain::books::Charge;
use bursar_domain::{AccountId, Amount, ClusterId, Currency, Instant, Period, RunId};
use sea_orm::ColumnTrait;

use super::{ChargeSource, Item, Monthly};
use crate::directory::clusters;
use crate::store::db::Sql;
use crate::store::entities::usage_day;
use crate::{Read, Result};

pub(super) struct Jobs;

#[async_trait]
impl ChargeSource for Jobs {
    async fn daily(&self, read: &Read, scope: &Scope, period: Period) -> Result<Vec<Charge>> {
        days(read, scope, None, period).await
    }

    async fn daily_in(
        &self,
        read: &Read,
        scope: &Scope,
        currency: &Currency,
        period: Period,
    ) -> Result<Vec<Charge>> {
        days(read, scope, Some(currency), period).await
    }

    async fn summed(
        &self,
        read: &Read,
        scope: &Scope,
        currency: &Currency,
        period: Period,
    ) -> Result<Vec<Charge>> {
        let sums = started_in(read, "account_id, CAST(SUM(charged) AS BIGINT)", scope, currency, period)
            .then(sql!("GROUP BY account_id"));
        let charge = |(account, amount)| on_any_cluster((account, currency.clone(), period.start, amount));
        Ok(sums.values(read.db()).await?.into_iter().map(charge).collect())
    }

    /// Runs that started together are ordered by what they are, not by when they were reported.
    async fn itemised(
        &self,
        read: &Read,
        scope: &Scope,
        currency: &Currency,
        period: Period,
    ) -> Result<Vec<(Option<Item>, Charge)>> {
        let query =
            started_in(read, "started_at, cluster_id, charged, id, account_id", scope, currency, period);
        let mut rows: Vec<(Instant, ClusterId, Amount, RunId, AccountId)> = query.values(read.db()).await?;
        rows.sort_unstable();
        let charge = |(at, cluster, amount, id, account)| {
            (
                Some(Item::Run(id)),
                Charge { account, currency: currency.clone(), cluster: Some(cluster), at, amount },
            )
        };
        Ok(rows.into_iter().map(charge).collect())
    }

    async fn monthly(
        &self,
        read: &Read,
        scope: &Scope,
        currency: &Currency,
        period: Period,
    ) -> Result<Vec<Monthly>> {
        let query = sql!(
        "SELECT account_id AS account, starts_at, CAST(SUM(runs) AS BIGINT) AS runs, CAST(SUM(charged) AS BIGINT) AS charged
         FROM usage_months WHERE centre_id = ? AND currency = ? AND starts_at >= ? AND starts_at < ?",
        read.centre.id,
        currency.clone(),
        period.start,
        period.end
    );
        query.within(scope, "account_id").then(sql!("GROUP BY account_id, starts_at")).rows(read.db()).await
    }

    async fn lifetime(&self, read: &Read, scope: &Scope) -> Result<Vec<Charge>> {
        let query = sql!(
            "SELECT account_id, currency, MIN(starts_at), CAST(SUM(charged) AS BIGINT) FROM usage_months WHERE centre_id = ?",
            read.centre.id
        );
        let sums = query.within(scope, "account_id").then(sql!("GROUP BY 1, 2"));
        Ok(sums.values(read.db()).await?.into_iter().map(on_any_cluster).collect())
    }

    async fn unearned(
        &self,
        read: &Read,
        scope: &Scope,
        currencies: &[&Currency],
        at: Instant,
    ) -> Result<Vec<Charge>> {
        let Some(earliest) = clusters::earliest_start_of_runs_at(read, at).await? else {
            return Ok(Vec::new());
        };
        let (period, mut unearned) = (Period { start: earliest, end: at.plus_seconds(1) }, Vec::new());
        for &currency in currencies {
            let query =
                started_in(read, "account_id, started_at, ended_at, charged", scope, currency, period)
                    .then(sql!("AND ended_at > ?", at));
            for (account, started_at, ended_at, charged) in
                query.values::<(AccountId, Instant, Instant, Amount)>(read.db()).await?
            {
                let amount =
                    charged.prorated(ended_at.seconds_since(at), ended_at.seconds_since(started_at))?;
                unearned.push(on_any_cluster((account, currency.clone(), started_at, amount)));
            }
        }
        Ok(unearned)
    }
}

async fn days(
    read: &Read,
    scope: &Scope,
    currency: Option<&Currency>,
    period: Period,
) -> Result<Vec<Charge>> {
    use usage_day::Column;
    let days = read
        .select::<usage_day::Entity>()
        .filter(Column::StartsAt.gte(period.start))
        .filter(Column::StartsAt.lt(period.end))
        .filter_some(currency.map(|currency| Column::Currency.eq(currency.clone())))
        .within(scope, Column::AccountId);
    let rows = days.values([Column::AccountId, Column::Currency, Column::StartsAt, Column::Charged]).await?;
    Ok(rows.into_iter().map(on_any_cluster).collect())
}

fn on_any_cluster((account, currency, at, amount): (AccountId, Currency, Instant, Amount)) -> Charge {
    Charge { account, currency, cluster: None, at, amount }
}

/// A table like `runs`, whose `charged` is in the currency.
pub(crate) fn priced_in(currency: &Currency) -> Sql {
    if currency.is_su() {
        return sql!("runs");
    }
    sql!(
        "(SELECT r.centre_id, r.id, r.cluster_id, r.account_id, r.person_id, r.started_at, r.ended_at, r.elapsed_seconds,
                 r.submitted_at, r.time_limit_seconds, r.cores, r.gpus, r.state, p.charged
          FROM runs r JOIN run_prices p ON p.centre_id = r.centre_id AND p.run_id = r.id AND p.currency = ?)",
        currency.clone()
    )
}

/// Selects columns of the runs that started in a period.
pub(crate) fn started_in(
    read: &Read,
    columns: &str,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Sql {
    let condition = sql!(
        "u WHERE centre_id = ? AND started_at >= ? AND started_at < ?",
        read.centre.id,
        period.start,
        period.end
    );
    sql!(format!("SELECT {columns} FROM"))
        .then(priced_in(currency))
        .then(condition)
        .within(scope, "account_id")
}
