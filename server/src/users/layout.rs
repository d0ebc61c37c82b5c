//! Gold's columns: a header, dashes, and each as wide as its widest cell.

use bursar_domain::Amount;

/// These columns are aligned to the right.
const AMOUNTS: [&str; 10] = [
    "Amount",
    "Reserved",
    "Balance",
    "CreditLimit",
    "Available",
    "Used",
    "Quota",
    "Full",
    "Files",
    "Most files",
];

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Style {
    /// Separate the values with |, and do not pad them
    #[arg(long)]
    raw: bool,
    /// Leave out the header
    #[arg(long)]
    quiet: bool,
}

pub fn columns(headings: &[&str], rows: Vec<Vec<String>>, Style { raw, quiet }: Style) -> String {
    let header: Vec<String> = headings.iter().map(|heading| (*heading).to_owned()).collect();
    let shown = || (!quiet).then_some(&header).into_iter().chain(&rows);
    if raw {
        return shown().map(|row| row.join("|") + "\n").collect();
    }
    let widths: Vec<usize> = (0..headings.len())
        .map(|column| shown().map(|row| row[column].chars().count()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>, is_heading: bool| {
        let cell = |((text, &width), heading): ((&String, &usize), &&str)| {
            if AMOUNTS.contains(heading) && !is_heading {
                format!("{text:>width$}")
            } else {
                format!("{text:<width$}")
            }
        };
        row.iter().zip(&widths).zip(headings).map(cell).collect::<Vec<_>>().join(" ").trim_end().to_owned()
            + "\n"
    };
    let top = [header.clone(), widths.iter().map(|width| "-".repeat(*width)).collect()];
    top.iter()
        .filter(|_| !quiet)
        .map(|row| line(row, true))
        .chain(rows.iter().map(|row| line(row, false)))
        .collect()
}

/// Writes an amount in hours to two places, or in whole CPU-seconds.
pub fn amount(amount: Amount, in_hours: bool) -> String {
    if in_hours {
        amount.in_units().replace(',', "")
    } else {
        amount.prorated(3600, Amount::STEPS_PER_UNIT).unwrap_or_default().steps().to_string()
    }
}
