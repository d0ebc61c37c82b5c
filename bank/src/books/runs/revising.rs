//! Changing runs that are stored. The ledger gets the differences as further entries.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::{AccountId, Calendar, PersonId, Run, RunId};
use bursar_macros::boxed;

use super::pieces::{self, Piece};
use super::{ChargeChanges, Pricer, RollUps, StoredRun, stored};
use crate::books::ledger;
use crate::directory::accounts::{self, Account};
use crate::store::db::Sql;
use crate::{Result, Write};

/// Prices again the runs that meet a condition. Says what that came to, if anything.
#[boxed]
pub(crate) async fn reprice(write: &Write, condition: Sql) -> Result<String> {
    let mut revision = Revision::new(write);
    let count = bursar_domain::counted(revision.edit(condition, |_| {}).await?, "run");
    Ok(format!("{count} repriced{}", revision.post("runs were priced again").await?.in_brief()))
}

/// Moves the person's runs that wait on the unassigned account, and returns their number.
#[boxed]
pub(crate) async fn assign_unassigned(write: &Write, person: PersonId, account: &Account) -> Result<i64> {
    let Some(unassigned) = accounts::named(write, accounts::UNASSIGNED).await? else {
        return Ok(0);
    };
    let waiting = sql!("AND account_id = ? AND person_id = ?", unassigned.id, person);
    revise(write, waiting, "runs moved to their user's default account", |run| run.account_id = account.id)
        .await
}

/// Returns the number of runs.
#[boxed]
pub(crate) async fn give_to(write: &Write, gone: PersonId, kept: PersonId) -> Result<i64> {
    revise(write, sql!("AND person_id = ?", gone), "two people were merged", |run| run.person_id = kept).await
}

/// Returns the number of runs.
#[boxed]
pub(crate) async fn move_all(write: &Write, from: AccountId, to: AccountId) -> Result<i64> {
    revise(write, sql!("AND account_id = ?", from), "an imported account was folded in", |run| {
        run.account_id = to
    })
    .await
}

async fn revise(write: &Write, condition: Sql, reason: &str, edit: impl Fn(&mut StoredRun)) -> Result<i64> {
    let mut revision = Revision::new(write);
    let changed = revision.edit(condition, edit).await?;
    revision.post(reason).await.map(|_| changed)
}

/// What a run has been, or what a report would have made it.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Version {
    pub id: RunId,
    /// With no name, which anonymising would not find here.
    pub run: Run,
    pub(super) log_offset_seconds: Option<i64>,
    pub(super) is_from_calls: bool,
    /// With whether a record named it. `None` leaves it as it is, as for the person.
    pub account: Option<(AccountId, bool)>,
    pub(super) person: Option<PersonId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) pieces: Vec<Piece>,
}

/// What one import has said of a run that came in pieces.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Record {
    pub version: Version,
    pub replaces: bool,
}

/// How those of the runs stand that the scheduler has not reported itself.
#[boxed]
pub(crate) async fn versions_from_logs(
    write: &Write,
    runs: BTreeSet<RunId>,
) -> Result<BTreeMap<RunId, Version>> {
    let runs = stored::load(write, sql!("AND id IN ? AND NOT is_from_calls", Sql::ids(runs))).await?;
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
    pub(crate) fn take(&mut self, Record { version: next, replaces }: &Record, calendar: &Calendar) {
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

    /// `None` if nothing has changed.
    pub(super) fn before(before: &StoredRun, after: &StoredRun) -> Option<Self> {
        let account = |stored: &StoredRun| (stored.account_id, stored.is_account_named);
        (before != after).then(|| Self {
            account: Some(account(before)).filter(|own| *own != account(after)),
            person: Some(before.person_id).filter(|own| *own != after.person_id),
            ..Self::of(before)
        })
    }

    /// What a later change left alone was still as that one found it.
    pub(crate) fn under(self, later: Option<&Self>) -> Self {
        Self {
            account: self.account.or(later.and_then(|later| later.account)),
            person: self.person.or(later.and_then(|later| later.person)),
            ..self
        }
    }
}

/// Any number of changes, which are posted together.
pub(crate) struct Revision<'a> {
    pub(super) write: &'a Write,
    pub(super) roll_ups: RollUps,
}

impl<'a> Revision<'a> {
    pub(crate) fn new(write: &'a Write) -> Self {
        Self { write, roll_ups: RollUps::default() }
    }

    /// Returns how many it changed.
    pub(super) async fn edit(&mut self, condition: Sql, edit: impl Fn(&mut StoredRun)) -> Result<i64> {
        let (write, mut changed, mut last_id) = (self.write, 0, 0);
        loop {
            let page = stored::load(
                write,
                condition.clone().then(sql!("AND id > ? ORDER BY id LIMIT 10000", last_id)),
            )
            .await?;
            let Some(last) = page.last() else { return Ok(changed) };
            last_id = last.id.0;
            let mut revised = page.clone();
            revised.iter_mut().for_each(&edit);
            let pricer = Pricer::for_runs(write, &revised).await?;
            let (mut outdated, mut touched) = (Vec::new(), BTreeSet::new());
            for (before, mut after) in page.into_iter().zip(revised) {
                pricer.price(&mut after)?;
                if before != after {
                    self.roll_ups.remove(write.calendar(), &before)?;
                    self.roll_ups.add(write.calendar(), &after)?;
                    touched.extend([before.account_id, after.account_id]);
                    outdated.push(after);
                    changed += 1;
                }
            }
            ledger::touch(write, touched).await?;
            stored::save(write, Vec::new(), outdated).await?;
        }
    }

    /// Except those that the scheduler has reported since. Returns how many it changed.
    pub(crate) async fn restore(&mut self, all: &[Version]) -> Result<i64> {
        let (centre, db) = (self.write.centre.id, self.write.db());
        // Since then, a person may have been merged into another.
        let people = Sql::ids(all.iter().filter_map(|earlier| earlier.person));
        let people = sql!(
            "SELECT id, COALESCE(merged_into_id, id) FROM people WHERE centre_id = ? AND id IN ?",
            centre,
            people
        );
        let people: HashMap<PersonId, PersonId> = people.values(db).await?.into_iter().collect();
        let by_id: HashMap<RunId, &Version> = all.iter().map(|earlier| (earlier.id, earlier)).collect();
        let put_back = |stored: &mut StoredRun| {
            let earlier = by_id[&stored.id];
            if !stored.is_from_calls || (earlier.is_from_calls && stored.log_offset_seconds.is_some()) {
                stored.run = Run { job_name: stored.run.job_name.take(), ..earlier.run.clone() };
                (stored.log_offset_seconds, stored.pieces) =
                    (earlier.log_offset_seconds, earlier.pieces.clone());
                stored.person_id = earlier
                    .person
                    .and_then(|person| people.get(&person).copied())
                    .unwrap_or(stored.person_id);
                if let Some(account) = earlier.account {
                    (stored.account_id, stored.is_account_named) = account;
                }
            }
        };
        self.edit(sql!("AND id IN ?", Sql::ids(by_id.keys().copied())), put_back).await
    }

    /// With their refunds, except those that the scheduler has reported. Returns how many that is.
    pub(crate) async fn remove(&mut self, runs: Vec<RunId>) -> Result<i64> {
        let runs =
            stored::load(self.write, sql!("AND id IN ? AND NOT is_from_calls", Sql::ids(runs))).await?;
        runs.iter().try_for_each(|run| self.roll_ups.remove(self.write.calendar(), run))?;
        ledger::touch(self.write, runs.iter().map(|run| run.account_id).collect::<BTreeSet<_>>()).await?;
        stored::delete(self.write, &runs.iter().map(|run| run.id).collect::<Vec<_>>()).await?;
        Ok(runs.len().try_into().unwrap_or(i64::MAX))
    }

    /// Those whose usage it has changed so far.
    pub(crate) fn accounts(&self) -> Result<Vec<AccountId>> {
        Ok(self.roll_ups.by_account()?.into_keys().map(|(account, _)| account).collect())
    }

    pub(crate) async fn post(self, reason: &str) -> Result<ChargeChanges> {
        let shift = ChargeChanges::of(self.write, self.roll_ups.by_account()?).await?;
        self.roll_ups.post(self.write, Default::default(), reason).await.map(|()| shift)
    }
}
