//! Tables on pages.

use bursar_bank::table::{Cell, Column, Kind, Link, Table, Value};
use bursar_domain::{Calendar, Currency, clock_time, grouped};
use jiff::civil::Date;
use leptos::prelude::*;

use super::browse::{Browsing, PAGE_ROWS};
use crate::address::Address;
use crate::pages::{JobPath, JobsPath, MailPath, ProjectPath};
use crate::visit::Visit;

/// Sorts and pages a whole table.
pub fn html(visit: &Visit, id: &'static str, table: &Table) -> AnyView {
    let browsing = Browsing::of(visit, id);
    let mut table = browsing.sorted(table);
    let count = table.rows.len();
    table.rows = table.rows.into_iter().skip((browsing.page() - 1) * PAGE_ROWS).take(PAGE_ROWS).collect();
    html_of_window(visit, id, &table, count)
}

/// Shows a table that is already one sorted page of `count` rows.
pub fn html_of_window(visit: &Visit, id: &'static str, table: &Table, count: usize) -> AnyView {
    let browsing = Browsing::of(visit, id);
    let rows = |rows: &[Vec<Cell>]| rows.iter().map(|cells| row(visit, table, cells)).collect_view();
    let download =
        |format: &str, label: &'static str| view! { <a href=browsing.link_to_download(format)>{label}</a> };
    view! {
        <div class="table" id=id>
            <div class="scroller" role="region" tabindex="0" aria-label=table.caption.clone()>
                <table>
                    <caption>{table.caption.clone()}</caption>
                    <thead><tr>{table.columns.iter().map(|column| heading(&browsing, column)).collect_view()}</tr></thead>
                    <tbody>{rows(&table.rows)}</tbody>
                    {(!table.footer.is_empty()).then(|| view! { <tfoot>{rows(&table.footer)}</tfoot> })}
                </table>
            </div>
            <div class="table-tools">
                {pager(&browsing, count)}
                <span class="downloads">"Download " {download("csv", "CSV")} {download("xlsx", "xlsx")}</span>
            </div>
        </div>
    }
    .into_any()
}

fn class_of(column: &Column) -> &'static str {
    match column.kind {
        Kind::Text => "text",
        Kind::Prose => "prose",
        Kind::Time => "time",
        Kind::Number | Kind::Usage => "number",
    }
}

fn heading(browsing: &Browsing<'_>, column: &Column) -> AnyView {
    let descends = browsing.order().filter(|(key, _)| *key == column.key).map(|(_, descending)| descending);
    let link = browsing.link_to_order(
        &column.key,
        descends.map_or(!matches!(column.kind, Kind::Text | Kind::Prose), |descends| !descends),
    );
    let sort = descends.map(|descends| if descends { "descending" } else { "ascending" });
    view! { <th scope="col" class=class_of(column) aria-sort=sort><a href=link>{column.title.clone()}</a></th> }.into_any()
}

fn row(visit: &Visit, table: &Table, cells: &[Cell]) -> AnyView {
    let cells = table.columns.iter().zip(cells).enumerate().map(|(index, (column, cell))| {
        let shown = shown(&cell.value, &table.calendar);
        let content = match &cell.link {
            Some(link) => view! { <a href=destination(visit, link)>{shown}</a> }.into_any(),
            None => shown,
        };
        if index == 0 {
            view! { <th scope="row" class=class_of(column)>{content}</th> }.into_any()
        } else {
            view! { <td class=class_of(column)>{content}</td> }.into_any()
        }
    });
    view! { <tr>{cells.collect_view()}</tr> }.into_any()
}

fn shown(value: &Value, calendar: &Calendar) -> AnyView {
    let text = match value {
        Value::Empty => "–".into(),
        Value::Text(text) => text.clone(),
        Value::Count(count) => grouped(count),
        Value::Amount(amount, currency) => amount.readable(currency),
        Value::Share(share) => format!("{}%", grouped(share.percent(2))),
        Value::Day(day) => day.strftime("%-d %b %Y").to_string(),
        Value::Time(instant) => calendar.local(*instant).strftime("%-d %b %Y, %H:%M").to_string(),
        Value::Month(month) => month.label(),
        Value::Seconds(seconds) => clock_time(*seconds),
        Value::Usage(charged, runs) => {
            let charged = format!("{} k{} ", grouped(charged.in_thousands()), Currency::su());
            let class = (*runs == 0).then_some("nil");
            return view! { <span class=class>{charged}<span class="runs">{format!("({runs})")}</span></span> }.into_any();
        }
    };
    text.into_any()
}

fn destination(visit: &Visit, link: &Link) -> String {
    match link {
        Link::Project(name) => ProjectPath { centre: visit.slug(), name: name.clone() }.to_string(),
        Link::Jobs { account, user, days } => jobs_address(visit, account, user.as_deref(), *days),
        Link::Job(id) => JobPath { centre: visit.slug(), id: id.0 }.to_string(),
        Link::Mail(id) => MailPath { centre: visit.slug(), id: id.0 }.to_string(),
    }
}

pub fn jobs_address(visit: &Visit, account: &str, user: Option<&str>, days: Option<(Date, Date)>) -> String {
    Address::at(JobsPath { centre: visit.slug(), name: account.to_owned() })
        .with("user", user)
        .with("from", days.map(|(from, _)| from))
        .with("through", days.map(|(_, through)| through))
        .to_string()
}

fn pager(browsing: &Browsing<'_>, count: usize) -> Option<AnyView> {
    let (page, pages) = (browsing.page(), count.div_ceil(PAGE_ROWS).max(1));
    let link = |page: usize, label: &'static str| view! { <a href=browsing.link_to_page(page)>{label}</a> };
    let view = view! {
        <span class="pager">
            {(page > 1).then(|| link((page - 1).min(pages), "Previous"))}
            <span>{format!("Page {} of {}", grouped(page), grouped(pages))}</span>
            {(page < pages).then(|| link(page + 1, "Next"))}
        </span>
    };
    (pages > 1 || page > 1).then(|| view.into_any())
}
