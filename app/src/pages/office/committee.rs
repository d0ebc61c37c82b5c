//! A committee's open requests, pools and rounds, and its report.

use bursar_bank::reports::budgets::BudgetRow;
use bursar_bank::reports::committees::RoundRow;
use bursar_bank::reports::requests::{AwardRow, ReportBy, RequestRow};
use bursar_bank::workflows::requests;
use bursar_bank::{keys, reports};

use super::{Office, OfficeName};
use crate::actions::{committees, funding};
use crate::listings;
use crate::pages::panel::{Panel, Panels, action_link};
use crate::pages::request::{hidden_from_lists, pending_tasks};
use crate::portal::visit::Visit;
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::html::html;
use crate::ui::table;

static PANELS: [Panel; 2] = [
    Panel {
        empty: "The committee can award nothing until an admin gives it a pool of time.",
        hidden: keys!(BudgetRow: currency),
        rare: keys!(BudgetRow: overbooking, past_use_percent),
        buttons: &[action_link("Give the committee a pool", &funding::GRANT)],
        row_actions: &[action_link("Overbook", &committees::OVERBOOK)],
        ..Panel::of("pools", &listings::POOLS)
    },
    Panel {
        empty: "A round has a deadline, and its requests are decided together.",
        rare: keys!(RoundRow: other_pools),
        buttons: &[action_link("Add a round", &committees::ROUND)],
        row_actions: &[action_link("Change", &committees::ROUND)],
        ..Panel::of("rounds", &listings::ROUNDS)
    },
];

pub(crate) async fn show(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let mut open = requests::open(&read).await?;
    open.retain(|request| request.to == office.account.name && request.submitted_at.is_some());
    let (mut table, panels) = (
        reports::requests::report_of(&read, "Open requests", open.iter()).table(),
        Panels::load(&visit, &read, &office.path, &PANELS).await?,
    );
    if let Some(file) = table::download(
        &visit,
        &office.account.name,
        &[panels.tables(), vec![("requests", Some(&table))]].concat(),
    )? {
        return Ok(file);
    }
    reports::names::fill_in(&read, &mut table).await?;
    let pending_tasks = pending_tasks(&visit, &open);
    let list = match open.is_empty() {
        true => {
            html! {
                <Empty heading="No request is open">
                    <p>"Requests appear here when they are submitted."</p>
                </Empty>
            }
        }
        false => table::html_without(
            &visit,
            "requests",
            &table,
            &hidden_from_lists(&table, keys!(RequestRow: to, awarded)),
        ),
    };
    let body = html! {
        {(!pending_tasks.is_empty()).then(|| html! { <ul class="card attention">{pending_tasks}</ul> })}
        <section class="card">{list}</section>
        {panels.view()}
    };
    Ok(office.render("Overview", None, body))
}

pub(crate) async fn report(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let mut tables = Vec::new();
    for (id, by) in
        [("rounds", ReportBy::Round), ("purposes", ReportBy::Purpose), ("departments", ReportBy::Department)]
    {
        tables.push((id, reports::requests::report(&read, &office.account, by).await?.table()));
    }
    tables.push(("awards", reports::requests::awards(&read, &office.account).await?.table()));
    let files: Vec<_> = tables.iter().map(|(id, table)| (*id, Some(table))).collect();
    if let Some(file) = table::download(&visit, &office.account.name, &files)? {
        return Ok(file);
    }
    let filled = tables.iter().filter(|(_, table)| !table.rows.is_empty());
    let shown = filled.map(|(id, rows)| table::html_without(&visit, id, rows, keys!(AwardRow: currency)));
    let cards: Vec<_> = shown.map(|table| html! { <section class="card">{table}</section> }).collect();
    let body = html! {
        {cards
            .is_empty()
            .then(|| {
                html! {
                    <Empty heading="There are no requests yet">
                        <p>"This report will show what was asked for, awarded and used."</p>
                    </Empty>
                }
            })}
        {cards}
    };
    Ok(office.render("Report", None, body))
}
