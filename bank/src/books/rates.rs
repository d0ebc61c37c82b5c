//! The rate cards that price each cluster's jobs.

use bursar_domain::rates::{Card, Tariff};
use bursar_domain::{ClusterId, Currency, Instant};
use bursar_macros::{boxed, use_case};

use crate::directory::clusters::Cluster;
use crate::store::db::from_json;
use crate::store::entities::rate_card;
use crate::tables::sheet;
use crate::{Read, Result};

#[boxed]
pub(crate) async fn tariff(read: &Read, cluster: ClusterId) -> Result<Tariff> {
    use rate_card::Column;
    let query = read.select::<rate_card::Entity>().where_eq(Column::ClusterId, cluster);
    let rows = query.values([Column::Currency, Column::StartsAt, Column::Rates]).await?;
    let card = |(currency, from, rates): (Currency, Instant, String)| {
        Ok(Card { currency, from, rates: from_json(&rates)? })
    };
    Ok(Tariff::new(rows.into_iter().map(card).collect::<Result<_>>()?))
}

/// Every card that has been declared, with its cluster's name.
#[boxed]
pub(crate) async fn cards(read: &Read) -> Result<Vec<(String, Card)>> {
    let query = sql!(
        "SELECT c.name, r.currency, r.starts_at, r.rates FROM rate_cards r
         JOIN clusters c ON c.centre_id = r.centre_id AND c.id = r.cluster_id
         WHERE r.centre_id = ? ORDER BY c.name_key, r.currency, r.starts_at",
        read.centre.id
    );
    let card = |(cluster, currency, from, rates): (String, Currency, Instant, String)| {
        Ok((cluster, Card { currency, from, rates: from_json(&rates)? }))
    };
    query.values(read.db()).await?.into_iter().map(card).collect()
}

/// Lists a cluster's current cards, one for each currency.
#[use_case]
pub async fn cards_in_force(read: &Read, cluster: &Cluster) -> Result<Vec<Card>> {
    Ok(tariff(read, cluster.id).await?.cards_at(read.now).cloned().collect())
}

/// Whether any cluster has begun to charge jobs in money.
#[use_case]
pub async fn any_is_in_money(read: &Read) -> Result<bool> {
    Ok(cards(read).await?.iter().any(|(_, card)| card.from <= read.now && sheet::is_money(&card.currency)))
}
