//! `zfs list`, with its usual columns or with a header that names others.

use std::collections::HashSet;

use bursar_domain::storage::{Bytes, Counted, Limit};
use bursar_domain::{Invalid, invalid};

use super::{Entry, Report, Target, cut_off, lines, on_line, refuse_open_end, tool_size};

fn cells(line: &str) -> Vec<&str> {
    if line.contains('\t') {
        line.split('\t').map(str::trim).collect()
    } else {
        line.split_whitespace().collect()
    }
}

/// A table that someone has typed has a heading in the place of the first size, or a unit such as TB.
pub(super) fn begins_with(line: &str) -> bool {
    match cells(line)[..] {
        ["NAME", "USED", _, ..] => !line.contains('\t'),
        [name, used, ..] => {
            line.contains('\t')
                && name.starts_with(|first: char| first.is_ascii_alphabetic())
                && tool_size(used, Bytes(1)).is_ok()
        }
        _ => false,
    }
}

pub(super) fn read(text: &str, target: &Target<'_>, report: &mut Report) -> Result<(), Invalid> {
    refuse_open_end(
        text.rsplit(['\t', ' ']).next().filter(|last| !last.starts_with('/')).unwrap_or_default(),
    )?;
    let mut rows = lines(text).map(|(number, line)| (number, cells(line))).peekable();
    let header = rows.next_if(|(_, cells)| cells[0] == "NAME").map(|(_, cells)| cells);
    let header = match (header, rows.peek().map(|(_, cells)| &cells[..])) {
        (Some(header), _) => header,
        (_, Some([_, _])) => vec!["NAME", "USED"],
        (_, Some([_, _, _])) => vec!["NAME", "USED", "QUOTA"],
        (_, Some([_, _, _, _, mount])) if !mount.starts_with(|first: char| first.is_ascii_digit()) => {
            vec!["NAME", "USED", "AVAIL", "REFER", "MOUNTPOINT"]
        }
        _ => {
            return Err(invalid!(
                "its columns are not known; run zfs list -Hp -o name,used,quota, or leave out -H"
            ));
        }
    };
    let mut datasets = Vec::new();
    // A dataset's use includes that of its snapshots.
    for (number, cells) in rows.filter(|(_, cells)| !cells[0].contains(['@', '#'])) {
        let entry = row(&header, &cells).map_err(on_line(number))?;
        let below = [Some(&entry.name), entry.alias.as_ref()]
            .into_iter()
            .flatten()
            .find_map(|path| target.place.below(path));
        match below {
            Some("") => {}
            None if !is_known(&entry, target) => drop(report.elsewhere.insert(entry.name)),
            _ => datasets.push(entry),
        }
    }
    // A dataset's use includes that of its children, so only one level of each branch is counted.
    let known = || datasets.iter().filter(|own| is_known(own, target));
    let mut containers = HashSet::<&str>::from_iter(known().flat_map(|own| parents(&own.name)));
    known().for_each(|own| _ = containers.remove(own.name.as_str()));
    let counted = || datasets.iter().filter(|own| !containers.contains(own.name.as_str()));
    let names = HashSet::<&str>::from_iter(counted().map(|own| own.name.as_str()));
    report
        .entries
        .extend(counted().filter(|own| !parents(&own.name).any(|parent| names.contains(parent))).cloned());
    Ok(())
}

fn is_known(dataset: &Entry, target: &Target<'_>) -> bool {
    [Some(&dataset.name), dataset.alias.as_ref()].into_iter().flatten().any(|name| (target.is_known)(name))
}

fn parents(dataset: &str) -> impl Iterator<Item = &str> {
    dataset.match_indices('/').map(|(end, _)| &dataset[..end])
}

fn row(header: &[&str], cells: &[&str]) -> Result<Entry, Invalid> {
    if cells.len() != header.len() {
        return Err(cut_off(cells.len(), header.len()));
    }
    let cell = |name: &str| header.iter().position(|own| *own == name).map(|position| cells[position]);
    let size =
        |text: &str| if matches!(text, "-" | "none") { Ok(Bytes::ZERO) } else { tool_size(text, Bytes(1)) };
    let limit = cell("QUOTA").map(size).transpose()?.map(|quota| Limit::of([quota; 2], [0; 2]));
    let alias = cell("MOUNTPOINT").filter(|path| path.starts_with('/')).map(super::tidy).transpose()?;
    Ok(Entry {
        alias,
        limit,
        ..Entry::new(cells[0], Some(Counted::Directory), tool_size(cells[1], Bytes(1))?, None)?
    })
}
