//! An admin makes a one-time grant: a form, a look at before and after, then the deed.

use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::routing::TypedPath;
use bursar_bank::{funding, ledger};
use bursar_domain::{Currency, parse_day};
use leptos::prelude::*;
use serde::Deserialize;

use super::{Project, Tab};
use crate::form::{Field, Form, Step, positive_amount};
use crate::phrases;
use crate::problem::Answer;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/projects/{name}/grant")]
pub struct GrantPath {
    pub centre: String,
    pub name: String,
}

const AMOUNT: Field =
    Field { name: "amount", label: "Amount", hint: "In SU, such as 50,000 or 50k.", kind: "text" };
const FROM: Field = Field {
    name: "from",
    label: "First day",
    hint: "Jobs that have run since then are charged to it.",
    kind: "date",
};
const THROUGH: Field =
    Field { name: "through", label: "Last day", hint: "What is left after it lapses.", kind: "date" };
const FIELDS: [Field; 3] = [AMOUNT, FROM, THROUGH];

pub async fn show(path: GrantPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let project = Project::find_to_fund(&visit, &read, &path.name).await?;
    Ok(form_page(&project, &Form::new([(FROM.name, read.calendar().day_of(read.now()).to_string())])?))
}

pub async fn submit(path: GrantPath, visit: Visit, mut form: Form) -> Answer {
    let write = visit.write().await?;
    let project = Project::find_to_fund(&visit, &write, &path.name).await?;
    let typed =
        (form.read(&AMOUNT, positive_amount), form.read(&FROM, parse_day), form.read(&THROUGH, parse_day));
    let ((Some(amount), Some(from), Some(through)), false) = (typed, form.step() == Step::Change) else {
        return Ok(form_page(&project, &form));
    };
    let done =
        Redirect::to(&project.address(Tab::Funding).with("done", Some("grant")).to_string()).into_response();
    if !form.is_first_submission(&write, &FIELDS).await? {
        return Ok(done);
    }
    let before = ledger::available(&write, &project.account, &Currency::su()).await?;
    if form.accept(funding::add_grant(&write, &project.account, amount, from, through).await)?.is_none() {
        return Ok(form_page(&project, &form));
    }
    if form.step() == Step::Confirm {
        write.commit().await?;
        return Ok(done);
    }
    let after = ledger::available(&write, &project.account, &Currency::su()).await?;
    let days = phrases::days(write.calendar().days(from, through), write.calendar());
    let [before, after] = [before, after].map(|amount| amount.readable(&Currency::su()));
    let question = format!("Grant {} SU for {days}?", amount.in_units());
    let review = form.review(
        &FIELDS,
        question,
        vec![("Available today".into(), before, after)],
        None,
        "Make the grant",
    );
    Ok(project.render(Tab::Funding, None, review))
}

fn form_page(project: &Project<'_>, form: &Form) -> Response {
    let body = view! {
        <form class="card form" method="post">
            {form.error_summary()}
            <h2>"Grant time"</h2>
            {form.hidden(&[])}
            {FIELDS.map(|field| form.input(&field))}
            <button class="button">"Review the grant"</button>
        </form>
    };
    (form.status(), project.render(Tab::Funding, None, body.into_any())).into_response()
}
