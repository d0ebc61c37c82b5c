//! The files that go with a request. They are kept in the database, and never looked into.

use bursar_domain::{AttachmentId, Title};
use bursar_macros::{boxed, use_case};

use super::Request;
use crate::store::db::Sql;
use crate::store::entities::attachment;
use crate::{Error, Read, Result, Write};

pub const MAX_ATTACHMENT_BYTES: usize = 10 << 20;
const MAX_ATTACHMENTS: usize = 10;

const ADDED: &str = "added";
const REMOVED: &str = "removed";

/// What the applicant adds to or removes from a returned request is hidden from others until it is submitted.
fn seen_in(read: &Read, request: &Request) -> Sql {
    let hidden = if request.rights.amend { REMOVED } else { ADDED };
    sql!(
        "WHERE centre_id = ? AND request_id = ? AND COALESCE(pending, '') <> ?",
        read.centre.id,
        request.id,
        hidden
    )
}

#[boxed]
pub(crate) async fn stored_attachments(
    read: &Read,
    request: &Request,
) -> Result<Vec<(AttachmentId, String, i64)>> {
    let query = sql!("SELECT id, name, bytes FROM attachments").then(seen_in(read, request));
    query.then(sql!("ORDER BY name")).values(read.db()).await
}

/// A file that has been submitted stays for those who judge the request, until it is submitted again.
async fn remove(write: &Write, request: &Request, name: &str) -> Result<()> {
    let named = || seen_in(write, request).then(sql!("AND name = ?", name));
    if request.submitted_at.is_some() {
        let hide = sql!("UPDATE attachments SET pending = ?", REMOVED).then(named());
        hide.then(sql!("AND pending IS NULL")).run(write.db()).await?;
    }
    sql!("DELETE FROM attachments").then(named()).run(write.db()).await.map(drop)
}

/// Makes the applicant's files those of the request.
pub(super) async fn submit(write: &Write, request: &Request) -> Result<()> {
    let own = || sql!("WHERE centre_id = ? AND request_id = ? AND pending =", write.centre.id, request.id);
    sql!("DELETE FROM attachments").then(own()).then(sql!("?", REMOVED)).run(write.db()).await?;
    sql!("UPDATE attachments SET pending = NULL")
        .then(own())
        .then(sql!("?", ADDED))
        .run(write.db())
        .await
        .map(drop)
}

/// It replaces one of the same name.
#[use_case]
pub async fn attach(write: &Write, request: &Request, name: &str, content: Vec<u8>) -> Result<AttachmentId> {
    request.require(request.rights.amend, request.state.is_with_applicant())?;
    let refuse = |cause: String| Error::in_field("files", cause);
    let name: Title = name
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .parse()
        .map_err(|cause| refuse(format!("the name of a file: {cause}")))?;
    if content.is_empty() || content.len() > MAX_ATTACHMENT_BYTES {
        return Err(refuse(format!(
            "{name} is {}",
            if content.is_empty() { "empty" } else { "over the limit of 10 MiB" }
        )));
    } else if stored_attachments(write, request)
        .await?
        .iter()
        .filter(|(_, own, _)| own != name.as_str())
        .count()
        >= MAX_ATTACHMENTS
    {
        return Err(refuse(format!("a request has at most {MAX_ATTACHMENTS} attachments")));
    }
    let (centre, id, bytes) = (
        write.centre.id,
        AttachmentId(write.next_id::<attachment::Entity>().await?),
        i64::try_from(content.len()).map_err(Error::internal)?,
    );
    remove(write, request, name.as_str()).await?;
    let pending = request.submitted_at.map(|_| ADDED.to_owned());
    let insert = "INSERT INTO attachments (centre_id, id, request_id, name, bytes, content, pending) VALUES (?, ?, ?, ?, ?, ?, ?)";
    sql!(insert, centre, id, request.id, name.as_str(), bytes, content, pending).run(write.db()).await?;
    write.record(request.change(format!("{name} attached")).confidential());
    Ok(id)
}

#[use_case]
pub async fn detach(write: &Write, request: &Request, number: &str) -> Result<()> {
    request.require(request.rights.amend, request.state.is_with_applicant())?;
    let (_, name, _) = stored_attachments(write, request)
        .await?
        .into_iter()
        .find(|(id, ..)| id.0.to_string() == number)
        .ok_or_else(Error::no_such_page)?;
    write.record(request.change(format!("{name} removed")).confidential());
    remove(write, request, &name).await
}

/// Its name and content.
#[use_case]
pub async fn attachment(read: &Read, request: &Request, number: &str) -> Result<(String, Vec<u8>)> {
    sql!("SELECT name, content FROM attachments")
        .then(seen_in(read, request))
        .then(sql!("AND id = ?", number.parse::<i64>().unwrap_or(0)))
        .first(read.db())
        .await?
        .ok_or_else(Error::no_such_page)
}
