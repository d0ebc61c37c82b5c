//! Loads all that deciding on some users' jobs needs, in a fixed number of queries.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_domain::access::Scope;
use bursar_domain::admission::caps::Allowance;
use bursar_domain::admission::{Admitter, Payer, User};
use bursar_domain::{AccountId, Instant, Name};
use bursar_macros::{boxed, use_case};

use super::allowances::{self, Membership};
use crate::books::tallies::Tallies;
use crate::books::{billable, ledger, prepaid, rates, waiting};
use crate::directory::accounts::{self, Account};
use crate::directory::clusters::{self, Cluster};
use crate::store::db::Sql;
use crate::tables::sheet;
use crate::workflows::submissions;
use crate::{Read, Result, Write};

/// Loads the admitter for a batch of jobs. It first posts the closings of their users' accounts, so that it need
/// not wait for the rest of the centre's. No job starts before `since`.
#[boxed]
pub(super) async fn for_jobs(
    write: &Write,
    cluster: &Cluster,
    jobs: &[&submissions::Submission],
    since: Instant,
) -> Result<Admitter> {
    let usernames: Vec<&Name> = jobs.iter().map(|job| &job.user).collect();
    if ledger::has_closing_due(write).await? {
        let accounts =
            memberships(write, &usernames).await?.iter().map(|membership| membership.account).collect();
        ledger::post_closings_of(write, accounts).await?;
    }
    let prepaid =
        prepaid::prepaid(write, jobs.iter().filter_map(|job| job.resources.reservation).collect()).await?;
    let (since, mut tallies) = (write.calendar().start_of_day_at(since), Tallies::default());
    let admitter = load_since(write, cluster, &usernames, since, &mut tallies).await?;
    tallies.save(write).await?;
    Ok(Admitter { prepaid, ..admitter })
}

/// Lets a check warn of jobs that cost more together than their account has.
#[boxed]
pub(super) async fn add_waiting(read: &Read, admitter: &mut Admitter) -> Result<()> {
    let scope = Scope::Accounts(admitter.payers.keys().copied().collect());
    for each in waiting::waiting(read, &scope, read.now).await? {
        let sum = admitter.waiting.entry((each.account, each.currency)).or_default();
        *sum = sum.saturating_plus(each.amount);
    }
    Ok(())
}

async fn memberships(read: &Read, usernames: &[&Name]) -> Result<Vec<Membership>> {
    let memberships = sql!(
        "SELECT n.name_key AS asked, p.id AS person, p.default_account_id AS default_account, a.id AS account, m.role, EXISTS (
            SELECT 1 FROM member_caps c WHERE c.centre_id = m.centre_id AND c.person_id = m.person_id) AS has_own_caps,
            EXISTS (SELECT 1 FROM terms_of_use t WHERE t.centre_id = p.centre_id AND NOT t.is_withdrawn AND t.required_from <= ?
                AND NOT EXISTS (SELECT 1 FROM acceptances x WHERE x.centre_id = p.centre_id AND x.person_id = p.id
                    AND x.terms_id >= t.id AND x.accepted_at IS NOT NULL)) AS awaits_terms
         FROM people n
         JOIN people p ON p.centre_id = n.centre_id AND p.id = COALESCE(n.merged_into_id, n.id)
         JOIN members m ON m.centre_id = p.centre_id AND m.person_id = p.id
         JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
         WHERE n.centre_id = ? AND n.name_key IN ? AND NOT p.is_removed", read.now, read.centre.id,
        Sql::texts(usernames.iter().map(|name| name.key()).collect::<HashSet<_>>())
    );
    let mut memberships: Vec<Membership> = memberships.rows(read.db()).await?;
    memberships.sort_unstable_by_key(|membership| membership.account);
    Ok(memberships)
}

async fn accounts_of(read: &Read, memberships: &[Membership]) -> Result<Vec<Account>> {
    accounts::within(
        read,
        &Scope::Accounts(memberships.iter().map(|membership| membership.account).collect()),
    )
    .await
}

/// Returns the caps and weekly limits that apply to the actor now.
#[use_case]
pub async fn own_caps(read: &Read) -> Result<Vec<Allowance>> {
    allowances_of(read, read.person().map(|person| person.username.as_str()).into_iter().collect()).await
}

/// Returns the caps and weekly limits that apply to some people now, whatever the actor's scope.
#[boxed]
pub(crate) async fn allowances_of(read: &Read, usernames: Vec<&str>) -> Result<Vec<Allowance>> {
    let usernames: Vec<Name> = usernames.into_iter().filter_map(|name| name.parse().ok()).collect();
    let memberships = memberships(read, &Vec::from_iter(&usernames)).await?;
    let (accounts, mut tallies) = (accounts_of(read, &memberships).await?, Tallies::default());
    if !allowances::may_be_capped(&memberships, &accounts) {
        return Ok(Vec::new());
    }
    let wallets = ledger::live_wallets_since(read, &accounts, Instant::EARLIEST, &mut tallies).await?;
    let caps = allowances::load(read, &memberships, &accounts, &wallets, &mut tallies).await?;
    Ok(caps.into_values().flatten().collect())
}

#[boxed]
pub(crate) async fn load_admitter(read: &Read, cluster: &Cluster, usernames: &[&Name]) -> Result<Admitter> {
    load_since(read, cluster, usernames, Instant::EARLIEST, &mut Tallies::default()).await
}

#[boxed]
async fn load_since(
    read: &Read,
    cluster: &Cluster,
    usernames: &[&Name],
    since: Instant,
    tallies: &mut Tallies,
) -> Result<Admitter> {
    let memberships = memberships(read, usernames).await?;
    let accounts = accounts_of(read, &memberships).await?;
    let mut aliases = accounts::aliases(read, &accounts::scope_over(&accounts)).await?;
    let mut wallets = ledger::live_wallets_since(read, &accounts, since, tallies).await?;
    let allowances = allowances::load(read, &memberships, &accounts, &wallets, tallies).await?;
    let mut users = HashMap::new();
    for Membership { asked, person, default_account, account, awaits_terms, .. } in memberships {
        users
            .entry(asked)
            .or_insert(User { id: person, default_account, accounts: Vec::new(), awaits_terms })
            .accounts
            .push(account);
    }
    let (month, mut billed) =
        (read.calendar().month_of(read.now), HashMap::<AccountId, BTreeMap<_, _>>::new());
    let limited: Vec<Account> =
        accounts.iter().filter(|each| each.terms.billing.monthly_limit.is_some()).cloned().collect();
    for ((account, money), amount) in billable::billed(read, &limited, read.calendar().month(month)).await? {
        billed.entry(account).or_default().insert((month, money), amount);
    }
    let payer = |Account { id, name, project_id, is_high_priority, is_closed, .. }| {
        (
            id,
            Payer {
                name,
                aliases: aliases.remove(&id).unwrap_or_default(),
                project: project_id,
                is_high_priority,
                is_closed,
                wallet: wallets.remove(&id).unwrap_or_default(),
                billed: billed.remove(&id).unwrap_or_default(),
            },
        )
    };
    Ok(Admitter {
        calendar: read.calendar().clone(),
        policy: read.centre.policy,
        cluster: cluster.id,
        rules: cluster.rules,
        tariff: rates::tariff(read, cluster.id).await?,
        gpu_types: cluster.gpu_types_on(read.today()),
        is_money: sheet::is_money,
        queues: clusters::queues(read, cluster.id).await?,
        payers: accounts.into_iter().map(payer).collect(),
        users,
        allowances,
        prepaid: Vec::new(),
        waiting: HashMap::new(),
    })
}
