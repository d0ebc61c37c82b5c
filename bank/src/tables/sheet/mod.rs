//! Reading a spreadsheet that was pasted or uploaded, as delimited text or as an xlsx file.

mod notation;
mod unit;
mod xlsx;

use bursar_domain::{Currency, Invalid, grouped, invalid};

pub(crate) use notation::Notation;
pub(crate) use unit::{Scale, is_money, money_places};

pub const MAX_BYTES: usize = 1 << 20;
const MAX_ROWS: usize = 5_000;
const MAX_COLUMNS: usize = 200;
const ZIP_START: &[u8] = b"PK\x03\x04";

#[derive(Debug)]
pub struct Sheet {
    /// Empty rows are left out.
    pub(crate) rows: Vec<SheetRow>,
    has_semicolons: bool,
    /// The cells are separated by spaces, so the sheet cannot have an empty cell.
    pub(crate) is_spaced: bool,
}

#[derive(Debug)]
pub(crate) struct SheetRow {
    /// The line number, counted from 1.
    pub line: usize,
    pub cells: Vec<SheetCell>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct SheetCell {
    pub text: String,
    /// The cell was stored as a number, so a point in it is a decimal point.
    is_number: bool,
}

impl SheetRow {
    pub(crate) fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &cell.text)
    }

    /// Returns the cells that are not empty, each with its column.
    pub(crate) fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(|cell| cell.text.as_str()).enumerate().filter(|(_, text)| !text.is_empty())
    }
}

impl Sheet {
    pub fn from_file(bytes: &[u8]) -> Result<Self, Invalid> {
        if bytes.len() > MAX_BYTES {
            return Err(invalid!("the file is over the limit of 1 MiB"));
        } else if bytes.starts_with(ZIP_START) {
            return xlsx::rows(bytes).map(|rows| Self { rows, has_semicolons: false, is_spaced: false });
        }
        match encoding_rs::UTF_8.decode(bytes).0 {
            text if text.contains('\0') => {
                Err(invalid!("the file is neither xlsx nor text; save it as xlsx or CSV"))
            }
            text => Self::from_text(&text),
        }
    }

    /// Turns a file into the text that pasting it would give, so that a preview's form can carry it.
    pub fn text_of_file(bytes: &[u8]) -> Result<String, Invalid> {
        let sheet = Self::from_file(bytes)?;
        if !bytes.starts_with(ZIP_START) {
            return Ok(encoding_rs::UTF_8.decode(bytes).0.into_owned());
        }
        let mut lines = vec![String::new(); sheet.rows.last().map_or(0, |row| row.line).min(MAX_BYTES)];
        for row in &sheet.rows {
            let cell = |cell: &SheetCell| match cell.text.split_once('.') {
                // A fourth decimal place shows that the point does not mark thousands.
                Some((_, decimals)) if cell.is_number && decimals.len() == 3 => format!("{}0", cell.text),
                _ => format!("\"{}\"", cell.text.replace('"', "\"\"").replace(['\r', '\n'], "; ")),
            };
            lines
                .get_mut(row.line - 1)
                .into_iter()
                .for_each(|line| *line = Vec::from_iter(row.cells.iter().map(cell)).join("\t"));
        }
        Ok(lines.join("\n"))
    }

    /// Reads text. If it has no other delimiter, it is split at spaces.
    pub fn from_text(text: &str) -> Result<Self, Invalid> {
        let mut sheet = Self::delimited(text)?;
        // In `optics 12,500` the comma is not a delimiter.
        let is_typed = |row: &SheetRow| {
            row.cells.len() == 1
                || row.text(0).split_whitespace().skip(1).any(|word| word.parse::<u32>().is_ok())
        };
        if sheet.rows.iter().all(is_typed) && !text.contains(['\t', ';']) {
            for row in &mut sheet.rows {
                let line = row.cells.iter().map(|cell| cell.text.as_str()).collect::<Vec<_>>().join(",");
                row.cells = spaced(&line);
            }
            sheet.is_spaced = true;
        }
        Ok(sheet)
    }

    /// Splits one line, for a caller that finds the header and the delimiter itself.
    pub(crate) fn cells_of_line(line: &str, mark: u8) -> Vec<String> {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).delimiter(mark).from_reader(line.as_bytes());
        let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
        record.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect()
    }

    pub(crate) fn delimited(text: &str) -> Result<Self, Invalid> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let counts = [b'\t', b';', b',']
            .map(|mark| (mark, text.lines().filter(|line| line.as_bytes().contains(&mark)).count()));
        // Titles and numbers contain commas too, so the comma is the delimiter only if no other is nearly as common.
        let most = counts.iter().map(|(_, lines)| *lines).max().unwrap_or(0);
        let delimiter = counts.iter().find(|(_, lines)| lines * 2 > most).map_or(b'\t', |(mark, _)| *mark);
        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true).delimiter(delimiter);
        let mut rows = Vec::new();
        for record in reader.from_reader(text.as_bytes()).into_records() {
            let record = record.map_err(|cause| invalid!("{cause}"))?;
            // The reader's position points at any blank lines before the record, so they are skipped here.
            let (byte, line) =
                record.position().map_or((0, 1), |at| (at.byte() as usize, at.line() as usize));
            let line = line + text.bytes().skip(byte).take_while(|byte| *byte == b'\n').count();
            let row = SheetRow { line, cells: record.iter().map(SheetCell::of_text).collect() };
            if let Some((last, _)) = row.filled().last() {
                refuse_oversize(rows.len(), last)?;
                rows.push(row);
            }
        }
        Ok(Self { rows, has_semicolons: delimiter == b';', is_spaced: false })
    }
}

impl SheetCell {
    /// Returns whether the cell is a dash, which spreadsheets show for 0 and people type for "nothing".
    pub(crate) fn is_dash(&self) -> bool {
        ["-", "–", "—"].contains(&self.text.trim_start_matches(['$', '€', '£']).trim())
    }

    fn of_text(text: &str) -> Self {
        Self { text: text.trim().to_owned(), is_number: false }
    }
}

/// Splits a line at spaces. A unit or a bracketed text stays with the word before it.
fn spaced(line: &str) -> Vec<SheetCell> {
    let mut cells = Vec::<SheetCell>::new();
    for word in line.split_whitespace().take(MAX_COLUMNS) {
        let is_unit = word == "%" || Scale::of_cell(word, &Currency::su()).is_some();
        let is_open = |last: &SheetCell| last.text.rfind(['(', '[']) > last.text.rfind([')', ']']);
        match cells.last_mut().filter(|last| is_unit || word.starts_with(['(', '[']) || is_open(last)) {
            Some(last) => last.text = format!("{} {word}", last.text),
            None => cells.push(SheetCell::of_text(word)),
        }
    }
    cells
}

/// Refuses a sheet that is too large. `row` and `column` are counted from 0.
fn refuse_oversize(row: usize, column: usize) -> Result<(), Invalid> {
    (row < MAX_ROWS && column < MAX_COLUMNS).then_some(()).ok_or_else(|| {
        invalid!("the sheet is over the limit of {} rows or {MAX_COLUMNS} columns", grouped(MAX_ROWS))
    })
}
