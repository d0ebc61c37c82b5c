//! Earlier and rival versions of a run, which an import keeps so that it can be undone.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::{AccountId, Calendar, PersonId, Run, RunId};
use bursar_macros::boxed;

use super::pieces::{self, Piece};
use super::{StoredRun, stored};
use crate::{Result, Write};

/// What a run has been, or what a report would have made it.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Version {
    pub id: RunId,
    /// The run without its job's name, which anonymising would not find here.
    pub run: Run,
    pub(super) log_offset_seconds: Option<i64>,
    pub(super) is_from_calls: bool,
    /// The account, and whether a record named it. `None` leaves the run's account as it is, as it does for `person`.
    pub account: Option<(AccountId, bool)>,
    pub(super) person: Option<PersonId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) pieces: Vec<Piece>,
}

/// What one import has said of a run that came in pieces.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct PieceRecord {
    pub version: Version,
    pub replaces: bool,
}

/// Loads the present versions of those of the runs that the scheduler has not reported itself.
#[boxed]
pub(crate) async fn versions_from_logs(
    write: &Write,
    runs: BTreeSet<RunId>,
) -> Result<BTreeMap<RunId, Version>> {
    let runs = stored::from_logs(write, Vec::from_iter(runs)).await?;
    Ok(runs.iter().map(|stored| (stored.id, Version::of(stored))).collect())
}

impl Version {
    pub(super) fn of(stored: &StoredRun) -> Self {
        Self {
            id: stored.id,
            run: Run { job_name: None, ..stored.run.clone() },
            log_offset_seconds: stored.log_offset_seconds,
            is_from_calls: stored.is_from_calls,
            account: stored.is_account_named.then_some((stored.account_id, true)),
            person: Some(stored.person_id),
            pieces: stored.pieces.clone(),
        }
    }

    /// Takes in a later record, as importing it did.
    pub(crate) fn take(
        &mut self,
        PieceRecord { version: next, replaces }: &PieceRecord,
        calendar: &Calendar,
    ) {
        let joined = pieces::join(&mut self.run, &mut self.pieces, &next.run, *replaces, calendar);
        let wins = joined.unwrap_or_else(|| *replaces || next.run.supersedes(&self.run, calendar));
        if joined.is_none() && wins {
            (self.run, self.pieces) = (next.run.clone().completed_from(&self.run), Vec::new());
        }
        if wins {
            (self.account, self.person) = (next.account.or(self.account), next.person.or(self.person));
            self.log_offset_seconds = next.log_offset_seconds;
        }
    }

    /// The version that would undo a change, or `None` if nothing has changed.
    pub(super) fn before(before: &StoredRun, after: &StoredRun) -> Option<Self> {
        let account = |stored: &StoredRun| (stored.account_id, stored.is_account_named);
        (before != after).then(|| Self {
            account: Some(account(before)).filter(|own| *own != account(after)),
            person: Some(before.person_id).filter(|own| *own != after.person_id),
            ..Self::of(before)
        })
    }

    /// Fills in the account and person from a later version, where this one left them alone.
    pub(crate) fn under(self, later: Option<&Self>) -> Self {
        Self {
            account: self.account.or(later.and_then(|later| later.account)),
            person: self.person.or(later.and_then(|later| later.person)),
            ..self
        }
    }
}
