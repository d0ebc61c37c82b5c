//! The weekly limit.

use bursar_bank::upkeep::centre_file;
use serde_json::{Value, json};

use crate::admission::{end, start, with};
use crate::alerts::{delivered, emails, link_in};
use crate::forecasts::{sync, waiting};
use crate::site::{Site, grant, job};

const NOW: &str = "2025-04-21T12:00";
const ASKED: &str = "ada@example.edu: A member of optics has reached the weekly limit";

/// Of 10,000 SU, a member may use 500 in seven days. Bo has used 400 of that, and more before.
async fn limited() -> Site {
    let site = Site::new(NOW).await;
    site.apply(&grant("g", "optics", 10_000, "2025-04-01", "2025-07-09")).await;
    site.apply("[[projects]]\nname = 'optics'\nmembers = ['cy']\nweekly_limit = 5").await;
    site.import(&[
        job(1, "bo", "optics", "2025-04-14T23:00", 900),
        job(2, "bo", "optics", "2025-04-15", 400),
    ])
    .await;
    site
}

async fn hold(site: &Site, id: u32, user: &str, time: &str, su: i64) -> Value {
    site.scheduler("main")
        .await
        .call("jobs/hold", &with(&start(id.into(), time, su), json!({"user": user})))
        .await
        .json()
}

#[tokio::test]
async fn only_that_members_jobs_wait_until_the_weeks_use_has_fallen() {
    let site = limited().await;
    let answer = hold(&site, 3, "bo", NOW, 101).await;
    assert_eq!(answer["decision"], "defer");
    assert_eq!(
        answer["reason"],
        "Your weekly limit on optics, 500.00 SU in seven days, leaves 100.00 SU; this job needs 101.00 SU, and is 1.00 SU short. \
         The job waits until the PI lifts the limit, or until the use of the last seven days has fallen. A time limit of 0:59:00 would fit now."
    );
    for (id, user, su, decision) in
        [(4, "bo", 100, "run"), (5, "bo", 1, "defer"), (6, "cy", 500, "run"), (7, "ada", 900, "run")]
    {
        assert_eq!(hold(&site, id, user, NOW, su).await["decision"], decision, "{id}");
    }
    let mut scheduler = site.scheduler("main").await;
    assert_eq!(scheduler.call("jobs/check", &waiting("8", "bo", 5000)).await.json()["decision"], "run");
    site.set_clock("2025-04-21T12:30");
    scheduler
        .call("jobs/settle", &end(&with(&start(4, NOW, 100), json!({"user": "bo"})), 1800))
        .await
        .assert_says(200, &[]);
    site.set_clock("2025-04-22");
    assert_eq!(hold(&site, 9, "bo", "2025-04-22", 451).await["decision"], "defer");
    assert_eq!(hold(&site, 9, "bo", "2025-04-22", 450).await["decision"], "run");
    site.assert_verifies().await;
}

#[tokio::test]
async fn the_pi_answers_from_the_email_without_signing_in_and_can_change_the_answer() {
    let site = limited().await;
    let orders = sync(&site, &[waiting("3", "bo", 200), waiting("4", "cy", 200)]).await;
    assert_eq!(
        Vec::from_iter(
            orders["jobs"].as_array().unwrap().iter().map(|own| own["decision"].as_str().unwrap())
        ),
        ["defer", "run"]
    );
    let mails = emails(&site).await;
    assert_eq!(mails.len(), 1);
    let (link, mut phone) = (link_in(&mails[0], "Let bo go on"), site.browser());
    for _ in 0..2 {
        phone
            .get(&link)
            .await
            .assert_reads(&["Let bo go past the weekly limit?", "has used or reserved 400 SU of 500 SU"]);
        assert_eq!(hold(&site, 3, "bo", NOW, 200).await["decision"], "defer");
        assert_eq!(delivered(&site).await, [""; 0]);
    }
    for wrong in [link.replace("-1-", "-3-"), link[..link.len() - 1].to_owned()] {
        assert_eq!(phone.post(&wrong, &[("answer", "go_on")]).await.status, 404, "{wrong}");
    }
    assert_eq!(phone.post(&link, &[("answer", "maybe")]).await.status, 400);
    for _ in 0..2 {
        phone
            .post(&link, &[("answer", "go_on")])
            .await
            .assert_reads(&["bo may go on", "until 28 April 2025, 12:00"]);
    }
    assert_eq!(phone.get("/example").await.status, 303, "the link signs nobody in");
    assert_eq!(delivered(&site).await, ["bo@example.edu: You may go past the weekly limit of optics"]);
    assert_eq!(hold(&site, 3, "bo", NOW, 200).await["decision"], "run");
    assert!(
        site.client_of("root")
            .await
            .rows("audit", "by details")
            .await
            .iter()
            .any(|row| row.starts_with("ada bo may go past"))
    );

    phone
        .post(&link, &[("answer", "keep")])
        .await
        .assert_reads(&["bo is kept to the limit", "600 SU of 500 SU"]);
    assert_eq!(hold(&site, 5, "bo", NOW, 600).await["decision"], "defer");
    assert_eq!(delivered(&site).await, ["bo@example.edu: The weekly limit of optics stays"]);
    site.set_clock("2025-04-28T12:01");
    assert_eq!(phone.get(&link).await.status, 404);
    assert_eq!(hold(&site, 5, "bo", "2025-04-28T12:01", 600).await["decision"], "defer");
    assert_eq!(delivered(&site).await, [ASKED]);
}

#[tokio::test]
async fn a_link_ends_with_its_readers_role_or_address_and_with_the_limit() {
    for change in [
        "[[projects]]\nname = 'optics'\npi = 'cy'",
        "[[people]]\nusername = 'ada'\nemail = 'new@example.edu'",
        "[[projects]]\nname = 'optics'\nweekly_limit = 0",
        "[[projects]]\nname = 'optics'\nmanagers = ['bo']",
        "[[people]]\nusername = 'bo'\nremoved = true",
    ] {
        let site = limited().await;
        hold(&site, 3, "bo", NOW, 200).await;
        let link = link_in(&emails(&site).await[0], "Let bo go on");
        site.apply(change).await;
        assert_eq!(site.browser().post(&link, &[("answer", "go_on")]).await.status, 404, "{change}");
    }
}

#[tokio::test]
async fn the_portal_the_api_and_the_centre_file_agree() {
    let site = limited().await;
    let (mut pi, mut pages) = (site.agent_of("ada").await, site.browser_of("ada").await);
    hold(&site, 3, "bo", NOW, 200).await;
    pages.get("/example").await.assert_reads(&["The jobs of bo wait for your answer."]);
    site.browser_of("bo")
        .await
        .get("/example")
        .await
        .assert_reads(&["Your weekly limit is 500 SU in seven days."]);
    assert_eq!(
        pi.rows("projects/optics/weekly-limit/answers", "member state used limit").await,
        ["bo waiting 400.0 500.0"]
    );
    let answer = |member: &str| json!({"member": member, "answer": "go_on"});
    assert!(
        pi.refusal("PUT projects/optics/weekly-limit/answers", answer("ada"))
            .await
            .contains("does not apply to the PI")
    );
    assert!(
        site.agent_of("bo")
            .await
            .refusal("PUT projects/optics/weekly-limit/answers", answer("bo"))
            .await
            .starts_with("404")
    );
    pages
        .confirm("/example/projects/optics/weekly-limit/answer", &[("member", "bo"), ("answer", "go_on")])
        .await;
    assert_eq!(pi.must("PUT projects/optics/weekly-limit/answers", answer("bo")).await, [""; 0]);
    assert_eq!(delivered(&site).await, ["bo@example.edu: You may go past the weekly limit of optics"]);

    for changes in [1, 0] {
        assert_eq!(pi.must("PUT projects/optics/weekly-limit", json!({"percent": 1})).await.len(), changes);
    }
    assert_eq!(hold(&site, 3, "bo", NOW, 200).await["decision"], "run");
    assert_eq!(hold(&site, 4, "cy", NOW, 101).await["decision"], "defer");
    let file = centre_file::export(&site.read().await).await.unwrap();
    assert!(file.contains("weekly_limit = 1\n") && site.apply_file(file).await.unwrap().is_empty());
    pages
        .confirm("/example/projects/optics/weekly-limit", &[("percent", "")])
        .await
        .assert_reads(&["has no weekly limit now"]);
    assert_eq!(hold(&site, 4, "cy", NOW, 101).await["decision"], "run");
    assert_eq!(delivered(&site).await, [""; 0]);
}

#[tokio::test]
async fn a_cluster_that_only_warns_asks_nobody() {
    let site = limited().await;
    site.apply("[[clusters]]\nname = 'main'\nmode = 'warn'").await;
    assert_eq!(hold(&site, 3, "bo", NOW, 200).await["decision"], "run");
    sync(&site, &[waiting("4", "bo", 200)]).await;
    assert_eq!(delivered(&site).await, [""; 0]);
}

#[tokio::test]
async fn the_limit_follows_the_funds_and_says_what_cannot_start() {
    let site = limited().await;
    let array = with(&waiting("3", "cy", 200), json!({"tasks": 10}));
    let reply = site.scheduler("main").await.call("jobs/check", &array).await;
    reply
        .assert_says(200, &["Your weekly limit leaves 500.00 SU, which is enough to start 2 of these jobs."]);
    site.agent_of("ada").await.must("POST projects/optics/returns", json!({"amount": 8000})).await;
    let answer = hold(&site, 4, "cy", NOW, 101).await;
    assert!(answer["reason"].as_str().unwrap().contains("costs more than the whole limit"), "{answer}");
    assert_eq!(hold(&site, 4, "cy", NOW, 100).await["decision"], "run");
}

#[tokio::test]
async fn the_question_lasts_while_jobs_wait_and_comes_back_with_the_next_runaway() {
    let site = limited().await;
    let (queue, mut pi) =
        ([with(&waiting("3", "bo", 200), json!({"tasks": 3}))], site.client_of("ada").await);
    sync(&site, &queue).await;
    assert!(emails(&site).await[0].body.contains("3 jobs in the queue could cost 600 SU more."));
    for (time, jobs, waiting, mails) in [
        ("2025-04-21T14:00", &queue[..], 1, 0),
        ("2025-04-21T16:00", &[], 0, 0),
        ("2025-04-23", &[waiting("4", "bo", 600)], 1, 1),
    ] {
        site.set_clock(time);
        sync(&site, jobs).await;
        assert_eq!(pi.rows("projects/optics/weekly-limit/answers", "member").await.len(), waiting, "{time}");
        assert_eq!(delivered(&site).await, vec![ASKED; mails], "{time}");
    }
}
