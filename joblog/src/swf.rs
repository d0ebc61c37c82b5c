//! The Standard Workload Format: comments that start with `;`, then 18 numbers for each job.

use std::collections::HashMap;

use bursar_domain::{Instant, Invalid, Reported, Run, invalid, quoted};

use crate::lines::Lines;
use crate::{Content, EachLine, Format, LogError};

const FIELD_COUNT: usize = 18;
const MAX_NAMES: usize = 10_000;

pub fn begins_with(first_line: &str) -> bool {
    let is_comment = first_line.trim_start().starts_with(';') && !is_only_semicolons(first_line);
    let fields = || first_line.split_whitespace();
    is_comment || (fields().count() == FIELD_COUNT && fields().all(|field| field.parse::<f64>().is_ok()))
}

/// An empty row of a sheet that was saved with semicolons.
fn is_only_semicolons(line: &str) -> bool {
    line.len() > 1 && line.bytes().all(|byte| byte == b';')
}

#[derive(Default)]
struct Swf {
    start_time: Option<i64>,
    queues: HashMap<i64, String>,
    partitions: HashMap<i64, String>,
}

pub fn open(mut lines: Lines) -> Result<impl Format, LogError> {
    const MAX_TITLE_LINES: usize = 30;
    let (mut swf, mut above) = (Swf::default(), Vec::new());
    while above.len() < MAX_TITLE_LINES
        && (swf.start_time.is_none() || above.is_empty())
        && let Some(line) = lines.next()?
    {
        above.extend((!swf.take_comment(&line.text)).then_some(line));
    }
    if swf.start_time.is_none() {
        let cause = "it looks like the Standard Workload Format, but has no \"; UnixStartTime: SECONDS\" \
                     line, so its jobs have no dates";
        return Err(Invalid(cause.into()).into());
    }
    above.into_iter().rev().for_each(|line| lines.put_back(line));
    Ok(EachLine {
        lines,
        read: move |line: &str| (!swf.take_comment(line)).then(|| swf.read(line)).transpose(),
    })
}

impl Swf {
    /// Notes what a comment declares. False for any other line.
    fn take_comment(&mut self, line: &str) -> bool {
        let Some(comment) = line.trim_start().strip_prefix(';') else {
            return false;
        };
        let (label, value) = comment.split_once(':').unwrap_or_default();
        let mut words = value.split_whitespace();
        let number = words.next().and_then(|word| word.parse().ok());
        let names = match label.trim().to_lowercase().as_str() {
            "unixstarttime" => {
                self.start_time = number;
                return true;
            }
            "queue" => &mut self.queues,
            "partition" => &mut self.partitions,
            _ => return true,
        };
        if let (Some(number), Some(name)) = (number, words.next())
            && name.parse::<bursar_domain::Name>().is_ok()
            && names.len() < MAX_NAMES
        {
            names.insert(number, name.to_owned());
        }
        true
    }

    fn read(&self, line: &str) -> Result<Content, Invalid> {
        let fields: Vec<&str> = line.split_whitespace().collect();
        if fields.len() != FIELD_COUNT {
            return Err(invalid!("it has {} fields where the format has {FIELD_COUNT}", fields.len()));
        }
        // The format counts fields from 1, and writes -1 for unknown.
        let field = |position: usize, name: &str| -> Result<Option<i64>, Invalid> {
            let text = fields[position - 1];
            let whole = text.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|b| b == b'0'));
            match whole.map_or(text, |(whole, _)| whole).parse::<i64>() {
                Ok(-1) => Ok(None),
                Ok(number) if number >= 0 => Ok(Some(number)),
                _ => Err(invalid!("{name} {} is neither a whole number nor -1", quoted(text))),
            }
        };
        let required = |position, name| field(position, name)?.ok_or_else(|| invalid!("{name} is unknown"));
        let job_number = required(1, "the job number")?;
        let (Some(elapsed_seconds), Some(cores @ 1..)) =
            (field(4, "the run time")?, field(5, "the processor count")?)
        else {
            return Ok(Content::NeverStarted);
        };
        let start_time =
            self.start_time.ok_or_else(|| invalid!("the UnixStartTime above it is no number"))?;
        let submitted = start_time.saturating_add(required(2, "the submit time")?);
        let started = submitted.saturating_add(field(3, "the wait")?.unwrap_or(0));
        let (started_at, ended_at) =
            (Instant::from_unix(started)?, Instant::from_unix(started.saturating_add(elapsed_seconds))?);
        let run = Run {
            submitted_at: Some(Instant::from_unix(submitted)?),
            is_elapsed_inferred: false,
            time_limit_seconds: field(9, "the requested time")?.filter(|seconds| *seconds > 0),
            queue: self.queue_name(field(15, "the queue")?, field(16, "the partition")?),
            state: field(11, "the status")?.and_then(state_name).map(str::to_owned),
            // The format has the mean of its processors.
            cpu_seconds: fields[5]
                .parse::<f64>()
                .ok()
                .filter(|mean| *mean > 0.0)
                .map(|mean| (mean * cores as f64).round() as i64),
            ..Run::bare(job_number.to_string(), started_at, ended_at, cores)
        };
        let user =
            field(12, "the user")?.map_or("unknown".into(), |number| format!("user{number}")).parse()?;
        let account = field(13, "the group")?.map(|number| format!("group{number}").parse()).transpose()?;
        Content::checked_run(None, Reported { user, account, run })
    }

    fn queue_name(&self, queue: Option<i64>, partition: Option<i64>) -> Option<String> {
        let named = |names: &HashMap<i64, String>, kind: &str, number: i64| {
            names.get(&number).cloned().unwrap_or_else(|| format!("{kind}{number}"))
        };
        queue
            .map(|number| named(&self.queues, "queue", number))
            .or_else(|| partition.map(|number| named(&self.partitions, "partition", number)))
    }
}

fn state_name(status: i64) -> Option<&'static str> {
    match status {
        0 | 4 => Some("FAILED"),
        1 | 3 => Some("COMPLETED"),
        5 => Some("CANCELLED"),
        _ => None,
    }
}
