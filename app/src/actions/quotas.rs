//! A file system's default quota, and projects' own quotas.

use bursar_bank::directory::accounts::{self, Account};
use bursar_bank::reports::storage::{self as reports, DefaultQuotaRow, QuotaRow};
use bursar_bank::workflows::storage::{self, Quota};
use bursar_bank::{Error, Result};
use bursar_domain::storage::Size;
use jiff::civil::Date;

use super::{Action, ActionContext, Confirmation, DEFAULTS, Intent, OpensOn, Outcome, Verb, run, subject};
use crate::listings::storage::{self as listings, QUOTAS};
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&DEFAULT, &REMOVE_DEFAULT, &SET, &GIVE, &REMOVE];

const SPACE: Field = Field::new("quota", "Quota", Control::Space).hint("Such as 500 GB, 10 TB or 10 TiB.");
const FILES: Field =
    Field::new("files", "Most files", Control::Integer(1, Size::MAX_FILES)).hint("Optional.");
const FROM: Field = Field::new("from", "First day", Control::Day).required();

fn size(form: &Form) -> Result<Option<Size>> {
    match (form.given(&SPACE)?, form.given(&FILES)?) {
        (None, Some(_)) => Err(Error::in_field(SPACE.name, "a limit on files needs a quota of space too")),
        (space, files) => space
            .map(|space| Size::new(space, files))
            .transpose()
            .map_err(|cause| Error::in_field(SPACE.name, cause)),
    }
}

pub(crate) static DEFAULT: Action = Action {
    label: "Save the default quota",
    title: "The default quota on {filesystem}",
    about: "Every open project that has no quota of its own gets this one, and so does each new project. Earlier days keep \
            the quota that they had.",
    done: "The default quota on {filesystem} is saved.",
    endpoint: (Verb::Put, "/filesystems/{filesystem}/default-quotas"),
    page: "/admin/storage/{filesystem}/default-quota",
    fields: &[
        SPACE.hint("Such as 1 TB. Leave this empty to have no default from the first day on."),
        FILES,
        FROM,
    ],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::DEFAULTS, DefaultQuotaRow { filesystem, from, quota, files }),
    keys: &["from"],
    run: run!(default),
    ..DEFAULTS
};

async fn default(context: ActionContext<'_>) -> Result<Outcome> {
    let (own, from) = (context.filesystem().await?, context.form.needed(&FROM)?);
    let stored = Vec::from_iter(reports::defaults(context.write, &own).rows.into_iter().map(|row| row.from));
    let taken =
        "there is a default quota with this first day already. Choose another day, or correct that one";
    let former = context.edited_key(|form: &Form| form.needed::<Date>(&FROM), &stored, &FROM, taken)?;
    if let Some(former) = former.filter(|former| *former != from) {
        storage::remove_default(context.write, &own.name, former).await?;
    }
    storage::set_default(context.write, &own.name, from, size(context.form)?).await?;
    Ok(context.backdated(&own, Some(former.map_or(from, |former| former.min(from)))))
}

pub(crate) static REMOVE_DEFAULT: Action = Action {
    label: "Remove the default quota",
    title: "Remove a default quota of {filesystem}",
    about: "It is as if this default had never been entered.",
    done: "The default quota is removed.",
    endpoint: (Verb::Delete, "/filesystems/{filesystem}/default-quotas"),
    page: "/admin/storage/{filesystem}/default-quota/remove",
    fields: &[FROM],
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    keys: &["from"],
    run: run!(remove_default),
    ..DEFAULTS
};

async fn remove_default(context: ActionContext<'_>) -> Result<Outcome> {
    let (own, from) = (context.filesystem().await?, context.form.needed(&FROM)?);
    storage::remove_default(context.write, &own.name, from)
        .await
        .map(|()| context.backdated(&own, Some(from)))
}

const FILESYSTEM: Field =
    Field::new("filesystem", "File system", Control::Lookup(Options::Filesystems)).required();
const THROUGH: Field =
    Field::new("through", "Last day", Control::Day).hint("Optional. Nothing is deleted when a quota ends.");
const INCREASE: Field = Field::new("increase", "Add this to the quota that the project has", Control::Flag)
    .hint("Otherwise it takes the place of the directory's quota from its first day to its last. Any increases still come on top.");
const DIRECTORY: Field = Field::new("directory", "Directory", Control::Name).hint(
    "Its fileset, group, id or path in reports. Leave this empty for the directory that the project has, or else the one with its name.",
);
const KEY: Field = Field::new("key", "Reference", Control::Name)
    .hint("Optional. The centre file and the API know the quota by this name.");

pub(crate) static SET: Action = Action {
    label: "Save the quota",
    title: "A quota for {name}",
    about: "Days before the first day keep the quota that they had, and so do their bills.",
    done: "The quota of {name} is saved. Set it on the file system too: its page under Admin lists what to set.",
    endpoint: (Verb::Put, "/projects/{name}/quotas"),
    page: "/projects/{name}/quota",
    fields: &[FILESYSTEM, SPACE.required(), FILES, FROM, THROUGH, INCREASE, DIRECTORY, KEY],
    confirmation: Confirmation::Preview,
    subject: subject!(QUOTAS, QuotaRow { filesystem, quota, files, from, through, increase, directory, key }),
    keys: &["key", "from"],
    run: run!(set),
    ..DEFAULTS
};

async fn set(context: ActionContext<'_>) -> Result<Outcome> {
    let project = context.account().await?;
    let stored = reports::quotas(context.write, &project).await?.rows.into_iter();
    let stored = Vec::from_iter(stored.map(|row| (row.key, row.from)));
    let key_of = |form: &Form| Ok((form.text(KEY.name).to_owned(), form.needed(&FROM)?));
    let former = match context.intent {
        Intent::Edit(_) => context.edited_key(
            key_of,
            &stored,
            &FROM,
            "this quota already changes on that day; correct that row instead",
        )?,
        _ => None,
    };
    save(&context, &project, former).await
}

async fn save(
    context: &ActionContext<'_>,
    project: &Account,
    former: Option<(String, Date)>,
) -> Result<Outcome> {
    let (form, on) =
        (context.form, context.filesystem().await.map_err(|error| error.about_field(FILESYSTEM.name))?);
    let wanted = Quota {
        key: form.given(&KEY)?,
        directory: form.given(&DIRECTORY)?,
        size: size(form)?.ok_or_else(|| Error::in_field(SPACE.name, "give a size like 10 TB"))?,
        from: form.needed(&FROM)?,
        through: form.given(&THROUGH)?,
        is_increase: form.is_on(&INCREASE),
    };
    let earliest = former.as_ref().map_or(wanted.from, |(_, day)| wanted.from.min(*day));
    storage::set_quota(
        context.write,
        project,
        &on,
        wanted,
        former.as_ref().map(|(key, day)| (key.as_str(), *day)),
    )
    .await?;
    Ok(context.backdated(&on, Some(earliest)))
}

const PROJECT: Field =
    Field::new("project", "Project", Control::Name).suggesting(Options::Projects).required();

pub(crate) static GIVE: Action = Action {
    title: "Give a project a quota on {filesystem}",
    about: "The directory counts as the project's from the first day on, and is billed to it if the file system has a price.",
    done: "The quota of {project} is saved.",
    endpoint: (Verb::Post, "/filesystems/{filesystem}/quotas"),
    page: "/admin/storage/{filesystem}/quota",
    fields: &[PROJECT, DIRECTORY, SPACE.required(), FILES, FROM, THROUGH],
    subject: None,
    keys: &["directory"],
    run: run!(give),
    ..SET
};

async fn give(context: ActionContext<'_>) -> Result<Outcome> {
    let project = accounts::main_of(context.write, context.form.text(PROJECT.name)).await;
    save(&context, &project.map_err(|error| error.about_field(PROJECT.name))?, None).await
}

pub(crate) static REMOVE: Action = Action {
    label: "Remove the quota",
    title: "Remove a quota of {name}",
    about: "It is as if this row had never been entered. To end a quota and keep its past, give it a last day instead.",
    done: "The quota is removed.",
    endpoint: (Verb::Delete, "/projects/{name}/quotas"),
    page: "/projects/{name}/remove-quota",
    fields: &[KEY.hint("").required(), FROM],
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    keys: &["key", "from"],
    run: run!(remove),
    ..DEFAULTS
};

async fn remove(context: ActionContext<'_>) -> Result<()> {
    storage::remove_quota(
        context.write,
        &context.account().await?,
        context.form.text(KEY.name),
        context.form.needed(&FROM)?,
    )
    .await
}
