//! The JSON from which Open OnDemand warns of quotas: a row for each user and path, in blocks of 1 KiB.

use std::collections::BTreeMap;

use bursar_domain::storage::{Bytes, Counted, Limit};
use bursar_domain::{Instant, Invalid, invalid, parse_count};
use serde::Deserialize;
use serde_json::Value;

use super::{Entry, Report, Target, count, json, json_number};

#[derive(Deserialize)]
struct File {
    timestamp: Option<Value>,
    quotas: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    /// Open OnDemand takes a row with no type to be one user's own.
    r#type: Option<String>,
    path: String,
    user: Value,
    timestamp: Option<Value>,
    total_block_usage: Value,
    total_file_usage: Option<Value>,
    block_usage: Option<Value>,
    file_usage: Option<Value>,
    block_limit: Option<Value>,
    file_limit: Option<Value>,
}

fn blocks(value: &Value) -> Result<Bytes, Invalid> {
    Bytes::KIB
        .times(&json_number(value))
        .map_err(|cause| invalid!("sizes must be in blocks of 1 KiB, and {cause}"))
}

fn files(value: &Option<Value>) -> Result<Option<i64>, Invalid> {
    value.as_ref().map(|value| count(&json_number(value))).transpose()
}

impl Row {
    fn entry(&self, file: &File, target: &Target<'_>) -> Result<Entry, Invalid> {
        let (user, is_shared) =
            (json_number(&self.user), self.r#type.as_deref().is_some_and(|own| own != "user"));
        let kind = if is_shared { Counted::Directory } else { Counted::User };
        let name = if !is_shared && target.place.below(&self.path) == Some("") { &user } else { &self.path };
        let mut entry =
            Entry::new(name, Some(kind), blocks(&self.total_block_usage)?, files(&self.total_file_usage)?)?;
        let unix = |value: &Value| Instant::from_unix(parse_count(&json_number(value), 0..=i64::MAX)?);
        entry.at = self.timestamp.as_ref().or(file.timestamp.as_ref()).map(unix).transpose()?;
        // A limit may be the word "unlimited".
        let space = self.block_limit.as_ref().and_then(|limit| blocks(limit).ok()).unwrap_or_default();
        let most_files = files(&self.file_limit).ok().flatten().unwrap_or_default();
        entry.limit = Some(Limit::of([space; 2], [most_files; 2]));
        if let Some(own) = self.block_usage.as_ref().filter(|_| is_shared) {
            entry.add_user(&user, blocks(own)?, files(&self.file_usage)?)?;
        }
        Ok(entry)
    }
}

pub(super) fn read(text: &str, target: &Target<'_>, report: &mut Report) -> Result<(), Invalid> {
    let (file, mut paths): (File, BTreeMap<_, Entry>) = (json(text)?, BTreeMap::new());
    for (number, row) in (1..).zip(&file.quotas) {
        if target.place.below(&row.path).is_none() && !(target.is_known)(&row.path) {
            report.elsewhere.insert(row.path.clone());
            continue;
        }
        let mut entry = row.entry(&file, target).map_err(|cause| invalid!("row {number}: {cause}"))?;
        // Each user's row repeats the totals of the path, so they are never summed.
        let mut users = std::mem::take(&mut entry.users);
        let kept = paths.entry((entry.kind, entry.name.clone())).or_insert_with(|| entry.clone());
        if (entry.at, entry.bytes) > (kept.at, kept.bytes) {
            *kept = Entry { users: std::mem::take(&mut kept.users), ..entry };
        }
        kept.users.append(&mut users);
    }
    report.entries.extend(paths.into_values());
    Ok(())
}
