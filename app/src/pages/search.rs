//! The results of the search box.

use bursar_bank::reports;
use bursar_bank::reports::search::Hits;

use crate::portal::visit::Visit;
use crate::routes::{Address, JoinPath, SearchPath};
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::frame::Page;
use crate::ui::html::html;
use crate::ui::table;

pub(crate) async fn show(_: SearchPath, visit: Visit) -> PageResult {
    let sought = visit.address.get("q").unwrap_or_default();
    let Hits { projects, people, jobs } = reports::search::search(&visit.read().await?, sought).await?;
    let tables = [("projects", &projects), ("people", &people), ("jobs", &jobs)];
    if let Some(file) = table::download(&visit, "search", &tables.map(|(id, table)| (id, Some(table))))? {
        return Ok(file);
    }
    let found = tables.into_iter().filter(|(_, table)| !table.rows.is_empty());
    let found: Vec<_> = found
        .map(|(id, hits)| html! { <section class="card">{table::html(&visit, id, hits)}</section> })
        .collect();
    let heading = if sought.is_empty() {
        "Search".into()
    } else {
        format!("Results for {}", bursar_domain::quoted(sought))
    };
    let others = Address::at(JoinPath::new(visit.slug())).with("search", Some(sought));
    let body = html! {
        <div class="page-heading">
            <h1>{heading}</h1>
        </div>
        {found
            .is_empty()
            .then(|| {
                html! {
                    <Empty heading="Nothing was found">
                        <p>
                            "Search for part of a project's or person's name, or for a whole job ID. \
                                Only your own projects are searched."
                        </p>
                        <p>
                            <a href=others.to_string()>"Look for a project to join"</a>
                        </p>
                    </Empty>
                }
            })}
        {found}
    };
    Ok(Page::new("Search").below([]).render(Some(&visit), body))
}
