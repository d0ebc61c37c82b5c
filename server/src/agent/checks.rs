//! The agent's check of the whole set-up. Most faults here let every job pass, which nobody would notice.

use std::collections::BTreeSet;

use bursar_bank::directory::clusters::scheduler_reports::CheckResult::{self, Fault, Note};
use bursar_bank::{Error, Result};
use bursar_domain::{Instant, counted, signed};

use super::plan::HIGH_QOS;
use super::report::Report;
use super::site::{Settings, Site};
use super::state::{PROLOG_ERROR, PROLOG_RAN, State};
use super::{now, slurm};
use crate::commands::print_line;
use crate::http::api::sync::{Check, Orders};
use crate::remote::Remote;

/// The agent submits a trial job to this account, which no cluster has, and recognises it in the submit check.
pub const PROBE_ACCOUNT: &str = "bursar-self-check";
pub const PROBE_ANSWER: &str = "Bursar's module has reached the agent.";
pub const PROBE_ANSWER_WITHOUT_MODULE: &str = "A script other than Bursar's module has reached the agent.";
const PROLOG: &str = "Prolog";
/// The site factors that order jobs stay below this.
const MAX_SITE_FACTOR: i64 = 50_000_000;
/// A job on nodes that must boot starts this long after its prolog, at most.
const BOOT_SECONDS: i64 = 3_600;

/// What the agent has seen for itself.
pub struct Evidence<'a> {
    pub state: &'a State,
    pub newest_start: Option<Instant>,
    pub complaints: &'a BTreeSet<String>,
}

/// `None` means that a check does not apply to this cluster.
type Finding = Option<(CheckResult, String)>;

fn sound(detail: &str) -> Finding {
    Some((CheckResult::Ok, detail.into()))
}

fn fault(detail: impl Into<String>) -> Finding {
    Some((Fault, detail.into()))
}

pub async fn run(site: &Site, orders: &Orders, evidence: &Evidence<'_>) -> Vec<Check> {
    let nodes = slurm::run("sinfo", ["--noheader", "--all", "--exact", "--format=%Z"]).await;
    let findings = [
        ("Limits", limits(&site.settings)),
        ("Submit check", submit_check(&site.settings).await),
        (PROLOG, prolog(&site.settings, evidence)),
        ("GPUs", gpus(site, orders)),
        ("Order of jobs", order(&site.settings, orders)),
        ("High priority", high_priority(site, orders)),
        ("Threads", nodes.map_or_else(|cause| fault(cause.to_string()), |nodes| threads(&nodes))),
        ("Associations by partition", by_partition(site, orders)),
    ];
    let complaints = evidence.complaints.iter().map(|complaint| ("Changes in Slurm", fault(complaint)));
    let check = |(subject, finding): (&str, Finding)| {
        finding.map(|(result, detail)| Check { subject: subject.into(), result, detail })
    };
    findings.into_iter().chain(complaints).filter_map(check).collect()
}

/// Returns the line for `slurm.conf` that keeps a setting's values and adds those that it lacks, if it lacks any.
fn completed(settings: &Settings, name: &str, needed: &[&str]) -> Option<String> {
    let own = Vec::from_iter(settings.get(name).split(',').filter(|value| !value.is_empty()));
    let missing = Vec::from_iter(needed.iter().copied().filter(|value| !own.contains(value)));
    (!missing.is_empty()).then(|| format!("In slurm.conf, set {name}={}", [own, missing].concat().join(",")))
}

fn limits(settings: &Settings) -> Finding {
    if let Some(advice) =
        completed(settings, "AccountingStorageEnforce", &["associations", "limits", "qos", "safe"])
    {
        fault(format!("Slurm does not keep jobs without funds waiting. {advice}, and restart slurmctld."))
    } else if settings.get("PriorityType") != "priority/multifactor" {
        fault(
            "Slurm counts no usage against its limits. In slurm.conf, set PriorityType=priority/multifactor.",
        )
    } else {
        sound("Slurm enforces the limits that Bursar sets.")
    }
}

async fn submit_check(settings: &Settings) -> Finding {
    if let Some(advice) = completed(settings, "JobSubmitPlugins", &["lua"]) {
        return fault(format!("No job is checked when it is submitted. {advice}, and restart slurmctld."));
    }
    let trial = ["--test-only", "--time=1", "--account", PROBE_ACCOUNT, "--wrap", "true"];
    let output = match slurm::feed("sbatch", trial, String::new()).await {
        Ok(output) => output,
        Err(cause) => return fault(cause.to_string()),
    };
    let said = Vec::from_iter(String::from_utf8_lossy(&output.stderr).split_whitespace().take(60)).join(" ");
    if said.contains(PROBE_ANSWER) {
        sound("Slurm asks Bursar about each new job.")
    } else if said.contains(PROBE_ANSWER_WITHOUT_MODULE) {
        fault(
            "Slurm has a job_submit.lua from another release of Bursar. Install bursar.lua, and call it from your own script.",
        )
    } else if output.status.success()
        || ["Invalid account", "Bursar cannot be reached"].iter().any(|sign| said.contains(sign))
    {
        fault(
            "A trial job did not reach the agent, so jobs are not being checked. See that job_submit.lua calls bursar.lua, that \
             LuaSocket is installed, and that the agent is running. slurmctld's log has the cause, after \"bursar:\".",
        )
    } else {
        Some((
            Note,
            format!(
                "This could not be tested, because Slurm refused a trial job before it asked Bursar: {said}"
            ),
        ))
    }
}

fn prolog(settings: &Settings, Evidence { state, newest_start, .. }: &Evidence<'_>) -> Finding {
    let ran_at = state.touched_at(PROLOG_RAN);
    let has_missed =
        |start: Instant| now().seconds_since(start) > 5 && ran_at < Some(start.plus_seconds(-BOOT_SECONDS));
    if settings.get("PrologSlurmctld").is_empty() {
        fault(
            "Jobs start without a check of their funds. In slurm.conf, set PrologSlurmctld=/etc/bursar/prolog.",
        )
    } else if let Some(error) = state.read(PROLOG_ERROR) {
        fault(format!("The prolog let its last job start without a check of its funds: {error}"))
    } else if newest_start.is_some_and(has_missed) {
        fault(
            "Jobs have started without Bursar's prolog. See that your PrologSlurmctld calls it, and that it finds the program \
             bursar and can read agent.toml. Its errors are in the system log, under the tag bursar.",
        )
    } else if ran_at.is_none() {
        Some((Note, "No job has started since the prolog was set up, so it has not been tested.".into()))
    } else {
        sound("The prolog reserves funds when a job starts.")
    }
}

fn gpus(Site { settings, gpus, .. }: &Site, orders: &Orders) -> Finding {
    const TRES: &str = "AccountingStorageTRES";
    if gpus.is_empty() {
        return None;
    }
    let unrecorded = Vec::from_iter(
        gpus.types().into_iter().filter(|name| !settings.lists(TRES, &format!("gres/gpu:{name}"))),
    );
    let needed = Vec::from_iter(
        ["gres/gpu".into()].into_iter().chain(unrecorded.iter().map(|name| format!("gres/gpu:{name}"))),
    );
    let Some(advice) = completed(settings, TRES, &Vec::from_iter(needed.iter().map(String::as_str))) else {
        return sound("Slurm records each job's GPUs.");
    };
    let names = Vec::from_iter(unrecorded.iter().map(|name| name.as_str()));
    let advice = format!("{advice}, and restart slurmctld.");
    if !settings.lists(TRES, "gres/gpu") {
        fault(format!("Slurm does not record GPUs, so jobs are charged nothing for them. {advice}"))
    } else if orders.priced_gpu_types.iter().any(|priced| names.contains(&priced.as_str())) {
        fault(format!(
            "Slurm does not record the GPU types {}, so jobs may miss their prices. {advice}",
            names.join(", ")
        ))
    } else {
        Some((
            Note,
            format!(
                "Slurm does not record the GPU types {}, so statistics lack them. {advice}",
                names.join(", ")
            ),
        ))
    }
}

fn threads(nodes: &str) -> Finding {
    nodes
        .lines()
        .filter_map(|line| line.trim().trim_end_matches('+').parse::<u32>().ok())
        .find(|threads| *threads > 1)?;
    let detail = "Some nodes have several threads for each core. Where Slurm counts each thread as a CPU, Bursar charges each as a \
        core. To charge by the physical core, give those queues a factor, such as 0.5.";
    Some((Note, detail.into()))
}

fn weight(settings: &Settings, name: &str) -> i64 {
    settings.get(&format!("PriorityWeight{name}")).parse().unwrap_or(0)
}

fn order(settings: &Settings, orders: &Orders) -> Finding {
    let names = ["Age", "Assoc", "FairShare", "JobSize", "Partition"]
        .into_iter()
        .filter(|name| weight(settings, name) != 0);
    let set = Vec::from_iter(
        names.chain(["TRES"].into_iter().filter(|_| !settings.get("PriorityWeightTRES").is_empty())),
    );
    if !orders.orders_jobs {
        sound("Slurm orders jobs by its own rules.")
    } else if set.is_empty() {
        sound("Jobs start in the order that Bursar shows.")
    } else {
        fault(format!(
            "Jobs do not start in the order that Bursar shows. Either remove PriorityWeight{} from slurm.conf, or have the \
             cluster's policy order jobs by the scheduler's own rules.",
            set.join(" and PriorityWeight")
        ))
    }
}

fn high_priority(Site { settings, partitions, associations, .. }: &Site, orders: &Orders) -> Finding {
    orders.accounts.iter().find(|account| account.high_priority)?;
    let (qos, is_own) =
        (orders.high_priority_qos.as_deref().unwrap_or(HIGH_QOS), orders.high_priority_qos.is_none());
    let Some(priority) = associations.qos.get(qos) else {
        return fault(format!(
            "Slurm has no QOS {qos}, which the cluster's policy names for high-priority accounts."
        ))
        .filter(|_| !is_own);
    };
    let closed = Vec::from_iter(
        partitions.iter().filter(|partition| !partition.allows(qos)).map(|partition| partition.name.as_str()),
    );
    let (top, top_priority) = associations.qos.iter().max_by_key(|(_, priority)| **priority)?;
    // Slurm divides each priority by the highest.
    let points =
        i128::from(weight(settings, "QOS")) * i128::from(*priority) / i128::from(*top_priority).max(1);
    let advice = "or name a QOS of your own in the cluster's policy";
    if !closed.is_empty() && (is_own || closed.len() == partitions.len()) {
        fault(format!(
            "High-priority jobs cannot run in {}. Allow the QOS {qos} there with AllowQos or DenyQos, {advice}.",
            closed.join(", ")
        ))
    } else if is_own && top_priority > priority {
        fault(format!("The QOS {top} outranks {qos}. Raise the priority of {qos} with sacctmgr, {advice}."))
    } else if points <= if orders.orders_jobs { MAX_SITE_FACTOR.into() } else { 0 } {
        fault(format!(
            "High-priority jobs do not start first. In slurm.conf, set PriorityWeightQOS=100000000, and give {qos} over half the priority of the highest QOS."
        ))
    } else {
        sound(&format!("High-priority jobs start first, with the QOS {qos}."))
    }
}

fn by_partition(site: &Site, orders: &Orders) -> Finding {
    let names = orders.accounts.iter().map(|account| account.name.to_lowercase());
    let own = Vec::from_iter(names.filter(|name| site.associations.by_partition.contains(name)));
    let detail = format!(
        "In {}, such as {}, users are listed for single partitions. They keep those lists, but Bursar adds a new member for all \
         partitions. To keep a partition for some projects, say who may use the queue in Bursar.",
        counted(signed(own.len()), "account"),
        own.first()?
    );
    Some((Note, detail))
}

pub fn faults(checks: &[Check]) -> impl Iterator<Item = String> {
    checks.iter().filter(|check| check.result == Fault).map(|check| check.detail.clone())
}

/// Prints the checks, and fails if any has found a fault.
pub fn print(checks: &[Check]) -> Result<()> {
    checks.iter().try_for_each(|check| {
        print_line(format!("{:<5}  {}: {}", check.result.to_string(), check.subject, check.detail))
    })?;
    match faults(checks).count() {
        0 => Ok(()),
        count => Err(Error::Conflict(format!("the set-up has {}", counted(signed(count), "fault")))),
    }
}

/// When the set-up was last checked, and what Bursar was told of it.
#[derive(Default)]
pub struct SelfCheck {
    reported: Vec<Check>,
    complaints: BTreeSet<String>,
    due_round: usize,
}

impl SelfCheck {
    pub fn is_due(&self, round: usize, complaints: &BTreeSet<String>) -> bool {
        round >= self.due_round || *complaints != self.complaints
    }

    pub fn faults(&self) -> impl Iterator<Item = String> {
        faults(&self.reported)
    }

    pub async fn report(
        &mut self,
        remote: &Remote,
        site: &Site,
        checks: Vec<Check>,
        round: usize,
        complaints: &BTreeSet<String>,
    ) -> Result<()> {
        Report { checks: Some(&checks), ..Report::of(site) }.send(remote).await?;
        // Someone who is mending a fault, or trying the prolog, should soon see the result.
        let is_open =
            |check: &Check| check.result == Fault || (check.result, check.subject.as_str()) == (Note, PROLOG);
        let rounds = if checks.iter().any(is_open) { 4 } else { 20 };
        *self = Self { reported: checks, complaints: complaints.clone(), due_round: round + rounds };
        Ok(())
    }

    /// Tells Bursar that Slurm cannot be read at all, and returns that error.
    pub async fn report_failure(&mut self, remote: &Remote, cause: Error) -> Result<()> {
        let detail = format!(
            "The agent cannot read Slurm: {cause}. If Slurm is in a folder of its own, set PATH and SLURM_CONF in the agent's service."
        );
        let checks = [Check { subject: "Slurm's commands".into(), result: Fault, detail }];
        *self = Self::default();
        Report { checks: Some(&checks), ..Report::default() }.send(remote).await.and(Err(cause))
    }
}
