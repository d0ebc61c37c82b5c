//! My requests, what others' requests need of me, and whom there is to ask.

use std::collections::BTreeMap;

use axum_extra::routing::TypedPath;
use bursar_bank::requests::{self, Request, RequestQuery};
use bursar_domain::requests::State;
use bursar_domain::{counted, long_day};
use serde::Deserialize;

use crate::components::{Empty, attention};
use crate::deeds::requests::BEGIN;
use crate::form::Form;
use crate::frame::Page;
use crate::html::{Html, html};
use crate::listings;
use crate::pages::office;
use crate::pages::panel::{Panel, Panels};
use crate::problem::Answer;
use crate::table::{self, Row};
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/requests")]
pub struct RequestsPath {
    pub centre: String,
}

static COMMITTEES: [Panel; 1] = [Panel {
    hidden: &["criteria", "reviews_needed", "chair_alone_up_to"],
    ..Panel::of("committees", &listings::COMMITTEES)
}];

/// The keys of what only downloads of a list of requests have, and some more.
pub fn hidden_from_lists(more: &[&'static str]) -> Vec<&'static str> {
    let usual = "currency purpose project new_project department from through awarded_from awarded_through submitted_at \
                 justification results note";
    usual.split(' ').chain(more.iter().copied()).collect()
}

pub async fn show(_: RequestsPath, visit: Visit) -> Answer {
    let (read, path) = (visit.read().await?, Form::default());
    let mut own = requests::list(&read, &RequestQuery { only_own: true, ..Default::default() }).await?;
    let mut others = requests::list(&read, &RequestQuery::default()).await?;
    let is_own = |row: &Row<'_>| Row::all(&own).any(|each| each.get("request") == row.get("request"));
    others.rows = Row::all(&others).filter(|row| !is_own(row)).map(Row::cells).collect();
    (own.caption, others.caption) = ("My requests".into(), "Others' requests".into());
    let panels = Panels::load(&visit, &read, &path, &COMMITTEES).await?;
    if let Some(file) = table::download(
        &visit,
        "requests",
        &[panels.tables(), vec![("mine", Some(&own)), ("others", Some(&others))]].concat(),
    )? {
        return Ok(file);
    }
    let open = requests::open(&read).await?;
    let duties = duties(&visit, &open);
    let mine = match own.rows.is_empty() {
        true => {
            html! { <Empty heading="You have made no request"><p>"Anyone may ask for time, also with no project yet."</p></Empty> }
        }
        false => table::html_without(
            &visit,
            "mine",
            &own,
            &hidden_from_lists(&["round", "reviews", "score", "recommended"]),
        ),
    };
    let body = html! {
        <div class="page-heading"><h1>{reviews_left(&open).unwrap_or("Requests for time".into())}</h1></div>
        {(!duties.is_empty()).then(|| html! { <ul class="card attention">{duties}</ul> })}
        <section class="card"><a class="button" href=visit.path_to(BEGIN.page)>"Ask for time"</a>{mine}</section>
        {(!others.rows.is_empty()).then(|| html! { <section class="card">{table::html_without(&visit, "others", &others, &hidden_from_lists(&["kind", "recommended"]))}</section> })}
        {panels.view()}
    };
    Ok(Page::new("Requests").below([]).render(Some(&visit), body))
}

/// Those that the reader has been given and has not reviewed.
pub(super) fn owed(open: &[Request]) -> impl Iterator<Item = &Request> {
    open.iter().filter(|request| request.own_due_at().is_some() && request.own_opinion().is_none())
}

/// `5 of 8 reviews left.`
pub fn reviews_left(open: &[Request]) -> Option<String> {
    let (left, all) =
        (owed(open).count(), open.iter().filter(|request| request.own_due_at().is_some()).count());
    (left > 0).then(|| format!("{left} of {} left.", counted(all.try_into().unwrap_or_default(), "review")))
}

/// What the open requests need of the reader, as items of a list of what needs attention.
pub fn duties(visit: &Visit, open: &[Request]) -> Vec<Html> {
    let page = |request: &Request| visit.path_to(&format!("/requests/{}", request.id.0));
    let mut items = Vec::new();
    if let Some(next) = owed(open).min_by_key(|request| request.own_due_at()) {
        let due = next
            .own_due_at()
            .map(|due| long_day(visit.centre.calendar.day_of(due.plus_seconds(-1))))
            .unwrap_or_default();
        items.push(attention(
            ("caution", "To review"),
            format!("{} The next is due by {due}.", reviews_left(open).unwrap_or_default()),
            page(next),
            "Review",
        ));
    }
    let mut waiting: BTreeMap<(&str, bool, Option<&str>), i64> = BTreeMap::new();
    for request in open.iter().filter(|request| request.rights.decide && request.state.is_being_judged()) {
        *waiting
            .entry((
                &request.to,
                request.committee.is_some(),
                request.round.as_ref().map(|round| round.name.as_str()),
            ))
            .or_default() += 1;
    }
    for ((to, is_committee, round), count) in waiting {
        let page = office::address(
            visit,
            if is_committee { "/committees/{name}/decisions" } else { "/departments/{name}/decisions" },
            to,
        );
        let page = crate::address::Address::at(page)
            .with("round", round.or(is_committee.then_some("-")))
            .to_string();
        let text = format!(
            "{} to {to}{}.",
            counted(count, "request"),
            round.map(|round| format!(", in the round {round}")).unwrap_or_default()
        );
        items.push(attention(("neutral", "To decide"), text, page, "Decide"));
    }
    for request in open.iter().filter(|request| request.rights.amend && request.state.is_with_applicant()) {
        let badge =
            if request.state == State::Returned { ("caution", "Returned") } else { ("neutral", "Draft") };
        items.push(attention(
            badge,
            format!("The request “{}” waits for you to submit it.", request.proposal.title),
            page(request),
            "Open it",
        ));
    }
    items
}
