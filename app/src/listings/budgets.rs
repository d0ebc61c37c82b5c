//! Departments' budgets and statements.

use bursar_bank::directory::currencies;
use bursar_bank::reports::billing::FiscalChargesRow;
use bursar_bank::reports::budgets::{BudgetHolderRow, BudgetRow, PartRow};
use bursar_bank::workflows::budgets;
use bursar_bank::{Error, reports};

use super::{CURRENCY, Listing, rows};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Listing] = &[&BUDGETS, &TREE, &PARTS, &GRID, &CHARGES];

pub(crate) const BUDGET: Field = Field::new("budget", "Budget", Control::Text)
    .hint("The budget's key. The default is the current budget.");

pub(crate) static BUDGETS: Listing = Listing {
    summary: "What a department has received, has allocated and has left to allocate",
    path: "/departments/{name}/budgets",
    filters: &[],
    rows: rows!(BudgetRow, cx => reports::budgets::list(cx.read, &cx.department().await?.account).await?),
};

pub(crate) static TREE: Listing = Listing {
    summary: "Where a budget has gone, at every depth",
    path: "/departments/{name}/tree",
    filters: &[BUDGET],
    rows: rows!(BudgetHolderRow, cx => {
        reports::budgets::tree(cx.read, &cx.department().await?.account, cx.form.filled(BUDGET.name)).await?
    }),
};

pub(crate) static PARTS: Listing = Listing {
    summary: "The current and future allocations from a budget",
    path: "/departments/{name}/parts",
    filters: &[BUDGET],
    rows: rows!(PartRow, cx => {
        reports::budgets::parts(cx.read, &cx.department().await?.account, cx.form.filled(BUDGET.name)).await?
    }),
};

pub(crate) static GRID: Listing = Listing {
    summary: "A budget by account, with one more key for each quarter",
    path: "/departments/{name}/grid",
    filters: &[BUDGET],
    rows: rows!(dynamic budgets::Grid::ROW, cx => {
        let grid = budgets::grid(cx.read, cx.form.text("name"), cx.form.filled(BUDGET.name)).await?;
        grid.ok_or_else(|| Error::NotFound("the department has no budget".into()))?.table(cx.read)
    }),
};

pub(crate) const YEAR: Field = Field::new("year", "Fiscal year", Control::Text)
    .hint("A fiscal year is named after the year in which it ends.");

pub(crate) static CHARGES: Listing = Listing {
    summary: "A department's charges in a fiscal year",
    path: "/departments/{name}/statement",
    filters: &[YEAR, CURRENCY],
    rows: rows!(FiscalChargesRow, cx => {
        let department = cx.department().await?;
        let year = reports::billing::fiscal_year(cx.read, &department, cx.form.filled(YEAR.name))?;
        reports::billing::fiscal_statement(
            cx.read, &department, year, &currencies::currency(cx.read, cx.form.filled(CURRENCY.name)).await?,
        ).await?
    }),
};
