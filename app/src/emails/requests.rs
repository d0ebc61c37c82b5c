//! The mail at each step of a request.

use bursar_bank::Centre;
use bursar_bank::directory::credentials::INVITATION_DAYS;
use bursar_bank::workflows::outbox::Message;
use bursar_bank::workflows::requests::{Event, Notification, Request};
use bursar_domain::{Instant, counted, long_day};

use super::Draft;
use crate::portal::PublicUrl;
use crate::routes::RequestPath;
use crate::ui::phrases::{asked, outcome};

pub fn about_requests(
    centre: &Centre,
    public_url: &PublicUrl,
    Notification { to, event, requests }: &Notification<'_>,
) -> Message {
    let (first, count) = (requests[0], counted(requests.len().try_into().unwrap_or_default(), "request"));
    let (title, applicant, addressee) =
        (&first.proposal.title, first.applicant.display_name(), first.addressee());
    let last_day = |end: &Instant| long_day(centre.calendar.last_day_before(*end));
    let (subject, text) = match event {
        Event::Received => {
            let round = first.round.as_ref().map(|round| {
                format!(
                    " It is in the round {}, which closes on {}.",
                    round.name,
                    last_day(&round.period.end)
                )
            });
            (
                format!("Received: {title}"),
                format!(
                    "Your request has been sent to {addressee}.{} You will get the decision by email.",
                    round.unwrap_or_default()
                ),
            )
        }
        Event::Submitted => (
            format!("A request from {applicant}: {title}"),
            format!("{applicant} has submitted a request to {addressee}. It is waiting for your decision."),
        ),
        Event::Assigned { due_at, .. } => {
            let text = format!(
                "You are asked to review for {addressee} at {}. If you have a conflict of interest, please \
                 declare it on the request's page.",
                centre.name
            );
            (format!("Please review {count} by {}", last_day(due_at)), text)
        }
        Event::Reviewed => (
            format!("Ready to decide: {title}"),
            "All the reviews of this request are written, so you can decide it now.".into(),
        ),
        Event::ConflictDeclared => (
            format!("A conflict of interest: {title}"),
            "A reviewer has declared a conflict of interest, so this request may need another reviewer."
                .into(),
        ),
        Event::Commented(_) => (format!("A comment on: {title}"), "There is a new comment:".into()),
        Event::Returned(_) => (
            format!("Returned for changes: {title}"),
            "Please change your request and submit it again:".into(),
        ),
        Event::Withdrawn => (
            format!("Withdrawn: {title}"),
            "The applicant has withdrawn this request. You do not need to do anything more.".into(),
        ),
        Event::Published => (format!("{}: {title}", first.state.label()), outcome(first)),
        Event::DeadlineNears(end) => (
            format!("Submit by {}: {title}", last_day(end)),
            format!("Your request is still a draft, and {addressee} will not see it unless you submit it."),
        ),
        Event::ReviewsDue(due_at) => {
            (format!("Reviews are due by {}", last_day(due_at)), format!("You have {count} left to review."))
        }
    };
    let mut draft = Draft::to(centre, to, subject);
    draft.paragraph(text);
    match (event, &first.decision) {
        (Event::Commented(words) | Event::Returned(words), _) => draft.quote(words),
        (Event::Published, Some(decision)) if !decision.note.is_empty() => draft.quote(&decision.note),
        (Event::Assigned { link_secret: Some(secret), .. }, _) => draft
            .paragraph(format!("This link signs you in. It works once, within {INVITATION_DAYS} days."))
            .links([("Sign in", public_url.sign_in_link(&centre.slug, secret))]),
        _ => &mut draft,
    };
    let link = |request: &&Request| {
        let address =
            public_url.to(RequestPath { centre: centre.slug.clone(), request: request.id.0.to_string() });
        (
            format!("Request {}: {} ({})", request.id.0, request.proposal.title, asked(&request.proposal)),
            address,
        )
    };
    draft.links(requests.iter().map(link)).finish()
}
