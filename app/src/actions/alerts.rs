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

pub(crate) const MONTHS: Field = Field::new("months", "Months", Control::Lines).hint(
    "Each line has a month and an amount in SU, like 2026-03 50k. A month with no amount is taken out \
        of the plan.",
);

pub static PLAN: Action = Action {
    label: "Save the plan",
    title: "The plan of {name}",
    about: "Enter what you expect to use in each month. Alerts then compare your use with this plan, instead \
        of with even spending. The months that you leave empty share the rest of the funds.",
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
            amount.map(str::parse).transpose().map_err(|cause| invalid!("{}: {cause}", month.in_words()))?,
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
const THROUGH: Field = Field::new("through", "Last day of the planned heavy use", Control::Day)
    .hint("Leave this empty to turn the alerts back on now.");

pub(crate) static PLANNED: Action = Action {
    label: "Save",
    title: "Pause alerts about fast spending in {name}",
    about: "Until the end of that day, nobody is emailed because the project spends faster or more slowly than the time \
        passes, or has many jobs waiting. Emails about funds that are low or used up are still sent.",
    done: "The pause of the alerts for {name} is saved.",
    endpoint: (Verb::Put, "/projects/{name}/planned-burst"),
    page: below_centre(PlannedBurstPath::PATH),
    fields: &[THROUGH],
    run: run!(planned),
    ..TUNES
};

async fn planned(context: ActionContext<'_>) -> Result<()> {
    alerts::mark_planned(context.write, &context.account().await?, context.form.given(&THROUGH)?).await
}

const POINTS: Field =
    Field::new("pace_margin", "Alert when % used exceeds % of time elapsed by", Control::Integer(0, 100))
        .hint(
            "In percentage points. With 10, an alert begins when over 60% is used after 50% of the time. \
        Leave this empty to use the department's or the centre's threshold.",
        );

pub static MARGIN: Action = Action {
    label: "Save the threshold",
    title: "Alert threshold of {name}",
    about: "Bursar sends an alert when the funds are being used faster than the time is passing. The \
        threshold says how much faster.",
    done: "The alert threshold of {name} is saved.",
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
    title: "Send yourself a test email",
    about: "The test is sent even while other email is paused. The next page shows whether the mail server \
        accepted it.",
    endpoint: (Verb::Post, "/test-mail"),
    page: "/admin/test-mail",
    run: run!(test_mail),
    ..DEFAULTS
};

async fn test_mail(ActionContext { write, portal, .. }: ActionContext<'_>) -> Result<Outcome> {
    let (Some(person), Some(_)) = (write.person(), &portal.mailer) else {
        return Err(Error::Conflict(
            "no mail server is set. Ask whoever runs this installation to set BURSAR_SMTP_URL".into(),
        ));
    };
    let id = outbox::send_test(write, emails::test(write.centre(), person)).await?.0;
    let notice =
        Some("The test is on its way. Reload this page to see whether the mail server accepted it.".into());
    Ok(Outcome {
        notice,
        next: Some(MailPath::new(&write.centre().slug, id).to_string()),
        id: Some(id.to_string()),
        ..Outcome::default()
    })
}
