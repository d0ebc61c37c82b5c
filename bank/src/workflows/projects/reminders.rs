//! Reminding members, and those who could extend their memberships, that a last day is near.

use std::collections::BTreeMap;

use bursar_domain::access::Scope;
use bursar_domain::{Instant, ProjectId};
use bursar_macros::use_case;
use jiff::civil::Date;
use sea_orm::{ColumnTrait, ExprTrait};

use crate::directory::accounts::{self, Account};
use crate::directory::{people, projects};
use crate::store::entities::member::{Column, Entity, Model};
use crate::workflows::outbox::{self, Message, VisibleAccounts};
use crate::{MailPurpose, Person, Result, Write};

pub const REMINDER_DAYS: i64 = 14;
/// Many classes end on one day. Those beyond this many members wait for the next minute, so that no job waits.
const MAX_AT_ONCE: usize = 500;

pub struct Leaver {
    pub person: Person,
    pub last_day: Date,
}

pub enum Reminder<'a> {
    /// This is for the member.
    Own { account: &'a Account, last_day: Date },
    /// This is for the PI and each manager.
    OfMembers { account: &'a Account, leavers: &'a [Leaver] },
}

/// Writes one reminder for each last day, and so another if the day is moved. Returns the number of emails.
#[use_case]
pub async fn remind(
    write: &Write,
    compose: impl Fn(&Person, &Reminder<'_>) -> Message + Send + Sync,
) -> Result<i64> {
    write.require_admin()?;
    projects::catch_up_with_terms(write).await?;
    let near = Column::EndsAt.lte(write.now.plus_seconds(REMINDER_DAYS * Instant::DAY_SECONDS));
    let is_new =
        Column::RemindedOf.is_null().or(Column::RemindedOf.into_expr().ne(Column::EndsAt.into_expr()));
    let mut by_project = BTreeMap::<ProjectId, Vec<Model>>::new();
    for row in write.select::<Entity>().filter(near).filter(is_new).all().await? {
        by_project.entry(row.project_id).or_default().push(row);
    }
    let mut messages = Vec::new();
    for (project, rows) in by_project {
        if messages.len() >= MAX_AT_ONCE {
            break;
        }
        write.save_all(rows.iter().map(|row| Model { reminded_of: row.ends_at, ..row.clone() })).await?;
        let Some(account) = &accounts::of_open_project(write, project).await? else { continue };
        let people = people::by_ids(write, rows.iter().map(|row| row.person_id).collect()).await?;
        let leaver = |row: &Model| {
            Some(Leaver {
                person: people[&row.person_id].clone(),
                last_day: write.calendar().last_day_before(row.ends_at?),
            })
        };
        let mut leavers = Vec::from_iter(rows.iter().filter_map(leaver));
        leavers.sort_by_cached_key(|own| (own.last_day, own.person.display_name().to_lowercase()));
        for Leaver { person, last_day } in leavers.iter().filter(|own| own.person.email.is_some()) {
            let seen = VisibleAccounts::seen_only(Scope::Accounts([account.id].into()));
            messages.push((
                person.id,
                compose(person, &Reminder::Own { account, last_day: *last_day }),
                seen,
            ));
        }
        for leader in projects::leaders(write, account.id).await? {
            let message = compose(&leader, &Reminder::OfMembers { account, leavers: &leavers });
            messages.push((leader.id, message, VisibleAccounts::only(account.id)));
        }
    }
    outbox::enqueue_each(write, MailPurpose::Notice, messages).await
}
