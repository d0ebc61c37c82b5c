//! Charging the jobs that have ended, from `sacct`. Settling again changes nothing, so the windows overlap.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::Cursor;
use std::time::Duration;

use bursar_bank::{Error, Result};
use bursar_domain::{Calendar, Instant, Period, Reported, ReservationId, Run};
use bursar_joblog::{Content, Log, Options};
use futures_util::{StreamExt, stream};

use super::gpus::PartitionGpus;
use super::site::Settings;
use super::state::State;
use super::{Failures, now, slurm};
use crate::http::api::job_body::{Id, JobBody, gpu_types_of};
use crate::remote::{self, Remote};

const FIELDS: &str = "JobID,JobIDRaw,User,Account,Partition,QOS,State,Submit,Eligible,Start,End,ElapsedRaw,TimelimitRaw,AllocCPUS,AllocTRES,NodeList,TotalCPU,MaxRSS,NTasks,TRESUsageInMax,Reservation,AdminComment,JobName";
const ENDED: &str = "BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO";
const OVERLAP_SECONDS: i64 = 300;
/// Records reach slurmdbd late after it has been down, so once an hour the window goes back this far.
const SWEEP_SECONDS: i64 = Instant::DAY_SECONDS;
/// One `sacct` asks for the jobs that ended within this time, as a long one can exhaust slurmdbd.
const WINDOW_SECONDS: i64 = 3_600;
/// Catching up takes this many windows in a round, so that limits are still kept meanwhile.
const WINDOWS_IN_ROUND: usize = 6;
const MAX_AT_ONCE: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Settler {
    /// These runs have been sent, keyed by id and start. Each has its end and a hash of what was sent,
    /// because Slurm can complete a record later.
    sent: HashMap<(String, Instant), (Instant, u64)>,
    hasher: RandomState,
    swept_at: Option<Instant>,
    /// A sweep is under way, and has come this far.
    sweep: Option<Instant>,
    /// The latest start among the jobs that have been settled.
    pub newest_start: Option<Instant>,
}

impl Settler {
    pub async fn settle(&mut self, remote: &Remote, state: &State) -> Result<()> {
        let began = now();
        let [first_run, settled] = state.settled().unwrap_or([began; 2]);
        let mut settled = settled.min(began);
        state.note_settled([first_run, settled])?;
        if self.sweep.is_none() && self.swept_at.is_none_or(|at| began.seconds_since(at) >= 3_600) {
            (self.sweep, self.swept_at) =
                (Some(settled.plus_seconds(-SWEEP_SECONDS).max(first_run)), Some(began));
        }
        let forgotten = settled.plus_seconds(-2 * SWEEP_SECONDS);
        self.sent.retain(|_, (ended_at, _)| *ended_at >= forgotten);
        let (turned_back, gpus) = (state.turned_back(forgotten), PartitionGpus::noted(state));
        for _ in 0..WINDOWS_IN_ROUND {
            settled = self.settle_from(settled, remote, &turned_back, &gpus).await?;
            state.note_settled([first_run, settled])?;
            if settled >= began {
                break;
            }
        }
        if let Some(start) = self.sweep.filter(|_| settled >= began) {
            self.sweep =
                Some(self.settle_from(start, remote, &turned_back, &gpus).await?).filter(|end| *end < began);
        }
        Ok(())
    }

    /// The controller that is in charge settles the jobs. If this one takes over, it goes back two days.
    pub fn stand_by(&self, state: &State) -> Result<()> {
        let [first_run, settled] = state.settled().unwrap_or([now(); 2]);
        state.note_settled([first_run, settled.max(now().plus_seconds(-SWEEP_SECONDS))])
    }

    /// Settles the jobs of one window, and returns its end.
    async fn settle_from(
        &mut self,
        start: Instant,
        remote: &Remote,
        turned_back: &[(u64, i64)],
        gpus: &PartitionGpus,
    ) -> Result<Instant> {
        let window = Period {
            start: start.plus_seconds(-OVERLAP_SECONDS),
            end: start.plus_seconds(WINDOW_SECONDS).min(now()),
        };
        let mut reports = ended_in(window, None).await?;
        self.newest_start = self.newest_start.max(reports.iter().map(|report| report.run.started_at).max());
        let key = |run: &Run| (run.job_id.clone(), run.started_at);
        let hasher = self.hasher.clone();
        let version = |report: &Reported| (report.run.ended_at, hasher.hash_one(format!("{report:?}")));
        reports.retain(|report| self.sent.get(&key(&report.run)) != Some(&version(report)));
        let calls = reports.into_iter().map(|report| {
            let (key, version) = (key(&report.run), version(&report));
            let call = remote.post("jobs/settle", &body(report, turned_back, gpus), TIMEOUT);
            async move { (key, version, remote::answer::<serde_json::Value>(call).await) }
        });
        let mut answers = stream::iter(calls).buffer_unordered(MAX_AT_ONCE);
        let mut failures = Failures::default();
        while let Some((key, version, answer)) = answers.next().await {
            match answer {
                Ok(_) => {}
                // A server that does not know a field is older than this agent, and takes the job once it is upgraded.
                Err(cause @ Error::Invalid { .. }) if !cause.to_string().contains("unknown field") => {
                    tracing::error!("job {} cannot be charged: {cause}", key.0)
                }
                Err(cause) => {
                    failures.note(cause)?;
                    continue;
                }
            }
            self.sent.insert(key, version);
        }
        failures.outcome().map(|()| window.end)
    }
}

/// Settles one account's jobs that have ended since the agent's last round.
pub async fn settle_latest(remote: &Remote, state: &State, account: &str, patience: Duration) -> Result<()> {
    let earliest = now().plus_seconds(-OVERLAP_SECONDS);
    let since = state.settled().map_or(earliest, |[_, settled]| settled.plus_seconds(-10).max(earliest));
    let turned_back = state.turned_back(since.plus_seconds(-2 * SWEEP_SECONDS));
    for report in
        ended_in(Period { start: since, end: now() }, Some(account)).await?.into_iter().take(MAX_AT_ONCE)
    {
        remote::answer::<serde_json::Value>(remote.post(
            "jobs/settle",
            &body(report, &turned_back, &PartitionGpus::noted(state)),
            patience,
        ))
        .await?;
    }
    Ok(())
}

async fn ended_in(window: Period, account: Option<&str>) -> Result<Vec<Reported>> {
    let delimiter = slurm::delimiter()?;
    // The steps are read too, as only then does a job have its CPU time and its memory.
    let text =
        sacct(window, account, [format!("--delimiter={delimiter}"), format!("--format={FIELDS}")]).await?;
    let options = Options { calendar: Calendar::at_offset(0), fields: None, delimiter: Some(delimiter) };
    let mut reports = Vec::new();
    for row in Log::open(Cursor::new(text), &options)
        .map_err(|cause| Error::internal(format!("the output of sacct: {cause}")))?
    {
        match row.map_err(Error::internal)?.content {
            Content::Run { reported, .. } => reports.push(*reported),
            Content::Bad(cause) => tracing::error!("a row of sacct cannot be read: {cause}"),
            _ => {}
        }
    }
    name_reservations(&mut reports, window, account).await?;
    Ok(reports)
}

async fn sacct(window: Period, account: Option<&str>, layout: [String; 2]) -> Result<String> {
    let fixed = ["--allusers", "--local", "--duplicates", "--parsable2", "--noconvert"].map(str::to_owned);
    let window = [
        format!("--starttime={}", relative(window.start)),
        format!("--endtime={}", relative(window.end)),
        format!("--state={ENDED}"),
    ];
    let whose = account.map(|name| format!("--accounts={name}"));
    slurm::run("sacct", fixed.into_iter().chain(window).chain(layout).chain(whose)).await
}

/// Writes a time relative to now, because Slurm would read a date in its own time zone.
fn relative(past: Instant) -> String {
    match now().seconds_since(past) {
        ..=1 => "now".into(),
        seconds => format!("now-{seconds}"),
    }
}

/// For a job that was submitted before its reservation began, `sacct` has only Slurm's number for it.
async fn name_reservations(reports: &mut [Reported], window: Period, account: Option<&str>) -> Result<()> {
    let Some(first_start) = reports.iter().map(|report| report.run.started_at).min() else { return Ok(()) };
    let cluster = format!("Clusters={}", Settings::read().await?.cluster());
    let from = format!("Start={}", relative(first_start.plus_seconds(-OVERLAP_SECONDS)));
    let listed = slurm::run(
        "sacctmgr",
        ["--noheader", "--parsable2", "list", "reservation", &cluster, &from, "Format=ID,Name"],
    )
    .await?;
    let own: HashMap<&str, ReservationId> = listed
        .lines()
        .filter_map(|line| line.split_once('|'))
        .filter_map(|(number, name)| Some((number, ReservationId::named(name)?)))
        .collect();
    if own.is_empty() {
        return Ok(());
    }
    let text =
        sacct(window, account, ["--allocations".into(), "--format=JobID,Start,ReservationId".into()]).await?;
    let inside: HashMap<&str, ReservationId> = text
        .lines()
        .filter_map(|line| line.rsplit_once('|'))
        .filter_map(|(run, number)| Some((run, *own.get(number)?)))
        .collect();
    for Reported { run, .. } in reports {
        let key = format!("{}|{}", run.job_id, run.started_at.unix());
        run.reservation = inside.get(key.as_str()).copied().or(run.reservation);
    }
    Ok(())
}

fn body(
    Reported { user, account, mut run }: Reported,
    turned_back: &[(u64, i64)],
    gpus: &PartitionGpus,
) -> JobBody {
    if run.has_untyped_gpus() && run.queue.as_deref().is_some_and(|queue| gpus.has_slices(queue)) {
        run.doubt_idleness();
    }
    let leader = run
        .job_id
        .split_once('+')
        .map(|(leader, _)| leader)
        .or(run.raw_job_id.as_deref())
        .unwrap_or(&run.job_id)
        .parse()
        .ok();
    if turned_back.iter().any(|(job, at)| {
        Some(*job) == leader && (run.started_at.unix()..=run.ended_at.unix() + 1).contains(at)
    }) {
        (run.elapsed_seconds, run.cpu_seconds, run.state) = (0, None, Some(Run::TURNED_BACK.into()));
    }
    let time = |at: Instant| at.timestamp().to_string();
    JobBody {
        job_id: Some(Id::Text(run.job_id)),
        raw_job_id: run.raw_job_id.map(Id::Text),
        submitted_at: Some(time(run.submitted_at.unwrap_or(run.started_at))),
        eligible_at: run.eligible_at.map(time),
        started_at: Some(time(run.started_at)),
        ended_at: Some(time(run.ended_at)),
        elapsed_seconds: Some(run.elapsed_seconds),
        cpu_seconds: run.cpu_seconds,
        state: run.state,
        job_name: run.job_name,
        user: Some(user.to_string()),
        account: account.map(|name| name.to_string()),
        queue: run.queue,
        qos: run.qos,
        cores: run.cores,
        gpus: Some(run.gpus),
        gpu_types: gpu_types_of(&run.gpu_types),
        gpu_use_percent: run.gpu_use_permille.map(|permille| permille as f64 / 10.0),
        idle_gpus: run.idle_gpus,
        memory_used_mib: run.memory_used_mib.filter(|mib| *mib <= 1 << 43),
        nodes: run.nodes,
        memory_mib: run.memory_mib,
        billing: run.billing,
        reservation: run.reservation.map(ReservationId::name),
        time_limit_seconds: run
            .time_limit_seconds
            .filter(|seconds| (1..=Run::MAX_DAYS * Instant::DAY_SECONDS).contains(seconds)),
        ..JobBody::default()
    }
}
