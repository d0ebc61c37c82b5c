//! A project's members, while they are being changed.

use std::collections::{HashMap, HashSet};

use bursar_domain::access::{Permission, Role, Target};
use bursar_domain::{Instant, PersonId, ProjectId, long_day, quoted};
use bursar_macros::boxed;
use jiff::civil::Date;

use super::{departures, end_of, row_of, term};
use crate::directory::accounts::{Account, Holder};
use crate::directory::people;
use crate::store::entities::{former_member, member, project};
use crate::{Change, Departure, Error, Person, Result, Write};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LastDay {
    /// A student's membership ends with the class's term, and anyone else's goes on.
    Usual,
    On(Date),
    Never,
}

pub(crate) struct Membership<'a> {
    write: &'a Write,
    pub(crate) project: ProjectId,
    is_class: bool,
    term_end: Option<Instant>,
    rows: HashMap<PersonId, member::Model>,
    former: HashMap<PersonId, former_member::Model>,
}

impl<'a> Membership<'a> {
    #[boxed]
    pub(crate) async fn of(write: &'a Write, project: ProjectId) -> Result<Self> {
        let own = write.select::<project::Entity>().where_eq(project::Column::Id, project).one().await?;
        let own = own.ok_or_else(Error::no_such_page)?;
        let rows =
            write.select::<member::Entity>().where_eq(member::Column::ProjectId, project).all().await?;
        let former =
            write.select::<former_member::Entity>().where_eq(former_member::Column::ProjectId, project);
        Ok(Self {
            write,
            project,
            is_class: own.is_class,
            term_end: term::end_of_term(write, &own).await?,
            rows: rows.into_iter().map(|row| (row.person_id, row)).collect(),
            former: former.all().await?.into_iter().map(|row| (row.person_id, row)).collect(),
        })
    }

    pub(crate) async fn to_manage(write: &'a Write, account: &Account) -> Result<Self> {
        write.require(Permission::Manage, Target::Account(account.id))?;
        if account.holder == Holder::Person {
            return Err(Error::Conflict("a personal account has only one member".into()));
        }
        Self::of(write, row_of(write, account).await?.id).await
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &member::Model> {
        self.rows.values()
    }

    pub(crate) fn row_of(&self, person: PersonId) -> Option<&member::Model> {
        self.rows.get(&person)
    }

    pub(crate) fn role_of(&self, person: PersonId) -> Option<Role> {
        Some(self.row_of(person)?.role)
    }

    pub(crate) fn last_day_of(&self, person: PersonId) -> Option<Date> {
        Some(self.write.calendar().last_day_before(self.row_of(person)?.ends_at?))
    }

    pub(crate) fn departure_of(&self, person: PersonId) -> Option<Departure> {
        Some(self.former.get(&person)?.cause)
    }

    /// The last day of the class's term, if that has passed. A term that ended with the funds is known by those who left with it.
    pub(crate) fn past_term(&self) -> Option<Date> {
        let students = self.former.values().filter(|row| self.is_class && row.cause == Departure::TermEnded);
        let end = self.term_end.or_else(|| students.map(|row| row.ended_at).max())?;
        (end <= self.write.now).then(|| self.write.calendar().last_day_before(end))
    }

    /// Whether the person's last day has passed, so that being in a group or having a link does not bring them back. A
    /// new term does bring a student back.
    pub(crate) fn has_expired(&self, person: PersonId) -> bool {
        match self.departure_of(person) {
            Some(Departure::LastDay) => true,
            Some(Departure::TermEnded) => self.term_end.is_none_or(|end| end <= self.write.now),
            Some(Departure::Removed | Departure::LeftGroup) | None => false,
        }
    }

    /// Whether events have overtaken what a file says of someone. An old file neither brings back those who have left, nor ends a
    /// membership that has been extended since.
    pub(crate) fn has_overtaken(&self, person: PersonId, role: Role, listed: Option<LastDay>) -> bool {
        let departure = self.departure_of(person);
        match listed {
            None => departure.is_some_and(Departure::is_by_date),
            Some(LastDay::On(day)) if day < self.write.today() => {
                departure.is_some()
                    || self.row_of(person).is_some_and(|row| row.is_end_own || row.ends_at.is_some())
            }
            Some(LastDay::Usual) => role == Role::Member && self.past_term().is_some(),
            Some(LastDay::On(_) | LastDay::Never) => false,
        }
    }

    /// Lists the students who left with the term that has just ended.
    pub(crate) fn left_with_term(&self) -> impl Iterator<Item = PersonId> {
        let day = self.past_term();
        let is_of_term = move |row: &&former_member::Model| {
            row.cause == Departure::TermEnded
                && Some(self.write.calendar().last_day_before(row.ended_at)) == day
        };
        self.former.values().filter(is_of_term).map(|row| row.person_id)
    }

    /// Refuses a last day that has passed, which only a centre file may give.
    pub(crate) fn refuse_past(&self, field: &'static str, role: Role, wanted: LastDay) -> Result<()> {
        let cause = match (wanted, self.past_term()) {
            (LastDay::On(day), _) if day < self.write.today() => {
                format!("{} has passed; choose today or a later day", long_day(day))
            }
            (LastDay::Usual, Some(day)) if role == Role::Member => format!(
                "the class's term ended on {}; give a last day here, or first set the last day of the new term",
                long_day(day)
            ),
            _ => return Ok(()),
        };
        Err(Error::in_field(field, cause))
    }

    /// Gives the person the role, unless they have it or a higher one.
    #[boxed]
    pub(crate) async fn raise(&mut self, person: &Person, role: Role, change: &mut Change) -> Result<()> {
        if self.role_of(person.id) >= Some(role) {
            return Ok(());
        }
        let pi = self.rows().find(|row| role == Role::Pi && row.role == role).map(|row| row.person_id);
        if let Some(former) = pi {
            if people::by_id(self.write, former).await?.is_some_and(|former| former.is_removed) {
                self.remove(&[former], Departure::Removed).await?;
            } else {
                // A class's former teacher is no student, and so does not leave with the term.
                let row = member::Model {
                    role: Role::Member,
                    is_end_own: self.is_class,
                    ..self.rows[&former].clone()
                };
                self.save(row).await?;
                change.note("the former PI stays a member");
            }
        }
        change.note(format!("{role} {}", quoted(&person.username)));
        self.set_role(person.id, role).await
    }

    #[boxed]
    pub(crate) async fn set_role(&mut self, person_id: PersonId, role: Role) -> Result<()> {
        let row = self.row_of(person_id).cloned().unwrap_or(member::Model {
            centre_id: self.write.centre.id,
            project_id: self.project,
            person_id,
            role,
            ends_at: None,
            is_end_own: false,
            reminded_of: None,
            is_from_group: false,
        });
        self.save(member::Model { role, ..row }).await
    }

    /// Changes a member's last day. Someone whose last day has passed comes back as they were.
    #[boxed]
    pub(crate) async fn set_last_day(
        &mut self,
        person: &Person,
        wanted: LastDay,
        change: &mut Change,
    ) -> Result<()> {
        let (write, name) = (self.write, quoted(&person.username));
        let end = match wanted {
            LastDay::On(day) => Some(end_of(write.calendar(), day)),
            LastDay::Usual | LastDay::Never => None,
        };
        if let Some(former) = self.former.get(&person.id).cloned() {
            people::refuse_removed("members", person)?;
            self.rows.insert(person.id, departures::restore(write, &former).await?);
            self.former.remove(&person.id);
            change.note(format!("{name} is back"));
        }
        let before = self.row_of(person.id).cloned().ok_or_else(Error::no_such_page)?;
        if before.role == Role::Pi && end.is_some() {
            return Err(Error::Conflict(format!(
                "the user {} is the PI, and so has no last day; an admin can name another PI",
                person.username
            )));
        }
        let is_later = before.ends_at.is_some_and(|own| end.is_none_or(|end| end > own));
        if is_later && write.person().is_some_and(|own| own.id == person.id) && write.require_admin().is_err()
        {
            return Err(Error::Conflict("you cannot put off your own last day; ask the PI".into()));
        }
        // It is remembered that a last day has been lifted, so that an older file does not put it back.
        let is_end_own = wanted != LastDay::Usual || (before.is_end_own && !self.is_class);
        self.save(member::Model { ends_at: end, is_end_own, ..before.clone() }).await?;
        let after = &self.rows[&person.id];
        if (after.ends_at, after.is_end_own) != (before.ends_at, before.is_end_own) {
            change.note(match self.last_day_of(person.id) {
                Some(day) => format!("{name} until {}", long_day(day)),
                None => format!("{name} has no last day"),
            });
        }
        Ok(())
    }

    /// Notes who is in the group that the project follows. Ordinary members who have left it stay marked until they are removed.
    pub(crate) async fn mark_from_group(&mut self, present: &HashSet<PersonId>) -> Result<()> {
        for row in Vec::from_iter(self.rows().cloned()) {
            let is_from_group =
                present.contains(&row.person_id) || (row.is_from_group && row.role == Role::Member);
            if is_from_group != row.is_from_group {
                self.save(member::Model { is_from_group, ..row }).await?;
            }
        }
        Ok(())
    }

    /// Their jobs stay, and those that are running are still charged.
    #[boxed]
    pub(crate) async fn remove(&mut self, people: &[PersonId], cause: Departure) -> Result<()> {
        let rows = Vec::from_iter(people.iter().filter_map(|person| self.rows.remove(person)));
        let former = departures::depart(self.write, self.project, &rows, Some(cause)).await?;
        self.former.extend(former.into_iter().map(|row| (row.person_id, row)));
        Ok(())
    }

    /// Whether a member has been given a last day that has passed already.
    pub(crate) fn has_overdue(&self) -> bool {
        self.rows().any(|row| row.ends_at.is_some_and(|end| end <= self.write.now))
    }

    async fn save(&mut self, mut row: member::Model) -> Result<()> {
        row.is_end_own &= row.role != Role::Pi;
        if !row.is_end_own {
            row.ends_at = self.term_end.filter(|_| row.role == Role::Member);
        }
        if self.former.remove(&row.person_id).is_some() {
            departures::forget(self.write, self.project, row.person_id).await?;
        }
        if let Some(end) = row.ends_at.filter(|end| self.rows().all(|other| other.ends_at != Some(*end))) {
            departures::expect_at(self.write, end).await?;
        }
        self.rows.insert(row.person_id, row.clone());
        self.write.save(row).await
    }
}

/// On each project, the kept person gets the higher of their two roles, and the later of their last days.
#[boxed]
pub(crate) async fn merge_members(write: &Write, gone: PersonId, kept: PersonId) -> Result<()> {
    for row in write.select::<member::Entity>().where_eq(member::Column::PersonId, gone).all().await? {
        let mut membership = Membership::of(write, row.project_id).await?;
        let own = membership.row_of(kept).cloned();
        let role = own.as_ref().map_or(row.role, |own| own.role.max(row.role));
        let both = write.delete::<member::Entity>().where_eq(member::Column::ProjectId, row.project_id);
        both.where_in(member::Column::PersonId, [gone, kept]).run().await?;
        let end = |row: &member::Model| row.ends_at.unwrap_or(Instant::LATEST);
        let later = own.filter(|own| end(own) >= end(&row)).unwrap_or(row);
        membership.save(member::Model { person_id: kept, role, ..later }).await?;
    }
    let former = write.select::<former_member::Entity>().where_eq(former_member::Column::PersonId, gone);
    for row in former.all().await? {
        let membership = Membership::of(write, row.project_id).await?;
        departures::forget(write, row.project_id, gone).await?;
        let is_latest = membership.former.get(&kept).is_none_or(|own| own.ended_at < row.ended_at);
        if is_latest && membership.row_of(kept).is_none() {
            write.save(former_member::Model { person_id: kept, ..row }).await?;
        }
    }
    Ok(())
}
