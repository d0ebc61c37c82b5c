//! Batching of admission calls. Calls wait in a bounded queue; a writer takes all that are waiting and commits
//! once, and no call is answered before that commit.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bursar_domain::ClusterId;
use bursar_macros::use_case;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::{Call, Reply, check, decide};
use crate::directory::credentials;
use crate::store::secrets;
use crate::workflows::submissions::Submission;
use crate::{Bank, Caller, Error, Result, Who, Write};

const MAX_WAITING: usize = 1_024;
const MAX_IN_BATCH: usize = 512;
/// A check is made under the scheduler's own locks, and changes nothing. After this long, it is also tried in a read.
const CHECK_PATIENCE: Duration = Duration::from_millis(100);

type PendingCall = (Call, oneshot::Sender<Result<Option<Reply>>>);

/// A queue for each scheduler token that has called. The token is checked again with each batch,
/// which spares every call a query and still ends a revoked one at once.
#[derive(Clone)]
pub struct AdmissionQueue {
    bank: Bank,
    queues: Arc<Mutex<HashMap<String, SchedulerQueue>>>,
}

#[derive(Clone)]
pub struct SchedulerQueue {
    calls: mpsc::Sender<PendingCall>,
    writer: Arc<BatchWriter>,
}

impl AdmissionQueue {
    pub fn new(bank: Bank) -> Self {
        Self { bank, queues: Arc::default() }
    }

    /// Returns the token's queue, or `None` if it is not a scheduler's token.
    #[use_case]
    pub async fn queue_for(&self, token: &str) -> Result<Option<SchedulerQueue>> {
        let key = secrets::hash(token);
        if let Some(queue) = self.queues.lock().await.get(&key).filter(|queue| !queue.calls.is_closed()) {
            return Ok(Some(queue.clone()));
        }
        let Some((scheduler @ Caller { who: Who::Scheduler(cluster), .. }, _)) =
            credentials::bearer(&self.bank, token).await?
        else {
            return Ok(None);
        };
        let mut queues = self.queues.lock().await;
        queues.retain(|_, queue| !queue.calls.is_closed());
        let open = || {
            let (calls, receiver) = mpsc::channel(MAX_WAITING);
            let writer = Arc::new(BatchWriter {
                bank: self.bank.clone(),
                scheduler,
                cluster,
                token: token.to_owned(),
            });
            tokio::spawn(writer.clone().serve(receiver));
            SchedulerQueue { calls, writer }
        };
        Ok(Some(queues.entry(key).or_insert_with(open).clone()))
    }
}

impl SchedulerQueue {
    /// Returns `None` if the token has been revoked. A hold or settlement fails at once with [`Error::Busy`] if the queue
    /// is full.
    #[use_case]
    pub async fn call(&self, call: Call) -> Result<Option<Reply>> {
        let Call::Check(job, tasks) = call else { return self.enqueue(call).await };
        let unless_busy = |reply| Some(reply).filter(|reply| !matches!(reply, Err(Error::Busy)));
        // A check that a read has answered keeps its place until the lock is free, so checks get only half the places.
        let has_room = self.calls.capacity() > MAX_WAITING / 2;
        let in_turn = async { unless_busy(self.enqueue(Call::Check(job.clone(), tasks)).await) };
        let in_a_read = async {
            tokio::time::sleep(CHECK_PATIENCE).await;
            unless_busy(self.writer.check_without_lock(&job, tasks).await)
        };
        tokio::select! {
            Some(reply) = in_turn, if has_room => reply,
            Some(reply) = in_a_read => reply,
            else => Err(Error::Busy),
        }
    }

    async fn enqueue(&self, call: Call) -> Result<Option<Reply>> {
        let (reply_to, reply) = oneshot::channel();
        self.calls.try_send((call, reply_to)).map_err(|_| Error::Busy)?;
        reply.await.map_err(|_| Error::internal("the writer stopped before it answered"))?
    }
}

struct BatchWriter {
    bank: Bank,
    scheduler: Caller,
    cluster: ClusterId,
    token: String,
}

impl BatchWriter {
    async fn serve(self: Arc<Self>, mut queue: mpsc::Receiver<PendingCall>) {
        while let Some(first) = queue.recv().await {
            // Calls that arrive while the lock is awaited join this batch.
            let write = self.begin().await;
            let is_answered =
                |(call, sender): &PendingCall| matches!(call, Call::Check(..)) && sender.is_closed();
            let waiting = std::iter::from_fn(|| queue.try_recv().ok()).filter(|call| !is_answered(call));
            let waiting = waiting.take(MAX_IN_BATCH - 1);
            let (calls, senders): (Vec<Call>, Vec<_>) = std::iter::once(first).chain(waiting).unzip();
            tracing::debug!(
                cluster = self.cluster.0,
                calls = calls.len(),
                "deciding a batch of admission calls"
            );
            let replies = match self.commit(write, &calls).await {
                Ok(replies) => replies,
                // One call is at fault, and must not spoil the others.
                Err(Error::Invalid { .. }) if calls.len() > 1 => {
                    let mut replies = Vec::new();
                    for call in calls.chunks(1) {
                        replies.extend(
                            self.commit(self.begin().await, call)
                                .await
                                .unwrap_or_else(|error| vec![Err(error)]),
                        );
                    }
                    replies
                }
                Err(error) => vec![Err(error); calls.len()],
            };
            // A caller that has gone will repeat its call, which changes nothing.
            senders.into_iter().zip(replies).for_each(|(sender, reply)| drop(sender.send(reply)));
        }
    }

    async fn check_without_lock(&self, job: &Submission, tasks: i64) -> Result<Option<Reply>> {
        // Only the writer closes a few accounts without the rest of the centre.
        let read = self.bank.read_if_current(&self.scheduler).await?.map_err(|_| Error::Busy)?;
        match credentials::is_valid(&read, &self.token).await? {
            true => check(&read, self.cluster, job, tasks).await.map(Some),
            false => Ok(None),
        }
    }

    /// Returns `None` if the token has been revoked.
    async fn begin(&self) -> Result<Option<Write>> {
        let write = self.bank.write_unclosed(&self.scheduler).await?;
        Ok(credentials::is_valid(&write, &self.token).await?.then_some(write))
    }

    async fn commit(
        &self,
        write: Result<Option<Write>>,
        calls: &[Call],
    ) -> Result<Vec<Result<Option<Reply>>>> {
        let Some(write) = write? else {
            return Ok(vec![Ok(None); calls.len()]);
        };
        let replies = decide(&write, self.cluster, calls).await?;
        write.commit().await?;
        Ok(replies.into_iter().map(|reply| reply.map(Some)).collect())
    }
}
