//! The cells of an xlsx file's visible sheets.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use bursar_domain::{Invalid, invalid};
use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};

use crate::LogError;

/// This is some 200,000 jobs. A workbook's texts are held in memory.
const MAX_LOG_MIB: u64 = 128;
const MAX_LOG_COLUMNS: usize = 500;
const MAX_ROWS: usize = 1 << 20;

/// The text that stands for such a cell, which must not pass for an empty one or for 0.
pub const UNSAVED_FORMULA: &str = "a formula with no saved value";

fn unreadable(cause: impl std::fmt::Display) -> Invalid {
    invalid!("the file cannot be read as xlsx ({cause}); save it as xlsx or CSV")
}

/// Tells `visit` of each cell that is filled, with its sheet, row and column from 0. A range would take room for all between them.
pub fn each_cell<Failure: From<Invalid>>(
    mut file: impl Read + Seek,
    most_unpacked_mib: u64,
    most_sheets: usize,
    mut visit: impl FnMut([usize; 3], Data) -> Result<(), Failure>,
) -> Result<(), Failure> {
    refuse_bulk(&mut file, most_unpacked_mib)?;
    let is_uncalculated = asks_to_be_calculated(&mut file)?;
    let mut workbook = Xlsx::new(file).map_err(unreadable)?;
    let visible = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    for (sheet, name) in
        visible.map(|sheet| sheet.name.clone()).take(most_sheets).collect::<Vec<_>>().iter().enumerate()
    {
        let mut cells = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
        while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(unreadable)? {
            let ((row, column), mut data) = (cell.pos, Data::from(cell.value));
            let is_placeholder =
                is_uncalculated && [Data::Float(0.0), Data::String(String::new())].contains(&data);
            if cell.formula.is_some() && (data == Data::Empty || is_placeholder) {
                data = Data::String(UNSAVED_FORMULA.into());
            }
            if data != Data::Empty {
                visit([sheet, row as usize, column as usize], data)?;
            }
        }
    }
    Ok(())
}

/// Libraries that write formulas without working them out set this flag, and some store 0 as each result.
fn asks_to_be_calculated(file: impl Read + Seek) -> Result<bool, Invalid> {
    let mut archive = zip::ZipArchive::new(file).map_err(unreadable)?;
    let settings = archive.by_name("xl/workbook.xml").ok().and_then(|part| io::read_to_string(part).ok());
    Ok(settings.is_some_and(|xml| xml.contains(r#"fullCalcOnLoad="1""#)))
}

fn refuse_bulk(file: impl Read + Seek, most_mib: u64) -> Result<(), Invalid> {
    let (mut archive, mut room) = (zip::ZipArchive::new(file).map_err(unreadable)?, most_mib << 20);
    for index in 0..archive.len() {
        room -= io::copy(&mut archive.by_index(index).map_err(unreadable)?.take(room), &mut io::sink())
            .map_err(unreadable)?;
        if room == 0 {
            return Err(invalid!(
                "the file unpacks to more than the limit of {most_mib} MiB; save the one sheet as CSV"
            ));
        }
    }
    Ok(())
}

/// Writes a workbook as CSV in a temporary file. Each row of the first sheet is on the line of its number, and the
/// other sheets follow.
pub(crate) fn as_csv(source: impl Read) -> Result<File, LogError> {
    let mut packed = tempfile::tempfile()?;
    if io::copy(&mut source.take(MAX_LOG_MIB << 20), &mut packed)? == MAX_LOG_MIB << 20 {
        return Err(invalid!("the file is over the limit of {MAX_LOG_MIB} MiB; save the sheet as CSV").into());
    }
    let (mut lines, mut cells, mut current, mut room) =
        (BufWriter::new(tempfile::tempfile()?), Vec::<String>::new(), 0, 4 * (MAX_LOG_MIB << 20) as usize);
    let mut write = |cells: &mut Vec<String>, rows: usize| {
        let mut line = csv::Writer::from_writer(Vec::new());
        line.write_record(cells.iter_mut().map(std::mem::take)).map_err(io::Error::other)?;
        let line = line.into_inner().map_err(|cause| cause.into_error())?;
        // One long text can be shared by every cell.
        room = room
            .checked_sub(line.len())
            .ok_or_else(|| io::Error::other("its cells come to more than the limit of 512 MiB"))?;
        lines.write_all(if cells.is_empty() { b"\n" } else { &line })?;
        lines.write_all("\n".repeat(rows.saturating_sub(1)).as_bytes())
    };
    let mut last_sheet = 0;
    each_cell(BufReader::new(packed), MAX_LOG_MIB, usize::MAX, |[sheet, row, column], data| {
        if sheet != last_sheet {
            write(&mut cells, 1)?;
            (last_sheet, current, cells) = (sheet, row, Vec::new());
        }
        if column >= MAX_LOG_COLUMNS || !(current..MAX_ROWS).contains(&row) {
            return Err(LogError::from(invalid!(
                "it has more than the limit of {MAX_LOG_COLUMNS} columns, or rows out of order"
            )));
        } else if row > current {
            write(&mut cells, row - current)?;
            current = row;
        }
        cells.resize(cells.len().max(column + 1), String::new());
        cells[column] =
            text_of(&data).chars().take(1_000).map(|c| if c.is_control() { ' ' } else { c }).collect();
        Ok(())
    })?;
    write(&mut cells, 1)?;
    let mut file = lines.into_inner().map_err(io::IntoInnerError::into_error)?;
    file.rewind()?;
    Ok(file)
}

fn text_of(data: &Data) -> String {
    match data {
        // A number of days from before 1906 is a duration, whatever its format.
        Data::DateTime(time) if (0.0..2_000.0).contains(&time.as_f64()) => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) if (2_000.0..200_000.0).contains(&time.as_f64()) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
        }
        // A difference of two times is a little off.
        Data::Float(number) if (number - number.round()).abs() < 1e-4 => number.round().to_string(),
        other => other.to_string(),
    }
}
