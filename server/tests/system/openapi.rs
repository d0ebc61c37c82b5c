//! The schemas in the OpenAPI document, against what the API really answers.

use std::collections::{BTreeMap, BTreeSet};

use boon::{Compiler, Schemas};
use serde_json::{Value, json};

use crate::admission::{end, start, with};
use crate::site::Site;
use crate::upgrades::first_release;

/// Why an answer does not fit its operation's schema, if it does not. An undeclared key counts too.
fn misfit(document: &Value, operation: &Value, answer: &Value) -> Option<String> {
    let mut schema = operation["responses"]["200"]["content"]["application/json"]["schema"].clone();
    let row = if answer.is_array() { &mut schema["items"] } else { &mut schema };
    row["unevaluatedProperties"] = false.into();
    schema["components"] = document["components"].clone();
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    compiler.enable_format_assertions();
    compiler.add_resource("urn:answer", schema).unwrap();
    let index = compiler.compile("urn:answer", &mut schemas).unwrap();
    schemas.validate(answer, index).err().map(|error| format!("{error:#}"))
}

/// The calls to make for a path, with the demo's names in it.
fn calls_for(path: &str) -> Vec<String> {
    let names: &[&str] = match path.split('/').nth(3).unwrap() {
        "departments" => &["physics"],
        "committees" => &["allocations"],
        _ => &["optics", "climate", "genomes", "folding", "phys410", "physics"],
    };
    let values: [(&str, &[&str]); 11] = [
        ("{key}", &["free"]),
        ("{name}", names),
        ("{request}", &["1", "3", "4", "8"]),
        ("{invoice}", &["2"]),
        ("{import}", &["1", "2"]),
        ("{cluster}", &["aurora"]),
        ("{filesystem}", &["work"]),
        ("{username}", &["olu", "ada"]),
        ("{quarter}", &["2026-Q3"]),
        ("/usage", &["/usage", "/usage?by=user", "/usage?by=month"]),
        (
            "/stats/series",
            &[
                "/stats/series?by=user&compare=true",
                "/stats/series?interval=week&measure=efficiency",
                "/stats/series?interval=quarter",
                "/stats/series?interval=year",
            ],
        ),
    ];
    let fill = |calls: Vec<String>, (place, values): (&str, &[&str])| match path.contains(place) {
        true => calls.iter().flat_map(|call| values.iter().map(|value| call.replace(place, value))).collect(),
        false => calls,
    };
    if path == "/api/v1/workload" {
        let figures = " occupancy hours weekdays weeks active-users durations durations-cdf cores cores-cdf \
            core-hours core-hours-cdf waits waits-cdf waits-by-month waits-by-queue accuracy \
            accuracy-by-core-hours accuracy-by-month waste estimators estimators-by-month efficiency \
            efficiency-by-month idle-jobs";
        return figures.split(' ').map(|figure| format!("{path}?figure={figure}")).collect();
    }
    let query = match path {
        "/api/v1/statement" => "?account=optics",
        "/api/v1/listed-projects" => "?search=sample",
        "/api/v1/stats" => "?compare=true",
        _ if path.starts_with("/api/v1/annual-report") => "?year=2026",
        _ => "",
    };
    values.into_iter().fold(vec![format!("{path}{query}")], fill)
}

#[tokio::test]
async fn every_listing_answers_with_rows_that_fit_its_schema() {
    let site = Site::on(first_release().await, "demo", "2026-11-18T12:00").await;
    let [mut admin, mut pi, mut applicant] =
        [site.agent_of("olu").await, site.agent_of("ada").await, site.agent_of("nia").await];
    let provider = "providers = [{ name = 'campus', issuer = 'http://127.0.0.1:1', client_id = 'c' }]";
    site.apply_file(format!("{provider}\n[centre]\nslug = 'demo'")).await.unwrap();
    let checks =
        json!({"checks": [{"subject": "GPUs", "result": "fault", "detail": "They are not recorded."}]});
    site.scheduler("aurora").await.call("sync", &checks).await.assert_says(200, &[]);
    let on_gpus = json!({"gpu_types": {"a100": 1}, "gpu_use_percent": 50});
    let job = with(&end(&start(1, "2026-11-17", 1), 60), on_gpus);
    site.scheduler("aurora").await.call("jobs/settle", &job).await.assert_says(200, &[]);
    admin.must("PUT accounts/optics/credit-limit", json!({"amount": 5, "from": "2026-11-01"})).await;
    for (call, body) in [
        (
            "PUT recurring",
            json!({"key": "free", "amount": 5, "every": "quarter", "from": "2026-10-01", "projects": "optics"}),
        ),
        (
            "PUT projects/lensing/recurring",
            json!({"key": "free", "amount": "unlimited", "from": "2026-10-01"}),
        ),
        ("PUT prices", json!({"price": 0.01, "money": "USD"})),
        ("PUT projects/optics/fund-codes", json!({"fund_codes": "A-1", "from": "2026-10-01"})),
        ("PATCH billing", json!({"approve_fund_codes": true})),
        ("POST filesystems", json!({"filesystem": "work"})),
        ("PUT filesystems/work/prices", json!({"tb_month": 8, "currency": "USD"})),
        ("PUT filesystems/work/default-quotas", json!({"quota": "1 TB", "from": "2026-10-01"})),
        ("PUT projects/optics/quotas", json!({"filesystem": "work", "quota": "2 TB", "from": "2026-10-01"})),
        ("PUT projects/optics/weekly-limit", json!({"percent": 5})),
        ("PUT projects/optics/weekly-limit/answers", json!({"member": "bo", "answer": "keep"})),
        ("PUT accounts/physics/pull-back-rules", json!({"on": "2026-11-25", "used_under": 100, "loses": 1})),
        ("PATCH outcome-settings", json!({"first_review_due": "2026-12-31"})),
        ("POST custom-fields", json!({"label": "Room"})),
        ("PATCH projects/optics/about", json!({"custom": "Room = 1"})),
    ] {
        admin.must(call, body).await;
    }
    site.apply_file(
        "centre = { slug = 'demo' }
        projects = [{ name = 'optics', members = [{ username = 'pat', through = 2025-01-31 }] }]
        terms_of_use = [{ version = '1', text = 'Be kind.', from = 2027-01-01 }]
        announcements = [{ title = 'Hello', text = 'Hello.', from = 2026-11-01, through = 2026-11-30 }]",
    )
    .await
    .unwrap();
    pi.must("PUT me/join-requests/climate", json!({"reason": "To help"})).await;
    for project in ["optics", "climate", "genomes", "folding"] {
        let paper = json!({"references": "@misc{a, title = {Light}, year = 2026}"});
        admin.must(&format!("POST projects/{project}/references"), paper).await;
        let grant = json!({"title": "Light", "funder": "A trust", "amount": 5, "from": "2026-01-01", "through": "2026-12-31"});
        admin.must(&format!("POST projects/{project}/research-grants"), grant).await;
    }
    let report = "directory,user,used,files,quota\noptics,bo,1 TB,5,1 TB\nlost,bo,1 TB,5,\n";
    crate::storage::send(&mut admin, "work/snapshots?at=now", report).await.assert_says(200, &[]);
    site.tick().await;
    pi.must("PUT projects/optics/fund-codes", json!({"fund_codes": "B-2", "from": "2026-12-01"})).await;
    let request =
        json!({"new_project": "reefs", "department": "physics", "amount": 5, "through": "2026-12-31"});
    let number = crate::requests::submit(&site, "nia", request).await;
    admin.must(&format!("PUT requests/{number}/decision"), json!({"outcome": "award"})).await;
    admin.must(&format!("POST requests/{number}/publish"), json!({})).await;
    pi.must("POST requests/3/comments", json!({"text": "Nearly there"})).await;
    let attach = "/api/v1/requests/8/attachments?name=plan.txt";
    applicant.send("POST", attach, "text/plain", "A plan".to_owned()).await.assert_says(200, &[]);
    let document = admin.get("/api/v1/openapi.json").await.json();
    let (mut misfits, mut without_rows) = (BTreeMap::new(), BTreeSet::new());
    for listing in bursar_app::listings::all() {
        let (path, mut rows) = (format!("/api/v1{}", listing.path), 0);
        for call in calls_for(&path) {
            let reader = match path.split('/').skip(3).collect::<Vec<_>>()[..] {
                ["me", ..] | [.., "comments"] => &mut pi,
                [.., "attachments"] => &mut applicant,
                _ => &mut admin,
            };
            let answer = reader.get(&call).await;
            if answer.status == 200 {
                rows += answer.json().as_array().unwrap().len();
                let misfit = misfit(&document, &document["paths"][&path]["get"], &answer.json());
                misfits.extend(misfit.map(|why| (call, why)));
            }
        }
        without_rows.extend((rows == 0).then_some(listing.path));
    }
    assert_eq!(misfits, BTreeMap::new());
    assert_eq!(
        Vec::from_iter(without_rows),
        [""; 0],
        "the demo has nothing for these, so they are unchecked"
    );
}

#[tokio::test]
async fn an_outcome_fits_its_schema_and_a_wrong_type_does_not() {
    let site = Site::new("2026-07-01").await;
    let mut admin = site.agent_of("root").await;
    let document = admin.get("/api/v1/openapi.json").await.json();
    let operation = &document["paths"]["/api/v1/projects"]["post"];
    let grant = json!({"amount": 100, "from": "2026-07-01", "through": "2026-12-31"});
    let mut granted = admin
        .clone()
        .with_header("idempotency-key", "one")
        .ask("POST", "accounts/optics/grants", &grant)
        .await
        .json();
    let enrolled = admin.ask("POST", "projects/optics/members", &json!({"roster": "cy"})).await.json();
    assert_eq!(
        (&granted["balances"][0]["after"], &enrolled["rows"][0]["username"]),
        (&json!(100.0), &json!("cy"))
    );
    assert_eq!([&granted, &enrolled].map(|answer| misfit(&document, operation, answer)), [None, None]);
    granted["balances"][0]["after"] = "100".into();
    assert!(misfit(&document, operation, &granted).is_some());
}

#[tokio::test]
async fn no_schema_is_left_without_a_type() {
    fn untyped(place: &str, part: &Value) -> Vec<String> {
        let within: Vec<(String, &Value)> = match part {
            Value::Object(members) => {
                members.iter().map(|(key, member)| (format!("{place}/{key}"), member)).collect()
            }
            Value::Array(items) => items.iter().map(|item| (format!("{place}/-"), item)).collect(),
            _ => return Vec::new(),
        };
        let is_bare = *part == json!({}) || *part == json!({"type": "object"});
        let own = is_bare.then(|| place.to_owned());
        own.into_iter().chain(within.iter().flat_map(|(place, part)| untyped(place, part))).collect()
    }
    let document = Site::new("2026-07-01").await.browser().get("/api/v1/openapi.json").await.json();
    assert_eq!(untyped("", &document), [""; 0]);
    let person = &document["components"]["schemas"]["PersonRow"]["properties"];
    assert_eq!(
        (&person["admin"]["type"], &person["email"]["type"]),
        (&json!("boolean"), &json!(["string", "null"]))
    );
}
