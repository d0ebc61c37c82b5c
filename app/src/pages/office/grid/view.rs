//! The grid's three forms, and its preview.

use std::collections::{HashMap, HashSet};

use bursar_bank::Result;
use bursar_bank::workflows::budgets::{self, CellEdit, Grid};
use bursar_domain::Amount;
use bursar_islands::{Sum, Totals, Typed};

use super::{Office, field_names};
use crate::actions::Outcome;
use crate::actions::budgets::{ENDING, FILL, FIRST, LAST, SHEET, TOTAL};
use crate::listings::BUDGET;
use crate::routes::Address;
use crate::ui::components::{Notice, before_and_after};
use crate::ui::form::{Form, SHEET_FILE};
use crate::ui::html::{Html, html};
use crate::ui::phrases::as_sentence;
use crate::ui::table::{self, TableState};

/// With this parameter in its address, the grid also shows the quarters that have ended.
const ENDED: &str = "ended";
const EARLIER: &str = "Quarters that have ended";
const LONGER: &str = "Allocations that span quarters";

/// Shows the grid's forms. A cell shows its entry in `entries`, if it has one, instead of its stored amount.
pub(crate) fn editor(office: &Office<'_>, grid: &Grid, form: &Form, entries: &[CellEdit]) -> Result<Html> {
    let budget =
        || html! { <input type="hidden" name=BUDGET.name value=grid.budget.allocation.key.clone() /> };
    let download = |format: &'static str, label: &'static str| html! { <a href=TableState::of(office.visit, "grid").link_to_download(format)>{label}</a> };
    let quarters: Vec<(String, String)> = grid
        .quarters
        .iter()
        .filter(|each| !each.has_ended)
        .map(|each| (each.fiscal.to_string(), each.fiscal.label()))
        .collect();
    let mut filling = form.clone();
    if let (None, Some((last, _))) = (form.filled(LAST.name), quarters.last()) {
        filling.set(LAST.name, last.clone());
    }
    let cells = cells(&office.visit.address, grid, form, entries)?;
    let view = html! {
        {form.error_summary()}
        <form class="card" method="post">
            {budget()}
            {cells}
        </form>
        <div class="charts">
            <form class="card" method="post" enctype="multipart/form-data">
                <h2>"From a spreadsheet"</h2>
                <p class="hint">
                    "To edit the grid in a spreadsheet, download it as " {download("xlsx", "Excel")} " or "
                    {download("csv", "CSV")} "."
                </p>
                {budget()}
                {form.input(&SHEET)}
                {form.file_input(&SHEET_FILE, false)}
                <button class="button" name="step" value="sheet">
                    "Preview the sheet"
                </button>
            </form>
            <form class="card" method="post">
                <h2>"Fill it in for me"</h2>
                {budget()}
                {form.input(&FILL)}
                <div class="fields">
                    {filling.select(&FIRST, quarters.clone())}{filling.select(&LAST, quarters)}
                </div>
                {form.input(&TOTAL)}
                <button class="button quiet" name="step" value="fill">
                    "Preview the split"
                </button>
            </form>
        </div>
    };
    Ok(view)
}

/// The quarters that have ended are summed in one column, unless the address asks for them or an entry is in one.
fn cells(address: &Address, grid: &Grid, form: &Form, entries: &[CellEdit]) -> Result<Html> {
    let typed: HashMap<(usize, usize), &CellEdit> =
        entries.iter().map(|entry| ((entry.line, entry.quarter), entry)).collect();
    let named: HashSet<usize> = entries.iter().map(|entry| entry.line).collect();
    let lines: Vec<usize> =
        (0..grid.lines.len()).filter(|line| grid.lines[*line].is_listed || named.contains(line)).collect();
    let ended = grid.quarters.iter().take_while(|quarter| quarter.has_ended).count();
    let folded = if address.get(ENDED).is_some() || entries.iter().any(|entry| entry.quarter < ended) {
        0
    } else {
        ended
    };
    let quarters = || folded..grid.quarters.len();
    let earlier =
        |line: &usize| Amount::sum(grid.lines[*line].cells[..folded].iter().copied()).unwrap_or_default();
    let all_earlier = Amount::sum(lines.iter().map(earlier))?;
    let has_earlier = all_earlier != Amount::ZERO;
    let all_others = Amount::sum(lines.iter().map(|line| grid.lines[*line].other))?;
    let fixed = |is_shown: bool, label: &'static str, amount: Amount| {
        is_shown.then(|| {
            html! {
                <td class="number nil" data-label=label>
                    {amount.in_units()}
                </td>
            }
        })
    };
    let field = |line: usize, quarter: usize| {
        let text = typed
            .get(&(line, quarter))
            .map_or_else(|| budgets::cell_text(grid.lines[line].cells[quarter]), |entry| entry.typed.clone());
        (format!("c{line}-{quarter}"), text)
    };
    let has_others = lines.iter().any(|line| grid.lines[*line].other != Amount::ZERO);
    let cell = |line: usize, quarter: usize| {
        let ((id, text), [name, was_name], entry) =
            (field(line, quarter), field_names(grid, line, quarter), typed.get(&(line, quarter)));
        let fault = entry.and_then(|entry| entry.fault.as_deref());
        // Once the officer has been told of someone else's change, they may overrule it.
        let was =
            entry.filter(|_| fault.is_none()).map_or(grid.lines[line].cells[quarter], |entry| entry.was);
        let label = format!("{}, {}", grid.lines[line].name, grid.quarters[quarter].fiscal);
        html! {
            <td class="number" data-label=grid.quarters[quarter].fiscal.label()>
                <input
                    id=id.clone()
                    name=name
                    value=text
                    aria-label=label
                    inputmode="decimal"
                    autocomplete="off"
                    aria-invalid=fault.map(|_| "true")
                    aria-describedby=fault.map(|_| format!("{id}-fault"))
                />
                {(was != Amount::ZERO)
                    .then(|| html! { <input type="hidden" name=was_name value=was.exact() /> })}
                {fault
                    .map(|fault| {
                        html! {
                            <span class="error" id=format!("{id}-fault")>
                                {as_sentence(fault)}
                            </span>
                        }
                    })}
            </td>
        }
    };
    let row = |line: &usize| {
        let (own, fields): (_, Typed) =
            (&grid.lines[*line], quarters().map(|quarter| field(*line, quarter)).collect());
        html! {
            <tr>
                <th scope="row" class="text">
                    {own.name.clone()}
                    <span class="hint">{own.title.clone()}</span>
                </th>
                {fixed(has_earlier, EARLIER, earlier(line))}
                {quarters().map(|quarter| cell(*line, quarter)).collect::<Html>()}
                <td class="number" data-label="Total">
                    <Sum fields besides=earlier(line) />
                </td>
                {fixed(has_others, LONGER, own.other)}
            </tr>
        }
    };
    let column = |quarter: usize| lines.iter().map(|line| field(*line, quarter)).collect::<Typed>();
    let heading = |quarter: &budgets::GridQuarter| {
        html! {
            <th scope="col" class="number">
                {quarter
                    .fiscal
                    .label()
                    .split(' ')
                    .map(|word| {
                        html! {
                            <span class="unbroken">{word.to_owned()}</span>
                            " "
                        }
                    })
                    .collect::<Html>()}
                {quarter.has_ended.then(|| html! { <span class="hint">"ended"</span> })}
            </th>
        }
    };
    let planned =
        Amount::sum(lines.iter().flat_map(|line| grid.lines[*line].cells[folded..].iter().copied()))?;
    let budget = &grid.budget.allocation;
    let unfold = (folded > 0).then(|| {
        let page = address.clone().with(ENDED, Some(true)).to_string();
        html! {
            <p class="hint">
                <a href=page>"Show the quarters that have ended"</a>
            </p>
        }
    });
    let view = html! {
        <Totals
            fields=quarters().flat_map(column).collect()
            fixed=vec![("Unallocated now".into(), grid.free)]
            already=planned
            labels=["Your changes".into(), "Unallocated afterwards".into()]
            currency=budget.currency.clone()
        />
        <div class="scroller" role="region" tabindex="0" aria-label="The grid">
            <table class="editable labelled">
                <caption>{format!("Allocations by quarter, in {}", budget.currency)}</caption>
                <thead>
                    <tr>
                        <th scope="col">"Project or person"</th>
                        {has_earlier
                            .then(|| {
                                html! {
                                    <th scope="col" class="number">
                                        {EARLIER}
                                    </th>
                                }
                            })}
                        {grid.quarters[folded..].iter().map(heading).collect::<Html>()}
                        <th scope="col" class="number">
                            "Total"
                        </th>
                        {has_others
                            .then(|| {
                                html! {
                                    <th scope="col" class="number">
                                        {LONGER}
                                    </th>
                                }
                            })}
                    </tr>
                </thead>
                <tbody>{lines.iter().map(row).collect::<Html>()}</tbody>
                <tfoot>
                    <tr>
                        <th scope="row">"Total"</th>
                        {fixed(has_earlier, EARLIER, all_earlier)}
                        {quarters()
                            .map(|quarter| {
                                html! {
                                    <td class="number" data-label=grid.quarters[quarter].fiscal.label()>
                                        <Sum fields=column(quarter) besides=Amount::ZERO />
                                    </td>
                                }
                            })
                            .collect::<Html>()}
                        <td class="number" data-label="Grand total">
                            <Sum fields=quarters().flat_map(column).collect() besides=all_earlier />
                        </td>
                        {fixed(has_others, LONGER, all_others)}
                    </tr>
                </tfoot>
            </table>
        </div>
        <p class="hint">
            "The grid shows what was allocated, including anything that has since returned to the budget."
        </p>
        {unfold}
        <div class="filters">
            {form.input(&ENDING)}<button class="button" name="step" value="cells">
                "Preview the changes"
            </button>
        </div>
    };
    Ok(view)
}

pub(crate) fn preview(
    office: &Office<'_>,
    grid: &Grid,
    form: &Form,
    entries: &[CellEdit],
    outcome: &Outcome,
    warning: Option<String>,
) -> Result<Html> {
    let carried = |entry: &CellEdit| {
        let [name, was_name] = field_names(grid, entry.line, entry.quarter);
        html! {
            <input type="hidden" name=name value=entry.typed.clone() />
            <input type="hidden" name=was_name value=entry.was.exact() />
        }
    };
    let changed = outcome.table.as_ref().filter(|table| !table.rows.is_empty());
    let fresh = Form::new([
        (BUDGET.name, grid.budget.allocation.key.clone()),
        (ENDING.name, form.text(ENDING.name).to_owned()),
    ])?;
    let view = html! {
        <form class="card" method="post">
            <h2>
                {match changed {
                    Some(table) => {
                        format!(
                            "This would change {}.",
                            bursar_domain::counted(table.rows.len().try_into().unwrap_or_default(), "cell"),
                        )
                    }
                    None => "This would change nothing.".into(),
                }}
            </h2>
            {changed.map(|table| table::html_whole(office.visit, table))}
            {before_and_after(&outcome.balance_rows())}
            {warning.map(|warning| html! { <Notice>{warning}</Notice> })}
            {fresh.hidden(&[BUDGET.name])}
            {entries
                .iter()
                .filter(|entry| entry.typed != budgets::cell_text(entry.was))
                .map(carried)
                .collect::<Html>()}
            <div class="filters">{fresh.input(&ENDING)}</div>
            <p class="actions">
                {changed
                    .map(|_| {
                        html! {
                            <button class="button" name="step" value="confirm">
                                "Save the allocations"
                            </button>
                        }
                    })} <button class="button quiet" name="step" value="change">
                    "Go back and change"
                </button>
            </p>

        </form>
    };
    Ok(view)
}
