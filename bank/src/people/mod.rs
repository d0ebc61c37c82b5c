//! People, and the roles that they hold.

mod entity;

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use bursar_domain::access::{Actor, Role, Target};
use bursar_domain::{AccountId, Email, Name, PersonId, Title};
use sea_orm::ColumnTrait;

use crate::accounts::Account;
use crate::db::Sql;
use crate::{Change, Error, Read, Result, Write, outbox, runs};
use entity::{Column, Entity, Model};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Person {
    pub id: PersonId,
    pub username: String,
    pub full_name: Option<String>,
    pub email: Option<String>,
    pub(crate) default_account: Option<AccountId>,
}

impl Person {
    pub fn display_name(&self) -> &str {
        self.full_name.as_deref().unwrap_or(&self.username)
    }
}

impl From<Model> for Person {
    fn from(row: Model) -> Self {
        let Model { id, username, full_name, email, default_account_id, .. } = row;
        Self { id, username, full_name, email, default_account: default_account_id }
    }
}

pub(crate) async fn by_id(read: &Read, id: PersonId) -> Result<Option<Person>> {
    Ok(read.one_where::<Entity>(Column::Id.eq(id)).await?.map(Person::from))
}

pub(crate) async fn by_username(read: &Read, username: &str) -> Result<Option<Person>> {
    Ok(row_of(read, username).await?.map(Person::from))
}

pub(crate) async fn require(read: &Read, username: &str) -> Result<Person> {
    by_username(read, username).await?.ok_or_else(|| Error::no_such("person", username))
}

/// Several people may share an address.
pub(crate) async fn by_username_or_email(read: &Read, text: &str) -> Result<Vec<Person>> {
    let key = Name::key_of(text);
    let query = sql!(
        "SELECT * FROM people WHERE centre_id = ? AND (name_key = ? OR LOWER(email) = ?) ORDER BY id LIMIT 5",
        read.centre.id,
        &key,
        &key
    );
    Ok(query.rows::<Model>(read.db()).await?.into_iter().map(Person::from).collect())
}

async fn row_of(read: &Read, username: &str) -> Result<Option<Model>> {
    read.one_where::<Entity>(Column::NameKey.eq(Name::key_of(username))).await
}

/// Whom to ask for help. Anyone who has signed in may know.
pub async fn admins(read: &Read) -> Result<Vec<Person>> {
    if read.person().is_none() {
        read.require_admin()?;
    }
    Ok(read.all_where::<Entity>(Column::IsAdmin.eq(true)).await?.into_iter().map(Person::from).collect())
}

/// Those of the people who hold any role.
pub(crate) async fn actors(
    read: &Read,
    people: impl IntoIterator<Item = PersonId>,
) -> Result<HashMap<PersonId, Actor>> {
    let (centre, people) = (read.centre.id, Sql::ids(people));
    let query = sql!(
        "WITH RECURSIVE below (person_id, department_id) AS (
             SELECT person_id, department_id FROM officers WHERE centre_id = ? AND person_id IN ?
             UNION SELECT b.person_id, d.id FROM below b JOIN departments d ON d.centre_id = ? AND d.parent_id = b.department_id)
         SELECT b.person_id, 'officer', a.id FROM below b JOIN accounts a ON a.centre_id = ? AND a.department_id = b.department_id
         UNION ALL SELECT m.person_id, m.role, a.id FROM members m
         JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
         WHERE m.centre_id = ? AND m.person_id IN ?
         UNION ALL SELECT id, 'admin', NULL FROM people WHERE centre_id = ? AND id IN ? AND is_admin",
        centre, people.clone(), centre, centre, centre, people.clone(), centre, people
    );
    let mut roles: HashMap<PersonId, Vec<(Role, Target)>> = HashMap::new();
    for (person, role, account) in query.values::<(PersonId, Role, Option<AccountId>)>(read.db()).await? {
        roles.entry(person).or_default().push((role, account.map_or(Target::Centre, Target::Account)));
    }
    Ok(roles.into_iter().map(|(person, roles)| (person, Actor::with_roles(roles))).collect())
}

/// Someone who was only named, by a log or a list of members, is marked for review.
fn undeclared(read: &Read, id: i64, username: &Name) -> Model {
    Model {
        centre_id: read.centre.id,
        id: PersonId(id),
        username: username.to_string(),
        name_key: username.key(),
        full_name: None,
        full_name_key: None,
        email: None,
        default_account_id: None,
        is_admin: false,
        needs_review: true,
    }
}

/// The people by [`Name::key`], and how many of them had to be created.
pub(crate) async fn find_or_create(
    write: &Write,
    usernames: &[&Name],
) -> Result<(HashMap<String, Person>, i64)> {
    let keys = Sql::texts(usernames.iter().map(|name| name.key()).collect::<HashSet<_>>());
    let known = sql!("SELECT * FROM people WHERE centre_id = ? AND name_key IN ?", write.centre.id, keys);
    let mut people: HashMap<String, Person> = known
        .rows::<Model>(write.db())
        .await?
        .into_iter()
        .map(|row| (row.name_key.clone(), row.into()))
        .collect();
    let mut created = 0;
    for username in usernames {
        if let Entry::Vacant(slot) = people.entry(username.key()) {
            let row = undeclared(write, write.next_id("people").await?, username);
            write.save(row.clone()).await?;
            slot.insert(row.into());
            created += 1;
        }
    }
    Ok((people, created))
}

/// What is `None` stays as it is.
pub struct Declaration {
    pub username: Name,
    pub full_name: Option<Title>,
    pub email: Option<Email>,
}

pub async fn declare(write: &Write, wanted: Declaration) -> Result<Change> {
    write.require_admin()?;
    let stored = row_of(write, wanted.username.as_str()).await?;
    let mut change = Change::to("person", &wanted.username, stored.is_none());
    let mut row = match stored {
        Some(row) => {
            if row.needs_review {
                change.note("declared");
            }
            row
        }
        None => undeclared(write, write.next_id("people").await?, &wanted.username),
    };
    row.needs_review = false;
    let former_email = row.email.clone();
    change.fill(&mut row.full_name, wanted.full_name.map(|name| name.to_string()), |name| {
        format!("name {name}")
    });
    change.fill(&mut row.email, wanted.email.map(|email| email.to_string()), |email| format!("mail {email}"));
    row.full_name_key = row.full_name.as_deref().map(Name::key_of);
    if row.email != former_email {
        outbox::give_failed_mail_another_chance(write, row.id).await?;
    }
    if !change.is_empty() {
        write.save(row).await?;
    }
    Ok(change)
}

/// Someone who has been declared or has run a job. Power is not given to a name that may be a slip of the finger.
pub(crate) async fn vouched_for(read: &Read, field: &'static str, username: &str) -> Result<Person> {
    let missing = || {
        Error::in_field(
            field,
            format!("{}; declare them under [[people]]", Error::no_such("person", username)),
        )
    };
    let row = row_of(read, username).await?.ok_or_else(missing)?;
    let any_run = sql!(
        "SELECT 1 FROM usage_months WHERE centre_id = ? AND person_id = ? LIMIT 1",
        read.centre.id,
        row.id
    );
    if row.needs_review && any_run.first::<i32>(read.db()).await?.is_none() {
        Err(missing())
    } else {
        Ok(row.into())
    }
}

pub async fn make_admin(write: &Write, username: &str) -> Result<Change> {
    write.require_admin()?;
    vouched_for(write, "admins", username).await?;
    let mut row = row_of(write, username).await?.ok_or_else(|| Error::no_such("person", username))?;
    let mut change = Change::to("person", &row.username, false);
    change.set(&mut row.is_admin, Some(true), |_| "admin".into());
    write.save(row).await?;
    Ok(change)
}

/// Also charges the account for those of their runs that named none.
pub async fn set_default_account(write: &Write, username: &str, account: &Account) -> Result<Change> {
    write.require_admin()?;
    let mut row = row_of(write, username).await?.ok_or_else(|| Error::no_such("person", username))?;
    let mut change = Change::to("person", &row.username, false);
    change
        .fill(&mut row.default_account_id, Some(account.id), |_| format!("default account {}", account.name));
    if !change.is_empty() {
        let moved = runs::assign_unassigned(write, row.id, account).await?;
        if moved > 0 {
            change.note(format!("{} moved to it", bursar_domain::counted(moved, "unassigned run")));
        }
        write.save(row).await?;
    }
    Ok(change)
}
