//! Clusters and their queues.

use bursar_bank::directory::clusters::{self, Declaration, QueueDeclaration, Resizing};
use bursar_bank::reports::clusters::{CapacityRow, ClusterRow, QueueRow};
use bursar_bank::upkeep::removal;
use bursar_bank::workflows::queues;
use bursar_bank::{Error, Result, reports};
use bursar_domain::{Name, limit_in_hours};
use jiff::civil::Date;

use super::{
    Action, ActionContext, Confirmation, DEFAULTS, Intent, OpensOn, Outcome, Verb, refuse_existing, run,
    subject,
};
use crate::listings;
use crate::routes::AdminClustersPath;
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] =
    &[&ADD, &EDIT, &REMOVE, &CAPACITY, &REMOVE_CAPACITY, &QUEUE, &QUEUE_GPU_TYPE, &REMOVE_QUEUE];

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
const GPUS: Field = Field::new("gpus", "GPUs", Control::Text)
    .hint("Optional. Give the number of each type, like a100=32, h100=16, or just a number.");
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
    fields: &[NAME, MODE, CORES, GPUS, DEFAULT_HOURS, REFUSE, CUT_OFF, ZONE],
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
    fields: &[MODE, CORES, GPUS, DEFAULT_HOURS, REFUSE, CUT_OFF, ZONE],
    subject: subject!(
        listings::CLUSTERS,
        ClusterRow {
            cluster,
            mode,
            cores,
            gpus,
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
        gpus: form.edited(&GPUS)?.map(Option::unwrap_or_default),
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
    .hint("Enter the total number of cores from that day on, if it changes.");
const NEW_GPUS: Field =
    GPUS.hint("Enter all the GPUs from that day on, if they change, like a100=32, h100=16.");

pub(crate) static CAPACITY: Action = Action {
    label: "Save the capacity",
    title: "Record a change in a cluster's size",
    about: "Bursar compares each day's use with the cores and GPUs that the cluster had on that day.",
    done: "The size of the cluster {cluster} from {from} is saved.",
    endpoint: (Verb::Put, "/capacity"),
    page: "/admin/capacity",
    fields: &[CLUSTER, SINCE, NEW_CORES, NEW_GPUS],
    subject: subject!(listings::CAPACITY, CapacityRow { cluster, from, cores, gpus }),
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
    let taken = "the cluster's size changes on this day already. Choose another day, or edit that change";
    let (former, key) = (context.edited_key(key_of, &stored, &SINCE, taken)?, key_of(form)?);
    let wanted = match (form.edited(&NEW_CORES)?, form.edited(&NEW_GPUS)?, &context.intent) {
        // A call with neither cores nor GPUs forgets the change of that day.
        (None | Some(None), None | Some(None), Intent::Put) => Resizing::FORGET,
        (None | Some(None), None | Some(None), _) => {
            return Err(Error::in_field(NEW_CORES.name, "enter the cores, the GPUs or both"));
        }
        (cores, gpus, _) => Resizing { cores, gpus },
    };
    if let Some((cluster, from)) = former.filter(|former| *former != key) {
        clusters::set_capacity(write, &cluster, from, Resizing::FORGET).await?;
    }
    clusters::set_capacity(write, form.text(CLUSTER.name), key.1, wanted).await
}

pub(crate) static REMOVE_CAPACITY: Action = Action {
    label: "Remove the change",
    title: "Remove a change in a cluster's size",
    about: "The cluster keeps the cores and GPUs that it had before that day.",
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
    clusters::set_capacity(write, form.text(CLUSTER.name), form.needed(&SINCE)?, Resizing::FORGET).await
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

const GPU_TYPE: Field = Field::new("gpu_type", "GPU type", Control::Text)
    .suggesting(Options::GpuTypes)
    .hint("Like h100. Leave this empty if the queue has several types, or none.");
const GPU_TYPE_FROM: Field = Field::new("gpu_type_from", "First day", Control::Day)
    .hint("Give a day if the queue had other GPUs before it. If you leave this empty, all past jobs are repriced too.");

pub(crate) static QUEUE_GPU_TYPE: Action = Action {
    label: "Save the GPU type",
    title: "GPU type of a queue",
    about: "A job in this queue is charged for this type of GPU, unless the scheduler reports another.",
    done: "The GPU type of the queue {queue} on {cluster} is saved, and its jobs are priced by it.",
    endpoint: (Verb::Put, "/queues/gpu-type"),
    page: "/admin/queue/gpu-type",
    fields: &[CLUSTER, QUEUE_NAME, GPU_TYPE, GPU_TYPE_FROM],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::QUEUES, QueueRow { queue, cluster, gpu_type, gpu_type_from }),
    keys: &["cluster", "queue"],
    run: run!(queue_gpu_type),
    ..DEFAULTS
};

async fn queue_gpu_type(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let cluster = clusters::find(write, form.text(CLUSTER.name)).await?;
    let since = form.given(&GPU_TYPE_FROM)?.map_or(queues::Since::Always, queues::Since::Day);
    let changes =
        queues::set_gpu_type(write, &cluster, form.needed(&QUEUE_NAME)?, form.given(&GPU_TYPE)?, since)
            .await?;
    Ok(Outcome::charging(write, &changes))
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
