//! My requests, what others' requests need of me, and whom there is to ask.

use std::collections::BTreeMap;

use bursar_bank::reports::committees::CommitteeRow;
use bursar_bank::reports::requests::{RequestQuery, RequestRow};
use bursar_bank::tables::table::{Table, Value};
use bursar_bank::workflows::requests::{self, Request};
use bursar_bank::{keys, reports};
use bursar_domain::requests::State;
use bursar_domain::{counted, long_day};

use crate::actions::requests::BEGIN;
use crate::listings;
use crate::pages::panel::{Panel, Panels};
use crate::portal::visit::Visit;
use crate::routes::{Address, CommitteePath, DepartmentPath, OfficePage, RequestPath, RequestsPath};
use crate::ui::components::{Empty, attention};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::table;

static COMMITTEES: [Panel; 1] = [Panel {
    hidden: keys!(CommitteeRow: criteria, reviews_needed, chair_alone_up_to),
    ..Panel::of("committees", &listings::COMMITTEES)
}];

/// Returns the columns that only a download of requests has, together with `more`.
pub(crate) fn hidden_from_lists(table: &Table, more: &[&'static str]) -> Vec<&'static str> {
    let is_blank = |key: &&str| {
        table.position(key).is_none_or(|at| table.rows.iter().all(|row| row[at].value == Value::Empty))
    };
    let rare = Vec::from_iter(
        keys!(RequestRow: other_amounts, other_awarded, filesystem).iter().copied().filter(is_blank),
    );
    let usual =
        keys!(RequestRow: currency, purpose, project, new_project, department, from, through, awarded_from);
    let rest = keys!(RequestRow: awarded_through, submitted_at, justification, results, note, other_recommended, more_files);
    [usual, rest, &rare, more].concat()
}

pub(crate) async fn show(_: RequestsPath, visit: Visit) -> PageResult {
    let (read, path) = (visit.read().await?, Form::default());
    let mut own =
        reports::requests::list(&read, &RequestQuery { only_own: true, ..Default::default() }).await?;
    let mut others = reports::requests::list(&read, &RequestQuery::default()).await?;
    others.rows.retain(|row| own.rows.iter().all(|each| each.request != row.request));
    (own.caption, others.caption) = ("My requests".into(), "Other people's requests".into());
    let (mut own, mut others) = (own.table(), others.table());
    reports::names::fill_in(&read, &mut own).await?;
    reports::names::fill_in(&read, &mut others).await?;
    let panels = Panels::load(&visit, &read, &path, &COMMITTEES).await?;
    if let Some(file) = table::download(
        &visit,
        "requests",
        &[panels.tables(), vec![("mine", Some(&own)), ("others", Some(&others))]].concat(),
    )? {
        return Ok(file);
    }
    let open = requests::open(&read).await?;
    let pending_tasks = pending_tasks(&visit, &open);
    let mine = match own.rows.is_empty() {
        true => {
            html! {
                <Empty heading="You have made no request">
                    <p>"Anyone can ask for time, even without a project."</p>
                </Empty>
            }
        }
        false => table::html_without(
            &visit,
            "mine",
            &own,
            &hidden_from_lists(&own, &["round", "reviews", "score", "recommended"]),
        ),
    };
    let body = html! {
        <div class="page-heading">
            <h1>{reviews_left(&open).unwrap_or("Requests for time".into())}</h1>
        </div>
        {(!pending_tasks.is_empty()).then(|| html! { <ul class="card attention">{pending_tasks}</ul> })}
        <section class="card">
            <a class="button" href=visit.path_to(BEGIN.page)>
                "Ask for time"
            </a>
            {mine}
        </section>
        {(!others.rows.is_empty())
            .then(|| {
                html! {
                    <section class="card">
                        {table::html_without(
                            &visit,
                            "others",
                            &others,
                            &hidden_from_lists(&others, &["kind", "recommended"]),
                        )}
                    </section>
                }
            })}
        {panels.view()}
    };
    Ok(Page::new("Requests").below([]).render(Some(&visit), body))
}

/// Returns the requests that are assigned to the reader and that they have not reviewed.
pub(super) fn owed(open: &[Request]) -> impl Iterator<Item = &Request> {
    open.iter().filter(|request| request.own_due_at().is_some() && request.own_opinion().is_none())
}

/// Returns a sentence like "You have 5 of 8 reviews left to write.", if any are left.
pub(crate) fn reviews_left(open: &[Request]) -> Option<String> {
    let (left, all) =
        (owed(open).count(), open.iter().filter(|request| request.own_due_at().is_some()).count());
    (left > 0).then(|| {
        format!("You have {left} of {} left to write.", counted(all.try_into().unwrap_or_default(), "review"))
    })
}

/// Lists what the open requests need from the reader, as items that need attention.
pub(crate) fn pending_tasks(visit: &Visit, open: &[Request]) -> Vec<Html> {
    let page = |request: &Request| RequestPath::new(visit.slug(), request.id.0.to_string()).to_string();
    let mut items = Vec::new();
    if let Some(next) = owed(open).min_by_key(|request| request.own_due_at()) {
        let due = next
            .own_due_at()
            .map(|due| long_day(visit.centre.calendar.last_day_before(due)))
            .unwrap_or_default();
        items.push(attention(
            ("caution", "To review"),
            format!("{} The next is due by {due}.", reviews_left(open).unwrap_or_default()),
            page(next),
            "Review",
        ));
    }
    let mut waiting: BTreeMap<(&str, String, bool, Option<&str>), i64> = BTreeMap::new();
    for request in open.iter().filter(|request| request.rights.decide && request.state.is_being_judged()) {
        *waiting
            .entry((
                &request.to,
                request.addressee(),
                request.committee.is_some(),
                request.round.as_ref().map(|round| round.name.as_str()),
            ))
            .or_default() += 1;
    }
    for ((to, addressee, is_committee, round), count) in waiting {
        let page = match is_committee {
            true => OfficePage::Decisions.below(CommitteePath::new(visit.slug(), to)),
            false => OfficePage::Decisions.below(DepartmentPath::new(visit.slug(), to)),
        };
        let page = Address::at(page).with("round", round.or(is_committee.then_some("-"))).to_string();
        let text = format!(
            "{} {} waiting for a decision by {addressee}{}.",
            counted(count, "request"),
            if count == 1 { "is" } else { "are" },
            round.map(|round| format!(" (round “{round}”)")).unwrap_or_default()
        );
        items.push(attention(("neutral", "To decide"), text, page, "Decide"));
    }
    for request in open.iter().filter(|request| request.rights.amend && request.state.is_with_applicant()) {
        let badge =
            if request.state == State::Returned { ("caution", "Returned") } else { ("neutral", "Draft") };
        items.push(attention(
            badge,
            format!("You have not submitted your request “{}” yet.", request.proposal.title),
            page(request),
            "Open it",
        ));
    }
    items
}
