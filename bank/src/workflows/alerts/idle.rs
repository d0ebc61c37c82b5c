//! Jobs that left the cores or GPUs idle that they were charged for.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::alerts::{Kind, Sign};
use bursar_domain::books::Wallet;
use bursar_domain::{AccountId, Instant, PersonId, Run, RunId};

use super::{About, Finding};
use crate::directory::accounts::{Account, Holder};
use crate::{Read, Result};

/// An idle job keeps its alert active for this long after its end.
const ACTIVE_SECONDS: i64 = 7 * Instant::DAY_SECONDS;

/// Each kind has the condition of its partial index, `runs_with_idle_gpus` or `runs_that_idled`, and the waste by which its
/// jobs are ranked.
const KINDS: [(Kind, &str, &str); 2] = [
    (
        Kind::IdleGpu,
        "(idle_gpus * elapsed_seconds >= 3600 OR (gpu_use_permille < 100 AND gpus * elapsed_seconds >= 36000))",
        "COALESCE(gpus * (1000 - gpu_use_permille), idle_gpus * 1000) * elapsed_seconds",
    ),
    (
        Kind::IdleJob,
        "cpu_seconds * 5 < cores * elapsed_seconds AND cores * elapsed_seconds >= 360000",
        "cores * elapsed_seconds - cpu_seconds",
    ),
];

#[derive(Debug, Clone, sea_orm::FromQueryResult)]
pub struct IdleJob {
    pub id: RunId,
    #[sea_orm(nested)]
    pub run: Run,
    account_id: AccountId,
    person_id: PersonId,
    username: String,
}

/// Returns a finding of each kind for each user and account that has such jobs.
pub(super) async fn findings(
    read: &Read,
    scope: &Scope,
    accounts: &[(Account, Wallet)],
    at: Instant,
) -> Result<Vec<Finding>> {
    let mut jobs: BTreeMap<(AccountId, PersonId, Kind), Vec<IdleJob>> = BTreeMap::new();
    for (kind, condition, waste) in KINDS {
        let query = format!(
            "SELECT r.*, p.username FROM runs r JOIN people p ON p.centre_id = r.centre_id AND p.id = r.person_id
             WHERE r.centre_id = ? AND ended_at > ? AND ended_at <= ? AND {condition}"
        );
        // `account_id + 0` keeps the planner from preferring another index.
        let query =
            sql!(query, read.centre.id, at.plus_seconds(-ACTIVE_SECONDS), at).within(scope, "account_id + 0");
        for job in query.then(sql!(format!("ORDER BY {waste} DESC, r.id"))).rows::<IdleJob>(read.db()).await?
        {
            jobs.entry((job.account_id, job.person_id, kind)).or_default().push(job);
        }
    }
    let accounts: HashMap<AccountId, &Account> = accounts
        .iter()
        .filter(|(account, _)| account.holder != Holder::Nobody)
        .map(|(account, _)| (account.id, account))
        .collect();
    let finding = |((account, person, kind), jobs): ((AccountId, PersonId, Kind), Vec<IdleJob>)| {
        let person = Some((person, jobs[0].username.clone()));
        let finding =
            Finding::new(kind, Sign::Active(0), Some(accounts.get(&account)?), About::IdleJobs(jobs));
        Some(Finding { person, ..finding })
    };
    Ok(jobs.into_iter().filter_map(finding).collect())
}
