//! Repricing, undoing and applying in steps, and previews that take no lock.

use bursar_bank::reports::usage::By;
use bursar_bank::upkeep::centre_file::{self, CentreFile};
use bursar_bank::upkeep::long_changes;
use bursar_bank::workflows::imports;
use bursar_bank::{Caller, Who};
use sea_orm::{ConnectionTrait, Statement};
use serde_json::{Value, json};

use crate::admission::{end, start, with};
use crate::commands::Shell;
use crate::site::{HEADER, Site, grant, job, new_york};
use crate::upgrades::first_release;

const NOW: &str = "2025-04-11T12:00";

/// 3,000 jobs of `su` each over three months: a third on each project, and a third on an account that is no project.
fn log(su: i64) -> Vec<String> {
    let row = |id: usize| {
        let (user, account) = [("ada", "optics"), ("cy", "secret"), ("dee", "stray")][id % 3];
        job(10_000 + id, user, account, &format!("2025-0{}-{:02}T08:00", 1 + id / 1_000, 1 + id % 28), su)
    };
    (0..3_000).map(row).collect()
}

async fn with_jobs() -> Site {
    let site = Site::new(NOW).await;
    site.apply(
        &["optics", "secret"].map(|name| grant(name, name, 5_000, "2025-01-01", "2025-06-30")).concat(),
    )
    .await;
    site.import(&log(1)).await;
    site
}

/// Takes the write lock between all the commits of some work, as a busy scheduler would. Returns the work's outcome, or
/// drops the work and returns `None` once a long change has taken so many steps.
async fn contending<T>(site: &Site, most_steps: i64, work: impl Future<Output = T>) -> Option<T> {
    let database = site.scratch.connect().await;
    let query = Statement::from_string(
        database.get_database_backend(),
        format!("SELECT 1 FROM long_changes WHERE steps >= {most_steps}"),
    );
    let interrupt = async {
        loop {
            let write = site.write().await;
            if database.query_one_raw(query.clone()).await.unwrap().is_some() {
                break write;
            }
        }
    };
    tokio::select! {
        outcome = Box::pin(work) => Some(outcome),
        _write = Box::pin(interrupt) => None,
    }
}

fn rates(core_hour: i64) -> Value {
    json!({"cluster": "main", "currency": "SU", "core_hour": core_hour})
}

#[tokio::test]
async fn a_long_repricing_is_previewed_without_the_lock_and_comes_out_as_previewed() {
    let site = with_jobs().await;
    let (mut admin, lock) = (site.agent_of("root").await, site.write().await);
    let preview = admin.ask("PUT", "rates", &with(&rates(3), json!({"dry_run": true}))).await.json();
    drop(lock);
    assert!(
        preview["changes"][0]
            .as_str()
            .unwrap()
            .contains("3,000 jobs repriced, the charges change by 6,000.00 SU"),
        "{preview}"
    );
    assert_eq!(site.available(None).await, ["optics 4000.00", "secret 4000.00"]);

    assert_eq!(admin.ask("PUT", "rates", &rates(3)).await.json(), preview);
    assert_eq!(site.available(None).await, ["optics 2000.00", "secret 2000.00"]);
    assert!(
        admin.rows("audit", "details").await[0]
            .contains("3,000 jobs repriced, the charges change by 6,000.00 SU")
    );
    site.assert_verifies().await;
    assert_eq!(admin.must("PUT rates", rates(3)).await, [""; 0]);

    let mut browser = site.browser_of("root").await;
    browser.confirm("/example/admin/rate-card/remove", &[("cluster", "main"), ("currency", "SU")]).await;
    assert_eq!(site.available(None).await, ["optics 4000.00", "secret 4000.00"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_repricing_that_is_cut_off_is_finished_by_a_tick_and_jobs_go_on_meanwhile() {
    let site = with_jobs().await;
    let (mut admin, mut scheduler) = (site.agent_of("root").await, site.scheduler("main").await);
    assert_eq!(contending(&site, 1, admin.must("PUT rates", rates(2))).await, None);
    assert_ne!(site.usage(By::Account).await.concat().matches("2000.00").count(), 3);
    site.assert_verifies().await;
    assert!(admin.refusal("DELETE imports/1", json!({})).await.contains("jobs are still being repriced"));
    assert!(
        admin.refusal("POST people/bo/anonymise", json!({})).await.contains("jobs are still being repriced")
    );
    assert!(admin.refusal("DELETE currencies/SU", json!({})).await.contains("jobs are still being repriced"));
    scheduler.call("jobs/settle", &end(&start(1, "2025-04-11T09:00", 10), 3600)).await.assert_says(200, &[]);
    site.second_server().await.tick().await;
    assert_eq!(site.available(None).await, ["optics 2980.00", "secret 3000.00"]);
    assert_eq!(site.scratch.tamper("DELETE FROM long_changes").await.unwrap(), 0);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_long_undoing_restores_and_removes_as_previewed_even_if_it_is_cut_off() {
    let site = with_jobs().await;
    let (mut admin, usage) = (site.agent_of("root").await, site.usage(By::Account).await);
    let more = (0..1_200).map(|id| job(id, "bo", "elsewhere", "2025-02-03T08:00", 2));
    let second = Vec::from_iter(log(2).into_iter().take(90).chain(more));
    site.import_as(&format!("{HEADER}\n{}", second.join("\n")), new_york(), true).await;
    let preview = admin.ask("DELETE", "imports/2", &json!({"dry_run": true})).await.json();
    assert!(
        preview["changes"][0].as_str().unwrap().contains("1,200 jobs removed, 90 jobs put back"),
        "{preview}"
    );
    assert_eq!(admin.ask("DELETE", "imports/2", &json!({})).await.json(), preview);
    assert_eq!(site.usage(By::Account).await, usage);
    site.assert_verifies().await;

    assert_eq!(contending(&site, 1, admin.must("DELETE imports/1", json!({}))).await, None);
    let upload = admin
        .send("POST", "/api/v1/imports?cluster=main", "text/plain", format!("{HEADER}\n{}", log(1)[0]))
        .await;
    upload.assert_says(409, &["an import is still being undone"]);
    let merge = admin.refusal("POST imported-accounts/stray/fold", json!({"into": "optics"})).await;
    assert!(merge.contains("an import is still being undone"), "{merge}");
    site.tick().await;
    assert_eq!(site.available(None).await, ["optics 5000.00", "secret 5000.00"]);
    assert_eq!(site.usage(By::Account).await, [""; 0]);
    assert_eq!(admin.rows("imported-accounts", "name").await, [""; 0]);
    assert!(admin.refusal("DELETE imports/1", json!({})).await.contains("undone already"));
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_file_that_is_applied_in_steps_or_cut_off_gives_the_centre_that_one_commit_does() {
    const THEN: &str = "2026-11-18T12:00";
    let rule = "[[recurring]]\nkey = 'free'\namount = 5\nevery = 'quarter'\nfrom = 2026-07-01\n";
    let text =
        centre_file::export(&Site::on(first_release().await, "demo", THEN).await.read().await).await.unwrap()
            + rule;
    let (file, mut results) = (CentreFile::parse(text.as_bytes()).unwrap(), Vec::new());
    for most_steps in [None, Some(i64::MAX), Some(3)] {
        let site = Site::on(crate::site::Scratch::new().await, "demo", THEN).await;
        site.apply_file("[centre]\nslug = 'demo'\nname = 'Sample'\ntime_zone = 'UTC'").await.unwrap();
        match most_steps {
            None => drop(site.apply_file(&text).await.unwrap()),
            Some(most) => {
                let outcome = contending(&site, most, long_changes::apply(&site.bank, &file)).await;
                assert_eq!(outcome.map(|outcome| outcome.unwrap()).is_some(), most == i64::MAX);
                site.tick().await;
            }
        }
        site.assert_verifies().await;
        results.push((centre_file::export(&site.read().await).await.unwrap(), site.available(None).await));
    }
    assert_eq!((&results[1], &results[2]), (&results[0], &results[0]));
}

#[tokio::test]
async fn a_long_file_changes_nothing_if_refused_and_may_move_funds_between_parts_that_are_far_apart() {
    let site = with_jobs().await;
    let text = |core_hour: i64, first: i64, last: i64| {
        let part = |key: &str, account: &str, su| {
            grant(key, account, su, "2025-01-01", "2025-06-30") + "parent = 'budget'\n"
        };
        let between = String::from_iter((0..25).map(|number| part(&format!("part-{number}"), "optics", 1)));
        [
            format!(
                "[[rates]]\ncluster = 'main'\ncore_hour = {core_hour}\n[[departments]]\nname = 'physics'\n"
            ),
            ["optics", "secret"]
                .map(|name| format!("[[projects]]\nname = '{name}'\ndepartment = 'physics'\n"))
                .concat(),
            grant("budget", "physics", 125, "2025-01-01", "2025-06-30"),
            part("first", "optics", first) + &between + &part("last", "secret", last),
            "[centre]\nslug = 'example'".into(),
        ]
        .concat()
    };
    site.apply_file(text(0, 10, 90)).await.unwrap();
    let before = site.available(None).await;
    let refused = CentreFile::parse(text(2, 91, 10).as_bytes()).unwrap();
    assert!(long_changes::apply(&site.bank, &refused).await.is_err());
    assert_eq!(site.available(None).await, before);

    let (file, lock) = (CentreFile::parse(text(2, 90, 10).as_bytes()).unwrap(), site.write().await);
    let preview = file.preview(&site.bank).await.unwrap();
    drop(lock);
    assert_eq!(long_changes::apply(&site.bank, &file).await.unwrap().changes.len(), preview.changes.len());
    assert_eq!(site.available(None).await, ["optics 3115.00", "physics 0.00", "secret 3010.00"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn new_parts_may_use_up_a_budget_in_steps_although_the_first_is_overspent() {
    let site = with_jobs().await;
    let part = |number: i64| {
        let account = if number == 0 { "stray" } else { "optics" };
        grant(&format!("part-{number}"), account, 4, "2025-01-01", "2025-06-30") + "parent = 'budget'\n"
    };
    let text = [
        "rates = [{ cluster = 'main', core_hour = 2 }]\ndepartments = [{ name = 'physics' }]\ncentre = { slug = 'example' }\n".into(),
        "projects = [{ name = 'stray', pi = 'ada', department = 'physics' }, { name = 'optics', department = 'physics' }]\n".into(),
        grant("budget", "physics", 100, "2025-01-01", "2025-06-30"),
        (0..25).map(part).collect(),
    ];
    let file = CentreFile::parse(text.concat().as_bytes()).unwrap();
    long_changes::apply(&site.bank, &file).await.unwrap();
    assert_eq!(file.preview(&site.bank).await.unwrap().changes.len(), 0);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_file_that_an_edit_makes_invalid_stops_and_leaves_its_new_people_unconfirmed() {
    let site = with_jobs().await;
    let text = "people = [{ username = 'nia', email = 'nia@example.edu', to_review = true }]
        rates = [{ cluster = 'main', core_hour = 2 }]
        credit_limits = [{ account = 'stray', amount = 5 }]
        centre = { slug = 'example' }";
    let file = CentreFile::parse(text.as_bytes()).unwrap();
    assert!(contending(&site, 2, long_changes::apply(&site.bank, &file)).await.is_none());
    site.scratch
        .tamper("UPDATE accounts SET name = 'gone', name_key = 'gone' WHERE name = 'stray'")
        .await
        .unwrap();
    let refusal = long_changes::resume(&site.bank, "example").await.unwrap_err().to_string();
    assert!(refusal.contains("applied only in part") && refusal.contains("line 3"), "{refusal}");
    assert!(
        centre_file::export(&site.read().await)
            .await
            .unwrap()
            .split("[[people]]")
            .any(|person| person.contains("nia@") && person.contains("to_review = true"))
    );
    assert!(!long_changes::resume(&site.bank, "example").await.unwrap());
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_long_undoing_is_refused_while_another_import_runs_on_its_cluster() {
    let site = with_jobs().await;
    let plan = imports::Request { cluster: Some("main".into()), ..Default::default() };
    let plan = plan.check(&site.read().await).await.unwrap();
    let caller = Caller::new("example", Who::Operator);
    let _running = imports::Load::begin(&site.bank, &caller, plan, "slow", false).await.unwrap();
    let refusal = site.agent_of("root").await.refusal("DELETE imports/1", json!({})).await;
    assert!(refusal.contains("import 2 is still running on that cluster"), "{refusal}");
    assert_eq!(site.available(None).await, ["optics 4000.00", "secret 4000.00"]);
}

#[tokio::test]
async fn statistics_are_exact_during_a_long_change_and_the_doctor_names_it() {
    let site = with_jobs().await;
    let mut admin = site.agent_of("root").await;
    assert_eq!(contending(&site, 1, admin.must("PUT rates", rates(2))).await, None);
    assert_eq!(
        admin.rows("stats?by=account", "group value").await,
        admin.rows("usage", "account charged").await
    );
    assert!(
        Shell(std::sync::Arc::into_inner(site.scratch).unwrap())
            .run("doctor", "")
            .out
            .contains("example: jobs are still being repriced")
    );
}
