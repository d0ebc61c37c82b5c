//! Text as numbered lines.

use std::io::{self, BufRead, Read};

use bursar_domain::{grouped, invalid};

use crate::LogError;
use crate::unpack::Text;

const MAX_BLANK_LINES: i64 = 2_000_000;
pub const MAX_LINE_BYTES: usize = 1 << 20;
/// A job script in a record can be long.
pub const MAX_LINES_IN_ROW: usize = 200;

#[derive(Debug, Clone)]
pub struct Line {
    pub number: u64,
    pub text: String,
    /// The file ends in it.
    pub is_unterminated: bool,
}

/// Passes over blank lines.
pub struct Lines {
    reader: Text,
    count: u64,
    /// Lines to give out again, the next one last.
    put_back: Vec<Line>,
    pub max_bytes: usize,
}

impl Lines {
    pub fn new(reader: Text) -> Self {
        Self { reader, count: 0, put_back: Vec::new(), max_bytes: MAX_LINE_BYTES }
    }

    pub fn next(&mut self) -> Result<Option<Line>, LogError> {
        if let Some(line) = self.put_back.pop() {
            return Ok(Some(line));
        }
        for _ in 0..MAX_BLANK_LINES {
            let mut bytes = Vec::with_capacity(256);
            if self.reader.by_ref().take(self.max_bytes as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            self.count += 1;
            if bytes.len() > self.max_bytes {
                let mib = self.max_bytes >> 20;
                return Err(invalid!("line {} is longer than the limit of {mib} MiB", self.count).into());
            }
            let mut text = String::from_utf8(bytes).map_err(io::Error::other)?;
            let is_unterminated = !text.ends_with('\n');
            text.truncate(text.trim_end_matches(['\n', '\r']).len());
            if !text.trim().is_empty() {
                return Ok(Some(Line { number: self.count, text, is_unterminated }));
            }
        }
        Err(invalid!("it has more than the limit of {} blank lines in a row", grouped(MAX_BLANK_LINES))
            .into())
    }

    /// The next line, with those after it for as long as `goes_on` says so of the two.
    pub fn next_joined(&mut self, goes_on: impl Fn(&str, &str) -> bool) -> Result<Option<Line>, LogError> {
        let Some(mut whole) = self.next()? else { return Ok(None) };
        for _ in 1..MAX_LINES_IN_ROW {
            let Some(next) = self.next()? else { break };
            if whole.text.len() + next.text.len() > MAX_LINE_BYTES || !goes_on(&whole.text, &next.text) {
                self.put_back(next);
                break;
            }
            whole.text.extend(["\n", &next.text]);
        }
        Ok(Some(whole))
    }

    pub fn peek(&mut self) -> Result<Option<&Line>, LogError> {
        if let Some(line) = self.next()? {
            self.put_back(line);
        }
        Ok(self.put_back.last())
    }

    pub fn put_back(&mut self, line: Line) {
        self.put_back.push(line);
    }
}
