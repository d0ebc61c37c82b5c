//! How a project is funded, what is held of it, and what became of each allocation.

use axum_extra::routing::TypedPath;
use bursar_bank::{admission, funding};
use leptos::prelude::*;
use serde::Deserialize;

use super::movement::MovementPath;
use super::{Project, Tab, terms};
use crate::components::{Empty, Notice};
use crate::problem::Answer;
use crate::table;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/projects/{name}/funding")]
pub struct FundingPath {
    pub centre: String,
    pub name: String,
}

pub async fn show(path: FundingPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let history = funding::history(&read, &project.accounts).await?;
    let mut holds = admission::holds_table(&read, Some(&project.accounts)).await?;
    let tables = [("holds", Some(&holds)), ("allocations", Some(&history))];
    if let Some(file) = table::download(&visit, &project.account.name, &tables)? {
        return Ok(file);
    }
    holds.remove_column("currency");
    let explanations = project.explanations(&read).await?;
    let is_bare = history.rows.is_empty() && explanations.iter().all(|each| each.allocations.is_empty());
    let done = visit
        .address
        .get("done")
        .map(|deed| if deed == "grant" { "The grant has been made." } else { "The funds have been moved." });
    let sections = [("holds", &holds), ("allocations", &history)]
        .into_iter()
        .filter(|(_, table)| !table.rows.is_empty());
    let sections =
        sections.map(|(id, rows)| view! { <section class="card">{table::html(&visit, id, rows)}</section> });
    let body = view! {
        {done.map(|done| view! { <Notice>{done}</Notice> })}
        {is_bare.then(|| view! { <Empty heading="There has been no allocation"><p>"The centre's admins can grant one."</p></Empty> })}
        {terms::cards(&visit, &explanations, read.now())}
        {sections.collect_view()}
    };
    let movement = MovementPath { centre: visit.slug(), name: project.account.name.clone() }.to_string();
    let tools = project.grant_button().map(|grant| {
        view! { <p class="actions"><a class="button quiet" href=movement>"Move funds"</a>{grant}</p> }
            .into_any()
    });
    Ok(project.render(Tab::Funding, tools, body.into_any()))
}
