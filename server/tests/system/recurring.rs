//! Recurring, starter and unlimited allocations.

use serde_json::{Value, json};

use crate::admission::{start, with};
use crate::browser::Browser;
use crate::site::{Site, grant, job};

fn free_tier(more: Value) -> Value {
    with(&json!({"key": "free-tier", "amount": 1000, "every": "quarter", "from": "2025-01-01"}), more)
}

async fn centre() -> (Site, Browser) {
    let site = Site::new("2025-04-11").await;
    let mut admin = site.agent_of("root").await;
    admin.must("PUT recurring", free_tier(json!({}))).await;
    (site, admin)
}

async fn amount(admin: &mut Browser, account: &str, at: &str) -> String {
    admin.rows(&format!("balances?account={account}&at={at}"), "amount").await.pop().unwrap_or("0.0".into())
}

#[tokio::test]
async fn one_rule_funds_every_group_from_its_first_job_until_it_is_closed() {
    let (site, mut admin) = centre().await;
    assert_eq!(admin.must("PUT recurring", free_tier(json!({}))).await, [""; 0]);
    admin.must("POST projects", json!({"name": "newcomer", "pi": "ada"})).await;
    site.apply("projects = [{ name = 'course', pi = 'ada', class = true }]").await;
    assert_eq!(site.available(None).await, ["newcomer 1000.00", "optics 1000.00", "secret 1000.00"]);

    assert_eq!(amount(&mut admin, "optics", "2025-03-01").await, "0.0");
    site.import(&[job(1, "bo", "optics", "2025-02-05", 300), job(2, "bo", "optics", "2025-04-05", 40)]).await;
    assert_eq!(amount(&mut admin, "optics", "2025-03-01").await, "700.0");
    assert_eq!(amount(&mut admin, "optics", "2025-04-10").await, "960.0");

    admin.must("POST projects/secret/close", json!({})).await;
    site.set_clock("2026-02-01");
    let mut admin = site.agent_of("root").await;
    assert_eq!(amount(&mut admin, "optics", "2026-01-15").await, "1000.0");
    assert_eq!(amount(&mut admin, "secret", "2025-08-01").await, "0.0");
    admin.must("DELETE imports/1", json!({})).await;
    assert_eq!(amount(&mut admin, "optics", "2025-03-01").await, "0.0");
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_new_amount_holds_from_its_period_and_a_project_can_have_its_own() {
    let (site, mut admin) = centre().await;
    site.import(&[job(1, "bo", "optics", "2025-02-05", 300), job(2, "cy", "secret", "2025-02-05", 1)]).await;
    admin.must("POST recurring/free-tier/changes", json!({"amount": 2000, "from": "2025-05-20"})).await;
    admin
        .must("PUT projects/secret/recurring", json!({"key": "free-tier", "amount": 0, "from": "2025-07-01"}))
        .await;
    admin.must("POST accounts/optics/rename", json!({"new_name": "lasers"})).await;
    site.set_clock("2025-07-02");
    for (account, at, due) in [
        ("lasers", "2025-03-01", "700.0"),
        ("lasers", "2025-04-02", "2000.0"),
        ("lasers", "2025-07-01", "2000.0"),
        ("secret", "2025-06-01", "2000.0"),
        ("secret", "2025-07-01", "0.0"),
    ] {
        assert_eq!(amount(&mut admin, account, at).await, due, "{account} {at}");
    }

    admin.must("DELETE recurring", json!({"key": "free-tier", "from": "2025-05-20"})).await;
    admin.must("PUT projects/secret/recurring", json!({"key": "free-tier", "from": "2025-07-01"})).await;
    assert_eq!(site.available(None).await, ["lasers 1000.00", "secret 1000.00"]);
    admin.must("DELETE recurring", json!({"key": "free-tier", "from": "2025-01-01"})).await;
    assert_eq!(amount(&mut admin, "lasers", "2025-07-01").await, "0.0");
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_starter_allocation_lasts_its_days_and_a_rule_can_be_for_one_department() {
    let site = Site::new("2025-04-11").await;
    site.apply(
        "departments = [{ name = 'science' }, { name = 'physics', parent = 'science' }]
        projects = [{ name = 'optics', department = 'physics' }]
        recurring = [{ key = 'starter', amount = 50, every = 'once', days = 30, from = 2025-01-01 },
            { key = 'faculty', amount = 700, every = 'year', year_starts = 7, from = 2024-07-01, departments = ['science'] }]",
    )
    .await;
    assert_eq!(site.available(None).await, ["optics 750.00", "secret 50.00"]);
    let mut admin = site.agent_of("root").await;
    admin.must("PATCH projects/optics", json!({"department": null})).await;
    site.set_clock("2025-07-02");
    for (at, due) in
        [("2025-05-10T23:00", "750.0"), ("2025-05-11T01:00", "700.0"), ("2025-07-01T01:00", "0.0")]
    {
        assert_eq!(amount(&mut admin, "optics", at).await, due, "{at}");
    }
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_job_waits_for_the_next_period_and_is_warned_of_its_pace() {
    let (site, mut admin) = centre().await;
    site.import(&[job(1, "bo", "optics", "2025-04-05", 900)]).await;
    let mut scheduler = site.scheduler("main").await;
    assert_eq!(scheduler.call("jobs/hold", &start(2, "2025-04-11", 200)).await.json()["decision"], "defer");
    assert!(admin.rows("alerts", "account kind").await.contains(&"optics pace".into()));
    site.set_clock("2025-07-01T00:01");
    assert_eq!(
        scheduler.call("jobs/hold", &start(2, "2025-07-01T00:01", 200)).await.json()["decision"],
        "run"
    );
}

#[tokio::test]
async fn an_unlimited_allocation_admits_any_job_between_its_days() {
    let site = Site::new("2025-04-11").await;
    site.apply(&grant("open", "optics", 7, "2025-04-01", "2025-04-30").replace("= 7", "= 'unlimited'")).await;
    site.import(&[job(1, "bo", "optics", "2025-04-05", 90_000)]).await;
    let (mut scheduler, mut admin) = (site.scheduler("main").await, site.agent_of("root").await);
    assert_eq!(scheduler.call("jobs/hold", &start(2, "2025-04-11", 500_000)).await.json()["decision"], "run");
    assert_eq!(admin.rows("alerts?account=optics", "kind").await, [""; 0]);
    assert_eq!(admin.rows("usage", "account charged").await, ["optics 90000.0"]);
    site.browser_of("ada")
        .await
        .get("/example/projects/optics")
        .await
        .assert_reads(&["Jobs can use any amount of SU until 30 April 2025"]);

    site.set_clock("2025-05-02");
    assert_eq!(scheduler.call("jobs/check", &start(3, "2025-05-02", 1)).await.json()["decision"], "refuse");
    site.apply(&grant("next", "optics", 10, "2025-05-01", "2025-05-31")).await;
    assert_eq!(site.available(None).await, ["optics 10.00"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_bad_rule_names_its_cause() {
    let (_site, mut admin) = centre().await;
    for (more, cause) in [
        (json!({"key": "starter", "every": "once"}), "give the number of days"),
        (json!({"every": "month", "from": "2025-07-01"}), "has other periods"),
        (json!({"projects": "optics, optix"}), "\"optix\""),
        (json!({"through": "2024-12-31"}), "before"),
        (json!({"subsidy": true}), "money"),
    ] {
        let refusal = admin.refusal("PUT recurring", free_tier(more)).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(admin.rows("recurring", "key amount every").await, ["free-tier 1000.0 quarter"]);
}

#[tokio::test]
async fn a_period_that_has_had_a_deposit_is_not_taken_away() {
    let (site, mut admin) = centre().await;
    site.apply(
        "departments = [{ name = 'a' }, { name = 'b' }]\nprojects = [{ name = 'optics', department = 'a' }]",
    )
    .await;
    admin.must("PUT recurring", free_tier(json!({"departments": "a"}))).await;
    admin.must("POST accounts/optics/deposits", json!({"amount": 500, "reason": "A deadline"})).await;
    let refusal =
        admin.refusal("PATCH projects/optics", json!({"department": "b", "moved_on": "2025-03-01"})).await;
    assert!(refusal.contains("Make the change from a later period"), "{refusal}");
    admin.must("PATCH projects/optics", json!({"department": "b"})).await;
    assert_eq!(amount(&mut admin, "optics", "2025-06-01").await, "1500.0");
}

#[tokio::test]
async fn a_rule_that_is_added_again_begins_afresh() {
    let (site, mut admin) = centre().await;
    admin
        .must("PUT projects/secret/recurring", json!({"key": "free-tier", "amount": 0, "from": "2025-01-01"}))
        .await;
    admin.must("DELETE recurring", json!({"key": "free-tier", "from": "2025-01-01"})).await;
    admin.must("PUT recurring", free_tier(json!({}))).await;
    assert_eq!(site.available(None).await, ["optics 1000.00", "secret 1000.00"]);
}

#[tokio::test]
async fn projects_that_a_wrong_clock_has_dated_are_funded_from_the_true_day() {
    let (site, _) = centre().await;
    site.set_clock("2029-04-11");
    site.apply("projects = [{ name = 'newcomer', pi = 'ada' }, { name = 'secret', closed = true }]").await;
    site.set_clock("2025-04-12");
    site.tick().await;
    site.set_clock("2025-07-02");
    assert_eq!(site.available(None).await, ["newcomer 1000.00", "optics 1000.00", "secret 0.00"]);
}

#[tokio::test]
async fn the_last_change_to_a_period_holds_and_the_free_funds_pay_first() {
    let (site, mut admin) = centre().await;
    for (amount, from) in [(2000, "2025-05-20"), (3000, "2025-04-01"), (4000, "2025-06-30")] {
        admin.must("POST recurring/free-tier/changes", json!({"amount": amount, "from": from})).await;
    }
    assert_eq!(admin.rows("recurring", "amount from").await, ["1000.0 2025-01-01", "4000.0 2025-04-01"]);
    site.apply(&grant("award", "optics", 500, "2025-04-01", "2025-06-30")).await;
    site.import(&[job(1, "bo", "optics", "2025-04-05", 4100)]).await;
    assert!(admin.rows("allocations?account=optics", "key left").await.contains(&"award 400.0".into()));
}

#[tokio::test]
async fn a_job_from_a_past_period_is_reserved_against_that_period() {
    let (site, _) = centre().await;
    site.apply(&grant("extra", "optics", 500, "2025-01-01", "2025-12-31")).await;
    let mut scheduler = site.scheduler("main").await;
    // The first is still running, and must leave the second all of the new quarter and the grant.
    for (id, time, su, decision) in
        [(1, "2025-06-30T23:00", 1000, "run"), (2, "2025-07-02", 1500, "run"), (3, "2025-07-02", 1, "defer")]
    {
        site.set_clock(time);
        let answer = scheduler.call("jobs/hold", &start(id, time, su)).await.json();
        assert_eq!(answer["decision"], decision, "{answer}");
    }
}
