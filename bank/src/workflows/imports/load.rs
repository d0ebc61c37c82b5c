//! Running an import. Chunks are recorded while one thread reads ahead.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bursar_domain::{ImportId, Name, Reported};
use bursar_joblog::{Assignment, Content, Log};
use bursar_macros::use_case;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::Plan;
use super::pacing::{Pacing, YIELDING_CHUNK_RUNS};
use super::set_aside::{self, SetAside};
use super::summary::{LogFindings, Summary};
use crate::books::packs::{self, FreshPacks};
use crate::books::runs::{self, ChargeChanges, Recorder, RunOrigin};
use crate::store::db::{self, to_json};
use crate::store::entities::import;
use crate::store::long_changes::{self, Kind, MAX_RUNS_AT_ONCE};
use crate::{Bank, Caller, Change, Error, ImportState, Result, Who, Write};

const DRY_RUN_CHUNK_RUNS: usize = 10_000;
/// A pipe may be slow. If a chunk takes longer than this to arrive, those before it are committed.
const READING_PATIENCE: Duration = Duration::from_millis(20);

pub trait Watcher: Send + Sync + 'static {
    /// How much of the logs has been read.
    fn percent(&self) -> i64;

    /// Receives a warning for every faulty row, whereas a [`Summary`] only counts them.
    fn warn(&self, _warning: &str) {}
}

/// An import that is running.
pub struct Load {
    bank: Bank,
    caller: Caller,
    plan: Plan,
    row: import::Model,
    is_listed: bool,
    summary: Summary,
    /// The number of runs that the reader is to put in each chunk.
    chunk_runs: Arc<AtomicUsize>,
}

#[derive(Default)]
struct Chunk {
    log_name: String,
    reports: Vec<Reported>,
    assignments: Vec<Assignment>,
    set_aside: Vec<SetAside>,
    /// The findings cover all the chunks so far, not only this one.
    reading: LogFindings,
    percent: i64,
}

impl Load {
    /// A dry run is listed only if `lists_dry_run`, for a page that is to follow it.
    #[use_case]
    pub async fn begin(
        bank: &Bank,
        caller: &Caller,
        plan: Plan,
        name: &str,
        lists_dry_run: bool,
    ) -> Result<Self> {
        let (write, is_listed) = (bank.write(caller).await?, lists_dry_run || !plan.is_dry_run);
        let summary = Summary {
            is_dry_run: plan.is_dry_run,
            zone: plan.cluster.log_calendar.zone_name().into(),
            ..Summary::default()
        };
        let row = import::Model {
            centre_id: write.centre.id,
            id: ImportId(write.next_id::<import::Entity>().await?),
            cluster_id: plan.cluster.id,
            name: name.to_owned(),
            state: ImportState::Running,
            started_at: write.now,
            updated_at: write.now,
            percent: 0,
            summary: to_json(&summary)?,
            problem: None,
        };
        if !plan.is_dry_run {
            long_changes::refuse_during(&write, Kind::Undoing).await?;
            write.record(Change::event("cluster", &plan.cluster.name, format!("import of {name}")));
        }
        let chunk_runs =
            Arc::new(if plan.is_dry_run { DRY_RUN_CHUNK_RUNS } else { YIELDING_CHUNK_RUNS }.into());
        let load =
            Self { bank: bank.clone(), caller: caller.clone(), plan, row, is_listed, summary, chunk_runs };
        load.save(write, &load.summary).await.map(|()| load)
    }

    pub fn id(&self) -> ImportId {
        self.row.id
    }

    /// The logs come with their names. What was loaded before a failure stays, and is in the summary.
    #[use_case]
    pub async fn run(
        mut self,
        logs: impl Iterator<Item = Result<(String, Log)>> + Send + 'static,
        watcher: Arc<dyn Watcher>,
    ) -> (Summary, Result<()>) {
        let (sender, chunks) = mpsc::channel(3);
        let (plan, chunk_runs) = (self.plan.clone(), self.chunk_runs.clone());
        let reading = tokio::task::spawn_blocking(move || read(logs, &plan, &chunk_runs, &*watcher, &sender));
        let recorded =
            if self.plan.is_dry_run { self.preview(chunks).await } else { self.record(chunks).await };
        let outcome = recorded.and(reading.await.map_err(Error::internal).flatten());
        if !self.plan.is_dry_run {
            leave_to_tick(packs::bring_up_to_date(&self.bank, &self.caller.centre).await);
        }
        let ended = self.end(&outcome).await;
        (self.summary, outcome.and(ended))
    }

    async fn preview(&mut self, mut chunks: mpsc::Receiver<Chunk>) -> Result<()> {
        let first = Vec::from_iter(chunks.recv().await.into_iter().chain(chunks.recv().await));
        // A rehearsal copies the table of runs, which a short log is not worth.
        let is_short = first.iter().map(|chunk| chunk.reports.len() + chunk.assignments.len()).sum::<usize>()
            <= MAX_RUNS_AT_ONCE;
        let (mut first, mut set_aside) = (first.into_iter(), Vec::new());
        let trial = if is_short {
            self.bank.write(&self.caller).await?
        } else {
            self.bank.rehearse(&self.caller).await?
        };
        loop {
            let next = if first.len() > 0 { first.next() } else { chunks.recv().await };
            let Some(chunk) = next else { break };
            let source = RunOrigin::Log { name: &chunk.log_name, replace: self.plan.replace };
            let mut recorder = Recorder::new(&trial, &self.plan.cluster, source);
            self.summary.tally += recorder.assign(self.row.id, chunk.assignments).await?;
            self.summary.note_unpriced(&trial, self.plan.cluster.id, &chunk.reports).await?;
            self.summary.tally += recorder.record(chunk.reports).await?.0;
            self.summary.charges.add(ChargeChanges::of(&trial, recorder.post().await?).await?, true)?;
            (self.summary.reading, self.row.percent) = (chunk.reading, chunk.percent.min(99));
            set_aside.extend(chunk.set_aside);
            if self.is_listed && !is_short {
                self.save(self.bank.write(&self.caller).await?, &self.summary).await?;
            }
        }
        drop(trial);
        if !self.is_listed {
            return Ok(());
        }
        let write = self.bank.write(&self.caller).await?;
        set_aside::keep(&write, self.row.id, set_aside).await?;
        self.save(write, &self.summary).await
    }

    async fn record(&mut self, mut chunks: mpsc::Receiver<Chunk>) -> Result<()> {
        let (mut next, mut pacing, mut packs) = (chunks.recv().await, Pacing::new(), FreshPacks::default());
        while let Some(first) = &next {
            let (write, name) = (self.bank.write(&self.caller).await?, first.log_name.clone());
            // An undoing must know all that has been reported, and may have begun while this import was silent.
            long_changes::refuse_during(&write, Kind::Undoing).await?;
            self.chunk_runs.store(pacing.begin(&write).await?, Relaxed);
            let source = RunOrigin::Log { name: &name, replace: self.plan.replace };
            let mut recorder = Recorder::new(&write, &self.plan.cluster, source).packing_into(&mut packs);
            let mut summary = self.summary.clone();
            while let Some(chunk) = next.take_if(|chunk| chunk.log_name == name) {
                summary.tally += recorder.assign(self.row.id, chunk.assignments).await?;
                summary.note_unpriced(&write, self.plan.cluster.id, &chunk.reports).await?;
                let (tally, _, effect) = recorder.record(chunk.reports).await?;
                runs::save_trace(&write, self.row.id, &effect).await?;
                set_aside::keep(&write, self.row.id, chunk.set_aside).await?;
                summary.tally += tally;
                (summary.reading, self.row.percent) = (chunk.reading, chunk.percent.min(99));
                let is_awaited = self.bank.db.is_awaited(&self.caller.centre).await?;
                if pacing.takes_more(is_awaited, recorder.unposted_totals()) {
                    next = timeout(READING_PATIENCE, chunks.recv()).await.ok().flatten();
                }
            }
            summary.charges.add(ChargeChanges::of(&write, recorder.post().await?).await?, false)?;
            self.save(write, &summary).await?;
            self.summary = summary;
            if packs.is_full() {
                leave_to_tick(std::mem::take(&mut packs).store(&self.bank, &self.caller.centre).await);
            }
            if next.is_none() {
                next = chunks.recv().await;
            }
        }
        leave_to_tick(packs.store(&self.bank, &self.caller.centre).await);
        Ok(())
    }

    async fn end(&mut self, outcome: &Result<()>) -> Result<()> {
        (self.row.state, self.row.percent, self.row.problem) = match outcome {
            Ok(()) => (ImportState::Done, 100, None),
            Err(Error::Internal(_)) => (
                ImportState::Failed,
                self.row.percent,
                Some("this is a fault in Bursar, and the server's log has the cause".into()),
            ),
            Err(error) => (ImportState::Failed, self.row.percent, Some(error.to_string())),
        };
        let write = self.bank.write(&Caller::new(&self.caller.centre, Who::Bursar)).await?;
        db::make_room_for_accounts(write.db(), 0).await?;
        self.save(write, &self.summary).await
    }

    async fn save(&self, write: Write, summary: &Summary) -> Result<()> {
        if !self.is_listed {
            return Ok(());
        }
        // An import that has stalled looks interrupted, and may have been undone.
        let stored = write.select::<import::Entity>().where_eq(import::Column::Id, self.row.id);
        if stored.where_eq(import::Column::State, ImportState::Undone).exists().await? {
            return Err(Error::Conflict("the import has been undone meanwhile".into()));
        }
        write
            .save(import::Model { updated_at: write.now, summary: to_json(summary)?, ..self.row.clone() })
            .await?;
        write.commit().await?;
        tracing::debug!(
            import = self.row.id.0,
            state = %self.row.state,
            percent = self.row.percent,
            runs = summary.runs(),
            set_aside = summary.reading.set_aside,
            "committed a part of an import"
        );
        Ok(())
    }
}

/// The runs are whole without their packs. The task for statistics tries again, and reports a failure that lasts.
fn leave_to_tick(packing: Result<()>) {
    if let Err(cause) = packing {
        tracing::warn!("the statistics of an import are left to the next tick: {cause}");
    }
}

fn read(
    logs: impl Iterator<Item = Result<(String, Log)>>,
    plan: &Plan,
    chunk_runs: &AtomicUsize,
    watcher: &dyn Watcher,
    sender: &mpsc::Sender<Chunk>,
) -> Result<()> {
    let (cluster_key, mut chunk) = (Name::key_of(&plan.cluster.name), Chunk::default());
    let send = |chunk: &mut Chunk| {
        let next =
            Chunk { log_name: chunk.log_name.clone(), reading: chunk.reading.clone(), ..Chunk::default() };
        sender
            .blocking_send(Chunk { percent: watcher.percent(), ..std::mem::replace(chunk, next) })
            .map_err(Error::internal)
    };
    for log in logs {
        let (name, log) = log?;
        // The ledger keeps the name, and need not know where the file was.
        chunk.log_name = name.rsplit('/').next().unwrap_or_default().to_owned();
        chunk.reading.formats.insert(log.format_name().to_owned());
        for row in log {
            let row = row.map_err(|cause| Error::invalid(format!("{name}: {cause}")))?;
            if let Content::Bad(cause) = &row.content
                && chunk.reading.set_aside < set_aside::MAX_ROWS
            {
                let line = row.line.try_into().unwrap_or(i64::MAX);
                chunk.set_aside.push(SetAside {
                    file: chunk.log_name.clone(),
                    line,
                    cause: cause.to_string(),
                    content: row.text.clone(),
                });
            }
            if let Content::Assigned(assignment) = &row.content {
                chunk.assignments.push(assignment.clone());
            }
            chunk.reports.extend(
                chunk
                    .reading
                    .classify(row, &cluster_key, |warning| watcher.warn(&format!("{name}: {warning}"))),
            );
            if chunk.reports.len().max(chunk.assignments.len()) >= chunk_runs.load(Relaxed) {
                send(&mut chunk)?;
            }
        }
        // A dry run fills each chunk, so that its first shows whether the logs are short.
        if !plan.is_dry_run {
            send(&mut chunk)?;
        }
    }
    if plan.is_dry_run { send(&mut chunk) } else { Ok(()) }
}
