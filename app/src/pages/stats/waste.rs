//! What jobs left unused of their GPUs and memory.

use bursar_bank::reports::{names, stats};
use bursar_bank::{Read, Result};

use super::{Content, controls, form_of, render};
use crate::listings::stats::{BY, FILTERS, UNUSED, selection};
use crate::portal::visit::Visit;
use crate::ui::error_page::PageResult;
use crate::ui::html::{Html, html};
use crate::ui::{charts, table};

pub(crate) async fn show(visit: Visit) -> PageResult {
    let read = visit.read().await?;
    Ok(render(&visit, &read, "Waste", content(&visit, &read).await?).await?)
}

async fn content(visit: &Visit, read: &Read) -> Result<Content> {
    let (mut form, mut chart) = (form_of(visit, UNUSED.filters, None)?, None);
    if form.is_valid() {
        let outcome = stats::waste(read, &selection(&form), form.given(&BY)?).await;
        if let Some(waste) = form.accept(outcome)? {
            form.set(BY.name, waste.by.to_string());
            let chart = chart.insert(waste.chart());
            names::fill_in(read, &mut chart.table).await?;
            if let Some(file) = table::download(visit, "waste", &[(chart.id, Some(&chart.table))])? {
                return Ok(Content::File(file));
            }
        }
    }
    let first = [BY, FILTERS[2], FILTERS[3], FILTERS[0], FILTERS[1]];
    let controls = controls(visit, read, &form, None, &first, Html::default()).await?;
    let body = html! {
        {controls}
        {chart.map(|chart| charts::card(visit, &chart))}
        <p class="hint">
            "A job counts only for the figures that its scheduler has recorded. Memory use is each job's peak, \
                out of what it was allocated."
        </p>
    };
    Ok(Content::View(form.status(), body))
}
