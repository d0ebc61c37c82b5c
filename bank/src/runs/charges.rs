//! What runs were charged, net of refunds, for when a day's total is too coarse.

use std::collections::BTreeSet;

use bursar_domain::access::Scope;
use bursar_domain::books::{Charge, Pot};
use bursar_domain::{AccountId, Amount, ClusterId, Currency, Instant, Period, PersonId, RunId};

use crate::db::Sql;
use crate::{Read, Result, clusters};

/// A table like `runs`, whose `charged` is in the currency.
pub(crate) fn priced_in(currency: &Currency) -> Sql {
    if currency.is_su() {
        return sql!("runs");
    }
    sql!(
        "(SELECT r.centre_id, r.id, r.cluster_id, r.account_id, r.person_id, r.started_at, r.ended_at, r.elapsed_seconds,
                 r.cores, r.gpus, r.state, p.charged
          FROM runs r JOIN run_prices p ON p.centre_id = r.centre_id AND p.run_id = r.id AND p.currency = ?)",
        currency.clone()
    )
}

fn started_in(read: &Read, columns: &str, scope: &Scope, currency: &Currency, period: Period) -> Sql {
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

/// One charge for each account, dated at the period's start.
pub(crate) async fn charges_together(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Result<Vec<Charge>> {
    let sums = started_in(read, "account_id, CAST(SUM(charged) AS BIGINT)", scope, currency, period)
        .then(sql!("GROUP BY account_id"));
    let charge = |(account, amount)| Charge {
        account,
        currency: currency.clone(),
        cluster: None,
        at: period.start,
        amount,
    };
    Ok(sums.values(read.db()).await?.into_iter().map(charge).collect())
}

/// In order of start. Runs that started together are ordered by what they are, not by when they were reported.
pub(crate) async fn charges_singly(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Result<Vec<(RunId, Charge)>> {
    let query = started_in(read, "started_at, cluster_id, charged, id, account_id", scope, currency, period);
    let mut rows: Vec<(Instant, ClusterId, Amount, RunId, AccountId)> = query.values(read.db()).await?;
    rows.sort_unstable();
    let charge = |(at, cluster, amount, id, account)| {
        (id, Charge { account, currency: currency.clone(), cluster: Some(cluster), at, amount })
    };
    Ok(rows.into_iter().map(charge).collect())
}

/// For each run on the pots' accounts that was under way at the instant, the part of its cost that was still to come.
pub(crate) async fn costs_to_come(read: &Read, pots: &[Pot], at: Instant) -> Result<Vec<Charge>> {
    let Some(earliest) = clusters::earliest_start_of_runs_at(read, at).await? else {
        return Ok(Vec::new());
    };
    let (scope, period) = (
        Scope::Accounts(pots.iter().map(|pot| pot.allocation.account).collect()),
        Period { start: earliest, end: at.plus_seconds(1) },
    );
    let mut to_come = Vec::new();
    for currency in pots.iter().map(|pot| &pot.allocation.currency).collect::<BTreeSet<_>>() {
        let query = started_in(read, "account_id, started_at, ended_at, charged", &scope, currency, period)
            .then(sql!("AND ended_at > ?", at));
        for (account, started_at, ended_at, charged) in
            query.values::<(AccountId, Instant, Instant, Amount)>(read.db()).await?
        {
            let amount = charged.prorated(ended_at.seconds_since(at), ended_at.seconds_since(started_at))?;
            to_come.push(Charge {
                account,
                currency: currency.clone(),
                cluster: None,
                at: started_at,
                amount,
            });
        }
    }
    Ok(to_come)
}

/// Each run's user, end and charge in SU.
pub(crate) async fn ends_and_charges(
    read: &Read,
    account: AccountId,
    started: Period,
) -> Result<Vec<(PersonId, Instant, Amount)>> {
    started_in(
        read,
        "person_id, ended_at, charged",
        &Scope::Accounts([account].into()),
        &Currency::su(),
        started,
    )
    .values(read.db())
    .await
}
