//! A project's grants, and what became of each.

use axum_extra::routing::TypedPath;
use bursar_bank::{funding, ledger};
use bursar_domain::Currency;
use leptos::prelude::*;
use serde::Deserialize;

use super::{Project, Tab};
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
    let grants = funding::history(&read, &project.account).await?;
    if let Some(file) = table::download(&visit, &project.account.name, &[("grants", Some(&grants))])? {
        return Ok(file);
    }
    let available = ledger::available(&read, &project.account).await?;
    let content = if grants.rows.is_empty() {
        view! { <Empty heading="There has been no grant"><p>"The centre's admins can make one."</p></Empty> }
            .into_any()
    } else {
        table::html(&visit, "grants", &grants)
    };
    let body = view! {
        {visit.address.get("granted").map(|_| view! { <Notice>"The grant has been made."</Notice> })}
        <section class="card">
            <h2>{format!("{} is available now", available.readable(&Currency::su()))}</h2>
            <p class="hint">
                "A grant is never topped up, and what is left after its last day lapses. \
                 Where grants overlap, jobs spend first from the one that ends first."
            </p>
            {content}
        </section>
    };
    Ok(project.render(Tab::Funding, project.grant_button(), body.into_any()))
}
