//! Issuing and cancelling invoices, and locking the books.

use bursar_bank::reports::billing::InvoiceLineRow;
use bursar_bank::tables::{InvoiceRow, Row};
use bursar_bank::workflows::billing;
use bursar_bank::workflows::billing::Issued;
use bursar_bank::{Result, keys, reports};
use bursar_domain::counted;

use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Verb, run};
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Action] = &[&ISSUE, &CANCEL, &LOCK];

const PERIOD: Field = Field::new("period", "Month or quarter", Control::Text)
    .menu("Choose one", Options::EndedPeriods)
    .hint(
        "Quarters follow each department's fiscal year. FY marks the quarters of a fiscal year that does not begin in January.",
    )
    .required();
const CURRENCY: Field = Field::new("currency", "Currency", Control::Lookup(Options::Money)).required();
const DEPARTMENT: Field = Field::new("department", "Only for this department or project", Control::Name)
    .menu("All that have charges", Options::Payers);

pub static ISSUE: Action = Action {
    label: "Issue the invoices",
    title: "Issue invoices",
    about: "Each department gets an invoice for its projects, and a project with no department gets its own. Budget officers and PIs are told by email. An invoice never changes once it is issued. Later charges or refunds for the same period appear \
        as adjustments on the next invoice.",
    endpoint: (Verb::Post, "/invoices"),
    page: "/admin/new-invoices",
    fields: &[PERIOD, CURRENCY, DEPARTMENT],
    keys: &["period", "currency"],
    opens: OpensOn::PreviewIfKeyed,
    confirmation: Confirmation::Preview,
    outcome_rows: Some(InvoiceRow::TYPE),
    run: run!(issue),
    ..DEFAULTS
};

async fn issue(context: ActionContext<'_>) -> Result<Outcome> {
    let (emails, currency, ActionContext { write, form, .. }) =
        (context.billing_emails(), context.currency().await?, context);
    let Issued { invoices, mut report, omissions } =
        billing::issue(write, form.filled(DEPARTMENT.name), form.text(PERIOD.name), &currency, &emails)
            .await?;
    keys!(InvoiceRow: cancels, cancelled_by).iter().for_each(|key| report.omit(key));
    let (table, mut lines) = (report.table(), reports::billing::lines_of_all(write, &invoices).table());
    let idle = keys!(InvoiceLineRow: department, cost_centre, from, through, description, runs, currency);
    idle.iter().for_each(|key| lines.remove_column(key));
    lines.remove_blank_columns();
    Ok(Outcome {
        warning: (!omissions.is_empty())
            .then(|| format!("Some charges are on none of these invoices: {}.", omissions.join("; "))),
        table: Some(table),
        charges: Some(lines),
        notice: Some(format!(
            "You have issued {}.",
            counted(invoices.len().try_into().unwrap_or_default(), "invoice")
        )),
        ..Outcome::default()
    })
}

const WHY: Field =
    Field::new("reason", "Reason", Control::Line).hint("This is printed on the credit note.").required();

pub(crate) static CANCEL: Action = Action {
    label: "Issue the credit note",
    title: "Cancel invoice {invoice}",
    about: "A credit note cancels the whole invoice. Its charges are then due again, so you can \
        correct them and issue a new invoice for the same period.",
    done: "Invoice {invoice} is cancelled. Its charges are among the drafts again.",
    endpoint: (Verb::Post, "/invoices/{invoice}/credit-note"),
    page: "/invoices/{invoice}/cancel",
    fields: &[WHY],
    confirmation: Confirmation::Preview,
    run: run!(cancel),
    ..DEFAULTS
};

async fn cancel(context: ActionContext<'_>) -> Result<Outcome> {
    let note = billing::cancel(
        context.write,
        context.form.text("invoice"),
        &context.form.needed(&WHY)?,
        &context.billing_emails(),
    )
    .await?;
    Ok(Outcome { id: Some(note.number.to_string()), ..Outcome::default() })
}

const THROUGH: Field = Field::new("through", "Last day to lock", Control::Day)
    .menu("Choose a day", Options::MonthEnds)
    .hint("The last day of a month that has ended.")
    .required();

pub static LOCK: Action = Action {
    label: "Lock the books",
    title: "Lock the books",
    about: "Locking cannot be undone. Statements up to that day will never change. A later correction to \
        that time appears in the current period, as a prior-period adjustment. Issue the invoices first.",
    done: "The books are locked up to and including {through}.",
    endpoint: (Verb::Post, "/locks"),
    page: "/admin/lock",
    fields: &[THROUGH],
    confirmation: Confirmation::Preview,
    run: run!(lock),
    ..DEFAULTS
};

async fn lock(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    billing::lock(write, form.needed(&THROUGH)?).await
}
