//! Runs as they are stored, with their prices.

use std::collections::{HashMap, HashSet};

use bursar_domain::admission::Prepaid;
use bursar_domain::rates::{Job, Quote, Tariff};
use bursar_domain::{
    AccountId, Amount, Calendar, ClusterId, Currency, Instant, Overflow, Period, PersonId, Run, RunId, quoted,
};
use bursar_macros::boxed;
use sea_orm::FromQueryResult;

use super::pieces::Piece;
use crate::books::{prepaid, rates};
use crate::directory::accounts;
use crate::store::db::{Sql, from_json, to_json};
use crate::{Error, Read, Result, Write};

#[derive(Debug, Clone, PartialEq, Eq, FromQueryResult)]
pub(crate) struct StoredRun {
    pub id: RunId,
    pub cluster_id: ClusterId,
    pub account_id: AccountId,
    pub is_account_named: bool,
    pub person_id: PersonId,
    pub log_offset_seconds: Option<i64>,
    pub is_from_calls: bool,
    /// SU first.
    #[sea_orm(skip)]
    pub prices: Vec<Price>,
    /// In order of start, and none unless it is known only from several.
    #[sea_orm(skip)]
    pub pieces: Vec<Piece>,
    #[sea_orm(nested)]
    pub run: Run,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Price {
    pub currency: Currency,
    pub price: Amount,
    /// All that was ever refunded, which may be more than a price that was corrected since.
    pub refunded: Amount,
    pub charged: Amount,
}

impl Price {
    pub(crate) fn new(currency: Currency, price: Amount, refunded: Amount) -> Result<Self, Overflow> {
        Ok(Self { currency, price, refunded, charged: price.minus(refunded)?.or_zero_if_negative() })
    }
}

/// The rates of some clusters, and which of some accounts have high priority.
pub(crate) struct Pricer {
    calendar: Calendar,
    tariffs: HashMap<ClusterId, Tariff>,
    high_priority: HashSet<AccountId>,
    prepaid: Vec<Prepaid>,
}

impl Pricer {
    pub(crate) async fn for_runs<'a>(
        read: &Read,
        runs: impl IntoIterator<Item = &'a StoredRun>,
    ) -> Result<Self> {
        let (mut clusters, mut accounts, mut named) = (HashSet::new(), HashSet::new(), HashSet::new());
        for stored in runs {
            clusters.insert(stored.cluster_id);
            accounts.insert(stored.account_id);
            named.extend(stored.run.reservation);
        }
        let mut tariffs = HashMap::new();
        for cluster in clusters {
            tariffs.insert(cluster, rates::tariff(read, cluster).await?);
        }
        let goes_by_priority = tariffs.values().any(Tariff::goes_by_priority);
        let high_priority =
            if goes_by_priority { accounts::high_priority(read, accounts).await? } else { HashSet::new() };
        Ok(Self {
            calendar: read.calendar().clone(),
            tariffs,
            high_priority,
            prepaid: prepaid::prepaid(read, named).await?,
        })
    }

    /// The reservation that it started in.
    pub(crate) fn reservation_of(
        &self,
        StoredRun { run, cluster_id, account_id, .. }: &StoredRun,
    ) -> Option<&Prepaid> {
        self.prepaid.iter().find(|each| {
            each.is_for(run.reservation, *cluster_id, *account_id) && each.period.contains(run.started_at)
        })
    }

    pub(crate) fn quotes(&self, stored: &StoredRun) -> Result<Vec<Quote<'_>>> {
        /// A scheduler takes a while to end the jobs of a reservation that is over.
        const GRACE_SECONDS: i64 = 600;
        let (job, tariff) = (
            stored.run.job(self.high_priority.contains(&stored.account_id)),
            &self.tariffs[&stored.cluster_id],
        );
        let too_dear = |cause| Error::invalid(format!("job {}: {cause}", quoted(&stored.run.job_id)));
        let Some(&Prepaid { cores, period: Period { end, .. }, .. }) = self.reservation_of(stored) else {
            return tariff.quotes(&job, &self.calendar).map_err(too_dear);
        };
        let mut quotes = tariff.quotes(&job.beyond(cores), &self.calendar).map_err(too_dear)?;
        let seconds = job.seconds - end.seconds_since(job.started_at);
        let cores = job.cores.min(cores);
        let billing = job.billing.map(|billing| billing.min(cores.into()));
        let overrun = Job {
            started_at: end,
            seconds,
            cores,
            gpus: 0,
            nodes: Some(0),
            memory_mib: None,
            billing,
            ..job
        };
        for quote in quotes.iter_mut().filter(|_| seconds > GRACE_SECONDS) {
            quote.amount =
                quote.amount.plus(quote.card.quote(&overrun, &self.calendar).map_err(too_dear)?.amount)?;
        }
        Ok(quotes)
    }

    /// Sets its price in every currency that has a card, and keeps its refunds.
    pub(crate) fn price(&self, stored: &mut StoredRun) -> Result<()> {
        let quotes = self.quotes(stored)?;
        let refunded = |currency: &Currency| {
            stored.prices.iter().find(|old| old.currency == *currency).map(|old| old.refunded)
        };
        let prices = quotes.iter().map(|quote| {
            Price::new(
                quote.card.currency.clone(),
                quote.amount,
                refunded(&quote.card.currency).unwrap_or_default(),
            )
        });
        // A refund outlives its card, which may come back.
        let unpriced = stored.prices.iter().filter(|old| {
            old.refunded > Amount::ZERO && quotes.iter().all(|quote| quote.card.currency != old.currency)
        });
        let mut prices: Vec<Price> = prices
            .chain(unpriced.map(|old| Price::new(old.currency.clone(), Amount::ZERO, old.refunded)))
            .collect::<Result<_, _>>()?;
        prices[1..].sort_by(|one, other| one.currency.cmp(&other.currency));
        stored.prices = prices;
        Ok(())
    }
}

pub(super) async fn load(read: &Read, condition: Sql) -> Result<Vec<StoredRun>> {
    #[derive(FromQueryResult)]
    struct Row {
        #[sea_orm(nested)]
        stored: StoredRun,
        price: Amount,
        refunded: Amount,
        charged: Amount,
        pieces: Option<String>,
    }
    let with_su = |Row { stored, price, refunded, charged, pieces }| {
        Ok(StoredRun {
            prices: vec![Price { currency: Currency::su(), price, refunded, charged }],
            pieces: pieces.as_deref().map(from_json).transpose()?.unwrap_or_default(),
            ..stored
        })
    };
    let query = sql!("SELECT * FROM runs WHERE centre_id = ?", read.centre.id).then(condition);
    let mut runs: Vec<StoredRun> =
        query.rows(read.db()).await?.into_iter().map(with_su).collect::<Result<_>>()?;
    if !runs.is_empty() {
        let positions: HashMap<RunId, usize> =
            runs.iter().enumerate().map(|(position, run)| (run.id, position)).collect();
        let others = "SELECT run_id, currency, price, refunded, charged FROM run_prices WHERE centre_id = ? AND run_id IN ?";
        let mut others: Vec<(RunId, Currency, Amount, Amount, Amount)> =
            sql!(others, read.centre.id, Sql::ids(positions.keys().copied())).values(read.db()).await?;
        others.sort();
        for (run, currency, price, refunded, charged) in others {
            runs[positions[&run]].prices.push(Price { currency, price, refunded, charged });
        }
    }
    Ok(runs)
}

/// Completes a query for all of a table's rows in the centre: those of the cluster that have any of
/// the ids, as displayed or raw. Each half has its index.
pub(super) async fn has_any_id(read: &Read, table: &str, cluster: ClusterId, ids: Vec<&str>) -> Result<Sql> {
    /// For so many it pays to ask first whether an index has anything at all.
    const MANY_IDS: usize = 500;
    let any = |column: &str| {
        sql!(format!("SELECT 1 FROM {table} WHERE centre_id = ? AND {column} >= '' LIMIT 1"), read.centre.id)
    };
    let are_many = ids.len() >= MANY_IDS;
    if are_many && !any("job_id").exists(read.db()).await? {
        return Ok(sql!("AND FALSE"));
    }
    let (has_no_raw, ids) = (are_many && !any("raw_job_id").exists(read.db()).await?, Sql::texts(ids));
    let raw = format!(
        "UNION SELECT * FROM {table} WHERE centre_id = ? AND raw_job_id IS NOT NULL AND raw_job_id IN ? AND cluster_id = ?"
    );
    let raw = (!has_no_raw).then(|| sql!(raw, read.centre.id, ids.clone(), cluster));
    Ok(sql!("AND job_id IN ? AND cluster_id = ?", ids, cluster).then_some(raw))
}

#[boxed]
pub(crate) async fn with_any_id(read: &Read, cluster: ClusterId, ids: Vec<&str>) -> Result<Vec<StoredRun>> {
    let mut runs = load(read, has_any_id(read, "runs", cluster, ids).await?).await?;
    runs.sort_unstable_by_key(|run| run.id);
    Ok(runs)
}

/// The next few thousand of an account's runs, in order of start.
#[boxed]
pub(crate) async fn of_account_after(
    read: &Read,
    account: AccountId,
    last: Option<&StoredRun>,
) -> Result<Vec<StoredRun>> {
    let (started_at, id) = last.map_or((Instant::EARLIEST, RunId(0)), |last| (last.run.started_at, last.id));
    let page = "AND account_id = ? AND started_at >= ? AND (started_at > ? OR id > ?) ORDER BY started_at, id LIMIT 5000";
    load(read, sql!(page, account, started_at, started_at, id)).await
}

const COLUMNS: &str = "cluster_id, account_id, is_account_named, person_id, log_offset_seconds, is_from_calls, price, refunded, charged, \
    job_id, raw_job_id, submitted_at, attempt, started_at, ended_at, elapsed_seconds, is_elapsed_inferred, cores, gpus, \
    nodes, memory_mib, billing, time_limit_seconds, queue, qos, state, job_name, eligible_at, cpu_seconds, reservation, \
    billing_millionths, pieces";

pub(super) async fn save(write: &Write, new: Vec<StoredRun>, changed: Vec<StoredRun>) -> Result<()> {
    let centre = write.centre.id;
    if !changed.is_empty() {
        let ids = Sql::ids(changed.iter().map(|run| run.id));
        sql!("DELETE FROM run_prices WHERE centre_id = ? AND run_id IN ?", centre, ids)
            .run(write.db())
            .await?;
    }
    let other_prices = new.iter().chain(&changed).flat_map(|run| {
        run.prices[1..].iter().map(|each| {
            values![centre, run.id, each.currency.clone(), each.price, each.refunded, each.charged]
        })
    });
    let other_prices = other_prices.collect();
    let row = |StoredRun {
                   id,
                   cluster_id,
                   account_id,
                   is_account_named,
                   person_id,
                   log_offset_seconds,
                   is_from_calls,
                   prices,
                   pieces,
                   run,
               }| {
        let pieces = (!pieces.is_empty()).then(|| to_json(&pieces)).transpose()?;
        Ok(values![
            centre,
            id,
            cluster_id,
            account_id,
            is_account_named,
            person_id,
            log_offset_seconds,
            is_from_calls,
            prices[0].price,
            prices[0].refunded,
            prices[0].charged,
            run.job_id,
            run.raw_job_id,
            run.submitted_at,
            run.attempt,
            run.started_at,
            run.ended_at,
            run.elapsed_seconds,
            run.is_elapsed_inferred,
            run.cores,
            run.gpus,
            run.nodes,
            run.memory_mib,
            run.billing,
            run.time_limit_seconds,
            run.queue,
            run.qos,
            run.state,
            run.job_name,
            run.eligible_at,
            run.cpu_seconds,
            run.reservation,
            run.billing_millionths,
            pieces
        ])
    };
    let insert = format!("INSERT INTO runs (centre_id, id, {COLUMNS})");
    let updates: Vec<String> =
        COLUMNS.split(", ").map(|column| format!("{column} = excluded.{column}")).collect();
    let rows = |runs: Vec<StoredRun>| runs.into_iter().map(row).collect::<Result<Vec<_>>>();
    Sql::for_rows(write.db(), &insert, rows(new)?, "").await?;
    let or_update = format!("ON CONFLICT (centre_id, id) DO UPDATE SET {}", updates.join(", "));
    Sql::for_rows(write.db(), &insert, rows(changed)?, &or_update).await?;
    Sql::for_rows(
        write.db(),
        "INSERT INTO run_prices (centre_id, run_id, currency, price, refunded, charged)",
        other_prices,
        "",
    )
    .await
    .map(drop)
}

/// Deletes a run that turned out to be another, which takes over its refunds.
pub(super) async fn merge_into(write: &Write, twin: RunId, kept: RunId) -> Result<()> {
    let centre = write.centre.id;
    sql!("UPDATE refunds SET run_id = ? WHERE centre_id = ? AND run_id = ?", kept, centre, twin)
        .run(write.db())
        .await?;
    delete(write, &[twin]).await
}

pub(super) async fn delete(write: &Write, runs: &[RunId]) -> Result<()> {
    for (table, column) in [("refunds", "run_id"), ("run_prices", "run_id"), ("runs", "id")] {
        let delete = format!("DELETE FROM {table} WHERE centre_id = ? AND {column} IN ?");
        sql!(delete, write.centre.id, Sql::ids(runs.iter().copied())).run(write.db()).await?;
    }
    Ok(())
}
