//! The calls about storage whose bodies are files: a file system's reports, and the commands that set its quotas.

use axum::Json;
use axum::body::to_bytes;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use bursar_app::actions::snapshots::{self, OPTIONS};
use bursar_bank::directory::filesystems;
use bursar_bank::workflows::storage::Loaded;
use bursar_bank::{CredentialKind, reports};
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::Bearer;
use super::input::Input;
use super::{Api, Problem};

#[derive(Serialize, ToSchema)]
pub struct LoadedSnapshots {
    directories: i64,
    /// The number of new readings. A reading is one directory at one time.
    new: i64,
    changed: i64,
    repeated: i64,
    /// This says in a sentence what was loaded.
    result: String,
    warnings: Vec<String>,
}

/// Load a report of a file system
///
/// The body is the report itself, as text, gzip or xlsx, up to 256 MiB. It takes an admin's token or the file system's.
#[utoipa::path(post, path = "/api/v1/filesystems/{filesystem}/snapshots", tag = "filesystems", params(("filesystem" = String, Path)),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "The snapshots are stored", body = LoadedSnapshots)))]
pub async fn load(
    State(api): State<Api>,
    bearer: Bearer,
    Path(filesystem): Path<String>,
    call: Request,
) -> Result<Json<LoadedSnapshots>, Problem> {
    let caller = bearer.of_kind(
        &[CredentialKind::Write, CredentialKind::Storage],
        "a file system's token, or a personal one that may write",
    )?;
    let form = Input::of(call.uri())?.form(&OPTIONS)?.checked(&OPTIONS, false)?;
    let intake = snapshots::request(&filesystem, &form)?.begin(&api.bank().read(caller).await?).await?;
    let report = to_bytes(call.into_body(), snapshots::MAX_BYTES).await;
    let report = report.map_err(|_| {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "the report broke off, or is over the limit of 256 MiB")
    })?;
    let Loaded { directories, new, changed, repeated, result, warnings } =
        snapshots::load(&api.portal, caller, intake, vec![("the report".into(), report.into())]).await?;
    Ok(Json(LoadedSnapshots { directories, new, changed, repeated, result, warnings }))
}

/// Download the commands that would set a file system's quotas
#[utoipa::path(get, path = "/api/v1/filesystems/{filesystem}/commands", tag = "filesystems", params(("filesystem" = String, Path)),
    responses((status = 200, description = "A shell script", body = String, content_type = "text/plain")))]
pub async fn commands(
    State(api): State<Api>,
    bearer: Bearer,
    Path(filesystem): Path<String>,
) -> Result<String, Problem> {
    let read = api.bank().read(bearer.reader()?).await?;
    Ok(reports::storage::quota_script(&read, &filesystems::administer(&read, &filesystem).await?).await?)
}
