use bursar_bank::alerts::{self, AlertQuery};
use bursar_bank::outbox::{self, Outcome, Outgoing, Pick, State};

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
    lines(&alerts::standing(&site.read().await, &AlertQuery { at: Some(at.into()) }).await.unwrap())
}

pub async fn lease(site: &Site, pick: Pick) -> Option<Outgoing> {
    let write = site.write().await;
    let mail = outbox::lease(&write, pick, None).await.unwrap();
    write.commit().await.unwrap();
    mail
}

async fn finish(site: &Site, mail: &Outgoing, outcome: Outcome) {
    let write = site.write().await;
    outbox::finish(&write, mail.id, outcome).await.unwrap();
    write.commit().await.unwrap();
}

/// Ticks, and takes all mail as a server would.
async fn delivered(site: &Site) -> Vec<String> {
    site.tick().await;
    let mut mails = Vec::new();
    while let Some(mail) = lease(site, Pick::Due).await {
        finish(site, &mail, Outcome::Sent).await;
        mails.push(format!("{}: {}", mail.address, mail.subject));
    }
    mails
}

#[tokio::test]
async fn the_pi_of_a_hasty_project_gets_one_mail_however_often_it_ticks() {
    let site = hasty().await;
    assert_eq!(standing(&site, "2025-04-11").await, ["optics,pace,allocation,40.00,10.00,SU"]);
    let ticks = tokio::join!(site.tick(), site.tick(), site.tick());
    assert_eq!(ticks.0.written + ticks.1.written + ticks.2.written, 1);
    let mail = lease(&site, Pick::Due).await.unwrap();
    insta::assert_snapshot!(format!(
        "To: {} <{}>\nSubject: {}\n\n{}",
        mail.name, mail.address, mail.subject, mail.body
    ));
    assert!(lease(&site, Pick::AllWaiting).await.is_none());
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
        ("2025-05-14T02:00", 150, 0),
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
            "ada@example.edu: 2 of your projects are spending too fast",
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
    assert!(lease(&site, Pick::AllWaiting).await.is_none());
    assert_eq!(site.tick().await.written, 1);
    site.apply(&grant("optics", "optics", 9000, "2025-04-01", "2025-07-09")).await;
    assert_eq!(delivered(&site).await, [""; 0]);
    assert_eq!(outbox::count(&site.read().await, State::Withdrawn).await, Ok(2));
}

#[tokio::test]
async fn mail_waits_for_an_address_and_is_tried_again_under_the_same_id() {
    let site = hasty().await;
    site.apply("[[projects]]\nname = 'optics'\npi = 'root'").await;
    assert_eq!(delivered(&site).await, [""; 0]);
    site.apply("[[people]]\nusername = 'root'\nemail = 'root@example.edu'").await;
    let first = lease(&site, Pick::Due).await.unwrap();
    finish(&site, &first, Outcome::TryAgain("busy".into())).await;
    assert!(lease(&site, Pick::Due).await.is_none());
    assert_eq!(lease(&site, Pick::AllWaiting).await.unwrap().message_id, first.message_id);
    // That sender died, so its lease runs out.
    site.set_clock("2025-04-11T00:11");
    assert_eq!(lease(&site, Pick::Due).await.unwrap().message_id, first.message_id);
}

#[tokio::test]
async fn a_past_alert_is_judged_on_what_running_jobs_had_cost_by_then() {
    let site = Site::new("2025-08-01").await;
    site.apply(&grant("g", "optics", 2400, "2025-04-01", "2025-07-09")).await;
    let [start, end] = ["2025-04-01", "2025-04-21"].map(|day| at(day).unix());
    site.import_log(&format!("{HEADER}\n1|ada|optics|{start}|{start}|{end}|{}|5", end - start)).await;
    assert_eq!(standing(&site, "2025-04-02").await, [""; 0]);
    assert_eq!(standing(&site, "2025-04-11").await, ["optics,pace,allocation,50.00,10.00,SU"]);
    assert_eq!(site.available(Some("2025-04-02")).await, ["optics 0.00"]);
}

#[tokio::test]
async fn a_refused_alert_is_written_again_when_the_address_is_mended() {
    let site = hasty().await;
    site.tick().await;
    finish(&site, &lease(&site, Pick::Due).await.unwrap(), Outcome::Refused("550".into())).await;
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
        ["ada@example.edu: optics has used 40% of its month's share in 23% of the time"]
    );
}
