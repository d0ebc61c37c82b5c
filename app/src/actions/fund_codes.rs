//! How one project is billed: its fund codes, monthly limit and price list, and an officer's approvals.

use bursar_bank::Result;
use bursar_bank::books::funding::Funder;
use bursar_bank::reports::billing::ProjectBillingRow;
use bursar_bank::workflows::{billing, projects};
use bursar_domain::Name;
use bursar_domain::access::Permission;

use super::subject::subject;
use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Requires, Verb, run};
use crate::listings;
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Action] = &[
    &ENTER,
    &STOP,
    &APPROVE,
    &DECLINE,
    &LIMIT,
    &REMOVE_LIMIT,
    &PRICE_LIST,
    &ACCEPT_PROJECT,
    &DECLINE_PROJECT,
];

const OWN: Action = Action {
    confirmation: Confirmation::Preview,
    requires: Requires::To(Permission::SetBilling),
    ..DEFAULTS
};
const OFFICERS: Action = Action {
    confirmation: Confirmation::Preview,
    requires: Requires::To(Permission::Subdivide),
    opens: OpensOn::Preview,
    ..DEFAULTS
};

const CODES: Field = Field::new("fund_codes", "Fund codes", Control::Lines)
    .hint("To split the bill, put each code on its own line with its share, like NSF-200 60%.")
    .required();
const FROM: Field = Field::new("from", "First day", Control::Day)
    .hint("Jobs that started before this day stay with the codes that they had.")
    .required();
const THROUGH: Field = Field::new("through", "Last day", Control::Day)
    .hint("Optional, such as the day on which the research grant ends. You get an email 30 days before it.");

pub static ENTER: Action = Action {
    label: "Save the fund codes",
    title: "Fund codes of {name}",
    about: "The project's allocations always pay first. With fund codes, jobs keep running when \
        those are used up, and the rest is billed to the codes.",
    done: "The fund codes of {name} are saved. They apply from {from}.",
    endpoint: (Verb::Put, "/projects/{name}/fund-codes"),
    page: "/projects/{name}/fund-codes",
    fields: &[CODES, FROM, THROUGH],
    subject: subject!(listings::PROJECT_BILLING, ProjectBillingRow { fund_codes, through }),
    run: run!(enter),
    ..OWN
};

async fn enter(context: ActionContext<'_>) -> Result<Outcome> {
    let (main, form) = (context.account().await?, context.form);
    let days = (form.needed(&FROM)?, form.given(&THROUGH)?);
    let is_approved =
        billing::enter_codes(context.write, &main, form.needed(&CODES)?, days, &context.billing_emails())
            .await?;
    let notice = (!is_approved).then(|| {
        "The fund codes are used once a budget officer has approved them. You will get an email then."
            .to_owned()
    });
    Ok(Outcome { warning: notice.clone(), notice, ..Outcome::default() })
}

const LAST_DAY: Field =
    Field::new("through", "Last day on which jobs may be billed", Control::Day).required();

pub(crate) static STOP: Action = Action {
    label: "Stop billing",
    title: "Stop billing {name}",
    about: "All of the project's fund codes end on this day. After it, jobs wait when the \
        allocations are used up. Whatever needs no fund code is still invoiced.",
    done: "The fund codes of {name} end on {through}.",
    endpoint: (Verb::Delete, "/projects/{name}/fund-codes"),
    page: "/projects/{name}/fund-codes/stop",
    fields: &[LAST_DAY],
    run: run!(stop),
    ..OWN
};

async fn stop(context: ActionContext<'_>) -> Result<()> {
    billing::stop_codes(context.write, &context.account().await?, context.form.needed(&LAST_DAY)?).await
}

pub(crate) static APPROVE: Action = Action {
    label: "Approve the fund codes",
    title: "Approve the fund codes of {name}",
    done: "The fund codes of {name} are approved, and its PI is told by email.",
    endpoint: (Verb::Post, "/projects/{name}/fund-codes/approve"),
    page: "/projects/{name}/fund-codes/approve",
    run: run!(|context| decide(context, true)),
    ..OFFICERS
};

const WHY: Field = Field::new("reason", "Reason", Control::Line).hint("Optional. The PI gets this by email.");

pub(crate) static DECLINE: Action = Action {
    label: "Decline the fund codes",
    title: "Decline the fund codes of {name}",
    done: "The fund codes of {name} are declined, and its PI is told by email.",
    endpoint: (Verb::Post, "/projects/{name}/fund-codes/decline"),
    page: "/projects/{name}/fund-codes/decline",
    fields: &[WHY],
    opens: OpensOn::Form,
    run: run!(|context| decide(context, false)),
    ..OFFICERS
};

async fn decide(context: ActionContext<'_>, is_approved: bool) -> Result<Outcome> {
    let decided = billing::decide_codes(
        context.write,
        &context.account().await?,
        is_approved,
        context.form.filled(WHY.name),
        &context.billing_emails(),
    )
    .await?;
    // The PI may enter other codes while the officer looks at the preview.
    Ok(Outcome { terms: Some(format!("{decided:?}")), ..Outcome::default() })
}

const MOST: Field = Field::new("monthly_limit", "Monthly limit", Control::Amount)
    .hint("In the money that the project is billed in.")
    .required();

pub static LIMIT: Action = Action {
    label: "Set the limit",
    title: "Monthly limit of {name}",
    about: "A job waits if it could take the month's bill past the limit. Running jobs count at \
        their time limits, and none is stopped.",
    done: "The monthly limit of {name} is saved.",
    endpoint: (Verb::Put, "/projects/{name}/monthly-limit"),
    page: "/projects/{name}/monthly-limit",
    fields: &[MOST],
    confirmation: Confirmation::None,
    subject: subject!(listings::PROJECT_BILLING, ProjectBillingRow { monthly_limit }),
    run: run!(limit),
    ..OWN
};

pub(crate) static REMOVE_LIMIT: Action = Action {
    label: "Remove the limit",
    title: "Remove the monthly limit of {name}",
    about: "The project's fund codes can then be billed any amount.",
    done: "The project {name} has no monthly limit now.",
    endpoint: (Verb::Delete, "/projects/{name}/monthly-limit"),
    page: "/projects/{name}/monthly-limit/remove",
    confirmation: Confirmation::None,
    run: run!(remove_limit),
    ..OWN
};

async fn limit(context: ActionContext<'_>) -> Result<()> {
    billing::set_monthly_limit(context.write, &context.account().await?, Some(context.form.needed(&MOST)?))
        .await
}

async fn remove_limit(context: ActionContext<'_>) -> Result<()> {
    billing::set_monthly_limit(context.write, &context.account().await?, None).await
}

const LIST: Field = Field::new("price_list", "Price list", Control::Lookup(Options::PriceLists))
    .hint("Where the list has no price, the standard one applies.");

pub(crate) static PRICE_LIST: Action = Action {
    label: "Save the price list",
    title: "Price list of {name}",
    done: "The price list of {name} is saved. It applies from {from}.",
    endpoint: (Verb::Put, "/projects/{name}/price-list"),
    page: "/projects/{name}/price-list",
    fields: &[LIST, FROM.hint("Jobs that started before this day keep their prices.")],
    requires: Requires::To(Permission::Fund),
    subject: subject!(listings::PROJECT_BILLING, ProjectBillingRow { price_list }),
    run: run!(price_list),
    ..OWN
};

async fn price_list(context: ActionContext<'_>) -> Result<()> {
    let (mut funder, list) = (Funder::new(context.write), context.form.given::<Name>(&LIST)?);
    funder.set_price_list(&context.account().await?, list.as_ref(), context.form.given(&FROM)?).await?;
    funder.finish("a price list was changed").await
}

pub(crate) static ACCEPT_PROJECT: Action = Action {
    label: "Accept the project",
    title: "Accept {project} into {name}",
    done: "The project {project} is now in {name}, which gets its invoices.",
    endpoint: (Verb::Post, "/departments/{name}/proposed-projects/{project}/accept"),
    page: "/departments/{name}/proposed-projects/{project}/accept",
    run: run!(|context| admit(context, true)),
    ..OFFICERS
};

pub(crate) static DECLINE_PROJECT: Action = Action {
    label: "Decline the project",
    title: "Keep {project} out of {name}",
    done: "The project {project} is not in {name}. Its PI is told by email.",
    endpoint: (Verb::Post, "/departments/{name}/proposed-projects/{project}/decline"),
    page: "/departments/{name}/proposed-projects/{project}/decline",
    run: run!(|context| admit(context, false)),
    ..OFFICERS
};

async fn admit(context: ActionContext<'_>, is_accepted: bool) -> Result<()> {
    let (emails, form) = (context.billing_emails(), context.form);
    projects::decide_department(context.write, form.text("name"), form.text("project"), is_accepted, &emails)
        .await
}
