//! The agent's Unix socket. The kernel says who is calling, and nothing in a request can say otherwise.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use axum::extract::connect_info::{ConnectInfo, Connected};
use axum::extract::{DefaultBodyLimit, State as Shared};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::serve::IncomingStream;
use axum::{Form, Json, Router};
use bursar_bank::{Error, Result};
use bursar_domain::GpuCounts;
use bursar_domain::admission::waiting::count_tasks;
use futures_util::future::join_all;
use serde::Deserialize;
use tokio::net::{UnixListener, UnixStream};

use super::checks::{PROBE_ACCOUNT, PROBE_ANSWER, PROBE_ANSWER_WITHOUT_MODULE};
use super::config::Config;
use super::gpus::PartitionGpus;
use super::state::{ENFORCES, HAS_LIMITS, HAS_TIME_LIMITS, REFUSES, State};
use super::{Verdict, now, username_of};
use crate::commands::in_file;
use crate::http::api::commands::CommandLine;
use crate::http::api::job_body::{JobBody, gpu_types_of};
use crate::remote::{self, Remote};
use crate::terminal;
use crate::users::Printed;

/// Slurm's controller does nothing else while it waits for a check.
const CHECK_TIMEOUT: Duration = Duration::from_millis(1_400);
/// After a failure Bursar is not asked for so long, or each submission in a burst would wait its turn for the time-out.
const QUIET_SECONDS: i64 = 10;
const COMMAND_TIMEOUT: Duration = Duration::from_secs(110);

struct Agent {
    scheduler: Option<Remote>,
    login: Option<Remote>,
    state: State,
    quiet_until: AtomicI64,
}

/// The caller's user id.
#[derive(Clone)]
struct Peer(Option<u32>);

impl Connected<IncomingStream<'_, UnixListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, UnixListener>) -> Self {
        Self(stream.io().peer_cred().ok().map(|peer| peer.uid()))
    }
}

pub async fn serve(config: &Config) -> Result<()> {
    let (path, state) = (&config.socket, State::in_folder(&config.state_folder));
    let agent = Agent {
        scheduler: config.scheduler()?,
        login: config.login()?,
        state,
        quiet_until: AtomicI64::new(0),
    };
    if UnixStream::connect(path).await.is_ok() {
        return Err(Error::Conflict(format!("another agent is listening at {}", path.display())));
    }
    std::fs::remove_file(path).ok();
    let listener = UnixListener::bind(path).map_err(|cause| in_file(path, cause))?;
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o666))
        .map_err(|cause| in_file(path, cause))?;
    let router = Router::new().route("/check", post(check)).route("/api/v1/commands", post(command));
    let router = router.layer(DefaultBodyLimit::max(64 << 10)).with_state(Arc::new(agent));
    terminal::remark(format!("The agent is ready at {}", path.display()));
    axum::serve(listener, router.into_make_service_with_connect_info::<Peer>()).await.map_err(Error::internal)
}

async fn command(
    Shared(agent): Shared<Arc<Agent>>,
    ConnectInfo(Peer(uid)): ConnectInfo<Peer>,
    Json(line): Json<CommandLine>,
) -> Response {
    let answer = async {
        let login = agent.login.as_ref().ok_or_else(|| {
            Error::Conflict("this machine's agent has no login token; try a login node".into())
        })?;
        let username = uid
            .and_then(username_of)
            .ok_or_else(|| Error::NotFound("your user id has no name on this machine".into()))?;
        remote::answer::<Printed>(
            login.post("commands", &line, COMMAND_TIMEOUT).header("Bursar-User", username),
        )
        .await
    };
    match answer.await {
        Ok(printed) => Json(printed).into_response(),
        Err(error) => (bursar_app::status_of(&error), Json(serde_json::json!({"detail": error.to_string()})))
            .into_response(),
    }
}

/// A submission, as `bursar.lua` sends it.
#[derive(Deserialize)]
struct Submission {
    uid: u32,
    account: Option<String>,
    /// A job may name several partitions, separated by commas.
    partition: Option<String>,
    qos: Option<String>,
    cores: i64,
    nodes: Option<i64>,
    gpus: Option<i64>,
    /// The types that the job asks for, like `a100=2`.
    gpu_types: Option<String>,
    minutes: Option<i64>,
    reservation: Option<String>,
    /// The indices of an array, like `1-100%10`.
    array: Option<String>,
    /// Neither the job nor its partition names a time limit.
    #[serde(default)]
    is_open_ended: bool,
    /// The module says so, to tell it from other scripts.
    #[serde(default)]
    is_module: bool,
}

/// Answers `accept`, `refuse` or `limit`, and on the next line what the user is to be told. With `limit`, the job is accepted
/// and gets its partition's time limit. If ` hold` follows, it is also held for funds. Only Slurm's controller may ask.
async fn check(
    Shared(agent): Shared<Arc<Agent>>,
    ConnectInfo(Peer(uid)): ConnectInfo<Peer>,
    Form(job): Form<Submission>,
) -> Result<String, StatusCode> {
    let is_slurm = uid.is_some_and(|uid| uid == 0 || uid == nix::unistd::geteuid().as_raw());
    let remote = agent.scheduler.as_ref().filter(|_| is_slurm).ok_or(StatusCode::FORBIDDEN)?;
    if job.account.as_deref() == Some(PROBE_ACCOUNT) {
        return Ok(format!(
            "refuse\n{}",
            if job.is_module { PROBE_ANSWER } else { PROBE_ANSWER_WITHOUT_MODULE }
        ));
    } else if job.reservation.as_ref().is_some_and(|names| names.contains(super::reserving::RUNDOWN)) {
        return Ok(
            "refuse\nSubmit the job without this reservation. Bursar puts large jobs into it by itself."
                .into(),
        );
    }
    let Some(user) = username_of(job.uid)
        .filter(|_| job.account.as_deref().is_none_or(|account| agent.state.manages(account)))
    else {
        return Ok("accept\n".into());
    };
    let has_gpus = job.gpus > Some(0);
    let partitions = if has_gpus { PartitionGpus::noted(&agent.state) } else { PartitionGpus::default() };
    let types = job.gpu_types.as_deref().and_then(|text| text.parse::<GpuCounts>().ok()).unwrap_or_default();
    let gpu_types = gpu_types_of(&types.within(job.gpus.unwrap_or(0)));
    let ask = |queue: &str| {
        let mut body = JobBody {
            user: Some(user.clone()),
            account: job.account.clone(),
            queue: Some(queue.to_owned()),
            qos: job.qos.clone(),
            reservation: job.reservation.clone(),
            tasks: job.array.as_deref().map(count_tasks),
            cores: job.cores,
            nodes: job.nodes,
            gpus: job.gpus,
            gpu_types: gpu_types.clone(),
            time_limit_seconds: job.minutes.map(|minutes| minutes.saturating_mul(60)),
            ..JobBody::default()
        };
        partitions.complete(&mut body);
        remote::answer::<Verdict>(remote.post("jobs/check", &body, CHECK_TIMEOUT))
    };
    let is_quiet = now().unix() < agent.quiet_until.load(Ordering::Relaxed);
    let mut answers = if is_quiet {
        Vec::new()
    } else {
        join_all(job.partition.as_deref().unwrap_or_default().split(',').take(16).map(ask)).await
    };
    // The job is accepted if any of its queues would take it.
    answers.sort_by_key(|answer| {
        answer
            .as_ref()
            .map_or((2, false), |verdict| (u8::from(!verdict.lets_run()), !verdict.shortfall.is_empty()))
    });
    // Under a limit on minutes, Slurm would never start a job that has no time limit. Where its own limits may give the
    // job a shorter one than its partition's, that is left to Slurm, and then to the agent's next round.
    let needs_limit = job.is_open_ended && agent.state.has(HAS_LIMITS);
    let accept = if needs_limit && !agent.state.has(HAS_TIME_LIMITS) { "limit" } else { "accept" };
    Ok(match answers.into_iter().next() {
        Some(Ok(verdict))
            if verdict.lets_run()
                && needs_limit
                && job.minutes.is_none()
                && verdict.cost.values().any(|cost| *cost > 0.0) =>
        {
            "refuse\nGive the job a time limit, with --time. Bursar reserves funds for that long, and \
                charges only for what the job uses."
                .into()
        }
        // Slurm limits cores and GPUs each by themselves, so it would start a job that cannot pay for both. It knows nothing
        // of the terms of use.
        Some(Ok(verdict))
            if verdict.lets_run()
                && (verdict.awaits_terms || (has_gpus && !verdict.shortfall.is_empty()))
                && agent.state.has(ENFORCES) =>
        {
            format!("{accept} hold\n{}", verdict.reason)
        }
        Some(Ok(verdict)) if verdict.lets_run() => {
            format!("{accept}\n{}", if verdict.warning { verdict.reason.as_str() } else { "" })
        }
        Some(Ok(verdict)) => format!("refuse\n{}", verdict.reason),
        // Slurm has its own words for a job that makes no sense.
        Some(Err(Error::Invalid { .. })) => "accept\n".into(),
        failure => {
            if let Some(Err(cause)) = failure {
                tracing::warn!("{cause}");
                agent.quiet_until.store(now().unix() + QUIET_SECONDS, Ordering::Relaxed);
            }
            match agent.state.has(REFUSES) {
                true => "refuse\nBursar cannot be reached, and this cluster takes no job without it. Please try again later.".into(),
                false => format!("{accept}\n"),
            }
        }
    })
}
