//! Creating a project, and adding to it.

use bursar_domain::access::Role;
use bursar_domain::{Name, ProjectId, Share, Title};
use sea_orm::ColumnTrait;

use super::{entity, member_entity};
use crate::people::{self, Person};
use crate::{Change, Error, Result, Write, accounts};

/// What is `None` stays as it is, and nobody is removed.
pub struct Declaration {
    pub name: Name,
    pub title: Option<Title>,
    pub pace_margin: Option<Share>,
    pub pi: Option<Name>,
    pub managers: Vec<Name>,
    /// Those who are unknown are created, marked for review.
    pub members: Vec<Name>,
}

pub async fn declare(write: &Write, wanted: Declaration) -> Result<Change> {
    write.require_admin()?;
    let account = accounts::try_find(write, wanted.name.as_str()).await?;
    let stored = match account.as_ref().and_then(|account| account.project_id) {
        Some(id) => write.one_where::<entity::Entity>(entity::Column::Id.eq(id)).await?,
        None => None,
    };
    let is_new = stored.is_none();
    if is_new && wanted.pi.is_none() {
        return Err(Error::in_field("pi", format!("it is needed, as the project {} is new", wanted.name)));
    }
    let mut change = Change::to("project", &wanted.name, is_new);
    let id = ProjectId(write.next_id("projects").await?);
    let mut row =
        stored.unwrap_or(entity::Model { centre_id: write.centre.id, id, title: None, pace_margin: None });
    change
        .fill(&mut row.title, wanted.title.as_ref().map(Title::to_string), |title| format!("title {title}"));
    change.fill(&mut row.pace_margin, wanted.pace_margin, |margin| {
        format!("pace margin {}", margin.percent(0))
    });
    let project = row.id;
    write.save(row).await?;
    if is_new {
        accounts::adopt(write, &wanted.name, project).await?;
        if account.is_some() {
            change.note("adopts the imported account");
        }
    }
    enrol(write, project, &wanted, &mut change).await?;
    Ok(change)
}

async fn enrol(write: &Write, project: ProjectId, wanted: &Declaration, change: &mut Change) -> Result<()> {
    let rows = write.all_where::<member_entity::Entity>(member_entity::Column::ProjectId.eq(project)).await?;
    let mut roster = Roster { write, project, rows, change };
    // Power is not given to a name that may be a slip of the finger.
    let known = async |field: &'static str, username: &Name| {
        let person = people::by_username(write, username.as_str()).await?;
        let missing = Error::no_such("person", username.as_str());
        person.ok_or_else(|| Error::in_field(field, format!("{missing}; declare them under [[people]]")))
    };
    if let Some(username) = &wanted.pi {
        let pi = known("pi", username).await?;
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
        roster.raise(&known("managers", username).await?, Role::Manager).await?;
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
        self.change.note(format!("{role} {}", person.username));
        self.rows.push(row.clone());
        self.write.save(row).await
    }
}
