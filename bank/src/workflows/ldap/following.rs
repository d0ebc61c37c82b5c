//! Projects whose members follow a group in the directory.

use std::collections::HashSet;

use bursar_domain::access::Role;
use bursar_domain::{Name, PersonId, ProjectId, counted, grouped, quoted, signed};
use bursar_macros::use_case;

use crate::directory::accounts::{self, Account};
use crate::directory::projects::{self, Membership};
use crate::directory::{ldap, people};
use crate::store::entities::member;
use crate::{Change, Departure, Error, Result, Write};

/// A larger group is more likely the whole campus than a project.
const MAX_MEMBERS: usize = 2_000;
/// This many may always leave at once. More than that may not if they are over half of those who came from the group.
const FEW: usize = 5;

/// With no group, the members stay, as if they had been added by hand. So do those of a group that is followed no longer.
#[use_case]
pub async fn set_followed_group(write: &Write, account: &Account, group: Option<&Name>) -> Result<()> {
    // To follow a group is to see who is in it, so a PI must not choose just any.
    if group.is_some() {
        write.require_admin()?;
    }
    Membership::to_manage(write, account).await?;
    let (mut row, mut change) =
        (projects::row_of(write, account).await?, Change::to("project", &account.name, false));
    if let Some(name) = group
        && ldap::groups(write).await?.iter().any(|own| ldap::is_kept_as(own, name.as_str()))
    {
        return Err(Error::in_field(
            "group",
            format!("the members of {name} are decided in Bursar, so no project can follow it"),
        ));
    } else if group.map(Name::key) == row.followed_group.as_deref().map(Name::key_of) {
        return Ok(());
    }
    row.followed_group = group.map(Name::to_string);
    change.note(group.map_or("follows no group".into(), |name| format!("follows the group {name}")));
    write.record(change);
    let own = write.update::<member::Entity>().where_eq(member::Column::ProjectId, row.id);
    own.set(member::Column::IsFromGroup, false).run().await?;
    write.save(row).await
}

/// Adds the group's members, and removes the ordinary members who have left it. Those who were never in it stay. Returns what
/// it could not do, as a sentence.
#[use_case]
pub async fn follow(
    write: &Write,
    project: ProjectId,
    group: &str,
    usernames: &[Name],
) -> Result<Option<String>> {
    write.require_admin()?;
    let followed =
        sql!("AND a.project_id = ? AND p.followed_group = ? AND NOT a.is_high_priority", project, group);
    let Some(account) = accounts::select(write, followed).await?.pop() else { return Ok(None) };
    if usernames.is_empty() {
        return Ok(Some(format!(
            "The group {group} has no members, which may be a fault in the directory, so nobody was removed."
        )));
    } else if usernames.len() > MAX_MEMBERS {
        return Ok(Some(format!(
            "The group {group} has more than {} members, so it is not followed.",
            grouped(MAX_MEMBERS)
        )));
    }
    let (mut membership, mut change) =
        (Membership::of(write, project).await?, Change::to("project", &account.name, false));
    let mut known =
        people::by_usernames(write, &Vec::from_iter(usernames.iter().map(Name::to_string))).await?;
    // A closed project's members can still reach its files, so it goes on losing those who leave.
    let is_open = !account.is_closed && membership.past_term().is_none();
    let new = Vec::from_iter(usernames.iter().filter(|name| is_open && !known.contains_key(&name.key())));
    let erased = people::erased_among(write, &new).await?;
    known.extend(
        people::find_or_create(
            write,
            &Vec::from_iter(new.into_iter().filter(|name| erased.iter().all(|own| own.key() != name.key()))),
        )
        .await?
        .0,
    );
    let followers = Vec::from_iter(
        membership
            .rows()
            .filter(|row| row.is_from_group && row.role == Role::Member)
            .map(|row| row.person_id),
    );
    let mut present = HashSet::<PersonId>::new();
    for person in
        usernames.iter().filter_map(|name| known.get(&name.key())).filter(|person| !person.is_removed)
    {
        present.insert(person.id);
        if is_open && !membership.has_expired(person.id) {
            membership.raise(person, Role::Member, &mut change).await?;
        }
    }
    membership.mark_from_group(&present).await?;
    let gone = Vec::from_iter(followers.iter().copied().filter(|person| !present.contains(person)));
    let is_sudden = gone.len() > FEW && gone.len() * 2 > followers.len();
    if !is_sudden && !gone.is_empty() {
        for person in people::present(write, gone.clone()).await? {
            change.note(format!("{} left the group {group}", quoted(&person.username)));
        }
        membership.remove(&gone, Departure::LeftGroup).await?;
    }
    write.record(change);
    Ok(is_sudden.then(|| format!(
        "The group {group} has lost {} at once, which may be a fault in the directory, so nobody was removed. If they have \
         really left, remove them on the project's People tab.",
        counted(signed(gone.len()), "member")
    )))
}
