//! A project's research grants, and the research office's list of awards.

use bursar_bank::Result;
use bursar_bank::directory::outcomes::usual_money;
use bursar_bank::reports::outcomes::ResearchGrantRow;
use bursar_bank::tables::Row;
use bursar_bank::tables::sheet::Sheet;
use bursar_bank::workflows::outcomes::award_list::{self, AwardLineRow};
use bursar_bank::workflows::outcomes::grants::{self, Meant};
use bursar_domain::outcomes::Award;
use bursar_domain::{counted, grouped, signed};

use super::outcomes::BY_A_MANAGER;
use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Verb, run, subject};
use crate::listings::outcomes::GRANTS;
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] = &[&ADD, &EDIT, &REMOVE, &LOAD_LIST];

const TITLE: Field = Field::new("title", "Title", Control::Text).required();
const FUNDER: Field = Field::new("funder", "Funder", Control::Text);
const NUMBER: Field = Field::new("number", "Award number", Control::Text)
    .hint("With the funder's own number, a grant that several projects list counts once.");
const INVESTIGATOR: Field = Field::new("investigator", "The grant's PI", Control::Text);
const FROM: Field = Field::new("from", "First day", Control::Day).required();
const THROUGH: Field = Field::new("through", "Last day", Control::Day).required();
const AMOUNT: Field = Field::new("amount", "Total awarded", Control::Amount)
    .hint("For all of the grant's years, like 450,000.")
    .required();
const CURRENCY: Field = Field::new("currency", "Currency", Control::Text).hint(
    "A code like EUR. If you leave this empty, it is the currency of the centre's invoices, or else USD.",
);
const DIRECT: Field =
    Field::new("direct_costs", "Direct costs", Control::Amount).hint("You can leave this empty.");
const CREDIT: Field = Field::new("credit_percent", "The project's credit for it, in %", Control::Number)
    .hint("You can leave this empty.");

pub(crate) static ADD: Action = Action {
    label: "Add the grant",
    title: "Add a research grant to {name}",
    about: "This is money that a funder has awarded for the project's research. It does not pay for computing time.",
    done: "The grant is listed.",
    endpoint: (Verb::Post, "/projects/{name}/research-grants"),
    page: "/projects/{name}/research-grants/new",
    fields: &[TITLE, FUNDER, NUMBER, INVESTIGATOR, FROM, THROUGH, AMOUNT, CURRENCY, DIRECT, CREDIT],
    run: run!(save),
    ..BY_A_MANAGER
};

pub(crate) static EDIT: Action = Action {
    label: "Save the grant",
    title: "Edit a research grant of {name}",
    done: "The grant is saved.",
    endpoint: (Verb::Put, "/projects/{name}/research-grants/{grant}"),
    page: "/projects/{name}/research-grants/{grant}/edit",
    fields: ADD.fields,
    subject: subject!(
        GRANTS,
        ResearchGrantRow {
            grant,
            title,
            funder,
            number,
            investigator,
            from,
            through,
            amount,
            currency,
            direct_costs,
            credit_percent
        }
    ),
    run: run!(save),
    ..BY_A_MANAGER
};

async fn save(context: ActionContext<'_>) -> Result<Outcome> {
    let form = context.form;
    let award = Award {
        title: form.needed(&TITLE)?,
        funder: form.given(&FUNDER)?,
        number: form.given(&NUMBER)?,
        investigator: form.given(&INVESTIGATOR)?,
        from: form.needed(&FROM)?,
        through: form.needed(&THROUGH)?,
        amount: form.needed(&AMOUNT)?,
        currency: form.given(&CURRENCY)?.unwrap_or(usual_money(context.write).await?),
        direct_costs: form.given(&DIRECT)?,
        credit_percent: form.given(&CREDIT)?,
    };
    let id = grants::save(
        context.write,
        &context.account().await?,
        form.filled("grant").map_or(Meant::New, Meant::Stored),
        award,
    )
    .await?;
    Ok(Outcome { id: Some(id.to_string()), ..Outcome::default() })
}

pub(crate) static REMOVE: Action = Action {
    label: "Remove the grant",
    title: "Remove a research grant of {name}",
    done: "The grant is removed.",
    endpoint: (Verb::Delete, "/projects/{name}/research-grants/{grant}"),
    page: "/projects/{name}/research-grants/{grant}/remove",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    subject: subject!(GRANTS, ResearchGrantRow { grant }),
    run: run!(remove),
    ..BY_A_MANAGER
};

async fn remove(context: ActionContext<'_>) -> Result<()> {
    grants::remove(context.write, &context.account().await?, context.form.text("grant")).await
}

const AWARDS: Field = Field::new("awards", "The list of awards", Control::Sheet)
    .hint("Paste it with its headings. It needs PI, Title, Start, End and Amount, and may have Sponsor, Award number, Email, Username and Currency.")
    .required();
const ORDER: Field = Field::new(
    "date_order",
    "Order of the dates",
    Control::OneOf(&[
        ("", "Automatic"),
        ("month_first", "Month first, like 12/31/2026"),
        ("day_first", "Day first, like 31/12/2026"),
    ]),
);

pub(crate) static LOAD_LIST: Action = Action {
    label: "Add the awards",
    title: "Load the research office's list of awards",
    about: "Each award goes to the research projects of its PI, who is found by username, email address or name. \
        Lines about anyone else are left out. A later list corrects the awards that it has again.",
    endpoint: (Verb::Post, "/award-lists"),
    page: "/admin/outcomes/awards",
    fields: &[AWARDS, CURRENCY, ORDER],
    confirmation: Confirmation::Preview,
    outcome_rows: Some(AwardLineRow::TYPE),
    run: run!(load_list),
    ..DEFAULTS
};

async fn load_list(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let sheet = Sheet::from_text(form.as_typed(AWARDS.name))
        .map_err(|cause| bursar_bank::Error::in_field(AWARDS.name, cause))?;
    let report = award_list::load(write, &sheet, form.given(&CURRENCY)?, form.given(&ORDER)?).await?;
    let matched = report.rows.iter().filter(|row| row.pi.is_some()).count();
    let tally = format!(
        "Of the list's {}, {} matched to the centre's PIs.",
        counted(signed(report.rows.len()), "line"),
        grouped(matched) + if matched == 1 { " is" } else { " are" }
    );
    Ok(Outcome {
        table: Some(report.table()),
        warning: Some(tally.clone()),
        notice: Some(format!("The list is loaded. {tally}")),
        ..Outcome::default()
    })
}
