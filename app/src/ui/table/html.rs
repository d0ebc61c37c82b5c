//! Tables on pages.

use bursar_bank::tables::paging::Paged;
use bursar_bank::tables::table::{Column, Kind, Link, Table, Value};
use bursar_domain::{Calendar, Currency, clock_time, grouped};
use jiff::civil::Date;

use super::state::{PAGE_ROWS, TableState};
use crate::portal::visit::Visit;
use crate::routes::{
    Address, AdminPersonPath, AttachmentPath, CommitteePath, ImportPath, InvoicePath, JobPath, JobsPath,
    MailPath, OfficePage, ProjectJobsPath, ProjectPath, ProviderPath, QueuePath, RequestPath, StatsPath,
};
use crate::ui::html::{Html, html};

/// This gives the label and address of each action on the row at a position.
type Actions<'a> = &'a dyn Fn(usize) -> Vec<(&'static str, String)>;

/// Sorts and pages a whole table.
pub(crate) fn html(visit: &Visit, id: &'static str, table: &Table) -> Html {
    html_without(visit, id, table, &[])
}

/// Like [`html()`], but the columns in `hidden` appear only in downloads.
pub(crate) fn html_without(visit: &Visit, id: &'static str, table: &Table, hidden: &[&str]) -> Html {
    let state = TableState::of(visit, id);
    let mut table = state.sorted(table);
    let count = i64::try_from(table.rows.len()).unwrap_or(i64::MAX);
    table.rows = table.rows.into_iter().skip((state.page() - 1) * PAGE_ROWS).take(PAGE_ROWS).collect();
    html_of_window(visit, id, &Paged { table, count }, hidden, None)
}

/// Shows all of a table's rows on one page, so that it can be printed.
pub(crate) fn html_unpaged(visit: &Visit, id: &'static str, table: &Table, hidden: &[&str]) -> Html {
    html_of_window(
        visit,
        id,
        &Paged { table: TableState::of(visit, id).sorted(table), count: 0 },
        hidden,
        None,
    )
}

/// Shows a table that is already one sorted page.
pub(crate) fn html_of_window(
    visit: &Visit,
    id: &'static str,
    paged: &Paged,
    hidden: &[&str],
    actions: Option<Actions<'_>>,
) -> Html {
    let state = TableState::of(visit, id);
    let download =
        |format: &str, label: &'static str| html! { <a href=state.link_to_download(format)>{label}</a> };
    html! {
        <div class="table" id=id>
            {Grid {
                visit: Some(visit),
                state: Some(&state),
                hidden,
                actions,
            }
                .view(&paged.table)}
            <div class="table-tools">
                {pager(&state, usize::try_from(paged.count).unwrap_or_default())}
                <span class="downloads">"Download " {download("csv", "CSV")} {download("xlsx", "xlsx")}</span>
            </div>
        </div>
    }
}

/// Shows a table with no sorting or paging, for a page such as a preview that has no address of its own.
pub(crate) fn html_whole(visit: &Visit, table: &Table) -> Html {
    Grid { visit: Some(visit), state: None, hidden: &[], actions: None }.view(table)
}

pub(crate) fn html_outside_centres(table: &Table, actions: Actions<'_>) -> Html {
    Grid { visit: None, state: None, hidden: &[], actions: Some(actions) }.view(table)
}

/// Shows the first row as terms and values.
pub(crate) fn facts(table: &Table, hidden: &[&str]) -> Html {
    let shown = table
        .columns
        .iter()
        .zip(table.rows.iter().flatten())
        .filter(|(column, _)| !hidden.contains(&column.key.as_str()));
    let facts = shown.map(|(column, cell)| {
        html! {
            <div>
                <dt class="hint">{column.title.clone()}</dt>
                <dd>{self::shown(&cell.value, &table.calendar)}</dd>
            </div>
        }
    });
    html! { <dl class="facts">{facts.collect::<Html>()}</dl> }
}

struct Grid<'a> {
    visit: Option<&'a Visit>,
    state: Option<&'a TableState<'a>>,
    hidden: &'a [&'a str],
    actions: Option<Actions<'a>>,
}

impl Grid<'_> {
    fn view(&self, table: &Table) -> Html {
        let columns = table.columns.iter().filter(|column| !self.hidden.contains(&column.key.as_str()));
        let totals = Table {
            rows: table.footer.clone(),
            footer: Vec::new(),
            caption: String::new(),
            columns: table.columns.clone(),
            calendar: table.calendar.clone(),
        };
        let rows =
            |table: &Table| (0..table.rows.len()).map(|position| self.row(table, position)).collect::<Html>();
        html! {
            <div class="scroller" role="region" tabindex="0" aria-label=table.caption.clone()>
                <table>
                    <caption>{table.caption.clone()}</caption>
                    <thead>
                        <tr>
                            {columns.map(|column| heading(self.state, column)).collect::<Html>()}
                            {self
                                .actions
                                .map(|_| {
                                    html! {
                                        <th scope="col" class="row-actions">
                                            "Actions"
                                        </th>
                                    }
                                })}
                        </tr>
                    </thead>
                    <tbody>{rows(table)}</tbody>
                    {(!table.footer.is_empty()).then(|| html! { <tfoot>{rows(&totals)}</tfoot> })}
                </table>
            </div>
        }
    }

    fn row(&self, table: &Table, position: usize) -> Html {
        let cells = table
            .columns
            .iter()
            .zip(table.rows[position].clone())
            .filter(|(column, _)| !self.hidden.contains(&column.key.as_str()));
        let cells = cells.enumerate().map(|(index, (column, cell))| {
            let shown = shown(&cell.value, &table.calendar);
            let content = match self.visit.zip(cell.link) {
                Some((visit, link)) => html! { <a href=destination(visit, &link)>{shown}</a> },
                None => shown,
            };
            if index == 0 {
                html! {
                    <th scope="row" class=class_of(column)>
                        {content}
                    </th>
                }
            } else {
                html! { <td class=class_of(column)>{content}</td> }
            }
        });
        let link = |(label, address): (&'static str, String)| html! { <a href=address>{label}</a> };
        let actions = self.actions.map(
            |actions| html! { <td class="row-actions">{actions(position).into_iter().map(link).collect::<Html>()}</td> },
        );
        html! { <tr>{cells.collect::<Html>()}{actions}</tr> }
    }
}

fn class_of(column: &Column) -> &'static str {
    match column.kind {
        Kind::Text => "text",
        Kind::Prose => "prose",
        Kind::Time => "time",
        Kind::Number | Kind::Usage => "number",
    }
}

fn heading(state: Option<&TableState<'_>>, column: &Column) -> Html {
    let Some(state) = state else {
        return html! {
            <th scope="col" class=class_of(column)>
                {column.title.clone()}
            </th>
        };
    };
    let descends = state.order().filter(|(key, _)| *key == column.key).map(|(_, descending)| descending);
    let link = state.link_to_order(
        &column.key,
        descends.map_or(!matches!(column.kind, Kind::Text | Kind::Prose), |descends| !descends),
    );
    let sort = descends.map(|descends| if descends { "descending" } else { "ascending" });
    html! {
        <th scope="col" class=class_of(column) aria-sort=sort>
            <a href=link>{column.title.clone()}</a>
        </th>
    }
}

fn shown(value: &Value, calendar: &Calendar) -> Html {
    let text = readable(value, calendar);
    match value {
        Value::Usage(_, runs) => {
            html! {
                <span class=(*runs == 0)
                    .then_some("nil")>{text + " "}<span class="runs">{format!("({runs})")}</span></span>
            }
        }
        _ => Html::of(text),
    }
}

pub(crate) fn readable(value: &Value, calendar: &Calendar) -> String {
    match value {
        Value::Empty => "–".into(),
        Value::Text(text) => text.clone(),
        Value::Term(_, label) => (*label).into(),
        Value::Flag(flag) => if *flag { "Yes" } else { "No" }.into(),
        Value::Count(count) => grouped(count),
        Value::Decimal(number) => grouped(number),
        Value::Amount(amount, currency) => amount.readable(currency),
        Value::Exact(amount, currency) => format!("{} {currency}", amount.in_units()),
        Value::Share(share) => format!("{}%", grouped(share.percent(2))),
        Value::Day(day) => day.strftime("%-d %b %Y").to_string(),
        Value::Time(instant) => calendar.local(*instant).strftime("%-d %b %Y, %H:%M").to_string(),
        Value::Month(month) => month.label(),
        Value::Seconds(seconds) => clock_time(*seconds),
        Value::Usage(charged, _) => format!("{} k{}", grouped(charged.in_thousands()), Currency::su()),
    }
}

pub(crate) fn destination(visit: &Visit, link: &Link) -> String {
    match link {
        Link::Project(name) => ProjectPath { centre: visit.slug(), name: name.clone() }.to_string(),
        Link::Jobs { account, user, days } => jobs_address(visit, account, user.as_deref(), *days),
        Link::Search(filters) => filters
            .iter()
            .fold(Address::at(JobsPath::new(visit.slug())), |address, (name, value)| {
                address.with(name, Some(value))
            })
            .to_string(),
        Link::Stats(query) => format!("{}?{query}", StatsPath::new(visit.slug())),
        Link::Job(id) => JobPath { centre: visit.slug(), id: id.0 }.to_string(),
        Link::Person(username) => AdminPersonPath::new(visit.slug(), username).to_string(),
        Link::Provider(name) => ProviderPath { centre: visit.slug(), provider: name.clone() }.to_string(),
        Link::Import(id) => ImportPath { centre: visit.slug(), import: id.0 }.to_string(),
        Link::Cluster(name) => QueuePath::new(visit.slug(), name).to_string(),
        Link::Committee(name) => CommitteePath::new(visit.slug(), name).to_string(),
        Link::Round { committee, round } => {
            let page = OfficePage::Decisions.below(CommitteePath::new(visit.slug(), committee));
            Address::at(page).with("round", Some(round)).to_string()
        }
        Link::Request(id) => RequestPath::new(visit.slug(), id.0.to_string()).to_string(),
        Link::Attachment(request, id) => {
            AttachmentPath::new(visit.slug(), request.0.to_string(), id.0.to_string()).to_string()
        }
        Link::Invoice(number) => InvoicePath::new(visit.slug(), number.to_string()).to_string(),
        Link::Mail(id) => MailPath { centre: visit.slug(), id: id.0 }.to_string(),
    }
}

pub(crate) fn jobs_address(
    visit: &Visit,
    account: &str,
    user: Option<&str>,
    days: Option<(Date, Date)>,
) -> String {
    Address::at(ProjectJobsPath { centre: visit.slug(), name: account.to_owned() })
        .with("user", user)
        .with("from", days.map(|(from, _)| from))
        .with("through", days.map(|(_, through)| through))
        .to_string()
}

fn pager(state: &TableState<'_>, count: usize) -> Option<Html> {
    let (page, pages) = (state.page(), count.div_ceil(PAGE_ROWS).max(1));
    let link = |page: usize, label: &'static str| html! { <a href=state.link_to_page(page)>{label}</a> };
    let view = html! {
        <span class="pager">
            {(page > 1).then(|| link((page - 1).min(pages), "Previous"))}
            <span>{format!("Page {} of {}", grouped(page), grouped(pages))}</span>
            {(page < pages).then(|| link(page + 1, "Next"))}
        </span>
    };
    (pages > 1 || page > 1).then_some(view)
}
