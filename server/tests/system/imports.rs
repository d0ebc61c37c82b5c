//! Imports as a whole: dry runs, folders, rows set aside, undoing, and pricing again.

use bursar_bank::reports;
use serde_json::json;

use crate::admission::{end, start, with};
use crate::browser::Browser;
use crate::commands::Shell;
use crate::site::{HEADER, Site, grant, job};

async fn funded() -> (Site, Browser) {
    let site = Site::new("2025-12-01").await;
    site.apply(
        &[
            grant("q1", "optics", 100, "2025-01-01", "2025-03-31"),
            grant("rest", "optics", 100, "2025-04-01", "2025-12-31"),
        ]
        .concat(),
    )
    .await;
    let admin = site.agent_of("root").await;
    (site, admin)
}

async fn upload(site: &Site, options: &str, rows: &[String]) {
    let (address, log) = (format!("/api/v1/imports?{options}"), format!("{HEADER}\n{}", rows.join("\n")));
    site.agent_of("root").await.send("POST", &address, "text/plain", log).await.assert_says(202, &[]);
    site.wait_for_imports().await;
}

fn of_ada(id: i64, su: i64) -> String {
    job(id, "ada", "optics", "2025-04-10", su)
}

fn as_printed(start: &str, end: &str) -> [String; 1] {
    [format!("1|ada|optics|{start}|{start}|{end}|1200|30")]
}

#[tokio::test]
async fn undoing_removes_what_nothing_else_has_reported() {
    let (site, mut admin) = funded().await;
    upload(&site, "", &[of_ada(1, 1), of_ada(2, 2), of_ada(3, 4)]).await;
    upload(&site, "", &[of_ada(2, 2), of_ada(4, 8)]).await;
    site.scheduler("main")
        .await
        .call("jobs/settle", &end(&start(3, "2025-04-10", 4), 3600))
        .await
        .assert_says(200, &["repeated"]);
    admin.must("POST runs/1/refunds", json!({"amount": 0.5, "reason": "outage"})).await;
    let told = admin.must("DELETE imports/1", json!({})).await.concat();
    assert!(
        told.contains("1 job removed") && told.contains("by -0.50 SU") && told.contains("2 jobs kept"),
        "{told}"
    );
    assert_eq!(site.available(None).await, ["optics 86.00"]);
    admin.must("DELETE imports/2", json!({})).await;
    assert_eq!(site.available(None).await, ["optics 96.00"]);
    assert!(admin.refusal("DELETE imports/2", json!({})).await.contains("undone already"));
    upload(&site, "", &[of_ada(4, 8), of_ada(1, 1)]).await;
    assert_eq!(
        admin.rows("imports", "state new charged").await,
        ["done 2 9.00 SU", "undone 1 8.00 SU", "undone 3 7.00 SU"]
    );
    assert_eq!(site.available(None).await, ["optics 87.00"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_utc_log_is_cut_in_the_centres_quarters_and_a_wrong_zone_is_undone_in_either_order() {
    for order in [[2, 3], [3, 2]] {
        let (site, mut admin) = funded().await;
        let log = as_printed("2025-04-01T02:00:00", "2025-04-01T02:20:00");
        let quarters =
            async || [site.available(Some("2025-03-31T23:00")).await, site.available(None).await].concat();
        upload(&site, "time_zone=UTC", &log).await;
        assert_eq!(quarters().await, ["optics 90.00", "optics 100.00"]);
        for _ in 0..2 {
            upload(&site, "", &log).await;
        }
        admin.must(&format!("DELETE imports/{}", order[0]), json!({})).await;
        assert_eq!(quarters().await, ["optics 100.00", "optics 90.00"]);
        admin.must(&format!("DELETE imports/{}", order[1]), json!({})).await;
        assert_eq!(quarters().await, ["optics 90.00", "optics 100.00"]);
        site.assert_verifies().await;
    }
}

#[tokio::test]
async fn a_run_in_the_repeated_hour_that_comes_by_hook_and_by_log_is_charged_once() {
    for (offset, is_log_first) in [("-04:00", false), ("-05:00", false), ("-04:00", true), ("-05:00", true)] {
        let (site, _) = funded().await;
        let log = as_printed("2025-11-02T01:10:00", "2025-11-02T01:30:00");
        if is_log_first {
            upload(&site, "", &log).await;
        }
        let by_hook = end(&start(1, &format!("2025-11-02T01:10:00{offset}"), 30), 1200);
        site.scheduler("main").await.call("jobs/settle", &by_hook).await.assert_says(200, &[]);
        upload(&site, "", &log).await;
        assert_eq!(site.usage(Default::default()).await, ["optics,1,36000,0,10.00"]);
    }
}

#[tokio::test]
async fn a_pbs_run_by_hook_and_by_log_is_charged_once_and_its_rerun_too() {
    let (site, mut admin) = funded().await;
    let at = crate::site::at("2025-04-10").unix();
    let by_hook = with(&end(&start(1, "2025-04-10", 2), 3600), json!({"job_id": "1.srv", "attempt": 1}));
    site.scheduler("main").await.call("jobs/settle", &by_hook).await.assert_says(200, &[]);
    let record = |kind: &str, count: i64, more: &str| {
        let (start, end) = (at + (count - 1) * 3600, at + count * 3600);
        format!(
            "04/10/2025 09:00:00;{kind};1.srv;user=ada account=optics ctime={at} start={start} exec_host=n/0*2 end={end} resources_used.walltime=3600 run_count={count}{more}\n"
        )
    };
    admin
        .send(
            "POST",
            "/api/v1/imports",
            "text/plain",
            [record("R", 1, ""), record("E", 2, ""), record("E", 2, " x=1")].concat(),
        )
        .await;
    site.wait_for_imports().await;
    assert_eq!(site.usage(Default::default()).await, ["optics,2,14400,0,4.00"]);
}

#[tokio::test]
async fn rows_that_are_set_aside_can_be_downloaded_also_after_a_dry_run() {
    let (site, mut admin) = funded().await;
    let bad = job(2, "bo", "optics", "2025-04-10", 1).replace("|3600|", "|<b>|");
    upload(&site, "dry_run=true&name=may", &[job(1, "dee", "waves", "2025-04-10", 7), bad.clone()]).await;
    assert_eq!(admin.rows("imports/1/set-aside", "file line row").await, [format!("may 3 {bad}")]);
    let page = site.browser_of("root").await.get("/example/admin/imports/1").await;
    page.assert_says(200, &["nothing was imported", "Would charge: 7.00 SU", "&lt;b&gt;", "waves"]);
    assert_eq!(
        (site.usage(Default::default()).await.len(), admin.rows("imported-accounts", "name").await.len()),
        (0, 0)
    );
    assert!(admin.refusal("DELETE imports/1", json!({})).await.contains("was a dry run"));
    admin.must("DELETE people/bo", json!({})).await;
    admin.must("POST people/bo/anonymise", json!({})).await;
    assert_eq!(admin.rows("imports/1/set-aside", "cause").await, ["(erased)"]);
}

#[tokio::test]
async fn a_dry_run_of_a_folder_says_what_the_import_then_does() {
    let shell = Shell::with_centre().await;
    std::fs::create_dir_all(shell.0.folder.path().join("logs/2025")).unwrap();
    let log = |ids: std::ops::Range<i64>| {
        format!(
            "{HEADER}\n{}",
            ids.map(|id| job(id, "dee", "waves", "2025-04-10", 1) + "\n").collect::<String>()
        )
    };
    for (name, text) in [
        ("2025/a", log(0..9_999)),
        ("b", log(9_990..10_010) + &job(5, "dee", "waves", "2025-04-10", 1)),
        ("quiet", String::new()),
        (".notes", "x".into()),
    ] {
        shell.save(&format!("logs/{name}"), &text);
    }
    let preview = shell.out("import --cluster main --dry-run logs");
    assert_eq!(shell.out("imports --format json").trim(), "[]");
    for line in ["Jobs: 10010 new, 0 changed, 10 repeated", ": 1 account, 1 user", ": 10,010.00 SU"] {
        assert!(preview.contains(line), "{preview}");
    }
    let done = shell.out("import --cluster main logs");
    assert_eq!(done.lines().take(3).collect::<Vec<_>>(), preview.lines().take(3).collect::<Vec<_>>());
}

#[tokio::test]
async fn an_import_that_broke_off_is_finished_by_running_it_again() {
    let shell = Shell::with_centre().await;
    shell.save("a", &format!("{HEADER}\n{}\n", of_ada(1, 1)));
    let rest = format!("{HEADER}\n{}\n", of_ada(2, 2));
    shell.save("b", &format!("{rest}{}", "x".repeat(2 << 20)));
    assert!(shell.run("import --cluster main a b", "").err.contains("b: line 3 is longer"));
    shell.save("b", &rest);
    assert!(shell.out("import --cluster main a b").contains("1 new, 0 changed, 1 repeated"));
    assert!(shell.out("usage --format csv").contains("optics,2,10800,0,3.00"));
}

#[tokio::test]
async fn a_corrected_card_prices_its_period_again_after_a_preview() {
    let (site, mut admin) = funded().await;
    upload(
        &site,
        "",
        &["2025-04-10", "2025-05-10", "2025-06-10"].map(|day| job(&day[6..7], "ada", "optics", day, 10)),
    )
    .await;
    let card = |from: &str, rate: i64| json!({"cluster": "main", "from": from, "core_hour": rate});
    admin.must("PUT rates", card("2025-06-01", 1)).await;
    let preview = admin.must("PUT rates?dry_run=true", card("2025-05-01", 3)).await.concat();
    assert!(preview.contains("1 job repriced, the charges change by 20.00 SU in all"), "{preview}");
    assert_eq!(site.available(None).await, ["optics 70.00"]);
    admin.must("PUT rates", card("2025-05-01", 3)).await;
    assert_eq!(site.available(None).await, ["optics 50.00"]);
    admin.must("DELETE rates", json!({"cluster": "main", "from": "2025-05-01"})).await;
    assert_eq!(site.available(None).await, ["optics 70.00"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn after_any_undoing_a_run_has_the_figures_of_the_imports_that_stand() {
    let moved = job(1, "bo", "secret", "2025-04-10", 8);
    type Story<'a> = (&'a [(&'a str, &'a str)], &'a [i64], &'a str);
    let stories: [Story<'_>; 5] = [
        (&[("", &of_ada(1, 16)), ("", &of_ada(1, 4))], &[1], "optics,1,14400"),
        (
            &[("", &of_ada(1, 4)), ("replace=true", &of_ada(1, 16)), ("", &of_ada(1, 4))],
            &[2, 3],
            "optics,1,14400",
        ),
        (&[("", &of_ada(1, 4)), ("", &of_ada(1, 16)), ("", &of_ada(1, 8))], &[2], "optics,1,28800"),
        (&[("", &of_ada(1, 4)), ("", &of_ada(1, 16)), ("", &of_ada(1, 8))], &[2, 3], "optics,1,14400"),
        (&[("", &of_ada(1, 4)), ("", &of_ada(1, 8)), ("replace=true", &moved)], &[2, 3], "optics,1,14400"),
    ];
    for (imports, undone, usage) in stories {
        let (site, mut admin) = funded().await;
        for (options, row) in imports {
            upload(&site, options, &[(*row).to_owned()]).await;
        }
        for number in undone {
            admin.must(&format!("DELETE imports/{number}"), json!({})).await;
        }
        let left = site.usage(Default::default()).await;
        assert!(left.len() == 1 && left[0].starts_with(usage), "{imports:?} {left:?}");
        site.assert_verifies().await;
    }
}

#[tokio::test]
async fn runs_that_turn_out_to_be_one_are_charged_once_and_undone_as_one() {
    let (site, mut admin) = funded().await;
    let log = as_printed("2025-04-10T08:00:00", "2025-04-10T08:20:00");
    let [start, end] =
        ["2025-04-10T08:00", "2025-04-10T08:20"].map(|time| crate::site::at(time).unix().to_string());
    upload(&site, "time_zone=UTC", &log).await;
    upload(&site, "time_zone=UTC", &as_printed(&start, &end)).await;
    upload(&site, "", &log).await;
    assert_eq!(site.available(None).await, ["optics 90.00"]);
    upload(&site, "", &[of_ada(7, 64)]).await;
    for number in [4, 3, 2] {
        admin.must(&format!("DELETE imports/{number}"), json!({})).await;
        assert_eq!(site.available(None).await, ["optics 90.00"]);
    }
    site.assert_verifies().await;
}

#[tokio::test]
async fn each_size_of_a_resized_job_is_a_run_in_whatever_files_it_comes() {
    let part = |state: &str, start: &str, end: &str, cores: u8| {
        format!(
            "JobId=5 UserId=ada(1) Name=x JobState={state} StartTime=2025-04-10T{start}:00 EndTime=2025-04-10T{end}:00 NodeList=n ProcCnt={cores} WorkDir=/ Account=optics SubmitTime=2025-04-10T07:00:00\n"
        )
    };
    let (first, last) = (part("RESIZING", "08:00", "12:00", 10), part("COMPLETED", "12:00", "13:00", 4));
    for files in [[&first, &last, &last], [&last, &first, &last]] {
        let (site, _) = funded().await;
        for file in files {
            site.import_log(file).await;
        }
        assert_eq!(site.available(None).await, ["optics 56.00"]);
    }
}

#[tokio::test]
async fn a_refund_outlives_its_rate_card() {
    let (site, mut admin) = funded().await;
    let card = json!({"cluster": "main", "currency": "USD", "core_hour": 1});
    admin.must("PUT rates", card.clone()).await;
    upload(&site, "", &[of_ada(1, 10)]).await;
    admin.must("POST runs/1/refunds", json!({"amount": 4, "currency": "USD", "reason": "outage"})).await;
    admin.must("DELETE rates", json!({"cluster": "main", "currency": "USD"})).await;
    site.assert_verifies().await;
    assert!(admin.must("PUT rates", card).await.concat().contains("by 6.00 USD"));
}

#[tokio::test]
async fn a_run_that_is_corrected_later_in_its_own_log_leaves_no_empty_total() {
    let (site, _) = funded().await;
    let mut rows: Vec<String> = (2..4_100).map(|id| of_ada(id, 1)).collect();
    rows.insert(1_999, job(1, "cy", "secret", "2025-04-10", 1));
    rows.push(of_ada(1, 2));
    upload(&site, "replace=true", &rows).await;
    assert_eq!(site.usage(reports::usage::By::User).await, ["ada,4099,14760000,0,4100.00"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn runs_that_follow_an_undone_import_are_left_to_the_packer() {
    let (site, mut admin) = funded().await;
    upload(&site, "", &[of_ada(1, 1)]).await;
    upload(&site, "", &[of_ada(2, 2), of_ada(3, 4)]).await;
    admin.must("DELETE imports/2", json!({})).await;
    let job = crate::admission::end(&crate::admission::start(4, "2025-04-10", 8), 3600);
    site.scheduler("main").await.call("jobs/settle", &job).await.assert_says(200, &[]);
    let unpacked = "UPDATE runs SET cores = cores WHERE id > (SELECT packed_through FROM centres)";
    assert_eq!(site.scratch.tamper(unpacked).await.unwrap(), 1);
    for _ in 0..2 {
        assert_eq!(admin.rows("stats", "group value").await, ["optics 9.0"]);
        site.assert_verifies().await;
        site.tick().await;
    }
}

#[tokio::test]
async fn a_log_of_many_accounts_comes_to_the_same_alone_and_beside_a_busy_scheduler() {
    let project = |number: i64| {
        let through = if number % 2 == 0 { "2025-06-30" } else { "2025-12-31" };
        format!("[[projects]]\nname = 'p{number}'\npi = 'ada'\n")
            + &grant(&format!("g{number}"), &format!("p{number}"), 8 + number % 3, "2025-01-01", through)
    };
    let tables = "[[rates]]\ncluster = 'main'\ncurrency = 'USD'\ncore_hour = 0.5\n".to_owned()
        + &String::from_iter((0..220).map(project));
    let rows = (0..2_420).map(|id| {
        job(id, "ada", &format!("p{}", id % 220), &format!("2025-{:02}-{:02}", 1 + id / 220, 1 + id % 28), 1)
    });
    let (rows, mut results) = (Vec::from_iter(rows), Vec::new());
    for has_scheduler in [false, true] {
        let site = Site::new("2025-12-01").await;
        site.apply(&tables).await;
        let mut scheduler = site.scheduler("main").await;
        let settle = async {
            for id in 10_000..10_020 {
                let job = end(&start(id, "2025-04-10", 1), 3600);
                scheduler.call("jobs/settle", &job).await.assert_says(200, &[]);
            }
        };
        if has_scheduler {
            tokio::join!(site.import(&rows), settle);
        } else {
            settle.await;
            site.tick().await;
            site.scratch.tamper("DELETE FROM credentials").await.unwrap();
            site.import(&rows).await;
        }
        site.assert_verifies().await;
        let stats = site.agent_of("root").await.rows("stats?by=total&currency=USD", "value runs").await;
        assert_eq!(stats, ["1220.0 2440"]);
        results.push(site.available(None).await);
    }
    assert_eq!(results[0], results[1]);
    assert!(results[0].contains(&"p219 -3.00".into()), "{:?}", results[0]);
}
