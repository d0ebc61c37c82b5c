//! Each account's share of the centre's allocations, and of its recent use.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::books::{Kind as Funding, Wallet};
use bursar_domain::priority::{Factors, HALF_LIFE_SECONDS, fair_share};
use bursar_domain::{AccountId, Amount, ClusterId, Instant};
use bursar_macros::boxed;

use crate::directory::clusters;
use crate::{Read, Result};

/// An unlimited allocation has the fair share of one of this size.
const UNLIMITED_SHARES: Amount = Amount::from_units(100_000);

/// After this many half-lives a charge counts for a millionth.
const HALF_LIVES: i64 = 20;

pub(crate) struct Standing {
    pub allocation_share: f64,
    pub usage_share: f64,
    pub factors: Factors,
}

/// Returns the SU of a wallet's current allocations. A pair's high-priority account counts with a month's share.
pub(crate) fn shares_given(
    read: &Read,
    wallet: &Wallet,
    cluster: Option<ClusterId>,
    at: Instant,
) -> Result<Amount> {
    let (calendar, mut given) = (read.calendar(), Amount::ZERO);
    for pot in wallet.pots.iter().filter(|pot| {
        pot.allocation.currency.is_su() && pot.allocation.in_force(at) && pot.allocation.pays_on(cluster)
    }) {
        given = given.plus(match (pot.allocation.kind, &wallet.terms.pair) {
            (Funding::HighPriority, Some(pair)) => {
                pair.month_share(calendar.month_of(at), calendar, &read.centre.policy)?
            }
            // Unlimited allocations count alike, so that use alone ranks their projects.
            _ if pot.allocation.is_unlimited => UNLIMITED_SHARES,
            _ => pot.granted(),
        })?;
    }
    Ok(given)
}

/// Returns each account's use in SU, with each charge halved for every week since its run ended. The runs that
/// ended in one hour fade from their mean end.
#[boxed]
pub(crate) async fn recent_usage(read: &Read, at: Instant) -> Result<BTreeMap<AccountId, f64>> {
    let since = at.plus_seconds(-HALF_LIVES * HALF_LIFE_SECONDS);
    let Some(earliest) = clusters::earliest_start_of_runs_at(read, since).await? else {
        return Ok(BTreeMap::new());
    };
    let query = "SELECT account_id, SUM(CAST(charged AS DOUBLE PRECISION)), SUM(CAST(charged AS DOUBLE PRECISION) * CASE WHEN ended_at < ? THEN ? - ended_at ELSE 0 END)
        FROM runs WHERE centre_id = ? AND account_id IN (SELECT id FROM accounts WHERE centre_id = ?) AND started_at >= ? AND started_at <= ? AND charged > 0
        GROUP BY account_id, ended_at / 3600";
    let (centre, mut usage) = (read.centre.id, BTreeMap::new());
    for (account, steps, aged) in
        sql!(query, at, at, centre, centre, earliest, at).values::<(AccountId, f64, f64)>(read.db()).await?
    {
        *usage.entry(account).or_default() +=
            steps / Amount::STEPS_PER_UNIT as f64 * (-aged / steps / HALF_LIFE_SECONDS as f64).exp2();
    }
    Ok(usage)
}

/// Compares the accounts that have been given anything with each other.
pub(crate) fn standings(
    mut given: HashMap<AccountId, Amount>,
    usage: &BTreeMap<AccountId, f64>,
) -> HashMap<AccountId, Standing> {
    given.retain(|_, amount| *amount > Amount::ZERO);
    let (units, used) = (
        || given.values().map(|amount| amount.approximate_units()),
        |account| usage.get(account).copied().unwrap_or(0.0),
    );
    let (all_given, largest, all_used): (f64, f64, f64) =
        (units().sum(), units().fold(0.0, f64::max), given.keys().map(used).sum());
    let standing = |(account, amount): (&AccountId, &Amount)| {
        let (allocation_share, usage_share) = (
            amount.approximate_units() / all_given,
            if all_used > 0.0 { usage.get(account).unwrap_or(&0.0) / all_used } else { 0.0 },
        );
        let factors = Factors {
            fair_share: fair_share(allocation_share, usage_share),
            size: amount.approximate_units() / largest,
            keeping_to_plan: 0.0,
        };
        (*account, Standing { allocation_share, usage_share, factors })
    };
    given.iter().map(standing).collect()
}
