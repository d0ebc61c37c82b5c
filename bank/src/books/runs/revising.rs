//! Changing runs that are stored. The ledger gets the differences as further entries.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::{AccountId, PersonId, Run, RunId, signed};
use bursar_macros::boxed;

use super::{ChargeChanges, Pricer, RollUps, Selection, StoredRun, Version, stored};
use crate::books::ledger;
use crate::directory::accounts::{self, Account};
use crate::store::db::Sql;
use crate::store::entities::person;
use crate::{Result, Write};

/// Reprices the runs that meet a condition on the columns of `runs`. Returns a phrase that says what changed.
#[boxed]
pub(crate) async fn reprice(write: &Write, condition: Sql) -> Result<(i64, ChargeChanges)> {
    reprice_selected(write, Selection::Matching(condition)).await
}

#[boxed]
pub(crate) async fn reprice_account(write: &Write, account: AccountId) -> Result<(i64, ChargeChanges)> {
    reprice_selected(write, Selection::OfAccount(account)).await
}

async fn reprice_selected(write: &Write, runs: Selection) -> Result<(i64, ChargeChanges)> {
    let mut revision = Revision::new(write);
    let changed = revision.edit(runs, |_| {}).await?;
    tracing::debug!(changed, "repriced runs");
    Ok((changed, revision.post("jobs were repriced").await?))
}

/// Moves the person's runs that wait on the unassigned account, and returns their number.
#[boxed]
pub(crate) async fn assign_unassigned(write: &Write, person: PersonId, account: &Account) -> Result<i64> {
    let Some(unassigned) = accounts::named(write, accounts::UNASSIGNED).await? else {
        return Ok(0);
    };
    let waiting = Selection::OfPersonOnAccount(person, unassigned.id);
    revise(write, waiting, "jobs moved to their user's default account", |run| run.account_id = account.id)
        .await
}

/// Gives one person's runs to another, and returns their number.
#[boxed]
pub(crate) async fn move_to_person(write: &Write, gone: PersonId, kept: PersonId) -> Result<i64> {
    revise(write, Selection::OfPerson(gone), "two people were merged", |run| run.person_id = kept).await
}

/// Moves all of an account's runs to another, and returns their number.
#[boxed]
pub(crate) async fn move_to_account(write: &Write, from: AccountId, to: AccountId) -> Result<i64> {
    revise(write, Selection::OfAccount(from), "an imported account was merged into a project", |run| {
        run.account_id = to
    })
    .await
}

async fn revise(write: &Write, runs: Selection, reason: &str, edit: impl Fn(&mut StoredRun)) -> Result<i64> {
    let mut revision = Revision::new(write);
    let changed = revision.edit(runs, edit).await?;
    revision.post(reason).await.map(|_| changed)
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

    /// Edits and reprices the selected runs, and returns how many that changed.
    pub(super) async fn edit(&mut self, runs: Selection, edit: impl Fn(&mut StoredRun)) -> Result<i64> {
        let (write, mut changed, mut last_id) = (self.write, 0, RunId(0));
        loop {
            let page = stored::page_after(write, &runs, last_id).await?;
            let Some(last) = page.last() else { return Ok(changed) };
            last_id = last.id;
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
            self.roll_ups.update_tallies(write).await?;
        }
    }

    /// Puts runs back to earlier versions, unless the scheduler has reported them since. Returns how many that changed.
    #[boxed]
    pub(crate) async fn restore(&mut self, all: &[Version]) -> Result<i64> {
        // Since then, a person may have been merged into another.
        let ids: Vec<PersonId> = all.iter().filter_map(|earlier| earlier.person).collect();
        let query = self.write.select::<person::Entity>().where_in(person::Column::Id, ids);
        let rows: Vec<(PersonId, Option<PersonId>)> =
            query.values([person::Column::Id, person::Column::MergedIntoId]).await?;
        let people: HashMap<PersonId, PersonId> =
            rows.into_iter().map(|(id, merged_into)| (id, merged_into.unwrap_or(id))).collect();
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
        self.edit(Selection::Ids(by_id.keys().copied().collect()), put_back).await
    }

    /// Deletes runs with their refunds, except those that the scheduler has reported. Returns how many it deleted.
    #[boxed]
    pub(crate) async fn remove(&mut self, runs: Vec<RunId>) -> Result<i64> {
        let runs = stored::from_logs(self.write, runs).await?;
        runs.iter().try_for_each(|run| self.roll_ups.remove(self.write.calendar(), run))?;
        ledger::touch(self.write, runs.iter().map(|run| run.account_id).collect::<BTreeSet<_>>()).await?;
        stored::delete(self.write, &runs.iter().map(|run| run.id).collect::<Vec<_>>()).await?;
        self.roll_ups.update_tallies(self.write).await?;
        Ok(signed(runs.len()))
    }

    /// Lists the accounts whose usage the revision has changed so far.
    pub(crate) fn accounts(&self) -> Result<Vec<AccountId>> {
        Ok(self.roll_ups.by_account()?.into_keys().map(|(account, _)| account).collect())
    }

    #[boxed]
    pub(crate) async fn post(self, reason: &str) -> Result<ChargeChanges> {
        let changes = ChargeChanges::of(self.write, self.roll_ups.by_account()?).await?;
        self.roll_ups.post(self.write, Default::default(), reason).await.map(|()| changes)
    }
}
