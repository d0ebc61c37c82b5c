//! Prices, fund codes, recurring allocations, charges, invoices and the journal.

use bursar_bank::reports;
use bursar_bank::reports::billing::{
    AdjustmentRow, BillingSettingsRow, ChargeRow, DraftRow, FundCodeRow, InvoiceLineRow, JOURNAL_ROW,
    LockRow, PriceRow, ProjectBillingRow, ProposedCodesRow, ProposedProjectRow,
};
use bursar_bank::reports::funding::recurring::{self, OwnAmountRow, RecurringRow};
use bursar_bank::tables::InvoiceRow;
use bursar_bank::workflows::billing;

use super::{FROM, Listing, THROUGH, rows};
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Listing] = &[
    &RECURRING,
    &LATEST_RECURRING,
    &OWN_AMOUNTS,
    &PRICES,
    &BILLING_SETTINGS,
    &FUND_CODES,
    &PROJECT_BILLING,
    &PROPOSED_CODES,
    &PROPOSED_PROJECTS,
    &BILLABLE,
    &PROJECT_BILLABLE,
    &DRAFTS,
    &ADJUSTMENTS,
    &INVOICES,
    &INVOICE,
    &INVOICED,
    &JOURNAL,
    &LOCKS,
];

const PROJECT: Field = Field::new("account", "Project", Control::Text).menu("Any", Options::Projects);
const DEPARTMENT: Field = Field::new("department", "Department", Control::Text);
const MONTH: Field = Field::new("month", "Month", Control::Text).menu("This month", Options::Months);

pub(crate) static RECURRING: Listing = Listing {
    summary: "Recurring and starter allocations",
    path: "/recurring",
    filters: &[],
    rows: rows!(RecurringRow, cx => recurring::rules(cx.read).await?),
};

pub(crate) static LATEST_RECURRING: Listing = Listing {
    summary: "The latest amount of a recurring allocation",
    path: "/recurring/{key}",
    filters: &[],
    rows: rows!(RecurringRow, cx => recurring::latest(cx.read, cx.form.text("key")).await?),
};

pub(crate) static OWN_AMOUNTS: Listing = Listing {
    summary: "The projects that have their own amounts of a recurring allocation",
    path: "/own-amounts",
    filters: &[PROJECT],
    rows: rows!(OwnAmountRow, cx => recurring::own_amounts(cx.read, cx.form.filled(PROJECT.name)).await?),
};

pub(crate) static PRICES: Listing = Listing {
    summary: "Prices for pay-as-you-go",
    path: "/prices",
    filters: &[],
    rows: rows!(PriceRow, cx => reports::billing::prices(cx.read)?),
};

pub(crate) static BILLING_SETTINGS: Listing = Listing {
    summary: "The centre's billing settings",
    path: "/billing",
    filters: &[],
    rows: rows!(BillingSettingsRow, cx => reports::billing::settings(cx.read)?),
};

pub(crate) static FUND_CODES: Listing = Listing {
    summary: "Projects' fund codes",
    path: "/fund-codes",
    filters: &[PROJECT],
    rows: rows!(FundCodeRow, cx => reports::billing::fund_codes(cx.read, cx.form.filled(PROJECT.name)).await?),
};

pub(crate) static PROJECT_BILLING: Listing = Listing {
    summary: "How a project is billed today",
    path: "/projects/{name}/billing",
    filters: &[],
    rows: rows!(ProjectBillingRow, cx => reports::billing::project_terms(cx.read, &cx.account().await?)?),
};

pub(crate) static PROPOSED_CODES: Listing = Listing {
    summary: "Fund codes that await approval",
    path: "/proposed-fund-codes",
    filters: &[PROJECT, DEPARTMENT],
    rows: rows!(ProposedCodesRow, cx => reports::billing::proposed_codes(cx.read, cx.form.filled(PROJECT.name).or(cx.form.filled(DEPARTMENT.name))).await?),
};

pub(crate) static PROPOSED_PROJECTS: Listing = Listing {
    summary: "New projects that ask to join a department",
    path: "/proposed-projects",
    filters: &[DEPARTMENT],
    rows: rows!(ProposedProjectRow, cx => reports::billing::proposed_projects(cx.read, cx.form.filled(DEPARTMENT.name)).await?),
};

pub(crate) static BILLABLE: Listing = Listing {
    summary: "What is billable in a month, by project, fund code, item and price",
    path: "/charges",
    filters: &[MONTH],
    rows: rows!(ChargeRow, cx => reports::billing::charges(cx.read, cx.form.filled(MONTH.name), None).await?),
};

pub(crate) static PROJECT_BILLABLE: Listing = Listing {
    summary: "What one project is billed in a month",
    path: "/projects/{name}/charges",
    filters: &[MONTH],
    rows: rows!(ChargeRow, cx => reports::billing::charges(cx.read, cx.form.filled(MONTH.name), cx.form.filled("name")).await?),
};

pub(crate) static DRAFTS: Listing = Listing {
    summary: "The months that are ready to invoice",
    path: "/draft-invoices",
    filters: &[],
    rows: rows!(DraftRow, cx => reports::billing::drafts(cx.read).await?),
};

pub(crate) static ADJUSTMENTS: Listing = Listing {
    summary: "The adjustments that wait for their payers' next invoices",
    path: "/invoice-adjustments",
    filters: &[],
    rows: rows!(AdjustmentRow, cx => reports::billing::adjustments(cx.read).await?),
};

pub(crate) static INVOICED: Listing = Listing {
    summary: "A project's own lines of all invoices and credit notes",
    path: "/projects/{name}/invoiced",
    filters: &[],
    rows: rows!(InvoiceLineRow, cx => reports::billing::invoiced_to_project(cx.read, &cx.account().await?).await?),
};

pub(crate) static JOURNAL: Listing = Listing {
    summary: "The journal of the invoices and credit notes that were issued on some days",
    path: "/journal",
    filters: &[Field { label: "Issued from", ..FROM }, Field { label: "Issued through", ..THROUGH }],
    rows: rows!(dynamic JOURNAL_ROW, cx => reports::billing::journal(cx.read, cx.form.filled(FROM.name), cx.form.filled(THROUGH.name)).await?),
};

pub(crate) static INVOICES: Listing = Listing {
    summary: "Invoices and credit notes",
    path: "/invoices",
    filters: &[DEPARTMENT],
    rows: rows!(InvoiceRow, cx => reports::billing::invoices(cx.read, cx.form.filled("department")).await?),
};

pub(crate) static INVOICE: Listing = Listing {
    summary: "An invoice's lines",
    path: "/invoices/{invoice}",
    filters: &[],
    rows: rows!(InvoiceLineRow, cx => {
        reports::billing::invoice_lines(cx.read, &billing::invoice(cx.read, cx.form.text("invoice")).await?)?
    }),
};

pub(crate) static LOCKS: Listing = Listing {
    summary: "How far the books are locked",
    path: "/locks",
    filters: &[],
    rows: rows!(LockRow, cx => reports::billing::locks(cx.read).await?),
};
