//! An account's funding in its own terms: what it has, and what happens to it next.

use std::collections::BTreeMap;

use bursar_domain::access::Scope;
use bursar_domain::admission::caps::{Cap, Limit, Per};
use bursar_domain::books::{AtEnd, EntryKind, Funds, Kind, Pot, Wallet, net_change};
use bursar_domain::{AllocationId, Amount, Currency, Instant, Usage};
use bursar_macros::use_case;

use crate::books::{allocations, funding, ledger, usage};
use crate::directory::accounts::{self, Account};
use crate::directory::{clusters, people};
use crate::tables::table::{self, Cell, Link, Table};
use crate::{Error, Read, Result, row};

/// One account's funding now.
pub struct Explanation {
    pub account: Account,
    /// What admission would use: by currency, and by cluster where that makes a difference.
    pub funds: Vec<(Currency, Option<String>, Funds)>,
    /// Each allocation that is in force or still to come.
    pub allocations: Vec<(Pot, Outline)>,
    /// Whose cap it is (`None` is every other member's), and what it allows.
    pub caps: Vec<(Option<String>, Currency, Limit, Per)>,
}

pub enum Outline {
    Grant { clusters: Vec<String> },
    Part { budget: String, at_end: AtEnd },
    Budget { parts: usize, free: Amount, returns_to: Option<String> },
    Quarter { cores: i64, next_allotment: Option<Amount> },
    HighPriority { next_top_up: Option<(Instant, Amount)>, carried_in: Amount },
    Recharging { half_life_seconds: i64, members: Vec<RecentUse> },
}

pub struct RecentUse {
    pub username: String,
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
        allocations.push((pot.clone(), outline(read, account, &wallet, pot, &all_clusters).await?));
    }
    let mut caps = Vec::new();
    let is_seen = |cap: &&Cap| {
        !account.is_high_priority && cap.member.is_none_or(|id| read.sees_use_of(id, account.id))
    };
    for cap in account.caps.iter().filter(is_seen) {
        let member = match cap.member {
            Some(id) => people::by_id(read, id).await?.map(|person| person.username),
            None => None,
        };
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
) -> Result<Outline> {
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
    if account.holder.passes_funds_on() {
        let free = funding::free_to_pass_on(read, allocation, at, &[].into()).await?.unwrap_or(
            allocation.amount.minus(pot.spent)?.min(if at > read.now {
                allocation.amount
            } else {
                pot.remaining
            }),
        );
        return Ok(Outline::Budget {
            parts: funding::parts_of(read, allocation.id).await?.len(),
            free,
            returns_to: budget,
        });
    }
    Ok(match (allocation.kind, &wallet.terms.pair) {
        (Kind::Part { at_end, .. }, _) => Outline::Part { budget: budget.unwrap_or_default(), at_end },
        (Kind::Quarter, Some(pair)) => {
            let next = pair.allotment(calendar.quarter_of(at).next(), calendar, policy)?;
            let cores = pair
                .contributions
                .iter()
                .filter(|each| each.period.contains(at))
                .map(|each| each.cores)
                .sum();
            Outline::Quarter { cores, next_allotment: Some(next).filter(|next| *next > Amount::ZERO) }
        }
        (Kind::HighPriority, Some(pair)) => {
            let next = pair.top_ups(read.now.plus_seconds(1), calendar).next();
            let share = |at| Ok::<_, Error>((at, pair.month_share(calendar.month_of(at), calendar, policy)?));
            let carried_in =
                ledger::carried_into(read, pair, calendar.quarter(calendar.quarter_of(read.now))).await?;
            Outline::HighPriority { next_top_up: next.map(share).transpose()?, carried_in }
        }
        (Kind::Recharging { half_life_seconds }, _) if !allocation.in_force(read.now) => {
            Outline::Recharging { half_life_seconds, members: Vec::new() }
        }
        (Kind::Recharging { half_life_seconds }, _) => {
            let recent = ledger::recent_usage(read, allocation, &wallet.pots, read.now).await?;
            let quarter = calendar.quarter(calendar.quarter_of(read.now));
            let mut members: BTreeMap<String, RecentUse> = BTreeMap::new();
            let blank = |username: &String| RecentUse {
                username: username.clone(),
                recent: Amount::ZERO,
                this_quarter: Usage::default(),
            };
            for spender in usage::spenders(read, &Scope::Accounts([account.id].into()), quarter).await? {
                members.entry(spender.username).or_insert_with_key(blank).this_quarter = spender.usage;
            }
            for (person, amount) in
                recent.into_iter().filter(|(person, _)| read.sees_use_of(*person, account.id))
            {
                if let Some(person) = people::by_id(read, person).await? {
                    members.entry(person.username).or_insert_with_key(blank).recent = amount;
                }
            }
            let mut members: Vec<RecentUse> = members.into_values().collect();
            members.sort_by_key(|member| std::cmp::Reverse(member.recent));
            Outline::Recharging { half_life_seconds, members }
        }
        _ => {
            let limited_to = all_clusters.iter().filter(|cluster| allocation.clusters.contains(&cluster.id));
            Outline::Grant { clusters: limited_to.map(|cluster| cluster.name.clone()).collect() }
        }
    })
}

/// Every allocation with an amount of its own that the accounts have had, and what became of it.
#[use_case]
pub async fn history(read: &Read, accounts: &[Account]) -> Result<Table> {
    let calendar = read.calendar();
    let mut pots =
        allocations::pots(read, &read.scope().narrowed_to(accounts.iter().map(|account| account.id))).await?;
    pots.retain(|pot| pot.allocation.kind.is_one_time() || pot.allocation.kind == Kind::Quarter);
    // Only a clock that was ahead makes a later quarter's allocation, which is cancelled until its time comes.
    pots.retain(|Pot { allocation: each, .. }| {
        !(each.kind == Kind::Quarter && each.is_cancelled() && each.period.start > read.now)
    });
    pots.reverse();
    let mut endings: BTreeMap<(AllocationId, EntryKind), Amount> = BTreeMap::new();
    for entry in
        ledger::posted_since(read, pots.iter().map(|pot| pot.allocation.id).collect(), Instant::EARLIEST)
            .await?
    {
        if matches!(entry.kind, EntryKind::Lapse | EntryKind::WriteOff) {
            endings.extend(
                net_change(&[entry])?
                    .into_keys()
                    .map(|id| ((id, entry.kind), entry.amount))
                    .filter(|(_, amount)| *amount != Amount::ZERO),
            );
        }
    }
    let mut table = Table::new(
        "Allocations",
        calendar,
        [
            ("key", "Allocation", table::Kind::Text),
            ("state", "State", table::Kind::Text),
            ("from", "From", table::Kind::Time),
            ("through", "Through", table::Kind::Time),
            ("granted", "Granted", table::Kind::Number),
            ("used", "Used", table::Kind::Number),
            ("moved", "Moved in or out", table::Kind::Number),
            ("left", "Left", table::Kind::Number),
            ("lapsed", "Lapsed", table::Kind::Number),
            ("written_off", "Written off", table::Kind::Number),
        ],
    );
    for Pot { allocation, remaining, spent } in pots {
        let [lapsed, written_off] = [EntryKind::Lapse, EntryKind::WriteOff]
            .map(|kind| endings.get(&(allocation.id, kind)).copied().unwrap_or_default());
        let moved = Amount::sum([remaining, spent, lapsed])?.minus(allocation.amount)?.minus(written_off)?;
        let amount = |amount| Cell::amount(amount, &allocation.currency);
        let (from, through) =
            (calendar.day_of(allocation.period.start), calendar.last_day(allocation.period));
        let jobs = Link::Jobs { account: accounts[0].name.clone(), user: None, days: Some((from, through)) };
        let state = match &allocation {
            allocation if allocation.is_cancelled() => "Cancelled",
            allocation if allocation.in_force(read.now) => "In force",
            allocation if allocation.period.start > read.now => "To come",
            _ => "Ended",
        };
        let [granted, moved, left, lapsed, written_off] =
            [allocation.amount, moved, remaining, lapsed, written_off].map(amount);
        table.rows.push(row![
            allocation.key.as_str(),
            state,
            from,
            through,
            granted,
            amount(spent).leading_to(jobs),
            moved,
            left,
            lapsed,
            written_off
        ]);
    }
    Ok(table)
}
