//! The parts of a centre file about storage: their keys, applying them and exporting them.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_domain::storage::{Billing, Bytes, Counted, Size, System, Terms};
use bursar_domain::{AccountId, Calendar, Currency, Instant, Name, Period, Title};
use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;

use super::Applier;
use super::source::Source;
use super::syntax::File;
use super::values::{Day, Text, Within, given};
use crate::books::storage::{Owner, quotas};
use crate::directory::filesystems;
use crate::workflows::storage;
use crate::{Error, Read, Result};

/// A file system has a table for each day from which its price or its default quota changes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Filesystem {
    name: Text<Name>,
    r#type: Option<System>,
    path: Option<Text<Title>>,
    counts: Option<Counted>,
    capacity: Option<Text<Bytes>>,
    hard_limit_percent: Option<Within<0, 100>>,
    silent_days: Option<Within<0, 366>>,
    takes_requests: Option<bool>,
    from: Option<Day>,
    billing: Option<Billing>,
    free_tb: Option<Decimal>,
    tb_month: Option<Decimal>,
    currency: Option<Text<Currency>>,
    default_quota: Option<String>,
    default_files: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Quota {
    key: Text<Name>,
    project: Spanned<Text<Name>>,
    filesystem: Text<Name>,
    name: Option<Text<Name>>,
    quota: Text<Bytes>,
    files: Option<i64>,
    from: Day,
    through: Option<Day>,
    #[serde(default)]
    increase: bool,
}

/// A time for which a project was closed before it was reopened.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Closure {
    pub from: Day,
    pub through: Day,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FormerName {
    pub name: Text<Name>,
    pub through: Option<Day>,
}

/// Two declarations for one day would undo each other at every apply.
pub(super) fn refuse_repeats(source: &Source, file: &File) -> Result<()> {
    let mut seen = HashSet::new();
    if let Some(table) =
        file.filesystems.iter().find(|own| !seen.insert((own.get_ref().name.0.key(), own.get_ref().day())))
    {
        return Err(source.blame(table)(Error::invalid(
            "this file system is declared above with the same first day",
        )));
    }
    let mut seen = HashSet::new();
    match file.storage.iter().find(|own| !seen.insert((own.get_ref().key.0.key(), own.get_ref().from.0))) {
        Some(table) => {
            Err(source.blame(table)(Error::invalid("there is a quota above with this key and first day")))
        }
        None => Ok(()),
    }
}

impl Filesystem {
    fn day(&self) -> Option<jiff::civil::Date> {
        self.from.as_ref().map(|day| day.0)
    }

    fn declaration(&self) -> storage::Declaration {
        storage::Declaration {
            system: self.r#type.map(Some),
            path: given(&self.path).map(Some),
            counts: self.counts.map(Some),
            capacity: given(&self.capacity).map(Some),
            hard_limit_percent: self.hard_limit_percent.map(|own| own.0),
            silent_days: self.silent_days.map(|own| own.0),
            takes_requests: self.takes_requests,
        }
    }
}

impl Applier<'_> {
    /// A later price takes what it leaves out from the one before, so the earliest is applied first.
    pub(super) async fn filesystems(&self) -> Result<()> {
        let mut tables = Vec::from_iter(&self.file.filesystems);
        tables.sort_by_key(|table| table.get_ref().day());
        for table in &tables {
            let own = table.get_ref();
            let is_rival = |other: &Filesystem| {
                other.name.0.key() == own.name.0.key()
                    && other.default_quota.is_some()
                    && other.day().is_some()
            };
            if own.default_quota.is_some()
                && own.day().is_none()
                && tables.iter().any(|other| is_rival(other.get_ref()))
            {
                return self.at(table, Err(Error::in_field("default_quota", "another default quota of this file system has a first day, so give this one a from too")));
            }
            self.at(table, self.filesystem(table.get_ref()).await)?;
        }
        Ok(())
    }

    async fn filesystem(&self, wanted: &Filesystem) -> Result<()> {
        let write = self.write;
        let own = storage::declare(write, &wanted.name.0, wanted.declaration()).await?;
        let free = wanted
            .free_tb
            .map(|tb| Bytes::TB.times(&tb.to_string()))
            .transpose()
            .map_err(|cause| Error::in_field("free_tb", cause))?;
        let price = storage::Price {
            from: wanted.day(),
            billing: wanted.billing,
            free,
            tb_month: wanted.tb_month,
            money: given(&wanted.currency),
        };
        if price.billing.is_some()
            || price.free.is_some()
            || price.tb_month.is_some()
            || price.money.is_some()
        {
            storage::set_price(write, &own.name, price).await?;
        }
        let size = match (wanted.default_quota.as_deref(), wanted.default_files) {
            (None, None) => return Ok(()),
            (None, Some(_)) => return Err(Error::in_field("default_files", "give default_quota too")),
            (Some("none"), _) => None,
            (Some(size), files) => Some(
                size.parse()
                    .and_then(|bytes| Size::new(bytes, files))
                    .map_err(|cause| Error::in_field("default_quota", cause))?,
            ),
        };
        // A default quota with no day begins or changes today, so that it bills nobody for the past.
        if wanted.day().is_none() && own.terms.default_at(write.now) == size {
            return Ok(());
        }
        storage::set_default(write, &own.name, wanted.day().unwrap_or(write.today()), size).await
    }

    pub(super) async fn quotas(&self, some: &[Spanned<Quota>]) -> Result<()> {
        let all = filesystems::all(self.write).await?;
        for (table, own) in some.iter().map(|table| (table, table.get_ref())) {
            let (project, name) = (self.account(&own.project).await?, &own.filesystem.0);
            let missing = || {
                Error::in_field(
                    "filesystem",
                    format!(
                        "{}; declare it under [[filesystems]]",
                        Error::no_such("file system", name.as_str())
                    ),
                )
            };
            let filesystem = self.at(
                table,
                all.iter().find(|each| Name::key_of(&each.name) == name.key()).ok_or_else(missing),
            )?;
            let wanted = storage::Quota {
                key: Some(own.key.0.clone()),
                directory: given(&own.name),
                size: self.at(
                    table,
                    Size::new(own.quota.0, own.files).map_err(|cause| Error::in_field("quota", cause)),
                )?,
                from: own.from.0,
                through: own.through.as_ref().map(|day| day.0),
                is_increase: own.increase,
            };
            self.at(table, storage::store_quota(self.write, &project, filesystem, wanted).await)?;
        }
        Ok(())
    }

    pub(super) async fn check_quotas(&self) -> Result<()> {
        crate::books::storage::refuse_shared_directories(self.write).await.map_err(|error| match error {
            Error::Invalid { message, .. } => self.source.blame_named(
                &self.file.storage,
                &["projects"],
                |own| &own.project.get_ref().0,
                Error::invalid(message),
            ),
            error => error,
        })
    }
}

pub(super) async fn export(read: &Read, names: &HashMap<AccountId, String>, file: &mut Value) -> Result<()> {
    let (all, calendar, usual) = (filesystems::all(read).await?, read.calendar(), Terms::default());
    let mut tables = Vec::new();
    for filesystems::Filesystem { name, terms, .. } in &all {
        let unusual = |own: i32, usual: i32| (own != usual).then_some(own);
        let settings = json!({
            "name": name, "type": terms.system, "path": terms.path, "counts": terms.counts,
            "capacity": terms.capacity.map(|own| own.to_string()),
            "hard_limit_percent": unusual(terms.hard_limit_percent, usual.hard_limit_percent),
            "silent_days": unusual(terms.silent_days, usual.silent_days),
            "takes_requests": (!terms.takes_requests).then_some(false),
        });
        let (mut by_day, dated) = (
            BTreeMap::from([(Instant::EARLIEST, settings)]),
            |at| json!({"name": name, "from": calendar.day_of(at)}),
        );
        for own in &terms.tariffs {
            let (table, (each, money)) =
                (by_day.entry(own.from).or_insert_with(|| dated(own.from)), own.price.clone().unzip());
            (table["billing"], table["free_tb"]) =
                (json!(own.billing), json!(each.map(|_| own.free.in_tb())));
            (table["tb_month"], table["currency"]) = (json!(each), json!(money));
        }
        for own in &terms.defaults {
            let table = by_day.entry(own.from).or_insert_with(|| dated(own.from));
            table["default_quota"] = own.size.map_or("none".into(), |size| size.bytes.to_string()).into();
            table["default_files"] = json!(own.size.and_then(|size| size.files));
        }
        tables.extend(by_day.into_values());
    }
    let quota = |own: quotas::Version| {
        let ((from, through), row) = (own.entered_days(calendar), own.row);
        json!({
            "key": row.name, "project": names[&row.account_id],
            "filesystem": all.iter().find(|own| own.id == row.filesystem_id).map(|own| &own.name),
            "name": row.directory, "quota": row.bytes.to_string(), "files": row.files, "from": from,
            "through": through,
            "increase": row.is_increase.then_some(true),
        })
    };
    (file["filesystems"], file["storage"]) =
        (tables.into(), quotas::select(read, sql!("")).await?.into_iter().map(quota).collect());
    Ok(())
}

/// Adds those parts of a project's past that only its storage depends on.
pub(super) fn export_past(owner: &Owner, calendar: &Calendar, project: &mut Value) {
    let closure =
        |own: &Period| json!({"from": calendar.day_of(own.start), "through": calendar.last_day(*own)});
    let name = |(name, end): &(String, Instant)| json!({"name": name, "through": (*end > Instant::EARLIEST).then(|| calendar.last_day_before(*end))});
    project["was_closed"] = owner.closures.iter().map(closure).collect();
    project["former_names"] = owner.former_names.0.iter().map(name).collect();
}
