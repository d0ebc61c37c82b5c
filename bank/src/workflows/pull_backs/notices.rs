//! The emails about pull-backs: to a project at each change, and to those who decide when it is their turn.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::AccountId;
use bursar_domain::access::Role;
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use super::{PullBack, Survey, load};
use crate::directory::{committees, people, projects};
use crate::store::entities::pull_back::{Column, Entity, Model};
use crate::workflows::outbox::{self, Message, VisibleAccounts};
use crate::{MailPurpose, Person, PullBackState, Read, Result, Write};

pub enum Notice<'a> {
    /// The state says what has happened.
    Changed(&'a PullBack),
    /// These are one office's, and wait for its confirmation.
    Due(&'a [&'a PullBack]),
}

/// Stores what the survey has found, and writes the emails that are due. Returns their number.
#[use_case]
pub async fn notify(
    write: &Write,
    survey: &Survey,
    compose: impl Fn(&Person, &Notice<'_>) -> Message + Send + Sync,
) -> Result<i64> {
    write.require_admin()?;
    survey.store(write).await?;
    let changed = load(write, sql!("AND (p.told IS NULL OR p.told <> p.state)")).await?;
    let leaders =
        projects::leaders_of_each(write, changed.iter().map(|own| own.account.id).collect()).await?;
    let mut due: BTreeMap<AccountId, Vec<&PullBack>> = BTreeMap::new();
    survey.due.iter().for_each(|own| due.entry(own.office.id).or_default().push(own));
    let is_warned = |own: &&PullBack| own.state == PullBackState::Warned;
    let warned = BTreeSet::from_iter(changed.iter().filter(is_warned).map(|own| own.allocation.id));
    let mut messages = Vec::new();
    let mut send = |readers: &[Person], about: AccountId, notice: Notice<'_>| {
        messages.extend(readers.iter().map(|to| (to.id, compose(to, &notice), VisibleAccounts::only(about))));
    };
    for own in &changed {
        // Where a rule's day was changed, the new warning says all.
        let is_replaced = own.state == PullBackState::Withdrawn && warned.contains(&own.allocation.id);
        if own.state == PullBackState::ExemptionAsked {
            send(&deciders(write, own.office.id).await?, own.office.id, Notice::Changed(own));
        } else if own.allocation.in_force(write.now) && !is_replaced {
            send(
                leaders.get(&own.account.id).map_or(&[], Vec::as_slice),
                own.account.id,
                Notice::Changed(own),
            );
        }
    }
    write
        .save_all(Vec::from_iter(
            changed.iter().map(|own| Model { told: Some(own.state), ..own.row.clone() }),
        ))
        .await?;
    for (office, due) in due {
        let rows = write.update::<Entity>().where_in(Column::Id, due.iter().map(|own| own.id));
        if rows.filter(Column::AnnouncedAt.is_null()).set(Column::AnnouncedAt, write.now).run().await? > 0 {
            send(&deciders(write, office).await?, office, Notice::Due(&due));
        }
    }
    outbox::enqueue_each(write, MailPurpose::Notice, messages).await
}

/// Returns the chairs or the budget officers, or else the admins.
async fn deciders(read: &Read, office: AccountId) -> Result<Vec<Person>> {
    let members = committees::members(read, office).await?.into_iter();
    let own =
        members.filter(|(_, role)| matches!(role, Role::Chair | Role::Officer)).map(|(person, _)| person);
    match people::present(read, own.collect()).await? {
        none if none.is_empty() => people::admins(read).await,
        some => Ok(some),
    }
}
