//! What is said about a request. The applicant gets only what is meant for them, and no names.

use bursar_domain::{Instant, PersonId};

use super::news::{Event, Post, tell, tell_deciders};
use super::{Request, prose};
use crate::table::{Cell, Kind, Table};
use crate::{Error, Read, Result, Write, row};

const MOST_COMMENTS: i64 = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, sea_orm::DeriveValueType)]
#[strum(serialize_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub(super) enum Voice {
    Applicant,
    ToApplicant,
    Internal,
}

pub(super) async fn add(
    write: &Write,
    request: &Request,
    voice: Voice,
    field: &'static str,
    text: &str,
) -> Result<String> {
    let (centre, text) = (write.centre.id, prose(field, text)?);
    let count =
        sql!("SELECT COUNT(*) FROM comments WHERE centre_id = ? AND request_id = ?", centre, request.id);
    if count.aggregate::<i64>(write.db()).await? >= Some(MOST_COMMENTS) {
        return Err(Error::Conflict(format!("the request has the limit of {MOST_COMMENTS} comments")));
    }
    let insert = "INSERT INTO comments (centre_id, id, request_id, author_id, voice, body, written_at) VALUES (?, ?, ?, ?, ?, ?, ?)";
    let author = request.reader.ok_or_else(Error::no_such_page)?;
    sql!(insert, centre, write.next_id("comments").await?, request.id, author, voice, &text, write.now)
        .run(write.db())
        .await?;
    Ok(text)
}

/// The applicant's own are for everyone who reads the request.
pub async fn comment(
    write: &Write,
    request: &Request,
    text: &str,
    is_for_applicant: bool,
    post: Post<'_>,
) -> Result<()> {
    request.require(request.rights.amend || request.rights.judge, request.submitted_at.is_some())?;
    let voice = match (request.rights.amend, is_for_applicant) {
        (true, _) => Voice::Applicant,
        (_, true) => Voice::ToApplicant,
        _ => Voice::Internal,
    };
    let text = add(write, request, voice, "text", text).await?;
    write.record(request.change("comment added").confidential());
    match voice {
        Voice::ToApplicant => {
            tell(write, post, &request.applicant, Event::Commented(&text), &[request]).await
        }
        Voice::Applicant => {
            tell_deciders(write, post, &request.as_submitted()?, Event::Commented(&text)).await
        }
        Voice::Internal => Ok(()),
    }
}

/// With what reviewers wrote for the applicant, once the decision is published.
pub async fn comments(read: &Read, request: &Request) -> Result<Table> {
    let columns = [
        ("by", "From", Kind::Text),
        ("audience", "For", Kind::Text),
        ("written_at", "When", Kind::Time),
        ("text", "Comment", Kind::Prose),
    ];
    let (mut table, rights) = (Table::new("Comments", read.calendar(), columns), request.rights);
    let query = "SELECT p.id, COALESCE(p.full_name, p.username), c.voice, c.body, c.written_at FROM comments c
                 JOIN people p ON p.centre_id = c.centre_id AND p.id = c.author_id WHERE c.centre_id = ? AND c.request_id = ? ORDER BY c.id";
    let nameless = if request.committee.is_some() { "The committee" } else { "The department" };
    for (author, name, voice, text, at) in sql!(query, read.centre.id, request.id)
        .values::<(PersonId, String, Voice, String, Instant)>(read.db())
        .await?
    {
        let is_inside = rights.read_reviews || (rights.judge && Some(author) == request.reader);
        let (by, audience) = match voice {
            Voice::Applicant => (name.as_str(), "everyone"),
            Voice::ToApplicant => (if is_inside { &name } else { nameless }, "the applicant"),
            Voice::Internal if is_inside => (name.as_str(), "the committee"),
            Voice::Internal => continue,
        };
        table.rows.push(row![by, audience, at, text]);
    }
    if rights.amend && request.state.is_published() {
        // In the order of their ids, the reviewers could be told apart.
        let mut texts: Vec<&str> = request
            .opinions()
            .map(|opinion| opinion.for_applicant.as_str())
            .filter(|text| !text.is_empty())
            .collect();
        texts.sort_unstable();
        table
            .rows
            .extend(texts.into_iter().map(|text| row!["A reviewer", "the applicant", Cell::EMPTY, text]));
    }
    Ok(table)
}
