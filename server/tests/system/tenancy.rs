use std::collections::BTreeSet;

use bursar_bank::reports::usage::By;
use sea_orm::{ConnectionTrait, DbBackend, Statement};

use crate::admission::start;
use crate::alerts::hasty;
use crate::browser::Browser;
use crate::site::{Site, grant, job};

/// Follows every link from the pages given, but sorts each table only once. Returns all that it read.
pub async fn crawl(browser: &mut Browser, starts: &[&str]) -> String {
    let mut waiting: Vec<String> = starts.iter().map(ToString::to_string).collect();
    let (mut seen, mut text) = (BTreeSet::new(), String::new());
    while let Some(address) = waiting.pop() {
        let kind_of_page =
            address.split(['&', '?']).map(|part| part.split('=').next().unwrap()).collect::<String>();
        let is_download = address.contains("download=");
        if !address.starts_with("/assets")
            && seen.insert(if is_download { address.clone() } else { kind_of_page })
        {
            let page = browser.get(&address).await;
            assert_eq!(page.status, 200, "{address}");
            waiting.extend(
                page.links().into_iter().filter(|_| !address.contains("_sort") && !address.contains("_page")),
            );
            // A spreadsheet is compressed, and holds the time of its making.
            text += if address.contains(".xlsx") { "" } else { &page.body };
        }
    }
    text
}

const API_CALLS: [&str; 7] = [
    "/api/v1/usage",
    "/api/v1/usage?by=user",
    "/api/v1/usage?by=month",
    "/api/v1/balances",
    "/api/v1/alerts",
    "/api/v1/holds",
    "/api/v1/statement?account=optics",
];

async fn clients(site: &Site, user: &str) -> [Browser; 2] {
    [site.browser_of(user).await, site.client_of(user).await]
}

async fn all_that_is_seen_by([browser, client]: &mut [Browser; 2]) -> String {
    let pages = ["/example", "/example/search?q=", "/example/search?q=3", "/example/search?q=cy"];
    let seen = crawl(browser, &pages).await + &crawl(client, &API_CALLS).await;
    // Form keys are random.
    seen.split('<').filter(|part| !part.contains("form_key")).collect::<Vec<_>>().join("<")
}

#[tokio::test]
async fn a_project_that_is_not_yours_answers_as_if_it_did_not_exist() {
    let site = hasty().await;
    site.apply("projects = [{ name = 'secret', listed = false }]").await;
    site.import(&[job(9, "cy", "secret", "2025-04-06", 777)]).await;
    site.tick().await;
    let seen = all_that_is_seen_by(&mut clients(&site, "ada").await).await;
    assert!(
        seen.contains("optics")
            && !seen.replace("class=\"secret\"", "").contains("secret")
            && !seen.contains("877.00")
    );
    let (mut browser, mut client) = (site.browser_of("ada").await, site.client_of("ada").await);
    for tail in [
        "",
        "/quarter",
        "/jobs",
        "/funding",
        "/statement",
        "/transfer",
        "/grant",
        "?download=quarter.csv",
        "?quarter=bad",
    ] {
        let hidden = browser.get(&format!("/example/projects/secret{tail}")).await;
        let absent = browser.get(&format!("/example/projects/absent{tail}")).await;
        assert_eq!((hidden.status, hidden.body), (404, absent.body), "{tail}");
    }
    for path in ["jobs/3", "jobs/3/refund", "jobs/1/refund", "admin/holds"] {
        assert_eq!(browser.get(&format!("/example/{path}")).await.status, 404, "{path}");
    }
    for call in [
        "statement?account=secret",
        "usage?account=secret",
        "balances?account=secret",
        "projects/secret/quarters/2025-Q2",
    ] {
        client.get(&format!("/api/v1/{call}")).await.assert_says(404, &["there is no account"]);
    }
    assert_eq!(
        client.get("/api/v1/balances?user=cy").await.body,
        client.get("/api/v1/balances?user=absent").await.body
    );
}

#[tokio::test]
async fn a_centre_with_the_same_names_changes_nothing_that_anyone_sees() {
    let site = hasty().await;
    site.tick().await;
    let (mut ada, mut root) = (clients(&site, "ada").await, clients(&site, "root").await);
    let before = [all_that_is_seen_by(&mut ada).await, all_that_is_seen_by(&mut root).await];
    let twin = site.twin("twin").await;
    twin.apply(&grant("optics", "optics", 77, "2025-01-01", "2025-12-31")).await;
    twin.apply("[[projects]]\nname = 'secret'\ntitle = 'Of the twin'\npi = 'ada'").await;
    assert_eq!(
        twin.import(&[job(1, "bo", "optics", "2025-04-05", 999), job(3, "zed", "more", "2025-04-05", 5)])
            .await
            .new,
        2
    );
    twin.apply("[[rates]]\ncluster = 'main'\ncurrency = 'USD'\ncore_hour = 1\n[[credit_limits]]\naccount = 'optics'\namount = 9000").await;
    assert_eq!(
        twin.scheduler("main").await.call("jobs/hold", &start(50, "2025-04-11", 7)).await.json()["decision"],
        "run"
    );
    assert_eq!(twin.tick().await.written, 1);
    let after = [all_that_is_seen_by(&mut ada).await, all_that_is_seen_by(&mut root).await].concat();
    assert_eq!(before.concat().split('<').zip(after.split('<')).find(|(one, other)| one != other), None);
    assert_eq!(twin.usage(By::User).await, ["bo,1,3596400,0,999.00", "zed,1,18000,0,5.00"]);
    site.assert_verifies().await;
    twin.assert_verifies().await;
}

#[tokio::test]
async fn credentials_hold_in_their_own_centre_only() {
    let site = hasty().await;
    let twin = site.twin("twin").await;
    let mut browser = site.browser_of("root").await;
    assert_eq!(browser.get("/twin").await.status, 303);
    assert_eq!(browser.post(&site.link("root").await.replace("/example/", "/twin/"), &[]).await.status, 410);
    let mut client = site.client_of("root").await;
    client.headers.entry("authorization").and_modify(|token| *token = token.replace("example.", "twin."));
    assert_eq!(client.get("/api/v1/usage").await.status, 401);
    assert!(!browser.get("/").await.body.contains("/twin"));
    browser.post(&twin.link("bo").await, &[]).await;
    browser.get("/twin").await.assert_says(200, &["Hello, bo"]);
    browser.get("/example").await.assert_says(200, &["Hello, root"]);
}

#[tokio::test]
async fn the_centre_is_in_every_unique_and_foreign_key() {
    let site = Site::new("2025-04-11").await;
    let db = site.scratch.connect().await;
    let keys = match db.get_database_backend() {
        DbBackend::Sqlite => {
            "SELECT t.name, group_concat(c.name) FROM sqlite_schema t, pragma_index_list(t.name) i, pragma_index_info(i.name) c
             WHERE t.type = 'table' AND i.\"unique\" GROUP BY i.name
             UNION ALL SELECT t.name, group_concat(k.\"from\") FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
             GROUP BY t.name, k.id"
        }
        _ => {
            "SELECT tablename::text, indexdef FROM pg_indexes WHERE schemaname = 'public' AND indexdef LIKE '%UNIQUE%'
             UNION ALL SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f'"
        }
    };
    let keys = db.query_all_raw(Statement::from_string(db.get_database_backend(), keys)).await.unwrap();
    let keys: Vec<(String, String)> = keys.iter().map(|row| row.try_get_many_by_index().unwrap()).collect();
    let outside: BTreeSet<&str> =
        keys.iter().filter(|(_, key)| !key.contains("centre_id")).map(|(table, _)| table.as_str()).collect();
    assert!(keys.len() > 40);
    assert_eq!(outside, ["centres", "operator_keys", "seaql_migrations", "sessions"].into());
}
