//! Rounds: the days on which a committee takes requests for one of its pools.

use bursar_domain::{AccountId, AllocationId, Currency, Instant, Name, Period, RoundId};
use bursar_macros::{boxed, use_case};

use crate::directory::accounts::Account;
use crate::store::entities::round;
use crate::{Error, Read, Result};

#[derive(Debug, Clone)]
pub struct Round {
    pub name: String,
    /// The time during which the round takes requests.
    pub period: Period,
    pub reviews_due_at: Instant,
    pub currency: Currency,
    pub committee: AccountId,
    pub(crate) id: RoundId,
    pub(crate) pool: AllocationId,
    pub(crate) pool_key: String,
}

/// Lists the rounds of every committee, by deadline.
#[use_case]
pub async fn rounds(read: &Read) -> Result<Vec<Round>> {
    #[derive(sea_orm::FromQueryResult)]
    struct Row {
        #[sea_orm(nested)]
        own: round::Model,
        currency: Currency,
        pool_key: String,
    }
    let query = "SELECT r.*, p.currency, p.name AS pool_key FROM rounds r JOIN allocations p ON p.centre_id = r.centre_id AND p.id = r.pool_id
                 WHERE r.centre_id = ? ORDER BY r.closes_at, r.id";
    let round = |Row { own, currency, pool_key }| Round {
        period: Period { start: own.opens_at, end: own.closes_at },
        name: own.name,
        reviews_due_at: own.reviews_due_at,
        committee: own.committee_account_id,
        id: own.id,
        pool: own.pool_id,
        currency,
        pool_key,
    };
    Ok(sql!(query, read.centre.id).rows(read.db()).await?.into_iter().map(round).collect())
}

#[boxed]
pub(crate) async fn round(read: &Read, committee: &Account, name: &str) -> Result<Round> {
    let is_meant =
        |round: &Round| round.committee == committee.id && Name::key_of(&round.name) == Name::key_of(name);
    rounds(read).await?.into_iter().find(is_meant).ok_or_else(|| Error::no_such("round", name))
}
