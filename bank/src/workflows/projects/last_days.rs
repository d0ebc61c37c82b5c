//! Ending memberships, now or on a last day, for any number of members at once.

use bursar_domain::access::Role;
use bursar_domain::{Name, long_day, quoted};
use bursar_macros::use_case;
use jiff::civil::Date;

use super::Roster;
use super::members::refuse_pi;
use crate::directory::accounts::{self, Account};
use crate::directory::projects::{self, LastDay, Membership};
use crate::directory::{ldap, people};
use crate::store::entities::project;
use crate::tables::{Report, Row};
use crate::{Change, Departure, Error, Person, Result, Write};

const FIELD: &str = "members";

/// The members whom a change is for: those who are named, those on a list, and perhaps all the ordinary ones.
#[derive(Default)]
pub struct Chosen {
    pub usernames: Vec<String>,
    pub roster: Option<Roster>,
    /// This leaves out the PI and the managers. To extend, it takes in the students of a term that has just ended.
    pub all: bool,
}

impl Chosen {
    pub fn only(username: &str) -> Self {
        Self { usernames: vec![username.to_owned()], ..Self::default() }
    }

    /// Finds the people, in order of username. No error reveals whether someone who is not a member exists.
    async fn among(
        self,
        write: &Write,
        account: &Account,
        membership: &Membership<'_>,
        takes_expired: bool,
    ) -> Result<Vec<Person>> {
        let is_known = |person: &Person| {
            membership.role_of(person.id).is_some()
                || (takes_expired && membership.departure_of(person.id).is_some_and(Departure::is_by_date))
        };
        let stranger =
            |name: &str| Error::NotFound(format!("{} is not a member of {}", quoted(name), account.name));
        let ordinary = membership.rows().filter(|row| self.all && row.role == Role::Member);
        let students = membership.left_with_term().filter(|_| self.all && takes_expired);
        let mut chosen =
            people::present(write, ordinary.map(|row| row.person_id).chain(students).collect()).await?;
        let mut usernames = self.usernames;
        for entry in self.roster.into_iter().flat_map(|roster| roster.entries) {
            match entry.email.filter(|_| entry.is_guessed) {
                Some(email) => {
                    let owner = people::by_email(write, email.as_str()).await?.into_iter().find(is_known);
                    chosen.push(owner.ok_or_else(|| stranger(email.as_str()))?);
                }
                None => usernames.push(entry.username.to_string()),
            }
        }
        let named = people::by_usernames(write, &usernames).await?;
        for username in &usernames {
            let person = named.get(&Name::key_of(username)).filter(|person| is_known(person));
            chosen.push(person.ok_or_else(|| stranger(username))?.clone());
        }
        chosen.sort_by_cached_key(|person| Name::key_of(&person.username));
        chosen.dedup();
        if chosen.is_empty() { Err(Error::in_field(FIELD, "choose at least one member")) } else { Ok(chosen) }
    }
}

/// What happens to one member.
#[derive(Row)]
pub struct MemberChangeRow {
    #[row("Username")]
    pub username: String,
    #[row("Name")]
    pub name: Option<String>,
    #[row("What happens", prose)]
    pub outcome: String,
}

/// Removes all of them or nobody. Their jobs stay, and those that are running are still charged.
#[use_case]
pub async fn remove_members(
    write: &Write,
    account: &Account,
    chosen: Chosen,
) -> Result<Report<MemberChangeRow>> {
    let mut membership = Membership::to_manage(write, account).await?;
    let people = chosen.among(write, account, &membership, false).await?;
    let (mut change, mut report) =
        (Change::to("project", &account.name, false), Report::new("Members", write.calendar()));
    let group = ldap::group_in_charge(write, &projects::row_of(write, account).await?).await?;
    for (person, row) in people.iter().filter_map(|person| Some((person, membership.row_of(person.id)?))) {
        refuse_pi(&person.username, row.role)?;
        if let Some(group) = group.as_ref().filter(|_| row.is_from_group) {
            return Err(Error::Conflict(format!(
                "the user {} is in the group {group}, which the project follows, and would be added again. Have them removed \
                 from that group, or give them a last day",
                person.username
            )));
        }
        change.note(format!("{} removed", quoted(&person.username)));
        report.rows.push(MemberChangeRow {
            username: person.username.clone(),
            name: person.full_name.clone(),
            outcome: "removed".into(),
        });
    }
    membership.remove(&Vec::from_iter(people.iter().map(|person| person.id)), Departure::Removed).await?;
    write.record(change);
    Ok(report)
}

/// Someone whose last day has passed comes back, with the role and caps that they had.
#[use_case]
pub async fn set_last_days(
    write: &Write,
    account: &Account,
    chosen: Chosen,
    wanted: LastDay,
) -> Result<Report<MemberChangeRow>> {
    let mut membership = Membership::to_manage(write, account).await?;
    let (mut change, mut report) =
        (Change::to("project", &account.name, false), Report::new("Members", write.calendar()));
    for person in chosen.among(write, account, &membership, true).await? {
        let (role, before) = (membership.role_of(person.id), membership.last_day_of(person.id));
        membership.refuse_past("through", role.unwrap_or(Role::Member), wanted)?;
        membership.set_last_day(&person, wanted, &mut change).await?;
        let after = membership.last_day_of(person.id);
        let day = after.map_or("no last day".into(), |day| format!("last day {}", long_day(day)));
        let outcome = match before {
            _ if role.is_none() => format!("a member again; {day}"),
            _ if before == after => format!("{day}, as before"),
            Some(before) => format!("{day}, instead of {}", long_day(before)),
            None => day,
        };
        report.rows.push(MemberChangeRow { username: person.username, name: person.full_name, outcome });
    }
    write.record(change);
    Ok(report)
}

/// Sets the last day of a class's term. With none, the term ends with the class's funds.
#[use_case]
pub async fn set_term(write: &Write, account: &Account, last_day: Option<Date>) -> Result<()> {
    Membership::to_manage(write, account).await?.refuse_past(
        "term_ends",
        Role::Member,
        last_day.map_or(LastDay::Never, LastDay::On),
    )?;
    let (mut row, mut change) =
        (projects::row_of(write, account).await?, Change::to("project", &account.name, false));
    date_term(write, &mut row, Some(last_day), &mut change).await?;
    write.save(row).await?;
    write.record(change);
    projects::follow_terms(write, &accounts::scope_over(std::slice::from_ref(account))).await
}

pub(super) async fn date_term(
    write: &Write,
    row: &mut project::Model,
    wanted: Option<Option<Date>>,
    change: &mut Change,
) -> Result<()> {
    if !row.is_class {
        row.term_ends_at = None;
        return match wanted.flatten() {
            Some(_) => Err(Error::in_field(
                "term_ends",
                "only a class has a term; give its members last days instead",
            )),
            None => Ok(()),
        };
    }
    let (calendar, end) =
        (write.calendar(), wanted.map(|day| Some(projects::end_of(write.calendar(), day?))));
    // A day that has passed can come only from a file, which is then older than any term that the class has.
    let has_term = projects::end_of_term(write, row).await?.is_some();
    let end = end.filter(|end| !has_term || end.is_none_or(|end| end > write.now));
    change.set(&mut row.term_ends_at, end, |end| match end {
        Some(end) => format!("the term ends on {}", long_day(calendar.last_day_before(*end))),
        None => "the term ends with the funds".into(),
    });
    Ok(())
}
