//! Who is on a project. Its PI and managers decide that, and an admin who the PI is.

use bursar_domain::access::Role;
use bursar_domain::{Name, long_day, quoted};
use bursar_macros::use_case;

use super::Roster;
use super::roster::RosterEntry;
use crate::directory::accounts::Account;
use crate::directory::projects::{self, LastDay, Membership};
use crate::directory::{people, providers};
use crate::tables::{Report, Row};
use crate::workflows::outbox::Message;
use crate::workflows::{self, sign_in};
use crate::{Change, Error, Person, Read, Result, Write};

pub struct Enrolment<Compose> {
    pub roster: Roster,
    pub role: Role,
    pub is_default: bool,
    /// Those who are members already keep their last days, unless this is one of their own.
    pub last_day: LastDay,
    /// Writes the invitation, for those who have an address and no provider.
    pub invitation: Option<Compose>,
}

/// What happens to one person of a roster.
#[derive(Row)]
pub struct EnrolmentRow {
    #[row("Username")]
    pub username: String,
    #[row("Name")]
    pub name: Option<String>,
    #[row("Email address")]
    pub email: Option<String>,
    #[row("What happens", prose)]
    pub outcome: String,
}

/// Adds all of a roster or nobody, and says what became of each line. Nobody is removed or lowered.
#[use_case]
pub async fn enrol(
    write: &Write,
    account: &Account,
    Enrolment { mut roster, role, is_default, last_day, invitation }: Enrolment<
        impl Fn(&Person, &str) -> Message + Send + Sync,
    >,
) -> Result<Report<EnrolmentRow>> {
    let mut membership = Membership::to_manage(write, account).await?;
    refuse_other_roles(role)?;
    membership.refuse_past("through", role, last_day)?;
    let mut change = Change::to("project", &account.name, false);
    for entry in roster.entries.iter_mut().filter(|entry| entry.is_guessed) {
        entry.username = owner_of_address(write, entry).await?;
    }
    let usernames: Vec<&Name> = roster.entries.iter().map(|entry| &entry.username).collect();
    let (people, created) = people::find_or_create(write, &usernames).await?;
    let mut report = Report::new("The roster", write.calendar());
    for RosterEntry { username, full_name, email, .. } in roster.entries {
        let before = &people[&username.key()];
        people::refuse_removed("roster", before)?;
        let has_name = full_name.is_some();
        let is_typed = |address: &str| {
            email.as_ref().is_some_and(|typed| Name::key_of(typed.as_str()) == Name::key_of(address))
        };
        let was_member = membership.role_of(before.id).is_some();
        let person = workflows::people::take_details_from_sponsor(
            write,
            before,
            membership.project,
            full_name,
            email.clone(),
        )
        .await?;
        let is_raised = membership.role_of(person.id) == Some(Role::Member) && role == Role::Manager;
        membership.raise(&person, role, &mut change).await?;
        if last_day != LastDay::Usual && membership.role_of(person.id) != Some(Role::Pi) {
            membership.set_last_day(&person, last_day, &mut change).await?;
        }
        let keeps_default = is_default && !workflows::people::may_replace_default(write, &person);
        if is_default && !keeps_default {
            workflows::people::set_default_account(write, &person.username, Some(account)).await?;
        }
        let mut outcome = vec![match (was_member, created.contains(&username.key())) {
            (true, _) => "already a member",
            (_, true) => "added, new to the centre",
            _ => "added",
        }];
        outcome.extend(is_raised.then_some("now a manager"));
        let until = membership.last_day_of(person.id).map(|day| format!("last day {}", long_day(day)));
        outcome.extend(until.as_deref());
        outcome.extend(keeps_default.then_some("keeps their default account"));
        if email.is_some() && !person.email.as_deref().is_some_and(is_typed) {
            outcome.push("keeps the email address that the centre already has");
        }
        let awaits_confirmation = person.sponsor.is_some_and(|sponsor| sponsor != membership.project);
        outcome.extend(awaits_confirmation.then_some(
            "can run jobs now, but gets no invitation and cannot open this project's pages until an admin confirms \
            the address that another PI gave",
        ));
        let needs_invitation = !awaits_confirmation && (!was_member || person.email != before.email);
        if let Some(compose) = invitation.as_ref().filter(|_| needs_invitation && person.email.is_some())
            && !providers::is_known(write, person.id).await?
        {
            sign_in::mail_invitation(write, &person, compose).await?;
            outcome.push("invited");
        }
        // A preview must not be a way to look people up.
        let (full_name, email) = (
            person.full_name.filter(|_| was_member || has_name),
            person.email.filter(|own| was_member || is_typed(own)),
        );
        report.rows.push(EnrolmentRow {
            username: person.username,
            name: full_name,
            email,
            outcome: outcome.join("; "),
        });
    }
    write.record(change);
    Ok(report)
}

/// Emails a member a new invitation. Those who manage the project may do so, because the link goes only to the member.
#[use_case]
pub async fn invite_again(
    write: &Write,
    account: &Account,
    username: &str,
    compose: impl Fn(&Person, &str) -> Message + Send + Sync,
) -> Result<()> {
    Membership::to_manage(write, account).await?;
    let member = projects::member(write, account, username).await?;
    let person = people::require_active(write, "username", &member.username).await?;
    let obstacle = match person.email {
        None => "has no email address. Add them again, with their address beside their username",
        Some(_) if member.awaits_confirmation => {
            "cannot open this project until an admin confirms the address that another PI gave. Ask an admin to do that"
        }
        Some(_) if providers::is_known(write, person.id).await? => {
            "signs in with their institution's account already, and needs no invitation"
        }
        Some(_) => return sign_in::mail_invitation(write, &person, compose).await,
    };
    Err(Error::Conflict(format!("the member {} {obstacle}", person.display_name())))
}

/// Finds the username for an entry that gives none. The first part of the address will do, unless that is someone
/// else's username.
async fn owner_of_address(read: &Read, RosterEntry { username, email, .. }: &RosterEntry) -> Result<Name> {
    let address = email.as_ref().map_or("", |email| email.as_str());
    let namesake = people::by_username(read, username.as_str()).await?;
    match (&people::by_email(read, address).await?[..], namesake) {
        ([owner], _) if !owner.is_unconfirmed() => Ok(owner.username.parse()?),
        (owners, Some(other)) if !owners.contains(&other) => Err(Error::in_field(
            "roster",
            format!("the address {address} is not known as that of {username}; give the username beside it"),
        )),
        _ => Ok(username.clone()),
    }
}

fn refuse_other_roles(role: Role) -> Result<()> {
    matches!(role, Role::Member | Role::Manager)
        .then_some(())
        .ok_or_else(|| Error::in_field("role", "the role must be member or manager"))
}

#[use_case]
pub async fn set_role(write: &Write, account: &Account, username: &str, role: Role) -> Result<()> {
    refuse_other_roles(role)?;
    let mut membership = Membership::to_manage(write, account).await?;
    let member = projects::member(write, account, username).await?;
    refuse_pi(&member.username, member.role)?;
    if role != member.role {
        write.record(Change::event("project", &account.name, format!("{role} {}", quoted(&member.username))));
    }
    membership.set_role(member.id, role).await?;
    match membership.past_term().filter(|_| membership.has_overdue()) {
        Some(day) => Err(Error::Conflict(format!(
            "the class's term ended on {}, so as a student they would leave at once; give them a last day first",
            long_day(day)
        ))),
        None => Ok(()),
    }
}

pub(super) fn refuse_pi(username: &str, role: Role) -> Result<()> {
    match role {
        Role::Pi => {
            Err(Error::Conflict(format!("the user {username} is the PI; an admin can name another PI")))
        }
        _ => Ok(()),
    }
}
