//! What a sync needs to know of the centre.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::{Name, ProjectId};
use bursar_macros::use_case;

use crate::directory::ldap;
use crate::store::entities::audit_entry;
use crate::{Read, Result};

/// Two of these are equal if nothing that a sync goes by has changed in Bursar.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Wanted {
    pub keeps_groups: bool,
    syncs_asked: i64,
    /// These are in order of name. Personal accounts are left out.
    pub projects: Vec<Project>,
    /// The members who lack a name or a confirmed address, by username.
    pub incomplete: BTreeSet<String>,
    /// Every GID that a group has ever had.
    pub gids: BTreeSet<i64>,
    /// Those of them that Bursar gave out.
    pub made_gids: BTreeSet<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    pub id: ProjectId,
    pub name: String,
    pub is_closed: bool,
    /// A member with several usernames is here under each, as in Slurm.
    pub members: BTreeSet<String>,
    /// The keys of the former members' usernames. They are loaded only for a group from which nobody else is removed.
    pub former: BTreeSet<String>,
    pub group: Option<Group>,
    /// A project whose group was released gets no new one.
    pub has_had_group: bool,
    pub followed: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Group {
    pub name: String,
    pub gid: Option<i64>,
    pub is_adopted: bool,
    pub removes_others: bool,
}

/// This number grows with every change that is recorded, and is far quicker to read than [`wanted`].
#[use_case]
pub async fn latest_change(read: &Read) -> Result<i64> {
    read.require_admin()?;
    Ok(read.select::<audit_entry::Entity>().max(audit_entry::Column::Id).await?.unwrap_or(0))
}

#[use_case]
pub async fn wanted(read: &Read) -> Result<Wanted> {
    read.require_admin()?;
    let (centre, state, groups) = (read.centre.id, ldap::state(read).await?, ldap::groups(read).await?);
    let all = "SELECT j.id, a.name, a.is_closed, j.followed_group FROM accounts a JOIN projects j ON j.centre_id = a.centre_id AND j.id = a.project_id
         WHERE a.centre_id = ? AND NOT a.is_high_priority AND NOT j.is_personal";
    let project = |(id, name, is_closed, followed)| {
        let (members, former) = Default::default();
        (id, Project { id, name, is_closed, members, former, group: None, has_had_group: false, followed })
    };
    let mut projects: HashMap<ProjectId, Project> =
        sql!(all, centre).values(read.db()).await?.into_iter().map(project).collect();
    for row in &groups {
        let Some(project) = projects.get_mut(&row.project_id) else { continue };
        project.has_had_group = true;
        if !row.is_released {
            project.group = Some(Group {
                name: row.name.clone(),
                gid: row.gid,
                is_adopted: row.is_adopted,
                removes_others: row.removes_others,
            });
        }
    }
    let members = "SELECT m.project_id, n.username, p.is_removed, n.id = p.id AND (p.full_name IS NULL OR p.email IS NULL OR p.sponsor_id IS NOT NULL)
         FROM people n JOIN people p ON p.centre_id = n.centre_id AND p.id = COALESCE(n.merged_into_id, n.id)
         JOIN members m ON m.centre_id = p.centre_id AND m.person_id = p.id WHERE n.centre_id = ?";
    let (mut incomplete, mut former) = (BTreeSet::new(), Vec::new());
    for (id, username, is_removed, is_incomplete) in
        sql!(members, centre).values::<(ProjectId, String, bool, bool)>(read.db()).await?
    {
        if is_removed {
            former.push((id, Name::key_of(&username)));
            continue;
        }
        incomplete.extend(is_incomplete.then(|| username.clone()));
        projects.entry(id).and_modify(|project| _ = project.members.insert(username));
    }
    if groups.iter().any(|row| !row.removes_others) {
        let query = "SELECT f.project_id, n.name_key FROM people n
             JOIN former_members f ON f.centre_id = n.centre_id AND f.person_id = COALESCE(n.merged_into_id, n.id) WHERE n.centre_id = ?";
        former.extend(sql!(query, centre).values::<(ProjectId, String)>(read.db()).await?);
    }
    for (id, key) in former {
        let project =
            projects.get_mut(&id).filter(|own| own.group.as_ref().is_some_and(|group| !group.removes_others));
        project.into_iter().for_each(|project| _ = project.former.insert(key.clone()));
    }
    let mut projects = Vec::from_iter(projects.into_values());
    projects.sort_by_cached_key(|project| Name::key_of(&project.name));
    let made_gids = groups.iter().filter(|row| !row.is_adopted).filter_map(|row| row.gid).collect();
    let gids = groups.iter().filter_map(|row| row.gid).collect();
    Ok(Wanted {
        keeps_groups: state.keeps_groups,
        syncs_asked: state.syncs_asked,
        projects,
        incomplete,
        gids,
        made_gids,
    })
}
