//! What a dry run carries from one chunk to the next. It records each chunk and rolls it back, so that it keeps no
//! job waiting.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use bursar_domain::{Instant, Name, Reported};
use bursar_joblog::Assignment;
use bursar_macros::boxed;

use crate::books::runs::{Assignments, RecordCounts};
use crate::directory::{accounts, people};
use crate::{Result, Write};

#[derive(Default)]
pub(super) struct Preview {
    hasher: RandomState,
    /// Each run's hash maps to the start and end of its record that was counted last.
    runs: HashMap<u64, (Instant, Instant)>,
    assignments: Assignments,
    users: HashMap<String, Name>,
    accounts: HashMap<String, Name>,
}

impl Preview {
    /// Adds to a chunk's assignments those that earlier chunks had for its jobs.
    pub(super) fn carry_over(&mut self, assignments: &mut Vec<Assignment>, reports: &[Reported]) {
        let own = assignments.clone();
        assignments
            .extend(reports.iter().flat_map(|report| self.assignments.of_job(&report.run.job_id)).cloned());
        self.assignments.add(own);
    }

    /// Creates the names that earlier chunks had, and drops the runs that they had. Those are counted as repeated.
    #[boxed]
    pub(super) async fn catch_up(
        &mut self,
        write: &Write,
        reports: &mut Vec<Reported>,
    ) -> Result<RecordCounts> {
        people::Pseudonyms::apply(write, reports).await?;
        people::find_or_create(write, &self.users.values().collect::<Vec<_>>()).await?;
        accounts::find_or_create(write, &self.accounts.values().collect::<Vec<_>>()).await?;
        let key = |Reported { run, .. }: &Reported| {
            self.hasher.hash_one((&run.job_id, run.submitted_at.unwrap_or(run.started_at), run.attempt))
        };
        // A record of another time is a further piece of the run, and adds to its charge.
        let is_repeated = |report: &mut Reported| {
            let own = (report.run.started_at, report.run.ended_at);
            self.runs
                .get(&key(report))
                .is_some_and(|known| *known == own || (own.0 < known.1 && known.0 < own.1))
        };
        let repeated = reports.extract_if(.., is_repeated).map(|_| 1).sum();
        self.runs
            .extend(reports.iter().map(|report| (key(report), (report.run.started_at, report.run.ended_at))));
        self.users.extend(reports.iter().map(|report| (report.user.key(), report.user.clone())));
        self.accounts.extend(
            reports.iter().filter_map(|report| report.account.clone()).map(|name| (name.key(), name)),
        );
        Ok(RecordCounts { repeated, ..RecordCounts::default() })
    }
}
