//! Rounds: the days on which a committee takes requests for some of its pools.

use bursar_domain::requests::Proposal;
use bursar_domain::{AccountId, AllocationId, Currency, Instant, Name, Period, RoundId};
use bursar_macros::{boxed, use_case};

use crate::directory::accounts::Account;
use crate::store::db::from_json;
use crate::store::entities::{allocation, round};
use crate::{Error, Read, Result};

#[derive(Debug, Clone)]
pub struct Round {
    pub name: String,
    /// The time during which the round takes requests.
    pub period: Period,
    pub reviews_due_at: Instant,
    pub committee: AccountId,
    pub(crate) id: RoundId,
    /// There is at least one, and no two are in one currency.
    pub(crate) pools: Vec<Pool>,
}

#[derive(Debug, Clone)]
pub(crate) struct Pool {
    pub id: AllocationId,
    pub key: String,
    pub currency: Currency,
}

impl Round {
    pub(crate) fn pool_in(&self, currency: &Currency) -> Option<&Pool> {
        self.pools.iter().find(|pool| pool.currency == *currency)
    }

    /// A round needs a pool in each of the request's currencies. One is enough if the committee also awards between rounds.
    /// Storage needs none.
    pub(crate) fn takes(&self, proposal: &Proposal, is_rolling: bool) -> bool {
        let pools = self.pools.iter().filter(|pool| proposal.is_in(&pool.currency)).count();
        proposal.storage.is_some() || pools >= if is_rolling { 1 } else { proposal.amounts().len() }
    }
}

/// Lists the rounds of every committee, by deadline.
#[use_case]
pub async fn rounds(read: &Read) -> Result<Vec<Round>> {
    let rows = read
        .select::<round::Entity>()
        .order_by(round::Column::ClosesAt)
        .order_by(round::Column::Id)
        .all()
        .await?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let committees = Vec::from_iter(rows.iter().map(|row| row.committee_account_id));
    let pools: Vec<(AllocationId, String, Currency)> = (read.select::<allocation::Entity>())
        .where_in(allocation::Column::AccountId, committees)
        .values([allocation::Column::Id, allocation::Column::Name, allocation::Column::Currency])
        .await?;
    let pool = |id: AllocationId| {
        let (_, key, currency) = pools.iter().find(|(own, ..)| *own == id)?.clone();
        Some(Pool { id, key, currency })
    };
    let round = |row: round::Model| {
        let others: Vec<AllocationId> = from_json(&row.other_pool_ids)?;
        Ok(Round {
            period: Period { start: row.opens_at, end: row.closes_at },
            name: row.name,
            reviews_due_at: row.reviews_due_at,
            committee: row.committee_account_id,
            id: row.id,
            pools: [row.pool_id].into_iter().chain(others).filter_map(pool).collect(),
        })
    };
    rows.into_iter().map(round).collect()
}

#[boxed]
pub(crate) async fn round(read: &Read, committee: &Account, name: &str) -> Result<Round> {
    let is_meant =
        |round: &Round| round.committee == committee.id && Name::key_of(&round.name) == Name::key_of(name);
    rounds(read).await?.into_iter().find(is_meant).ok_or_else(|| Error::no_such("round", name))
}
