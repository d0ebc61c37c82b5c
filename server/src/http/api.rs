//! The JSON API. It takes bearer tokens and never cookies.

use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use bursar_app::{status_of, table};
use bursar_bank::alerts::{self, AlertQuery};
use bursar_bank::ledger::{self, BalanceQuery};
use bursar_bank::table::Table;
use bursar_bank::usage::{self, UsageQuery};
use bursar_bank::{Bank, Error, Read, accounts, credentials};
use serde::de::DeserializeOwned;

pub fn router() -> Router<Bank> {
    Router::new()
        .route("/v1/usage", get(usage))
        .route("/v1/balances", get(balances))
        .route("/v1/alerts", get(alerts))
        .route("/v1/projects/{name}/quarters/{quarter}", get(quarter))
        .fallback(async || Problem::from(Error::NotFound("there is no such call".into())))
}

async fn usage(Bearer(read): Bearer, Parameters(query): Parameters<UsageQuery>) -> Result<Response, Problem> {
    rows(&usage::report(&read, &query).await?)
}

async fn balances(
    Bearer(read): Bearer,
    Parameters(query): Parameters<BalanceQuery>,
) -> Result<Response, Problem> {
    rows(&ledger::balances(&read, &query).await?)
}

async fn alerts(
    Bearer(read): Bearer,
    Parameters(query): Parameters<AlertQuery>,
) -> Result<Response, Problem> {
    rows(&alerts::standing(&read, &query).await?)
}

async fn quarter(
    Bearer(read): Bearer,
    Path((name, quarter)): Path<(String, String)>,
) -> Result<Response, Problem> {
    let quarter = quarter.parse().map_err(|cause| Error::in_field("quarter", cause))?;
    rows(&usage::quarter_summary(&read, &accounts::find(&read, &name).await?, quarter).await?.table)
}

fn rows(report: &Table) -> Result<Response, Problem> {
    Ok(([(header::CONTENT_TYPE, "application/json")], table::json(report)?).into_response())
}

/// A read on behalf of the token's owner.
struct Bearer(Read);

impl FromRequestParts<Bank> for Bearer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, bank: &Bank) -> Result<Self, Problem> {
        let credential = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let token = credential
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let caller = credentials::bearer(bank, token.map_or("", |(_, token)| token.trim())).await?;
        Ok(Self(bank.read(&caller.ok_or(Problem::BadToken)?).await?))
    }
}

struct Parameters<T>(T);

impl<T: DeserializeOwned> FromRequestParts<Bank> for Parameters<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &Bank) -> Result<Self, Problem> {
        Ok(Self(
            Query::try_from_uri(&parts.uri).map_err(|rejection| Error::invalid(rejection.body_text()))?.0,
        ))
    }
}

/// A failure, as the problem details of RFC 9457.
enum Problem {
    BadToken,
    Failed(Error),
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (status, detail, field) = match &self {
            Self::BadToken => {
                (StatusCode::UNAUTHORIZED, "the bearer token is missing, wrong or expired".into(), None)
            }
            Self::Failed(error @ Error::Internal(cause)) => {
                tracing::error!("{cause}");
                (status_of(error), "the fault is Bursar's; its log has the cause".into(), None)
            }
            Self::Failed(error @ Error::Invalid { field, .. }) => {
                (status_of(error), error.to_string(), *field)
            }
            Self::Failed(error) => (status_of(error), error.to_string(), None),
        };
        let body = serde_json::json!({
            "title": status.canonical_reason(), "status": status.as_u16(), "detail": detail, "field": field
        });
        let challenge = matches!(self, Self::BadToken).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, [(header::CONTENT_TYPE, "application/problem+json")], Json(body)).into_response()
    }
}
