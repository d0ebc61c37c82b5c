//! The chance of running out, the jobs that count towards it, and its record.

use serde_json::{Value, json};

use crate::admission::{start, with};
use crate::alerts::{delivered, emails, link_in};
use crate::site::{HEADER, Site, at, grant, job};

const NOW: &str = "2025-05-01";
const KEYS: &str = "account currency chance_percent earliest likely latest";

/// Thirty days into a hundred, optics has spent the same on each day, out of 1,000 SU.
async fn steady(su: i64) -> Site {
    let site = Site::new(NOW).await;
    site.apply(&grant("g", "optics", 1000, "2025-04-01", "2025-07-09")).await;
    site.import(&Vec::from_iter(
        (1..=30).map(|day| job(day, "ada", "optics", &format!("2025-04-{day:02}"), su)),
    ))
    .await;
    site
}

async fn forecasts(site: &Site, query: &str) -> Vec<String> {
    site.client_of("root").await.rows(&format!("forecasts{query}"), KEYS).await
}

async fn chance(site: &Site, query: &str) -> i64 {
    forecasts(site, query).await[0].split(' ').nth(2).unwrap().parse().unwrap()
}

pub fn waiting(id: &str, user: &str, su: i64) -> Value {
    json!({"job_id": id, "user": user, "account": "optics", "cores": su, "time_limit_seconds": 3600, "submitted_at": "2025-04-20T12:00:00Z"})
}

pub async fn sync(site: &Site, jobs: &[Value]) -> Value {
    let reply = site.scheduler("main").await.call("sync", &json!({"jobs": jobs})).await;
    reply.assert_says(200, &[]);
    reply.json()
}

#[tokio::test]
async fn the_words_match_the_chance() {
    for (su, row, words) in [
        (
            20,
            "optics SU 98 2025-05-19 2025-05-22 2025-05-24",
            &["likely to run out around 22 May", "over 95%", "any day from 19 May to 24 May"][..],
        ),
        (
            5,
            "optics SU 0 null null null",
            &["likely to last until 9 July 2025, with about 510 SU to spare", "under 5%"],
        ),
        (
            10,
            "optics SU 29 2025-07-05 null null",
            &["On pace", "it is possible that they run out", "as soon as 5 July"],
        ),
    ] {
        let site = steady(su).await;
        assert_eq!(forecasts(&site, "").await, [row]);
        site.browser_of("bo").await.get("/example/projects/optics").await.assert_reads(words);
        assert_eq!(site.client_of("cy").await.rows("forecasts", KEYS).await, [""; 0]);
    }
}

#[tokio::test]
async fn a_past_forecast_knows_nothing_of_what_came_later() {
    let (site, then) = (steady(8).await, "?at=2025-04-20T06:00");
    let before = forecasts(&site, then).await;
    site.import(&[
        job(31, "bo", "optics", "2025-04-20T07:00", 400),
        job(32, "bo", "optics", "2025-04-22", 300),
    ])
    .await;
    sync(&site, &[waiting("40", "bo", 50)]).await;
    assert_eq!(forecasts(&site, then).await, before);

    // A job that was under way, or waiting, counts at its time limit however soon it then ended.
    let mut chances = Vec::new();
    for (started, hours) in
        [("2025-04-20T05:00", 2), ("2025-04-20T05:00", 30), ("2025-04-21", 2), ("2025-04-23", 30)]
    {
        let (site, [submit, start]) =
            (steady(8).await, ["2025-04-20T04:00", started].map(|time| at(time).unix()));
        let row =
            format!("50|bo|optics|{submit}|{start}|{}|{}|10|2-00:00:00", start + hours * 3600, hours * 3600);
        site.import_log(&format!("{HEADER}|Timelimit\n{row}")).await;
        chances.push(forecasts(&site, then).await);
    }
    assert!(
        chances[0] == chances[1] && chances[2] == chances[3] && !chances.contains(&before),
        "{chances:?}"
    );
}

#[tokio::test]
async fn running_and_waiting_jobs_count_until_they_are_gone() {
    let site = steady(8).await;
    let quiet = chance(&site, "").await;
    sync(&site, &[waiting("40", "bo", 350), waiting("41", "bo", 350), waiting("42", "bo", 90_000)]).await;
    assert!(quiet < 10 && chance(&site, "").await > 90);
    assert_eq!(
        chance(&site, "?at=2025-05-02T01:00").await,
        chance(&steady(8).await, "?at=2025-05-02T01:00").await
    );
    sync(&site, &[waiting("42", "bo", 90_000)]).await;
    assert_eq!(chance(&site, "").await, quiet, "a job that can never start costs nothing");
    site.scheduler("main").await.call("jobs/hold", &start(43, NOW, 600)).await.assert_says(200, &["\"run\""]);
    assert!(chance(&site, "").await > 75);
}

#[tokio::test]
async fn the_member_and_then_the_pi_are_told_of_a_queue_that_exceeds_the_funds() {
    let site = steady(8).await;
    let mut scheduler = site.scheduler("main").await;
    let mut check = async |more: Value| {
        let reply = scheduler.call("jobs/check", &with(&waiting("1", "bo", 10), more)).await.json();
        format!("{} {} {}", reply["decision"], reply["warning"], reply["reason"]).replace('"', "")
    };
    assert_eq!(check(json!({"tasks": 76})).await, "run false This job costs optics at most 10.00 SU.");
    assert_eq!(
        check(json!({"tasks": 77})).await,
        "run true Accepted. These 77 jobs could cost 770.00 SU at their time limits, and optics has only 760.00 SU available. \
         Some of them may have to wait for funds."
    );
    let queue = [waiting("40_[1-70%5]", "bo", 10), with(&waiting("41", "ada", 20), json!({"tasks": 4}))];
    sync(&site, &queue).await;
    assert!(
        check(json!({})).await.contains("This job and those that are waiting already could cost 790.00 SU")
    );

    let mails = emails(&site).await;
    assert_eq!(mails.len(), 1);
    for words in [
        "The waiting jobs of optics could cost more than it has",
        "74 waiting jobs could cost 780",
        "bo: 700.00 SU in 70 jobs",
    ] {
        assert!(mails[0].body.contains(words), "{}", mails[0].body);
    }
    assert!(link_in(&mails[0], "Set a cap for bo").contains("member=bo"));
    for queue in [&queue[..], &[], &queue[..]] {
        sync(&site, queue).await;
        assert_eq!(delivered(&site).await, [""; 0]);
        let alerts = site.client_of("bo").await.rows("alerts", "kind about").await;
        assert_eq!(alerts.contains(&"queue bo".into()), !queue.is_empty(), "{alerts:?}");
    }
    site.agent_of("root").await.must("POST people/bo/merge", json!({"into": "cy"})).await;
    sync(&site, &queue).await;
    assert!(site.client_of("ada").await.rows("alerts", "kind about").await.contains(&"queue cy".into()));
}

#[tokio::test]
async fn an_admin_sees_how_the_forecast_did_on_allocations_that_have_ended() {
    let site = Site::new("2025-06-20").await;
    site.apply(
        &["optics", "secret"].map(|name| grant(name, name, 1000, "2025-04-01", "2025-06-30")).concat(),
    )
    .await;
    let day = |index: i64| crate::site::new_york().iso(at("2025-04-01").plus_seconds(index * 86_400));
    let jobs = (0..80).flat_map(|index| {
        [job(index, "ada", "optics", &day(index), 20), job(100 + index, "cy", "secret", &day(index), 3)]
    });
    site.import(&Vec::from_iter(jobs)).await;
    let mut admin = site.browser_of("root").await;
    admin.get("/example/admin/forecasts").await.assert_reads(&["once some allocations have ended"]);
    site.set_clock("2025-07-02");
    let rows = site
        .client_of("root")
        .await
        .rows("forecasts/record", "stated forecasts ran_out_percent range_held_percent")
        .await;
    // Each is forecast weekly: secret twelve times, and optics seven times before it runs out on its fiftieth day.
    assert_eq!([&rows[0], &rows[5]], ["Under 20% 12 0.0 null", "All 19 36.84 100.0"]);
    assert_eq!(site.client_of("ada").await.get("/api/v1/forecasts/record").await.status, 404);
}

#[tokio::test]
async fn jobs_that_cannot_start_do_not_make_running_out_likely() {
    let site = steady(5).await;
    let (quiet, array) = (chance(&site, "").await, waiting("40_[1-500]", "bo", 10));
    sync(&site, &[with(&array, json!({"blocked": true}))]).await;
    assert_eq!(chance(&site, "").await, quiet);
    site.apply("[[projects]]\nname = 'optics'\nweekly_limit = 5").await;
    sync(&site, &[array]).await;
    assert!(chance(&site, "").await < 10);
    let page = site.browser_of("ada").await.get("/example/projects/optics").await;
    page.assert_reads(&["the waiting jobs could cost 5", "and 850"]);
}

#[tokio::test]
async fn long_funds_that_are_barely_used_are_not_likely_to_run_out() {
    let site = Site::new("2025-04-17").await;
    site.apply(
        &["optics", "secret"].map(|name| grant(name, name, 100_000, "2025-01-01", "2026-12-31")).concat(),
    )
    .await;
    site.import(&[1, 2, 3].map(|id| job(id, "bo", "optics", "2025-03-20", 500))).await;
    assert_eq!(site.client_of("root").await.rows("forecasts", "likely").await, ["null"; 2]);
    let page = site.browser_of("cy").await.get("/example/projects/secret").await;
    page.assert_reads(&[
        "No funds have been used in the last six weeks.",
        "the chance of running out is about",
    ]);
}
