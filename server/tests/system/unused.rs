//! Funds that are likely to go unused, and giving some back.

use serde_json::json;

use crate::admission::start;
use crate::alerts::{delivered, emails, link_in};
use crate::site::{Site, at, grant, job, new_york};

const NOW: &str = "2025-06-05";

/// Optics has used 22% of 10,000 SU from a budget, in 65% of the time.
async fn slow(at_end: &str) -> Site {
    let site = Site::new(NOW).await;
    let funds = grant("budget", "physics", 50_000, "2025-01-01", "2025-12-31")
        + &grant("g", "optics", 10_000, "2025-04-01", "2025-07-09");
    site.apply(&format!("[[departments]]\nname = 'physics'\n{funds}parent = 'budget'\nat_end = '{at_end}'"))
        .await;
    let day = |index: i64| new_york().iso(at("2025-04-11").plus_seconds(index * 86_400));
    site.import(&Vec::from_iter((0..55).map(|index| job(index, "bo", "optics", &day(index), 40)))).await;
    site
}

#[tokio::test]
async fn the_pi_is_told_once_and_gives_some_back_from_the_email() {
    let site = slow("lapse").await;
    let mut pi = site.browser_of("ada").await;
    pi.get("/example/projects/optics").await.assert_reads(&[
        "Much may go unused",
        "is likely to be unused on 9 July 2025",
        "Give some back",
    ]);
    assert!(
        !site.browser_of("bo").await.get("/example/projects/optics").await.text().contains("Give some back")
    );
    let mails = emails(&site).await;
    assert_eq!(
        Vec::from_iter(mails.iter().map(|mail| &mail.subject)),
        ["Much of the allocation of optics may go unused"]
    );
    let link = link_in(&mails[0], "Give some back");
    // About 6,400 SU would be left after 35 more days of 40 SU.
    assert_eq!(link, "/example/projects/optics/give-back?allocation=g&amount=3%2C200");
    let fields = [("allocation", "g"), ("amount", "3,200"), ("note", "The survey is late")];
    pi.preview(&link, &fields)
        .await
        .assert_reads(&["gives back 3,200 SU to physics", "7,800.00 SU 4,600.00 SU"]);
    pi.confirm(&link, &fields).await.assert_reads(&["You have given back 3,200 SU to physics."]);
    assert_eq!(site.available(None).await, ["optics 4600.00", "physics 43200.00"]);
    assert!(
        site.statement("physics")
            .await
            .iter()
            .any(|line| line.contains("Given back unused: The survey is late"))
    );
    assert_eq!(delivered(&site).await, [""; 0]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn funds_that_roll_over_or_are_planned_for_later_cause_no_alert() {
    assert_eq!(delivered(&slow("roll-over").await).await, [""; 0]);
    let site = slow("return").await;
    site.apply("[[projects]]\nname = 'optics'\nplan = { 2025-04 = 800, 2025-05 = 1200, 2025-06 = 2000 }")
        .await;
    assert_eq!(delivered(&site).await, [""; 0]);
    site.browser_of("ada").await.get("/example/projects/optics").await.assert_reads(&["On pace"]);
}

#[tokio::test]
async fn only_a_leader_gives_back_and_only_what_is_free() {
    let site = slow("lapse").await;
    site.scheduler("main").await.call("jobs/hold", &start(99, NOW, 800)).await;
    let (mut pi, call) = (site.agent_of("ada").await, "POST projects/optics/returns");
    assert!(site.agent_of("bo").await.refusal(call, json!({"amount": 1})).await.starts_with("404"));
    assert!(
        pi.refusal(call, json!({"amount": 7001}))
            .await
            .ends_with("has only 7,000 SU that is not used or reserved")
    );
    assert!(pi.refusal(call, json!({"amount": 0})).await.ends_with("must be above 0"));
    assert!(
        pi.refusal(call, json!({"amount": 1, "allocation": "budget"}))
            .await
            .contains("no current one-time allocation")
    );
    site.apply(&grant("extra", "optics", 500, "2025-06-01", "2025-12-31")).await;
    assert!(pi.refusal(call, json!({"amount": 1})).await.ends_with("choose one"));
    assert_eq!(
        pi.must(call, json!({"amount": 500, "allocation": "extra"})).await,
        ["changed account optics: gives back 500 SU to the centre"]
    );
    pi.must(call, json!({"amount": 7000})).await;
    assert!(pi.refusal(call, json!({"amount": 1})).await.starts_with("409"));
    assert_eq!(site.available(None).await, ["optics 0.00", "physics 47000.00"]);
    site.assert_verifies().await;
}
