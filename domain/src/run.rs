//! One attempt of one job, and when two records are of the same one.

use rust_decimal::Decimal;

use crate::rates::{Job, Untyped};
use crate::{
    Amount, Calendar, GpuCounts, GpuType, Instant, Invalid, Name, Overflow, ReservationId, Share, grouped,
    invalid,
};

/// A run as a scheduler reported it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reported {
    pub user: Name,
    pub account: Option<Name>,
    pub run: Run,
}

/// A run that has started and ended.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::FromQueryResult))]
pub struct Run {
    /// The id that users see, such as `31_2`.
    pub job_id: String,
    /// The scheduler's own number, where it is known and differs.
    pub raw_job_id: Option<String>,
    pub submitted_at: Option<Instant>,
    /// What tells attempts apart where a requeue keeps the submit time: the count of runs, or else the seconds waited.
    pub attempt: Option<i64>,
    pub started_at: Instant,
    pub ended_at: Instant,
    /// The scheduler's own run time, which leaves out suspension.
    pub elapsed_seconds: i64,
    /// Whether the record had no run time, so that it was taken as end minus start.
    pub is_elapsed_inferred: bool,
    pub cores: i64,
    pub gpus: i64,
    /// The types that the record gives. They add up to no more than `gpus`.
    #[serde(default, skip_serializing_if = "GpuCounts::is_empty")]
    pub gpu_types: GpuCounts,
    pub nodes: Option<i64>,
    pub memory_mib: Option<i64>,
    /// Slurm's own weighted sum of the resources.
    pub billing: Option<i64>,
    /// What a fractional billing figure has beyond its whole part.
    pub billing_millionths: Option<i64>,
    pub time_limit_seconds: Option<i64>,
    pub queue: Option<String>,
    pub qos: Option<String>,
    pub state: Option<String>,
    pub job_name: Option<String>,
    /// When the job could first have started, its dependencies and begin time being met.
    pub eligible_at: Option<Instant>,
    /// The CPU time of all the run's processes together.
    pub cpu_seconds: Option<i64>,
    /// How busy the GPUs were on average, from 0 to 1,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_use_permille: Option<i64>,
    /// How many of the GPUs were never used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_gpus: Option<i64>,
    /// The most memory that the run had in use, over all its nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_used_mib: Option<i64>,
    /// The reservation that the record says the job ran in.
    pub reservation: Option<ReservationId>,
}

impl Run {
    /// The state of an attempt that Bursar stopped as it began. It costs nothing, whatever a log says later.
    pub const TURNED_BACK: &str = "TURNED_BACK";
    /// The state of a reservation's own run.
    pub const RESERVED: &str = "RESERVED";
    pub const MAX_DAYS: i64 = 1_830;
    pub const MAX_PROCESSORS: i64 = 50_000_000;
    /// A log read in the wrong zone is an hour out across a change of the clocks.
    pub const CLOCK_SLACK_SECONDS: i64 = 3_660;
    const MAX_CORE_HOURS: i64 = 1_000_000_000;

    /// Makes a run of which nothing more is known.
    pub fn bare(job_id: String, started_at: Instant, ended_at: Instant, cores: i64) -> Self {
        Self {
            job_id,
            raw_job_id: None,
            submitted_at: None,
            attempt: None,
            started_at,
            ended_at,
            elapsed_seconds: ended_at.seconds_since(started_at),
            is_elapsed_inferred: true,
            cores,
            gpus: 0,
            gpu_types: GpuCounts::default(),
            nodes: None,
            memory_mib: None,
            billing: None,
            billing_millionths: None,
            time_limit_seconds: None,
            queue: None,
            qos: None,
            state: None,
            job_name: None,
            eligible_at: None,
            cpu_seconds: None,
            gpu_use_permille: None,
            idle_gpus: None,
            memory_used_mib: None,
            reservation: None,
        }
    }

    /// Refuses what no scheduler can mean. A run that passes cannot overflow [`Self::usage`].
    pub fn check(&self) -> Result<(), Invalid> {
        let processors = 0..=Self::MAX_PROCESSORS;
        if self.ended_at < self.started_at {
            Err(invalid!("it ends before it starts"))
        } else if !(0..=Self::MAX_DAYS * Instant::DAY_SECONDS).contains(&self.elapsed_seconds) {
            Err(invalid!("its run time is not between 0 and {} days", grouped(Self::MAX_DAYS)))
        } else if self.elapsed_seconds
            > self.ended_at.seconds_since(self.started_at) + Self::CLOCK_SLACK_SECONDS
        {
            Err(invalid!(
                "its run time, {} seconds, is longer than from its start to its end",
                self.elapsed_seconds
            ))
        } else if !processors.contains(&self.cores) || !processors.contains(&self.gpus) {
            Err(invalid!("its cores or GPUs are not between 0 and {}", grouped(Self::MAX_PROCESSORS)))
        } else if self.cores * self.elapsed_seconds > Self::MAX_CORE_HOURS * 3600 {
            Err(invalid!("it used more than the limit of {} core-hours", grouped(Self::MAX_CORE_HOURS)))
        } else {
            Ok(())
        }
    }

    pub fn usage(&self, charged: Amount) -> Result<Usage, Overflow> {
        let times_elapsed = |count: i64| count.checked_mul(self.elapsed_seconds).ok_or(Overflow);
        Ok(Usage {
            runs: 1,
            core_seconds: times_elapsed(self.cores)?,
            gpu_seconds: times_elapsed(self.gpus)?,
            charged,
        })
    }

    pub fn has_untyped_gpus(&self) -> bool {
        self.gpus > self.gpu_types.total()
    }

    /// Changes the number of GPUs. If all were of one type, they still are.
    pub fn resize_gpus(&mut self, gpus: i64) {
        let sole = self.gpu_types.types().find(|only| self.gpu_types.of(Some(only)) == self.gpus).cloned();
        let types =
            sole.map_or_else(|| self.gpu_types.clone().within(gpus), |only| GpuCounts::of_type(only, gpus));
        (self.gpus, self.gpu_types) = (gpus, types);
    }

    /// Is for a run that may have had slices of a GPU, whose peak Slurm always gives as 0.
    pub fn doubt_idleness(&mut self) {
        self.idle_gpus = self.idle_gpus.filter(|_| self.gpu_use_permille.is_some());
    }

    pub fn gpu_use(&self) -> Option<Share> {
        let is_unused = self.gpus > 0 && self.idle_gpus == Some(self.gpus);
        Share::of(self.gpu_use_permille.or(is_unused.then_some(0))?, 1_000)
    }

    /// The peak of memory, as a share of what was allocated. It is an estimate, and so is kept to 100%.
    pub fn memory_use(&self) -> Option<Share> {
        let allocated = self.memory_mib?;
        Share::of(self.memory_used_mib?.min(allocated), allocated)
    }

    /// What the run's price depends on. GPUs of no type have `assumed`, which is that of the run's queue.
    pub fn job<'a>(&'a self, is_high_priority: bool, assumed: Option<&'a GpuType>) -> Job<'a> {
        Job {
            started_at: self.started_at,
            seconds: self.elapsed_seconds,
            cores: self.cores,
            gpus: self.gpus,
            gpu_types: &self.gpu_types,
            untyped: assumed.map_or(Untyped::General, |only| Untyped::OneOf(std::slice::from_ref(only))),
            nodes: self.nodes,
            memory_mib: self.memory_mib,
            billing: (self.billing).map(|whole| {
                Decimal::from(whole) + Decimal::new(self.billing_millionths.unwrap_or(0), 6).normalize()
            }),
            queue: self.queue.as_deref(),
            qos: self.qos.as_deref(),
            is_high_priority,
        }
    }

    pub fn identity(&self) -> Identity<'_> {
        Identity {
            job_id: &self.job_id,
            raw_job_id: self.raw_job_id.as_deref(),
            submitted_at: self.submitted_at,
            attempt: self.attempt,
            started_at: self.started_at,
        }
    }

    /// Between two records of one run, the later end wins, then a run time that the scheduler gave,
    /// then the larger usage.
    pub fn supersedes(&self, known: &Self, log_calendar: &Calendar) -> bool {
        let size = |run: &Self| {
            [run.cores, run.gpus].map(|count| i128::from(count) * i128::from(run.elapsed_seconds))
        };
        let [is_turned_back, was_turned_back] =
            [self, known].map(|run| run.state.as_deref() == Some(Self::TURNED_BACK));
        if is_turned_back != was_turned_back {
            is_turned_back
        } else if log_calendar.look_alike(self.ended_at, known.ended_at) {
            (!self.is_elapsed_inferred, size(self)) > (!known.is_elapsed_inferred, size(known))
        } else {
            self.ended_at > known.ended_at
        }
    }

    /// Fills in what this record lacks from another of the same run.
    pub fn completed_from(self, other: &Self) -> Self {
        let knows_both_ids = self.raw_job_id.is_some() || other.raw_job_id.is_none();
        let ids = if knows_both_ids { &self } else { other };
        // A log without a GPU column reads as none.
        let gpus = if self.gpus == 0 { other.gpus } else { self.gpus };
        let has_more_types = other.gpus == gpus && other.gpu_types.total() > self.gpu_types.total();
        Self {
            job_id: ids.job_id.clone(),
            raw_job_id: ids.raw_job_id.clone(),
            submitted_at: self.submitted_at.or(other.submitted_at),
            gpus,
            gpu_types: if has_more_types { other.gpu_types.clone() } else { self.gpu_types },
            attempt: self.attempt.or(other.attempt),
            nodes: self.nodes.or(other.nodes),
            memory_mib: self.memory_mib.or(other.memory_mib),
            billing: self.billing.or(other.billing),
            billing_millionths: self.billing.map_or(other.billing_millionths, |_| self.billing_millionths),
            time_limit_seconds: self.time_limit_seconds.or(other.time_limit_seconds),
            queue: self.queue.or_else(|| other.queue.clone()),
            qos: self.qos.or_else(|| other.qos.clone()),
            state: self.state.or_else(|| other.state.clone()),
            job_name: self.job_name.or_else(|| other.job_name.clone()),
            eligible_at: self.eligible_at.or(other.eligible_at),
            cpu_seconds: self.cpu_seconds.or(other.cpu_seconds),
            gpu_use_permille: self.gpu_use_permille.or(other.gpu_use_permille),
            // The two figures come from one measurement.
            idle_gpus: match (self.gpu_use_permille, other.gpu_use_permille) {
                (None, Some(_)) => other.idle_gpus,
                _ => self.idle_gpus.or(other.idle_gpus).map(|idle| idle.min(gpus)),
            },
            memory_used_mib: self.memory_used_mib.or(other.memory_used_mib),
            reservation: self.reservation.or(other.reservation),
            ..self
        }
    }
}

/// What tells one run of a cluster from another, whether a hook or a log reports it.
#[derive(Debug, Clone, Copy)]
pub struct Identity<'a> {
    pub job_id: &'a str,
    pub raw_job_id: Option<&'a str>,
    pub submitted_at: Option<Instant>,
    pub attempt: Option<i64>,
    pub started_at: Instant,
}

impl<'a> Identity<'a> {
    pub fn ids(self) -> impl Iterator<Item = &'a str> {
        std::iter::once(self.job_id).chain(self.raw_job_id)
    }

    pub fn shares_an_id_with(self, other: Identity<'_>) -> bool {
        self.ids().any(|id| other.ids().any(|other_id| id == other_id))
    }

    /// Ids are reused, so a time must agree too.
    pub fn is_same_as(self, other: Identity<'_>, log_calendar: &Calendar) -> bool {
        let (time, other_time) =
            self.submitted_at.zip(other.submitted_at).unwrap_or((self.started_at, other.started_at));
        self.shares_an_id_with(other)
            && self.attempt.zip(other.attempt).is_none_or(|(attempt, other)| attempt == other)
            && log_calendar.look_alike(time, other_time)
    }

    /// Whether both are attempts of one job. Slurm renews the submit time at a requeue, so its attempts cannot be
    /// told from two jobs with one number, and do not count.
    pub fn is_of_same_job_as(self, other: Identity<'_>, log_calendar: &Calendar) -> bool {
        Identity { attempt: None, ..self }.is_same_as(other, log_calendar)
    }

    pub fn is_earlier_attempt_than(self, other: Identity<'_>, log_calendar: &Calendar) -> bool {
        self.attempt.zip(other.attempt).is_some_and(|(attempt, other)| attempt < other)
            && self.is_of_same_job_as(other, log_calendar)
    }
}

/// The totals of some runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "sea-orm", derive(sea_orm::FromQueryResult))]
pub struct Usage {
    pub runs: i64,
    pub core_seconds: i64,
    pub gpu_seconds: i64,
    pub charged: Amount,
}

impl Usage {
    pub fn add(&mut self, other: Self) -> Result<(), Overflow> {
        self.combine(other, i64::checked_add)
    }

    pub fn subtract(&mut self, other: Self) -> Result<(), Overflow> {
        self.combine(other, i64::checked_sub)
    }

    pub fn sum(all: impl IntoIterator<Item = Self>) -> Result<Self, Overflow> {
        all.into_iter().try_fold(Self::default(), |mut sum, usage| sum.add(usage).map(|()| sum))
    }

    fn combine(&mut self, other: Self, with: fn(i64, i64) -> Option<i64>) -> Result<(), Overflow> {
        let combined = |one: i64, other: i64| with(one, other).ok_or(Overflow);
        *self = Self {
            runs: combined(self.runs, other.runs)?,
            core_seconds: combined(self.core_seconds, other.core_seconds)?,
            gpu_seconds: combined(self.gpu_seconds, other.gpu_seconds)?,
            charged: Amount::from_steps(combined(self.charged.steps(), other.charged.steps())?),
        };
        Ok(())
    }
}
