//! The terms of use, and announcements.

use serde_json::json;

use crate::admission::{start, with};
use crate::alerts::{delivered, emails};
use crate::last_days::{assert_exports, check};
use crate::site::{Site, grant, job};

const NOW: &str = "2025-04-11T12:00";

async fn funded() -> Site {
    let site = Site::new(NOW).await;
    site.apply(&grant("g", "optics", 9_000, "2025-04-01", "2025-06-30")).await;
    site
}

#[tokio::test]
async fn jobs_wait_until_their_user_has_accepted_the_version_that_is_needed() {
    let site = funded().await;
    let (mut admin, mut bo, mut scheduler) =
        (site.agent_of("root").await, site.browser_of("bo").await, site.scheduler("main").await);
    bo.get("/example/terms-of-use").await.assert_says(404, &[]);
    let first = [("version", "1"), ("text", "Be <kind>."), ("from", "2025-04-11")];
    let mut browser = site.browser_of("root").await;
    browser
        .preview("/example/admin/terms-of-use/new", &first)
        .await
        .assert_reads(&["At once, the jobs of 3 members will wait"]);
    browser.confirm("/example/admin/terms-of-use/new", &first).await;
    let answer = check(&site, "bo").await;
    assert_eq!((&answer["decision"], &answer["warning"]), (&json!("run"), &json!(true)));
    assert!(
        answer["reason"]
            .as_str()
            .unwrap()
            .ends_with("They are at https://bursar.example.edu/example/terms-of-use")
    );
    let mut hold = async |id| {
        scheduler.call("jobs/hold", &with(&start(id, NOW, 1), json!({"user": "bo"}))).await.json()["decision"]
            .clone()
    };
    assert_eq!(hold(1).await, "defer");
    assert_eq!((delivered(&site).await.len(), delivered(&site).await.len()), (3, 0));
    bo.get("/example/projects/optics")
        .await
        .assert_reads(&["Your jobs wait until you have accepted the centre's terms of use, version 1."]);
    assert!(!browser.get("/example").await.text().contains("terms of use"));
    bo.get("/example/terms-of-use").await.assert_says(200, &["Be &lt;kind&gt;."]);
    assert!(
        !bo.confirm("/example/terms-of-use", &[("version", "1")]).await.text().contains("Your jobs wait")
    );
    assert_eq!(hold(1).await, "run");
    assert!(
        admin
            .refusal("PATCH terms-of-use/1", json!({"text": "Other"}))
            .await
            .contains("publish the new text as a new version")
    );

    admin
        .must("POST terms-of-use", json!({"version": "2", "text": "Be kinder.", "from": "2025-04-13"}))
        .await;
    bo.get("/example").await.assert_reads(&["From 13 April 2025, your jobs will wait"]);
    bo.post("/example/terms-of-use", &[("version", "1")])
        .await
        .assert_says(422, &["have changed since you opened them", "Be kinder."]);
    site.agent_of("ada").await.must("POST me/terms-of-use", json!({"version": "2"})).await;
    assert_eq!((hold(2).await, &check(&site, "ada").await["awaits_terms"]), (json!("run"), &json!(false)));
    site.set_clock("2025-04-13");
    assert_eq!(hold(3).await, "defer");
    assert_eq!(admin.rows("terms-of-use", "version accepted waiting").await, ["2 1 2", "1 1 1"]);
    assert_exports(&site).await;
    admin.must("PATCH terms-of-use/2", json!({"withdrawn": true})).await;
    assert_eq!(hold(3).await, "run");
    assert_exports(&site).await;
}

#[tokio::test]
async fn a_merged_person_keeps_what_either_has_accepted() {
    let site = funded().await;
    site.apply("terms_of_use = [{ version = '1', text = 'Be kind.' }]").await;
    site.tick().await;
    site.agent_of("cy").await.must("POST me/terms-of-use", json!({"version": "1"})).await;
    site.agent_of("root").await.must("POST people/cy/merge", json!({"into": "bo"})).await;
    assert_eq!(check(&site, "bo").await["awaits_terms"], false);
}

#[tokio::test]
async fn an_announcement_reaches_only_its_readers_once_and_on_its_days() {
    let site = funded().await;
    site.apply("clusters = [{ name = 'other' }]").await;
    site.import(&[job(1, "bo", "optics", "2025-04-02", 1), job(2, "cy", "secret", "2024-04-02", 1)]).await;
    let mut admin = site.agent_of("root").await;
    let days = json!({"text": "Line one\nLine <two>", "from": "2025-04-12", "through": "2025-04-12"});
    for more in [
        json!({"title": "All", "email": false}),
        json!({"title": "Leaders", "audience": "pis"}),
        json!({"title": "Users", "cluster": "main"}),
        json!({"title": "Nobody", "cluster": "other"}),
    ] {
        admin.must("POST announcements", with(&days, more)).await;
    }
    let seen = async |username: &str| {
        let text = site.browser_of(username).await.get("/example/me").await.text();
        Vec::from_iter(
            ["All", "Leaders", "Users", "Nobody"]
                .into_iter()
                .filter(|title| text.contains(&format!("{title} Line one Line &lt;two&gt;"))),
        )
    };
    assert_eq!((delivered(&site).await.len(), seen("ada").await.len()), (0, 0));
    assert_exports(&site).await;
    site.set_clock("2025-04-12T00:01");
    let mails = emails(&site).await;
    let subjects = Vec::from_iter(mails.iter().map(|mail| format!("{} {}", mail.address, mail.subject)));
    assert_eq!(subjects, ["ada@example.edu Leaders", "cy@example.edu Leaders", "bo@example.edu Users"]);
    assert!(mails[0].body.contains("Line one\nLine <two>") && mails[0].html.contains("&lt;two&gt;"));
    assert_eq!(
        [seen("ada").await, seen("bo").await, seen("root").await],
        [vec!["All", "Leaders"], vec!["All", "Users"], vec!["All"]]
    );
    assert!(!site.browser().get("/example/sign-in").await.body.contains("Line one"));
    assert!(!assert_exports(&site).await.contains("email = true"));
    admin
        .must("PUT announcements/2", with(&days, json!({"title": "Leaders", "through": "2025-04-13"})))
        .await;
    site.set_clock("2025-04-13");
    assert_eq!((delivered(&site).await.len(), seen("ada").await), (0, vec!["Leaders"]));
}

#[tokio::test]
async fn removing_an_announcement_withdraws_its_waiting_emails() {
    let site = funded().await;
    let (mut admin, news) = (
        site.agent_of("root").await,
        json!({"title": "Oops", "text": "t", "from": "2025-04-11", "through": "2025-04-12"}),
    );
    for (more, cause) in [
        (json!({"through": "2025-04-10", "from": "2025-04-01"}), "has passed"),
        (json!({"from": "2025-04-13"}), "400 through"),
        (json!({"title": "a\nBcc: x@example.edu"}), "line break"),
        (json!({"audience": "pis", "cluster": "main"}), "400 cluster"),
    ] {
        let refusal = admin.refusal("POST announcements", with(&news, more)).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    admin.must("POST announcements", news.clone()).await;
    assert!(admin.refusal("POST announcements", news).await.contains("already"));
    assert_eq!(site.tick().await.waiting, 3);
    admin.must("DELETE announcements/1", json!({})).await;
    assert_eq!(delivered(&site).await, [""; 0]);
}

#[tokio::test]
async fn an_older_file_sends_no_announcement_again() {
    let site = funded().await;
    let file = "announcements = [{ title = 'Down', text = 't', from = 2025-04-12, through = 2025-04-20 }]";
    site.apply(file).await;
    site.apply(&file.replace("Down", "DOWN")).await;
    site.set_clock("2025-04-12T09:00");
    assert_eq!(delivered(&site).await.len(), 3);
    site.agent_of("root").await.must("DELETE announcements/1", json!({})).await;
    site.apply(file).await;
    assert_eq!(delivered(&site).await, [""; 0]);
}

#[tokio::test]
async fn terms_that_were_accepted_from_a_wrong_address_do_not_count() {
    let site = funded().await;
    site.apply("terms_of_use = [{ version = 'one', text = 't' }]").await;
    let mut ada = site.agent_of("ada").await;
    ada.must("POST projects/optics/members", json!({"roster": "di, wrong@example.edu"})).await;
    site.browser_of("di").await.confirm("/example/terms-of-use", &[("version", "one")]).await;
    assert_eq!(check(&site, "di").await["awaits_terms"], false);
    ada.must("POST projects/optics/members", json!({"roster": "di, di@example.edu"})).await;
    assert_eq!(check(&site, "di").await["awaits_terms"], true);
}
