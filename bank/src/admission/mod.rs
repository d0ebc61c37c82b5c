//! The scheduler's three calls: check at submission, hold at the start, and settle at the end.

mod ahead;
mod counter;
mod desk;
mod estimate;
mod holds;
mod queue;
mod reports;
mod sync;

use bursar_domain::access::{Permission, Target};
use bursar_domain::admission::{Admitter, Answer, Decision, Mode, Prepaid, Request};
use bursar_domain::rates::Job;
use bursar_domain::{ClusterId, Identity, Instant, Name, Reported, ReservationId};

pub(crate) use ahead::{Booking, cost_ahead};
pub use counter::{Counter, Line};
pub use desk::own_caps;
pub use estimate::{Estimate, estimate};
pub use holds::expire_holds;
pub(crate) use holds::{accrued, accrued_with_names, hold_ahead, open_holds, release_holds};
pub use queue::{QueueQuery, Queued, queue_table, queued, waiting_table};
pub use reports::{holds_table, waived_table};
pub use sync::{Association, InQueue, Orders, Synced, sync};

use crate::clusters::{self, Cluster};
use crate::runs::{self, Recorded, Source};
use crate::{Error, Result, Write};

/// What a job asks for.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Resources {
    pub queue: Option<String>,
    pub qos: Option<String>,
    pub cores: i64,
    pub gpus: i64,
    pub nodes: Option<i64>,
    pub memory_mib: Option<i64>,
    pub billing: Option<i64>,
    pub time_limit_seconds: Option<i64>,
    pub reservation: Option<ReservationId>,
}

#[derive(Debug, Clone)]
pub struct Submission {
    pub user: Name,
    pub account: Option<Name>,
    pub resources: Resources,
}

#[derive(Debug, Clone)]
pub struct Start {
    pub submission: Submission,
    pub job_id: String,
    pub raw_job_id: Option<String>,
    pub submitted_at: Instant,
    pub attempt: Option<i64>,
    pub started_at: Instant,
    /// Holding again with more of it keeps the hold from expiring.
    pub suspended_seconds: i64,
}

#[derive(Debug, Clone)]
pub enum Call {
    Check(Submission),
    Hold(Start),
    Settle(Reported),
}

#[derive(Debug, Clone)]
pub enum Reply {
    /// The decision to act on, and the answer that enforcing gives or would give.
    Decided {
        decision: Decision,
        mode: Mode,
        answer: Answer,
    },
    Settled(Recorded),
}

impl Resources {
    fn job(&self, started_at: Instant, seconds: i64) -> Job<'_> {
        let Self { cores, gpus, nodes, memory_mib, billing, .. } = *self;
        let (queue, qos) = (self.queue.as_deref(), self.qos.as_deref());
        Job {
            started_at,
            seconds,
            cores,
            gpus,
            nodes,
            memory_mib,
            billing: billing.map(Into::into),
            queue,
            qos,
            is_high_priority: false,
        }
    }
}

impl Submission {
    fn limit_seconds(&self, admitter: &Admitter) -> i64 {
        admitter.limit_seconds(self.resources.time_limit_seconds, self.resources.queue.as_deref())
    }

    /// For a job that waits, and can wait for its reservation.
    fn request(&self, admitter: &Admitter, at: Instant) -> Request<'_> {
        self.request_if(admitter, at, |_| true)
    }

    fn request_to_start(&self, admitter: &Admitter, at: Instant) -> Request<'_> {
        self.request_if(admitter, at, |reservation| reservation.period.start <= at)
    }

    fn request_if(
        &self,
        admitter: &Admitter,
        at: Instant,
        counts: impl Fn(&&Prepaid) -> bool,
    ) -> Request<'_> {
        let mut request = Request {
            user: &self.user,
            account: self.account.as_ref(),
            job: self.resources.job(at, self.limit_seconds(admitter)),
        };
        if let Some(reservation) =
            admitter.reservation_of(&request, self.resources.reservation).filter(counts)
        {
            request.job = request.job.beyond(reservation.cores);
        }
        request
    }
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
pub async fn decide(write: &Write, cluster: ClusterId, calls: &[Call]) -> Result<Vec<Result<Reply>>> {
    write.require(Permission::Schedule, Target::Cluster(cluster))?;
    let cluster = clusters::by_id(write, cluster).await?;
    let (mut reports, mut submissions, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    for call in calls {
        match call {
            Call::Settle(report) => reports.push(report.clone()),
            Call::Check(submission) => submissions.push(submission),
            Call::Hold(start) => {
                submissions.push(&start.submission);
                starts.push(start);
            }
        }
    }
    let mut settled = runs::record(write, &cluster, reports, Source::Calls).await?.1.into_iter();
    let mut admitter = if submissions.is_empty() {
        None
    } else {
        Some(desk::for_jobs(write, &cluster, &submissions).await?)
    };
    let mut book = holds::Book::open(write, &cluster, &starts).await?;
    let mut reply_to = |call: &Call| match (call, &mut admitter) {
        (Call::Check(submission), Some(admitter)) => {
            Ok(decided(&cluster, admitter.check(&submission.request(admitter, write.now))?))
        }
        (Call::Hold(start), Some(admitter)) => Ok(decided(&cluster, book.hold(admitter, start)?)),
        _ => settled.next().map(Reply::Settled).ok_or_else(|| Error::internal("a call was left unanswered")),
    };
    let replies = calls.iter().map(&mut reply_to).collect();
    book.save(write).await?;
    Ok(replies)
}

fn decided(cluster: &Cluster, answer: Answer) -> Reply {
    let mode = cluster.rules.mode;
    Reply::Decided {
        decision: if mode == Mode::Enforce { answer.decision } else { Decision::Run },
        mode,
        answer,
    }
}
