//! Grid Engine's `accounting` file, as accounting(5) describes it. One that outlived an upgrade has lines of both kinds.

mod colons;
mod json;

use bursar_domain::{Instant, Invalid, Reported, Run, invalid, quoted};

use crate::{Content, GPU_TYPE_RESOURCES, all_of_type, label, moment, rounded, whole};

pub fn begins_with(line: &str) -> bool {
    colons::is_record(line) || json::is_record(line) || line.starts_with("# DO NOT MODIFY THIS FILE MANUALLY")
}

pub fn read(line: &str) -> Result<Option<Content>, Invalid> {
    match line.trim() {
        line if line.starts_with('#') || line.len() <= 1 => Ok(None),
        line if line.starts_with('{') => json::read(line).map(Some),
        line => colons::read(line).map(Some),
    }
}

/// The fields that a run is read from, under Grid Engine's names.
struct Record<'a> {
    qname: &'a str,
    owner: &'a str,
    job_name: &'a str,
    job_number: &'a str,
    task_number: &'a str,
    pe_taskid: &'a str,
    account: &'a str,
    project: &'a str,
    submission_time: &'a str,
    start_time: &'a str,
    end_time: &'a str,
    failed: &'a str,
    exit_status: &'a str,
    ru_wallclock: &'a str,
    slots: &'a str,
    cpu: &'a str,
    category: &'a str,
}

/// Univa's and Altair's releases count milliseconds, and the Open Cluster Scheduler microseconds.
fn time(name: &str, text: &str) -> Result<Option<Instant>, Invalid> {
    let count = whole(name, text)?;
    moment(
        name,
        count / [1_000_000, 1_000].into_iter().find(|parts| count > parts * 100_000_000).unwrap_or(1),
    )
}

impl Record<'_> {
    /// The value of the first of these resources that the job asked for with `-l`. A soft request may not have been met.
    fn request(&self, names: &[&str]) -> Option<&str> {
        let hard = self.category.split("-soft").next()?;
        let requests = || hard.split([' ', ',']).filter_map(|request| request.split_once('='));
        names.iter().find_map(|name| requests().find(|(own, _)| own == name)).map(|(_, value)| value)
    }

    /// The record does not say whether a resource counts for the job or for each slot. Only a fraction must be for each.
    fn gpus(&self, slots: i64) -> i64 {
        let asked =
            self.request(&["gpu", "gpus", "ngpus", "gpu_card"]).and_then(|count| count.parse::<f64>().ok());
        match asked.filter(|count| (0.0..1e6).contains(count)).unwrap_or(0.0) {
            count if count.fract() == 0.0 => count as i64,
            count => (count * slots as f64).round().max(1.0) as i64,
        }
    }

    fn content(&self) -> Result<Content, Invalid> {
        if !["NONE", ""].contains(&self.pe_taskid) {
            return Ok(Content::Step);
        }
        let (Some(started_at), Some(ended_at)) =
            (time("start_time", self.start_time)?, time("end_time", self.end_time)?)
        else {
            return Ok(Content::NeverStarted);
        };
        let job_id = match (whole("job_number", self.job_number)?, whole("task_number", self.task_number)?) {
            (number, 0) => number.to_string(),
            (number, task) => format!("{number}.{task}"),
        };
        let submitted_at = time("submission_time", self.submission_time)?;
        let state = match (rounded(self.failed), rounded(self.exit_status)) {
            (Some(0), Some(0)) => "COMPLETED",
            (Some(24 | 25), _) => "REQUEUED",
            (Some(37), _) => "TIMEOUT",
            _ => "FAILED",
        };
        let elapsed_seconds = match rounded(self.ru_wallclock) {
            // When the master ends a job, no host reports its usage.
            Some(0) => ended_at.seconds_since(started_at),
            Some(seconds) => seconds,
            None => {
                return Err(invalid!(
                    "ru_wallclock: {} is not a number of seconds",
                    quoted(self.ru_wallclock)
                ));
            }
        };
        let slots = whole("slots", self.slots)?;
        let gpus = self.gpus(slots);
        let run = Run {
            gpus,
            gpu_types: all_of_type(self.request(&GPU_TYPE_RESOURCES), gpus),
            submitted_at,
            attempt: submitted_at.map(|submitted| started_at.seconds_since(submitted)),
            elapsed_seconds,
            is_elapsed_inferred: false,
            time_limit_seconds: (self.category.split([' ', ',']))
                .find_map(|request| request.strip_prefix("h_rt=")?.parse().ok()),
            // Without a report, a CPU time of 0 does not mean that the job was idle.
            cpu_seconds: rounded(self.cpu).filter(|cpu| *cpu > 0 || rounded(self.ru_wallclock) != Some(0)),
            queue: label(self.qname),
            job_name: label(self.job_name),
            state: Some(state.into()),
            ..Run::bare(job_id, started_at, ended_at, slots)
        };
        let user = self.owner.parse().map_err(|cause| invalid!("owner: {cause}"))?;
        let account =
            [self.account, self.project].into_iter().find(|name| !["sge", "NONE", ""].contains(name));
        Content::checked_run(None, Reported { user, account: account.map(str::parse).transpose()?, run })
    }
}
