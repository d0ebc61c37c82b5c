//! Fitting a round to its pool, and overbooking.

use bursar_bank::upkeep::centre_file;
use serde_json::{Value, json};

use crate::requests::{centre, submit};
use crate::site::{Site, grant, job};

const FIT: &str = "POST committees/panel/fit";
const OVERBOOK: &str = "PUT committees/panel/pools/pool/overbooking";

/// Four requests for 50,000 SU each, of a pool of 100,000. The last has no review.
async fn round() -> Site {
    let site = centre().await;
    for (name, review) in
        [("a", Some((3, "50k"))), ("b", Some((5, "60k"))), ("c", Some((4, "40k"))), ("d", None)]
    {
        let number = submit(&site, "new", json!({"new_project": name})).await;
        for (reviewer, (score, amount)) in ["rev1", "rev2"].into_iter().filter_map(|own| Some((own, review?)))
        {
            let opinion = json!({"scores": [score, score], "recommended": amount});
            site.agent_of(reviewer).await.must(&format!("PUT requests/{number}/review"), opinion).await;
        }
    }
    site
}

async fn fit(site: &Site, mut more: Value) -> Vec<String> {
    let mut chair = site.agent_of("chair").await;
    more["round"] = "spring".into();
    chair.must(FIT, more).await;
    let mut rows = chair.rows("requests", "request state awarded").await;
    rows.sort();
    rows
}

#[tokio::test]
async fn awards_are_proposed_by_score_with_a_floor_around_the_drafts_that_are_kept() {
    let site = round().await;
    let fields = [("round", "spring"), ("floor_percent", "50")];
    let preview = site.browser_of("chair").await.preview("/example/committees/panel/fit", &fields).await;
    preview.assert_reads(&["As recommended", "In part", "Undecided: it has no score"]);
    let with_floor = ["1 decided 25000.0", "2 decided 50000.0", "3 decided 25000.0", "4 submitted null"];
    assert_eq!(fit(&site, json!({"floor_percent": 50})).await, with_floor);
    let mut chair = site.agent_of("chair").await;
    assert!(chair.refusal(FIT, json!({"round": "spring"})).await.contains("choose not to keep the drafts"));
    assert_eq!(fit(&site, json!({"floor_percent": 50, "keep_drafts": false})).await, with_floor);
    chair.must("PUT requests/4/decision", json!({"outcome": "award", "amount": 1000})).await;
    let best_first = fit(&site, json!({"keep_drafts": false})).await;
    assert_eq!(
        best_first,
        ["1 decided 9000.0", "2 decided 50000.0", "3 decided 40000.0", "4 decided 1000.0"]
    );
    assert_eq!(fit(&site, json!({"keep_drafts": false, "lowest_score": 3.5})).await[0], "1 decided null");
    assert!(site.agent_of("rev1").await.refusal(FIT, json!({"round": "spring"})).await.starts_with("409"));
    chair.must("POST committees/panel/publish", json!({"round": "spring"})).await;
    assert_eq!(site.balance("panel").await, ["SU,9000,0,9000,0,9000"]);
}

#[tokio::test]
async fn an_overbooked_pool_awards_up_to_its_factor_and_leaves_no_debt() {
    let site = round().await;
    site.apply_file("[centre]\nslug = 'example'\ncarry_debt = true").await.unwrap();
    let old = grant("old-pool", "panel", 1000, "2024-01-01", "2024-12-31")
        + &grant("old", "optics", 1000, "2024-01-01", "2024-12-31");
    site.apply(&(grant("next", "panel", 70_000, "2026-01-01", "2026-12-31") + &old + "parent = 'old-pool'"))
        .await;
    site.import(&[job(1, "bo", "optics", "2024-05-01", 600)]).await;
    let (mut chair, mut pages) = (site.agent_of("chair").await, site.browser_of("chair").await);
    for wrong in [0.9, 3.01, 1.125] {
        assert!(
            chair
                .refusal(OVERBOOK, json!({"overbooking": wrong}))
                .await
                .contains("is not a factor from 1 to 3")
        );
    }
    assert!(
        site.agent_of("rev1").await.refusal(OVERBOOK, json!({"overbooking": 2})).await.starts_with("404")
    );
    let said = ["may come to 1.25 times what it has", "60% was used", "jobs would use 75% of the pool"];
    pages
        .preview("/example/committees/panel/pools/pool/overbook", &[("overbooking", "1.25")])
        .await
        .assert_reads(&said);
    for changes in [1, 0] {
        assert_eq!(chair.must(OVERBOOK, json!({"overbooking": 1.25})).await.len(), changes);
    }
    pages.get("/example/committees/panel/decisions").await.assert_reads(&said);
    assert_eq!(fit(&site, json!({})).await[0], "1 decided 35000.0");
    chair.must("PUT requests/4/decision", json!({"outcome": "award", "amount": 1})).await;
    assert!(
        chair
            .refusal("POST committees/panel/publish", json!({"round": "spring"}))
            .await
            .contains("1.00 SU more than is available")
    );
    chair.must("DELETE requests/4/decision", json!({})).await;
    chair.must("POST committees/panel/publish", json!({"round": "spring"})).await;
    let pools = chair.rows("committees/panel/pools", "key passed_on free overbooking past_use_percent").await;
    assert_eq!(pools[0], "pool 125000.0 0.0 1.25 60.0");
    assert!(chair.refusal(OVERBOOK, json!({"overbooking": 1.2})).await.contains("5,000.00 SU short"));

    site.set_clock("2025-06-01");
    site.agent_of("new").await.must("POST projects/a/returns", json!({"amount": 10_000})).await;
    let (file, copy) =
        (centre_file::export(&site.read().await).await.unwrap(), Site::empty("2025-06-01").await);
    copy.apply_file(&file).await.unwrap();
    assert_eq!(centre_file::export(&copy.read().await).await.unwrap(), file);
    site.set_clock("2026-01-02");
    assert_eq!(site.balance("panel").await, ["SU,70000,0,70000,0,70000"]);
    assert_eq!(
        site.agent_of("chair").await.refusal(OVERBOOK, json!({})).await,
        "409 the pool pool has ended"
    );
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_budget_and_a_pool_from_one_cannot_be_overbooked() {
    let site = centre().await;
    let budget = "[[departments]]\nname = 'physics'\n".to_owned()
        + &grant("budget", "physics", 100, "2025-01-01", "2025-12-31");
    assert!(site.refusal(&(budget.clone() + "overbooking = 2")).await.contains("only a committee's pool"));
    let pool = budget
        + &grant("own", "panel", 100, "2025-01-01", "2025-12-31")
        + "parent = 'budget'\noverbooking = 2";
    assert!(site.refusal(&pool).await.contains("comes from a budget"));
}

#[tokio::test]
async fn what_a_request_asks_is_set_aside_if_the_chair_may_not_decide_it() {
    let site = round().await;
    site.agent_of("chair").await.must("POST requests/4/conflict", json!({})).await;
    let preview =
        site.browser_of("chair").await.preview("/example/committees/panel/fit", &[("round", "spring")]).await;
    preview.assert_reads(&["Another decides it"]);
    assert_eq!(fit(&site, json!({})).await[..3], ["1 decided null", "2 decided 50000.0", "3 decided null"]);
}
