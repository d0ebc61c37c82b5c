//! Which Unix groups are Bursar's to keep. A group is stored before it is made in the directory, so its GID stays the same
//! whatever goes wrong afterwards.

use std::collections::HashSet;

use bursar_domain::{Name, ProjectId};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

use crate::directory::accounts::{self, Account, Holder};
use crate::directory::{ldap, projects};
use crate::store::entities::project;
use crate::store::entities::unix_group::{Column, Entity, Model};
use crate::{Change, Error, Result, Write};

pub(super) const KIND: &str = "Unix group";
/// Lower GIDs belong to the operating system, and some of them give great power.
pub const LOWEST_GID: i64 = 1_000;

#[use_case]
pub async fn keep_groups(write: &Write, is_on: bool) -> Result<()> {
    write.require_admin()?;
    let (mut state, mut change) =
        (ldap::state(write).await?, Change::to("centre", &write.centre.slug, false));
    change.switch(
        &mut state.keeps_groups,
        Some(is_on),
        "Unix groups are kept",
        "Unix groups are no longer kept",
    );
    write.record(change);
    write.save(state).await
}

pub struct NewGroup {
    pub project: ProjectId,
    pub name: String,
    pub gid: i64,
}

/// Stores groups that are about to be made. It is refused if another sync has got there first.
#[use_case]
pub async fn reserve_groups(write: &Write, new: &[NewGroup]) -> Result<()> {
    write.require_admin()?;
    let stored = ldap::groups(write).await?;
    let (projects, gids): (HashSet<_>, HashSet<_>) =
        stored.iter().map(|row| (row.project_id, row.gid)).unzip();
    if new.iter().any(|own| projects.contains(&own.project) || gids.contains(&Some(own.gid))) {
        return Err(Error::Conflict(
            "another sync or an admin has changed the groups meanwhile; the next sync goes on from there"
                .into(),
        ));
    }
    let row = |(id, own): (i64, &NewGroup)| Model {
        centre_id: write.centre.id,
        id,
        project_id: own.project,
        name: own.name.clone(),
        gid: Some(own.gid),
        is_adopted: false,
        removes_others: true,
        is_released: false,
    };
    write.insert_all((write.next_id::<Entity>().await?..).zip(new).map(row).collect::<Vec<_>>()).await
}

/// Stores the GID with which an adopted group was first found.
#[use_case]
pub async fn note_gid(write: &Write, project: ProjectId, name: &str, gid: i64) -> Result<()> {
    write.require_admin()?;
    let own = write.update::<Entity>().where_eq(Column::ProjectId, project).where_eq(Column::Name, name);
    own.filter(Column::Gid.is_null()).set(Column::Gid, gid).run().await.map(drop)
}

pub struct Adoption {
    pub name: Name,
    /// With none, a group that is new to Bursar keeps those who have never been members of the project.
    pub removes_others: Option<bool>,
}

/// Makes a group that exists the project's. Any group that the project had is left as it is.
#[use_case]
pub async fn adopt_group(write: &Write, account: &Account, wanted: Adoption) -> Result<()> {
    declare_group(write, account, wanted, None, false).await
}

/// [`adopt_group`], or for a centre file also a group that Bursar has made or released. `known` is its GID, and whether it
/// was adopted.
#[boxed]
pub(crate) async fn declare_group(
    write: &Write,
    account: &Account,
    wanted: Adoption,
    known: Option<(i64, bool)>,
    is_released: bool,
) -> Result<()> {
    write.require_admin()?;
    if account.holder != Holder::Project {
        return Err(Error::in_field(
            "project",
            format!("the account {} is not a project, and so has no Unix group", account.name),
        ));
    }
    let (project, all, name) =
        (projects::row_of(write, account).await?, ldap::groups(write).await?, &wanted.name);
    let followed: Vec<String> = write
        .select::<project::Entity>()
        .filter(project::Column::FollowedGroup.is_not_null())
        .values([project::Column::FollowedGroup])
        .await?;
    if let Some(other) = all
        .iter()
        .find(|row| !is_released && row.project_id != project.id && ldap::is_kept_as(row, name.as_str()))
    {
        let owner = accounts::select(
            write,
            sql!("AND a.project_id = ? AND NOT a.is_high_priority", other.project_id),
        )
        .await?
        .remove(0);
        return Err(Error::in_field(
            "group",
            format!("the group {name} is kept for {}; release it there first", owner.name),
        ));
    } else if !is_released && followed.iter().any(|own| Name::key_of(own) == name.key()) {
        return Err(Error::in_field(
            "group",
            format!("a project follows the group {name}, so Bursar cannot also decide who is in it"),
        ));
    }
    let stored =
        all.iter().rfind(|row| row.project_id == project.id && Name::key_of(&row.name) == name.key());
    let mut change = Change::to(KIND, name, false);
    let mut row = match stored.cloned() {
        Some(row) if known.is_some_and(|(gid, _)| row.gid.is_some_and(|own| own != gid)) => {
            return Err(Error::in_field(
                "gid",
                format!("the group {name} has another GID, which cannot be changed"),
            ));
        }
        Some(row) => row,
        None => {
            let is_adopted = known.is_none_or(|(_, is_adopted)| is_adopted);
            if !is_adopted && all.iter().any(|row| row.gid == known.map(|(gid, _)| gid)) {
                return Err(Error::in_field("gid", "another group has had this GID, and none is used twice"));
            }
            change.note(format!("{} for {}", if is_adopted { "adopted" } else { "kept" }, account.name));
            Model {
                centre_id: write.centre.id,
                id: write.next_id::<Entity>().await?,
                project_id: project.id,
                name: name.to_string(),
                gid: known.map(|(gid, _)| gid),
                is_adopted,
                removes_others: !is_adopted,
                is_released,
            }
        }
    };
    change.switch(&mut row.is_released, Some(is_released), "released", "kept again");
    change.switch(
        &mut row.removes_others,
        wanted.removes_others,
        "only for the project's members",
        "others may stay in it",
    );
    if !is_released
        && all.iter().any(|other| other.project_id == project.id && !other.is_released && other.id != row.id)
    {
        release_group(write, account).await?;
    }
    write.record(change);
    write.save(row).await
}

/// Stops keeping a project's group, which stays in the directory as it is.
#[use_case]
pub async fn release_group(write: &Write, account: &Account) -> Result<()> {
    write.require_admin()?;
    let own = write.select::<Entity>().where_eq(Column::ProjectId, account.project_id);
    let Some(row) = own.where_eq(Column::IsReleased, false).one().await? else { return Ok(()) };
    write.record(Change::event(KIND, &row.name, "released"));
    write.save(Model { is_released: true, ..row }).await
}
