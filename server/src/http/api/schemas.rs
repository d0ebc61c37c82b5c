//! The JSON schemas of typed rows, for the OpenAPI document.

use bursar_bank::tables::{Field, Json, RowType};
use serde_json::{Map, Value, json};

/// The document's named schemas.
#[derive(Default)]
pub struct Schemas(pub Map<String, Value>);

impl Schemas {
    /// Returns a reference to the schema of a row, and adds that schema.
    pub fn row(&mut self, row: &RowType) -> Value {
        let mut schema = match row.variants {
            [] => object(row),
            // The first variant is the usual answer, so its fields are also named where a client looks first.
            variants @ [usual, ..] => json!({
                "type": "object",
                "properties": object(usual)["properties"],
                "anyOf": Vec::from_iter(variants.iter().map(|variant| self.row(variant))),
            }),
        };
        if !row.description.is_empty() {
            schema["description"] = row.description.into();
        }
        let known = self.0.insert(row.name.to_owned(), schema.clone());
        debug_assert!(known.is_none_or(|known| known == schema), "two rows are called {}", row.name);
        json!({"$ref": format!("#/components/schemas/{}", row.name)})
    }

    pub fn rows(&mut self, row: &RowType) -> Value {
        json!({"type": "array", "items": self.row(row)})
    }
}

/// Further properties are not forbidden, so that a client goes on working when a later version adds a column.
fn object(row: &RowType) -> Value {
    let properties =
        |fields: &[Field]| fields.iter().map(|field| (field.key, property(field))).collect::<Value>();
    let required: Value =
        row.fields.iter().filter(|field| !field.value.is_omittable).map(|field| field.key).collect();
    let mut schema = json!({"type": "object"});
    if !row.fields.is_empty() {
        (schema["properties"], schema["required"]) = (properties(row.fields), required);
    }
    if !row.patterns.is_empty() {
        schema["patternProperties"] = properties(row.patterns);
    }
    schema
}

fn property(field: &Field) -> Value {
    let mut schema = match field.value.json {
        Json::Text => json!({"type": "string"}),
        Json::Choice(values) => json!({"type": "string", "enum": values()}),
        Json::TextOrNumber => json!({"type": ["string", "number", "null"]}),
        Json::Boolean => json!({"type": "boolean"}),
        Json::Integer => json!({"type": "integer", "format": "int64"}),
        Json::Number | Json::Percent => json!({"type": "number"}),
        Json::Date => json!({"type": "string", "format": "date"}),
        Json::DateTime => json!({"type": "string", "format": "date-time"}),
        Json::Month => json!({"type": "string", "pattern": "^[0-9]{4}-[0-9]{2}$"}),
    };
    if field.value.is_nullable && schema["type"].is_string() {
        schema["type"] = json!([schema["type"], "null"]);
        if let Some(values) = schema.get_mut("enum").and_then(Value::as_array_mut) {
            values.push(Value::Null);
        }
    }
    let unit = if matches!(field.value.json, Json::Percent) { ", in percent" } else { "" };
    schema["description"] = format!("{}{unit}. {}", field.title, field.description).trim_end().into();
    schema
}
