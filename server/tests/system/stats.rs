//! The query form, job search and the workload study.

use bursar_bank::reports::workload::FIGURES;
use bursar_bank::upkeep::{anonymise, merge};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::browser::Browser;
use crate::site::{Site, at, grant, job};

const HEADER: &str =
    "JobID|User|Account|Partition|State|Submit|Eligible|Start|End|TimelimitRaw|AllocCPUS|NNodes|TotalCPU";

/// Five jobs on optics, and one on secret.
async fn centre() -> (Site, Browser) {
    let site = Site::new("2025-04-11").await;
    site.apply("[[clusters]]\nname = 'main'\ncores = 100\ncapacity = [{ from = 2025-03-03, cores = 200 }]")
        .await;
    let log = [
        HEADER,
        "1|ada|optics|batch|COMPLETED|2024-12-31T09:00:00|2024-12-31T09:00:00|2024-12-31T09:00:00|2024-12-31T09:00:01|60|1|1|00:00.500",
        "2|ada|optics|batch|COMPLETED|2025-02-28T08:00:00|2025-02-28T21:55:00|2025-02-28T22:00:00|2025-03-01T02:00:00|300|100|10|1-12:00:00",
        "3|bo|optics|debug|TIMEOUT|2025-03-04T10:00:00|2025-03-04T10:00:00|2025-03-04T10:10:00|2025-03-04T12:10:00|120|40|1|3-08:00:00",
        "4|bo|optics||FAILED||Unknown|2025-03-05T10:00:00|2025-03-05T10:30:00||2|1|00:00:00",
        "5|bo|optics|batch|COMPLETED|2025-04-01T00:00:00|2025-04-01T00:00:00|2025-04-01T00:20:00|2025-04-01T01:20:00|600|8|1|04:00:00",
        "6|cy|secret|<b>=hid|COMPLETED|2025-03-04T10:00:00|2025-03-04T10:00:00|2025-03-04T10:00:00|2025-03-04T11:00:00|60|1000|1|00:00:00",
    ];
    site.import_log(&log.join("\n")).await;
    site.tick().await;
    let pi = site.client_of("ada").await;
    (site, pi)
}

#[tokio::test]
async fn each_measure_leaves_out_what_is_unknown() {
    let (_site, mut pi) = centre().await;
    for (measure, rows) in [
        ("charge", ["ada 400.0", "bo 89.0"]),
        ("core_hours", ["ada 400.0", "bo 89.0"]),
        ("jobs", ["bo 3", "ada 1"]),
        ("active_users", ["bo 1", "ada 1"]),
        ("wait", ["bo 15.0", "ada 840.0"]),
        ("job_size", ["bo 16.67", "ada 100.0"]),
        ("efficiency", ["bo 95.45", "ada 9.0"]),
    ] {
        assert_eq!(
            pi.rows(&format!("stats?by=user&measure={measure}&from=2025-01-01"), "group value").await,
            rows,
            "{measure}"
        );
    }
    assert_eq!(
        pi.rows("stats?by=queue&measure=wait", "group value").await,
        ["batch 286.67", "(unknown) null", "debug 10.0"]
    );
    assert_eq!(pi.rows("jobs?queue=(unknown)", "job_id").await, ["4"]);
    assert_eq!(pi.rows("jobs?queue=Debug,%20(unknown),", "job_id").await, ["4", "3"]);
    let march = "from=2025-03-01&through=2025-03-31&compare=true&by=user";
    assert_eq!(
        pi.rows(&format!("stats?{march}"), "group value before change_percent").await,
        ["bo 81.0 0.0 null", "ada 0.0 400.0 -100.0"]
    );
    let series = pi
        .rows(
            "stats/series?by=queue&top=1&interval=quarter&measure=jobs&from=2024-12-01",
            "quarter queue:batch others",
        )
        .await;
    assert_eq!(series, ["2024-Q4 1 0", "2025-Q1 1 2", "2025-Q2 1 0"]);
}

#[tokio::test]
async fn the_largest_are_drawn_apart_among_too_many_points_to_keep() {
    let site = Site::new("2025-04-11").await;
    let of_day =
        |day, su: i64| job(format!("{day}{su}"), &format!("u{su}"), "optics", &format!("2025-04-0{day}"), su);
    let (all, even) = ((1..=60).map(|su| of_day(1, su)), (2..=60).step_by(2).map(|su| of_day(2, su)));
    site.import(&all.chain(even).collect::<Vec<_>>()).await;
    let mut admin = site.client_of("root").await;
    // Sixty users have 120 points from the first day, and 58,560 from the second.
    for from in ["2025-04-01", "2022-08-01"] {
        let question = format!("stats/series?by=user&interval=day&top=2&from={from}&sort=-day&limit=2");
        assert_eq!(
            admin.rows(&question, "user:u60 user:u58 others").await,
            ["60.0 58.0 812.0", "60.0 58.0 1712.0"]
        );
        assert_eq!(admin.rows(&format!("{question}&measure=active_users"), "others").await, ["28", "58"]);
    }
}

#[tokio::test]
async fn the_latest_jobs_come_first_whenever_they_were_stored() {
    let site = Site::new("2025-04-11").await;
    let of_day =
        |id: i64, day: i64| job(id, "ada", "optics", &format!("2025-04-0{day}T{:02}:00", id % 24), 1);
    let mut admin = site.client_of("root").await;
    site.import(&[of_day(1, 8), of_day(2, 8)]).await;
    site.import(&(10..20).map(|id| of_day(id, 1)).collect::<Vec<_>>()).await;
    site.import(&[of_day(3, 8)]).await;
    assert_eq!(admin.rows("jobs?limit=2", "job_id").await, ["3", "2"]);
    site.import(&[of_day(5, 9), of_day(4, 9)]).await;
    assert_eq!(admin.rows("jobs?limit=2", "job_id").await, ["5", "4"]);
}

#[tokio::test]
async fn the_usual_period_ends_with_the_last_run_that_matches() {
    let (site, mut pi) = centre().await;
    site.import_log(&format!(
        "{HEADER}\n7|bo|optics|retired|COMPLETED|||2012-05-01T10:00:00|2012-05-01T11:00:00|60|2|1|"
    ))
    .await;
    for _ in 0..2 {
        assert_eq!(pi.rows("stats?queue=retired", "group value").await, ["optics 2.0"]);
        assert!(
            site.browser_of("ada")
                .await
                .get("/example/workload?queue=retired")
                .await
                .body
                .contains("May 2012")
        );
        site.tick().await;
    }
}

#[tokio::test]
async fn the_workload_of_a_project() {
    let (_site, mut pi) = centre().await;
    let headline = pi.rows("workload", "figure value").await;
    for figure in [
        "runs 5",
        "median_wait_seconds 600",
        "started_at_once 0.25",
        "started_within_15_minutes 0.5",
        "started_within_15_minutes_of_eligibility 0.75",
        "used_half_the_limit_or_less 0.5",
        "reached_the_limit 0.25",
        "ended_within_a_second 0.2",
        "under_one_core_hour 0.2",
        "runs_with_no_limit 1",
        "runs_with_no_cpu_time 1",
    ] {
        assert!(headline.contains(&figure.into()), "{figure} {headline:?}");
    }
    // Two hours of job 2 fall on 1 March.
    let occupancy = pi
        .rows(
            "workload?figure=occupancy&from=2025-03-01&through=2025-03-09",
            "week in_use requested capacity",
        )
        .await;
    assert_eq!(occupancy, ["2025-03-01 4.17 0.0 100.0", "2025-03-03 1.13 1.11 200.0"]);
    assert_eq!(
        pi.rows("workload?figure=waste&waste_percent=50", "year runs core_hours machine_hours").await,
        ["2024 0 0.0 0.0", "2025 1 40.0 0.2"]
    );
    assert_eq!(
        pi.rows("workload?figure=idle-jobs", "job_id nodes efficiency_percent idle_core_hours").await,
        ["2 10 9.0 364.0"]
    );
    assert_eq!(pi.rows("workload?figure=weekdays", "class 2024 2025").await[1], "Tuesday 100.0 66.67");
}

#[tokio::test]
async fn nothing_outside_the_scope_is_told_and_names_stay_text() {
    let (site, mut pi) = centre().await;
    for (hidden, absent) in [
        ("project=secret", "project=absent"),
        ("user=cy", "user=absent"),
        ("queue=%3Cb%3E%3Dhid", "queue=absent"),
    ] {
        for call in ["stats", "workload", "jobs"] {
            let [hidden, absent] = [
                pi.get(&format!("/api/v1/{call}?{hidden}")).await,
                pi.get(&format!("/api/v1/{call}?{absent}")).await,
            ];
            assert_eq!(
                (hidden.status, hidden.body.replace("secret", "absent")),
                (absent.status, absent.body)
            );
        }
    }
    assert_eq!(pi.rows("stats?by=cluster&measure=jobs", "value").await, ["5"]);
    let page = site.browser_of("root").await.get("/example/stats?by=queue").await;
    assert!(page.body.contains("&amp;lt;b&amp;gt;=hid") && !page.body.contains("<b>=hid"));
}

#[tokio::test]
async fn a_bad_or_empty_period_gets_a_message() {
    let (site, _) = centre().await;
    let mut browser = site.browser_of("ada").await;
    for (query, status, says) in [
        ("stats?from=2025-03-01&through=2025-02-01", 422, "before"),
        ("stats?from=2020-01-01&interval=day", 422, "more than 1,100 days"),
        ("stats?from=1971-01-01", 422, "limit of 50 years"),
        ("stats?from=2030-01-01", 422, "is in the future"),
        ("stats?from=2020-01-01&through=2020-12-31", 200, "No job started from 1 January 2020"),
        ("workload?from=2020-01-01&through=2020-12-31", 200, "No job started in this period"),
        ("workload?queue=(unknown)&section=waits", 200, "The logs do not have this figure"),
        ("jobs?min_cost=5&max_cost=1", 422, "cannot be below the lowest"),
    ] {
        browser.get(&format!("/example/{query}")).await.assert_says(status, &[says]);
    }
}

#[tokio::test]
async fn advice_and_the_best_estimators_who_can_opt_out() {
    let site = Site::new("2025-04-11").await;
    let run = |id: i64| {
        let (start, user, limit) =
            (at("2025-04-01").unix(), ["ada", "bo"][usize::from(id > 20)], if id > 20 { 25 } else { 100 });
        format!("{id}|{user}|optics|{start}|{}|{limit}|1", start + 60 * if id > 20 { 20 } else { id * 3 })
    };
    site.import_log(&format!(
        "JobID|User|Account|Start|End|TimelimitRaw|AllocCPUS\n{}",
        (1..=30).map(run).collect::<Vec<_>>().join("\n")
    ))
    .await;
    let mut pi = site.client_of("ada").await;
    assert_eq!(pi.rows("me/advice", "runs fitting_limit_seconds less_held_percent").await, ["20 3600 40.0"]);
    assert_eq!(pi.rows("workload?figure=estimators", "first second").await, ["bo (100%) ada (20%)"]);
    site.agent_of("bo").await.must("PATCH me/preferences", json!({"named": false})).await;
    assert_eq!(pi.rows("workload?figure=estimators", "first second").await, ["ada (20%) null"]);
}

#[tokio::test]
async fn a_view_is_saved_for_its_owner_alone() {
    let (site, mut pi) = centre().await;
    let mut agent = site.agent_of("ada").await;
    agent.must("PUT me/views", json!({"view": "Waits", "query": "measure=wait&download=x&by=queue"})).await;
    assert!(
        agent
            .refusal("PUT me/views", json!({"view": "Bad", "query": "measure=luck"}))
            .await
            .starts_with("400 query")
    );
    assert_eq!(pi.rows("me/views", "view query").await, ["Waits measure=wait&by=queue"]);
    assert!(
        site.agent_of("bo").await.refusal("DELETE me/views?view=Waits", json!({})).await.starts_with("404")
    );
    agent.must("DELETE me/views?view=Waits", json!({})).await;
    assert_eq!(pi.rows("me/views", "view").await, [""; 0]);
}

/// The answers to many questions, which between them read packs, each kind of summary, and runs.
async fn answers(admin: &mut Browser) -> Vec<String> {
    let mut all = Vec::new();
    let figures =
        FIGURES.iter().flat_map(|(_, ids)| ids.split(' ')).map(|id| format!("workload?figure={id}"));
    let questions = [
        "stats?by=user",
        "stats/series?by=project&interval=week",
        "stats?by=size&measure=active_users",
        "stats?by=total&currency=USD",
        "jobs?offset=70&limit=60",
        "jobs?sort=started_at&offset=30&limit=9",
        "jobs?sort=-charged&min_cost=5",
    ];
    let measures =
        ["charge", "core_hours", "gpu_hours", "jobs", "active_users", "wait", "job_size", "efficiency"];
    let by_month = measures.into_iter().flat_map(|measure| {
        ["stats?by=user", "stats/series?by=account"].map(|question| format!("{question}&measure={measure}"))
    });
    for question in figures.chain(questions.map(String::from)).chain(by_month) {
        let reply = admin.get(&format!("/api/v1/{question}")).await;
        reply.assert_says(200, &[]);
        all.push(reply.body);
    }
    all
}

#[tokio::test]
async fn stats_summaries_and_statements_agree_however_the_runs_are_kept() {
    let (site, mut dice) = (Site::new("2025-04-11").await, StdRng::seed_from_u64(6));
    let tables = "[[departments]]\nname = 'physics'\n[[projects]]\nname = 'optics'\ndepartment = 'physics'
        [[rates]]\ncluster = 'main'\ncore_hour = 0.37\n[[rates]]\ncluster = 'main'\ncurrency = 'USD'\ncore_hour = 0.011\n";
    site.apply(&format!("{tables}{}", grant("g", "optics", 100_000, "2024-01-01", "2025-12-31"))).await;
    let mut log = |ids: std::ops::Range<i64>| -> Vec<String> {
        let row = |id| {
            let start = format!(
                "2025-{:02}-{:02}T{:02}:30",
                dice.random_range(1..=3),
                dice.random_range(1..=28),
                dice.random_range(3..24)
            );
            job(
                id,
                ["ada", "bo", "cy"][dice.random_range(0..3)],
                ["optics", "secret"][dice.random_range(0..2)],
                &start,
                dice.random_range(1..90),
            )
        };
        ids.map(row).collect()
    };
    let mut admin = site.agent_of("root").await;
    for ids in [1..120, 120..200] {
        site.import(&log(ids.clone())).await;
        let unpacked = answers(&mut admin).await;
        site.tick().await;
        assert_eq!(answers(&mut admin).await, unpacked);
        admin.must(&format!("POST runs/{}/refunds", ids.start), json!({"reason": "A fault"})).await;
    }
    admin.must("POST people/cy/merge", json!({"into": "bo"})).await;
    admin.must("PUT rates", json!({"cluster": "main", "from": "2025-02-10", "core_hour": 0.41})).await;
    site.import(&log(200..220)).await;
    site.assert_verifies().await;

    for days in [
        "from=2025-01-01&through=2025-03-31",
        "from=2025-01-17&through=2025-03-09",
        "from=2025-02-10&through=2025-02-10",
    ] {
        let mut by_account = admin.rows(&format!("stats?by=account&{days}"), "group value").await;
        assert_eq!(by_account, admin.rows(&format!("usage?{days}"), "account charged").await);
        by_account.retain(|row| row.starts_with("optics"));
        let debits = admin.rows(&format!("statement?account=optics&{days}"), "item debit").await;
        let cents = |row: &String| (row.split_once(' ').unwrap().1.parse::<f64>().unwrap() * 100.0).round();
        assert_eq!(
            debits.iter().filter(|row| row.starts_with("charge")).map(cents).sum::<f64>(),
            by_account.iter().map(cents).sum::<f64>()
        );
    }
    let quarter = "from=2025-01-01&through=2025-03-31";
    assert_eq!(
        admin.rows(&format!("stats?project=optics&{quarter}"), "group value runs").await,
        admin.rows("projects/optics/quarters/2025-Q1", "user quarter_charged quarter_runs").await
    );
    assert_eq!(
        admin.rows(&format!("stats?department=physics&{quarter}"), "group value runs").await,
        admin.rows("projects/physics/quarters/2025-Q1", "account quarter_charged quarter_runs").await
    );
    site.scratch.tamper("DELETE FROM run_packs WHERE account_id = 1").await.unwrap();
    assert_eq!(site.differences().await[0], "the stats of 2025-01 do not match its jobs");
}

#[tokio::test]
async fn the_edges_of_limits_years_and_periods() {
    let site = Site::new("2025-05-11").await;
    site.apply("[[clusters]]\nname = 'main'\ncores = 100").await;
    let row = |id, user, queue, state, submit, start, end| {
        format!("{id}|{user}|optics|{queue}|{state}|{submit}||{start}|{end}|60|2|1|")
    };
    let mut log = vec![
        HEADER.to_owned(),
        row(
            1,
            "ada",
            "Batch",
            "COMPLETED",
            "2024-12-31T23:00:00",
            "2025-01-01T00:00:00",
            "2025-01-03T00:00:00",
        ),
    ];
    for id in 10..20 {
        let (start, end) = ("2025-03-31T10:00:00", "2025-03-31T10:59:50");
        log.extend([
            row(id, "bo", "batch", "TIMEOUT", start, start, end),
            row(id + 10, "ada", "batch", "CANCELLED by 7", start, start, end),
        ]);
    }
    log.push(row(40, "bo", "batch", "COMPLETED", "", "2025-04-02T00:00:00", "2025-04-02T00:01:00"));
    site.import_log(&log.join("\n")).await;
    let mut pi = site.client_of("ada").await;
    assert!(pi.rows("workload?user=bo", "figure value").await.contains(&"reached_the_limit 0.9091".into()));
    assert_eq!(pi.rows("workload?figure=estimators", "first").await, [""; 0]);
    assert_eq!(pi.rows("workload?figure=weeks&limit=100", "2024 2025").await[51], "1 null");
    assert_eq!(
        pi.rows("workload?figure=occupancy&from=2025-01-02&through=2025-01-02", "in_use capacity").await,
        ["2.0 100.0"]
    );
    assert_eq!(pi.rows("stats?by=queue&measure=jobs", "value").await, ["22"]);
    let april = pi
        .rows(
            "stats/series?measure=jobs&by=total&compare=true&from=2025-04-01&through=2025-04-30",
            "day before",
        )
        .await;
    assert_eq!(april[29..], ["2025-04-30 0"]);
}

#[tokio::test]
async fn each_step_is_set_against_the_same_days_of_the_period_before() {
    let site = Site::new("2025-07-11").await;
    let days = "2025-01-01".parse::<jiff::civil::Date>().unwrap().series(jiff::Span::new().days(1)).take(181);
    site.import(
        &days.map(|day| job(day.day_of_year(), "ada", "optics", &day.to_string(), 1)).collect::<Vec<_>>(),
    )
    .await;
    let mut admin = site.client_of("root").await;
    for (from, through, interval, steps, total) in [
        ("06-01", "06-30", "week", "1 7 7 7 7 1", "31"),
        ("06-01", "06-10", "month", "10", "10"),
        ("05-01", "06-30", "month", "31 30", "61"),
        ("03-01", "04-30", "quarter", "31 28", "59"),
        ("05-05", "06-03", "month", "27 3", "30"),
        ("03-01", "03-31", "week", "2 7 7 7 5 null", "28"),
    ] {
        let question = format!(
            "measure=jobs&by=total&compare=true&from=2025-{from}&through=2025-{through}&interval={interval}"
        );
        assert_eq!(
            admin.rows(&format!("stats/series?{question}"), "before").await.join(" "),
            steps,
            "{question}"
        );
        assert_eq!(admin.rows(&format!("stats?{question}"), "before").await, [total], "{question}");
    }
}

#[tokio::test]
async fn a_department_is_set_against_all_the_funds_below_it() {
    let site = Site::new("2025-05-11").await;
    let tree = "[[departments]]\nname = 'science'\n[[departments]]\nname = 'physics'\nparent = 'science'\n\
        [[projects]]\nname = 'optics'\ndepartment = 'physics'\n[[projects]]\nname = 'secret'\ndepartment = 'science'\n";
    let funds = [("science", 600), ("optics", 400), ("secret", 100)]
        .map(|(name, su)| grant(name, name, su, "2025-04-01", "2025-06-30"));
    site.apply(&format!("{tree}{}parent = 'science'", funds.concat())).await;
    site.import(&[job(1, "ada", "optics", "2025-04-02", 200), job(2, "cy", "secret", "2025-04-02", 50)])
        .await;
    site.browser_of("root")
        .await
        .get("/example/departments/science/quarter")
        .await
        .assert_says(200, &["25% of the 1.00 kSU"]);
    assert_eq!(
        site.client_of("root").await.rows("stats?by=department", "group value").await,
        ["physics 200.0", "science (own projects) 50.0"]
    );
}

#[tokio::test]
async fn an_opt_out_survives_a_merge_and_views_lose_an_anonymised_name() {
    let (site, _) = centre().await;
    let mut admin = site.agent_of("root").await;
    site.agent_of("bo").await.must("PATCH me/preferences", json!({"named": false})).await;
    site.agent_of("ada").await.must("PATCH me/preferences", json!({"named": true})).await;
    admin.must("PUT me/views", json!({"view": "One", "query": "user=cy&by=queue"})).await;
    let write = site.write().await;
    merge::merge(&write, "bo", "ada").await.unwrap();
    bursar_bank::workflows::people::set_removed(&write, "cy", true).await.unwrap();
    let pseudonym = anonymise::anonymise(&write, "cy", false).await.unwrap().pseudonym;
    write.commit().await.unwrap();
    assert_eq!(site.client_of("ada").await.rows("me/preferences", "named").await, ["false"]);
    assert_eq!(admin.rows("me/views", "query").await, [format!("user={pseudonym}&by=queue")]);
}
