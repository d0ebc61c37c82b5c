//! One request: who has it, what it says, the applicant's past use, and its reviews and comments.

use axum::response::IntoResponse;
use axum_extra::routing::TypedPath;
use bursar_bank::Read;
use bursar_bank::requests::{self, Request};
use bursar_domain::long_day;
use bursar_domain::requests::State;
use serde::Deserialize;

use super::review;
use crate::components::{Badge, Notice, facts};
use crate::deeds::{judging, requests as deeds};
use crate::form::Form;
use crate::frame::Page;
use crate::html::{Html, html};
use crate::pages::ProjectPath;
use crate::pages::panel::{Offer, Panel, Panels, buttons, offer};
use crate::phrases::{as_sentence, asked, outcome};
use crate::problem::Answer;
use crate::visit::Visit;
use crate::{listings, table};

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/requests/{request}")]
pub struct RequestPath {
    pub centre: String,
    pub request: String,
}

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/requests/{request}/attachments/{attachment}")]
pub struct AttachmentPath {
    centre: String,
    request: String,
    attachment: String,
}

const ATTACHMENTS: Panel =
    Panel { hidden: &["attachment"], ..Panel::of("attachments", &listings::ATTACHMENTS) };
const PAST_USE: Panel = Panel {
    empty: "There is none.",
    hidden: &["currency", "from"],
    ..Panel::of("past", &listings::PAST_USE)
};
const REVIEWS: Panel = Panel::of("reviews", &listings::REVIEWS);
const COMMENTS: Panel = Panel::of("comments", &listings::COMMENTS);

static WITH_THE_APPLICANT: [Panel; 4] =
    [Panel { actions: &[offer("Remove", &deeds::DETACH)], ..ATTACHMENTS }, PAST_USE, REVIEWS, COMMENTS];
static SUBMITTED: [Panel; 4] = [
    ATTACHMENTS,
    PAST_USE,
    Panel {
        actions: &[offer("Take back", &judging::UNASSIGN).when(|row| row.is("state", "owed"))],
        ..REVIEWS
    },
    COMMENTS,
];

pub async fn attachment(path: AttachmentPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let (name, content) =
        requests::attachment(&read, &requests::find(&read, &path.request).await?, &path.attachment).await?;
    Ok(table::users_file(&name, content))
}

pub async fn show(path: RequestPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let request = requests::find(&read, &path.request).await?;
    page(&visit, &read, &request, &review::stored(&request)).await
}

/// `scoring` is the form of the reader's review.
pub async fn page(visit: &Visit, read: &Read, request: &Request, scoring: &Form) -> Answer {
    let (path, state) = (Form::of([("request".into(), request.id.0.to_string())]), request.state);
    let panels = Panels::load(
        visit,
        read,
        &path,
        if state.is_with_applicant() { &WITH_THE_APPLICANT } else { &SUBMITTED },
    )
    .await?;
    if let Some(file) = panels.download(&format!("request-{}", request.id.0))? {
        return Ok(file);
    }
    let scores = match request.rights.review && request.committee.is_some() && state.is_being_judged() {
        true => Some(review::card(request, scoring, &requests::open(read).await?)),
        false => None,
    };
    let layout = if scores.is_some() { "answer top" } else { "stack" };
    let buttons = buttons(visit, read, &path, &offers(request)).await?;
    let body = html! {
        <div class="page-heading">
            <p class="eyebrow">{format!("Request {}", request.id.0)}</p>
            <h1>{request.proposal.title.clone()}</h1>
        </div>
        {standing(visit, request, buttons)}
        <div class=layout>
            <div class="stack"><section class="card">{dossier(request)}</section>{panels.view()}{comment_form(visit, request)?}</div>
            {scores}
        </div>
    };
    let page = Page::new(format!("Request {}", request.id.0))
        .below([("Requests".into(), visit.path_to("/requests"))]);
    Ok((scoring.status(), page.render(Some(visit), body)).into_response())
}

/// Those that its state allows, the likeliest first.
fn offers(request: &Request) -> Vec<Offer> {
    let (state, is_decided) = (request.state, request.state == State::Decided);
    let all = [
        (offer("Submit it", &deeds::SUBMIT), state.is_with_applicant()),
        (offer("Change it", &deeds::EDIT), state.is_with_applicant()),
        (offer("Publish the decision", &judging::PUBLISH), is_decided),
        (
            offer(if is_decided { "Change the decision" } else { "Decide" }, &judging::DECIDE),
            state.is_being_judged(),
        ),
        (offer("Discard the decision", &judging::UNDECIDE), is_decided),
        (
            offer("Assign a reviewer", &judging::ASSIGN),
            state.is_being_judged() && request.committee.is_some(),
        ),
        (offer("Return for changes", &judging::RETURN), state.is_being_judged()),
    ];
    all.into_iter().filter_map(|(offer, is_time)| is_time.then_some(offer)).collect()
}

fn standing(visit: &Visit, request: &Request, buttons: Option<Html>) -> Html {
    let (addressee, number) = (request.addressee(), request.id.0);
    let (tone, headline) = match request.state {
        State::Draft => ("neutral", format!("It is a draft, which {addressee} cannot see yet.")),
        State::Submitted => ("neutral", format!("It is with {addressee}.")),
        State::InReview => ("neutral", format!("It is with the reviewers of {addressee}.")),
        State::Returned => ("caution", "It is with the applicant, to be changed and submitted again.".into()),
        State::Decided => ("caution", format!("To be published: {}", outcome(request))),
        State::Awarded => ("good", outcome(request)),
        State::Declined => ("bad", outcome(request)),
        State::Withdrawn => ("neutral", "It has been withdrawn.".into()),
    };
    let round = request.round.as_ref().map(|round| {
        format!(
            "Round {}, with the deadline {}",
            round.name,
            long_day(visit.centre.calendar.last_day(round.period))
        )
    });
    let project = request.project.clone().filter(|_| request.state == State::Awarded && request.rights.amend);
    let is_recused = request.submitted_at.is_some() && !request.rights.judge && !request.rights.amend;
    html! {
        <section class=format!("card verdict modest {tone}")>
            <div class="card-top"><Badge tone label=request.state.label()/><span class="meta">{round}</span></div>
            <h2>{headline}</h2>
            {request.decision.as_ref().filter(|decision| !decision.note.is_empty()).map(|decision| html! { <p class="written">{decision.note.clone()}</p> })}
            {request.lacks_reviews().filter(|_| request.state == State::Decided).map(|cause| html! { <Notice>{as_sentence(&cause)}</Notice> })}
            {is_recused.then(|| html! { <Notice>"You have a conflict of interest, so you can neither review nor decide it."</Notice> })}
            {project.map(|name| html! { <a class="button" href=ProjectPath { centre: visit.slug(), name }.to_string()>"Go to the project"</a> })}
            {buttons}
            {(request.rights.amend && request.state.is_open()).then(|| html! {
                <p class="hint"><a href=visit.path_to(&format!("/requests/{number}/withdraw"))>"Withdraw the request"</a></p>
            })}
            {(request.rights.judge && request.state.is_open()).then(|| html! {
                <p class="hint"><a href=visit.path_to(&format!("/requests/{number}/conflict"))>"Declare a conflict of interest"</a></p>
            })}
        </section>
    }
}

/// All that the applicant has written.
pub fn dossier(request: &Request) -> Html {
    let proposal = &request.proposal;
    let project = if proposal.new_project.is_some() { "New project" } else { "Project" };
    let text = |(heading, text): (&'static str, &String)| {
        (!text.is_empty()).then(|| html! { <h3>{heading}</h3><p class="written">{text.clone()}</p> })
    };
    html! {
        {facts([
            ("Applicant", request.applicant.display_name().to_owned()),
            (project, request.account_name().to_owned()),
            ("Department", proposal.department.clone().unwrap_or_default()),
            ("Kind and purpose", as_sentence(&format!("{}, for {}", proposal.kind, proposal.purpose)).trim_end_matches('.').to_owned()),
            ("Asked", asked(proposal)),
            ("Period", format!("{} to {}", long_day(proposal.from), long_day(proposal.through))),
        ])}
        {[("Justification", &proposal.justification), ("What came of the last award", &proposal.results)].map(text)}
    }
}

fn comment_form(visit: &Visit, request: &Request) -> bursar_bank::Result<Option<Html>> {
    let form = Form::blank(deeds::COMMENT.fields)?;
    let view = html! {
        <details class="card on-screen">
            <summary>"Add a comment"</summary>
            <form method="post" action=visit.path_to(&format!("/requests/{}/comment", request.id.0))>
                {form.hidden(&[])}
                {form.input(&deeds::TEXT)}
                {request.rights.judge.then(|| form.input(&deeds::TO_APPLICANT.hint("They get it by mail, without your name.")))}
                <button class="button quiet">{deeds::COMMENT.label}</button>
            </form>
        </details>
    };
    Ok((request.submitted_at.is_some() && (request.rights.amend || request.rights.judge)).then_some(view))
}
