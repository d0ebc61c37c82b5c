//! Clusters, their queues and their rates.

use bursar_bank::directory::clusters::{self, Declaration, QueueDeclaration};
use bursar_bank::reports::clusters::{CapacityRow, ClusterRow, QueueRow};
use bursar_bank::reports::rates::{CurrencyRow, RateCardRow};
use bursar_bank::upkeep::removal;
use bursar_bank::workflows::queues;
use bursar_bank::workflows::rates::{self, CardKey};
use bursar_bank::{Error, Read, Result, reports};
use bursar_domain::rates::Rates;
use bursar_domain::{Currency, Name, limit_in_hours};
use jiff::civil::Date;

use super::{
    Action, ActionContext, Confirmation, DEFAULTS, Intent, OpensOn, Outcome, Verb, refuse_existing, run,
    subject,
};
use crate::listings;
use crate::routes::AdminClustersPath;
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[
    &ADD,
    &EDIT,
    &REMOVE,
    &CAPACITY,
    &REMOVE_CAPACITY,
    &QUEUE,
    &REMOVE_QUEUE,
    &RATES,
    &REMOVE_RATES,
    &REMOVE_CURRENCY,
];

const NAME: Field = Field::new("cluster", "Name", Control::Name)
    .hint("Use the name that the scheduler uses. In Slurm, that is ClusterName.")
    .required();
const MODES: [(&str, &str); 3] = [
    ("enforce", "Enforce: jobs without funds do not start"),
    ("warn", "Warn: jobs without funds run, and their users are warned"),
    ("observe", "Observe: jobs without funds run, and only admins can see that"),
];
const MODE: Field = Field::new("mode", "Mode", Control::OneOf(&MODES));
const CORES: Field = Field::new("cores", "Cores", Control::Integer(1, 1_000_000_000)).hint(
    "Optional. Bursar uses this to show how full the cluster is. You can record later changes on the \
        Clusters page.",
);
const DEFAULT_HOURS: Field = Field::new("default_hours", "Default time limit in hours", Control::Number)
    .hint("If neither a job nor its queue has a time limit, Bursar reserves funds for this long.")
    .initially("24");
const REFUSE: Field =
    Field::new("refuse_when_empty", "Refuse a job if its account has no funds available", Control::Flag)
        .hint("Otherwise the job waits in the queue, as long as more funds can still arrive.");
const CUT_OFF: Field =
    Field::new("refuse_when_unreachable", "Refuse jobs while Bursar cannot be reached", Control::Flag)
        .hint("Otherwise the jobs run, and are charged afterwards.");
const ZONE: Field = Field::new("time_zone", "Time zone of its logs", Control::Zone)
    .hint("Choose one only if it differs from the centre's time zone.");

pub(crate) static ADD: Action = Action {
    label: "Add a cluster",
    title: "Add a cluster",
    about: "Only the name is needed. Until you add a rate card, one core-hour costs 1 SU.",
    done: "The cluster {cluster} is added.",
    endpoint: (Verb::Post, "/clusters"),
    page: "/admin/new-cluster",
    fields: &[NAME, MODE, CORES, DEFAULT_HOURS, REFUSE, CUT_OFF, ZONE],
    run: run!(add),
    ..DEFAULTS
};

async fn add(context: ActionContext<'_>) -> Result<()> {
    let name = context.form.text(NAME.name);
    refuse_existing(&NAME, name, clusters::find(context.write, name).await)?;
    edit(context).await
}

pub(crate) static EDIT: Action = Action {
    label: "Save the cluster",
    title: "Edit the cluster {cluster}",
    done: "The settings of the cluster {cluster} are saved.",
    endpoint: (Verb::Patch, "/clusters/{cluster}"),
    page: "/admin/clusters/{cluster}/edit",
    fields: &[MODE, CORES, DEFAULT_HOURS, REFUSE, CUT_OFF, ZONE],
    subject: subject!(
        listings::CLUSTERS,
        ClusterRow {
            cluster,
            mode,
            cores,
            default_hours,
            refuse_when_empty,
            refuse_when_unreachable,
            time_zone
        }
    ),
    run: run!(edit),
    ..DEFAULTS
};

async fn edit(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    let wanted = Declaration {
        name: form.needed(&NAME)?,
        cores: form.edited(&CORES)?,
        log_calendar: form.edited(&ZONE)?,
        mode: form.given(&MODE)?,
        default_limit_seconds: seconds(form, &DEFAULT_HOURS)?.flatten(),
        refuse_when_empty: form.given(&REFUSE)?,
        refuse_when_unreachable: form.given(&CUT_OFF)?,
    };
    clusters::declare(write, wanted).await
}

pub(crate) static REMOVE: Action = Action {
    label: "Remove the cluster",
    title: "Remove the cluster {cluster}",
    about: "You can remove only a cluster that has no jobs. Its queues, rate cards and tokens are removed \
        with it.",
    done: "The cluster {cluster} is removed.",
    endpoint: (Verb::Delete, "/clusters/{cluster}"),
    page: "/admin/clusters/{cluster}/remove",
    confirmation: Confirmation::Preview,
    subject: subject!(listings::CLUSTERS, ClusterRow { cluster }),
    run: run!(remove),
    ..DEFAULTS
};

async fn remove(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    removal::remove_cluster(write, &clusters::find(write, form.text("cluster")).await?).await?;
    Ok(Outcome::leading_to(AdminClustersPath::new(&write.centre().slug)))
}

fn seconds(form: &Form, field: &Field) -> Result<Option<Option<i64>>> {
    let hours = form.edited(field)?.map(|hours| hours.map(limit_in_hours).transpose());
    hours.transpose().map_err(|cause| Error::in_field(field.name, cause))
}

pub(crate) const CLUSTER: Field =
    Field::new("cluster", "Cluster", Control::Lookup(Options::Clusters)).required();
const SINCE: Field = Field::new("from", "First day", Control::Day).required();
const NEW_CORES: Field = Field::new("cores", "Cores", Control::Integer(0, 1_000_000_000))
    .hint("Enter the total number of cores from that day on.");

pub(crate) static CAPACITY: Action = Action {
    label: "Save the capacity",
    title: "Record a change in a cluster's size",
    about: "Bursar compares each day's use with the number of cores that the cluster had on that day.",
    done: "From {from}, the cluster {cluster} has {cores} cores.",
    endpoint: (Verb::Put, "/capacity"),
    page: "/admin/capacity",
    fields: &[CLUSTER, SINCE, NEW_CORES],
    subject: subject!(listings::CAPACITY, CapacityRow { cluster, from, cores }),
    keys: &["cluster", "from"],
    run: run!(capacity),
    ..DEFAULTS
};

async fn capacity(context: ActionContext<'_>) -> Result<()> {
    let key_of = |form: &Form| Ok((Name::key_of(form.text(CLUSTER.name)), form.needed::<Date>(&SINCE)?));
    let (write, form) = (&*context.write, context.form);
    let stored = Vec::from_iter(
        reports::clusters::capacity(write, None)
            .await?
            .rows
            .iter()
            .map(|row| (Name::key_of(&row.cluster), row.from)),
    );
    let taken = "the cluster's cores change on this day already. Choose another day, or edit that change";
    let (former, key) = (context.edited_key(key_of, &stored, &SINCE, taken)?, key_of(form)?);
    // A call with no cores forgets the change of that day.
    let cores = match context.intent {
        Intent::Put => form.given(&NEW_CORES)?,
        _ => Some(form.needed(&NEW_CORES)?),
    };
    if let Some((cluster, from)) = former.filter(|former| *former != key) {
        clusters::set_capacity(write, &cluster, from, None).await?;
    }
    clusters::set_capacity(write, form.text(CLUSTER.name), key.1, cores).await
}

pub(crate) static REMOVE_CAPACITY: Action = Action {
    label: "Remove the change",
    title: "Remove a change in a cluster's size",
    about: "The cluster keeps the cores that it had before that day.",
    done: "The change in the size of {cluster} on {from} is removed.",
    endpoint: (Verb::Delete, "/capacity"),
    page: "/admin/capacity/remove",
    fields: &[CLUSTER, SINCE],
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    keys: &["cluster", "from"],
    run: run!(remove_capacity),
    ..DEFAULTS
};

async fn remove_capacity(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    clusters::set_capacity(write, form.text(CLUSTER.name), form.needed(&SINCE)?, None).await
}

const QUEUE_NAME: Field = Field::new("queue", "Queue", Control::Name)
    .suggesting(Options::Queues)
    .hint("Slurm calls it a partition.")
    .required();
const MAX_HOURS: Field = Field::new("max_hours", "Longest time limit in hours", Control::Number)
    .hint("Optional. If a job has no time limit, Bursar reserves funds for this long.");
const HIGH_ONLY: Field = Field::new("high_priority_only", "For high-priority accounts only", Control::Flag);

pub(crate) static QUEUE: Action = Action {
    label: "Save the queue",
    title: "Settings of a queue",
    about: "Jobs can use queues that are not listed here. List a queue to give it a longest time limit, or \
        to keep it for high-priority accounts.",
    done: "The queue {queue} on {cluster} is saved.",
    endpoint: (Verb::Put, "/queues"),
    page: "/admin/queue",
    fields: &[CLUSTER, QUEUE_NAME, MAX_HOURS, HIGH_ONLY],
    subject: subject!(listings::QUEUES, QueueRow { queue, cluster, max_hours, high_priority_only }),
    keys: &["cluster", "queue"],
    run: run!(queue),
    ..DEFAULTS
};

/// Returns the cluster's and the queue's names in the form in which they are compared.
pub(super) fn queue_key(form: &Form) -> Result<(String, String)> {
    Ok((Name::key_of(form.text(CLUSTER.name)), form.needed::<Name>(&QUEUE_NAME)?.key()))
}

async fn queue(context: ActionContext<'_>) -> Result<()> {
    let (write, form) = (&*context.write, context.form);
    let stored = Vec::from_iter(
        reports::clusters::queues(write, None)
            .await?
            .rows
            .iter()
            .map(|row| (Name::key_of(&row.cluster), Name::key_of(&row.queue))),
    );
    let taken = "the cluster has a queue of this name already. Choose another name, or edit that queue";
    let former = context.edited_key(queue_key, &stored, &QUEUE_NAME, taken)?;
    let cluster = clusters::find(write, form.text(CLUSTER.name)).await?;
    let wanted = QueueDeclaration {
        name: form.needed(&QUEUE_NAME)?,
        max_seconds: seconds(form, &MAX_HOURS)?,
        high_priority_only: form.given(&HIGH_ONLY)?,
    };
    if let Some((its_cluster, name)) = former {
        let (its_cluster, name): (_, Name) = (clusters::find(write, &its_cluster).await?, name.parse()?);
        queues::move_queue(write, (&its_cluster, &name), (&cluster, &wanted.name)).await?;
    }
    clusters::declare_queue(write, &cluster, wanted).await
}

pub(crate) static REMOVE_QUEUE: Action = Action {
    label: "Remove the queue",
    title: "Remove the queue {queue} of {cluster}",
    about: "Jobs can still use the queue. In Bursar it will have no time limit, and will be open to \
        everyone.",
    done: "The queue {queue} on {cluster} is no longer listed.",
    endpoint: (Verb::Delete, "/clusters/{cluster}/queues/{queue}"),
    page: "/admin/clusters/{cluster}/queues/{queue}/remove",
    subject: subject!(listings::QUEUES, QueueRow { queue, cluster }),
    run: run!(remove_queue),
    ..DEFAULTS
};

async fn remove_queue(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    clusters::remove_queue(write, &clusters::find(write, form.text("cluster")).await?, form.text("queue"))
        .await
}

const CURRENCY: Field = Field::new("currency", "Currency", Control::Text)
    .suggesting(Options::Currencies)
    .hint("To add a currency, type a new code such as USD.")
    .initially("SU");
const FROM: Field = Field::new("from", "First day", Control::Day)
    .hint("If you leave this empty, past jobs are repriced too.");
const HOURLY: [Field; 5] = [
    Field::new("core_hour", "Price per core-hour", Control::Number).initially("1"),
    Field::new("gpu_hour", "Price per GPU-hour", Control::Number),
    Field::new("gib_hour", "Price per GiB-hour of memory", Control::Number),
    Field::new("node_hour", "Price per node-hour", Control::Number),
    Field::new("billing_hour", "Or price per hour of Slurm's billing unit", Control::Number).hint(
        "Use this instead of the four prices above if Slurm already weighs resources with \
            TRESBillingWeights.",
    ),
];
const FACTORS: Field = Field::new("factors", "Factors", Control::Factors).hint(
    "One on each line, like times=0.5; days=sat,sun. The conditions are queue, qos, priority (normal or high), min_cores, days and \
     hours (20:00-06:00).",
);

pub(crate) static RATES: Action = Action {
    label: "Save the rates",
    title: "Rate card",
    about: "A rate card sets all the prices of one cluster in one currency, from its first day on. Jobs that \
        have started since that day are repriced. A card in money bills every job, whatever allocation paid \
        for it. To bill only what allocations cannot cover, add a price under Billing instead.",
    done: "The rate card for {cluster} is saved, and the jobs that it covers are priced by it.",
    endpoint: (Verb::Put, "/rates"),
    page: "/admin/rate-card",
    fields: &[CLUSTER, CURRENCY, FROM, HOURLY[0], HOURLY[1], HOURLY[2], HOURLY[3], HOURLY[4], FACTORS],
    confirmation: Confirmation::Preview,
    subject: subject!(
        listings::RATES,
        RateCardRow {
            cluster,
            currency,
            from,
            core_hour,
            gpu_hour,
            gib_hour,
            node_hour,
            billing_hour,
            factors
        }
    ),
    keys: &["cluster", "currency", "from"],
    run: run!(set_rates),
    ..DEFAULTS
};

/// A rate card is identified by its cluster, its currency and its first day. The names are in the form in
/// which they are compared.
type TypedCard = (String, String, Option<Date>);

fn stored_card(row: &RateCardRow) -> TypedCard {
    (Name::key_of(&row.cluster), Name::key_of(row.currency.as_str()), row.from.0)
}

fn typed_card(form: &Form) -> Result<TypedCard> {
    let currency = form.given(&CURRENCY)?.unwrap_or(Currency::su());
    Ok((Name::key_of(form.text(CLUSTER.name)), Name::key_of(currency.as_str()), form.given(&FROM)?))
}

async fn card_in(read: &Read, form: &Form) -> Result<CardKey> {
    Ok(CardKey {
        cluster: clusters::find(read, form.text(CLUSTER.name)).await?,
        currency: form.given(&CURRENCY)?.unwrap_or(Currency::su()),
        from: form.given(&FROM)?,
    })
}

async fn set_rates(context: ActionContext<'_>) -> Result<Outcome> {
    let (write, form) = (&*context.write, context.form);
    let taken = match form.filled(FROM.name) {
        Some(_) => {
            "the cluster has a card in this currency from this day already. Choose another day, or edit that card"
        }
        None => {
            "the cluster has a card in this currency with no first day already. Enter the day on which the new \
             prices begin, or edit that card"
        }
    };
    context.edited_key(
        typed_card,
        &Vec::from_iter(reports::rates::list(write).await?.rows.iter().map(stored_card)),
        &FROM,
        taken,
    )?;
    let former = match context.intent {
        Intent::Edit(keys) => Some(card_in(write, keys).await?),
        Intent::Add | Intent::Put => None,
    };
    let rate = |index: usize| form.given(&HOURLY[index]).map(Option::unwrap_or_default);
    let lines = form.text(FACTORS.name).lines().filter(|line| !line.trim().is_empty());
    let rates = Rates {
        core_hour: rate(0)?,
        gpu_hour: rate(1)?,
        gib_hour: rate(2)?,
        node_hour: rate(3)?,
        billing_hour: rate(4)?,
        factors: lines
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::in_field(FACTORS.name, cause))?,
    };
    Ok(Outcome::charging(write, &rates::declare(write, card_in(write, form).await?, rates, former).await?))
}

pub(crate) static REMOVE_RATES: Action = Action {
    label: "Remove the card",
    title: "Remove a rate card",
    about: "The previous rate card applies again, and the jobs that started since this card's first day are \
        repriced.",
    done: "The rate card for {cluster} is removed, and its jobs are repriced.",
    endpoint: (Verb::Delete, "/rates"),
    page: "/admin/rate-card/remove",
    fields: &[CLUSTER, CURRENCY.hint(""), FROM.hint("This is empty for a card that has no first day.")],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::RATES, RateCardRow { cluster, currency, from }),
    keys: &["cluster", "currency", "from"],
    run: run!(remove_rates),
    ..DEFAULTS
};

async fn remove_rates(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    Ok(Outcome::charging(write, &rates::remove(write, &card_in(write, form).await?).await?))
}

pub(crate) static REMOVE_CURRENCY: Action = Action {
    label: "Remove the currency",
    title: "Remove the currency {currency}",
    about: "You can remove only a currency that has no rate cards, allocations or invoices.",
    done: "The currency {currency} is removed.",
    endpoint: (Verb::Delete, "/currencies/{currency}"),
    page: "/admin/currencies/{currency}/remove",
    subject: subject!(listings::CURRENCIES, CurrencyRow { currency }),
    run: run!(remove_currency),
    ..DEFAULTS
};

async fn remove_currency(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    removal::remove_currency(write, form.text("currency")).await
}
