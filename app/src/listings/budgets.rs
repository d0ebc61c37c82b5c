//! Departments' budgets, statements and invoices.

use bursar_bank::{Error, billing, budgets, centres};

use super::{CURRENCY, Listing, listing};
use crate::deeds::budgets::BUDGET;
use crate::form::{Control, Field};

pub(super) static ALL: &[&Listing] = &[&BUDGETS, &TREE, &PARTS, &GRID, &CHARGES, &INVOICES, &INVOICE, &LOCKS];

pub static BUDGETS: Listing = Listing {
    summary: "What a department has received, passed on and has free",
    path: "/departments/{name}/budgets",
    columns: "key currency from through received passed_on spent free",
    filters: &[],
    run: listing!(ask, whole => budgets::budgets_table(ask.read, &ask.department().await?.account).await?),
};

pub static TREE: Listing = Listing {
    summary: "Where a budget has gone, at every depth",
    path: "/departments/{name}/tree",
    columns: "account from depth given spent returned left used_percent",
    filters: &[BUDGET],
    run: listing!(ask, whole => budgets::tree(ask.read, &ask.department().await?.account, ask.form.filled(BUDGET.name)).await?),
};

pub static PARTS: Listing = Listing {
    summary: "The parts of a budget that have not ended",
    path: "/departments/{name}/parts",
    columns: "key account amount left currency from through at_end",
    filters: &[BUDGET],
    run: listing!(ask, whole => budgets::parts_table(ask.read, &ask.department().await?.account, ask.form.filled(BUDGET.name)).await?),
};

pub static GRID: Listing = Listing {
    summary: "A budget by account, with one more key for each quarter",
    path: "/departments/{name}/grid",
    columns: "account title",
    filters: &[BUDGET],
    run: listing!(ask, whole => {
        let grid = budgets::grid(ask.read, ask.form.text("name"), ask.form.filled(BUDGET.name)).await?;
        grid.ok_or_else(|| Error::NotFound("the department has no budget".into()))?.table(ask.read)
    }),
};

pub(crate) const YEAR: Field =
    Field::new("year", "Fiscal year", Control::Text).hint("The year in which it ends.");

pub static CHARGES: Listing = Listing {
    summary: "A department's charges in a fiscal year",
    path: "/departments/{name}/statement",
    columns: "account q1 q2 q3 q4 adjustments total",
    filters: &[YEAR, CURRENCY],
    run: listing!(ask, whole => {
        let department = ask.department().await?;
        let year = billing::fiscal_year(ask.read, &department, ask.form.filled(YEAR.name))?;
        billing::fiscal_statement(ask.read, &department, year, &centres::currency(ask.read, ask.form.filled(CURRENCY.name)).await?).await?
    }),
};

pub static INVOICES: Listing = Listing {
    summary: "Invoices",
    path: "/invoices",
    columns: "invoice department cost_centre from through total currency issued_on",
    filters: &[Field::new("department", "Department", Control::Text)],
    run: listing!(ask, whole => billing::invoices(ask.read, ask.form.filled("department")).await?),
};

pub static INVOICE: Listing = Listing {
    summary: "An invoice's lines",
    path: "/invoices/{invoice}",
    columns: "invoice department cost_centre from through account description runs amount currency",
    filters: &[],
    run: listing!(ask, whole => billing::invoice(ask.read, ask.form.text("invoice")).await?.table(ask.read)?),
};

pub static LOCKS: Listing = Listing {
    summary: "How far the books are locked",
    path: "/locks",
    columns: "through locked_at",
    filters: &[],
    run: listing!(ask, whole => billing::locks_table(ask.read).await?),
};
