//! Tables on pages.

use bursar_bank::tables::paging::Paged;
use bursar_bank::tables::table::{Cell, Column, Kind, Table, Value};
use bursar_domain::grouped;

use super::state::{PAGE_ROWS, TableState};
use super::{cells, units};
use crate::portal::visit::Visit;
use crate::ui::html::{Html, html};

/// This gives the label and address of each action on the row at a position.
pub(super) type Actions<'a> = &'a dyn Fn(usize) -> Vec<(&'static str, String)>;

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

    html! {
        <div class="table" id=id>
            {Grid {
                visit: Some(visit),
                state: Some(&state),
                hidden,
                actions,
            }
                .view(&paged.table)}
            {tools(&state, paged.count)}
        </div>
    }
}

/// Shows the links to the table's other pages and to its downloads.
pub(super) fn tools(state: &TableState<'_>, count: i64) -> Html {
    let download =
        |format: &str, label: &'static str| html! { <a href=state.link_to_download(format)>{label}</a> };
    html! {
        <div class="table-tools">
            {pager(state, usize::try_from(count).unwrap_or_default())}
            <span class="downloads">"Download " {download("csv", "CSV")} {download("xlsx", "Excel")}</span>
        </div>
    }
}

/// Shows a preview's table. It has no links, because what it lists may not exist yet.
pub(crate) fn html_of_preview(table: &Table) -> Html {
    Grid { visit: None, state: None, hidden: &[], actions: None }.view(table)
}

/// Shows a table with no sorting or paging.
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
    let unit = units::on_page(table, &visible(table, hidden));
    let facts = shown.map(|(column, cell)| {
        html! {
            <div class=(column.kind == Kind::Prose).then_some("written")>
                <dt class="hint">{column.title.clone()}</dt>
                <dd>{cells::shown(&cell.value, column, &table.calendar, unit)}</dd>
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

/// Returns the positions of the columns that are not hidden.
pub(super) fn visible(table: &Table, hidden: &[&str]) -> Vec<usize> {
    (0..table.columns.len())
        .filter(|position| !hidden.contains(&table.columns[*position].key.as_str()))
        .collect()
}

impl Grid<'_> {
    fn view(&self, table: &Table) -> Html {
        /// A phone has no room for more columns than this, so it shows each row as labelled values.
        const MAX_NARROW_COLUMNS: usize = 2;
        let shown = visible(table, self.hidden);
        let (unit, columns) =
            (units::on_page(table, &shown), || shown.iter().map(|position| &table.columns[*position]));
        let is_wide = shown.len() > MAX_NARROW_COLUMNS || self.actions.is_some();
        let row = |cells: &[Cell], links: Option<Vec<(&'static str, String)>>| {
            let link = |(label, address): (&'static str, String)| html! { <a href=address>{label}</a> };
            let links = links.map(|links| html! { <td class="row-actions">{links.into_iter().map(link).collect::<Html>()}</td> });
            let cell = |position: &usize| {
                let (column, Cell { value, link }) = (&table.columns[*position], &cells[*position]);
                // A total's label names no person.
                let content = match links.is_none()
                    && *position == shown[0]
                    && table.footer.iter().any(|own| own == cells)
                {
                    true => Html::of(cells::readable(value, &table.calendar)),
                    false => cells::shown(value, column, &table.calendar, unit),
                };
                let content = match self.visit.zip(link.as_ref()) {
                    Some((visit, link)) => html! { <a href=cells::destination(visit, link)>{content}</a> },
                    None => content,
                };
                let class =
                    format!("{}{}", class_of(column), if *value == Value::Empty { " blank" } else { "" });
                let label = column.title.clone();
                match *position == shown[0] {
                    true => html! {
                        <th scope="row" class=class data-label=label>
                            {content}
                        </th>
                    },
                    false => html! {
                        <td class=class data-label=label>
                            {content}
                        </td>
                    },
                }
            };
            let cells: Html = shown.iter().map(cell).collect();
            html! { <tr>{cells}{links}</tr> }
        };
        let body = table
            .rows
            .iter()
            .enumerate()
            .map(|(index, cells)| row(cells, self.actions.map(|links| links(index))));
        let totals = table.footer.iter().map(|cells| row(cells, None)).collect::<Html>();
        html! {
            <div class="scroller" role="region" tabindex="0" aria-label=table.caption.clone()>
                <table class=is_wide.then_some("labelled")>
                    <caption>{table.caption.clone()}</caption>
                    <thead>
                        <tr>
                            {columns().map(|column| heading(self.state, column)).collect::<Html>()}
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
                    <tbody>{body.collect::<Html>()}</tbody>
                    {(!table.footer.is_empty()).then(|| html! { <tfoot>{totals}</tfoot> })}
                </table>
            </div>
        }
    }
}

fn class_of(column: &Column) -> &'static str {
    match column.kind {
        Kind::Text | Kind::Person | Kind::Account | Kind::Allocation | Kind::MonthOfYear => "text",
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
    let link =
        state.link_to_order(&column.key, descends.map_or(!column.kind.is_text(), |descends| !descends));
    let sort = descends.map(|descends| if descends { "descending" } else { "ascending" });
    html! {
        <th scope="col" class=class_of(column) aria-sort=sort>
            <a href=link>{column.title.clone()}</a>
        </th>
    }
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
