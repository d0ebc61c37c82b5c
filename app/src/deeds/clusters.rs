//! Clusters, their queues and their rates.

use bursar_bank::clusters::{self, Declaration, QueueDeclaration};
use bursar_bank::rates::{self, CardKey};
use bursar_bank::{Error, Read, Result};
use bursar_domain::rates::Rates;
use bursar_domain::{Currency, Name, limit_in_hours};
use jiff::civil::Date;

use super::{Care, Deed, Doing, Done, Intent, OpensOn, USUAL, Verb, keys_in, refuse_existing, run};
use crate::form::{Control, Field, Form, Options};
use crate::listings;

pub(super) static ALL: &[&Deed] = &[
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
    .hint("If its logs have a Cluster column, the name given there.")
    .required();
const MODES: [(&str, &str); 3] = [
    ("enforce", "Enforce: jobs without funds do not start"),
    ("warn", "Warn: they run, with a message"),
    ("observe", "Observe: they run, and only admins are told"),
];
const MODE: Field = Field::new("mode", "Mode", Control::OneOf(&MODES));
const CORES: Field = Field::new("cores", "Cores", Control::Whole(1, 1_000_000_000))
    .hint("Optional: its capacity, until the first change of it.");
const DEFAULT_HOURS: Field = Field::new("default_hours", "Default time limit in hours", Control::Number)
    .hint("What a job is held for when neither it nor its queue has a limit.")
    .initially("24");
const REFUSE: Field =
    Field::new("refuse_when_empty", "Refuse a job whenever nothing is available", Control::Flag)
        .hint("Even if funds can still come.");
const CUT_OFF: Field =
    Field::new("refuse_when_unreachable", "Refuse jobs while Bursar cannot be reached", Control::Flag)
        .hint("Otherwise they run, and are charged afterwards.");
const ZONE: Field =
    Field::new("time_zone", "Time zone of its logs", Control::Zone).hint("If it is not the centre's.");

pub static ADD: Deed = Deed {
    label: "Add a cluster",
    title: "Add a cluster",
    about: "Only the name is needed. With no rate card, a core-hour costs 1 SU.",
    call: (Verb::Post, "/clusters"),
    page: "/admin/new-cluster",
    fields: &[NAME, MODE, CORES, DEFAULT_HOURS, REFUSE, CUT_OFF, ZONE],
    run: run!(add),
    ..USUAL
};

async fn add(doing: Doing<'_>) -> Result<()> {
    let name = doing.form.text(NAME.name);
    refuse_existing(&NAME, name, clusters::find(doing.write, name).await)?;
    edit(doing).await
}

pub static EDIT: Deed = Deed {
    label: "Save the cluster",
    title: "The cluster {cluster}",
    call: (Verb::Patch, "/clusters/{cluster}"),
    page: "/admin/clusters/{cluster}/edit",
    fields: &[MODE, CORES, DEFAULT_HOURS, REFUSE, CUT_OFF, ZONE],
    subject: Some(&listings::CLUSTERS),
    run: run!(edit),
    ..USUAL
};

async fn edit(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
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

pub static REMOVE: Deed = Deed {
    label: "Remove the cluster",
    title: "Remove the cluster {cluster}",
    about: "Only a cluster with no jobs can be removed. Its queues, rate cards and tokens go with it.",
    call: (Verb::Delete, "/clusters/{cluster}"),
    page: "/admin/clusters/{cluster}/remove",
    care: Care::Reviewed,
    subject: Some(&listings::CLUSTERS),
    run: run!(remove),
    ..USUAL
};

async fn remove(Doing { write, form, .. }: Doing<'_>) -> Result<Done> {
    clusters::remove(write, &clusters::find(write, form.text("cluster")).await?).await?;
    Ok(Done::leading_to("/admin/clusters", ""))
}

fn seconds(form: &Form, field: &Field) -> Result<Option<Option<i64>>> {
    let hours = form.edited(field)?.map(|hours| hours.map(limit_in_hours).transpose());
    hours.transpose().map_err(|cause| Error::in_field(field.name, cause))
}

pub(crate) const CLUSTER: Field =
    Field::new("cluster", "Cluster", Control::Among(Options::Clusters)).required();
const SINCE: Field = Field::new("from", "From", Control::Day).required();
const NEW_CORES: Field =
    Field::new("cores", "Cores", Control::Whole(0, 1_000_000_000)).hint("All that it has from that day on.");

pub static CAPACITY: Deed = Deed {
    label: "Save the capacity",
    title: "A change of a cluster's cores",
    about: "Occupancy is measured against the cores of each day.",
    call: (Verb::Put, "/capacity"),
    page: "/admin/capacity",
    fields: &[CLUSTER, SINCE, NEW_CORES],
    subject: Some(&listings::CAPACITY),
    keys: &["cluster", "from"],
    run: run!(capacity),
    ..USUAL
};

async fn capacity(doing: Doing<'_>) -> Result<()> {
    let key_of = |form: &Form| Ok((Name::key_of(form.text(CLUSTER.name)), form.needed::<Date>(&SINCE)?));
    let (write, form) = (&*doing.write, doing.form);
    let stored = keys_in(&clusters::capacity_table(write, None).await?, key_of)?;
    let taken = "the cluster's cores change on this day already. Choose another day, or edit that change";
    let (former, key) = (doing.former(key_of, &stored, &SINCE, taken)?, key_of(form)?);
    // A call with no cores forgets the change of that day.
    let cores = match doing.intent {
        Intent::Put => form.given(&NEW_CORES)?,
        _ => Some(form.needed(&NEW_CORES)?),
    };
    if let Some((cluster, from)) = former.filter(|former| *former != key) {
        clusters::set_capacity(write, &cluster, from, None).await?;
    }
    clusters::set_capacity(write, form.text(CLUSTER.name), key.1, cores).await
}

pub static REMOVE_CAPACITY: Deed = Deed {
    label: "Remove the change",
    title: "Remove a change of a cluster's cores",
    about: "The cluster keeps the cores that it had before that day.",
    call: (Verb::Delete, "/capacity"),
    page: "/admin/capacity/remove",
    fields: &[CLUSTER, SINCE],
    care: Care::Reviewed,
    opens: OpensOn::Review,
    keys: &["cluster", "from"],
    run: run!(remove_capacity),
    ..USUAL
};

async fn remove_capacity(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
    clusters::set_capacity(write, form.text(CLUSTER.name), form.needed(&SINCE)?, None).await
}

const QUEUE_NAME: Field =
    Field::new("queue", "Queue", Control::Name).hint("Slurm calls it a partition.").required();
const MAX_HOURS: Field = Field::new("max_hours", "Longest time limit in hours", Control::Number)
    .hint("What a job with no limit is held for.");
const HIGH_ONLY: Field = Field::new("high_priority_only", "For high-priority accounts only", Control::Flag);

pub static QUEUE: Deed = Deed {
    label: "Save the queue",
    title: "A queue",
    about: "Jobs may name queues that are not listed. List one to give it a limit or keep it for high priority.",
    call: (Verb::Put, "/queues"),
    page: "/admin/queue",
    fields: &[CLUSTER, QUEUE_NAME, MAX_HOURS, HIGH_ONLY],
    subject: Some(&listings::QUEUES),
    keys: &["cluster", "queue"],
    run: run!(queue),
    ..USUAL
};

/// The keys of the names of a queue's cluster and of the queue.
pub(super) fn queue_key(form: &Form) -> Result<(String, String)> {
    Ok((Name::key_of(form.text(CLUSTER.name)), form.needed::<Name>(&QUEUE_NAME)?.key()))
}

async fn queue(doing: Doing<'_>) -> Result<()> {
    let (write, form) = (&*doing.write, doing.form);
    let stored = keys_in(&clusters::queues_table(write, None).await?, queue_key)?;
    let taken = "the cluster has a queue of this name already. Choose another name, or edit that queue";
    let former = doing.former(queue_key, &stored, &QUEUE_NAME, taken)?;
    let cluster = clusters::find(write, form.text(CLUSTER.name)).await?;
    let wanted = QueueDeclaration {
        name: form.needed(&QUEUE_NAME)?,
        max_seconds: seconds(form, &MAX_HOURS)?,
        high_priority_only: form.given(&HIGH_ONLY)?,
    };
    if let Some((its_cluster, name)) = former {
        let (its_cluster, name): (_, Name) = (clusters::find(write, &its_cluster).await?, name.parse()?);
        clusters::move_queue(write, (&its_cluster, &name), (&cluster, &wanted.name)).await?;
    }
    clusters::declare_queue(write, &cluster, wanted).await
}

pub static REMOVE_QUEUE: Deed = Deed {
    label: "Remove the queue",
    title: "Remove the queue {queue} of {cluster}",
    about: "Jobs may still name it. It then has no limit of its own, and is open to all.",
    call: (Verb::Delete, "/clusters/{cluster}/queues/{queue}"),
    page: "/admin/clusters/{cluster}/queues/{queue}/remove",
    subject: Some(&listings::QUEUES),
    run: run!(remove_queue),
    ..USUAL
};

async fn remove_queue(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
    clusters::remove_queue(write, &clusters::find(write, form.text("cluster")).await?, form.text("queue"))
        .await
}

const CURRENCY: Field = Field::new("currency", "Currency", Control::Text)
    .hint("A new code, such as USD, creates the currency.")
    .initially("SU");
const FROM: Field =
    Field::new("from", "From", Control::Day).hint("If you leave this empty, past jobs are repriced too.");
const HOURLY: [Field; 5] = [
    Field::new("core_hour", "A core-hour", Control::Number).initially("1"),
    Field::new("gpu_hour", "A GPU-hour", Control::Number),
    Field::new("gib_hour", "A GiB-hour of memory", Control::Number),
    Field::new("node_hour", "A node-hour", Control::Number),
    Field::new("billing_hour", "Or an hour of Slurm's billing unit", Control::Number)
        .hint("In place of the four above."),
];
const FACTORS: Field = Field::new("factors", "Factors", Control::Lines).hint(
    "One on each line, like times=0.5; days=sat,sun. The conditions are queue, qos, priority (normal or high), min_cores, days and \
     hours (20:00-06:00).",
);

pub static RATES: Deed = Deed {
    label: "Save the rates",
    title: "A rate card",
    about: "A card has all the rates and factors of its cluster and currency from its day on. Jobs that started since that day are priced again.",
    call: (Verb::Put, "/rates"),
    page: "/admin/rate-card",
    fields: &[CLUSTER, CURRENCY, FROM, HOURLY[0], HOURLY[1], HOURLY[2], HOURLY[3], HOURLY[4], FACTORS],
    care: Care::Reviewed,
    subject: Some(&listings::RATES),
    keys: &["cluster", "currency", "from"],
    run: run!(set_rates),
    ..USUAL
};

/// The keys of the names of a card's cluster and currency, and its first day.
type TypedCard = (String, String, Option<Date>);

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

async fn set_rates(doing: Doing<'_>) -> Result<()> {
    let (write, form) = (&*doing.write, doing.form);
    let taken = match form.filled(FROM.name) {
        Some(_) => {
            "the cluster has a card in this currency from this day already. Choose another day, or edit that card"
        }
        None => {
            "the cluster has a card in this currency with no first day already. Enter the day on which the new prices begin, or edit that card"
        }
    };
    doing.former(typed_card, &keys_in(&rates::list(write).await?, typed_card)?, &FROM, taken)?;
    let former = match doing.intent {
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
    rates::declare(write, card_in(write, form).await?, rates, former).await
}

pub static REMOVE_RATES: Deed = Deed {
    label: "Remove the card",
    title: "Remove a rate card",
    about: "The card before it goes on in its place, and the jobs that started since its day are priced again.",
    call: (Verb::Delete, "/rates"),
    page: "/admin/rate-card/remove",
    fields: &[CLUSTER, CURRENCY, FROM],
    care: Care::Reviewed,
    subject: Some(&listings::RATES),
    keys: &["cluster", "currency", "from"],
    run: run!(remove_rates),
    ..USUAL
};

async fn remove_rates(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
    rates::remove(write, &card_in(write, form).await?).await
}

pub static REMOVE_CURRENCY: Deed = Deed {
    label: "Remove the currency",
    title: "Remove the currency {currency}",
    about: "Only a currency with no rate cards, allocations or invoices can be removed.",
    call: (Verb::Delete, "/currencies/{currency}"),
    page: "/admin/currencies/{currency}/remove",
    subject: Some(&listings::CURRENCIES),
    run: run!(remove_currency),
    ..USUAL
};

async fn remove_currency(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
    rates::remove_currency(write, form.text("currency")).await
}
