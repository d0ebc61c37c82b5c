//! Which format a log has.

use std::io::BufRead;

use bursar_domain::{Invalid, invalid};

use crate::lines::{Line, Lines};
use crate::sacct::{Delimited, FixedWidth, Layout};
use crate::step_use::WithSteps;
use crate::unpack::Text;
use crate::{EachLine, Format, LogError, Options, grid_engine, jobcomp, lsf, pbs, slurm_json, swf, xdmod};

/// A caller that gets this message adds the name by which its own user gives the columns.
pub const NO_HEADER: &str = "it has no header that names sacct's columns";

/// A title, a prompt or warnings may come before the log.
const MAX_LINES_BEFORE_LOG: usize = 30;

type Found = (&'static str, Box<dyn Format>);

pub fn format_of(mut text: Text, options: &Options) -> Result<Found, LogError> {
    // JSON may be one long line.
    let head = String::from_utf8_lossy(text.fill_buf()?).into_owned();
    let first_line = head.trim_start().lines().next().unwrap_or_default();
    if slurm_json::begins_with(head.as_bytes()) && !grid_engine::begins_with(first_line) {
        return Ok(("Slurm's JSON", Box::new(slurm_json::Jobs::new(text)?)));
    }
    if text.fill_buf()?.get(257..262) == Some(b"ustar") {
        return Err(invalid!("it is a tar archive; unpack it, and import the folder").into());
    }
    let mut lines = Lines::new(text);
    let first = &lines.peek()?.ok_or_else(|| invalid!("it is empty"))?.text;
    if first.contains('\r') && !first.contains('\0') {
        return Err(invalid!("its lines end in a carriage return alone; save it with Unix line ends").into());
    }
    let (mut above, delimiter) = (Vec::<Line>::new(), options.delimiter.as_deref());
    while above.len() < MAX_LINES_BEFORE_LOG
        && let Some(line) = lines.next()?
    {
        if let Some(open) = headerless(&line.text) {
            // What stands above is then set aside, as it may be the end of a record.
            above.into_iter().chain([line]).rev().for_each(|line| lines.put_back(line));
            return open(lines, options);
        } else if let Some(fields) = &options.fields {
            lines.put_back(line);
            return Ok(delimited(Layout::new(fields, delimiter.unwrap_or("|"))?, lines, options));
        } else if xdmod::begins_with(&line.text) {
            above.into_iter().chain([line]).rev().for_each(|line| lines.put_back(line));
            return Ok(("Open XDMoD's reconstructed Slurm log", Box::new(xdmod::Reconstructed::new(lines)?)));
        } else if let Some(columns) = FixedWidth::columns(&line, &mut lines)? {
            return Ok((
                "sacct's fixed-width output",
                Box::new(WithSteps::new(FixedWidth::new(columns, lines, options))),
            ));
        } else if let Some(layout) = Layout::from_header(&line.text, delimiter) {
            return Ok(delimited(layout?, lines, options));
        }
        refuse_known_mistakes(&line, delimiter)?;
        above.push(line);
    }
    Err(invalid!(
        "it is not a scheduler log that Bursar reads: that of Slurm, PBS, Grid Engine or LSF, the Standard Workload Format, or a \
         table with the columns job_id, user, start, end and cores, as text, gzip or xlsx"
    ).into())
}

fn delimited(layout: Layout, lines: Lines, options: &Options) -> Found {
    let name = if layout.is_plain() { "a table of jobs" } else { "sacct's delimited output" };
    (name, Box::new(WithSteps::new(Delimited::new(layout, lines, options))))
}

type Opener = fn(Lines, &Options) -> Result<Found, LogError>;

fn headerless(line: &str) -> Option<Opener> {
    Some(match line {
        _ if swf::begins_with(line) => {
            |lines, _| Ok(("the Standard Workload Format", Box::new(swf::open(lines)?)))
        }
        _ if jobcomp::begins_with(line) => {
            |lines, options| Ok(("Slurm's jobcomp", Box::new(jobcomp::Jobcomp::new(lines, options)?)))
        }
        _ if lsf::begins_with(line) => |lines, _| Ok(("LSF's lsb.acct", Box::new(lsf::Events(lines)))),
        _ if pbs::begins_with(line) => |lines, options| {
            let calendar = options.calendar.clone();
            Ok((
                "PBS's accounting log",
                Box::new(EachLine { lines, read: move |line: &str| pbs::read(line, &calendar) }),
            ))
        },
        _ if grid_engine::begins_with(line) => {
            |lines, _| Ok(("Grid Engine's accounting", Box::new(EachLine { lines, read: grid_engine::read })))
        }
        _ => return None,
    })
}

fn refuse_known_mistakes(Line { number, text, .. }: &Line, delimiter: Option<&str>) -> Result<(), Invalid> {
    if slurm_json::begins_with(text.as_bytes()) {
        Err(invalid!("JSON begins on line {number}; remove the lines above it"))
    // Rows above a later header would be lost without a word.
    } else if text.matches(delimiter.unwrap_or("|")).count() >= 5 && text.contains(':') {
        Err(invalid!("{NO_HEADER}"))
    } else {
        Ok(())
    }
}
