//! What each release stored and offered is kept in `tests/releases`, and must still open and be offered.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bursar_bank::Throwaway;
use bursar_bank::upkeep::backups;
use clap::CommandFactory;
use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use serde_json::{Map, Value, json};

use crate::site::{Site, at, public_url};
use crate::upgrades::released_database;

const NOW: &str = "2026-11-18T12:00";
const ROWS_KEPT: usize = 3;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/releases")
}

fn releases() -> Vec<PathBuf> {
    let all: Vec<_> = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!all.is_empty());
    all
}

fn kept(release: &Path, name: &str) -> Value {
    serde_json::from_slice(&fs::read(release.join(name)).unwrap()).unwrap()
}

/// Says where `new` no longer has what `old` had. It may have more, and other prose.
fn breaks(place: &str, old: &Value, new: &Value) -> Vec<String> {
    let (key, broken) = (place.rsplit(' ').next().unwrap(), || vec![format!("{place}: was {old}, is {new}")]);
    let is_input = !place.contains(" responses ");
    match (old, new) {
        (Value::String(_), _) if ["description", "summary", "title", "version"].contains(&key) => vec![],
        // A named schema may be an input or an answer, so this is checked wherever it is used.
        _ if key == "required" && place.starts_with(" components schemas") => vec![],
        (Value::Array(_), Value::Null) if key == "required" && is_input => vec![],
        (Value::Object(old), Value::Object(new)) => {
            let demands = ["required", "minimum", "maximum", "enum"].into_iter();
            let added = demands.filter(|key| {
                is_input
                    && !old.contains_key(*key)
                    && new.get(*key).is_some_and(|now| now != false && !now.is_object())
            });
            let within = old.iter().flat_map(|(key, old)| {
                breaks(&format!("{place} {key}"), old, new.get(key).unwrap_or(&Value::Null))
            });
            within.chain(added.map(|key| format!("{place}: {key} is new"))).collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let is_among = |one: &Value, others: &[Value]| {
                others.iter().any(|other| breaks(&format!("{place} ."), one, other).is_empty())
            };
            let is_kept = match key {
                "required" if is_input => new.iter().all(|name| old.contains(name)),
                "parameters"
                    if new.iter().any(|now| {
                        now["required"] == true && !old.iter().any(|was| was["name"] == now["name"])
                    }) =>
                {
                    false
                }
                _ => old.iter().all(|was| is_among(was, new)),
            };
            if is_kept { vec![] } else { broken() }
        }
        (Value::Bool(true), Value::Bool(false)) if key == "required" => vec![],
        (Value::Number(old), Value::Number(new)) if key == "minimum" && new.as_f64() <= old.as_f64() => {
            vec![]
        }
        (Value::Number(old), Value::Number(new)) if key == "maximum" && new.as_f64() >= old.as_f64() => {
            vec![]
        }
        _ if old == new => vec![],
        _ => broken(),
    }
}

fn commands(command: &clap::Command) -> Value {
    let parameter = |argument: &clap::Arg| {
        let values: Vec<_> =
            argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        let mut about = json!({
            "name": argument.get_long().unwrap_or(argument.get_id().as_str()),
            "short": argument.get_short(),
            "variable": argument.get_env().map(|name| name.to_string_lossy()),
            "required": argument.is_required_set(),
            "values": values,
        });
        about.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        about
    };
    let below: Map<_, _> =
        command.get_subcommands().map(|each| (each.get_name().to_owned(), commands(each))).collect();
    json!({"parameters": command.get_arguments().map(parameter).collect::<Value>(), "commands": below})
}

async fn openapi() -> Value {
    Site::empty(NOW).await.browser().get("/api/v1/openapi.json").await.json()
}

async fn restored(release: &Path) -> Site {
    let mut site = Site::empty(NOW).await;
    let file = site.scratch.folder.path().join("released.db");
    let mut packed = GzDecoder::new(File::open(release.join("demo.db.gz")).unwrap());
    std::io::copy(&mut packed, &mut File::create(&file).unwrap()).unwrap();
    let (_, verdict) = backups::restore(&site.bank, None, &file).await.unwrap().remove(0);
    assert_eq!(verdict.differences, [""; 0]);
    site.slug = "demo";
    site
}

/// Asks for each of the release's listings, as the admin of its database.
async fn answers(release: &Path, site: &Site) -> Value {
    let (mut admin, mut answers) = (site.client_of("olu").await, Map::new());
    for path in kept(release, "openapi.json")["paths"].as_object().unwrap().keys() {
        let path = [
            ("projects/{name}", "projects/optics"),
            ("departments/{name}", "departments/physics"),
            ("committees/{name}", "committees/allocations"),
            ("{cluster}", "aurora"),
            ("{request}", "3"),
            ("{invoice}", "2"),
        ]
        .iter()
        .fold(path.clone(), |path, (pattern, example)| path.replace(pattern, example));
        if path.contains('{') {
            continue;
        }
        let reply = admin.get(&path).await;
        if let (200, Ok(Value::Array(mut rows))) = (reply.status, serde_json::from_str(&reply.body)) {
            let mut count = reply.header("x-total-count").to_owned();
            // Active alerts are not stored, and a later release may have more kinds of them.
            if path == "/api/v1/alerts" {
                rows.retain(|row| row["kind"] != "unused");
                count = rows.len().to_string();
            }
            // These have the random token that is asking.
            let most = if path.ends_with("/tokens") || path.ends_with("/audit") { 0 } else { ROWS_KEPT };
            let first: Map<_, _> = (0..most).map(|index| index.to_string()).zip(rows).collect();
            answers.insert(path, json!({"count": count, "rows": first}));
        }
    }
    answers.into()
}

async fn assert_whole(release: &Path, site: &Site) {
    let mut old = kept(release, "answers.json");
    // Why a job waits is not stored. It is a sentence for people, which a later release may word better.
    let rows = old
        .as_object_mut()
        .unwrap()
        .values_mut()
        .flat_map(|answer| answer["rows"].as_object_mut().unwrap().values_mut());
    rows.for_each(|row| drop(row.as_object_mut().unwrap().remove("why")));
    // Nor is a forecast stored.
    let alerts = old["/api/v1/alerts"]["rows"].as_object_mut().unwrap().values_mut();
    alerts.for_each(|row| drop(row.as_object_mut().unwrap().remove("day")));
    assert!(old.as_object().unwrap().len() > 50);
    assert_eq!(breaks("", &old, &answers(release, site).await), [""; 0], "{release:?}");
}

#[tokio::test]
async fn the_backup_of_each_release_is_restored_whole() {
    for release in releases() {
        assert_whole(&release, &restored(&release).await).await;
    }
}

#[tokio::test]
async fn the_database_of_each_release_is_upgraded_in_place_whole() {
    for release in releases() {
        let site = Site::on(released_database(&release).await, "demo", NOW).await;
        // The kept answers count the entry that a restore adds to the audit trail, so this adds one too.
        site.link("olu").await;
        assert_whole(&release, &site).await;
        site.assert_verifies().await;
    }
}

/// Puts each named schema in the places that refer to it, as giving a schema a name breaks no program.
fn without_references(document: &Value) -> Value {
    fn expand(document: &Value, part: &Value) -> Value {
        match (part, part["$ref"].as_str().filter(|path| path.starts_with("#/components/schemas/"))) {
            (_, Some(path)) => expand(document, document.pointer(&path[1..]).unwrap()),
            (Value::Object(members), _) => {
                members.iter().map(|(key, member)| (key, expand(document, member))).collect()
            }
            (Value::Array(items), _) => items.iter().map(|item| expand(document, item)).collect(),
            _ => part.clone(),
        }
    }
    expand(document, document)
}

#[tokio::test]
async fn the_calls_commands_and_flags_of_each_release_are_still_there() {
    let (calls, commands) = (openapi().await, commands(&bursar::cli::Cli::command()));
    for release in releases() {
        assert_eq!(
            breaks("", &without_references(&kept(&release, "openapi.json")), &without_references(&calls)),
            [""; 0],
            "{release:?}"
        );
        assert_eq!(breaks("", &kept(&release, "commands.json"), &commands), [""; 0], "{release:?}");
    }
}

#[test]
fn only_what_would_stop_a_program_counts_as_a_break() {
    let old = json!({"summary": "Hold", "required": ["a"], "properties": {"a": {"enum": [1, 2], "maximum": 5}},
        "parameters": [{"name": "p", "required": false}]});
    for (pointer, value, is_break) in [
        ("/summary", json!("Hold funds"), false),
        ("/required", json!([]), false),
        ("/required", json!(["a", "b"]), true),
        ("/properties", json!({"b": {}}), true),
        ("/properties/a/enum", json!([3, 2, 1]), false),
        ("/properties/a/enum", json!([1]), true),
        ("/properties/a/maximum", json!(6), false),
        ("/properties/a/maximum", json!(4), true),
        ("/properties/a", json!({"enum": [1, 2], "maximum": 5, "minimum": 2}), true),
        ("/parameters/0/required", json!(true), true),
        ("/parameters", json!([{"name": "q", "required": false}, {"name": "p", "required": false}]), false),
        ("/parameters", json!([{"name": "q", "required": true}, {"name": "p", "required": false}]), true),
    ] {
        let mut new = old.clone();
        *new.pointer_mut(pointer).unwrap() = value;
        assert_eq!(!breaks("", &old, &new).is_empty(), is_break, "{new}");
    }
}

#[tokio::test]
#[ignore = "it writes the fixtures of a new release"]
async fn keep_this_release() {
    let release = folder().join(env!("CARGO_PKG_VERSION"));
    assert!(!release.exists(), "a release's fixtures are never made again");
    fs::create_dir_all(&release).unwrap();
    let (demo, scratch) = (Throwaway::new(Arc::new(|| at(NOW))).await.unwrap(), tempfile::tempdir().unwrap());
    bursar::demo::build(&demo, public_url()).await.unwrap();
    let backup = scratch.path().join("demo.db");
    backups::back_up(demo.bank(), None, &backup).await.unwrap();
    let mut packed = GzEncoder::new(File::open(backup).unwrap(), Compression::best());
    std::io::copy(&mut packed, &mut File::create(release.join("demo.db.gz")).unwrap()).unwrap();
    let keep = |name: &str, content: Value| fs::write(release.join(name), format!("{content}\n")).unwrap();
    keep("openapi.json", openapi().await);
    keep("commands.json", commands(&bursar::cli::Cli::command()));
    keep("answers.json", answers(&release, &restored(&release).await).await);
}
