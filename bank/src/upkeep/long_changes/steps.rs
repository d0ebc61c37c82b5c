//! Taking the steps of long changes. Each step reads its progress under the lock, so any process can take the next one.

use std::time::{Duration, Instant as Stopwatch};

use bursar_macros::{boxed, use_case};

use crate::store::long_changes::{self, Kind, LongChange, Pace};
use crate::upkeep::centre_file::{Applying, CentreFile};
use crate::upkeep::undo::{ReportedRuns, Undoing};
use crate::workflows::rates::Repricing;
use crate::{Bank, Caller, Change, Error, Result, Who, Write};

/// A step begins nothing new after this long.
const STEP: Duration = Duration::from_millis(25);
/// A change that takes no step for this long has lost its process.
const SILENCE: Duration = Duration::from_secs(2);

/// Finishes the changes whose process has stopped, and leaves alone those that are under way. Says whether any are.
#[use_case]
pub async fn resume(bank: &Bank, centre: &str) -> Result<bool> {
    let Some(before) = latest(bank, centre).await? else { return Ok(false) };
    tokio::time::sleep(SILENCE).await;
    match latest(bank, centre).await? {
        Some(change) if change == before => {
            tracing::info!(centre, "going on with a change that was interrupted");
            finish(bank, centre, 0).await.map(|_| false)
        }
        change => Ok(change.is_some()),
    }
}

async fn latest(bank: &Bank, centre: &str) -> Result<Option<LongChange>> {
    long_changes::latest(&bank.read(&Caller::new(centre, Who::Bursar)).await?).await
}

/// Takes all the steps of the change with this id, and of any later one. Says whether it took that change's last step,
/// which another process may have.
#[boxed]
pub(super) async fn finish(bank: &Bank, centre: &str, first_id: i64) -> Result<bool> {
    loop {
        match finish_latest(bank, centre, first_id).await {
            Ok(Stop::Ended(id)) if id == first_id => return Ok(true),
            Ok(Stop::NoneLeft) => return Ok(false),
            Ok(_) => {}
            // The change has been accepted, so it waits for its turn however busy the centre is.
            Err(Error::Busy) => tokio::time::sleep(STEP).await,
            Err(error) => return Err(error),
        }
    }
}

enum Stop {
    Ended(i64),
    /// The change is no longer the latest.
    Overtaken,
    NoneLeft,
}

/// What a change's steps share, which is too large to read for each.
enum Worker {
    Repricing,
    Undoing(ReportedRuns),
    Applying(Box<CentreFile>),
}

/// Takes the steps of the latest change until it ends or another is begun.
async fn finish_latest(bank: &Bank, centre: &str, first_id: i64) -> Result<Stop> {
    let read = bank.read(&Caller::new(centre, Who::Bursar)).await?;
    let Some(first) = long_changes::latest(&read).await?.filter(|change| change.id >= first_id) else {
        return Ok(Stop::NoneLeft);
    };
    let worker = match first.kind {
        Kind::Repricing => Worker::Repricing,
        Kind::Undoing => Worker::Undoing(first.progress::<Undoing>()?.reports(&read).await?),
        Kind::Applying => Worker::Applying(CentreFile::stored(&read, first.id).await?.into()),
    };
    drop(read);
    let caller = Caller::new(centre, first.who());
    loop {
        let mut write = bank.write(&caller).await?;
        let Some(change) = long_changes::latest(&write).await?.filter(|change| change.id == first.id) else {
            return Ok(Stop::Overtaken);
        };
        match (worker.step(&mut write, &change).await, &worker) {
            (Ok(true), _) => return write.commit().await.map(|()| Stop::Ended(change.id)),
            (Ok(false), _) => write.commit().await?,
            (
                Err(refusal @ (Error::Invalid { .. } | Error::NotFound(_) | Error::Conflict(_))),
                Worker::Applying(file),
            ) => {
                drop(write);
                after_refusal(bank.write(&caller).await?, &change, file, refusal).await?;
            }
            (Err(error), _) => return Err(error),
        }
    }
}

/// The rehearsal passed, so either the file's parts cannot stand apart, or someone has changed the centre since.
async fn after_refusal(write: Write, change: &LongChange, file: &CentreFile, refusal: Error) -> Result<()> {
    if long_changes::latest(&write).await?.as_ref() != Some(change) {
        return Ok(());
    }
    let progress: Applying = change.progress()?;
    if let Some(progress) = progress.in_one_piece() {
        change.note(&write, &progress).await?;
        return write.commit().await;
    }
    progress.give_up(&write, file).await?;
    let message =
        format!("the centre file was applied only in part, because the centre changed meanwhile: {refusal}");
    write.record(Change::event("centre", &write.centre.slug, &message));
    change.end(&write).await?;
    write.commit().await?;
    Err(Error::Conflict(format!("{message}. Correct the file, and apply it again")))
}

/// How far a change has come, with what its steps share.
enum Progress<'a> {
    Repricing(Repricing),
    Undoing(Undoing, &'a ReportedRuns),
    Applying(Applying, &'a CentreFile),
}

impl Worker {
    /// Says whether the step was the last.
    async fn step(&self, write: &mut Write, change: &LongChange) -> Result<bool> {
        let began = Stopwatch::now();
        write.pace = Pace::InSteps;
        let mut progress = match self {
            Self::Repricing => Progress::Repricing(change.progress()?),
            Self::Undoing(reports) => Progress::Undoing(change.progress()?, reports),
            Self::Applying(file) => Progress::Applying(change.progress()?, file),
        };
        loop {
            let (is_done, must_pause) = match &mut progress {
                Progress::Repricing(own) => (own.advance(write).await?, false),
                Progress::Undoing(own, reports) => (own.advance(write, reports).await?, false),
                Progress::Applying(own, file) => {
                    (own.advance(write, file).await?, own.must_pause(write, change.id).await?)
                }
            };
            if is_done {
                return change.end(write).await.map(|()| true);
            } else if must_pause || began.elapsed() > STEP {
                break;
            }
        }
        match &progress {
            Progress::Repricing(own) => change.note(write, own).await?,
            Progress::Undoing(own, _) => change.note(write, own).await?,
            Progress::Applying(own, _) => change.note(write, own).await?,
        }
        Ok(false)
    }
}
