//! Calls wait in a bounded queue. A writer takes all that are waiting and commits once, and none
//! is answered before that.

use std::collections::HashMap;
use std::sync::Arc;

use bursar_domain::ClusterId;
use bursar_macros::use_case;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::{Call, Reply, decide};
use crate::directory::credentials;
use crate::store::secrets;
use crate::{Bank, Caller, Error, Result, Who, Write};

const MAX_WAITING: usize = 1_024;
const MAX_IN_BATCH: usize = 512;

type PendingCall = (Call, oneshot::Sender<Result<Option<Reply>>>);

/// A queue for each scheduler token that has called. The token is checked again with each batch,
/// which spares every call a query and still ends a revoked one at once.
#[derive(Clone)]
pub struct AdmissionQueue {
    bank: Bank,
    lines: Arc<Mutex<HashMap<String, SchedulerQueue>>>,
}

#[derive(Clone)]
pub struct SchedulerQueue(mpsc::Sender<PendingCall>);

impl AdmissionQueue {
    pub fn new(bank: Bank) -> Self {
        Self { bank, lines: Arc::default() }
    }

    /// `None` if it is not a scheduler's token.
    #[use_case]
    pub async fn line_for(&self, token: &str) -> Result<Option<SchedulerQueue>> {
        let key = secrets::hash(token);
        if let Some(line) = self.lines.lock().await.get(&key).filter(|line| !line.0.is_closed()) {
            return Ok(Some(line.clone()));
        }
        let Some((scheduler @ Caller { who: Who::Scheduler(cluster), .. }, _)) =
            credentials::bearer(&self.bank, token).await?
        else {
            return Ok(None);
        };
        let mut lines = self.lines.lock().await;
        lines.retain(|_, line| !line.0.is_closed());
        let open = || {
            let (sender, tickets) = mpsc::channel(MAX_WAITING);
            tokio::spawn(
                BatchWriter { bank: self.bank.clone(), scheduler, cluster, token: token.to_owned() }
                    .serve(tickets),
            );
            SchedulerQueue(sender)
        };
        Ok(Some(lines.entry(key).or_insert_with(open).clone()))
    }
}

impl SchedulerQueue {
    /// `None` if the token has been revoked. Answers at once that it is busy if the queue is full.
    #[use_case]
    pub async fn call(&self, call: Call) -> Result<Option<Reply>> {
        let (reply_to, reply) = oneshot::channel();
        self.0.try_send((call, reply_to)).map_err(|_| Error::Busy)?;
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
    async fn serve(self, mut queue: mpsc::Receiver<PendingCall>) {
        while let Some(first) = queue.recv().await {
            // Those that arrive while the lock is awaited join this batch.
            let write = self.begin().await;
            let waiting = std::iter::from_fn(|| queue.try_recv().ok()).take(MAX_IN_BATCH - 1);
            let (calls, senders): (Vec<Call>, Vec<_>) = std::iter::once(first).chain(waiting).unzip();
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

    /// `None` if the token has been revoked.
    async fn begin(&self) -> Result<Option<Write>> {
        let write = self.bank.write_unclosed(&self.scheduler).await?;
        Ok(credentials::is_unrevoked(&write, &self.token).await?.then_some(write))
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
