//! Which of a scheduler's accounts are Bursar's to change: those that it made, and those that an admin adopted.

use std::collections::{HashMap, HashSet};

use bursar_domain::{ClusterId, Name, counted, quoted, signed};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

use super::Cluster;
use crate::directory::accounts;
use crate::store::entities::scheduler_account::{Column, Entity, Model};
use crate::{Change, Error, Read, Result, Write};

/// An account of the scheduler that has a present or former name of a project's account.
#[derive(sea_orm::FromQueryResult)]
pub(crate) struct Namesake {
    pub name_key: String,
    /// The present name of Bursar's account.
    pub account: String,
    pub is_managed: bool,
    pub is_given_back: bool,
}

impl Namesake {
    pub(crate) fn is_former_name(&self) -> bool {
        self.name_key != Name::key_of(&self.account)
    }
}

/// Lists a cluster's namesakes. Those that Bursar does not manage come first.
#[boxed]
pub(crate) async fn namesakes(read: &Read, cluster: ClusterId) -> Result<Vec<Namesake>> {
    select_namesakes(read, cluster, "TRUE").await
}

#[boxed]
pub(crate) async fn unmanaged(read: &Read, cluster: ClusterId) -> Result<Vec<Namesake>> {
    select_namesakes(read, cluster, "NOT s.is_managed").await
}

async fn select_namesakes(read: &Read, cluster: ClusterId, condition: &str) -> Result<Vec<Namesake>> {
    let query = format!(
        "SELECT s.name_key, a.name AS account, s.is_managed, s.is_given_back FROM scheduler_accounts s
        LEFT JOIN account_aliases f ON f.centre_id = s.centre_id AND f.name_key = s.name_key
        LEFT JOIN accounts n ON n.centre_id = s.centre_id AND n.name_key = s.name_key
        JOIN accounts a ON a.centre_id = s.centre_id AND a.id = COALESCE(n.id, f.account_id)
        WHERE s.centre_id = ? AND s.cluster_id = ? AND a.project_id IS NOT NULL AND {condition}
        ORDER BY s.is_managed, s.name_key"
    );
    sql!(query, read.centre.id, cluster).rows(read.db()).await
}

/// Says whether the scheduler has an account under the names of one of Bursar's, and Bursar manages none of them.
#[boxed]
pub(crate) async fn is_foreign(read: &Read, cluster: ClusterId, account: &str) -> Result<bool> {
    let own =
        Vec::from_iter(namesakes(read, cluster).await?.into_iter().filter(|each| each.account == account));
    Ok(own.iter().any(|each| !each.is_former_name()) && own.iter().all(|each| !each.is_managed))
}

/// Says whether any cluster's scheduler has an account of this name.
#[boxed]
pub(crate) async fn exists(read: &Read, name: &str) -> Result<bool> {
    read.select::<Entity>().where_eq(Column::NameKey, Name::key_of(name)).exists().await
}

/// Hands some accounts of the scheduler over to Bursar. Each must have the name of a project's account.
#[use_case]
pub async fn adopt(write: &Write, cluster: &Cluster, names: &[Name]) -> Result<()> {
    write.require_admin()?;
    let (mut known, mut adopted) = (stored(write, cluster.id).await?, Vec::new());
    for name in names {
        if known.insert(name.key(), true) == Some(true) {
            continue;
        }
        if accounts::named(write, name.as_str()).await?.is_none_or(|account| account.project_id.is_none()) {
            return Err(Error::Conflict(format!(
                "no project has an account called {name}, so there is nothing for Bursar to manage"
            )));
        }
        adopted.push(name.key());
    }
    set_managed(write, cluster, adopted, true).await
}

#[use_case]
pub async fn adopt_all(write: &Write, cluster: &Cluster) -> Result<()> {
    write.require_admin()?;
    // A project may have been renamed because its former name was someone else's account.
    let (left_out, waiting): (Vec<_>, Vec<_>) = (unmanaged(write, cluster.id).await?.into_iter())
        .partition(|each| each.is_former_name() || each.is_given_back);
    if let Some(first) = left_out.first().filter(|_| waiting.is_empty()) {
        let cause = if first.is_given_back {
            "you have stopped managing it"
        } else {
            "that is a project's former name"
        };
        return Err(Error::Conflict(format!(
            "no account can be adopted this way. The account {} must be adopted by itself, because {cause}",
            first.name_key
        )));
    }
    set_managed(write, cluster, waiting.into_iter().map(|each| each.name_key).collect(), true).await
}

/// Hands an account back to the scheduler's own admins.
#[use_case]
pub async fn give_back(write: &Write, cluster: &Cluster, name: &str) -> Result<()> {
    write.require_admin()?;
    match stored(write, cluster.id).await?.remove_entry(&Name::key_of(name)) {
        Some((key, true)) => set_managed(write, cluster, vec![key], false).await,
        Some(_) => Ok(()),
        None => Err(Error::no_such("account", name)),
    }
}

/// Takes a former name away from a project, because the scheduler's account of that name is someone else's.
#[use_case]
pub async fn detach(write: &Write, cluster: &Cluster, name: &str) -> Result<()> {
    write.require_admin()?;
    let key = Name::key_of(name);
    let found = namesakes(write, cluster.id).await?.into_iter().find(|each| each.name_key == key);
    let found = found.ok_or_else(|| {
        Error::NotFound(format!("no project is charged for an account {} of {}", quoted(name), cluster.name))
    })?;
    if !found.is_former_name() {
        return Err(Error::Conflict(format!(
            "the project's account is still called {}. Rename it first",
            found.account
        )));
    }
    let own = write.select::<Entity>().where_eq(Column::NameKey, &key);
    if own.where_eq(Column::IsManaged, true).exists().await? {
        return Err(Error::Conflict(format!(
            "the account {key} is managed by Bursar. Stop managing it first, on every cluster"
        )));
    }
    write.record(Change::event("account", &found.account, format!("no longer takes the jobs of {key}")));
    accounts::remove_alias(write, &key).await
}

async fn set_managed(write: &Write, cluster: &Cluster, keys: Vec<String>, is_managed: bool) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let verb = if is_managed { "now manages" } else { "no longer manages" };
    let accounts = counted(signed(keys.len()), "account");
    let detail = format!("Bursar {verb} {accounts} of the scheduler: {}", keys.join(", "));
    write.record(Change::event("cluster", &cluster.name, detail));
    let rows = rows(write, cluster.id, &keys, is_managed).into_iter();
    write.save_all(rows.map(|row| Model { is_given_back: !is_managed, ..row })).await
}

fn rows(read: &Read, cluster_id: ClusterId, keys: &[String], is_managed: bool) -> Vec<Model> {
    let row = |key: &String| Model {
        centre_id: read.centre.id,
        name_key: key.clone(),
        cluster_id,
        is_managed,
        is_given_back: false,
    };
    keys.iter().map(row).collect()
}

async fn stored(read: &Read, cluster: ClusterId) -> Result<HashMap<String, bool>> {
    let own = read.select::<Entity>().where_eq(Column::ClusterId, cluster);
    Ok(own.values([Column::NameKey, Column::IsManaged]).await?.into_iter().collect())
}

/// A scheduler's present accounts, beside what is stored of them.
pub(crate) struct Inventory {
    present: HashSet<String>,
    stored: HashMap<String, bool>,
    claimed: Vec<String>,
}

impl Inventory {
    #[boxed]
    pub(crate) async fn of(read: &Read, cluster: ClusterId, present: &[String]) -> Result<Self> {
        let present = present.iter().filter_map(|name| Some(name.parse::<Name>().ok()?.key())).collect();
        Ok(Self { present, stored: stored(read, cluster).await?, claimed: Vec::new() })
    }

    pub(crate) fn is_managed(&self, name: &str) -> bool {
        self.stored.get(&Name::key_of(name)) == Some(&true)
    }

    pub(crate) fn is_free(&self, name: &str) -> bool {
        !self.present.contains(&Name::key_of(name))
    }

    /// Notes that the scheduler will be told to make an account. That is stored first, so that no crash can leave an
    /// account that Bursar made and does not know as its own.
    pub(crate) fn claim(&mut self, name: &str) {
        if !self.is_managed(name) {
            self.claimed.push(Name::key_of(name));
        }
    }

    #[boxed]
    pub(crate) async fn save(&self, write: &Write, cluster: ClusterId) -> Result<()> {
        let gone = Vec::from_iter(
            self.stored
                .iter()
                .filter(|(key, is_managed)| !**is_managed && !self.present.contains(*key))
                .map(|(key, _)| key),
        );
        if !gone.is_empty() {
            let foreign = write
                .delete::<Entity>()
                .where_eq(Column::ClusterId, cluster)
                .filter(Column::IsManaged.eq(false));
            foreign.where_in(Column::NameKey, gone).run().await?;
        }
        let new = Vec::from_iter(self.present.iter().filter(|key| !self.stored.contains_key(*key)).cloned());
        write.insert_new(rows(write, cluster, &new, false)).await?;
        write.save_all(rows(write, cluster, &self.claimed, true)).await
    }
}
