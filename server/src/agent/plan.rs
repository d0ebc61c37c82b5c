//! The `sacctmgr` commands that bring Slurm's accounts into line with Bursar's. It names no other account.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use bursar_domain::Name;
use bursar_domain::admission::{Minutes, Mode};

use super::associations::{Account, Association, Associations};
use super::site::Site;
use crate::http::api::sync::{AccountOrders, Orders};

/// A round sets this many limits before it turns to other changes.
const LIMITS_FIRST: usize = 30;
pub const HIGH_QOS: &str = "bursar-high";
const HIGH_PRIORITY: i64 = 1_000;
/// Slurm keeps shares in 32 bits, and gives the largest numbers meanings of their own.
const MAX_SHARES: i64 = 2_000_000_000;

/// The arguments of one command. They are made of keywords, numbers and plain names alone.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Step(String);

impl Step {
    pub fn line(&self) -> String {
        format!("{}\n", self.0.trim_end())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sacctmgr {}", self.0.trim_end())
    }
}

/// A user who has left an account. The step must wait until they have no jobs there.
pub struct Removal {
    pub user: String,
    pub account: String,
    step: Step,
}

#[derive(Default)]
pub struct Plan {
    /// Limits come first, as they keep jobs waiting.
    limits: Vec<Step>,
    additions: Vec<Step>,
    defaults: Vec<Step>,
    pub removals: Vec<Removal>,
    /// These are the problems that the plan cannot fix.
    pub complaints: BTreeSet<String>,
}

struct Planner<'a> {
    cluster: &'a str,
    is_enforced: bool,
    /// The limits on GPU-minutes are Bursar's to set and to lift.
    limits_gpus: bool,
    slurm: &'a Associations,
    /// This is `None` if the site has named a QOS that Slurm does not have.
    high_qos: Option<&'a str>,
    /// These accounts have a waiting job.
    awaited: &'a HashSet<String>,
    /// These accounts have other accounts below them.
    parents: HashSet<&'a str>,
    plan: Plan,
    /// This maps each user to the accounts of Bursar's that they are a member of, and to their default if it
    /// is one of those.
    memberships: HashMap<String, (Vec<String>, Option<String>)>,
}

impl Plan {
    /// In observing, nothing is changed, except that limits which Bursar has set are lifted.
    pub fn of(
        site: &Site,
        orders: &Orders,
        awaited: &HashSet<String>,
        has_limits: bool,
        limits_gpus: bool,
    ) -> Self {
        let (cluster, slurm) = (site.settings.cluster(), &site.associations);
        let is_usable = |name: &&str| Name::is_plain(name) && slurm.qos.contains_key(*name);
        let mut planner = Planner {
            cluster,
            is_enforced: orders.mode == Mode::Enforce,
            limits_gpus,
            slurm,
            high_qos: orders
                .high_priority_qos
                .as_deref()
                .map_or(Some(HIGH_QOS), |name| Some(name).filter(is_usable)),
            awaited,
            parents: slurm.accounts.values().map(|account| account.parent.as_str()).collect(),
            plan: Self::default(),
            memberships: HashMap::new(),
        };
        let mut managed = Vec::new();
        for account in &orders.accounts {
            // A former name goes on working where Slurm has it.
            let former = account.former_names.iter().filter(|name| slurm.accounts.contains_key(*name));
            for name in
                [&account.name].into_iter().chain(former).filter(|name| !name.eq_ignore_ascii_case("root"))
            {
                managed.extend(planner.plain(name).map(|name| (name, account)));
            }
        }
        if managed.iter().any(|(_, account)| account.high_priority)
            && orders.high_priority_qos.is_none()
            && !slurm.qos.contains_key(HIGH_QOS)
        {
            planner.plan.additions.push(Step(format!("add qos name={HIGH_QOS} Priority={HIGH_PRIORITY}")));
        }
        managed.iter().for_each(|(name, account)| planner.account(name, account));
        planner.defaults_and_removals(&managed);
        planner.note_limits_from_above(&managed);
        match orders.mode {
            Mode::Observe => {
                Self { limits: if has_limits { planner.plan.limits } else { Vec::new() }, ..Self::default() }
            }
            Mode::Warn | Mode::Enforce => planner.plan,
        }
    }

    /// With decay the limits never rest, so each round begins with others, and they do not all come first.
    pub fn steps(mut self, round: usize) -> Vec<Step> {
        let count = self.limits.len();
        self.limits.rotate_left(if count > LIMITS_FIRST { round * LIMITS_FIRST % count } else { 0 });
        let later = self.limits.split_off(count.min(LIMITS_FIRST));
        [
            self.limits,
            self.additions,
            self.defaults,
            self.removals.into_iter().map(|removal| removal.step).collect(),
            later,
        ]
        .concat()
    }
}

/// With `PreserveCaseUser`, Slurm finds a user only under the spelling that the machine has.
fn as_on_this_machine(username: &str) -> String {
    let lower = username.to_lowercase();
    let is_lower = lower == username || matches!(nix::unistd::User::from_name(&lower), Ok(Some(_)));
    if is_lower { lower } else { username.to_owned() }
}

/// Returns the setting that changes the limits, if any differs. A limit on CPU-minutes is from before Bursar, and no deposit
/// would raise it.
fn limit_change(known: &Association, limit: Minutes) -> Option<String> {
    let change = |name: &str, now: Option<i64>, wanted: Option<i64>| {
        (now != wanted).then(|| format!("{name}={}", wanted.unwrap_or(-1)))
    };
    let changes = [
        change("billing", known.limit.billing, limit.billing),
        change("gres/gpu", known.limit.gpu, limit.gpu),
        known.has_cpu_limit.then(|| "cpu=-1".into()),
    ];
    let list = changes.into_iter().flatten().reduce(|one, next| format!("{one},{next}"))?;
    Some(format!("GrpTRESMins={list}"))
}

impl Planner<'_> {
    fn plain(&mut self, name: &str) -> Option<String> {
        let is_plain = Name::is_plain(name);
        if !is_plain {
            self.plan.complaints.insert(format!(
                "{name:?} is left out of Slurm, where a name has only letters, digits and _.@-"
            ));
        }
        is_plain.then(|| name.to_lowercase())
    }

    fn note_limits_from_above(&mut self, managed: &[(String, &AccountOrders)]) {
        let names: HashSet<&String> = managed.iter().map(|(name, _)| name).collect();
        for (name, Account { own, .. }) in names.iter().flat_map(|name| self.slurm.above(name)) {
            if !names.contains(name) && (own.limit != Minutes::default() || own.has_cpu_limit) {
                self.plan.complaints.insert(format!("Slurm's account {name} has a GrpTRESMins of its own, which also binds Bursar's accounts below it"));
            }
        }
    }

    /// Slurm counts its own usage against a limit, so that comes on top of what the funds allow. One that is right to within
    /// a hundredth of the funds stays, unless it is too low and a job is waiting.
    fn limit(&self, account: &str, minutes: Minutes, known: Option<&Association>) -> Minutes {
        let (now, [billing, gpu]) = known.map(|known| (known.limit, known.counted)).unwrap_or_default();
        let one = |minutes: Option<i64>, now: Option<i64>, counted: i64| {
            let minutes = minutes.filter(|_| self.is_enforced)?;
            let exact = minutes.saturating_add(counted);
            let is_near = |limit: &i64| {
                (limit - exact).abs() <= minutes / 100 && (*limit >= exact || !self.awaited.contains(account))
            };
            now.filter(is_near).or(Some(exact))
        };
        Minutes {
            billing: one(minutes.billing, now.billing, billing),
            gpu: if self.limits_gpus { one(minutes.gpu, now.gpu, gpu) } else { now.gpu },
        }
    }

    fn account(&mut self, name: &str, wanted: &AccountOrders) {
        let (cluster, known) = (self.cluster, self.slurm.accounts.get(name));
        // An account's limit would bind the accounts in it too, so there each member gets it instead.
        let (of_funds, none) =
            (Minutes { billing: wanted.minutes, gpu: wanted.gpu_minutes }, Minutes::default());
        let (minutes, each) = if self.parents.contains(name) { (none, of_funds) } else { (of_funds, none) };
        let (limit, shares) =
            (self.limit(name, minutes, known.map(|known| &known.own)), wanted.shares.clamp(1, MAX_SHARES));
        let modify = |setting: String| {
            Step(format!("modify account where name={name} cluster={cluster} set {setting}"))
        };
        match known {
            None => {
                let limit = limit_change(&Association::default(), limit).unwrap_or_default();
                self.plan.additions.push(Step(format!(
                    "add account name={name} cluster={cluster} Fairshare={shares} {limit}"
                )));
            }
            Some(Account { own, .. }) => {
                self.plan.limits.extend(limit_change(own, limit).map(modify));
                self.plan.additions.extend(
                    (own.shares != shares.to_string()).then(|| modify(format!("Fairshare={shares}"))),
                );
            }
        }
        let is_due =
            |qos: &&str| wanted.high_priority && known.is_none_or(|known| known.own.default_qos != *qos);
        self.plan
            .additions
            .extend(self.high_qos.filter(is_due).map(|qos| modify(format!("QOS+={qos} DefaultQOS={qos}"))));
        let mut newcomers = Vec::new();
        for member in &wanted.members {
            let Some(user) = self.plain(&member.user) else { continue };
            let known = known.and_then(|known| known.users.get(&user));
            let limit = self.limit(
                name,
                each.lower(Minutes { billing: member.minutes, gpu: member.gpu_minutes }),
                known,
            );
            match (known, limit_change(&Association::default(), limit)) {
                (None, None) => newcomers.push(as_on_this_machine(&member.user)),
                (None, Some(setting)) => self.plan.additions.push(Step(format!(
                    "add user name={} account={name} cluster={cluster} {setting}",
                    as_on_this_machine(&member.user)
                ))),
                (Some(known), _) => self.restrict(name, &user, known, limit, false),
            }
            let (accounts, default) = self.memberships.entry(user).or_default();
            accounts.push(name.to_owned());
            if member.default && name.eq_ignore_ascii_case(&wanted.name) {
                *default = Some(name.to_owned());
            }
        }
        let add = |users: &[String]| {
            Step(format!("add user name={} account={name} cluster={cluster}", users.join(",")))
        };
        self.plan.additions.extend(newcomers.chunks(200).map(add));
    }

    fn restrict(&mut self, account: &str, user: &str, known: &Association, limit: Minutes, is_blocked: bool) {
        let settings = [
            limit_change(known, limit),
            (known.is_blocked != is_blocked)
                .then(|| format!("MaxSubmitJobs={}", if is_blocked { 0 } else { -1 })),
        ];
        let (cluster, settings) =
            (self.cluster, settings.into_iter().flatten().collect::<Vec<_>>().join(" "));
        if !settings.is_empty() {
            self.plan.limits.push(Step(format!(
                "modify user where name={user} account={account} cluster={cluster} set {settings}"
            )));
        }
    }

    /// Someone who has left is blocked at once, and removed when they have no jobs there and it is not their default.
    fn defaults_and_removals(&mut self, managed: &[(String, &AccountOrders)]) {
        let (cluster, slurm, mut defaults) = (self.cluster, self.slurm, BTreeSet::new());
        defaults.extend(
            self.memberships.iter().filter_map(|(user, (_, default))| Some((user.clone(), default.clone()?))),
        );
        for (account, known) in managed.iter().filter_map(|(name, _)| slurm.accounts.get_key_value(name)) {
            for (user, association) in &known.users {
                let own = self.memberships.get(user).cloned();
                if own.as_ref().is_some_and(|(accounts, _)| accounts.contains(account))
                    || self.plain(user).is_none()
                {
                    continue;
                }
                let nothing = Minutes {
                    billing: self.is_enforced.then_some(0),
                    ..self.limit(account, Minutes::default(), Some(association))
                };
                self.restrict(account, user, association, nothing, self.is_enforced);
                if self.is_enforced && slurm.defaults.get(user) == Some(account) {
                    let elsewhere = || {
                        slurm.accounts.iter().find(|(other, known)| {
                            *other != account && known.users.get(user).is_some_and(|own| !own.is_blocked)
                        })
                    };
                    let other = own
                        .and_then(|(accounts, default)| default.or(accounts.first().cloned()))
                        .or_else(|| self.plain(elsewhere()?.0));
                    if let Some(other) = other {
                        defaults.insert((user.clone(), other));
                    } else {
                        // This is the user's last association, which Slurm removes only together with the
                        // user.
                        continue;
                    }
                }
                if self.is_enforced {
                    let step =
                        Step(format!("delete user where name={user} account={account} cluster={cluster}"));
                    self.plan.removals.push(Removal { user: user.clone(), account: account.clone(), step });
                }
            }
        }
        let changed =
            defaults.into_iter().filter(|(user, account)| slurm.defaults.get(user) != Some(account));
        self.plan.defaults.extend(changed.map(|(user, account)| {
            Step(format!("modify user where name={user} cluster={cluster} set DefaultAccount={account}"))
        }));
    }
}
