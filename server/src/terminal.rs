//! Everything that the program prints passes through here, so that no name or file can send commands to a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use bursar_app::ui::table::printable;

/// A stream on which control characters are spelled out.
pub struct Escaping<Stream>(Stream);

impl<Stream: Write> Write for Escaping<Stream> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(printable(&String::from_utf8_lossy(bytes)).as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub fn stdout() -> Escaping<io::Stdout> {
    Escaping(io::stdout())
}

pub fn stderr() -> Escaping<io::Stderr> {
    Escaping(io::stderr())
}

/// Prints a line on standard error. There is nowhere to report a failure of that.
pub fn remark(line: impl Display) {
    stderr().write_all(format!("{line}\n").as_bytes()).ok();
}

/// Prints clap's message with escaping, and exits. The message may quote a file's name that the shell filled
/// in.
pub fn exit_with_usage(error: clap::Error) -> ! {
    if !error.use_stderr() {
        error.exit();
    }
    remark(error.render().to_string().trim_end());
    std::process::exit(error.exit_code())
}
