//! Credit notes. One cancels a whole invoice, whose charges are then due again.

use bursar_domain::Title;
use bursar_macros::use_case;

use super::invoices::{self, Invoice, InvoiceContent, InvoiceLine};
use super::issuing;
use super::notices::Compose;
use crate::store::entities::{invoice, invoiced_charge};
use crate::{Error, Result, Write};

#[use_case]
pub async fn cancel(write: &Write, number: &str, reason: &Title, compose: Compose<'_>) -> Result<Invoice> {
    write.require_admin()?;
    let old = invoices::invoice(write, number).await?;
    if old.cancels.is_some() {
        return Err(Error::Conflict(format!(
            "the number {} is a credit note's; to bill those charges, issue an invoice for its period again",
            old.number
        )));
    } else if let Some(note) = old.cancelled_by {
        return Err(Error::Conflict(format!(
            "the invoice {} has been cancelled already, by credit note {note}",
            old.number
        )));
    }
    let number = write.next_id::<invoice::Entity>().await?;
    let reverse = |line: &InvoiceLine| {
        Ok(InvoiceLine {
            quantity: Some(line.quantity().negated()?),
            amount: line.amount.negated()?,
            ..line.clone()
        })
    };
    let lines = old.content.lines.iter().map(reverse).collect::<Result<_>>()?;
    let content = InvoiceContent { lines, reason: Some(reason.to_string()), terms: None, ..old.content };
    let note = Invoice { number, issued_at: write.now, content, cancels: Some(old.number), ..old };
    let billed = write
        .select::<invoiced_charge::Entity>()
        .where_eq(invoiced_charge::Column::InvoiceId, old.number)
        .all()
        .await?;
    let reverse = |row: invoiced_charge::Model| {
        Ok(invoiced_charge::Model {
            invoice_id: number,
            quantity: row.quantity.negated()?,
            amount: row.amount.negated()?,
            ..row
        })
    };
    note.store(write, billed.into_iter().map(reverse).collect::<Result<_>>()?).await?;
    issuing::announce(write, &note, compose).await.map(|()| note)
}
