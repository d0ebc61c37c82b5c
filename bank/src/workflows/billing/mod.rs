//! What a department's finance office needs: statements by fiscal year, invoices, and books that stay as they were.

mod invoices;
mod issuing;
mod locks;

pub use invoices::{Invoice, InvoiceContent, invoice};
pub(crate) use invoices::{invoice_table, select_invoices};
pub use issuing::issue;
pub use locks::lock;
pub(crate) use locks::unshown;
