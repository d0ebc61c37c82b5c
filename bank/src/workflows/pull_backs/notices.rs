//! The emails about pull-backs: to a project at each change, and to those who decide when it is their turn.

use std::collections::BTreeMap;

use bursar_domain::AccountId;
use bursar_domain::access::Role;
use bursar_macros::use_case;

use super::{PullBack, Survey, load};
use crate::directory::{committees, people, projects};
use crate::store::entities::pull_back::{Column, Entity};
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
    let mut written = 0;
    let mut send = async |readers: Vec<Person>, about: AccountId, notice: Notice<'_>| {
        let shown = VisibleAccounts::only(about);
        let messages = readers.iter().map(|person| (person.id, compose(person, &notice), Some(&shown)));
        written += bursar_domain::signed(
            outbox::enqueue_all(write, MailPurpose::Notice, messages.collect()).await?.len(),
        );
        Ok::<_, crate::Error>(())
    };
    for own in load(write, sql!("AND (p.told IS NULL OR p.told <> p.state)")).await? {
        if own.state == PullBackState::ExemptionAsked {
            send(deciders(write, own.office.id).await?, own.office.id, Notice::Changed(&own)).await?;
        } else if own.allocation.in_force(write.now) && !own.account.is_closed {
            send(projects::leaders(write, own.account.id).await?, own.account.id, Notice::Changed(&own))
                .await?;
        }
        write.update::<Entity>().where_eq(Column::Id, own.id).set(Column::Told, own.state).run().await?;
    }
    let mut by_office: BTreeMap<AccountId, Vec<&PullBack>> = BTreeMap::new();
    survey.due.iter().for_each(|own| by_office.entry(own.office.id).or_default().push(own));
    for (office, due) in by_office {
        let unannounced = write.update::<Entity>().where_in(Column::Id, due.iter().map(|own| own.id));
        if unannounced.where_eq(Column::IsAnnounced, false).set(Column::IsAnnounced, true).run().await? > 0 {
            send(deciders(write, office).await?, office, Notice::Due(&due)).await?;
        }
    }
    Ok(written)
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
