//! Limits how many requests may be under way, and refuses any more at once.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bursar_bank::Error;
use tokio::sync::Semaphore;

use super::{api, pool};

/// This is more than one centre's readers and writers can take, so one centre cannot use it all up.
const MAX_REQUESTS: usize = 384;
const MAX_SYNCS: usize = 32;

#[derive(Clone)]
pub struct RequestLimits {
    /// Syncs set the schedulers' limits, so they have permits of their own that page requests cannot use up.
    for_syncs: Arc<Semaphore>,
    for_others: Arc<Semaphore>,
}

impl Default for RequestLimits {
    fn default() -> Self {
        Self { for_syncs: Semaphore::new(MAX_SYNCS).into(), for_others: Semaphore::new(MAX_REQUESTS).into() }
    }
}

pub async fn admit(State(limits): State<RequestLimits>, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    // The scheduler's calls wait in a bounded queue of their own, and the health check must always be
    // answered.
    if ["/api/v1/jobs/check", "/api/v1/jobs/hold", "/api/v1/jobs/settle", "/healthz"].contains(&path) {
        return next.run(request).await;
    }
    let is_call = path.starts_with("/api/");
    let limits = if path == "/api/v1/sync" { limits.for_syncs } else { limits.for_others };
    let outcome = match limits.try_acquire_owned() {
        Ok(permit) => pool::run(async move { (next.run(request).await, drop(permit)).0 }).await,
        Err(_) => Err(Error::Busy),
    };
    match outcome {
        Ok(response) => response,
        Err(error) if is_call => api::Problem::from(error).into_response(),
        Err(error) => bursar_app::ErrorPage::from(error).into_response(),
    }
}
