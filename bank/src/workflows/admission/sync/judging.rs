//! Which of the waiting jobs have the funds to start, and what they ask of the scheduler's limits.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use bursar_domain::admission::{Admitter, Answer, Decision, Mode};
use bursar_domain::priority::Factors;
use bursar_domain::{AccountId, Amount, Currency, Instant, Name, PersonId};
use serde::{Deserialize, Serialize};

use super::backlog::Backlog;
use super::settings::ManagedAccount;
use crate::workflows::scheduling::{Job, JudgedQueue, Member, Ranking, ReportedQueue};
use crate::workflows::submissions::{Resources, Submission};

/// Slurm allows a heterogeneous job this many parts.
const MAX_PARTS: usize = 128;
/// Jobs of one user and size get the same decision. This many of those decisions are remembered at a time.
const MAX_REMEMBERED: usize = 50_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Demand {
    pub accounts: BTreeMap<AccountId, AccountDemand>,
    pub has_large_job: bool,
}

/// What an account's waiting jobs ask for.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct AccountDemand {
    /// The minutes of each member's largest affordable job. One that is cheaper than the scheduler reckons must not
    /// wait for ever behind a limit.
    largest: BTreeMap<PersonId, i64>,
    /// The same in GPU-minutes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    largest_on_gpus: BTreeMap<PersonId, i64>,
    affordable_minutes: i64,
    has_deferred_job: bool,
}

impl AccountDemand {
    /// The most billing-minutes and GPU-minutes in an affordable job of one member, or of any.
    pub(super) fn largest(&self, member: Option<PersonId>) -> [i64; 2] {
        [&self.largest, &self.largest_on_gpus].map(|all| {
            member.map_or_else(|| all.values().max(), |person| all.get(&person)).copied().unwrap_or(0)
        })
    }

    /// Funds such as GPU-hours buy no set number of minutes. A limit must still keep back a job that its hold would.
    pub(super) fn limit(&self) -> Option<i64> {
        self.has_deferred_job.then_some(self.affordable_minutes)
    }

    fn add(&mut self, job: Job<'_>, person: PersonId, decision: Decision) {
        self.has_deferred_job |= decision != Decision::Run;
        if decision == Decision::Run {
            let size = job.resources.billing.unwrap_or(job.resources.cores);
            let minutes = size.saturating_mul((job.limit_seconds + 59) / 60);
            self.largest.entry(person).and_modify(|most| *most = minutes.max(*most)).or_insert(minutes);
            if job.resources.gpus > 0 {
                let most = self.largest_on_gpus.entry(person).or_default();
                *most = job.resources.gpus.saturating_mul((job.limit_seconds + 59) / 60).max(*most);
            }
            self.affordable_minutes = self.affordable_minutes.saturating_add(minutes);
        }
    }
}

/// The waiting parts of each heterogeneous job, by their positions in the queue. They have ids like `33+1`, and start together.
pub(super) struct Parts(HashMap<usize, Arc<[usize]>>);

impl Parts {
    pub(super) fn of(queue: &JudgedQueue) -> Self {
        let mut jobs = HashMap::<(&str, u32), Vec<usize>>::new();
        for (index, job) in queue.jobs().enumerate().filter(|(_, job)| job.is_waiting()) {
            if let Some((leader, _)) = queue.reported.ids_of(job.reported).0.split_once('+') {
                jobs.entry((leader, job.reported.owner)).or_default().push(index);
            }
        }
        let whole = jobs.into_values().filter(|parts| parts.len() <= MAX_PARTS).map(Arc::<[usize]>::from);
        Self(whole.flat_map(|parts| (0..parts.len()).map(move |part| (parts[part], parts.clone()))).collect())
    }

    /// The position of a job's first part, which is its own unless it is heterogeneous.
    fn first(&self, index: usize) -> usize {
        self.0.get(&index).map_or(index, |parts| parts[0])
    }

    /// Returns the other parts of the same job that have the same user and account.
    pub(super) fn others(&self, queue: &JudgedQueue, index: usize) -> Vec<Resources> {
        let others =
            self.0.get(&index).into_iter().flat_map(|parts| parts.iter()).filter(|other| **other != index);
        others.map(|other| queue.job(*other).resources.clone()).collect()
    }
}

/// The parts of an [`Answer`] that are remembered for jobs that are alike.
struct Judgement {
    decision: Decision,
    cost: Vec<(Currency, Amount)>,
    is_braked: bool,
}

impl Judgement {
    const UNPRICED: Self = Self { decision: Decision::Run, cost: Vec::new(), is_braked: false };
}

pub(super) fn judge(
    admitter: &mut Admitter,
    reported: ReportedQueue,
    managed: &[ManagedAccount],
    factors: impl Fn(AccountId) -> Factors,
    now: Instant,
) -> (JudgedQueue, Demand, Backlog) {
    // A job that is in the queue already can wait for funds that are still to come.
    admitter.rules.refuse_when_empty = false;
    let names: HashSet<String> = managed.iter().flat_map(ManagedAccount::keys).collect();
    let is_managed =
        |(_, account): &(Name, Option<Name>)| account.as_ref().is_none_or(|name| names.contains(&name.key()));
    let member = |(user, account): &(Name, Option<Name>)| {
        let (person, account) = owner_of(admitter, user, account)?;
        Some(Member {
            person,
            account,
            is_high_priority: admitter.payers[&account].is_high_priority,
            factors: factors(account),
        })
    };
    let queue = JudgedQueue {
        members: reported.owners.iter().map(member).collect(),
        limits_seconds: reported
            .resources
            .iter()
            .map(|resources| resources.limit_seconds(admitter))
            .collect(),
        are_managed: reported.owners.iter().map(is_managed).collect(),
        decisions: vec![Decision::Run; reported.jobs.len()],
        reported,
    };
    let (mut demand, mut alike, parts) = (Demand::default(), HashMap::new(), Parts::of(&queue));
    let mut backlog = Backlog::default();
    let decide = |(index, job): (usize, Job<'_>)| {
        if !job.is_waiting() {
            return Decision::Run;
        }
        let others = parts.others(&queue, index);
        // A job that cannot be priced is left to its hold, which lets it run.
        let ask = || {
            let answer = queue.reported.submission_of(job.reported).consider(admitter, &others, now);
            answer.map_or(Judgement::UNPRICED, |Answer { decision, cost, is_braked, .. }| Judgement {
                decision,
                cost,
                is_braked,
            })
        };
        if alike.len() == MAX_REMEMBERED {
            alike.clear();
        }
        let &Judgement { decision, ref cost, is_braked } = match others.is_empty() {
            true => alike.entry((job.reported.owner, job.reported.resources)).or_insert_with(ask),
            false => &ask(),
        };
        let is_enforced = job.is_managed && admitter.rules.mode == Mode::Enforce;
        if let Some(member) = job.member {
            demand.accounts.entry(member.account).or_default().add(job, member.person, decision);
            // Each part of a heterogeneous job has the cost of them all.
            if job.is_managed && decision != Decision::Refuse && parts.first(index) == index {
                backlog.add(*member, job.reported.tasks.into(), cost, job.reported.is_blocked);
            }
            let project = admitter.payers[&member.account].project;
            let is_kept_back = is_enforced && is_braked && !job.reported.is_blocked;
            backlog.braked.extend(project.filter(|_| is_kept_back).map(|project| (member.person, project)));
        }
        if is_enforced { decision } else { Decision::Run }
    };
    let decisions = queue.jobs().enumerate().map(decide).collect();
    if admitter.rules.mode == Mode::Enforce {
        backlog.keep_to_allowances(admitter);
    }
    (JudgedQueue { decisions, ..queue }, demand, backlog)
}

/// Finds a job's user and account, even if the account is closed or may not use the queue, which is then why the
/// job waits.
fn owner_of(admitter: &Admitter, username: &Name, account: &Option<Name>) -> Option<(PersonId, AccountId)> {
    let user = admitter.users.get(&username.key())?;
    let account = match account {
        Some(name) => *user.accounts.iter().find(|account| admitter.payers[account].is_named(name))?,
        None => {
            let any_job =
                Submission { user: username.clone(), account: None, resources: Resources::default() };
            admitter.choose_account(&any_job.request(admitter, Instant::EARLIEST)).ok()?.1
        }
    };
    Some((user.id, account))
}

/// Of the jobs that the scheduler holds for funds, lets only those go that the funds can pay for together. Otherwise
/// they would all start at once, and most would be turned back. This spends the admitter's funds, so it comes last.
pub(super) fn ration_releases(admitter: &mut Admitter, ranking: &mut Ranking, now: Instant) {
    let (parts, mut too_dear, mut released) = (Parts::of(&ranking.queue), HashSet::new(), HashMap::new());
    for place in 0..if admitter.rules.mode == Mode::Enforce { ranking.waiting_jobs() } else { 0 } {
        let index = ranking.job_at(place);
        let job = ranking.queue.job(index);
        if !(job.reported.is_held_for_funds
            && job.decision == Decision::Run
            && job.is_managed
            && job.member.is_some())
        {
            continue;
        }
        let (kind, others) =
            ((job.reported.owner, job.reported.resources), parts.others(&ranking.queue, index));
        let mut take_funds =
            || ranking.queue.reported.submission_of(job.reported).take_funds(admitter, &others, now);
        let is_released = match others.is_empty() {
            true => !too_dear.contains(&kind) && take_funds(),
            false => *released.entry(parts.first(index)).or_insert_with(take_funds),
        };
        if !is_released {
            too_dear.extend(others.is_empty().then_some(kind));
            ranking.queue.decisions[index] = Decision::Defer;
        }
    }
}
