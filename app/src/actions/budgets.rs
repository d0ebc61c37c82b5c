//! What an officer does with a budget: its grid, and the parts that have been made.

use bursar_bank::books::allocations;
use bursar_bank::directory::departments;
use bursar_bank::reports::funding::AllocationRow;
use bursar_bank::tables::Row;
use bursar_bank::tables::sheet::Sheet;
use bursar_bank::workflows::budgets::{self, CellEdit, Grid, GridChangeRow, NextYearRow, ParsedSheet};
use bursar_bank::{Error, Read, Result, Write, reports};
use bursar_domain::access::Permission;
use bursar_domain::{QuarterHeading, quoted};

use super::funding::{AMOUNT, AT_END};
use super::movements::REASON;
use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Requires, Verb, run, subject};
use crate::listings::{self, BUDGET};
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&GRID, &OPEN_YEAR, &TAKE_BACK, &MOVE, &SET_AT_END];

pub(crate) const SHEET: Field = Field::new("sheet", "Paste from a spreadsheet", Control::Lines).hint(
    "Give each project or person a line: the name, then an amount for each quarter. A header row like \
        Q1, Q2 says which quarters. An empty cell changes nothing.",
);
const FILLS: [(&str, &str); 3] =
    [("evenly", "Split evenly"), ("by-use", "Split by last year's use"), ("last-year", "Copy last year")];
pub(crate) const FILL: Field = Field::new("fill", "How to split it", Control::OneOf(&FILLS));
pub(crate) const FIRST: Field = Field::new("first_quarter", "First quarter", Control::Text);
pub(crate) const LAST: Field = Field::new("last_quarter", "Last quarter", Control::Text);
pub(crate) const TOTAL: Field = Field::new("total", "Amount to split", Control::Amount)
    .hint("Leave this empty to split all that is unallocated.");
const ENDINGS: [(&str, &str); 4] = match AT_END.control {
    Control::OneOf(&[first, second, third]) => {
        [("", "As before; new allocations return it to the budget"), first, second, third]
    }
    _ => panic!("a part has three ways to end"),
};
pub(crate) const ENDING: Field =
    Field { control: Control::OneOf(&ENDINGS), ..AT_END.hint("This applies to the cells that you change.") };

pub static GRID: Action = Action {
    label: "Save the allocations",
    title: "Divide a budget of {name} by account and quarter",
    about: "Give a sheet, or say how to fill the grid. Each cell that you give is set to that amount, and \
        the other cells stay as they are.",
    endpoint: (Verb::Put, "/departments/{name}/grid"),
    page: "/departments/{name}/grid",
    fields: &[BUDGET, SHEET, FILL, FIRST, LAST, TOTAL, ENDING],
    confirmation: Confirmation::Preview,
    requires: Requires::To(Permission::Subdivide),
    opens: OpensOn::OwnPage,
    outcome_rows: Some(GridChangeRow::TYPE),
    run: run!(grid),
    ..DEFAULTS
};

async fn grid(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let grid = budgets::grid(write, form.text("name"), form.filled(BUDGET.name)).await?;
    let grid = grid.ok_or_else(|| Error::Conflict("the department has no budget".into()))?;
    let ParsedSheet { mut entries, faults, warning } =
        proposal(write, &grid, form, form.sheet(&SHEET)?).await?;
    if let Some(fault) = faults.first() {
        return Err(Error::in_field(SHEET.name, fault));
    }
    Ok(Outcome { warning, ..apply(write, &grid, &mut entries, form).await? })
}

/// Returns the cells that a sheet gives or, with no sheet, those that the chosen way of filling gives.
pub(crate) async fn proposal(
    read: &Read,
    grid: &Grid,
    form: &Form,
    sheet: Option<Sheet>,
) -> Result<ParsedSheet> {
    let how = match (sheet, form.given(&FILL)?) {
        (Some(sheet), None) => {
            return budgets::read_sheet(grid, &sheet).map_err(|cause| Error::in_field(SHEET.name, cause));
        }
        (None, Some(how)) => how,
        (None, None) => return Err(Error::in_field(SHEET.name, "paste or upload a sheet")),
        _ => return Err(Error::in_field(FILL.name, "give either a sheet or a way to fill the grid")),
    };
    let quarter = |field: &Field, usual: usize| {
        let Some(text) = form.filled(field.name) else { return Ok(usual) };
        let found = QuarterHeading::read(text)
            .and_then(|heading| grid.quarters.iter().position(|each| heading.means(each.fiscal)));
        found.ok_or_else(|| {
            Error::in_field(field.name, format!("{} is no quarter of this budget", quoted(text)))
        })
    };
    let current = grid.quarters.iter().position(|quarter| !quarter.has_ended).unwrap_or(0);
    let quarters = quarter(&FIRST, current)?..=quarter(&LAST, grid.quarters.len() - 1)?;
    if quarters.is_empty() {
        return Err(Error::in_field(LAST.name, "the last quarter cannot be before the first"));
    }
    let entries = budgets::fill(read, grid, how, quarters, form.given(&TOTAL)?).await?;
    Ok(ParsedSheet { entries, faults: Vec::new(), warning: None })
}

pub(crate) async fn apply(
    write: &mut Write,
    grid: &Grid,
    entries: &mut [CellEdit],
    form: &Form,
) -> Result<Outcome> {
    let report = budgets::apply(write, grid, entries, form.given(&ENDING)?).await?;
    Ok(Outcome { table: Some(report.table()), ..Outcome::default() })
}

const NEW_YEAR: Field = Field::new("year", "Fiscal year to open", Control::Text)
    .hint("Like 2028 or FY28, after the year in which it ends. If you leave this empty, it is the next one.");
const PERCENT: Field =
    Field::new("percent", "Amounts, in % of the year before", Control::Integer(1, 1_000)).initially("100");

pub(crate) static OPEN_YEAR: Action = Action {
    label: "Open the year",
    title: "Open a new fiscal year for {name}",
    about: "This repeats the budgets of the year before, and the allocations from them, for this \
        department and all below it. Closed projects, and those that have funds for the new \
        year already, are left out.",
    done: "The new year of {name} is open. You can change its allocations in the budget grid.",
    endpoint: (Verb::Post, "/departments/{name}/years"),
    page: "/departments/{name}/new-year",
    fields: &[NEW_YEAR, PERCENT],
    confirmation: Confirmation::Preview,
    requires: Requires::To(Permission::Subdivide),
    outcome_rows: Some(NextYearRow::TYPE),
    run: run!(open_year),
    ..DEFAULTS
};

async fn open_year(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let department = departments::open(write, form.text("name")).await?;
    let next = (reports::billing::fiscal_year(write, &department, None)?.number() + 1).to_string();
    let year = reports::billing::fiscal_year(write, &department, form.filled(NEW_YEAR.name).or(Some(&next)))?;
    let report = budgets::open_year(write, &department, year, form.given(&PERCENT)?.unwrap_or(100)).await?;
    Ok(Outcome { table: Some(report.table()), ..Outcome::default() })
}

const OF_A_PART: Action =
    Action { confirmation: Confirmation::PreviewAndKey, requires: Requires::OfficeOfPart, ..DEFAULTS };
const SOME: Field = Field::new("amount", "Amount", Control::Amount)
    .hint("Leave this empty to take back everything that is not used or reserved.");

pub(crate) static TAKE_BACK: Action = Action {
    label: "Take the funds back",
    title: "Take funds back from {key}",
    about: "The funds return to the budget, and you can allocate them again.",
    done: "The funds from {key} are back in the budget.",
    endpoint: (Verb::Post, "/allocations/{key}/returns"),
    page: "/parts/{key}/take-back",
    fields: &[SOME, REASON],
    run: run!(take_back),
    ..OF_A_PART
};

async fn take_back(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    let (_, part) = allocations::find(write, form.text("key")).await?;
    budgets::take_back(write, &part.key, form.given(&SOME)?, form.needed(&REASON)?).await
}

const TO: Field = Field::new("to", "Receiving account", Control::Name)
    .menu("Choose an account", Options::AnyAccounts)
    .hint(
        "If you move funds from a current allocation, the receiving account needs a current allocation \
        from this budget too.",
    )
    .required();

pub(crate) static MOVE: Action = Action {
    label: "Move the funds",
    title: "Move funds from {key}",
    about: "You can take out only funds that are not used or reserved.",
    done: "The funds have been moved from {key} to {to}.",
    endpoint: (Verb::Post, "/allocations/{key}/moves"),
    page: "/parts/{key}/move",
    fields: &[TO, AMOUNT, REASON],
    run: run!(move_it),
    ..OF_A_PART
};

async fn move_it(context: ActionContext<'_>) -> Result<()> {
    let (write, form) = (&*context.write, context.form);
    let (_, part) = allocations::find(write, form.text("key")).await?;
    let to = context.account_in(&TO).await?.ok_or_else(Error::no_such_page)?;
    budgets::move_part(write, &part.key, &to, form.needed(&AMOUNT)?, form.needed(&REASON)?).await
}

pub(crate) static SET_AT_END: Action = Action {
    label: "Save",
    title: "What happens when {key} ends",
    about: "If you choose to roll over and the account has no next allocation, the unused funds return to \
        the budget.",
    done: "What happens at the end of {key} is saved.",
    endpoint: (Verb::Put, "/allocations/{key}/at-end"),
    page: "/parts/{key}/at-end",
    fields: &[AT_END.required()],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::ALLOCATIONS, AllocationRow { key, at_end }),
    run: run!(set_at_end),
    ..OF_A_PART
};

async fn set_at_end(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    budgets::set_at_end(write, form.text("key"), form.needed(&AT_END)?).await
}
