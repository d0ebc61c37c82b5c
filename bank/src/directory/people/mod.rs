//! People: finding them, and what is stored of each.

mod erased_names;
mod preferences;
mod roles;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use bursar_domain::{AccountId, Name, PersonId};
use bursar_macros::{boxed, use_case};
use sea_orm::sea_query::{Expr, Func};
use sea_orm::{ColumnTrait, ExprTrait};

pub(crate) use erased_names::{ErasedName, Pseudonyms, erased_among, refuse_erased};
pub use preferences::{Cadence, Preferences, preferences, set_preferences};
pub(crate) use preferences::{all_preferences, preferences_of, save_preferences};
pub use roles::{admins, set_admin};
pub(crate) use roles::{require_confirmed, roles_held};

use crate::store::db::Sql;
use crate::store::entities::person;
use crate::{Error, Person, Read, Result, Write};

#[boxed]
pub(crate) async fn by_id(read: &Read, id: PersonId) -> Result<Option<Person>> {
    Ok(read.select::<person::Entity>().where_eq(person::Column::Id, id).one().await?.map(Person::from))
}

#[boxed]
pub(crate) async fn by_username(read: &Read, username: &str) -> Result<Option<Person>> {
    Ok(row_of(read, username).await?.map(Person::from))
}

/// Finds people by the [`Name::key`] of each username.
#[boxed]
pub(crate) async fn by_usernames(read: &Read, usernames: &[String]) -> Result<HashMap<String, Person>> {
    let rows = rows_of(read, usernames.iter().map(|name| Name::key_of(name)).collect()).await?;
    Ok(rows.into_iter().map(|(key, row)| (key, row.into())).collect())
}

#[use_case]
pub async fn find(read: &Read, username: &str) -> Result<Person> {
    read.require_admin()?;
    require(read, username).await
}

#[boxed]
pub(crate) async fn require(read: &Read, username: &str) -> Result<Person> {
    required_row(read, username).await.map(Person::from)
}

#[boxed]
pub(crate) async fn exists(read: &Read, username: &str) -> Result<bool> {
    read.require_admin()?;
    Ok(row_of(read, username).await?.is_some())
}

/// Keeps the usernames of the people who exist and have not been removed, in the order given.
#[use_case]
pub async fn not_removed(read: &Read, usernames: &[String]) -> Result<Vec<Name>> {
    read.require_admin()?;
    let rows = rows_of(read, usernames.iter().map(|name| Name::key_of(name)).collect()).await?;
    let present =
        usernames.iter().filter(|name| rows.get(&Name::key_of(name)).is_some_and(|row| !row.is_removed));
    Ok(present.map(|name| name.parse()).collect::<Result<_, _>>()?)
}

/// Finds a person, and refuses one who has been removed.
#[boxed]
pub(crate) async fn require_active(read: &Read, field: &'static str, username: &str) -> Result<Person> {
    let person = require(read, username).await?;
    refuse_removed(field, &person).map(|()| person)
}

pub(crate) fn refuse_removed(field: &'static str, person: &Person) -> Result<()> {
    match person.is_removed {
        true => Err(Error::in_field(
            field,
            format!(
                "the user {} has been removed from the centre; an admin can restore them",
                person.username
            ),
        )),
        false => Ok(()),
    }
}

/// Finds a person for an action that people may take on themselves, and admins on anyone.
#[boxed]
pub(crate) async fn require_self_or_admin(read: &Read, username: &str) -> Result<Person> {
    let found = by_username(read, username).await?;
    let is_allowed =
        |person: &Person| read.person().map(|own| own.id) == Some(person.id) || read.require_admin().is_ok();
    found.filter(is_allowed).ok_or_else(|| Error::no_such("person", username))
}

/// Finds the first few people who have an address, since several may share one.
#[boxed]
pub(crate) async fn by_email(read: &Read, address: &str) -> Result<Vec<Person>> {
    let email = Expr::from(Func::lower(person::Column::Email.into_expr()));
    let rows = read
        .select::<person::Entity>()
        .filter(email.eq(Name::key_of(address)))
        .where_eq(person::Column::IsRemoved, false)
        .order_by(person::Column::Id)
        .limit(5)
        .all()
        .await?;
    Ok(rows.into_iter().map(Person::from).collect())
}

/// Loads people by the key that was asked for. A merged username gives the person that it was merged into.
async fn rows_of(read: &Read, keys: HashSet<String>) -> Result<HashMap<String, person::Model>> {
    #[derive(sea_orm::FromQueryResult)]
    struct Row {
        asked: String,
        #[sea_orm(nested)]
        person: person::Model,
    }
    let query = sql!(
        "SELECT n.name_key AS asked, p.* FROM people n CROSS JOIN people p
         WHERE n.centre_id = ? AND n.name_key IN ? AND p.centre_id = n.centre_id AND p.id = COALESCE(n.merged_into_id, n.id)",
        read.centre.id,
        Sql::texts(keys)
    );
    Ok(query.rows::<Row>(read.db()).await?.into_iter().map(|row| (row.asked, row.person)).collect())
}

#[boxed]
pub(crate) async fn row_of(read: &Read, username: &str) -> Result<Option<person::Model>> {
    Ok(rows_of(read, [Name::key_of(username)].into()).await?.into_values().next())
}

#[boxed]
pub(crate) async fn required_row(read: &Read, username: &str) -> Result<person::Model> {
    row_of(read, username).await?.ok_or_else(|| Error::no_such("person", username))
}

/// Builds the row of someone whom a log or a list of members has only named. `needs_review` asks an admin to
/// confirm them.
#[boxed]
pub(crate) async fn unconfirmed_row(write: &Write, username: &Name) -> Result<person::Model> {
    Ok(person::Model {
        centre_id: write.centre.id,
        id: PersonId(write.next_id::<person::Entity>().await?),
        username: username.to_string(),
        name_key: username.key(),
        full_name: None,
        full_name_key: None,
        email: None,
        default_account_id: None,
        is_admin: false,
        needs_review: true,
        is_removed: false,
        merged_into_id: None,
        sponsor_id: None,
        session_epoch: 0,
        known_since: write.now,
    })
}

/// The people by [`Name::key`], and the keys of those who had to be created.
#[boxed]
pub(crate) async fn find_or_create(
    write: &Write,
    usernames: &[&Name],
) -> Result<(HashMap<String, Person>, HashSet<String>)> {
    let mut rows = rows_of(write, usernames.iter().map(|name| name.key()).collect()).await?;
    erased_names::refuse_erased(
        write,
        usernames.iter().copied().filter(|name| !rows.contains_key(&name.key())).collect(),
    )
    .await?;
    let mut created = HashSet::new();
    for username in usernames {
        if let Entry::Vacant(slot) = rows.entry(username.key()) {
            write.save(slot.insert(unconfirmed_row(write, username).await?).clone()).await?;
            created.insert(username.key());
        }
    }
    Ok((rows.into_iter().map(|(key, row)| (key, row.into())).collect(), created))
}

/// Like [`find_or_create`], but only each one's id and default account, and how many were created.
#[boxed]
pub(crate) async fn ids_and_defaults(
    write: &Write,
    usernames: &[&Name],
) -> Result<(HashMap<String, (PersonId, Option<AccountId>)>, i64)> {
    let query = sql!(
        "SELECT n.name_key, p.id, p.default_account_id FROM people n CROSS JOIN people p
         WHERE n.centre_id = ? AND n.name_key IN ? AND p.centre_id = n.centre_id AND p.id = COALESCE(n.merged_into_id, n.id)",
        write.centre.id,
        Sql::texts(usernames.iter().map(|name| name.key()))
    );
    let known = query.values(write.db()).await?.into_iter();
    let (mut all, mut created): (HashMap<_, _>, _) =
        (known.map(|(key, id, default)| (key, (id, default))).collect(), 0);
    for username in usernames {
        if let Entry::Vacant(slot) = all.entry(username.key()) {
            let row = unconfirmed_row(write, username).await?;
            slot.insert((row.id, None));
            write.save(row).await?;
            created += 1;
        }
    }
    Ok((all, created))
}

#[boxed]
pub(crate) async fn by_ids(read: &Read, ids: HashSet<PersonId>) -> Result<HashMap<PersonId, Person>> {
    let rows = read.select::<person::Entity>().where_in(person::Column::Id, ids).all().await?;
    Ok(rows.into_iter().map(|row| (row.id, row.into())).collect())
}

/// Finds people's ids, by their usernames as those are stored.
pub(crate) async fn ids_of<'a>(
    read: &Read,
    usernames: impl IntoIterator<Item = &'a str>,
) -> Result<HashMap<String, PersonId>> {
    let query = read
        .select::<person::Entity>()
        .where_in(person::Column::NameKey, usernames.into_iter().map(Name::key_of));
    Ok(query.values([person::Column::Username, person::Column::Id]).await?.into_iter().collect())
}

/// Loads those of some people who have not been removed. They are in order of id, so that emails are always written in one order.
#[boxed]
pub(crate) async fn present(read: &Read, ids: Vec<PersonId>) -> Result<Vec<Person>> {
    let mut people = Vec::from_iter(
        by_ids(read, ids.into_iter().collect()).await?.into_values().filter(|own| !own.is_removed),
    );
    people.sort_by_key(|person| person.id);
    Ok(people)
}
