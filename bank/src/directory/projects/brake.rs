//! Setting a project's brake, which people know as its weekly limit, and noting whose jobs wait for it.

use std::collections::{BTreeSet, HashMap, HashSet};

use bursar_domain::access::{Permission, Target};
use bursar_domain::admission::brake::ANSWER_DAYS;
use bursar_domain::{Instant, PersonId, ProjectId};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

use super::row_of;
use crate::directory::accounts::{Account, Holder};
use crate::store::entities::brake::{Column, Entity, Model};
use crate::{BrakeState, Change, Error, Read, Result, Write};

/// A member's jobs are taken to wait for so long after one was seen to.
pub(crate) const STILL_WAITING_SECONDS: i64 = 3_600;

/// With no percentage, the limit is removed.
#[use_case]
pub async fn set_brake(write: &Write, account: &Account, percent: Option<i64>) -> Result<()> {
    write.require(Permission::Manage, Target::Account(account.id))?;
    if account.holder != Holder::Project {
        return Err(Error::Conflict(format!(
            "the account {} is not a project, so it has no members to limit",
            account.name
        )));
    }
    let (mut row, mut change) = (row_of(write, account).await?, Change::to("project", &account.name, false));
    change.edit(&mut row.brake_percent, Some(percent), "weekly limit", |percent| format!("{percent}%"));
    if change.is_empty() {
        return Ok(());
    }
    // Whoever reaches a new limit is asked about afresh, but a member who may go on still may.
    let answers = write.delete::<Entity>().where_eq(Column::ProjectId, row.id);
    answers.filter_some(percent.map(|_| Column::State.ne(BrakeState::Lifted))).run().await?;
    write.record(change);
    write.save(row).await
}

async fn current(read: &Read, people: HashSet<PersonId>) -> Result<Vec<Model>> {
    if people.is_empty() {
        return Ok(Vec::new());
    }
    read.select::<Entity>().where_in(Column::PersonId, people).filter(Column::EndsAt.gt(read.now)).all().await
}

/// Finds the projects in which some people may go past the limit now.
#[boxed]
pub(crate) async fn lifted(read: &Read, people: HashSet<PersonId>) -> Result<HashSet<(PersonId, ProjectId)>> {
    let rows = current(read, people).await?.into_iter().filter(|row| row.state == BrakeState::Lifted);
    Ok(rows.map(|row| (row.person_id, row.project_id)).collect())
}

/// Notes that these members' jobs wait for the limit. A PI is asked again only if they have not answered, and the member's
/// jobs had stopped waiting for a day.
#[boxed]
pub(crate) async fn note_braked(write: &Write, members: &BTreeSet<(PersonId, ProjectId)>) -> Result<()> {
    let known = current(write, members.iter().map(|(person, _)| *person).collect()).await?;
    let mut known: HashMap<_, _> =
        known.into_iter().map(|row| ((row.person_id, row.project_id), row)).collect();
    let (seen_at, age) = (write.now, |row: &Model| write.now.seconds_since(row.seen_at));
    let row = |&(person_id, project_id)| match known.remove(&(person_id, project_id)) {
        Some(row) if row.state != BrakeState::Waiting || age(&row) < STILL_WAITING_SECONDS / 6 => None,
        Some(row) if age(&row) < Instant::DAY_SECONDS => Some(Model { seen_at, ..row }),
        _ => Some(Model {
            centre_id: write.centre.id,
            person_id,
            project_id,
            state: BrakeState::Waiting,
            ends_at: write.now.plus_seconds(ANSWER_DAYS * Instant::DAY_SECONDS),
            seen_at,
            asked_at: None,
            secret: None,
        }),
    };
    write.save_all(Vec::from_iter(members.iter().filter_map(row))).await
}
