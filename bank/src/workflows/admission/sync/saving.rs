//! Storing what a sync has reported. A queue is written as a new version, over several commits so that it keeps no job
//! waiting, and readers see it once it is whole.

use bursar_domain::admission::Decision;
use bursar_domain::{Instant, signed};
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use super::Synced;
use super::judging::Parts;
use crate::directory::clusters::scheduler_reports;
use crate::store::entities::cluster;
use crate::store::entities::queue_page::{self, Column};
use crate::workflows::admission::queue::{QueueEntry, number_in};
use crate::workflows::scheduling::{Job, Ranking};
use crate::workflows::submissions::Resources;
use crate::{Bank, Caller, Error, Result, Write};

const JOBS_IN_PAGE: usize = 250;
const JOBS_IN_COMMIT: i64 = 5_000;

impl Synced {
    #[use_case]
    pub async fn save(&self, bank: &Bank, scheduler: &Caller) -> Result<()> {
        let (mut version, mut pages) = (None, self.ranking.iter().flat_map(|ranking| self.pages(ranking)));
        let mut write = loop {
            let (mut batch, mut jobs) = (Vec::new(), 0);
            while jobs < JOBS_IN_COMMIT
                && let Some(page) = pages.next().transpose()?
            {
                jobs += page.jobs;
                batch.push(page);
            }
            let write = bank.write(scheduler).await?;
            if self.ranking.is_some() && version.is_none() {
                version = Some(self.next_version(&write).await?);
            }
            write
                .insert_all(
                    batch.into_iter().map(|page| queue_page::Model { version: version.unwrap_or(0), ..page }),
                )
                .await?;
            if jobs < JOBS_IN_COMMIT {
                break write;
            }
            write.commit().await?;
        };
        let current = self.save_report(&write, version).await?;
        while version.is_some() && self.delete_some_before(&write, current).await? {
            write.commit().await?;
            write = bank.write(scheduler).await?;
        }
        write.commit().await
    }

    /// Another sync may be storing a version meanwhile, or may have been cut off while it did.
    async fn next_version(&self, write: &Write) -> Result<i64> {
        let begun = write
            .select::<queue_page::Entity>()
            .where_eq(Column::ClusterId, self.cluster)
            .max::<i64>(Column::Version)
            .await?;
        Ok(scheduler_reports::last(write, self.cluster).await?.queue_version.max(begun.unwrap_or(0)) + 1)
    }

    /// Returns the version of the queue that readers now see.
    async fn save_report(&self, write: &Write, version: Option<i64>) -> Result<i64> {
        let mut report = scheduler_reports::last(write, self.cluster).await?;
        (report.reported_at, report.places_reservations) = (write.now, self.places_reservations);
        let mut update = write.update::<cluster::Entity>().where_eq(cluster::Column::Id, self.cluster);
        if let Some(version) = version.filter(|version| *version > report.queue_version) {
            (report.queue_version, report.demand) =
                (version, serde_json::to_vec(&self.demand).map_err(Error::internal)?);
            update = update.set(cluster::Column::SyncedAt, write.now);
            self.backlog.save(write, self.cluster).await?;
        }
        update.set(cluster::Column::HeardAt, write.now).run().await?;
        if let Some(checks) = &self.checks {
            report.set_checks(checks, write.now)?;
        }
        if let Some(inventory) = &self.inventory {
            inventory.save(write, self.cluster).await?;
        }
        self.survey.save(write, self.cluster).await?;
        let current = report.queue_version;
        write.save(report).await.map(|()| current)
    }

    /// Deletes one commit's worth of older pages, and says whether any are left.
    async fn delete_some_before(&self, write: &Write, version: i64) -> Result<bool> {
        let older = || {
            write
                .select::<queue_page::Entity>()
                .where_eq(Column::ClusterId, self.cluster)
                .filter(Column::Version.lt(version))
        };
        let first = older().order_by(Column::Version).order_by(Column::JobsBefore).limit(1);
        let Some((oldest, from)) =
            first.values::<(i64, i64)>([Column::Version, Column::JobsBefore]).await?.pop()
        else {
            return Ok(false);
        };
        let pages = write
            .delete::<queue_page::Entity>()
            .where_eq(Column::ClusterId, self.cluster)
            .where_eq(Column::Version, oldest);
        pages.filter(Column::JobsBefore.lt(from + JOBS_IN_COMMIT)).run().await?;
        older().exists().await
    }

    /// Makes the pages one at a time, as together they are several times the size of the queue in memory.
    fn pages<'a>(
        &'a self,
        ranking: &'a Ranking,
    ) -> impl Iterator<Item = Result<queue_page::Model>> + Send + 'a {
        let queue = &ranking.queue;
        let parts = Parts::of(queue);
        let mut stored =
            Vec::from_iter((0..queue.decisions.len()).filter(|index| queue.job(*index).member.is_some()));
        let owner = |index: usize| queue.job(index).member.map(|member| (member.account, member.person));
        stored
            .sort_unstable_by_key(|index| (owner(*index), queue.reported.jobs[*index].submitted_at, *index));
        let mut start = 0;
        std::iter::from_fn(move || {
            let (account_id, person_id) = owner(*stored.get(start)?)?;
            let own = stored[start..]
                .iter()
                .take(JOBS_IN_PAGE)
                .take_while(|index| owner(**index) == Some((account_id, person_id)));
            let entry =
                |index: &usize| (queue.job(*index), self.entry(ranking, *index, parts.others(queue, *index)));
            let (jobs, entries): (Vec<Job<'_>>, Vec<QueueEntry>) = own.map(entry).unzip();
            let jobs_before = signed(start);
            start += entries.len();
            let waiting = || entries.iter().filter(|entry| entry.started_at.is_none());
            let numbers = || {
                entries
                    .iter()
                    .flat_map(|entry| entry.raw_job_id.iter().chain([&entry.job_id]))
                    .map(|id| number_in(id))
            };
            let stuck = || jobs.iter().zip(&entries).filter(|(job, _)| job.decision == Decision::Refuse);
            Some(serde_json::to_vec(&entries).map_err(Error::internal).map(|content| queue_page::Model {
                centre_id: self.centre,
                cluster_id: self.cluster,
                version: 0,
                jobs_before,
                account_id,
                person_id,
                jobs: signed(entries.len()),
                waiting_jobs: signed(waiting().count()),
                first_submitted_at:
                    waiting().map(|entry| entry.submitted_at).min().unwrap_or(Instant::LATEST),
                first_place: waiting().map(QueueEntry::place).min().unwrap_or(i64::MAX),
                lowest_number: numbers().min().unwrap_or(0),
                highest_number: numbers().max().unwrap_or(0),
                stuck_jobs: signed(stuck().count()),
                stuck_job_id: stuck().next().map(|(_, entry)| entry.job_id.clone()),
                content,
            }))
        })
    }

    fn entry(&self, ranking: &Ranking, index: usize, other_parts: Vec<Resources>) -> QueueEntry {
        let (job, reported) = (ranking.queue.job(index), &ranking.queue.reported);
        let (job_id, raw_job_id) = reported.ids_of(job.reported);
        QueueEntry {
            job_id: job_id.to_owned(),
            raw_job_id: raw_job_id.filter(|raw| *raw != job_id).map(str::to_owned),
            resources: job.resources.clone(),
            other_parts,
            is_unmanaged: !job.is_managed,
            submitted_at: job.reported.submitted_at,
            started_at: job.reported.started_at,
            reason: reported.reason_of(job.reported).map(str::to_owned),
            outlook: ranking.outlook(index, &self.survey),
        }
    }
}
