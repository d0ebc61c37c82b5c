//! What an officer does with a budget: its grid, and the parts that have been made.

use bursar_bank::budgets::{self, Entry, Grid, Reading};
use bursar_bank::funding;
use bursar_bank::sheet::Sheet;
use bursar_bank::{Error, Read, Result, Write};
use bursar_domain::access::Action;
use bursar_domain::{QuarterHeading, quoted};

use super::funding::{AMOUNT, AT_END};
use super::movements::REASON;
use super::{Care, Deed, Doing, Done, Needs, OpensOn, USUAL, Verb, run};
use crate::form::{Control, Field, Form};
use crate::listings;

pub(super) static ALL: &[&Deed] = &[&GRID, &TAKE_BACK, &MOVE, &SET_AT_END];

pub(crate) const BUDGET: Field =
    Field::new("budget", "Budget", Control::Text).hint("Its key. By default it is the one in force.");
pub(crate) const SHEET: Field = Field::new("sheet", "Paste from a spreadsheet", Control::Lines)
    .hint("A line for each project or person: its name, then an amount for each quarter. A header like Q1, Q2 says which. An empty cell changes nothing.");
const FILLS: [(&str, &str); 3] =
    [("evenly", "Split evenly"), ("by-use", "Split by last year's use"), ("last-year", "Copy last year")];
pub(crate) const FILL: Field = Field::new("fill", "How", Control::OneOf(&FILLS));
pub(crate) const FIRST: Field = Field::new("first_quarter", "From", Control::Text);
pub(crate) const LAST: Field = Field::new("last_quarter", "Through", Control::Text);
pub(crate) const TOTAL: Field =
    Field::new("total", "Amount to split", Control::Amount).hint("By default all there is.");
const ENDINGS: [(&str, &str); 4] = match AT_END.control {
    Control::OneOf(&[first, second, third]) => [("", "As before (a new cell returns)"), first, second, third],
    _ => panic!("a part has three ways to end"),
};
pub(crate) const ENDING: Field = Field {
    control: Control::OneOf(&ENDINGS),
    ..AT_END.hint("This holds for all that is in the cells that change.")
};

pub static GRID: Deed = Deed {
    label: "Make the parts",
    title: "Divide a budget of {name} by account and quarter",
    about: "Give a sheet, or say how to fill the grid. Each cell becomes what is given, and the others stay.",
    call: (Verb::Put, "/departments/{name}/grid"),
    page: "/departments/{name}/grid",
    fields: &[BUDGET, SHEET, FILL, FIRST, LAST, TOTAL, ENDING],
    care: Care::Reviewed,
    needs: Needs::To(Action::Subdivide),
    opens: OpensOn::OwnPage,
    run: run!(grid),
    ..USUAL
};

async fn grid(Doing { write, form, .. }: Doing<'_>) -> Result<Done> {
    let grid = budgets::grid(write, form.text("name"), form.filled(BUDGET.name)).await?;
    let grid = grid.ok_or_else(|| Error::Conflict("the department has no budget".into()))?;
    let Reading { mut entries, faults, warning } = proposal(write, &grid, form, form.sheet(&SHEET)?).await?;
    if let Some(fault) = faults.first() {
        return Err(Error::in_field(SHEET.name, fault));
    }
    Ok(Done { warning, ..apply(write, &grid, &mut entries, form).await? })
}

/// What a sheet says, or else what the form's way of filling comes to.
pub(crate) async fn proposal(read: &Read, grid: &Grid, form: &Form, sheet: Option<Sheet>) -> Result<Reading> {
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
        return Err(Error::in_field(LAST.name, "it is before the first quarter"));
    }
    let entries = budgets::fill(read, grid, how, quarters, form.given(&TOTAL)?).await?;
    Ok(Reading { entries, faults: Vec::new(), warning: None })
}

pub(crate) async fn apply(
    write: &mut Write,
    grid: &Grid,
    entries: &mut [Entry],
    form: &Form,
) -> Result<Done> {
    let table = budgets::apply(write, grid, entries, form.given(&ENDING)?).await?;
    Ok(Done { table: Some(table), ..Done::default() })
}

const OF_A_PART: Deed = Deed { care: Care::Once, needs: Needs::OfficeOfPart, ..USUAL };
const SOME: Field = Field::new("amount", "Amount", Control::Amount)
    .hint("Leave it empty for all that is neither spent nor held.");

pub static TAKE_BACK: Deed = Deed {
    label: "Take it back",
    title: "Take back from {key}",
    about: "It returns to the budget, and can be passed on again.",
    call: (Verb::Post, "/allocations/{key}/returns"),
    page: "/parts/{key}/take-back",
    fields: &[SOME, REASON],
    run: run!(take_back),
    ..OF_A_PART
};

async fn take_back(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
    let (_, part) = funding::find(write, form.text("key")).await?;
    budgets::take_back(write, &part.key, form.given(&SOME)?, form.needed(&REASON)?).await
}

const TO: Field = Field::new("to", "Receiving account", Control::Name)
    .hint("From a part in force, it needs one in force too.")
    .required();

pub static MOVE: Deed = Deed {
    label: "Move it",
    title: "Move funds from {key}",
    about: "Only what is neither spent nor held can leave.",
    call: (Verb::Post, "/allocations/{key}/moves"),
    page: "/parts/{key}/move",
    fields: &[TO, AMOUNT, REASON],
    run: run!(move_it),
    ..OF_A_PART
};

async fn move_it(doing: Doing<'_>) -> Result<()> {
    let (write, form) = (&*doing.write, doing.form);
    let (_, part) = funding::find(write, form.text("key")).await?;
    let to = doing.account_in(&TO).await?.ok_or_else(Error::no_such_page)?;
    budgets::move_part(write, &part.key, &to, form.needed(&AMOUNT)?, form.needed(&REASON)?).await
}

pub static SET_AT_END: Deed = Deed {
    label: "Save",
    title: "When {key} ends",
    about: "What is to roll over returns to the budget if the account has no next part.",
    call: (Verb::Put, "/allocations/{key}/at-end"),
    page: "/parts/{key}/at-end",
    fields: &[AT_END.required()],
    care: Care::Reviewed,
    subject: Some(&listings::ALLOCATIONS),
    run: run!(set_at_end),
    ..OF_A_PART
};

async fn set_at_end(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
    budgets::set_at_end(write, form.text("key"), form.needed(&AT_END)?).await
}
