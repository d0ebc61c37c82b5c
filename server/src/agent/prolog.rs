//! The hold at a job's start. Slurm's limits and the agent keep most jobs from coming this far without funds.

use std::path::Path;
use std::time::Duration;

use bursar_bank::{Error, Result};

use super::config::Config;
use super::gpus::PartitionGpus;
use super::note::Note;
use super::state::{PROLOG_ERROR, PROLOG_RAN, PROLOG_WAITED, REFUSES, State};
use super::{Verdict, now, settling, sizes, slurm, squeue};
use crate::remote::{self, Remote};

const TIMEOUT: Duration = Duration::from_secs(10);
/// A job's nodes stand idle while its prolog waits. After a call that took this long, the prologs of the next half
/// minute make none, and the agent reserves those jobs' funds.
const SLOW: Duration = Duration::from_secs(3);
const QUIET_SECONDS: i64 = 30;
const WAITS_SECONDS: [u64; 4] = [0, 1, 2, 3];

/// Holds funds for a starting job. [`Error::Conflict`] turns the job back, and any other failure lets it run.
pub async fn prolog(config: &Path) -> Result<()> {
    let number = std::env::var("SLURM_JOB_ID").ok().and_then(|id| id.parse().ok());
    let number = number
        .ok_or_else(|| Error::invalid("SLURM_JOB_ID is not set; Slurm's controller runs this command"))?;
    let config = Config::read(config)?;
    let state = State::in_folder(&config.state_folder);
    slurm::use_environment(state.environment());
    log(state.create().and_then(|()| state.touch(PROLOG_RAN)));
    if std::env::var("SLURM_JOB_ACCOUNT").is_ok_and(|account| !state.manages(&account)) {
        return Ok(());
    }
    let found = async {
        let remote = config
            .scheduler()?
            .ok_or_else(|| Error::in_field("token_file", "the prolog needs the cluster's token"))?;
        Ok::<_, Error>((remote, squeue::one(number).await?))
    };
    let found = found.await;
    log(found.as_ref().map_or_else(
        |cause| state.write(PROLOG_ERROR, &cause.to_string()),
        |_| state.set(PROLOG_ERROR, false),
    ));
    let (remote, Some(mut job)) = found? else { return Ok(()) };
    PartitionGpus::noted(&state).complete(&mut job.body);
    let reason = match hold(&remote, &state, &job).await {
        Ok(verdict) if !verdict.lets_run() => verdict.reason,
        Err(Error::Internal(_)) if state.has(REFUSES) => {
            "Bursar cannot be reached, and this cluster starts no job without it.".into()
        }
        outcome => {
            if let Some(Note::TurnedBack { .. }) = job.admin_comment.note {
                log(set_note(&job, None).await);
            }
            return outcome.map(drop).map_err(Error::internal);
        }
    };
    log(state.note_turned_back(job.leader, now()).and_then(|()| sizes::note(&state, &job)));
    // A job that may not be requeued would be cancelled. It has not begun, so running it later is no repeat. All the
    // parts of a heterogeneous job are requeued together.
    let mut parts = match job.id.contains('+') {
        true => squeue::read(&[format!("--jobs={}", job.leader)]).await.unwrap_or_default(),
        false => Vec::new(),
    };
    parts.retain(|part| part.number != number);
    for part in parts.iter().chain([&job]) {
        let forbade_requeue = !part.may_requeue
            || matches!(part.admin_comment.note, Some(Note::TurnedBack { forbade_requeue: true, .. }));
        log(set_note(part, Some(&Note::TurnedBack { reason: reason.clone(), forbade_requeue })).await);
    }
    Err(Error::Conflict(format!("job {number} is turned back: {reason}")))
}

async fn hold(remote: &Remote, state: &State, job: &squeue::Job) -> Result<Verdict> {
    // A cluster that starts no job without Bursar would rather wait.
    if state.touched_at(PROLOG_WAITED).is_some_and(|at| (0..QUIET_SECONDS).contains(&now().seconds_since(at)))
        && !state.has(REFUSES)
    {
        return Err(Error::internal("Bursar has lately been slow to answer, so it was not asked"));
    }
    let ask = async || {
        let began = tokio::time::Instant::now();
        let answer = remote::answer::<Verdict>(remote.post("jobs/hold", &job.body, TIMEOUT)).await;
        if began.elapsed() >= SLOW {
            log(state.touch(PROLOG_WAITED));
        }
        answer
    };
    let mut verdict = ask().await?;
    // Slurm starts a job the moment that another ends, whose funds are then still held.
    for seconds in WAITS_SECONDS {
        let ("defer", Some(account)) = (verdict.decision.as_str(), &job.body.account) else { break };
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        log(settling::settle_latest(remote, state, account, TIMEOUT).await);
        verdict = ask().await?;
    }
    Ok(verdict)
}

async fn set_note(job: &squeue::Job, note: Option<&Note>) -> Result<()> {
    slurm::update_jobs(&[&job.target()], &job.admin_comment.settings_for(note)).await?.outcome()
}

/// None of these failures changes whether the job may run.
fn log(outcome: Result<()>) {
    if let Err(cause) = outcome {
        tracing::warn!("{cause}");
    }
}
