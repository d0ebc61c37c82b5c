//! The workload study, a section at a time.

use bursar_bank::directory::clusters;
use bursar_bank::reports::names;
use bursar_bank::reports::stats::Shape;
use bursar_bank::reports::workload::{Section, WorkloadAnalysis};
use bursar_bank::{Read, Result};
use bursar_domain::counted;

use super::{Content, FixedFilter, controls, form_of, render};
use crate::listings::stats::{FILTERS, WASTE, selection, with_filters, with_waste};
use crate::portal::visit::Visit;
use crate::routes::ClusterPath;
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::form::{Control, Field};
use crate::ui::html::{Html, html};
use crate::ui::{charts, table};

const SECTIONS: [(&str, &str); 5] = [
    ("activity", "Activity"),
    ("jobs", "Jobs"),
    ("waits", "Waits"),
    ("limits", "Time limits"),
    ("efficiency", "Efficiency"),
];
const SECTION: Field = Field::new("section", "Section", Control::OneOf(&SECTIONS));
const FIELDS: [Field; 17] = with_filters(&[SECTION, WASTE]);

pub(crate) async fn show(visit: Visit) -> PageResult {
    let read = visit.read().await?;
    Ok(render(&visit, &read, "Workload", content(&visit, &read, None).await?).await?)
}

pub(crate) async fn of_cluster(ClusterPath { cluster: name, .. }: ClusterPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let cluster = clusters::find(&read, &name).await?;
    let fixed = Some(("cluster", cluster.name.as_str()));
    Ok(content(&visit, &read, fixed)
        .await?
        .framed(|body| crate::pages::cluster::frame(&visit, &cluster.name, "Workload", body)))
}

async fn content(visit: &Visit, read: &Read, fixed: FixedFilter<'_>) -> Result<Content> {
    let (mut form, mut study) = (form_of(visit, &FIELDS, fixed)?, None);
    if form.is_valid() {
        let outcome = WorkloadAnalysis::of_recent_years(read, &selection(&form)).await;
        study = form.accept(outcome)?.map(|study| with_waste(study, &form)).transpose()?;
    }
    let section: Section = form.text(SECTION.name).parse().unwrap_or_default();
    let mut charts = match &study {
        Some(study) => study.charts(section).await?,
        None => Vec::new(),
    };
    for chart in &mut charts {
        names::fill_in(read, &mut chart.table).await?;
    }
    let files: Vec<_> = charts.iter().map(|chart| (chart.id, Some(&chart.table))).collect();
    if study.is_some()
        && let Some(file) = table::download(visit, "workload", &files)?
    {
        return Ok(Content::File(file));
    }
    let link = |(name, label): (&'static str, &'static str)| {
        let query =
            visit.address.clone().with(SECTION.name, Some(name)).query_of(FIELDS.map(|field| field.name));
        html! {
            <a href=format!("?{query}") aria-current=(name == section.to_string()).then_some("page")>
                {label}
            </a>
        }
    };
    let heading = study.map(|study| match study.months() {
        Some((first, last)) => html! {
            <div class="card-top">
                <nav class="pills" aria-label="Sections">
                    {SECTIONS.map(link)}
                </nav>
                <p class="hint">
                    {format!(
                        "{} from {} to {}.",
                        counted(study.runs(), "job"),
                        first.in_words(),
                        last.in_words(),
                    )}
                    {form
                        .filled("from")
                        .is_none()
                        .then_some(" To go back more than five years, choose a first day.")}
                </p>
            </div>
        },
        None => html! {
            <Empty heading="No job started in this period">
                <p>"Try other dates, or fewer filters."</p>
            </Empty>
        },
    });
    let cards = charts.iter().map(|chart| {
        let is_wide =
            chart.shape == Shape::Table || chart.id == "occupancy" || chart.id.ends_with("-by-month");
        html! { <div class=is_wide.then_some("wide")>{charts::card(visit, chart)}</div> }
    });
    let more = html! {
        {form.input(&WASTE)}
        <input type="hidden" name=SECTION.name value=section.to_string() />
    };
    let first = [FILTERS[4], FILTERS[5], FILTERS[2], FILTERS[3], FILTERS[0], FILTERS[1]];
    let controls = controls(visit, read, &form, fixed, &first, more).await?;
    let body = html! {
        {controls}
        {heading}
        <div class="gallery">{cards.collect::<Html>()}</div>
    };
    Ok(Content::View(form.status(), body))
}
