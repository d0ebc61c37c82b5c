//! What is to be done with the centre's LDAP directory. These only store the wish, which the next sync carries out.

use bursar_bank::reports::joining::JoiningRow;
use bursar_bank::reports::ldap::DirectoryStateRow;
use bursar_bank::workflows::ldap::{self, Adoption};
use bursar_bank::{Error, Result};
use bursar_domain::Name;
use bursar_ldap::Directory;

use super::members::BY_A_MANAGER;
use super::{Action, ActionContext, DEFAULTS, Verb, run, subject};
use crate::listings::membership::{DIRECTORY, JOINING};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] = &[&KEEP_GROUPS, &SYNC, &ADOPT, &RELEASE, &FOLLOW, &STOP_FOLLOWING];

impl ActionContext<'_> {
    fn directory(&self) -> Result<&Directory> {
        self.portal
            .directories
            .require(&self.write.centre().slug)
            .map_err(|cause| Error::Conflict(cause.to_string()))
    }

    fn require_place_for_groups(&self) -> Result<()> {
        let cause =
            "the directory has no place for Unix groups yet; whoever runs Bursar must set groups and gids";
        self.directory()?.takes_groups().then_some(()).ok_or_else(|| Error::Conflict(cause.into()))
    }
}

const KEEPS: Field = Field::new("keeps_groups", "Keep a Unix group for each project", Control::Flag)
    .hint("If you turn this off, the groups stay as they are.")
    .required();

pub(crate) static KEEP_GROUPS: Action = Action {
    label: "Save",
    title: "Keep the Unix groups",
    about: "Bursar makes a group for each open project, and keeps its members the same as the project's. It changes no other group, \
            unless you adopt one. Look at the dry run first.",
    done: "This is saved. A sync follows within a few seconds.",
    endpoint: (Verb::Patch, "/directory"),
    page: "/admin/directory/keep-groups",
    fields: &[KEEPS],
    subject: subject!(DIRECTORY, DirectoryStateRow { keeps_groups }),
    run: run!(keep_groups),
    ..DEFAULTS
};

async fn keep_groups(context: ActionContext<'_>) -> Result<()> {
    let Some(is_on) = context.form.given(&KEEPS)? else { return Ok(()) };
    if is_on {
        context.require_place_for_groups()?;
    }
    ldap::keep_groups(context.write, is_on).await
}

pub(crate) static SYNC: Action = Action {
    label: "Sync now",
    title: "Sync with the directory now",
    about: "Bursar syncs by itself after each change of members, and every five minutes.",
    done: "A sync begins within a few seconds. Reload this page to see how it went.",
    endpoint: (Verb::Post, "/directory/syncs"),
    page: "/admin/directory/sync",
    run: run!(sync),
    ..DEFAULTS
};

async fn sync(context: ActionContext<'_>) -> Result<()> {
    context.directory()?;
    ldap::ask_for_sync(context.write).await
}

const GROUP: Field = Field::new("group", "Name of the group", Control::Name);
const REMOVE_OTHERS: Field = Field::new(
    "remove_others",
    "Remove everyone from the group who is not a member of the project",
    Control::Flag,
)
.hint("Otherwise people are removed only when they leave the project, and the others are listed for you.");

pub(crate) static ADOPT: Action = Action {
    label: "Adopt the group",
    title: "Adopt a Unix group for {name}",
    about: "The group keeps its name and its GID, and the project's members are added to it. It must be in the part of the directory \
            that is set aside for Bursar's groups. Any group that the project had before is no longer kept, until you adopt it again.",
    done: "Bursar now keeps the group {group} for {name}, and no other. Reload this page in a few seconds to see whether the directory has it.",
    endpoint: (Verb::Put, "/projects/{name}/unix-group"),
    page: "/admin/directory/groups/{name}/adopt",
    fields: &[GROUP.required(), REMOVE_OTHERS],
    keys: &["group", "remove_others"],
    run: run!(adopt),
    ..DEFAULTS
};

async fn adopt(context: ActionContext<'_>) -> Result<()> {
    context.require_place_for_groups()?;
    let wanted =
        Adoption { name: context.form.needed(&GROUP)?, removes_others: context.form.given(&REMOVE_OTHERS)? };
    ldap::adopt_group(context.write, &context.account().await?, wanted).await
}

pub(crate) static RELEASE: Action = Action {
    label: "Release the group",
    title: "Release the Unix group of {name}",
    about: "The group stays in the directory with the members that it has, and Bursar no longer changes it. The project gets no new \
            group until you adopt one. The GID is never used again.",
    done: "Bursar no longer keeps a Unix group for {name}.",
    endpoint: (Verb::Delete, "/projects/{name}/unix-group"),
    page: "/admin/directory/groups/{name}/release",
    run: run!(release),
    ..DEFAULTS
};

async fn release(context: ActionContext<'_>) -> Result<()> {
    ldap::release_group(context.write, &context.account().await?).await
}

pub(crate) static FOLLOW: Action = Action {
    label: "Save",
    title: "Let the members of {name} follow a group",
    about: "Everyone in that group of the directory becomes a member, and leaves the project when they leave the group. The PI, the \
            managers and members who have never been in the group stay.",
    endpoint: (Verb::Put, "/projects/{name}/followed-group"),
    page: "/projects/{name}/follow-group",
    done: "The members of {group} are added within a minute. If that fails, this page says why under Joining and leaving.",
    fields: &[GROUP.required()],
    subject: subject!(JOINING, JoiningRow { group }),
    run: run!(follow),
    ..DEFAULTS
};

async fn follow(context: ActionContext<'_>) -> Result<()> {
    let (account, group) = (context.account().await?, context.form.needed::<Name>(&GROUP)?);
    context.directory()?;
    ldap::set_followed_group(context.write, &account, Some(&group)).await
}

pub(crate) static STOP_FOLLOWING: Action = Action {
    label: "Stop following",
    title: "Stop {name} from following its group",
    about: "The members stay, as if they had been added by hand. Only an admin can let the project follow a group again.",
    done: "The project {name} follows no group. Its members stay.",
    endpoint: (Verb::Delete, "/projects/{name}/followed-group"),
    page: "/projects/{name}/stop-following",
    requires: BY_A_MANAGER.requires,
    run: run!(stop_following),
    ..DEFAULTS
};

async fn stop_following(context: ActionContext<'_>) -> Result<()> {
    ldap::set_followed_group(context.write, &context.account().await?, None).await
}
