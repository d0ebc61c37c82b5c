//! The fields that a centre adds to its projects. Only admins see a private one, or know that it exists.

use std::collections::HashMap;

use bursar_domain::outcomes::FieldKind;
use bursar_domain::{Name, ProjectId, Title, counted, quoted};
use bursar_macros::{boxed, use_case};

use crate::directory::accounts::{self, Account};
use crate::store::db::{from_json, to_json};
use crate::store::entities::{custom_field, custom_value};
use crate::{Change, Error, Read, Result, Write};

const KIND: &str = "custom field";
const MAX_FIELDS: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CustomField {
    pub id: i64,
    pub name: String,
    pub kind: FieldKind,
    pub choices: Vec<String>,
    pub is_required: bool,
    pub is_private: bool,
}

impl CustomField {
    pub(crate) fn missing(&self) -> Error {
        Error::in_field("custom", format!("the field {} cannot be left empty", self.name))
    }

    pub fn is_called(&self, name: &str) -> bool {
        Name::key_of(&self.name) == Name::key_of(name)
    }
}

/// Lists the fields that the actor may see, in the order in which they were added.
#[use_case]
pub async fn custom_fields(read: &Read) -> Result<Vec<CustomField>> {
    let mut rows = read.select::<custom_field::Entity>().order_by(custom_field::Column::Id).all().await?;
    rows.retain(|row| !row.is_private || read.require_admin().is_ok());
    let field = |custom_field::Model { id, name, kind, choices, is_required, is_private, .. }| {
        Ok(CustomField { id, name, kind, choices: from_json(&choices)?, is_required, is_private })
    };
    rows.into_iter().map(field).collect()
}

#[use_case]
pub async fn find_field(read: &Read, id: &str) -> Result<CustomField> {
    custom_fields(read)
        .await?
        .into_iter()
        .find(|own| own.id.to_string() == id)
        .ok_or_else(Error::no_such_page)
}

/// Lists the fields that the actor may see, each with the project's value.
#[use_case]
pub async fn values_of(read: &Read, account: &Account) -> Result<Vec<(CustomField, Option<String>)>> {
    use custom_value::{Column, Entity};
    let own = read.select::<Entity>().where_eq(Column::ProjectId, super::project_to_see(read, account)?);
    let mut values: HashMap<i64, String> =
        own.values([Column::FieldId, Column::Value]).await?.into_iter().collect();
    Ok(custom_fields(read)
        .await?
        .into_iter()
        .map(|field| (values.remove(&field.id), field))
        .map(|(value, field)| (field, value))
        .collect())
}

/// Loads every value, by project and field.
#[boxed]
pub(crate) async fn all_values(read: &Read) -> Result<HashMap<(ProjectId, i64), String>> {
    read.require_admin()?;
    Ok(read
        .select::<custom_value::Entity>()
        .all()
        .await?
        .into_iter()
        .map(|row| ((row.project_id, row.field_id), row.value))
        .collect())
}

#[boxed]
pub(crate) async fn set_value(
    write: &Write,
    project_id: ProjectId,
    field: &CustomField,
    text: &str,
    change: &mut Change,
) -> Result<()> {
    use custom_value::{Column, Entity, Model};
    let wanted = field
        .kind
        .read(text, &field.choices)
        .map_err(|cause| Error::in_field("custom", format!("in {}, {cause}", field.name)))?;
    let own =
        write.select::<Entity>().where_eq(Column::ProjectId, project_id).where_eq(Column::FieldId, field.id);
    let mut value: Option<String> = own.value(Column::Value).await?;
    change.edit(&mut value, Some(wanted), &field.name, |text| quoted(text));
    match value {
        Some(value) => {
            write.save(Model { centre_id: write.centre.id, project_id, field_id: field.id, value }).await
        }
        None => write
            .delete::<Entity>()
            .where_eq(Column::ProjectId, project_id)
            .where_eq(Column::FieldId, field.id)
            .run()
            .await
            .map(drop),
    }
}

/// What is `None` stays as it is. A new field is text by default.
pub struct FieldDeclaration {
    pub name: Title,
    pub kind: Option<FieldKind>,
    pub choices: Option<Vec<Title>>,
    pub is_required: Option<bool>,
    pub is_private: Option<bool>,
}

/// Changes `stored`, or else adds a field. No change may leave a project with a value that the field would not take.
#[use_case]
pub async fn declare_field(
    write: &Write,
    stored: Option<CustomField>,
    wanted: FieldDeclaration,
) -> Result<CustomField> {
    write.require_admin()?;
    let (all, name) = (custom_fields(write).await?, wanted.name.to_string());
    let mut change = Change::to(KIND, stored.as_ref().map_or(&name, |own| &own.name), stored.is_none());
    let id = write.next_id::<custom_field::Entity>().await?;
    let mut own = stored.unwrap_or(CustomField {
        id,
        name: name.clone(),
        kind: FieldKind::Text,
        choices: Vec::new(),
        is_required: false,
        is_private: false,
    });
    if name.contains('=') {
        return Err(Error::in_field("label", "a field's name cannot have the sign ="));
    } else if all.iter().any(|other| other.id != own.id && other.is_called(&name)) {
        return Err(Error::in_field(
            "label",
            format!("there is a field {} already; choose another name", quoted(&name)),
        ));
    } else if own.id == id && all.len() >= MAX_FIELDS {
        return Err(Error::Conflict(format!(
            "the centre has reached the limit of {MAX_FIELDS} custom fields"
        )));
    }
    change.set(&mut own.name, Some(name), |name| format!("renamed to {name}"));
    change.set(&mut own.kind, wanted.kind, |kind| format!("takes a {kind}"));
    let choices = match own.kind {
        FieldKind::Choice => wanted.choices.map(|all| super::distinct("choices", &all)).transpose()?,
        _ => Some(Vec::new()),
    };
    change.set(&mut own.choices, choices, |all| {
        if all.is_empty() { "no choices".into() } else { format!("choices {}", all.join(", ")) }
    });
    change.switch(&mut own.is_required, wanted.is_required, "required", "optional");
    change.switch(&mut own.is_private, wanted.is_private, "private", "shown to the project");
    if own.kind == FieldKind::Choice && own.choices.is_empty() {
        return Err(Error::in_field("choices", "give the choices, one on each line"));
    }
    fit_values(write, &own).await?;
    let CustomField { id, name, kind, is_required, is_private, .. } = own.clone();
    write.record(change);
    write
        .save(custom_field::Model {
            centre_id: write.centre.id,
            id,
            name,
            kind,
            choices: to_json(&own.choices)?,
            is_required,
            is_private,
        })
        .await?;
    Ok(own)
}

async fn fit_values(write: &Write, field: &CustomField) -> Result<()> {
    for row in
        write.select::<custom_value::Entity>().where_eq(custom_value::Column::FieldId, field.id).all().await?
    {
        match field.kind.read(&row.value, &field.choices) {
            Ok(Some(value)) if value != row.value => write.save(custom_value::Model { value, ..row }).await?,
            Ok(_) => {}
            Err(cause) => {
                let main = accounts::select(
                    write,
                    sql!("AND a.project_id = ? AND NOT a.is_high_priority", row.project_id),
                )
                .await?
                .remove(0);
                return Err(Error::Conflict(format!(
                    "the project {} has a value that would no longer fit: {cause}. Change that value first. To rename a choice, add the new one, change the values, and then remove the old one",
                    main.name
                )));
            }
        }
    }
    Ok(())
}

#[use_case]
pub async fn remove_field(write: &Write, field: &CustomField) -> Result<()> {
    write.require_admin()?;
    let count = write
        .delete::<custom_value::Entity>()
        .where_eq(custom_value::Column::FieldId, field.id)
        .run()
        .await?;
    let values = counted(count.try_into().unwrap_or(i64::MAX), "project");
    write.record(Change::event(KIND, &field.name, format!("removed, with its value in {values}")));
    write.delete::<custom_field::Entity>().where_eq(custom_field::Column::Id, field.id).run().await.map(drop)
}
