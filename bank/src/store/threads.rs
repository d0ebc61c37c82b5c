//! Running long work away from the runtime's few threads, where it would keep every scheduler's calls waiting.

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::{Error, Result};

/// Starts the work on a thread of its own. It is given up if what this returns is dropped, and a panic is an error.
pub fn spawn_on_own_thread<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let (runtime, (task, outcome)) = (Handle::current(), with_remote_handle(work));
    tokio::task::spawn_blocking(move || runtime.block_on(task));
    outcome
}

/// Splits work into a task to run elsewhere, and its outcome. If the outcome is dropped, the task drops the work itself, as a connection needs
/// the runtime to go back to its pool.
pub fn with_remote_handle<T>(
    work: impl Future<Output = T>,
) -> (impl Future<Output = ()>, impl Future<Output = Result<T>>) {
    let (mut sender, outcome) = oneshot::channel();
    let task = async move {
        tokio::select! {
            biased;
            () = sender.closed() => {}
            done = work => drop(sender.send(done)),
        }
    };
    (task, async { outcome.await.map_err(|_| Error::internal("some work ended in a panic")) })
}
