//! The commands of a cluster's users.

use bursar_bank::CredentialKind;
use bursar_bank::directory::clusters;
use bursar_bank::directory::credentials::Owner;
use serde_json::json;

use crate::admission::{start, with};
use crate::browser::Browser;
use crate::site::{Site, grant, job};

const NOW: &str = "2025-05-11T12:00";

async fn run(client: &mut Browser, line: &str) -> String {
    let answer =
        client.call("commands", &json!({"arguments": line.split(' ').collect::<Vec<_>>()})).await.json();
    answer["output"].as_str().or(answer["detail"].as_str()).unwrap().to_owned()
}

#[tokio::test]
async fn each_command_has_the_layout_that_its_users_know() {
    let site = Site::new(NOW).await;
    let share = "[[projects]]\nname = 'waves'\npi = 'ada'\nmembers = ['bo']\nrecharge = { set_point = 1250000, from = 2025-04-01 }\n";
    let funds = [
        grant("g", "optics", 20_000, "2025-04-01", "2025-06-30"),
        grant("s", "secret", 7, "2025-04-01", "2025-06-30"),
    ];
    site.apply(&format!("{share}{}[[credit_limits]]\naccount = 'optics'\namount = 10", funds.concat())).await;
    let jobs = [
        (1, "ada", "optics", "2025-04-02", 300),
        (2, "bo", "optics", "2025-04-30T23:00", 20),
        (3, "bo", "optics", "2025-05-01", 1),
        (4, "bo", "waves", "2025-05-04T11:00", 600_000),
    ];
    site.import(&jobs.map(|(id, user, account, day, su)| job(id, user, account, day, su))).await;
    let mut scheduler = site.scheduler("main").await;
    scheduler.call("jobs/hold", &start(5, NOW, 50)).await;
    let waiting = with(&start(6, "2025-05-11T11:15", 19_700), json!({"user": "bo", "started_at": null}));
    scheduler.call("sync", &json!({"jobs": [start(5, NOW, 50), waiting]})).await;
    let main = clusters::find(&site.read().await, "main").await.unwrap();
    let (mut login, mut transcript) = (
        site.client(Owner::Cluster(&main), CredentialKind::Login).await.with_header("bursar-user", "bo"),
        String::new(),
    );
    for line in [
        "mybalance",
        "gbalance -u bo",
        "gbalance -h -p optics --show name,balance --available --raw",
        "gbalance -h --total --quiet",
        "gbalance -p secret",
        "gstatement -h -p optics -s 2025-04-01 -e 2025-05-01",
        "gstatement -a 1 --summarize",
        "gstatement -a 2",
        "gstatement -s 2025-13-01",
        "usage_report -p optics -s 2025-04-01 -e 2025-06-01",
        "quarterly_project_usage -p optics",
        "sbalance",
        "waittime sacct -S 2025-04-01 -E 2025-05-02",
        "waittime squeue -p batch",
        "why",
        "why 5",
        "why 77",
        "estimate --cores 8 --time-limit 2h --account waves",
        "estimate --cores 8 --user cy",
    ] {
        transcript += &format!("$ {line}\n{}\n", run(&mut login, line).await);
    }
    insta::assert_snapshot!(transcript);
    assert!(run(&mut login, "export").await.contains("unrecognized subcommand"));
}

#[tokio::test]
async fn the_shares_of_a_pair_add_up() {
    let site = Site::new(NOW).await;
    site.apply("[[projects]]\nname = 'optics'\npaid = { cores = 100, from = 2025-04-01 }").await;
    site.import(&[
        job(1, "ada", "optics-hi", "2025-04-11", 1_000),
        job(2, "ada", "optics", "2025-04-11", 500),
    ])
    .await;
    let mut pi = site.client_of("ada").await;
    let (normal, twin) =
        (run(&mut pi, "sbalance -A optics").await, run(&mut pi, "sbalance -A optics-hi").await);
    for line in ["175,200 shares", " 500 used", "59,400 moved out", "66% AVAILABLE"] {
        assert!(normal.contains(line), "{normal}");
    }
    assert!(twin.contains("58,400 shares (hours/month)"), "{twin}");
}

#[tokio::test]
async fn a_student_gets_no_line_about_a_classmate() {
    let site = Site::new(NOW).await;
    site.apply(&format!(
        "[[projects]]\nname = 'optics'\nclass = true\nmembers = ['cy']\n{}",
        grant("g", "optics", 100, "2025-04-01", "2025-06-30")
    ))
    .await;
    site.import(&[job(1, "cy", "optics", "2025-05-11", 5), job(2, "bo", "optics", "2025-05-11", 5)]).await;
    site.scheduler("main")
        .await
        .call("sync", &json!({"jobs": [with(&start(3, NOW, 1), json!({"user": "cy", "started_at": null}))]}))
        .await;
    let mut student = site.client_of("bo").await;
    for line in [
        "gstatement",
        "gstatement --summarize",
        "usage_report",
        "quarterly_project_usage",
        "sbalance",
        "waittime sacct -a",
        "waittime squeue",
        "why 3",
    ] {
        let text = run(&mut student, line).await;
        assert!(
            !text.contains("cy ")
                && (line.contains("squeue") || line.contains("why") || text.contains("bo ")),
            "{line}: {text}"
        );
    }
}
