//! The annual review, its reminders, and what a committee sees of a project's outcomes.

use bursar_bank::reports::outbox;
use serde_json::json;

use crate::site::{Site, grant};

const PAGE: &str = "/example/projects/optics/annual-review";

async fn site() -> Site {
    let site = Site::new("2025-01-10T12:00").await;
    site.apply(&format!(
        "outcomes = {{ first_review_due = 2025-03-31, review_blocks_requests = true }}
        custom_fields = [{{ name = 'Room', required = true }}, {{ name = 'Risk', required = true, private = true }}]
        projects = [{{ name = 'secret', class = true }}]
        committees = [{{ name = 'panel', chairs = ['cy'] }}]\n{}",
        grant("pool", "panel", 1000, "2025-01-01", "2029-12-31")
    )).await;
    site
}

async fn reminders(site: &Site, now: &str) -> Vec<String> {
    site.set_clock(&format!("{now}T12:00"));
    site.tick().await;
    site.tick().await;
    let mail = outbox::list(&site.read().await).await.unwrap().rows;
    mail.into_iter().map(|row| row.subject.value).filter(|subject| subject.contains("review")).collect()
}

#[tokio::test]
async fn a_review_is_reminded_of_and_is_due_again_each_year() {
    let site = site().await;
    for (now, count) in [
        ("2025-02-28", 0),
        ("2025-03-01", 1),
        ("2025-03-23", 1),
        ("2025-03-24", 2),
        ("2025-03-31", 2),
        ("2025-04-01", 3),
    ] {
        assert_eq!(reminders(&site, now).await.len(), count, "{now}");
    }
    assert_eq!(
        reminders(&site, "2025-04-02").await[..2],
        ["The annual review of optics is overdue", "Please review optics by 31 March 2025"]
    );
    let mut ada = site.browser_of("ada").await;
    ada.get("/example").await.assert_reads(&["The annual review of optics was due on 31 March 2025"]);
    assert_eq!(site.browser_of("bo").await.get(PAGE).await.status, 404);

    let mut typed = vec![
        ("description", "Light"),
        ("field_of_science", "Physics"),
        ("references", "10.1000/a"),
        ("remove_members[]", "bo"),
        ("custom-0-name", "Room"),
        ("custom-0-value", ""),
    ];
    ada.submit(PAGE, &typed).await.assert_says(422, &["Room cannot be left empty", "10.1000/a", "checked"]);
    typed[5].1 = "12";
    ada.confirm(PAGE, &typed).await.assert_reads(&[
        "is complete. You have added 1 publication.",
        "does not look up DOIs",
        "You have removed 1 member.",
    ]);
    assert_eq!(
        site.agent_of("root").await.rows("annual-reviews", "project state deadline reviewed_on").await,
        ["optics up_to_date 2026-03-31 2025-04-02"]
    );
    assert_eq!(reminders(&site, "2026-02-28").await.len(), 3);
    assert_eq!(reminders(&site, "2026-03-01").await.len(), 4);
    // A project that is made shortly before a deadline waits for the next one.
    site.set_clock("2026-03-02T12:00");
    site.apply("projects = [{ name = 'young', pi = 'bo' }]").await;
    assert!(
        site.agent_of("root")
            .await
            .rows("annual-reviews", "project deadline")
            .await
            .contains(&"young 2027-03-31".into())
    );
    site.agent_of("ada").await.must("POST projects/optics/annual-review", json!({})).await;
    assert_eq!(reminders(&site, "2026-04-05").await.len(), 4);
}

#[tokio::test]
async fn an_overdue_review_blocks_requests_if_the_centre_chooses_and_the_committee_sees_outcomes() {
    let site = site().await;
    // The next year's review has opened, and the missed one is still overdue.
    site.set_clock("2026-02-20T12:00");
    let (mut ada, mut root, mut cy) =
        (site.agent_of("ada").await, site.agent_of("root").await, site.agent_of("cy").await);
    let request = |project: &str| json!({"project": project, "to": "panel", "title": "More", "amount": 5, "justification": "Need"});
    ada.must("POST requests", request("optics")).await;
    ada.must("POST requests", request("optics")).await;
    let mut new = request("");
    new["new_project"] = "dodge".into();
    ada.must("POST requests", new).await;
    for number in [1, 3] {
        assert!(
            ada.refusal(&format!("POST requests/{number}/submit"), json!({}))
                .await
                .contains("the annual review of optics was due on 31 March 2025")
        );
    }
    root.must("PATCH outcome-settings", json!({"review_blocks_requests": false})).await;
    ada.must("POST requests/1/submit", json!({})).await;
    root.must("PATCH outcome-settings", json!({"review_blocks_requests": true})).await;
    assert!(
        ada.refusal("POST projects/optics/annual-review", json!({}))
            .await
            .contains("say what the project is about")
    );
    let review = json!({"description": "Light", "field_of_science": "Physics", "custom": "Room = 1", "references": "@misc{a, title={Bent light}, year=2025}"});
    ada.must("POST projects/optics/annual-review", review).await;
    assert_eq!(cy.get("/api/v1/requests/2/publications").await.status, 404);
    ada.must("POST requests/2/submit", json!({})).await;

    assert_eq!(cy.get("/api/v1/projects/optics/publications").await.status, 404);
    let mut chair = site.browser_of("cy").await;
    chair.get("/example/requests/2").await.assert_reads(&[
        "Bent light",
        "Light",
        "The project lists no research grant",
    ]);
    chair.get("/example/committees/panel/packet").await.assert_says(200, &["Bent light"]);
}
