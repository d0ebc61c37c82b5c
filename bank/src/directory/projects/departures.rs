//! Ending memberships. One whose last day is over is moved to the former members before any transaction goes on, so no
//! query of the members needs to look at the time.

use std::collections::{BTreeMap, HashSet};

use bursar_domain::access::Role;
use bursar_domain::admission::caps::Cap;
use bursar_domain::{AccountId, Instant, PersonId, ProjectId, long_day, quoted};
use bursar_macros::boxed;
use sea_orm::{ColumnTrait, ExprTrait};

use super::caps;
use crate::directory::{currencies, people};
use crate::store::db::{from_json, to_json};
use crate::store::entities::{
    account, brake, centre, former_member, join_request, member, member_cap, person,
};
use crate::{Change, Departure, Error, Read, Result, Write};

pub(crate) fn has_departure_due(read: &Read) -> bool {
    read.centre.next_departure_at.is_some_and(|at| at <= read.now)
}

/// Whoever gives a membership an end calls this.
pub(super) async fn expect_at(write: &Write, end: Instant) -> Result<()> {
    let next = centre::Column::NextDepartureAt;
    write
        .update::<centre::Entity>()
        .filter(next.is_null().or(next.gt(end)))
        .set(next, end)
        .run()
        .await
        .map(drop)
}

#[boxed]
pub(crate) async fn end_due_memberships(write: &Write) -> Result<()> {
    let due = write.select::<member::Entity>().filter(member::Column::EndsAt.lte(write.now));
    let mut by_project = BTreeMap::<ProjectId, Vec<member::Model>>::new();
    for row in due.order_by(member::Column::PersonId).all().await? {
        by_project.entry(row.project_id).or_default().push(row);
    }
    for (project, rows) in by_project {
        let mut change = Change::to("project", accounts_of(write, project).await?.1, false);
        let people = people::by_ids(write, rows.iter().map(|row| row.person_id).collect()).await?;
        for row in depart(write, project, &rows, None).await? {
            let (name, day) =
                (quoted(&people[&row.person_id].username), write.calendar().last_day_before(row.ended_at));
            change.note(format!("{name} left after {}", long_day(day)));
        }
        write.record(change);
    }
    let next =
        sql!("SELECT MIN(ends_at) FROM members WHERE centre_id = ? AND ends_at IS NOT NULL", write.centre.id);
    let next: Option<Instant> = next.aggregate(write.db()).await?;
    write.update::<centre::Entity>().set(centre::Column::NextDepartureAt, next).run().await.map(drop)
}

/// Returns the ids of a project's accounts, with the main one first, and its name.
async fn accounts_of(read: &Read, project: ProjectId) -> Result<(Vec<AccountId>, String)> {
    let own = read.select::<account::Entity>().where_eq(account::Column::ProjectId, project);
    let rows = own.order_by(account::Column::IsHighPriority).all().await?;
    Ok((rows.iter().map(|row| row.id).collect(), rows.first().ok_or_else(Error::no_such_page)?.name.clone()))
}

/// Takes members out of a project, with their caps, and leaves none of them charging it by default. With no cause, their
/// last days have passed.
#[boxed]
pub(super) async fn depart(
    write: &Write,
    project_id: ProjectId,
    rows: &[member::Model],
    cause: Option<Departure>,
) -> Result<Vec<former_member::Model>> {
    let (people, accounts) =
        (HashSet::from_iter(rows.iter().map(|row| row.person_id)), accounts_of(write, project_id).await?.0);
    let (caps, ids) = (caps::caps_of_people(write, people.clone()).await?, || people.iter().copied());
    let charging = write.select::<person::Entity>().where_in(person::Column::Id, ids());
    let charging: Vec<PersonId> =
        charging.where_in(person::Column::DefaultAccountId, accounts).values([person::Column::Id]).await?;
    let former = |row: &member::Model| {
        Ok(former_member::Model {
            centre_id: row.centre_id,
            project_id,
            person_id: row.person_id,
            role: row.role,
            ended_at: row.ends_at.filter(|_| cause.is_none()).unwrap_or(write.now),
            cause: cause.unwrap_or(if row.is_end_own { Departure::LastDay } else { Departure::TermEnded }),
            caps: to_json(&caps.get(&(row.person_id, project_id)).cloned().unwrap_or_default())?,
            was_default: charging.contains(&row.person_id),
        })
    };
    let former: Vec<former_member::Model> = rows.iter().map(former).collect::<Result<_>>()?;
    write.save_all(former.clone()).await?;
    let defaults = write.update::<person::Entity>().where_in(person::Column::Id, charging);
    defaults.set(person::Column::DefaultAccountId, None::<AccountId>).run().await?;
    macro_rules! delete_from {
        ($($table:ident),+) => {$(
            let own = write.delete::<$table::Entity>().where_eq($table::Column::ProjectId, project_id);
            own.where_in($table::Column::PersonId, ids()).run().await?;
        )+};
    }
    delete_from!(member_cap, brake, join_request, member);
    Ok(former)
}

/// Ends all of a person's memberships except as a PI, for good, and returns how many those were.
#[boxed]
pub(crate) async fn leave_all(write: &Write, person: PersonId) -> Result<u64> {
    let own = write.select::<member::Entity>().where_eq(member::Column::PersonId, person);
    let mut count = 0;
    for row in own.filter(member::Column::Role.ne(Role::Pi)).all().await? {
        depart(write, row.project_id, &[row], Some(Departure::Removed)).await?;
        count += 1;
    }
    write.delete::<join_request::Entity>().where_eq(join_request::Column::PersonId, person).run().await?;
    let former = write.update::<former_member::Entity>().where_eq(former_member::Column::PersonId, person);
    former.set(former_member::Column::Cause, Departure::Removed).run().await.map(|_| count)
}

/// Whether someone has left a project because their last day has passed.
#[boxed]
pub(crate) async fn has_expired(read: &Read, project: ProjectId, person: PersonId) -> Result<bool> {
    let own = read.select::<former_member::Entity>().where_eq(former_member::Column::ProjectId, project);
    own.where_eq(former_member::Column::PersonId, person)
        .where_in(former_member::Column::Cause, Departure::BY_DATE)
        .exists()
        .await
}

pub(super) async fn forget(write: &Write, project: ProjectId, person: PersonId) -> Result<()> {
    let own = write.delete::<former_member::Entity>().where_eq(former_member::Column::ProjectId, project);
    own.where_eq(former_member::Column::PersonId, person).run().await.map(drop)
}

/// Gives a former member their role, end and caps again, and their default account unless they have another.
#[boxed]
pub(super) async fn restore(write: &Write, former: &former_member::Model) -> Result<member::Model> {
    let &former_member::Model {
        centre_id, project_id, person_id, role, ended_at, cause, was_default, ..
    } = former;
    let row = member::Model {
        centre_id,
        project_id,
        person_id,
        role,
        ends_at: Some(ended_at),
        is_end_own: cause != Departure::TermEnded,
        reminded_of: None,
        is_from_group: false,
    };
    forget(write, project_id, person_id).await?;
    write.save(row.clone()).await?;
    let (mut own, known): (Vec<Cap>, _) = (from_json(&former.caps)?, currencies::currencies(write).await?);
    own.retain(|cap| known.contains(&cap.currency));
    write.save_all(own.into_iter().map(|cap| caps::to_row(write, person_id, project_id, cap))).await?;
    if was_default {
        let update = write.update::<person::Entity>().where_eq(person::Column::Id, person_id);
        let main = accounts_of(write, project_id).await?.0[0];
        update
            .filter(person::Column::DefaultAccountId.is_null())
            .set(person::Column::DefaultAccountId, main)
            .run()
            .await?;
    }
    Ok(row)
}

/// Brings back those whose last days had passed only by a clock that was ahead.
#[boxed]
pub(crate) async fn undo_early_departures(write: &Write) -> Result<()> {
    let early = write.select::<former_member::Entity>().filter(former_member::Column::EndedAt.gt(write.now));
    for former in early.where_in(former_member::Column::Cause, Departure::BY_DATE).all().await? {
        restore(write, &former).await?;
        expect_at(write, former.ended_at).await?;
    }
    let reminded = write.update::<member::Entity>().filter(member::Column::RemindedOf.is_not_null());
    reminded.set(member::Column::RemindedOf, None::<Instant>).run().await.map(drop)
}
