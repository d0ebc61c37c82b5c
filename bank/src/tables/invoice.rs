//! The row of an invoice. It is here because a workflow, which previews new invoices, shares it with a report.

use bursar_domain::Currency;
use jiff::civil::Date;

use super::{ExactQuantity, Linked, Omittable, Row};

/// An invoice or credit note that has been issued.
#[derive(Row)]
pub struct InvoiceRow {
    #[row("Invoice", text)]
    pub invoice: Linked<i64>,
    /// The department, or a project that had none.
    #[row("Billed to")]
    pub department: String,
    #[row("Cost centre")]
    pub cost_centre: Option<String>,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Date,
    #[row("Total")]
    pub total: ExactQuantity,
    #[row("Currency")]
    pub currency: Currency,
    #[row("Issued")]
    pub issued_on: Date,
    /// The invoice that a credit note cancels. This is null for an invoice.
    #[row("Credit note for", text)]
    pub cancels: Omittable<Option<Linked<i64>>>,
    #[row("Cancelled by", text)]
    pub cancelled_by: Omittable<Option<Linked<i64>>>,
}
