//! The centre's tree. Each department has an account of its name, which holds its budgets.

mod entity;

use bursar_domain::{DepartmentId, Name};
use sea_orm::ColumnTrait;

use crate::accounts::{self, Holder, Placement};
use crate::{Change, Error, Read, Result, Write, people};
use entity::{Column, Entity, Model};

pub(crate) async fn find(read: &Read, field: &'static str, name: &Name) -> Result<DepartmentId> {
    let account =
        accounts::named(read, name.as_str()).await?.filter(|account| account.holder == Holder::Department);
    let missing = Error::no_such("department", name.as_str());
    account
        .and_then(|account| account.department_id)
        .ok_or_else(|| Error::in_field(field, format!("{missing}; declare it under [[departments]]")))
}

/// Creates it if it is new, and adds the officers.
pub async fn declare(write: &Write, name: &Name, officers: &[Name]) -> Result<Change> {
    write.require_admin()?;
    let known = find(write, "name", name).await.ok();
    let mut change = Change::to("department", name, known.is_none());
    let id = known.unwrap_or(DepartmentId(write.next_id("departments").await?));
    if known.is_none() {
        write.save(Model { centre_id: write.centre.id, id, parent_id: None }).await?;
        let placement =
            Placement { project: None, department: Some(id), is_high_priority: false, is_closed: false };
        accounts::adopt(write, name, placement).await?;
    }
    for username in officers {
        let officer = people::vouched_for(write, "officers", username.as_str()).await?;
        let insert = "INSERT INTO officers (centre_id, person_id, department_id) VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
        if sql!(insert, write.centre.id, officer.id, id).run(write.db()).await? == 1 {
            change.note(format!("officer {username}"));
        }
    }
    Ok(change)
}

pub async fn set_parent(write: &Write, name: &Name, parent: &Name) -> Result<Change> {
    write.require_admin()?;
    let (id, parent_id) = (find(write, "name", name).await?, find(write, "parent", parent).await?);
    let parent_of = async |id| {
        Ok::<_, Error>(write.one_where::<Entity>(Column::Id.eq(id)).await?.and_then(|row| row.parent_id))
    };
    let mut ancestor = Some(parent_id);
    while let Some(above) = ancestor {
        if above == id {
            return Err(Error::in_field("parent", format!("{name} would be inside itself")));
        }
        ancestor = parent_of(above).await?;
    }
    let mut change = Change::to("department", name, false);
    change.fill(&mut parent_of(id).await?, Some(parent_id), |_| format!("in {parent}"));
    write.save(Model { centre_id: write.centre.id, id, parent_id: Some(parent_id) }).await?;
    Ok(change)
}
