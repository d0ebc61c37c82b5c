//! Bytes to numbered lines of text.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use bursar_domain::invalid;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::LogError;

pub const MOST_LINE_BYTES: usize = 1 << 20;

#[derive(Debug, Clone)]
pub struct Line {
    pub number: u64,
    pub text: String,
}

/// Passes over blank lines.
pub struct Lines {
    reader: Box<dyn BufRead + Send>,
    count: u64,
    /// Lines to give out again, the next one last.
    put_back: Vec<Line>,
}

impl Lines {
    pub fn new(mut source: impl Read + Send + 'static) -> io::Result<Self> {
        const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
        let mut head = Vec::new();
        source.by_ref().take(2).read_to_end(&mut head)?;
        let is_gzip = head == GZIP_MAGIC;
        let whole = Cursor::new(head).chain(source);
        let bytes: Box<dyn Read + Send> =
            if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) };
        let text = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding_rs::UTF_8))
            .bom_override(true)
            .build(bytes);
        Ok(Self { reader: Box::new(BufReader::new(text)), count: 0, put_back: Vec::new() })
    }

    pub fn next(&mut self) -> Result<Option<Line>, LogError> {
        if let Some(line) = self.put_back.pop() {
            return Ok(Some(line));
        }
        loop {
            let mut bytes = Vec::with_capacity(256);
            if self.reader.by_ref().take(MOST_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            self.count += 1;
            if bytes.len() > MOST_LINE_BYTES {
                return Err(invalid!("line {} is longer than the limit of 1 MiB", self.count).into());
            }
            let mut text = String::from_utf8(bytes).map_err(io::Error::other)?;
            text.truncate(text.trim_end_matches(['\n', '\r']).len());
            if !text.trim().is_empty() {
                return Ok(Some(Line { number: self.count, text }));
            }
        }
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
