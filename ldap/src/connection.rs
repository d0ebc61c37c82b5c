//! A connection to a directory, always over TLS. A search gives all of its answer or fails, so that a part is never taken
//! for the whole.

use std::collections::HashMap;
use std::time::Duration;

use bursar_bank::{Error, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use ldap3::adapters::{Adapter, EntriesOnly, PagedResults};
use ldap3::{
    Ldap, LdapConnAsync, LdapConnSettings, LdapError, LdapResult, ResultEntry, Scope, SearchEntry,
    SearchOptions, ldap_escape,
};
use tokio::task::JoinHandle;

use crate::Directory;

const CONNECT_SECONDS: u64 = 5;
const ANSWER_SECONDS: u64 = 30;
/// Active Directory gives at most 1,000 entries in a page, and OpenLDAP by default 500 in all.
const PAGE: i32 = 200;
const VALUES_IN_A_FILTER: usize = 100;
const READS_AT_ONCE: usize = 16;
const SIZE_LIMIT_EXCEEDED: u32 = 4;
/// These say that a DN is in another directory, does not exist, or is not a DN at all.
const NOT_HERE: [u32; 3] = [10, 32, 34];

pub(crate) struct Connection<'a> {
    pub directory: &'a Directory,
    ldap: Ldap,
    driver: JoinHandle<ldap3::result::Result<()>>,
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub dn: String,
    /// The names are in lower case.
    attributes: HashMap<String, Vec<String>>,
}

impl Entry {
    fn of(raw: ResultEntry) -> Self {
        let SearchEntry { dn, attrs, .. } = SearchEntry::construct(raw);
        Self {
            dn,
            attributes: attrs.into_iter().map(|(name, values)| (name.to_lowercase(), values)).collect(),
        }
    }

    pub(crate) fn all(&self, attribute: &str) -> &[String] {
        self.attributes.get(&attribute.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn first(&self, attribute: &str) -> Option<&str> {
        self.all(attribute).first().map(String::as_str)
    }

    /// Active Directory gives a large group's members in parts, each under a name like `member;range=0-1499`. This takes
    /// a part, with the position of the next one unless it is the last.
    fn take_part(&mut self) -> Option<(Vec<String>, Option<u64>)> {
        let name = self.attributes.keys().find(|name| name.starts_with("member;range="))?.clone();
        let last = name.rsplit('-').next().and_then(|last| last.parse::<u64>().ok());
        Some((self.attributes.remove(&name)?, last.map(|last| last + 1)))
    }
}

pub(crate) async fn within<T>(seconds: u64, work: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::Conflict(format!("the directory did not answer within {seconds} seconds"));
    tokio::time::timeout(Duration::from_secs(seconds), work).await.map_err(late)?
}

fn broken(cause: LdapError) -> Error {
    Error::Conflict(format!("the directory cannot be reached: {cause}"))
}

/// Says what the directory answered, if that is not success.
fn refusal(answer: &LdapResult) -> Option<String> {
    // The library's text for an answer begins with its code and the code's name.
    let text = answer.to_string();
    let name = text.split(['(', ')']).nth(1).unwrap_or_default();
    let detail = answer.text.replace(char::is_control, " ");
    (answer.rc != 0).then(|| {
        format!("{name}, code {}{}{}", answer.rc, if detail.is_empty() { "" } else { ": " }, detail.trim())
    })
}

fn searched(base: &str, answer: &LdapResult) -> Result<()> {
    refusal(answer).map_or(Ok(()), |cause| {
        Err(Error::Conflict(format!("the directory refused a search of {base} ({cause})")))
    })
}

impl<'a> Connection<'a> {
    pub(crate) async fn open(directory: &'a Directory) -> Result<Self> {
        // An ldaps address has TLS from the start, and the library then ignores StartTLS.
        let settings = LdapConnSettings::new().set_starttls(true);
        let settings = directory.tls.iter().fold(settings, |settings, tls| settings.set_config(tls.clone()));
        let connect = async {
            let (connection, ldap) =
                LdapConnAsync::from_url_with_settings(settings, &directory.url).await.map_err(broken)?;
            let mut own = Self { directory, ldap, driver: tokio::spawn(connection.drive()) };
            if let Some((dn, password)) = &directory.login
                && let Some(cause) = refusal(&own.ldap.simple_bind(dn, password).await.map_err(broken)?)
            {
                return Err(Error::Conflict(format!(
                    "the directory refused Bursar's bind DN or password ({cause})"
                )));
            }
            Ok(own)
        };
        within(CONNECT_SECONDS, connect).await
    }

    async fn search(&self, base: &str, filter: &str, attributes: &[&str]) -> Result<Vec<Entry>> {
        let pages = async {
            let attributes = Vec::from_iter(attributes.iter().map(ToString::to_string));
            let adapters: Vec<Box<dyn Adapter<String, Vec<String>>>> =
                vec![Box::new(EntriesOnly::new()), Box::new(PagedResults::new(PAGE))];
            let (mut ldap, mut entries) = (self.ldap.clone(), Vec::new());
            let mut search = ldap
                .streaming_search_with(adapters, base, Scope::Subtree, filter, attributes)
                .await
                .map_err(broken)?;
            while let Some(entry) = search.next().await.map_err(broken)? {
                entries.push(Entry::of(entry));
            }
            searched(base, &search.finish().await).map(|()| entries)
        };
        let mut entries = within(ANSWER_SECONDS, pages).await?;
        for entry in &mut entries {
            self.complete(entry).await?;
        }
        Ok(entries)
    }

    /// Finds the entries that meet a filter and have one of some values in an attribute.
    pub(crate) async fn with_any(
        &self,
        base: &str,
        filter: &str,
        (attribute, values): (&str, &[String]),
        attributes: &[&str],
    ) -> Result<Vec<Entry>> {
        let mut found = HashMap::new();
        for some in values.chunks(VALUES_IN_A_FILTER) {
            let any: String =
                some.iter().map(|value| format!("({attribute}={})", ldap_escape(value))).collect();
            let entries = self.search(base, &format!("(&{filter}(|{any}))"), attributes).await?;
            found.extend(entries.into_iter().map(|entry| (entry.dn.clone(), entry)));
        }
        Ok(found.into_values().collect())
    }

    /// Finds the first few entries that meet a filter, and says whether there are more.
    pub(crate) async fn first_few(
        &self,
        filter: &str,
        attributes: &[&str],
        most: i32,
    ) -> Result<(Vec<Entry>, bool)> {
        let (mut ldap, base) = (self.ldap.clone(), &self.directory.base);
        let search = ldap.with_search_options(SearchOptions::new().sizelimit(most));
        let found = search.search(base, Scope::Subtree, filter, attributes).await.map_err(broken)?;
        let has_more = found.1.rc == SIZE_LIMIT_EXCEEDED;
        if !has_more {
            searched(base, &found.1)?;
        }
        Ok((found.0.into_iter().map(Entry::of).collect(), has_more))
    }

    async fn read(&self, dn: &str, attributes: &[&str]) -> Result<Option<Entry>> {
        let ask = async {
            self.ldap.clone().search(dn, Scope::Base, "(objectClass=*)", attributes).await.map_err(broken)
        };
        let found = within(ANSWER_SECONDS, ask).await?;
        if !NOT_HERE.contains(&found.1.rc) {
            searched(dn, &found.1)?;
        }
        Ok(found.0.into_iter().next().map(Entry::of))
    }

    /// Reads the entries at some DNs, and leaves out those that do not exist.
    pub(crate) async fn read_each(&self, dns: Vec<String>, attributes: &[&str]) -> Result<Vec<Entry>> {
        let reads = Vec::from_iter(dns.iter().map(|dn| self.read(dn, attributes)));
        let found: Vec<Option<Entry>> = stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
        let mut entries = Vec::from_iter(found.into_iter().flatten());
        for entry in &mut entries {
            self.complete(entry).await?;
        }
        Ok(entries)
    }

    /// Fetches the rest of a group's members, if the entry has only a part.
    async fn complete(&self, entry: &mut Entry) -> Result<()> {
        let Some((mut members, mut next)) = entry.take_part() else { return Ok(()) };
        while let Some(first) = next {
            let part = self
                .read(&entry.dn, &[&format!("member;range={first}-*")])
                .await?
                .and_then(|mut more| more.take_part());
            let part = part.filter(|(_, after)| after.is_none_or(|after| after > first));
            let (more, after) = part.ok_or_else(|| {
                Error::Conflict(format!("the directory gave only some members of {}", entry.dn))
            })?;
            members.extend(more);
            next = after;
        }
        entry.attributes.insert("member".into(), members);
        Ok(())
    }

    /// Makes a change. If the directory refuses only that change, this returns why.
    pub(crate) async fn change<Answer: Future<Output = ldap3::result::Result<LdapResult>>>(
        &self,
        send: impl FnOnce(Ldap) -> Answer,
    ) -> Result<Option<String>> {
        let answer = send(self.ldap.clone());
        Ok(refusal(&within(ANSWER_SECONDS, async { answer.await.map_err(broken) }).await?))
    }
}

impl Directory {
    /// Signs in, and reads the entries below which Bursar works.
    pub async fn probe(&self) -> Result<()> {
        let connection = Connection::open(self).await?;
        for dn in [&self.base].into_iter().chain(self.groups.as_ref().map(|groups| &groups.base)) {
            connection.read(dn, &["objectClass"]).await?.ok_or_else(|| {
                Error::Conflict(format!("the directory has no entry {dn} that Bursar may read"))
            })?;
        }
        Ok(())
    }
}
