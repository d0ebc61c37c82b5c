//! What is said about a request. The applicant gets only what is meant for them, and no names.

use bursar_macros::use_case;

use super::news::{Compose, notify, notify_deciders};
use super::{Event, Request, prose};
use crate::store::entities::comment;
use crate::{Error, Result, Write};

const MAX_COMMENTS: i64 = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub(crate) enum AuthorRole {
    Applicant,
    ToApplicant,
    Internal,
}

pub(super) async fn add(
    write: &Write,
    request: &Request,
    voice: AuthorRole,
    field: &'static str,
    text: &str,
) -> Result<String> {
    let (centre, text) = (write.centre.id, prose(field, text)?);
    if write.select::<comment::Entity>().where_eq(comment::Column::RequestId, request.id).count().await?
        >= MAX_COMMENTS
    {
        return Err(Error::Conflict(format!("the request has the limit of {MAX_COMMENTS} comments")));
    }
    let insert = "INSERT INTO comments (centre_id, id, request_id, author_id, voice, body, written_at) VALUES (?, ?, ?, ?, ?, ?, ?)";
    let author = request.reader.ok_or_else(Error::no_such_page)?;
    sql!(
        insert,
        centre,
        write.next_id::<comment::Entity>().await?,
        request.id,
        author,
        voice,
        &text,
        write.now
    )
    .run(write.db())
    .await?;
    Ok(text)
}

/// The applicant's own are for everyone who reads the request.
#[use_case]
pub async fn comment(
    write: &Write,
    request: &Request,
    text: &str,
    is_for_applicant: bool,
    post: Compose<'_>,
) -> Result<()> {
    request.require(request.rights.amend || request.rights.judge, request.submitted_at.is_some())?;
    let voice = match (request.rights.amend, is_for_applicant) {
        (true, _) => AuthorRole::Applicant,
        (_, true) => AuthorRole::ToApplicant,
        _ => AuthorRole::Internal,
    };
    let text = add(write, request, voice, "text", text).await?;
    write.record(request.change("comment added").confidential());
    match voice {
        AuthorRole::ToApplicant => {
            notify(write, post, &request.applicant, Event::Commented(&text), &[request]).await
        }
        AuthorRole::Applicant => {
            notify_deciders(write, post, &request.as_submitted()?, Event::Commented(&text)).await
        }
        AuthorRole::Internal => Ok(()),
    }
}
