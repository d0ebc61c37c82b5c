//! The reports, each as an array of rows.

use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use bursar_app::table;
use bursar_bank::alerts::{self, AlertQuery};
use bursar_bank::ledger::{self, BalanceQuery, StatementQuery};
use bursar_bank::table::Table;
use bursar_bank::usage::{self, UsageQuery};
use bursar_bank::{accounts, admission};

use super::Problem;
use super::extract::{Parameters, Reader};

type Rows = Result<Response, Problem>;

fn rows(report: &Table) -> Rows {
    Ok(([(header::CONTENT_TYPE, "application/json")], table::json(report)?).into_response())
}

/// Usage by account, user or month
#[utoipa::path(get, path = "/api/v1/usage", tag = "reports",
    params(
        ("by" = Option<String>, Query, description = "account, user or month"),
        ("account" = Option<String>, Query),
        ("from" = Option<String>, Query, format = Date),
        ("through" = Option<String>, Query, format = Date),
        ("currency" = Option<String>, Query)
    ),
    responses((status = 200, description = "The key, runs, core_seconds, gpu_seconds and charged", body = Vec<Object>)))]
pub async fn usage(Reader(read): Reader, Parameters(query): Parameters<UsageQuery>) -> Rows {
    rows(&usage::report(&read, &query).await?)
}

/// What each account has to spend
#[utoipa::path(get, path = "/api/v1/balances", tag = "reports",
    params(("account" = Option<String>, Query), ("user" = Option<String>, Query), ("cluster" = Option<String>, Query), ("at" = Option<String>, Query)),
    responses((status = 200, description = "account, currency, amount, held, balance, credit_limit and available", body = Vec<Object>)))]
pub async fn balances(Reader(read): Reader, Parameters(query): Parameters<BalanceQuery>) -> Rows {
    rows(&ledger::balances(&read, &query).await?)
}

/// An account's statement
#[utoipa::path(get, path = "/api/v1/statement", tag = "reports",
    params(
        ("account" = String, Query),
        ("from" = Option<String>, Query, format = Date),
        ("through" = Option<String>, Query, format = Date),
        ("currency" = Option<String>, Query)
    ),
    responses((status = 200, description = "date, item, detail, credit, debit and balance", body = Vec<Object>)))]
pub async fn statement(Reader(read): Reader, Parameters(query): Parameters<StatementQuery>) -> Rows {
    rows(&ledger::statement(&read, &query).await?)
}

/// Holds, open and lost
#[utoipa::path(get, path = "/api/v1/holds", tag = "reports",
    responses((status = 200, description = "job_id, amount, currency, state, account, user, cluster, started_at and expires_at", body = Vec<Object>)))]
pub async fn holds(Reader(read): Reader) -> Rows {
    rows(&admission::holds_table(&read, None).await?)
}

/// The alerts that stand
#[utoipa::path(get, path = "/api/v1/alerts", tag = "reports", params(("at" = Option<String>, Query)),
    responses((status = 200, description = "account, kind, period, used_percent, elapsed_percent and currency", body = Vec<Object>)))]
pub async fn alerts(Reader(read): Reader, Parameters(query): Parameters<AlertQuery>) -> Rows {
    rows(&alerts::standing(&read, &query).await?)
}

/// A project's quarterly summary
#[utoipa::path(get, path = "/api/v1/projects/{name}/quarters/{quarter}", tag = "reports",
    params(("name" = String, Path), ("quarter" = String, Path, example = "2026-Q3")),
    responses((status = 200, description = "user, then charged and runs for the quarter and each month", body = Vec<Object>)))]
pub async fn quarter(Reader(read): Reader, Path((name, quarter)): Path<(String, String)>) -> Rows {
    let quarter = quarter.parse().map_err(|cause| Problem::in_field("quarter", cause))?;
    rows(&usage::quarter_summary(&read, &accounts::find(&read, &name).await?, quarter).await?.table)
}
