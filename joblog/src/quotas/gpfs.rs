//! `mmrepquota -Y` of GPFS, which is now IBM Storage Scale.

use std::collections::BTreeMap;

use bursar_domain::storage::Counted;
use bursar_domain::{Invalid, invalid, quoted};
use percent_encoding::percent_decode_str;

use super::{Entry, Report, Target, cut_off, lines, on_line, tool_entry};

pub(super) fn read(text: &str, target: &Target<'_>, report: &mut Report) -> Result<(), Invalid> {
    // With quotas for each fileset, a user or group has a row in each, so the fileset is a part of the key.
    let mut rows: BTreeMap<(Option<Counted>, String, String), Entry> = BTreeMap::new();
    let mut header = Vec::new();
    for (number, line) in lines(text).map(|(number, line)| (number, line.trim())) {
        let cells = Vec::from_iter(line.split(':'));
        if line.starts_with("***") {
            continue;
        } else if cells[0] != "mmrepquota" {
            return Err(on_line(number)(invalid!("{} is not a row of mmrepquota -Y", quoted(line))));
        } else if cells.get(2) == Some(&"HEADER") {
            header = cells;
        } else if let Some((entry, fileset)) =
            row(&header, &cells, target, report).map_err(on_line(number))?
        {
            rows.insert((entry.kind, entry.name.clone(), fileset), entry);
        }
    }
    if text.rsplit('\n').next().is_some_and(|last| last.contains(":HEADER")) {
        return Err(invalid!("it ends within a HEADER line, so it has been cut off"));
    } else if target.counts.is_none()
        && !rows.is_empty()
        && rows.keys().all(|(kind, ..)| *kind == Some(Counted::User))
    {
        return Err(invalid!(
            "it has only rows for users, so it may have been cut off. If quotas are by user, set the file system to count users"
        ));
    }
    let mut sums: BTreeMap<(Option<Counted>, String), Entry> = BTreeMap::new();
    for ((kind, name, fileset), entry) in rows {
        if kind == Some(Counted::User)
            && let Some(own) = sums.get_mut(&(Some(Counted::Directory), fileset))
        {
            own.add_user(&name, entry.bytes, entry.files)?;
        }
        let add = |sum: &mut Entry| {
            sum.add(entry.bytes, entry.files);
            sum.limit = None;
        };
        sums.entry((kind, name)).and_modify(add).or_insert_with(|| entry.clone());
    }
    report.entries.extend(sums.into_values());
    Ok(())
}

/// Returns a row of this file system, and the fileset that it is counted within.
fn row(
    header: &[&str],
    cells: &[&str],
    target: &Target<'_>,
    report: &mut Report,
) -> Result<Option<(Entry, String)>, Invalid> {
    if header.is_empty() {
        return Err(invalid!(
            "the row comes before any HEADER line, so the start of the report may have been cut off"
        ));
    } else if cells.len() < header.len() {
        return Err(cut_off(cells.len(), header.len()));
    }
    let cell = |name: &str| {
        let position = header.iter().position(|own| *own == name);
        position
            .map(|position| cells[position])
            .ok_or_else(|| invalid!("the HEADER line has no column {name}"))
    };
    let decoded =
        |name: &str| Ok::<_, Invalid>(percent_decode_str(cell(name)?).decode_utf8_lossy().into_owned());
    let device = decoded("filesystemName")?;
    if !target.place.is_called(&device) {
        report.elsewhere.insert(device);
        return Ok(None);
    }
    let kind = match cell("quotaType")? {
        "FILESET" => Counted::Directory,
        "GRP" => Counted::Group,
        "USR" => Counted::User,
        other => return Err(invalid!("the quota type {} is not FILESET, GRP or USR", quoted(other))),
    };
    let space = [cell("blockUsage")?, cell("blockQuota")?, cell("blockLimit")?];
    let files = [cell("filesUsage")?, cell("filesQuota")?, cell("filesLimit")?];
    // GPFS reports less than nothing until mmcheckquota has run. The directory then counts as missing.
    if [space[0], files[0]].iter().any(|used| used.starts_with('-')) {
        return Ok(None);
    }
    let entry = Entry {
        alias: Some(super::tidy(cell("id")?)?),
        ..tool_entry(&decoded("name")?, kind, space, files)?
    };
    Ok(Some((entry, decoded("filesetname").unwrap_or_default())))
}
