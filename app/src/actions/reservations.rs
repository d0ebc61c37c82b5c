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
const QUEUE: Field = Field::new("queue", "Queue", Control::Name)
    .hint("Optional. The cores are taken from this queue (partition) of each cluster, at its price. Otherwise they come from the default one.")
    .suggesting(Options::Queues);
const MORE: Field = Field::new("more", "Other clusters at the same time", Control::Text)
    .hint("Optional. Give each cluster and its cores, like “testbed 32”, with commas between them.");
const PURPOSE: Field = Field::new("purpose", "Purpose", Control::Line).required();

pub(crate) static ASK: Action = Action {
    label: "Ask for the reservation",
    title: "Reserve cores for {name}",
    about: "The next page shows the price. The funds are reserved when an admin approves, and the whole \
        price is charged even if you use only some of the time. The rates at the reservation's start \
        apply.",
    endpoint: (Verb::Post, "/projects/{name}/reservations"),
    page: "/projects/{name}/reserve",
    fields: &[ACCOUNT, CLUSTER, CORES, QUEUE, MORE, START, END, PURPOSE],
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
    let wish = ReservationRequest {
        period: period(write, form)?,
        parts,
        purpose: form.needed(&PURPOSE)?,
        queue: form.given(&QUEUE)?,
    };
    let (id, policy) = (
        reservations::request(write, &context.own_account_in(&ACCOUNT).await?, wish).await?,
        write.centre().policy,
    );
    let terms = format!(
        "If you cancel less than {} before the start, {}% of the time is still charged.",
        counted(policy.cancel_notice_hours.into(), "hour"),
        policy.late_cancel_percent
    );
    Ok(Outcome {
        id: Some(id.0.to_string()),
        warning: (policy.cancel_notice_hours > 0 && policy.late_cancel_percent > 0).then_some(terms),
        notice: Some("Your reservation is waiting for an admin. You will get the decision by email.".into()),
        ..Outcome::leading_to(ReservationsPath::new(&write.centre().slug, form.text("name")))
    })
}

const BY_HAND: Field = Field::new("by_hand", "I will create it in the scheduler myself", Control::Flag)
    .hint("Tick this if the cluster does not run bursar agent.");

pub(crate) static APPROVE: Action = Action {
    label: "Approve the reservation",
    title: "Approve reservation {reservation}",
    about: "The project's funds are reserved, and Bursar's agent creates the reservation in Slurm. If it \
        cannot, the reservation fails and costs nothing.",
    done: "Reservation {reservation} is approved.",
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

const REASON: Field =
    Field::new("reason", "Reason", Control::Line).hint("The PI gets this reason by email.").required();

pub(crate) static DECLINE: Action = Action {
    label: "Decline the reservation",
    title: "Decline reservation {reservation}",
    done: "Reservation {reservation} is declined.",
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
    done: "Reservation {reservation} is cancelled.",
    endpoint: (Verb::Delete, "/reservations/{reservation}"),
    page: "/reservations/{reservation}/cancel",
    confirmation: Confirmation::Preview,
    requires: Requires::ForReservation(Permission::Manage),
    opens: OpensOn::Preview,
    run: run!(|context| cancel(context, false)),
    ..DEFAULTS
};

pub(crate) static CALL_OFF: Action = Action {
    label: "Cancel at no cost",
    title: "Cancel reservation {reservation} at no cost to the project",
    done: "Reservation {reservation} is cancelled, at no cost to the project.",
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
