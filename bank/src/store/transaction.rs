//! A transaction with its actor, centre and instant.

use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bursar_domain::access::{Actor, Permission, Role, Scope, Target};
use bursar_domain::{AccountId, Calendar, ClusterId, FilesystemId, Instant, Period, PersonId, parse_day};
use bursar_macros::use_case;

use crate::store::db::{NumberedTables, Permit, Transaction};
use crate::store::entities::person;
use crate::store::long_changes::Pace;
use crate::store::watch::Watch;
use crate::store::{audit, centres, roles};
use crate::{Centre, Change, Error, Person, Result};

/// The party on whose behalf a transaction runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Who {
    /// Whoever runs the installation. At the command line they hold the database, and so may do everything.
    Operator,
    /// Bursar's own background work.
    Bursar,
    Person(PersonId),
    Scheduler(ClusterId),
    /// The holder of a token that loads this file system's snapshots. It has no role.
    Filesystem(FilesystemId),
    /// Nobody has signed in.
    Visitor,
}

impl Who {
    /// The author's kind and person, as the ledger and the audit trail store them.
    pub(crate) fn as_author(self) -> (&'static str, Option<PersonId>) {
        match self {
            Self::Person(id) => ("person", Some(id)),
            Self::Operator => ("operator", None),
            Self::Scheduler(_) => ("scheduler", None),
            Self::Filesystem(_) => ("file system", None),
            Self::Bursar | Self::Visitor => ("bursar", None),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Caller {
    /// The centre's slug.
    pub centre: String,
    pub who: Who,
}

impl Caller {
    pub fn new(centre: &str, who: Who) -> Self {
        Self { centre: centre.to_owned(), who }
    }
}

pub struct Read {
    transaction: Transaction,
    pub(crate) centre: Centre,
    pub(crate) who: Who,
    pub(crate) now: Instant,
    actor: Actor,
    person: Option<Person>,
    _permit: Permit,
}

impl Read {
    /// Roles are read afresh, so that a change of them holds at once.
    pub(crate) async fn begin(
        (transaction, permit): (Transaction, Permit),
        caller: &Caller,
        now: Instant,
    ) -> Result<Self> {
        let centre = centres::find(&transaction, &caller.centre).await?;
        let centre = centre.ok_or_else(|| Error::no_such("centre", &caller.centre))?;
        if centre.is_suspended && !matches!(caller.who, Who::Operator | Who::Bursar) {
            return Err(Error::Suspended);
        }
        let mut read = Self {
            transaction,
            centre,
            who: caller.who,
            now,
            actor: Actor::default(),
            person: None,
            _permit: permit,
        };
        match caller.who {
            Who::Operator | Who::Bursar => read.actor = Actor::with_roles([(Role::Admin, Target::Centre)]),
            Who::Person(id) => {
                read.actor = roles::actors(&read, [id]).await?.remove(&id).unwrap_or_default();
                let row = read.select::<person::Entity>().where_eq(person::Column::Id, id).one().await?;
                read.person = row.map(Person::from).filter(|person| !person.is_removed);
            }
            Who::Scheduler(cluster) => {
                read.actor = Actor::with_roles([(Role::Scheduler, Target::Cluster(cluster))])
            }
            Who::Filesystem(_) | Who::Visitor => {}
        }
        Ok(read)
    }

    pub fn centre(&self) -> &Centre {
        &self.centre
    }

    pub fn calendar(&self) -> &Calendar {
        &self.centre.calendar
    }

    pub fn now(&self) -> Instant {
        self.now
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    /// Who has signed in, if the actor is a person.
    pub fn person(&self) -> Option<&Person> {
        self.person.as_ref()
    }

    pub fn today(&self) -> jiff::civil::Date {
        self.calendar().day_of(self.now)
    }

    /// The accounts that the actor may see.
    pub(crate) fn scope(&self) -> Scope {
        self.actor.scope(Permission::View)
    }

    /// How far boundaries count as passed. A slow clock does not take it back.
    pub(crate) fn close_until(&self) -> Instant {
        self.now.max(self.centre.closed_through)
    }

    /// Reads the `at` of a report.
    pub(crate) fn instant_or_now(&self, at: Option<&str>) -> Result<Instant> {
        const MAX_SECONDS_AHEAD: i64 = 20 * 366 * Instant::DAY_SECONDS;
        match at.map_or(Ok(self.now), |at| self.calendar().parse_instant(at)) {
            Ok(at) if at.seconds_since(self.now) > MAX_SECONDS_AHEAD => {
                Err(Error::in_field("at", "the time cannot be more than 20 years from now"))
            }
            at => at.map_err(|why| Error::in_field("at", why)),
        }
    }

    /// Reads the `from` and `through` of a report.
    pub(crate) fn days(&self, from: Option<&str>, through: Option<&str>) -> Result<Period> {
        let day = |field, text: Option<&str>| {
            text.map(parse_day).transpose().map_err(|why| Error::in_field(field, why))
        };
        let range = self.calendar().range(day("from", from)?, day("through", through)?);
        range.map_err(|why| Error::in_field("through", why))
    }

    /// Whether the actor may see a person's use of an account in scope. `Sql::of_visible_users` does this for a list.
    pub(crate) fn sees_use_of(&self, person: PersonId, account: AccountId) -> bool {
        self.person().is_some_and(|own| own.id == person)
            || self.actor.may(Permission::ViewOthers, Target::Account(account))
    }

    pub(crate) fn require(&self, action: Permission, target: Target) -> Result<()> {
        self.actor.may(action, target).then_some(()).ok_or_else(Error::no_such_page)
    }

    pub fn require_admin(&self) -> Result<()> {
        self.require(Permission::Administer, Target::Centre)
    }

    pub(crate) fn db(&self) -> &Transaction {
        &self.transaction
    }
}

/// Holds the centre's write lock, unless it is a rehearsal. Dropping it undoes everything, which is how a preview is made.
pub struct Write {
    read: Read,
    changes: Mutex<Vec<Change>>,
    pub(crate) numbered: NumberedTables,
    /// The expiry of the token by which the actor came in.
    pub(crate) access_ends_at: Instant,
    watch: Mutex<Option<Watch>>,
    pub(crate) pace: Pace,
}

impl Write {
    pub(crate) async fn begin(begun: (Transaction, Permit), caller: &Caller, now: Instant) -> Result<Self> {
        let read = Read::begin(begun, caller, now).await?;
        Ok(Self {
            read,
            changes: Mutex::default(),
            numbered: NumberedTables::default(),
            access_ends_at: Instant::LATEST,
            watch: Mutex::default(),
            pace: Pace::AtOnce,
        })
    }

    /// Puts it in the audit trail at the commit, unless it is empty.
    pub(crate) fn record(&self, change: Change) {
        self.recorded().extend((!change.is_empty()).then_some(change));
    }

    /// The changes that have been recorded so far.
    pub fn changes(&self) -> Vec<Change> {
        self.recorded().clone()
    }

    pub(crate) fn change_count(&self) -> usize {
        self.recorded().len()
    }

    pub(crate) fn changes_since(&self, count: usize) -> Vec<Change> {
        self.recorded()[count..].to_vec()
    }

    /// The balances as they were, if a caller has asked for them.
    pub(crate) fn watch(&self) -> MutexGuard<'_, Option<Watch>> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn recorded(&self) -> MutexGuard<'_, Vec<Change>> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns once the changes are durable.
    #[use_case]
    pub async fn commit(self) -> Result<()> {
        let audited: Vec<Change> =
            self.changes().into_iter().filter(|change| !change.is_confidential).collect();
        audit::append(&self, &audited).await?;
        self.remember_ids().await?;
        self.read.transaction.commit().await?;
        tracing::debug!(centre = self.read.centre.slug, who = ?self.read.who, changes = audited.len(), "committed");
        Ok(())
    }

    /// Lends an admin's powers to what follows from an allowed decision, such as the project that an award creates.
    pub(crate) fn as_admin(&mut self) -> AsAdmin<'_> {
        let own = std::mem::replace(&mut self.read.actor, Actor::with_roles([(Role::Admin, Target::Centre)]));
        AsAdmin { write: self, own }
    }

    pub(crate) fn set_centre(&mut self, centre: Centre) {
        self.read.centre = centre;
    }
}

impl Deref for Write {
    type Target = Read;

    fn deref(&self) -> &Read {
        &self.read
    }
}

/// A write whose actor has an admin's powers until this is dropped. They stay its author.
pub(crate) struct AsAdmin<'a> {
    write: &'a mut Write,
    own: Actor,
}

impl Deref for AsAdmin<'_> {
    type Target = Write;

    fn deref(&self) -> &Write {
        self.write
    }
}

impl Drop for AsAdmin<'_> {
    fn drop(&mut self) {
        self.write.read.actor = std::mem::take(&mut self.own);
    }
}
