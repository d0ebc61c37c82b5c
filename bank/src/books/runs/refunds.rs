//! Refunds. One lowers its run's charge, so it takes the run's date and goes back to whoever paid.

use bursar_domain::access::{Permission, Target};
use bursar_domain::{AccountId, Amount, Currency, Instant, Period, RunId, Title};
use bursar_macros::{boxed, use_case};
use sea_orm::FromQueryResult;

use super::stored::{self, Price};
use super::{RollUps, StoredRun};
use crate::books::ledger;
use crate::store::db::Sql;
use crate::store::entities::refund;
use crate::{Change, Error, Read, Result, Write};

#[derive(Debug, Clone, FromQueryResult)]
pub struct Refund {
    pub id: i64,
    pub run_id: RunId,
    pub job_id: String,
    pub account: String,
    pub started_at: Instant,
    pub currency: Currency,
    pub amount: Amount,
    pub reason: String,
    pub written_at: Instant,
}

/// Refunds the amount, or else all that is still charged. Unless a currency is named, the amount is in SU and the same share
/// of every other currency is refunded with it. Returns what it refunded.
#[use_case]
pub async fn refund(
    write: &Write,
    run: RunId,
    amount: Option<Amount>,
    only: Option<Currency>,
    reason: &Title,
) -> Result<Vec<(Currency, Amount)>> {
    let before = visible_run(write, run).await?;
    write.require(Permission::Fund, Target::Account(before.account_id))?;
    let mut refunds: Vec<(Currency, Amount)> = before
        .prices
        .iter()
        .filter(|each| each.charged > Amount::ZERO && only.as_ref().is_none_or(|only| *only == each.currency))
        .map(|each| (each.currency.clone(), each.charged))
        .collect();
    if let (Some(amount), Some((other, _))) = (amount, refunds.first().cloned()) {
        let unit = only.clone().unwrap_or_else(Currency::su);
        let Some(most) = refunds.iter().find(|(each, _)| *each == unit).map(|(_, most)| *most) else {
            let message =
                format!("this job was charged no {unit}; choose the currency of the amount, such as {other}");
            return Err(Error::in_field("currency", message));
        };
        if amount <= Amount::ZERO || amount > most {
            let message = format!(
                "the refund must be above 0, and at most the {} {unit} that is still charged",
                most.plain()
            );
            return Err(Error::in_field("amount", message));
        }
        for (_, charged) in &mut refunds {
            *charged = charged.prorated(amount.steps(), most.steps())?;
        }
        refunds.retain(|(_, share)| *share > Amount::ZERO);
    }
    if refunds.is_empty() {
        let in_currency = only.map(|currency| format!(" in {currency}")).unwrap_or_default();
        return Err(Error::Conflict(format!("nothing is charged for this job{in_currency}")));
    }
    ledger::touch(write, [before.account_id]).await?;
    let mut after = before.clone();
    for each in &mut after.prices {
        if let Some((currency, amount)) = refunds.iter().find(|(currency, _)| *currency == each.currency) {
            *each = Price::new(currency.clone(), each.price, each.refunded.plus(*amount)?)?;
        }
    }
    let author = write.person().map(|person| person.id);
    let rows = (write.next_id::<refund::Entity>().await?..).zip(refunds.clone());
    let row = |(id, (currency, amount))| refund::Model {
        centre_id: write.centre.id,
        id,
        run_id: run,
        currency,
        amount,
        reason: reason.to_string(),
        written_at: write.now,
        written_by_person_id: author,
    };
    write.insert_all(rows.map(row).collect::<Vec<_>>()).await?;
    for (currency, amount) in &refunds {
        write.record(Change::event(
            "job",
            &before.run.job_id,
            format!("{} {currency} refunded: {reason}", amount.in_units()),
        ));
    }
    let mut roll_ups = RollUps::default();
    roll_ups.remove(write.calendar(), &before)?;
    roll_ups.add(write.calendar(), &after)?;
    stored::save(write, Vec::new(), vec![after]).await?;
    roll_ups
        .post(write, Default::default(), &format!("refund of job {}: {reason}", before.run.job_id))
        .await?;
    Ok(refunds)
}

#[boxed]
pub(crate) async fn select_refunds(read: &Read, condition: Sql) -> Result<Vec<Refund>> {
    let query = sql!(
        "SELECT f.*, r.job_id, r.started_at, a.name AS account FROM refunds f CROSS JOIN runs r CROSS JOIN accounts a
         WHERE a.centre_id = r.centre_id AND a.id = r.account_id AND r.centre_id = f.centre_id AND r.id = f.run_id AND f.centre_id = ?",
        read.centre.id
    );
    query.then(condition).then(sql!("ORDER BY f.id")).rows(read.db()).await
}

pub(crate) async fn refunds_of(read: &Read, runs: impl IntoIterator<Item = RunId>) -> Result<Vec<Refund>> {
    select_refunds(read, sql!("AND f.run_id IN ?", Sql::ids(runs))).await
}

/// Lists the refunds of the account's runs that started in the period.
#[boxed]
pub(crate) async fn refunds_on(
    read: &Read,
    account: AccountId,
    currency: &Currency,
    period: Period,
) -> Result<Vec<Refund>> {
    let condition = "AND r.account_id = ? AND f.currency = ? AND r.started_at >= ? AND r.started_at < ?";
    let condition = sql!(condition, account, currency.clone(), period.start, period.end);
    select_refunds(read, condition.of_visible_users(read, "r.account_id", "r.person_id")).await
}

#[boxed]
pub(crate) async fn visible_run(read: &Read, id: RunId) -> Result<StoredRun> {
    let found = stored::in_scope(read, id).await?;
    let found = found.filter(|run| read.sees_use_of(run.person_id, run.account_id));
    found.ok_or_else(|| Error::no_such("attempt", &id.0.to_string()))
}
