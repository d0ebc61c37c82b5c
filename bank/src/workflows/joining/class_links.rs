//! A class's join link, with which anyone who can sign in becomes one of its students.

use bursar_domain::access::Role;
use bursar_domain::long_day;
use bursar_macros::use_case;

use super::newcomer;
use crate::directory::accounts::{self, Account};
use crate::directory::projects::{self, Membership};
use crate::store::entities::project;
use crate::store::secrets;
use crate::{Change, Departure, Error, Read, Result, Write};

/// Makes a link, which replaces any other, or turns the link off.
#[use_case]
pub async fn set_class_link(write: &Write, account: &Account, is_on: bool) -> Result<()> {
    Membership::to_manage(write, account).await?;
    if is_on && !account.is_class {
        return Err(Error::Conflict(format!(
            "the project {} is not a class, so people ask to join it",
            account.name
        )));
    }
    let (mut row, mut change) =
        (projects::row_of(write, account).await?, Change::to("project", &account.name, false));
    change.set(&mut row.join_secret, Some(is_on.then(secrets::random_secret).transpose()?), |_| {
        if is_on { "a new join link" } else { "no join link" }.into()
    });
    write.record(change);
    write.save(row).await
}

/// Looking at a link changes nothing.
#[use_case]
pub async fn class_of_link(read: &Read, secret: &str) -> Result<Account> {
    read.person().ok_or_else(Error::no_such_page)?;
    let row =
        read.select::<project::Entity>().where_eq(project::Column::JoinSecret, secret.replace('\0', " "));
    let class = match row.value(project::Column::Id).await? {
        Some(project) => accounts::of_open_project(read, project).await?,
        None => None,
    };
    class.ok_or_else(|| {
        Error::NotFound("this join link no longer works. Ask your instructor for the current one".into())
    })
}

#[use_case]
pub async fn join_by_link(write: &Write, secret: &str) -> Result<Account> {
    let (class, person) = (class_of_link(write, secret).await?, newcomer(write)?);
    let mut membership = Membership::of(write, projects::row_of(write, &class).await?.id).await?;
    let obstacle = match membership.past_term() {
        _ if membership.role_of(person.id).is_some() => return Ok(class),
        Some(day) => format!("the class's term ended on {}", long_day(day)),
        None if membership.has_expired(person.id) => "your membership of this class has ended".into(),
        None if membership.departure_of(person.id) == Some(Departure::Removed) => {
            "you have been removed from this class".into()
        }
        None => {
            let mut change = Change::to("project", &class.name, false);
            membership.raise(person, Role::Member, &mut change).await?;
            change.note("by the join link");
            write.record(change);
            return Ok(class);
        }
    };
    Err(Error::Conflict(format!("{obstacle}, so the link does not let you in. Ask your instructor")))
}
