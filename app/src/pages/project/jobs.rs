//! The jobs behind a project's numbers.

use axum::response::IntoResponse;
use axum_extra::routing::TypedPath;
use bursar_bank::runs::{self, JobQuery, Jobs};
use bursar_domain::{Currency, counted};
use leptos::prelude::*;
use serde::Deserialize;

use super::{Project, Tab};
use crate::components::Empty;
use crate::form::{Field, Form};
use crate::problem::Answer;
use crate::table::{self, Browsing};
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/projects/{name}/jobs")]
pub struct JobsPath {
    pub centre: String,
    pub name: String,
}

const FILTERS: [Field; 3] = [
    Field { name: "user", label: "Username", hint: "", kind: "text" },
    Field { name: "from", label: "Started from", hint: "", kind: "date" },
    Field { name: "through", label: "Through", hint: "", kind: "date" },
];

pub async fn show(path: JobsPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let [user, from, through] = FILTERS.map(|field| visit.address.get(field.name));
    let mut form = Form::from_address(&visit.address, &FILTERS)?;
    let browsing = Browsing::of(&visit, "jobs");
    let query = JobQuery { user, from, through, order: browsing.order(), window: browsing.window() };
    let jobs = form.accept(runs::jobs(&read, &project.accounts, &query).await)?;
    if let Some(jobs) = &jobs
        && let Some(file) = table::download(&visit, &project.account.name, &[("jobs", Some(&jobs.table))])?
    {
        return Ok(file);
    }
    let body = view! {
        {form.error_summary()}
        <section class="card">
            <form class="filters" action=path.to_string()>
                {FILTERS.map(|field| form.input(&field))}
                <button class="button quiet">"Show jobs"</button>
            </form>
            {jobs.map(|jobs| results(&project, jobs))}
        </section>
    };
    Ok((form.status(), project.render(Tab::Jobs, None, body.into_any())).into_response())
}

fn results(project: &Project<'_>, Jobs { mut table, count, charged }: Jobs) -> AnyView {
    if count == 0 {
        return view! {
            <Empty heading="No job matches"><p>"A job appears here once the scheduler has reported its end."</p></Empty>
        }
        .into_any();
    }
    table.caption = format!("{}, costing {}", counted(count, "job"), charged.readable(&Currency::su()));
    table.remove_blank_columns();
    if project.accounts.len() == 1 {
        table.remove_column("account");
    }
    table::html_of_window(project.visit, "jobs", &table, usize::try_from(count).unwrap_or(usize::MAX))
}
