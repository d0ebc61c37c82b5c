//! The cells of one row, read as a run.

use std::borrow::Cow;

use bursar_domain::{Calendar, GpuCounts, Instant, Invalid, Name, Reported, ReservationId, Run, invalid};

use super::layout::{Field, Layout};
use super::steps;
use super::values::{self, Resources};
use crate::{Content, StepUse, jobstats, label};

pub fn read(layout: &Layout, cells: &[Cow<'_, str>], calendar: &Calendar) -> Result<Content, Invalid> {
    let cells = Cells { layout, cells };
    let displayed_id =
        cells.value(Field::JobId, if layout.is_plain() { values::plain_id } else { values::job_id })?;
    let raw_id = cells.value(Field::JobIdRaw, values::job_id)?;
    let job_id = displayed_id.or(raw_id).ok_or_else(|| invalid!("it has no job id"))?;
    let time = |field| cells.value(field, |text| values::time(text, calendar)).map(Option::flatten);
    let (submit, start, mut end) = (time(Field::Submit)?, time(Field::Start)?, time(Field::End)?);
    let user = cells.value(Field::User, str::parse::<Name>)?;
    if let Some((job, step)) = job_id.split_once('.').filter(|_| !layout.is_plain()) {
        // A step has no user of its own, so one with a user may be a job whose id a spreadsheet made a decimal.
        if user.is_none() || step != "0" {
            return Ok(step_of(job, step, &cells));
        }
        if cells.text(Field::Partition).is_some() || !layout.may_have_decimal_ids() {
            return Err(invalid!(
                "its id {job_id} is that of a step, yet it has a user; if it is a job, write {job}"
            ));
        }
    }
    if let Some(job) = steps::job_of_named(job_id) {
        return Ok(step_of(job, &job_id[job.len() + 1..], &cells));
    }
    let count = |field| cells.value(field, values::count);
    let elapsed = || match count(Field::ElapsedRaw)? {
        None => cells.value(Field::Elapsed, values::duration_seconds),
        raw => Ok(raw),
    };
    if layout.position(Field::End).is_none() {
        end = start.zip(elapsed()?).map(|(starts, seconds)| starts.map(|start| start.plus_seconds(seconds)));
    } else if cells.text(Field::End).is_none() && cells.text(Field::State) == Some("COMPLETED") {
        return Err(invalid!("it is COMPLETED but its End is empty"));
    }
    if user.is_none() && [submit, start, end].iter().all(Option::is_none) {
        return Err(invalid!("it has no user and no times; if it is a total, delete it"));
    }
    let Some(end) = end else {
        return Ok(Content::Unfinished);
    };
    let elapsed = elapsed()?;
    let has_run_time = elapsed.is_some_and(|seconds| seconds > 0);
    let resources = cells.value(Field::AllocTres, Resources::parse)?.unwrap_or_default();
    let cores =
        count(Field::AllocCpus)?.or(count(Field::Cores)?).or(resources.cores).filter(|cores| *cores > 0);
    let nodes = resources.nodes.or(count(Field::Nodes)?);
    let (start, cores) = match (start, cores) {
        _ if cells.text(Field::NodeList) == Some("None assigned") => return Ok(Content::NeverStarted),
        (Some(start), Some(cores)) => (start, cores),
        (Some(_), None) if has_run_time => return Err(invalid!("it has a run time but no allocated cores")),
        (Some(start), None) if layout.is_plain() && start != end => {
            return Err(invalid!("it ran, but has no cores"));
        }
        (None, _)
            if has_run_time
                && (cells.text(Field::Start).is_none()
                    || matches!(cells.text(Field::State), Some("COMPLETED" | "TIMEOUT"))) =>
        {
            return Err(invalid!("it has a run time but no Start"));
        }
        _ => return Ok(Content::NeverStarted),
    };
    let (started_at, ended_at) = choose_readings(start, end, elapsed);
    // Slurm writes H:M:S. A spreadsheet may have dropped the hours, or the seconds.
    let short_elapsed = cells
        .text(Field::Elapsed)
        .filter(|text| text.matches(':').count() == 1 && cells.text(Field::ElapsedRaw).is_none());
    let is_borne_out =
        cells.text(Field::End).is_some() && elapsed == Some(ended_at.seconds_since(started_at));
    if let Some(text) = short_elapsed.filter(|_| !is_borne_out) {
        return Err(invalid!(
            "Elapsed: {} could be minutes or hours; write it like 1:30:00",
            bursar_domain::quoted(text)
        ));
    }
    let requested_mib = || values::requested_mib(cells.text(Field::ReqMem)?, cores, nodes);
    let (gpus, gpu_types) = gpus(&cells, &resources)?;
    let measured =
        cells.text(Field::AdminComment).filter(|_| gpus > 0).map(|text| jobstats::read(text, gpus));
    let gpu_use = measured.flatten();
    let mut run = Run {
        job_id: job_id.to_owned(),
        raw_job_id: raw_id.filter(|raw_id| *raw_id != job_id).map(str::to_owned),
        submitted_at: submit.map(|[earlier, later]| if later <= started_at { later } else { earlier }),
        started_at,
        ended_at,
        elapsed_seconds: elapsed.unwrap_or(ended_at.seconds_since(started_at)),
        is_elapsed_inferred: elapsed.is_none(),
        attempt: count(Field::Attempt)?,
        memory_mib: resources.memory_mib.or(count(Field::MemoryMib)?).or_else(requested_mib),
        billing: resources.billing,
        billing_millionths: resources.billing_millionths,
        cores,
        gpus,
        gpu_types,
        gpu_use_permille: gpu_use.and_then(|own| own.mean_permille),
        idle_gpus: gpu_use.and_then(|own| own.idle_gpus),
        memory_used_mib: None,
        nodes,
        time_limit_seconds: count(Field::TimeLimitSeconds)?.or(time_limit_seconds(&cells)?),
        queue: cells.label(Field::Partition),
        qos: cells.label(Field::Qos),
        state: cells.label(Field::State).map(|state| values::state(&state)),
        job_name: cells.label(Field::JobName),
        reservation: cells.text(Field::Reservation).and_then(ReservationId::named),
        // Neither changes the bill, so one that cannot be read is only unknown.
        eligible_at: time(Field::Eligible)
            .ok()
            .flatten()
            .map(|[earlier, later]| if later <= started_at { later } else { earlier }),
        cpu_seconds: cells
            .text(Field::TotalCpu)
            .and_then(values::cpu_seconds)
            .or(cells.text(Field::CpuSeconds).and_then(crate::rounded)),
    };
    // A table may give the figures of a job's steps in its own row.
    step_use("", "", &cells).inspect(|own| own.apply_to(&mut run));
    let user = user.ok_or_else(|| invalid!("it has no user"))?;
    let account = cells.value(Field::Account, str::parse::<Name>)?.filter(|name| name.as_str() != "(null)");
    Content::checked_run(cells.label(Field::Cluster), Reported { user, account, run }).map(|content| {
        content.doubted(measured.is_some_and(|own| own.is_none()).then_some(jobstats::DAMAGED))
    })
}

fn gpus(cells: &Cells<'_>, resources: &Resources) -> Result<(i64, GpuCounts), Invalid> {
    let listed = cells.text(Field::AllocGres).map(values::gres_gpus).unwrap_or_default();
    let typed = cells.text(Field::GpuTypes);
    let counts =
        typed.filter(|text| text.contains(['=', ':'])).and_then(|text| text.parse::<GpuCounts>().ok());
    let gpus = (cells.value(Field::Gpus, values::count)?)
        .or(Some(resources.gpus).filter(|gpus| *gpus > 0))
        .or(counts.as_ref().map(GpuCounts::total))
        .unwrap_or(listed.total());
    let types = match counts {
        Some(counts) => counts,
        // People write a space where a scheduler has an underscore.
        None if typed.is_some() => {
            crate::all_of_type(typed.map(|name| name.replace(' ', "_")).as_deref(), gpus)
        }
        None if resources.gpus > 0 => resources.gpu_types.clone(),
        None => listed,
    };
    Ok((gpus, types.within(gpus)))
}

fn step_of(job: &str, step: &str, cells: &Cells<'_>) -> Content {
    step_use(job, step, cells).map_or(Content::Step, Content::MeasuredStep)
}

/// Returns `None` if the log has no column for what steps use. A figure that cannot be read is only unknown.
fn step_use(job: &str, step: &str, cells: &Cells<'_>) -> Option<StepUse> {
    cells.layout.position(Field::MaxRss).or(cells.layout.position(Field::PeakUsage))?;
    let count = |field| values::count(cells.text(field)?).ok();
    // Each of a step's nodes has a task at the least.
    let nodes =
        || count(Field::Nodes).or_else(|| Resources::parse(cells.text(Field::AllocTres)?).ok()?.nodes);
    let peak =
        |name: &str| cells.text(Field::PeakUsage)?.split(',').find_map(|pair| pair.trim().strip_prefix(name));
    let has_gpu_memory = peak("gres/gpumem=").and_then(values::resident_bytes) > Some(0);
    let peak_use =
        peak("gres/gpuutil=").and_then(|peak| peak.parse::<u64>().ok()).max(has_gpu_memory.then_some(1));
    let largest_task = cells.text(Field::MaxRss).and_then(values::resident_bytes);
    let tasks = largest_task.and_then(|_| count(Field::Tasks).or_else(nodes));
    Some(StepUse::new(job, step == "extern", largest_task, tasks, peak_use))
}

/// In the hour that autumn repeats, takes the start and end that best agree with the run time.
fn choose_readings(starts: [Instant; 2], ends: [Instant; 2], elapsed: Option<i64>) -> (Instant, Instant) {
    let pairs = starts.into_iter().flat_map(|start| ends.map(|end| (start, end)));
    pairs
        .min_by_key(|(start, end)| {
            // Suspension makes the span longer than the run time; nothing makes it shorter.
            let beyond_run_time = end.seconds_since(*start).saturating_sub(elapsed.unwrap_or(0));
            (beyond_run_time < 0, beyond_run_time.unsigned_abs())
        })
        .unwrap_or((starts[0], ends[0]))
}

fn time_limit_seconds(cells: &Cells<'_>) -> Result<Option<i64>, Invalid> {
    let limit = |field, read: fn(&str) -> Result<i64, Invalid>| {
        let value = cells.value(field, |text| (!values::is_no_limit(text)).then(|| read(text)).transpose());
        value.map(Option::flatten)
    };
    match limit(Field::TimelimitRaw, values::count)? {
        Some(minutes) => Ok(minutes.checked_mul(60)),
        None => limit(Field::Timelimit, values::duration_seconds),
    }
}

struct Cells<'a> {
    layout: &'a Layout,
    cells: &'a [Cow<'a, str>],
}

impl<'a> Cells<'a> {
    /// `None` if the column is absent or the cell empty.
    fn text(&self, field: Field) -> Option<&'a str> {
        self.layout
            .position(field)
            .map(|position| self.cells[position].trim())
            .filter(|text| !text.is_empty())
    }

    fn value<T>(
        &self,
        field: Field,
        read: impl Fn(&'a str) -> Result<T, Invalid>,
    ) -> Result<Option<T>, Invalid> {
        self.text(field).map(read).transpose().map_err(|cause| {
            let column =
                self.layout.position(field).map_or("", |position| &self.layout.columns[position].name);
            invalid!("{column}: {cause}")
        })
    }

    fn label(&self, field: Field) -> Option<String> {
        self.text(field).and_then(label)
    }
}
