//! A workbook as rows of a sheet.

use std::io::Cursor;

use bursar_domain::Invalid;
use bursar_joblog::workbook;
use calamine::Data;

use super::{SheetCell, SheetRow, refuse_oversize};

const MAX_UNPACKED_MIB: u64 = 32;

pub(super) fn rows(bytes: &[u8]) -> Result<Vec<SheetRow>, Invalid> {
    let mut rows = Vec::<SheetRow>::new();
    workbook::each_cell(Cursor::new(bytes), MAX_UNPACKED_MIB, 1, |[_, index, column], data| {
        let cell = match data {
            Data::Float(number) => SheetCell { text: number.to_string(), is_number: true },
            Data::DateTime(time) => {
                let (year, month, day, ..) = time.to_ymd_hms_milli();
                SheetCell::of_text(&format!("{year}-{month:02}-{day:02}"))
            }
            other => SheetCell::of_text(&other.to_string()),
        };
        if !cell.text.is_empty() {
            let line = index + 1;
            let mut row = rows.pop_if(|row| row.line == line).unwrap_or(SheetRow { line, cells: Vec::new() });
            refuse_oversize(rows.len(), column)?;
            row.cells.resize(row.cells.len().max(column + 1), SheetCell::default());
            row.cells[column] = cell;
            rows.push(row);
        }
        Ok::<_, Invalid>(())
    })?;
    // A workbook leaves out the empty cells that a row of text would have.
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    rows.iter_mut().for_each(|row| row.cells.resize(width, SheetCell::default()));
    Ok(rows)
}
