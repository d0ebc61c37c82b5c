//! One request: who has it, what it says, the applicant's past use, and its reviews and comments.

use axum::response::IntoResponse;
use bursar_bank::books::storage::Holding;
use bursar_bank::reports::outcomes::Shown;
use bursar_bank::reports::requests::{AttachmentRow, PastUseRow, ReviewRow, ReviewState};
use bursar_bank::workflows::requests::{self, Request};
use bursar_bank::{Read, Result, keys, reports};
use bursar_domain::long_day;
use bursar_domain::requests::State;

use super::review;
use crate::actions::{requests as actions, reviewing};
use crate::listings;
use crate::listings::outcomes::{ABOUT_REQUESTER, REQUESTER_GRANTS, REQUESTER_PUBLICATIONS};
use crate::pages::panel::{ActionLink, Layout, Panel, Panels, action_link, buttons, rows_where};
use crate::pages::project::outcomes;
use crate::portal::visit::Visit;
use crate::routes::{
    AttachmentPath, CommentPath, ConflictPath, ProjectPath, RequestPath, RequestsPath, WithdrawRequestPath,
};
use crate::ui::components::{Badge, Notice, facts};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{as_sentence, asked, outcome, storage};
use crate::ui::table;

const ATTACHMENTS: Panel =
    Panel { hidden: keys!(AttachmentRow: attachment), ..Panel::of("attachments", &listings::ATTACHMENTS) };
const PAST_USE: Panel = Panel {
    empty: "The applicant has no past awards or jobs.",
    hidden: keys!(PastUseRow: currency, from),
    ..Panel::of("past", &listings::PAST_USE)
};
const REVIEWS: Panel = Panel { layout: Layout::Prose, ..Panel::of("reviews", &listings::REVIEWS) };
const COMMENTS: Panel = Panel { layout: Layout::Prose, ..Panel::of("comments", &listings::COMMENTS) };

static OUTCOMES: [Panel; 3] = [
    Panel { listing: &ABOUT_REQUESTER, buttons: &[], ..outcomes::ABOUT },
    Panel {
        listing: &REQUESTER_PUBLICATIONS,
        empty: "The project lists no publication.",
        buttons: &[],
        row_actions: &[],
        ..outcomes::PUBLICATIONS
    },
    Panel {
        listing: &REQUESTER_GRANTS,
        empty: "The project lists no research grant.",
        buttons: &[],
        row_actions: &[],
        ..outcomes::GRANTS
    },
];

static WITH_THE_APPLICANT: [Panel; 4] = [
    Panel { row_actions: &[action_link("Remove", &actions::DETACH)], ..ATTACHMENTS },
    PAST_USE,
    REVIEWS,
    COMMENTS,
];
static SUBMITTED: [Panel; 4] = [
    ATTACHMENTS,
    PAST_USE,
    Panel {
        row_actions: &[action_link("Unassign", &reviewing::UNASSIGN)
            .when(rows_where!(|row: ReviewRow| row.state == ReviewState::Owed))],
        ..REVIEWS
    },
    COMMENTS,
];

pub(crate) async fn attachment(path: AttachmentPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let (name, content) =
        requests::attachment(&read, &requests::find(&read, &path.request).await?, &path.attachment).await?;
    Ok(table::users_file(&name, content))
}

pub(crate) async fn show(path: RequestPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let request = requests::find(&read, &path.request).await?;
    page(&visit, &read, &request, &review::stored(&request)).await
}

/// Renders a request's page. `scoring` is the form of the reader's review.
pub(crate) async fn page(visit: &Visit, read: &Read, request: &Request, scoring: &Form) -> PageResult {
    let (path, state) = (Form::of([("request".into(), request.id.0.to_string())]), request.state);
    let panels = Panels::load(
        visit,
        read,
        &path,
        if state.is_with_applicant() { &WITH_THE_APPLICANT } else { &SUBMITTED },
    )
    .await?;
    let has_outcomes = Shown::beside(read, request).await?.is_some();
    let outcomes = Panels::load(visit, read, &path, if has_outcomes { &OUTCOMES } else { &[] }).await?;
    if let Some(file) = table::download(
        visit,
        &format!("request-{}", request.id.0),
        &[panels.tables(), outcomes.tables()].concat(),
    )? {
        return Ok(file);
    }
    let scores = match request.rights.review && request.committee.is_some() && state.is_being_judged() {
        true => Some(review::card(request, scoring, &requests::open(read).await?)),
        false => None,
    };
    let storage = storage_now(read, request).await?;
    let layout = if scores.is_some() { "answer top" } else { "stack" };
    let buttons = buttons(visit, read, &path, &action_links(request)).await?;
    let body = html! {
        <div class="page-heading">
            <p class="eyebrow">{format!("Request {}", request.id.0)}</p>
            <h1>{request.proposal.title.clone()}</h1>
        </div>
        {standing(visit, request, buttons)}
        <div class=layout>
            <div class="stack">
                <section class="card">{proposal_details(request)}</section>
                {storage}
                {outcomes.view()}
                {panels.view()}
                {comment_form(visit, request)?}
            </div>
            {scores}
        </div>
    };
    let page = Page::new(format!("Request {}", request.id.0))
        .below([("Requests".into(), RequestsPath::new(visit.slug()).to_string())]);
    Ok((scoring.status(), page.render(Some(visit), body)).into_response())
}

/// Returns the actions that the request's state allows, with the likeliest first.
fn action_links(request: &Request) -> Vec<ActionLink> {
    let (state, is_decided) = (request.state, request.state == State::Decided);
    let all = [
        (action_link("Submit the request", &actions::SUBMIT), state.is_with_applicant()),
        (action_link("Change the request", &actions::EDIT), state.is_with_applicant()),
        (action_link("Publish the decision", &reviewing::PUBLISH), is_decided),
        (
            action_link(if is_decided { "Change the decision" } else { "Decide" }, &reviewing::DECIDE),
            state.is_being_judged(),
        ),
        (action_link("Discard the decision", &reviewing::UNDECIDE), is_decided),
        (
            action_link("Assign a reviewer", &reviewing::ASSIGN),
            state.is_being_judged() && request.committee.is_some(),
        ),
        (action_link("Return for changes", &reviewing::RETURN), state.is_being_judged()),
    ];
    all.into_iter().filter_map(|(link, is_allowed)| is_allowed.then_some(link)).collect()
}

fn standing(visit: &Visit, request: &Request, buttons: Option<Html>) -> Html {
    let (addressee, number) = (request.addressee(), request.id.0);
    let (tone, headline) = match request.state {
        State::Draft => ("neutral", format!("This request is a draft, which {addressee} cannot see yet.")),
        State::Submitted => ("neutral", format!("This request is waiting for {addressee}.")),
        State::InReview => ("neutral", format!("This request is being reviewed for {addressee}.")),
        State::Returned => (
            "caution",
            "This request was returned to the applicant, who can change it and submit it again.".into(),
        ),
        State::Decided => ("caution", format!("Draft decision, not yet published: {}", outcome(request))),
        State::Awarded => ("good", outcome(request)),
        State::Declined => ("bad", outcome(request)),
        State::Withdrawn => ("neutral", "This request has been withdrawn.".into()),
    };
    let round = request.round.as_ref().map(|round| {
        format!("Round “{}”, deadline {}", round.name, long_day(visit.centre.calendar.last_day(round.period)))
    });
    let project = request.project.clone().filter(|_| request.state == State::Awarded && request.rights.amend);
    let is_recused = request.submitted_at.is_some() && !request.rights.judge && !request.rights.amend;
    html! {
        <section class=format!("card verdict modest {tone}")>
            <div class="card-top">
                <Badge tone label=request.state.label() />
                <span class="meta">{round}</span>
            </div>
            <h2>{headline}</h2>
            {request
                .decision
                .as_ref()
                .filter(|decision| !decision.note.is_empty())
                .map(|decision| html! { <p class="written">{decision.note.clone()}</p> })}
            {request
                .lacks_reviews()
                .or(request.award_above_asked())
                .filter(|_| request.state == State::Decided)
                .map(|cause| html! { <Notice>{as_sentence(&cause)}</Notice> })}
            {is_recused
                .then(|| {
                    html! {
                        <Notice>
                            "You have a conflict of interest, so you can neither review nor decide it."
                        </Notice>
                    }
                })}
            {project
                .map(|name| {
                    html! {
                        <a
                            class="button"
                            href=ProjectPath {
                                centre: visit.slug(),
                                name,
                            }
                                .to_string()
                        >
                            "Go to the project"
                        </a>
                    }
                })}
            {buttons}
            {(request.rights.amend && request.state.is_open())
                .then(|| {
                    html! {
                        <p class="hint">
                            <a href=WithdrawRequestPath::new(visit.slug(), number.to_string())
                                .to_string()>"Withdraw the request"</a>
                        </p>
                    }
                })}
            {(request.rights.judge && request.state.is_open())
                .then(|| {
                    html! {
                        <p class="hint">
                            <a href=ConflictPath::new(visit.slug(), number.to_string())
                                .to_string()>"Declare a conflict of interest"</a>
                        </p>
                    }
                })}
        </section>
    }
}

/// Shows what the project of a request for storage has now, and what space costs.
async fn storage_now(read: &Read, request: &Request) -> Result<Option<Html>> {
    let Some((on, holdings)) = reports::storage::of_request(read, request).await? else { return Ok(None) };
    let line = |own: &Holding| {
        let text = format!(
            "{}. {}",
            storage::standing(&on.name, own),
            storage::growth(own, read.calendar()).unwrap_or_default()
        );
        html! { <p>{text}</p> }
    };
    let price = on
        .terms
        .tariff_at(read.now())
        .filter(|own| own.price.is_some())
        .map(|own| format!("The project is billed {own}."));
    Ok(Some(html! {
        <section class="card">
            <h2>{format!("On {} today", on.name)}</h2>
            {holdings.is_empty().then(|| html! { <p>"The project has no quota or directory there yet."</p> })}
            {holdings.iter().map(line).collect::<Html>()}
            {price.map(|text| html! { <p class="hint">{text}</p> })}
        </section>
    }))
}

/// Shows everything that the applicant has written.
pub(crate) fn proposal_details(request: &Request) -> Html {
    let proposal = &request.proposal;
    let project = if proposal.new_project.is_some() { "New project" } else { "Project" };
    let text = |(heading, text): (&'static str, &String)| {
        (!text.is_empty()).then(|| {
            html! {
                <h3>{heading}</h3>
                <p class="written">{text.clone()}</p>
            }
        })
    };
    html! {
        {facts([
            ("Applicant", request.applicant.display_name().to_owned()),
            (project, request.account_name().to_owned()),
            ("Department", proposal.department.clone().unwrap_or_default()),
            (
                "Kind and purpose",
                as_sentence(&format!("{}, for {}", proposal.kind, proposal.purpose))
                    .trim_end_matches('.')
                    .to_owned(),
            ),
            ("Asked", asked(proposal)),
            ("Period", format!("{} to {}", long_day(proposal.from), long_day(proposal.through))),
        ])}
        {[("Justification", &proposal.justification), ("Results of the last award", &proposal.results)]
            .map(text)}
    }
}

fn comment_form(visit: &Visit, request: &Request) -> Result<Option<Html>> {
    let form = Form::blank(actions::COMMENT.fields)?;
    let view = html! {
        <details class="card on-screen">
            <summary>"Add a comment"</summary>
            <form method="post" action=CommentPath::new(visit.slug(), request.id.0.to_string()).to_string()>
                {form.hidden(&[])}
                {form.input(&actions::TEXT)}
                {request
                    .rights
                    .judge
                    .then(|| {
                        form.input(
                            &actions::TO_APPLICANT
                                .hint("The applicant gets the comment by email, without your name."),
                        )
                    })}
                <button class="button quiet">{actions::COMMENT.label}</button>
            </form>
        </details>
    };
    Ok((request.submitted_at.is_some() && (request.rights.amend || request.rights.judge)).then_some(view))
}
