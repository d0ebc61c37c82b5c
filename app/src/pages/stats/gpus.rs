//! "Should we buy more GPUs?"

use bursar_bank::reports::gpus::{Demand, GpuMonthRow, GpuVerdictRow};
use bursar_bank::{Error, Read, Result, key};

use super::{Content, form_of, render};
use crate::listings::gpus::{FILTERS, demand};
use crate::pages::choices::Controls;
use crate::portal::visit::Visit;
use crate::ui::error_page::PageResult;
use crate::ui::html::{Html, html};
use crate::ui::{charts, table};

pub(crate) async fn show(visit: Visit) -> PageResult {
    if !visit.is_admin {
        return Err(Error::no_such_page().into());
    }
    let read = visit.read().await?;
    Ok(render(&visit, &read, "GPUs", content(&visit, &read).await?).await?)
}

async fn content(visit: &Visit, read: &Read) -> Result<Content> {
    let (mut form, mut results) = (form_of(visit, &FILTERS, None)?, None);
    if form.is_valid() {
        let outcome = demand(read, &form).await;
        if let Some(Demand { answer, verdicts, months, charts }) = form.accept(outcome)? {
            let is_one_cluster = months.rows.windows(2).all(|pair| pair[0].cluster == pair[1].cluster);
            let (verdicts, mut months) = (verdicts.table(), months.table());
            let mut files = vec![("verdicts", Some(&verdicts)), ("months", Some(&months))];
            files.extend(charts.iter().map(|chart| (chart.id, Some(&chart.table))));
            if let Some(file) = table::download(visit, "gpus", &files)? {
                return Ok(Content::File(file));
            }
            months.remove_blank_columns();
            let hidden = Vec::from_iter(is_one_cluster.then_some(key!(GpuMonthRow: cluster)));
            let has_rows = !months.rows.is_empty();
            let of_verdicts = [&hidden[..], &[key!(GpuVerdictRow: occupancy_percent)]].concat();
            results = Some(html! {
                <section class="card">
                    <p class="finding">
                        <b>{answer}</b>
                    </p>
                    {has_rows.then(|| table::html_without(visit, "verdicts", &verdicts, &of_verdicts))}
                </section>
                <div class="gallery">
                    {charts
                        .iter()
                        .map(|chart| html! { <div>{charts::card(visit, chart)}</div> })
                        .collect::<Html>()}
                </div>
                {has_rows
                    .then(|| {
                        html! {
                            <section class="card">
                                {table::html_without(visit, "months", &months, &hidden)}
                                <p class="hint">
                                    "Numbers of GPUs are means over the days that the logs cover. Jobs count once they \
                                        have ended."
                                </p>
                            </section>
                        }
                    })}
            });
        }
    }
    let controls = Controls::new(read).of_all(&form, &FILTERS).await?;
    let body = html! {
        {form.error_summary()}
        <form class="card on-screen" action=visit.address.path().to_owned()>
            <div class="filters tight">{controls} <button class="button">"Show"</button></div>
        </form>
        {results}
    };
    Ok(Content::View(form.status(), body))
}
