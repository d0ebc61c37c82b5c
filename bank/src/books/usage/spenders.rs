//! Who has used the most of an account.

use std::collections::BTreeMap;

use bursar_domain::access::Scope;
use bursar_domain::{Amount, Period, Share, Usage};
use bursar_macros::boxed;

use super::{Grouping, totals};
use crate::{Read, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spender {
    pub username: String,
    pub usage: Usage,
    /// The user's share of what all the users were charged.
    pub share: Share,
}

/// Lists the users by what they were charged, the largest first.
#[boxed]
pub(crate) async fn spenders(read: &Read, scope: &Scope, period: Period) -> Result<Vec<Spender>> {
    ranked(totals(read, scope, period, Grouping::USER).await?.iter().map(|total| (&total.user, total.usage)))
}

/// Adds up the usage under each name, and puts the largest charge first.
pub(crate) fn ranked<'a>(totals: impl Iterator<Item = (&'a String, Usage)>) -> Result<Vec<Spender>> {
    let mut sums: BTreeMap<&String, Usage> = BTreeMap::new();
    for (name, usage) in totals {
        sums.entry(name).or_default().add(usage)?;
    }
    let all = Amount::sum(sums.values().map(|usage| usage.charged))?;
    let spender = |(name, usage): (&String, Usage)| Spender {
        username: name.clone(),
        usage,
        share: Share::of(usage.charged.steps(), all.steps()).unwrap_or_default(),
    };
    let mut spenders: Vec<Spender> = sums.into_iter().map(spender).collect();
    spenders.sort_by_key(|spender| std::cmp::Reverse(spender.usage.charged));
    Ok(spenders)
}
