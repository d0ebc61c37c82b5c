//! An explanation of an account's funding: what it has, and what happens to it next.

use std::collections::BTreeMap;

use bursar_domain::access::Scope;
use bursar_domain::admission::caps::{Cap, Limit, Per};
use bursar_domain::books::recurring::Every;
use bursar_domain::books::{AtEnd, Funds, Kind, Pot, Size, Wallet};
use bursar_domain::{Amount, Currency, Instant, Usage};
use bursar_macros::use_case;

use crate::books::{allocations, funding, ledger, usage};
use crate::directory::accounts::{self, Account};
use crate::directory::{clusters, people, projects};
use crate::reports::names;
use crate::{Error, Read, Result};

/// One account's funding now.
pub struct Explanation {
    pub account: Account,
    /// The funds that a job could use, by currency. They are split by cluster only if the clusters differ.
    pub funds: Vec<(Currency, Option<String>, Funds)>,
    /// The current and future allocations.
    pub allocations: Vec<(Pot, AllocationDetails)>,
    /// Each cap has its member's name, or `None` if it applies to all other members.
    pub caps: Vec<(Option<String>, Currency, Limit, Per)>,
}

pub enum AllocationDetails {
    Grant {
        clusters: Vec<String>,
    },
    /// `next` is when the following period begins, and what it brings.
    Recurring {
        every: Every,
        next: Option<(Instant, Size)>,
        clusters: Vec<String>,
    },
    Part {
        budget: String,
        at_end: AtEnd,
    },
    Budget {
        parts: usize,
        free: Amount,
        returns_to: Option<String>,
    },
    Quarter {
        hardware: bursar_domain::books::Hardware,
        next_allotment: Option<Amount>,
    },
    HighPriority {
        next_top_up: Option<(Instant, Amount)>,
        carried_in: Amount,
    },
    Recharging {
        half_life_seconds: i64,
        members: Vec<RecentUse>,
    },
}

pub struct RecentUse {
    pub username: String,
    /// The member's full name, or else their username.
    pub name: String,
    pub recent: Amount,
    pub this_quarter: Usage,
}

#[use_case]
pub async fn explain(read: &Read, account: &Account) -> Result<Explanation> {
    let wallet = ledger::wallet_now(read, account).await?;
    let all_clusters = clusters::all(read).await?;
    let mut funds = Vec::new();
    for currency in wallet.currencies() {
        let on = |cluster| wallet.funds(currency, cluster, read.now).map(Option::unwrap_or_default);
        let anywhere = on(None)?;
        let by_cluster = all_clusters
            .iter()
            .map(|cluster| Ok((currency.clone(), Some(cluster.name.clone()), on(Some(cluster.id))?)));
        let by_cluster: Vec<_> = by_cluster.collect::<Result<_>>()?;
        if by_cluster.iter().all(|(_, _, funds)| *funds == anywhere) {
            funds.push((currency.clone(), None, anywhere));
        } else {
            funds.extend(by_cluster);
        }
    }
    let mut allocations = Vec::new();
    for pot in wallet
        .pots
        .iter()
        .filter(|pot| !pot.allocation.is_cancelled() && pot.allocation.period.end > read.now)
    {
        // A recurring allocation's next period is told with the current one.
        let follows = |(earlier, _): &(Pot, _)| earlier.allocation.kind == pot.allocation.kind;
        if pot.allocation.kind.is_recurring() && allocations.iter().any(follows) {
            continue;
        }
        allocations.push((pot.clone(), outline(read, account, &wallet, pot, &all_clusters).await?));
    }
    let mut caps = Vec::new();
    let is_seen = |cap: &&Cap| {
        !account.is_high_priority && cap.member.is_none_or(|id| read.sees_use_of(id, account.id))
    };
    let all_caps = projects::caps_of(read, account).await?;
    let people =
        people::by_ids(read, all_caps.iter().filter(is_seen).filter_map(|cap| cap.member).collect()).await?;
    for cap in all_caps.iter().filter(is_seen) {
        let member = cap.member.and_then(|id| people.get(&id)).map(|person| person.display_name().to_owned());
        caps.extend(cap.limit.map(|limit| (member, cap.currency.clone(), limit, cap.per)));
    }
    Ok(Explanation { account: account.clone(), funds, allocations, caps })
}

async fn outline(
    read: &Read,
    account: &Account,
    wallet: &Wallet,
    pot: &Pot,
    all_clusters: &[clusters::Cluster],
) -> Result<AllocationDetails> {
    let (allocation, calendar, policy) = (&pot.allocation, read.calendar(), &read.centre.policy);
    let at = read.now.max(allocation.period.start);
    let budget = match allocation.kind.parent() {
        Some(parent) => {
            let owner = Scope::Accounts(
                allocations::with_id(read, parent).await?.into_iter().map(|parent| parent.account).collect(),
            );
            accounts::within(read, &owner).await?.pop().map(|department| department.name)
        }
        None => None,
    };
    let budget = match budget {
        Some(name) => Some(names::of_committees(read).await?.remove(&name).unwrap_or(name)),
        None => None,
    };
    if account.holder.passes_funds_on() {
        let free = funding::free_to_pass_on(read, allocation, at, &[].into()).await?.unwrap_or(
            allocation.amount.minus(pot.spent)?.min(if at > read.now {
                allocation.amount
            } else {
                pot.remaining
            }),
        );
        return Ok(AllocationDetails::Budget {
            parts: funding::parts_of(read, allocation.id).await?.len(),
            free,
            returns_to: budget,
        });
    }
    Ok(match (allocation.kind, &wallet.terms.pair) {
        (Kind::Part { at_end, .. }, _) => {
            AllocationDetails::Part { budget: budget.unwrap_or_default(), at_end }
        }
        (Kind::Quarter, Some(pair)) => {
            let next = pair.allotment(calendar.quarter_of(at).next(), calendar, policy)?;
            AllocationDetails::Quarter {
                hardware: pair.hardware_at(at),
                next_allotment: Some(next).filter(|next| *next > Amount::ZERO),
            }
        }
        (Kind::HighPriority, Some(pair)) => {
            let next = pair.top_ups(read.now.plus_seconds(1), calendar).next();
            let share = |at| Ok::<_, Error>((at, pair.month_share(calendar.month_of(at), calendar, policy)?));
            let carried_in =
                ledger::carried_into(read, pair, calendar.quarter(calendar.quarter_of(read.now))).await?;
            AllocationDetails::HighPriority { next_top_up: next.map(share).transpose()?, carried_in }
        }
        (Kind::Recharging { half_life_seconds }, _) if !allocation.in_force(read.now) => {
            AllocationDetails::Recharging { half_life_seconds, members: Vec::new() }
        }
        (Kind::Recharging { half_life_seconds }, _) => {
            let recent = ledger::recent_usage(read, allocation, &wallet.pots, read.now).await?;
            let quarter = calendar.quarter(calendar.quarter_of(read.now));
            let mut members: BTreeMap<String, RecentUse> = BTreeMap::new();
            let blank = |username: &String| RecentUse {
                username: username.clone(),
                name: username.clone(),
                recent: Amount::ZERO,
                this_quarter: Usage::default(),
            };
            for spender in usage::spenders(read, &Scope::Accounts([account.id].into()), quarter).await? {
                members.entry(spender.username).or_insert_with_key(blank).this_quarter = spender.usage;
            }
            let mut people = people::by_ids(read, recent.keys().copied().collect()).await?;
            for (person, amount) in
                recent.into_iter().filter(|(person, _)| read.sees_use_of(*person, account.id))
            {
                if let Some(person) = people.remove(&person) {
                    members.entry(person.username).or_insert_with_key(blank).recent = amount;
                }
            }
            for (username, name) in names::of_people(read, members.keys().cloned().collect()).await? {
                members.entry(username).and_modify(|member| member.name = name);
            }
            let mut members: Vec<RecentUse> = members.into_values().collect();
            members.sort_by_key(|member| std::cmp::Reverse(member.recent));
            AllocationDetails::Recharging { half_life_seconds, members }
        }
        _ => {
            let limited_to = all_clusters.iter().filter(|cluster| allocation.clusters.contains(&cluster.id));
            let clusters = limited_to.map(|cluster| cluster.name.clone()).collect();
            match read
                .centre
                .recurring
                .iter()
                .find(|rule| allocation.kind == Kind::Recurring { rule: rule.id })
            {
                Some(rule) => {
                    let mut all = wallet
                        .pots
                        .iter()
                        .map(|pot| &pot.allocation)
                        .filter(|each| each.kind == allocation.kind && !each.is_cancelled());
                    let next =
                        all.find(|each| each.period.start > at).map(|next| (next.period.start, next.size()));
                    AllocationDetails::Recurring { every: rule.cycle.every, next, clusters }
                }
                None => AllocationDetails::Grant { clusters },
            }
        }
    })
}
