//! Recognising someone who has been anonymised, so that no log, list or sign-in brings them back.
//!
//! Only a hash of each name is kept. It can confirm a guess, but names nobody.

use std::collections::{HashMap, HashSet};

use bursar_domain::{AccountId, Instant, Name, PersonId, Reported};
use bursar_macros::boxed;

use crate::directory::accounts;
use crate::store::db::Sql;
use crate::store::entities::erased_name;
use crate::store::secrets;
use crate::{Error, Read, Result, Write};

#[derive(Debug, Clone)]
pub(crate) struct ErasedName {
    pub name_hash: String,
    pub person_id: PersonId,
    /// The personal account that had the name, or `None` if the name was a username.
    pub account_id: Option<AccountId>,
    pub erased_at: Instant,
}

impl ErasedName {
    pub(crate) fn of(
        name: &str,
        person_id: PersonId,
        account_id: Option<AccountId>,
        erased_at: Instant,
    ) -> Self {
        Self { name_hash: hash(name, account_id.is_some()), person_id, account_id, erased_at }
    }

    /// Stores the name's hash, and returns whether it is new.
    #[boxed]
    pub(crate) async fn store(&self, write: &Write) -> Result<bool> {
        let Self { name_hash, person_id, account_id, erased_at } = self.clone();
        let row =
            erased_name::Model { centre_id: write.centre.id, name_hash, person_id, account_id, erased_at };
        Ok(write.insert_new([row]).await? == 1)
    }

    #[boxed]
    pub(crate) async fn all(read: &Read) -> Result<Vec<Self>> {
        let rows = read.select::<erased_name::Entity>().order_by(erased_name::Column::NameHash).all().await?;
        let name = |erased_name::Model { name_hash, person_id, account_id, erased_at, .. }| Self {
            name_hash,
            person_id,
            account_id,
            erased_at,
        };
        Ok(rows.into_iter().map(name).collect())
    }
}

fn hash(name: &str, is_account: bool) -> String {
    secrets::hash(&format!("{} {}", if is_account { "account" } else { "username" }, Name::key_of(name)))
}

/// Refuses to create people under usernames whose holders have been anonymised.
#[boxed]
pub(crate) async fn refuse_erased(read: &Read, usernames: Vec<&Name>) -> Result<()> {
    match erased_among(read, &usernames).await?.first() {
        Some(username) => Err(Error::Conflict(format!(
            "the person who had the username {username} has been anonymised; if it is someone else's now, an admin must add them first"
        ))),
        None => Ok(()),
    }
}

/// Returns those of some usernames whose holders have been anonymised.
#[boxed]
pub(crate) async fn erased_among(read: &Read, usernames: &[&Name]) -> Result<Vec<Name>> {
    let by_hash: HashMap<String, &Name> =
        usernames.iter().map(|name| (hash(name.as_str(), false), *name)).collect();
    if by_hash.is_empty() {
        return Ok(Vec::new());
    }
    let query = read.select::<erased_name::Entity>().where_in(erased_name::Column::NameHash, by_hash.keys());
    let hashes: Vec<String> = query.values([erased_name::Column::NameHash]).await?;
    Ok(hashes.iter().map(|hash| by_hash[hash].clone()).collect())
}

/// For each name's hash, when each of its holders was anonymised and what they are called now, the earliest first.
pub(crate) struct Pseudonyms(HashMap<String, Vec<(Instant, Name)>>);

impl Pseudonyms {
    #[boxed]
    pub(crate) async fn load(read: &Read) -> Result<Self> {
        Self::select(read, None).await
    }

    async fn select(read: &Read, hashes: Option<Vec<String>>) -> Result<Self> {
        let condition = hashes.map(|hashes| sql!("AND e.name_hash IN ?", Sql::texts(hashes)));
        let query = "SELECT e.name_hash, e.erased_at, COALESCE(a.name, p.username) FROM erased_names e
            JOIN people p ON p.centre_id = e.centre_id AND p.id = e.person_id
            LEFT JOIN accounts a ON a.centre_id = e.centre_id AND a.id = e.account_id
            WHERE e.centre_id = ?";
        let query = sql!(query, read.centre.id).then_some(condition).then(sql!("ORDER BY e.erased_at"));
        let mut all: HashMap<String, Vec<(Instant, Name)>> = HashMap::new();
        for (hash, at, name) in query.values::<(String, Instant, String)>(read.db()).await? {
            all.entry(hash).or_default().push((at, name.parse()?));
        }
        Ok(Self(all))
    }

    /// Whether any word of a row that could not be read is an erased username.
    pub(crate) fn are_named_in(&self, row: &str) -> bool {
        let mut words = row.split(|each: char| !each.is_alphanumeric() && !"._-@".contains(each));
        !self.0.is_empty() && words.any(|word| self.0.contains_key(&hash(word, false)))
    }

    /// Returns what an erased username or personal account is called now, unless the name has a new holder.
    #[boxed]
    pub(crate) async fn in_place_of(&self, read: &Read, name: &str) -> Result<Option<Name>> {
        let holders = |is_account| self.0.get(&hash(name, is_account));
        let Some(holders) = (!self.0.is_empty()).then(|| holders(true).or(holders(false))).flatten() else {
            return Ok(None);
        };
        let is_taken = super::exists(read, name).await? || accounts::named(read, name).await?.is_some();
        Ok(holders.last().filter(|_| !is_taken).map(|(_, name)| name.clone()))
    }

    /// Puts pseudonyms in place of erased names. A run that started after the erasure goes to a new holder of the
    /// name, if there is one.
    #[boxed]
    pub(crate) async fn apply(read: &Read, reports: &mut [Reported]) -> Result<()> {
        if reports.is_empty() || !read.select::<erased_name::Entity>().exists().await? {
            return Ok(());
        }
        let accounts = reports.iter().filter_map(|report| Some((report.account.as_ref()?.as_str(), true)));
        let names: HashSet<_> =
            reports.iter().map(|report| (report.user.as_str(), false)).chain(accounts).collect();
        let hashes = names.into_iter().map(|(name, is_account)| hash(name, is_account)).collect();
        Self::select(read, Some(hashes)).await?.substitute(read, reports).await
    }

    async fn substitute(&self, read: &Read, reports: &mut [Reported]) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let (mut users, mut accounts) = (HashMap::new(), HashMap::new());
        for name in reports.iter().map(|report| report.user.as_str()).collect::<HashSet<_>>() {
            if let Some(holders) = self.0.get(&hash(name, false)) {
                users
                    .insert(name.to_owned(), (&holders[..], super::by_username(read, name).await?.is_some()));
            }
        }
        for name in reports
            .iter()
            .filter_map(|report| Some(report.account.as_ref()?.as_str()))
            .collect::<HashSet<_>>()
        {
            if let Some(holders) = self.0.get(&hash(name, true)) {
                accounts
                    .insert(name.to_owned(), (&holders[..], accounts::named(read, name).await?.is_some()));
            }
        }
        for Reported { user, account, run, .. } in reports {
            let pseudonym = users
                .get(user.as_str())
                .and_then(|(holders, is_taken)| holder_at(holders, run.started_at, !is_taken));
            if let Some(account) = account
                && let Some((holders, is_taken)) = accounts.get(account.as_str())
                && let Some(name) = holder_at(holders, run.started_at, !is_taken && pseudonym.is_some())
            {
                *account = name;
            }
            if let Some(pseudonym) = pseudonym {
                (*user, run.job_name) = (pseudonym, None);
            }
        }
        Ok(())
    }
}

/// `outlasts` says that the last holder keeps the name after their erasure too.
fn holder_at(holders: &[(Instant, Name)], at: Instant, outlasts: bool) -> Option<Name> {
    let then = holders.iter().find(|(erased_at, _)| at <= *erased_at);
    then.or(holders.last().filter(|_| outlasts)).map(|(_, name)| name.clone())
}
