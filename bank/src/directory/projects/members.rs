//! Who belongs to a project, and in which role.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::{Role, Scope};
use bursar_domain::{AccountId, Instant, PersonId, quoted};
use bursar_macros::{boxed, use_case};

use crate::directory::accounts::Account;
use crate::directory::people;

use crate::{Error, Person, Read, Result};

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
    pub(crate) ends_at: Option<Instant>,
    pub(crate) is_end_own: bool,
    pub is_from_group: bool,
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
        "SELECT p.id, p.username, p.full_name, p.email, m.role, m.ends_at, m.is_end_own, m.is_from_group,
            COALESCE(d.project_id = a.project_id, FALSE) AS is_default,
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
