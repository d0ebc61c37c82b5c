//! What a department's finance office needs: statements by fiscal year, invoices, and books that stay as they were.

mod invoices;
mod issuing;
mod locks;
mod statement;

use bursar_domain::Currency;

pub use invoices::{Invoice, invoice, invoices};
pub use issuing::issue;
pub(crate) use locks::{is_late, late_entries, locked_until, locks};
pub use locks::{lock, locks_table};
pub use statement::{fiscal_statement, fiscal_year};

use crate::{Read, Result, centres};

/// The decimal places of a currency that is money, which is one with an ISO 4217 code.
fn money_places(currency: &Currency) -> Option<u32> {
    let money = iso_currency::Currency::from_code(&currency.as_str().to_uppercase())?;
    // Pages show two places.
    Some(u32::from(money.exponent()?).min(2))
}

pub(crate) fn is_money(currency: &Currency) -> bool {
    money_places(currency).is_some()
}

pub async fn money_currencies(read: &Read) -> Result<Vec<Currency>> {
    Ok(centres::currencies(read).await?.into_iter().filter(is_money).collect())
}
