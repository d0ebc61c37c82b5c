//! `repquota -O csv` of Linux's quota tools, for ext4 and XFS. It does not name its file system.

use bursar_domain::storage::Counted;
use bursar_domain::{Invalid, invalid, quoted};

use super::{Entry, Report, Target, cut_off, lines, on_line, tool_entry};

/// With `-s`, the heading of the second column is SpaceStatus.
pub(super) fn is_heading(line: &str) -> bool {
    line.contains("Status,FileStatus,")
}

pub(super) fn read(text: &str, _: &Target<'_>, report: &mut Report) -> Result<(), Invalid> {
    let mut kinds = Vec::new();
    for (number, line) in lines(text).skip_while(|(_, line)| !is_heading(line)) {
        let cells = Vec::from_iter(line.split(',').map(str::trim));
        if is_heading(line) {
            kinds.push(kind_of(cells[0], &kinds).map_err(on_line(number))?);
        } else if let Some(kind) = kinds.last() {
            report.entries.push(row(&cells, *kind).map_err(on_line(number))?);
        }
    }
    Ok(())
}

fn kind_of(heading: &str, earlier: &[Counted]) -> Result<Counted, Invalid> {
    let kind = match heading {
        "Project" => Counted::Directory,
        "Group" => Counted::Group,
        "User" => Counted::User,
        other => {
            return Err(invalid!("the first column is {}, and not Project, Group or User", quoted(other)));
        }
    };
    match earlier.contains(&kind) {
        true => Err(invalid!(
            "the rows of a second file system begin here; run repquota for one file system, without -a"
        )),
        false => Ok(kind),
    }
}

fn row(cells: &[&str], kind: Counted) -> Result<Entry, Invalid> {
    let [name, _, _, used, soft, hard, _, files, soft_files, hard_files, _] = cells else {
        return Err(cut_off(cells.len(), 11));
    };
    // An id that has no name is written like #1005.
    let id = name.strip_prefix('#');
    let entry = tool_entry(id.unwrap_or(name), kind, [used, soft, hard], [files, soft_files, hard_files])?;
    Ok(Entry { alias: id.map(super::tidy).transpose()?, ..entry })
}
