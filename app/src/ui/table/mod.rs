//! A [`Table`](bursar_bank::table::Table), rendered once for each reader.

mod cells;
mod html;
mod machine;
mod prose;
mod state;
mod text;
mod units;
mod xlsx;

pub(crate) use cells::{destination, jobs_address, readable};
pub(crate) use html::{
    facts, html, html_of_preview, html_of_window, html_outside_centres, html_unpaged, html_whole,
    html_without,
};
pub(crate) use machine::plain;
pub use machine::{csv, json};
pub(crate) use prose::html_as_prose;
pub(crate) use state::{PAGE_ROWS, TableState, attachment, download, is_sorted_or_paged, workbook};
pub use state::{centre_file, users_file};
pub use text::{one_line, printable, quarter_text, text};
