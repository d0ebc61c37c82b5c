//! What is said about a request. The applicant gets only what is meant for them, and no names.

use bursar_macros::{boxed, use_case};

use super::notifications::{Compose, notify, notify_deciders};
use super::{Event, Request, prose};
use crate::store::entities::comment;
use crate::store::entities::comment::AuthorRole;
use crate::{Error, Result, Write};

const MAX_COMMENTS: i64 = 500;

#[boxed]
pub(super) async fn add(
    write: &Write,
    request: &Request,
    role: AuthorRole,
    field: &'static str,
    text: &str,
) -> Result<String> {
    let text = prose(field, text)?;
    if write.select::<comment::Entity>().where_eq(comment::Column::RequestId, request.id).count().await?
        >= MAX_COMMENTS
    {
        return Err(Error::Conflict(format!("the request has the limit of {MAX_COMMENTS} comments")));
    }
    let row = comment::Model {
        centre_id: write.centre.id,
        author_id: request.reader.ok_or_else(Error::no_such_page)?,
        id: write.next_id::<comment::Entity>().await?,
        request_id: request.id,
        voice: role,
        body: text.clone(),
        written_at: write.now,
    };
    write.insert(row).await?;
    Ok(text)
}

/// The applicant's own comments are shown to everyone who reads the request.
#[use_case]
pub async fn comment(
    write: &Write,
    request: &Request,
    text: &str,
    is_for_applicant: bool,
    compose: Compose<'_>,
) -> Result<()> {
    request.require(request.rights.amend || request.rights.judge, request.submitted_at.is_some())?;
    let role = match (request.rights.amend, is_for_applicant) {
        (true, _) => AuthorRole::Applicant,
        (_, true) => AuthorRole::ToApplicant,
        _ => AuthorRole::Internal,
    };
    let text = add(write, request, role, "text", text).await?;
    write.record(request.change("comment added").confidential());
    match role {
        AuthorRole::ToApplicant => {
            notify(write, compose, &request.applicant, Event::Commented(&text), &[request]).await
        }
        AuthorRole::Applicant => {
            notify_deciders(write, compose, &request.as_submitted()?, Event::Commented(&text)).await
        }
        AuthorRole::Internal => Ok(()),
    }
}
