//! Reading and changing Unix groups, as each kind of directory has them.

use std::collections::{HashMap, HashSet};

use bursar_bank::Result;
use bursar_domain::Name;
use ldap3::{Mod, dn_escape};

use crate::connection::{Connection, Entry};
use crate::settings::{GroupSettings, Kind};

pub(crate) const IS_A_GROUP: &str = "(|(objectClass=posixGroup)(objectClass=groupOfNames)(objectClass=groupOfUniqueNames)(objectClass=group))";

/// A group as the directory has it.
pub(crate) struct Existing {
    pub dn: String,
    pub gid: Option<i64>,
    /// Its description says that Bursar made it for this centre, with this GID.
    pub marked_gid: Option<i64>,
    pub members: Vec<GroupMember>,
}

#[derive(Clone)]
pub(crate) struct GroupMember {
    /// What the group's attribute holds: a username or a DN.
    pub value: String,
    /// A DN that is not a person's has none.
    pub username: Option<String>,
}

/// A change to one group. With no DN, the group is to be made.
pub(crate) struct Edit {
    pub dn: Option<String>,
    pub name: String,
    /// The GID to give it, unless it has the right one.
    pub gid: Option<i64>,
    pub add: Vec<GroupMember>,
    pub remove: Vec<GroupMember>,
}

impl Connection<'_> {
    /// OpenLDAP's groups hold usernames, and those of the others hold DNs.
    pub(crate) fn holds_dns(&self) -> bool {
        self.directory.kind != Kind::Openldap
    }

    fn member_attribute(&self) -> &'static str {
        if self.holds_dns() { "member" } else { "memberUid" }
    }

    fn mark(&self) -> String {
        format!("Kept by Bursar for {}, with the GID ", self.directory.centre)
    }

    /// Finds the groups of some names in the place that is Bursar's, by the keys of their names. `usernames` has those of
    /// the DNs that are known already, which are in lower case.
    pub(crate) async fn groups(
        &self,
        settings: &GroupSettings,
        names: &[String],
        mut usernames: HashMap<String, String>,
    ) -> Result<HashMap<String, Vec<Existing>>> {
        let (attribute, username, mark) =
            (self.member_attribute(), self.directory.username_attribute.as_str(), self.mark());
        let entries = self
            .with_any(
                &settings.base,
                IS_A_GROUP,
                ("cn", names),
                &["cn", "gidNumber", "description", attribute],
            )
            .await?;
        if self.holds_dns() {
            let unknown = entries
                .iter()
                .flat_map(|entry| entry.all(attribute))
                .filter(|dn| !usernames.contains_key(&dn.to_lowercase()));
            let others = self
                .read_each(HashSet::<&String>::from_iter(unknown).into_iter().cloned().collect(), &[username])
                .await?;
            usernames.extend(
                others
                    .iter()
                    .filter_map(|own| Some((own.dn.to_lowercase(), own.first(username)?.to_owned()))),
            );
        }
        let member = |value: &String| GroupMember {
            value: value.clone(),
            username: if self.holds_dns() {
                usernames.get(&value.to_lowercase()).cloned()
            } else {
                Some(value.clone())
            },
        };
        let mut groups = HashMap::<_, Vec<_>>::new();
        for (entry, name) in
            entries.iter().flat_map(|entry| entry.all("cn").iter().map(move |name| (entry, name)))
        {
            groups.entry(Name::key_of(name)).or_default().push(Existing {
                dn: entry.dn.clone(),
                gid: gid_of(entry),
                marked_gid: entry
                    .all("description")
                    .iter()
                    .find_map(|text| text.strip_prefix(&mark)?.parse().ok()),
                members: entry.all(attribute).iter().map(member).collect(),
            });
        }
        Ok(groups)
    }

    /// Returns the keys of those of some names that a group has anywhere in the directory.
    pub(crate) async fn names_in_use(&self, names: &[String]) -> Result<HashSet<String>> {
        let entries = self.with_any(&self.directory.base, IS_A_GROUP, ("cn", names), &["cn"]).await?;
        Ok(entries.iter().flat_map(|entry| entry.all("cn")).map(|name| Name::key_of(name)).collect())
    }

    /// Returns those of some GIDs that a group has, or that are someone's primary group.
    pub(crate) async fn gids_in_use(&self, settings: &GroupSettings, gids: &[i64]) -> Result<HashSet<i64>> {
        let (gids, mut used) = (Vec::from_iter(gids.iter().map(ToString::to_string)), HashSet::new());
        for base in [&self.directory.base, &settings.base] {
            used.extend(
                self.with_any(base, "(objectClass=*)", ("gidNumber", &gids), &["gidNumber"])
                    .await?
                    .iter()
                    .filter_map(gid_of),
            );
        }
        Ok(used)
    }

    /// Makes or changes a group. If the directory refuses that, this returns why.
    pub(crate) async fn edit(&self, settings: &GroupSettings, edit: &Edit) -> Result<Option<String>> {
        let attribute = self.member_attribute().to_owned();
        let [add, remove] = [&edit.add, &edit.remove]
            .map(|members| HashSet::from_iter(members.iter().map(|own| own.value.clone())));
        let Some(dn) = edit.dn.clone() else {
            let (dn, attributes) =
                (format!("cn={},{}", dn_escape(&edit.name), settings.base), self.new_entry(edit, add));
            return self.change(|mut ldap| async move { ldap.add(&dn, attributes).await }).await;
        };
        let mut changes =
            Vec::from_iter(edit.gid.map(|gid| Mod::Replace("gidNumber".into(), [gid.to_string()].into())));
        changes.extend((!remove.is_empty()).then(|| Mod::Delete(attribute.clone(), remove)));
        changes.extend((!add.is_empty()).then_some(Mod::Add(attribute, add)));
        self.change(|mut ldap| async move { ldap.modify(&dn, changes).await }).await
    }

    fn new_entry(&self, edit: &Edit, members: HashSet<String>) -> Vec<(String, HashSet<String>)> {
        let gid = edit.gid.unwrap_or_default().to_string();
        let (classes, own): (&[&str], _) = match self.directory.kind {
            Kind::Openldap => (&["top", "posixGroup"], None),
            Kind::Freeipa => (
                &["top", "groupOfNames", "nestedGroup", "ipaUserGroup", "ipaObject", "posixGroup"],
                Some(("ipaUniqueID", "autogenerate")),
            ),
            Kind::ActiveDirectory => (&["top", "group"], Some(("sAMAccountName", edit.name.as_str()))),
        };
        let description = self.mark() + &gid;
        let single = [("cn", edit.name.as_str()), ("gidNumber", &gid), ("description", &description)]
            .into_iter()
            .chain(own);
        let mut attributes =
            Vec::from_iter(single.map(|(name, value)| (name.to_owned(), [value.to_owned()].into())));
        attributes.push(("objectClass".into(), classes.iter().map(ToString::to_string).collect()));
        attributes.extend((!members.is_empty()).then(|| (self.member_attribute().into(), members)));
        attributes
    }
}

fn gid_of(entry: &Entry) -> Option<i64> {
    entry.first("gidNumber")?.parse().ok()
}
