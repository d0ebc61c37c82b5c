//! Where the link in an email about the weekly limit leads. It answers that one question, and signs nobody in.

use axum::response::Response;
use bursar_bank::workflows::brake::{self, Braked};
use bursar_bank::{BrakeState, Caller, Who};

use crate::actions::brake::{ANSWERS, CHOICE};
use crate::emails;
use crate::portal::visit::Visit;
use crate::routes::{BrakeLinkPath, ProjectJobsPath};
use crate::ui::error_page::{PageResult, of_link};
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{moment, weekly_use};

pub(crate) async fn show(path: BrakeLinkPath, visit: Visit) -> PageResult {
    of_link(&visit, async {
        Ok(page(&visit, &brake::follow_link(&visit.read().await?, &path.token).await?.0))
    })
    .await
}

pub(crate) async fn answer(path: BrakeLinkPath, visit: Visit, form: Form) -> PageResult {
    of_link(&visit.clone(), save(path, visit, form)).await
}

async fn save(path: BrakeLinkPath, visit: Visit, form: Form) -> PageResult {
    let (braked, leader) = brake::follow_link(&visit.read().await?, &path.token).await?;
    let may_go_on = form.checked(&[CHOICE], false)?.text(CHOICE.name) == ANSWERS[0].0;
    let write = visit.portal.bank.write(&Caller::new(&visit.centre.slug, Who::Person(leader))).await?;
    brake::answer(&write, &braked.account, &braked.member.username, may_go_on, |answered| {
        emails::brake_answered(&visit.centre, &visit.portal.public_url, answered)
    })
    .await?;
    visit.portal.commit(write).await?;
    show(path, visit).await
}

fn page(visit: &Visit, braked: &Braked) -> Response {
    let (name, member) = (&braked.account.name, braked.member.display_name());
    let until = moment(braked.ends_at, &visit.centre.calendar);
    let (heading, text, answers) = match braked.state {
        BrakeState::Waiting => (
            format!("Let {member} go past the weekly limit?"),
            format!("{} Their next job would pass the limit, so it waits.", weekly_use(braked)),
            &ANSWERS[..],
        ),
        BrakeState::Lifted => (
            format!("{member} may go on"),
            format!(
                "The weekly limit of {name} does not apply to them until {until}. They have been told by email."
            ),
            &ANSWERS[1..],
        ),
        BrakeState::Kept => (
            format!("{member} is kept to the limit"),
            format!(
                "{} They have been told by email, and you will not be asked again before {until}.",
                weekly_use(braked)
            ),
            &ANSWERS[..1],
        ),
    };
    let button = |(index, (value, label)): (usize, &(&'static str, &'static str))| {
        let is_main = index == 0 && braked.state == BrakeState::Waiting;
        html! {
            <button class=if is_main { "button" } else { "button quiet" } name=CHOICE.name value=*value>
                {*label}
            </button>
        }
    };
    let body = html! {
        <form class="card form" method="post">
            <h1>{heading}</h1>
            <p>{text}</p>
            <p class="actions">{answers.iter().enumerate().map(button).collect::<Html>()}</p>
            <p>
                <a href=ProjectJobsPath::new(visit.slug(), name).to_string()>"See the project's jobs"</a>
            </p>
        </form>
    };
    Page::new("Weekly limit").render(Some(visit), body)
}
