//! What a department's finance office needs: statements by fiscal year, invoices, and books that stay as they were.

mod invoices;
mod issuing;
mod locks;

pub(crate) use invoices::select_invoices;
pub use invoices::{Invoice, InvoiceContent, invoice};
pub use issuing::issue;
pub use locks::lock;
pub(crate) use locks::unreported_adjustments;
