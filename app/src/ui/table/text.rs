//! Tables in a terminal. Columns are parted by spaces alone.

use bursar_bank::reports::usage::QuarterSummary;
use bursar_bank::tables::table::{Cell, Kind, Table, Value};
use bursar_domain::{Amount, Calendar, Unit, grouped};

use super::plain;

/// Spells out what a terminal would act on, and leaves line ends and tabs. The spelling is that of JSON and TOML, so
/// these keep their meaning.
pub fn printable(text: &str) -> String {
    let (mut shown, mut characters) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(character) = characters.next() {
        let is_layout = matches!((character, characters.peek()), ('\n' | '\t', _) | ('\r', Some('\n')));
        let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (character.is_control() && !is_layout) || reorders_text {
            shown += &format!("\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Makes text safe within a line, where a line break would let it pose as the next line.
pub fn one_line(text: &str) -> String {
    printable(&text.replace("\r\n", " ").replace(['\n', '\t'], " "))
}

pub fn text(table: &Table) -> String {
    let has_currency = table.columns.iter().any(|column| column.key == "currency");
    let cells = |row: &Vec<Cell>| {
        row.iter().map(|cell| one_line(&shown(&cell.value, &table.calendar, has_currency))).collect()
    };
    let headings: Vec<String> = table.columns.iter().map(|column| one_line(&column.title)).collect();
    let lines: Vec<Vec<String>> =
        [headings].into_iter().chain(table.rows.iter().chain(&table.footer).map(cells)).collect();
    let width = |index: usize| lines.iter().map(|line| line[index].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..table.columns.len()).map(width).collect();
    let line = |line: &Vec<String>| {
        let padded =
            line.iter().zip(&table.columns).zip(&widths).map(|((text, column), &width)| match column.kind {
                Kind::Number | Kind::Usage => format!("{text:>width$}"),
                _ => format!("{text:<width$}"),
            });
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    lines.iter().map(line).collect()
}

fn shown(value: &Value, calendar: &Calendar, has_currency: bool) -> String {
    match value {
        Value::Count(count) => grouped(count),
        Value::Bytes(bytes) => bytes.in_column(),
        Value::Amount(amount, currency) => format!("{} {currency}", amount.in_units()),
        Value::Exact(amount, currency) if !has_currency => Unit::Exact.format(*amount, currency),
        Value::Share(share) => format!("{} %", share.percent(2)),
        Value::Usage(charged, runs) => format!("{} kSU ({runs})", charged.in_thousands()),
        _ => plain(value, calendar),
    }
}

/// Writes a quarter's summary in the layout that users of `quarterly_project_usage` know.
pub fn quarter_text(summary: &QuarterSummary) -> String {
    let QuarterSummary { accounts, quarter, allocated, allocated_by_month, carried_in, table, .. } = summary;
    let [first, second, third] = allocated_by_month.map(Amount::in_thousands);
    let allocation = match allocated.in_thousands() {
        _ if *allocated == Amount::ZERO => "There is no allocation in this quarter".into(),
        whole if first == second && second == third => {
            format!("Quarterly allocation is {whole} kSU or {first} kSU per month")
        }
        whole => format!("Quarterly allocation is {whole} kSU: {first}, {second} and {third} kSU by month"),
    };
    let carried = carried_in
        .map(|amount| format!("\nCarried into the quarter at high priority: {} kSU", amount.in_thousands()));
    let allocation = allocation + &carried.unwrap_or_default();
    format!(
        "Quarterly usage summary for {} {}\nFor quarter beginning {}\n{allocation}\n\nkSU used (number of jobs)\n{}",
        if accounts.len() == 1 { "allocation" } else { "allocations" },
        accounts.join("/"),
        quarter.months()[0].label(),
        text(table)
    )
}
