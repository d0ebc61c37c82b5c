//! Taking an import back. A run goes only when nothing else has reported it.

mod rejoining;
mod restoring;

use std::collections::BTreeSet;

use bursar_domain::{AccountId, ImportId, Instant, RunId, counted, unsigned};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;
use serde::{Deserialize, Serialize};

use crate::books::runs::{self, ChargeChanges, Revision, RunRanges, Sweep, Trace, Version};
use crate::store::entities::{assignment, import, import_trace};
use crate::store::long_changes::{self, Kind, MAX_RUNS_AT_ONCE};
use crate::upkeep::removal;
use crate::workflows::imports;
use crate::{Change, Error, ImportState, Read, Result, Write};

const ACCOUNTS_AT_ONCE: usize = 20;

/// Removes the runs that only this import has reported, and puts back those that it changed. Imported
/// accounts that are left with nothing go too.
#[use_case]
pub async fn undo(write: &Write, number: &str) -> Result<ChargeChanges> {
    write.require_admin()?;
    long_changes::refuse_meanwhile(write).await?;
    let import = imports::find(write, number).await?;
    let refusal = match import.state {
        ImportState::Running => Some("is still running"),
        ImportState::Undone => Some("has been undone already"),
        _ => import.summary.is_dry_run.then_some("was a dry run"),
    };
    if let Some(refusal) = refusal {
        return Err(Error::Conflict(format!("import {number} {refusal}")));
    }
    let mut traces = Traces::load(write, import.id, None).await?;
    let reports = traces.reports();
    let assignments = write
        .select::<assignment::Entity>()
        .where_eq(assignment::Column::ImportId, import.id)
        .count()
        .await?;
    let runs = unsigned(reports.own.count().max(assignments));
    let is_in_steps = write.leaves_for_later(runs)?;
    // That import could come to rely on a run between two steps.
    if let Some(other) = imports::imports(write, None).await?.iter().find(|other| {
        runs > MAX_RUNS_AT_ONCE
            && other.state == ImportState::Running
            && other.cluster == import.cluster
            && !other.summary.is_dry_run
    }) {
        return Err(Error::Conflict(format!(
            "import {} is still running on that cluster. Try again when it has ended",
            other.id.0
        )));
    }
    let own_row = write.update::<import::Entity>().where_eq(import::Column::Id, import.id);
    own_row.set(import::Column::State, ImportState::Undone).run().await?;
    let versions = rejoining::what_is_left(write, &mut traces.own, &mut traces.others).await?;
    let mut undoing = Undoing {
        import: import.id,
        name: import.name,
        versions,
        traces: traces.with_runs_to_restore(write, import.id).await?,
        sweep: is_in_steps.then(|| Sweep::since(Instant::EARLIEST)),
        stage: Stage::Removing(RunId(0)),
        touched: BTreeSet::new(),
        removed: 0,
        restored: 0,
        charges: ChargeChanges::default(),
    };
    if is_in_steps {
        return long_changes::add(write, Kind::Undoing, &undoing).await.map(|_| ChargeChanges::default());
    }
    let mut revision = Revision::new(write);
    while undoing.revise(write, &mut revision, &reports, Portions::LARGE).await? {}
    let charges = undoing.post(revision).await?;
    undoing.conclude(write, &reports).await?;
    removal::remove_emptied_accounts(write, undoing.touched.into_iter().collect()).await.map(|()| charges)
}

/// The traces of an import, and those of its cluster's other imports.
struct Traces {
    own: Vec<Trace>,
    others: Vec<Trace>,
}

/// The runs that an import has reported, and those that the others have.
pub(crate) struct ReportedRuns {
    own: RunRanges,
    others: RunRanges,
}

impl Traces {
    /// If a trace is named, the import's other traces are left out.
    async fn load(read: &Read, import: ImportId, only: Option<i64>) -> Result<Self> {
        let of_cluster = sql!(
            "AND i.cluster_id = (SELECT cluster_id FROM imports WHERE centre_id = ? AND id = ?)",
            read.centre.id,
            import
        )
        .then_some(only.map(|trace| sql!("AND (t.id = ? OR t.import_id <> ?)", trace, import)));
        let (own, others) = runs::load_traces(read, Some(of_cluster))
            .await?
            .into_iter()
            .partition(|trace| trace.import == import);
        Ok(Self { own, others })
    }

    fn reports(&self) -> ReportedRuns {
        let union =
            |traces: &[Trace]| RunRanges::of(traces.iter().flat_map(|trace| trace.runs.0.clone()).collect());
        ReportedRuns { own: union(&self.own), others: union(&self.others) }
    }

    /// Lists the import's traces that changed a run, or have one that another import disagrees with.
    async fn with_runs_to_restore(&self, read: &Read, import: ImportId) -> Result<Vec<i64>> {
        let own = read.select::<import_trace::Entity>().where_eq(import_trace::Column::ImportId, import);
        let changing: Vec<i64> =
            own.filter(import_trace::Column::Earlier.ne("{}")).values([import_trace::Column::Id]).await?;
        let contested: BTreeSet<RunId> =
            self.others.iter().flat_map(|other| other.losers.keys().copied()).collect();
        let is_contested =
            |(first, last): &(i64, i64)| contested.range(RunId(*first)..=RunId(*last)).next().is_some();
        let due = self
            .own
            .iter()
            .filter(|trace| changing.contains(&trace.id) || trace.runs.0.iter().any(is_contested));
        Ok(due.map(|trace| trace.id).collect())
    }
}

/// How many things are taken at once.
#[derive(Clone, Copy)]
struct Portions {
    restored: usize,
    removed: usize,
    assignments: usize,
}

impl Portions {
    const LARGE: Self = Self { restored: 5_000, removed: 10_000, assignments: 5_000 };
    /// Runs that are put back may each be on another account. After a sweep, hardly any is left to remove.
    const SMALL: Self = Self { restored: 20, removed: 2_000, assignments: 200 };
}

/// How far an undoing has come.
#[derive(Serialize, Deserialize)]
pub(crate) struct Undoing {
    import: ImportId,
    name: String,
    /// These runs are put back first, then those of the traces, from the last.
    versions: Vec<Version>,
    traces: Vec<i64>,
    sweep: Option<Sweep>,
    stage: Stage,
    touched: BTreeSet<AccountId>,
    removed: i64,
    restored: i64,
    charges: ChargeChanges,
}

#[derive(Serialize, Deserialize)]
enum Stage {
    /// The runs after this one are still to be looked at. A run that changed accounts can have escaped the sweep.
    Removing(RunId),
    ForgettingAssignments,
    RemovingAccounts,
}

impl Undoing {
    /// No import runs meanwhile, so these stay as they are until the traces are deleted.
    #[boxed]
    pub(crate) async fn reports(&self, read: &Read) -> Result<ReportedRuns> {
        Traces::load(read, self.import, None).await.map(|traces| traces.reports())
    }

    /// Does a little more, and says whether that was the last.
    #[boxed]
    pub(crate) async fn advance(&mut self, write: &Write, reports: &ReportedRuns) -> Result<bool> {
        match self.stage {
            Stage::Removing(_) | Stage::ForgettingAssignments => {
                let mut revision = Revision::new(write);
                let has_more = self.revise(write, &mut revision, reports, Portions::SMALL).await?;
                self.post(revision).await?;
                if !has_more {
                    self.conclude(write, reports).await?;
                    self.stage = Stage::RemovingAccounts;
                }
            }
            Stage::RemovingAccounts => {
                let some = std::iter::from_fn(|| self.touched.pop_first()).take(ACCOUNTS_AT_ONCE).collect();
                removal::remove_emptied_accounts(write, some).await?;
                return Ok(self.touched.is_empty());
            }
        }
        Ok(false)
    }

    /// Changes some more runs, and says whether others may be left.
    async fn revise(
        &mut self,
        write: &Write,
        revision: &mut Revision<'_>,
        reports: &ReportedRuns,
        portions: Portions,
    ) -> Result<bool> {
        let is_alone = |run: &RunId| reports.own.contains(*run) && !reports.others.contains(*run);
        if !self.versions.is_empty() {
            let some = self.versions.split_off(self.versions.len().saturating_sub(portions.restored));
            self.restored += revision.restore(&some).await?;
        } else if let Some(id) = self.traces.pop() {
            let Traces { own, mut others } = Traces::load(write, self.import, Some(id)).await?;
            if let Some(trace) = own.first() {
                self.versions = restoring::what_stands_without(write, trace, &mut others).await?;
                self.versions.sort_by_key(|version| version.account);
            }
        } else if let Some(sweep) = &mut self.sweep {
            match sweep.next(write).await? {
                Some(runs) => {
                    self.removed += revision.remove(runs.into_iter().filter(is_alone).collect()).await?
                }
                None => self.sweep = None,
            }
        } else if let Stage::Removing(after) = self.stage {
            let runs = Vec::from_iter(reports.own.runs_after(after).filter(is_alone).take(portions.removed));
            self.stage = runs.last().map_or(Stage::ForgettingAssignments, |last| Stage::Removing(*last));
            self.removed += revision.remove(runs).await?;
        } else {
            let Some(changed) =
                runs::forget_assignments(write, self.import, revision, portions.assignments).await?
            else {
                return Ok(false);
            };
            self.restored += changed;
        }
        Ok(true)
    }

    async fn post(&mut self, revision: Revision<'_>) -> Result<ChargeChanges> {
        self.touched.extend(revision.accounts()?);
        let charges = revision.post(&format!("import of {} undone", self.name)).await?;
        self.charges.add(charges.clone(), false).map(|()| charges)
    }

    async fn conclude(&self, write: &Write, reports: &ReportedRuns) -> Result<()> {
        write
            .delete::<import_trace::Entity>()
            .where_eq(import_trace::Column::ImportId, self.import)
            .run()
            .await?;
        let mut change = Change::event("import", format!("{} of {}", self.import.0, self.name), "undone");
        change.note(format!("{} removed", counted(self.removed, "job")));
        if self.restored > 0 {
            change.note(format!("{} put back to their earlier figures", counted(self.restored, "job")));
        }
        self.charges.in_brief().into_iter().for_each(|total| change.note(total));
        let staying = reports.own.count() - self.removed;
        if staying > 0 {
            change.note(format!(
                "{} kept, as another import or the scheduler reported them too",
                counted(staying, "job")
            ));
        }
        write.record(change);
        Ok(())
    }
}
