//! The people who have had no project for a year.

use std::collections::HashMap;

use bursar_domain::{Instant, PersonId};
use bursar_macros::use_case;
use jiff::ToSpan;
use jiff::civil::Date;

use crate::store::entities::person;
use crate::tables::table::Link;
use crate::tables::{Linked, Report, Row};
use crate::{Read, Result};

/// Someone who has no open project and no other role, and has had none and run no job for a year.
#[derive(Row)]
pub struct WithoutProjectRow {
    #[row("Username")]
    pub username: Linked,
    #[row("Name")]
    pub full_name: Option<String>,
    #[row("Email address")]
    pub email: Option<String>,
    /// The day of their last membership, or the end of the month of their last job. If they have had neither, it is the day
    /// since which Bursar has known them.
    #[row("No project since")]
    pub since: Date,
}

#[use_case]
pub async fn list(read: &Read) -> Result<Report<WithoutProjectRow>> {
    read.require_admin()?;
    let (centre, calendar, mut report) =
        (read.centre.id, read.calendar(), Report::new("No project for a year", read.calendar()));
    let query = "SELECT p.* FROM people p WHERE p.centre_id = ? AND NOT p.is_removed AND NOT p.is_admin
         AND NOT EXISTS (SELECT 1 FROM department_roles r WHERE r.centre_id = p.centre_id AND r.person_id = p.id)
         AND NOT EXISTS (SELECT 1 FROM members m JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
            WHERE m.centre_id = p.centre_id AND m.person_id = p.id AND NOT a.is_closed) ORDER BY p.name_key";
    let people: Vec<person::Model> = sql!(query, centre).rows(read.db()).await?;
    let ends = sql!(
        "SELECT person_id, MAX(ended_at - 1), FALSE FROM former_members WHERE centre_id = ? GROUP BY person_id
         UNION ALL SELECT m.person_id, MAX(j.closed_at), FALSE FROM projects j JOIN members m ON m.centre_id = j.centre_id AND m.project_id = j.id
            WHERE j.centre_id = ? AND j.closed_at IS NOT NULL GROUP BY m.person_id
         UNION ALL SELECT person_id, MAX(starts_at), TRUE FROM usage_months WHERE centre_id = ? AND runs > 0 GROUP BY person_id",
        centre, centre, centre
    );
    let mut last = HashMap::<PersonId, Date>::new();
    for (person, at, is_month) in ends.values::<(PersonId, Instant, bool)>(read.db()).await? {
        let day = if is_month { calendar.month_of(at).last_day() } else { calendar.day_of(at) };
        last.entry(person).and_modify(|own| *own = day.max(*own)).or_insert(day);
    }
    for row in people {
        let since = last.get(&row.id).copied().unwrap_or(calendar.day_of(row.known_since));
        if since <= read.today().saturating_sub(1.year()) {
            let username = Linked::new(row.username.clone(), Link::Person(row.username));
            report.rows.push(WithoutProjectRow {
                username,
                full_name: row.full_name,
                email: row.email,
                since,
            });
        }
    }
    Ok(report)
}
