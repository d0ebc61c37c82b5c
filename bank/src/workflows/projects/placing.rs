//! When a project began, closed and moved, and a department's say in whether a project joins it.

use bursar_domain::access::{Permission, Target};
use bursar_domain::{DepartmentId, Former, Instant, Name, Period};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Declaration, declare};
use crate::books::locks;
use crate::directory::accounts::{self, Account};
use crate::directory::{departments, projects};
use crate::store::db::{from_json, to_json};
use crate::store::entities::{invoice, project};
use crate::workflows::billing::{self, Audience, Compose, Notice};
use crate::{Change, Error, Read, Result, Write};

/// A project's past, as a centre file gives it. What is `None` stays as it is.
#[derive(Default)]
pub struct History {
    pub created: Option<Date>,
    pub closed_on: Option<Date>,
    /// The first and last days of each time for which it was closed before it was reopened.
    pub was_closed: Option<Vec<(Date, Date)>>,
    /// Its earlier names, each with its last day. One with none has always been an alias.
    pub former_names: Option<Vec<(Name, Option<Date>)>>,
    pub former_departments: Option<Former<Option<DepartmentId>>>,
}

impl History {
    /// Stores the times for which the project was closed, and its earlier names, where they are given.
    fn restore(&self, read: &Read, row: &mut project::Model, change: &mut Change) -> Result<()> {
        let calendar = read.calendar();
        let refuse_future = |field, last: Option<Date>| match last >= Some(read.today()) {
            true => {
                Err(Error::in_field(field, "this is for the past, so each last day must be before today"))
            }
            false => Ok(()),
        };
        if let Some(given) = &self.was_closed {
            refuse_future("was_closed", given.iter().map(|(_, through)| *through).max())?;
            let closures = given.iter().map(|(from, through)| calendar.range(Some(*from), Some(*through)));
            let closures =
                closures.collect::<Result<_, _>>().map_err(|cause| Error::in_field("was_closed", cause))?;
            let closures = unless_outgrown(closures, &row.closures)?;
            change.set(&mut row.closures, closures, |_| "the days on which it was closed".into());
        }
        if let Some(given) = &self.former_names {
            refuse_future("former_names", given.iter().filter_map(|(_, through)| *through).max())?;
            if !given.is_sorted_by_key(|(_, through)| through) {
                return Err(Error::in_field(
                    "former_names",
                    "list them in order of their last days, the earliest first",
                ));
            }
            let end = |day: &Option<Date>| day.map_or(Instant::EARLIEST, |day| calendar.days(day, day).end);
            let names = given.iter().map(|(name, day)| (name.to_string(), end(day)));
            let names = unless_outgrown(names.collect(), &row.former_names)?;
            change.set(&mut row.former_names, names, |_| "the days of its former names".into());
        }
        Ok(())
    }
}

/// Returns a list as JSON, unless the stored one has all of it. So an older file does not erase what has happened since.
fn unless_outgrown<T: PartialEq + Serialize + DeserializeOwned>(
    given: Vec<T>,
    stored: &str,
) -> Result<Option<String>> {
    let stored: Vec<T> = from_json(stored)?;
    let is_outgrown = !given.is_empty() && given.iter().all(|own| stored.contains(own));
    (!is_outgrown).then(|| to_json(&given)).transpose()
}

/// Dates a change to a project's department or state. `stored` is its main account, unless it is new.
pub(super) async fn date(
    read: &Read,
    stored: Option<&Account>,
    (department, is_closed): (Option<DepartmentId>, bool),
    wanted: &Declaration,
    row: &mut project::Model,
    change: &mut Change,
) -> Result<()> {
    let (calendar, history) = (read.calendar(), &wanted.history);
    let today = calendar.start_of(read.today());
    // A day counts as closed only if the project was closed for the whole of it.
    let last_open_day = row.closed_at.map(|at| calendar.last_day_before(at));
    let first_closed_day = last_open_day.map(|day| calendar.days(day, day).end);
    if let Some(start) = first_closed_day.filter(|start| !is_closed && *start < today) {
        let mut closures: Vec<Period> = from_json(&row.closures)?;
        closures.push(Period { start, end: today });
        row.closures = to_json(&closures)?;
    }
    row.closed_at = match stored.is_some_and(|stored| stored.is_closed) && is_closed {
        true => row.closed_at,
        false => is_closed.then_some(read.now),
    };
    let unless_so = |day: Option<Date>, at: Option<Instant>| {
        day.filter(|day| at.map(|at| calendar.day_of(at)) != Some(*day))
    };
    if let Some(day) = unless_so(history.created, row.created_at) {
        change.note(format!("created on {day}"));
        row.created_at = Some(calendar.start_of(day));
    }
    // A file from before the project was last reopened closes it again only from now.
    let reopened =
        from_json::<Vec<Period>>(&row.closures)?.into_iter().map(|own| calendar.day_of(own.end)).max();
    let closed_on = history.closed_on.filter(|day| is_closed && Some(*day) >= reopened);
    if let Some(day) = unless_so(closed_on, row.closed_at) {
        change.note(format!("closed on {day}"));
        row.closed_at = Some(calendar.days(day, day).last_second());
    }
    history.restore(read, row, change)?;
    let (before, mut current): (Former<Option<DepartmentId>>, _) =
        (from_json(&row.former_departments)?, stored.and_then(|stored| stored.department_id));
    let mut former = before.clone();
    if wanted.moved_on.is_some_and(|day| day > read.today()) {
        return Err(Error::in_field(
            "moved_on",
            "a move cannot be entered ahead; choose today or an earlier day",
        ));
    } else if current != department {
        row.proposed_department_id = None;
    } else if wanted.moved_on.is_some() {
        // The same department with another day corrects the day of the last move.
        current = former.0.pop().and_then(|(earlier, _)| earlier);
    }
    if current != department {
        let since = match (wanted.moved_on, stored) {
            (Some(day), _) => calendar.start_of(day),
            (None, Some(_)) if current.is_some() || !former.is_empty() => calendar.start_of(read.today()),
            (None, Some(stored)) => first_open_day(read, stored).await?,
            (None, None) => Instant::EARLIEST,
        };
        former = former.replaced_from(&current, &department, since);
    }
    let former = history.former_departments.clone().unwrap_or(former);
    if former != before {
        change.note(match former.changes().last() {
            Some(at) => format!("jobs from before {} stay where they were", calendar.day_of(at)),
            None => "all its past jobs count for this department".into(),
        });
        row.former_departments = to_json(&former)?;
    }
    Ok(())
}

/// A project's first department has always been its own, except for the time that is invoiced or locked.
async fn first_open_day(read: &Read, main: &Account) -> Result<Instant> {
    use invoice::Column::{Cancels, EndsAt, Id, PayerId};
    let own: Vec<(i64, Option<i64>, Instant)> =
        read.select::<invoice::Entity>().where_eq(PayerId, main.id).values([Id, Cancels, EndsAt]).await?;
    let stands = |(number, cancels, _): &&(i64, Option<i64>, Instant)| {
        cancels.is_none() && own.iter().all(|other| other.1 != Some(*number))
    };
    let invoiced = own.iter().filter(stands).map(|(.., end)| *end).max();
    Ok(invoiced.max(locks::locked_until(read).await?).unwrap_or(Instant::EARLIEST))
}

/// Asks a department's officers to accept a project. Until one does, the department is billed nothing for it.
#[boxed]
pub(crate) async fn propose_department(
    write: &Write,
    main: &Account,
    department: &Account,
    compose: Compose<'_>,
) -> Result<()> {
    let row = projects::row_of(write, main).await?;
    write.save(project::Model { proposed_department_id: department.department_id, ..row }).await?;
    write.record(Change::event("project", &main.name, format!("asks to be in {}", department.name)));
    billing::notify(
        write,
        Audience::Officers(department.department_id),
        &Notice::DepartmentProposed(main, department),
        compose,
    )
    .await
}

/// Accepts a project into the department that its applicant named, or declines it.
#[use_case]
pub async fn decide_department(
    write: &mut Write,
    department: &str,
    project: &str,
    is_accepted: bool,
    compose: Compose<'_>,
) -> Result<()> {
    let department = departments::open(write, department).await?.account;
    write.require(Permission::Subdivide, Target::Account(department.id))?;
    let main =
        accounts::named(write, project).await?.filter(Account::is_main).ok_or_else(Error::no_such_page)?;
    let row = Some(projects::row_of(write, &main).await?)
        .filter(|row| row.proposed_department_id == department.department_id);
    write
        .save(project::Model { proposed_department_id: None, ..row.ok_or_else(Error::no_such_page)? })
        .await?;
    let (write, [project, name]): (_, [Name; 2]) =
        (write.as_admin(), [main.name.parse()?, department.name.parse()?]);
    match is_accepted {
        true => {
            declare(&write, Declaration { department: Some(Some(name)), ..Declaration::of(project) }).await?
        }
        false => write.record(Change::event("project", &main.name, format!("declined by {name}"))),
    }
    billing::notify(
        &write,
        Audience::Leaders(&main),
        &Notice::DepartmentDecided(&main, &department, is_accepted),
        compose,
    )
    .await
}
