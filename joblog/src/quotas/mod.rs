//! Quota reports in, the use of each directory out. A report is read whole or refused, as a lost row would change a bill.

mod gpfs;
mod lustre;
mod ondemand;
mod repquota;
mod table;
mod xdmod;
mod zfs;

use std::collections::BTreeSet;
use std::io::Read;

use bursar_domain::storage::{Bytes, Counted, Limit, Place, Size, UserUse};
use bursar_domain::{Calendar, Instant, Invalid, invalid, parse_count, quoted};

use crate::{LogError, unpack};

pub const MAX_BYTES: u64 = 256 << 20;
const MAX_NAME_BYTES: usize = 1_024;
const MAX_USERS: usize = 20;

/// The file system that a report should be about.
pub struct Target<'a> {
    pub place: Place<'a>,
    pub counts: Option<Counted>,
    /// The zone of times that have no offset.
    pub calendar: &'a Calendar,
    /// Says whether a quota or a project has a name.
    pub is_known: &'a dyn Fn(&str) -> bool,
}

/// One directory at one time.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    /// Its id or mount point, by which a quota may name it too.
    pub alias: Option<String>,
    /// This is `None` where the report does not say what the name stands for.
    pub kind: Option<Counted>,
    /// The name may be the username of a project's PI.
    pub may_be_pi: bool,
    pub at: Option<Instant>,
    pub bytes: Bytes,
    pub files: Option<i64>,
    /// This is `None` where the report does not give the limits.
    pub limit: Option<Limit>,
    /// Those who use the most, the largest first.
    pub users: Vec<UserUse>,
}

impl Entry {
    fn new(name: &str, kind: Option<Counted>, bytes: Bytes, files: Option<i64>) -> Result<Self, Invalid> {
        let name = tidy(name)?;
        Ok(Self {
            name,
            alias: None,
            kind,
            may_be_pi: false,
            at: None,
            bytes,
            files,
            limit: None,
            users: Vec::new(),
        })
    }

    fn add(&mut self, bytes: Bytes, files: Option<i64>) {
        self.bytes = self.bytes.saturating_plus(bytes);
        self.files = self.files.into_iter().chain(files).reduce(i64::saturating_add);
    }

    fn add_user(&mut self, username: &str, bytes: Bytes, files: Option<i64>) -> Result<(), Invalid> {
        self.users.push(UserUse { username: tidy(username)?, bytes, files });
        Ok(())
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub format: &'static str,
    pub entries: Vec<Entry>,
    /// The other file systems whose rows were passed over.
    pub elsewhere: BTreeSet<String>,
}

type Reader = fn(&str, &Target<'_>, &mut Report) -> Result<(), Invalid>;

pub fn read(source: impl Read + Send + 'static, target: &Target<'_>) -> Result<Report, LogError> {
    let mut text = String::new();
    if unpack::text_of(source)?.take(MAX_BYTES + 1).read_to_string(&mut text)? as u64 > MAX_BYTES {
        return Err(invalid!("it is over the limit of 256 MiB; load it in parts").into());
    }
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let (mut report, opening) = (Report::default(), || lines(&text).take(20).map(|(_, line)| line.trim()));
    let (format, reader): (_, Reader) = match opening().next() {
        None => return Err(invalid!("it is empty").into()),
        Some(first) if first.starts_with('[') => ("Open XDMoD storage JSON", xdmod::read),
        Some(first) if first.starts_with('{') => ("Open OnDemand quota JSON", ondemand::read),
        _ if opening().any(|line| line.starts_with("mmrepquota:")) => ("mmrepquota -Y", gpfs::read),
        _ if opening().any(lustre::is_heading) => ("lfs quota", lustre::read),
        _ if opening().any(repquota::is_heading) => ("repquota -O csv", repquota::read),
        Some(first) if zfs::begins_with(first) && text.contains('/') => ("zfs list", zfs::read),
        _ => ("table", table::read),
    };
    reader(&text, target, &mut report)?;
    Ok(Report { format, ..report }.checked(target)?)
}

impl Report {
    fn checked(mut self, target: &Target<'_>) -> Result<Self, Invalid> {
        let name = target.place.name;
        match self.elsewhere.first() {
            _ if !self.entries.is_empty() => {}
            Some(other) => {
                return Err(invalid!(
                    "it is a report for {}, and not for the file system {name}. If those are the same, set that as the \
                     path of {name}",
                    quoted(other)
                ));
            }
            None => return Err(invalid!("it lists no directory, so it may have been cut off")),
        }
        // Every GPFS and Lustre file system has the directory 0, even if its quotas are by group.
        let rank = |entry: &Entry| Some((entry.alias.as_deref() == Some("0"), entry.kind?));
        if let Some((_, found)) = self.entries.iter().filter_map(rank).min() {
            let kind = target.counts.unwrap_or(found);
            self.entries.retain(|entry| entry.kind == Some(kind));
            if self.entries.is_empty() {
                let [found, kind] = [found, kind].map(Counted::in_words);
                return Err(invalid!("it counts {found}, but the file system {name} is set to count {kind}"));
            }
        }
        for entry in &mut self.entries {
            entry.users.sort_by(|one, other| (other.bytes, &one.username).cmp(&(one.bytes, &other.username)));
            entry.users.dedup();
            entry.users.truncate(MAX_USERS);
        }
        Ok(self)
    }
}

/// Numbers the lines from 1, and passes over blank ones.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
}

fn on_line(number: usize) -> impl Fn(Invalid) -> Invalid {
    move |cause| invalid!("line {number}: {cause}")
}

fn cut_off(found: usize, wanted: usize) -> Invalid {
    invalid!("the row has {found} of its {wanted} columns, so the report may have been cut off")
}

/// A number that was cut short is still a number, so only a line end shows that it is whole.
fn refuse_open_end(text: &str) -> Result<(), Invalid> {
    match text.ends_with(|last: char| last.is_ascii_digit()) {
        true => Err(invalid!(
            "it ends in a number with no line end, so it may have been cut off. If it is whole, add a line end"
        )),
        false => Ok(()),
    }
}

fn json<'a, T: serde::Deserialize<'a>>(text: &'a str) -> Result<T, Invalid> {
    serde_json::from_str(text).map_err(|cause| match cause.is_eof() {
        true => invalid!("its JSON stops on line {}, so it has been cut off", cause.line()),
        false => invalid!("its JSON is not a storage report of Open XDMoD or Open OnDemand: {cause}"),
    })
}

/// Reads a number in JSON, which some scripts put in quotes.
fn json_number(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Anyone may name a directory, so an odd name is spelt out, and does not stop the report.
fn tidy(name: &str) -> Result<String, Invalid> {
    let name = name.trim();
    if name.is_empty() || name.len() > MAX_NAME_BYTES {
        return Err(invalid!("the name {} is empty, or longer than 1,024 bytes", quoted(name)));
    }
    let spelt =
        |each: char| if each.is_control() { each.escape_default().collect() } else { each.to_string() };
    Ok(if name.contains(char::is_control) { name.chars().map(spelt).collect() } else { name.to_owned() })
}

/// Reads a size as the quota tools write it: a number of `bare`, or one with a letter for a power of 1,024.
fn tool_size(text: &str, bare: Bytes) -> Result<Bytes, Invalid> {
    let (number, letter) = Bytes::number_and_unit(text);
    let unit = match letter {
        "" => Some(bare),
        "B" => Some(Bytes(1)),
        _ => Bytes::unit(&format!("{letter}iB")),
    };
    unit.ok_or_else(|| invalid!("the size {} is in an unknown unit", quoted(text)))?.times(number)
}

fn count(text: &str) -> Result<i64, Invalid> {
    parse_count(text.strip_suffix(".0").unwrap_or(text), 0..=Size::MAX_FILES)
}

/// Reads the figures that the quota tools give: the KiB that are used with their two limits, and the same for files.
fn tool_entry(name: &str, kind: Counted, space: [&str; 3], files: [&str; 3]) -> Result<Entry, Invalid> {
    let [used, soft, hard] = space.map(|text| tool_size(text, Bytes::KIB));
    let [files, soft_files, hard_files] = files.map(|text| match text.strip_suffix(['k', 'm', 'g']) {
        Some(number) => {
            Ok(Bytes::unit(&format!("{}B", &text[number.len()..])).unwrap_or_default().times(number)?.0)
        }
        None => parse_count(text, 0..=i64::MAX),
    });
    let limit = Some(Limit::of([soft?, hard?], [soft_files?, hard_files?]));
    Ok(Entry { limit, ..Entry::new(name, Some(kind), used?, Some(files?.min(Size::MAX_FILES)))? })
}
