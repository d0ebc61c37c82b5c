//! Evaluating alerts: what needs attention at an instant. An evaluation reads the books alone, and stores nothing.

use std::collections::HashMap;
use std::sync::Arc;

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::alerts::{self, Kind, ONE_MEMBER_CLEARS, Sign};
use bursar_domain::books::{Charge, Pot, Wallet};
use bursar_domain::forecast::Outlook;
use bursar_domain::{AccountId, Amount, Instant, Period, PersonId, Share};
use bursar_macros::{boxed, use_case};

use super::health::{Assessment, assess, available_in, week_so_far};
use super::{Absent, Crowd, Health, IdleJob, Stored, idle, queue, spending_by_user, storage};
use crate::books::billable::Meter;
use crate::books::ledger::Costing;
use crate::books::usage;
use crate::directory::accounts::{Account, Holder};
use crate::directory::clusters::scheduler_reports;
use crate::directory::people;
use crate::{CredentialKind, Read, Result};

/// With less time left than this, nobody else could use what is given back.
const TOO_LATE_SECONDS: i64 = 14 * Instant::DAY_SECONDS;

#[derive(Debug, Clone)]
pub struct Finding {
    pub kind: Kind,
    pub account: Option<Account>,
    /// The id and username of the member, or of the jobs' user.
    pub person: Option<(PersonId, String)>,
    /// The health of the funds that the finding is about, if they have a pace.
    pub health: Option<Arc<Health>>,
    pub about: About,
    pub(crate) sign: Sign,
    /// A quiet finding is not emailed for now, because it is planned, harmless, or outweighed by another.
    pub(crate) is_quiet: bool,
}

#[derive(Debug, Clone)]
pub enum About {
    Funds,
    /// A recharging share, and what is available of it.
    Share(Pot, Amount),
    /// What the member has spent this week, and since the funds began.
    Member([Amount; 2]),
    Ending(Pot),
    Queue(Crowd),
    /// The finding is about what a pay-as-you-go account is billed.
    Meter(Meter),
    /// How many waiting jobs can never start as they are, and the id of one.
    StuckJobs(i64, String),
    /// The jobs left cores or GPUs idle, as the kind says. The most wasteful comes first.
    IdleJobs(Vec<IdleJob>),
    /// The cluster's name, and when it was last heard from.
    Cluster(String, Instant),
    Storage(Arc<Stored>),
    /// A file system's name, and the last day on which it had a snapshot, if it ever had one.
    Filesystem(String, Option<Instant>),
    Missing(Absent),
}

impl Finding {
    pub(super) fn new(kind: Kind, sign: Sign, account: Option<&Account>, about: About) -> Self {
        Self { kind, sign, account: account.cloned(), person: None, health: None, about, is_quiet: false }
    }

    pub(super) fn of(kind: Kind, sign: Sign, health: &Arc<Health>) -> Self {
        let is_quiet = kind.can_be_planned() && health.planned_until.is_some();
        Self {
            health: Some(health.clone()),
            is_quiet,
            ..Self::new(kind, sign, Some(&health.account), About::Funds)
        }
    }

    pub(crate) fn is_active(&self) -> bool {
        self.sign != Sign::Lingers
    }

    pub(crate) fn topic(&self) -> String {
        let own = match (&self.about, &self.health) {
            (About::Share(pot, _) | About::Ending(pot), _) => pot.allocation.id.0.to_string(),
            (About::Cluster(name, _) | About::Filesystem(name, _), _) => name.clone(),
            (About::Missing(own), _) => own.filesystem.clone(),
            (About::Storage(own), _) => own.holding.topic(),
            (About::Meter(_), _) => String::new(),
            (_, Some(health)) => format!("{} {}", health.standing.currency, health.standing.span),
            _ => String::new(),
        };
        let (account, person) = (
            self.account.as_ref().map_or(0, |account| account.id.0),
            self.person.as_ref().map_or(0, |(id, _)| id.0),
        );
        format!("{} {account} {person} {own}", self.kind)
    }

    pub(crate) fn period(&self) -> Period {
        match (&self.about, &self.health) {
            (About::Ending(pot), _) => pot.allocation.period,
            (About::Storage(own), _) if self.kind == Kind::QuotaEnding => {
                own.holding.fall.map_or(Period::ALWAYS, |fall| fall.period)
            }
            (About::Meter(meter), _) if self.kind == Kind::MonthlyLimit => meter.month,
            (_, Some(health)) => health.standing.period,
            _ => Period::ALWAYS,
        }
    }
}

/// Evaluates the alerts of all that the actor may see, in order of account and urgency.
#[use_case]
pub async fn survey(read: &Read, at: Instant) -> Result<Vec<Finding>> {
    survey_within(read, &read.scope(), at).await
}

#[boxed]
pub(crate) async fn survey_within(read: &Read, scope: &Scope, at: Instant) -> Result<Vec<Finding>> {
    let (Assessment { health, wallets, running, meters, queued, .. }, mut findings) =
        (assess(read, scope, at, Costing::SoFar).await?, Vec::new());
    let health: Vec<Arc<Health>> =
        health.into_iter().filter(|health| !health.account.is_closed).map(Arc::new).collect();
    for health in &health {
        findings.extend(of_funds(health));
    }
    findings.extend(of_members(read, &health, at).await?);
    findings.extend(queue::findings(read, &health, &queued));
    let by_allocation: HashMap<_, _> =
        health.iter().flat_map(|each| each.standing.allocations.iter().map(move |id| (*id, each))).collect();
    for (account, wallet) in &wallets {
        if let Some(meter) = meters.get(&account.id).filter(|_| !account.is_closed) {
            let funds = wallet.pots.iter().filter_map(|pot| by_allocation.get(&pot.allocation.id));
            findings.extend(of_meter(
                read,
                account,
                meter,
                funds.copied().find(|health| health.meter.is_some()),
                at,
            ));
        }
        for mut finding in of_wallet(account, wallet, &running, at)? {
            if let About::Ending(pot) = &finding.about {
                finding.health = by_allocation.get(&pot.allocation.id).map(|health| Arc::clone(health));
                finding.is_quiet |= finding.health.as_ref().is_some_and(|health| {
                    matches!(health.forecast.outlook, Outlook::RunsOut { .. })
                        && health.standing.allocations.len() == 1
                });
            }
            findings.push(finding);
        }
    }
    findings.extend(stuck_jobs(read, scope, &wallets, at).await?);
    findings.extend(idle::findings(read, scope, &wallets, at).await?);
    findings.extend(storage::findings(read, scope, &wallets, at).await?);
    if *scope == Scope::WholeCentre {
        findings.extend(silent_clusters(read, at).await?);
    }
    findings.retain(|finding| {
        finding
            .account
            .as_ref()
            .zip(finding.person.as_ref())
            .is_none_or(|(account, (person, _))| read.sees_use_of(*person, account.id))
    });
    findings.sort_by_cached_key(|finding| {
        (finding.account.as_ref().map(|account| account.name.to_lowercase()), finding.kind)
    });
    Ok(findings)
}

fn of_funds(health: &Arc<Health>) -> Vec<Finding> {
    let standing = &health.standing;
    let [low, empty] =
        health.available.map_or([None; 2], |available| alerts::scarcity(available, standing.granted));
    // A month's share can be passed, so it does not run out.
    let forecast =
        alerts::forecast(&health.forecast).filter(|_| standing.span != bursar_domain::pace::Span::Month);
    // A busy month of a plan that fits the funds is no news to the PI who filed it.
    let fits =
        Amount::sum(standing.plan.iter().map(|(_, amount)| *amount)).is_ok_and(|all| all <= standing.granted);
    let is_as_planned = !standing.plan.is_empty() && fits && !health.is_ahead();
    let forecast = forecast.filter(|_| !is_as_planned);
    let is_used_up = standing.remaining <= Amount::ZERO && matches!(empty, Some(Sign::Active(_)));
    // Jobs do not wait for funds that are only the first to pay.
    let [low, empty] =
        [low, empty].map(|sign| sign.filter(|_| health.meter.is_none() && !health.is_unlimited));
    let forecast = forecast.filter(|_| !health.is_unlimited);
    let signs = [
        (Kind::Empty, empty),
        (Kind::Pace, alerts::pace(standing, health.margin)),
        (Kind::Forecast, forecast),
        (Kind::Low, low),
        (Kind::Unused, health.unused().filter(|_| health.expiring.is_some())),
    ];
    // A project that has given funds back, or lost them, is not told that it has spent them.
    let has_only_shrunk = health.spent_this_week == Amount::ZERO
        && health.expiring.as_ref().is_some_and(|pot| pot.granted() < pot.allocation.amount);
    let is_all_gone_unused = standing.span == bursar_domain::pace::Span::Allocation
        && [standing.granted, standing.spent] == [Amount::ZERO; 2];
    let finding = |(kind, sign): (Kind, Option<Sign>)| {
        let mut finding = Finding::of(kind, sign?, health);
        // Funds that are low because their time is nearly over have been used as they should.
        finding.is_quiet |= health.is_unlimited
            || (is_used_up && kind != Kind::Empty)
            || (kind == Kind::Pace && has_only_shrunk)
            || (kind == Kind::Empty && is_all_gone_unused)
            || (kind == Kind::Unused && standing.period.end.seconds_since(standing.at) < TOO_LATE_SECONDS)
            || (kind == Kind::Low
                && standing.lead() <= Share::default()
                && health.available == Some(standing.remaining));
        Some(finding)
    };
    signs.into_iter().filter_map(finding).collect()
}

fn of_meter(
    read: &Read,
    account: &Account,
    meter: &Meter,
    health: Option<&Arc<Health>>,
    at: Instant,
) -> Vec<Finding> {
    // A new month's bill begins at nothing, which is no news to a group that was being billed already.
    let billing =
        meter.is_used_up.then_some(if meter.billed > Amount::ZERO { Sign::Active(0) } else { Sign::Lingers });
    let signs = [
        (Kind::MonthlyLimit, meter.limit.and_then(|limit| alerts::monthly_limit(meter.committed(), limit))),
        (Kind::FundCodes, meter.gap.and_then(|gap| alerts::fund_codes(gap, at))),
        (Kind::Billing, billing),
    ];
    let finding = |(kind, sign): (Kind, Option<Sign>)| {
        let health = health.filter(|_| kind == Kind::Billing).cloned();
        Some(Finding { health, ..Finding::new(kind, sign?, Some(account), About::Meter(meter.clone())) })
    };
    let may_see = read.actor().may(Permission::ViewBilling, Target::Account(account.id));
    signs.into_iter().filter(|_| may_see).filter_map(finding).collect()
}

fn of_wallet(account: &Account, wallet: &Wallet, running: &[Charge], at: Instant) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for pot in wallet.pots.iter().filter(|pot| pot.allocation.in_force(at) && !account.is_closed) {
        if pot.allocation.kind.is_recharging() {
            let available = available_in(account.id, wallet, &pot.allocation.currency, running, at)?;
            for (kind, sign) in
                [Kind::Low, Kind::Empty].into_iter().zip(alerts::scarcity(available, pot.allocation.amount))
            {
                findings.extend(sign.map(|sign| {
                    Finding::new(kind, sign, Some(account), About::Share(pot.clone(), available))
                }));
            }
        } else if let Some(sign) = alerts::ending(pot.allocation.period, at).filter(|_| {
            pot.allocation.kind.is_one_time() || (pot.allocation.is_fixed() && pot.remaining > Amount::ZERO)
        }) {
            let finding = Finding::new(Kind::Ending, sign, Some(account), About::Ending(pot.clone()));
            findings.push(Finding {
                is_quiet: pot.remaining <= Amount::ZERO && !pot.allocation.is_unlimited,
                ..finding
            });
        }
    }
    Ok(findings)
}

async fn of_members(read: &Read, all: &[Arc<Health>], at: Instant) -> Result<Vec<Finding>> {
    let is_candidate = |health: &&Arc<Health>| {
        let share = Share::of(health.spent_this_week.steps(), health.standing.granted.steps());
        health.account.holder == Holder::Project
            && health.available.is_some()
            && share >= Some(ONE_MEMBER_CLEARS)
    };
    let (week, candidates): (_, Vec<&Arc<Health>>) =
        (week_so_far(read, at), all.iter().filter(is_candidate).collect());
    let weeks = spending_by_user(
        read,
        candidates.iter().map(|health| (&***health, week.overlap(health.standing.period).unwrap_or(week))),
    )
    .await?;
    let mut bursts = Vec::new();
    for (health, spenders) in candidates.into_iter().zip(weeks) {
        let all = Amount::sum(spenders.iter().map(|spender| spender.usage.charged))?;
        for spender in spenders {
            bursts.extend(
                alerts::member(
                    spender.usage.charged.min(health.spent_this_week),
                    all,
                    health.standing.granted,
                )
                .map(|sign| (health, spender, sign)),
            );
        }
    }
    let totals =
        spending_by_user(read, bursts.iter().map(|(health, ..)| (&***health, health.period_so_far())))
            .await?;
    let ids = people::ids_of(read, bursts.iter().map(|(_, spender, _)| spender.username.as_str())).await?;
    let finding =
        |((health, spender, sign), all): ((&Arc<Health>, usage::Spender, Sign), Vec<usage::Spender>)| {
            let in_all = all
                .iter()
                .find(|each| each.username == spender.username)
                .map_or(spender.usage.charged, |each| each.usage.charged);
            let person = Some((*ids.get(&spender.username)?, spender.username));
            let mut finding = Finding {
                person,
                about: About::Member([spender.usage.charged, in_all]),
                ..Finding::of(Kind::Member, sign, health)
            };
            finding.is_quiet |= health.standing.remaining <= Amount::ZERO;
            Some(finding)
        };
    Ok(bursts.into_iter().zip(totals).filter_map(finding).collect())
}

/// Returns one finding for each user and account that has waiting jobs which can never start.
async fn stuck_jobs(
    read: &Read,
    scope: &Scope,
    accounts: &[(Account, Wallet)],
    at: Instant,
) -> Result<Vec<Finding>> {
    let select = "SELECT q.account_id, q.person_id,
        (SELECT username FROM people p WHERE p.centre_id = q.centre_id AND p.id = q.person_id),
        CAST(SUM(q.stuck_jobs) AS BIGINT), MIN(q.stuck_job_id)";
    let query = sql!(select)
        .then(scheduler_reports::from_current_queues(read, at))
        .then(sql!("AND q.stuck_jobs > 0 AND q.first_submitted_at <= ?", at));
    let rows = query
        .within(scope, "q.account_id")
        .then(sql!("GROUP BY q.centre_id, 1, 2 ORDER BY 1, 2"))
        .values(read.db())
        .await?;
    let accounts: HashMap<AccountId, &Account> =
        accounts.iter().map(|(account, _)| (account.id, account)).collect();
    let finding = |(account, person, username, count, job_id): (AccountId, PersonId, String, i64, String)| {
        let finding = Finding::new(
            Kind::StuckJob,
            Sign::Active(0),
            Some(accounts.get(&account)?),
            About::StuckJobs(count, job_id),
        );
        Some(Finding { person: Some((person, username)), ..finding })
    };
    Ok(rows.into_iter().filter_map(finding).collect())
}

/// Only a cluster with a scheduler's token is expected to report.
#[boxed]
pub(crate) async fn silent_clusters(read: &Read, at: Instant) -> Result<Vec<Finding>> {
    let query = sql!(
        "SELECT c.name, MIN(t.created_at), c.heard_at,
                (SELECT MAX(h.started_at) FROM holds h WHERE h.centre_id = c.centre_id AND h.cluster_id = c.id)
         FROM clusters c JOIN credentials t ON t.centre_id = c.centre_id AND t.cluster_id = c.id
         WHERE c.centre_id = ? AND t.kind = ? AND t.expires_at > ? GROUP BY c.centre_id, c.id, c.name, c.heard_at",
        read.centre.id,
        CredentialKind::Scheduler,
        at
    );
    let finding = |(name, since, settled, held): (String, Instant, Option<Instant>, Option<Instant>)| {
        let heard = settled.max(held).map_or(since, |heard| heard.max(since));
        (at.seconds_since(heard) >= Instant::DAY_SECONDS)
            .then(|| Finding::new(Kind::Silent, Sign::Active(0), None, About::Cluster(name, heard)))
    };
    Ok(query.values(read.db()).await?.into_iter().filter_map(finding).collect())
}
