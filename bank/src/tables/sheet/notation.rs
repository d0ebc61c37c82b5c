//! How a sheet writes its amounts. The sheet's other amounts decide how to read `1.234`, so it is never guessed.

use bursar_domain::{Amount, Currency, Invalid, invalid, quoted};
use bursar_joblog::workbook::UNSAVED_FORMULA;
use rust_decimal::Decimal;

use super::{Scale, Sheet, SheetCell};

pub(crate) struct Notation {
    /// The currency code, in lower case.
    currency: String,
    /// The decimal marks that some amount in the sheet uses unambiguously.
    proven: Vec<char>,
    has_semicolons: bool,
}

enum Mark {
    None,
    Decimal(char),
    /// The mark comes before the last three digits, so it may separate either thousands or decimals.
    Doubtful(char),
}

fn other(mark: char) -> char {
    if mark == ',' { '.' } else { ',' }
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || ['\'', '’'].contains(&c)
}

fn mark_of(digits: &str) -> Mark {
    let Some((at, last)) = digits.char_indices().rfind(|(_, c)| [',', '.'].contains(c)) else {
        return Mark::None;
    };
    let (whole, fraction) = (&digits[..at], &digits[at + 1..]);
    if whole.contains(last) {
        Mark::Decimal(other(last))
    } else if fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
        Mark::Doubtful(last)
    } else {
        Mark::Decimal(last)
    }
}

impl Notation {
    pub(crate) fn of<'a>(
        sheet: &Sheet,
        currency: &Currency,
        amounts: impl Iterator<Item = &'a SheetCell>,
    ) -> Self {
        let mut notation = Self {
            currency: currency.as_str().to_lowercase(),
            proven: Vec::new(),
            has_semicolons: sheet.has_semicolons,
        };
        for (digits, multiple) in
            amounts.filter(|cell| !cell.is_number).map(|cell| notation.parts(&cell.text)).collect::<Vec<_>>()
        {
            if let (Mark::Decimal(mark), "") = (mark_of(&digits), multiple)
                && !notation.proven.contains(&mark)
                && !digits.contains(char::is_alphabetic)
            {
                notation.proven.push(mark);
            }
        }
        notation
    }

    /// Splits an amount into its digits, with their marks, and any `k` or `m` suffix.
    fn parts(&self, text: &str) -> (String, &'static str) {
        let text = text.to_lowercase();
        let signs = match self.currency.as_str() {
            "su" => "",
            "eur" => "€",
            "gbp" => "£",
            "usd" => "$",
            _ => "$£¥",
        };
        let is_padding = |c: char| c.is_whitespace() || signs.contains(c);
        let bare =
            text.trim_start_matches(&self.currency).trim_end_matches(&self.currency).trim_matches(is_padding);
        let multiple = ["k", "m"].into_iter().find(|suffix| bare.ends_with(suffix)).unwrap_or("");
        (bare[..bare.len() - multiple.len()].trim_end().to_owned(), multiple)
    }

    /// Parses a cell. The column's `scale` applies if the cell names no unit of its own.
    pub(crate) fn amount(&self, cell: &SheetCell, scale: Scale) -> Result<Amount, Invalid> {
        let (digits, multiple) = self.parts(&cell.text);
        let has_unit = !multiple.is_empty() || cell.text.to_lowercase().contains(&self.currency);
        let multiple = if has_unit { multiple } else { scale.letter() };
        if cell.is_number {
            // A formula's result has more places than an amount keeps.
            let number =
                cell.text.parse::<Decimal>().ok().and_then(|number| number.checked_mul(scale.times().into()));
            return number
                .map_or(cell.text.clone(), |number| number.round_dp(5).normalize().to_string())
                .parse();
        } else if cell.text == UNSAVED_FORMULA {
            return Err(invalid!(
                "the cell is {UNSAVED_FORMULA}; open the file in a spreadsheet program and save it again"
            ));
        } else if cell.is_dash() {
            return Err(invalid!("a dash could mean 0 or no change; write 0, or leave it out"));
        }
        let decimal = match (mark_of(&digits), &self.proven[..]) {
            (Mark::None, _) => '.',
            (Mark::Decimal(mark), _) | (Mark::Doubtful(_), &[mark]) => mark,
            (Mark::Doubtful(','), []) if !self.has_semicolons => '.',
            (Mark::Doubtful(mark), _) => {
                return Err(invalid!(
                    "{} can be read in two ways; write {} for the whole number, or {}0 for the decimal one",
                    quoted(&cell.text),
                    digits.replace(mark, ""),
                    digits.replace(mark, ".")
                ));
            }
        };
        let usual = |c: char| {
            if c == decimal {
                '.'
            } else if c == other(decimal) || is_gap(c) {
                ','
            } else {
                c
            }
        };
        let usual: String = digits.chars().map(usual).chain(multiple.chars()).collect();
        // A leading 00 is what remains of 1,000 when its comma was taken for a delimiter.
        if usual.starts_with("00") {
            return Err(invalid!(
                "{} is not an amount; write thousands with no comma or space",
                quoted(&cell.text)
            ));
        }
        usual
            .parse()
            .map_err(|cause: Invalid| Invalid(cause.0.replacen(&quoted(&usual), &quoted(&cell.text), 1)))
    }
}
