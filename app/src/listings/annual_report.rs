//! The tables of the director's report.

use bursar_bank::reports::annual::{
    self, AnnualClusterRow, AnnualFigureRow, AnnualGrantRow, AnnualPublicationRow, AnnualUsageRow, GrowthRow,
    IncomeRow, NewGroupRow, ReportYear,
};
use bursar_bank::reports::stats::By;
use bursar_bank::{Read, Result};

use super::{Listing, rows};
use crate::ui::form::{Control, Field, Form};

pub(super) static ALL: &[&Listing] =
    &[&SUMMARY, &USAGE, &GROWTH, &NEW_GROUPS, &CLUSTERS, &INCOME, &PUBLICATIONS, &FUNDING];

pub(crate) const YEAR: Field =
    Field::new("year", "Year", Control::Text).hint("A fiscal year is named after the year in which it ends.");
pub(crate) const FIRST_MONTH: Field =
    Field::new("first_month", "The year begins in", Control::Integer(1, 12));
const BY: Field = Field::new(
    "by",
    "Group by",
    Control::OneOf(&[("college", "College"), ("department", "Department"), ("field", "Field of science")]),
);

pub(crate) async fn year(read: &Read, form: &Form) -> Result<ReportYear> {
    ReportYear::of(read, form.filled(YEAR.name), form.given(&FIRST_MONTH)?).await
}

static USAGE: Listing = Listing {
    summary: "A year's use by college, department or field of science",
    path: "/annual-report/usage",
    filters: &[YEAR, FIRST_MONTH, BY],
    rows: rows!(AnnualUsageRow, cx => annual::usage_by(cx.read, year(cx.read, cx.form).await?, cx.form.given(&BY)?.unwrap_or(By::College)).await?),
};

static SUMMARY: Listing = Listing {
    summary: "A year's main figures, by default those of the last year that has ended",
    path: "/annual-report",
    filters: &[YEAR, FIRST_MONTH],
    rows: rows!(AnnualFigureRow, cx => annual::summary(cx.read, year(cx.read, cx.form).await?).await?),
};

static GROWTH: Listing = Listing {
    summary: "The centre's use in a year and the four before it",
    path: "/annual-report/growth",
    filters: &[YEAR, FIRST_MONTH],
    rows: rows!(GrowthRow, cx => annual::growth(cx.read, year(cx.read, cx.form).await?).await?),
};

static NEW_GROUPS: Listing = Listing {
    summary: "The groups whose first job was in a year",
    path: "/annual-report/new-groups",
    filters: &[YEAR, FIRST_MONTH],
    rows: rows!(NewGroupRow, cx => annual::new_groups(cx.read, year(cx.read, cx.form).await?).await?),
};

static CLUSTERS: Listing = Listing {
    summary: "Each cluster's occupancy and waits in a year",
    path: "/annual-report/clusters",
    filters: &[YEAR, FIRST_MONTH],
    rows: rows!(AnnualClusterRow, cx => annual::clusters(cx.read, year(cx.read, cx.form).await?).await?),
};

static INCOME: Listing = Listing {
    summary: "What has been invoiced for a year's months",
    path: "/annual-report/income",
    filters: &[YEAR, FIRST_MONTH],
    rows: rows!(IncomeRow, cx => annual::income(cx.read, year(cx.read, cx.form).await?).await?),
};

static PUBLICATIONS: Listing = Listing {
    summary: "A year's publications, each once",
    path: "/annual-report/publications",
    filters: &[YEAR, FIRST_MONTH],
    rows: rows!(AnnualPublicationRow, cx => annual::publications(cx.read, year(cx.read, cx.form).await?).await?),
};

static FUNDING: Listing = Listing {
    summary: "The research grants of the PIs whose groups ran jobs in a year",
    path: "/annual-report/research-funding",
    filters: &[YEAR, FIRST_MONTH],
    rows: rows!(AnnualGrantRow, cx => annual::research_funding(cx.read, year(cx.read, cx.form).await?).await?),
};
