//! The files that Open OnDemand reads.

use bursar_bank::CredentialKind;
use bursar_bank::directory::clusters;
use bursar_bank::directory::credentials::Owner;
use serde_json::{Value, json};

use crate::admission::start;
use crate::commands::Shell;
use crate::site::{Site, at, grant, job};

const NOW: &str = "2025-04-11T12:00";

fn lines(file: &Value) -> Vec<String> {
    let line = |row: &Value| format!("{} {} {}", row["user"], row["project"], row["value"]).replace('"', "");
    file["balances"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test]
async fn each_member_has_what_they_can_still_spend() {
    let site = Site::new(NOW).await;
    site.apply(&format!(
        "clusters = [{{ name = 'other' }}]
        projects = [
          {{ name = 'optics', members = ['cy', {{ username = 'di', through = 2025-04-10 }}], caps = [{{ member = 'bo', amount = 150 }}] }},
          {{ name = 'closed', pi = 'ada', closed = true }}, {{ name = 'free', pi = 'ada' }}, {{ name = 'spent', pi = 'ada' }},
        ]
        {}clusters = ['main']\n{}{}{}",
        grant("g", "optics", 1_000, "2025-04-01", "2025-06-30"),
        grant("c", "closed", 5, "2025-04-01", "2025-06-30"),
        grant("f", "free", 77, "2025-04-01", "2025-06-30").replace("77", "'unlimited'"),
        grant("s", "spent", 5, "2025-01-01", "2025-03-31"),
    ))
    .await;
    site.import(&[job(1, "bo", "optics", "2025-04-02", 100)]).await;
    let (mut scheduler, mut hold) = (site.scheduler("main").await, start(2, NOW, 1));
    hold["time_limit_seconds"] = 900.into();
    scheduler.call("jobs/hold", &hold).await;
    let file = scheduler.get("/api/v1/ondemand/balances").await.json();
    assert_eq!((&file["version"], &file["timestamp"]), (&json!(1), &json!(at(NOW).unix())));
    assert_eq!(file["config"], json!({"unit": "SU", "project_type": "project"}));
    assert_eq!(lines(&file), ["ada optics 899.75", "bo optics 50.0", "cy optics 899.75", "ada spent 0.0"]);
    let cluster = clusters::find(&site.read().await, "main").await.unwrap();
    let mut login = site.client(Owner::Cluster(&cluster), CredentialKind::Login).await;
    assert_eq!(
        lines(&login.get("/api/v1/ondemand/balances?cluster=other").await.json())[0],
        "ada optics 0.0"
    );
    site.client_of("ada").await.get("/api/v1/ondemand/balances").await.assert_says(404, &[]);
}

#[tokio::test]
async fn quotas_are_in_blocks_and_say_a_members_share_only_if_it_is_known() {
    let site = Site::new(NOW).await;
    site.apply("filesystems = [{ name = 'work', path = '/gpfs/work' }]
        storage = [{ key = 'q', project = 'optics', filesystem = 'work', quota = '1 TiB', files = 900, from = 2025-01-01 }]").await;
    let mut admin = site.agent_of("root").await;
    assert_eq!(admin.get("/api/v1/ondemand/quotas").await.json()["quotas"], json!([]));
    let report = "directory,user,used,files\noptics,bo,1 GiB,5\noptics,stranger,2 GiB,7\nsecret,cy,1 GiB,1\n";
    crate::storage::send(&mut admin, "work/snapshots?at=now", report).await.assert_says(200, &[]);
    let whole = json!({"path": "/gpfs/work/optics", "timestamp": at(NOW).unix(), "total_block_usage": 3 << 20, "block_limit": 1 << 30, "total_file_usage": 12, "file_limit": 900});
    let rows = [
        json!({"type": "user", "user": "ada"}),
        json!({"type": "fileset", "user": "bo", "block_usage": 1 << 20, "file_usage": 5}),
    ];
    assert_eq!(
        admin.get("/api/v1/ondemand/quotas").await.json()["quotas"],
        json!(rows.map(|own| crate::admission::with(&whole, own)))
    );
}

#[tokio::test]
async fn the_command_prints_both_files() {
    let shell = Shell::with_centre().await;
    let file = |name: &str| serde_json::from_str::<Value>(&shell.out(&format!("ondemand {name}"))).unwrap();
    assert_eq!(lines(&file("balances")), ["ada optics 0.0", "bo optics 0.0"]);
    assert_eq!(file("quotas")["quotas"], json!([]));
}
