//! A cluster's queue in little memory. Most jobs share their user, their size and their reason with many others.

use std::ops::Range;

use bursar_domain::admission::Decision;
use bursar_domain::priority::{Factors, Mark};
use bursar_domain::{AccountId, Instant, Name, PersonId};
use indexmap::IndexSet;

use crate::workflows::submissions::{QueuedJob, Resources, Submission};

#[derive(Default)]
pub struct ReportedQueue {
    pub(crate) jobs: Vec<ReportedJob>,
    /// Each is a user, and the account that they named.
    pub(crate) owners: IndexSet<(Name, Option<Name>)>,
    pub(crate) resources: IndexSet<Resources>,
    reasons: IndexSet<Option<String>>,
    /// Each job's id, and then a line break and its raw id if it has one.
    ids: String,
}

/// The numbers are positions in the lists of [`ReportedQueue`].
pub(crate) struct ReportedJob {
    ids: Range<u32>,
    pub owner: u32,
    pub resources: u32,
    reason: u32,
    pub tasks: u32,
    pub submitted_at: Instant,
    pub started_at: Option<Instant>,
    pub eligible_at: Option<Instant>,
    pub is_blocked: bool,
    pub is_held_for_funds: bool,
    pub mark: Mark,
}

impl ReportedQueue {
    /// With no more jobs than this, every position fits in 32 bits.
    pub const MAX_JOBS: usize = 1_000_000;

    pub fn push(&mut self, job: QueuedJob) {
        /// Room that is never written to costs no memory, whereas growing by halves would leave each half behind.
        const MANY_JOBS: usize = 1 << 16;
        if self.jobs.len() == MANY_JOBS {
            self.jobs.reserve_exact(Self::MAX_JOBS - MANY_JOBS);
        }
        let (Submission { user, account, resources }, start) = (job.submission, self.ids.len() as u32);
        self.ids.push_str(&job.job_id);
        self.ids.extend(job.raw_job_id.iter().flat_map(|raw| ["\n", raw]));
        self.jobs.push(ReportedJob {
            ids: start..self.ids.len() as u32,
            owner: self.owners.insert_full((user, account)).0 as u32,
            resources: self.resources.insert_full(resources).0 as u32,
            reason: self.reasons.insert_full(job.reason).0 as u32,
            tasks: job.tasks.try_into().unwrap_or(1),
            submitted_at: job.submitted_at,
            started_at: job.started_at,
            eligible_at: job.eligible_at,
            is_blocked: job.is_blocked,
            is_held_for_funds: job.is_held_for_funds,
            mark: job.mark,
        });
    }

    pub fn job_count(&self) -> usize {
        self.jobs.len()
    }

    /// Returns a job's id and its raw id.
    pub(crate) fn ids_of(&self, job: &ReportedJob) -> (&str, Option<&str>) {
        let ids = &self.ids[job.ids.start as usize..job.ids.end as usize];
        ids.split_once('\n').map_or((ids, None), |(id, raw)| (id, Some(raw)))
    }

    pub(crate) fn reason_of(&self, job: &ReportedJob) -> Option<&str> {
        self.reasons[job.reason as usize].as_deref()
    }

    pub(crate) fn submission_of(&self, job: &ReportedJob) -> Submission {
        let (user, account) = self.owners[job.owner as usize].clone();
        Submission { user, account, resources: self.resources[job.resources as usize].clone() }
    }
}

/// A queue, with what Bursar makes of it.
pub(crate) struct JudgedQueue {
    pub reported: ReportedQueue,
    /// There is one for each reported owner. It is `None` if the user is not a member of that account in Bursar.
    pub members: Vec<Option<Member>>,
    /// There is one for each reported owner. It says whether Bursar manages the account in the scheduler.
    pub are_managed: Vec<bool>,
    /// There is one for each reported set of resources.
    pub limits_seconds: Vec<i64>,
    /// There is one for each job. A refusal means that waiting will not help.
    pub decisions: Vec<Decision>,
}

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub person: PersonId,
    pub account: AccountId,
    pub is_high_priority: bool,
    pub factors: Factors,
}

/// All that is known of one job of a [`JudgedQueue`].
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub reported: &'a ReportedJob,
    pub resources: &'a Resources,
    pub member: Option<&'a Member>,
    pub is_managed: bool,
    pub limit_seconds: i64,
    pub decision: Decision,
}

impl JudgedQueue {
    pub(crate) fn job(&self, index: usize) -> Job<'_> {
        let reported = &self.reported.jobs[index];
        Job {
            reported,
            resources: &self.reported.resources[reported.resources as usize],
            member: self.members[reported.owner as usize].as_ref(),
            is_managed: self.are_managed[reported.owner as usize],
            limit_seconds: self.limits_seconds[reported.resources as usize],
            decision: self.decisions[index],
        }
    }

    pub(crate) fn jobs(&self) -> impl Iterator<Item = Job<'_>> {
        (0..self.decisions.len()).map(|index| self.job(index))
    }
}

impl Job<'_> {
    pub(crate) fn is_waiting(&self) -> bool {
        self.reported.started_at.is_none()
    }

    pub(super) fn waits_for_room(&self) -> bool {
        self.is_waiting()
            && !self.reported.is_blocked
            && self.decision == Decision::Run
            && self.resources.reservation.is_none()
    }
}
