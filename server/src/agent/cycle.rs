//! One round of the agent: settle what has ended, see to the queue, and bring Slurm's accounts into line.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bursar_bank::{Error, Result};
use bursar_domain::Instant;
use bursar_domain::admission::Mode;
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

use super::checks::{self, Evidence, SelfCheck};
use super::plan::{Plan, Step};
use super::queue::{Findings, QueueKeeper};
use super::report::Report;
use super::reserving::{self, Reserved};
use super::settling::Settler;
use super::site::{Settings, Site};
use super::state::{ENFORCES, HAS_GPU_LIMITS, HAS_LIMITS, HAS_TIME_LIMITS, REFUSES, State};
use super::{now, slurm};
use crate::http::api::sync::{Check, Orders};
use crate::remote::Remote;
use crate::terminal;

/// A round makes at most this many changes, because a first sync can have thousands and Slurm takes two or
/// three a second.
const MAX_STEPS: usize = 60;
const RETRY_SECONDS: i64 = 300;
/// A round waits this long for the pass over the queue, and then goes on without it.
const QUEUE_PATIENCE: Duration = Duration::from_secs(5);

pub struct Cycle {
    remote: Remote,
    state: State,
    settler: Settler,
    queue: Arc<Mutex<QueueKeeper>>,
    /// This pass over the queue has outlasted the round that began it.
    pass: Option<JoinHandle<(Option<Orders>, Findings)>>,
    findings: Findings,
    reserved: Reserved,
    self_check: SelfCheck,
    /// The agent has been in charge since then, so the prolog on this machine should have seen every later job.
    acting_since: Instant,
    rounds: usize,
    /// These steps were made in the last round.
    made: HashSet<Step>,
    failed: HashMap<Step, Instant>,
    /// These problems exist just now. Each is logged once, when it begins.
    complaints: BTreeSet<String>,
}

impl Cycle {
    pub fn new(remote: Remote, folder: &Path) -> Self {
        let state = State::in_folder(folder);
        let (settler, findings, reserved, self_check, made, failed, complaints) = Default::default();
        let queue = Arc::new(Mutex::new(QueueKeeper::new(remote.clone(), state.clone())));
        Self {
            remote,
            state,
            settler,
            queue,
            pass: None,
            findings,
            reserved,
            self_check,
            acting_since: now(),
            rounds: 0,
            made,
            failed,
            complaints,
        }
    }

    pub async fn run(&mut self) {
        let mut complaints = BTreeSet::new();
        if let Err(cause) = self.round(&mut complaints).await {
            complaints.insert(cause.to_string());
        }
        complaints.difference(&self.complaints).for_each(|complaint| tracing::warn!("{complaint}"));
        if complaints.is_empty() && !self.complaints.is_empty() {
            tracing::info!("all is well again");
        }
        self.complaints = complaints;
    }

    /// Returns the steps that enforcing would take, since that is what observing prepares for.
    pub async fn preview(&self) -> Result<Vec<Step>> {
        let (site, orders, plan) = self.plan_to_enforce().await?;
        let found = checks::run(&site, &orders, &self.evidence(&plan.complaints)).await;
        checks::faults(&found).for_each(|fault| terminal::remark(format!("warning: {fault}")));
        Ok(plan.steps(0))
    }

    pub async fn check(&self) -> Result<Vec<Check>> {
        let (site, orders, plan) = self.plan_to_enforce().await?;
        Ok(checks::run(&site, &orders, &self.evidence(&plan.complaints)).await)
    }

    async fn plan_to_enforce(&self) -> Result<(Site, Orders, Plan)> {
        let site = Site::read(Settings::read().await?).await?;
        let orders = Orders { mode: Mode::Enforce, ..Report::of(&site).send(&self.remote).await? };
        let plan = self.plan(&site, &orders);
        Ok((site, orders, plan))
    }

    fn plan(&self, site: &Site, orders: &Orders) -> Plan {
        // A site's own limits on GPUs stay until Bursar has its own to put in their place.
        let limits_gpus = site.settings.lists("AccountingStorageTRES", "gres/gpu")
            && (orders.limits_gpus() || self.state.has(HAS_GPU_LIMITS));
        Plan::of(site, orders, &self.findings.awaited, self.state.has(HAS_LIMITS), limits_gpus)
    }

    fn evidence<'a>(&'a self, complaints: &'a BTreeSet<String>) -> Evidence<'a> {
        let newest_start = self.findings.newest_start.max(self.settler.newest_start);
        Evidence {
            state: &self.state,
            newest_start: newest_start.filter(|start| *start > self.acting_since),
            complaints,
        }
    }

    /// A failure to settle does not stop the sync, nor the other way round.
    async fn round(&mut self, complaints: &mut BTreeSet<String>) -> Result<()> {
        self.state.create().and_then(|()| self.state.note_environment())?;
        self.rounds += 1;
        let settings = Settings::read().await;
        let is_standing_by = settings.as_ref().is_ok_and(Settings::is_standing_by);
        if !is_standing_by {
            complaints.extend(
                self.settler.settle(&self.remote, &self.state).await.err().map(|cause| cause.to_string()),
            );
        }
        let site = match async { Site::read(settings?).await }.await {
            Ok(site) => Arc::new(site),
            Err(cause) => return self.self_check.report_failure(&self.remote, cause).await,
        };
        if is_standing_by {
            // The submit check and the prolog must be ready for when this controller takes over.
            complaints.insert("another controller is in charge, so this agent changes nothing".into());
            self.acting_since = now();
            let orders = Report::of(&site).send(&self.remote).await?;
            self.state.set(HAS_LIMITS, orders.mode == Mode::Enforce)?;
            self.state.set(HAS_GPU_LIMITS, orders.limits_gpus())?;
            return self.note(&site, &orders).and(self.settler.stand_by(&self.state));
        }
        let mut orders = match self.see_to_queue(&site).await? {
            Some(orders) => orders,
            None => {
                Report { reservations: &self.reserved.placements, ..Report::of(&site) }
                    .send(&self.remote)
                    .await?
            }
        };
        self.note(&site, &orders)?;
        if orders.mode == Mode::Observe {
            // An admin has made these reservations by hand.
            orders.reservations.retain(|each| each.cores.is_some());
        }
        let plan = self.plan(&site, &orders);
        let mut own: BTreeSet<String> = plan.complaints.union(&self.findings.complaints).cloned().collect();
        let reserved = reserving::apply(&orders, &site.associations, &mut own).await;
        own.extend(reserved.as_ref().err().map(Error::to_string));
        self.reserved = reserved.unwrap_or_default();
        own.extend(self.carry_out(plan, &orders).await.err().map(|cause| cause.to_string()));
        own.extend(complaints.iter().cloned());
        if self.self_check.is_due(self.rounds, &own) {
            let found = checks::run(&site, &orders, &self.evidence(&own)).await;
            self.self_check.report(&self.remote, &site, found, self.rounds, &own).await?;
        }
        complaints.extend(own.into_iter().chain(self.self_check.faults()));
        Ok(())
    }

    /// Writes what the submit check and the prolog need to know.
    fn note(&self, site: &Site, orders: &Orders) -> Result<()> {
        let names =
            orders.accounts.iter().flat_map(|account| account.former_names.iter().chain([&account.name]));
        self.state.note_accounts(names.cloned())?;
        site.gpus.note(&self.state)?;
        self.state.set(ENFORCES, orders.mode == Mode::Enforce)?;
        self.state.set(HAS_TIME_LIMITS, site.associations.has_time_limits)?;
        self.state.set(REFUSES, orders.refuse_when_unreachable && orders.mode == Mode::Enforce)
    }

    /// Returns Bursar's orders, if a pass over the queue has just brought them.
    async fn see_to_queue(&mut self, site: &Arc<Site>) -> Result<Option<Orders>> {
        if let Some(pass) = self.pass.take_if(|pass| pass.is_finished()) {
            self.findings = pass.await.map_err(Error::internal)?.1;
        }
        let idle = self.queue.clone().try_lock_owned().ok();
        let Some(mut queue) = idle.filter(|queue| self.pass.is_none() && queue.is_due()) else {
            return Ok(None);
        };
        let (site, Reserved { placements, rundown }) = (site.clone(), self.reserved.clone());
        let mut pass = tokio::spawn(async move { queue.pass(&site, &placements, rundown.as_deref()).await });
        let Ok(outcome) = tokio::time::timeout(QUEUE_PATIENCE, &mut pass).await else {
            self.pass = Some(pass);
            return Ok(None);
        };
        let (orders, findings) = outcome.map_err(Error::internal)?;
        self.findings = findings;
        Ok(orders)
    }

    async fn carry_out(&mut self, mut plan: Plan, orders: &Orders) -> Result<()> {
        plan.removals
            .retain(|removal| self.findings.idle.contains(&(removal.account.clone(), removal.user.clone())));
        let (began, steps) = (now(), plan.steps(self.rounds));
        for (file, is_wanted) in
            [(HAS_LIMITS, orders.mode == Mode::Enforce), (HAS_GPU_LIMITS, orders.limits_gpus())]
        {
            self.state.set(file, is_wanted || (self.state.has(file) && !steps.is_empty()))?;
        }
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
}
