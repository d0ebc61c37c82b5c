//! The units of a table's numbers, on pages and in downloads.

use std::collections::BTreeSet;

use bursar_bank::tables::table::{Cell, Column, Kind, Table, Value};
use bursar_domain::Unit;

/// Chooses the one unit in which a page shows all the SU in these columns.
pub(super) fn on_page(table: &Table, shown: &[usize]) -> Unit {
    let rows = table.rows.iter().chain(&table.footer);
    let values = || rows.clone().flat_map(|row| shown.iter().map(|position| &row[*position].value));
    match values().any(|value| matches!(value, Value::Exact(_, currency) if currency.is_su())) {
        true => Unit::Exact,
        false => Unit::suiting(
            values().filter_map(Value::amount).filter(|(_, own)| own.is_su()).map(|(amount, _)| amount),
        ),
    }
}

/// Returns the unit of the number that a download has for this value.
pub(super) fn of(value: &Value, column: &Column) -> Option<String> {
    match value {
        Value::Seconds(_) => Some("seconds".into()),
        Value::Count(_) | Value::Decimal(_) => Some(column.unit.clone()).filter(|unit| !unit.is_empty()),
        Value::Bytes(_) => Some("bytes".into()),
        Value::Share(_) => Some("%".into()),
        value => value.amount().map(|(_, currency)| currency.to_string()),
    }
}

/// Adds columns that state the units which neither a key nor a `currency` column gives, because a CSV file has only
/// bare numbers under its keys. They come last, so that the other columns stay where programs expect them.
pub(super) fn stated_in_columns(mut table: Table) -> Table {
    let currency = table.position("currency");
    let unstated = |row: &[Cell], position: usize| {
        let column = &table.columns[position];
        let is_in_key = ["seconds", "percent", "bytes"].iter().any(|unit| column.key.ends_with(unit));
        let is_given =
            |unit: &String| currency.is_some_and(|own| row[own].value == Value::Text(unit.clone()));
        of(&row[position].value, column).filter(|unit| !is_in_key && !is_given(unit))
    };
    let lacking: Vec<usize> = (0..table.columns.len())
        .filter(|position| table.rows.iter().any(|row| unstated(row, *position).is_some()))
        .collect();
    let units_in = |row: &[Cell], positions: &[usize]| -> BTreeSet<String> {
        positions.iter().filter_map(|position| of(&row[*position].value, &table.columns[*position])).collect()
    };
    let groups: Vec<(String, &[usize])> =
        match table.rows.iter().all(|row| units_in(row, &lacking).len() <= 1) {
            _ if lacking.is_empty() => Vec::new(),
            true => vec![("unit".into(), &lacking)],
            false => {
                lacking.chunks(1).map(|one| (format!("{}_unit", table.columns[one[0]].key), one)).collect()
            }
        };
    let cells = |row: &Vec<Cell>| -> Vec<Cell> {
        groups.iter().map(|(_, positions)| units_in(row, positions).pop_first().into()).collect()
    };
    let added: Vec<Vec<Cell>> = table.rows.iter().map(cells).collect();
    table.rows.iter_mut().zip(added).for_each(|(row, cells)| row.extend(cells));
    table.columns.extend(groups.into_iter().map(|(key, _)| Column {
        title: key.clone(),
        key,
        kind: Kind::Text,
        unit: String::new(),
    }));
    table
}
