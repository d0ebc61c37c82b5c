//! Loads the caps and brakes that bear on some members, with what is charged and reserved under each. The cost depends on how
//! many members are asked about, and not on the size of their projects.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_domain::access::Role;
use bursar_domain::admission::brake;
use bursar_domain::admission::caps::{Allowance, Cap, allowances};
use bursar_domain::books::Wallet;
use bursar_domain::{AccountId, PersonId, ProjectId};
use bursar_macros::boxed;

use crate::books::holds;
use crate::books::tallies::{CapPeriod, Tallies};
use crate::directory::accounts::Account;
use crate::directory::projects;
use crate::{Read, Result};

/// One account of a person who was asked about.
#[derive(sea_orm::FromQueryResult)]
pub(super) struct Membership {
    /// The key of the username that was asked for, which may be a former one.
    pub asked: String,
    pub person: PersonId,
    pub default_account: Option<AccountId>,
    pub account: AccountId,
    pub role: Role,
    /// Whether the person has a cap of their own in any project.
    pub has_own_caps: bool,
    pub awaits_terms: bool,
}

pub(super) fn may_be_capped(memberships: &[Membership], accounts: &[Account]) -> bool {
    memberships.iter().any(|membership| membership.has_own_caps)
        || accounts.iter().any(|account| account.has_cap_for_all() || account.brake_percent.is_some())
}

#[boxed]
pub(super) async fn load(
    read: &Read,
    memberships: &[Membership],
    accounts: &[Account],
    wallets: &BTreeMap<AccountId, Wallet>,
    tallies: &mut Tallies,
) -> Result<HashMap<PersonId, Vec<Allowance>>> {
    if !may_be_capped(memberships, accounts) {
        return Ok(HashMap::new());
    }
    let mut all = unused(read, memberships, accounts, wallets).await?;
    let periods_of = |cap: &Allowance| {
        Vec::from_iter(cap.accounts.iter().map(|account| CapPeriod::new(*account, &cap.currency, cap.period)))
    };
    let (periods, people) =
        (all.values().flatten().flat_map(periods_of).collect(), Vec::from_iter(all.keys().copied()));
    let charged = tallies.charged(read, periods, people.clone()).await?;
    let held = holds::of_people(read, people).await?;
    for cap in all.values_mut().flatten() {
        for (account, period) in cap.accounts.clone().into_iter().zip(periods_of(cap)) {
            cap.charged =
                cap.charged.plus(charged.get(&(period, cap.person)).copied().unwrap_or_default())?;
            for hold in held.get(&(cap.person, account)).into_iter().flatten() {
                cap.add_hold(account, hold)?;
            }
        }
    }
    Ok(all)
}

/// Works out each member's caps, with nothing charged or reserved yet.
async fn unused(
    read: &Read,
    memberships: &[Membership],
    accounts: &[Account],
    wallets: &BTreeMap<AccountId, Wallet>,
) -> Result<HashMap<PersonId, Vec<Allowance>>> {
    let with_own_caps = memberships.iter().filter(|each| each.has_own_caps).map(|each| each.person).collect();
    let own_caps = projects::caps_of_people(read, with_own_caps).await?;
    let has_brake = accounts.iter().any(|account| account.brake_percent.is_some());
    let lifted =
        projects::lifted(read, memberships.iter().filter(|_| has_brake).map(|each| each.person).collect())
            .await?;
    let mut of_project: HashMap<Option<ProjectId>, Vec<AccountId>> = HashMap::new();
    accounts.iter().for_each(|account| of_project.entry(account.project_id).or_default().push(account.id));
    let mains: HashMap<AccountId, &Account> =
        accounts.iter().filter(|account| account.is_main()).map(|account| (account.id, account)).collect();
    let (mut all, mut seen) = (HashMap::<PersonId, Vec<Allowance>>::new(), HashSet::new());
    // A person who was asked about under two usernames has each membership twice.
    for membership in memberships.iter().filter(|each| seen.insert((each.person, each.account))) {
        let Some(main) = mains.get(&membership.account) else { continue };
        // In a class, the cap for everyone is for the students.
        let for_all = main.caps_for_all.iter().filter(|_| !main.is_class || membership.role == Role::Member);
        let own = main.project_id.and_then(|project| own_caps.get(&(membership.person, project)));
        let caps: Vec<Cap> = for_all.chain(own.into_iter().flatten()).cloned().collect();
        // Those who would be asked need not ask.
        let is_exempt = membership.role.leads_project()
            || main.project_id.is_some_and(|project| lifted.contains(&(membership.person, project)));
        let percent = main.brake_percent.filter(|_| !is_exempt);
        if !caps.is_empty() || percent.is_some() {
            let accounts = &of_project[&main.project_id];
            let pots: Vec<_> = accounts.iter().flat_map(|account| &wallets[account].pots).collect();
            let (person, own) = (membership.person, all.entry(membership.person).or_default());
            own.extend(allowances(&caps, person, accounts, &pots, read.now, read.calendar())?);
            if let Some(percent) = percent {
                own.extend(brake::allowances_under(
                    percent,
                    person,
                    accounts,
                    &pots,
                    read.now,
                    read.calendar(),
                )?);
            }
        }
    }
    Ok(all)
}
