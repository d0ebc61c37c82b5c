//! The demo's GPU cluster. Its jobs queue for each type, so one type is full and the others have room.

use bursar_bank::Result;
use bursar_domain::{Calendar, GpuCounts, Instant, Reported, Run};

use super::groups::{Funding, Group, USUAL, term};
use super::workload;

const FIRST_JOB_ID: i64 = 700_000;
/// A job that would wait longer than this is never submitted.
const PATIENCE_SECONDS: i64 = 20 * 3600;
/// This user asks for several GPUs, and her code uses one.
const WASTEFUL_USER: &str = "farah";

/// A type of GPU, how many of them jobs share, and the groups that use them.
struct Fleet {
    gpu_type: &'static str,
    count: usize,
    groups: &'static [Group],
}

const TRAINING: Group = Group {
    account: "vision",
    users: &["dana", "farah", "kofi"],
    job_names: &["train", "fine_tune", "ablation"],
    core_counts: &[8, 16],
    gpus: 2,
    median_minutes: 300.0,
    active_days_ago: (240, 0),
    ..USUAL
};
const SPEECH: Group = Group { account: "speech", users: &["sami", "uma", "yara"], ..TRAINING };

const FLEETS: [Fleet; 4] = [
    Fleet {
        gpu_type: "h100",
        count: 8,
        groups: &[
            Group { account: "vision-hi", jobs_a_day: 7.0, ..TRAINING },
            Group { jobs_a_day: 5.0, active_days_ago: (170, 0), ..TRAINING },
            Group {
                jobs_a_day: 10.0,
                active_days_ago: (120, 0),
                funding: Funding::Grants(&[term(-9, 18, 90)]),
                ..SPEECH
            },
        ],
    },
    Fleet {
        gpu_type: "a100",
        count: 12,
        groups: &[
            Group { account: "speech-condo", jobs_a_day: 6.0, ..SPEECH },
            Group { jobs_a_day: 6.0, ..SPEECH },
        ],
    },
    Fleet {
        gpu_type: "1g.10gb",
        count: 7,
        groups: &[Group {
            job_names: &["notebook"],
            core_counts: &[1],
            gpus: 1,
            median_minutes: 150.0,
            ..SPEECH
        }],
    },
    // The rate card has no price for these yet, so the admin has a task.
    Fleet {
        gpu_type: "l40s",
        count: 4,
        groups: &[Group {
            job_names: &["render"],
            gpus: 1,
            jobs_a_day: 5.0,
            active_days_ago: (30, 0),
            ..TRAINING
        }],
    },
];

pub fn groups() -> impl Iterator<Item = &'static Group> {
    FLEETS.iter().flat_map(|fleet| fleet.groups)
}

/// Generates the runs that have ended by `now`, in order of submission.
pub fn generate(calendar: &Calendar, now: Instant) -> Result<Vec<Reported>> {
    let mut all = Vec::new();
    for (seed, fleet) in (2..).zip(&FLEETS) {
        let mut free_at = vec![Instant::EARLIEST; fleet.count];
        for mut report in workload::generate(fleet.groups, seed, calendar, now)? {
            if schedule(&mut report.run, &mut free_at) && report.run.ended_at <= now {
                report.run.gpu_types = GpuCounts::of_type(fleet.gpu_type.parse()?, report.run.gpus);
                report.run.queue = Some(if fleet.gpu_type == "h100" { "hopper" } else { "gpu" }.into());
                measure(&mut report);
                all.push(report);
            }
        }
    }
    Ok(workload::numbered(all, FIRST_JOB_ID))
}

/// Starts the run as soon as enough GPUs are free, and tells whether its user waits that long.
fn schedule(run: &mut Run, free_at: &mut [Instant]) -> bool {
    free_at.sort_unstable();
    let (submitted_at, taken) =
        (run.submitted_at.unwrap_or(run.started_at), &mut free_at[..usize::try_from(run.gpus).unwrap_or(0)]);
    run.started_at = taken.iter().copied().fold(submitted_at.plus_seconds(20), Instant::max);
    (run.eligible_at, run.ended_at) = (Some(submitted_at), run.started_at.plus_seconds(run.elapsed_seconds));
    let is_soon_enough = run.started_at.seconds_since(submitted_at) <= PATIENCE_SECONDS;
    if is_soon_enough {
        taken.fill(run.ended_at);
    }
    is_soon_enough
}

/// Adds what jobstats would have measured. It has no figures for short jobs, or for slices of a GPU.
fn measure(Reported { user, run, .. }: &mut Reported) {
    let (luck, is_wasteful) = (run.ended_at.unix() % 100, user.as_str() == WASTEFUL_USER);
    if run.elapsed_seconds < 120 {
        return;
    }
    run.memory_used_mib =
        run.memory_mib.map(|mib| mib * if is_wasteful { 5 + luck / 10 } else { 40 + luck / 2 } / 100);
    if !run.gpu_types.types().any(|own| own.is_slice()) {
        let busy = if is_wasteful { 1 } else { run.gpus };
        (run.gpu_use_permille, run.idle_gpus) =
            (Some((600 + 35 * luck / 10) * busy / run.gpus), Some(run.gpus - busy));
    }
}
