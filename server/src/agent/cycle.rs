//! One round of the agent: settle what has ended, hold for what runs, report the queue, and bring Slurm into line.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use bursar_bank::{Error, Result};
use bursar_domain::Instant;
use bursar_domain::admission::Mode;
use futures_util::{StreamExt, stream};

use super::order::Order;
use super::plan::{Plan, Step};
use super::settling::Settler;
use super::state::{HAS_LIMITS, REFUSES, State};
use super::{Failures, Verdict, associations, now, reserving, slurm, squeue};
use crate::http::api::sync::{Orders, Placement, Queue};
use crate::remote::{self, Remote};
use crate::terminal;

const TIMEOUT: Duration = Duration::from_secs(60);
/// A round makes at most this many changes, because a first sync can have thousands and Slurm takes two or
/// three a second.
const MAX_STEPS: usize = 60;
const RETRY_SECONDS: i64 = 300;

struct Snapshot {
    settings: slurm::Settings,
    associations: associations::Associations,
    jobs: Vec<squeue::Job>,
}

impl Snapshot {
    /// The jobs are read last. Each that Slurm has counted is then among them, and has its hold before the funds are read.
    async fn take() -> Result<Self> {
        let settings = slurm::Settings::read().await?;
        let associations = associations::read(settings.get("ClusterName")).await?;
        Ok(Self { settings, associations, jobs: squeue::read(None).await? })
    }
}

pub struct Cycle {
    remote: Remote,
    state: State,
    settler: Settler,
    /// These runs' holds are up to date. Each entry includes everything that could change the hold.
    held: HashSet<String>,
    order: Order,
    /// The next round reports these placements to Bursar.
    placements: Vec<Placement>,
    rounds: usize,
    /// These steps were made in the last round.
    made: HashSet<Step>,
    failed: HashMap<Step, Instant>,
    /// These problems exist just now. Each is logged once, when it begins.
    complaints: BTreeSet<String>,
}

impl Cycle {
    pub fn new(remote: Remote, folder: &Path) -> Self {
        Self {
            remote,
            state: State::in_folder(folder),
            settler: Settler::default(),
            held: HashSet::new(),
            order: Order::default(),
            placements: Vec::new(),
            rounds: 0,
            made: HashSet::new(),
            failed: HashMap::new(),
            complaints: BTreeSet::new(),
        }
    }

    /// A failure to settle does not stop the sync, nor the other way round.
    pub async fn run(&mut self) {
        let mut complaints = BTreeSet::new();
        let settled =
            async { self.state.create().and(self.settler.settle(&self.remote, &self.state).await) }.await;
        let synced = self.sync(&mut complaints).await;
        complaints
            .extend([settled, synced].into_iter().filter_map(|outcome| Some(outcome.err()?.to_string())));
        complaints.difference(&self.complaints).for_each(|complaint| tracing::warn!("{complaint}"));
        if complaints.is_empty() && !self.complaints.is_empty() {
            tracing::info!("all is well again");
        }
        self.complaints = complaints;
    }

    /// Returns the steps that enforcing would take, since that is what observing prepares for.
    pub async fn preview(&self) -> Result<Vec<Step>> {
        let mut complaints = BTreeSet::new();
        let (_, plan) = self.plan(&Snapshot::take().await?, Some(Mode::Enforce), &mut complaints).await?;
        complaints.iter().for_each(|complaint| terminal::remark(format!("warning: {complaint}")));
        Ok(plan.steps(0))
    }

    async fn plan(
        &self,
        Snapshot { settings, associations, jobs }: &Snapshot,
        mode: Option<Mode>,
        complaints: &mut BTreeSet<String>,
    ) -> Result<(Orders, Plan)> {
        let queue = Queue {
            jobs: jobs.iter().map(|job| job.body.clone()).collect(),
            reservations: self.placements.clone(),
        };
        let mut orders: Orders = remote::answer(self.remote.post("sync", &queue, TIMEOUT)).await?;
        orders.mode = mode.unwrap_or(orders.mode);
        let plan = Plan::of(
            settings.get("ClusterName"),
            &orders,
            associations,
            &queue.jobs,
            self.state.has(HAS_LIMITS),
        );
        complaints.extend(
            settings
                .faults(orders.jobs.iter().any(|job| job.points.is_some()))
                .into_iter()
                .filter(|_| orders.mode != Mode::Observe)
                .map(|fault| format!("slurm.conf: {fault}")),
        );
        complaints.extend(plan.complaints.iter().cloned());
        Ok((orders, plan))
    }

    async fn sync(&mut self, complaints: &mut BTreeSet<String>) -> Result<()> {
        let snapshot = Snapshot::take().await?;
        complaints.extend(self.hold_for_running(&snapshot.jobs).await.err().map(|cause| cause.to_string()));
        let (mut orders, plan) = self.plan(&snapshot, None, complaints).await?;
        self.state.note_accounts(
            orders
                .accounts
                .iter()
                .flat_map(|account| account.former_names.iter().chain([&account.name]))
                .cloned(),
        )?;
        self.state.set(REFUSES, orders.refuse_when_unreachable && orders.mode == Mode::Enforce)?;
        if orders.mode == Mode::Observe {
            // An admin has made these reservations by hand.
            orders.reservations.retain(|each| each.cores.is_some());
            orders.jobs.iter_mut().for_each(|job| job.points = None);
        }
        let ordered = self.order.apply(&orders.jobs, &snapshot.jobs, now()).await;
        let reserved = reserving::apply(&orders, &snapshot.associations, &snapshot.jobs, complaints).await;
        complaints.extend(
            [ordered.as_ref().err(), reserved.as_ref().err()].into_iter().flatten().map(Error::to_string),
        );
        self.placements = reserved.unwrap_or_default();
        self.rounds += 1;
        let (began, steps) = (now(), plan.steps(self.rounds));
        self.state.set(
            HAS_LIMITS,
            orders.mode == Mode::Enforce || (self.state.has(HAS_LIMITS) && !steps.is_empty()),
        )?;
        // A step that is due again straight after it was made has had no effect.
        let (made, mut due) = (std::mem::take(&mut self.made), Vec::new());
        self.failed.retain(|_, at| began.seconds_since(*at) < RETRY_SECONDS);
        for step in steps {
            if made.contains(&step) {
                tracing::warn!("{step} had no effect, and will be tried again in {RETRY_SECONDS} seconds");
                self.failed.insert(step, began);
            } else if !self.failed.contains_key(&step) && due.len() < MAX_STEPS {
                tracing::info!("{step}");
                due.push(step);
            }
        }
        if !due.is_empty() {
            let errors = slurm::sacctmgr(due.iter().map(Step::line).collect()).await?;
            errors
                .lines()
                .filter(|line| !line.trim().is_empty())
                .for_each(|line| tracing::warn!("sacctmgr: {}", line.trim()));
        }
        self.made = due.into_iter().collect();
        Ok(())
    }

    /// Holds funds for jobs that started while Bursar was away, or have since been suspended or given longer.
    async fn hold_for_running(&mut self, jobs: &[squeue::Job]) -> Result<()> {
        let key = |job: &squeue::Job| {
            format!(
                "{} {:?}",
                job.number,
                (
                    &job.body.submitted_at,
                    job.body.time_limit_seconds,
                    job.body.suspended_seconds.map(|seconds| seconds / 300)
                )
            )
        };
        let running: HashMap<String, &squeue::Job> =
            jobs.iter().filter(|job| job.body.started_at.is_some()).map(|job| (key(job), job)).collect();
        self.held.retain(|key| running.contains_key(key));
        let is_due = |(key, job): &(String, &squeue::Job)| {
            !self.held.contains(key)
                && job.body.account.as_deref().is_none_or(|account| self.state.manages(account))
        };
        let calls: Vec<_> = running
            .into_iter()
            .filter(is_due)
            .map(|(key, job)| (key, self.remote.post("jobs/hold", &job.body, TIMEOUT)))
            .collect();
        let mut answers = stream::iter(calls)
            .map(async |(key, call)| (key, remote::answer::<Verdict>(call).await))
            .buffer_unordered(32);
        let mut failures = Failures::default();
        while let Some((key, answer)) = answers.next().await {
            match answer {
                // The job is running whatever the answer, so its hold is asked for again until it has one.
                Ok(verdict) if !verdict.lets_run() => {}
                Ok(_) | Err(Error::Invalid { .. }) => drop(self.held.insert(key)),
                Err(cause) => failures.note(cause)?,
            }
        }
        failures.outcome()
    }
}
