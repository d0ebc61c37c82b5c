use bursar_bank::reports::alerts::AlertQuery;
use bursar_bank::workflows::delivery::{self, MailSelection, Outcome, Outgoing};
use bursar_bank::{MailState, reports};
use serde_json::json;

use crate::admission::{end, start, with};
use crate::site::{HEADER, Site, at, grant, job, lines};

/// Ten days into a hundred, optics has used 40% and secret 10%.
pub async fn hasty() -> Site {
    let site = Site::new("2025-04-11").await;
    site.apply(
        &["optics", "secret"].map(|name| grant(name, name, 1000, "2025-04-01", "2025-07-09")).concat(),
    )
    .await;
    let jobs = [(1, "bo", "optics", 300), (2, "ada", "optics", 100), (3, "cy", "secret", 100)];
    site.import(&jobs.map(|(id, user, account, su)| job(id, user, account, "2025-04-05", su))).await;
    site
}

async fn standing(site: &Site, at: &str) -> Vec<String> {
    let query = AlertQuery { at: Some(at.into()), account: None };
    lines(&reports::alerts::active(&site.read().await, &query).await.unwrap())
        .iter()
        .map(|line| line.trim_end_matches(',').to_owned())
        .collect()
}

async fn kinds(site: &Site) -> Vec<String> {
    site.client_of("root").await.rows("alerts", "account kind").await
}

pub async fn lease(site: &Site, pick: MailSelection) -> Option<Outgoing> {
    let write = site.write().await;
    let mail = delivery::lease(&write, pick, &mut None).await.unwrap();
    write.commit().await.unwrap();
    mail
}

pub async fn finish(site: &Site, mail: &Outgoing, outcome: Outcome) {
    let write = site.write().await;
    delivery::finish(&write, mail.id, outcome).await.unwrap();
    write.commit().await.unwrap();
}

/// Ticks, and takes all mail as a server would.
pub async fn delivered(site: &Site) -> Vec<String> {
    emails(site).await.iter().map(|mail| format!("{}: {}", mail.address, mail.subject)).collect()
}

/// Finds where the link with this label leads, within the portal.
pub fn link_in(mail: &Outgoing, label: &str) -> String {
    let mut lines = mail.body.lines().skip_while(|line| !line.starts_with(label));
    lines
        .nth(1)
        .unwrap_or_else(|| panic!("no {label:?} in {}", mail.body))
        .replace("https://bursar.example.edu", "")
}

pub async fn emails(site: &Site) -> Vec<Outgoing> {
    site.tick().await;
    let mut mails = Vec::new();
    while let Some(mail) = lease(site, MailSelection::Due).await {
        finish(site, &mail, Outcome::Sent).await;
        mails.push(mail);
    }
    mails
}

#[tokio::test]
async fn the_pi_of_a_hasty_project_gets_one_mail_however_often_it_ticks() {
    let site = hasty().await;
    assert_eq!(
        standing(&site, "2025-04-11").await,
        [
            "optics,pace,allocation,40.00,10.00,SU,,2025-05-27",
            "optics,member,allocation,40.00,10.00,SU,bo,2025-05-27"
        ]
    );
    let ticks = tokio::join!(site.tick(), site.tick(), site.tick());
    assert_eq!(ticks.0.written + ticks.1.written + ticks.2.written, 1);
    let mail = lease(&site, MailSelection::Due).await.unwrap();
    insta::assert_snapshot!(format!(
        "To: {} <{}>\nSubject: {}\n\n{}",
        mail.name, mail.address, mail.subject, mail.body
    ));
    assert!(lease(&site, MailSelection::AllWaiting).await.is_none());
    finish(&site, &mail, Outcome::Sent).await;
    site.set_clock("2025-04-12");
    assert_eq!(delivered(&site).await, [""; 0]);
}

#[tokio::test]
async fn it_is_mailed_again_only_when_markedly_worse_or_after_clearing() {
    let site = hasty().await;
    assert_eq!(delivered(&site).await.len(), 1);
    for (id, (now, su, mails)) in (10..).zip([
        ("2025-05-03T02:00", 1, 0),
        ("2025-05-04T02:00", 49, 0),
        ("2025-05-12T02:00", 1, 0),
        ("2025-05-13T02:00", 99, 1),
        // The forecast begins.
        ("2025-05-14T02:00", 150, 1),
        ("2025-05-15T02:00", 100, 1),
    ]) {
        site.set_clock(now);
        site.import(&[job(id, "bo", "optics", &now[..10], su)]).await;
        assert_eq!(delivered(&site).await.len(), mails, "{now}");
    }
}

#[tokio::test]
async fn all_that_is_new_for_a_person_goes_in_one_mail() {
    let site = hasty().await;
    site.apply("[[projects]]\nname = 'secret'\nmanagers = ['ada']\npace_margin = 0").await;
    site.import(&[job(4, "cy", "secret", "2025-04-06", 10)]).await;
    assert_eq!(
        delivered(&site).await,
        [
            "ada@example.edu: optics has used 40% of its allocation in 10% of the time, and 1 more alert",
            "cy@example.edu: secret has used 11% of its allocation in 10% of the time"
        ]
    );
}

#[tokio::test]
async fn a_period_that_is_over_causes_no_mail() {
    let site = hasty().await;
    site.set_clock("2025-08-01");
    assert_eq!(delivered(&site).await, [""; 0]);
}

#[tokio::test]
async fn waiting_mail_is_withdrawn_from_someone_who_has_left_and_when_the_alert_clears() {
    let site = hasty().await;
    assert_eq!(site.tick().await.waiting, 1);
    site.apply("[[projects]]\nname = 'optics'\npi = 'bo'").await;
    assert!(lease(&site, MailSelection::AllWaiting).await.is_none());
    assert_eq!(site.tick().await.written, 1);
    site.apply(&grant("optics", "optics", 9000, "2025-04-01", "2025-07-09")).await;
    assert_eq!(delivered(&site).await, [""; 0]);
    assert_eq!(reports::outbox::count(&site.read().await, MailState::Withdrawn).await, Ok(2));
}

#[tokio::test]
async fn mail_waits_for_an_address_and_is_tried_again_under_the_same_id() {
    let site = hasty().await;
    site.apply("[[projects]]\nname = 'optics'\npi = 'root'").await;
    assert_eq!(delivered(&site).await, [""; 0]);
    site.apply("[[people]]\nusername = 'root'\nemail = 'root@example.edu'").await;
    let first = lease(&site, MailSelection::Due).await.unwrap();
    finish(&site, &first, Outcome::TryAgain("busy".into())).await;
    assert!(lease(&site, MailSelection::Due).await.is_none());
    assert_eq!(lease(&site, MailSelection::AllWaiting).await.unwrap().message_id, first.message_id);
    // That sender died, so its lease runs out.
    site.set_clock("2025-04-11T00:11");
    assert_eq!(lease(&site, MailSelection::Due).await.unwrap().message_id, first.message_id);
}

#[tokio::test]
async fn a_past_alert_is_judged_on_what_running_jobs_had_cost_by_then() {
    let site = Site::new("2025-08-01").await;
    site.apply(&grant("g", "optics", 2400, "2025-04-01", "2025-07-09")).await;
    let [start, end] = ["2025-04-01", "2025-04-21"].map(|day| at(day).unix());
    site.import_log(&format!("{HEADER}\n1|ada|optics|{start}|{start}|{end}|{}|5", end - start)).await;
    assert_eq!(standing(&site, "2025-04-02").await, [""; 0]);
    assert!(standing(&site, "2025-04-11").await[0].starts_with("optics,pace,allocation,50.00,10.00,SU"));
    assert_eq!(site.available(Some("2025-04-02")).await, ["optics 0.00"]);
}

#[tokio::test]
async fn a_refused_alert_is_written_again_when_the_address_is_mended() {
    let site = hasty().await;
    site.tick().await;
    finish(&site, &lease(&site, MailSelection::Due).await.unwrap(), Outcome::Refused("550".into())).await;
    assert_eq!(delivered(&site).await, [""; 0]);
    site.apply("[[people]]\nusername = 'ada'\nemail = 'right@example.edu'").await;
    assert!(delivered(&site).await[0].starts_with("right@example.edu"));
}

#[tokio::test]
async fn a_pair_is_paced_by_month_and_quarter_on_both_its_accounts() {
    let site = Site::new("2025-07-08").await;
    site.apply("[[projects]]\nname = 'optics'\npaid = { cores = 100, from = 2025-07-01 }").await;
    site.import(&[
        job(1, "ada", "optics-hi", "2025-07-02", 17_520),
        job(2, "bo", "optics", "2025-07-03", 5_840),
    ])
    .await;
    assert_eq!(standing(&site, "2025-07-08").await, ["optics,pace,month,40.00,22.58,SU"]);
    assert_eq!(
        delivered(&site).await,
        ["ada@example.edu: optics has used 40% of its allocation for this month in 23% of the time"]
    );
}

#[tokio::test]
async fn the_forecast_warns_before_the_pace_does_and_names_the_day() {
    let site = Site::new("2025-06-01").await;
    site.apply(&grant("g", "optics", 1000, "2025-04-01", "2025-07-09")).await;
    let days = (18..=31).map(|day| job(day, ["ada", "bo"][day % 2], "optics", &format!("2025-05-{day}"), 45));
    site.import(&days.collect::<Vec<_>>()).await;
    assert_eq!(standing(&site, "2025-05-24").await, [""; 0]);
    assert_eq!(
        standing(&site, "2025-06-01").await,
        ["optics,forecast,allocation,63.00,61.00,SU,,2025-06-19"]
    );
    assert_eq!(
        delivered(&site).await,
        ["ada@example.edu: optics is likely to run out of funds around 19 June"]
    );
    let page = site.browser_of("bo").await.get("/example/projects/optics").await;
    page.assert_says(
        200,
        &[
            "The funds are likely to run out around 19 June, 20 days early.",
            "The funds could run out as soon as ",
        ],
    );
}

#[tokio::test]
async fn a_plan_replaces_the_straight_line_and_the_centre_sees_the_sum() {
    let site = hasty().await;
    site.apply("[[clusters]]\nname = 'main'\ncores = 10").await;
    let (mut pi, page) = (site.browser_of("ada").await, "/example/projects/optics/plan");
    pi.post(page, &[("2025-04", "950"), ("2025-05", "lots")])
        .await
        .assert_says(422, &["May 2025: ", "value=\"950\""]);
    assert!(kinds(&site).await.contains(&"optics pace".into()));
    assert_eq!(site.browser_of("bo").await.post(page, &[("2025-04", "950")]).await.status, 404);
    assert_eq!(pi.post(page, &[("2025-04", "950"), ("2025-05", "")]).await.status, 303);
    assert!(!kinds(&site).await.contains(&"optics pace".into()));
    pi.get("/example/projects/optics").await.assert_says(200, &["Planned by now", "32%"]);
    let mut other = site.agent_of("cy").await;
    other.must("PATCH projects/secret/plan", json!({"months": ["2025-04 850", "2025-05 1k"]})).await;
    other.must("PATCH projects/secret/plan", json!({"months": ["2025-05"]})).await;
    assert!(
        other
            .refusal("PATCH projects/secret/plan", json!({"months": ["2035-05 1"]}))
            .await
            .starts_with("400")
    );
    let huge: Vec<String> = (5..8).map(|month| format!("2025-0{month} 50000m")).collect();
    assert!(
        other
            .refusal("PATCH projects/secret/plan", json!({"months": huge}))
            .await
            .contains("adds up to more")
    );
    let sums =
        site.client_of("root").await.rows("plans", "month projects planned capacity planned_percent").await;
    assert_eq!(sums[..2], ["2025-04 2 1800.0 7200.0 25.0", "2025-05 0 0.0 7440.0 0.0"]);
}

#[tokio::test]
async fn a_planned_burst_is_silent_until_its_day_has_passed() {
    let site = hasty().await;
    assert_eq!(site.tick().await.waiting, 1);
    let mut pi = site.agent_of("ada").await;
    assert!(
        pi.refusal("PUT projects/optics/planned-burst", json!({"through": "2025-04-10"}))
            .await
            .starts_with("400")
    );
    pi.must("PUT projects/optics/planned-burst", json!({"through": "2025-04-12"})).await;
    site.set_clock("2025-04-12T23:00");
    assert_eq!(delivered(&site).await, [""; 0]);
    assert_eq!(pi.rows("alerts", "kind planned_through").await, ["pace 2025-04-12"]);
    site.set_clock("2025-04-13");
    assert_eq!(delivered(&site).await.len(), 1);
    assert_eq!(pi.rows("projects/optics/alerts", "kind user mails").await, ["member bo 0", "pace null 1"]);
}

#[tokio::test]
async fn a_budget_is_paced_on_its_parts_and_the_nearest_margin_holds() {
    let site = Site::new("2025-04-11").await;
    let part = |key, account, su, parent| {
        grant(key, account, su, "2025-04-01", "2025-07-09") + &format!("parent = '{parent}'\n")
    };
    let tree = "[[departments]]\nname = 'science'\nofficers = ['cy']\n[[departments]]\nname = 'physics'\nparent = 'science'\n\
        [[projects]]\nname = 'optics'\ndepartment = 'physics'\n";
    site.apply(
        &[
            tree.into(),
            grant("s", "science", 2000, "2025-04-01", "2025-07-09"),
            part("p", "physics", 1500, "s"),
            part("o", "optics", 1000, "p"),
        ]
        .concat(),
    )
    .await;
    site.import(&[job(1, "ada", "optics", "2025-04-01", 420)]).await;
    let used =
        ["optics,pace,allocation,42.00", "physics,pace,allocation,28.00", "science,pace,allocation,21.00"];
    assert_eq!(
        standing(&site, "2025-04-11")
            .await
            .iter()
            .map(|line| line.split(",10.00").next().unwrap())
            .collect::<Vec<_>>(),
        used
    );
    assert_eq!(
        delivered(&site).await[1],
        "cy@example.edu: science has used 21% of its budget in 10% of the time"
    );
    site.browser_of("cy")
        .await
        .get("/example/departments/science")
        .await
        .assert_says(200, &["Spending too fast", "it is possible that they run out"]);
    site.agent_of("cy").await.must("PUT projects/science/margin", json!({"pace_margin": 40})).await;
    assert_eq!(kinds(&site).await, [""; 0]);
    site.agent_of("ada").await.must("PUT projects/optics/margin", json!({"pace_margin": 0})).await;
    assert_eq!(kinds(&site).await, ["optics pace"]);
}

#[tokio::test]
async fn members_hear_of_empty_funds_only_when_their_jobs_wait() {
    let site = Site::new("2025-04-11T12:00").await;
    site.apply(&grant("g", "optics", 100, "2025-04-01", "2025-06-30")).await;
    let mut scheduler = site.scheduler("main").await;
    scheduler.call("jobs/hold", &start(1, "2025-04-11T12:00", 95)).await;
    assert_eq!(delivered(&site).await, ["ada@example.edu: optics has under 10% of its funds available"]);
    scheduler.call("jobs/hold", &start(2, "2025-04-11T12:00", 5)).await;
    assert_eq!(delivered(&site).await, ["ada@example.edu: optics has no funds available for new jobs"]);
    scheduler.call("jobs/hold", &with(&start(3, "2025-04-11T12:00", 5), json!({"user": "bo"}))).await;
    assert_eq!(delivered(&site).await, ["bo@example.edu: optics has no funds available for new jobs"]);
    // Holds that come and go are one alert.
    site.set_clock("2025-04-11T12:01");
    scheduler.call("jobs/settle", &end(&start(1, "2025-04-11T12:00", 95), 1)).await;
    assert_eq!((delivered(&site).await, kinds(&site).await), (vec![], vec![]));
    scheduler.call("jobs/hold", &start(4, "2025-04-11T12:01", 90)).await;
    assert_eq!(delivered(&site).await, ["bo@example.edu: optics has under 10% of its funds available"]);
}

#[tokio::test]
async fn a_second_run_out_and_a_moved_end_are_told_again() {
    let site = Site::new("2025-04-11").await;
    for (id, su, spent) in [(1, 1000, 1000), (2, 9000, 8000)] {
        site.apply(&grant("g", "optics", su, "2025-04-01", "2025-07-09")).await;
        site.import(&[job(id, "ada", "optics", "2025-04-02", spent)]).await;
        assert_eq!(delivered(&site).await, ["ada@example.edu: optics has no funds available for new jobs"]);
    }
    for through in ["2025-04-15", "2025-05-05", "2025-04-16"] {
        site.apply(&grant("s", "secret", 10, "2025-01-01", through)).await;
        assert_eq!(delivered(&site).await.len(), 1, "{through}");
    }
}

#[tokio::test]
async fn a_running_job_counts_once_and_on_every_page() {
    let site = Site::new("2025-04-11").await;
    site.apply(
        &(grant("g", "optics", 1000, "2025-04-01", "2025-07-09")
            + "[[projects]]\nname = 'secret'\nrecharge = { set_point = 1500, from = 2025-04-01 }"),
    )
    .await;
    let mut scheduler = site.scheduler("main").await;
    for (id, user, account) in [(1, "bo", "optics"), (2, "cy", "secret")] {
        scheduler
            .call(
                "jobs/hold",
                &with(
                    &start(id, "2025-04-11", 10),
                    json!({"user": user, "account": account, "time_limit_seconds": 288_000}),
                ),
            )
            .await;
    }
    site.set_clock("2025-04-14T00:00:01");
    assert!(site.client_of("cy").await.rows("alerts", "kind").await.is_empty());
    site.tick().await;
    assert!(
        lease(&site, MailSelection::Due).await.unwrap().body.contains("member=bo&currency=SU&amount=720&")
    );
    site.browser_of("ada")
        .await
        .get("/example/projects/optics")
        .await
        .assert_says(200, &["Spending too fast", "bo · 720.00 SU in 1 job"]);
}

#[tokio::test]
async fn a_recharging_share_alerts_when_little_is_available() {
    let site = Site::new("2025-04-11").await;
    site.apply("[[projects]]\nname = 'optics'\nrecharge = { set_point = 1000, from = 2025-04-01 }").await;
    site.import(&[job(1, "bo", "optics", "2025-04-10T22:00", 950)]).await;
    assert_eq!(delivered(&site).await, ["ada@example.edu: optics has under 10% of its funds available"]);
    site.set_clock("2025-05-11");
    assert_eq!(kinds(&site).await, [""; 0]);
}

#[tokio::test]
async fn an_ending_is_told_thirty_and_seven_days_before() {
    let site = Site::new("2025-04-11").await;
    site.apply(&grant("g", "optics", 1000, "2025-04-01", "2025-07-09")).await;
    site.set_clock("2025-05-21");
    assert_eq!(delivered(&site).await, ["ada@example.edu: Much of the allocation of optics may go unused"]);
    for (day, mails) in
        [("2025-06-09", 0), ("2025-06-10", 1), ("2025-07-02", 0), ("2025-07-03", 1), ("2025-07-10", 0)]
    {
        site.set_clock(day);
        assert_eq!(
            delivered(&site).await,
            vec!["ada@example.edu: An allocation of optics ends on 9 July 2025, with 1.00 kSU unused"; mails],
            "{day}"
        );
    }
}

#[tokio::test]
async fn an_idle_job_is_told_to_its_user_and_a_silent_cluster_to_the_admins() {
    let site = Site::new("2025-04-11").await;
    site.apply("[[people]]\nusername = 'root'\nemail = 'root@example.edu'").await;
    site.scheduler("main").await;
    let rows = [
        (1, "2025-04-10", 100, "19:59:00"),
        (2, "2025-04-10", 100, "20:00:00"),
        (3, "2025-04-10", 99, "00:01:00"),
        (4, "2025-03-10", 500, "00:01:00"),
    ];
    let rows = rows.map(|(id, day, cores, cpu)| format!("{}|{cpu}", job(id, "bo", "optics", day, cores)));
    site.import_log(&format!("{HEADER}|TotalCPU\n{}", rows.join("\n"))).await;
    assert_eq!(delivered(&site).await, ["bo@example.edu: Your job 1 left most of its cores idle"]);
    site.set_clock("2025-04-12");
    assert_eq!(delivered(&site).await, ["root@example.edu: The cluster main has reported nothing for a day"]);
    site.browser_of("root").await.get("/example/admin").await.assert_says(200, &["1 cluster with no report"]);
    site.import(&[job(5, "bo", "optics", "2025-04-11", 1)]).await;
    assert_eq!(kinds(&site).await, ["optics idle-job"]);
}

#[tokio::test]
async fn a_clock_that_was_once_far_ahead_does_not_silence_the_alerts() {
    let site = hasty().await;
    site.tick().await;
    site.set_clock("2025-06-01");
    site.tick().await;
    site.set_clock("2025-04-12");
    site.import(&[job(4, "cy", "secret", "2025-04-11", 500)]).await;
    assert!(
        delivered(&site).await.iter().any(|mail| mail.starts_with("cy@example.edu: secret has used 60%"))
    );
}
