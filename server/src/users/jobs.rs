//! `why`, `waittime` and `estimate`.

use bursar_app::ui::table;
use bursar_bank::directory::clusters;
use bursar_bank::reports::ledger::BalanceQuery;
use bursar_bank::workflows::admission::{self, QueueQuery};
use bursar_bank::workflows::scheduling::{Outlook, QueuePosition};
use bursar_bank::workflows::submissions::Resources;
use bursar_bank::{Error, Read, Result, reports};
use bursar_domain::priority::{Mark, Score};
use bursar_domain::{Instant, Period, clock_time, parse_day};
use clap::{Args, Subcommand};

use super::Printed;
use super::layout::{Style, columns};
use crate::cli::{Estimate, Format};
use crate::commands::formatted;

/// The output warns that the queue's report is old once it is older than this.
const FRESH_SECONDS: i64 = 300;

pub async fn why(read: &Read, me: Option<&str>, job: Option<String>) -> Result<String> {
    let query = QueueQuery {
        user: me.filter(|_| job.is_none()).map(str::to_owned),
        job_id: job.clone(),
        account: None,
    };
    let mut jobs = admission::queued(read, &query).await?;
    match (&job, jobs.iter().any(|each| each.job_id == job.as_deref().unwrap_or_default())) {
        (Some(id), true) => jobs.retain(|each| each.job_id == *id),
        (Some(_), false) if jobs.iter().all(|each| each.started_at.is_some()) => {}
        _ => jobs.retain(|each| each.started_at.is_none()),
    }
    let paragraph = |job: &admission::Queued| {
        let old = job.cluster.synced_at.filter(|at| read.now().seconds_since(*at) > FRESH_SECONDS);
        let old = old.map(|at| {
            format!(
                " {} last reported its queue {} ago.",
                job.cluster.name,
                clock_time(read.now().seconds_since(at))
            )
        });
        format!(
            "Job {} of {} on {}: {}{}\n{}",
            job.job_id,
            job.submission.user,
            job.account,
            job.why,
            old.unwrap_or_default(),
            prospects(&job.outlook)
        )
    };
    match job {
        None if jobs.is_empty() => Ok("No job of yours is waiting.\n".into()),
        Some(id) if jobs.is_empty() => Err(Error::NotFound(format!(
            "no job {} that you may see is in a queue; a new one appears within a minute. A job is held, and not shown, if its user has left its project",
            bursar_domain::quoted(&id)
        ))),
        _ => Ok(jobs.iter().map(paragraph).collect()),
    }
}

fn prospects(Outlook { place, usual_wait_seconds, .. }: &Outlook) -> String {
    let place = place.as_ref().map(|QueuePosition { number, of, score, mark, .. }| {
        let percent = |points| format!("{}%", Score::as_share(points).percent(1));
        let extras = [("being a large job", score.bonus), ("keeping to the plan", score.plan)]
            .into_iter()
            .filter(|(_, points)| *points > 0);
        let parts =
            [("waiting", score.waiting), ("the project's share", score.share)].into_iter().chain(extras);
        let parts: Vec<String> =
            parts.map(|(what, points)| format!("{} for {what}", percent(points))).collect();
        let marked = if *mark == Mark::Normal { String::new() } else { format!(", marked {mark}") };
        format!(
            "  It is number {number} of {of}{marked}, with a score of {}: {}.\n",
            percent(score.total()),
            parts.join(", ")
        )
    });
    place
        .into_iter()
        .chain(
            usual_wait_seconds
                .map(|seconds| format!("  Similar jobs have lately waited {}.\n", clock_time(seconds))),
        )
        .collect()
}

#[derive(Subcommand)]
pub enum Waittime {
    /// Show the waits of jobs that have ended
    Sacct {
        /// Show jobs that started on or after this day or time [default: today]
        #[arg(short = 'S', long)]
        starttime: Option<String>,
        /// Show jobs that started up to the end of this day, or before this time
        #[arg(short = 'E', long)]
        endtime: Option<String>,
        /// Show the jobs of all users, and not only yours
        #[arg(short, long)]
        allusers: bool,
        /// Show only the jobs in this partition
        #[arg(short = 'r', long, short_alias = 'p')]
        partition: Option<String>,
        #[command(flatten)]
        filters: Filters,
    },
    /// Show the waits of jobs that are waiting or running
    Squeue {
        /// Show only the jobs in this partition
        #[arg(short, long)]
        partition: Option<String>,
        #[command(flatten)]
        filters: Filters,
    },
}

#[derive(Args)]
pub struct Filters {
    /// Show only the jobs of this user
    #[arg(short, long)]
    user: Option<String>,
    /// Show only the jobs of this account
    #[arg(short = 'A', long)]
    account: Option<String>,
    #[command(flatten)]
    style: Style,
}

pub async fn waittime(read: &Read, me: Option<&str>, source: Waittime) -> Result<String> {
    let calendar = read.calendar();
    let time =
        |at: Option<Instant>| at.map_or("-".into(), |at| calendar.local(at).strftime("%FT%T").to_string());
    let row = |[job, user, account, queue, state]: [&str; 5],
               submitted_at: Option<Instant>,
               started_at: Option<Instant>| {
        let wait = submitted_at.map_or("-".into(), |since| {
            clock_time(started_at.unwrap_or(read.now()).seconds_since(since).max(0))
        });
        [job, user, account, queue, state]
            .map(str::to_owned)
            .into_iter()
            .chain([time(submitted_at), time(started_at), wait])
            .collect::<Vec<_>>()
    };
    let (mut rows, partition, style): (Vec<Vec<String>>, _, _) = match source {
        Waittime::Sacct {
            starttime,
            endtime,
            allusers,
            partition,
            filters: Filters { user, account, style },
        } => {
            let at = |flag, text: Option<String>, days_on: i64| {
                let read = |text: String| {
                    parse_day(&text)
                        .map(|day| calendar.start_of(day.saturating_add(jiff::Span::new().days(days_on))))
                        .or_else(|_| calendar.parse_instant(&text))
                };
                text.map(read).transpose().map_err(|cause| Error::in_field(flag, cause))
            };
            let period = Period {
                start: at("-S", starttime, 0)?.unwrap_or(calendar.start_of_day_at(read.now())),
                end: at("-E", endtime, 1)?.unwrap_or(Instant::LATEST),
            };
            let accounts =
                reports::ledger::accounts_for(read, &BalanceQuery { account, ..BalanceQuery::default() })
                    .await?;
            let runs =
                reports::jobs::lines(read, &accounts, user.as_deref().or(me.filter(|_| !allusers)), period)
                    .await?;
            let of_run = |run: &reports::jobs::JobRecord| {
                let [queue, state] = [&run.queue, &run.state].map(|text| text.as_deref().unwrap_or("-"));
                row(
                    [&run.job_id, &run.username, &run.account, queue, state],
                    run.submitted_at,
                    Some(run.started_at),
                )
            };
            (runs.iter().map(of_run).collect(), partition, style)
        }
        Waittime::Squeue { partition, filters: Filters { user, account, style } } => {
            let of_job = |job: &admission::Queued| {
                let (queue, state) = (
                    job.submission.resources.queue.as_deref().unwrap_or("-"),
                    if job.started_at.is_some() { "RUNNING" } else { "PENDING" },
                );
                row(
                    [&job.job_id, job.submission.user.as_str(), &job.account, queue, state],
                    Some(job.submitted_at),
                    job.started_at,
                )
            };
            (
                admission::queued(read, &QueueQuery { account, user, job_id: None })
                    .await?
                    .iter()
                    .map(of_job)
                    .collect(),
                partition,
                style,
            )
        }
    };
    rows.retain(|row| {
        partition
            .as_ref()
            .is_none_or(|wanted| wanted.split(',').any(|queue| queue.eq_ignore_ascii_case(&row[3])))
    });
    Ok(columns(&["JobID", "User", "Account", "Partition", "State", "Submit", "Start", "Wait"], rows, style))
}

pub async fn estimate(read: &Read, job: Estimate) -> Result<Printed> {
    let Estimate {
        cluster,
        cores,
        time_limit,
        gpus,
        gpu_type,
        nodes,
        memory_gib,
        queue,
        qos,
        user,
        account,
        starting,
        output,
    } = job;
    let resources = Resources {
        queue,
        qos,
        cores,
        gpus,
        nodes,
        memory_mib: memory_gib.map(|gib| gib * 1024),
        time_limit_seconds: time_limit,
        ..Resources::default()
    }
    .of_gpu_type(gpu_type)?;
    let starts_at = starting.at.map(|at| read.calendar().parse_instant(&at)).transpose()?;
    let user = user.or(read.person().and_then(|own| own.username.parse().ok()));
    let estimate = reports::queue::estimate(
        read,
        &clusters::choose(read, cluster.as_deref()).await?,
        user,
        account,
        resources,
        starts_at,
    )
    .await?;
    let sentences = estimate.answer.map(|answer| answer.reason).into_iter().chain(estimate.caveat);
    Ok(match sentences.reduce(|first, second| format!("{first} {second}")) {
        Some(remark) if output.format == Format::Table => {
            Printed { output: format!("{}\n{remark}\n", table::text(&estimate.price)), remark: None }
        }
        remark => Printed { output: formatted(&estimate.price, output.format)?, remark },
    })
}
