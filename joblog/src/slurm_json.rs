//! `sacct --json`, and slurmrestd's `/slurmdb/…/jobs`. It is read a job at a time. Of its steps, only what they used is read.

use std::borrow::Cow;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bursar_domain::{Calendar, Invalid, invalid};
use serde_json::{Map, Value};
use struson::reader::{
    JsonReader, JsonReaderPosition, JsonStreamReader, ReaderError, ReaderSettings, ValueType,
};

use crate::lines::{Line, MAX_LINE_BYTES};
use crate::sacct::{Layout, row};
use crate::unpack::Text;
use crate::{Content, Format, LogError, Row, StepUse, jobstats};

const MAX_DEPTH: u32 = 64;
const WANTED: [&str; 18] = [
    "comment",
    "steps",
    "job_id",
    "array",
    "het",
    "user",
    "association",
    "account",
    "cluster",
    "partition",
    "qos",
    "name",
    "state",
    "nodes",
    "time",
    "tres",
    "reservation",
    "job_state",
];

/// Each of `sacct`'s columns, and where the value may stand.
const PLACES: [(&str, &[&str]); 17] = [
    ("AdminComment", &["/comment"]),
    ("JobIDRaw", &["/job_id"]),
    ("User", &["/user", "/association/user"]),
    ("Account", &["/account", "/association/account"]),
    ("Cluster", &["/cluster"]),
    ("Partition", &["/partition"]),
    ("QOS", &["/qos"]),
    ("JobName", &["/name"]),
    ("State", &["/state/current/0", "/state/current"]),
    ("NodeList", &["/nodes"]),
    ("Reservation", &["/reservation/name"]),
    ("Submit", &["/time/submission"]),
    ("Eligible", &["/time/eligible"]),
    ("Start", &["/time/start"]),
    ("End", &["/time/end"]),
    ("ElapsedRaw", &["/time/elapsed"]),
    ("TimelimitRaw", &["/time/limit"]),
];

pub fn begins_with(head: &[u8]) -> bool {
    // A shell's prompt may begin with a bracket too.
    let mut signs = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((signs.next(), signs.next()), (Some(b'{'), _) | (Some(b'['), Some(b'{' | b']') | None))
}

/// Text of which only so much may be read, so that no value fills the memory.
struct Rationed {
    text: Text,
    left: Arc<AtomicU64>,
}

impl Read for Rationed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        let take = |left: u64| left.checked_sub(count as u64);
        self.left
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, take)
            .map_err(|_| io::Error::other("a value is longer than the limit of 1 MiB"))?;
        Ok(count)
    }
}

#[derive(Clone, Copy)]
enum Place {
    BeforeDocument,
    InDocument { has_jobs: bool },
    InJobs { is_in_document: bool },
    AfterDocument,
}

pub struct Jobs {
    reader: JsonStreamReader<Rationed>,
    ration: Arc<AtomicU64>,
    place: Place,
    layout: Layout,
}

fn malformed(cause: impl std::fmt::Display) -> LogError {
    invalid!("its JSON cannot be read: {cause}").into()
}

fn line_of(position: &JsonReaderPosition) -> u64 {
    position.line_pos.map_or(1, |position| position.line + 1)
}

impl From<ReaderError> for LogError {
    fn from(cause: ReaderError) -> Self {
        match cause {
            ReaderError::MaxNestingDepthExceeded { .. } => {
                invalid!("its JSON is nested deeper than the limit of {MAX_DEPTH}").into()
            }
            ReaderError::SyntaxError(cause) => {
                malformed(format!("{} on line {}", cause.kind, line_of(&cause.location)))
            }
            cause => malformed(cause),
        }
    }
}

impl Jobs {
    pub fn new(text: Text) -> Result<Self, Invalid> {
        let ration = Arc::new(AtomicU64::new(0));
        let settings = ReaderSettings {
            allow_multiple_top_level: true,
            track_path: false,
            max_nesting_depth: Some(MAX_DEPTH),
            ..Default::default()
        };
        let names: Vec<&str> =
            PLACES.iter().map(|(name, _)| *name).chain(["JobID", "AllocTRES", "cpu_seconds"]).collect();
        let reader = JsonStreamReader::new_custom(Rationed { text, left: ration.clone() }, settings);
        Ok(Self { reader, ration, place: Place::BeforeDocument, layout: Layout::new(&names, " ")? })
    }

    /// The reader, with a fresh ration.
    fn json(&mut self) -> &mut JsonStreamReader<Rationed> {
        self.ration.store(MAX_LINE_BYTES as u64, Ordering::Relaxed);
        &mut self.reader
    }

    /// Skipping a value takes no memory, so the value may be of any length.
    fn skip(&mut self) -> Result<(), ReaderError> {
        self.ration.store(u64::MAX, Ordering::Relaxed);
        self.reader.skip_value()
    }

    /// Files that were joined end to end each bring their document.
    fn find_job(&mut self) -> Result<bool, LogError> {
        loop {
            let place = self.place;
            self.place = match place {
                Place::BeforeDocument if self.json().peek()? == ValueType::Array => {
                    self.json().begin_array()?;
                    Place::InJobs { is_in_document: false }
                }
                Place::BeforeDocument => {
                    self.json().begin_object().map(|()| Place::InDocument { has_jobs: false })?
                }
                Place::InDocument { .. } if self.json().has_next()? => match self.json().next_name()? {
                    "jobs" => self.json().begin_array().map(|()| Place::InJobs { is_in_document: true })?,
                    _ => self.skip().map(|()| self.place)?,
                },
                Place::InDocument { has_jobs: true } => {
                    self.json().end_object().map(|()| Place::AfterDocument)?
                }
                Place::InDocument { has_jobs: false } => {
                    return Err(invalid!("its JSON has no list called jobs, as sacct --json writes").into());
                }
                Place::InJobs { .. } if self.json().has_next()? => return Ok(true),
                Place::InJobs { is_in_document } => {
                    self.json().end_array()?;
                    if is_in_document { Place::InDocument { has_jobs: true } } else { Place::AfterDocument }
                }
                Place::AfterDocument if self.json().has_next()? => Place::BeforeDocument,
                Place::AfterDocument => return Ok(false),
            };
        }
    }

    /// Goes through the members of an object with `visit`, which must read or skip each value. Any other value is skipped.
    fn members(
        &mut self,
        names: &[&'static str],
        mut visit: impl FnMut(&mut Self, &'static str) -> Result<(), LogError>,
    ) -> Result<(), LogError> {
        if self.json().peek()? != ValueType::Object {
            return Ok(self.skip()?);
        }
        self.json().begin_object()?;
        while self.json().has_next()? {
            let name = self.json().next_name()?;
            match names.iter().find(|wanted| **wanted == name) {
                Some(name) => visit(self, name)?,
                None => self.skip()?,
            }
        }
        Ok(self.json().end_object()?)
    }

    fn value(&mut self) -> Result<Value, LogError> {
        self.json().deserialize_next().map_err(malformed)
    }

    /// Reads the beginning of the admin's comment, which may be of any length.
    fn admin_comment(&mut self) -> Result<Value, LogError> {
        let mut kept = Vec::new();
        self.members(&["administrator"], |jobs, _| {
            if jobs.json().peek()? != ValueType::String {
                return Ok(jobs.skip()?);
            }
            jobs.ration.store(u64::MAX, Ordering::Relaxed);
            let mut text = jobs.reader.next_string_reader()?;
            text.by_ref().take(2 * jobstats::MAX_BYTES as u64).read_to_end(&mut kept)?;
            Ok(io::copy(&mut text, &mut io::sink()).map(drop)?)
        })?;
        Ok(String::from_utf8_lossy(&kept).into())
    }

    fn steps(&mut self) -> Result<StepUse, LogError> {
        let mut all = StepUse::default();
        if self.json().peek()? != ValueType::Array {
            return Ok(self.skip().map(|()| all)?);
        }
        self.json().begin_array()?;
        while self.json().has_next()? {
            all.add(&self.step()?);
        }
        Ok(self.json().end_array().map(|()| all)?)
    }

    /// Slurm lists under `requested` what `sacct` calls `TRESUsageIn`.
    fn step(&mut self) -> Result<StepUse, LogError> {
        let (mut name, mut tasks, mut peaks) = Default::default();
        self.members(&["step", "tasks", "tres"], |jobs, member| match member {
            "step" => jobs.members(&["name"], |jobs, _| jobs.value().map(|own| name = own)),
            "tasks" => jobs.members(&["count"], |jobs, _| jobs.value().map(|own| tasks = own)),
            _ => jobs.members(&["requested"], |jobs, _| {
                jobs.members(&["max"], |jobs, _| jobs.value().map(|own| peaks = own))
            }),
        })?;
        let [name, tasks, peaks]: [Value; 3] = [name, tasks, peaks];
        let peak = |key: &str, wanted: &str| {
            let found = peaks.as_array()?.iter().find(|each| each[key] == wanted)?;
            text_of(&found["count"])?.parse::<i64>().ok()
        };
        Ok(StepUse::new(
            "",
            name == "extern",
            peak("type", "mem").filter(|bytes| *bytes > 0),
            text_of(&tasks).and_then(|count| count.parse().ok()),
            peak("name", "gpuutil")
                .max(peak("name", "gpumem").filter(|bytes| *bytes > 0))
                .and_then(|peak| peak.try_into().ok()),
        ))
    }

    fn read(&self, job: &Value) -> Result<Content, Invalid> {
        if job.get("job_state").is_some() {
            return Err(invalid!(
                "it is from the queue, not the accounts; use sacct --json, or /slurmdb of slurmrestd"
            ));
        }
        let text = |place: &str| job.pointer(place).and_then(text_of);
        let mut cells: Vec<Option<String>> =
            PLACES.iter().map(|(_, places)| places.iter().find_map(|place| text(place))).collect();
        let part = |whole, sign: char, part| {
            Some(format!(
                "{}{sign}{}",
                text(whole).filter(|id| id != "0")?,
                text(part).filter(|part| part != "4294967294")?
            ))
        };
        cells.push(
            part("/array/job_id", '_', "/array/task_id")
                .or_else(|| part("/het/job_id", '+', "/het/job_offset")),
        );
        let resource = |each: &Value| {
            let [kind, name, count] = ["type", "name", "count"].map(|key| text_of(&each[key]));
            Some(format!("{}{}={}", kind?, name.map(|name| format!("/{name}")).unwrap_or_default(), count?))
        };
        let allocated = job.pointer("/tres/allocated").and_then(Value::as_array).into_iter().flatten();
        cells.push(Some(allocated.filter_map(resource).collect::<Vec<_>>().join(",")));
        cells.push(text("/time/total/seconds").filter(|seconds| seconds != "0"));
        if !job["time"].is_object() {
            return Err(invalid!("it has no times"));
        }
        row::read(
            &self.layout,
            &cells.into_iter().map(|cell| Cow::Owned(cell.unwrap_or_default())).collect::<Vec<_>>(),
            &Calendar::at_offset(0),
        )
    }
}

/// Since Slurm 23.02 a number may come as `{"set": true, "infinite": false, "number": 5}`.
fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        Value::Number(number) => Some(number.to_string()),
        Value::Object(_) if value["set"] == true && value["infinite"] != true => text_of(&value["number"]),
        _ => None,
    }
}

impl Format for Jobs {
    fn next_row(&mut self) -> Result<Option<Row>, LogError> {
        if !self.find_job()? {
            return Ok(None);
        }
        let (position, mut job) = (self.reader.current_position(false), Map::new());
        if self.json().peek()? != ValueType::Object {
            return Err(malformed(format!("the job on line {} is not an object", line_of(&position))));
        }
        let mut used = StepUse::default();
        self.members(&WANTED, |jobs, name| {
            match name {
                "steps" => used = jobs.steps()?,
                "comment" => drop(job.insert(name.into(), jobs.admin_comment()?)),
                _ => drop(job.insert(name.into(), jobs.value()?)),
            }
            Ok(())
        })?;
        let (job, number) = (Value::Object(job), line_of(&position));
        let mut content = self.read(&job);
        if let Ok(Content::Run { reported, .. }) = &mut content {
            used.apply_to(&mut reported.run);
        }
        let text = if content.is_err() { job.to_string() } else { String::new() };
        Ok(Some(Row::of(&Line { number, text, is_unterminated: false }, content)))
    }
}
