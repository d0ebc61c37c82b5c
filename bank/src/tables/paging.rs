//! One page of a table, in the order that was asked for.

use bursar_domain::grouped;
use bursar_macros::boxed;

use crate::store::db::Sql;
use crate::tables::table::Table;
use crate::tables::{Cells, Report, RowType};
use crate::{Error, Read, Result};

pub(crate) const MAX_ROWS_IN_DOWNLOAD: i64 = 200_000;

/// The default is every row, in the table's own order.
#[derive(Debug, Clone, Default)]
pub struct Window {
    /// A column's key, and whether it descends.
    pub order: Option<(String, bool)>,
    /// The first row and the number of rows.
    pub rows: Option<(i64, i64)>,
}

pub struct Paged {
    pub table: Table,
    /// The number of rows on all pages together.
    pub count: i64,
}

impl<R: Cells> Report<R> {
    /// Notes that the rows are already the page that was asked for, out of `count` in all.
    pub(crate) fn page_of(mut self, count: i64) -> Self {
        self.count = Some(count);
        self
    }

    /// Makes the table of a report that has been [cut](Window::cut) to a page.
    pub fn paged(&self) -> Paged {
        Paged { table: self.table(), count: self.row_count() }
    }

    /// Returns the number of rows on all pages together.
    pub fn row_count(&self) -> i64 {
        self.count.unwrap_or(bursar_domain::signed(self.rows.len()))
    }
}

impl Window {
    /// Sorts a report and keeps one page of it. A report that the database has paged is returned as it is.
    pub fn cut<R: Cells>(&self, mut report: Report<R>) -> Result<Report<R>> {
        if report.count.is_none() {
            report.count = Some(report.row_count());
            report.keep(&self.positions(report.rows.len(), &|| report.table())?);
        }
        Ok(report)
    }

    /// Returns the positions of the window's rows among `count`. The table is made only if it must be sorted.
    fn positions(&self, count: usize, table: &dyn Fn() -> Table) -> Result<Vec<usize>> {
        let all = match &self.order {
            Some((key, descending)) => {
                let table = table();
                table.order(table.position(key).ok_or_else(|| no_such_column(key))?, *descending)
            }
            None => (0..count).collect(),
        };
        let is_wanted =
            |index: i64| self.rows.is_none_or(|(first, most)| (0..most).contains(&(index - first)));
        Ok((0..).zip(all).filter(|(index, _)| is_wanted(*index)).map(|(_, position)| position).collect())
    }

    /// `ORDER BY … LIMIT …` for `count` rows. `unique` breaks ties, and alone orders the latest first.
    pub(crate) fn clause(&self, row: &RowType, unique: &str, count: i64) -> Result<Sql> {
        if self.rows.is_none() && count > MAX_ROWS_IN_DOWNLOAD {
            let limit = grouped(MAX_ROWS_IN_DOWNLOAD);
            return Err(Error::invalid(format!(
                "a download can have at most {limit} rows; narrow the search"
            )));
        }
        let order = match &self.order {
            Some((key, descending)) => {
                let sort = row.fields.iter().find(|field| field.key == key).and_then(|field| field.sort);
                let order =
                    format!("{} {{order}}, {unique} {{order}}", sort.ok_or_else(|| no_such_column(key))?);
                order.replace("{order}", if *descending { "DESC" } else { "ASC" })
            }
            None => format!("{unique} DESC"),
        };
        let (first, most) = self.rows.unwrap_or((0, MAX_ROWS_IN_DOWNLOAD));
        Ok(sql!(format!("ORDER BY {order} LIMIT ? OFFSET ?"), most, first))
    }

    pub(crate) fn by_default(&self, key: &str, descending: bool) -> Self {
        Self { order: self.order.clone().or(Some((key.into(), descending))), ..*self }
    }
}

fn no_such_column(key: &str) -> Error {
    Error::in_field("sort", Error::no_such("column", key))
}

/// The number of rows of a query from its `FROM` on.
#[boxed]
pub(crate) async fn count(read: &Read, from: &Sql) -> Result<i64> {
    Ok(sql!("SELECT COUNT(*)").then(from.clone()).aggregate(read.db()).await?.unwrap_or(0))
}
