//! The bank's side of a sync with an LDAP directory. Nothing here talks to the directory, so no transaction waits for it.

mod following;
mod groups;
mod wanted;

use bursar_domain::{Email, Name, Title};
use bursar_macros::use_case;

pub use following::{follow, set_followed_group};
pub(crate) use groups::declare_group;
pub use groups::{
    Adoption, LOWEST_GID, NewGroup, adopt_group, keep_groups, note_gid, release_group, reserve_groups,
};
pub use wanted::{Group, Project, Wanted, latest_change, wanted};

pub use crate::directory::ldap::Problem;
use crate::directory::{ldap, people};
use crate::store::db::to_json;
use crate::store::entities::ldap_state;
use crate::{Change, Result, Write, workflows};

/// Someone as the directory has them.
#[derive(Debug, Clone)]
pub struct DirectoryPerson {
    pub username: Name,
    pub full_name: Option<Title>,
    pub email: Option<Email>,
}

/// Fills in the names and addresses that people lack, and confirms an address that a PI gave if the directory has the same.
/// An address signs its reader in, so an admin is given none.
#[use_case]
pub async fn fill_in(write: &Write, found: &[DirectoryPerson]) -> Result<()> {
    write.require_admin()?;
    for DirectoryPerson { username, full_name, email } in found {
        let row = people::row_of(write, username.as_str()).await?;
        let Some(row) = row.filter(|row| !row.is_removed && row.name_key == username.key()) else { continue };
        let full_name = full_name.clone().filter(|_| row.full_name.is_none());
        let email = match (&row.email, email) {
            (None, Some(email)) if !row.is_admin => Some(email.clone()),
            (Some(own), Some(email))
                if row.sponsor_id.is_some() && Name::key_of(own) == Name::key_of(email.as_str()) =>
            {
                Some(own.parse()?)
            }
            _ => None,
        };
        if full_name.is_some() || email.is_some() {
            let (username, full_name, email) = (username.clone(), full_name.map(Some), email.map(Some));
            workflows::people::declare(
                write,
                workflows::people::Declaration { username, full_name, email, stays_unconfirmed: false },
            )
            .await?;
        }
    }
    Ok(())
}

#[use_case]
pub async fn ask_for_sync(write: &Write) -> Result<()> {
    write.require_admin()?;
    let state = ldap::state(write).await?;
    write.record(Change::event("centre", &write.centre.slug, "a sync with the directory was asked for"));
    write.save(ldap_state::Model { syncs_asked: state.syncs_asked + 1, ..state }).await
}

/// How a sync went.
#[derive(Default)]
pub struct Outcome {
    /// What it changed in the directory's groups, for the audit trail. Each is a group's name and what was done to it.
    pub group_changes: Vec<(String, Vec<String>)>,
    /// This sums up all that it changed, if anything.
    pub summary: Option<String>,
    pub problems: Vec<Problem>,
    /// Why it broke off, if it did.
    pub failure: Option<String>,
}

#[use_case]
pub async fn note_outcome(write: &Write, outcome: &Outcome) -> Result<()> {
    write.require_admin()?;
    let mut state = ldap::state(write).await?;
    (state.tried_at, state.failure) =
        (Some(write.now), outcome.failure.as_ref().map(|text| text.replace('\0', "")));
    if outcome.failure.is_none() {
        (state.succeeded_at, state.problems) = (Some(write.now), to_json(&outcome.problems)?);
    }
    if outcome.summary.is_some() {
        (state.changed_at, state.last_changes) = (Some(write.now), outcome.summary.clone());
    }
    for (name, details) in &outcome.group_changes {
        write.record(Change::event(groups::KIND, name, details.join(", ")));
    }
    write.save(state).await
}
