//! One request that asks for amounts in several currencies.

use serde_json::json;

use crate::requests::{review, subjects, submit};
use crate::site::{Site, grant};

/// The round also has a pool of 1,000 GPUh.
pub async fn centre() -> Site {
    let site = crate::requests::centre().await;
    let card = "[[rates]]\ncluster = 'main'\ncurrency = 'GPUh'\ngpu_hour = 1\n";
    let round = "currency = 'GPUh'\n[[committees]]\nname = 'panel'\nrounds = [{ name = 'spring', pool = 'pool', \
        other_pools = ['gpus'], opens = 2025-04-01, deadline = 2025-04-20, reviews_due = 2025-04-30 }]";
    site.apply(&[card, &grant("gpus", "panel", 1_000, "2025-01-01", "2025-12-31"), round].concat()).await;
    site
}

async fn funds(site: &Site, account: &str) -> Vec<String> {
    let mut rows =
        site.client_of("root").await.rows(&format!("balances?account={account}"), "currency available").await;
    rows.sort();
    rows
}

#[tokio::test]
async fn it_is_reviewed_once_and_each_amount_comes_from_its_own_pool() {
    let site = centre().await;
    let number = submit(&site, "new", json!({"new_project": "tides", "other_amounts": "1500 gpuh"})).await;
    let mut chair = site.agent_of("chair").await;
    chair.must("POST committees/panel/assignments", json!({"round": "spring", "reviewers_each": 4})).await;
    let page = site.browser_of("rev1").await.get(&format!("/example/requests/{number}")).await.text();
    assert!(page.contains("you recommend in SU") && page.contains("you recommend in GPUh"), "{page}");
    review(&site, &number).await;
    let page = site.browser_of("chair").await.get(&format!("/example/requests/{number}/decide")).await.text();
    assert!(page.contains("Amount in SU") && page.contains("Amount in GPUh"), "{page}");
    let (decide, publish) =
        (format!("PUT requests/{number}/decision"), format!("POST requests/{number}/publish"));
    chair.must(&decide, json!({"outcome": "award", "amount": "30k"})).await;
    let refusal = chair.refusal(&publish, json!({})).await;
    assert!(refusal.contains("500.00 GPUh more than is available"), "{refusal}");
    assert_eq!(site.client_of("new").await.rows("projects", "name").await, [""; 0]);

    chair.must(&decide, json!({"outcome": "award", "amount": "30k", "other_amounts": "800 GPUh"})).await;
    chair.must(&publish, json!({})).await;
    assert!(chair.refusal(&publish, json!({})).await.starts_with("409"));
    assert_eq!(funds(&site, "tides").await, ["GPUh 800.0", "SU 30000.0"]);
    assert_eq!(funds(&site, "panel").await, ["GPUh 200.0", "SU 70000.0"]);
    assert_eq!(subjects(&site, "new").await, ["Received: Tides", "Awarded: Tides"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_small_amount_does_not_let_a_large_one_pass_without_reviews() {
    let site = centre().await;
    let asked =
        json!({"new_project": "tides", "currency": "GPUh", "amount": "10", "other_amounts": "90k SU"});
    let (number, mut chair) = (submit(&site, "new", asked).await, site.agent_of("chair").await);
    chair.must(&format!("PUT requests/{number}/decision"), json!({"outcome": "award"})).await;
    let refusal = chair.refusal(&format!("POST requests/{number}/publish"), json!({})).await;
    assert!(refusal.contains("2 more reviews"), "{refusal}");
}

#[tokio::test]
async fn two_requests_for_one_new_project_fund_it_but_a_stranger_cannot_join_in() {
    let site = centre().await;
    let mut chair = site.agent_of("chair").await;
    site.apply("[[committees]]\nname = 'panel'\nreviews_needed = 0").await;
    let mut numbers = Vec::new();
    for (applicant, currency) in [("new", "SU"), ("new", "GPUh"), ("cy", "SU")] {
        let number =
            submit(&site, applicant, json!({"new_project": "tides", "currency": currency, "amount": "100"}))
                .await;
        chair.must(&format!("PUT requests/{number}/decision"), json!({"outcome": "award"})).await;
        numbers.push(format!("POST requests/{number}/publish"));
    }
    for publish in &numbers[..2] {
        chair.must(publish, json!({})).await;
    }
    assert!(chair.refusal(&numbers[2], json!({})).await.contains("taken"));
    assert_eq!(funds(&site, "tides").await, ["GPUh 100.0", "SU 100.0"]);
}

#[tokio::test]
async fn amounts_that_cannot_be_meant_are_refused() {
    let site = centre().await;
    let mut applicant = site.agent_of("new").await;
    for (amounts, cause) in [
        ("5 SU", "two amounts"),
        ("5 GPUh\n6 gpuh", "two amounts"),
        ("5 EUR", "EUR"),
        ("-5 GPUh", "5"),
        ("500", "like 500 GPUh"),
    ] {
        let request =
            json!({"new_project": "tides", "title": "Tides", "amount": "50k", "other_amounts": amounts});
        let refusal = applicant.refusal("POST requests", request).await;
        assert!(refusal.starts_with("400") && refusal.contains(cause), "{amounts}: {refusal}");
    }
}

#[tokio::test]
async fn a_committee_that_awards_only_in_rounds_needs_a_pool_for_each_currency() {
    let site = centre().await;
    site.apply("[[committees]]\nname = 'panel'\nrolling = false\nrounds = [{ name = 'spring', pool = 'gpus', other_pools = [], \
        opens = 2025-04-01, deadline = 2025-04-20, reviews_due = 2025-04-30 }]").await;
    let request = json!({"new_project": "tides", "title": "Tides", "amount": "50k", "other_amounts": "1 GPUh",
                         "through": "2026-03-31", "justification": "Why not"});
    let mut applicant = site.agent_of("new").await;
    applicant.must("POST requests", request).await;
    let refusal = applicant.refusal("POST requests/1/submit", json!({})).await;
    assert!(refusal.contains("SU with GPUh only in rounds"), "{refusal}");
}
