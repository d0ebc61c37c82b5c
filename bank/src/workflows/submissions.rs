//! A job as a scheduler describes it, before it has ended.

use bursar_domain::admission::{Admitter, Prepaid, Request};
use bursar_domain::priority::Mark;
use bursar_domain::rates::Job;
use bursar_domain::{Instant, Name, ReservationId};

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

impl Resources {
    pub(crate) fn job(&self, started_at: Instant, seconds: i64) -> Job<'_> {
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
    pub(crate) fn limit_seconds(&self, admitter: &Admitter) -> i64 {
        admitter.limit_seconds(self.resources.time_limit_seconds, self.resources.queue.as_deref())
    }

    /// Returns the request of a waiting job, which can wait for its reservation to begin.
    pub(crate) fn request(&self, admitter: &Admitter, at: Instant) -> Request<'_> {
        self.request_if(admitter, at, |_| true)
    }

    pub(crate) fn request_to_start(&self, admitter: &Admitter, at: Instant) -> Request<'_> {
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

/// A job that is waiting, or running if it has a start.
pub struct QueuedJob {
    pub job_id: String,
    pub raw_job_id: Option<String>,
    pub submission: Submission,
    pub submitted_at: Instant,
    pub started_at: Option<Instant>,
    pub eligible_at: Option<Instant>,
    /// The job waits for something other than room or funds.
    pub is_held: bool,
    pub mark: Mark,
    /// Why the scheduler says that it waits, as a sentence.
    pub reason: Option<String>,
}
