//! The scheduler's three calls: check at submission, hold at the start, and settle at the end.

mod ahead;
mod allowances;
mod batching;
mod holds;
mod loading;
mod queue;
mod sync;

use bursar_domain::access::{Permission, Target};
use bursar_domain::admission::{Answer, Decision, Mode};
use bursar_domain::{ClusterId, Identity, Instant, Reported};
use bursar_macros::{boxed, use_case};

pub(crate) use ahead::{Booking, cost_ahead};
pub use batching::{AdmissionQueue, SchedulerQueue};
pub(crate) use holds::hold_ahead;
pub(crate) use loading::allowances_of;
pub(crate) use loading::load_admitter;
pub use loading::own_caps;
pub(crate) use queue::{QueueOrder, waiting};
pub use queue::{QueueQuery, Queued, queued};
pub use sync::{AccountSettings, Association, SchedulerReport, Synced, sync};

use crate::books::prepaid;
use crate::books::runs::{self, Recorded, RunOrigin};
use crate::directory::clusters::{self, Cluster};
use crate::workflows::submissions::Submission;
use crate::{Error, Read, Result, Write};

#[derive(Debug, Clone)]
pub struct Start {
    pub submission: Submission,
    pub job_id: String,
    pub raw_job_id: Option<String>,
    pub submitted_at: Instant,
    pub attempt: Option<i64>,
    pub started_at: Instant,
    /// A repeated hold that reports more suspended time keeps the hold from expiring.
    pub suspended_seconds: i64,
}

#[derive(Debug, Clone)]
pub enum Call {
    /// A check comes with the number of tasks, which is 1 unless the job is an array.
    Check(Submission, i64),
    Hold(Start),
    Settle(Reported),
}

#[derive(Debug, Clone)]
pub enum Reply {
    /// `decision` is what the scheduler acts on, and `answer` is what enforcing gives or would give.
    Decided {
        decision: Decision,
        mode: Mode,
        answer: Answer,
    },
    Settled(Recorded),
}

impl Start {
    fn identity(&self) -> Identity<'_> {
        let (job_id, raw_job_id) = (&self.job_id, self.raw_job_id.as_deref());
        Identity {
            job_id,
            raw_job_id,
            submitted_at: Some(self.submitted_at),
            attempt: self.attempt,
            started_at: self.started_at,
        }
    }
}

/// Answers the calls together: it reads their accounts once, decides in memory and writes in sets.
/// Settlements go first, as they free funds.
#[use_case]
pub async fn decide(write: &Write, cluster: ClusterId, calls: &[Call]) -> Result<Vec<Result<Reply>>> {
    write.require(Permission::Schedule, Target::Cluster(cluster))?;
    let cluster = clusters::by_id(write, cluster).await?;
    let (mut reports, mut submissions, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for call in calls {
        match call {
            Call::Settle(report) => reports.push(report.clone()),
            Call::Check(submission, _) => submissions.push(submission),
            Call::Hold(start) => {
                submissions.push(&start.submission);
                starts.push(start);
            }
        }
    }
    let mut settled = runs::record(write, &cluster, reports, RunOrigin::Calls).await?.1.into_iter();
    let mut admitter = if submissions.is_empty() {
        None
    } else {
        let since = starts.iter().map(|start| start.started_at).fold(write.now, Instant::min);
        let mut admitter = loading::for_jobs(write, &cluster, &submissions, since).await?;
        if submissions.len() > starts.len() {
            loading::add_waiting(write, &mut admitter).await?;
        }
        Some(admitter)
    };
    let mut batch = holds::HoldBatch::open(write, &cluster, &starts).await?;
    let mut reply_to = |call: &Call| match (call, &mut admitter) {
        (Call::Check(submission, tasks), Some(admitter)) => {
            Ok(decided(&cluster, admitter.check_array(&submission.request(admitter, write.now), *tasks)?))
        }
        (Call::Hold(start), Some(admitter)) => Ok(decided(&cluster, batch.hold(admitter, start)?)),
        _ => settled.next().map(Reply::Settled).ok_or_else(|| Error::internal("a call was left unanswered")),
    };
    let replies = calls.iter().map(&mut reply_to).collect();
    batch.save(write).await?;
    Ok(replies)
}

/// Answers a [`Call::Check`] as [`decide`] would.
#[boxed]
async fn check(read: &Read, cluster: ClusterId, job: &Submission, tasks: i64) -> Result<Reply> {
    read.require(Permission::Schedule, Target::Cluster(cluster))?;
    let cluster = clusters::by_id(read, cluster).await?;
    let mut admitter = loading::load_admitter(read, &cluster, &[&job.user]).await?;
    admitter.prepaid = prepaid::prepaid(read, job.resources.reservation.into_iter().collect()).await?;
    loading::add_waiting(read, &mut admitter).await?;
    Ok(decided(&cluster, admitter.check_array(&job.request(&admitter, read.now), tasks)?))
}

fn decided(cluster: &Cluster, answer: Answer) -> Reply {
    let mode = cluster.rules.mode;
    Reply::Decided {
        decision: if mode == Mode::Enforce { answer.decision } else { Decision::Run },
        mode,
        answer,
    }
}
