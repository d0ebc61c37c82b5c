//! Bursar changes only those of a scheduler's accounts that it made, or that an admin adopted.

use bursar_bank::upkeep::centre_file;
use serde_json::json;

use crate::browser::Browser;
use crate::site::{Site, job};
use crate::upgrades::first_release;

const NOW: &str = "2025-04-11T12:00";

/// The accounts that a scheduler which has these is told to manage.
async fn ordered(scheduler: &mut Browser, present: &[&str]) -> Vec<String> {
    let orders = scheduler.call("sync", &json!({"accounts": present})).await.json();
    orders["accounts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|account| account["name"].as_str().unwrap().to_owned())
        .collect()
}

#[tokio::test]
async fn an_account_of_the_sites_own_waits_to_be_adopted_and_can_be_given_back() {
    let site = Site::new(NOW).await;
    let (mut scheduler, mut admin) = (site.scheduler("main").await, site.agent_of("root").await);
    assert_eq!(ordered(&mut scheduler, &["root", "Secret"]).await, ["optics"]);
    let both = ["root", "secret", "optics"];
    assert_eq!(ordered(&mut scheduler, &both).await, ["optics"]);
    assert_eq!(admin.rows("clusters/main/checks", "subject result").await, ["Accounts to adopt fault"]);
    assert_eq!(
        admin.rows("clusters/main/accounts", "scheduler_account managed").await,
        ["secret false", "optics true"]
    );
    assert!(
        site.agent_of("cy")
            .await
            .refusal("POST clusters/main/accounts/secret/adopt", json!({}))
            .await
            .starts_with("404")
    );

    assert_eq!(admin.must("POST clusters/main/accounts/secret/adopt", json!({})).await.len(), 1);
    assert_eq!(admin.must("POST clusters/main/adopt-accounts", json!({})).await, [""; 0]);
    assert_eq!(ordered(&mut scheduler, &both).await, ["optics", "secret"]);
    let copy = Site::empty(NOW).await;
    copy.apply_file(centre_file::export(&site.read().await).await.unwrap()).await.unwrap();
    assert_eq!(ordered(&mut copy.scheduler("main").await, &both).await, ["optics", "secret"]);

    admin.must("POST clusters/main/accounts/optics/give-back", json!({})).await;
    assert_eq!(admin.must("POST clusters/main/accounts/optics/give-back", json!({})).await, [""; 0]);
    assert!(
        admin.refusal("POST clusters/main/adopt-accounts", json!({})).await.contains("stopped managing it")
    );
    assert_eq!(ordered(&mut scheduler, &both).await, ["secret"]);
    assert_eq!(admin.rows("clusters/main/checks", "subject result").await, ["Accounts given back note"]);
    // Once the site has deleted its own, Bursar may make one.
    assert_eq!(ordered(&mut scheduler, &["root", "secret"]).await, ["optics", "secret"]);
}

#[tokio::test]
async fn a_project_that_is_renamed_takes_over_no_account() {
    let site = Site::new(NOW).await;
    let (mut scheduler, mut admin) = (site.scheduler("main").await, site.agent_of("root").await);
    ordered(&mut scheduler, &["staff"]).await;
    admin.must("POST accounts/optics/rename", json!({"new_name": "staff"})).await;
    assert!(!ordered(&mut scheduler, &["staff", "optics", "secret"]).await.contains(&"staff".into()));
    admin.must("POST accounts/staff/rename", json!({"new_name": "optics"})).await;
    assert!(admin.refusal("POST clusters/main/adopt-accounts", json!({})).await.contains("former name"));
    assert!(
        admin.rows("clusters/main/checks", "detail").await[0].contains("staff (a former name of optics)")
    );
}

#[tokio::test]
async fn the_agents_faults_are_shown_to_admins_until_they_are_mended() {
    let site = Site::new(NOW).await;
    let (mut scheduler, mut admin) = (site.scheduler("main").await, site.client_of("root").await);
    let check = |result| json!({"checks": [{"subject": "GPUs", "result": result, "detail": "<b>\u{1b}"}]});
    scheduler.call("sync", &check("fault")).await;
    scheduler.call("sync", &json!({"jobs": []})).await;
    assert_eq!(admin.rows("clusters/main/checks", "subject result detail").await, ["GPUs fault <b> "]);
    assert_eq!(site.client_of("ada").await.get("/api/v1/clusters/main/checks").await.status, 404);
    scheduler.call("sync", &check("ok")).await;
    assert_eq!(admin.rows("clusters/main/checks", "result").await, ["ok"]);
}

#[tokio::test]
async fn an_account_that_is_not_the_projects_is_detached_once_the_project_is_renamed() {
    let site = Site::new(NOW).await;
    let (mut scheduler, mut admin) = (site.scheduler("main").await, site.agent_of("root").await);
    ordered(&mut scheduler, &["secret"]).await;
    site.import(&[job(1, "cy", "secret", "2025-04-10", 1)]).await;
    let detach = "POST clusters/main/accounts/secret/detach";
    assert!(admin.refusal(detach, json!({})).await.contains("Rename it first"));
    for (name, new_name) in [("secret", "ciphers"), ("optics", "photonics")] {
        admin.must(&format!("POST accounts/{name}/rename"), json!({"new_name": new_name})).await;
    }
    let managed = admin.refusal("POST clusters/main/accounts/optics/detach", json!({})).await;
    assert!(managed.contains("Stop managing it first"), "{managed}");
    assert!(site.agent_of("cy").await.refusal(detach, json!({})).await.starts_with("404"));

    let preview = admin.must(detach, json!({"dry_run": true})).await;
    assert_eq!(admin.rows("clusters/main/checks", "subject").await, ["Accounts to adopt"]);
    assert_eq!(admin.must(detach, json!({})).await, preview);
    assert!(admin.refusal(detach, json!({})).await.starts_with("404"));
    assert_eq!(admin.rows("clusters/main/checks", "subject").await, [""; 0]);
    site.import(&[job(2, "staff", "secret", "2025-04-10", 4)]).await;
    assert_eq!(admin.rows("usage", "account charged").await, ["secret 4.0", "ciphers 1.0"]);
    assert_eq!(ordered(&mut scheduler, &["secret", "optics"]).await, ["ciphers", "photonics"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn an_applicant_cannot_have_the_name_of_one_of_the_schedulers_accounts() {
    let site = crate::requests::centre().await;
    ordered(&mut site.scheduler("main").await, &["staff"]).await;
    let (mut applicant, request) = (
        site.agent_of("new").await,
        json!({"title": "Tides", "amount": 5, "through": "2026-03-31", "justification": "Why not", "new_project": "Staff"}),
    );
    applicant.call("requests", &request).await.assert_says(200, &[]);
    assert!(applicant.refusal("POST requests/1/submit", json!({})).await.contains("the name Staff is taken"));
}

#[tokio::test]
async fn the_accounts_that_were_managed_before_an_upgrade_stay_managed() {
    let site = Site::on(first_release().await, "demo", "2026-11-18T12:00").await;
    for (cluster, stays_managed) in [("aurora", true), ("testbed", false)] {
        let orders = ordered(&mut site.scheduler(cluster).await, &["optics"]).await;
        assert_eq!(orders.contains(&"optics".into()), stays_managed, "{cluster}");
    }
}
