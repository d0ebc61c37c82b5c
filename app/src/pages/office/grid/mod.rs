//! The budget grid. Its cells are typed, pasted, uploaded or filled in, and are always previewed before they
//! are saved.

mod view;

use axum::response::{IntoResponse, Redirect, Response};
use bursar_bank::books::ledger;
use bursar_bank::tables::sheet::{MAX_BYTES, Sheet};
use bursar_bank::workflows::budgets::{self, CellEdit, Grid, ParsedSheet};
use bursar_bank::workflows::preview;
use bursar_bank::{Error, Read, Result};
use bursar_domain::Amount;

use super::{Office, OfficeName, department};
use crate::actions::budgets::{self as actions, GRID, SHEET};
use crate::listings::BUDGET;
use crate::portal::visit::Visit;
use crate::routes::{Address, OfficePage};
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::form::{Form, SHEET_FILE, Upload};
use crate::ui::html::html;
use crate::ui::table;

const TAB: &str = "Budget grid";

/// Returns the names of a cell's two fields: what is typed in it, and what it held when the page was made.
fn field_names(grid: &Grid, line: usize, quarter: usize) -> [String; 2] {
    ["cell", "was"].map(|kind| format!("{kind} {} {}", grid.quarters[quarter].fiscal, grid.lines[line].name))
}

pub(crate) async fn show(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let Some(grid) = budgets::grid(&read, &office.account.name, office.path.filled(BUDGET.name)).await?
    else {
        let body = html! {
            <Empty heading="This department has no budget yet">
                <p>"Once the department has a budget, you divide it here by project and quarter."</p>
            </Empty>
        };
        return Ok(office.render(TAB, None, body));
    };
    if let Some(file) = table::download(&visit, &office.account.name, &[("grid", Some(&grid.table(&read)))])?
    {
        return Ok(file);
    }
    Ok(page(&office, &read, &grid, &Form::default(), &[]).await?)
}

async fn page(
    office: &Office<'_>,
    read: &Read,
    grid: &Grid,
    form: &Form,
    entries: &[CellEdit],
) -> Result<Response> {
    let picker = department::picker(
        office,
        &budgets::budgets(read, &office.account).await?,
        &grid.budget.allocation.key,
    );
    let body = match office.may_decide && !grid.has_ended(read) {
        true => view::editor(office, grid, form, entries)?,
        false => {
            html! { <section class="card">{table::html(office.visit, "grid", &grid.table(read))}</section> }
        }
    };
    Ok((form.status(), office.render(TAB, picker, body)).into_response())
}

pub(crate) async fn submit(
    named: OfficeName,
    visit: Visit,
    Upload { mut form, files }: Upload<{ MAX_BYTES }>,
) -> PageResult {
    let mut write = visit.write().await?;
    let office = Office::find(&visit, &write, &named).await?;
    if !GRID.is_open_to(&write, &office.path).await? {
        return Err(Error::no_such_page().into());
    }
    let grid = budgets::grid(&write, &office.account.name, form.filled(BUDGET.name))
        .await?
        .ok_or_else(Error::no_such_page)?;
    let afresh = Redirect::to(
        &Address::at(office.page(OfficePage::Grid))
            .with(BUDGET.name, Some(&grid.budget.allocation.key))
            .to_string(),
    );
    let step = form.text("step").to_owned();
    if step == "confirm" && !form.is_first_submission(&write, &[]).await? {
        return Ok(afresh.into_response());
    }
    form.check(GRID.fields, false);
    let reading = match step.as_str() {
        "sheet" | "fill" if form.is_valid() => propose(&write, &grid, &form, files).await,
        _ => Ok(ParsedSheet { entries: typed_cells(&grid, &form), faults: Vec::new(), warning: None }),
    };
    let (mut entries, mut outcome) = (Vec::new(), None);
    if let Some(reading) = form.accept(reading)? {
        entries = reading.entries;
        reading.faults.into_iter().for_each(|fault| form.refuse(Some(SHEET.name), fault));
        if form.is_valid() && step != "change" {
            ledger::watch(&write).await?;
            let result = actions::apply(&mut write, &grid, &mut entries, &form).await;
            if let Some(mut applied) = form.accept_typed(result)? {
                applied.balances = preview::effects(&write).await?;
                outcome = Some((applied, reading.warning));
            }
        }
    }
    match outcome {
        None => {
            drop(write);
            Ok(page(&office, &visit.read().await?, &grid, &form, &entries).await?)
        }
        Some((outcome, _)) if step == "confirm" => {
            visit.portal.commit(write).await?;
            let count = outcome.table.map_or(0, |table| table.rows.len()).try_into().unwrap_or_default();
            visit
                .leave_notice(format!(
                    "The allocations are saved: {} of the grid changed.",
                    bursar_domain::counted(count, "cell")
                ))
                .await?;
            Ok(afresh.into_response())
        }
        Some((outcome, warning)) => {
            Ok(office.render(TAB, None, view::preview(&office, &grid, &form, &entries, &outcome, warning)?))
        }
    }
}

async fn propose(
    read: &Read,
    grid: &Grid,
    form: &Form,
    files: Vec<(String, Vec<u8>)>,
) -> Result<ParsedSheet> {
    let sheet = match (form.sheet(&SHEET)?, files.first()) {
        (Some(_), Some(_)) => {
            return Err(Error::in_field(SHEET_FILE.name, "either paste a sheet or upload one, not both"));
        }
        (None, Some((_, bytes))) => {
            Some(Sheet::from_file(bytes).map_err(|cause| Error::in_field(SHEET_FILE.name, cause))?)
        }
        (pasted, None) => pasted,
    };
    actions::proposal(read, grid, form, sheet)
        .await
        .map_err(|error| if files.is_empty() { error } else { error.about_field(SHEET_FILE.name) })
}

fn typed_cells(grid: &Grid, form: &Form) -> Vec<CellEdit> {
    let cells =
        (0..grid.lines.len()).flat_map(|line| (0..grid.quarters.len()).map(move |quarter| (line, quarter)));
    let entry = |(line, quarter)| {
        let [cell, was] = field_names(grid, line, quarter);
        let was = form.text(&was).parse().unwrap_or(Amount::ZERO);
        Some(CellEdit { was, ..grid.entry(line, quarter, form.sent(&cell)?.to_owned()) })
    };
    cells.filter_map(entry).collect()
}
