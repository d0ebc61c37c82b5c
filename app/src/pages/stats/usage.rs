//! The query form.

use bursar_bank::reports::stats::{Answer as Stats, Query, SavedViewRow, TotalRow};
use bursar_bank::tables::paging::Paged;
use bursar_bank::{Read, Result, key, keys, reports};

use super::{Content, FixedFilter, address_with, controls, form_of, render};
use crate::actions::choices::{FORGET_VIEW, ITS_QUERY, MAILED, SAVE_VIEW, VIEW};
use crate::actions::funding::CURRENCY;
use crate::listings::stats::{
    BY, COMPARE, FILTERS, INTERVAL, LEVEL, MEASURE, QUERY, SHAPE, TOP, VIEWS, query,
};
use crate::pages::choices::Controls;
use crate::pages::panel::{Panel, Panels, action_link};
use crate::pages::project::currency_choices;
use crate::portal::visit::Visit;
use crate::routes::{WastePath, WorkloadPath};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::html::{Html, html};
use crate::ui::{charts, table};

static SAVED: [Panel; 1] = [Panel {
    hidden: keys!(SavedViewRow: query),
    row_actions: &[action_link("Change", &SAVE_VIEW), action_link("Remove", &FORGET_VIEW)],
    ..Panel::of("views", &VIEWS)
}];

pub(crate) async fn show(visit: Visit) -> PageResult {
    let read = visit.read().await?;
    Ok(render(&visit, &read, "Usage", content(&visit, &read, None).await?).await?)
}

pub(crate) async fn content(visit: &Visit, read: &Read, fixed: FixedFilter<'_>) -> Result<Content> {
    let (mut form, path) = (form_of(visit, &QUERY, fixed)?, Form::default());
    let mut answer = None;
    if form.is_valid() {
        let window = table::TableState::of(visit, "totals").window();
        let outcome = reports::stats::answer(read, &Query { window, ..query(&form)? }).await;
        answer = form.accept(outcome)?;
    }
    let saved = Panels::load(visit, read, &path, &SAVED).await?;
    let mut totals = answer.as_ref().map(|answer| answer.totals.paged());
    if let Some((answer, totals)) = answer.as_mut().zip(totals.as_mut()) {
        reports::names::fill_in(read, &mut answer.over_time.table).await?;
        reports::names::fill_in(read, &mut totals.table).await?;
    }
    let own = vec![
        ("series", answer.as_ref().map(|answer| &answer.over_time.table)),
        ("totals", totals.as_ref().map(|totals| &totals.table)),
    ];
    if form.is_valid()
        && let Some(file) =
            table::download(visit, fixed.map_or("stats", |(_, name)| name), &[saved.tables(), own].concat())?
    {
        return Ok(Content::File(file));
    }
    let has_waste = fixed.is_some() && reports::choices::features(read).await?.use_figures;
    let results = answer
        .zip(totals)
        .map(|(answer, totals)| results(visit, &mut form, answer, totals, fixed, has_waste))
        .transpose()?;
    let level = Controls::new(read).of(&form, &LEVEL).await?;
    let more = html! {
        {level}
        {form.select(&CURRENCY, currency_choices(read).await?)}
        {[TOP, COMPARE].map(|field| form.input(&field))}
    };
    let first = [MEASURE, BY, INTERVAL, FILTERS[0], FILTERS[1], SHAPE];
    let controls = controls(visit, read, &form, fixed, &first, more).await?;
    let body = html! {
        {controls}
        {results}
        {saved.view()}
    };
    Ok(Content::View(form.status(), body))
}

fn results(
    visit: &Visit,
    form: &mut Form,
    Stats { by, over_time, has_shares, .. }: Stats,
    totals: Paged,
    fixed: FixedFilter<'_>,
    has_waste: bool,
) -> Result<Html> {
    form.set(BY.name, by.to_string());
    let address = address_with("", form, &QUERY);
    let saving =
        Form::new([(ITS_QUERY.name, address.split_once('?').map_or("", |(_, query)| query).to_owned())])?;
    let mut hidden =
        if form.is_on(&COMPARE) { vec![] } else { keys!(TotalRow: before, change_percent).to_vec() };
    hidden.extend((!has_shares).then_some(key!(TotalRow: percent)));
    hidden.extend((form.text(MEASURE.name) == "jobs").then_some(key!(TotalRow: runs)));
    let view = html! {
        {charts::card(visit, &over_time)}
        {(totals.count > 0)
            .then(|| {
                html! {
                    <section class="card">
                        {table::html_of_window(visit, "totals", &totals, &hidden, None)}
                    </section>
                }
            })}
        <form class="card on-screen" method="post" action=visit.path_to(SAVE_VIEW.page)>
            {saving.hidden(&[ITS_QUERY.name])}
            <div class="filters">
                {saving.input(&VIEW)} {saving.input(&MAILED)}
                <button class="button quiet">{SAVE_VIEW.label}</button>
                {fixed
                    .map(|_| {
                        html! {
                            <a
                                class="button quiet"
                                href=address_with(WorkloadPath::new(visit.slug()), form, &FILTERS)
                            >
                                "Analyse these jobs"
                            </a>
                        }
                    })}
                {has_waste
                    .then(|| {
                        html! {
                            <a
                                class="button quiet"
                                href=address_with(WastePath::new(visit.slug()), form, &FILTERS)
                            >
                                "See their use of GPUs and memory"
                            </a>
                        }
                    })}
            </div>
        </form>
    };
    Ok(view)
}
