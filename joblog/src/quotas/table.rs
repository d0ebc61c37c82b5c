//! A plain table with a header, as a script writes it or a spreadsheet saves it.

use std::collections::HashMap;

use bursar_domain::storage::{Bytes, Limit};
use bursar_domain::{Instant, Invalid, invalid, quoted};

use super::{Entry, Report, Target, count, cut_off, lines, on_line, refuse_open_end};

const NAMES: [&str; 6] = ["directory", "name", "path", "fileset", "group", "project"];

/// A column of sizes, and their unit if its heading gives one.
type Sizes = (usize, Option<Bytes>);

struct Columns {
    count: usize,
    name: usize,
    used: Sizes,
    quota: Option<Sizes>,
    files: Option<usize>,
    most_files: Option<usize>,
    time: Option<usize>,
    filesystem: Option<usize>,
    user: Option<usize>,
}

impl Columns {
    fn of(header: &csv::StringRecord) -> Result<Self, Invalid> {
        let words = |heading: &str| -> Vec<String> {
            heading
                .split(|each: char| !each.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(str::to_lowercase)
                .collect()
        };
        let headings = Vec::from_iter(header.iter().map(words));
        let find = |names: &[&str]| {
            names.iter().find_map(|name| headings.iter().position(|own| own.concat() == *name))
        };
        let sizes = |names: &[&str]| {
            names.iter().find_map(|wanted| {
                headings.iter().enumerate().find_map(|(position, own)| match &own[..] {
                    [name] if name == wanted => Some((position, Bytes::unit(name))),
                    [name, .., unit] if name == wanted => Some((position, Some(Bytes::unit(unit)?))),
                    _ => None,
                })
            })
        };
        let (Some(name), Some(used)) = (find(&NAMES), sizes(&["used", "usage", "use", "bytes", "size"]))
        else {
            return Err(invalid!(
                "it is not a report of Open XDMoD, Open OnDemand, mmrepquota -Y, lfs quota, zfs list or repquota -O csv, \
                 and its first line, {}, does not name the columns directory and used, with a known unit such as used_tb",
                quoted(&Vec::from_iter(header).join(","))
            ));
        };
        Ok(Self {
            count: header.len(),
            name,
            used,
            quota: sizes(&["quota", "limit"]),
            files: find(&["files", "inodes", "filecount"]),
            most_files: find(&["quotafiles"]),
            time: find(&["time", "at", "measuredat", "date", "timestamp"]),
            filesystem: find(&["filesystem"]),
            user: find(&["user", "username"]),
        })
    }

    fn entry(&self, row: &csv::StringRecord, target: &Target<'_>) -> Result<Entry, Invalid> {
        let filled =
            |column: Option<usize>| column.map(|column| &row[column]).filter(|text| !text.is_empty());
        let size = |(column, unit): Sizes| match (Bytes::number_and_unit(&row[column]), unit) {
            ((number, ""), Some(unit)) => unit.times(number),
            _ if row[column].contains(['e', 'E']) && row[column].parse::<f64>().is_ok() => Err(invalid!(
                "{} has an exponent, so a spreadsheet may have rounded it; save it as a plain number",
                quoted(&row[column])
            )),
            _ => row[column].parse(),
        };
        let [files, most_files] =
            [self.files, self.most_files].map(|column| filled(column).map(count).transpose());
        let most_files = most_files?.unwrap_or_default();
        let quota = |sizes: Sizes| filled(Some(sizes.0)).map_or(Ok(Bytes::ZERO), |_| size(sizes));
        // A script may write what date +%s prints, which is longer than a day with no dashes.
        let instant = |time: &str| match time.parse() {
            Ok(seconds) if time.len() > 8 => Instant::from_unix(seconds),
            _ => target.calendar.parse_instant(time),
        };
        Ok(Entry {
            at: filled(self.time).map(instant).transpose()?,
            limit: self.quota.map(quota).transpose()?.map(|quota| Limit::of([quota; 2], [most_files; 2])),
            ..Entry::new(&row[self.name], None, size(self.used)?, files?)?
        })
    }
}

pub(super) fn read(text: &str, target: &Target<'_>, report: &mut Report) -> Result<(), Invalid> {
    let first = lines(text).next().map_or("", |(_, line)| line);
    let delimiter =
        [b'\t', b';', b'|'].into_iter().find(|mark| first.as_bytes().contains(mark)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
    let (mut columns, mut seen) = (None, HashMap::new());
    for row in reader.from_reader(text.as_bytes()).records() {
        let row = row.map_err(|cause| invalid!("{cause}"))?;
        let at_line = on_line(row.position().map_or(1, |at| at.line().try_into().unwrap_or(usize::MAX)));
        match &columns {
            _ if row.iter().all(str::is_empty) => {}
            None => columns = Some(Columns::of(&row)?),
            Some(Columns { count, .. }) if row.len() < *count => {
                return Err(at_line(cut_off(row.len(), *count)));
            }
            Some(Columns { count, .. }) if row.iter().skip(*count).any(|cell| !cell.is_empty()) => {
                return Err(at_line(invalid!(
                    "the row has more columns than the header; put a text with a comma in quotes"
                )));
            }
            Some(columns) => {
                let (name, place) = (&row[columns.name], &target.place);
                let is_other_path =
                    name.starts_with('/') && place.below(name).is_none() && !(target.is_known)(name);
                match columns.filesystem.map(|column| &row[column]) {
                    Some(own) if !place.is_called(own) && place.below(own).is_none() => {
                        _ = report.elsewhere.insert(own.to_owned())
                    }
                    None if is_other_path => _ = report.elsewhere.insert(name.to_owned()),
                    _ if delimiter == b';' && row[columns.used.0].contains(',') => {
                        return Err(at_line(invalid!(
                            "the comma in {} may mark decimals or thousands; write it like 1500 or 1.5",
                            quoted(&row[columns.used.0])
                        )));
                    }
                    _ => {
                        let user = columns.user.map(|column| &row[column]).filter(|name| !name.is_empty());
                        columns
                            .entry(&row, target)
                            .and_then(|entry| add(report, &mut seen, entry, user))
                            .map_err(at_line)?;
                    }
                }
            }
        }
    }
    refuse_open_end(text)
}

/// Adds a row. Rows of one directory and time are summed if each is for another user. `seen` has each one's position.
fn add(
    report: &mut Report,
    seen: &mut HashMap<(String, Option<Instant>), usize>,
    row: Entry,
    user: Option<&str>,
) -> Result<(), Invalid> {
    let (bytes, files, next) = (row.bytes, row.files, report.entries.len());
    let position = *seen.entry((row.name.clone(), row.at)).or_insert(next);
    if position == next {
        report.entries.push(row);
        return user.iter().try_for_each(|user| report.entries[position].add_user(user, bytes, files));
    }
    let sum = &mut report.entries[position];
    match (user, sum.users.iter().find(|own| Some(own.username.as_str()) == user)) {
        (Some(user), None) if !sum.users.is_empty() => {
            sum.add(bytes, files);
            sum.add_user(user, bytes, files)
        }
        (_, own) if own.map_or(sum.bytes, |own| own.bytes) == bytes => Ok(()),
        _ => Err(invalid!(
            "{} has two different figures for one time; if each row is one user's, add a column user",
            quoted(&row.name)
        )),
    }
}
