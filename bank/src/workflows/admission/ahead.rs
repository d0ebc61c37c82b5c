//! Whether an account can pay for cores at a time to come.

use bursar_domain::access::Scope;
use bursar_domain::admission::{Decision, Request};
use bursar_domain::books::Hold;
use bursar_domain::{Amount, Currency, Name, Period, PersonId};
use bursar_macros::boxed;

use super::loading;
use crate::books::allocations;
use crate::books::ledger::{self, View};
use crate::directory::accounts::Account;
use crate::directory::clusters::Cluster;
use crate::workflows::submissions::Resources;
use crate::{Error, Read, Result};

pub(crate) struct Booking<'a> {
    pub account: &'a Account,
    pub person: (PersonId, Name),
    pub period: Period,
    /// Each part is a cluster and the cores that are wanted on it.
    pub parts: &'a [(Cluster, i64)],
    pub queue: Option<&'a str>,
}

/// Returns the amounts to hold for each part, or an error that says why the account cannot pay. The funds must be
/// there at the start, and the hold must not overdraw them meanwhile.
#[boxed]
pub(crate) async fn cost_ahead(
    read: &Read,
    Booking { account, person, period, parts, queue }: &Booking<'_>,
) -> Result<Vec<Vec<(Currency, Amount)>>> {
    let mut then = ledger::position(read, std::slice::from_ref(account), View::at(period.start))
        .await?
        .wallets
        .remove(&account.id)
        .unwrap_or_default();
    // What would roll over can still be spent where it is.
    let stored = allocations::pots(read, &Scope::Accounts([account.id].into())).await?;
    for pot in then.pots.iter_mut().filter(|pot| pot.allocation.kind.parent().is_some()) {
        let now = stored.iter().find(|own| own.allocation.id == pot.allocation.id);
        pot.remaining = now.map_or(pot.remaining, |now| now.remaining.min(pot.remaining));
    }
    let (name, day, mut costs, mut earlier): (Name, _, _, Vec<Hold>) =
        (account.name.parse()?, read.calendar().start_of_day_at(period.start), Vec::new(), Vec::new());
    for (cluster, cores) in *parts {
        let (mut admitter, resources) = (
            loading::load_admitter(read, cluster, &[&person.1]).await?,
            Resources { cores: *cores, queue: queue.map(str::to_owned), ..Resources::default() },
        );
        // Other accounts are no alternative here, and the requester may not see them.
        admitter.narrow_to(&Scope::Accounts([account.id].into()));
        let request = Request {
            other_parts: Vec::new(),
            user: &person.1,
            account: Some(&name),
            job: resources.job(period.start, period.seconds()),
        };
        let live = admitter.payers.get(&account.id).map(|payer| payer.wallet.clone());
        let is_same_money = |wallet: &bursar_domain::books::Wallet| {
            wallet
                .pots
                .iter()
                .any(|pot| pot.allocation.in_force(read.now) && pot.allocation.in_force(period.start))
        };
        // Jobs in the reservation wait for the terms of use, but booking it does not.
        admitter.users.values_mut().for_each(|user| user.awaits_terms = false);
        let (mut cost, allowances) = (Vec::new(), admitter.allowances.clone());
        for wallet in live.filter(is_same_money).into_iter().chain([then.clone()]) {
            admitter.payers.entry(account.id).and_modify(|payer| payer.wallet = wallet);
            admitter.allowances.clone_from(&allowances);
            earlier.iter().try_for_each(|hold| admitter.add_hold(account.id, person.0, hold.clone()))?;
            let answer = admitter.consider(&request)?;
            if answer.decision != Decision::Run {
                let short = answer
                    .shortfall
                    .iter()
                    .map(|(currency, amount)| format!("{} {currency}", amount.in_units()))
                    .collect::<Vec<_>>();
                return Err(Error::Conflict(match short.is_empty() {
                    true => answer.reason,
                    false => format!(
                        "the reservation is beyond the funds of {name}, or its PI's cap, for that day \
                            on {}, by {}",
                        cluster.name,
                        short.join(" and ")
                    ),
                }));
            }
            cost = answer.cost;
        }
        earlier.extend(cost.iter().cloned().map(|(currency, amount)| Hold {
            cluster: cluster.id,
            currency,
            day,
            amount,
        }));
        costs.push(cost);
    }
    Ok(costs)
}
