//! Asking for an advance reservation, deciding it, and cancelling it.

use bursar_bank::directory::clusters;
use bursar_bank::workflows::reservations::{self, ReservationRequest};
use bursar_bank::{Error, Result};
use bursar_domain::access::Permission;
use bursar_domain::{Run, counted, parse_count};

use super::scheduling::{END, START, period};
use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Requires, Verb, run};
use crate::routes::ReservationsPath;
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Action] = &[&ASK, &APPROVE, &DECLINE, &CANCEL, &CALL_OFF];

const ACCOUNT: Field = Field::new("account", "Account that pays", Control::Lookup(Options::Accounts));
const CLUSTER: Field = Field::new("cluster", "Cluster", Control::Lookup(Options::Clusters));
const CORES: Field = Field::new("cores", "Cores", Control::Integer(1, Run::MAX_PROCESSORS)).required();
const MORE: Field = Field::new("more", "Other clusters at the same time", Control::Text)
    .hint("Optional: each with its cores, like testbed 32, and commas between.");
const PURPOSE: Field = Field::new("purpose", "Purpose", Control::Line).required();

pub(crate) static ASK: Action = Action {
    label: "Ask for it",
    title: "Reserve cores for {name}",
    about: "You see the price next. It is held when an admin approves, and charged once, however much of the \
            time is used. Like any job, it follows the rates in force at its start.",
    endpoint: (Verb::Post, "/projects/{name}/reservations"),
    page: "/projects/{name}/reserve",
    fields: &[ACCOUNT, CLUSTER, CORES, MORE, START, END, PURPOSE],
    confirmation: Confirmation::PreviewAndKey,
    requires: Requires::To(Permission::Manage),
    run: run!(ask),
    ..DEFAULTS
};

async fn ask(context: ActionContext<'_>) -> Result<Outcome> {
    let (write, form) = (&*context.write, context.form);
    let first = clusters::choose(write, form.filled(CLUSTER.name))
        .await
        .map_err(|error| error.about_field(CLUSTER.name))?;
    let mut parts = vec![(first, form.needed(&CORES)?)];
    for item in form.items(&MORE).take(100) {
        let (name, cores) = item
            .rsplit_once([' ', '=', ':'])
            .ok_or_else(|| Error::in_field(MORE.name, "give a cluster and its cores, like testbed 32"))?;
        let cores =
            parse_count(cores, 1..=Run::MAX_PROCESSORS).map_err(|cause| Error::in_field(MORE.name, cause))?;
        parts.push((clusters::find(write, name).await.map_err(|error| error.about_field(MORE.name))?, cores));
    }
    let wish = ReservationRequest { period: period(write, form)?, parts, purpose: form.needed(&PURPOSE)? };
    let (id, policy) = (
        reservations::request(write, &context.own_account_in(&ACCOUNT).await?, wish).await?,
        write.centre().policy,
    );
    let terms = format!(
        "Cancelling with under {} of notice costs {}% of its time.",
        counted(policy.cancel_notice_hours.into(), "hour"),
        policy.late_cancel_percent
    );
    Ok(Outcome {
        id: Some(id.0.to_string()),
        warning: (policy.cancel_notice_hours > 0 && policy.late_cancel_percent > 0).then_some(terms),
        notice: Some("You have asked. You will get a mail when it has been decided.".into()),
        ..Outcome::leading_to(ReservationsPath::new(&write.centre().slug, form.text("name")))
    })
}

const BY_HAND: Field = Field::new("by_hand", "I will create it in the scheduler myself", Control::Flag)
    .hint("For a cluster with no agent.");

pub(crate) static APPROVE: Action = Action {
    label: "Approve it",
    title: "Approve reservation {reservation}",
    about: "Its price is held, and each cluster's agent creates it. If one cannot, it fails and costs nothing.",
    endpoint: (Verb::Post, "/reservations/{reservation}/approve"),
    page: "/admin/reservations/{reservation}/approve",
    fields: &[BY_HAND],
    confirmation: Confirmation::Preview,
    run: run!(approve),
    ..DEFAULTS
};

async fn approve(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    reservations::approve(write, form.text("reservation"), form.is_on(&BY_HAND)).await
}

const REASON: Field = Field::new("reason", "Reason", Control::Line).hint("The PI is told.").required();

pub(crate) static DECLINE: Action = Action {
    label: "Decline it",
    title: "Decline reservation {reservation}",
    endpoint: (Verb::Post, "/reservations/{reservation}/decline"),
    page: "/admin/reservations/{reservation}/decline",
    fields: &[REASON],
    run: run!(decline),
    ..DEFAULTS
};

async fn decline(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    reservations::decline(write, form.text("reservation"), &form.needed(&REASON)?).await
}

pub(crate) static CANCEL: Action = Action {
    label: "Cancel the reservation",
    title: "Cancel reservation {reservation}",
    endpoint: (Verb::Delete, "/reservations/{reservation}"),
    page: "/reservations/{reservation}/cancel",
    confirmation: Confirmation::Preview,
    requires: Requires::ForReservation(Permission::Manage),
    opens: OpensOn::Preview,
    run: run!(|context| cancel(context, false)),
    ..DEFAULTS
};

pub(crate) static CALL_OFF: Action = Action {
    label: "Call it off",
    title: "Call reservation {reservation} off, at no cost",
    endpoint: (Verb::Post, "/reservations/{reservation}/call-off"),
    page: "/admin/reservations/{reservation}/call-off",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    run: run!(|context| cancel(context, true)),
    ..DEFAULTS
};

async fn cancel(ActionContext { write, form, .. }: ActionContext<'_>, is_waived: bool) -> Result<()> {
    reservations::cancel(write, form.text("reservation"), is_waived).await
}
