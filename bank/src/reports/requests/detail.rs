//! What belongs to one request: its decision, attachments, comments and reviews.

use bursar_domain::requests::OtherAmounts;
use bursar_domain::{Instant, PersonId};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::store::entities::comment::AuthorRole;
use crate::tables::table::Link;
use crate::tables::{ExactQuantity, Linked, Quantity, Report, Row, choices};
use crate::workflows::requests::{self, Opinion, Request, Review};
use crate::{Read, Result};

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Award,
    Decline,
}

choices!(Outcome {
    Award => "Award",
    Decline => "Decline",
});

/// The decision on a request. Until it is decided, the row shows what was requested.
#[derive(Row)]
pub struct DecisionRow {
    #[row("Request")]
    pub request: i64,
    #[row("Outcome")]
    pub outcome: Option<Outcome>,
    /// This is null for an extension.
    #[row("Amount")]
    pub amount: Option<ExactQuantity>,
    /// The amounts in the request's other currencies, one on each line, like `500 GPUh`.
    #[row("Other amounts")]
    pub other_amounts: Option<OtherAmounts>,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Date,
    #[row("Note", prose)]
    pub note: Option<String>,
    #[row("New project")]
    pub project_name: Option<String>,
}

pub fn decision(read: &Read, request: &Request) -> Result<Report<DecisionRow>> {
    request.require(request.rights.decide, true)?;
    let (award, decision) = (request.award_or_asked(read), request.decision.as_ref());
    let mut report = Report::new("Decision", read.calendar());
    report.rows.push(DecisionRow {
        request: request.id.0,
        outcome: decision
            .map(|decision| if decision.award.is_some() { Outcome::Award } else { Outcome::Decline }),
        amount: request
            .proposal
            .to_extend
            .is_none()
            .then(|| ExactQuantity::new(award.amount, &request.proposal.currency)),
        other_amounts: super::if_any(&award.other_amounts),
        from: award.from,
        through: award.through,
        note: decision.map(|decision| decision.note.clone()),
        project_name: request.project.is_none().then(|| request.account_name().into()),
    });
    Ok(report)
}

/// A file that is attached to a request.
#[derive(Row)]
pub struct AttachmentRow {
    #[row("File")]
    pub file: Linked,
    #[row("Bytes")]
    pub bytes: i64,
    #[row("Number")]
    pub attachment: i64,
}

#[use_case]
pub async fn attachments(read: &Read, request: &Request) -> Result<Report<AttachmentRow>> {
    let mut report = Report::new("Attachments", read.calendar());
    for (id, name, bytes) in requests::stored_attachments(read, request).await? {
        let file = Linked::new(name, Link::Attachment(request.id, id));
        report.rows.push(AttachmentRow { file, bytes, attachment: id.0 });
    }
    Ok(report)
}

#[derive(Clone, Copy, strum::Display)]
pub enum Audience {
    #[strum(serialize = "everyone")]
    Everyone,
    #[strum(serialize = "the applicant")]
    Applicant,
    #[strum(serialize = "the committee")]
    Committee,
}

choices!(Audience {
    Everyone => "Everyone",
    Applicant => "The applicant",
    Committee => "The committee",
});

/// A comment on a request.
#[derive(Row)]
pub struct CommentRow {
    #[row("From")]
    pub by: String,
    #[row("Visible to")]
    pub audience: Audience,
    /// This is null for what a reviewer wrote, as the time could identify them.
    #[row("When")]
    pub written_at: Option<Instant>,
    #[row("Comment", prose)]
    pub text: String,
}

/// Lists the comments. Once the decision is published, it adds what reviewers wrote for the applicant.
#[use_case]
pub async fn comments(read: &Read, request: &Request) -> Result<Report<CommentRow>> {
    let (mut report, rights) = (Report::new("Comments", read.calendar()), request.rights);
    let query = "SELECT p.id, COALESCE(p.full_name, p.username), c.voice, c.body, c.written_at FROM comments c
                 JOIN people p ON p.centre_id = c.centre_id AND p.id = c.author_id WHERE c.centre_id = ? AND c.request_id = ? ORDER BY c.id";
    let anonymous_author = if request.committee.is_some() { "The committee" } else { "The department" };
    for (author, name, voice, text, at) in sql!(query, read.centre.id, request.id)
        .values::<(PersonId, String, AuthorRole, String, Instant)>(read.db())
        .await?
    {
        let sees_internal = rights.read_reviews || (rights.judge && Some(author) == request.reader);
        let (by, audience) = match voice {
            AuthorRole::Applicant => (name.as_str(), Audience::Everyone),
            AuthorRole::ToApplicant => {
                (if sees_internal { &name } else { anonymous_author }, Audience::Applicant)
            }
            AuthorRole::Internal if sees_internal => (name.as_str(), Audience::Committee),
            AuthorRole::Internal => continue,
        };
        report.rows.push(CommentRow { by: by.into(), audience, written_at: Some(at), text });
    }
    if rights.amend && request.state.is_published() {
        // The texts are sorted, because their original order could identify the reviewers.
        let mut texts: Vec<&str> = request
            .opinions()
            .map(|opinion| opinion.for_applicant.as_str())
            .filter(|text| !text.is_empty())
            .collect();
        texts.sort_unstable();
        report.rows.extend(texts.into_iter().map(|text| CommentRow {
            by: "A reviewer".into(),
            audience: Audience::Applicant,
            written_at: None,
            text: text.into(),
        }));
    }
    Ok(report)
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum ReviewState {
    Owed,
    Given,
    Outdated,
    Recused,
}

choices!(ReviewState {
    Owed => "Not written yet",
    Given => "Written",
    Outdated => "Out of date",
    Recused => "Conflict of interest",
});

/// A reviewer of a request, with their review if you may read it.
#[derive(Row)]
pub struct ReviewRow {
    #[row("Reviewer", person)]
    pub username: String,
    #[row("State")]
    pub state: ReviewState,
    #[row("Score")]
    pub score: Option<Decimal>,
    #[row("Recommended amount")]
    pub recommended: Option<Quantity>,
    #[row("Also recommended")]
    pub other_amounts: Option<OtherAmounts>,
    #[row("Scores", prose)]
    pub scores: Option<String>,
    #[row("Comments for the committee", prose)]
    pub remarks: Option<String>,
    #[row("Comments for the applicant", prose)]
    pub for_applicant: Option<String>,
    #[row("Note", prose)]
    pub note: Option<&'static str>,
}

/// Lists the reviews. Those who decide can see who the reviewers are before they may read the reviews.
pub fn reviews(read: &Read, request: &Request) -> Report<ReviewRow> {
    let (mut report, rights) = (Report::new("Reviews", read.calendar()), request.rights);
    for review @ Review { row, reviewer, opinion, outdated } in
        request.reviews.iter().filter(|_| rights.read_reviews || rights.decide)
    {
        let is_recused = request.recused.contains(&row.person_id);
        let state = if is_recused {
            ReviewState::Recused
        } else if opinion.is_some() {
            ReviewState::Given
        } else if review.is_excused() {
            ReviewState::Outdated
        } else {
            ReviewState::Owed
        };
        let opinion = review.last_written().filter(|_| rights.read_reviews && !is_recused);
        let nonempty_text = |text: fn(&Opinion) -> String| opinion.map(text).filter(|text| !text.is_empty());
        let scores = nonempty_text(|opinion| {
            let lines = opinion.scores.iter().map(|(name, score)| format!("{name}: {score}"));
            lines.collect::<Vec<_>>().join("\n")
        });
        report.rows.push(ReviewRow {
            username: reviewer.username.clone(),
            state,
            score: opinion.and_then(Opinion::mean).map(|mean| mean.round_dp(2)),
            recommended: opinion
                .map(|opinion| Quantity::new(opinion.recommended, &request.proposal.currency)),
            other_amounts: opinion.and_then(|opinion| super::if_any(&opinion.other_amounts)),
            scores,
            remarks: nonempty_text(|opinion| opinion.remarks.clone()),
            for_applicant: nonempty_text(|opinion| opinion.for_applicant.clone()),
            note: opinion
                .and(outdated.as_ref())
                .map(|_| "This is about an earlier version of the request, and does not count."),
        });
    }
    report
}
