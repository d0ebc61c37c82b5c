//! What commands print.

use std::io::Write;

use bursar_app::ui::table;
use bursar_bank::tables::table::Table;
use bursar_bank::{Error, Result};

use crate::cli::Format;
use crate::terminal;

pub(crate) fn formatted(report: &Table, format: Format) -> Result<String> {
    match format {
        Format::Table => Ok(table::text(report)),
        Format::Csv => table::csv(report),
        Format::Json => table::json(report),
    }
}

pub(super) fn print_table(report: &Table, format: Format) -> Result<()> {
    print(&formatted(report, format)?)
}

pub(crate) fn print_line(line: impl std::fmt::Display) -> Result<()> {
    print(&format!("{line}\n"))
}

/// Prints to standard output. A closed pipe is not a failure, because a reader such as `head` may have seen
/// enough.
pub(super) fn print(text: &str) -> Result<()> {
    match terminal::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::internal(format!("cannot print: {cause}")))
        }
        _ => Ok(()),
    }
}
