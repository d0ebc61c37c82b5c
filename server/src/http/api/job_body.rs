//! The body of the scheduler's calls, and what makes one impossible.

use std::collections::BTreeMap;

use bursar_bank::workflows::admission::Start;
use bursar_bank::workflows::submissions::{QueuedJob, Resources, Submission};
use bursar_domain::admission::waiting::{MAX_TASKS, tasks_of};
use bursar_domain::{
    GpuCounts, GpuType, Instant, MAX_GPU_TYPES, Name, Reported, ReservationId, Run, grouped,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Problem;

const MAX_SECONDS: i64 = Run::MAX_DAYS * Instant::DAY_SECONDS;
/// A time may be this far ahead, to allow for a wrong clock or zone and for trying the calls by hand.
const MAX_SECONDS_AHEAD: i64 = 7 * Instant::DAY_SECONDS;

/// All the job calls take this body. Each call says which fields it needs, and ignores the others.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JobBody {
    /// The job's ID, as its user sees it.
    #[schema(value_type = Option<String>, example = "4711")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<Id>,
    /// The scheduler's own number for the job. It differs from `job_id` for array tasks and heterogeneous
    /// jobs.
    #[schema(value_type = Option<String>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_job_id: Option<Id>,
    /// The time of submission, with its offset. Together with the ID, it identifies the attempt.
    #[schema(format = DateTime)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub submitted_at: Option<String>,
    /// The number of the attempt, for a scheduler that keeps the submit time when it requeues a job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<i64>,
    #[schema(format = DateTime)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
    #[schema(format = DateTime)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<String>,
    /// The seconds that the job has run, not counting time suspended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_seconds: Option<i64>,
    /// Call `hold` again with this field to keep the funds of a suspended job reserved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suspended_seconds: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_name: Option<String>,
    /// In a sync: a sentence that gives the scheduler's reason why the job is waiting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// In a sync: the job is waiting for something other than free nodes or funds, such as another job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<bool>,
    /// In a sync: the scheduler holds the job because an earlier sync told it to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_for_funds: Option<bool>,
    /// In a sync: `high` or `low`, which changes the job's place among the jobs of its own account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<String>,
    /// The name of the reservation in which the job runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reservation: Option<String>,
    /// The earliest time at which the job could have started.
    #[schema(format = DateTime)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eligible_at: Option<String>,
    /// The CPU time of all the job's processes together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_seconds: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The account that pays. The default is the user's default account.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// The cluster. It is needed only for a quote with a personal token, when the centre has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// In a sync, a waiting job may have several, with commas between them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub qos: Option<String>,
    /// In a check or a sync: the number of waiting tasks, if the job is an array. The other figures are those of one task. In
    /// a sync, the default is read from an ID like `4711_[5-100]`.
    #[schema(minimum = 1)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tasks: Option<i64>,
    #[schema(minimum = 1)]
    pub cores: i64,
    /// The total over all nodes. The default is the sum of `gpu_types`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpus: Option<i64>,
    /// How many of the GPUs are of each type.
    #[schema(example = json!({"a100": 2}))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_types: Option<BTreeMap<String, i64>>,
    /// The types that the job's other GPUs could have. Funds are reserved for the dearest. The default is the queue's
    /// type, or else all the cluster's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub possible_gpu_types: Option<Vec<String>>,
    /// How busy the GPUs were on average.
    #[schema(minimum = 0, maximum = 100)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_use_percent: Option<f64>,
    /// How many of the GPUs were never used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_gpus: Option<i64>,
    /// The most memory that the job had in use, over all nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_used_mib: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<i64>,
    /// The total over all nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_mib: Option<i64>,
    /// Slurm's billing figure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub billing: Option<i64>,
    /// The job's time limit. The default is the queue's longest limit, or else the cluster's default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_limit_seconds: Option<i64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string or a whole number")]
pub enum Id {
    Text(String),
    Number(u64),
}

type Checked<T> = Result<T, Problem>;

fn needed<T>(field: &str, value: Option<T>) -> Checked<T> {
    value.ok_or_else(|| Problem::in_field(field, "it is needed for this call"))
}

/// Reads a name. An empty string counts as none, because that is how a hook leaves a value out.
fn name(field: &str, text: Option<&str>) -> Checked<Option<Name>> {
    text.filter(|text| !text.trim().is_empty())
        .map(str::parse)
        .transpose()
        .map_err(|cause| Problem::in_field(field, cause))
}

fn label(field: &str, text: &Option<String>) -> Checked<Option<String>> {
    Ok(name(field, text.as_deref())?.map(|name| name.to_string()))
}

/// Shortens text that only describes a job, and makes it safe for a terminal.
pub(super) fn printable(text: &Option<String>) -> Option<String> {
    text.as_ref().map(|text| text.chars().take(200).collect::<String>().replace(char::is_control, " "))
}

fn id(field: &str, id: &Option<Id>) -> Checked<Option<String>> {
    match id {
        Some(Id::Number(number)) => Ok(Some(number.to_string())),
        Some(Id::Text(text)) => label(field, &Some(text.clone())),
        None => Ok(None),
    }
}

fn within(field: &str, number: Option<i64>, least: i64, most: i64) -> Checked<Option<i64>> {
    match number {
        Some(number) if !(least..=most).contains(&number) => {
            Err(Problem::in_field(field, format!("it must be from {least} to {}", grouped(most))))
        }
        number => Ok(number),
    }
}

fn time(field: &str, text: &Option<String>) -> Checked<Option<Instant>> {
    let read = |text: &String| {
        let timestamp: jiff::Timestamp = text
            .parse()
            .map_err(|_| Problem::in_field(field, "it is not a time like 2026-03-02T09:00:00Z"))?;
        Instant::from_unix(timestamp.as_second()).map_err(|cause| Problem::in_field(field, cause))
    };
    text.as_ref().map(read).transpose()
}

/// Writes counts by type as a call has them.
pub fn gpu_types_of(counts: &GpuCounts) -> Option<BTreeMap<String, i64>> {
    let typed = counts.iter().filter_map(|(name, count)| Some((name?.to_string(), count)));
    Some(typed.collect()).filter(|all: &BTreeMap<_, _>| !all.is_empty())
}

impl JobBody {
    fn gpus(&self) -> Checked<(i64, GpuCounts)> {
        let typed = self.gpu_types.iter().flatten().map(|(name, count)| (Some(name.as_str()), *count));
        let types = GpuCounts::checked(typed).map_err(|cause| Problem::in_field("gpu_types", cause))?;
        match within("gpus", self.gpus.or(Some(types.total())), 0, Run::MAX_PROCESSORS)?.unwrap_or(0) {
            gpus if gpus < types.total() => {
                Err(Problem::in_field("gpu_types", "they add up to more than gpus"))
            }
            gpus => Ok((gpus, types)),
        }
    }

    fn possible_gpu_types(&self) -> Checked<Vec<GpuType>> {
        let names = self.possible_gpu_types.as_deref().unwrap_or_default();
        within("possible_gpu_types", names.len().try_into().ok(), 0, bursar_domain::signed(MAX_GPU_TYPES))?;
        let types: Result<_, _> = names.iter().map(|name| name.parse()).collect();
        types.map_err(|cause| Problem::in_field("possible_gpu_types", cause))
    }

    pub fn resources(&self) -> Checked<Resources> {
        let (gpus, gpu_types) = self.gpus()?;
        Ok(Resources {
            queue: label("queue", &self.queue)?,
            qos: label("qos", &self.qos)?,
            cores: needed("cores", within("cores", Some(self.cores), 1, Run::MAX_PROCESSORS)?)?,
            gpus,
            gpu_types,
            possible_gpu_types: self.possible_gpu_types()?,
            nodes: within("nodes", self.nodes, 1, Run::MAX_PROCESSORS)?,
            memory_mib: within("memory_mib", self.memory_mib, 0, 1 << 43)?,
            billing: within("billing", self.billing, 0, 1 << 42)?,
            time_limit_seconds: within("time_limit_seconds", self.time_limit_seconds, 1, MAX_SECONDS)?,
            reservation: self.reservation.as_deref().and_then(ReservationId::named),
        })
    }

    pub fn user_and_account(&self) -> Checked<(Option<Name>, Option<Name>)> {
        Ok((name("user", self.user.as_deref())?, name("account", self.account.as_deref())?))
    }

    pub fn starts_at(&self) -> Checked<Option<Instant>> {
        time("started_at", &self.started_at)
    }

    pub fn tasks(&self) -> Checked<Option<i64>> {
        within("tasks", self.tasks, 1, MAX_TASKS)
    }

    pub fn submission(&self) -> Checked<Submission> {
        let (user, account) = self.user_and_account()?;
        Ok(Submission { user: needed("user", user)?, account, resources: self.resources()? })
    }

    pub fn start(&self, now: Instant) -> Checked<Start> {
        let job_id = needed("job_id", id("job_id", &self.job_id)?)?;
        let submitted_at = needed("submitted_at", time("submitted_at", &self.submitted_at)?)?;
        let started_at = needed("started_at", self.starts_at()?)?;
        if started_at.seconds_since(now) > MAX_SECONDS_AHEAD {
            return Err(Problem::in_field("started_at", "it is more than a week from now"));
        } else if submitted_at.seconds_since(started_at) > Run::CLOCK_SLACK_SECONDS {
            return Err(Problem::in_field("started_at", "it is before submitted_at"));
        }
        Ok(Start {
            submission: self.submission()?,
            raw_job_id: id("raw_job_id", &self.raw_job_id)?.filter(|raw| *raw != job_id),
            attempt: within("attempt", self.attempt, 0, 1_000_000)?,
            suspended_seconds: within("suspended_seconds", self.suspended_seconds, 0, MAX_SECONDS)?
                .unwrap_or(0),
            job_id,
            submitted_at,
            started_at,
        })
    }

    pub fn in_queue(&self) -> Checked<QueuedJob> {
        let job_id = needed("job_id", id("job_id", &self.job_id)?)?;
        Ok(QueuedJob {
            tasks: self.tasks()?.unwrap_or_else(|| tasks_of(&job_id)),
            job_id,
            raw_job_id: id("raw_job_id", &self.raw_job_id)?,
            submission: self.submission()?,
            submitted_at: needed("submitted_at", time("submitted_at", &self.submitted_at)?)?,
            started_at: self.starts_at()?,
            eligible_at: time("eligible_at", &self.eligible_at)?,
            is_held_for_funds: self.held_for_funds.unwrap_or(false),
            // A job in one of the site's own reservations is not waiting for free nodes.
            is_blocked: self.blocked.unwrap_or(false)
                || self
                    .reservation
                    .as_ref()
                    .is_some_and(|name| !name.is_empty() && !name.starts_with("bursar-")),
            mark: self.mark.as_deref().and_then(|mark| mark.trim().parse().ok()).unwrap_or_default(),
            reason: printable(&self.reason),
        })
    }

    pub fn report(&self, now: Instant) -> Checked<Reported> {
        let Start {
            submission: Submission { user, account, resources },
            job_id,
            raw_job_id,
            submitted_at,
            attempt,
            started_at,
            ..
        } = self.start(now)?;
        let ended_at = needed("ended_at", time("ended_at", &self.ended_at)?)?;
        if ended_at.seconds_since(now) > MAX_SECONDS_AHEAD {
            return Err(Problem::in_field("ended_at", "it is more than a week from now"));
        } else if !(0..=MAX_SECONDS).contains(&ended_at.seconds_since(started_at)) {
            return Err(Problem::in_field(
                "ended_at",
                format!("it must be from started_at to {} days after it", grouped(Run::MAX_DAYS)),
            ));
        }
        let Resources {
            queue,
            qos,
            cores,
            gpus,
            gpu_types,
            nodes,
            memory_mib,
            billing,
            time_limit_seconds,
            reservation,
            ..
        } = resources;
        if self.gpu_use_percent.is_some_and(|percent| !(0.0..=100.0).contains(&percent)) {
            return Err(Problem::in_field("gpu_use_percent", "it must be from 0 to 100"));
        }
        let run = Run {
            submitted_at: Some(submitted_at),
            elapsed_seconds: needed(
                "elapsed_seconds",
                within("elapsed_seconds", self.elapsed_seconds, 0, MAX_SECONDS)?,
            )?,
            is_elapsed_inferred: false,
            state: label("state", &self.state)?,
            job_name: printable(&self.job_name),
            eligible_at: time("eligible_at", &self.eligible_at)?,
            cpu_seconds: within("cpu_seconds", self.cpu_seconds, 0, MAX_SECONDS * Run::MAX_PROCESSORS)?,
            gpu_use_permille: self
                .gpu_use_percent
                .filter(|_| gpus > 0)
                .map(|percent| (percent * 10.0).round() as i64),
            idle_gpus: within("idle_gpus", self.idle_gpus, 0, gpus)?.filter(|_| gpus > 0),
            memory_used_mib: within("memory_used_mib", self.memory_used_mib, 0, 1 << 43)?,
            job_id,
            raw_job_id,
            attempt,
            started_at,
            ended_at,
            cores,
            gpus,
            gpu_types,
            nodes,
            memory_mib,
            billing,
            billing_millionths: None,
            time_limit_seconds,
            queue,
            qos,
            reservation,
        };
        run.check().map_err(|cause| Problem::in_field("elapsed_seconds", cause))?;
        Ok(Reported { user, account, run })
    }
}
