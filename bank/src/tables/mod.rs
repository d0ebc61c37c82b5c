//! Tables as data: those that reports give, and the sheets that people upload.
//!
//! A report is a [`Report`] of structs that derive [`Row`]. That one struct gives the columns and cells of the
//! [`Table`](table::Table) that is rendered, and the [`RowType`] that the OpenAPI document describes. A table whose
//! columns depend on the data is built cell by cell instead, and has a `RowType` written beside it if the API serves it.

mod choices;
mod invoice;
pub mod paging;
mod report;
mod row;
pub mod sheet;
pub mod table;
mod values;

pub(crate) use bursar_macros::Row;
pub(crate) use choices::choices;
pub use invoice::InvoiceRow;
pub use report::Report;
pub(crate) use row::cells_of;
pub use row::{AnyRow, Cells, Field, Row, RowType};
pub(crate) use values::in_units_of;
pub use values::{
    Allowed, AnyNumber, AnyValue, CellValue, ExactQuantity, Hundredths, Json, Linked, Omittable, OrLabel,
    Quantity, Seconds, ValueType, Worded, Year,
};
