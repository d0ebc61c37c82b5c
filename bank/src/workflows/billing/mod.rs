//! Billing: prices and fund codes, invoices and credit notes, and books that stay as they were.

mod corrections;
mod credit_notes;
mod drafts;
mod fund_codes;
mod invoiced;
mod invoices;
mod issuing;
mod lines;
mod locks;
mod notices;
mod outstanding;
mod settings;
mod storage;

pub use credit_notes::cancel;
pub use drafts::{Adjustment, Draft, adjustments, announce_drafts, drafts, drafts_to_announce};
pub(crate) use fund_codes::check_codes;
pub use fund_codes::{decide_codes, enter_codes, set_monthly_limit, stop_codes};
pub use invoices::{Invoice, InvoiceContent, InvoiceLine, invoice};
pub(crate) use invoices::{select_invoices, select_invoices_of_anyone};
pub use issuing::{Issued, issue};
pub(crate) use lines::{Line, due_lines, is_other_item};
pub use locks::lock;
pub(crate) use locks::{by_department, unreported_adjustments};
pub(crate) use notices::{Audience, notify};
pub use notices::{Compose, Notice};
pub use settings::{
    PriceKey, Settings, clusters_billed_by_card, declare_price, declare_settings, remove_price,
};
pub(crate) use storage::{StorageLine, storage_as_stated, storage_lines};
