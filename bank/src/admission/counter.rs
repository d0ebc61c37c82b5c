//! Calls wait in a bounded queue. A writer takes all that are waiting and commits once, and none
//! is answered before that.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{Mutex, mpsc, oneshot};

use super::{Call, Reply, decide};
use crate::{Bank, Caller, Error, Result, Who};

const MOST_WAITING: usize = 4_096;
const MOST_IN_BATCH: usize = 512;

type Ticket = (Call, oneshot::Sender<Result<Reply>>);

/// A queue for each cluster that has called.
#[derive(Clone)]
pub struct Counter {
    bank: Bank,
    queues: Arc<Mutex<HashMap<Caller, mpsc::Sender<Ticket>>>>,
}

impl Counter {
    pub fn new(bank: Bank) -> Self {
        Self { bank, queues: Arc::default() }
    }

    /// Answers at once that it is busy if the queue is full.
    pub async fn call(&self, scheduler: &Caller, call: Call) -> Result<Reply> {
        let (reply_to, reply) = oneshot::channel();
        let mut queues = self.queues.lock().await;
        if queues.get(scheduler).is_none_or(mpsc::Sender::is_closed) {
            let (sender, tickets) = mpsc::channel(MOST_WAITING);
            tokio::spawn(serve(self.bank.clone(), scheduler.clone(), tickets));
            queues.insert(scheduler.clone(), sender);
        }
        queues[scheduler].try_send((call, reply_to)).map_err(|_| Error::Busy)?;
        drop(queues);
        reply.await.map_err(|_| Error::internal("the writer stopped before it answered"))?
    }
}

async fn serve(bank: Bank, scheduler: Caller, mut queue: mpsc::Receiver<Ticket>) {
    while let Some(first) = queue.recv().await {
        // Those that arrive while the lock is awaited join this batch.
        let write = bank.write(&scheduler).await;
        let waiting = std::iter::from_fn(|| queue.try_recv().ok()).take(MOST_IN_BATCH - 1);
        let (calls, senders): (Vec<Call>, Vec<_>) = std::iter::once(first).chain(waiting).unzip();
        let replies = match commit(write, &scheduler, &calls).await {
            Ok(replies) => replies,
            // One call is at fault, and must not spoil the others.
            Err(Error::Invalid { .. }) if calls.len() > 1 => {
                let mut replies = Vec::new();
                for call in calls.chunks(1) {
                    replies.extend(
                        commit(bank.write(&scheduler).await, &scheduler, call)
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

async fn commit(
    write: Result<crate::Write>,
    scheduler: &Caller,
    calls: &[Call],
) -> Result<Vec<Result<Reply>>> {
    let Who::Scheduler(cluster) = scheduler.who else {
        return Err(Error::NotFound("there is no such call".into()));
    };
    let write = write?;
    let replies = decide(&write, cluster, calls).await?;
    write.commit().await?;
    Ok(replies)
}
