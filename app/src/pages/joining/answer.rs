//! Where the link in an email about a request to join leads. It answers that one request, and signs nobody in.

use axum::response::{IntoResponse, Response};
use bursar_bank::workflows::joining::{self, Answer, JoinRequest};
use bursar_bank::{Caller, JoinState, Who};

use crate::actions::joining::NOTE;
use crate::actions::last_days::{THROUGH, last_day};
use crate::emails;
use crate::portal::visit::Visit;
use crate::routes::{JoinAnswerPath, MembersPath};
use crate::ui::error_page::{PageResult, of_link};
use crate::ui::form::{Control, Field, Form};
use crate::ui::frame::Page;
use crate::ui::html::html;
use crate::ui::phrases::who_asks;

const APPROVE: &str = "approve";
const DECLINE: &str = "decline";
const ANSWER: Field =
    Field::new("answer", "Your answer", Control::OneOf(&[(APPROVE, "Approve"), (DECLINE, "Decline")]))
        .required();

pub(crate) async fn show(path: JoinAnswerPath, visit: Visit) -> PageResult {
    of_link(&visit, async {
        Ok(page(&visit, &joining::follow_link(&visit.read().await?, &path.token).await?.0, &Form::default()))
    })
    .await
}

pub(crate) async fn submit(path: JoinAnswerPath, visit: Visit, form: Form) -> PageResult {
    of_link(&visit.clone(), save(path, visit, form)).await
}

async fn save(path: JoinAnswerPath, visit: Visit, mut form: Form) -> PageResult {
    let (request, leader) = joining::follow_link(&visit.read().await?, &path.token).await?;
    form.check(&[ANSWER, THROUGH, NOTE], false);
    if form.is_valid() {
        let answer = if form.text(ANSWER.name) == APPROVE {
            Answer::Approve(last_day(&form)?)
        } else {
            Answer::Decline
        };
        let write = visit.portal.bank.write(&Caller::new(&visit.centre.slug, Who::Person(leader))).await?;
        let outcome = joining::answer(
            &write,
            &request.account,
            &request.person.username,
            answer,
            form.filled(NOTE.name),
            |to, news| emails::about_joining(&visit.centre, &visit.portal.public_url, to, news),
        )
        .await;
        if form.accept(outcome)?.is_some() {
            visit.portal.commit(write).await?;
            return show(path, visit).await;
        }
    }
    Ok((form.status(), page(&visit, &request, &form)).into_response())
}

fn page(visit: &Visit, request: &JoinRequest, form: &Form) -> Response {
    let (name, person) = (&request.account.name, request.person.display_name());
    let told = if request.person.email.is_some() { " They have been told by email." } else { "" };
    let (heading, text) = match request.state {
        JoinState::Waiting => (format!("Let {person} join {name}?"), who_asks(request)),
        JoinState::Approved => {
            (format!("{person} is a member of {name}"), format!("They can run jobs on the project.{told}"))
        }
        JoinState::Declined => (
            format!("The request of {person} is declined"),
            format!("They are not a member of {name}.{told}"),
        ),
        JoinState::Withdrawn => {
            (format!("{person} has withdrawn the request"), "There is nothing for you to do.".into())
        }
    };
    let answers = match request.state {
        JoinState::Waiting => Some(html! {
            <blockquote class="written">{request.reason.clone()}</blockquote>
            <details open=!form.is_valid()>
                <summary>"Add a last day or a note"</summary>
                {form.input(&THROUGH)}
                {form.input(&NOTE)}
            </details>
            <p class="actions">
                <button class="button" name=ANSWER.name value=APPROVE>
                    "Approve"
                </button>
                <button class="button quiet" name=ANSWER.name value=DECLINE>
                    "Decline"
                </button>
            </p>
        }),
        JoinState::Declined => Some(html! {
            <p class="actions">
                <button class="button quiet" name=ANSWER.name value=APPROVE>
                    "Approve it after all"
                </button>
            </p>
        }),
        JoinState::Approved | JoinState::Withdrawn => None,
    };
    let body = html! {
        <form class="card form" method="post">
            <h1>{heading}</h1>
            {form.error_summary()}
            <p>{text}</p>
            {answers}
            <p>
                <a href=MembersPath::new(visit.slug(), name).to_string()>"See the project's members"</a>
            </p>
        </form>
    };
    Page::new("Request to join").render(Some(visit), body)
}
