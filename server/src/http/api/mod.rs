//! The JSON API. It takes bearer tokens and never cookies.

mod extract;
mod funds;
mod job_body;
mod jobs;
mod problem;
mod reports;

use axum::routing::{get, post};
use axum::{Json, Router};
use bursar_bank::admission::Counter;
use bursar_bank::{Bank, Error};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{Modify, OpenApi};

use problem::Problem;

#[derive(Clone)]
struct Api {
    bank: Bank,
    counter: Counter,
}

pub fn router(bank: &Bank) -> Router {
    Router::new()
        .route("/v1/jobs/check", post(jobs::check))
        .route("/v1/jobs/hold", post(jobs::hold))
        .route("/v1/jobs/settle", post(jobs::settle))
        .route("/v1/jobs/quote", post(jobs::quote))
        .route("/v1/movements", post(funds::move_funds))
        .route("/v1/refunds", post(funds::refund))
        .route("/v1/usage", get(reports::usage))
        .route("/v1/balances", get(reports::balances))
        .route("/v1/statement", get(reports::statement))
        .route("/v1/holds", get(reports::holds))
        .route("/v1/alerts", get(reports::alerts))
        .route("/v1/projects/{name}/quarters/{quarter}", get(reports::quarter))
        .route("/v1/openapi.json", get(async || Json(Document::openapi())))
        .fallback(async || Problem::from(Error::NotFound("there is no such call".into())))
        .with_state(Api { bank: bank.clone(), counter: Counter::new(bank.clone()) })
}

#[derive(OpenApi)]
#[openapi(
    info(title = "Bursar", version = "1", description = "Amounts are decimal numbers in their currency's units."),
    paths(
        jobs::check, jobs::hold, jobs::settle, jobs::quote, funds::move_funds, funds::refund, reports::usage,
        reports::balances, reports::statement, reports::holds, reports::alerts, reports::quarter
    ),
    security(("token" = [])),
    modifiers(&Conventions)
)]
struct Document;

/// What all calls share: the token, and the form of a failure.
struct Conventions;

impl Modify for Conventions {
    fn modify(&self, document: &mut utoipa::openapi::OpenApi) {
        use utoipa::PartialSchema;
        use utoipa::openapi::{Content, Ref, ResponseBuilder};
        let components = document.components.get_or_insert_default();
        components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
        components.schemas.insert("Problem".into(), Problem::schema());
        let failure = ResponseBuilder::new()
            .description("400 names the field; 401 is a bad token, 403 one of the wrong kind, and 503 may be tried again")
            .content("application/problem+json", Content::new(Some(Ref::from_schema_name("Problem"))))
            .build();
        for operation in
            document.paths.paths.values_mut().flat_map(|path| path.get.iter_mut().chain(&mut path.post))
        {
            operation.responses.responses.insert("default".into(), failure.clone().into());
        }
    }
}
