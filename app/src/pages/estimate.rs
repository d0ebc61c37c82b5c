//! What a job would cost, and whether it could start now.

use axum::response::IntoResponse;
use bursar_bank::directory::clusters;
use bursar_bank::reports::queue::Estimate;
use bursar_bank::workflows::submissions::Resources;
use bursar_bank::{Read, Result, reports};
use bursar_domain::admission::Decision;
use bursar_domain::parse_clock_time;
use bursar_islands::Calculator;

use super::calculator::{self, CLUSTER, CORES, GPU_TYPE, GPUS, MEMORY, NODES, QOS, QUEUE, TIME_LIMIT};
use super::choices::Controls;
use crate::portal::visit::Visit;
use crate::routes::EstimatePath;
use crate::ui::components::Badge;
use crate::ui::error_page::PageResult;
use crate::ui::form::{Control, Field, Form, Options};
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::amounts;
use crate::ui::table;

const ACCOUNT: Field =
    Field::new("account", "Account", Control::Name).menu("My default account", Options::JobAccounts);
const TYPED: [Field; 9] = [CORES, TIME_LIMIT, GPUS, GPU_TYPE, NODES, MEMORY, QUEUE, QOS, ACCOUNT];

pub(crate) async fn show(path: EstimatePath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let mut form =
        Form::from_address(&visit.address, &TYPED.into_iter().chain([CLUSTER]).collect::<Vec<_>>())?;
    let mut estimate = None;
    if form.filled(CLUSTER.name).is_some() {
        form.check(&TYPED, false);
        if form.is_valid() {
            let outcome = work_out(&read, visit.is_admin, &form).await;
            estimate = form.accept(outcome)?;
        }
    }
    if let Some(file) =
        table::download(&visit, "estimate", &[("price", estimate.as_ref().map(|estimate| &estimate.price))])?
    {
        return Ok(file);
    }
    let prices = calculator::prices(&read).await?;
    let (clusters, fields) =
        (calculator::cluster_choices(&prices), form.for_island(&[&TYPED[..], &[CLUSTER]].concat()));
    // Someone with no default account cannot submit a job without naming one.
    let has_default = visit.is_admin || read.person().is_some_and(|person| person.default_account.is_some());
    let shown = TYPED.map(|field| {
        if field.name == ACCOUNT.name && !has_default { field.menu("", Options::JobAccounts) } else { field }
    });
    let controls = Controls::new(&read).of_all(&form, &shown).await?;
    let body = html! {
        <div class="page-heading">
            <h1>"What would a job cost?"</h1>
        </div>
        {form.error_summary()}
        {estimate.map(|estimate| result(&visit, &estimate))}
        <form class="card" action=path.to_string()>
            <div class="fields">{form.select(&CLUSTER, clusters)}{controls}</div>
            <div class="when-live">
                <Calculator prices fields fills=None />
            </div>
            <button class="button">"Work out the cost"</button>
        </form>
    };
    Ok((form.status(), Page::new("Estimate").below([]).render(Some(&visit), body)).into_response())
}

async fn work_out(read: &Read, is_admin: bool, form: &Form) -> Result<Estimate> {
    let resources = Resources {
        queue: form.given(&QUEUE)?,
        qos: form.given(&QOS)?,
        cores: form.needed(&CORES)?,
        gpus: form.given(&GPUS)?.unwrap_or(0),
        nodes: form.given(&NODES)?,
        memory_mib: form.given::<i64>(&MEMORY)?.map(|gib| gib * 1024),
        time_limit_seconds: form.filled(TIME_LIMIT.name).map(parse_clock_time).transpose()?,
        ..Resources::default()
    }
    .of_gpu_type(form.given(&GPU_TYPE)?)?;
    // An admin is asking about the price, not about a job of their own.
    let user = read.person().filter(|_| !is_admin).map(|person| person.username.parse()).transpose()?;
    let cluster = clusters::find(read, form.text(CLUSTER.name)).await?;
    reports::queue::estimate(read, &cluster, user, form.given(&ACCOUNT)?, resources, None).await
}

fn result(visit: &Visit, Estimate { time_limit_seconds, cost, price, answer, caveat }: &Estimate) -> Html {
    let (tone, label) = match answer {
        Some(answer) if answer.decision != Decision::Run => ("bad", "The job would be refused"),
        Some(answer) if answer.awaits_terms => ("caution", "The job would wait for the terms of use"),
        Some(answer) if !answer.shortfall.is_empty() => ("caution", "The job would wait for funds"),
        Some(answer) if !answer.bill.is_empty() => ("caution", "The job would cost money"),
        Some(_) => ("good", "There are enough funds"),
        None => ("neutral", "Price only"),
    };
    let bill = answer
        .as_ref()
        .filter(|answer| !answer.bill.is_empty())
        .map(|answer| format!(", with a bill of up to {}", amounts(&answer.bill)));
    html! {
        <section class=format!("card verdict {tone}")>
            <div class="card-top">
                <Badge tone label />
            </div>
            <h2>{format!("This job would cost at most {}{}.", amounts(cost), bill.unwrap_or_default())}</h2>
            <p class="hint">
                {format!(
                    "That is if it starts now and runs for its whole time limit of {}. You pay only \
                        for the time that it runs.",
                    bursar_domain::duration_in_words(*time_limit_seconds),
                )}
            </p>
            <p>{answer.as_ref().map(|answer| answer.reason.clone())}</p>
            {caveat.clone().map(|caveat| html! { <p>{caveat}</p> })}
            {table::html(visit, "price", price)}
        </section>
    }
}
