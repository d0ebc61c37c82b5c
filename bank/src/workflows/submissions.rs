//! A job as a scheduler describes it, before it has ended.

use bursar_domain::admission::{Admitter, Answer, Decision, Prepaid, Request};
use bursar_domain::priority::Mark;
use bursar_domain::rates::{Job, Untyped};
use bursar_domain::{GpuCounts, GpuType, Instant, Invalid, Name, ReservationId};

/// What a job asks for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Resources {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub qos: Option<String>,
    pub cores: i64,
    pub gpus: i64,
    /// The types of some or all of the GPUs.
    #[serde(default, skip_serializing_if = "GpuCounts::is_empty")]
    pub gpu_types: GpuCounts,
    /// The types that the other GPUs could have, if the scheduler says so.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub possible_gpu_types: Vec<GpuType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_mib: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub billing: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_limit_seconds: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reservation: Option<ReservationId>,
}

#[derive(Debug, Clone)]
pub struct Submission {
    pub user: Name,
    pub account: Option<Name>,
    pub resources: Resources,
}

impl Resources {
    /// Gives all the GPUs a type, as someone does who asks for an estimate.
    pub fn of_gpu_type(self, gpu_type: Option<GpuType>) -> crate::Result<Self> {
        match gpu_type {
            Some(_) if self.gpus == 0 => {
                Err(crate::Error::in_field("gpus", "say how many GPUs of this type the job needs"))
            }
            Some(own) => Ok(Self { gpu_types: GpuCounts::of_type(own, self.gpus), ..self }),
            None => Ok(self),
        }
    }

    pub(crate) fn limit_seconds(&self, admitter: &Admitter) -> i64 {
        admitter.limit_seconds(self.time_limit_seconds, self.queue.as_deref())
    }

    pub(crate) fn job(&self, started_at: Instant, seconds: i64) -> Job<'_> {
        let Self { cores, gpus, nodes, memory_mib, billing, .. } = *self;
        let (queue, qos) = (self.queue.as_deref(), self.qos.as_deref());
        Job {
            started_at,
            seconds,
            cores,
            gpus,
            gpu_types: &self.gpu_types,
            untyped: match &self.possible_gpu_types[..] {
                [] => Untyped::Any,
                some => Untyped::OneOf(some),
            },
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
    /// Returns the request of a waiting job, which can wait for its reservation to begin.
    pub(crate) fn request(&self, admitter: &Admitter, at: Instant) -> Request<'_> {
        self.request_if(admitter, at, |_| true)
    }

    /// Returns what a hold of the job and all its other parts would answer. If waiting will not help, that is a refusal.
    pub(crate) fn consider(
        &self,
        admitter: &Admitter,
        other_parts: &[Resources],
        at: Instant,
    ) -> Result<Answer, Invalid> {
        let parts = self.with_other_parts(admitter, other_parts, at);
        let request = Self::request_of_all(&parts, admitter, at);
        let answer = admitter.consider(&request)?;
        if answer.decision == Decision::Defer && admitter.check(&request)?.decision == Decision::Refuse {
            return Ok(Answer {
                decision: Decision::Refuse,
                reason: answer.reason + " Waiting will not help.",
                ..answer
            });
        }
        Ok(answer)
    }

    /// Takes the funds for the job and all its other parts from the admitter, and says whether it had them.
    pub(crate) fn take_funds(&self, admitter: &mut Admitter, other_parts: &[Resources], at: Instant) -> bool {
        let parts = self.with_other_parts(admitter, other_parts, at);
        let held = admitter.hold(&Self::request_of_all(&parts, admitter, at));
        !held.is_ok_and(|(answer, _)| answer.decision == Decision::Defer)
    }

    /// Lists the job and then its other parts, each in its best queue.
    fn with_other_parts(&self, admitter: &Admitter, other_parts: &[Resources], at: Instant) -> Vec<Self> {
        let part = |resources: &Resources| {
            Self { resources: resources.clone(), ..self.clone() }.in_best_queue(admitter, at)
        };
        [&self.resources].into_iter().chain(other_parts).map(part).collect()
    }

    fn request_of_all<'a>(parts: &'a [Self], admitter: &Admitter, at: Instant) -> Request<'a> {
        let other_parts = parts[1..].iter().map(|part| part.request(admitter, at).job).collect();
        Request { other_parts, ..parts[0].request(admitter, at) }
    }

    /// A waiting job may name several queues, with commas between them. Returns it in the one that suits its funds best.
    fn in_best_queue(self, admitter: &Admitter, at: Instant) -> Self {
        let queues = self
            .resources
            .queue
            .iter()
            .filter(|queues| queues.contains(','))
            .flat_map(|queues| queues.split(','));
        let in_queue = |queue: &str| Self {
            resources: Resources { queue: Some(queue.into()), ..self.resources.clone() },
            ..self.clone()
        };
        let hindrance = |job: &Self| {
            let answer = admitter.check(&job.request(admitter, at));
            answer.map_or((true, true), |answer| {
                (answer.decision == Decision::Refuse, !answer.shortfall.is_empty())
            })
        };
        let best = queues.map(in_queue).min_by_key(hindrance);
        best.unwrap_or(self)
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
            job: self.resources.job(at, self.resources.limit_seconds(admitter)),
            other_parts: Vec::new(),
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
    /// An array that waits stands for so many jobs.
    pub tasks: i64,
    pub submitted_at: Instant,
    pub started_at: Option<Instant>,
    pub eligible_at: Option<Instant>,
    /// The job waits for something other than room or funds.
    pub is_blocked: bool,
    /// The scheduler keeps the job back on Bursar's word.
    pub is_held_for_funds: bool,
    pub mark: Mark,
    /// Why the scheduler says that it waits, as a sentence.
    pub reason: Option<String>,
}
