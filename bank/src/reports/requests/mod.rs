//! The list of requests.

mod awards;
mod detail;
mod history;

use bursar_domain::requests::{Kind, OtherAmounts, State};
use bursar_domain::{Amount, Currency, Instant, Name};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

pub use awards::{AwardRow, AwardTotalRow, ReportBy, awards, report};
pub use detail::{
    AttachmentRow, Audience, CommentRow, DecisionRow, Outcome, ReviewRow, ReviewState, attachments, comments,
    decision, reviews,
};
pub use history::{PastUseRow, past_use};

use crate::tables::table::Link;
use crate::tables::{Linked, Quantity, Report, Row};
use crate::workflows::requests::{self, Request};
use crate::{Read, Result};

#[derive(Debug, Clone, Default)]
pub struct RequestQuery<'a> {
    pub number: Option<&'a str>,
    pub to: Option<&'a str>,
    pub round: Option<&'a str>,
    pub state: Option<State>,
    /// This keeps only the requests that the actor made, or that belong to a project which the actor manages.
    pub only_own: bool,
}

/// A request for time.
#[derive(Row)]
pub struct RequestRow {
    #[row("No.", text)]
    pub request: i64,
    #[row("Title")]
    pub title: Linked,
    #[row("Applicant", person)]
    pub applicant: String,
    #[row("Kind")]
    pub kind: Kind,
    /// The committee or department that the request is addressed to.
    #[row("Sent to", account)]
    pub to: String,
    #[row("Round")]
    pub round: Option<String>,
    #[row("State")]
    pub state: State,
    /// This is null for an extension.
    #[row("Asked")]
    pub amount: Option<Quantity>,
    /// What is asked in other currencies, one on each line, like `500 GPUh`.
    #[row("Also asked")]
    pub other_amounts: Option<OtherAmounts>,
    #[row("Awarded")]
    pub awarded: Option<Quantity>,
    #[row("Also awarded")]
    pub other_awarded: Option<OtherAmounts>,
    #[row("Reviews")]
    pub reviews: Option<usize>,
    /// The mean of the reviewers' scores.
    #[row("Mean score")]
    pub score: Option<Decimal>,
    /// The mean of the amounts that the reviewers recommend.
    #[row("Recommended")]
    pub recommended: Option<Quantity>,
    #[row("Also recommended")]
    pub other_recommended: Option<OtherAmounts>,
    #[row("Currency")]
    pub currency: Currency,
    #[row("Purpose")]
    pub purpose: String,
    #[row("Project")]
    pub project: Option<String>,
    #[row("New project")]
    pub new_project: Option<String>,
    #[row("Department")]
    pub department: Option<String>,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Date,
    #[row("Awarded from")]
    pub awarded_from: Option<Date>,
    #[row("Awarded through")]
    pub awarded_through: Option<Date>,
    #[row("Submitted")]
    pub submitted_at: Option<Instant>,
    #[row("Justification", prose)]
    pub justification: String,
    #[row("Results", prose)]
    pub results: String,
    #[row("Note", prose)]
    pub note: Option<String>,
    /// For a request for storage, the amounts are TB on this file system.
    #[row("File system")]
    pub filesystem: Option<String>,
    /// The number of files that a request for storage asks for, beyond those that the project may have.
    #[row("More files")]
    pub more_files: Option<i64>,
}

/// Lists the matching requests, the latest first.
#[use_case]
pub async fn list(read: &Read, query: &RequestQuery<'_>) -> Result<Report<RequestRow>> {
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
    Ok(report_of(read, "Requests", all.iter().rev().filter(is_wanted)))
}

pub fn report_of<'a>(
    read: &Read,
    caption: &str,
    requests: impl Iterator<Item = &'a Request>,
) -> Report<RequestRow> {
    let mut report = Report::new(caption, read.calendar());
    for request in requests {
        let (proposal, award, means) = (request.proposal.clone(), request.award(), request.means());
        let amount = |amount: Option<Amount>| {
            amount
                .filter(|_| proposal.to_extend.is_none())
                .map(|amount| Quantity::new(amount, &proposal.currency))
        };
        report.rows.push(RequestRow {
            request: request.id.0,
            title: Linked::new(proposal.title, Link::Request(request.id)),
            applicant: request.applicant.username.clone(),
            kind: proposal.kind,
            to: request.to.clone(),
            round: request.round.as_ref().map(|round| round.name.clone()),
            state: request.state,
            amount: amount(Some(proposal.amount)),
            awarded: amount(award.as_ref().map(|award| award.amount)),
            other_amounts: if_any(&proposal.other_amounts),
            other_awarded: award.as_ref().and_then(|award| if_any(&award.other_amounts)),
            reviews: request.review_counts().map(|(given, _)| given),
            score: means.as_ref().map(|(score, _)| *score),
            recommended: amount(means.as_ref().map(|(_, all)| all[0].1)),
            other_recommended: means
                .and_then(|(_, all)| if_any(&OtherAmounts(all.into_iter().skip(1).collect()))),
            currency: proposal.currency,
            purpose: proposal.purpose,
            project: request.project.clone(),
            new_project: proposal.new_project,
            department: proposal.department,
            from: proposal.from,
            through: proposal.through,
            awarded_from: award.as_ref().map(|award| award.from),
            awarded_through: award.map(|award| award.through),
            submitted_at: request.submitted_at,
            justification: proposal.justification,
            results: proposal.results,
            more_files: proposal.storage.as_ref().and_then(|own| own.files),
            filesystem: proposal.storage.map(|own| own.filesystem),
            note: request.decision.as_ref().map(|decision| decision.note.clone()),
        });
    }
    report
}

fn if_any(amounts: &OtherAmounts) -> Option<OtherAmounts> {
    (!amounts.is_empty()).then(|| amounts.clone())
}
