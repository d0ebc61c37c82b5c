//! How much an import puts in one commit. Most of a commit's cost is for each account, so few commits are quickest, but
//! the centre's other writers wait for each.

use std::time::{Duration, Instant as Stopwatch};

use crate::store::db;
use crate::store::entities::account;
use crate::{CredentialKind, Result, Write};

const CHUNK_RUNS: usize = 2_000;
/// Chunks are this small while other writers keep coming, so that a scheduler waits only briefly.
pub(super) const YIELDING_CHUNK_RUNS: usize = 200;
/// How many commits stay small after another writer has had to wait.
const SMALL_COMMITS: usize = 300;
/// A scheduler that calls after a quiet spell waits for the posting of up to this many chunks.
const CHUNKS_BESIDE_SCHEDULER: usize = 20;
/// With no scheduler, memory limits a commit's chunks and totals. Its time is limited so that progress shows.
const MAX_CHUNKS: usize = 250;
const MAX_TOTALS: usize = 250_000;
const MAX_TIME: Duration = Duration::from_secs(10);

pub(super) struct Pacing {
    has_scheduler: bool,
    small_commits: usize,
    began: Stopwatch,
    chunks: usize,
}

impl Pacing {
    pub(super) fn new() -> Self {
        Self { has_scheduler: true, small_commits: 2, began: Stopwatch::now(), chunks: 0 }
    }

    /// Begins a commit, and returns how many runs its chunks should have.
    pub(super) async fn begin(&mut self, write: &Write) -> Result<usize> {
        let has_scheduler = may_delay_a_scheduler(write).await?;
        let accounts = write.select::<account::Entity>().max::<i64>(account::Column::Id).await?;
        db::make_room_for_accounts(write.db(), accounts.unwrap_or_default()).await?;
        let small_commits = if has_scheduler { self.small_commits.saturating_sub(1) } else { 0 };
        *self = Self { has_scheduler, small_commits, ..Self::new() };
        Ok(if small_commits > 0 { YIELDING_CHUNK_RUNS } else { CHUNK_RUNS })
    }

    /// Notes that a chunk has been recorded, and says whether the commit takes another.
    pub(super) fn takes_more(&mut self, is_awaited: bool, totals: usize) -> bool {
        self.chunks += 1;
        if is_awaited {
            self.small_commits = SMALL_COMMITS;
        }
        let most = if self.has_scheduler { CHUNKS_BESIDE_SCHEDULER } else { MAX_CHUNKS };
        self.small_commits == 0
            && self.chunks < most
            && totals < MAX_TOTALS
            && self.began.elapsed() < MAX_TIME
    }
}

/// A scheduler that has a token may call at any moment, however long it has been silent.
async fn may_delay_a_scheduler(write: &Write) -> Result<bool> {
    let tokens = sql!(
        "SELECT 1 FROM credentials WHERE kind = ? AND expires_at > ?",
        CredentialKind::Scheduler,
        write.now
    );
    let own = (!write.db().locks_every_centre()).then(|| sql!("AND centre_id = ?", write.centre.id));
    tokens.then_some(own).then(sql!("LIMIT 1")).exists(write.db()).await
}
