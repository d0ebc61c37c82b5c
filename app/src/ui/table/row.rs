//! One row of a table, by the keys of its columns.

use bursar_bank::tables::table::{Cell, Table};

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    table: &'a Table,
    cells: &'a [Cell],
}

impl<'a> Row<'a> {
    pub(crate) fn all(table: &'a Table) -> impl Iterator<Item = Self> {
        table.rows.iter().map(move |cells| Self { table, cells })
    }

    /// Returns a cell's plain text, which is also what a form takes. Returns `None` if there is no such
    /// column.
    pub(crate) fn get(self, key: &str) -> Option<String> {
        Some(super::plain(&self.cells[self.table.position(key)?].value, &self.table.calendar))
    }

    pub(crate) fn is(self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|own| own == value)
    }

    pub(crate) fn cells(self) -> Vec<Cell> {
        self.cells.to_vec()
    }
}
