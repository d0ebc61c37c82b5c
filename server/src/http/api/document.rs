//! The OpenAPI document: the calls that are written by hand, and those that are made from actions and listings.

use std::collections::BTreeMap;

use bursar_app::actions::centres::NEW_CENTRE;
use bursar_app::actions::{self, Action, Confirmation, Subject, Verb};
use bursar_app::ui::form::{Control, Field};
use bursar_app::{listings, placeholders};
use bursar_bank::reports::ldap::{DirectoryPersonRow, SyncStepRow};
use bursar_bank::tables::Row;
use bursar_bank::upkeep::operator::CentreRow;
use bursar_bank::workflows::preview::BalanceChangeRow;
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::actions::{DRY_RUN, KEY_HEADER, Outcome, is_readable};
use super::listings::PAGING;
use super::schemas::Schemas;
use super::{Problem, commands, files, jobs, ldap, ondemand, operator, storage, sync};

#[derive(OpenApi)]
#[openapi(
    info(title = "Bursar", version = "1", description = "Amounts are decimal numbers in their currency's units."),
    paths(
        jobs::check, jobs::hold, jobs::settle, jobs::quote,
        sync::sync,
        commands::run, files::upload, files::export, files::attach, files::attachment, files::invoice_pdf, storage::load, storage::commands,
        ondemand::balances,
        ondemand::quotas,
        ldap::look_up, super::coldfront::adopt,
        ldap::dry_run, operator::watch, operator::create,
        operator::suspend, operator::reinvite, operator::verify, operator::export_centre
    ),
    components(schemas(Problem, Outcome)),
    security(("token" = []))
)]
struct ByHand;

pub fn document() -> Value {
    let mut document = json!(ByHand::openapi());
    document["components"]["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    document["components"]["responses"]["Failure"] = json!({
        "description": "400 names the field; 401 is a bad token, 403 one of the wrong kind, and 503 may be tried again",
        "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}},
    });
    let shared = PAGING.iter().chain([&DRY_RUN]).map(|field| (field.name, in_query(field)));
    let user = json!({"name": "Bursar-User", "in": "header", "description": "With a login token: who is asking.", "schema": {"type": "string"}});
    document["components"]["parameters"] = shared.chain([("user", user)]).collect();

    let mut schemas = Schemas::default();
    let outcome = &mut document["components"]["schemas"]["Outcome"]["properties"];
    outcome["balances"]["items"] = schemas.row(BalanceChangeRow::TYPE);
    let rows: BTreeMap<_, _> =
        actions::all().filter_map(|action| action.outcome_rows).map(|row| (row.name, row)).collect();
    outcome["rows"]["items"] =
        json!({"type": "object", "anyOf": Vec::from_iter(rows.values().map(|row| schemas.row(row)))});

    let paths = &mut document["paths"];
    paths["/api/v1/centres"]["get"]["responses"]["200"]["content"]["application/json"]["schema"] =
        schemas.rows(CentreRow::TYPE);
    paths["/api/v1/imports"]["post"]["parameters"] = files::upload_fields().iter().map(in_query).collect();
    if let Some(parameters) =
        paths["/api/v1/requests/{request}/attachments"]["post"]["parameters"].as_array_mut()
    {
        parameters.push(in_query(&files::FILE_NAME));
    }
    if let Some(parameters) =
        paths["/api/v1/filesystems/{filesystem}/snapshots"]["post"]["parameters"].as_array_mut()
    {
        parameters.extend(actions::snapshots::OPTIONS.iter().map(in_query));
    }
    paths["/api/v1/centres"]["get"]["parameters"] = PAGING.map(|field| shared_parameter(field.name)).into();
    for (path, schema) in ondemand::schemas() {
        paths[path]["get"]["responses"]["200"]["content"]["application/json"]["schema"] = schema;
    }
    paths["/api/v1/ondemand/balances"]["get"]["parameters"] = json!([in_query(&ondemand::CLUSTER)]);
    for (path, row, parameters) in [
        ("/api/v1/projects/{name}/directory", DirectoryPersonRow::TYPE, vec![in_query(&ldap::SEARCH)]),
        (
            "/api/v1/directory/dry-run",
            SyncStepRow::TYPE,
            PAGING.map(|field| shared_parameter(field.name)).into(),
        ),
    ] {
        let call = &mut paths[path]["get"];
        call["responses"]["200"]["content"]["application/json"]["schema"] = schemas.rows(row);
        call["parameters"] =
            call["parameters"].as_array().into_iter().flatten().cloned().chain(parameters).collect();
    }
    paths["/api/v1/centres"]["post"]["requestBody"] = body(&NEW_CENTRE, false);
    for listing in listings::all() {
        let own = listing.filters.iter().map(in_query);
        let parameters = own.chain(
            PAGING
                .iter()
                .map(|field| field.name)
                .chain(listing.is_for_login_nodes().then_some("user"))
                .map(shared_parameter),
        );
        let rows = schemas.rows(listing.row_type());
        let answer = "A page of rows. X-Total-Count has the number of all, and Link the next page";
        add(paths, "get", listing.path, listing.summary, parameters.collect(), answer, rows);
    }
    actions::all().for_each(|action| add_action(paths, &mut schemas, action));
    for (path, methods) in paths.as_object_mut().into_iter().flatten() {
        for (method, operation) in methods.as_object_mut().into_iter().flatten() {
            let words = path
                .trim_start_matches("/api/v1")
                .split(|c: char| !c.is_ascii_alphabetic())
                .filter(|word| !word.is_empty());
            operation["operationId"] =
                [method.as_str()].into_iter().chain(words).collect::<Vec<_>>().join("_").into();
            operation["responses"]["default"] = json!({"$ref": "#/components/responses/Failure"});
        }
    }
    schemas.0.into_iter().for_each(|(name, schema)| document["components"]["schemas"][name] = schema);
    document
}

fn add_action(paths: &mut Value, schemas: &mut Schemas, action: &Action) {
    let (verb, path) = action.endpoint;
    let method = match verb {
        Verb::Post => "post",
        Verb::Put => "put",
        Verb::Patch => "patch",
        Verb::Delete => "delete",
    };
    let key = json!({"name": KEY_HEADER, "in": "header", "required": action.confirmation == Confirmation::PreviewAndKey, "schema": {"type": "string"}});
    let mut parameters = vec![shared_parameter(DRY_RUN.name), key];
    parameters.extend(action.fields.iter().filter(|_| verb == Verb::Delete).map(in_query));
    let operation = add(
        paths,
        method,
        path,
        action.title,
        parameters,
        "The change is saved",
        json!({"$ref": "#/components/schemas/Outcome"}),
    );
    if !action.about.is_empty() {
        operation["description"] = action.about.into();
    }
    if !action.fields.is_empty() && verb != Verb::Delete {
        operation["requestBody"] = body(action.fields, verb == Verb::Patch);
    }
    if let Some(Subject { listing, .. }) = action.subject.filter(|_| is_readable(action)) {
        add(
            paths,
            "get",
            path,
            &format!("One of: {}", listing.summary),
            Vec::new(),
            "Its row",
            schemas.row(listing.row_type()),
        );
    }
}

fn add<'a>(
    paths: &'a mut Value,
    method: &str,
    path: &str,
    summary: &str,
    parameters: Vec<Value>,
    answer: &str,
    schema: Value,
) -> &'a mut Value {
    let in_path = placeholders(path)
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
    let operation = &mut paths[format!("/api/v1{path}")][method];
    *operation = json!({
        "tags": [path.split('/').nth(1)],
        "summary": summary,
        "parameters": in_path.chain(parameters).collect::<Value>(),
        "responses": {"200": {"description": answer, "content": {"application/json": {"schema": schema}}}},
    });
    operation
}

fn shared_parameter(name: &str) -> Value {
    json!({"$ref": format!("#/components/parameters/{name}")})
}

fn in_query(field: &Field) -> Value {
    json!({"name": field.name, "in": "query", "required": field.is_required, "schema": schema(field, false)})
}

fn body(fields: &[Field], is_edit: bool) -> Value {
    let required: Vec<&str> =
        fields.iter().filter(|field| field.is_required && !is_edit).map(|field| field.name).collect();
    let properties: Value =
        fields.iter().map(|field| (field.name, schema(field, !field.is_required))).collect();
    let object = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    json!({"required": true, "content": {"application/json": {"schema": object}}})
}

fn schema(field: &Field, may_be_null: bool) -> Value {
    let mut schema = match field.control {
        Control::Amount | Control::Size | Control::Number => json!({"type": ["number", "string"]}),
        Control::Integer(least, most) => json!({"type": ["integer"], "minimum": least, "maximum": most}),
        Control::Flag => json!({"type": ["boolean"]}),
        Control::Day => json!({"type": ["string"], "format": "date"}),
        Control::Email => json!({"type": ["string"], "format": "email"}),
        Control::Secret => json!({"type": ["string"], "writeOnly": true}),
        Control::Image => json!({"type": "string", "contentEncoding": "base64"}),
        Control::Lines
        | Control::Sheet
        | Control::Factors
        | Control::CustomValues
        | Control::OtherAmounts => {
            json!({"type": ["string", "array"], "items": {"type": "string"}})
        }
        Control::OneOf(choices) => {
            json!({"type": ["string"], "enum": choices.iter().map(|(value, _)| *value).collect::<Value>()})
        }
        Control::Text
        | Control::Prose
        | Control::Moment
        | Control::TimeLimit
        | Control::Space
        | Control::Name
        | Control::Slug
        | Control::Line
        | Control::Zone
        | Control::Lookup(_) => {
            json!({"type": ["string"]})
        }
    };
    if let Some(types) =
        schema["type"].as_array_mut().filter(|_| may_be_null && !matches!(field.control, Control::OneOf(_)))
    {
        types.push("null".into());
    }
    schema["description"] = format!("{}. {}", field.label, field.hint).trim_end().into();
    schema
}
