//! What `#[derive(Row)]` implements: a row's cells, and the description of its columns.

use std::any::Any;

use super::table::{Cell, Kind};
use super::values::{CellValue, ValueType};

/// The struct of a report's row. Derive it.
pub trait Row: Cells {
    const TYPE: &'static RowType;
}

/// The part of [`Row`] that works without knowing the row's type.
pub trait Cells: Any + Send + Sync {
    fn cells(&self) -> Vec<Cell>;
}

/// A row of any type. Code that serves every report uses this, so that it is compiled only once.
pub type AnyRow = Box<dyn Cells>;

impl Cells for AnyRow {
    fn cells(&self) -> Vec<Cell> {
        (**self).cells()
    }
}

impl Cells for Vec<Cell> {
    fn cells(&self) -> Vec<Cell> {
        self.clone()
    }
}

impl dyn Cells {
    pub fn downcast<R: Row>(&self) -> Option<&R> {
        (self as &dyn Any).downcast_ref()
    }
}

/// A [`CellValue`] of any type.
pub(crate) trait AnyValue {
    fn to_cell(&self) -> Cell;
}

impl<T: CellValue> AnyValue for T {
    fn to_cell(&self) -> Cell {
        self.cell()
    }
}

/// The derive calls this, so that it need not write out a vector for each struct.
pub(crate) fn cells_of(values: &[&dyn AnyValue]) -> Vec<Cell> {
    values.iter().map(|value| value.to_cell()).collect()
}

/// The description of a report's rows.
pub struct RowType {
    /// The OpenAPI document gives the schema this name.
    pub name: &'static str,
    pub description: &'static str,
    pub fields: &'static [Field],
    /// These columns depend on the data. The key of each is a regular expression.
    pub patterns: &'static [Field],
    /// If there are any of these, the rows are of one of them, and the query decides which.
    pub variants: &'static [&'static RowType],
}

impl RowType {
    pub(crate) const fn new(name: &'static str, description: &'static str, fields: &'static [Field]) -> Self {
        Self { name, description, fields, patterns: &[], variants: &[] }
    }

    pub fn has(&self, key: &str) -> bool {
        self.fields.iter().any(|field| field.key == key)
    }

    /// This is `const` so that an action which names another listing's row fails to compile.
    pub const fn is(&self, other: &Self) -> bool {
        is_same(self.name, other.name)
    }
}

/// `==` cannot be used in a `const fn`.
const fn is_same(one: &str, other: &str) -> bool {
    let mut rests = (one.as_bytes(), other.as_bytes());
    while let ([one, one_rest @ ..], [other, other_rest @ ..]) = rests
        && *one == *other
    {
        rests = (one_rest, other_rest);
    }
    rests.0.is_empty() && rests.1.is_empty()
}

/// The description of one column.
#[derive(Clone, Copy)]
pub struct Field {
    pub key: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub value: ValueType,
    /// This SQL orders the rows by the column. In a list of expressions, `{order}` follows all but the last.
    pub(super) sort: Option<&'static str>,
}

impl Field {
    pub(crate) const fn of<T: CellValue>(key: &'static str, title: &'static str) -> Self {
        Self { key, title, description: "", value: T::TYPE, sort: None }
    }

    pub(crate) const fn described(self, description: &'static str) -> Self {
        Self { description, ..self }
    }

    pub(crate) const fn shown_as(self, kind: Kind) -> Self {
        Self { value: ValueType { kind, ..self.value }, ..self }
    }

    pub(crate) const fn sorted_by(self, sql: &'static str) -> Self {
        Self { sort: Some(sql), ..self }
    }
}

/// `key!(JobRow: account)` is `"account"`, and fails to compile if the row has no such field.
#[macro_export]
macro_rules! key {
    ($row:ty: $field:ident) => {
        const {
            let _ = std::mem::offset_of!($row, $field);
            stringify!($field)
        }
    };
}

/// `keys!(JobRow: run, account)` is a slice with the [`key!`] of each field.
#[macro_export]
macro_rules! keys {
    ($row:ty: $($field:ident),* $(,)?) => {
        const { &[$($crate::key!($row: $field)),*] as &[&str] }
    };
}
