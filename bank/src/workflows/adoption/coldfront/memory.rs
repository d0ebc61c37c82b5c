//! What the last dump said of each thing. Only what ColdFront has changed since is changed again, so an edit in Bursar
//! survives the next dump.

use std::collections::{BTreeSet, HashMap, HashSet};

use bursar_domain::{AccountId, AllocationId, FilesystemId, PersonId};
use serde::{Deserialize, Serialize};

use crate::store::db::{from_json, to_json};
use crate::store::entities::adopted_record::{Column, Entity, Model};
use crate::store::secrets;
use crate::{Result, Write};

/// What Bursar made of something, which is taken back if a later dump lacks it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Made {
    Nothing,
    Project(AccountId),
    Member(AccountId, PersonId),
    Allocation(AllocationId),
    /// This has the number of the quota's allocation in ColdFront.
    Quota(AccountId, FilesystemId, i64),
    Field(i64),
    Value(AccountId, i64),
    Publication(AccountId, i64),
    Grant(AccountId, i64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum News {
    /// No earlier dump had it.
    First,
    Changed(Made),
    Same(Made),
}

impl News {
    pub(super) fn is_news(self) -> bool {
        !matches!(self, Self::Same(_))
    }

    /// Whether the dump's value takes the place of Bursar's. The first dump only fills in what is blank.
    pub(super) fn wins(self, is_blank: bool) -> bool {
        matches!(self, Self::Changed(_)) || (self == Self::First && is_blank)
    }

    pub(super) fn made(self) -> Made {
        match self {
            Self::First => Made::Nothing,
            Self::Changed(made) | Self::Same(made) => made,
        }
    }
}

struct Entry {
    content_hash: String,
    source: Option<i64>,
    made: Made,
    is_in_dump: bool,
    is_to_save: bool,
}

pub(super) struct Memory {
    entries: HashMap<String, Entry>,
    pub is_first_dump: bool,
}

fn hash(text: &str) -> String {
    secrets::hash(text)[..24].to_owned()
}

impl Memory {
    pub(super) async fn load(write: &Write) -> Result<Self> {
        let entry = |row: Model| {
            Ok((
                row.key_hash,
                Entry {
                    content_hash: row.content_hash,
                    source: row.source_project,
                    made: from_json(&row.made)?,
                    is_in_dump: false,
                    is_to_save: false,
                },
            ))
        };
        let entries: HashMap<_, _> =
            write.select::<Entity>().all().await?.into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Self { is_first_dump: entries.is_empty(), entries })
    }

    /// Notes what this dump says of something, which belongs to the project of ColdFront numbered `source`.
    pub(super) fn compare(
        &mut self,
        key: &str,
        source: Option<i64>,
        content: impl Serialize,
    ) -> Result<News> {
        let (key, content_hash) = (hash(key), hash(&to_json(&content)?));
        let news = match self.entries.get(&key) {
            None => News::First,
            Some(own) if own.content_hash == content_hash => News::Same(own.made),
            Some(own) => News::Changed(own.made),
        };
        let is_to_save = news.is_news()
            || self.entries.get(&key).is_some_and(|own| own.is_to_save || own.source != source);
        self.entries
            .insert(key, Entry { content_hash, source, made: news.made(), is_in_dump: true, is_to_save });
        Ok(news)
    }

    pub(super) fn note(&mut self, key: &str, made: Made) {
        self.entries.entry(hash(key)).and_modify(|own| (own.made, own.is_to_save) = (made, true));
    }

    /// Has the next dump try again what could not be done with this one.
    pub(super) fn retry(&mut self, key: &str, news: News) {
        match news {
            News::First => _ = self.entries.remove(&hash(key)),
            _ => _ = self.entries.entry(hash(key)).and_modify(|own| own.content_hash.clear()),
        }
    }

    pub(super) fn has_made(&self, is_meant: impl Fn(Made) -> bool) -> bool {
        self.entries.values().any(|own| is_meant(own.made))
    }

    /// Lists the accounts that were made of those of ColdFront's projects which `is_missing`.
    pub(super) fn projects_not_in_dump(&self, is_missing: impl Fn(i64) -> bool) -> BTreeSet<AccountId> {
        let missing = self.entries.values().filter(|own| own.source.is_some_and(&is_missing));
        missing
            .filter_map(|own| if let Made::Project(account) = own.made { Some(account) } else { None })
            .collect()
    }

    /// Stores what is new, and forgets what `is_gone` says that ColdFront no longer has, given its project. Returns what was made of that.
    pub(super) async fn save(
        mut self,
        write: &Write,
        is_gone: impl Fn(i64, Made) -> bool,
    ) -> Result<Vec<Made>> {
        let mut gone = Vec::from_iter(self.entries.extract_if(|_, own| {
            !own.is_in_dump && own.source.is_some_and(|source| is_gone(source, own.made))
        }));
        gone.sort_by(|one, other| one.0.cmp(&other.0));
        write.delete::<Entity>().where_in(Column::KeyHash, gone.iter().map(|(key, _)| key)).run().await?;
        let kept: HashSet<Made> = self.entries.values().map(|own| own.made).collect();
        let row = |(key_hash, own): (String, Entry)| {
            Ok(Model {
                centre_id: write.centre.id,
                key_hash,
                content_hash: own.content_hash,
                source_project: own.source,
                made: to_json(&own.made)?,
            })
        };
        let mut rows: Vec<Model> =
            self.entries.into_iter().filter(|(_, own)| own.is_to_save).map(row).collect::<Result<_>>()?;
        rows.sort_unstable_by(|one, other| one.key_hash.cmp(&other.key_hash));
        write.save_all(rows).await?;
        Ok(gone.into_iter().map(|(_, own)| own.made).filter(|made| !kept.contains(made)).collect())
    }
}
