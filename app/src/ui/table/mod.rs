//! A [`Table`](bursar_bank::table::Table), rendered once for each reader.

mod html;
mod machine;
mod state;
mod text;
mod xlsx;

pub(crate) use html::{
    destination, facts, html, html_of_window, html_outside_centres, html_unpaged, html_whole, html_without,
    jobs_address, readable,
};
pub(crate) use machine::plain;
pub use machine::{csv, json};
pub(crate) use state::{PAGE_ROWS, TableState, download, is_sorted_or_paged};
pub use state::{centre_file, users_file};
pub use text::{one_line, printable, quarter_text, text};
