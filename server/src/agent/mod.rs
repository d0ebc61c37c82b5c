//! `bursar agent`. With a cluster's token it keeps Slurm in step and answers its submit hook; with a login token it answers
//! the users' commands.

mod associations;
mod checks;
mod config;
mod cycle;
mod gpus;
mod holding;
mod note;
mod ondemand;
mod order;
mod plan;
mod prolog;
mod queue;
mod report;
mod reserving;
mod settling;
mod site;
mod sizes;
mod slurm;
mod socket;
mod squeue;
mod state;

use std::time::Duration;

use bursar_bank::{Error, Result};
use nix::unistd::{Uid, User};

use crate::cli::Agent;
use crate::commands::print_line;
use crate::commands::serve::told_to_stop;
use config::Config;
pub use config::DEFAULT_SOCKET;
use cycle::Cycle;

use crate::terminal;
pub use prolog::prolog;

/// What the agent needs of the answer to a check or a hold.
#[derive(serde::Deserialize)]
struct Verdict {
    decision: String,
    reason: String,
    warning: bool,
    cost: std::collections::BTreeMap<String, f64>,
    shortfall: std::collections::BTreeMap<String, f64>,
    #[serde(default)]
    awaits_terms: bool,
}

impl Verdict {
    fn lets_run(&self) -> bool {
        self.decision == "run"
    }
}

/// One job that fails holds up no other. When many do, Bursar is away.
#[derive(Default)]
struct Failures(Vec<Error>);

impl Failures {
    fn note(&mut self, cause: Error) -> Result<()> {
        const MOST: usize = 32;
        if self.0.len() == MOST {
            return Err(cause);
        }
        self.0.push(cause);
        Ok(())
    }

    fn outcome(mut self) -> Result<()> {
        self.0.pop().map_or(Ok(()), Err)
    }
}

pub async fn run(Agent { file, dry_run, check }: Agent) -> Result<()> {
    let config = Config::read(&file.config)?;
    let cycle = config.scheduler()?.map(|remote| Cycle::new(remote, &config.state_folder));
    if check {
        let cycle =
            cycle.ok_or_else(|| Error::in_field("token_file", "the check needs the cluster's token"))?;
        return checks::print(&cycle.check().await?);
    } else if dry_run {
        let cycle =
            cycle.ok_or_else(|| Error::in_field("token_file", "a dry run needs the cluster's token"))?;
        let steps = cycle.preview().await?;
        terminal::remark(format!(
            "This is a dry run: nothing is changed in Slurm. It has {} to make.",
            bursar_domain::counted(steps.len().try_into().unwrap_or_default(), "change")
        ));
        return steps.iter().try_for_each(print_line);
    }
    let in_step = async {
        let Some(mut cycle) = cycle else { return std::future::pending().await };
        loop {
            cycle.run().await;
            tokio::time::sleep(Duration::from_secs(config.interval_seconds.get())).await;
        }
    };
    tokio::select! {
        outcome = socket::serve(&config) => outcome,
        () = in_step => Ok(()),
        outcome = ondemand::keep_current(&config) => outcome,
        () = told_to_stop() => Ok(()),
    }
}

pub fn username_of(uid: u32) -> Option<String> {
    Some(User::from_uid(Uid::from_raw(uid)).ok()??.name)
}

fn now() -> bursar_domain::Instant {
    crate::settings::wall_clock()()
}
