//! What the jobs that wait in the schedulers' queues could cost.

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Currency, Instant, PersonId};
use bursar_macros::boxed;

use crate::{Read, Result};

/// One member's waiting jobs on one cluster, at their time limits.
#[derive(Debug, Clone, sea_orm::FromQueryResult)]
pub(crate) struct Waiting {
    pub account: AccountId,
    pub person: PersonId,
    pub username: String,
    pub currency: Currency,
    pub jobs: i64,
    pub amount: Amount,
    /// The part of the amount that nothing but the project's funds keeps back.
    pub startable: Amount,
}

/// A queue counts from when it was reported, for a day.
#[boxed]
pub(crate) async fn waiting(read: &Read, scope: &Scope, at: Instant) -> Result<Vec<Waiting>> {
    let query = sql!(
        "SELECT w.account_id AS account, w.person_id AS person, p.username, w.currency, w.jobs, w.amount, w.startable
         FROM waiting_costs w
         JOIN clusters c ON c.centre_id = w.centre_id AND c.id = w.cluster_id
         JOIN people p ON p.centre_id = w.centre_id AND p.id = w.person_id
         WHERE w.centre_id = ? AND c.synced_at > ?",
        read.centre.id,
        at.plus_seconds(-Instant::DAY_SECONDS)
    );
    let query = query.then_some((at < read.now).then(|| sql!("AND c.synced_at <= ?", at)));
    query.within(scope, "w.account_id").rows(read.db()).await
}
