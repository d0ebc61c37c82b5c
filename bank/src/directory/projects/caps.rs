//! Setting and listing a project's caps. Its own row has those for all members, and each member's own is a row apart.

use std::collections::{HashMap, HashSet};

use bursar_domain::access::{Permission, Target};
use bursar_domain::admission::caps::{Cap, Limit, Per};
use bursar_domain::{AccountId, Currency, PersonId, ProjectId};
use bursar_macros::{boxed, use_case};

use super::{Member, member, row_of};
use crate::directory::accounts::Account;
use crate::store::db::{from_json, to_json};
use crate::store::entities::member_cap::{Column, Entity, Model};
use crate::store::entities::{brake, project};
use crate::{Change, Error, Read, Result, Write};

/// A cap as it is to be. With no member it is for all, and a member with no limit is exempt.
pub(crate) struct WantedCap {
    pub member: Option<Member>,
    pub currency: Currency,
    pub limit: Option<Limit>,
    pub per: Per,
}

/// Replaces the cap of the member, or the one for all, in that currency. A member with no limit is exempt.
#[use_case]
pub async fn set_cap(
    write: &Write,
    account: &Account,
    username: Option<&str>,
    currency: Currency,
    limit: Option<Limit>,
    per: Per,
) -> Result<()> {
    write.require(Permission::Manage, Target::Account(account.id))?;
    let member = capped_member(write, account, username).await?;
    set_caps(write, account, vec![WantedCap { member, currency, limit, per }]).await
}

/// [`set_cap`] for many at once. No two may be for the same member and currency.
#[boxed]
pub(crate) async fn set_caps(write: &Write, account: &Account, caps: Vec<WantedCap>) -> Result<()> {
    write.require(Permission::Manage, Target::Account(account.id))?;
    let row = row_of(write, account).await?;
    let members = caps.iter().filter_map(|cap| Some(cap.member.as_ref()?.id)).collect();
    let (stored, mut changed) = (caps_of_people(write, members).await?, Vec::new());
    let mut for_all: Vec<Cap> = from_json(&row.caps)?;
    for WantedCap { member, currency, limit, per } in caps {
        let cap = Cap { member: member.as_ref().map(|member| member.id), currency, limit, per };
        let details = match limit {
            Some(Limit::Amount(amount)) => format!("{} {} per {per}", amount.in_units(), cap.currency),
            Some(Limit::Percent(percent)) => format!("{percent}% per {per}"),
            None => "lifted".into(),
        };
        if let Some(person) = cap.member {
            if stored.get(&(person, row.id)).is_some_and(|own| own.contains(&cap)) {
                continue;
            }
            changed.push(to_row(write, person, row.id, cap));
        } else {
            let wanted = limit.map(|_| cap.clone());
            if for_all.iter().find(|own| own.currency == cap.currency) == wanted.as_ref() {
                continue;
            }
            for_all.retain(|own| own.currency != cap.currency);
            for_all.extend(wanted);
        }
        record(write, account, member, &details);
    }
    write.save_all(changed).await?;
    write.save_changed([project::Model { caps: to_json(&for_all)?, ..row }]).await
}

/// Removes a cap. A member who loses their own then falls under the cap for all, if there is one.
#[use_case]
pub async fn remove_cap(
    write: &Write,
    account: &Account,
    username: Option<&str>,
    currency: Currency,
) -> Result<()> {
    write.require(Permission::Manage, Target::Account(account.id))?;
    let (row, member) = (row_of(write, account).await?, capped_member(write, account, username).await?);
    let was_there = if let Some(member) = &member {
        let own = write
            .delete::<Entity>()
            .where_eq(Column::PersonId, member.id)
            .where_eq(Column::ProjectId, row.id);
        own.where_eq(Column::Currency, currency).run().await? > 0
    } else {
        let mut for_all: Vec<Cap> = from_json(&row.caps)?;
        let removed = for_all.extract_if(.., |cap| cap.currency == currency).count();
        write.save_changed([project::Model { caps: to_json(&for_all)?, ..row }]).await?;
        removed > 0
    };
    if was_there {
        record(write, account, member, "removed");
    }
    Ok(())
}

fn record(write: &Write, account: &Account, member: Option<Member>, details: &str) {
    let everyone = if account.is_class { "every student" } else { "every member" };
    let whom = member.map_or(everyone.into(), |member| member.username);
    write.record(Change::event("project", &account.name, format!("cap on {whom}: {details}")));
}

/// Whether the member has a cap of their own in the currency, or with no username whether there is one for all.
#[use_case]
pub async fn has_cap(
    read: &Read,
    account: &Account,
    username: Option<&str>,
    currency: &Currency,
) -> Result<bool> {
    let id = capped_member(read, account, username).await?.map(|member| member.id);
    Ok(caps_of(read, account).await?.iter().any(|cap| cap.member == id && cap.currency == *currency))
}

/// Lists those of the members whom the actor may see who have a cap of their own.
#[use_case]
pub async fn capped_members(read: &Read, account: &Account) -> Result<HashSet<PersonId>> {
    let caps = caps_of(read, account).await?.into_iter().filter(|cap| cap.limit.is_some());
    Ok(caps.filter_map(|cap| cap.member).filter(|member| read.sees_use_of(*member, account.id)).collect())
}

/// Finds the member whom a cap is for. A cap with no username is for all members.
#[boxed]
pub(crate) async fn capped_member(
    read: &Read,
    account: &Account,
    username: Option<&str>,
) -> Result<Option<Member>> {
    let Some(username) = username else { return Ok(None) };
    member(read, account, username).await.map(Some).map_err(|error| error.about_field("member"))
}

/// Loads all the caps of an account's project, with those for all members first.
#[boxed]
pub(crate) async fn caps_of(read: &Read, account: &Account) -> Result<Vec<Cap>> {
    Ok(caps_of_all(read, std::slice::from_ref(account)).await?.remove(&account.id).unwrap_or_default())
}

/// [`caps_of`] for each of the accounts.
#[boxed]
pub(crate) async fn caps_of_all(read: &Read, accounts: &[Account]) -> Result<HashMap<AccountId, Vec<Cap>>> {
    let projects = accounts.iter().filter_map(|account| account.project_id);
    let mut rows = read.select::<Entity>().where_in(Column::ProjectId, projects).all().await?;
    rows.sort_by_cached_key(|row| (row.person_id, !row.currency.is_su(), row.currency.clone()));
    let mut by_project: HashMap<Option<ProjectId>, Vec<Cap>> = HashMap::new();
    for row in rows {
        by_project.entry(Some(row.project_id)).or_default().push(from_row(row)?);
    }
    let with_caps = |account: &Account| {
        let own = by_project.get(&account.project_id).into_iter().flatten();
        (account.id, account.caps_for_all.iter().chain(own).cloned().collect())
    };
    Ok(accounts.iter().map(with_caps).collect())
}

/// Loads some people's own caps, in all their projects.
#[boxed]
pub(crate) async fn caps_of_people(
    read: &Read,
    people: HashSet<PersonId>,
) -> Result<HashMap<(PersonId, ProjectId), Vec<Cap>>> {
    let mut caps: HashMap<_, Vec<Cap>> = HashMap::new();
    if !people.is_empty() {
        for row in read.select::<Entity>().where_in(Column::PersonId, people).all().await? {
            caps.entry((row.person_id, row.project_id)).or_default().push(from_row(row)?);
        }
    }
    Ok(caps)
}

/// Removes a person's caps, and any answer about the weekly limit, from all projects.
#[boxed]
pub(crate) async fn drop_caps_of(write: &Write, person: PersonId) -> Result<()> {
    write.delete::<brake::Entity>().where_eq(brake::Column::PersonId, person).run().await?;
    write.delete::<Entity>().where_eq(Column::PersonId, person).run().await.map(drop)
}

pub(super) fn to_row(write: &Write, person_id: PersonId, project_id: ProjectId, cap: Cap) -> Model {
    let (amount, percent) = match cap.limit {
        Some(Limit::Amount(amount)) => (Some(amount), None),
        Some(Limit::Percent(percent)) => (None, Some(percent.into())),
        None => (None, None),
    };
    let (centre_id, per) = (write.centre.id, cap.per.to_string());
    Model { centre_id, person_id, project_id, currency: cap.currency, amount, percent, per }
}

fn from_row(Model { person_id, currency, amount, percent, per, .. }: Model) -> Result<Cap> {
    let percent = percent.map(i32::try_from).transpose().map_err(Error::internal)?;
    let limit = amount.map(Limit::Amount).or(percent.map(Limit::Percent));
    Ok(Cap { member: Some(person_id), currency, limit, per: per.parse().map_err(Error::internal)? })
}
