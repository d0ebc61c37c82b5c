//! Tables for programs: CSV and JSON.

use bursar_bank::tables::table::{Table, Value};
use bursar_bank::{Error, Result};
use bursar_domain::Calendar;
use serde::Serialize;
use serde_json::value::RawValue;

/// Writes a value for programs: numbers have no unit and no separators, and times are in ISO 8601.
pub(crate) fn plain(value: &Value, calendar: &Calendar) -> String {
    match value {
        Value::Empty => String::new(),
        Value::Text(text) | Value::Named(text, _) => text.clone(),
        Value::Term(code, _) => code.clone().unwrap_or_default(),
        Value::Flag(flag) => flag.to_string(),
        Value::Decimal(number) => number.to_string(),
        Value::Count(number) | Value::Seconds(number) | Value::Year(number) => number.to_string(),
        Value::Amount(amount, _) | Value::Exact(amount, _) | Value::Usage(amount, _) => amount.plain(),
        Value::Bytes(bytes) => bytes.0.to_string(),
        Value::Share(share) => share.percent(2),
        Value::Day(day) | Value::Week(day, ..) => day.to_string(),
        Value::Month(month) => month.to_string(),
        Value::Time(instant) => calendar.iso(*instant),
    }
}

pub fn csv(table: &Table) -> Result<String> {
    let (columns, rows) = table.flattened();
    let cell = |value: &Value| match value {
        // Without the apostrophe, a spreadsheet would run this text as a formula.
        Value::Text(text) | Value::Named(text, _) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        _ => plain(value, &table.calendar),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns.iter().map(|column| &column.key)).map_err(Error::internal)?;
    for row in &rows {
        writer.write_record(row.iter().map(cell)).map_err(Error::internal)?;
    }
    String::from_utf8(writer.into_inner().map_err(Error::internal)?).map_err(Error::internal)
}

/// Writes an array with an object for each row. Amounts are written digit for digit, and never pass through a
/// float.
pub fn json(table: &Table) -> Result<String> {
    struct Object<'a>(Vec<(&'a str, Box<RawValue>)>);

    impl Serialize for Object<'_> {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
        }
    }

    let (columns, rows) = table.flattened();
    let raw = |value: &Value| match value {
        Value::Empty | Value::Term(None, _) => serde_json::value::to_raw_value(&()),
        Value::Text(_)
        | Value::Named(..)
        | Value::Term(..)
        | Value::Day(_)
        | Value::Week(..)
        | Value::Month(_)
        | Value::Time(_) => serde_json::value::to_raw_value(&plain(value, &table.calendar)),
        _ => RawValue::from_string(plain(value, &table.calendar)),
    };
    let object = |row: &Vec<Value>| {
        let members = columns.iter().zip(row).map(|(column, value)| Ok((column.key.as_str(), raw(value)?)));
        members.collect::<serde_json::Result<_>>().map(Object)
    };
    let objects: serde_json::Result<Vec<Object<'_>>> = rows.iter().map(object).collect();
    objects
        .and_then(|objects| serde_json::to_string_pretty(&objects))
        .map(|text| text + "\n")
        .map_err(Error::internal)
}
