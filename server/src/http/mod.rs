//! Everything that the server answers, and the guards around it.

pub(crate) mod api;
mod assets;
pub(crate) mod connections;
mod load_shedding;
pub(crate) mod metrics;
mod pool;

use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bursar_app::Portal;
use bursar_bank::Bank;
use tower_http::compression::CompressionLayer;
use tower_http::csrf::CsrfLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;

pub use api::OPERATOR_TOKEN_PREFIX;

const MAX_BODY_BYTES: usize = 64 << 10;
/// A client has this long for its headers, and for each piece of its body or of the answer.
const TIMEOUT: Duration = Duration::from_secs(30);

/// The hash is that of the empty style element which plotly.js fills by script.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; img-src 'self' blob: data:; connect-src 'self'; \
    style-src 'self' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "private, no-store"),
];

pub fn router(portal: Portal) -> Router {
    Router::new()
        .route("/healthz", get(health))
        .with_state(portal.bank().clone())
        .nest("/api", api::router(portal.clone()))
        .merge(bursar_app::router(portal).layer(CsrfLayer::new()).layer(CompressionLayer::new()))
        .route("/assets/{file}", get(assets::serve))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(RequestBodyTimeoutLayer::new(TIMEOUT))
        .layer(from_fn_with_state(load_shedding::RequestLimits::default(), load_shedding::admit))
        .layer(from_fn(guard))
}

async fn health(State(bank): State<Bank>) -> (StatusCode, &'static str) {
    match bank.ping().await {
        Ok(()) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}

async fn guard(request: Request, next: Next) -> Response {
    // PostgreSQL cannot even be asked about text with this character.
    let mut response =
        if request.uri().path_and_query().is_some_and(|address| address.as_str().contains("%00")) {
            (StatusCode::BAD_REQUEST, "the address contains a null character\n").into_response()
        } else {
            next.run(request).await
        };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
