//! A dry run records each chunk and takes it back, so that it keeps no job waiting. This carries over what the next must know.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use bursar_domain::{Name, Reported};

use crate::runs::Tally;
use crate::{Result, Write, accounts, people};

#[derive(Default)]
pub(super) struct Preview {
    hasher: RandomState,
    runs: HashSet<u64>,
    users: HashMap<String, Name>,
    accounts: HashMap<String, Name>,
}

impl Preview {
    /// Creates the names that earlier chunks had, and drops the runs that they had. Those are counted as repeated.
    pub async fn catch_up(&mut self, write: &Write, reports: &mut Vec<Reported>) -> Result<Tally> {
        people::Pseudonyms::load(write).await?.apply(write, reports).await?;
        people::find_or_create(write, &self.users.values().collect::<Vec<_>>()).await?;
        accounts::find_or_create(write, &self.accounts.values().collect::<Vec<_>>()).await?;
        let key = |Reported { run, .. }: &Reported| {
            self.hasher.hash_one((&run.job_id, run.submitted_at.unwrap_or(run.started_at), run.attempt))
        };
        let repeated = reports.extract_if(.., |report| self.runs.contains(&key(report))).map(|_| 1).sum();
        self.runs.extend(reports.iter().map(key));
        self.users.extend(reports.iter().map(|report| (report.user.key(), report.user.clone())));
        self.accounts.extend(
            reports.iter().filter_map(|report| report.account.clone()).map(|name| (name.key(), name)),
        );
        Ok(Tally { repeated, ..Tally::default() })
    }
}
