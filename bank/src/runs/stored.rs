//! The rows of the `runs` table.

use bursar_domain::{AccountId, Amount, ClusterId, Instant, Overflow, PersonId, Run, RunId, Usage};
use sea_orm::FromQueryResult;

use crate::db::Sql;
use crate::{Read, Result, Write};

#[derive(Debug, Clone, PartialEq, Eq, FromQueryResult)]
pub(crate) struct Stored {
    pub id: RunId,
    pub cluster_id: ClusterId,
    pub account_id: AccountId,
    pub person_id: PersonId,
    pub charged: Amount,
    #[sea_orm(nested)]
    pub run: Run,
}

impl Stored {
    pub fn usage(&self) -> Result<Usage, Overflow> {
        Ok(Usage { charged: self.charged, ..self.run.usage()? })
    }
}

pub(super) fn select(read: &Read) -> Sql {
    sql!("SELECT * FROM runs WHERE centre_id = ?", read.centre.id)
}

/// The cluster's runs that have any of the ids, as displayed or raw.
pub(super) async fn with_any_id(read: &Read, cluster: ClusterId, ids: Vec<&str>) -> Result<Vec<Stored>> {
    let ids = Sql::texts(ids);
    let by = |column: &str| {
        select(read).then(sql!(
            format!("AND cluster_id = ? AND {column} IS NOT NULL AND {column} IN ?"),
            cluster,
            ids.clone()
        ))
    };
    let mut runs: Vec<Stored> =
        by("job_id").then(sql!("UNION ALL")).then(by("raw_job_id")).rows(read.db()).await?;
    runs.sort_unstable_by_key(|run| run.id);
    runs.dedup_by_key(|run| run.id);
    Ok(runs)
}

/// The next few thousand of an account's runs, in order of start.
pub(crate) async fn of_account_after(
    read: &Read,
    account: AccountId,
    last: Option<&Stored>,
) -> Result<Vec<Stored>> {
    let (started_at, id) = last.map_or((Instant::EARLIEST, RunId(0)), |last| (last.run.started_at, last.id));
    let page = sql!(
        "AND account_id = ? AND started_at >= ? AND (started_at > ? OR id > ?) ORDER BY started_at, id LIMIT 5000",
        account,
        started_at,
        started_at,
        id
    );
    select(read).then(page).rows(read.db()).await
}

/// Deletes the `outdated` rows and inserts `runs`.
pub(super) async fn replace(write: &Write, outdated: Vec<RunId>, runs: Vec<Stored>) -> Result<()> {
    if !outdated.is_empty() {
        sql!("DELETE FROM runs WHERE centre_id = ? AND id IN ?", write.centre.id, Sql::ids(outdated))
            .run(write.db())
            .await?;
    }
    let row = |Stored { id, cluster_id, account_id, person_id, charged, run }: Stored| {
        values![
            write.centre.id,
            id,
            cluster_id,
            account_id,
            person_id,
            charged,
            run.job_id,
            run.raw_job_id,
            run.submitted_at,
            run.started_at,
            run.ended_at,
            run.elapsed_seconds,
            run.cores,
            run.gpus,
            run.nodes,
            run.time_limit_seconds,
            run.queue,
            run.qos,
            run.state,
            run.job_name
        ]
    };
    let insert =
        "INSERT INTO runs (centre_id, id, cluster_id, account_id, person_id, charged, job_id, raw_job_id,
                  submitted_at, started_at, ended_at, elapsed_seconds, cores, gpus, nodes,
                  time_limit_seconds, queue, qos, state, job_name)";
    Sql::for_rows(write.db(), insert, runs.into_iter().map(row).collect(), "").await
}
