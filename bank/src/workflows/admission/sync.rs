//! A scheduler reports its queue, and is told its accounts, their members and their limits.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::admission::{Admitter, Decision, Rules};
use bursar_domain::priority::Factors;
use bursar_domain::{AccountId, Amount, CentreId, ClusterId, Instant, Name, PersonId, ReservationId};
use bursar_macros::use_case;

use super::loading;
use super::queue::QueueEntry;
use crate::books::prepaid;
use crate::directory::{accounts, clusters};
use crate::store::db::to_json;
use crate::store::entities::{cluster, queue_report};
use crate::workflows::scheduling::{self, Event, Job, Priority, QueueHistory, Ranking};
use crate::workflows::submissions::{QueuedJob, Submission};
use crate::{Bank, Caller, Read, Result};

/// What the scheduler is to set for one account that can run jobs.
pub struct AccountSettings {
    pub name: String,
    pub former_names: Vec<String>,
    pub is_high_priority: bool,
    /// The account's shares are the SU that it has been given.
    pub shares: i64,
    pub fair_share: f64,
    /// The minutes that the account's funds allow beyond its held jobs. `None` means no limit.
    pub minutes: Option<i64>,
    pub members: Vec<Association>,
}

pub struct Association {
    pub username: String,
    pub is_default: bool,
    pub minutes: Option<i64>,
}

pub struct Synced {
    pub rules: Rules,
    pub accounts: Vec<AccountSettings>,
    pub priorities: Vec<Priority>,
    /// A reservation's event comes with the names of the accounts that may run in it.
    pub events: Vec<(Event, Vec<String>)>,
    centre: CentreId,
    cluster: ClusterId,
    survey: QueueHistory,
    queue: BTreeMap<AccountId, Vec<QueueEntry>>,
}

/// What an account's waiting jobs ask for.
#[derive(Default)]
struct Demand {
    affordable_minutes: i64,
    has_deferred_job: bool,
}

impl Demand {
    /// Funds such as GPU-hours buy no set number of minutes. A limit must still keep back a job that its hold would.
    fn limit(&self) -> Option<i64> {
        self.has_deferred_job.then_some(self.affordable_minutes)
    }
}

/// A sync only reads, so it keeps no job waiting. A job whose user is not a member of its account has a place in
/// the order, but is not stored.
#[use_case]
pub async fn sync(read: &Read, cluster: ClusterId, jobs: Vec<QueuedJob>) -> Result<Synced> {
    read.require(Permission::Schedule, Target::Cluster(cluster))?;
    let query = "SELECT n.username FROM people n WHERE n.centre_id = ? AND EXISTS (
        SELECT 1 FROM members m WHERE m.centre_id = n.centre_id AND m.person_id = COALESCE(n.merged_into_id, n.id)) ORDER BY n.name_key";
    let usernames: Vec<Name> = sql!(query, read.centre.id)
        .values::<String>(read.db())
        .await?
        .iter()
        .filter_map(|name| name.parse().ok())
        .collect();
    let cluster = clusters::by_id(read, cluster).await?;
    let (mut admitter, events) = (
        loading::load_admitter(read, &cluster, &usernames.iter().collect::<Vec<_>>()).await?,
        scheduling::events(read, &cluster).await?,
    );
    admitter.prepaid = prepaid::prepaid(
        read,
        events.iter().filter_map(|event| ReservationId::named(&event.name())).collect(),
    )
    .await?;
    let (survey, mut given) = (QueueHistory::of(read, cluster.id).await?, HashMap::new());
    for (account, payer) in admitter.payers.iter().filter(|(_, payer)| !payer.is_closed) {
        given.insert(*account, scheduling::shares_given(read, &payer.wallet, None, read.now)?);
    }
    let standings = scheduling::standings(given, &survey.usage);
    let factors = |account: AccountId| Factors {
        keeping_to_plan: survey.keeping_to_plan.get(&account).copied().unwrap_or(0.0),
        ..standings.get(&account).map(|standing| standing.factors).unwrap_or_default()
    };

    // A job that is cheaper than the scheduler reckons must not wait for ever behind its limit.
    let (mut affordable, mut known, mut owners) =
        (HashMap::<(AccountId, PersonId), i64>::new(), Vec::new(), Vec::new());
    let mut demands = HashMap::<AccountId, Demand>::new();
    for reported @ QueuedJob { submission, started_at, .. } in &jobs {
        let (owner, limit_seconds) = (owner_of(&admitter, submission), submission.limit_seconds(&admitter));
        let answer =
            started_at.is_none().then(|| admitter.consider(&submission.request(&admitter, read.now)).ok());
        let decision = answer.flatten().map(|answer| answer.decision);
        let is_affordable = decision == Some(Decision::Run);
        if let Some((person, account)) = owner {
            let demand = demands.entry(account).or_default();
            demand.has_deferred_job |= decision == Some(Decision::Defer);
            if is_affordable {
                let size = submission.resources.billing.unwrap_or(submission.resources.cores);
                let minutes = size.saturating_mul((limit_seconds + 59) / 60);
                let most = affordable.entry((account, person)).or_default();
                *most = minutes.max(*most);
                demand.affordable_minutes = demand.affordable_minutes.saturating_add(minutes);
            }
        }
        let account = owner.map(|(_, account)| account);
        known.push(Job {
            reported,
            account,
            is_high_priority: account.is_some_and(|account| admitter.payers[&account].is_high_priority),
            is_funded: is_affordable
                || account.is_none()
                || cluster.rules.mode != bursar_domain::admission::Mode::Enforce,
            limit_seconds,
            factors: account.map(factors).unwrap_or_default(),
        });
        owners.push(owner);
    }
    let (Ranking { outlooks, priorities, events }, mut queue) = (
        scheduling::rank(read, &cluster, &known, events, &survey),
        BTreeMap::<AccountId, Vec<QueueEntry>>::new(),
    );
    for ((job, outlook), owner) in jobs.into_iter().zip(outlooks).zip(owners) {
        let (
            QueuedJob { job_id, raw_job_id, submission, submitted_at, started_at, reason, .. },
            Some((person, account)),
        ) = (job, owner)
        else {
            continue;
        };
        queue.entry(account).or_default().push(QueueEntry {
            job_id,
            raw_job_id,
            person,
            resources: submission.resources,
            submitted_at,
            started_at,
            reason,
            outlook,
        });
    }
    let with_accounts = |event: Event| {
        let own = admitter
            .prepaid
            .iter()
            .find(|each| each.id.name() == event.name())
            .into_iter()
            .flat_map(|each| &each.accounts);
        let names =
            own.filter_map(|account| admitter.payers.get(account)).map(|payer| payer.name.clone()).collect();
        (event, names)
    };
    let events = events.into_iter().map(with_accounts).collect();

    let (caps, mut members) =
        (admitter.minutes_under_caps(read.now)?, HashMap::<AccountId, (Vec<Association>, i64)>::new());
    for (username, user) in usernames.iter().filter_map(|name| Some((name, admitter.users.get(&name.key())?)))
    {
        let default_project =
            user.default_account.and_then(|account| admitter.payers.get(&account)).map(|payer| payer.project);
        for (account, payer) in user.accounts.iter().map(|account| (*account, &admitter.payers[account])) {
            let (least, (all, largest)) = (
                affordable.get(&(account, user.id)).copied().unwrap_or(0),
                members.entry(account).or_default(),
            );
            let (is_default, minutes) = (
                default_project == Some(payer.project) && !payer.is_high_priority,
                caps.get(&(account, user.id)),
            );
            all.push(Association {
                username: username.to_string(),
                is_default,
                minutes: minutes.map(|minutes| least.max(*minutes)),
            });
            *largest = least.max(*largest);
        }
    }
    let (mut aliases, mut orders) = (accounts::aliases(read, &Scope::WholeCentre).await?, Vec::new());
    for account in accounts::within(read, &Scope::WholeCentre)
        .await?
        .into_iter()
        .filter(|account| account.project_id.is_some())
    {
        let (members, largest) = members.remove(&account.id).unwrap_or_default();
        orders.push(AccountSettings {
            former_names: aliases.remove(&account.id).unwrap_or_default(),
            is_high_priority: account.is_high_priority,
            shares: admitter
                .payers
                .get(&account.id)
                .map_or(Ok(Amount::ZERO), |payer| {
                    scheduling::shares_given(read, &payer.wallet, Some(cluster.id), read.now)
                })?
                .steps()
                / Amount::STEPS_PER_UNIT,
            fair_share: factors(account.id).fair_share,
            minutes: (admitter.minutes_of(account.id, read.now)?.map(|minutes| minutes.max(largest)))
                .or_else(|| demands.get(&account.id)?.limit()),
            name: account.name,
            members,
        });
    }
    tracing::debug!(
        cluster = cluster.id.0,
        accounts = orders.len(),
        waiting_jobs = priorities.len(),
        "synced with a scheduler"
    );
    Ok(Synced {
        rules: cluster.rules,
        accounts: orders,
        priorities,
        events,
        centre: read.centre.id,
        cluster: cluster.id,
        survey,
        queue,
    })
}

/// Finds a job's user and account, even if the account is closed or may not use the queue, which is then why the
/// job waits.
fn owner_of(admitter: &Admitter, submission: &Submission) -> Option<(PersonId, AccountId)> {
    let user = admitter.users.get(&submission.user.key())?;
    let account = match &submission.account {
        Some(name) => *user.accounts.iter().find(|account| admitter.payers[account].is_named(name))?,
        None => admitter.choose_account(&submission.request(admitter, Instant::EARLIEST)).ok()?.1,
    };
    Some((user.id, account))
}

impl Synced {
    /// Replaces the cluster's queue, over several commits so that a long one keeps no job waiting.
    #[use_case]
    pub async fn save(&self, bank: &Bank, scheduler: &Caller) -> Result<()> {
        const ACCOUNTS_AT_ONCE: usize = 500;
        let cluster = self.cluster;
        for accounts in self.queue.iter().collect::<Vec<_>>().chunks(ACCOUNTS_AT_ONCE) {
            let rows = accounts.iter().map(|(account, entries)| {
                Ok(queue_report::Model {
                    centre_id: self.centre,
                    account_id: **account,
                    cluster_id: cluster,
                    content: to_json(entries)?,
                })
            });
            let (rows, write): (Vec<_>, _) = (rows.collect::<Result<_>>()?, bank.write(scheduler).await?);
            write.save_changed(rows).await?;
            write.commit().await?;
        }
        let write = bank.write(scheduler).await?;
        write
            .delete::<queue_report::Entity>()
            .where_eq(queue_report::Column::ClusterId, cluster)
            .where_not_in(queue_report::Column::AccountId, self.queue.keys().copied())
            .run()
            .await?;
        self.survey.save(&write, cluster).await?;
        write
            .update::<cluster::Entity>()
            .where_eq(cluster::Column::Id, cluster)
            .set(cluster::Column::SyncedAt, write.now)
            .set(cluster::Column::HeardAt, write.now)
            .run()
            .await?;
        write.commit().await
    }
}
