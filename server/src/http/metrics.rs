//! What Prometheus is told, and a line in the log for each request. Both have the route and never the address,
//! which may hold a secret.

use std::time::Instant as Stopwatch;

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bursar_bank::upkeep::operator::{self, CentreRow};
use bursar_bank::{Bank, Error, Result};
use bursar_domain::Instant;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

type Labels<const COUNT: usize> = [(&'static str, String); COUNT];
type Reading = fn(&CentreRow) -> Option<i64>;

const OF_CENTRES: [(&str, &str, Reading); 6] = [
    ("last_job_timestamp_seconds", "When the last settled job ended", |own| {
        own.last_job_ended_at.map(Instant::unix)
    }),
    ("last_sync_timestamp_seconds", "When a scheduler last reported its queue", |own| {
        own.synced_at.map(Instant::unix)
    }),
    ("last_verify_timestamp_seconds", "When verify last ran", |own| own.verified_at.map(Instant::unix)),
    ("verify_differences", "How many differences verify last found", |own| own.differences),
    ("waiting_mail", "Mail that has not been sent yet", |own| Some(own.waiting_mail)),
    ("failed_mail", "Mail that the mail server refused", |own| Some(own.failed_mail)),
];

#[derive(Clone)]
pub struct Metrics {
    bank: Bank,
    answers: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram>,
}

impl Metrics {
    pub fn new(bank: Bank) -> Self {
        let seconds =
            Family::new_with_constructor((|| Histogram::new([0.01, 0.05, 0.25, 1.0, 5.0])) as fn() -> _);
        Self { bank, answers: Family::default(), seconds }
    }

    pub fn watch(&self, router: Router) -> Router {
        router.layer(from_fn_with_state(self.clone(), observe))
    }

    pub fn router(&self) -> Router {
        let serve = async |State(metrics): State<Self>| match metrics.text().await {
            Ok(text) => {
                ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
                    .into_response()
            }
            Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n").into_response(),
        };
        Router::new().route("/metrics", get(serve)).with_state(self.clone())
    }

    async fn text(&self) -> Result<String> {
        let (centres, mut registry) =
            (operator::statuses(&self.bank).await?, Registry::with_prefix("bursar"));
        registry.register("http_requests", "Requests that were answered", self.answers.clone());
        registry.register(
            "http_request_duration_seconds",
            "Time until the answer began",
            self.seconds.clone(),
        );
        registry.register(
            "database_statements",
            "Statements that were run",
            ConstCounter::new(self.bank.statements()),
        );
        for (name, help, read) in OF_CENTRES {
            let gauges = Family::<Labels<1>, Gauge>::default();
            for (centre, value) in centres.iter().filter_map(|centre| Some((centre, read(centre)?))) {
                gauges.get_or_create(&[("centre", centre.slug.clone())]).set(value);
            }
            registry.register(name, help, gauges);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
        Ok(text)
    }
}

async fn observe(State(metrics): State<Metrics>, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str).to_owned();
    let (method, stopwatch) = (request.method().clone(), Stopwatch::now());
    let response = next.run(request).await;
    let (status, seconds) = (response.status().as_u16(), stopwatch.elapsed().as_secs_f64());
    tracing::debug!(%method, route, status, seconds, "answered");
    metrics.seconds.get_or_create(&[("route", route.clone())]).observe(seconds);
    metrics.answers.get_or_create(&[("route", route), ("status", status.to_string())]).inc();
    response
}
