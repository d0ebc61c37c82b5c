//! What a job would cost, and whether it could start now.

use axum::response::IntoResponse;
use axum_extra::routing::TypedPath;
use bursar_bank::admission::{self, Estimate, Resources};
use bursar_bank::{Read, Result, clusters};
use bursar_domain::admission::Decision;
use bursar_domain::{Invalid, Name, Run, clock_time, parse_clock_time, quoted};
use leptos::prelude::*;
use serde::Deserialize;

use super::job::amounts;
use crate::components::Badge;
use crate::form::{Field, Form};
use crate::frame::Page;
use crate::problem::Answer;
use crate::table;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/estimate")]
pub struct EstimatePath {
    pub centre: String,
}

const fn field(name: &'static str, label: &'static str, hint: &'static str) -> Field {
    Field { name, label, hint, kind: "text" }
}

const CLUSTER: Field = field("cluster", "Cluster", "");
const CORES: Field = field("cores", "Cores", "In all.");
const TIME_LIMIT: Field = field("time_limit", "Time limit", "Like 12h or 1-00:00:00.");
const GPUS: Field = field("gpus", "GPUs", "Optional.");
const NODES: Field = field("nodes", "Nodes", "Optional.");
const MEMORY: Field = field("memory_gib", "Memory in GiB", "Optional.");
const QUEUE: Field = field("queue", "Queue", "Optional.");
const QOS: Field = field("qos", "QOS", "Optional.");
const ACCOUNT: Field = field("account", "Account", "Your default, if empty.");
const TYPED: [Field; 8] = [CORES, TIME_LIMIT, GPUS, NODES, MEMORY, QUEUE, QOS, ACCOUNT];

pub async fn show(path: EstimatePath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let mut form =
        Form::from_address(&visit.address, &TYPED.into_iter().chain([CLUSTER]).collect::<Vec<_>>())?;
    let estimate = match visit.address.get(CLUSTER.name) {
        Some(_) => estimate(&read, visit.is_admin, &mut form).await?,
        None => None,
    };
    if let Some(file) =
        table::download(&visit, "estimate", &[("price", estimate.as_ref().map(|estimate| &estimate.price))])?
    {
        return Ok(file);
    }
    let clusters =
        clusters::all(&read).await?.into_iter().map(|cluster| (cluster.name.clone(), cluster.name)).collect();
    let body = view! {
        <div class="page-heading"><h1>"What would a job cost?"</h1></div>
        {form.error_summary()}
        {estimate.map(|estimate| result(&visit, &estimate))}
        <form class="card" action=path.to_string()>
            <div class="fields">{form.select(&CLUSTER, clusters)}{TYPED.map(|field| form.input(&field))}</div>
            <button class="button">"Work out the cost"</button>
        </form>
    };
    Ok((form.status(), Page::new("Estimate").below([]).render(Some(&visit), body.into_any())).into_response())
}

async fn estimate(read: &Read, is_admin: bool, form: &mut Form) -> Result<Option<Estimate>> {
    let count_from = |least: i64| {
        move |text: &str| {
            let number = text
                .replace(',', "")
                .parse()
                .ok()
                .filter(|number| (least..=Run::MOST_PROCESSORS).contains(number));
            number.ok_or_else(|| Invalid(format!("{} is not a whole number from {least} up", quoted(text))))
        }
    };
    let (cores, time_limit_seconds) =
        (form.read(&CORES, count_from(1)), form.read_optional(&TIME_LIMIT, parse_clock_time));
    let counts = [GPUS, NODES, MEMORY].map(|field| form.read_optional(&field, count_from(0)));
    let names = [QUEUE, QOS, ACCOUNT].map(|field| form.read_optional(&field, str::parse::<Name>));
    let (
        Some(cores),
        Some(time_limit_seconds),
        [Some(gpus), Some(nodes), Some(gib)],
        [Some(queue), Some(qos), Some(account)],
    ) = (cores, time_limit_seconds, counts, names)
    else {
        return Ok(None);
    };
    let [queue, qos] = [queue, qos].map(|name| name.map(|name| name.to_string()));
    let resources = Resources {
        queue,
        qos,
        cores,
        gpus: gpus.unwrap_or(0),
        nodes,
        memory_mib: gib.map(|gib| gib * 1024),
        billing: None,
        time_limit_seconds,
    };
    // An admin is asking about the price, not about a job of their own.
    let user = read.person().filter(|_| !is_admin).map(|person| person.username.parse()).transpose()?;
    let cluster = clusters::find(read, form.text(CLUSTER.name)).await?;
    form.accept(admission::estimate(read, &cluster, user, account, resources, None).await)
}

fn result(visit: &Visit, Estimate { time_limit_seconds, cost, price, answer }: &Estimate) -> AnyView {
    let (tone, label) = match answer.as_ref().map(|answer| (answer.decision, answer.is_warning)) {
        Some((Decision::Run, false)) => ("good", "The funds are there"),
        Some((Decision::Run, true)) => ("caution", "It would wait"),
        Some(_) => ("bad", "It would be refused"),
        None => ("neutral", "The price alone"),
    };
    view! {
        <section class=format!("card verdict {tone}")>
            <div class="card-top"><Badge tone label/></div>
            <h2>{format!("At most {}.", amounts(cost))}</h2>
            <p class="hint">{format!("That is if it starts now and runs for its whole limit of {}. You pay for the time that it runs.", clock_time(*time_limit_seconds))}</p>
            <p>{answer.as_ref().map(|answer| answer.reason.clone())}</p>
            {table::html(visit, "price", price)}
        </section>
    }
    .into_any()
}
