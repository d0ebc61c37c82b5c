//! Sorting, paging and downloading, all asked for in the page's address.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use bursar_bank::tables::paging::Window;
use bursar_bank::tables::table::Table;
use bursar_bank::{Error, Result};
use percent_encoding::utf8_percent_encode;

use crate::portal::visit::Visit;
use crate::routes::{Address, ESCAPED};

const XLSX: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
pub(crate) const PAGE_ROWS: usize = 50;

/// The order, page and download that the address asks of one table.
pub(crate) struct TableState<'a> {
    id: &'static str,
    address: &'a Address,
}

impl<'a> TableState<'a> {
    pub(crate) fn of(visit: &'a Visit, id: &'static str) -> Self {
        Self { id, address: &visit.address }
    }

    /// Returns the key of the column to sort by, and whether the order is descending.
    pub(crate) fn order(&self) -> Option<(&'a str, bool)> {
        let order = self.address.get(&self.parameter("sort"))?;
        Some(order.strip_prefix('-').map_or((order, false), |key| (key, true)))
    }

    /// Returns the page's number, counted from 1.
    pub(crate) fn page(&self) -> usize {
        let page = self.address.get(&self.parameter("page")).and_then(|page| page.parse::<u32>().ok());
        page.unwrap_or(1).max(1) as usize
    }

    /// Returns the rows to load: one page, or all of them if this table is being downloaded.
    pub(crate) fn window(&self) -> Window {
        let number = |count: usize| i64::try_from(count).unwrap_or(i64::MAX);
        Window {
            order: self.order().map(|(key, descending)| (key.to_owned(), descending)),
            rows: self
                .download_format()
                .is_none()
                .then(|| (number((self.page() - 1) * PAGE_ROWS), number(PAGE_ROWS))),
        }
    }

    pub(super) fn sorted(&self, table: &Table) -> Table {
        let mut table = table.clone();
        if let Some((key, descending)) = self.order()
            && let Some(column) = table.position(key)
        {
            table.sort(column, descending);
        }
        table
    }

    pub(super) fn link_to_order(&self, key: &str, descending: bool) -> String {
        let order = format!("{}{key}", if descending { "-" } else { "" });
        let address = self.address.clone().with(&self.parameter("page"), None::<usize>);
        format!("{}#{}", address.with(&self.parameter("sort"), Some(order)), self.id)
    }

    pub(super) fn link_to_page(&self, page: usize) -> String {
        format!("{}#{}", self.address.clone().with(&self.parameter("page"), Some(page)), self.id)
    }

    pub(crate) fn link_to_download(&self, format: &str) -> String {
        self.address.clone().with("download", Some(format!("{}.{format}", self.id))).to_string()
    }

    fn download_format(&self) -> Option<&'a str> {
        self.address.get("download")?.strip_prefix(self.id)?.strip_prefix('.')
    }

    fn parameter(&self, name: &str) -> String {
        format!("{}_{name}", self.id)
    }
}

pub(crate) fn is_sorted_or_paged(visit: &Visit, id: &'static str) -> bool {
    let state = TableState::of(visit, id);
    ["sort", "page"].into_iter().any(|name| visit.address.get(&state.parameter(name)).is_some())
}

/// Returns the file that the address asks for, if any. It comes from the page's own tables, so it has passed
/// the same checks.
pub(crate) fn download(
    visit: &Visit,
    subject: &str,
    tables: &[(&'static str, Option<&Table>)],
) -> Result<Option<Response>> {
    let Some(wanted) = visit.address.get("download") else {
        return Ok(None);
    };
    for (id, table) in tables {
        let state = TableState::of(visit, id);
        let (content_type, bytes) = match (state.download_format(), table.map(|table| state.sorted(table))) {
            // The byte order mark tells a spreadsheet that the text is UTF-8.
            (Some("csv"), Some(table)) => (
                "text/csv; charset=utf-8",
                format!("\u{feff}{}", super::csv(&super::units::stated_in_columns(table))?).into_bytes(),
            ),
            (Some("xlsx"), Some(table)) => (XLSX, super::xlsx::xlsx(&table).map_err(Error::internal)?),
            _ => continue,
        };
        let subject = subject.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        return Ok(Some(attachment(
            &format!("{}-{wanted}", subject.trim_start_matches('-')),
            content_type,
            bytes,
        )));
    }
    Err(Error::no_such("download", wanted))
}

/// Sends several tables as the sheets of one file, whose name must need no quoting.
pub(crate) fn workbook(name: &str, tables: &[&Table], notes: &[String]) -> Result<Response> {
    Ok(attachment(
        &format!("{name}.xlsx"),
        XLSX,
        super::xlsx::workbook(tables, notes).map_err(Error::internal)?,
    ))
}

pub fn centre_file(slug: &str, text: String) -> Response {
    attachment(&format!("{slug}.toml"), "application/toml", text.into())
}

/// Sends a file that a user uploaded. Whatever its name and content, a browser saves it and never shows or
/// runs it.
pub fn users_file(name: &str, content: Vec<u8>) -> Response {
    let disposition = format!("attachment; filename*=UTF-8''{}", utf8_percent_encode(name, ESCAPED));
    let policy = (CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox");
    ([(CONTENT_TYPE, "application/octet-stream"), (CONTENT_DISPOSITION, &disposition), policy], content)
        .into_response()
}

/// Sends a download. The file's name must need no quoting.
pub(crate) fn attachment(file_name: &str, content_type: &str, bytes: Vec<u8>) -> Response {
    let disposition = format!("attachment; filename=\"{file_name}\"");
    ([(CONTENT_TYPE, content_type), (CONTENT_DISPOSITION, &disposition)], bytes).into_response()
}
