//! A file's bytes as text.

use std::io::{self, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{LogError, workbook};

/// Real logs shrink by 5 to 100 times, and gzip can do 1,000.
const MAX_RATIO: u64 = 300;
const BYTES_AT_ANY_RATIO: u64 = 16 << 20;

pub type Text = BufReader<Box<dyn Read + Send>>;

/// Returns a source's first bytes, and a reader of all of it whose first read gives as many.
fn with_head(mut source: impl Read, count: u64) -> io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    source.by_ref().take(count).read_to_end(&mut head)?;
    Ok((head.clone(), Cursor::new(head).chain(source)))
}

/// Decodes a source as text. The buffer begins with enough to tell the format by.
pub fn text_of(source: impl Read + Send + 'static) -> Result<Text, LogError> {
    let (head, whole) = with_head(source, 4)?;
    let bytes: Box<dyn Read + Send> = match head[..] {
        [0x1f, 0x8b, ..] => {
            Box::new(Gunzip { decoder: MultiGzDecoder::new(whole.take(u64::MAX)), unpacked: 0 })
        }
        [b'P', b'K', 3, 4] => Box::new(workbook::as_csv(whole)?),
        _ => Box::new(whole),
    };
    let text =
        DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(bytes);
    Ok(BufReader::new(Box::new(with_head(text, 4_096)?.1)))
}

struct Gunzip<Source> {
    /// The limit of the decoder's source counts down the bytes that have been read.
    decoder: MultiGzDecoder<io::Take<Source>>,
    unpacked: u64,
}

impl<Source: Read> Read for Gunzip<Source> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer)?;
        self.unpacked += count as u64;
        if self.unpacked > BYTES_AT_ANY_RATIO + (u64::MAX - self.decoder.get_ref().limit()) * MAX_RATIO {
            return Err(io::Error::other(format!(
                "it unpacks to more than the limit of {MAX_RATIO} times its size"
            )));
        }
        Ok(count)
    }
}
