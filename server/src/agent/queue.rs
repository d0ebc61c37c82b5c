//! The agent's work on the queue: report it, and then order, hold and release its jobs. Its cost grows with the queue,
//! so it runs beside the rest of the round, and rests for longer the more it asks of the controller.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use bursar_bank::{Error, Result};
use bursar_domain::Instant;
use bursar_domain::admission::Mode;
use futures_util::{StreamExt, stream};

use super::holding::{self, TimeLimits};
use super::order::Order;
use super::report::Report;
use super::site::Site;
use super::sizes::Sizes;
use super::state::State;
use super::{Failures, Verdict, now, reserving, squeue};
use crate::http::api::sync::{JobOrders, Orders, Placement};
use crate::remote::{self, Remote};

const TIMEOUT: Duration = Duration::from_secs(60);
/// A pass over the queue may take this long in every round.
const FREE: Duration = Duration::from_millis(500);
/// The next pass waits for this many times as long as one took beyond that.
const REST_FACTOR: u32 = 20;
const MAX_REST: Duration = Duration::from_secs(600);

pub struct QueueKeeper {
    remote: Remote,
    state: State,
    /// These runs' holds are up to date. Each entry includes everything that could change the hold.
    held: HashSet<String>,
    order: Order,
    sizes: Sizes,
    time_limits: TimeLimits,
    spent_on_bursar: Duration,
    due_at: tokio::time::Instant,
}

/// What the last pass over the queue has found.
#[derive(Default)]
pub struct Findings {
    /// These accounts have a waiting job.
    pub awaited: HashSet<String>,
    /// These pairs of account and user were blocked before the queue was read, and had no job in it. Slurm would cancel
    /// the waiting jobs of any other that was removed.
    pub idle: HashSet<(String, String)>,
    pub newest_start: Option<Instant>,
    pub complaints: BTreeSet<String>,
}

impl QueueKeeper {
    pub fn new(remote: Remote, state: State) -> Self {
        let (held, order, sizes, time_limits, spent_on_bursar) = Default::default();
        Self {
            remote,
            state,
            held,
            order,
            sizes,
            time_limits,
            spent_on_bursar,
            due_at: tokio::time::Instant::now(),
        }
    }

    pub fn is_due(&self) -> bool {
        self.due_at <= tokio::time::Instant::now()
    }

    /// Returns Bursar's orders too, if it has answered. `rundown` is the name of the one that Slurm has.
    pub async fn pass(
        &mut self,
        site: &Site,
        placements: &[Placement],
        rundown: Option<&str>,
    ) -> (Option<Orders>, Findings) {
        let (mut findings, began) = (Findings::default(), tokio::time::Instant::now());
        self.spent_on_bursar = Duration::ZERO;
        let orders = self.try_pass(site, placements, rundown, &mut findings).await;
        // Waiting for a Bursar that does not answer has cost nobody anything.
        let cost =
            began.elapsed().saturating_sub(if orders.is_ok() { FREE } else { FREE + self.spent_on_bursar });
        self.due_at = tokio::time::Instant::now() + (cost * REST_FACTOR).min(MAX_REST);
        findings.complaints.extend(orders.as_ref().err().map(Error::to_string));
        (orders.ok(), findings)
    }

    /// The jobs are read after Slurm's usage. Each that Slurm has counted is then among them, and has its hold before
    /// the funds are read.
    async fn try_pass(
        &mut self,
        site: &Site,
        placements: &[Placement],
        rundown: Option<&str>,
        findings: &mut Findings,
    ) -> Result<Orders> {
        let (mut jobs, managed) = (squeue::read(&[]).await?, self.state.managed_accounts());
        jobs.iter_mut().for_each(|job| site.gpus.complete(&mut job.body));
        findings.awaited = jobs.iter().filter(|job| job.is_waiting()).map(squeue::Job::account).collect();
        for (name, account) in &site.associations.accounts {
            findings.idle.extend(
                account
                    .users
                    .iter()
                    .filter(|(_, own)| own.is_blocked)
                    .map(|(user, _)| (name.clone(), user.clone())),
            );
        }
        for job in &jobs {
            findings
                .idle
                .remove(&(job.account(), job.body.user.as_deref().unwrap_or_default().to_lowercase()));
        }
        let starts = jobs.iter().filter_map(|job| job.body.starts_at().ok().flatten());
        findings.newest_start = starts.max();
        let asked_at = tokio::time::Instant::now();
        let (held, turned_back) =
            (self.hold_for_running(&jobs, &managed).await, self.sizes.apply(&self.state, &mut jobs)?);
        let report = Report {
            jobs: Some(jobs.iter().map(|job| &job.body).collect()),
            reservations: placements,
            ..Report::of(site)
        };
        let orders = report.send(&self.remote).await;
        self.spent_on_bursar = asked_at.elapsed();
        let orders = orders?;
        let by_number: HashMap<u64, &squeue::Job> = jobs.iter().map(|job| (job.number, job)).collect();
        let waiting: Vec<(&JobOrders, &squeue::Job)> = orders
            .jobs
            .iter()
            .filter_map(|own| Some((own, *by_number.get(&own.raw_job_id.as_ref()?.parse().ok()?)?)))
            .collect();
        let outcomes = [
            held,
            holding::apply(&orders, &waiting, &jobs, &turned_back).await,
            self.time_limits
                .apply(site, if orders.mode == Mode::Enforce { &waiting } else { &[] }, &managed)
                .await,
            self.order.apply(&waiting, orders.mode != Mode::Observe, now()).await,
            reserving::fill_rundown(rundown, &waiting).await,
        ];
        findings
            .complaints
            .extend(outcomes.into_iter().filter_map(|outcome| Some(outcome.err()?.to_string())));
        Ok(Orders { jobs: Vec::new(), ..orders })
    }

    /// Holds funds for jobs that started while Bursar was away, or have since been suspended or given longer.
    async fn hold_for_running(&mut self, jobs: &[squeue::Job], managed: &HashSet<String>) -> Result<()> {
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
            !self.held.contains(key) && managed.contains(&job.account())
        };
        let calls: Vec<_> = running
            .into_iter()
            .filter(is_due)
            .map(|(key, job)| (key, self.remote.post("jobs/hold", &job.body, TIMEOUT)))
            .collect();
        let mut answers = stream::iter(calls)
            .map(|(key, call)| async move { (key, remote::answer::<Verdict>(call).await) })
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
