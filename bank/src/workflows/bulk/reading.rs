//! Finding projects in a sheet: its header, and each project's cells.

use std::collections::HashMap;

use bursar_domain::billing::Split;
use bursar_domain::{Invalid, Name, invalid, quoted};
use rust_decimal::Decimal;

use crate::tables::sheet::{Sheet, SheetCell, SheetRow};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Column {
    Project,
    Title,
    Pi,
    PiName,
    PiEmail,
    Department,
    FundCodes,
    Share,
    CodesFrom,
    CodesThrough,
    MonthlyLimit,
    PriceList,
    Allocation,
    Currency,
    From,
    Through,
}

/// Headings are compared by their letters alone.
const HEADINGS: [(Column, &[&str]); 16] = [
    (Column::Project, &["project", "projectname", "account", "accountname", "slurmaccount", "group"]),
    (Column::Title, &["title", "projecttitle"]),
    (Column::Pi, &["pi", "piusername", "username", "pinetid", "netid", "principalinvestigator"]),
    (Column::PiName, &["piname", "fullname"]),
    (Column::PiEmail, &["piemail", "email", "emailaddress", "piemailaddress"]),
    (Column::Department, &["department", "dept"]),
    (Column::FundCodes, &["fundcode", "fundcodes", "code", "codes", "chartstring", "chartfield", "costcode"]),
    (Column::Share, &["share", "sharein", "percent", "percentage", "split"]),
    (Column::CodesFrom, &["codesfrom", "codefrom", "fundcodesfrom", "fundcodefrom"]),
    (Column::CodesThrough, &["codesthrough", "codethrough", "fundcodesthrough", "fundcodethrough"]),
    (Column::MonthlyLimit, &["monthlylimit", "limit"]),
    (Column::PriceList, &["pricelist"]),
    (Column::Allocation, &["allocation", "amount"]),
    (Column::Currency, &["currency"]),
    (Column::From, &["firstday", "from", "start", "startdate"]),
    (Column::Through, &["lastday", "through", "end", "enddate"]),
];

/// These columns may differ between a project's lines.
const OF_ONE_LINE: [Column; 8] = [
    Column::FundCodes,
    Column::Share,
    Column::CodesFrom,
    Column::CodesThrough,
    Column::Allocation,
    Column::Currency,
    Column::From,
    Column::Through,
];

/// A project's cells, each with its line. It may have several lines, with a fund code or an allocation on each.
#[derive(Default)]
pub(super) struct Entry<'a> {
    pub line: usize,
    cells: HashMap<Column, (usize, &'a SheetCell)>,
    codes: Vec<(String, Option<Decimal>)>,
    /// Each of these has the codes that share some days.
    pub splits: Vec<Entry<'a>>,
    pub allocations: Vec<Entry<'a>>,
}

pub(super) struct Reading<'a> {
    pub entries: Vec<Entry<'a>>,
    pub headings: HashMap<Column, &'a str>,
    /// These headings are of columns that were left out.
    pub unknown: Vec<&'a str>,
}

impl<'a> Entry<'a> {
    pub(super) fn cell(&self, column: Column) -> Option<&'a SheetCell> {
        self.cells.get(&column).map(|(_, cell)| *cell)
    }

    pub(super) fn line_of(&self, column: Column) -> usize {
        self.cells.get(&column).map_or(self.line, |(line, _)| *line)
    }

    fn texts(&self, columns: &[Column]) -> Vec<Option<&'a str>> {
        columns.iter().map(|column| Some(self.cell(*column)?.text.as_str())).collect()
    }

    pub(super) fn split(&self) -> Result<Split, Invalid> {
        // A spreadsheet stores 60% as 0.6.
        let are_fractions = self.codes.iter().map(|(_, share)| *share).sum::<Option<Decimal>>()
            == Some(Decimal::ONE)
            && self.cell(Column::Share).is_some_and(|cell| !cell.text.contains('%'));
        let scale = if are_fractions { Decimal::ONE_HUNDRED } else { Decimal::ONE };
        let parts: Vec<_> =
            self.codes.iter().map(|(code, share)| (code.clone(), share.map(|share| share * scale))).collect();
        Split::new(parts)
    }
}

/// The sheet's plain days are those of the codes, if it gives no allocations and the codes have no columns of their own.
pub(super) fn days_of_codes(headings: &HashMap<Column, &str>) -> [Column; 2] {
    let choose = |own, plain| {
        if headings.contains_key(&own) || headings.contains_key(&Column::Allocation) { own } else { plain }
    };
    [choose(Column::CodesFrom, Column::From), choose(Column::CodesThrough, Column::Through)]
}

fn column_of(heading: &str) -> Option<Column> {
    let letters = heading.to_lowercase().replace(|each: char| !each.is_alphabetic(), "");
    let named =
        HEADINGS.iter().find(|(_, names)| names.contains(&letters.as_str())).map(|(column, _)| *column);
    named.or((heading == "%").then_some(Column::Share))
}

pub(super) fn read(sheet: &Sheet) -> Result<Reading<'_>, Invalid> {
    let is_header = |row: &SheetRow| {
        // A line of group1 and pi1 is no header.
        let known = || {
            row.filled()
                .filter(|(_, text)| !text.contains(char::is_numeric))
                .filter_map(|(_, text)| column_of(text))
        };
        known().any(|column| column == Column::Project) && known().count() > 1
    };
    let first = sheet.rows.iter().position(is_header).ok_or_else(|| {
        invalid!(
            "the sheet needs a header row with Project and another column, such as PI, \
            Department, Fund codes or Allocation"
        )
    })?;
    let (header, mut positions) = (&sheet.rows[first], Vec::new());
    let mut reading = Reading { entries: Vec::new(), headings: HashMap::new(), unknown: Vec::new() };
    for (position, heading) in header.filled() {
        let Some(column) = column_of(heading) else {
            reading.unknown.push(heading);
            continue;
        };
        if let Some(other) = reading.headings.insert(column, heading) {
            return Err(invalid!(
                "line {}: the columns {} and {} mean the same; remove one",
                header.line,
                quoted(other),
                quoted(heading)
            ));
        }
        positions.push((column, position));
    }
    let mut by_name: HashMap<String, usize> = HashMap::new();
    for row in sheet.rows[first + 1..].iter().filter(|row| !row.filled().eq(header.filled())) {
        let on_line = |cause: Invalid| invalid!("line {}: {cause}", row.line);
        let cells =
            positions.iter().filter_map(|(column, position)| Some((*column, row.cells.get(*position)?)));
        let cells: HashMap<Column, &SheetCell> = cells.filter(|(_, cell)| !cell.text.is_empty()).collect();
        if row.filled().any(|(position, _)| position >= header.cells.len()) {
            return Err(on_line(invalid!(
                "the line has more cells than the header; put quotes around a cell that has a comma \
                    or semicolon"
            )));
        }
        let Some(name) = cells.get(&Column::Project) else {
            if cells.is_empty() {
                continue;
            }
            return Err(on_line(invalid!("the line names no project")));
        };
        let index = *by_name.entry(Name::key_of(&name.text)).or_insert(reading.entries.len());
        if index == reading.entries.len() {
            reading.entries.push(Entry { line: row.line, ..Entry::default() });
        }
        add(&mut reading.entries[index], row.line, &cells, &reading.headings).map_err(on_line)?;
    }
    if reading.entries.is_empty() {
        Err(invalid!("the sheet has no project below its header"))
    } else {
        Ok(reading)
    }
}

fn add<'a>(
    entry: &mut Entry<'a>,
    line: usize,
    cells: &HashMap<Column, &'a SheetCell>,
    headings: &HashMap<Column, &str>,
) -> Result<(), Invalid> {
    for (column, cell) in HEADINGS.iter().filter_map(|(column, _)| Some((*column, *cells.get(column)?))) {
        let (first_line, first) = *entry.cells.entry(column).or_insert((line, cell));
        if first.text != cell.text && column != Column::Project && !OF_ONE_LINE.contains(&column) {
            return Err(invalid!(
                "line {first_line} gives this project another {}",
                quoted(headings[&column])
            ));
        }
    }
    let mut codes =
        cells.get(&Column::FundCodes).map(|cell| Split::parts(&cell.text)).transpose()?.unwrap_or_default();
    if let Some((code, _)) =
        codes.iter().find(|(code, _)| code.contains("E+") && code.replace(',', ".").parse::<f64>().is_ok())
    {
        return Err(invalid!(
            "a spreadsheet has shortened the fund code {}; format its column as text",
            quoted(code)
        ));
    }
    match (cells.get(&Column::Share), &mut codes[..]) {
        (Some(share), [(_, own @ None)]) => *own = Some(Split::percent(&share.text)?),
        (Some(_), _) => return Err(invalid!("a share needs one fund code beside it")),
        (None, _) => {}
    }
    let own = || Entry {
        line,
        cells: cells.iter().map(|(column, cell)| (*column, (line, *cell))).collect(),
        ..Entry::default()
    };
    if cells.contains_key(&Column::Allocation) {
        let new = own();
        let [when, amount] = [&[Column::From, Column::Currency][..], &[Column::Allocation, Column::Through]];
        match entry.allocations.iter().find(|old| old.texts(when) == new.texts(when)) {
            Some(old) if old.texts(amount) != new.texts(amount) => {
                return Err(invalid!(
                    "line {} gives this project another allocation from the same day",
                    old.line
                ));
            }
            Some(_) => {}
            None => entry.allocations.push(new),
        }
    }
    if !codes.is_empty() {
        let (new, days) = (own(), days_of_codes(headings));
        // A line with no days goes on with the split above it.
        let goes_on =
            |old: &&mut Entry| new.texts(&days) == old.texts(&days) || new.texts(&days) == [None, None];
        match entry.splits.iter_mut().rfind(goes_on) {
            Some(old) => old.codes.extend(codes),
            None => entry.splits.push(Entry { codes, ..new }),
        }
    }
    Ok(())
}
