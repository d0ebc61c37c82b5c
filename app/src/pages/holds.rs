//! For admins: every hold, and the jobs that ran only because their cluster does not enforce.

use axum_extra::routing::TypedPath;
use bursar_bank::admission;
use leptos::prelude::*;
use serde::Deserialize;

use crate::components::Empty;
use crate::frame::Page;
use crate::problem::Answer;
use crate::table;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/holds")]
pub struct HoldsPath {
    pub centre: String,
}

pub async fn show(_: HoldsPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let (waived, mut holds) =
        (admission::waived_table(&read).await?, admission::holds_table(&read, None).await?);
    if let Some(file) =
        table::download(&visit, &visit.centre.slug, &[("holds", Some(&holds)), ("waived", Some(&waived))])?
    {
        return Ok(file);
    }
    holds.remove_column("currency");
    let sections =
        [("holds", &holds), ("waived", &waived)].into_iter().filter(|(_, table)| !table.rows.is_empty());
    let sections: Vec<_> = sections
        .map(|(id, rows)| view! { <section class="card">{table::html(&visit, id, rows)}</section> })
        .collect();
    let body = view! {
        <div class="page-heading">
            <h1>"Holds"</h1>
            <p class="hint">"A lost hold outlived its job's time limit with no word of the end. It holds nothing, and the job is charged if it is reported."</p>
        </div>
        {sections.is_empty().then(|| view! { <Empty heading="Nothing is held"><p>"Holds appear here when a scheduler reports that jobs start."</p></Empty> })}
        {sections}
    };
    Ok(Page::new("Holds").below([]).render(Some(&visit), body.into_any()))
}
