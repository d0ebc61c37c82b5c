//! Prices, fund codes, billable charges, invoices, the journal, and the locks on the books.

mod approvals;
mod charges;
mod fiscal_statement;
mod invoices;
mod journal;
mod terms;

pub use approvals::{ProposedCodesRow, ProposedProjectRow, proposed_codes, proposed_projects};
pub use charges::{AdjustmentRow, ChargeRow, DraftRow, adjustments, charges, drafts, meter};
pub(crate) use charges::{may_see_bill, quantity};
pub use fiscal_statement::{FiscalChargesRow, fiscal_statement, fiscal_year};
pub use invoices::{
    InvoiceLineRow, LockRow, invoice_lines, invoiced_to_project, invoices, is_to_department, lines_of_all,
    locks,
};
pub use journal::{JOURNAL_ROW, journal};
pub use terms::{
    BillingSettingsRow, FundCodeRow, PriceRow, ProjectBillingRow, fund_codes, prices, project_terms, settings,
};
