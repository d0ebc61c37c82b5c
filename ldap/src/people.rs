//! Finding people in the directory.

use std::collections::HashMap;

use bursar_bank::directory::accounts;
use bursar_bank::reports::ldap::{self, DirectoryPersonRow};
use bursar_bank::tables::Report;
use bursar_bank::workflows::ldap::DirectoryPerson;
use bursar_bank::{Bank, Caller, Error, Result};
use bursar_domain::Name;
use bursar_domain::access::{Permission, Target};
use ldap3::ldap_escape;

use crate::Directory;
use crate::connection::{Connection, Entry, within};
use crate::settings::Kind;

const MAX_HITS: i32 = 20;
const LOOK_UP_SECONDS: u64 = 5;

/// Someone in the directory, with their DN.
pub(crate) type Listed = (DirectoryPerson, String);

impl Connection<'_> {
    fn is_a_person(&self) -> &'static str {
        match self.directory.kind {
            Kind::Openldap => "(|(objectClass=posixAccount)(objectClass=person))",
            Kind::Freeipa => "(objectClass=posixAccount)",
            Kind::ActiveDirectory => "(&(objectClass=user)(!(objectClass=computer)))",
        }
    }

    fn details(&self) -> [&str; 4] {
        [&self.directory.username_attribute, "displayName", "cn", "mail"]
    }

    /// Finds people by the keys of their usernames. A username that two entries have means nobody.
    pub(crate) async fn people(&self, usernames: &[String]) -> Result<HashMap<String, Listed>> {
        let (base, attribute) = (&self.directory.base, self.directory.username_attribute.as_str());
        let mut found = HashMap::<String, Option<Listed>>::new();
        for entry in self.with_any(base, self.is_a_person(), (attribute, usernames), &self.details()).await? {
            for own in entry.all(attribute).iter().filter_map(|username| person(&entry, username)) {
                found
                    .entry(own.username.key())
                    .and_modify(|twice| *twice = None)
                    .or_insert(Some((own, entry.dn.clone())));
            }
        }
        Ok(found.into_iter().filter_map(|(key, own)| Some((key, own?))).collect())
    }
}

/// A name or an address that Bursar could not store is left out.
fn person(entry: &Entry, username: &str) -> Option<DirectoryPerson> {
    Some(DirectoryPerson {
        username: username.parse().ok()?,
        full_name: ["displayName", "cn"]
            .into_iter()
            .find_map(|attribute| entry.first(attribute)?.parse().ok()),
        email: entry.all("mail").iter().find_map(|address| address.parse().ok()),
    })
}

impl Directory {
    /// Finds the first few people whose name or username has each word of a text, for someone who may add members to a project.
    pub async fn look_up(
        &self,
        bank: &Bank,
        caller: &Caller,
        project: &str,
        text: &str,
    ) -> Result<Report<DirectoryPersonRow>> {
        let calendar = {
            let read = bank.read(caller).await?;
            let account = accounts::main_of(&read, project).await?;
            let may_add = account.holder == accounts::Holder::Project
                && read.actor().may(Permission::Manage, Target::Account(account.id));
            may_add.then(|| read.calendar().clone()).ok_or_else(Error::no_such_page)?
        };
        let text = Name::as_seen(text);
        let words = Vec::from_iter(text.split([' ', ',']).filter(|word| !word.is_empty()));
        match words.concat().chars().count() {
            0 => return Ok(ldap::people(&calendar, Vec::new())),
            2..=100 => {}
            _ => return Err(Error::in_field("search", "type from 2 to 100 letters")),
        }
        let _turn = self
            .questions
            .try_acquire()
            .map_err(|_| Error::Conflict("the directory is slow just now; try again in a moment".into()))?;
        let attribute = &self.username_attribute;
        let has = |word: &&str| {
            format!("(|({attribute}={0}*)(cn=*{0}*)(displayName=*{0}*)(mail={0}))", ldap_escape(*word))
        };
        let search = async {
            let connection = Connection::open(self).await?;
            let filter = format!(
                "(&{}({attribute}=*){})",
                connection.is_a_person(),
                words.iter().map(has).collect::<String>()
            );
            let (entries, has_more) = connection.first_few(&filter, &connection.details(), MAX_HITS).await?;
            let mut found =
                Vec::from_iter(entries.iter().filter_map(|entry| person(entry, entry.first(attribute)?)));
            // Someone with a short username must not be lost among those whose names contain it.
            if has_more && found.iter().all(|own| own.username.key() != Name::key_of(&text)) {
                found.extend(
                    connection
                        .people(&[text.to_string()])
                        .await?
                        .remove(&Name::key_of(&text))
                        .map(|(own, _)| own),
                );
            }
            Ok((found, has_more))
        };
        let (mut found, has_more) = within(LOOK_UP_SECONDS, search).await?;
        found.sort_by_cached_key(|own| (own.username.key() != Name::key_of(&text), own.username.key()));
        let mut report = ldap::people(&calendar, found);
        if has_more {
            report.caption = "Some of the people in the directory; type more to narrow them down".into();
        }
        Ok(report)
    }
}
