//! A [`Table`](bursar_bank::table::Table), rendered once for each reader.

mod browse;
mod html;
mod machine;
mod row;
mod text;
mod xlsx;

pub(crate) use browse::{Browsing, PAGE_ROWS, download, is_being_browsed};
pub use browse::{centre_file, users_file};
pub(crate) use html::{
    destination, facts, html, html_of_window, html_outside_centres, html_unpaged, html_whole, html_without,
    jobs_address, readable,
};
pub(crate) use machine::plain;
pub use machine::{csv, json};
pub(crate) use row::Row;
pub use text::{one_line, printable, quarter_text, text};
