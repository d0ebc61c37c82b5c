//! Who is on a project. Its PI and managers decide that, and an admin who the PI is.

use bursar_domain::access::{Permission, Role, Target};
use bursar_domain::{Name, PersonId, ProjectId, quoted};
use sea_orm::ColumnTrait;

use super::member_entity::{Column, Entity, Model};
use super::roster::{Line, Roster};
use super::{caps, row_of};
use crate::accounts::{Account, Holder};
use crate::outbox::Letter;
use crate::people::{self, Person};
use crate::table::{Kind, Table};
use crate::{Change, Error, Read, Result, Write, credentials, providers, row};

#[derive(Debug, Clone, PartialEq, Eq, sea_orm::FromQueryResult)]
pub struct Member {
    pub id: PersonId,
    pub username: String,
    pub full_name: Option<String>,
    pub role: Role,
    pub(crate) email: Option<String>,
    pub(crate) is_default: bool,
}

impl Member {
    pub fn display_name(&self) -> &str {
        self.full_name.as_deref().unwrap_or(&self.username)
    }
}

/// The PI first, then managers, then the rest. A student sees no other student.
pub async fn members(read: &Read, account: &Account) -> Result<Vec<Member>> {
    let query = sql!(
        "SELECT p.id, p.username, p.full_name, p.email, m.role, COALESCE(d.project_id = a.project_id, FALSE) AS is_default
         FROM accounts a JOIN members m ON m.centre_id = a.centre_id AND m.project_id = a.project_id
         JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id
         LEFT JOIN accounts d ON d.centre_id = p.centre_id AND d.id = p.default_account_id
         WHERE a.centre_id = ? AND a.id = ?",
        read.centre.id,
        account.id
    );
    let mut members: Vec<Member> = query.within(&read.scope(), "a.id").rows(read.db()).await?;
    members.retain(|member| member.role.leads_project() || read.sees_use_of(member.id, account.id));
    members
        .sort_by_cached_key(|member| (std::cmp::Reverse(member.role), member.display_name().to_lowercase()));
    Ok(members)
}

/// Whether someone who is no member exists is not told.
pub(crate) async fn member(read: &Read, account: &Account, username: &str) -> Result<Member> {
    let person = people::by_username(read, username).await?.map(|person| person.id);
    let found = members(read, account).await?.into_iter().find(|member| Some(member.id) == person);
    found.ok_or_else(|| Error::NotFound(format!("{} is not a member of {}", quoted(username), account.name)))
}

/// A project's members, while they are being changed.
pub(super) struct Membership<'a> {
    write: &'a Write,
    project: ProjectId,
    rows: Vec<Model>,
}

impl<'a> Membership<'a> {
    pub async fn of(write: &'a Write, project: ProjectId) -> Result<Self> {
        Ok(Self { write, project, rows: write.all_where::<Entity>(Column::ProjectId.eq(project)).await? })
    }

    async fn to_manage(write: &'a Write, account: &Account) -> Result<Self> {
        write.require(Permission::Manage, Target::Account(account.id))?;
        if account.holder == Holder::Person {
            return Err(Error::Conflict("a personal account has one member".into()));
        }
        Self::of(write, row_of(write, account).await?.id).await
    }

    pub fn role_of(&self, person: PersonId) -> Option<Role> {
        self.rows.iter().find(|row| row.person_id == person).map(|row| row.role)
    }

    /// Gives the person the role, unless they have it or a higher one.
    pub async fn raise(&mut self, person: &Person, role: Role, change: &mut Change) -> Result<()> {
        if self.role_of(person.id) >= Some(role) {
            return Ok(());
        }
        if let Some(former) =
            self.rows.iter().find(|row| role == Role::Pi && row.role == role).map(|row| row.person_id)
        {
            if people::by_id(self.write, former).await?.is_some_and(|former| former.is_removed) {
                self.set(former, None).await?;
            } else {
                self.set(former, Some(Role::Member)).await?;
                change.note("the former PI stays a member");
            }
        }
        change.note(format!("{role} {}", quoted(&person.username)));
        self.set(person.id, Some(role)).await
    }

    async fn set(&mut self, person_id: PersonId, role: Option<Role>) -> Result<()> {
        let (centre_id, project_id) = (self.write.centre.id, self.project);
        self.rows.retain(|row| row.person_id != person_id);
        let Some(role) = role else {
            let delete = "DELETE FROM members WHERE centre_id = ? AND project_id = ? AND person_id = ?";
            return sql!(delete, centre_id, project_id, person_id).run(self.write.db()).await.map(drop);
        };
        self.rows.push(Model { centre_id, project_id, person_id, role });
        self.write.save(Model { centre_id, project_id, person_id, role }).await
    }
}

pub struct Enrolment<Compose> {
    pub roster: Roster,
    pub role: Role,
    pub is_default: bool,
    /// Writes the invitation, for those who have an address and no provider.
    pub invitation: Option<Compose>,
}

/// Adds all of a roster or nobody, and says what became of each line. Nobody is removed or lowered.
pub async fn enrol(
    write: &Write,
    account: &Account,
    Enrolment { mut roster, role, is_default, invitation }: Enrolment<impl Fn(&Person, &str) -> Letter>,
) -> Result<Table> {
    let mut membership = Membership::to_manage(write, account).await?;
    refuse_other_roles(role)?;
    let mut change = Change::to("project", &account.name, false);
    for line in roster.lines.iter_mut().filter(|line| line.is_guessed) {
        line.username = owner_of_address(write, line).await?;
    }
    let usernames: Vec<&Name> = roster.lines.iter().map(|line| &line.username).collect();
    let (people, created) = people::find_or_create(write, &usernames).await?;
    let columns = [
        ("username", "Username", Kind::Text),
        ("name", "Name", Kind::Text),
        ("email", "Mail address", Kind::Text),
        ("outcome", "What happens", Kind::Prose),
    ];
    let mut table = Table::new("The roster", write.calendar(), columns);
    for Line { username, full_name, email, .. } in roster.lines {
        let before = &people[&username.key()];
        people::refuse_removed("roster", before)?;
        let has_name = full_name.is_some();
        let is_typed = |address: &str| {
            email.as_ref().is_some_and(|typed| Name::key_of(typed.as_str()) == Name::key_of(address))
        };
        let was_member = membership.role_of(before.id).is_some();
        let person =
            people::take_details_from_sponsor(write, before, membership.project, full_name, email.clone())
                .await?;
        let is_raised = membership.role_of(person.id) == Some(Role::Member) && role == Role::Manager;
        membership.raise(&person, role, &mut change).await?;
        let keeps_default = is_default && !people::may_replace_default(write, &person);
        if is_default && !keeps_default {
            people::set_default_account(write, &person.username, Some(account)).await?;
        }
        let mut outcome = vec![match (was_member, created.contains(&username.key())) {
            (true, _) => "already a member",
            (_, true) => "added, new to the centre",
            _ => "added",
        }];
        outcome.extend(is_raised.then_some("now a manager"));
        outcome.extend(keeps_default.then_some("keeps their default account"));
        if email.is_some() && !person.email.as_deref().is_some_and(is_typed) {
            outcome.push("keeps the centre's record of their address");
        }
        let is_news = !was_member || person.email != before.email;
        if let Some(compose) = invitation.as_ref().filter(|_| is_news && person.email.is_some())
            && !providers::is_known(write, person.id).await?
        {
            credentials::mail_invitation(write, &person, compose).await?;
            outcome.push("invited");
        }
        // A preview must not be a way to look people up.
        let (full_name, email) = (
            person.full_name.filter(|_| was_member || has_name),
            person.email.filter(|own| was_member || is_typed(own)),
        );
        table.rows.push(row![person.username, full_name, email, outcome.join("; ")]);
    }
    write.record(change);
    Ok(table)
}

/// For a line with no username. The first part of the address will do, unless that is someone else's.
async fn owner_of_address(read: &Read, Line { username, email, .. }: &Line) -> Result<Name> {
    let address = email.as_ref().map_or("", |email| email.as_str());
    let namesake = people::by_username(read, username.as_str()).await?;
    match (&people::by_email(read, address).await?[..], namesake) {
        ([owner], _) if !owner.is_unconfirmed() => Ok(owner.username.parse()?),
        (owners, Some(other)) if !owners.contains(&other) => Err(Error::in_field(
            "roster",
            format!("{address} is not known as the address of {username}; give its username beside it"),
        )),
        _ => Ok(username.clone()),
    }
}

fn refuse_other_roles(role: Role) -> Result<()> {
    matches!(role, Role::Member | Role::Manager)
        .then_some(())
        .ok_or_else(|| Error::in_field("role", "it must be member or manager"))
}

async fn change_role(
    write: &Write,
    account: &Account,
    username: &str,
    role: Option<Role>,
) -> Result<(PersonId, ProjectId)> {
    let mut membership = Membership::to_manage(write, account).await?;
    let member = member(write, account, username).await?;
    if member.role == Role::Pi {
        return Err(Error::Conflict(format!("{} is the PI; an admin can name another", member.username)));
    } else if role != Some(member.role) {
        let name = quoted(&member.username);
        write.record(Change::event(
            "project",
            &account.name,
            role.map_or(format!("{name} removed"), |role| format!("{role} {name}")),
        ));
    }
    membership.set(member.id, role).await.map(|()| (member.id, membership.project))
}

pub async fn set_role(write: &Write, account: &Account, username: &str, role: Role) -> Result<()> {
    refuse_other_roles(role)?;
    change_role(write, account, username, Some(role)).await.map(drop)
}

/// Their jobs stay, and those that are running are still charged.
pub async fn remove_member(write: &Write, account: &Account, username: &str) -> Result<()> {
    let (person, project) = change_role(write, account, username, None).await?;
    caps::drop_caps_of(write, person, Some(project)).await?;
    people::clear_default_accounts(write, person, project).await
}

/// On each project, the kept person gets the higher of their two roles.
pub(crate) async fn merge_members(write: &Write, gone: PersonId, kept: PersonId) -> Result<()> {
    for row in write.all_where::<Entity>(Column::PersonId.eq(gone)).await? {
        let mut membership = Membership::of(write, row.project_id).await?;
        membership.set(gone, None).await?;
        membership.set(kept, membership.role_of(kept).max(Some(row.role))).await?;
    }
    caps::hand_over(write, gone, kept).await
}
