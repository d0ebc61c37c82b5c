//! Which column holds what.

use std::borrow::Cow;

use bursar_domain::{Invalid, invalid};

use crate::jobstats;
use crate::lines::MAX_LINE_BYTES;

/// The columns that a run is read from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    JobId,
    JobIdRaw,
    JobName,
    Cluster,
    User,
    Account,
    Partition,
    Qos,
    State,
    Submit,
    Start,
    End,
    Elapsed,
    ElapsedRaw,
    Timelimit,
    TimelimitRaw,
    AllocCpus,
    AllocTres,
    Eligible,
    TotalCpu,
    ReqMem,
    AllocGres,
    Reservation,
    Cores,
    Gpus,
    GpuTypes,
    AdminComment,
    MaxRss,
    Tasks,
    PeakUsage,
    MemoryMib,
    TimeLimitSeconds,
    CpuSeconds,
    Attempt,
    Nodes,
    NodeList,
}

/// What a column's text must look like, which tells a true delimiter from one in a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Typed by a user, so it may hold delimiters and line breaks.
    FreeText,
    JobId,
    Time,
    Duration,
    Count,
    Resources,
    State,
    Other,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub shape: Shape,
}

#[derive(Debug, Clone)]
pub struct Layout {
    pub delimiter: String,
    pub columns: Vec<Column>,
    positions: [Option<usize>; Field::NodeList as usize + 1],
    /// Saved by a spreadsheet, which puts quotes around cells; `sacct` itself never does.
    pub has_quotes: bool,
}

fn meaning(name: &str) -> (Option<Field>, Shape) {
    let (field, shape) = match name.to_lowercase().replace(['_', ' ', '\u{a0}', '-'], "").as_str() {
        "jobid" | "job" => (Field::JobId, Shape::JobId),
        "jobidraw" => (Field::JobIdRaw, Shape::JobId),
        "jobname" | "name" => (Field::JobName, Shape::FreeText),
        "cluster" => (Field::Cluster, Shape::Other),
        "user" | "username" => (Field::User, Shape::Other),
        "account" | "project" => (Field::Account, Shape::Other),
        "partition" | "queue" => (Field::Partition, Shape::Other),
        "qos" => (Field::Qos, Shape::Other),
        "state" => (Field::State, Shape::State),
        "submit" | "submitted" | "submittedat" | "submittime" => (Field::Submit, Shape::Time),
        "start" | "started" | "startedat" | "starttime" => (Field::Start, Shape::Time),
        "end" | "ended" | "endedat" | "endtime" => (Field::End, Shape::Time),
        "elapsed" => (Field::Elapsed, Shape::Duration),
        "elapsedraw" | "elapsedseconds" => (Field::ElapsedRaw, Shape::Count),
        "timelimit" => (Field::Timelimit, Shape::Duration),
        "timelimitraw" => (Field::TimelimitRaw, Shape::Count),
        "alloccpus" | "ncpus" => (Field::AllocCpus, Shape::Count),
        "alloctres" => (Field::AllocTres, Shape::Resources),
        "nnodes" | "allocnodes" | "nodes" => (Field::Nodes, Shape::Count),
        "nodelist" => (Field::NodeList, Shape::Other),
        "eligible" => (Field::Eligible, Shape::Time),
        "totalcpu" => (Field::TotalCpu, Shape::Duration),
        "reservation" => (Field::Reservation, Shape::Other),
        "allocgres" => (Field::AllocGres, Shape::Other),
        "reqmem" => (Field::ReqMem, Shape::Other),
        "cores" | "cpus" => (Field::Cores, Shape::Count),
        "gpus" | "gpu" | "ngpus" => (Field::Gpus, Shape::Count),
        "gputype" | "gputypes" | "gpumodel" => (Field::GpuTypes, Shape::Other),
        "admincomment" => (Field::AdminComment, Shape::FreeText),
        "maxrss" => (Field::MaxRss, Shape::Other),
        "ntasks" => (Field::Tasks, Shape::Other),
        "tresusageinmax" | "tresusageintot" | "tresusageinave" => (Field::PeakUsage, Shape::Other),
        "memorymib" => (Field::MemoryMib, Shape::Count),
        "timelimitseconds" => (Field::TimeLimitSeconds, Shape::Count),
        "cpuseconds" => (Field::CpuSeconds, Shape::Count),
        "attempt" => (Field::Attempt, Shape::Count),
        "cputime" | "suspended" | "systemcpu" | "usercpu" => return (None, Shape::Duration),
        "uid" | "gid" | "cputimeraw" | "reqcpus" | "priority" | "associd" => return (None, Shape::Count),
        "reqtres" => return (None, Shape::Resources),
        "comment" | "constraints" | "container" | "extra" | "stderr" | "stdin" | "stdout" | "submitline"
        | "systemcomment" | "workdir" => return (None, Shape::FreeText),
        _ => return (None, Shape::Other),
    };
    (Some(field), shape)
}

impl Layout {
    pub fn new(names: &[impl AsRef<str>], delimiter: &str) -> Result<Self, Invalid> {
        const MAX_COLUMNS: usize = 500;
        if delimiter.is_empty() {
            return Err(invalid!("the delimiter is empty"));
        }
        if names.len() > MAX_COLUMNS {
            return Err(invalid!("it has more than the limit of {MAX_COLUMNS} columns"));
        }
        let mut layout = Self {
            delimiter: delimiter.to_owned(),
            columns: Vec::new(),
            positions: [None; _],
            has_quotes: matches!(delimiter, "," | ";" | "\t"),
        };
        for (position, name) in names.iter().enumerate() {
            // A list pasted from `sacct --format` may carry widths: JobName%30.
            let name = name.as_ref().split('%').next().unwrap_or_default().trim();
            let (field, shape) = meaning(name);
            if let Some(field) = field {
                layout.positions[field as usize].get_or_insert(position);
            }
            layout.columns.push(Column { name: name.to_owned(), shape });
        }
        layout.require_essentials()?;
        Ok(layout)
    }

    /// `None` if the line is no header at all.
    pub fn from_header(line: &str, delimiter: Option<&str>) -> Option<Result<Self, Invalid>> {
        let is_in_name = |c: char| c.is_alphanumeric() || "_\" -()".contains(c);
        let names_columns = |names: &mut dyn Iterator<Item = &str>| {
            let fields: Vec<Field> = names.filter_map(|name| meaning(name.trim()).0).collect();
            fields.len() >= 3
        };
        // A command that was pasted above its output names columns too.
        if line.contains("sacct ") {
            return None;
        }
        if line.chars().all(is_in_name) && delimiter.is_none() && names_columns(&mut line.split_whitespace())
        {
            let lacks = Self::new(&line.split_whitespace().collect::<Vec<_>>(), " ").err();
            let lacks = lacks.map(|cause| format!(", and {cause}")).unwrap_or_default();
            return Some(Err(invalid!(
                "its columns are parted by spaces, with no line of dashes to show their widths{lacks}"
            )));
        }
        let after_first_name = line.trim_start_matches(|c| !is_in_name(c)).trim_start_matches(is_in_name);
        let delimiter = delimiter.or_else(|| after_first_name.split(is_in_name).next())?;
        if delimiter.is_empty() {
            return None;
        }
        let mut names: Vec<&str> = line.split(delimiter).map(|name| name.trim().trim_matches('"')).collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        names_columns(&mut names.iter().copied()).then(|| {
            let layout = Self::new(&names, delimiter)?;
            Ok(Self { has_quotes: layout.has_quotes || line.contains('"'), ..layout })
        })
    }

    fn require_essentials(&self) -> Result<(), Invalid> {
        let essentials: [(&str, &[Field]); 5] = [
            ("JobID", &[Field::JobId, Field::JobIdRaw]),
            ("User", &[Field::User]),
            ("Start", &[Field::Start]),
            (
                "End",
                if self.is_plain() {
                    &[Field::End, Field::ElapsedRaw, Field::Elapsed]
                } else {
                    &[Field::End]
                },
            ),
            ("AllocCPUS (or AllocTRES, or cores)", &[Field::AllocCpus, Field::AllocTres, Field::Cores]),
        ];
        let missing: Vec<&str> = essentials
            .iter()
            .filter(|(_, fields)| fields.iter().all(|field| self.position(*field).is_none()))
            .map(|(name, _)| *name)
            .collect();
        if missing.is_empty() {
            Ok(())
        } else {
            Err(invalid!(
                "its columns lack {}; add that to the table, or to sacct's --format",
                missing.join(", ")
            ))
        }
    }

    /// A plain table is not Slurm's, so any text is an id, and a dot alone does not make a step.
    pub fn is_plain(&self) -> bool {
        self.position(Field::Cores).is_some()
    }

    /// A spreadsheet or data frame may have written it, and made `101` into `101.0`.
    pub fn may_have_decimal_ids(&self) -> bool {
        self.is_plain() || [",", ";", "\t"].contains(&self.delimiter.as_str())
    }

    /// An oversized comment must not cost the whole log.
    pub fn max_line_bytes(&self) -> usize {
        MAX_LINE_BYTES * self.position(Field::AdminComment).map_or(1, |_| 32)
    }

    pub fn position(&self, field: Field) -> Option<usize> {
        self.positions[field as usize]
    }

    /// The text between delimiters, without the empty pieces that trail the last column.
    pub fn pieces<'a>(&self, text: &'a str) -> Vec<Cow<'a, str>> {
        let mut pieces: Vec<Cow<'a, str>> = match self.delimiter.as_bytes() {
            [byte] if self.has_quotes && text.contains('"') => {
                let mut reader = csv::ReaderBuilder::new()
                    .has_headers(false)
                    .delimiter(*byte)
                    .from_reader(text.as_bytes());
                let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
                record.iter().map(|cell| Cow::Owned(cell.to_owned())).collect()
            }
            b"," => pieces_with_whole_lists(text),
            [byte] => text.split(char::from(*byte)).map(Cow::Borrowed).collect(),
            _ => text.split(self.delimiter.as_str()).map(Cow::Borrowed).collect(),
        };
        while pieces.len() > self.columns.len() && pieces.pop_if(|piece| piece.trim().is_empty()).is_some() {}
        pieces
    }

    pub fn is_empty_row(&self, text: &str) -> bool {
        self.pieces(text).iter().all(|piece| piece.trim().is_empty())
    }

    /// The id of a row that has all its columns.
    pub fn id_in(&self, text: &str) -> Option<String> {
        let (pieces, position) =
            (self.pieces(text), self.position(Field::JobId).or(self.position(Field::JobIdRaw))?);
        (pieces.len() >= self.columns.len()).then(|| pieces[position].trim().to_owned())
    }

    pub fn looks_like_a_whole_row(&self, text: &str) -> bool {
        self.id_in(text).is_some_and(|id| super::values::job_id(&id).is_ok())
    }

    pub fn is_one_cell(&self, text: &str) -> bool {
        !text.trim_end_matches(self.delimiter.as_str()).contains(&self.delimiter)
    }

    /// Whether the row is short, and has reached a column that can hold a line break.
    pub fn breaks_off_in_free_text(&self, text: &str) -> bool {
        let count = self.pieces(text).len();
        count < self.columns.len()
            && self.columns[..count].iter().any(|column| column.shape == Shape::FreeText)
    }

    pub fn ends_in_free_text(&self, text: &str) -> bool {
        // Slurm names these steps itself.
        let is_slurms_name = |name: &str| {
            text.strip_suffix(name).is_some_and(|before| before.ends_with(self.delimiter.as_str()))
        };
        self.columns.last().is_some_and(|column| column.shape == Shape::FreeText)
            && !text.ends_with(self.delimiter.as_str())
            && !["batch", "extern"].into_iter().any(is_slurms_name)
    }
}

/// `sacct --delimiter=,` does not quote the commas inside a list such as `cpu=8,gres/gpu=1`.
fn pieces_with_whole_lists(text: &str) -> Vec<Cow<'_, str>> {
    let pieces: Vec<&str> = text.split(',').collect();
    // Base64 may end in an equals sign.
    let is_pair = |piece: &str| piece.contains('=') && !piece.contains(jobstats::PREFIX);
    pieces.chunk_by(|one, next| is_pair(one) && is_pair(next)).map(|list| list.join(",").into()).collect()
}
