//! What PBS gave a job beyond what it asked for. Only the record of its start has that, and it may come in any import.

use std::collections::HashMap;

use bursar_domain::{ClusterId, ImportId, Run};
use bursar_joblog::Assignment;
use bursar_macros::boxed;

use super::{Revision, Selection, StoredRun};
use crate::store::entities::{assignment, run};
use crate::{Read, Result, Write};

/// A job's start may be moved a little between its two records.
const MAX_START_DIFFERENCE_SECONDS: u64 = 600;

/// Assignments by job id.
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

    /// Loads the stored assignments of some jobs.
    pub(super) async fn of_jobs(read: &Read, cluster: ClusterId, ids: Vec<&str>) -> Result<Self> {
        // Most centres have none, and are spared a search for every job.
        if !read.select::<assignment::Entity>().exists().await? {
            return Ok(Self::default());
        }
        let query = read
            .select::<assignment::Entity>()
            .where_in(assignment::Column::JobId, ids)
            .where_eq(assignment::Column::ClusterId, cluster);
        query.all().await.map(Self::from_rows)
    }

    fn from_rows(rows: Vec<assignment::Model>) -> Self {
        let mut all = Self::default();
        all.add(rows.into_iter().map(|row| {
            let assignment::Model { job_id, started_at, cores, gpus, asked_cores, asked_gpus, .. } = row;
            Assignment { job_id, started_at, cores, gpus, asked_cores, asked_gpus }
        }));
        all
    }

    fn of_run(&self, run: &Run) -> Option<&Assignment> {
        let distance = |each: &&Assignment| each.started_at.seconds_since(run.started_at).unsigned_abs();
        self.of_job(&run.job_id)
            .iter()
            .min_by_key(distance)
            .filter(|each| distance(each) <= MAX_START_DIFFERENCE_SECONDS)
    }

    pub(super) fn widen(&self, run: &mut Run) {
        let Some(own) = self.of_run(run) else { return };
        let mut wider = Run { cores: run.cores.max(own.cores), ..run.clone() };
        wider.resize_gpus(run.gpus.max(own.gpus));
        if wider.check().is_ok() {
            *run = wider;
        }
    }

    fn narrow(&self, run: &mut Run) {
        let Some(own) = self.of_run(run) else { return };
        run.cores = if run.cores == own.cores { own.asked_cores } else { run.cores };
        run.resize_gpus(if run.gpus == own.gpus { own.asked_gpus } else { run.gpus });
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

/// Selects the jobs' runs by their own ids. A revision goes in order of id, and so would not use the index of job ids.
async fn runs_of(read: &Read, cluster: ClusterId, ids: &[&str]) -> Result<Selection> {
    let query = read
        .select::<run::Entity>()
        .where_in(run::Column::JobId, ids.to_vec())
        .where_eq(run::Column::ClusterId, cluster);
    query.values([run::Column::Id]).await.map(Selection::Ids)
}

pub(super) async fn save(
    write: &Write,
    cluster: ClusterId,
    import: ImportId,
    all: &[Assignment],
) -> Result<()> {
    let row = |each: &Assignment| {
        let Assignment { job_id, started_at, cores, gpus, asked_cores, asked_gpus } = each.clone();
        assignment::Model {
            centre_id: write.centre.id,
            job_id,
            started_at,
            import_id: import,
            cluster_id: cluster,
            cores,
            gpus,
            asked_cores,
            asked_gpus,
        }
    };
    let rows: Vec<_> = all.iter().map(row).collect();
    write.insert_new(rows).await.map(drop)
}

/// Forgets an import's assignments for some jobs. Their runs go back to what they asked for, unless another import has
/// them too. Returns how many runs that changed, or `None` if there was nothing left to forget.
#[boxed]
pub(crate) async fn forget_assignments(
    write: &Write,
    import: ImportId,
    revision: &mut Revision<'_>,
    most_jobs: usize,
) -> Result<Option<i64>> {
    let of_import = || write.select::<assignment::Entity>().where_eq(assignment::Column::ImportId, import);
    let ids: Vec<String> = of_import().limit(most_jobs as u64).values([assignment::Column::JobId]).await?;
    let ids = Vec::from_iter(ids.iter().map(String::as_str));
    let rows = of_import().where_in(assignment::Column::JobId, ids.clone()).all().await?;
    let Some(cluster) = rows.first().map(|row| row.cluster_id) else { return Ok(None) };
    let own = write.delete::<assignment::Entity>().where_eq(assignment::Column::ImportId, import);
    own.where_in(assignment::Column::JobId, ids.clone()).run().await?;
    let (gone, left) =
        (Assignments::from_rows(rows), Assignments::of_jobs(write, cluster, ids.clone()).await?);
    let edit = |stored: &mut StoredRun| {
        gone.narrow(&mut stored.run);
        left.widen(&mut stored.run);
    };
    revision.edit(runs_of(write, cluster, &ids).await?, edit).await.map(Some)
}
