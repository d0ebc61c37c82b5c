//! Requests as rows.

mod awards;
mod history;

use bursar_domain::requests::State;
use bursar_domain::{Amount, Instant, Name, PersonId};
use bursar_macros::use_case;

pub use awards::{ReportBy, awards, report};
pub use history::past_use;

use crate::store::entities::comment::AuthorRole;
use crate::tables::table::{Cell, Kind, Link, Table};
use crate::workflows::requests::{self, Opinion, Request, Review};
use crate::{Read, Result, row};

#[derive(Debug, Clone, Default)]
pub struct RequestQuery<'a> {
    pub number: Option<&'a str>,
    pub to: Option<&'a str>,
    pub round: Option<&'a str>,
    pub state: Option<State>,
    /// Only those that the actor has made, or that are of a project which they manage.
    pub only_own: bool,
}

/// The latest first.
#[use_case]
pub async fn list(read: &Read, query: &RequestQuery<'_>) -> Result<Table> {
    let all = match query.number {
        Some(number) => vec![requests::find(read, number).await?],
        None => requests::visible(read, sql!("")).await?,
    };
    let matches = |wanted: Option<&str>, own: Option<&str>| {
        wanted.is_none() || wanted.map(Name::key_of) == own.map(Name::key_of)
    };
    let is_wanted = |request: &&Request| {
        matches(query.to, Some(&request.to))
            && matches(query.round, request.round.as_ref().map(|round| round.name.as_str()))
            && query.state.is_none_or(|state| state == request.state)
            && (request.rights.amend || !query.only_own)
    };
    Ok(table_of(read, "Requests", all.iter().rev().filter(is_wanted)))
}

pub fn table_of<'a>(read: &Read, caption: &str, requests: impl Iterator<Item = &'a Request>) -> Table {
    let columns = [
        ("request", "No.", Kind::Text),
        ("title", "Title", Kind::Text),
        ("applicant", "Applicant", Kind::Text),
        ("kind", "Kind", Kind::Text),
        ("to", "To", Kind::Text),
        ("round", "Round", Kind::Text),
        ("state", "State", Kind::Text),
        ("amount", "Asked", Kind::Number),
        ("awarded", "Awarded", Kind::Number),
        ("reviews", "Reviews", Kind::Number),
        ("score", "Score", Kind::Number),
        ("recommended", "Recommended", Kind::Number),
        ("currency", "Currency", Kind::Text),
        ("purpose", "Purpose", Kind::Text),
        ("project", "Project", Kind::Text),
        ("new_project", "New project", Kind::Text),
        ("department", "Department", Kind::Text),
        ("from", "From", Kind::Time),
        ("through", "Through", Kind::Time),
        ("awarded_from", "Awarded from", Kind::Time),
        ("awarded_through", "Awarded through", Kind::Time),
        ("submitted_at", "Submitted", Kind::Time),
        ("justification", "Justification", Kind::Prose),
        ("results", "Results", Kind::Prose),
        ("note", "Note", Kind::Prose),
    ];
    let mut table = Table::new(caption, read.calendar(), columns);
    for request in requests {
        let (proposal, award, means) = (request.proposal.clone(), request.award(), request.means());
        let amount = |amount: Option<Amount>| {
            amount
                .filter(|_| proposal.to_extend.is_none())
                .map(|amount| Cell::amount(amount, &proposal.currency))
        };
        table.rows.push(row![
            request.id.0,
            Cell::from(proposal.title).leading_to(Link::Request(request.id)),
            request.applicant.username.as_str(),
            proposal.kind.to_string(),
            request.to.as_str(),
            request.round.as_ref().map(|round| round.name.as_str()),
            request.state,
            amount(Some(proposal.amount)),
            amount(award.map(|award| award.amount)),
            request.review_counts().map(|(given, _)| given),
            means.map(|(score, _)| score),
            amount(means.map(|(_, recommended)| recommended)),
            proposal.currency.as_str(),
            proposal.purpose,
            request.project.clone(),
            proposal.new_project,
            proposal.department,
            proposal.from,
            proposal.through,
            award.map(|award| award.from),
            award.map(|award| award.through),
            request.submitted_at,
            proposal.justification,
            proposal.results,
            request.decision.as_ref().map(|decision| decision.note.as_str()),
        ]);
    }
    table
}

pub fn decision_table(read: &Read, request: &Request) -> Result<Table> {
    request.require(request.rights.decide, true)?;
    let columns = [
        ("request", "Request", Kind::Number),
        ("outcome", "Outcome", Kind::Text),
        ("amount", "Amount", Kind::Number),
        ("from", "From", Kind::Time),
        ("through", "Through", Kind::Time),
        ("note", "Note", Kind::Prose),
        ("project_name", "New project", Kind::Text),
    ];
    let (mut table, award, decision) = (
        Table::new("Decision", read.calendar(), columns),
        request.award_or_asked(read),
        request.decision.as_ref(),
    );
    table.rows.push(row![
        request.id.0,
        decision.map(|decision| if decision.award.is_some() { "award" } else { "decline" }),
        request.proposal.to_extend.is_none().then(|| Cell::exact(award.amount, &request.proposal.currency)),
        award.from,
        award.through,
        decision.map(|decision| decision.note.as_str()),
        request.project.is_none().then(|| request.account_name()),
    ]);
    Ok(table)
}

#[use_case]
pub async fn attachments(read: &Read, request: &Request) -> Result<Table> {
    let columns = [
        ("file", "File", Kind::Text),
        ("bytes", "Bytes", Kind::Number),
        ("attachment", "Number", Kind::Number),
    ];
    let mut table = Table::new("Attachments", read.calendar(), columns);
    for (id, name, bytes) in requests::stored_attachments(read, request).await? {
        table.rows.push(row![Cell::from(name).leading_to(Link::Attachment(request.id, id)), bytes, id.0]);
    }
    Ok(table)
}

/// With what reviewers wrote for the applicant, once the decision is published.
#[use_case]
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
        .values::<(PersonId, String, AuthorRole, String, Instant)>(read.db())
        .await?
    {
        let is_inside = rights.read_reviews || (rights.judge && Some(author) == request.reader);
        let (by, audience) = match voice {
            AuthorRole::Applicant => (name.as_str(), "everyone"),
            AuthorRole::ToApplicant => (if is_inside { &name } else { nameless }, "the applicant"),
            AuthorRole::Internal if is_inside => (name.as_str(), "the committee"),
            AuthorRole::Internal => continue,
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

/// Those who decide see who has it, before they may read what was said.
pub fn reviews(read: &Read, request: &Request) -> Table {
    let columns = [
        ("username", "Reviewer", Kind::Text),
        ("state", "State", Kind::Text),
        ("score", "Score", Kind::Number),
        ("recommended", "Recommends", Kind::Number),
        ("scores", "By criterion", Kind::Prose),
        ("remarks", "For the committee", Kind::Prose),
        ("for_applicant", "For the applicant", Kind::Prose),
        ("note", "Note", Kind::Prose),
    ];
    let (mut table, rights) = (Table::new("Reviews", read.calendar(), columns), request.rights);
    for review @ Review { row, reviewer, opinion, outdated } in
        request.reviews.iter().filter(|_| rights.read_reviews || rights.decide)
    {
        let is_recused = request.recused.contains(&row.person_id);
        let state = if is_recused {
            "recused"
        } else if opinion.is_some() {
            "given"
        } else if review.is_excused() {
            "outdated"
        } else {
            "owed"
        };
        let opinion = review.last_written().filter(|_| rights.read_reviews && !is_recused);
        let said = |text: fn(&Opinion) -> String| opinion.map(text).filter(|text| !text.is_empty());
        table.rows.push(row![
            reviewer.username.as_str(),
            state,
            opinion.and_then(Opinion::mean).map(|mean| mean.round_dp(2)),
            opinion.map(|opinion| Cell::amount(opinion.recommended, &request.proposal.currency)),
            said(|opinion| opinion
                .scores
                .iter()
                .map(|(name, score)| format!("{name}: {score}"))
                .collect::<Vec<_>>()
                .join("\n")),
            said(|opinion| opinion.remarks.clone()),
            said(|opinion| opinion.for_applicant.clone()),
            opinion
                .and(outdated.as_ref())
                .map(|_| "This is about an earlier version of the request, and does not count."),
        ]);
    }
    table
}
