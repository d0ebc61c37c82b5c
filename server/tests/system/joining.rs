//! Finding a project, asking to join it, and a class's join link.

use serde_json::json;

use crate::alerts::{delivered, emails, link_in};
use crate::last_days::{assert_exports, check, members};
use crate::site::{Site, grant};

const ASK: &str = "PUT me/join-requests/optics";

async fn centre() -> Site {
    let site = Site::new("2025-04-11T12:00").await;
    site.apply(&format!(
        "people = [{{ username = 'di', name = 'Di <b>Sample</b>', email = 'di@example.edu' }}, {{ username = 'bo', personal_account_in = 'physics' }}]
        departments = [{{ name = 'physics' }}]
        projects = [{{ name = 'optics', title = 'Light in Åland' }}, {{ name = 'secret', listed = false }}, {{ name = 'old', pi = 'ada', closed = true }}]
        {}",
        grant("g", "optics", 9_000, "2025-04-01", "2025-06-30")
    ))
    .await;
    site
}

#[tokio::test]
async fn a_search_shows_only_the_name_and_pi_of_listed_projects() {
    let site = centre().await;
    let mut di = site.agent_of("di").await;
    for sought in ["OPT", "sample,+ada"] {
        let found = di.get(&format!("/api/v1/listed-projects?search={sought}")).await.json();
        assert_eq!(found, json!([{"project": "optics", "pi": "Ada Sample", "is_member": false}]), "{sought}");
    }
    for sought in ["light", "secret", "cy", "old", "bo", "physics", "ada@example.edu", "%25%25", ""] {
        assert_eq!(
            di.rows(&format!("listed-projects?search={sought}"), "project").await,
            [""; 0],
            "{sought}"
        );
    }
    for name in ["secret", "old", "bo", "physics", "absent"] {
        let refusal = di.refusal(&format!("PUT me/join-requests/{name}"), json!({"reason": "r"})).await;
        assert_eq!(refusal, format!("404 there is no project \"{name}\" that you can ask to join"));
    }
    assert!(assert_exports(&site).await.contains("listed = false"));
    site.agent_of("cy").await.must("PUT projects/secret/listing", json!({"listed": true})).await;
    assert_eq!(di.rows("listed-projects?search=cy", "project").await, ["secret"]);
}

#[tokio::test]
async fn the_pi_approves_from_the_email_without_signing_in() {
    let site = centre().await;
    let mut di = site.browser_of("di").await;
    di.get("/example").await.assert_reads(&["Join a project"]);
    di.confirm("/example/join-requests/optics/ask", &[("reason", "I work with <Bo>.")])
        .await
        .assert_reads(&["You have asked to join optics.", "Waiting for an answer"]);
    di.get("/example/projects/optics").await.assert_says(404, &[]);
    site.browser_of("ada").await.get("/example").await.assert_reads(&["asks to join optics."]);
    assert_eq!(site.client_of("bo").await.rows("projects/optics/join-requests", "username").await, [""; 0]);
    let mail = emails(&site).await.remove(0);
    assert_eq!((&*mail.address, &*mail.subject), ("ada@example.edu", "Someone asks to join optics"));
    assert!(
        mail.body.contains(
            "(username di, di@example.edu) asks to join optics. Their reason:\n\n> I work with <Bo>."
        ) && !mail.html.contains("<Bo>")
    );

    let (link, mut phone) = (link_in(&mail, "Approve or decline"), site.browser());
    phone.get(&link).await.assert_says(200, &["I work with &lt;Bo&gt;."]);
    phone.get(&format!("{link}0")).await.assert_says(404, &["no longer works"]);
    phone
        .post(&link, &[("answer", "approve"), ("through", "2025-01-01")])
        .await
        .assert_says(422, &["has passed"]);
    assert_eq!(check(&site, "di").await["decision"], "refuse");
    for _ in 0..2 {
        phone
            .post(&link, &[("answer", "approve"), ("through", "2025-06-01"), ("note", "Welcome")])
            .await
            .assert_reads(&["is a member of optics"]);
    }
    phone.post(&link, &[("answer", "decline")]).await.assert_says(422, &["approved already"]);
    assert_eq!(phone.get("/example").await.status, 303);
    assert_eq!(
        (check(&site, "di").await["decision"].as_str(), &*members(&site).await[2]),
        (Some("run"), "di 2025-06-01")
    );
    let [told] = &emails(&site).await[..] else { panic!("one email") };
    assert!(
        told.body.contains("Submit jobs with --account=optics. Your last day is 1 June 2025.\n\n> Welcome"),
        "{}",
        told.body
    );

    site.agent_of("ada").await.must("DELETE projects/optics/members/di", json!({})).await;
    phone.post(&link, &[("answer", "approve")]).await.assert_says(404, &[]);
}

#[tokio::test]
async fn asking_again_is_limited_and_a_link_dies_with_its_readers_role() {
    let site = centre().await;
    site.apply("[[projects]]\nname = 'optics'\nmanagers = ['cy']").await;
    let (mut di, mut ada) = (site.agent_of("di").await, site.agent_of("ada").await);
    di.must(ASK, json!({"reason": "first"})).await;
    let link = link_in(&emails(&site).await[1], "Approve or decline");
    di.must("DELETE me/join-requests/optics", json!({})).await;
    site.browser().post(&link, &[("answer", "approve")]).await.assert_says(422, &["has been withdrawn"]);
    di.must(ASK, json!({"reason": "second"})).await;
    assert_eq!(
        (delivered(&site).await.len(), ada.rows("projects/optics/join-requests", "reason").await),
        (0, vec!["second".to_owned()])
    );
    ada.must("PATCH projects/optics/members/cy", json!({"role": "member"})).await;
    site.browser().get(&link).await.assert_says(404, &[]);

    ada.must("POST projects/optics/join-requests/di/refusal", json!({"note": "Who are you?"})).await;
    assert_eq!(delivered(&site).await, ["di@example.edu: Your request to join optics was declined"]);
    assert!(di.refusal(ASK, json!({"reason": "third"})).await.ends_with("ask again on 19 April 2025"));
    site.set_clock("2025-04-19");
    assert!(di.refusal(ASK, json!({"reason": "x".repeat(1_001)})).await.contains("1,000 characters"));
    di.must(ASK, json!({"reason": "third"})).await;
    site.agent_of("root").await.must("POST accounts/optics/rename", json!({"new_name": "light"})).await;
    ada.must("POST projects/light/members", json!({"roster": "di"})).await;
    assert_eq!(di.rows("me/join-requests", "project state").await, ["light approved"]);
    assert!(di.refusal(ASK, json!({"reason": "r"})).await.contains("a member of light already"));
}

#[tokio::test]
async fn whoever_has_an_address_from_a_pi_cannot_ask_in_that_name() {
    let site = centre().await;
    site.agent_of("cy")
        .await
        .must("POST projects/secret/members", json!({"roster": "ed,cy@example.edu"}))
        .await;
    assert!(
        site.agent_of("ed")
            .await
            .refusal(ASK, json!({"reason": "r"}))
            .await
            .contains("an admin must confirm it")
    );
}

#[tokio::test]
async fn a_class_link_lets_students_in_until_it_is_replaced_or_the_term_ends() {
    let site = centre().await;
    let (mut ada, mut di) = (site.agent_of("ada").await, site.browser_of("di").await);
    assert!(ada.refusal("POST projects/optics/join-link", json!({})).await.contains("is not a class"));
    site.apply("[[projects]]\nname = 'optics'\nclass = true\nterm_ends = 2025-04-13").await;
    let mut links = Vec::new();
    for _ in 0..2 {
        ada.must("POST projects/optics/join-link", json!({})).await;
        links.push(
            ada.rows("projects/optics/joining", "join_link").await[0]
                .replace("https://bursar.example.edu", ""),
        );
    }
    assert!(!assert_exports(&site).await.contains(links[1].rsplit('/').next().unwrap()));
    assert_eq!(site.client_of("bo").await.rows("projects/optics/joining", "join_link").await, ["null"]);
    di.post(&links[0], &[]).await.assert_says(404, &["no longer works"]);
    assert!(site.browser().get(&links[1]).await.header("location").contains("/sign-in?next="));
    di.get(&links[1]).await.assert_reads(&["Join Light in Åland", "until 13 April 2025"]);
    for _ in 0..2 {
        di.confirm(&links[1], &[]).await.assert_reads(&["You are a member of optics."]);
    }
    assert_eq!(members(&site).await, ["ada null", "bo 2025-04-13", "di 2025-04-13"]);
    ada.must("DELETE projects/optics/members/bo", json!({})).await;
    site.browser_of("bo")
        .await
        .post(&links[1], &[])
        .await
        .assert_says(422, &["have been removed from this class"]);
    site.set_clock("2025-04-14");
    di.post(&links[1], &[]).await.assert_says(422, &["term ended on 13 April 2025"]);
    ada.must("PUT projects/optics/term", json!({"term_ends": "2025-08-01"})).await;
    assert_eq!(di.post(&links[1], &[]).await.status, 303);
    ada.must("DELETE projects/optics/join-link", json!({})).await;
    di.get(&links[1]).await.assert_says(404, &[]);
}

#[tokio::test]
async fn anonymising_leaves_no_trace_of_someone_who_asked_and_left() {
    let site = centre().await;
    site.agent_of("di").await.must(ASK, json!({"reason": "r"})).await;
    let mut admin = site.agent_of("root").await;
    admin.must("POST projects/optics/join-requests/di/approval", json!({"through": "2025-04-11"})).await;
    site.set_clock("2025-04-12");
    for call in ["DELETE people/di", "POST people/di/anonymise"] {
        admin
            .must(
                call,
                if call.starts_with("POST") { json!({"username_is_a_word": true}) } else { json!({}) },
            )
            .await;
    }
    let trail = admin.rows("audit?search=optics", "details").await.join("\n");
    assert!(trail.contains("left after") && !trail.contains("\\di\\"), "{trail}");
}

#[tokio::test]
async fn a_waiting_request_goes_with_someone_who_is_merged() {
    let site = centre().await;
    site.agent_of("di").await.must(ASK, json!({"reason": "r"})).await;
    site.agent_of("root").await.must("POST people/di/merge", json!({"into": "cy"})).await;
    assert_eq!(site.client_of("ada").await.rows("projects/optics/join-requests", "username").await, ["cy"]);
}
