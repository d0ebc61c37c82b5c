//! Taking back what an earlier dump brought and this one lacks.

use std::collections::HashSet;

use bursar_domain::access::Role;
use bursar_domain::books::Allocation;
use bursar_domain::{Amount, Name, Period, quoted};
use bursar_macros::boxed;
use jiff::ToSpan;

use super::achievements::unless_removed;
use super::dump::{Dump, PROJECT};
use super::memory::{Made, Memory};
use super::{ALLOCATIONS, GRANTS, MEMBERS, PROJECTS, PUBLICATIONS, QUOTAS, VALUES, plan};
use crate::books::allocations;
use crate::books::funding::Funder;
use crate::books::storage::quotas;
use crate::directory::projects::Membership;
use crate::directory::{accounts, filesystems, outcomes, people};
use crate::workflows::adoption::Summary;
use crate::workflows::outcomes::{grants, publications};
use crate::workflows::projects::{self, Declaration};
use crate::workflows::storage::{Quota, remove_quota, store_quota};
use crate::{Change, Departure, Error, Result, Write};

/// A dump that lacks a whole project, or one of ColdFront's apps, may only be incomplete, so it takes back nothing of those.
#[boxed]
pub(super) async fn withdraw(
    write: &Write,
    dump: &Dump,
    memory: Memory,
    funder: &mut Funder<'_>,
    summary: &mut Summary,
) -> Result<()> {
    let [has_papers, has_grants] = ["publication", "grant"].map(|app| dump.has_app(app));
    let is_gone = |source, made| {
        dump.numbered(PROJECT, source).is_some()
            && match made {
                Made::Publication(..) => has_papers,
                Made::Grant(..) => has_grants,
                _ => true,
            }
    };
    for account in memory.projects_not_in_dump(|source| dump.numbered(PROJECT, source).is_none()) {
        let account = accounts::by_id(write, account).await?;
        if !account.is_closed {
            summary.leave_out(
                format!("That the project {} is no longer in the dump", account.name),
                "It stays as it is. Close it, if it has been deleted from ColdFront.",
            );
        }
    }
    let mut refused = HashSet::new();
    for made in memory.to_take_back(is_gone) {
        let before = write.change_count();
        match take_back(write, funder, made).await {
            Ok(Some(kind)) if write.change_count() > before => summary.of(kind).withdrawn += 1,
            Err(Error::Invalid { message, .. } | Error::Conflict(message))
                if write.change_count() == before =>
            {
                summary.leave_out(
                    "Taking back something that ColdFront no longer has",
                    format!("It stays until a later dump, because {message}."),
                );
                refused.insert(made);
            }
            other => _ = other?,
        }
    }
    memory.save(write, |source, made| is_gone(source, made) && !refused.contains(&made)).await
}

/// Funds and space end today, so that past jobs keep what paid for them. Returns the kind of thing that it was.
async fn take_back(write: &Write, funder: &mut Funder<'_>, made: Made) -> Result<Option<&'static str>> {
    let (today, account) =
        (write.calendar().start_of(write.today()), async |id| accounts::by_id(write, id).await);
    Ok(Some(match made {
        Made::Nothing | Made::Field(_) => return Ok(None),
        Made::Project(id) => {
            projects::declare(
                write,
                Declaration { is_closed: Some(true), ..Declaration::of(account(id).await?.name.parse()?) },
            )
            .await?;
            PROJECTS
        }
        Made::Member(id, person) => {
            let (account, person) = (account(id).await?, people::by_id(write, person).await?);
            // Their username leads to whoever they have been merged into.
            let (person, mut membership) = (
                people::require(write, &person.map(|own| own.username).unwrap_or_default()).await?,
                Membership::to_manage(write, &account).await?,
            );
            if membership.role_of(person.id).is_some_and(|role| role != Role::Pi) {
                membership.remove(&[person.id], Departure::Removed).await?;
                write.record(Change::event(
                    "project",
                    &account.name,
                    format!("{} removed", quoted(&person.username)),
                ));
            }
            MEMBERS
        }
        Made::Allocation(id) => {
            match allocations::with_id(write, id).await?.filter(|own| own.period.end > today) {
                Some(own) if own.period.start < today => {
                    funder.amend(Allocation { period: Period { end: today, ..own.period }, ..own }).await?
                }
                Some(own) => {
                    funder.amend(Allocation { amount: Amount::ZERO, is_unlimited: false, ..own }).await?
                }
                None => {}
            }
            ALLOCATIONS
        }
        Made::Quota(id, filesystem, source) => {
            let Some(filesystem) =
                filesystems::all(write).await?.into_iter().find(|own| own.id == filesystem)
            else {
                return Ok(None);
            };
            let (account, key): (_, Name) =
                (account(id).await?, plan::Quota::key_for(&filesystem.name, source).parse()?);
            for own in quotas::select(write, sql!("AND account_id = ? AND name_key = ?", id, key.key()))
                .await?
                .into_iter()
                .filter(|own| own.quota.period.end > today)
            {
                let (from, directory) = (
                    write.calendar().day_of(own.row.starts_at),
                    own.row.directory.as_deref().map(str::parse).transpose()?,
                );
                let through = Some(write.today().saturating_sub(1.day()));
                match own.row.starts_at < today {
                    true => {
                        store_quota(
                            write,
                            &account,
                            &filesystem,
                            Quota {
                                key: Some(key.clone()),
                                directory,
                                size: own.quota.size,
                                from,
                                through,
                                is_increase: false,
                            },
                        )
                        .await?
                    }
                    false => remove_quota(write, &account, key.as_str(), from).await?,
                }
            }
            QUOTAS
        }
        Made::Value(id, field) => {
            let (account, fields) = (account(id).await?, outcomes::custom_fields(write).await?);
            let custom = fields
                .into_iter()
                .filter(|own| own.id == field)
                .map(|own| (own.name, String::new()))
                .collect();
            outcomes::describe(write, &account, outcomes::Description { custom, ..Default::default() })
                .await?;
            VALUES
        }
        Made::Publication(id, number) => {
            unless_removed(publications::remove(write, &account(id).await?, &number.to_string()).await, made)
                .map(|_| PUBLICATIONS)?
        }
        Made::Grant(id, number) => {
            unless_removed(grants::remove(write, &account(id).await?, &number.to_string()).await, made)
                .map(|_| GRANTS)?
        }
    }))
}
