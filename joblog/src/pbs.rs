//! The accounting logs of PBS Pro, OpenPBS and Torque: `date time;type;id;key=value …`.

use std::collections::{HashMap, HashSet};

use bursar_domain::{
    Calendar, GpuCounts, Instant, Invalid, MAX_GPU_TYPES, Name, Reported, Run, invalid, quoted,
};

use crate::{Assignment, Content, GPU_TYPE_RESOURCES, all_of_type, label, moment, whole};

/// The stamp, the type, the id and the rest.
fn parts(line: &str) -> Option<[&str; 4]> {
    let parts: [&str; 4] = line.trim().splitn(4, ';').collect::<Vec<_>>().try_into().ok()?;
    let is_stamp = parts[0].len() >= 19
        && parts[0]
            .bytes()
            .zip(b"00/00/0000 00:00:00")
            .all(|(own, form)| own == *form || (*form == b'0' && own.is_ascii_digit()));
    (is_stamp && parts[1].len() == 1).then_some(parts)
}

pub fn begins_with(line: &str) -> bool {
    parts(line).is_some()
}

struct Record<'a>(HashMap<&'a str, &'a str>);

impl<'a> Record<'a> {
    fn of(mut rest: &'a str) -> Self {
        // A quote that is not closed once is not closed later either, and looking again would take for ever.
        let (mut values, mut quotes) = (HashMap::new(), vec!['"', '\'']);
        while let Some((before, after)) = rest.split_once('=') {
            let key = before.rsplit(' ').next().unwrap_or_default();
            let in_quotes =
                quotes.iter().copied().find(|quote| after.starts_with(*quote)).and_then(|quote| {
                    let inside = &after[1..];
                    let parts = inside
                        .split_once(&format!("{quote} "))
                        .or_else(|| Some((inside.strip_suffix(quote)?, "")));
                    quotes.retain(|other| *other != quote || parts.is_some());
                    parts
                });
            let value;
            (value, rest) = in_quotes.or_else(|| after.split_once(' ')).unwrap_or((after, ""));
            // These come before the job's name, which could pose as more of them, and all others after it.
            if !(["user", "account", "project"].contains(&key) && values.contains_key(key)) {
                values.insert(key, value);
            }
        }
        Self(values)
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        self.0.get(key).copied().filter(|text| !text.is_empty())
    }

    fn count(&self, key: &str) -> Result<Option<i64>, Invalid> {
        self.text(key).map(|text| whole(key, text)).transpose()
    }

    fn time(&self, key: &str) -> Result<Option<Instant>, Invalid> {
        moment(key, self.count(key)?.unwrap_or(0))
    }

    /// `H:M:S`, or plain seconds.
    fn seconds(&self, key: &str) -> Result<Option<i64>, Invalid> {
        let read = |text: &str| {
            let sum = text
                .splitn(3, ':')
                .try_fold(0_i64, |sum, digits| Some(sum * 60 + i64::from(digits.parse::<u32>().ok()?)));
            sum.filter(|_| text.matches(':').count() != 1)
                .ok_or_else(|| invalid!("{key}: {} is not a duration like 01:30:00", quoted(text)))
        };
        self.text(key).map(read).transpose()
    }

    /// The sum of one resource in `(n1:ncpus=4:ngpus=1)+(n2:ncpus=4)`.
    fn of_vnodes(&self, resource: &str) -> Result<Option<i64>, Invalid> {
        let pairs = self
            .text("exec_vnode")
            .unwrap_or_default()
            .split([':', '+', '(', ')'])
            .filter_map(|pair| pair.split_once('='));
        total(pairs.filter(|(name, _)| *name == resource).map(|(_, count)| whole("exec_vnode", count)))
    }

    /// Counts the slots in a list of hosts: `h/7` is 1, `h/0-3,8` is 5, and `h/0*4` is 4.
    fn slots(&self, key: &str) -> Result<Option<i64>, Invalid> {
        let size = |slots: &str| match (slots.split_once('*'), slots.split_once('-')) {
            (Some((_, count)), _) => whole(key, count),
            (_, Some((first, last))) => Ok((whole(key, last)? - whole(key, first)?).abs() + 1),
            _ => whole(key, slots).map(|_| 1),
        };
        let hosts = self.text(key).into_iter().flat_map(|hosts| hosts.split('+'));
        total(
            hosts.flat_map(|host| host.split_once('/').map_or("0", |(_, slots)| slots).split(',')).map(size),
        )
    }

    fn cores(&self) -> Result<Option<i64>, Invalid> {
        let counts = [
            self.count("total_execution_slots"),
            self.of_vnodes("ncpus"),
            self.slots("exec_host"),
            self.count("Resource_List.ncpus"),
        ];
        let of_hosts =
            counts.into_iter().find(|count| !matches!(count, Ok(None | Some(0)))).unwrap_or(Ok(None))?;
        // A Cray's hosts are only the node that launched the job. Its size is its tasks times the threads of each.
        let depth = self.count("Resource_List.mppdepth")?.unwrap_or(1).max(1);
        let of_cray = self.count("Resource_List.mppwidth")?.map(|width| width.saturating_mul(depth));
        Ok(of_hosts.max(of_cray.filter(|cores| *cores > 0)))
    }

    /// The cores and GPUs that were set aside for it, which for an exclusive job are all that its hosts have.
    fn assigned(&self, cores: i64, gpus: i64) -> Result<(i64, i64), Invalid> {
        Ok((
            self.count("resource_assigned.ncpus")?.unwrap_or(0).max(cores),
            self.count("resource_assigned.ngpus")?.unwrap_or(0).max(gpus),
        ))
    }

    /// Reads what an S record assigned. It is `None` unless the job got more than it asked for.
    fn assignment(&self, job_id: &str) -> Result<Option<Assignment>, Invalid> {
        if self.text("resource_assigned.ncpus").is_none() {
            return Ok(None);
        }
        let (Some(started_at), Some(asked_cores)) = (self.time("start")?, self.cores()?) else {
            return Ok(None);
        };
        let asked_gpus = self.gpus()?;
        let (cores, gpus) = self.assigned(asked_cores, asked_gpus)?;
        let job_id = job_id.parse::<Name>()?.to_string();
        Run { gpus, ..Run::bare(job_id.clone(), started_at, started_at, cores) }.check()?;
        Ok(((cores, gpus) != (asked_cores, asked_gpus)).then_some(Assignment {
            job_id,
            started_at,
            cores,
            gpus,
            asked_cores,
            asked_gpus,
        }))
    }

    fn gpus(&self) -> Result<i64, Invalid> {
        // Torque's 2:ppn=8:gpus=1.
        let of_nodes = |nodes: &str| {
            let each = nodes.split(':').find_map(|part| part.strip_prefix("gpus="))?;
            let count: i64 = nodes.split(':').next()?.parse::<u32>().map_or(1, i64::from);
            Some(whole("Resource_List.nodes", each).map(|each| each.saturating_mul(count)))
        };
        let asked =
            total(self.text("Resource_List.nodes").unwrap_or_default().split('+').filter_map(of_nodes))?;
        Ok(self
            .of_vnodes("ngpus")?
            .or(self.slots("exec_gpus")?)
            .or(self.count("Resource_List.ngpus")?)
            .or(asked)
            .unwrap_or(0))
    }

    /// Reads the types from chunks like `2:ngpus=4:gpu_type=a100`, or else from a resource of the whole job.
    fn gpu_types(&self, gpus: i64) -> GpuCounts {
        let of_chunk = |chunk: &str| {
            let value =
                |name: &str| chunk.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            let copies = chunk.split(':').next()?.parse::<u32>().unwrap_or(1);
            let name = GPU_TYPE_RESOURCES.into_iter().find_map(value)?.parse().ok()?;
            Some((Some(name), i64::from(copies.saturating_mul(value("ngpus")?.parse().ok()?))))
        };
        let chunks = self.text("Resource_List.select").unwrap_or_default().split('+').filter_map(of_chunk);
        let of_job =
            || GPU_TYPE_RESOURCES.iter().find_map(|name| self.text(&format!("Resource_List.{name}")));
        match GpuCounts::from_iter(chunks.take(MAX_GPU_TYPES)) {
            none if none.is_empty() && gpus > 0 => all_of_type(of_job(), gpus),
            typed => typed.within(gpus),
        }
    }

    fn nodes(&self) -> Option<i64> {
        let cray = |key: &str| self.text(key)?.parse::<u32>().ok().filter(|count| *count > 0);
        if let Some(width) = cray("Resource_List.mppwidth") {
            let filled = || Some(width.div_ceil(cray("Resource_List.mppnppn")?));
            return cray("Resource_List.mppnodect").or_else(filled).map(i64::from);
        }
        let hosts: HashSet<&str> =
            self.text("exec_host")?.split('+').filter_map(|host| host.split('/').next()).collect();
        hosts.len().try_into().ok()
    }
}

/// `None` if there are none.
fn total(mut counts: impl Iterator<Item = Result<i64, Invalid>>) -> Result<Option<i64>, Invalid> {
    counts.try_fold(None, |sum: Option<i64>, count| Ok(Some(sum.unwrap_or(0).saturating_add(count?))))
}

/// Reads a size like `40gb`, `512kb` or `2mw`, where a word has 8 bytes.
fn memory_mib(text: &str) -> Option<i64> {
    let text = text.to_lowercase();
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t", "p"]
        .iter()
        .position(|prefix| *prefix == unit.trim_end_matches(['b', 'w']))?;
    let bytes =
        i128::from(digits.parse::<u64>().ok()?) << (10 * power + if unit.ends_with('w') { 3 } else { 0 });
    i64::try_from(bytes >> 20).ok().filter(|mib| *mib < 1 << 43)
}

/// A restart of `pbs_mom` sets the walltime back, and the CPU time then cannot fit in it. A job that runs more threads than it
/// has cores looks the same, but its CPU time does not fit between its start and end either.
fn was_reset(walltime: i64, cpu_seconds: i64, run: &Run) -> bool {
    const SLACK_SECONDS: i64 = 60;
    let fits = |seconds: i64| cpu_seconds <= run.cores.saturating_mul(seconds + seconds / 20 + SLACK_SECONDS);
    let span = run.ended_at.seconds_since(run.started_at);
    span > walltime + SLACK_SECONDS && !fits(walltime) && (fits(span) || walltime == 0)
}

/// An E record ends a job, and an R record an attempt that is run again. An S record starts one.
pub fn read(line: &str, calendar: &Calendar) -> Result<Option<Content>, Invalid> {
    let [stamp, kind, job_id, rest] =
        parts(line).ok_or_else(|| invalid!("it does not begin like 03/02/2026 09:00:00;E;12.server;"))?;
    if kind == "S" && !job_id.contains("[]") {
        return Ok(Record::of(rest).assignment(job_id)?.map(Content::Assigned));
    } else if !["E", "R"].contains(&kind) {
        return Ok(None);
    } else if job_id.contains("[]") {
        // The parent of an array repeats its subjobs.
        return Ok(Some(Content::Step));
    }
    let record = Record::of(rest);
    let walltime = record.seconds("resources_used.walltime")?;
    if kind == "R" && walltime.is_none() {
        return Ok(None);
    }
    // A job with one of these statuses failed to launch.
    if walltime.is_none() && matches!(record.text("Exit_status"), Some("-1" | "-2" | "-3")) {
        return Ok(Some(Content::NeverStarted));
    }
    let ended_at = match (record.time("end")?, walltime) {
        (Some(end), _) => end,
        (None, Some(_)) => calendar.parse_instant(&format!(
            "{}-{}-{}T{}",
            &stamp[6..10],
            &stamp[..2],
            &stamp[3..5],
            &stamp[11..19]
        ))?,
        (None, None) => return Err(invalid!("it has neither end nor resources_used.walltime")),
    };
    let (submitted_at, start) = (record.time("ctime")?, record.time("start")?);
    // A start of 0 occurs in real logs, and so does one that is later than the run time allows.
    let fits = |start: &Instant| {
        walltime.is_none_or(|seconds| {
            seconds <= ended_at.seconds_since(*start) + Run::CLOCK_SLACK_SECONDS && *start <= ended_at
        })
    };
    let started_at = match (start.filter(fits), walltime) {
        (Some(start), _) => start,
        (None, Some(seconds @ 1..)) => Some(ended_at.plus_seconds(-seconds))
            .filter(|start| {
                submitted_at.is_none_or(|created| created.seconds_since(*start) <= Run::CLOCK_SLACK_SECONDS)
            })
            .ok_or_else(|| {
                invalid!("its resources_used.walltime is longer than from its creation to its end")
            })?,
        _ => return Ok(Some(Content::NeverStarted)),
    };
    let cores = match record.cores()? {
        Some(cores) => cores,
        None if walltime.unwrap_or(0) == 0 => return Ok(Some(Content::NeverStarted)),
        None => return Err(invalid!("it has a run time but no exec_host or other count of cores")),
    };
    let state = match (kind, record.text("Exit_status")) {
        ("R", _) => Some("REQUEUED"),
        (_, None) => None,
        (_, Some("0")) => Some("COMPLETED"),
        // PBS Pro's code, and Torque's, which is a rerun in PBS Pro.
        (_, Some("-29" | "-11")) => Some("TIMEOUT"),
        _ => Some("FAILED"),
    };
    let asked_gpus = record.gpus()?;
    let (cores, gpus) = record.assigned(cores, asked_gpus)?;
    let mut bare = Run::bare(job_id.parse::<Name>()?.to_string(), started_at, ended_at, cores);
    (bare.gpus, bare.gpu_types) = (asked_gpus, record.gpu_types(asked_gpus));
    bare.resize_gpus(gpus);
    let cpu_seconds = record.seconds("resources_used.cput").unwrap_or_default();
    let is_reset = walltime.zip(cpu_seconds).is_some_and(|(walltime, cpu)| was_reset(walltime, cpu, &bare));
    let doubt = match walltime {
        _ if record.count("Resource_List.ncpus").unwrap_or_default() > Some(cores) => {
            Some("asked for more cores, by ncpus, than their hosts show, and only those shown are charged")
        }
        _ if is_reset => {
            Some("had more CPU time than fits in the walltime, so all from start to end is charged")
        }
        None => Some("had no resources_used.walltime, so all from start to end is charged"),
        _ => None,
    };
    let run = Run {
        // With no count of runs, only its start tells an attempt from the next.
        submitted_at: submitted_at.filter(|_| kind == "E" || record.text("run_count").is_some()),
        eligible_at: record.time("etime").unwrap_or_default(),
        attempt: record.count("run_count")?,
        elapsed_seconds: walltime.filter(|_| !is_reset).unwrap_or(bare.elapsed_seconds),
        is_elapsed_inferred: walltime.is_none(),
        nodes: record.nodes(),
        memory_used_mib: record.text("resources_used.mem").and_then(memory_mib).filter(|mib| *mib > 0),
        memory_mib: record.text("Resource_List.mem").and_then(memory_mib),
        time_limit_seconds: record.seconds("Resource_List.walltime").unwrap_or_default(),
        cpu_seconds,
        queue: record.text("queue").and_then(label),
        job_name: record.text("jobname").and_then(label),
        state: state.map(str::to_owned),
        ..bare
    };
    let user = record.text("user").ok_or_else(|| invalid!("it has no user"))?.parse()?;
    let account =
        record.text("account").or(record.text("project").filter(|name| *name != "_pbs_project_default"));
    Content::checked_run(None, Reported { user, account: account.map(str::parse).transpose()?, run })
        .map(|content| Some(content.doubted(doubt)))
}
