//! Working out what to change in the projects' Unix groups.

use std::collections::{HashMap, HashSet};

use bursar_bank::Result;
use bursar_bank::workflows::ldap::{Group, LOWEST_GID, NewGroup, Project, Wanted};
use bursar_domain::Name;

use crate::connection::Connection;
use crate::groups::{Edit, Existing, GroupMember};
use crate::people::Listed;
use crate::settings::GroupSettings;

#[derive(Default)]
pub(crate) struct Plan<'a> {
    /// These must be stored before any edit is made.
    pub new: Vec<NewGroup>,
    /// These adopted groups have been found for the first time, with these GIDs.
    pub found: Vec<NewGroup>,
    pub edits: Vec<(&'a Project, Edit)>,
    pub problems: Vec<(&'a Project, String)>,
}

struct Planner<'a> {
    people: &'a HashMap<String, Listed>,
    holds_dns: bool,
    plan: Plan<'a>,
}

pub(crate) async fn plan<'a>(
    connection: &Connection<'_>,
    settings: &GroupSettings,
    wanted: &'a Wanted,
    people: &'a HashMap<String, Listed>,
) -> Result<Plan<'a>> {
    let named = |project: &'a Project| match &project.group {
        Some(group) => Some((project, group.name.clone())),
        None if project.is_closed || project.has_had_group => None,
        None => Some((project, format!("{}{}", settings.prefix, project.name.to_lowercase()))),
    };
    let projects = Vec::from_iter(wanted.projects.iter().filter_map(named));
    let usernames = people.values().map(|(own, dn)| (dn.to_lowercase(), own.username.to_string())).collect();
    let existing = connection
        .groups(settings, &Vec::from_iter(projects.iter().map(|(_, name)| name.clone())), usernames)
        .await?;
    let (mut planner, mut absent) =
        (Planner { people, holds_dns: connection.holds_dns(), plan: Plan::default() }, Vec::new());
    for (project, name) in projects {
        let problem = match (
            &project.group,
            existing.get(&Name::key_of(&name)).map_or(&[][..], Vec::as_slice),
        ) {
            (Some(group), [only]) => planner.keep(project, group, only).err(),
            (Some(group), []) if group.is_adopted => Some(format!(
                "The directory has no group {name} in the place that is set aside for Bursar's groups."
            )),
            (_, []) => {
                absent.push((project, name));
                None
            }
            (Some(_), _) => {
                Some(format!("The directory has several groups called {name}, so none is changed."))
            }
            (None, [Existing { marked_gid: Some(_), .. }]) => Some(format!(
                "Bursar made the group {name}, but has no record of that, as happens when a backup is restored. Adopt it if it is this project's."
            )),
            (None, _) => Some(format!(
                "A group {name} exists already, and Bursar did not make it. Adopt it if it is this project's."
            )),
        };
        planner.plan.problems.extend(problem.map(|text| (project, text)));
    }
    planner.make(connection, settings, wanted, absent).await?;
    Ok(planner.plan)
}

impl<'a> Planner<'a> {
    /// Plans the groups that are not in the directory: those of new projects, and those that someone has deleted.
    async fn make(
        &mut self,
        connection: &Connection<'_>,
        settings: &GroupSettings,
        wanted: &Wanted,
        absent: Vec<(&'a Project, String)>,
    ) -> Result<()> {
        let gid_of = |project: &Project| project.group.as_ref()?.gid;
        let mut taken =
            connection.names_in_use(&Vec::from_iter(absent.iter().map(|(_, name)| name.clone()))).await?;
        let in_use = connection
            .gids_in_use(settings, &Vec::from_iter(absent.iter().filter_map(|(project, _)| gid_of(project))))
            .await?;
        let count = absent.iter().filter(|(project, _)| project.group.is_none()).count();
        let mut free = free_gids(connection, settings, wanted, count).await?.into_iter();
        let kept: HashSet<String> =
            wanted.projects.iter().filter_map(|own| Some(Name::key_of(&own.group.as_ref()?.name))).collect();
        for (project, name) in absent {
            let is_new = project.group.is_none();
            let gid = match gid_of(project) {
                _ if !Name::is_plain(&name) => Err(format!(
                    "The name {name} has characters that a Unix group's cannot. Rename the project, or adopt a group."
                )),
                _ if (is_new && kept.contains(&Name::key_of(&name)))
                    || !taken.insert(Name::key_of(&name)) =>
                {
                    Err(format!(
                        "Another group has the name {name}, so this one cannot be made. Adopt a group of another name."
                    ))
                }
                Some(gid) if !settings.gids.contains(&gid) || !name.starts_with(&settings.prefix) => {
                    Err(format!(
                        "The group {name} is missing. It is not made again, because its name or its GID {gid} is outside what Bursar may use."
                    ))
                }
                Some(gid) if in_use.contains(&gid) => Err(format!(
                    "The group {name} is missing. It is not made again, because another entry has its GID {gid}."
                )),
                Some(gid) => Ok(gid),
                None => free
                    .next()
                    .ok_or("No GID is left in the range. Whoever runs Bursar can extend it.".into()),
            };
            match gid {
                Ok(gid) => {
                    self.plan.new.extend(is_new.then(|| NewGroup {
                        project: project.id,
                        name: name.clone(),
                        gid,
                    }));
                    let add = self.missing_from(project, &[]);
                    self.plan
                        .edits
                        .push((project, Edit { dn: None, name, gid: Some(gid), add, remove: Vec::new() }));
                }
                Err(text) => self.plan.problems.push((project, text)),
            }
        }
        Ok(())
    }

    /// Plans the changes to a group that exists, or says why it is left alone.
    fn keep(&mut self, project: &'a Project, group: &Group, existing: &Existing) -> Result<(), String> {
        let name = &group.name;
        let repaired_gid = match (group.gid, existing.gid) {
            (None, None) => return Err(format!("The group {name} has no GID, so it is not a Unix group.")),
            (_, Some(gid)) if group.is_adopted && gid < LOWEST_GID => {
                return Err(format!(
                    "The group {name} has the GID {gid} of a system group, so it is not changed."
                ));
            }
            (None, Some(gid)) => {
                self.plan.found.push(NewGroup { project: project.id, name: name.clone(), gid });
                None
            }
            (own, found) if own == found => None,
            (own, _) if own == existing.marked_gid => own,
            (Some(gid), _) => {
                return Err(format!(
                    "The group {name} does not have the GID {gid}, so it may be someone else's and is not changed."
                ));
            }
        };
        let keys: HashSet<String> = project.members.iter().map(|username| Name::key_of(username)).collect();
        let (mut remove, mut others) = (Vec::new(), Vec::new());
        // A DN that is not known as a person's stays, so a directory that has lost its people loses no memberships.
        for (member, username) in
            existing.members.iter().filter_map(|own| Some((own, own.username.as_ref()?)))
        {
            match Name::key_of(username) {
                key if keys.contains(&key) => {}
                key if group.removes_others || project.former.contains(&key) => remove.push(member.clone()),
                _ => others.push(username.clone()),
            }
        }
        if !others.is_empty() {
            self.plan.problems.push((
                project,
                format!(
                    "These people are in {name} but not in the project, and stay in the group: {}.",
                    listed(others)
                ),
            ));
        }
        let add = self.missing_from(project, &existing.members);
        if repaired_gid.is_some() || !add.is_empty() || !remove.is_empty() {
            self.plan.edits.push((
                project,
                Edit { dn: Some(existing.dn.clone()), name: name.clone(), gid: repaired_gid, add, remove },
            ));
        }
        Ok(())
    }

    /// Lists the project's members whom a group lacks, and notes those who cannot be added.
    fn missing_from(&mut self, project: &'a Project, present: &[GroupMember]) -> Vec<GroupMember> {
        let keys: HashSet<String> =
            present.iter().filter_map(|own| own.username.as_deref().map(Name::key_of)).collect();
        let values: HashSet<&str> = present.iter().map(|own| own.value.as_str()).collect();
        let (mut add, mut unknown) = (Vec::new(), Vec::new());
        for username in &project.members {
            let is_present = keys.contains(&Name::key_of(username));
            let value = match self.people.get(&Name::key_of(username)) {
                Some((_, dn)) if self.holds_dns => (!is_present).then(|| dn.clone()),
                // Unix tells ADA from ada, so the spelling is the directory's.
                Some((own, _)) if Name::is_plain(own.username.as_str()) => {
                    Some(own.username.to_string()).filter(|own| !values.contains(own.as_str()))
                }
                _ if is_present => None,
                None if !self.holds_dns && Name::is_plain(username) => Some(username.clone()),
                _ => {
                    unknown.push(username.clone());
                    None
                }
            };
            add.extend(value.map(|value| GroupMember { value, username: Some(username.clone()) }));
        }
        if !unknown.is_empty() {
            self.plan.problems.push((
                project,
                format!(
                    "The directory has no Unix user for these members, so they are not in the group: {}.",
                    listed(unknown)
                ),
            ));
        }
        add
    }
}

/// Finds up to `count` GIDs above all that Bursar has given out, which nothing in the directory has.
async fn free_gids(
    connection: &Connection<'_>,
    settings: &GroupSettings,
    wanted: &Wanted,
    count: usize,
) -> Result<Vec<i64>> {
    let made = wanted.made_gids.range(settings.gids.clone()).next_back();
    let mut candidates = (made.map_or(*settings.gids.start(), |last| last + 1)..=*settings.gids.end())
        .filter(|gid| !wanted.gids.contains(gid));
    let mut free = Vec::new();
    while free.len() < count {
        let some = Vec::from_iter(candidates.by_ref().take((count - free.len()).max(100)));
        if some.is_empty() {
            break;
        }
        let in_use = connection.gids_in_use(settings, &some).await?;
        free.extend(some.into_iter().filter(|gid| !in_use.contains(gid)));
    }
    Ok(free)
}

fn listed(mut usernames: Vec<String>) -> String {
    const MOST: usize = 10;
    usernames.sort();
    let more = usernames.split_off(usernames.len().min(MOST)).len();
    usernames.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}
