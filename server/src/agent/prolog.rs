//! The hold at a job's start. Slurm's limits keep most jobs from coming this far without funds.

use std::path::Path;
use std::time::Duration;

use bursar_bank::{Error, Result};
use bursar_domain::Instant;

use super::config::Config;
use super::state::{REFUSES, State};
use super::{Verdict, now, settling, slurm, squeue};
use crate::remote;

const TIMEOUT: Duration = Duration::from_secs(10);
const WAITS_SECONDS: [u64; 4] = [0, 1, 2, 3];

/// Holds funds for a starting job. [`Error::Conflict`] turns the job back, and any other failure lets it run.
pub async fn prolog(config: &Path) -> Result<()> {
    let number = std::env::var("SLURM_JOB_ID").ok().and_then(|id| id.parse().ok());
    let (number, config) = (
        number
            .ok_or_else(|| Error::invalid("SLURM_JOB_ID is not set; Slurm's controller runs this command"))?,
        Config::read(config)?,
    );
    let state = State::in_folder(&config.state_folder);
    if std::env::var("SLURM_JOB_ACCOUNT").is_ok_and(|account| !state.manages(&account)) {
        return Ok(());
    }
    let remote = config
        .scheduler()?
        .ok_or_else(|| Error::in_field("token_file", "the prolog needs the cluster's token"))?;
    let Some(job) = squeue::read(Some(number)).await?.pop() else { return Ok(()) };
    let (hold, job_id) = (
        async || remote::answer::<Verdict>(remote.post("jobs/hold", &job.body, TIMEOUT)).await,
        format!("JobId={}", job.id),
    );
    let mut answer = hold().await;
    // Slurm starts a job the moment that another ends, whose funds are then still held.
    for seconds in WAITS_SECONDS {
        let (Ok(Verdict { decision, .. }), Some(account)) = (&answer, &job.body.account) else { break };
        if decision != "defer" {
            break;
        }
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        settling::settle_latest(&remote, &state, account, TIMEOUT)
            .await
            .inspect_err(|cause| tracing::warn!("{cause}"))
            .ok();
        answer = hold().await;
    }
    let reason = match answer {
        Ok(verdict) if verdict.lets_run() => {
            if state.turned_back(Instant::EARLIEST).iter().any(|(leader, _)| *leader == job.leader) {
                slurm::run("scontrol", ["update", &job_id, "Comment="]).await?;
            }
            return Ok(());
        }
        Ok(verdict) => verdict.reason,
        Err(Error::Internal(_)) if state.has(REFUSES) => {
            "Bursar cannot be reached, and this cluster starts no job without it.".into()
        }
        Err(cause) => return Err(Error::internal(cause)),
    };
    state
        .create()
        .and_then(|()| state.note_turned_back(job.leader, now()))
        .inspect_err(|cause| tracing::error!("{cause}"))
        .ok();
    // Otherwise a job that may not be requeued is cancelled. It has not begun, so running it later is no repeat.
    for setting in ["Requeue=1".to_owned(), format!("Comment={reason}")] {
        slurm::run("scontrol", ["update", &job_id, &setting])
            .await
            .inspect_err(|cause| tracing::warn!("{cause}"))
            .ok();
    }
    Err(Error::Conflict(format!("job {number} is turned back: {reason}")))
}
