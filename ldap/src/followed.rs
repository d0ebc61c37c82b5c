//! Reading who is in a group that a project follows.

use std::collections::{BTreeMap, HashSet};

use bursar_bank::Result;
use bursar_domain::Name;

use crate::connection::{Connection, Entry};
use crate::groups::IS_A_GROUP;

/// Reading stops here, which is well past what a project may follow.
const MAX_ENTRIES: usize = 5_000;
const MEMBERS: [&str; 3] = ["memberUid", "member", "uniqueMember"];

fn is_group(entry: &Entry) -> bool {
    entry
        .all("objectClass")
        .iter()
        .any(|class| IS_A_GROUP.to_lowercase().contains(&format!("={})", class.to_lowercase())))
}

impl Connection<'_> {
    /// Lists the usernames in a group and in the groups within it, or says in a sentence why it cannot.
    pub(crate) async fn members_of(&self, group: &str) -> Result<Result<Vec<Name>, String>> {
        let (base, attribute) = (&self.directory.base, self.directory.username_attribute.as_str());
        let attributes = [&["objectClass", attribute][..], &MEMBERS].concat();
        let mut groups = self.with_any(base, IS_A_GROUP, ("cn", &[group.to_owned()]), &attributes).await?;
        groups.retain(|entry| !self.directory.is_foreign(&entry.dn));
        match groups.len() {
            0 => {
                return Ok(Err(format!(
                    "The directory has no group {group}, so the members stay as they are."
                )));
            }
            1 => {}
            _ => {
                return Ok(Err(format!(
                    "The directory has several groups called {group}, so the members stay as they are."
                )));
            }
        }
        let (mut seen, mut usernames) = (HashSet::from([groups[0].dn.to_lowercase()]), Vec::new());
        while let Some(entry) = groups.pop() {
            usernames.extend_from_slice(entry.all(MEMBERS[0]));
            let mut dns = [entry.all(MEMBERS[1]), entry.all(MEMBERS[2])].concat();
            dns.retain(|dn| !dn.is_empty() && seen.insert(dn.to_lowercase()));
            if seen.len() + usernames.len() > MAX_ENTRIES {
                return Ok(Err(format!("The group {group} has too many members to be followed.")));
            }
            for member in self.read_each(dns, &attributes).await? {
                // With RFC 2307, a person's own entry is sometimes their private group too.
                let is_person =
                    member.all("objectClass").iter().any(|class| class.eq_ignore_ascii_case("posixAccount"));
                match is_group(&member) && !is_person {
                    true if self.directory.is_foreign(&member.dn) => {}
                    true => groups.push(member),
                    false => usernames.extend(member.first(attribute).map(str::to_owned)),
                }
            }
        }
        let names = usernames.iter().filter_map(|text| text.parse::<Name>().ok());
        Ok(Ok(BTreeMap::from_iter(names.map(|name| (name.key(), name))).into_values().collect()))
    }
}
