//! A dump of ColdFront's database: its records, and the references between them.

use std::collections::{BTreeMap, HashMap};
use std::io::{Cursor, Read};

use bursar_domain::outcomes::on_one_line;
use bursar_domain::{Invalid, invalid, parse_day, quoted};
use jiff::civil::Date;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub const MAX_BYTES: usize = 512 << 20;

pub(super) const USER: &str = "auth.user";
pub(super) const PROJECT: &str = "project.project";
pub(super) const RESOURCE: &str = "resource.resource";
pub(super) const ALLOCATION: &str = "allocation.allocation";
pub(super) const SCIENCE: &str = "field_of_science.fieldofscience";

/// These models are read, and so is every list of choices and types.
const READ: [&str; 14] = [
    USER,
    PROJECT,
    RESOURCE,
    ALLOCATION,
    SCIENCE,
    "project.projectuser",
    "project.projectattribute",
    "project.projectreview",
    "allocation.allocationuser",
    "allocation.allocationattribute",
    "allocation.allocationattributeusage",
    "resource.resourceattribute",
    "publication.publication",
    "grant.grant",
];
const LISTS: [&str; 4] = ["choice", "type", "grantfundingagency", "publicationsource"];
/// Nothing else of a user is kept, so a password is gone as soon as its record has been read.
const FIELDS_OF_A_USER: [&str; 6] =
    ["username", "first_name", "last_name", "email", "is_active", "is_superuser"];

pub(super) struct Record {
    model: String,
    pub pk: i64,
    fields: Map<String, Value>,
}

pub struct Dump {
    /// Each model's records are in the order of their numbers.
    models: HashMap<String, Vec<Record>>,
    /// The number of each record that has a natural key, by its model and that key.
    natural: HashMap<(&'static str, Vec<String>), i64>,
    /// The number of records of each model that is not read.
    pub(super) unread: BTreeMap<String, i64>,
}

impl Record {
    pub(super) fn raw(&self, field: &str) -> &str {
        self.fields.get(field).and_then(Value::as_str).unwrap_or_default()
    }

    /// Returns a field on one line. One that is missing is empty.
    pub(super) fn text(&self, field: &str) -> String {
        match self.fields.get(field) {
            Some(Value::Number(number)) => number.to_string(),
            _ => on_one_line(self.raw(field)),
        }
    }

    pub(super) fn given(&self, field: &str) -> Option<String> {
        Some(self.text(field)).filter(|text| !text.is_empty())
    }

    pub(super) fn flag(&self, field: &str) -> Option<bool> {
        self.fields.get(field)?.as_bool()
    }

    /// Reads a date, or the day of a time.
    pub(super) fn day(&self, field: &str) -> Option<Date> {
        parse_day(self.raw(field).get(..10)?).ok()
    }

    fn dangling(&self, field: &str, model: &str) -> Invalid {
        invalid!(
            "record {} of {} has a {field} that is not among the dump's records of {model}; make the dump again, with all the apps that the manual names",
            self.pk,
            self.model
        )
    }
}

impl Dump {
    /// Reads what `coldfront dumpdata` writes, as JSON or gzip.
    pub fn read(bytes: Vec<u8>) -> Result<Self, Invalid> {
        #[derive(Deserialize)]
        struct Raw<'a> {
            model: String,
            pk: Option<Value>,
            #[serde(borrow)]
            fields: &'a RawValue,
        }
        let mut text = String::new();
        let source = bursar_joblog::text_of(Cursor::new(bytes)).map_err(|cause| invalid!("{cause}"))?;
        source
            .take(MAX_BYTES as u64 + 1)
            .read_to_string(&mut text)
            .map_err(|cause| invalid!("it is cut off or damaged ({cause}); make the dump again"))?;
        if text.len() > MAX_BYTES {
            return Err(invalid!(
                "it is over the limit of 512 MiB; leave its historical models out, with --exclude"
            ));
        }
        let mut dump = Self { models: HashMap::new(), natural: HashMap::new(), unread: BTreeMap::new() };
        for Raw { model, pk, fields } in
            serde_json::from_str::<Vec<Raw<'_>>>(&text).map_err(|cause| unreadable(&text, &cause))?
        {
            if model.contains(".historical") || model == "user.userprofile" {
                continue;
            } else if !READ.contains(&model.as_str()) && !LISTS.iter().any(|ending| model.ends_with(ending)) {
                *dump.unread.entry(on_one_line(&model)).or_default() += 1;
                continue;
            }
            let pk = pk.as_ref().and_then(Value::as_i64).ok_or_else(|| {
                invalid!(
                    "a record of {} has no number; make the dump without --natural-primary",
                    quoted(&model)
                )
            })?;
            let mut fields: Map<String, Value> = serde_json::from_str(fields.get())
                .map_err(|_| invalid!("record {pk} of {} has no fields", quoted(&model)))?;
            fields.retain(|name, _| model != USER || FIELDS_OF_A_USER.contains(&name.as_str()));
            dump.models.entry(model.clone()).or_default().push(Record { model, pk, fields });
        }
        if let Some(model) = [PROJECT, USER].into_iter().find(|model| dump.all(model).is_empty()) {
            return Err(invalid!("it is not a dump of ColdFront 1, because it has no record of {model}"));
        }
        dump.index()?;
        Ok(dump)
    }

    fn index(&mut self) -> Result<(), Invalid> {
        for records in self.models.values_mut() {
            records.sort_by_key(|record| record.pk);
            if let Some([twice, _]) = records.array_windows().find(|[one, other]| one.pk == other.pk) {
                return Err(invalid!("it has record {} of {} twice", twice.pk, quoted(&twice.model)));
            }
        }
        for (model, field) in [(USER, "username"), (RESOURCE, "name"), (PROJECT, "title")] {
            let mut keys = Vec::new();
            for record in self.all(model) {
                let pi = (model == PROJECT).then(|| self.one(record, "pi", USER)).transpose()?;
                let key = [Some(record.raw(field)), pi.map(|own| own.raw("username"))];
                keys.push(((model, key.into_iter().flatten().map(str::to_owned).collect()), record.pk));
            }
            self.natural.extend(keys);
        }
        Ok(())
    }

    pub(super) fn all(&self, model: &str) -> &[Record] {
        self.models.get(model).map_or(&[], Vec::as_slice)
    }

    /// Whether the dump has anything of one of ColdFront's apps, such as `publication`.
    pub(super) fn has_app(&self, app: &str) -> bool {
        self.models.keys().any(|model| model.split('.').next() == Some(app))
    }

    pub(super) fn numbered(&self, model: &str, pk: i64) -> Option<&Record> {
        let all = self.all(model);
        all.binary_search_by_key(&pk, |record| record.pk).ok().map(|position| &all[position])
    }

    /// A reference is a number, or a list that is a natural key.
    fn referred(&self, model: &'static str, reference: &Value) -> Option<&Record> {
        let natural = || {
            let key = reference.as_array()?.iter().map(|part| part.as_str().map(str::to_owned));
            self.natural.get(&(model, key.collect::<Option<_>>()?)).copied()
        };
        self.numbered(model, reference.as_i64().or_else(natural)?)
    }

    /// Follows a field that has any number of references.
    pub(super) fn many(
        &self,
        record: &Record,
        field: &str,
        model: &'static str,
    ) -> Result<Vec<&Record>, Invalid> {
        let references = record.fields.get(field).and_then(Value::as_array).into_iter().flatten();
        references.map(|own| self.referred(model, own).ok_or_else(|| record.dangling(field, model))).collect()
    }

    pub(super) fn optional(
        &self,
        record: &Record,
        field: &str,
        model: &'static str,
    ) -> Result<Option<&Record>, Invalid> {
        let reference = record.fields.get(field).filter(|own| !own.is_null());
        reference
            .map(|own| self.referred(model, own).ok_or_else(|| record.dangling(field, model)))
            .transpose()
    }

    pub(super) fn one(&self, record: &Record, field: &str, model: &'static str) -> Result<&Record, Invalid> {
        self.optional(record, field, model)?.ok_or_else(|| record.dangling(field, model))
    }

    /// Returns the name of a status, a type or the like. Its natural key is that name.
    pub(super) fn label(&self, record: &Record, field: &str, model: &'static str) -> Result<String, Invalid> {
        Ok(match record.fields.get(field).and_then(|own| own.get(0)?.as_str()) {
            Some(name) => on_one_line(name),
            None => self
                .optional(record, field, model)?
                .map(|own| own.text(if model == SCIENCE { "description" } else { "name" }))
                .unwrap_or_default(),
        })
    }

    /// Groups a model's records by the number of the record that a field of theirs refers to.
    pub(super) fn grouped(
        &self,
        model: &str,
        field: &str,
        owner: &'static str,
    ) -> Result<HashMap<i64, Vec<&Record>>, Invalid> {
        let mut groups = HashMap::<_, Vec<_>>::new();
        for record in self.all(model) {
            groups.entry(self.one(record, field, owner)?.pk).or_default().push(record);
        }
        Ok(groups)
    }
}

/// The parser's own message could quote a password, so only its position is used.
fn unreadable(text: &str, cause: &serde_json::Error) -> Invalid {
    let (line, column) = (cause.line(), cause.column());
    match text.trim_start().chars().next() {
        None => invalid!("it is empty; make the dump again"),
        Some('[') if cause.is_eof() => {
            invalid!("it is cut off at line {line}, column {column}; make the dump again")
        }
        Some('[') if cause.is_syntax() => {
            invalid!("its JSON is broken at line {line}, column {column}; make the dump again")
        }
        Some('[') => invalid!(
            "it is not a dump of ColdFront: what it has at line {line}, column {column} is not a record with a model and fields"
        ),
        Some(_) => invalid!(
            "it is not a dump of ColdFront, which is a list in JSON and begins with [. If a warning stands above that, remove it"
        ),
    }
}
