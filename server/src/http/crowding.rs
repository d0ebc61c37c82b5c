//! How many requests may be under way. Any more are refused at once.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bursar_bank::Error;
use tokio::sync::Semaphore;

use super::{api, pool};

/// More than one centre's readers and writers can take.
const MOST_REQUESTS: usize = 384;
const MOST_SYNCS: usize = 32;

#[derive(Clone)]
pub struct Room {
    /// They set the schedulers' limits, so no crowd of pages keeps them out.
    for_syncs: Arc<Semaphore>,
    for_others: Arc<Semaphore>,
}

impl Default for Room {
    fn default() -> Self {
        Self {
            for_syncs: Semaphore::new(MOST_SYNCS).into(),
            for_others: Semaphore::new(MOST_REQUESTS).into(),
        }
    }
}

pub async fn admit(State(room): State<Room>, request: Request, next: Next) -> Response {
    let path = request.uri().path();
    // These wait in a bounded queue of their own.
    if ["/api/v1/jobs/check", "/api/v1/jobs/hold", "/api/v1/jobs/settle", "/healthz"].contains(&path) {
        return next.run(request).await;
    }
    let is_call = path.starts_with("/api/");
    let room = if path == "/api/v1/sync" { room.for_syncs } else { room.for_others };
    let outcome = match room.try_acquire_owned() {
        Ok(place) => pool::run(async move { (next.run(request).await, drop(place)).0 }).await,
        Err(_) => Err(Error::Busy),
    };
    match outcome {
        Ok(response) => response,
        Err(error) if is_call => api::Problem::from(error).into_response(),
        Err(error) => bursar_app::Problem::from(error).into_response(),
    }
}
