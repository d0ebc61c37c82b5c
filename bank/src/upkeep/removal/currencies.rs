//! Removing a currency that a rate card created by mistake.

use bursar_domain::access::Scope;
use bursar_domain::{Amount, Currency};
use bursar_macros::use_case;

use crate::directory::{accounts, currencies, filesystems, projects};
use crate::store::db::Sql;
use crate::store::entities::{
    allocation, currency, hold, invoice, locked_storage, locked_usage, rate_card, refund, run_price,
};
use crate::store::long_changes;
use crate::upkeep::schema::{OnRemoval, Reference};
use crate::{Change, Error, Read, Result, Write};

/// Removing a currency is refused while any record is in it.
#[use_case]
pub async fn remove_currency(write: &Write, code: &str) -> Result<()> {
    write.require_admin()?;
    long_changes::refuse_meanwhile(write).await?;
    let currency = currencies::currency(write, Some(code)).await?;
    if let Some(cause) = cause_to_keep(write, &currency).await? {
        return Err(Error::Conflict(format!("the currency {currency} cannot be removed, because {cause}")));
    }
    // Only credit limits and opening balances of 0 can be left in it.
    for account in accounts::within(write, &Scope::WholeCentre).await? {
        let mut terms = account.terms.clone();
        terms.credit_limits.retain(|limit| limit.currency != currency);
        terms.openings.retain(|opening| opening.currency != currency);
        if terms != account.terms {
            accounts::save_terms(write, account.id, &terms).await?;
        }
    }
    for (reference, _) in currency_rules().into_iter().filter(|(_, rule)| rule.deletes()) {
        reference.delete(write, currency.clone().into()).await?;
    }
    write.delete::<currency::Entity>().where_eq(currency::Column::Code, currency.clone()).run().await?;
    write.record(Change::event("currency", &currency, "removed"));
    Ok(())
}

async fn cause_to_keep(read: &Read, currency: &Currency) -> Result<Option<String>> {
    if currency.is_su() {
        return Ok(Some("every centre has it".into()));
    }
    for (reference, rule) in currency_rules() {
        if let Some(cause) = reference.refusal(read, rule, currency.clone().into()).await? {
            return Ok(Some(cause.into()));
        }
    }
    if read
        .centre
        .billing
        .prices
        .all()
        .iter()
        .any(|price| [&price.currency, &price.money].contains(&currency))
    {
        return Ok(Some("a price names it. Remove that price first".into()));
    } else if read.centre.rules().any(|rule| rule.currency == *currency) {
        return Ok(Some("a recurring allocation is in it. Remove that first".into()));
    }
    let mut tariffs = filesystems::all(read).await?.into_iter().flat_map(|own| own.terms.tariffs);
    if tariffs.any(|own| own.price.is_some_and(|(_, money)| money == *currency)) {
        return Ok(Some("a price of storage names it. Remove that price first".into()));
    }
    let requested = "SELECT 1 FROM requests WHERE centre_id = ? AND LOWER(proposal || COALESCE(amendment, '')) LIKE ? ESCAPE '!' LIMIT 1";
    let member = Sql::containing(&format!(r#""currency":"{currency}""#));
    if sql!(requested, read.centre.id, member).exists(read.db()).await? {
        return Ok(Some("a request asks for it".into()));
    }
    let accounts = accounts::within(read, &Scope::WholeCentre).await?;
    let caps = projects::caps_of_all(read, &accounts).await?;
    Ok(accounts.iter().find_map(|account| {
        let (name, terms) = (&account.name, &account.terms);
        let mut amounts = terms.credit_limits.iter().chain(&terms.openings);
        if terms.requires.contains(currency) {
            Some(format!("{name} is required to have it. Change its required currencies first"))
        } else if amounts.any(|each| each.currency == *currency && each.amount != Amount::ZERO) {
            Some(format!("{name} has a credit limit or an opening balance in it. Set that to 0 first"))
        } else {
            let is_capped = caps[&account.id].iter().any(|cap| cap.currency == *currency);
            is_capped.then(|| format!("{name} has a cap in it. Remove that cap first"))
        }
    }))
}

/// The first rule that refuses gives the cause.
pub(crate) fn currency_rules() -> Vec<(Reference, OnRemoval)> {
    use OnRemoval::{Delete, Refuse, RefuseWhere};
    vec![
        (
            Reference::of(rate_card::Column::Currency),
            Refuse("a rate card prices jobs in it. Remove that card first"),
        ),
        (
            Reference::of(allocation::Column::Currency),
            Refuse("allocations have been made in it, which the ledger keeps for good"),
        ),
        (Reference::of(invoice::Column::Currency), Refuse("invoices have been issued in it")),
        (Reference::of(locked_storage::Column::Currency), Refuse("the locked books have charges in it")),
        (Reference::of(refund::Column::Currency), Refuse("jobs have been refunded in it")),
        (Reference::of(locked_usage::Column::Currency), Refuse("the locked books have charges in it")),
        (
            Reference::of(hold::Column::Currency),
            RefuseWhere("NOT is_lost", "funds in it are reserved for jobs"),
        ),
        (Reference::of(run_price::Column::Currency), Delete),
    ]
}
