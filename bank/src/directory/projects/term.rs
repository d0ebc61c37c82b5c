//! A class's term, with which its students' memberships end.

use bursar_domain::access::{Role, Scope};
use bursar_domain::books::Kind;
use bursar_domain::{Instant, long_day};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;
use sea_orm::{ColumnTrait, ExprTrait};

use super::{departures, row_of};
use crate::directory::accounts::Account;
use crate::store::db::{Sql, from_json};
use crate::store::entities::{member, project};
use crate::{Change, Read, Result, Write};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Term {
    pub last_day: Date,
    /// Nobody has set the day, so it is the one on which the class's funds end.
    pub is_from_funds: bool,
}

#[use_case]
pub async fn term(read: &Read, account: &Account) -> Result<Option<Term>> {
    let row = row_of(read, account).await?;
    let term = |end| Term {
        last_day: read.calendar().last_day_before(end),
        is_from_funds: row.term_ends_at.is_none(),
    };
    Ok(end_of_term(read, &row).await?.map(term))
}

/// A term that has not been set runs through the class's current or next one-time allocations, until there is a gap
/// between them. Funds that have ended make no term, so that loading a class's history removes nobody.
pub(crate) async fn end_of_term(read: &Read, row: &project::Model) -> Result<Option<Instant>> {
    if !row.is_class || row.term_ends_at.is_some() {
        return Ok(row.term_ends_at.filter(|_| row.is_class));
    }
    let query = sql!(
        "SELECT l.kind, l.starts_at, l.ends_at FROM accounts a JOIN allocations l ON l.centre_id = a.centre_id AND l.account_id = a.id
         WHERE a.centre_id = ? AND a.project_id = ? AND l.ends_at > ? AND l.ends_at > l.starts_at ORDER BY l.starts_at",
        read.centre.id, row.id, read.now
    );
    let mut end = None;
    for (kind, starts_at, ends_at) in query.values::<(String, Instant, Instant)>(read.db()).await? {
        if from_json::<Kind>(&kind)?.is_one_time() && end.is_none_or(|end| starts_at <= end) {
            end = Ord::max(end, Some(ends_at));
        }
    }
    Ok(end)
}

/// Moves the students' last days with the terms of the classes in a scope, after a change of their funds or settings.
pub(crate) async fn follow_terms(write: &Write, scope: &Scope) -> Result<()> {
    // A project that is no longer a class may still have students' last days.
    let classes = sql!(
        "AND (j.is_class OR EXISTS (SELECT 1 FROM members m
            WHERE m.centre_id = j.centre_id AND m.project_id = j.id AND m.ends_at IS NOT NULL AND NOT m.is_end_own))"
    );
    date_students(write, classes.within(scope, "a.id")).await
}

/// Dates the students who lack the last day that their class's funds give them, as those of an upgraded database do.
pub(crate) async fn catch_up_with_terms(write: &Write) -> Result<()> {
    let classes = sql!(
        "AND j.is_class AND EXISTS (SELECT 1 FROM members m
            WHERE m.centre_id = j.centre_id AND m.project_id = j.id AND m.role = 'member' AND m.ends_at IS NULL AND NOT m.is_end_own)
         AND EXISTS (SELECT 1 FROM allocations l WHERE l.centre_id = a.centre_id AND l.account_id = a.id AND l.ends_at > ?)",
        write.now
    );
    date_students(write, classes).await
}

#[boxed]
async fn date_students(write: &Write, condition: Sql) -> Result<()> {
    #[derive(sea_orm::FromQueryResult)]
    struct Class {
        name: String,
        #[sea_orm(nested)]
        row: project::Model,
    }
    let query = sql!(
        "SELECT a.name, j.* FROM accounts a JOIN projects j ON j.centre_id = a.centre_id AND j.id = a.project_id
         WHERE a.centre_id = ? AND NOT a.is_high_priority",
        write.centre.id
    );
    for Class { name, row } in query.then(condition).rows(write.db()).await? {
        let (end, stored) = (end_of_term(write, &row).await?, member::Column::EndsAt);
        let students = write.update::<member::Entity>().where_eq(member::Column::ProjectId, row.id);
        let students =
            students.where_eq(member::Column::Role, Role::Member).where_eq(member::Column::IsEndOwn, false);
        let differs = end.map_or(stored.is_not_null(), |end| stored.is_null().or(stored.ne(end)));
        if students.filter(differs).set(stored, end).run().await? == 0 {
            continue;
        }
        let details = match end {
            Some(end) => {
                departures::expect_at(write, end).await?;
                format!("the students' last day is {}", long_day(write.calendar().last_day_before(end)))
            }
            None => "the students have no last day".into(),
        };
        write.record(Change::event("project", name, details));
    }
    Ok(())
}
