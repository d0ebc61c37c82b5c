//! Usage, workload and job search. They share their filters, and each can stand within a project's or department's tabs.

pub mod jobs;
pub mod usage;
mod workload;

use axum::Router;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bursar_bank::Result;

use crate::Portal;
use crate::components::tabs;
use crate::form::{Field, Form};
use crate::frame::Page;
use crate::html::{Html, html};
use crate::listings::stats::FILTERS;
use crate::visit::Visit;

pub fn router() -> Router<Portal> {
    Router::new()
        .route("/{centre}/stats", get(usage::show))
        .route("/{centre}/workload", get(workload::show))
        .route("/{centre}/clusters/{cluster}", get(workload::of_cluster))
        .route("/{centre}/jobs", get(jobs::show))
}

/// A filter that the page's path has set, and its value.
pub type Fixed<'a> = Option<(&'static str, &'a str)>;

/// What a page has within its frame, unless its address asks for a file.
pub enum Content {
    File(Response),
    View(StatusCode, Html),
}

impl Content {
    pub fn framed(self, frame: impl FnOnce(Html) -> Response) -> Response {
        match self {
            Self::File(file) => file,
            Self::View(status, body) => (status, frame(body)).into_response(),
        }
    }
}

fn form_of(visit: &Visit, fields: &[Field], fixed: Fixed<'_>) -> Result<Form> {
    let mut form = Form::from_address(&visit.address, fields)?;
    fixed.into_iter().for_each(|(name, value)| form.set(name, value.to_owned()));
    form.check(fields, false);
    Ok(form)
}

/// The address of one of these pages, with the fields that are filled.
fn address_with(visit: &Visit, page: &str, form: &Form, fields: &[Field]) -> String {
    let address = crate::address::Address::at(visit.path_to(page));
    fields
        .iter()
        .fold(address, |address, field| address.with(field.name, form.filled(field.name)))
        .to_string()
}

/// `first` are always shown. The other filters, and then `more`, are folded away until one is used.
fn controls(visit: &Visit, form: &Form, fixed: Fixed<'_>, first: &[Field], more: Html) -> Html {
    let is_free = |field: &&Field| {
        fixed.is_none_or(|(name, _)| name != field.name && !(name == "project" && field.name == "department"))
    };
    let folded =
        || FILTERS.iter().filter(is_free).filter(|field| first.iter().all(|shown| shown.name != field.name));
    let used: Vec<String> = folded()
        .filter_map(|field| {
            Some(format!("{} {}", crate::phrases::within_sentence(field.label), form.filled(field.name)?))
        })
        .collect();
    let summary =
        if used.is_empty() { "More filters and options".into() } else { format!("Only {}", used.join(", ")) };
    html! {
        {form.error_summary()}
        <form class="card on-screen" action=visit.address.path().to_owned()>
            <div class="filters tight">{first.iter().filter(is_free).map(|field| form.input(field)).collect::<Html>()}<button class="button">"Show"</button></div>
            <details open=!form.is_sound()>
                <summary>{summary}</summary>
                <div class="filters tight">{folded().map(|field| form.input(field)).collect::<Html>()}{more}<button class="button quiet">"Apply"</button></div>
            </details>
        </form>
    }
}

/// The frame of the three pages where they stand alone. The filters go along from one to the next.
fn render(visit: &Visit, current: &'static str, body: Html) -> Response {
    let form = Form::of(
        FILTERS
            .iter()
            .filter_map(|field| Some((field.name.to_owned(), visit.address.get(field.name)?.to_owned()))),
    );
    let links = [("Usage", "/stats"), ("Workload", "/workload"), ("Jobs", "/jobs")]
        .map(|(label, page)| (label, address_with(visit, page, &form, &FILTERS)));
    let content = html! {
        <div class="page-heading">
            <h1>{current}</h1>
            {(!visit.is_admin).then(|| html! { <p class="hint">"Of the projects that you may see."</p> })}
        </div>
        <div class="tab-row">{tabs("Stats", links.into(), current)}</div>
        {body}
    };
    let page = Page::new(current).below([]);
    if current == "Jobs" { page } else { page.with_charts() }.render(Some(visit), content)
}
