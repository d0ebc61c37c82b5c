//! An admin refunds a job, in whole or in part.

use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::routing::TypedPath;
use bursar_bank::runs::{self, JobDetail};
use bursar_bank::{Error, Read, Result, ledger};
use bursar_domain::access::{Action, Target};
use bursar_domain::{RunId, Title};
use leptos::prelude::*;
use serde::Deserialize;

use super::JobPath;
use super::job::{amounts, ancestors};
use super::project::grant::GrantPath;
use crate::components::Notice;
use crate::form::{Field, Form, Step, positive_amount};
use crate::frame::Page;
use crate::problem::Answer;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/jobs/{id}/refund")]
pub struct RefundPath {
    pub centre: String,
    pub id: i64,
}

const AMOUNT: Field = Field {
    name: "amount",
    label: "Amount",
    hint: "Leave it empty to refund all, in every currency.",
    kind: "text",
};
const CURRENCY: Field = Field { name: "currency", label: "Currency", hint: "Of the amount.", kind: "" };
const REASON: Field =
    Field { name: "reason", label: "Reason", hint: "The project's members see it.", kind: "text" };
const FIELDS: [Field; 3] = [AMOUNT, CURRENCY, REASON];

pub async fn show(path: RefundPath, visit: Visit) -> Answer {
    Ok(form_page(&visit, &refundable(&visit.read().await?, path.id).await?, &Form::new([])?))
}

pub async fn submit(path: RefundPath, visit: Visit, mut form: Form) -> Answer {
    let write = visit.write().await?;
    let job = refundable(&write, path.id).await?;
    let typed = (form.read_optional(&AMOUNT, positive_amount), form.read(&REASON, str::parse::<Title>));
    let ((Some(amount), Some(reason)), false) = (typed, form.step() == Step::Change) else {
        return Ok(form_page(&visit, &job, &form));
    };
    let done = Redirect::to(&JobPath { centre: visit.slug(), id: path.id }.to_string()).into_response();
    if !form.is_first_submission(&write, &FIELDS).await? {
        return Ok(done);
    }
    let (currency, _) = job
        .charged
        .iter()
        .find(|(code, _)| code.as_str() == form.text(CURRENCY.name))
        .unwrap_or(&job.charged[0]);
    let before = ledger::available(&write, &job.account, currency).await?;
    let outcome =
        runs::refund(&write, RunId(path.id), amount.map(|amount| (currency.clone(), amount)), &reason).await;
    let Some(refunded) = form.accept(outcome)? else {
        return Ok(form_page(&visit, &job, &form));
    };
    if form.step() == Step::Confirm {
        write.commit().await?;
        return Ok(done);
    }
    let after = ledger::available(&write, &job.account, currency).await?;
    let [before, after] = [before, after].map(|amount| amounts(&[(currency.clone(), amount)]));
    let figures = vec![
        (
            "The job's cost".into(),
            amounts(&job.charged),
            amounts(&runs::detail(&write, RunId(path.id)).await?.charged),
        ),
        (format!("Available to {}", job.account.name), before, after),
    ];
    let grant = GrantPath { centre: visit.slug(), name: job.account.name.clone() }.to_string();
    let warning = job.is_paid_by_ended.then(|| {
        let text = "An allocation that paid has ended, and what goes back to it shares its fate. To give the project time that it can use, ";
        view! { <Notice>{text}<a href=grant>"make a new grant"</a>" instead."</Notice> }.into_any()
    });
    Ok(render(
        &visit,
        &job,
        form.review(&FIELDS, format!("Refund {}?", amounts(&refunded)), figures, warning, "Make the refund"),
    ))
}

async fn refundable(read: &Read, id: i64) -> Result<JobDetail> {
    let job = Some(runs::detail(read, RunId(id)).await?)
        .filter(|job| read.actor().may(Action::Fund, Target::Account(job.account.id)));
    job.ok_or_else(|| Error::no_such("run", &id.to_string()))
}

fn form_page(visit: &Visit, job: &JobDetail, form: &Form) -> Response {
    let body = view! {
        <form class="card form" method="post">
            {form.error_summary()}
            <p>{format!("It is charged {}.", amounts(&job.charged))}</p>
            {form.hidden(&[])}
            {form.input(&AMOUNT)}
            {form.select(&CURRENCY, job.charged.iter().map(|(code, _)| (code.to_string(), code.to_string())).collect())}
            {form.input(&REASON)}
            <button class="button">"Review the refund"</button>
        </form>
    };
    (form.status(), render(visit, job, body.into_any())).into_response()
}

fn render(visit: &Visit, job: &JobDetail, body: AnyView) -> Response {
    let title = format!("Refund job {}", job.run.job_id);
    let content = view! { <div class="page-heading"><h1>{title.clone()}</h1></div>{body} };
    Page::new(title).below(ancestors(visit, job)).render(Some(visit), content.into_any())
}
