//! The call whose body is a dump of ColdFront.

use axum::Json;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use bursar_app::actions::adoption;
use bursar_bank::CredentialKind;
use bursar_bank::workflows::adoption::AdoptedCountRow;
use bursar_bank::workflows::adoption::coldfront::MAX_BYTES;
use serde::Serialize;

use utoipa::ToSchema;

use super::actions::DRY_RUN;
use super::extract::Bearer;
use super::input::Input;
use super::{Api, Problem};

/// How many things of one kind come over.
#[derive(Serialize, ToSchema)]
struct AdoptedCount {
    what: &'static str,
    count: i64,
    /// So many of them are new or changed.
    changed: i64,
    /// An earlier dump had so many more, which are taken back.
    withdrawn: i64,
}

/// Something that does not come over, or not as it was.
#[derive(Serialize, ToSchema)]
struct LeftOut {
    what: String,
    why: String,
}

#[derive(Serialize, ToSchema)]
pub struct AdoptedDump {
    counts: Vec<AdoptedCount>,
    left_out: Vec<LeftOut>,
    /// As the audit trail has them. It is empty if nothing needed changing.
    changes: Vec<String>,
}

/// Bring a dump of ColdFront over
///
/// The body is the dump itself, as JSON or gzip, up to 512 MiB. It takes an admin's token. Sending it again changes nothing.
#[utoipa::path(post, path = "/api/v1/adoption/coldfront", tag = "adoption",
    params(("dry_run" = Option<bool>, Query, description = "Say what would change, and change nothing.")),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "What comes over, and what does not", body = AdoptedDump)))]
pub async fn adopt(
    State(api): State<Api>,
    bearer: Bearer,
    call: Request,
) -> Result<Json<AdoptedDump>, Problem> {
    let caller = bearer.of_kind(&[CredentialKind::Write], "a personal token that may write")?;
    api.bank().read(caller).await?.require_admin()?;
    let form = Input::of(call.uri())?.form(&[DRY_RUN])?.checked(&[DRY_RUN], false)?;
    let bytes = to_bytes(call.into_body(), MAX_BYTES).await;
    let bytes = bytes.map_err(|_| {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "the dump broke off, or is over the limit of 512 MiB")
    })?;
    let (summary, changes) = adoption::from_coldfront(
        &api.portal,
        caller,
        adoption::read_dump(bytes.into()).await?,
        form.is_on(&DRY_RUN),
    )
    .await?;
    let count = |AdoptedCountRow { what, count, changed, withdrawn }| AdoptedCount {
        what,
        count,
        changed,
        withdrawn,
    };
    Ok(Json(AdoptedDump {
        counts: summary.counts.rows.into_iter().map(count).collect(),
        left_out: summary
            .left_out
            .rows
            .into_iter()
            .map(|row| LeftOut { what: row.what, why: row.why })
            .collect(),
        changes: changes.iter().map(ToString::to_string).collect(),
    }))
}
