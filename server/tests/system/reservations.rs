//! Advance reservations, from asking to the charge.

use serde_json::{Value, json};

use crate::admission::{end, start, with};
use crate::browser::Browser;
use crate::site::{Site, grant};

const ASK: &str = "POST projects/optics/reservations";

fn wish(changes: Value) -> Value {
    with(
        &json!({"cluster": "main", "cores": 10, "starts_at": "2025-04-15 08:00", "ends_at": "2025-04-15 12:00", "purpose": "A class"}),
        changes,
    )
}

/// With its PI and an admin.
async fn funded() -> (Site, Browser, Browser) {
    let site = Site::new("2025-04-11T12:00").await;
    let clusters = "clusters = [{ name = 'main', cores = 16 }, { name = 'other' }]\npeople = [{ username = 'root', email = 'root@example.edu' }]\n";
    site.apply(&[clusters, &grant("g", "optics", 100, "2025-04-01", "2025-06-30")].concat()).await;
    for cluster in ["main", "other"] {
        site.scheduler(cluster).await.call("sync", &json!({})).await;
    }
    let (pi, admin) = (site.agent_of("ada").await, site.agent_of("root").await);
    (site, pi, admin)
}

async fn report(site: &Site, cluster: &str, problem: Option<&str>) -> Value {
    let body = json!({"jobs": [], "reservations": [{"name": "bursar-1", "problem": problem}]});
    site.scheduler(cluster).await.call("sync", &body).await.json()["reservations"].clone()
}

#[tokio::test]
async fn it_is_held_on_approval_and_charged_once_and_jobs_inside_cost_nothing_more() {
    let (site, mut pi, mut admin) = funded().await;
    assert!(
        pi.must(ASK, wish(json!({"more": "other 15"}))).await.concat().contains("at a price of 100.00 SU")
    );
    assert_eq!((site.tick().await.written, site.available(None).await), (1, vec!["optics 100.00".into()]));
    admin.must("POST reservations/1/approve", json!({})).await;
    assert_eq!(site.available(None).await, ["optics 0.00"]);
    let ordered = json!([{"name": "bursar-1", "kind": "reservation", "starts_at": "2025-04-15T12:00:00Z", "ends_at": "2025-04-15T16:00:00Z", "cores": 10, "queue": null, "accounts": ["optics"]}]);
    assert_eq!(report(&site, "main", None).await, ordered);
    report(&site, "other", None).await;

    site.set_clock("2025-04-15T10:00");
    site.tick().await;
    let (mut scheduler, inside) = (
        site.scheduler("main").await,
        with(&start(1, "2025-04-15T09:00", 10), json!({"reservation": "bursar-1"})),
    );
    assert_eq!(
        scheduler.call("jobs/hold", &start(2, "2025-04-15T09:00", 1)).await.json()["decision"],
        "defer"
    );
    assert_eq!(scheduler.call("jobs/hold", &inside).await.json()["decision"], "run");
    scheduler.call("jobs/settle", &end(&inside, 3600)).await;
    // Naming it does nothing for another project, or after its end.
    scheduler
        .call(
            "jobs/settle",
            &end(&with(&inside, json!({"job_id": 3, "user": "cy", "account": "secret"})), 3600),
        )
        .await;
    scheduler
        .call(
            "jobs/settle",
            &end(&with(&start(4, "2025-04-15T12:00", 1), json!({"reservation": "bursar-1"})), 3600),
        )
        .await;
    site.set_clock("2025-04-16");
    for _ in 0..2 {
        site.tick().await;
    }
    site.import(&[crate::site::job(1, "ada", "optics", "2025-04-15T09:00", 10)]).await;
    assert_eq!(admin.rows("usage", "account runs charged").await, ["optics 4 101.0", "secret 1 10.0"]);
    assert_eq!(
        (pi.rows("reservations", "state").await, admin.rows("holds", "job_id").await),
        (vec!["charged".into()], vec![])
    );
    site.browser_of("bo").await.get("/example/jobs/1").await.assert_says(200, &["ran in reservation 1"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn what_cannot_be_is_refused_with_the_cause() {
    let (site, mut pi, mut admin) = funded().await;
    admin
        .must(
            "POST clusters/main/maintenance",
            json!({"starts_at": "2025-04-20 08:00", "ends_at": "2025-04-20 09:00", "title": "Disks"}),
        )
        .await;
    for _ in 0..2 {
        pi.must(ASK, wish(json!({}))).await;
    }
    admin.must("POST reservations/1/approve", json!({})).await;
    for (changes, cause) in [
        (json!({"cores": 7, "starts_at": "2025-04-15 07:00"}), "main has only 6 cores to reserve"),
        (json!({"cores": 6, "more": "other 10"}), "on other, by 4.00 SU"),
        (
            json!({"cores": 1, "starts_at": "2025-07-01 08:00", "ends_at": "2025-07-01 09:00"}),
            "beyond the funds",
        ),
        (json!({"starts_at": "2025-04-11 11:00"}), "in the past"),
        (json!({"ends_at": "2025-04-15 08:00"}), "after the start"),
        (
            json!({"cores": 1, "starts_at": "2025-04-20 08:59", "ends_at": "2025-04-20 10:00"}),
            "overlaps maintenance of main",
        ),
        (json!({"more": "main 1"}), "named twice"),
    ] {
        let refusal = pi.refusal(ASK, wish(changes)).await;
        assert!(refusal.contains(cause), "{cause}: {refusal}");
    }
    assert!(admin.refusal("POST reservations/2/approve", json!({})).await.contains("only 6 cores"));
    let work = json!({"starts_at": "2025-04-15 11:00", "ends_at": "2025-04-15 13:00", "title": "Disks"});
    assert!(admin.refusal("POST clusters/main/maintenance", work).await.contains("overlaps reservation 1"));
    assert_eq!(site.available(None).await, ["optics 60.00"]);
    assert_eq!(site.client_of("cy").await.rows("reservations", "state").await, [""; 0]);

    site.set_clock("2025-04-15T08:05");
    site.tick().await;
    assert_eq!(
        pi.rows("reservations", "state remark").await,
        [
            "declined Nobody decided before its start.",
            "failed It costs nothing. The cluster's agent did not create it in time."
        ]
    );
    assert_eq!(site.available(None).await, ["optics 100.00"]);
}

#[tokio::test]
async fn one_that_a_scheduler_refuses_fails_on_every_cluster_and_costs_nothing() {
    let (site, mut pi, mut admin) = funded().await;
    pi.must(ASK, wish(json!({"more": "other 5"}))).await;
    admin.must("POST reservations/1/approve", json!({})).await;
    report(&site, "main", None).await;
    report(&site, "other", Some("Requested nodes are busy")).await;
    assert_eq!(report(&site, "main", None).await, json!([]));
    site.set_clock("2025-04-16");
    site.tick().await;
    site.browser_of("ada")
        .await
        .get("/example/projects/optics/reservations")
        .await
        .assert_says(200, &["Failed", "other refused it: Requested nodes are busy"]);
    site.browser_of("ada")
        .await
        .get("/example/mail")
        .await
        .assert_says(200, &["Reservation 1 of optics has failed"]);
    assert_eq!(site.available(None).await, ["optics 100.00"]);
}

#[tokio::test]
async fn cancelling_releases_it_by_the_centres_rule() {
    for (when, call, left) in [
        ("2025-04-14T08:00", "DELETE reservations/1", "optics 100.00"),
        ("2025-04-14T08:01", "DELETE reservations/1", "optics 80.00"),
        ("2025-04-15T07:00", "POST reservations/1/call-off", "optics 100.00"),
    ] {
        let (site, mut pi, mut admin) = funded().await;
        pi.must(ASK, wish(json!({}))).await;
        admin.must("POST reservations/1/approve", json!({"by_hand": true})).await;
        site.set_clock(when);
        if call.starts_with("DELETE") { &mut pi } else { &mut admin }.must(call, json!({})).await;
        assert_eq!(
            (site.available(None).await, report(&site, "main", None).await),
            (vec![left.into()], json!([]))
        );
        site.set_clock("2025-04-16");
        site.tick().await;
        assert_eq!(
            (site.available(None).await, admin.rows("holds", "job_id").await),
            (vec![left.into()], vec![])
        );
        site.assert_verifies().await;
    }
}

#[tokio::test]
async fn a_pair_reserves_from_the_quarter_in_which_it_will_run() {
    let site = Site::new("2025-06-20").await;
    site.apply("projects = [{ name = 'optics', paid = { cores = 1, from = 2025-04-01 } }]").await;
    let (mut pi, mut admin, before) =
        (site.agent_of("ada").await, site.agent_of("root").await, site.available(None).await);
    for (number, account) in [(1, "optics"), (2, "optics-hi")] {
        pi.must(
            ASK,
            wish(json!({"account": account, "starts_at": "2025-07-02 08:00", "ends_at": "2025-07-02 12:00"})),
        )
        .await;
        admin.must(&format!("POST reservations/{number}/approve"), json!({"by_hand": true})).await;
    }
    assert_eq!(site.available(None).await[0], before[0]);
    for day in ["2025-07-01T12:00", "2025-07-03"] {
        site.set_clock(day);
        site.tick().await;
        assert_eq!(site.available(None).await, ["optics 1712.00", "optics-hi 544.00"], "{day}");
        site.assert_verifies().await;
    }
}

#[tokio::test]
async fn a_job_inside_pays_for_its_gpus_and_for_running_on() {
    let (site, mut pi, mut admin) = funded().await;
    site.apply(
        "rates = [{ cluster = 'main', core_hour = 1, gpu_hour = 5 }, { cluster = 'other', node_hour = 64 }]",
    )
    .await;
    assert!(pi.refusal(ASK, wish(json!({"cluster": "other"}))).await.contains("priced by the node"));
    pi.must(ASK, wish(json!({"purpose": "A class by Ada Sample"}))).await;
    admin.must("POST reservations/1/approve", json!({"by_hand": true})).await;
    assert!(
        site.refusal("projects = [{ name = 'optics', closed = true }]")
            .await
            .contains("reservation 1 is still to come")
    );
    site.set_clock("2025-04-15T15:00");
    let mut scheduler = site.scheduler("main").await;
    for (id, cores, gpus, seconds, charged) in
        [(1, 4, 2, 3600, 10.0), (2, 4, 0, 3660, 0.0), (3, 4, 1, 7200, 14.0), (4, 13, 0, 3600, 3.0)]
    {
        let inside =
            with(&start(id, "2025-04-15T11:00", cores), json!({"reservation": "bursar-1", "gpus": gpus}));
        let reply = scheduler.call("jobs/settle", &end(&inside, seconds)).await;
        assert_eq!(reply.json()["charged"]["SU"].as_f64(), Some(charged), "{id}");
    }
    site.apply("projects = [{ name = 'optics', pi = 'bo' }]").await;
    admin.must("DELETE people/ada", json!({})).await;
    admin.must("POST people/ada/anonymise", json!({})).await;
    assert!(!admin.rows("reservations", "purpose").await[0].contains("Ada"));
    site.assert_verifies().await;
}

#[tokio::test]
async fn funds_that_have_yet_to_roll_over_cannot_be_reserved() {
    let site = Site::new("2025-03-20").await;
    let part = |key, su, from, through| {
        grant(key, "optics", su, from, through) + "parent = 'b'\nat_end = 'roll-over'\n"
    };
    site.apply(
        "departments = [{ name = 'physics' }]\nprojects = [{ name = 'optics', department = 'physics' }]",
    )
    .await;
    let budget = grant("b", "physics", 2000, "2025-01-01", "2025-12-31");
    site.apply(
        &[budget, part("q1", 1000, "2025-01-01", "2025-03-31"), part("q2", 10, "2025-04-01", "2025-06-30")]
            .concat(),
    )
    .await;
    assert!(site.agent_of("ada").await.refusal(ASK, wish(json!({}))).await.contains("by 30.00 SU"));
}

#[tokio::test]
async fn one_in_a_queue_has_that_queues_price_and_needs_an_agent_that_can_create_it() {
    let (site, mut pi, mut admin) = funded().await;
    site.apply("[[rates]]\ncluster = 'main'\ncore_hour = 1\nfactors = [{ queue = 'big', times = 2 }]").await;
    assert!(pi.refusal(ASK, wish(json!({"queue": "big,small"}))).await.contains("give one name"));
    let misspelt = pi.must(ASK, wish(json!({"queue": "bug", "dry_run": true}))).await.concat();
    assert!(misspelt.contains("Bursar knows no queue bug on main"), "{misspelt}");
    let policy = json!({"high_priority_qos": "a b"});
    assert!(
        site.agent_of("root")
            .await
            .refusal("PATCH clusters/main/scheduling", policy)
            .await
            .contains("give one name")
    );
    assert!(pi.must(ASK, wish(json!({"queue": "big"}))).await.concat().contains("at a price of 80.00 SU"));
    let mut scheduler = site.scheduler("main").await;
    site.set_clock("2025-04-11T13:01");
    assert!(admin.refusal("POST reservations/1/approve", json!({})).await.contains("has had no agent"));
    scheduler.call("sync", &json!({"places_reservations": false})).await;
    assert!(admin.refusal("POST reservations/1/approve", json!({})).await.contains("has had no agent"));
    scheduler.call("sync", &json!({"accounts": ["optics"]})).await;
    assert!(admin.refusal("POST reservations/1/approve", json!({})).await.contains("is not adopted"));
    let mut browser = site.browser_of("root").await;
    browser
        .get("/example/admin/clusters/main/adopt-accounts")
        .await
        .assert_reads(&["it removes users who are not members"]);
    browser.confirm("/example/admin/clusters/main/adopt-accounts", &[]).await;
    admin.must("POST reservations/1/approve", json!({})).await;
    assert_eq!(site.available(None).await, ["optics 20.00"]);
    assert_eq!(report(&site, "main", None).await[0]["queue"], "big");
}
