//! The files for Open OnDemand, which the agent fetches.

use axum::extract::{Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use bursar_app::ui::form::{Control, Field};
use bursar_bank::directory::credentials;
use bursar_bank::{Caller, CredentialKind, Read, Who, reports};
use serde_json::{Value, json};

use super::extract::{bad_token, token};
use super::input::Input;
use super::{Api, Problem};

pub const CLUSTER: Field =
    Field::new("cluster", "Cluster", Control::Text).hint("Count only the funds that can be used on it.");

/// The files are about everyone, so a cluster's tokens read them as the centre, and name no user.
async fn read(api: &Api, request: Request) -> Result<Read, Problem> {
    let (parts, _) = request.into_parts();
    let (caller, kind) = credentials::bearer(api.bank(), token(&parts)).await?.ok_or_else(bad_token)?;
    // This also refuses the token of a centre that is suspended.
    let own = api.bank().read(&caller).await?;
    if !matches!(kind, CredentialKind::Scheduler | CredentialKind::Login) {
        return Ok(own);
    }
    drop(own);
    Ok(api.bank().read(&Caller::new(&caller.centre, Who::Bursar)).await?)
}

/// Each call's path, and the schema of its file.
pub fn schemas() -> [(&'static str, Value); 2] {
    let typed =
        |kind: &'static str, keys: &'static str| keys.split(' ').map(move |key| (key, json!({"type": kind})));
    let object = |properties: Vec<(&str, Value)>| json!({"type": "object", "properties": Value::from_iter(properties)});
    let file = |list, row, more: Option<_>| {
        object(
            typed("integer", "version timestamp")
                .chain(more)
                .chain([(list, json!({"type": "array", "items": object(row)}))])
                .collect(),
        )
    };
    let config = ("config", object(typed("string", "unit project_type").collect()));
    let figures =
        "timestamp block_usage total_block_usage block_limit file_usage total_file_usage file_limit";
    [
        (
            "/api/v1/ondemand/balances",
            file(
                "balances",
                typed("string", "user project").chain(typed("number", "value")).collect(),
                Some(config),
            ),
        ),
        (
            "/api/v1/ondemand/quotas",
            file(
                "quotas",
                typed("string", "type user path").chain(typed("integer", figures)).collect(),
                None,
            ),
        ),
    ]
}

fn as_json(text: String) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], text).into_response()
}

/// Download the balances for Open OnDemand
///
/// It takes an admin's token, or a cluster's scheduler or login token.
#[utoipa::path(get, path = "/api/v1/ondemand/balances", tag = "ondemand", responses((status = 200, description = "The file for OOD_BALANCE_PATH")))]
pub async fn balances(State(api): State<Api>, request: Request) -> Result<Response, Problem> {
    let (input, read) = (Input::of(request.uri()), read(&api, request).await?);
    let cluster = input?.form(&[CLUSTER])?.given::<String>(&CLUSTER)?;
    Ok(as_json(reports::ondemand::balances(&read, cluster.as_deref()).await?))
}

/// Download the quotas for Open OnDemand
///
/// It takes an admin's token, or a cluster's scheduler or login token.
#[utoipa::path(get, path = "/api/v1/ondemand/quotas", tag = "ondemand", responses((status = 200, description = "The file for OOD_QUOTA_PATH")))]
pub async fn quotas(State(api): State<Api>, request: Request) -> Result<Response, Problem> {
    Ok(as_json(reports::ondemand::quotas(&read(&api, request).await?).await?))
}
