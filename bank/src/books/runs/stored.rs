//! Loading, saving and deleting stored runs, with their prices.

use std::collections::HashMap;

use bursar_domain::{
    AccountId, Amount, CentreId, ClusterId, Currency, GpuType, Instant, Overflow, PersonId, Run, RunId,
};
use bursar_macros::boxed;
use sea_orm::FromQueryResult;

use super::pieces::Piece;
use crate::books::packs::Figures;
use crate::store::db::{Sql, from_json, to_json};
use crate::store::entities::run::GpuRates;
use crate::store::entities::{refund, run, run_price};
use crate::{Read, Result, Write};

#[derive(Debug, Clone, PartialEq, Eq, FromQueryResult)]
pub(crate) struct StoredRun {
    pub id: RunId,
    pub cluster_id: ClusterId,
    pub account_id: AccountId,
    pub is_account_named: bool,
    pub person_id: PersonId,
    pub log_offset_seconds: Option<i64>,
    pub is_from_calls: bool,
    /// The type that the run's untyped GPUs have from its queue. It is set with the price.
    pub queue_gpu_type: Option<GpuType>,
    /// Only a run with several types has these. They are set with the price too.
    pub gpu_rates: Option<GpuRates>,
    /// The run's price in each currency, SU first.
    #[sea_orm(skip)]
    pub prices: Vec<Price>,
    /// The run's pieces in order of start. There are none unless it is known only from several.
    #[sea_orm(skip)]
    pub pieces: Vec<Piece>,
    #[sea_orm(nested)]
    pub run: Run,
}

impl StoredRun {
    pub(super) fn figures(&self) -> Figures<'_> {
        let (run, others) = (&self.run, self.prices[1..].iter());
        Figures {
            id: self.id,
            person: self.person_id,
            cluster: self.cluster_id,
            texts: [&run.queue, &run.qos, &run.state].map(Option::as_deref),
            submitted_at: run.submitted_at,
            eligible_at: run.eligible_at,
            started_at: run.started_at,
            elapsed: run.elapsed_seconds,
            limit: run.time_limit_seconds,
            cores: run.cores,
            gpus: run.gpus,
            gpu_types: run.gpu_types.completed(run.gpus, self.queue_gpu_type.as_ref()),
            gpu_rates: self.gpu_rates.as_ref(),
            gpu_use_permille: run.gpu_use_permille,
            idle_gpus: run.idle_gpus,
            memory: run.memory_used_mib.zip(run.memory_mib),
            nodes: run.nodes,
            cpu_seconds: run.cpu_seconds,
            charged: self.prices[0].charged,
            other_charges: others.map(|price| (price.currency.as_str(), price.charged)).collect(),
        }
    }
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

/// Which stored runs a revision goes through.
pub(super) enum Selection {
    Ids(Vec<RunId>),
    OfAccount(AccountId),
    OfPerson(PersonId),
    OfPersonOnAccount(PersonId, AccountId),
    /// A condition on the columns of `runs`, which begins with `AND`.
    Matching(Sql),
}

/// Loads the next ten thousand of the selected runs, in order of id.
#[boxed]
pub(super) async fn page_after(read: &Read, runs: &Selection, last: RunId) -> Result<Vec<StoredRun>> {
    let condition = match runs {
        Selection::Ids(ids) => sql!("AND id IN ?", Sql::ids(ids.iter().copied())),
        Selection::OfAccount(account) => sql!("AND account_id = ?", *account),
        Selection::OfPerson(person) => sql!("AND person_id = ?", *person),
        Selection::OfPersonOnAccount(person, account) => {
            sql!("AND account_id = ? AND person_id = ?", *account, *person)
        }
        Selection::Matching(condition) => condition.clone(),
    };
    load(read, condition.then(sql!("AND id > ? ORDER BY id LIMIT 10000", last))).await
}

/// Loads those of the runs that the scheduler has not reported itself.
pub(super) async fn from_logs(read: &Read, ids: Vec<RunId>) -> Result<Vec<StoredRun>> {
    load(read, sql!("AND id IN ? AND NOT is_from_calls", Sql::ids(ids))).await
}

/// Loads a run if the actor may see its account.
pub(super) async fn in_scope(read: &Read, id: RunId) -> Result<Option<StoredRun>> {
    Ok(load(read, sql!("AND id = ?", id).within(&read.scope(), "account_id")).await?.pop())
}

/// The query is SQL text because [`has_any_id`] completes it with a UNION that picks its indexes.
#[boxed]
async fn load(read: &Read, condition: Sql) -> Result<Vec<StoredRun>> {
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
        let query =
            read.select::<run_price::Entity>().where_in(run_price::Column::RunId, positions.keys().copied());
        let mut others = query.all().await?;
        others.sort_by(|one, other| (one.run_id, &one.currency).cmp(&(other.run_id, &other.currency)));
        for run_price::Model { run_id, currency, price, refunded, charged, .. } in others {
            runs[positions[&run_id]].prices.push(Price { currency, price, refunded, charged });
        }
    }
    Ok(runs)
}

/// Completes a query for all of a table's rows in the centre: those of the cluster that have any of
/// the ids, as displayed or raw. Each half has its index.
pub(super) async fn has_any_id(read: &Read, table: &str, cluster: ClusterId, ids: Vec<&str>) -> Result<Sql> {
    /// With so many ids, it pays to ask first whether an index has anything at all.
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

#[boxed]
pub(super) async fn save(write: &Write, new: Vec<StoredRun>, changed: Vec<StoredRun>) -> Result<()> {
    let centre_id = write.centre.id;
    if !changed.is_empty() {
        let ids: Vec<RunId> = changed.iter().map(|run| run.id).collect();
        write.delete::<run_price::Entity>().where_in(run_price::Column::RunId, ids).run().await?;
    }
    let mut other_prices = Vec::new();
    for run in new.iter().chain(&changed) {
        for Price { currency, price, refunded, charged } in run.prices[1..].iter().cloned() {
            other_prices.push(run_price::Model {
                centre_id,
                run_id: run.id,
                currency,
                price,
                refunded,
                charged,
            });
        }
    }
    let rows =
        |runs: Vec<StoredRun>| runs.into_iter().map(|run| to_row(centre_id, run)).collect::<Result<Vec<_>>>();
    write.insert_all(rows(new)?).await?;
    write.save_all(rows(changed)?).await?;
    write.insert_all(other_prices).await
}

/// A run's own row has its price in SU. Its other prices are rows of `run_prices`.
fn to_row(centre_id: CentreId, stored: StoredRun) -> Result<run::Model> {
    let (su, run) = (&stored.prices[0], stored.run);
    Ok(run::Model {
        centre_id,
        id: stored.id,
        cluster_id: stored.cluster_id,
        account_id: stored.account_id,
        is_account_named: stored.is_account_named,
        person_id: stored.person_id,
        log_offset_seconds: stored.log_offset_seconds,
        is_from_calls: stored.is_from_calls,
        price: su.price,
        refunded: su.refunded,
        charged: su.charged,
        job_id: run.job_id,
        raw_job_id: run.raw_job_id,
        submitted_at: run.submitted_at,
        attempt: run.attempt,
        started_at: run.started_at,
        ended_at: run.ended_at,
        elapsed_seconds: run.elapsed_seconds,
        is_elapsed_inferred: run.is_elapsed_inferred,
        cores: run.cores,
        gpus: run.gpus,
        gpu_types: run.gpu_types,
        queue_gpu_type: stored.queue_gpu_type,
        gpu_rates: stored.gpu_rates,
        gpu_use_permille: run.gpu_use_permille,
        idle_gpus: run.idle_gpus,
        memory_used_mib: run.memory_used_mib,
        nodes: run.nodes,
        memory_mib: run.memory_mib,
        billing: run.billing,
        billing_millionths: run.billing_millionths,
        time_limit_seconds: run.time_limit_seconds,
        queue: run.queue,
        qos: run.qos,
        state: run.state,
        job_name: run.job_name,
        eligible_at: run.eligible_at,
        cpu_seconds: run.cpu_seconds,
        reservation: run.reservation,
        pieces: (!stored.pieces.is_empty()).then(|| to_json(&stored.pieces)).transpose()?,
    })
}

/// Deletes a run that turned out to be another, which takes over its refunds.
pub(super) async fn merge_into(write: &Write, twin: RunId, kept: RunId) -> Result<()> {
    write
        .update::<refund::Entity>()
        .where_eq(refund::Column::RunId, twin)
        .set(refund::Column::RunId, kept)
        .run()
        .await?;
    delete(write, &[twin]).await
}

pub(super) async fn delete(write: &Write, runs: &[RunId]) -> Result<()> {
    write.delete::<refund::Entity>().where_in(refund::Column::RunId, runs.iter().copied()).run().await?;
    write
        .delete::<run_price::Entity>()
        .where_in(run_price::Column::RunId, runs.iter().copied())
        .run()
        .await?;
    write.delete::<run::Entity>().where_in(run::Column::Id, runs.iter().copied()).run().await.map(drop)
}
