//! Loading a file system's reports over HTTP, and correcting what they said.

use std::io::Cursor;

use bursar_bank::workflows::storage::{self, Intake, Loaded, MAX_REPORT_BYTES, Request};
use bursar_bank::{Caller, Error, Result, spawn_on_own_thread};

use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Verb, run};
use crate::portal::Portal;
use crate::ui::form::{Control, Field, Form};

pub(super) static ALL: &[&Action] = &[&MARK_DELETED, &UNMARK_DELETED, &REMOVE];

pub const MAX_BYTES: usize = MAX_REPORT_BYTES as usize;

pub(crate) const FILE: Field = Field::new("report", "Report", Control::Text).hint(
    "The output of mmrepquota -Y, lfs quota, zfs list -Hp or repquota -O csv, the storage JSON of Open XDMoD or Open \
     OnDemand, or a table. It can be text, gzip or xlsx, up to 256 MiB.",
);
pub(crate) const AT: Field = Field::new("at", "When the report was made", Control::Text)
    .hint("Like 2026-07-16 06:00, or now. It is used only if the report has no time of its own.");
pub(crate) const REPLACE: Field =
    Field::new("replace", "Replace what Bursar has for the same time", Control::Flag)
        .hint("Otherwise the larger figure is kept.");
pub(crate) const DRY_RUN: Field = Field::new("dry_run", "Only check the report", Control::Flag);
pub const OPTIONS: [Field; 3] = [AT, DRY_RUN, REPLACE];

pub fn request(filesystem: &str, form: &Form) -> Result<Request> {
    Ok(Request {
        filesystem: filesystem.to_owned(),
        at: form.given(&AT)?,
        replace: form.is_on(&REPLACE),
        dry_run: form.is_on(&DRY_RUN),
    })
}

/// Loads reports, each of which is a name and its content.
pub async fn load(
    portal: &Portal,
    caller: &Caller,
    mut intake: Intake,
    reports: Vec<(String, Vec<u8>)>,
) -> Result<Loaded> {
    let (bank, caller) = (portal.bank.clone(), caller.clone());
    let work = async move {
        for (name, content) in reports {
            intake.add(Cursor::new(content)).map_err(|cause| {
                match format!("{name} cannot be loaded: {cause}") {
                    cause if cause.ends_with(Intake::NO_TIME) => {
                        Error::in_field(AT.name, format!("{cause}; give its time"))
                    }
                    cause => Error::in_field(FILE.name, cause),
                }
            })?;
        }
        intake.load(&bank, &caller).await
    };
    spawn_on_own_thread(work).await?
}

const DIRECTORY: Field = Field::new("directory", "Directory", Control::Text);
const DELETED_ON: Field = Field::new("deleted_on", "The first day on which it used nothing", Control::Day)
    .hint("If you leave this empty, it is the day after its last snapshot.");

pub(crate) static MARK_DELETED: Action = Action {
    label: "Mark as deleted",
    title: "Mark directories of {filesystem} as deleted",
    about: "A directory that is missing from the snapshots keeps its last use, and is billed for it, until you say that it \
            is gone. This changes only Bursar's record.",
    done: "Bursar now counts that as deleted. A later snapshot that has a directory brings it back.",
    endpoint: (Verb::Post, "/filesystems/{filesystem}/deleted-directories"),
    page: "/admin/storage/{filesystem}/mark-deleted",
    fields: &[DIRECTORY.hint("Leave this empty for every directory that is missing."), DELETED_ON],
    confirmation: Confirmation::Preview,
    keys: &["directory"],
    run: run!(mark_deleted),
    ..DEFAULTS
};

async fn mark_deleted(context: ActionContext<'_>) -> Result<()> {
    let form = context.form;
    storage::mark_deleted(
        context.write,
        &context.filesystem().await?,
        form.filled(DIRECTORY.name),
        form.given(&DELETED_ON)?,
    )
    .await
}

pub(crate) static UNMARK_DELETED: Action = Action {
    label: "Count it again",
    title: "Count a directory of {filesystem} again",
    about: "The directory gets its last use back, as if it had never been marked as deleted.",
    done: "The directory counts again.",
    endpoint: (Verb::Delete, "/filesystems/{filesystem}/deleted-directories"),
    page: "/admin/storage/{filesystem}/unmark-deleted",
    fields: &[DIRECTORY.required()],
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    keys: &["directory"],
    run: run!(unmark_deleted),
    ..DEFAULTS
};

async fn unmark_deleted(context: ActionContext<'_>) -> Result<()> {
    storage::unmark_deleted(context.write, &context.filesystem().await?, context.form.text(DIRECTORY.name))
        .await
}

const DAY: Field = Field::new("day", "Day", Control::Day).required();

pub(crate) static REMOVE: Action = Action {
    label: "Remove the snapshots",
    title: "Remove a day's snapshots of {filesystem}",
    about: "Use and charges are worked out again as if these snapshots had never been loaded. To get them back, load their reports again.",
    done: "The snapshots of {day} are removed.",
    endpoint: (Verb::Delete, "/filesystems/{filesystem}/snapshots"),
    page: "/admin/storage/{filesystem}/remove-snapshots",
    fields: &[DAY],
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    keys: &["day"],
    run: run!(remove),
    ..DEFAULTS
};

async fn remove(context: ActionContext<'_>) -> Result<Outcome> {
    let (own, day) = (context.filesystem().await?, context.form.needed(&DAY)?);
    storage::remove_snapshots(context.write, &own, day).await.map(|()| context.backdated(&own, Some(day)))
}
