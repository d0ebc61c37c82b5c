//! Requests run on threads of their own, so that the runtime's are free for admitting jobs.

use std::panic::AssertUnwindSafe;
use std::sync::LazyLock;

use axum::response::Response;
use bursar_bank::{Error, Result, with_remote_handle};
use futures_executor::ThreadPool;
use futures_util::FutureExt;
use tokio::runtime::Handle;

/// There are more threads than can read at once. Each keeps memory from its largest report, so there is not
/// one for each request.
const THREADS: usize = 10;

static POOL: LazyLock<std::io::Result<ThreadPool>> =
    LazyLock::new(|| ThreadPool::builder().pool_size(THREADS).name_prefix("request-").create());

/// Runs a request in the pool. Dropping the returned future cancels the work, and a panic becomes an error.
pub async fn run(work: impl Future<Output = Response> + Send + 'static) -> Result<Response> {
    let (runtime, (task, outcome)) = (Handle::current(), with_remote_handle(work));
    let mut task = Box::pin(AssertUnwindSafe(task).catch_unwind().map(drop));
    POOL.as_ref().map_err(Error::internal)?.spawn_ok(std::future::poll_fn(move |context| {
        let _entered = runtime.enter();
        task.poll_unpin(context)
    }));
    outcome.await
}
