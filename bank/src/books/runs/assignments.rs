//! What PBS gave a job beyond what it asked for. Only the record of its start has that, and it may come in any import.

use std::collections::HashMap;

use bursar_domain::{ClusterId, ImportId, Run, RunId};
use bursar_joblog::Assignment;
use bursar_macros::boxed;

use super::{Revision, stored};
use crate::store::db::Sql;
use crate::{Read, Result, Write};

/// A job's start may be moved a little between its two records.
const MAX_SECONDS_APART: u64 = 600;
const IDS_AT_ONCE: usize = 5_000;

/// By job id.
#[derive(Default)]
pub(crate) struct Assignments(HashMap<String, Vec<Assignment>>);

impl Assignments {
    pub(crate) fn add(&mut self, all: impl IntoIterator<Item = Assignment>) {
        all.into_iter().for_each(|each| self.0.entry(each.job_id.clone()).or_default().push(each));
    }

    pub(crate) fn of_job(&self, job_id: &str) -> &[Assignment] {
        self.0.get(job_id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn job_ids(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    /// The stored ones of some jobs.
    pub(super) async fn of_jobs(read: &Read, cluster: ClusterId, ids: Vec<&str>) -> Result<Self> {
        // Most centres have none, and are spared a search for every job.
        if !sql!("SELECT 1 FROM assignments WHERE centre_id = ? LIMIT 1", read.centre.id)
            .exists(read.db())
            .await?
        {
            return Ok(Self::default());
        }
        Self::load(read, sql!("AND job_id IN ? AND cluster_id = ?", Sql::texts(ids), cluster)).await
    }

    async fn load(read: &Read, condition: Sql) -> Result<Self> {
        let query = "SELECT job_id, started_at, cores, gpus, asked_cores, asked_gpus FROM assignments WHERE centre_id = ?";
        let (rows, mut all) =
            (sql!(query, read.centre.id).then(condition).values(read.db()).await?, Self::default());
        all.add(rows.into_iter().map(|(job_id, started_at, cores, gpus, asked_cores, asked_gpus)| {
            Assignment { job_id, started_at, cores, gpus, asked_cores, asked_gpus }
        }));
        Ok(all)
    }

    fn of_run(&self, run: &Run) -> Option<&Assignment> {
        let apart = |each: &&Assignment| each.started_at.seconds_since(run.started_at).unsigned_abs();
        self.of_job(&run.job_id).iter().min_by_key(apart).filter(|each| apart(each) <= MAX_SECONDS_APART)
    }

    pub(super) fn widen(&self, run: &mut Run) {
        let Some(own) = self.of_run(run) else { return };
        let wider = Run { cores: run.cores.max(own.cores), gpus: run.gpus.max(own.gpus), ..run.clone() };
        if wider.check().is_ok() {
            *run = wider;
        }
    }

    fn narrow(&self, run: &mut Run) {
        let Some(own) = self.of_run(run) else { return };
        run.cores = if run.cores == own.cores { own.asked_cores } else { run.cores };
        run.gpus = if run.gpus == own.gpus { own.asked_gpus } else { run.gpus };
    }

    /// Widens the runs that are stored already, and returns how many that changed.
    pub(super) async fn apply(&self, revision: &mut Revision<'_>, cluster: ClusterId) -> Result<i64> {
        if self.0.is_empty() {
            return Ok(0);
        }
        let runs = runs_of(revision.write, cluster, &self.job_ids()).await?;
        revision.edit(runs, |stored| self.widen(&mut stored.run)).await
    }
}

/// A condition by the runs' own numbers. One by job id would not use its index for runs in order of number.
async fn runs_of(read: &Read, cluster: ClusterId, ids: &[&str]) -> Result<Sql> {
    let query = "SELECT id FROM runs WHERE centre_id = ? AND job_id IN ? AND cluster_id = ?";
    let runs: Vec<RunId> =
        sql!(query, read.centre.id, Sql::texts(ids.iter().copied()), cluster).values(read.db()).await?;
    Ok(sql!("AND id IN ?", Sql::ids(runs)))
}

pub(super) async fn keep(
    write: &Write,
    cluster: ClusterId,
    import: ImportId,
    all: &[Assignment],
) -> Result<()> {
    let row = |each: &Assignment| {
        let Assignment { job_id, started_at, cores, gpus, asked_cores, asked_gpus } = each.clone();
        values![write.centre.id, job_id, started_at, import, cluster, cores, gpus, asked_cores, asked_gpus]
    };
    let insert = "INSERT INTO assignments (centre_id, job_id, started_at, import_id, cluster_id, cores, gpus, asked_cores, asked_gpus)";
    Sql::for_rows(write.db(), insert, all.iter().map(row).collect(), "ON CONFLICT DO NOTHING").await.map(drop)
}

/// Forgets those of an import. Their runs go back to what they asked for, unless another import has them too. Returns
/// how many runs that changed.
#[boxed]
pub(crate) async fn forget_assignments(
    write: &Write,
    import: ImportId,
    revision: &mut Revision<'_>,
) -> Result<i64> {
    let own = sql!("FROM assignments WHERE centre_id = ? AND import_id = ?", write.centre.id, import);
    let cluster = sql!("SELECT cluster_id").then(own.clone()).then(sql!("LIMIT 1"));
    let Some(cluster) = cluster.first::<ClusterId>(write.db()).await? else { return Ok(0) };
    let (gone, mut changed) = (Assignments::load(write, sql!("AND import_id = ?", import)).await?, 0);
    sql!("DELETE").then(own).run(write.db()).await?;
    for ids in gone.job_ids().chunks(IDS_AT_ONCE) {
        let left = Assignments::of_jobs(write, cluster, ids.to_vec()).await?;
        let edit = |stored: &mut stored::StoredRun| {
            gone.narrow(&mut stored.run);
            left.widen(&mut stored.run);
        };
        changed += revision.edit(runs_of(write, cluster, ids).await?, edit).await?;
    }
    Ok(changed)
}
