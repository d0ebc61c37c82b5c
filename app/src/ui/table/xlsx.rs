//! Tables as spreadsheets. Text is written as text, so it is never a formula.

use std::collections::BTreeSet;

use bursar_bank::tables::table::{Column, Table, Value};
use bursar_domain::storage::Bytes;
use jiff::civil::DateTime;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use super::units;

pub(crate) fn xlsx(table: &Table) -> Result<Vec<u8>, XlsxError> {
    let mut workbook = Workbook::new();
    fill(workbook.add_worksheet(), table)?;
    workbook.save_to_buffer()
}

/// Makes a workbook with a sheet for each table, named by its caption. The notes go below the first table.
pub(super) fn workbook(tables: &[&Table], notes: &[String]) -> Result<Vec<u8>, XlsxError> {
    const MAX_NAME_CHARACTERS: usize = 31;
    let mut workbook = Workbook::new();
    for table in tables {
        fill(
            workbook
                .add_worksheet()
                .set_name(String::from_iter(table.caption.chars().take(MAX_NAME_CHARACTERS)))?,
            table,
        )?;
    }
    let below = tables.first().and_then(|first| u32::try_from(first.rows.len()).ok()).unwrap_or_default() + 2;
    workbook.worksheet_from_index(0)?.write_column(below, 0, notes)?;
    workbook.save_to_buffer()
}

fn fill(sheet: &mut Worksheet, table: &Table) -> Result<(), XlsxError> {
    let (columns, rows) = table.flattened();
    // A column with one unit has it in its heading. Where they differ, each cell's format shows its own.
    let units_of = |(position, column): (usize, &Column)| -> BTreeSet<String> {
        let numbers = rows.iter().map(|row| &row[position]).filter(|value| !matches!(value, Value::Share(_)));
        let unit =
            |value: &Value| units::of(value, column).or(matches!(value, Value::Count(_)).then(String::new));
        numbers.filter_map(unit).collect()
    };
    let units: Vec<BTreeSet<String>> = columns.iter().enumerate().map(units_of).collect();
    let heading =
        |(column, units): (&Column, &BTreeSet<String>)| match units.first().filter(|_| units.len() == 1) {
            Some(unit) if !column.title.to_lowercase().ends_with(&unit.to_lowercase()) => {
                format!("{} ({unit})", column.title)
            }
            _ => column.title.clone(),
        };
    let [amount, percent, day, time] = ["#,##0.00", "0.00%", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"]
        .map(|pattern| Format::new().set_num_format(pattern));
    sheet.write_row_with_format(0, 0, columns.iter().zip(&units).map(heading), &Format::new().set_bold())?;
    for (row, values) in (1..).zip(&rows) {
        for (column, value) in (0..).zip(values) {
            match value {
                Value::Empty => continue,
                Value::Term(_, label) => sheet.write_string(row, column, *label),
                Value::Flag(flag) => sheet.write_boolean(row, column, *flag),
                Value::Decimal(number) => {
                    sheet.write_number(row, column, f64::try_from(*number).unwrap_or_default())
                }
                Value::Month(month) => sheet.write_string(row, column, month.to_string()),
                Value::Text(text) | Value::Named(text, _) => sheet.write_string(row, column, text),
                Value::Count(number)
                | Value::Year(number)
                | Value::Seconds(number)
                | Value::Bytes(Bytes(number)) => sheet.write_number(row, column, *number as f64),
                Value::Amount(own, currency) | Value::Exact(own, currency)
                    if units[usize::from(column)].len() > 1 =>
                {
                    let format = Format::new().set_num_format(format!("#,##0.00 \"{currency}\""));
                    sheet.write_number_with_format(row, column, own.approximate_units(), &format)
                }
                Value::Amount(units, _) | Value::Exact(units, _) | Value::Usage(units, _) => {
                    sheet.write_number_with_format(row, column, units.approximate_units(), &amount)
                }
                Value::Share(share) => {
                    sheet.write_number_with_format(row, column, share.approximate(), &percent)
                }
                Value::Day(date) | Value::Week(date, ..) => {
                    sheet.write_datetime_with_format(row, column, excel((*date).into())?, &day)
                }
                Value::Time(at) => {
                    sheet.write_datetime_with_format(row, column, excel(table.calendar.local(*at))?, &time)
                }
            }?;
        }
    }
    sheet.set_freeze_panes(1, 0)?.autofit();
    Ok(())
}

fn excel(local: DateTime) -> Result<ExcelDateTime, XlsxError> {
    ExcelDateTime::parse_from_str(&local.to_string())
}
