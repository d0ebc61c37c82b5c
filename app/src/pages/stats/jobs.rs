//! Job search, to which every number leads.

use bursar_bank::reports::jobs::{JobQuery, JobRow, Jobs};
use bursar_bank::reports::names;
use bursar_bank::tables::paging::Paged;
use bursar_bank::{Read, Result, keys, reports};
use bursar_domain::{Currency, counted};

use super::{Content, FixedFilter, controls, form_of, render};
use crate::listings::stats::{FILTERS, selection};
use crate::listings::{JOB_ID, JOBS};
use crate::portal::visit::Visit;
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::html::{Html, html};
use crate::ui::table::{self, TableState};

pub(crate) async fn show(visit: Visit) -> PageResult {
    let read = visit.read().await?;
    Ok(render(&visit, &read, "Jobs", content(&visit, &read, None).await?).await?)
}

pub(crate) async fn content(visit: &Visit, read: &Read, fixed: FixedFilter<'_>) -> Result<Content> {
    let (mut form, mut jobs) = (form_of(visit, JOBS.filters, fixed)?, None);
    if form.is_valid() {
        let query = JobQuery { selection: selection(&form), job_id: form.filled(JOB_ID.name), run: None };
        let outcome = reports::jobs::jobs(read, &query, &TableState::of(visit, "jobs").window()).await;
        jobs = form.accept(outcome)?.map(|jobs| (jobs.report.paged(), jobs));
    }
    if let Some((paged, _)) = &jobs
        && let Some(file) =
            table::download(visit, fixed.map_or("all", |(_, name)| name), &[("jobs", Some(&paged.table))])?
    {
        return Ok(Content::File(file));
    }
    if let Some((paged, _)) = &mut jobs {
        names::fill_in(read, &mut paged.table).await?;
    }
    let first = [JOB_ID, FILTERS[2], FILTERS[3], FILTERS[0], FILTERS[1]];
    let controls = controls(visit, read, &form, fixed, &first, Html::default()).await?;
    let body = html! {
        {controls}
        {jobs
            .map(|(paged, jobs)| {
                html! { <section class="card">{results(visit, paged, jobs, fixed)}</section> }
            })}
    };
    Ok(Content::View(form.status(), body))
}

fn results(visit: &Visit, mut paged: Paged, Jobs { report, charged }: Jobs, fixed: FixedFilter<'_>) -> Html {
    if paged.count == 0 {
        return html! {
            <Empty heading="No job matches">
                <p>"A job appears here once the scheduler has reported its end."</p>
            </Empty>
        };
    }
    paged.table.caption =
        format!("{}, costing {}", counted(paged.count, "job"), charged.readable(&Currency::su()));
    paged.table.remove_blank_columns();
    let is_of_one_account =
        fixed.is_some_and(|(_, name)| report.rows.iter().all(|row| row.account.value == name));
    table::html_of_window(
        visit,
        "jobs",
        &paged,
        if is_of_one_account { keys!(JobRow: run, account) } else { keys!(JobRow: run) },
        None,
    )
}
