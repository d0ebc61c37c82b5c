//! Usage, workload, waste, GPUs and job search. Most share their filters, and can stand within a project's or department's tabs.

mod gpus;
pub(crate) mod jobs;
pub(crate) mod usage;
mod waste;
mod workload;

use axum::Router;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bursar_bank::{Read, Result, reports};

use super::choices::Controls;
use crate::listings::stats::FILTERS;
use crate::portal::Portal;
use crate::portal::visit::Visit;
use crate::routes::{Address, ClusterPath, GpusPath, JobsPath, StatsPath, WastePath, WorkloadPath};
use crate::ui::components::{periods, tab, tabs};
use crate::ui::form::{Field, Form};
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};

pub(crate) fn router() -> Router<Portal> {
    Router::new()
        .route(StatsPath::PATH, get(usage::show))
        .route(WorkloadPath::PATH, get(workload::show))
        .route(ClusterPath::PATH, get(workload::of_cluster))
        .route(WastePath::PATH, get(waste::show))
        .route(GpusPath::PATH, get(gpus::show))
        .route(JobsPath::PATH, get(jobs::show))
}

/// A filter that the page's path has set, and its value.
pub(crate) type FixedFilter<'a> = Option<(&'static str, &'a str)>;

/// What a page has within its frame, unless its address asks for a file.
pub(crate) enum Content {
    File(Response),
    View(StatusCode, Html),
}

impl Content {
    pub(crate) fn framed(self, frame: impl FnOnce(Html) -> Response) -> Response {
        match self {
            Self::File(file) => file,
            Self::View(status, body) => match frame(body) {
                page if page.status().is_redirection() => page,
                page => (status, page).into_response(),
            },
        }
    }
}

fn form_of(visit: &Visit, fields: &[Field], fixed: FixedFilter<'_>) -> Result<Form> {
    let mut form = Form::from_address(&visit.address, fields)?;
    fixed.into_iter().for_each(|(name, value)| form.set(name, value.to_owned()));
    form.check(fields, false);
    Ok(form)
}

/// Returns the address of one of these pages, with the fields that are filled in.
fn address_with(page: impl ToString, form: &Form, fields: &[Field]) -> String {
    let address = Address::at(page);
    fields
        .iter()
        .fold(address, |address, field| address.with(field.name, form.filled(field.name)))
        .to_string()
}

/// Shows the filter form. The fields in `first` are always visible. The other filters, and then `more`, are
/// folded away.
async fn controls(
    visit: &Visit,
    read: &Read,
    form: &Form,
    fixed: FixedFilter<'_>,
    first: &[Field],
    more: Html,
) -> Result<Html> {
    let is_free = |field: &&Field| {
        fixed.is_none_or(|(name, _)| name != field.name && !(name == "project" && field.name == "department"))
    };
    let folded =
        || FILTERS.iter().filter(is_free).filter(|field| first.iter().all(|shown| shown.name != field.name));
    let used: Vec<String> = folded()
        .filter_map(|field| {
            Some(format!("{} {}", crate::ui::phrases::within_sentence(field.label), form.filled(field.name)?))
        })
        .collect();
    let summary =
        if used.is_empty() { "More filters and options".into() } else { format!("Only {}", used.join(", ")) };
    let [shown, others] =
        [first.iter().filter(is_free).copied().collect::<Vec<_>>(), folded().copied().collect()];
    let mut controls = Controls::new(read);
    let (shown, others) = (controls.of_all(form, &shown).await?, controls.of_all(form, &others).await?);
    let view = html! {
        {form.error_summary()}
        <form class="card on-screen" action=visit.address.path().to_owned()>
            <div class="filters tight">{shown} <button class="button">"Show"</button></div>
            {periods(&visit.address, read.calendar().month_of(read.now()))}
            <details open=!form.is_valid()>
                <summary>{summary}</summary>
                <div class="filters tight">{others}{more} <button class="button quiet">"Apply"</button></div>
            </details>
        </form>
    };
    Ok(view)
}

/// Renders one of these pages outside any project. Its tabs carry the filters from one page to the next.
async fn render(visit: &Visit, read: &Read, current: &'static str, content: Content) -> Result<Response> {
    let features = reports::choices::features(read).await?;
    let form = Form::of(
        FILTERS
            .iter()
            .filter_map(|field| Some((field.name.to_owned(), visit.address.get(field.name)?.to_owned()))),
    );
    let pages = [
        ("Usage", StatsPath::new(visit.slug()).to_string(), true),
        ("Workload", WorkloadPath::new(visit.slug()).to_string(), true),
        ("Waste", WastePath::new(visit.slug()).to_string(), features.use_figures),
        ("GPUs", GpusPath::new(visit.slug()).to_string(), features.gpus && visit.is_admin),
        ("Jobs", JobsPath::new(visit.slug()).to_string(), true),
    ];
    let shown = pages.into_iter().filter(|(label, _, is_shown)| *is_shown || *label == current);
    let links = shown.map(|(label, page, _)| tab((label, address_with(page, &form, &FILTERS)))).collect();
    Ok(content.framed(|body| {
        let content = html! {
            <div class="page-heading">
                <h1>{if current == "GPUs" { "Should we buy more GPUs?" } else { current }}</h1>
                {(!visit.is_admin)
                    .then(|| html! { <p class="hint">"This covers only the projects that you can see."</p> })}
            </div>
            {tabs("Stats", links, current, None)}
            {body}
        };
        let page = Page::new(current).below([]);
        if ["Jobs", "Waste"].contains(&current) { page } else { page.with_charts() }
            .render(Some(visit), content)
    }))
}
