//! Every page gives a project the same verdict, and it agrees with admission.

use bursar_bank::workflows::delivery;
use serde_json::json;

use crate::admission::{start, with};
use crate::alerts::hasty;
use crate::site::{Site, grant, job};

const NO_FUNDS: &str = "There are no funds for further jobs";

/// Checks that Home and Overview both show the badge and the sentence, and returns them.
async fn agree(site: &Site, badge: &str, sentence: &str) -> [String; 2] {
    let mut pi = site.browser_of("ada").await;
    let pages = [pi.get("/example").await, pi.get("/example/projects/optics").await];
    pages.map(|page| {
        page.assert_says(200, &[sentence]);
        let card = page.body.split("class=\"card-top\"").nth(1).unwrap().split("</div>").next().unwrap();
        assert!(card.contains(badge), "no {badge:?} in {card}");
        page.body
    })
}

async fn decision(site: &Site, account: &str, su: i64) -> String {
    let body = with(&start(99, &site.bank.now().timestamp().to_string(), su), json!({"account": account}));
    site.scheduler("main").await.call("jobs/check", &body).await.json()["decision"].as_str().unwrap().into()
}

#[tokio::test]
async fn a_pair_counts_what_it_carried_into_the_quarter() {
    let site = Site::new("2025-06-28").await;
    site.apply("[[projects]]\nname = 'optics'\npaid = { cores = 1, from = 2025-01-01 }").await;
    site.import(&[job(1, "ada", "optics", "2025-04-02", 1752)]).await;
    assert_eq!(decision(&site, "optics-hi", 584).await, "run");
    let [_, overview] = agree(&site, "On pace", "584.00 SU is left, until 30 June 2025.").await;
    assert!(overview.contains("Carried over") && !overview.contains(NO_FUNDS));
}

#[tokio::test]
async fn a_condo_or_credit_beside_a_spent_grant_is_still_available() {
    for more in [
        "[[projects]]\nname = 'optics'\ncondo = { set_point = 53000, from = 2025-04-01 }",
        "[[credit_limits]]\naccount = 'optics'\namount = 53000",
    ] {
        let site = Site::new("2025-04-11").await;
        site.apply(&(grant("g", "optics", 100, "2025-04-01", "2025-06-30") + more)).await;
        site.import(&[job(1, "ada", "optics", "2025-04-02", 100)]).await;
        let pages = agree(&site, "Using other funds", "53.00 kSU is still available.").await;
        assert!(!pages[1].contains(NO_FUNDS));
        site.tick().await;
        let mail = crate::alerts::lease(&site, delivery::MailSelection::Due).await.unwrap().body;
        assert!(mail.contains("53.00 kSU is still available.") && !mail.contains(NO_FUNDS), "{mail}");
    }
}

#[tokio::test]
async fn with_nothing_at_all_it_says_so() {
    let site = hasty().await;
    site.import(&[job(9, "ada", "optics", "2025-04-06", 600)]).await;
    let [home, overview] = agree(&site, "Used up", "The funds are used up, with 90 days to go.").await;
    assert!(home.contains("One project has used up an allocation.") && overview.contains(NO_FUNDS));
    assert_eq!(decision(&site, "optics", 1).await, "refuse");
}

#[tokio::test]
async fn funds_that_are_all_held_are_not_on_pace() {
    let site = Site::new("2025-04-11").await;
    site.apply(&grant("g", "optics", 100, "2025-04-01", "2025-06-30")).await;
    site.scheduler("main").await.call("jobs/hold", &start(1, "2025-04-11", 100)).await;
    agree(&site, "No funds available", "No SU is available for new jobs now.").await;
}

#[tokio::test]
async fn a_planned_burst_is_not_called_on_pace() {
    let site = hasty().await;
    site.agent_of("ada")
        .await
        .must("PUT projects/optics/planned-burst", json!({"through": "2025-04-20"}))
        .await;
    let [home, _] = agree(&site, "Alerts paused", "The funds are likely to run out around 27 May").await;
    assert!(home.contains("Heavy use is planned, so some alerts are paused.") && !home.contains("on pace"));
}

#[tokio::test]
async fn a_pair_that_has_passed_its_months_share_has_one_verdict() {
    let site = Site::new("2025-06-20").await;
    site.apply("[[projects]]\nname = 'optics'\npaid = { cores = 1, from = 2025-04-01 }").await;
    site.import(&[job(1, "ada", "optics", "2025-06-02", 600)]).await;
    let [home, _] = agree(
        &site,
        "Spending too fast",
        "For the whole quarter: About 1,100 SU is likely to be unused on 30 June 2025",
    )
    .await;
    assert!(!home.contains("Overspent"));
}

#[tokio::test]
async fn a_share_and_its_condo_are_judged_together() {
    let site = Site::new("2025-04-11T01:00").await;
    site.apply(
        "[[projects]]\nname = 'optics'\nrecharge = { set_point = 100, from = 2025-04-01 }\ncondo = { set_point = 50, from = 2025-04-01 }",
    )
    .await;
    site.import(&[job(1, "ada", "optics", "2025-04-11", 120)]).await;
    agree(&site, "Using other funds", "50.00 SU of 50.00 SU is left on optics-condo.").await;
    site.import(&[job(2, "ada", "optics-condo", "2025-04-11", 60)]).await;
    let [home, _] = agree(&site, "No funds available", "0.00 SU of 100.00 SU is left on optics.").await;
    assert!(!home.contains("on pace"));
}

#[tokio::test]
async fn an_untouched_grant_beside_a_pair_does_not_run_out() {
    let site = Site::new("2025-04-20").await;
    let pair = "[[projects]]\nname = 'optics'\npaid = { cores = 10, from = 2025-04-01 }";
    site.apply(&(grant("g", "optics", 100, "2025-04-01", "2025-12-31") + pair)).await;
    let jobs: Vec<_> =
        (1..20).map(|day| job(day, "ada", "optics", &format!("2025-04-{day:02}"), 100)).collect();
    site.import(&jobs).await;
    agree(&site, "On pace", "The funds are likely to last until 30 June 2025").await;
    assert_eq!(site.tick().await.written, 0);
}
