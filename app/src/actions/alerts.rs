//! What changes when alerts come: a plan, a planned burst and a margin. And the test of mail.

use bursar_bank::reports::alerts::TuningRow;
use bursar_bank::workflows::{alerts, outbox, plans};
use bursar_bank::{Error, Result};
use bursar_domain::access::Permission;
use bursar_domain::{Amount, Invalid, Month, Share, invalid};

use super::{Action, ActionContext, DEFAULTS, OpensOn, Outcome, Requires, Verb, run, subject};
use crate::emails;
use crate::listings::alerts::TUNING;
use crate::routes::{MailPath, PlanPath, PlannedBurstPath, below_centre};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] = &[&PLAN, &PLANNED, &MARGIN, &TEST_MAIL];

pub(crate) const MONTHS: Field = Field::new("months", "Months", Control::Lines)
    .hint("Each is a month and an amount in SU, like 2026-03 50k. With no amount, it is no longer planned.");

pub static PLAN: Action = Action {
    label: "Save the plan",
    title: "The plan of {name}",
    about: "Pace is judged against the plan in place of an even pace. Months left empty share what remains of the funds.",
    endpoint: (Verb::Patch, "/projects/{name}/plan"),
    page: below_centre(PlanPath::PATH),
    fields: &[MONTHS],
    requires: Requires::To(Permission::Manage),
    opens: OpensOn::OwnPage,
    run: run!(plan),
    ..DEFAULTS
};

async fn plan(context: ActionContext<'_>) -> Result<()> {
    let read = |line: String| -> Result<(Month, Option<Amount>), Invalid> {
        let (month, amount) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
        let (month, amount): (Month, _) =
            (month.parse()?, Some(amount.trim()).filter(|amount| !amount.is_empty()));
        Ok((
            month,
            amount.map(str::parse).transpose().map_err(|cause| invalid!("{}: {cause}", month.label()))?,
        ))
    };
    let lines = context.form.lines::<String>(&MONTHS)?.into_iter().flatten();
    let months =
        lines.map(read).collect::<Result<_, _>>().map_err(|cause| Error::in_field(MONTHS.name, cause))?;
    plans::set_plan(context.write, &context.account().await?, months).await
}

const TUNES: Action = Action {
    requires: Requires::To(Permission::TuneAlerts),
    subject: subject!(TUNING, TuningRow { pace_margin, through }),
    ..DEFAULTS
};
const THROUGH: Field = Field::new("through", "Planned through", Control::Day)
    .hint("Leave it empty, and nothing is planned any more.");

pub(crate) static PLANNED: Action = Action {
    label: "Save",
    title: "A planned burst in {name}",
    about: "Until that day ends, nobody is mailed about its pace, its forecast or one member's spending. Funds \
            that run low are still told.",
    endpoint: (Verb::Put, "/projects/{name}/planned-burst"),
    page: below_centre(PlannedBurstPath::PATH),
    fields: &[THROUGH],
    run: run!(planned),
    ..TUNES
};

async fn planned(context: ActionContext<'_>) -> Result<()> {
    alerts::mark_planned(context.write, &context.account().await?, context.form.given(&THROUGH)?).await
}

const POINTS: Field = Field::new("pace_margin", "Pace margin", Control::Integer(0, 100))
    .hint("In points, from 0. Leave it empty for that of the department above, or else the centre's.");

pub static MARGIN: Action = Action {
    label: "Save the margin",
    title: "The pace margin of {name}",
    about: "The pace alert stands while the share of funds used is more than this far ahead of the share of time gone.",
    endpoint: (Verb::Put, "/projects/{name}/margin"),
    page: "/projects/{name}/margin",
    fields: &[POINTS],
    run: run!(margin),
    ..TUNES
};

async fn margin(context: ActionContext<'_>) -> Result<()> {
    alerts::set_margin(
        context.write,
        &context.account().await?,
        context.form.given(&POINTS)?.map(Share::from_percent),
    )
    .await
}

pub(crate) static TEST_MAIL: Action = Action {
    label: "Send the test",
    title: "Send yourself a test mail",
    about: "It goes even while mail is held. Its page then tells how it fared.",
    endpoint: (Verb::Post, "/test-mail"),
    page: "/admin/test-mail",
    run: run!(test_mail),
    ..DEFAULTS
};

async fn test_mail(ActionContext { write, portal, .. }: ActionContext<'_>) -> Result<Outcome> {
    let (Some(person), Some(_)) = (write.person(), &portal.mailer) else {
        return Err(Error::Conflict(
            "no mail server is set; the operator sets one with BURSAR_SMTP_URL".into(),
        ));
    };
    let id = outbox::send_test(write, emails::test(write.centre(), person)).await?.0;
    let notice = Some("The test is on its way. Load this page again to see how it fared.".into());
    Ok(Outcome {
        notice,
        next: Some(MailPath::new(&write.centre().slug, id).to_string()),
        id: Some(id.to_string()),
        ..Outcome::default()
    })
}
