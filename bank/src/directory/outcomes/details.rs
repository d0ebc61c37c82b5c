//! A project's description and field of science.

use std::collections::HashMap;

use bursar_domain::access::{Permission, Target};
use bursar_domain::{Former, Instant, Name, ProjectId, Title, quoted};
use bursar_macros::{boxed, use_case};

use crate::directory::accounts::Account;
use crate::store::db::{from_json, to_json};
use crate::store::entities::project_detail::{Column, Entity, Model};
use crate::{Change, Error, Read, Result, Write};

const MAX_DESCRIPTION_CHARACTERS: usize = 20_000;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Details {
    pub description: String,
    pub science: Option<String>,
    pub former_sciences: Former<Option<String>>,
    pub reviewed_at: Option<Instant>,
    pub reminded_at: Option<Instant>,
}

impl Details {
    fn of(row: Model) -> Result<Self> {
        let Model { description, science, reviewed_at, reminded_at, .. } = row;
        Ok(Self {
            description,
            science,
            former_sciences: from_json(&row.former_sciences)?,
            reviewed_at,
            reminded_at,
        })
    }

    #[boxed]
    pub(crate) async fn save(self, write: &Write, project_id: ProjectId) -> Result<()> {
        let (former_sciences, Self { description, science, reviewed_at, reminded_at, .. }) =
            (to_json(&self.former_sciences)?, self);
        write
            .save(Model {
                centre_id: write.centre.id,
                project_id,
                description,
                science,
                former_sciences,
                reviewed_at,
                reminded_at,
            })
            .await
    }
}

#[boxed]
pub(crate) async fn details(read: &Read, project: ProjectId) -> Result<Details> {
    read.select::<Entity>()
        .where_eq(Column::ProjectId, project)
        .one()
        .await?
        .map_or(Ok(Details::default()), Details::of)
}

#[boxed]
pub(crate) async fn all_details(read: &Read) -> Result<HashMap<ProjectId, Details>> {
    read.select::<Entity>()
        .all()
        .await?
        .into_iter()
        .map(|row| Ok((row.project_id, Details::of(row)?)))
        .collect()
}

/// Outcomes are for those who see the whole group, which a student does not.
pub(crate) fn project_to_see(read: &Read, account: &Account) -> Result<ProjectId> {
    read.require(Permission::ViewOthers, Target::Account(account.id))?;
    account.project_id.ok_or_else(Error::no_such_page)
}

pub(crate) fn project_to_manage(read: &Read, account: &Account) -> Result<ProjectId> {
    read.require(Permission::Manage, Target::Account(account.id))?;
    project_to_see(read, account)
}

/// A field that is `None` stays as it is, and `Some(None)` clears it.
#[derive(Default)]
pub struct Description {
    pub text: Option<String>,
    pub science: Option<Option<Title>>,
    /// The field of science holds for past jobs too. Otherwise only a project's first one does.
    pub corrects_science: bool,
    pub former_sciences: Option<Former<Option<String>>>,
    /// Each is the name of a custom field, and a value that may be empty.
    pub custom: Vec<(String, String)>,
}

#[use_case]
pub async fn describe(write: &Write, account: &Account, wanted: Description) -> Result<()> {
    let project = project_to_manage(write, account)?;
    let (before, mut change) = (details(write, project).await?, Change::to("project", &account.name, false));
    let mut own = before.clone();
    let text = wanted.text.map(|text| text.trim().replace("\r\n", "\n").replace('\0', ""));
    if text.as_ref().is_some_and(|text| text.chars().nth(MAX_DESCRIPTION_CHARACTERS).is_some()) {
        return Err(Error::in_field("description", "the description is over the limit of 20,000 characters"));
    }
    change.set(&mut own.description, text, |text| {
        if text.is_empty() { "no description" } else { "a new description" }.into()
    });
    let science = match wanted.science {
        Some(Some(name)) => Some(Some(science_named(write, &name).await?)),
        other => other.map(|_| None),
    };
    change.edit(&mut own.science, science, "field of science", String::clone);
    let former = match wanted.former_sciences {
        Some(given) => given,
        None if wanted.corrects_science
            || (before.science.is_none() && before.former_sciences.is_empty()) =>
        {
            Former::default()
        }
        None if own.science == before.science => before.former_sciences.clone(),
        None => before.former_sciences.replaced_from(
            &before.science,
            &own.science,
            write.calendar().start_of(write.today()),
        ),
    };
    change.set(&mut own.former_sciences, Some(former), |former| match former.changes().last() {
        Some(at) => {
            format!("jobs from before {} stay in the field that they had", write.calendar().day_of(at))
        }
        None => "all its past jobs count for this field".into(),
    });
    if !wanted.custom.is_empty() {
        let fields = super::custom_fields(write).await?;
        for (name, text) in &wanted.custom {
            let field = fields.iter().find(|own| own.is_called(name));
            let field = field.ok_or_else(|| Error::no_such("custom field", name).about_field("custom"))?;
            if field.is_required && text.trim().is_empty() && write.require_admin().is_err() {
                return Err(field.missing());
            }
            super::set_value(write, project, field, text, &mut change).await?;
        }
    }
    write.record(change);
    if own == before { Ok(()) } else { own.save(write, project).await }
}

/// Only an admin may name a field that is not among the choices.
async fn science_named(read: &Read, name: &Title) -> Result<String> {
    let is_meant = |own: &String| Name::key_of(own) == Name::key_of(name.as_str());
    let known = match super::settings(read).await?.sciences.into_iter().find(is_meant) {
        None => super::sciences(read).await?.into_iter().find(is_meant),
        listed => listed,
    };
    known.or(read.require_admin().ok().map(|()| name.to_string())).ok_or_else(|| {
        Error::in_field(
            "field_of_science",
            format!("the centre has no field of science {}; choose one from its list", quoted(name.as_str())),
        )
    })
}
