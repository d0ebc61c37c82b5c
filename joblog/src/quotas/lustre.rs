//! `lfs quota` of Lustre: the output for many ids one after another, or that of `-a`.

use bursar_domain::storage::Counted;
use bursar_domain::{Invalid, invalid};

use super::{Entry, Report, Target, cut_off, lines, on_line, tool_entry};

/// The space and the files each have their use, two limits and a grace time.
const FIGURES: usize = 8;
const REMARKS: [&str; 5] = ["uid ", "gid ", "pid ", "Total allocated", "Quotas for pool"];

pub(super) fn is_heading(line: &str) -> bool {
    line.starts_with("Disk quotas for ") || (line.contains("Disk ") && line.contains(" quotas"))
}

/// What the lines above say of the rows that follow.
#[derive(Default)]
struct Block<'a> {
    kind: Option<Counted>,
    mount: &'a str,
    name: &'a str,
    id: Option<&'a str>,
    /// The headings of the columns before the figures.
    labels: Vec<&'a str>,
    /// The block has had no row yet, or only the start of one.
    is_open: bool,
}

impl<'a> Block<'a> {
    fn headed(words: &[&'a str]) -> Self {
        let kind = words.iter().find_map(|word| match *word {
            "prj" | "project" => Some(Counted::Directory),
            "grp" | "group" => Some(Counted::Group),
            "usr" | "user" => Some(Counted::User),
            _ => None,
        });
        let mut block = Self { kind, is_open: true, ..Self::default() };
        match words {
            ["Disk", "quotas", "for", _, name, rest @ ..] => {
                block.name = name.trim_end_matches(':');
                block.id = rest.last().map(|id| id.trim_end_matches([')', ':']));
            }
            ["Filesystem", mount, ..] => block.mount = mount.trim_end_matches(','),
            _ => {}
        }
        block
    }
}

pub(super) fn read(text: &str, target: &Target<'_>, report: &mut Report) -> Result<(), Invalid> {
    let (mut block, mut row, mut last) = (Block::default(), Vec::new(), 0);
    for (number, line) in lines(text).map(|(number, line)| (number, line.trim())) {
        let words = Vec::from_iter(line.split_whitespace());
        if line.starts_with("Some errors happened") || words.iter().any(|word| word.starts_with('[')) {
            return Err(on_line(number)(invalid!(
                "Lustre says that its figures are inaccurate, as some of its devices did not answer"
            )));
        } else if is_heading(line) {
            refuse_open(&block, &row).map_err(on_line(last))?;
            block = Block::headed(&words);
        } else if words.len() > FIGURES && words.contains(&"files") {
            block.labels = words[..words.len() - FIGURES].to_vec();
        } else if block.kind.is_some() && !REMARKS.iter().any(|remark| line.starts_with(remark)) {
            // A long mount point is on a line of its own.
            row.extend(words);
            if row.len() > block.labels.len() {
                add(&block, &std::mem::take(&mut row), target, report).map_err(on_line(number))?;
                block.is_open = false;
            }
        }
        last = number;
    }
    refuse_open(&block, &row).map_err(on_line(last))
}

fn refuse_open(block: &Block<'_>, row: &[&str]) -> Result<(), Invalid> {
    match block.is_open || !row.is_empty() {
        true => {
            Err(invalid!("the figures that should follow are not there, so the report may have been cut off"))
        }
        false => Ok(()),
    }
}

fn add(block: &Block<'_>, row: &[&str], target: &Target<'_>, report: &mut Report) -> Result<(), Invalid> {
    let (labels, figures) = row.split_at(block.labels.len());
    // An asterisk marks use that is above a limit.
    let figures = Vec::from_iter(figures.iter().map(|figure| figure.trim_end_matches('*')));
    let ([used, soft, hard, _, files, soft_files, hard_files, _], Some(kind)) = (&figures[..], block.kind)
    else {
        return Err(cut_off(row.len(), labels.len() + FIGURES));
    };
    let labelled =
        |heading: &str| block.labels.iter().position(|own| *own == heading).map(|position| labels[position]);
    let (mount, id) = (labelled("Filesystem").unwrap_or(block.mount), labelled("quota_id"));
    // With -v, each of the file system's targets has a row too.
    if mount.ends_with("_UUID") || ["-OST", "-MDT"].iter().any(|part| mount.contains(part)) {
        return Ok(());
    } else if target.place.below(mount).is_none() {
        report.elsewhere.insert(mount.to_owned());
        return Ok(());
    }
    let entry =
        tool_entry(id.unwrap_or(block.name), kind, [used, soft, hard], [files, soft_files, hard_files])?;
    report.entries.push(Entry { alias: id.or(block.id).map(super::tidy).transpose()?, ..entry });
    Ok(())
}
