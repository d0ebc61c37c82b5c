//! The alert about waiting jobs that could cost more than their project has.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use bursar_domain::alerts::{self, Kind};
use bursar_domain::pace::Span;
use bursar_domain::{AccountId, Amount};

use super::{About, AccountGroup, Finding, Health};
use crate::Read;
use crate::books::waiting::Waiting;

/// A project's waiting jobs, with what they could cost at their time limits.
#[derive(Debug, Clone)]
pub struct Crowd {
    pub jobs: i64,
    pub cost: Amount,
    /// These are the members whom the actor may see, with the dearest first.
    pub members: Vec<Queuer>,
}

#[derive(Debug, Clone, Default)]
pub struct Queuer {
    pub username: String,
    pub jobs: i64,
    pub cost: Amount,
}

/// Returns at most one finding for each project and currency. Funds that refill or are billed for are made to be
/// waited on, so they have none.
pub(super) fn findings(
    read: &Read,
    all: &[Arc<Health>],
    queued: &HashMap<AccountId, Vec<Waiting>>,
) -> Vec<Finding> {
    let (mut seen, mut findings) = (HashSet::new(), Vec::new());
    for health in all.iter().filter(|each| each.meter.is_none() && !each.is_unlimited) {
        let (account, currency) = (&health.account, &health.standing.currency);
        if account.holder.passes_funds_on() || health.standing.span == Span::Month {
            continue;
        }
        let Some(sign) = alerts::queue(health.queued, health.spendable) else { continue };
        if !seen.insert((AccountGroup::of(account), currency)) {
            continue;
        }
        let (mut jobs, mut members) = (0, BTreeMap::<&str, Queuer>::new());
        let waiting = health.spending.iter().filter_map(|id| queued.get(id)).flatten();
        for each in waiting.filter(|each| each.currency == *currency) {
            jobs += each.jobs;
            if read.sees_use_of(each.person, each.account) {
                let own = members.entry(&each.username).or_default();
                (own.jobs, own.cost) = (own.jobs + each.jobs, own.cost.saturating_plus(each.amount));
            }
        }
        let mut members =
            Vec::from_iter(members.into_iter().map(|(name, own)| Queuer { username: name.into(), ..own }));
        members.sort_by_key(|own| std::cmp::Reverse(own.cost));
        let crowd = Crowd { jobs, cost: health.queued, members };
        findings.push(Finding { about: About::Queue(crowd), ..Finding::of(Kind::Queue, sign, health) });
    }
    findings
}
