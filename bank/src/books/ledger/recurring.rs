//! The allocations that recurring rules give. Each is stored a period ahead, and is then like any other.

use std::collections::HashMap;

use bursar_domain::books::recurring::{Due, Every, Recipient, Rule, Version};
use bursar_domain::books::{Allocation, Kind, Pot};
use bursar_domain::{AccountId, Amount, Instant, Period};
use bursar_macros::boxed;

use crate::books::allocations;
use crate::directory::accounts::{Account, Holder};
use crate::directory::departments::Tree;
use crate::store::db::Sql;
use crate::{Read, Result};

/// Compares the accounts' stored allocations with the rules, and returns those that must be made, changed or cancelled,
/// each with the start of the time that this affects.
#[boxed]
pub(crate) async fn outdated(
    read: &Read,
    accounts: &[Account],
    pots: &[Pot],
    through: Instant,
) -> Result<Vec<(Allocation, Instant)>> {
    let (rules, accounts): (_, Vec<&Account>) =
        (&read.centre.recurring, accounts.iter().filter(|each| each.is_main()).collect());
    if rules.is_empty() || accounts.is_empty() {
        return Ok(Vec::new());
    }
    let names_departments =
        rules.iter().flat_map(|rule| &rule.versions).any(|version| !version.departments.is_empty());
    let tree = if names_departments { Some(Tree::load(read).await?) } else { None };
    let (first_jobs, mut stored) =
        (first_jobs(read, &accounts).await?, HashMap::<AccountId, Vec<&Allocation>>::new());
    pots.iter().for_each(|pot| stored.entry(pot.allocation.account).or_default().push(&pot.allocation));
    let mut changes = Vec::new();
    for account in accounts {
        let own = stored.remove(&account.id).unwrap_or_default();
        let start =
            first_jobs.get(&account.id).map_or(account.life.start, |day| account.life.start.min(*day));
        let mut unwanted: HashMap<&str, &Allocation> =
            own.iter().filter(|each| each.kind.is_recurring()).map(|each| (suffix(each), *each)).collect();
        for rule in rules {
            let is_in_scope = |version: &Version, period: Period| {
                // A project that becomes a class keeps what it has been given.
                let had_it = |each: &&Allocation| {
                    each.kind == Kind::Recurring { rule: rule.id } && each.in_force(period.start)
                };
                let is_group = account.holder == Holder::Project
                    && (!account.is_class || (period.start <= read.now && own.iter().any(had_it)));
                account.project_id.is_some_and(|id| version.projects.binary_search(&id).is_ok())
                    || (is_group && is_reached(account, version, period, tree.as_ref()))
            };
            let recipient = Recipient {
                life: Period { start, ..account.life },
                own: &account.terms.own_amounts,
                is_in_scope: &is_in_scope,
            };
            for due in rule.due(&recipient, through, read.calendar()) {
                let Some(wanted) = allocation(read, account, rule, &due, &own) else { continue };
                match unwanted.remove(suffix(&wanted)) {
                    Some(stored) => {
                        let wanted = Allocation { id: stored.id, key: stored.key.clone(), ..wanted };
                        let since = stored.period.start.min(wanted.period.start);
                        changes.extend((wanted != *stored).then_some((wanted, since)));
                    }
                    None => changes.push((wanted.clone(), wanted.period.start)),
                }
            }
        }
        for stored in own.iter().filter(|each| !each.is_cancelled() && unwanted.contains_key(suffix(each))) {
            changes.push((
                Allocation { amount: Amount::ZERO, is_unlimited: false, ..(*stored).clone() },
                stored.period.start,
            ));
        }
    }
    Ok(changes)
}

/// The part of a key that stays when its account is renamed.
fn suffix(allocation: &Allocation) -> &str {
    allocation.key.rsplit_once('/').map_or("", |(_, suffix)| suffix)
}

/// A project that is in one of the departments at any time in the period gets the whole amount.
fn is_reached(account: &Account, version: &Version, period: Period, tree: Option<&Tree>) -> bool {
    let Some(tree) = tree.filter(|_| !version.departments.is_empty()) else {
        return version.projects.is_empty();
    };
    let pieces = period.cut_at(account.former_departments.changes().chain(tree.moves()));
    pieces.iter().any(|piece| {
        tree.upwards(account.department_at(piece.start), piece.start)
            .any(|id| version.departments.contains(&id))
    })
}

/// A refilling allocation can have no other beside it, so the period gives way to one.
fn allocation(
    read: &Read,
    account: &Account,
    rule: &Rule,
    due: &Due<'_>,
    own: &[&Allocation],
) -> Option<Allocation> {
    let refilling = || own.iter().filter(|each| each.kind.is_recharging() && each.currency == rule.currency);
    let pieces = due.period.cut_at(refilling().flat_map(|each| [each.period.start, each.period.end]));
    let is_free = |piece: &Period| !refilling().any(|each| each.in_force(piece.start));
    let period =
        pieces.into_iter().skip_while(|piece| !is_free(piece)).take_while(is_free).reduce(Period::hull)?;
    let name = match rule.cycle.every {
        Every::Once => format!("{}@once", rule.key),
        _ => format!(
            "{}@{}",
            rule.key,
            read.calendar().day_of(rule.cycle.period_at(period.start, read.calendar()).start)
        ),
    };
    let plain = allocations::own_allocation(
        account,
        &name,
        due.size.amount(),
        rule.currency.clone(),
        period,
        Kind::Recurring { rule: rule.id },
    );
    let Version { clusters, is_subsidy, .. } = due.version.clone();
    Some(Allocation {
        clusters,
        is_subsidy,
        is_unlimited: due.size == bursar_domain::books::Size::Unlimited,
        ..plain
    })
}

async fn first_jobs(read: &Read, accounts: &[&Account]) -> Result<HashMap<AccountId, Instant>> {
    let query = sql!(
        "SELECT a.id, (SELECT MIN(u.starts_at) FROM usage_days u WHERE u.centre_id = a.centre_id AND u.account_id = a.id)
         FROM accounts a WHERE a.centre_id = ? AND a.id IN ?",
        read.centre.id,
        Sql::ids(accounts.iter().map(|account| account.id))
    );
    let rows: Vec<(AccountId, Option<Instant>)> = query.values(read.db()).await?;
    Ok(rows.into_iter().filter_map(|(account, day)| Some((account, day?))).collect())
}
