//! Scheduler logs in, runs out. Memory does not grow with the log, but for a hash of each id in a table of jobs.
//!
//! [`quotas`] reads what file systems report of their use.

mod detect;
mod grid_engine;
mod jobcomp;
mod jobstats;
mod lines;
mod lsf;
mod pbs;
pub mod quotas;
mod sacct;
mod slurm_json;
mod step_use;
mod swf;
mod unpack;
pub mod workbook;
mod xdmod;

use std::collections::VecDeque;
use std::io;

use bursar_domain::{Calendar, GpuCounts, GpuType, Instant, Invalid, Reported, invalid, quoted};

pub use detect::NO_HEADER;
use lines::{Line, Lines};
pub use sacct::values::{Resources as Tres, duration_seconds};
pub use step_use::StepUse;
pub use unpack::text_of;

/// How to read a log that does not say so itself.
#[derive(Debug, Clone)]
pub struct Options {
    /// The zone of times that have no offset.
    pub calendar: Calendar,
    /// The columns of `sacct` output that has no header.
    pub fields: Option<Vec<String>>,
    pub delimiter: Option<String>,
}

/// Why a file as a whole cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum LogError {
    #[error("{0}")]
    Refused(#[from] Invalid),
    #[error("it cannot be read to its end: {0}")]
    Unreadable(#[from] io::Error),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// The line on which the row begins, counted from 1.
    pub line: u64,
    pub content: Content,
    /// The beginning of a bad row, as it stands in the log.
    pub text: String,
}

impl Row {
    fn of(line: &Line, content: Result<Content, Invalid>) -> Self {
        const MAX_CHARACTERS: usize = 4_000;
        let kept = line.text.chars().take(if content.is_err() { MAX_CHARACTERS } else { 0 });
        let text = kept.filter(|c| *c != '\0').collect();
        let may_be_cut = line.is_unterminated && line.text.ends_with(|c: char| c.is_ascii_digit());
        let doubt = may_be_cut.then_some(
            "ended the file with a number and no line end; if the file was cut short, import the whole of it",
        );
        Self { line: line.number, content: content.unwrap_or_else(Content::Bad).doubted(doubt), text }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    Run {
        cluster: Option<String>,
        reported: Box<Reported>,
        /// What may be wrong with its bill, in words that follow "3 runs".
        doubt: Option<&'static str>,
    },
    Assigned(Assignment),
    /// Part of a job, whose time the job's own row already has.
    Step,
    /// A step that says what it used. A [`Log`] adds that to its job, and gives out a plain step.
    MeasuredStep(StepUse),
    /// Waiting or still running.
    Unfinished,
    NeverStarted,
    /// A line taken for the rest of the name in the row above.
    Continuation,
    Bad(Invalid),
}

/// The start of a job that was given more than it asked for, such as whole hosts. The record of its end does not say so.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Assignment {
    pub job_id: String,
    pub started_at: Instant,
    pub cores: i64,
    pub gpus: i64,
    pub asked_cores: i64,
    pub asked_gpus: i64,
}

impl Content {
    fn checked_run(cluster: Option<String>, reported: Reported) -> Result<Self, Invalid> {
        reported.run.check()?;
        Ok(Self::Run { cluster, reported: Box::new(reported), doubt: None })
    }

    fn doubted(mut self, cause: Option<&'static str>) -> Self {
        if let Self::Run { doubt, .. } = &mut self {
            *doubt = cause.or(*doubt);
        }
        self
    }
}

/// Text that only describes a run, made short and fit to store.
fn label(text: &str) -> Option<String> {
    const MAX_CHARACTERS: usize = 200;
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(|text| text.chars().take(MAX_CHARACTERS).map(printable).collect())
}

fn whole(name: &str, text: &str) -> Result<i64, Invalid> {
    text.trim()
        .parse()
        .ok()
        .filter(|number| (0..1 << 53).contains(number))
        .ok_or_else(|| invalid!("{name}: {} is not a whole number", quoted(text)))
}

/// Reads seconds since 1970, where 0 is no time.
fn moment(name: &str, seconds: i64) -> Result<Option<Instant>, Invalid> {
    (seconds != 0)
        .then(|| Instant::from_unix(seconds))
        .transpose()
        .map_err(|cause| invalid!("{name}: {cause}"))
}

/// A figure that bills nothing, and so may be unknown.
fn rounded(text: &str) -> Option<i64> {
    text.trim()
        .parse::<f64>()
        .ok()
        .filter(|number| (0.0..1e15).contains(number))
        .map(|number| number.round() as i64)
}

/// PBS and Grid Engine have no standard resource for the type of a GPU. These are the names that sites give theirs.
const GPU_TYPE_RESOURCES: [&str; 4] = ["gpu_type", "gpu_model", "gputype", "gpumodel"];

/// Gives all of a job's GPUs one type. A name that cannot be a type, such as a choice between several, gives none.
fn all_of_type(name: Option<&str>, gpus: i64) -> GpuCounts {
    name.and_then(|name| name.parse::<GpuType>().ok())
        .map(|name| GpuCounts::of_type(name, gpus))
        .unwrap_or_default()
}

trait Format: Send {
    fn next_row(&mut self) -> Result<Option<Row>, LogError>;
}

/// A format with a record on each line. `read` gives `None` for a line that is not about a job's end.
struct EachLine<Read> {
    lines: Lines,
    read: Read,
}

impl<Read: FnMut(&str) -> Result<Option<Content>, Invalid> + Send> Format for EachLine<Read> {
    fn next_row(&mut self) -> Result<Option<Row>, LogError> {
        while let Some(line) = self.lines.next()? {
            if let Some(content) = (self.read)(&line.text).transpose() {
                return Ok(Some(Row::of(&line, content)));
            }
        }
        Ok(None)
    }
}

/// The rows of a log in any known format: plain, gzip or xlsx.
pub struct Log {
    format_name: &'static str,
    format: Box<dyn Format>,
    read_ahead: VecDeque<Row>,
}

impl Log {
    /// Reads just far enough to refuse a file that is no log.
    pub fn open(source: impl io::Read + Send + 'static, options: &Options) -> Result<Self, LogError> {
        let (format_name, format) = detect::format_of(unpack::text_of(source)?, options)?;
        let mut log = Self { format_name, format, read_ahead: VecDeque::new() };
        log.find_a_readable_row(options.fields.is_some())?;
        Ok(log)
    }

    /// Whether it has no text, even when it is unpacked.
    pub fn is_empty(source: impl io::Read + Send + 'static) -> bool {
        unpack::text_of(source).is_ok_and(|text| matches!(Lines::new(text).next(), Ok(None)))
    }

    pub fn format_name(&self) -> &'static str {
        self.format_name
    }

    fn find_a_readable_row(&mut self, headerless: bool) -> Result<(), LogError> {
        const MAX_BAD_ROWS_AT_START: usize = 1_000;
        while self.read_ahead.len() < MAX_BAD_ROWS_AT_START
            && let Some(row) = self.format.next_row()?
        {
            let is_bad = matches!(row.content, Content::Bad(_));
            self.read_ahead.push_back(row);
            if !is_bad {
                return Ok(());
            }
        }
        // Under a good header, one bad row says nothing about the file.
        match self.read_ahead.front() {
            Some(Row { line, content: Content::Bad(cause), .. })
                if headerless || self.read_ahead.len() > 1 =>
            {
                let count = self.read_ahead.len();
                Err(Invalid(format!("none of its first {count} rows can be read; line {line}: {cause}"))
                    .into())
            }
            _ => Ok(()),
        }
    }
}

impl Iterator for Log {
    type Item = Result<Row, LogError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read_ahead.pop_front().map(Ok).or_else(|| self.format.next_row().transpose())
    }
}
