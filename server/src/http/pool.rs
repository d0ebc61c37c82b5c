//! Requests run on threads of their own, so that the runtime's are free for admitting jobs.

use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;

use axum::response::Response;
use bursar_bank::{Error, Result};
use futures_executor::ThreadPool;
use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

/// More than can be reading at once. Each keeps memory from its largest report, so there is not one for each request.
const THREADS: usize = 10;

static POOL: LazyLock<std::io::Result<ThreadPool>> =
    LazyLock::new(|| ThreadPool::builder().pool_size(THREADS).name_prefix("request-").create());

/// The work is given up if what this returns is dropped, and a panic is an error.
pub async fn run(work: impl Future<Output = Response> + Send + 'static) -> Result<Response> {
    let (runtime, (mut sender, outcome)) = (Handle::current(), oneshot::channel());
    // The work is dropped within the task, as a connection needs the runtime to go back to its pool.
    let mut task = Box::pin(async move {
        tokio::select! {
            biased;
            () = sender.closed() => {}
            done = AssertUnwindSafe(work).catch_unwind() => drop(sender.send(done.ok())),
        }
    });
    POOL.as_ref().map_err(Error::internal)?.spawn_ok(std::future::poll_fn(move |context| {
        let _entered = runtime.enter();
        task.poll_unpin(context)
    }));
    outcome.await.ok().flatten().ok_or_else(|| Error::internal("a request ended in a panic"))
}
