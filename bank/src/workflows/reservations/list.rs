//! Finding a reservation, and describing and pricing it for people.

use std::collections::BTreeMap;

use bursar_domain::access::{Permission, Target};
use bursar_domain::{Amount, Currency, Period, ReservationId, counted};
use bursar_macros::{boxed, use_case};

use super::clusters_of;
use crate::books::rates;
use crate::directory::accounts;
use crate::store::entities::reservation;
use crate::{Error, Read, ReservationState, Result};

pub struct Reservation {
    pub id: ReservationId,
    pub account: String,
    pub purpose: String,
    pub period: Period,
    pub state: ReservationState,
    pub is_placed: bool,
    /// The cores in words, such as `64 cores of aurora and 8 cores of testbed`.
    pub cores: String,
    /// The price of the time that is held for the reservation, or else of all its time.
    pub price: String,
    pub price_in_su: Amount,
    pub remark: Option<String>,
    pub may_cancel: bool,
}

pub(super) async fn visible_row(read: &Read, number: &str) -> Result<reservation::Model> {
    let row = read
        .select::<reservation::Entity>()
        .where_eq(reservation::Column::Id, number.parse::<i64>().unwrap_or(0))
        .one()
        .await?;
    row.filter(|row| read.scope().contains(row.account_id))
        .ok_or_else(|| Error::no_such("reservation", number))
}

#[use_case]
pub async fn find(read: &Read, number: &str) -> Result<Reservation> {
    describe(read, visible_row(read, number).await?).await
}

/// Returns the price of each part for `seconds`, in every currency that its cluster has a rate for.
#[boxed]
pub(super) async fn prices(
    read: &Read,
    row: &reservation::Model,
    seconds: i64,
) -> Result<Vec<Vec<(Currency, Amount)>>> {
    let (is_high_priority, mut all) =
        (accounts::by_id(read, row.account_id).await?.is_high_priority, Vec::new());
    for part in row.parts()? {
        let (tariff, run) = (rates::tariff(read, part.cluster).await?, row.run(part.cores, seconds));
        all.push(
            tariff
                .quotes(&run.job(is_high_priority, None), read.calendar())?
                .iter()
                .map(|quote| (quote.card.currency.clone(), quote.amount))
                .collect(),
        );
    }
    Ok(all)
}

#[boxed]
pub(crate) async fn describe(read: &Read, row: reservation::Model) -> Result<Reservation> {
    let mut sums: BTreeMap<Currency, Amount> = BTreeMap::new();
    for (currency, amount) in
        prices(read, &row, if row.owed_seconds > 0 { row.owed_seconds } else { row.period().seconds() })
            .await?
            .concat()
    {
        let sum = sums.entry(currency).or_default();
        *sum = sum.plus(amount)?;
    }
    let cores: Vec<String> = clusters_of(read, &row)
        .await?
        .iter()
        .map(|(cluster, cores)| format!("{} of {}", counted(*cores, "core"), cluster.name))
        .collect();
    let (period, is_placed) = (row.period(), row.parts()?.iter().all(|part| part.is_placed));
    let is_to_come = [ReservationState::Asked, ReservationState::Approved].contains(&row.state)
        && read.now < row.starts_at;
    Ok(Reservation {
        id: row.id,
        account: accounts::by_id(read, row.account_id).await?.name,
        period,
        state: row.state,
        is_placed,
        cores: cores.join(" and ")
            + &row.queue.map(|queue| format!(", in the queue {queue}")).unwrap_or_default(),
        price: sums
            .iter()
            .map(|(currency, sum)| format!("{} {currency}", sum.in_units()))
            .collect::<Vec<_>>()
            .join(" and "),
        price_in_su: sums.get(&Currency::su()).copied().unwrap_or_default(),
        may_cancel: is_to_come && read.actor().may(Permission::Manage, Target::Account(row.account_id)),
        purpose: row.purpose,
        remark: row.remark,
    })
}
