//! Slurm's records as Open XDMoD's guide has its database write them again: with no header, in UTC, and with MySQL's escapes.

use bursar_domain::{Calendar, Invalid, invalid};

use crate::lines::Lines;
use crate::sacct::{Layout, read_row};
use crate::{Content, Format, LogError, Row};

const COLUMNS: &str = "JobID JobIDRaw Cluster Partition QOS Account Group GID User UID Submit Eligible Start End Elapsed ExitCode \
    State NNodes NCPUS ReqCPUS ReqMem ReqTRES AllocTRES Timelimit NodeList JobName";
const COUNT: usize = 26;

/// Unlike `sacct`, the guide writes the days of every duration, even if there are none.
pub fn begins_with(line: &str) -> bool {
    let cells = cells_of(line);
    let is_time = |text: &String| text.len() == 19 && text.as_bytes()[10] == b'T';
    let has_days = |text: &String| {
        text.split_once('-').is_some_and(|(days, time)| days.parse::<u32>().is_ok() && time.len() == 8)
    };
    cells.len() == COUNT && is_time(&cells[10]) && is_time(&cells[13]) && has_days(&cells[14])
}

/// Splits a line at the bars that no backslash escapes. `\N` is an empty cell.
fn cells_of(line: &str) -> Vec<String> {
    let (mut cells, mut cell, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(each) = characters.next() {
        match each {
            '|' => cells.push(std::mem::take(&mut cell)),
            '\\' => cell.extend(characters.next().filter(|escaped| !matches!(escaped, 'N' | '0'))),
            _ => cell.push(each),
        }
    }
    cells.push(cell);
    cells
}

pub struct Reconstructed {
    lines: Lines,
    layout: Layout,
    utc: Calendar,
}

impl Reconstructed {
    pub fn new(lines: Lines) -> Result<Self, Invalid> {
        Ok(Self {
            lines,
            layout: Layout::new(&Vec::from_iter(COLUMNS.split_whitespace()), "|")?,
            utc: Calendar::at_offset(0),
        })
    }

    fn read(&self, line: &str) -> Result<Content, Invalid> {
        match cells_of(line) {
            cells if cells.len() == COUNT => read_row(&self.layout, &cells.join("|"), &self.utc),
            cells => Err(invalid!("it has {} columns, where Open XDMoD writes {COUNT}", cells.len())),
        }
    }
}

impl Format for Reconstructed {
    fn next_row(&mut self) -> Result<Option<Row>, LogError> {
        // A line break in a job's name is escaped too.
        let goes_on = |above: &str, _: &str| (above.len() - above.trim_end_matches('\\').len()) % 2 == 1;
        Ok(self.lines.next_joined(goes_on)?.map(|line| Row::of(&line, self.read(&line.text))))
    }
}
