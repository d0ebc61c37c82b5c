//! Creating a project, and adding to it.

use bursar_domain::access::Role;
use bursar_domain::admission::caps::{Cap, Limit, Per};
use bursar_domain::{Currency, Name, ProjectId, Share, Title};
use sea_orm::ColumnTrait;

use super::{entity, member_entity};
use crate::accounts::{self, Account, Holder, Placement};
use crate::db::{from_json, to_json};
use crate::people::{self, Person};
use crate::{Change, Error, Result, Write, departments, runs};

/// What is `None` stays as it is, and nobody is removed.
pub struct Declaration {
    pub name: Name,
    pub is_personal: bool,
    pub title: Option<Title>,
    pub department: Option<Name>,
    pub is_closed: Option<bool>,
    pub pace_margin: Option<Share>,
    pub pi: Option<Name>,
    pub managers: Vec<Name>,
    /// Those who are unknown are created, marked for review.
    pub members: Vec<Name>,
}

impl Declaration {
    /// A single account, named after its one member.
    pub fn personal(username: &Name, department: Name) -> Self {
        Self {
            name: username.clone(),
            is_personal: true,
            title: None,
            department: Some(department),
            is_closed: None,
            pace_margin: None,
            pi: Some(username.clone()),
            managers: Vec::new(),
            members: Vec::new(),
        }
    }
}

pub async fn declare(write: &Write, wanted: Declaration) -> Result<Change> {
    write.require_admin()?;
    let account = accounts::named(write, wanted.name.as_str()).await?;
    let holder = if wanted.is_personal { Holder::Person } else { Holder::Project };
    let own = account.as_ref().filter(|account| account.holder == holder && !account.is_high_priority);
    if own.is_none() && wanted.pi.is_none() {
        return Err(Error::in_field("pi", format!("it is needed, as the project {} is new", wanted.name)));
    }
    let mut change = Change::to(
        if wanted.is_personal { "personal account" } else { "project" },
        &wanted.name,
        own.is_none(),
    );
    let mut row = match own {
        Some(account) => row_of(write, account).await?,
        None => {
            let id = ProjectId(write.next_id("projects").await?);
            entity::Model {
                centre_id: write.centre.id,
                id,
                title: None,
                pace_margin: None,
                is_personal: wanted.is_personal,
                caps: "[]".into(),
            }
        }
    };
    change
        .fill(&mut row.title, wanted.title.as_ref().map(Title::to_string), |title| format!("title {title}"));
    change.fill(&mut row.pace_margin, wanted.pace_margin, |margin| {
        format!("pace margin {}", margin.percent(0))
    });
    let (mut department, mut is_closed) =
        own.map(|account| (account.department_id, account.is_closed)).unwrap_or_default();
    if let Some(name) = &wanted.department {
        let field = if wanted.is_personal { "personal_account_in" } else { "department" };
        change.fill(&mut department, Some(departments::find(write, field, name).await?), |_| {
            format!("in {name}")
        });
    }
    change.set(&mut is_closed, wanted.is_closed, |closed| if *closed { "closed" } else { "open" }.into());
    let project = row.id;
    if !change.is_empty() {
        write.save(row).await?;
        let placement = Placement { project: Some(project), department, is_high_priority: false, is_closed };
        let main = accounts::adopt(write, &wanted.name, placement).await?;
        for second in accounts::with_siblings(write, &main).await?.iter().filter(|each| each.is_high_priority)
        {
            accounts::adopt(write, &second.name.parse()?, Placement { is_high_priority: true, ..placement })
                .await?;
        }
    }
    if account.is_some_and(|account| account.holder == Holder::Nobody) {
        change.note("adopts the imported account");
    }
    enrol(write, project, &wanted, &mut change).await?;
    Ok(change)
}

async fn row_of(write: &Write, account: &Account) -> Result<entity::Model> {
    let row = write.one_where::<entity::Entity>(entity::Column::Id.eq(account.project_id)).await?;
    row.ok_or_else(|| Error::no_such("project", &account.name))
}

/// The project's account `NAME-suffix`, which is created or adopted if need be.
pub async fn high_priority_account(write: &Write, main: &Account, suffix: &str) -> Result<Account> {
    write.require_admin()?;
    let name: Name = format!("{}-{suffix}", main.name).parse()?;
    let was_imported =
        accounts::named(write, name.as_str()).await?.is_some_and(|account| account.holder == Holder::Nobody);
    let placement = Placement {
        project: main.project_id,
        department: main.department_id,
        is_high_priority: true,
        is_closed: main.is_closed,
    };
    let account = accounts::adopt(write, &name, placement).await?;
    if was_imported {
        runs::reprice(write, sql!("AND account_id = ?", account.id)).await?;
    }
    Ok(account)
}

/// Replaces the cap of the member, or the one for all, in that currency. With no limit there is none.
pub async fn set_cap(
    write: &Write,
    account: &Account,
    member: Option<&Name>,
    currency: Currency,
    limit: Option<Limit>,
    per: Per,
) -> Result<Change> {
    write.require_admin()?;
    let row = row_of(write, account).await?;
    let mut cap = Cap { member: None, currency, limit, per };
    if let Some(username) = member {
        if !super::members(write, account)
            .await?
            .iter()
            .any(|each| Name::key_of(&each.username) == username.key())
        {
            return Err(Error::in_field("caps", format!("{username} is not a member of {}", account.name)));
        }
        cap.member = Some(people::require(write, username.as_str()).await?.id);
    }
    let (mut caps, mut change) =
        (from_json::<Vec<Cap>>(&row.caps)?, Change::to("project", &account.name, false));
    if !caps.contains(&cap) {
        let limit = match limit {
            Some(Limit::Amount(amount)) => format!("{} {} per {per}", amount.in_units(), cap.currency),
            Some(Limit::Percent(percent)) => format!("{percent}% per {per}"),
            None => "lifted".into(),
        };
        change.note(format!("cap on {}: {limit}", member.map_or("every member", Name::as_str)));
        caps.retain(|other| (other.member, &other.currency) != (cap.member, &cap.currency));
        caps.push(cap);
        write.save(entity::Model { caps: to_json(&caps)?, ..row }).await?;
    }
    Ok(change)
}

async fn enrol(write: &Write, project: ProjectId, wanted: &Declaration, change: &mut Change) -> Result<()> {
    let rows = write.all_where::<member_entity::Entity>(member_entity::Column::ProjectId.eq(project)).await?;
    let mut roster = Roster { write, project, rows, change };
    if let Some(username) = &wanted.pi {
        let pi = people::vouched_for(write, "pi", username.as_str()).await?;
        if let Some(former) =
            roster.rows.iter_mut().find(|row| row.role == Role::Pi && row.person_id != pi.id)
        {
            former.role = Role::Member;
            write.save(former.clone()).await?;
            roster.change.note("the former PI stays a member");
        }
        roster.raise(&pi, Role::Pi).await?;
    }
    for username in &wanted.managers {
        roster
            .raise(&people::vouched_for(write, "managers", username.as_str()).await?, Role::Manager)
            .await?;
    }
    let (people, created) = people::find_or_create(write, &wanted.members.iter().collect::<Vec<_>>()).await?;
    for username in &wanted.members {
        roster.raise(&people[&username.key()], Role::Member).await?;
    }
    if created > 0 {
        roster.change.note(format!("{created} of them undeclared and marked for review"));
    }
    Ok(())
}

struct Roster<'a> {
    write: &'a Write,
    project: ProjectId,
    rows: Vec<member_entity::Model>,
    change: &'a mut Change,
}

impl Roster<'_> {
    /// Gives the person the role, unless they have it or a higher one.
    async fn raise(&mut self, person: &Person, role: Role) -> Result<()> {
        if self.rows.iter().any(|row| row.person_id == person.id && row.role >= role) {
            return Ok(());
        }
        let centre_id = self.write.centre.id;
        let row = member_entity::Model { centre_id, project_id: self.project, person_id: person.id, role };
        self.change.note(format!("{role} {}", bursar_domain::quoted(&person.username)));
        self.rows.push(row.clone());
        self.write.save(row).await
    }
}
