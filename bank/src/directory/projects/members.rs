//! Who belongs to a project, and in which role.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::{Permission, Role, Scope, Target};
use bursar_domain::{AccountId, PersonId, ProjectId, quoted};
use bursar_macros::{boxed, use_case};

use super::row_of;
use crate::directory::accounts::{Account, Holder};
use crate::directory::people;
use crate::store::entities::member;
use crate::{Change, Error, Person, Read, Result, Write};

#[derive(Debug, Clone, PartialEq, Eq, sea_orm::FromQueryResult)]
pub struct Member {
    pub id: PersonId,
    pub username: String,
    pub full_name: Option<String>,
    pub role: Role,
    pub(crate) email: Option<String>,
    pub(crate) is_default: bool,
    /// Another project's PI gave their address, so they cannot see this project until an admin confirms it.
    pub awaits_confirmation: bool,
}

impl Member {
    pub fn display_name(&self) -> &str {
        self.full_name.as_deref().unwrap_or(&self.username)
    }
}

/// Lists a project's members: the PI, then managers, then the rest. A student sees no other student.
#[use_case]
pub async fn members(read: &Read, account: &Account) -> Result<Vec<Member>> {
    select(read, account, None).await
}

async fn select(read: &Read, account: &Account, only: Option<PersonId>) -> Result<Vec<Member>> {
    let query = sql!(
        "SELECT p.id, p.username, p.full_name, p.email, m.role, COALESCE(d.project_id = a.project_id, FALSE) AS is_default,
        COALESCE(p.sponsor_id <> a.project_id, FALSE) AS awaits_confirmation
         FROM accounts a JOIN members m ON m.centre_id = a.centre_id AND m.project_id = a.project_id
         JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id
         LEFT JOIN accounts d ON d.centre_id = p.centre_id AND d.id = p.default_account_id
         WHERE a.centre_id = ? AND a.id = ?",
        read.centre.id,
        account.id
    )
    .then_some(only.map(|person| sql!("AND m.person_id = ?", person)));
    let mut members: Vec<Member> = query.within(&read.scope(), "a.id").rows(read.db()).await?;
    members.retain(|member| member.role.leads_project() || read.sees_use_of(member.id, account.id));
    members
        .sort_by_cached_key(|member| (std::cmp::Reverse(member.role), member.display_name().to_lowercase()));
    Ok(members)
}

/// Finds a member of a project. The error does not reveal whether a non-member exists.
#[boxed]
pub(crate) async fn member(read: &Read, account: &Account, username: &str) -> Result<Member> {
    let found = match people::by_username(read, username).await? {
        Some(person) => select(read, account, Some(person.id)).await?.pop(),
        None => None,
    };
    found.ok_or_else(|| Error::NotFound(format!("{} is not a member of {}", quoted(username), account.name)))
}

/// Lists the PI and managers who can open an account's project, whatever the actor's scope.
#[boxed]
pub(crate) async fn leaders(read: &Read, account: AccountId) -> Result<Vec<Person>> {
    Ok(leaders_of_each(read, [account].into()).await?.remove(&account).unwrap_or_default())
}

/// [`leaders`] for many accounts. One that has none is left out.
pub(crate) async fn leaders_of_each(
    read: &Read,
    accounts: BTreeSet<AccountId>,
) -> Result<HashMap<AccountId, Vec<Person>>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    if accounts.is_empty() {
        return Ok(all);
    }
    let query = "SELECT a.id, m.person_id FROM accounts a JOIN members m ON m.centre_id = a.centre_id AND m.project_id = a.project_id
        JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id
        WHERE a.centre_id = ? AND m.role IN ('pi', 'manager') AND COALESCE(p.sponsor_id, a.project_id) = a.project_id";
    let query = sql!(query, read.centre.id).within(&Scope::Accounts(accounts), "a.id");
    let mut pairs: Vec<(AccountId, PersonId)> = query.values(read.db()).await?;
    pairs.sort();
    let people = people::by_ids(read, pairs.iter().map(|(_, person)| *person).collect()).await?;
    for (account, person) in pairs.into_iter().filter(|(_, person)| !people[person].is_removed) {
        all.entry(account).or_default().push(people[&person].clone());
    }
    Ok(all)
}

/// A project's members, while they are being changed.
pub(crate) struct Membership<'a> {
    write: &'a Write,
    pub(crate) project: ProjectId,
    roles: HashMap<PersonId, Role>,
}

impl<'a> Membership<'a> {
    pub(crate) async fn of(write: &'a Write, project: ProjectId) -> Result<Self> {
        let rows =
            write.select::<member::Entity>().where_eq(member::Column::ProjectId, project).all().await?;
        Ok(Self { write, project, roles: rows.into_iter().map(|row| (row.person_id, row.role)).collect() })
    }

    pub(crate) async fn to_manage(write: &'a Write, account: &Account) -> Result<Self> {
        write.require(Permission::Manage, Target::Account(account.id))?;
        if account.holder == Holder::Person {
            return Err(Error::Conflict("a personal account has only one member".into()));
        }
        Self::of(write, row_of(write, account).await?.id).await
    }

    pub(crate) fn role_of(&self, person: PersonId) -> Option<Role> {
        self.roles.get(&person).copied()
    }

    /// Gives the person the role, unless they have it or a higher one.
    #[boxed]
    pub(crate) async fn raise(&mut self, person: &Person, role: Role, change: &mut Change) -> Result<()> {
        if self.role_of(person.id) >= Some(role) {
            return Ok(());
        }
        if role == Role::Pi
            && let Some(former) = self.roles.iter().find(|(_, own)| **own == role).map(|(person, _)| *person)
        {
            if people::by_id(self.write, former).await?.is_some_and(|former| former.is_removed) {
                self.set(former, None).await?;
            } else {
                self.set(former, Some(Role::Member)).await?;
                change.note("the former PI stays a member");
            }
        }
        change.note(format!("{role} {}", quoted(&person.username)));
        self.set(person.id, Some(role)).await
    }

    #[boxed]
    pub(crate) async fn set(&mut self, person_id: PersonId, role: Option<Role>) -> Result<()> {
        let (centre_id, project_id) = (self.write.centre.id, self.project);
        self.roles.remove(&person_id);
        let Some(role) = role else {
            let delete =
                self.write.delete::<member::Entity>().where_eq(member::Column::ProjectId, project_id);
            return delete.where_eq(member::Column::PersonId, person_id).run().await.map(drop);
        };
        self.roles.insert(person_id, role);
        self.write.save(member::Model { centre_id, project_id, person_id, role }).await
    }
}

/// On each project, the kept person gets the higher of their two roles.
#[boxed]
pub(crate) async fn merge_members(write: &Write, gone: PersonId, kept: PersonId) -> Result<()> {
    for row in write.select::<member::Entity>().where_eq(member::Column::PersonId, gone).all().await? {
        let mut membership = Membership::of(write, row.project_id).await?;
        membership.set(gone, None).await?;
        membership.set(kept, membership.role_of(kept).max(Some(row.role))).await?;
    }
    Ok(())
}
