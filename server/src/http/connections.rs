//! Accepting connections, with limits that keep slow or many clients from using the server up.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::serve::Listener;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutStream;
use tower::Layer;

use super::TIMEOUT;

const MAX_CONNECTIONS: usize = 2_048;
const MAX_HEADER_BYTES: usize = 64 << 10;
/// Requests that are under way get this long to finish when the server is told to stop.
const GRACE: Duration = Duration::from_secs(10);

pub async fn serve(mut listener: TcpListener, router: Router, stop: impl Future<Output = ()>) {
    let (limit, graceful, mut http) =
        (Arc::new(Semaphore::new(MAX_CONNECTIONS)), GracefulShutdown::new(), http1::Builder::new());
    http.timer(TokioTimer::new()).header_read_timeout(TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    let accepting = async {
        loop {
            let permit = limit.clone().acquire_owned().await;
            let (stream, client) = Listener::accept(&mut listener).await;
            stream.set_nodelay(true).ok();
            let mut stream = Box::pin(TimeoutStream::new(stream));
            stream.as_mut().set_write_timeout_pinned(Some(TIMEOUT));
            let service = TowerToHyperService::new(Extension(ConnectInfo(client)).layer(router.clone()));
            let connection = graceful.watch(http.serve_connection(TokioIo::new(stream), service));
            tokio::spawn(async move { (connection.await.ok(), drop(permit)) });
        }
    };
    tokio::select! {
        () = accepting => {}
        () = stop => {}
    }
    drop(listener);
    tokio::time::timeout(GRACE, graceful.shutdown()).await.ok();
}
