//! The calls whose bodies are files: logs, centre files, attachments and invoices.

use axum::Json;
use axum::body::to_bytes;
use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use bursar_app::actions::uploads;
use bursar_app::ui::form::{Control, Field};
use bursar_app::ui::{invoice, table};
use bursar_bank::upkeep::centre_file;
use bursar_bank::workflows::{billing, requests};
use bursar_bank::{CredentialKind, Error};
use serde::Serialize;
use utoipa::ToSchema;

use super::extract::Bearer;
use super::input::Input;
use super::{Api, Problem};

const CLUSTER: Field =
    Field::new("cluster", "Cluster", Control::Name).hint("By default the token's, or the only one.");
const NAME: Field = Field::new("name", "Name", Control::Line).hint("What the import is listed as.");

pub fn upload_fields() -> Vec<Field> {
    [&[CLUSTER, NAME][..], &uploads::OPTIONS].concat()
}

#[derive(Serialize, ToSchema)]
pub struct Accepted {
    /// The import's number. Follow its progress at `/api/v1/imports?import=NUMBER`.
    import: i64,
}

/// Import a log
///
/// The body is the log itself, as text, gzip or xlsx, up to 2 GiB. It takes an admin's token or the cluster's.
#[utoipa::path(post, path = "/api/v1/imports", tag = "imports", request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 202, description = "It is a log, and is being loaded", body = Accepted)))]
pub async fn upload(
    State(api): State<Api>,
    bearer: Bearer,
    request: Request,
) -> Result<(StatusCode, Json<Accepted>), Problem> {
    let caller = bearer.of_kind(
        &[CredentialKind::Write, CredentialKind::Scheduler],
        "a scheduler's token, or a personal one that may write",
    )?;
    let form = Input::of(request.uri())?.form(&upload_fields())?.checked(&upload_fields(), false)?;
    let plan = uploads::request(&form)?.check(&api.bank().read(caller).await?).await?;
    uploads::refuse_oversize(request.headers())?;
    let spooled = uploads::spool(request.into_body().into_data_stream()).await?;
    let id =
        uploads::start(&api.portal, caller, plan, &form.given::<String>(&NAME)?.unwrap_or_default(), spooled)
            .await?;
    Ok((StatusCode::ACCEPTED, Json(Accepted { import: id.0 })))
}

/// Export the centre as a centre file
#[utoipa::path(get, path = "/api/v1/export", tag = "settings",
    responses((status = 200, description = "The centre file, with no jobs and no secrets", body = String, content_type = "application/toml")))]
pub async fn export(State(api): State<Api>, bearer: Bearer) -> Result<Response, Problem> {
    let read = api.bank().read(bearer.reader()?).await?;
    Ok(table::centre_file(&read.centre().slug, centre_file::export(&read).await?))
}

pub const FILE_NAME: Field =
    Field::new("name", "Name", Control::Line).hint("It replaces a file of this name.").required();

#[derive(Serialize, ToSchema)]
pub struct Attached {
    attachment: i64,
}

/// Attach a file to a request
///
/// The body is the file itself, up to 10 MiB.
#[utoipa::path(post, path = "/api/v1/requests/{request}/attachments", tag = "requests", params(("request" = String, Path)),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = 200, description = "The file is saved", body = Attached)))]
pub async fn attach(
    State(api): State<Api>,
    bearer: Bearer,
    Path(number): Path<String>,
    call: Request,
) -> Result<Json<Attached>, Problem> {
    let caller = bearer.of_kind(&[CredentialKind::Write], "a personal token that may write")?;
    if !requests::find(&api.bank().read(caller).await?, &number).await?.rights.amend {
        return Err(Error::no_such_page().into());
    }
    let name: String = Input::of(call.uri())?
        .form(&[FILE_NAME])?
        .checked(&[FILE_NAME], false)?
        .given(&FILE_NAME)?
        .unwrap_or_default();
    let content = to_bytes(call.into_body(), requests::MAX_ATTACHMENT_BYTES).await;
    let content = content
        .map_err(|_| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "the file is over the limit of 10 MiB"))?;
    let write = api.bank().write(caller).await?;
    let id = requests::attach(&write, &requests::find(&write, &number).await?, &name, content.into()).await?;
    write.commit().await?;
    Ok(Json(Attached { attachment: id.0 }))
}

/// Download an attachment
#[utoipa::path(get, path = "/api/v1/requests/{request}/attachments/{attachment}", tag = "requests",
    params(("request" = String, Path), ("attachment" = String, Path)),
    responses((status = 200, description = "As it was uploaded", body = String, content_type = "application/octet-stream")))]
pub async fn attachment(
    State(api): State<Api>,
    bearer: Bearer,
    Path((request, number)): Path<(String, String)>,
) -> Result<Response, Problem> {
    let read = api.bank().read(bearer.reader()?).await?;
    let (name, content) =
        requests::attachment(&read, &requests::find(&read, &request).await?, &number).await?;
    Ok(table::users_file(&name, content))
}

/// Download an invoice or credit note as a PDF
#[utoipa::path(get, path = "/api/v1/invoices/{invoice}/pdf", tag = "invoices", params(("invoice" = String, Path)),
    responses((status = 200, description = "The PDF", body = String, content_type = "application/pdf")))]
pub async fn invoice_pdf(
    State(api): State<Api>,
    bearer: Bearer,
    Path(number): Path<String>,
) -> Result<Response, Problem> {
    let read = api.bank().read(bearer.reader()?).await?;
    Ok(invoice::download(&read, &billing::invoice(&read, &number).await?)?)
}
