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
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) enum Made {
    Nothing,
    Member(AccountId, PersonId),
    Allocation(AllocationId),
    /// This has the number of the quota's allocation in ColdFront.
    Quota(AccountId, FilesystemId, i64),
    Field(i64),
    Value(AccountId, i64),
    Publication(AccountId, i64),
    Grant(AccountId, i64),
    /// A project is closed last, after what it has is taken back.
    Project(AccountId),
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

impl Entry {
    /// `is_gone` says whether its absence from the dump counts, given the number of its project in ColdFront.
    fn is_gone(&self, is_gone: impl Fn(i64, Made) -> bool) -> bool {
        !self.is_in_dump && self.source.is_some_and(|source| is_gone(source, self.made))
    }
}

pub(super) struct Memory {
    entries: HashMap<String, Entry>,
    /// All that this dump and the earlier ones have made.
    made: HashSet<Made>,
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
        Ok(Self {
            is_first_dump: entries.is_empty(),
            made: entries.values().map(|own| own.made).collect(),
            entries,
        })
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
        self.made.insert(made);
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
        self.made.iter().copied().any(is_meant)
    }

    /// Whether a dump made this, and not someone in Bursar.
    pub(super) fn is_from_dump(&self, made: Made) -> bool {
        self.made.contains(&made)
    }

    /// Lists the accounts that were made under none of these keys, by the number of their project in ColdFront.
    pub(super) fn accounts_apart_from<'a>(
        &self,
        keys: impl Iterator<Item = &'a String>,
    ) -> HashMap<i64, BTreeSet<AccountId>> {
        let (keys, mut all) =
            (HashSet::<String>::from_iter(keys.map(|key| hash(key))), HashMap::<_, BTreeSet<_>>::new());
        for (_, own) in self.entries.iter().filter(|(key, _)| !keys.contains(*key)) {
            if let (Some(source), Made::Project(account)) = (own.source, own.made) {
                all.entry(source).or_default().insert(account);
            }
        }
        all
    }

    /// Lists the accounts that were made of those of ColdFront's projects which `is_missing`.
    pub(super) fn projects_not_in_dump(&self, is_missing: impl Fn(i64) -> bool) -> BTreeSet<AccountId> {
        let missing = self.entries.values().filter(|own| own.source.is_some_and(&is_missing));
        missing
            .filter_map(|own| if let Made::Project(account) = own.made { Some(account) } else { None })
            .collect()
    }

    /// Lists what was made of the things that ColdFront no longer has, unless a thing that it has stands for the same.
    pub(super) fn to_take_back(&self, is_gone: impl Fn(i64, Made) -> bool) -> BTreeSet<Made> {
        let (gone, kept): (Vec<_>, Vec<_>) = self.entries.values().partition(|own| own.is_gone(&is_gone));
        let kept = HashSet::<Made>::from_iter(kept.into_iter().map(|own| own.made));
        gone.into_iter().map(|own| own.made).filter(|made| !kept.contains(made)).collect()
    }

    /// Stores what is new, and forgets what is gone.
    pub(super) async fn save(mut self, write: &Write, is_gone: impl Fn(i64, Made) -> bool) -> Result<()> {
        let gone =
            Vec::from_iter(self.entries.extract_if(|_, own| own.is_gone(&is_gone)).map(|(key, _)| key));
        write.delete::<Entity>().where_in(Column::KeyHash, gone).run().await?;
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
        write.save_all(rows).await
    }
}
