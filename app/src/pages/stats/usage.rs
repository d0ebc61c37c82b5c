//! The query form.

use bursar_bank::stats::{self, Answer as Stats, Query};
use bursar_bank::{Read, Result};

use super::{Content, Fixed, address_with, controls, form_of, render};
use crate::deeds::choices::{FORGET_VIEW, ITS_QUERY, MAILED, SAVE_VIEW, VIEW};
use crate::deeds::funding::CURRENCY;
use crate::form::Form;
use crate::html::{Html, html};
use crate::listings::stats::{BY, COMPARE, FILTERS, INTERVAL, MEASURE, QUERY, SHAPE, TOP, VIEWS, query};
use crate::pages::panel::{Panel, Panels, offer};
use crate::pages::project::currency_choices;
use crate::problem::Answer;
use crate::visit::Visit;
use crate::{figures, table};

static SAVED: [Panel; 1] = [Panel {
    hidden: &["query"],
    actions: &[offer("Change", &SAVE_VIEW), offer("Remove", &FORGET_VIEW)],
    ..Panel::of("views", &VIEWS)
}];

pub async fn show(visit: Visit) -> Answer {
    Ok(content(&visit, &visit.read().await?, None).await?.framed(|body| render(&visit, "Usage", body)))
}

pub async fn content(visit: &Visit, read: &Read, fixed: Fixed<'_>) -> Result<Content> {
    let (mut form, path) = (form_of(visit, &QUERY, fixed)?, Form::default());
    let mut answer = None;
    if form.is_sound() {
        let window = table::Browsing::of(visit, "totals").window();
        let outcome = stats::ask(read, &Query { window, ..query(&form)? }).await;
        answer = form.accept(outcome)?;
    }
    let saved = Panels::load(visit, read, &path, &SAVED).await?;
    let own = vec![
        ("series", answer.as_ref().map(|answer| &answer.over_time.table)),
        ("totals", answer.as_ref().map(|answer| &answer.totals.table)),
    ];
    if form.is_sound()
        && let Some(file) =
            table::download(visit, fixed.map_or("stats", |(_, name)| name), &[saved.tables(), own].concat())?
    {
        return Ok(Content::File(file));
    }
    let results = answer.map(|answer| results(visit, &mut form, answer, fixed)).transpose()?;
    let more = html! { {form.select(&CURRENCY, currency_choices(read).await?)} {[TOP, COMPARE].map(|field| form.input(&field))} };
    let first = [MEASURE, BY, INTERVAL, FILTERS[0], FILTERS[1], SHAPE];
    let body = html! { {controls(visit, &form, fixed, &first, more)} {results} {saved.view()} };
    Ok(Content::View(form.status(), body))
}

fn results(
    visit: &Visit,
    form: &mut Form,
    Stats { by, over_time, totals, .. }: Stats,
    fixed: Fixed<'_>,
) -> Result<Html> {
    form.set(BY.name, by.to_string());
    let address = address_with(visit, "", form, &QUERY);
    let saving =
        Form::new([(ITS_QUERY.name, address.split_once('?').map_or("", |(_, query)| query).to_owned())])?;
    let mut hidden = if form.is_on(&COMPARE) { vec![] } else { vec!["before", "change_percent"] };
    hidden.extend(
        totals
            .table
            .footer
            .iter()
            .any(|all| all[2].value == bursar_bank::table::Value::Empty)
            .then_some("percent"),
    );
    hidden.extend((form.text(MEASURE.name) == "jobs").then_some("runs"));
    let view = html! {
        {figures::card(visit, &over_time)}
        {(totals.count > 0).then(|| html! { <section class="card">{table::html_of_window(visit, "totals", &totals, &hidden, None)}</section> })}
        <form class="card on-screen" method="post" action=visit.path_to(SAVE_VIEW.page)>
            {saving.hidden(&[ITS_QUERY.name])}
            <div class="filters">
                {saving.input(&VIEW)}
                {saving.input(&MAILED)}
                <button class="button quiet">{SAVE_VIEW.label}</button>
                {fixed.map(|_| html! { <a class="button quiet" href=address_with(visit, "/workload", form, &FILTERS)>"Study its workload"</a> })}
            </div>
        </form>
    };
    Ok(view)
}
