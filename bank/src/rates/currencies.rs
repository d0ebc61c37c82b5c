//! The currencies that rate cards have created, and removing one that was a mistake.

use bursar_domain::access::Scope;
use bursar_domain::{Amount, Currency};

use crate::db::Sql;
use crate::table::{Kind, Table};
use crate::{Change, Error, Read, Result, Write, accounts, centres, row};

/// Anyone who has signed in may see them.
pub async fn currencies_table(read: &Read) -> Result<Table> {
    let mut table = Table::new("Currencies", read.calendar(), [("currency", "Currency", Kind::Text)]);
    table.rows.extend(centres::currencies(read).await?.iter().map(|currency| row![currency.as_str()]));
    Ok(table)
}

/// It is refused while any record is in the currency.
pub async fn remove_currency(write: &Write, code: &str) -> Result<()> {
    write.require_admin()?;
    let (centre, currency) = (write.centre.id, centres::currency(write, Some(code)).await?);
    if let Some(cause) = cause_to_keep(write, &currency).await? {
        return Err(Error::Conflict(format!("the currency {currency} cannot be removed, because {cause}")));
    }
    // What is left of it is of no account: credit limits and opening balances of 0, and holds that have expired.
    for account in accounts::within(write, &Scope::WholeCentre).await? {
        let mut terms = account.terms.clone();
        terms.credit_limits.retain(|limit| limit.currency != currency);
        terms.openings.retain(|opening| opening.currency != currency);
        if terms != account.terms {
            accounts::save_terms(write, account.id, &terms).await?;
        }
    }
    for rows in ["holds WHERE currency", "run_prices WHERE currency", "currencies WHERE code"] {
        sql!(format!("DELETE FROM {rows} = ? AND centre_id = ?"), currency.clone(), centre)
            .run(write.db())
            .await?;
    }
    write.record(Change::event("currency", &currency, "removed"));
    Ok(())
}

async fn cause_to_keep(read: &Read, currency: &Currency) -> Result<Option<String>> {
    if currency.is_su() {
        return Ok(Some("every centre has it".into()));
    }
    for (rows, cause) in [
        ("rate_cards WHERE", "a rate card prices jobs in it. Remove that card first"),
        ("allocations WHERE", "allocations have been made in it, which the ledger keeps for good"),
        ("invoices WHERE", "invoices have been issued in it"),
        ("refunds WHERE", "jobs have been refunded in it"),
        ("locked_usage WHERE", "the locked books have charges in it"),
        ("holds WHERE NOT is_lost AND", "funds in it are reserved for jobs"),
    ] {
        let query = format!("SELECT 1 FROM {rows} centre_id = ? AND currency = ? LIMIT 1");
        if sql!(query, read.centre.id, currency.clone()).exists(read.db()).await? {
            return Ok(Some(cause.into()));
        }
    }
    let requested = "SELECT 1 FROM requests WHERE centre_id = ? AND LOWER(proposal || COALESCE(amendment, '')) LIKE ? ESCAPE '!' LIMIT 1";
    let member = Sql::containing(&format!(r#""currency":"{currency}""#));
    if sql!(requested, read.centre.id, member).exists(read.db()).await? {
        return Ok(Some("a request asks for it".into()));
    }
    Ok(accounts::within(read, &Scope::WholeCentre).await?.iter().find_map(|account| {
        let (name, terms) = (&account.name, &account.terms);
        let mut amounts = terms.credit_limits.iter().chain(&terms.openings);
        if terms.requires.contains(currency) {
            Some(format!("{name} is required to have it. Change its required currencies first"))
        } else if amounts.any(|each| each.currency == *currency && each.amount != Amount::ZERO) {
            Some(format!("{name} has a credit limit or an opening balance in it. Set that to 0 first"))
        } else {
            let is_capped = account.caps.iter().any(|cap| cap.currency == *currency);
            is_capped.then(|| format!("{name} has a cap in it. Remove that cap first"))
        }
    }))
}
