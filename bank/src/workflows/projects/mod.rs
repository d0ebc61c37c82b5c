//! Creating a project, and changing what an admin decides about it.

mod adopting;
mod divide;
mod last_days;
mod members;
mod placing;
mod reminders;
mod roster;
mod unclaimed;

use std::collections::HashMap;

use bursar_domain::access::Role;
use bursar_domain::{Name, ProjectId, Share, Title};
use bursar_macros::use_case;
use jiff::civil::Date;

pub use adopting::{AdoptedProjectRow, adopt_all};
pub(crate) use adopting::{Pi, find_or_add_pi};
pub use divide::{Division, NewCapRow, divide};
pub use last_days::{Chosen, MemberChangeRow, remove_members, set_last_days, set_term};
pub use members::{Enrolment, EnrolmentRow, enrol, invite_again, set_role};
pub(crate) use placing::propose_department;
pub use placing::{History, decide_department};
pub use reminders::{Leaver, REMINDER_DAYS, Reminder, remind};
pub use roster::Roster;
pub use roster::columns::NO_COLUMN;
pub use unclaimed::{UnclaimedAccount, unclaimed};

use crate::books::funding::Funder;
use crate::directory::accounts::{self, Holder, Placement};
use crate::directory::projects::{self, LastDay, Membership};
use crate::directory::{departments, people};
use crate::store::entities::project;
use crate::workflows::reservations;
use crate::{Change, Departure, Error, Person, Result, Write};

/// A field that is `None` stays as it is, `Some(None)` clears it, and nobody is removed.
pub struct Declaration {
    pub name: Name,
    pub is_personal: bool,
    pub title: Option<Option<Title>>,
    pub department: Option<Option<Name>>,
    /// The day from which the project is in that department. By default a move holds from today.
    pub moved_on: Option<Date>,
    pub history: History,
    pub is_closed: Option<bool>,
    /// The members of a class see only their own jobs.
    pub is_class: Option<bool>,
    pub pace_margin: Option<Option<Share>>,
    pub pi: Option<Name>,
    /// A new project needs no PI yet.
    pub may_await_pi: bool,
    pub managers: Vec<Name>,
    /// Members who are unknown are created with `needs_review`.
    pub members: Vec<Name>,
    /// The last days of some of those managers and members, by [`Name::key`].
    pub last_days: HashMap<String, LastDay>,
    pub term_ends: Option<Option<Date>>,
    pub is_listed: Option<bool>,
}

impl Declaration {
    /// Returns a declaration that changes nothing.
    pub fn of(name: Name) -> Self {
        Self {
            name,
            is_personal: false,
            title: None,
            department: None,
            moved_on: None,
            history: History::default(),
            is_closed: None,
            is_class: None,
            pace_margin: None,
            pi: None,
            may_await_pi: false,
            managers: Vec::new(),
            members: Vec::new(),
            last_days: HashMap::new(),
            term_ends: None,
            is_listed: None,
        }
    }

    /// A personal project is a single account, named after its one member.
    pub fn personal(username: &Name, department: Name) -> Self {
        Self {
            is_personal: true,
            department: Some(Some(department)),
            pi: Some(username.clone()),
            ..Self::of(username.clone())
        }
    }
}

#[use_case]
pub async fn declare(write: &Write, wanted: Declaration) -> Result<()> {
    write.require_admin()?;
    let account = accounts::named(write, wanted.name.as_str()).await?;
    let holder = if wanted.is_personal { Holder::Person } else { Holder::Project };
    let own = account.as_ref().filter(|account| account.holder == holder && !account.is_high_priority);
    if own.is_none() && wanted.pi.is_none() && (wanted.is_personal || !wanted.may_await_pi) {
        return Err(Error::in_field(
            "pi",
            format!("a PI is needed, because the project {} is new", wanted.name),
        ));
    }
    let noun = if wanted.is_personal { "personal account" } else { "project" };
    let mut change = Change::to(noun, own.map_or(wanted.name.as_str(), |own| &own.name), own.is_none());
    let mut row = match own {
        Some(account) => projects::row_of(write, account).await?,
        None => project::Model {
            centre_id: write.centre.id,
            id: ProjectId(write.next_id::<project::Entity>().await?),
            title: None,
            pace_margin: None,
            is_personal: wanted.is_personal,
            is_class: false,
            caps: "[]".into(),
            former_departments: "[]".into(),
            proposed_department_id: None,
            created_at: Some(write.now),
            closures: "[]".into(),
            former_names: "[]".into(),
            closed_at: None,
            brake_percent: None,
            term_ends_at: None,
            is_unlisted: false,
            join_secret: None,
            followed_group: None,
        },
    };
    change.edit(
        &mut row.title,
        wanted.title.clone().map(|title| Some(title?.to_string())),
        "title",
        String::clone,
    );
    change.edit(&mut row.pace_margin, wanted.pace_margin, "alert threshold", |margin| margin.percent(0));
    change.switch(&mut row.is_class, wanted.is_class, "a class", "not a class");
    change.switch(&mut row.is_unlisted, wanted.is_listed.map(|is_listed| !is_listed), "unlisted", "listed");
    last_days::date_term(write, &mut row, wanted.term_ends, &mut change).await?;
    row.join_secret.take_if(|_| !row.is_class);
    let (mut department, mut is_closed) =
        own.map(|account| (account.department_id, account.is_closed)).unwrap_or_default();
    match &wanted.department {
        Some(Some(name)) => {
            let field =
                if wanted.is_personal && wanted.pi.is_some() { "personal_account_in" } else { "department" };
            change.fill(&mut department, Some(departments::find(write, field, name).await?), |_| {
                format!("in {name}")
            });
        }
        Some(None) => change.set(&mut department, Some(None), |_| "in no department".into()),
        None => {}
    }
    change.switch(&mut is_closed, wanted.is_closed, "closed", "open");

    placing::date(write, own, (department, is_closed), &wanted, &mut row, &mut change).await?;
    let project = row.id;
    if wanted.is_closed == Some(true) {
        reservations::refuse_closing(write, project).await?;
    }
    if !change.is_empty() {
        write.save(row).await?;
        let placement = Placement { project: Some(project), department, is_high_priority: false, is_closed };
        let main = accounts::adopt(write, &wanted.name, placement).await?;
        for second in accounts::with_siblings(write, &main).await?.iter().filter(|each| each.is_high_priority)
        {
            accounts::adopt(write, &second.name.parse()?, Placement { is_high_priority: true, ..placement })
                .await?;
        }
        let scope = accounts::scope_over(&[main]);
        Funder::new(write).finish_with_rules(&scope, "a project was added or changed").await?;
        projects::follow_terms(write, &scope).await?;
    }
    if account.is_some_and(|account| account.holder == Holder::Nobody) {
        change.note("takes over the jobs of the imported account");
    }
    let has_overdue = add_people(write, project, &wanted, &mut change).await?;
    write.record(change);
    if has_overdue {
        projects::end_due_memberships(write).await?;
    }
    Ok(())
}

/// Returns whether anyone has been given a last day that has passed.
async fn add_people(
    write: &Write,
    project: ProjectId,
    wanted: &Declaration,
    change: &mut Change,
) -> Result<bool> {
    let mut membership = Membership::of(write, project).await?;
    if let Some(pi) = &wanted.pi {
        let pi = leader(write, &membership, pi, Role::Pi).await?;
        membership.raise(&pi, Role::Pi, change).await?;
    }
    let (members, created) =
        people::find_or_create(write, &wanted.members.iter().collect::<Vec<_>>()).await?;
    let managers = wanted.managers.iter().map(|name| (name, Role::Manager));
    for (username, role) in managers.chain(wanted.members.iter().map(|name| (name, Role::Member))) {
        let last_day = wanted.last_days.get(&username.key()).copied();
        let known = match members.get(&username.key()) {
            Some(member) => Some(member.clone()),
            None => people::by_username(write, username.as_str()).await?,
        };
        if known.as_ref().is_some_and(|person| membership.has_overtaken(person.id, role, last_day)) {
            continue;
        }
        let person = match known.filter(|_| role == Role::Member) {
            Some(member) => member,
            None => leader(write, &membership, username, role).await?,
        };
        let departure = membership.departure_of(person.id);
        if membership.role_of(person.id).is_none() {
            people::refuse_removed("members", &person)?;
        }
        if last_day.is_none() || !departure.is_some_and(Departure::is_by_date) {
            membership.raise(&person, role, change).await?;
        }
        if let Some(last_day) = last_day {
            membership.set_last_day(&person, last_day, change).await?;
            membership.raise(&person, role, change).await?;
        }
    }
    if !created.is_empty() {
        change.note(format!("{} of them new to the centre", created.len()));
    }
    Ok(membership.has_overdue())
}

/// Someone who has the role already, such as a PI who has left, needs no vouching.
async fn leader(write: &Write, membership: &Membership<'_>, username: &Name, role: Role) -> Result<Person> {
    let known = people::by_username(write, username.as_str()).await?;
    match known.filter(|person| membership.role_of(person.id) >= Some(role)) {
        Some(person) => Ok(person),
        None => {
            people::require_confirmed(
                write,
                if role == Role::Pi { "pi" } else { "managers" },
                username.as_str(),
            )
            .await
        }
    }
}
