//! What a scheduler is to set for each account that can run jobs.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::admission::{Admitter, Minutes, Mode};
use bursar_domain::priority::Factors;
use bursar_domain::{AccountId, Amount, Name};

use super::judging::Demand;
use crate::directory::accounts;
use crate::directory::clusters::scheduler_accounts::Inventory;
use crate::workflows::scheduling;
use crate::{Read, Result};

pub struct AccountSettings {
    pub name: String,
    pub former_names: Vec<String>,
    pub is_high_priority: bool,
    /// The account's shares are the SU that it has been given.
    pub shares: i64,
    pub fair_share: f64,
    /// The minutes that the account's funds allow beyond its held jobs.
    pub minutes: Minutes,
    pub members: Vec<Association>,
}

pub struct Association {
    pub username: String,
    pub is_default: bool,
    pub minutes: Minutes,
}

/// A project's account, under those of its names that are Bursar's to use in the scheduler.
pub(super) struct ManagedAccount {
    pub id: AccountId,
    pub name: String,
    former_names: Vec<String>,
    is_high_priority: bool,
}

impl ManagedAccount {
    pub(super) fn keys(&self) -> impl Iterator<Item = String> {
        self.former_names.iter().chain([&self.name]).map(|name| Name::key_of(name))
    }
}

/// A scheduler that gives no inventory has no accounts of its own, so it gets all of Bursar's.
pub(super) async fn managed_accounts(
    read: &Read,
    mode: Mode,
    mut inventory: Option<&mut Inventory>,
) -> Result<Vec<ManagedAccount>> {
    let (mut aliases, mut managed) = (accounts::aliases(read, &Scope::WholeCentre).await?, Vec::new());
    for account in accounts::within(read, &Scope::WholeCentre)
        .await?
        .into_iter()
        .filter(|account| account.project_id.is_some())
    {
        let (mut name, mut former_names) = (account.name, aliases.remove(&account.id).unwrap_or_default());
        if let Some(inventory) = &mut inventory {
            former_names.retain(|former| inventory.is_managed(former));
            if inventory.is_free(&name) {
                // An agent that only observes makes no account.
                if mode != Mode::Observe {
                    inventory.claim(&name);
                }
            } else if !inventory.is_managed(&name) {
                let Some(former) = former_names.pop() else { continue };
                name = former;
            }
        }
        managed.push(ManagedAccount {
            id: account.id,
            name,
            former_names,
            is_high_priority: account.is_high_priority,
        });
    }
    Ok(managed)
}

pub(super) fn of(
    read: &Read,
    admitter: &Admitter,
    usernames: &[Name],
    managed: Vec<ManagedAccount>,
    demand: &Demand,
    factors: impl Fn(AccountId) -> Factors,
) -> Result<Vec<AccountSettings>> {
    let (caps, mut members) =
        (admitter.minutes_under_caps(read.now)?, HashMap::<AccountId, Vec<Association>>::new());
    for (username, user) in usernames.iter().filter_map(|name| Some((name, admitter.users.get(&name.key())?)))
    {
        let default_project =
            user.default_account.and_then(|account| admitter.payers.get(&account)).map(|payer| payer.project);
        for (account, payer) in user.accounts.iter().map(|account| (*account, &admitter.payers[account])) {
            let least = demand.accounts.get(&account).map_or([0; 2], |own| own.largest(Some(user.id)));
            members.entry(account).or_default().push(Association {
                username: username.to_string(),
                is_default: default_project == Some(payer.project) && !payer.is_high_priority,
                minutes: caps
                    .get(&(account, user.id))
                    .map(|minutes| minutes.admitting(least))
                    .unwrap_or_default(),
            });
        }
    }
    let settings = |ManagedAccount { id, name, former_names, is_high_priority }| {
        let demand = demand.accounts.get(&id);
        let minutes =
            admitter.minutes_of(id, read.now)?.admitting(demand.map_or([0; 2], |own| own.largest(None)));
        let given = admitter
            .payers
            .get(&id)
            .map(|payer| scheduling::shares_given(read, &payer.wallet, Some(admitter.cluster), read.now));
        Ok(AccountSettings {
            name,
            former_names,
            is_high_priority,
            shares: given.transpose()?.unwrap_or_default().steps() / Amount::STEPS_PER_UNIT,
            fair_share: factors(id).fair_share,
            minutes: Minutes { billing: minutes.billing.or_else(|| demand?.limit()), ..minutes },
            members: members.remove(&id).unwrap_or_default(),
        })
    };
    managed.into_iter().map(settings).collect()
}
