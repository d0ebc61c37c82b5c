//! Loads all that deciding on some users' jobs needs, in a fixed number of queries.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_domain::access::{Role, Scope};
use bursar_domain::admission::caps::{Allowance, Cap, allowances};
use bursar_domain::admission::{Admitter, Payer, User};
use bursar_domain::books::Wallet;
use bursar_domain::{AccountId, Amount, Instant, Name, PersonId};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

use crate::books::{billable, ledger, prepaid, rates, usage};
use crate::directory::accounts::{self, Account};
use crate::directory::clusters::{self, Cluster};
use crate::store::db::Sql;
use crate::store::entities::member;
use crate::tables::sheet;
use crate::workflows::submissions;
use crate::{Read, Result, Write};

/// A row has the username key that was asked for, the key of the person whom it means, their id, their default
/// account, and one of their accounts.
type Membership = (String, String, PersonId, Option<AccountId>, AccountId);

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
        let accounts = memberships(write, &usernames).await?.iter().map(|membership| membership.4).collect();
        ledger::post_closings_of(write, accounts).await?;
    }
    let prepaid =
        prepaid::prepaid(write, jobs.iter().filter_map(|job| job.resources.reservation).collect()).await?;
    Ok(Admitter {
        prepaid,
        ..load_since(write, cluster, &usernames, write.calendar().start_of_day_at(since)).await?
    })
}

async fn memberships(read: &Read, usernames: &[&Name]) -> Result<Vec<Membership>> {
    let memberships = sql!(
        "SELECT n.name_key, p.name_key, p.id, p.default_account_id, a.id FROM people n
         JOIN people p ON p.centre_id = n.centre_id AND p.id = COALESCE(n.merged_into_id, n.id)
         JOIN members m ON m.centre_id = p.centre_id AND m.person_id = p.id
         JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
         WHERE n.centre_id = ? AND n.name_key IN ? AND NOT p.is_removed",
        read.centre.id,
        Sql::texts(usernames.iter().map(|name| name.key()).collect::<HashSet<_>>())
    );
    memberships.values(read.db()).await
}

/// Returns the users by the key that was asked for, each user's own key, and their accounts.
async fn users_and_accounts(
    read: &Read,
    usernames: &[&Name],
) -> Result<(HashMap<String, User>, HashMap<PersonId, String>, Vec<Account>)> {
    let mut memberships = memberships(read, usernames).await?;
    memberships.sort_unstable();
    let scope = Scope::Accounts(memberships.iter().map(|membership| membership.4).collect());
    let (mut users, mut own_keys) = (HashMap::new(), HashMap::new());
    for (key, own_key, id, default_account, account) in memberships {
        own_keys.insert(id, own_key);
        users.entry(key).or_insert(User { id, default_account, accounts: Vec::new() }).accounts.push(account);
    }
    Ok((users, own_keys, accounts::within(read, &scope).await?))
}

/// Returns the caps that apply to the actor now, each with the funds that are reserved under it.
#[use_case]
pub async fn own_caps(read: &Read) -> Result<Vec<(Allowance, Amount)>> {
    let username: Option<Name> = read.person().and_then(|person| person.username.parse().ok());
    let (users, own_keys, accounts) = users_and_accounts(read, &Vec::from_iter(&username)).await?;
    if accounts.iter().all(|account| account.caps.is_empty()) {
        return Ok(Vec::new());
    }
    let wallets = ledger::live_wallets(read, &accounts).await?;
    let with_reserved = |cap: Allowance| {
        let reserved = cap.reserved(cap.accounts.iter().flat_map(|account| &wallets[account].holds))?;
        Ok((cap, reserved))
    };
    load_allowances(read, &users, &own_keys, &accounts, &wallets)
        .await?
        .into_iter()
        .map(with_reserved)
        .collect()
}

#[boxed]
pub(crate) async fn load_admitter(read: &Read, cluster: &Cluster, usernames: &[&Name]) -> Result<Admitter> {
    load_since(read, cluster, usernames, Instant::EARLIEST).await
}

#[boxed]
async fn load_since(read: &Read, cluster: &Cluster, usernames: &[&Name], since: Instant) -> Result<Admitter> {
    let (users, own_keys, accounts) = users_and_accounts(read, usernames).await?;
    let mut aliases = accounts::aliases(read, &accounts::scope_over(&accounts)).await?;
    let mut wallets = ledger::live_wallets_since(read, &accounts, since).await?;
    let allowances = load_allowances(read, &users, &own_keys, &accounts, &wallets).await?;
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
        is_money: sheet::is_money,
        queues: clusters::queues(read, cluster.id).await?,
        payers: accounts.into_iter().map(payer).collect(),
        users,
        allowances,
        prepaid: Vec::new(),
    })
}

/// Loading allowances costs one more query for each capped project and period.
async fn load_allowances(
    read: &Read,
    users: &HashMap<String, User>,
    usernames: &HashMap<PersonId, String>,
    accounts: &[Account],
    wallets: &BTreeMap<AccountId, Wallet>,
) -> Result<Vec<Allowance>> {
    let mut all = Vec::new();
    for main in accounts.iter().filter(|account| !account.caps.is_empty() && !account.is_high_priority) {
        let own: Vec<AccountId> =
            accounts.iter().filter(|each| each.project_id == main.project_id).map(|each| each.id).collect();
        let pots: Vec<_> = own.iter().flat_map(|account| &wallets[account].pots).collect();
        let (mut spending, mut teachers) = (HashMap::new(), Vec::new());
        if main.is_class && main.has_cap_for_all() {
            let members =
                read.select::<member::Entity>().where_eq(member::Column::ProjectId, main.project_id);
            teachers = members
                .filter(member::Column::Role.ne(Role::Member))
                .values([member::Column::PersonId])
                .await?;
        }
        // In a class, the cap for everyone is for the students.
        let personal: Vec<Cap> = main.caps.iter().filter(|cap| cap.member.is_some()).cloned().collect();
        for user in users.values().filter(|user| user.accounts.contains(&main.id)) {
            let caps = if teachers.contains(&user.id) { &personal } else { &main.caps };
            for allowance in allowances(caps, user.id, &own, &pots, read.now, read.calendar())? {
                let key = (allowance.currency.clone(), allowance.period.start, allowance.period.end);
                if !spending.contains_key(&key) {
                    let scope = Scope::Accounts(own.iter().copied().collect());
                    spending.insert(
                        key.clone(),
                        usage::charged_by_user(read, &scope, &allowance.currency, allowance.period).await?,
                    );
                }
                all.push(Allowance {
                    charged: spending[&key].get(&usernames[&user.id]).copied().unwrap_or_default(),
                    ..allowance
                });
            }
        }
    }
    Ok(all)
}
