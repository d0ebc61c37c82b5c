//! LSF's `lsb.acct`: fields parted by spaces, with text in quotes. Those after the first lists differ between releases.

use std::collections::HashSet;

use bursar_domain::{Invalid, Reported, Run, invalid};

use crate::lines::Lines;
use crate::{Content, Format, LogError, Row, all_of_type, label, moment, rounded, whole};

const ASKED_HOSTS: usize = 22;

/// Whether a line begins as LSF's records do, like `"JOB_FINISH" "10.1" …`.
pub fn begins_with(line: &str) -> bool {
    let event = line.trim_start().strip_prefix('"').and_then(|rest| rest.split_once("\" \""));
    event.is_some_and(|(kind, version)| {
        kind.contains('_')
            && kind.bytes().all(|byte| byte.is_ascii_uppercase() || b"_2".contains(&byte))
            && version.starts_with(|c: char| c.is_ascii_digit())
    })
}

pub struct Events(pub Lines);

impl Format for Events {
    fn next_row(&mut self) -> Result<Option<Row>, LogError> {
        // A command may have line breaks.
        while let Some(event) =
            self.0.next_joined(|above, next| !begins_with(next) && above.matches('"').count() % 2 == 1)?
        {
            if let Some(content) = read(event.text.trim()).transpose() {
                return Ok(Some(Row::of(&event, content)));
            }
        }
        Ok(None)
    }
}

/// A count and so many names, and what follows them.
fn list<'a>(fields: &'a [&'a str]) -> Option<(&'a [&'a str], &'a [&'a str])> {
    let (count, rest) = fields.split_first()?;
    rest.split_at_checked(count.parse().ok()?)
}

/// `effectiveResReq`, and `runTime`, which leaves out suspension, from the fields after `maxRMem`. Releases differ in the lists
/// before them and in the two fields on provisioning, so they are found by the numbers and texts around them.
fn requirement_and_run_time<'a>(fields: &[&'a str]) -> Option<(&'a str, i64)> {
    /// The fields from `maxRSwap` to `options2` are always there.
    const FIXED_FIELDS: usize = 18;
    /// `n` is a number, `t` other text and `?` either. They stand for avgMem, effectiveResReq, srcCluster, srcJobId, dstCluster,
    /// dstJobId, forwardTime, flow_id, perhaps acJobWaitTime and totalProvisionTime, outdir and runTime.
    const SHAPES: [&str; 2] = ["nttntnn?nn?n", "nttntnn?tn"];
    let has_shape =
        |(kind, field): (char, &&str)| kind == '?' || (kind == 'n') == field.parse::<i64>().is_ok();
    (FIXED_FIELDS..fields.len()).find_map(|start| {
        SHAPES.iter().find_map(|shape| {
            let window = fields.get(start..start + shape.len())?;
            shape
                .chars()
                .zip(window)
                .all(has_shape)
                .then(|| Some((window[1], window.last()?.parse().ok()?)))?
        })
    })
}

/// Counts the GPUs in a requirement like `rusage[mem=4:ngpus_physical=2.00]`. They are for each host, unless `/task` follows.
fn gpus(requirement: &str, hosts: i64, slots: i64) -> i64 {
    let reserved = requirement.split("rusage[").skip(1).flat_map(|rest| rest.split(']').next());
    let count = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        let (count, each) = value.split_once('/').unwrap_or((value, "host"));
        let times = match each.trim() {
            "task" => slots,
            "job" => 1,
            _ => hosts.max(1),
        };
        ["ngpus_physical", "ngpus_excl_p", "ngpus_excl_t", "ngpus_shared"]
            .contains(&name.trim())
            .then_some(())?;
        Some(rounded(count)?.saturating_mul(times))
    };
    reserved.flat_map(|list| list.split([':', ','])).find_map(count).unwrap_or(0)
}

/// Finds the model in a request like `num=2:gmodel=TeslaV100`, or in a selection like `gpu_model0=='TeslaV100'`.
fn gpu_model<'a>(requirement: &'a str, later: &[&'a str]) -> Option<&'a str> {
    let requests = later.iter().filter(|field| field.starts_with("num="));
    requests.flat_map(|request| request.split(':')).find_map(|part| part.strip_prefix("gmodel=")).or_else(
        || {
            let selected =
                requirement.split_once("gpu_model0").filter(|(_, rest)| !rest.contains("gpu_model0"))?.1;
            selected
                .trim_start()
                .strip_prefix("==")?
                .split(['\'', '"', ')', ']', ' ', '&'])
                .find(|name| !name.is_empty())
        },
    )
}

fn read(event: &str) -> Result<Option<Content>, Invalid> {
    if !begins_with(event) {
        return Err(invalid!("it does not begin like \"JOB_FINISH\" \"10.1\""));
    } else if !event.starts_with("\"JOB_FINISH\" ") {
        return Ok(None);
    }
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).delimiter(b' ').from_reader(event.as_bytes());
    let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
    let fields: Vec<&str> = record.iter().collect();
    let parts = || {
        let (head, rest) = fields.split_first_chunk::<ASKED_HOSTS>()?;
        let (hosts, rest) = list(list(rest)?.1)?;
        Some((head, hosts, rest.split_first_chunk::<31>()?))
    };
    let (
        &[_, _, end, number, _, _, asked, submit, _, _, start, user, queue, requirement, ..],
        hosts,
        (tail, later),
    ) = parts().ok_or_else(|| invalid!("it breaks off, or a count of its hosts is wrong"))?;
    let &[status, _, job_name, _, user_cpu, system_cpu, .., project, _, _, _, _, index, _] = tail;
    let time = |name, text| moment(name, whole(name, text)?);
    let (Some(started_at), Some(ended_at)) = (time("startTime", start)?, time("eventTime", end)?) else {
        return Ok(Some(Content::NeverStarted));
    };
    // A host is named once for each of its slots, or as 16*host.
    let (mut slots, mut nodes) = (0_i64, HashSet::new());
    for host in hosts {
        let (count, name) = host.split_once('*').unwrap_or(("1", host));
        slots = slots.saturating_add(whole("execHosts", count)?);
        nodes.insert(name);
    }
    let job_id = match (whole("jobId", number)?, whole("idx", index)?) {
        (number, 0) => number.to_string(),
        (number, index) => format!("{number}[{index}]"),
    };
    let submitted_at = time("submitTime", submit)?;
    let bare = Run::bare(job_id, started_at, ended_at, slots.max(whole("numProcessors", asked)?));
    let (effective, run_time) = requirement_and_run_time(later).unzip();
    // LSF writes 0 for a time that it does not know.
    let run_time = run_time.filter(|seconds| *seconds > 0);
    let requirement = effective.filter(|text| !text.is_empty()).unwrap_or(requirement);
    let gpus = gpus(requirement, bursar_domain::signed(nodes.len()), bare.cores);
    let run = Run {
        gpus,
        gpu_types: all_of_type(gpu_model(requirement, later), gpus),
        elapsed_seconds: run_time.map_or(bare.elapsed_seconds, |seconds| seconds.min(bare.elapsed_seconds)),
        is_elapsed_inferred: run_time.is_none(),
        submitted_at,
        attempt: submitted_at.map(|submitted| started_at.seconds_since(submitted)),
        nodes: nodes.len().try_into().ok().filter(|count| *count > 0),
        cpu_seconds: rounded(user_cpu).zip(rounded(system_cpu)).map(|(user, system)| user + system),
        queue: label(queue),
        job_name: label(job_name),
        state: Some(if whole("jStatus", status)? & 64 == 0 { "FAILED" } else { "COMPLETED" }.into()),
        ..bare
    };
    let account = Some(project).filter(|name| !["default", ""].contains(name));
    Content::checked_run(
        None,
        Reported { user: user.parse()?, account: account.map(str::parse).transpose()?, run },
    )
    .map(Some)
}
