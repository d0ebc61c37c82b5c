//! Whether a job may be submitted, and whether it may start. All of it is decided in memory.

pub mod brake;
pub mod caps;
mod minutes;
mod need;
mod overage;
pub mod waiting;

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::access::Scope;
use crate::books::{Hold, Wallet};
use crate::rates::{Job, Tariff, Untyped};
use crate::{
    AccountId, Amount, Calendar, ClusterId, Currency, Former, GpuType, Instant, Invalid, Month, Name,
    Overflow, Period, PersonId, Policy, ProjectId, ReservationId, clock_time,
};
use caps::Allowance;
pub use minutes::Minutes;
use need::Need;

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    #[default]
    Enforce,
    /// The answers are given as messages, but every job runs.
    Warn,
    /// Jobs are only charged.
    Observe,
}

/// How a cluster admits jobs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    pub mode: Mode,
    /// What a job is held for when neither it nor its queue has a time limit.
    pub default_limit_seconds: i64,
    /// Refuse a job when nothing is available, even if funds can still come.
    pub refuse_when_empty: bool,
    /// Whether hooks refuse jobs while they cannot reach Bursar. Otherwise jobs run, and are charged afterwards.
    pub refuse_when_unreachable: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            mode: Mode::Enforce,
            default_limit_seconds: Instant::DAY_SECONDS,
            refuse_when_empty: false,
            refuse_when_unreachable: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    Run,
    /// The job stays queued.
    Defer,
    Refuse,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answer {
    pub decision: Decision,
    /// The reason is fit to be shown in the user's terminal.
    pub reason: String,
    /// Whether a job that may run should show the reason all the same.
    pub is_warning: bool,
    pub account: Option<String>,
    /// The job's cost at its time limit, in each currency that the account must have.
    pub cost: Vec<(Currency, Amount)>,
    /// The most money that would be billed, for what the allocations cannot cover.
    pub bill: Vec<(Currency, Amount)>,
    pub shortfall: Vec<(Currency, Amount)>,
    pub funds_arrive_at: Option<Instant>,
    pub fitting_limit_seconds: Option<i64>,
    /// The user's other accounts that could pay now.
    pub alternatives: Vec<String>,
    /// The job waits only because its user has reached the project's weekly limit.
    pub is_braked: bool,
    /// The job waits until its user has accepted the terms of use.
    pub awaits_terms: bool,
}

impl Answer {
    pub fn new(decision: Decision, reason: String) -> Self {
        Self {
            decision,
            reason,
            is_warning: false,
            account: None,
            cost: Vec::new(),
            bill: Vec::new(),
            shortfall: Vec::new(),
            funds_arrive_at: None,
            fitting_limit_seconds: None,
            alternatives: Vec::new(),
            is_braked: false,
            awaits_terms: false,
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Queue {
    pub max_seconds: Option<i64>,
    pub high_priority_only: bool,
    pub access: QueueAccess,
    pub gpu_type: QueueGpuType,
}

/// The type of a queue's GPUs, for the jobs and records that name none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueueGpuType {
    pub current: Option<GpuType>,
    pub former: Former<Option<GpuType>>,
}

impl QueueGpuType {
    pub fn at(&self, at: Instant) -> Option<&GpuType> {
        self.former.at(&self.current, at).as_ref()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct QueueAccess {
    /// The projects that may use the queue. An empty list opens it to all.
    pub projects: Vec<ProjectId>,
    pub barred: Vec<PersonId>,
}

/// A reservation on one cluster. The jobs of its project that start inside it cost nothing more.
#[derive(Debug, Clone)]
pub struct Prepaid {
    pub id: ReservationId,
    pub cluster: ClusterId,
    pub cores: i64,
    pub accounts: Vec<AccountId>,
    pub period: Period,
}

impl Prepaid {
    pub fn is_for(&self, named: Option<ReservationId>, cluster: ClusterId, account: AccountId) -> bool {
        named == Some(self.id) && cluster == self.cluster && self.accounts.contains(&account)
    }
}

pub struct User {
    pub id: PersonId,
    pub default_account: Option<AccountId>,
    /// The accounts of which the user is a member.
    pub accounts: Vec<AccountId>,
    /// The centre has terms of use that the user must accept first.
    pub awaits_terms: bool,
}

pub struct Payer {
    pub name: String,
    /// The account's former names, as keys.
    pub aliases: Vec<String>,
    pub project: Option<ProjectId>,
    pub is_high_priority: bool,
    pub is_closed: bool,
    pub wallet: Wallet,
    /// What has been billed in the current month. It is loaded only for an account with a monthly limit.
    pub billed: BTreeMap<(Month, Currency), Amount>,
}

impl Payer {
    pub fn is_named(&self, name: &Name) -> bool {
        let key = name.key();
        key == Name::key_of(&self.name) || self.aliases.contains(&key)
    }
}

/// A job that asks to be submitted or started. Its `seconds` are its time limit.
pub struct Request<'a> {
    pub user: &'a Name,
    pub account: Option<&'a Name>,
    pub job: Job<'a>,
    /// The other parts of a heterogeneous job, which start with this one and need the same funds.
    pub other_parts: Vec<Job<'a>>,
}

/// One cluster's rules, and all that is known of some users and their accounts.
pub struct Admitter {
    pub calendar: Calendar,
    pub policy: Policy,
    pub cluster: ClusterId,
    pub rules: Rules,
    pub tariff: Tariff,
    /// The types of all the cluster's GPUs. The list is empty if any is unknown.
    pub gpu_types: Vec<GpuType>,
    /// Money is invoiced afterwards, so a job may be priced in it and have none.
    pub is_money: fn(&Currency) -> bool,
    /// The queues are kept by [`Name::key`], as are the users.
    pub queues: HashMap<String, Queue>,
    pub users: HashMap<String, User>,
    pub payers: BTreeMap<AccountId, Payer>,
    pub allowances: HashMap<PersonId, Vec<Allowance>>,
    pub prepaid: Vec<Prepaid>,
    /// What the jobs that wait on each account could cost. It is loaded only for a check.
    pub waiting: HashMap<(AccountId, Currency), Amount>,
}

impl Admitter {
    /// The job's own limit, or else its queue's, or else the cluster's default.
    pub fn limit_seconds(&self, own: Option<i64>, queue: Option<&str>) -> i64 {
        own.or_else(|| self.queue(queue)?.max_seconds).unwrap_or(self.rules.default_limit_seconds)
    }

    /// Narrows the types that a job's untyped GPUs could have to its queue's, or else to the cluster's.
    pub fn placed<'a>(&'a self, job: Job<'a>) -> Job<'a> {
        if job.gpus == 0 {
            return job;
        }
        let of_queue = self.queue(job.queue).and_then(|queue| queue.gpu_type.at(job.started_at));
        let untyped = match (job.untyped, of_queue) {
            (Untyped::Any, Some(only)) => Untyped::OneOf(std::slice::from_ref(only)),
            (Untyped::Any, None) => self.any_gpu(),
            (Untyped::OneOf(possible), Some(assumed)) => Untyped::OneOfOr(possible, assumed),
            (known, _) => known,
        };
        Job { untyped, ..job }
    }

    fn any_gpu(&self) -> Untyped<'_> {
        if self.gpu_types.is_empty() { Untyped::Any } else { Untyped::OneOf(&self.gpu_types) }
    }

    /// Leaves the users only those of their accounts that the asker may see, since an answer names them.
    pub fn narrow_to(&mut self, scope: &Scope) {
        self.users.values_mut().for_each(|user| user.accounts.retain(|account| scope.contains(*account)));
    }

    /// Finds the reservation that a job names, if that is its project's and has not ended.
    pub fn reservation_of(&self, request: &Request<'_>, named: Option<ReservationId>) -> Option<&Prepaid> {
        let (_, account) = named.and_then(|_| self.choose_account(request).ok())?;
        self.prepaid.iter().find(|each| {
            each.is_for(named, self.cluster, account) && request.job.started_at < each.period.end
        })
    }

    /// Answers a submission. Only a job that can never run is refused.
    pub fn check(&self, request: &Request<'_>) -> Result<Answer, Invalid> {
        self.check_array(request, 1)
    }

    /// [`Self::check`] for an array of so many jobs that are alike.
    pub fn check_array(&self, request: &Request<'_>, tasks: i64) -> Result<Answer, Invalid> {
        let (user, account) = match self.choose_account(request) {
            Ok(chosen) => chosen,
            Err(reason) => return Ok(Answer::new(Decision::Refuse, reason)),
        };
        let (name, needs) = (&self.payers[&account].name, self.needs(user.id, account, request)?);
        let mut answer = self.answer(request, user, account, &needs)?;
        let is_hopeless = |need: &&Need<'_>| {
            need.room <= Amount::ZERO
                && !need.is_braked
                && (self.rules.refuse_when_empty || need.ever <= Amount::ZERO)
        };
        let short = || needs.iter().filter(|need| need.is_short());
        let verdict = if let Some(need) = short().find(is_hopeless) {
            let to_come = if need.ever > Amount::ZERO { "" } else { ", and no more funds are due" };
            format!("{}{to_come}.", need.describe_room(name))
        } else if let Some(need) = short().find(|need| need.cost > need.ever) {
            answer.fitting_limit_seconds = self.fitting_limit(&request.job, &needs, |need| need.ever);
            let advice = answer
                .fitting_limit_seconds
                .map(|seconds| format!(" A time limit of {} would fit.", clock_time(seconds)));
            need.describe_ceiling(name)
                + &need.describe_untyped().unwrap_or_default()
                + &advice.unwrap_or_default()
        } else {
            let crowding =
                needs.iter().find_map(|need| self.describe_crowding(user.id, account, need, tasks));
            let is_warning = answer.decision == Decision::Defer || crowding.is_some();
            let reason = match (answer.decision, crowding) {
                (Decision::Defer, Some(crowding)) if tasks > 1 => {
                    format!("Accepted, but it may have to wait. {} {crowding}", answer.reason)
                }
                (Decision::Defer, _) => format!("Accepted, but it may have to wait. {}", answer.reason),
                (_, Some(crowding)) => format!("Accepted. {crowding}"),
                _ => answer.reason,
            };
            let is_warning = is_warning || !answer.bill.is_empty();
            return Ok(Answer { decision: Decision::Run, is_warning, reason, ..answer });
        };
        Ok(Answer {
            decision: Decision::Refuse,
            reason: verdict + &advice_on(&answer.alternatives),
            ..answer
        })
    }

    /// What a hold would answer, with nothing held.
    pub fn consider(&self, request: &Request<'_>) -> Result<Answer, Invalid> {
        match self.choose_account(request) {
            Ok((user, account)) => {
                self.answer(request, user, account, &self.needs(user.id, account, request)?)
            }
            Err(reason) => Ok(Answer::new(Decision::Refuse, reason)),
        }
    }

    /// Answers a start, and holds the cost at the time limit in every currency or in none. With an answer
    /// to run come the person and account that it is held for.
    pub fn hold(
        &mut self,
        request: &Request<'_>,
    ) -> Result<(Answer, Option<(PersonId, AccountId)>), Invalid> {
        let (user, account) = match self.choose_account(request) {
            Ok(chosen) => chosen,
            Err(reason) => return Ok((Answer::new(Decision::Refuse, reason), None)),
        };
        let person = user.id;
        let answer = self.answer(request, user, account, &self.needs(person, account, request)?)?;
        let is_held = answer.decision == Decision::Run && self.rules.mode != Mode::Observe;
        if is_held {
            let (cluster, day) = (self.cluster, self.calendar.start_of_day_at(request.job.started_at));
            for (currency, amount) in answer.cost.iter().cloned() {
                self.add_hold(account, person, Hold { cluster, currency, day, amount })?;
            }
        }
        Ok((answer, is_held.then_some((person, account))))
    }

    /// Adds a person's hold to an account. A negative amount releases funds.
    pub fn add_hold(&mut self, account: AccountId, person: PersonId, hold: Hold) -> Result<(), Overflow> {
        self.allowances
            .get_mut(&person)
            .into_iter()
            .flatten()
            .try_for_each(|cap| cap.add_hold(account, &hold))?;
        self.payers.get_mut(&account).map_or(Ok(()), |payer| payer.wallet.add_hold(hold))
    }

    /// Whether what is held for a run on an account still covers this request for it.
    pub fn is_covered(
        &self,
        request: &Request<'_>,
        account: AccountId,
        held: &[(Currency, Amount)],
    ) -> Result<bool, Invalid> {
        let Some(payer) = self.payers.get(&account) else {
            return Ok(true);
        };
        let quotes = self.tariff.quotes(
            &Job { is_high_priority: payer.is_high_priority, ..self.placed(request.job) },
            &self.calendar,
        )?;
        let has_grown = |(currency, amount): &(Currency, Amount)| {
            quotes.iter().any(|quote| quote.card.currency == *currency && quote.amount > *amount)
        };
        Ok(request.account.is_none_or(|name| payer.is_named(name)) && !held.iter().any(has_grown))
    }

    /// The account that would pay, or why none may.
    pub fn choose_account(&self, request: &Request<'_>) -> Result<(&User, AccountId), String> {
        let username = request.user;
        let Some(user) = self.users.get(&username.key()).filter(|user| !user.accounts.is_empty()) else {
            return Err(format!(
                "{username} is not a member of any account. Ask your PI or the centre's admins."
            ));
        };
        let own = || user.accounts.iter().map(|id| (*id, &self.payers[id]));
        let list = || {
            own()
                .filter(|(_, payer)| !payer.is_closed)
                .map(|(_, payer)| payer.name.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let chosen = match request.account {
            Some(name) => own()
                .find(|(_, payer)| payer.is_named(name))
                .ok_or_else(|| format!("{username} is not a member of {name}. Your accounts: {}.", list())),
            None => {
                let default =
                    own().find(|(id, _)| Some(*id) == user.default_account).map(|(_, payer)| payer.project);
                let is_meant =
                    |payer: &Payer| default.map_or(!payer.is_closed, |project| project == payer.project);
                match own()
                    .filter(|(_, payer)| !payer.is_high_priority && is_meant(payer))
                    .collect::<Vec<_>>()[..]
                {
                    [only] => Ok(only),
                    _ => Err(format!(
                        "{username} has no default account. Submit with --account and one of these: {}.",
                        list()
                    )),
                }
            }
        };
        let (account, payer) = chosen?;
        match self.objection(user, payer, &request.job) {
            Some(objection) => {
                let fitting = own().filter(|(_, other)| self.objection(user, other, &request.job).is_none());
                Err(objection + &advice_on(&fitting.map(|(_, other)| other.name.clone()).collect::<Vec<_>>()))
            }
            None => Ok((user, account)),
        }
    }

    fn objection(&self, user: &User, payer: &Payer, job: &Job<'_>) -> Option<String> {
        if payer.is_closed {
            return Some(format!("The account {} is closed.", payer.name));
        }
        let (Queue { high_priority_only, access, .. }, queue, account) =
            (self.queue(job.queue)?, job.queue?, &payer.name);
        if access.barred.contains(&user.id) {
            Some(format!("This user is barred from the queue {queue}. Ask the centre's admins."))
        } else if !access.projects.is_empty()
            && payer.project.is_none_or(|own| !access.projects.contains(&own))
        {
            Some(format!(
                "The queue {queue} is kept for approved projects, and {account} is not one. Ask the centre's admins."
            ))
        } else {
            (*high_priority_only && !payer.is_high_priority).then(|| {
                format!("The queue {queue} is kept for high-priority accounts, and {account} is not one.")
            })
        }
    }

    /// Answers that the job may run, or defers it and says what would help.
    fn answer(
        &self,
        request: &Request<'_>,
        user: &User,
        account: AccountId,
        needs: &[Need<'_>],
    ) -> Result<Answer, Invalid> {
        let name = &self.payers[&account].name;
        let costly = || needs.iter().filter(|need| need.cost > Amount::ZERO);
        let short: Vec<&Need<'_>> = needs.iter().filter(|need| need.is_short()).collect();
        let mut bill: BTreeMap<Currency, Amount> = BTreeMap::new();
        for (money, amount) in needs.iter().filter_map(Need::bill) {
            let sum = bill.entry(money.clone()).or_default();
            *sum = sum.plus(amount)?;
        }
        let answer = Answer {
            bill: bill.into_iter().collect(),
            account: Some(name.clone()),
            cost: costly().map(|need| (need.currency().clone(), need.cost)).collect(),
            ..Answer::new(Decision::Run, String::new())
        };
        let untyped = needs.iter().find_map(Need::describe_untyped).unwrap_or_default();
        if user.awaits_terms {
            let reason =
                "The job waits until you have accepted the centre's terms of use in its portal.".into();
            return Ok(Answer { decision: Decision::Defer, reason, awaits_terms: true, ..answer });
        } else if short.is_empty() {
            let reason = match costly().map(|need| need.show(need.cost)).collect::<Vec<_>>().join(" and ") {
                costs if costs.is_empty() => format!("This job costs {name} nothing."),
                costs => format!("This job costs {name} at most {costs}."),
            };
            let reason = reason + &untyped + &describe_bill(&answer.bill);
            return Ok(Answer { reason, ..answer });
        }
        let mut sentences: Vec<String> = short.iter().map(|need| need.describe_shortfall(name)).collect();
        let funds_arrive_at = short
            .iter()
            .map(|need| need.arrives_at)
            .collect::<Option<Vec<_>>>()
            .and_then(|all| all.into_iter().max());
        let is_braked = short.iter().all(|need| need.is_braked);
        sentences.push(match funds_arrive_at {
            _ if is_braked && short.iter().any(|need| need.exceeds_whole_limit()) => {
                "The job costs more than the whole limit, so it waits until the PI lifts that.".into()
            }
            _ if is_braked => {
                "The job waits until the PI lifts the limit, or until the use of the last seven days has fallen.".into()
            }
            Some(at) => {
                let when = self.calendar.local(at).strftime("%-d %B %Y at %H:%M");
                let never_fits = short.iter().any(|need| need.cost > need.ever);
                format!("More funds are due on {when}{}.", if never_fits { ", but not enough" } else { "" })
            }
            None if short.iter().all(|need| need.cost <= need.ever) => {
                "Running jobs may free enough when they end.".into()
            }
            None => "No more funds are due.".into(),
        });
        let fitting_limit_seconds = self.fitting_limit(&request.job, needs, |need| need.room);
        sentences.extend(
            fitting_limit_seconds
                .map(|seconds| format!("A time limit of {} would fit now.", clock_time(seconds))),
        );
        let could_pay = |other: &&AccountId| {
            **other != account
                && self.objection(user, &self.payers[other], &request.job).is_none()
                && self.needs(user.id, **other, request).is_ok_and(|needs| !needs.iter().any(Need::is_short))
        };
        let alternatives: Vec<String> =
            user.accounts.iter().filter(could_pay).map(|other| self.payers[other].name.clone()).collect();
        Ok(Answer {
            decision: Decision::Defer,
            reason: sentences.join(" ") + &untyped + &describe_bill(&answer.bill) + &advice_on(&alternatives),
            shortfall: short.iter().map(|need| (need.currency().clone(), need.shortfall)).collect(),
            funds_arrive_at,
            fitting_limit_seconds,
            alternatives,
            is_braked,
            ..answer
        })
    }

    /// The longest time limit, in whole minutes, at which no cost exceeds its funds.
    fn fitting_limit(
        &self,
        job: &Job<'_>,
        needs: &[Need<'_>],
        funds: impl Fn(&Need<'_>) -> Amount,
    ) -> Option<i64> {
        let fits = |minutes: i64| {
            needs.iter().all(|need| {
                need.cost_for(minutes * 60, &self.calendar)
                    .is_some_and(|cost| cost <= funds(need).or_zero_if_negative())
            })
        };
        let (mut fitting, mut too_long) = (0, job.seconds / 60 + 1);
        while too_long - fitting > 1 {
            let middle = (fitting + too_long) / 2;
            *(if fits(middle) { &mut fitting } else { &mut too_long }) = middle;
        }
        (fitting > 0).then_some(fitting * 60)
    }

    pub fn queue(&self, name: Option<&str>) -> Option<&Queue> {
        self.queues.get(&Name::key_of(name?))
    }
}

fn describe_bill(bill: &[(Currency, Amount)]) -> String {
    let show =
        |(money, amount): &(Currency, Amount)| format!("{} {money}", amount.max(&Amount::CENT).in_units());
    match Vec::from_iter(bill.iter().map(show)).join(" and ") {
        none if none.is_empty() => none,
        money => format!(
            " Up to {money} will be billed to the project's fund codes, for what no allocation covers."
        ),
    }
}

fn advice_on(alternatives: &[String]) -> String {
    if alternatives.is_empty() {
        String::new()
    } else {
        format!(" You could use {} instead.", alternatives.join(" or "))
    }
}
