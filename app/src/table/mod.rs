//! A [`Table`](bursar_bank::table::Table), rendered once for each reader.

mod browse;
mod html;
mod machine;
mod text;
mod xlsx;

pub(crate) use browse::{Browsing, download, is_being_browsed};
pub(crate) use html::{html, html_of_window, jobs_address};
pub(crate) use machine::plain;
pub use machine::{csv, json};
pub use text::{quarter_text, text};
