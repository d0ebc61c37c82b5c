use bursar_bank::directory::clusters;
use bursar_bank::directory::credentials::{self, Owner};
use bursar_bank::reports;
use bursar_bank::reports::usage::By;
use bursar_bank::workflows::delivery;
use serde_json::{Value, json};

use crate::browser::Browser;
use crate::site::{Site, at, grant, job, lines};

/// Ada's job on optics, which costs `su` at its limit of an hour.
pub fn start(id: i64, time: &str, su: i64) -> Value {
    let time = at(time).timestamp().to_string();
    json!({"job_id": id.to_string(), "submitted_at": time, "started_at": time, "user": "ada", "account": "optics",
           "queue": "batch", "cores": su, "time_limit_seconds": 3600})
}

pub fn end(start: &Value, seconds: i64) -> Value {
    let ended_at = at(start["started_at"].as_str().unwrap()).plus_seconds(seconds).timestamp().to_string();
    with(start, json!({"ended_at": ended_at, "elapsed_seconds": seconds, "state": "COMPLETED"}))
}

pub fn with(body: &Value, changes: Value) -> Value {
    let mut body = body.clone();
    body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    body
}

const NOW: &str = "2025-04-11T12:00";

/// With 500 SU on optics until the end of June.
async fn funded() -> (Site, Browser) {
    let site = Site::new(NOW).await;
    site.apply(&grant("g", "optics", 500, "2025-04-01", "2025-06-30")).await;
    let scheduler = site.scheduler("main").await;
    (site, scheduler)
}

/// "decision: reason".
async fn ask(scheduler: &mut Browser, call: &str, body: &Value) -> String {
    let reply = scheduler.call(&format!("jobs/{call}"), body).await;
    assert_eq!(reply.status, 200, "{}", reply.body);
    format!(
        "{}: {}",
        reply.json()["decision"].as_str().unwrap_or("settled"),
        reply.json()["reason"].as_str().unwrap_or_default()
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn of_200_simultaneous_holds_on_two_servers_exactly_as_many_run_as_the_funds_allow() {
    let (site, first) = funded().await;
    let servers = [first, site.second_server().await.scheduler("main").await];
    let mut calls = tokio::task::JoinSet::new();
    for (id, mut server) in (0..200).zip(servers.iter().cloned().cycle()) {
        calls.spawn(async move { ask(&mut server, "hold", &start(id, NOW, 10)).await });
    }
    let answers = calls.join_all().await;
    assert_eq!(
        ["run", "defer"].map(|decision| answers.iter().filter(|answer| answer.starts_with(decision)).count()),
        [50, 150]
    );
    assert_eq!(site.balance("optics").await, ["SU,500,500,0,0,0"]);
}

#[tokio::test]
async fn a_run_that_is_held_settled_twice_and_imported_is_charged_once() {
    let (site, mut scheduler) = funded().await;
    let held = start(7, "2025-04-11T10:00", 100);
    for _ in 0..2 {
        assert!(ask(&mut scheduler, "hold", &held).await.starts_with("run"));
        assert_eq!(site.balance("optics").await, ["SU,500,100,400,0,400"]);
    }
    for status in ["new", "repeated"] {
        assert_eq!(
            scheduler.call("jobs/settle", &end(&held, 3600)).await.json(),
            json!({"status": status, "charged": {"SU": 100.0}})
        );
    }
    assert_eq!(site.import(&[job(7, "ada", "optics", "2025-04-11T10:00", 100)]).await.repeated, 1);
    assert!(ask(&mut scheduler, "hold", &held).await.contains("has ended"));
    assert_eq!(site.balance("optics").await, ["SU,400,0,400,0,400"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_log_releases_a_hold_and_each_attempt_is_a_run() {
    let (site, mut scheduler) = funded().await;
    ask(&mut scheduler, "hold", &start(7, "2025-04-11T10:00", 100)).await;
    site.import(&[job(7, "ada", "", "2025-04-11T10:00", 40)]).await;
    for attempt in [1, 2] {
        let attempt = with(&start(8, NOW, 10), json!({"attempt": attempt}));
        ask(&mut scheduler, "hold", &attempt).await;
        ask(&mut scheduler, "settle", &end(&attempt, 1800)).await;
    }
    assert_eq!(site.balance("optics").await, ["SU,450,0,450,0,450"]);
}

#[tokio::test]
async fn a_check_refuses_only_what_can_never_run() {
    let (site, mut scheduler) = funded().await;
    site.apply(
        "[[clusters]]\nname = 'main'\nqueues = [{ name = 'wide', high_priority_only = true }, { name = 'long', max_hours = 10 }]
         [[projects]]\nname = 'shut'\npi = 'cy'\nclosed = true\n[[projects]]\nname = 'pair'\npi = 'bo'\npaid = { cores = 1, from = 2025-04-01 }",
    )
    .await;
    let mut answers = Vec::new();
    for changes in [
        json!({"account": null}),
        json!({"account": "secret"}),
        json!({"account": "absent"}),
        json!({"user": "stranger"}),
        json!({"user": "bo", "account": ""}),
        json!({"user": "cy", "account": "shut"}),
        json!({"user": "cy", "account": null}),
        json!({"queue": "wide"}),
        json!({"user": "bo", "account": "pair-hi", "queue": "wide"}),
        json!({"queue": "long", "time_limit_seconds": null}),
        json!({"time_limit_seconds": null, "cores": 100}),
        json!({"user": "bo", "account": "pair", "cores": 1500}),
        json!({"user": "bo", "cores": 550}),
    ] {
        let body = with(
            &json!({"user": "ada", "account": "optics", "cores": 8, "time_limit_seconds": 3600}),
            changes.clone(),
        );
        answers.push(format!("{changes}\n  {}", ask(&mut scheduler, "check", &body).await));
    }
    insta::assert_snapshot!(answers.join("\n"));
    site.apply("[[people]]\nusername = 'bo'\ndefault_account = 'pair-hi'").await;
    assert_eq!(
        scheduler.call("jobs/check", &json!({"user": "bo", "cores": 1})).await.json()["account"],
        "pair"
    );
    assert_eq!(site.balance("optics").await, ["SU,500,0,500,0,500"]);
}

#[tokio::test]
async fn an_empty_account_is_accepted_while_funds_can_come_unless_the_cluster_says_otherwise() {
    let (site, mut scheduler) = funded().await;
    let (large, small) = (start(1, NOW, 500), start(2, NOW, 1));
    ask(&mut scheduler, "hold", &large).await;
    assert!(
        ask(&mut scheduler, "check", &small).await.starts_with("run: Accepted, but it may have to wait.")
    );
    ask(&mut scheduler, "settle", &end(&large, 3600)).await;
    assert_eq!(
        ask(&mut scheduler, "check", &small).await,
        "refuse: The account optics has no SU available, and no more funds are due."
    );
    site.apply(&grant("next", "optics", 9, "2025-07-01", "2025-09-30")).await;
    assert_eq!(scheduler.call("jobs/check", &small).await.json()["warning"], true);
    site.apply("[[clusters]]\nname = 'main'\nrefuse_when_empty = true").await;
    assert!(ask(&mut scheduler, "check", &small).await.starts_with("refuse"));
}

#[tokio::test]
async fn a_deferral_gives_the_shortfall_the_next_funds_and_other_accounts() {
    let site = Site::new(NOW).await;
    site.apply("[[projects]]\nname = 'optics'\npaid = { cores = 1, from = 2025-04-01 }").await;
    let body = with(&start(1, NOW, 1000), json!({"account": "optics-hi"}));
    assert_eq!(
        site.scheduler("main").await.call("jobs/hold", &body).await.json(),
        json!({
            "decision": "defer", "warning": false, "enforced_decision": "defer", "account": "optics-hi",
            "reason": "The account optics-hi has 584.00 SU available; this job needs 1,000.00 SU, and is 416.00 SU short. \
                       More funds are due on 1 May 2025 at 00:00, but not enough. A time limit of 0:35:00 would fit now. You could use optics instead.",
            "cost": {"SU": 1000.0}, "shortfall": {"SU": 416.0}, "funds_arrive_at": "2025-05-01T04:00:00Z",
            "fitting_time_limit_seconds": 2100, "alternatives": ["optics"], "awaits_terms": false
        })
    );
}

#[tokio::test]
async fn credit_admits_and_an_overrun_still_settles() {
    let (site, mut scheduler) = funded().await;
    site.apply("[[credit_limits]]\naccount = 'optics'\namount = 100").await;
    assert!(ask(&mut scheduler, "hold", &start(1, NOW, 601)).await.starts_with("defer"));
    assert!(ask(&mut scheduler, "hold", &start(1, NOW, 600)).await.starts_with("run"));
    site.apply("[[projects]]\nname = 'optics'\nclosed = true").await;
    ask(&mut scheduler, "settle", &end(&start(1, NOW, 600), 7200)).await;
    assert_eq!(site.balance("optics").await, ["SU,-700,0,-700,100,-600"]);
}

#[tokio::test]
async fn all_currencies_are_held_or_none_and_a_free_queue_needs_none() {
    let (site, mut scheduler) = funded().await;
    let card = |currency, rate| {
        format!(
            "[[rates]]\ncluster = 'main'\ncurrency = '{currency}'\ncore_hour = {rate}\nfactors = [{{ queue = 'free', times = 0 }}]\n"
        )
    };
    site.apply(&(card("SU", 1.0) + &card("USD", 0.5))).await;
    assert_eq!(scheduler.call("jobs/hold", &start(1, NOW, 10)).await.json()["cost"], json!({"SU": 10.0}));
    site.apply("[[projects]]\nname = 'optics'\nrequires = ['USD']").await;
    assert!(ask(&mut scheduler, "hold", &start(2, NOW, 10)).await.contains("no current allocation of USD"));
    site.apply(&(grant("usd", "optics", 8, "2025-04-01", "2025-06-30") + "currency = 'usd'")).await;
    for (id, decision) in [(3, "run"), (4, "defer")] {
        assert!(ask(&mut scheduler, "hold", &start(id, NOW, 10)).await.starts_with(decision));
    }
    let free = with(&start(5, NOW, 9999), json!({"queue": "free", "user": "cy", "account": "secret"}));
    assert_eq!(ask(&mut scheduler, "hold", &free).await, "run: This job costs secret nothing.");
    ask(&mut scheduler, "settle", &end(&free, 3600)).await;
    assert_eq!(site.balance("optics").await, ["SU,500,20,480,0,480", "USD,8,5,3,0,3"]);
    assert_eq!(site.usage(By::Account).await, ["secret,1,35996400,0,0.00"]);
}

#[tokio::test]
async fn a_cap_bounds_a_members_charges_and_holds_on_both_accounts_of_a_pair() {
    let site = Site::new(NOW).await;
    site.apply(
        "[[projects]]\nname = 'optics'\npaid = { cores = 1, from = 2025-01-01 }
         caps = [{ amount = 100, per = 'month' }, { member = 'bo', percent = 50 }]",
    )
    .await;
    site.import(&[
        job(1, "ada", "optics-hi", "2025-03-31", 99),
        job(2, "ada", "optics-hi", "2025-04-02", 60),
    ])
    .await;
    let mut scheduler = site.scheduler("main").await;
    assert!(ask(&mut scheduler, "hold", &start(3, NOW, 30)).await.starts_with("run"));
    assert_eq!(
        ask(&mut scheduler, "hold", &with(&start(4, NOW, 20), json!({"account": "optics-hi"}))).await,
        "defer: Your cap on optics-hi, 100.00 SU a month, leaves 10.00 SU; this job needs 20.00 SU, and is 10.00 SU short. \
         More funds are due on 1 May 2025 at 00:00. A time limit of 0:30:00 would fit now."
    );
    assert!(ask(&mut scheduler, "check", &start(5, NOW, 101)).await.starts_with("refuse"));
    for (su, decision) in [(877, "defer"), (876, "run")] {
        assert!(
            ask(&mut scheduler, "hold", &with(&start(6, NOW, su), json!({"user": "bo"})))
                .await
                .starts_with(decision)
        );
    }
}

#[tokio::test]
async fn a_hold_never_counts_in_two_periods_and_its_settlement_corrects_the_closed_one() {
    let (site, mut scheduler) = funded().await;
    site.apply(&grant("next", "optics", 200, "2025-07-01", "2025-09-30")).await;
    site.set_clock("2025-06-30T23:30");
    let held = start(1, "2025-06-30T23:30", 300);
    ask(&mut scheduler, "hold", &held).await;
    site.set_clock("2025-07-01T00:20");
    assert_eq!(site.balance("optics").await, ["SU,200,0,200,0,200"]);
    assert!(
        site.statement("optics")
            .await
            .iter()
            .any(|line| line.contains("lapse,Expired unused at the end of the allocation g,,200.00"))
    );
    site.assert_verifies().await;
    ask(&mut scheduler, "settle", &end(&held, 2400)).await;
    assert_eq!(site.balance("optics").await, ["SU,200,0,200,0,200"]);
    assert!(
        site.statement("optics")
            .await
            .iter()
            .any(|line| line.contains("lapse,Expired unused at the end of the allocation g,,300.00"))
    );
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_hold_that_is_never_reported_is_released_and_flagged_and_a_late_end_is_charged() {
    let (site, mut scheduler) = funded().await;
    let (lost, suspended) = (start(1, NOW, 100), start(2, NOW, 10));
    for body in [&lost, &suspended, &with(&suspended, json!({"suspended_seconds": 600}))] {
        ask(&mut scheduler, "hold", body).await;
    }
    for (now, lost_holds) in [("2025-04-11T13:09:59", 0), ("2025-04-11T13:10", 1)] {
        site.set_clock(now);
        assert_eq!(site.tick().await.lost_holds, lost_holds);
    }
    assert_eq!(site.balance("optics").await, ["SU,500,10,490,0,490"]);
    site.browser_of("root")
        .await
        .get("/example")
        .await
        .assert_says(200, &["1 job whose end was never reported"]);
    ask(&mut scheduler, "settle", &end(&lost, 3600)).await;
    assert_eq!(site.balance("optics").await, ["SU,400,10,390,0,390"]);
    assert_eq!(reports::set_up::progress(&site.read().await).await.unwrap().lost_holds, 0);
}

#[tokio::test]
async fn a_cluster_that_warns_or_observes_runs_every_job_and_reports_what_it_would_have_stopped() {
    for (mode, warns, balance) in
        [("warn", true, "SU,500,10,490,0,490"), ("observe", false, "SU,500,0,500,0,500")]
    {
        let (site, mut scheduler) = funded().await;
        site.apply(&format!("[[clusters]]\nname = 'main'\nmode = '{mode}'")).await;
        ask(&mut scheduler, "hold", &start(1, NOW, 10)).await;
        for call in ["check", "hold", "hold"] {
            let reply = scheduler.call(&format!("jobs/{call}"), &start(2, NOW, 900)).await.json();
            assert_eq!((&reply["decision"], &reply["warning"]), (&json!("run"), &json!(warns)));
        }
        assert_eq!(site.balance("optics").await, [balance]);
        let waived = lines(&reports::queue::waived(&site.read().await).await.unwrap());
        assert!(
            waived.len() == 1 && waived[0].starts_with("2,main,ada,") && waived[0].contains("defer"),
            "{waived:?}"
        );
    }
}

#[tokio::test]
async fn running_jobs_count_towards_pace() {
    let (site, mut scheduler) = funded().await;
    let held = with(&start(1, NOW, 4), json!({"time_limit_seconds": 360_000}));
    ask(&mut scheduler, "hold", &held).await;
    assert_eq!(site.tick().await.written, 0);
    site.set_clock("2025-04-13T14:00");
    site.tick().await;
    let mail = crate::alerts::lease(&site, delivery::MailSelection::Due).await.unwrap();
    assert!(
        mail.subject.starts_with("optics has used 40%")
            && mail.body.contains("Ada Sample: 200.00 SU in 1 job"),
        "{}",
        mail.body
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_call_names_its_field_and_spoils_no_other() {
    let (site, scheduler) = funded().await;
    site.apply("[[rates]]\ncluster = 'main'\ncore_hour = 1\nfactors = [{ queue = 'gold', times = 1000000 }]")
        .await;
    let mut calls = tokio::task::JoinSet::new();
    for (id, (changes, cause)) in (0..).zip([
        (json!({"cores": -1}), "cores"),
        (json!({"cores": 1.5}), "cores"),
        (json!({"cores": u64::MAX}), "cores"),
        (json!({"cores": null}), "cores"),
        (json!({"gpu": 1}), "gpu"),
        (json!({"user": "a\u{0}b"}), "user"),
        (json!({"job_id": null}), "job_id"),
        (json!({"job_id": [1]}), "job_id"),
        (json!({"time_limit_seconds": i64::MAX}), "time_limit_seconds"),
        (json!({"started_at": "2025-04-11T12:00:00"}), "started_at"),
        (json!({"started_at": "2099-01-01T00:00:00Z"}), "started_at"),
        (json!({"submitted_at": "2025-04-12T12:00:00Z"}), "submitted_at"),
        (json!({"ended_at": "2025-04-10T00:00:00Z"}), "ended_at"),
        (json!({"ended_at": "2026-01-01T00:00:00Z"}), "ended_at"),
        (json!({"elapsed_seconds": -1}), "elapsed_seconds"),
        (json!({"elapsed_seconds": 86_400}), "elapsed_seconds"),
        (json!({"queue": "gold", "cores": 1_000_000}), "more than the limit"),
    ]) {
        let (mut bad, mut good) = (scheduler.clone(), scheduler.clone());
        calls.spawn(async move {
            bad.call("jobs/settle", &with(&end(&start(id, NOW, 1), 3600), changes))
                .await
                .assert_says(400, &[cause])
        });
        calls
            .spawn(async move { drop(ask(&mut good, "settle", &end(&start(100 + id, NOW, 1), 3600)).await) });
    }
    calls.join_all().await;
    for body in ["", "[]", "{", "{\"user\": \"ada\"}", "{\"user\": \"ada\", \"cores\": 1} x"] {
        assert_eq!(
            scheduler
                .clone()
                .send("POST", "/api/v1/jobs/check", "application/json", body.into())
                .await
                .status,
            400,
            "{body}"
        );
    }
    assert_eq!(site.balance("optics").await, ["SU,483,0,483,0,483"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_token_serves_its_own_purpose_only() {
    let (site, mut scheduler) = funded().await;
    let body = start(1, NOW, 10);
    assert_eq!(
        site.browser().with_header("authorization", "Bearer example.0").call("jobs/hold", &body).await.status,
        401
    );
    assert_eq!(site.client_of("root").await.call("jobs/hold", &body).await.status, 403);
    assert_eq!(scheduler.get("/api/v1/balances").await.status, 403);
    let unnamed = json!({"account": "optics", "cores": 2, "time_limit_seconds": 3600});
    assert_eq!(scheduler.call("jobs/quote", &unnamed).await.json()["cost"], json!({"SU": 2.0}));
    assert_eq!(site.client_of("cy").await.call("jobs/quote", &unnamed).await.status, 404);
    for mut client in [scheduler, site.client_of("ada").await] {
        let quote = client.call("jobs/quote", &body).await.json();
        assert_eq!((&quote["cost"], &quote["check"]["decision"]), (&json!({"SU": 10.0}), &json!("run")));
    }
    site.client_of("cy")
        .await
        .call("jobs/quote", &body)
        .await
        .assert_says(400, &["only about your own jobs"]);
    assert_eq!(site.balance("optics").await, ["SU,500,0,500,0,500"]);
}

#[tokio::test]
async fn a_repeated_hold_that_asks_for_more_or_was_lost_is_decided_afresh() {
    let (site, mut scheduler) = funded().await;
    for (su, decision, held) in [(100, "run", 100), (500, "run", 500), (501, "defer", 500), (100, "run", 500)]
    {
        assert!(ask(&mut scheduler, "hold", &start(1, NOW, su)).await.starts_with(decision), "{su}");
        assert_eq!(site.balance("optics").await, [format!("SU,500,{held},{0},0,{0}", 500 - held)]);
    }
    site.set_clock("2025-04-11T14:00");
    site.tick().await;
    ask(&mut scheduler, "hold", &start(2, "2025-04-11T14:00", 500)).await;
    assert!(ask(&mut scheduler, "hold", &start(1, NOW, 100)).await.starts_with("defer"));
}

#[tokio::test]
async fn holds_on_several_clusters_never_overdraw_the_allocations_that_they_share() {
    let limited = |key, cluster| {
        grant(key, "optics", 100, "2025-04-01", "2025-06-30") + &format!("clusters = ['{cluster}']\n")
    };
    for holds in [[("gpu", 200), ("main", 100), ("main", 100)], [("main", 1), ("gpu", 199), ("main", 199)]] {
        let site = Site::new(NOW).await;
        let shared = grant("shared", "optics", 100, "2025-04-01", "2025-04-30");
        site.apply(&format!(
            "[[clusters]]\nname = 'gpu'\n{shared}{}{}",
            limited("a", "main"),
            limited("b", "gpu")
        ))
        .await;
        let mut decisions = Vec::new();
        for (id, (cluster, su)) in (0..).zip(holds) {
            decisions.push(
                site.scheduler(cluster).await.call("jobs/hold", &start(id, NOW, su)).await.json()["decision"]
                    .clone(),
            );
        }
        assert_eq!(decisions, ["run", "run", "defer"]);
    }
}

#[tokio::test]
async fn a_revoked_token_ends_at_once() {
    let (site, mut scheduler) = funded().await;
    ask(&mut scheduler, "hold", &start(1, NOW, 10)).await;
    let write = site.write().await;
    let cluster = clusters::find(&write, "main").await.unwrap();
    assert_eq!(credentials::revoke_tokens(&write, Owner::Cluster(&cluster)).await, Ok(1));
    write.commit().await.unwrap();
    assert_eq!(scheduler.call("jobs/hold", &start(2, NOW, 10)).await.status, 401);
    assert_eq!(site.balance("optics").await, ["SU,500,10,490,0,490"]);
}

#[tokio::test]
async fn a_check_is_answered_while_another_writer_has_the_lock() {
    let (site, mut scheduler) = funded().await;
    ask(&mut scheduler, "hold", &start(1, NOW, 200)).await;
    let jobs = [start(2, NOW, 10), start(3, NOW, 400), start(4, NOW, 501)];
    let mut answers = async || {
        let mut all = Vec::new();
        for job in &jobs {
            all.push(scheduler.call("jobs/check", job).await.body);
        }
        all
    };
    let (in_turn, lock) = (answers().await, site.write().await);
    assert_eq!(answers().await, in_turn);
    assert!(in_turn[0].contains("\"decision\":\"run\"") && in_turn[2].contains("\"decision\":\"refuse\""));
    drop(lock);

    site.scratch.tamper("DELETE FROM credentials").await.unwrap();
    let _lock = site.write().await;
    assert_eq!(scheduler.call("jobs/check", &jobs[0]).await.status, 401);
}
