//! Holds the waiting jobs that Slurm would start without funds, and releases them once they have funds. Slurm drains no
//! nodes and preempts no job for one that is held.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_bank::Result;
use bursar_domain::admission::Decision;

use super::note::Note;
use super::site::Site;
use super::slurm;
use super::squeue::Job;
use crate::http::api::sync::{AccountOrders, JobOrders, Orders};

/// Each change locks the controller, so a round makes only this many. Jobs at the front of the queue come first.
const MAX_CHANGES: usize = 1_000;

/// Jobs by the settings that they are to get, and by whether they are released before that.
#[derive(Default)]
struct Changes(BTreeMap<(bool, Vec<String>), Vec<String>>);

impl Changes {
    async fn make(self) -> Result<()> {
        let mut outcome = Ok(());
        for ((is_release, settings), targets) in self.0 {
            let mut targets = Vec::from_iter(targets.iter().map(String::as_str));
            if is_release {
                // A job that stays held keeps its note, or nobody would release it.
                let refusals = slurm::release_jobs(&targets).await?;
                targets.retain(|target| !refusals.has(target));
                outcome = outcome.and(refusals.outcome());
            }
            if !targets.is_empty() {
                outcome = outcome.and(slurm::update_jobs(&targets, &settings).await?.outcome());
            }
        }
        outcome
    }
}

/// `waiting` is in Bursar's order. The jobs in `turned_back` have got past Slurm's limits before.
pub async fn apply(
    orders: &Orders,
    waiting: &[(&JobOrders, &Job)],
    all: &[Job],
    turned_back: &HashSet<u64>,
) -> Result<()> {
    let names = |account: &AccountOrders| {
        Vec::from_iter(account.former_names.iter().chain([&account.name]).map(|name| name.to_lowercase()))
    };
    let accounts: HashMap<String, &AccountOrders> = orders
        .accounts
        .iter()
        .flat_map(|account| names(account).into_iter().map(move |name| (name, account)))
        .collect();
    let limits_of_members: HashMap<(&str, String), i64> = (orders.accounts.iter())
        .flat_map(|account| {
            account.members.iter().filter_map(|member| {
                Some(((account.name.as_str(), member.user.to_lowercase()), member.minutes?))
            })
        })
        .collect();
    // Slurm lets such a job start the moment that another frees its funds, which is sooner than a release.
    let is_stopped_by_limit = |job: &Job, account: &AccountOrders| {
        let minutes =
            job.body.billing.unwrap_or(0).saturating_mul(job.body.time_limit_seconds.unwrap_or(0) / 60);
        let own = limits_of_members
            .get(&(account.name.as_str(), job.body.user.as_deref().unwrap_or_default().to_lowercase()));
        !turned_back.contains(&job.number) && account.minutes.iter().chain(own).any(|limit| minutes > *limit)
    };
    let wanted = |decision: Decision, job: &Job| match (decision, accounts.get(&job.account())?) {
        (Decision::Run, _) => None,
        (Decision::Defer, account)
            if job.body.held_for_funds.is_none() && is_stopped_by_limit(job, account) =>
        {
            None
        }
        (Decision::Defer, _) => Some(Note::Waiting),
        (Decision::Refuse, _) => Some(Note::Stuck),
    };
    let judged: HashSet<u64> = waiting.iter().map(|(_, job)| job.number).collect();
    let others = all.iter().filter(|job| !judged.contains(&job.number)).map(|job| (job, None));
    let due = waiting.iter().map(|(own, job)| (*job, wanted(own.decision, job))).chain(others);
    let mut changes = Changes::default();
    for (job, change) in due.filter_map(|(job, note)| Some((job, change_to(job, note)?))).take(MAX_CHANGES) {
        changes.0.entry(change).or_default().push(job.target());
    }
    changes.make().await
}

/// Returns whether to release a job, and the settings that it then needs, if it should have this hold or none.
fn change_to(job: &Job, hold: Option<Note>) -> Option<(bool, Vec<String>)> {
    let (comment, is_own) = (&job.admin_comment, job.body.held_for_funds.is_some());
    // Someone else's hold is left as it is.
    match (hold.filter(|_| is_own || !job.is_held), &comment.note) {
        (Some(hold), note) if is_own && note.as_ref() == Some(&hold) => None,
        (Some(hold), _) => {
            Some((false, [vec!["Priority=0".into()], comment.settings_for(Some(&hold))].concat()))
        }
        (None, Some(note)) if note.is_hold() => Some((is_own, comment.settings_for(None))),
        (None, Some(Note::TurnedBack { reason, forbade_requeue: true })) if job.is_waiting() => Some((
            false,
            comment.settings_for(Some(&Note::TurnedBack { reason: reason.clone(), forbade_requeue: false })),
        )),
        (None, _) => None,
    }
}

/// The jobs that have been given their partition's time limit.
#[derive(Default)]
pub struct TimeLimits(HashSet<u64>);

impl TimeLimits {
    /// Under a limit on minutes, Slurm never starts a job that has no time limit of its own, although it shows the
    /// partition's. The submit check gives most jobs that limit, and this gives it to the rest.
    pub async fn apply(
        &mut self,
        site: &Site,
        waiting: &[(&JobOrders, &Job)],
        managed: &HashSet<String>,
    ) -> Result<()> {
        let implied = |job: &Job| {
            let queues = job.body.queue.iter().flat_map(|queues| queues.split(','));
            let partitions = queues.filter_map(|name| site.partitions.iter().find(|own| own.name == name));
            let limit = partitions.filter_map(|partition| partition.implied_limit_seconds).min()?;
            job.body.time_limit_seconds.is_none_or(|shown| shown == limit).then_some(limit)
        };
        let numbers: HashSet<u64> = waiting.iter().map(|(_, job)| job.number).collect();
        self.0.retain(|number| numbers.contains(number));
        let is_due = |(own, job): &&(&JobOrders, &Job)| {
            job.is_behind_limit
                && own.decision == Decision::Run
                && !self.0.contains(&job.number)
                && managed.contains(&job.account())
        };
        let due = Vec::from_iter(
            waiting
                .iter()
                .filter(is_due)
                .filter_map(|(_, job)| Some((*job, implied(job)?)))
                .take(MAX_CHANGES),
        );
        if due.is_empty() {
            return Ok(());
        }
        let line = |(job, seconds): &(&Job, i64)| {
            format!("update JobId={} TimeLimit={}\n", job.target(), seconds / 60)
        };
        let refusals = slurm::scontrol(due.iter().map(line).collect()).await?;
        self.0.extend(due.iter().filter(|(job, _)| !refusals.has(&job.target())).map(|(job, _)| job.number));
        refusals.outcome()
    }
}
