//! The JSON that Open XDMoD takes for its storage realm: a row for each user, PI and time.

use std::collections::{BTreeMap, HashSet};

use bursar_domain::storage::Bytes;
use bursar_domain::{Calendar, Instant, Invalid, invalid};
use serde::Deserialize;
use serde_json::Value;

use super::{Entry, Report, Target, count, json, json_number};

/// A script may stamp each row as it comes to it, so rows this close can be of one snapshot.
const SNAPSHOT_SECONDS: i64 = 6 * 3_600;

#[derive(Deserialize)]
struct Row {
    resource: Option<String>,
    mountpoint: Option<String>,
    user: String,
    pi: String,
    dt: String,
    logical_usage: Value,
    file_count: Option<Value>,
}

impl Row {
    /// One resource may have several mount points, of which the file system's path then picks one.
    fn is_of(&self, Target { place, .. }: &Target<'_>) -> bool {
        let is_mounted = self.mountpoint.as_deref().map(|path| place.below(path).is_some());
        let is_called = self.resource.as_deref().is_some_and(|name| place.is_called(name));
        match is_mounted {
            Some(is_mounted) if place.path.is_some_and(|path| path.starts_with('/')) => is_mounted,
            _ => is_called || is_mounted.unwrap_or(self.resource.is_none()),
        }
    }

    fn figures(&self) -> Result<(Instant, Bytes, Option<i64>), Invalid> {
        let files = self.file_count.as_ref().map(|files| count(&json_number(files))).transpose()?;
        let bytes = Bytes(1).times(&json_number(&self.logical_usage));
        let bytes =
            bytes.map_err(|cause| invalid!("logical_usage must be a number of bytes, and {cause}"))?;
        Ok((Calendar::at_offset(0).parse_instant(&self.dt)?, bytes, files))
    }
}

pub(super) fn read(text: &str, target: &Target<'_>, report: &mut Report) -> Result<(), Invalid> {
    let rows: Vec<Row> = json(text)?;
    let mut by_pi: BTreeMap<&str, BTreeMap<_, (Bytes, Option<i64>)>> = BTreeMap::new();
    for (number, row) in (1..).zip(&rows) {
        if !row.is_of(target) {
            report.elsewhere.extend(row.mountpoint.clone().or(row.resource.clone()));
            continue;
        }
        let (at, bytes, files) = row.figures().map_err(|cause| invalid!("row {number}: {cause}"))?;
        let own = by_pi.entry(&row.pi).or_default().entry((at, &row.user, &row.mountpoint)).or_default();
        *own = (bytes, files).max(*own);
    }
    for (pi, rows) in by_pi {
        let (mut counted, mut began) = (HashSet::new(), Instant::EARLIEST);
        let rows = Vec::from_iter(rows);
        for together in rows.chunk_by(|(one, _), (next, _)| one.0 == next.0) {
            let (at, users) =
                (together[0].0.0, || together.iter().map(|((_, user, mount), _)| (*user, *mount)));
            if at.seconds_since(began) > SNAPSHOT_SECONDS || users().any(|user| counted.contains(&user)) {
                report.entries.push(Entry { may_be_pi: true, ..Entry::new(pi, None, Bytes::ZERO, None)? });
                (counted, began) = (HashSet::new(), at);
            }
            counted.extend(users());
            if let Some(entry) = report.entries.last_mut() {
                entry.at = Some(at);
                for ((_, user, _), (bytes, files)) in together {
                    entry.add(*bytes, *files);
                    entry.add_user(user, *bytes, *files)?;
                }
            }
        }
    }
    Ok(())
}
