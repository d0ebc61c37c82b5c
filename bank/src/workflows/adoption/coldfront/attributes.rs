//! The attributes of ColdFront's projects and allocations, and the custom fields that most of them become.

use std::collections::HashMap;

use bursar_domain::outcomes::FieldKind;
use bursar_domain::{Invalid, Name};
use indexmap::IndexMap;

use super::dump::{ALLOCATION, Dump, PROJECT};

pub(super) const ACCOUNT: &str = "slurm_account_name";
pub(super) const CORE_HOURS: &str = "Core Usage (Hours)";
pub(super) const GPU_HOURS: &str = "Accelerator Usage (Hours)";
pub(super) const QUOTA: &str = "Storage Quota (GB)";
pub(super) const DIRECTORY: &str = "Storage_Group_Name";
pub(super) const UNIX_GROUP: &str = "freeipa_group";
pub(super) const IS_COURSE: &str = "Is Course?";

pub(super) struct Attribute {
    pub name: String,
    pub value: String,
    /// What ColdFront has counted against it.
    pub used: Option<String>,
    kind: FieldKind,
    is_required: bool,
    is_private: bool,
}

#[derive(Default)]
pub(super) struct Attributes(pub Vec<Attribute>);

impl Attributes {
    pub(super) fn named(&self, name: &str) -> Option<&Attribute> {
        self.0.iter().find(|own| own.name == name)
    }

    pub(super) fn value(&self, name: &str) -> Option<&str> {
        self.named(name).map(|own| own.value.as_str())
    }

    /// Loads the attributes of each project, by its number.
    pub(super) fn of_projects(dump: &Dump) -> Result<HashMap<i64, Self>, Invalid> {
        Self::load(
            dump,
            ["project.projectattribute", "project", PROJECT],
            ["proj_attr_type", "project.projectattributetype", "project.attributetype"],
        )
    }

    pub(super) fn of_allocations(dump: &Dump) -> Result<HashMap<i64, Self>, Invalid> {
        Self::load(
            dump,
            ["allocation.allocationattribute", "allocation", ALLOCATION],
            ["allocation_attribute_type", "allocation.allocationattributetype", "allocation.attributetype"],
        )
    }

    fn load(
        dump: &Dump,
        [model, field, owner]: [&'static str; 3],
        [type_field, types, kinds]: [&'static str; 3],
    ) -> Result<HashMap<i64, Self>, Invalid> {
        let (mut all, usage) = (HashMap::<_, Self>::new(), format!("{model}usage"));
        for record in dump.all(model) {
            let (Some(value), own) = (record.given("value"), dump.one(record, type_field, types)?) else {
                continue;
            };
            all.entry(dump.one(record, field, owner)?.pk).or_default().0.push(Attribute {
                name: own.text("name"),
                value,
                used: dump.numbered(&usage, record.pk).map(|own| own.text("value")),
                // A dump that lacks the list of kinds loses only the checking of values.
                kind: match dump.label(own, "attribute_type", kinds).unwrap_or_default().as_str() {
                    "Int" | "Float" => FieldKind::Number,
                    "Date" => FieldKind::Date,
                    "Yes/No" => FieldKind::Choice,
                    _ => FieldKind::Text,
                },
                is_required: owner == PROJECT && own.flag("is_required") == Some(true),
                is_private: own.flag("is_private") != Some(false),
            });
        }
        Ok(all)
    }
}

#[derive(Debug)]
pub(super) struct Field {
    pub name: String,
    pub kind: FieldKind,
    pub is_required: bool,
    pub is_private: bool,
}

impl Field {
    pub(super) const CHOICES: [&str; 2] = ["Yes", "No"];
}

/// The custom fields that some project has a value of, by [`Name::key_of`].
#[derive(Default)]
pub(super) struct Fields(pub IndexMap<String, Field>);

impl Fields {
    /// Returns the key of the attribute's field. That takes any text if a value does not fit its type.
    pub(super) fn add(&mut self, own: &Attribute) -> String {
        let name = own.name.replace('=', "-");
        let (key, new) = (
            Name::key_of(&name),
            Field { name, kind: own.kind, is_required: own.is_required, is_private: false },
        );
        let field = self.0.entry(key.clone()).or_insert(new);
        field.is_private |= own.is_private;
        if field.kind.read(&own.value, &Field::CHOICES.map(String::from)).is_err() {
            field.kind = FieldKind::Text;
        }
        key
    }
}
