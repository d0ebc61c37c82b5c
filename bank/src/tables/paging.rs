//! One page of a table, in the order that was asked for.

use bursar_domain::grouped;
use bursar_macros::boxed;

use crate::store::db::Sql;
use crate::tables::table::{Kind, Table};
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
    /// Of all the rows, whatever the window.
    pub count: i64,
}

/// A column of a table that the database sorts: its key, title and kind, and the SQL that orders it.
pub(crate) type SortedColumn = (&'static str, &'static str, Kind, &'static str);

impl Window {
    /// For a table that is small enough to be read whole.
    pub fn cut(&self, mut table: Table) -> Result<Paged> {
        if let Some((key, descending)) = &self.order {
            table.sort(table.position(key).ok_or_else(|| no_such_column(key))?, *descending);
        }
        let count = i64::try_from(table.rows.len()).map_err(Error::internal)?;
        if let Some((first, most)) = self.rows {
            let wanted = (0..).zip(table.rows).filter(|(index, _)| (0..most).contains(&(index - first)));
            table.rows = wanted.map(|(_, row)| row).collect();
        }
        Ok(Paged { table, count })
    }

    /// `ORDER BY … LIMIT …` for `count` rows. `unique` breaks ties, and alone orders the latest first.
    pub(crate) fn clause(&self, columns: &[SortedColumn], unique: &str, count: i64) -> Result<Sql> {
        if self.rows.is_none() && count > MAX_ROWS_IN_DOWNLOAD {
            let limit = grouped(MAX_ROWS_IN_DOWNLOAD);
            return Err(Error::invalid(format!("a download holds at most {limit} rows; narrow the search")));
        }
        let order = match &self.order {
            Some((key, descending)) => {
                let column =
                    columns.iter().find(|column| column.0 == key).ok_or_else(|| no_such_column(key))?;
                let order = format!("{} {{order}}, {unique} {{order}}", column.3);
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

pub(crate) fn empty_table(read: &Read, caption: &str, columns: &[SortedColumn]) -> Table {
    Table::new(caption, read.calendar(), columns.iter().map(|(key, title, kind, _)| (*key, *title, *kind)))
}

/// The number of rows of a query from its `FROM` on.
#[boxed]
pub(crate) async fn count(read: &Read, from: &Sql) -> Result<i64> {
    Ok(sql!("SELECT COUNT(*)").then(from.clone()).aggregate(read.db()).await?.unwrap_or(0))
}
