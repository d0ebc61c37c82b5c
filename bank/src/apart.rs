//! Long sums on the runtime's own few threads would keep every scheduler's calls waiting.

use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::{Error, Result};

/// Starts the work on a thread of its own. It is given up if what this returns is dropped, and a panic is an error.
pub fn apart<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let (runtime, (task, outcome)) = (Handle::current(), tethered(work));
    tokio::task::spawn_blocking(move || runtime.block_on(task));
    outcome
}

/// A task to run elsewhere, and its outcome. If that is dropped, the task drops the work itself, as a connection needs
/// the runtime to go back to its pool.
pub fn tethered<T>(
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
