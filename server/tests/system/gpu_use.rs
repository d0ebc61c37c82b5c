//! How full the GPUs are, and how much jobs use of what they are given.

use serde_json::{Value, json};

use crate::admission::{end, start, with};
use crate::gpus::{HEADER, centre};
use crate::site::{Site, at};

/// Through March, both h100 are always taken and their jobs wait for two hours, and one of the four a100 is taken.
async fn march() -> Site {
    let (site, mut log) = (centre().await, HEADER.to_owned());
    let (first, last) = (at("2025-03-01").unix(), at("2025-04-01").unix());
    for (id, start) in (first..last).step_by(3600).enumerate() {
        for (user, gpus, wait) in [("ada", "h100=2", 7200), ("bo", "a100=1", 0)] {
            log += &format!(
                "\n{}_{id}|{user}|optics|gpu|{}|{start}|{}|cpu=1,gres/gpu:{gpus}",
                wait + 1,
                start - wait,
                start + 3600
            );
        }
    }
    site.import_log(&log).await;
    site
}

#[tokio::test]
async fn the_full_type_is_the_one_to_buy_until_there_are_more() {
    let site = march().await;
    let mut admin = site.client_of("root").await;
    for _ in 0..2 {
        let months =
            admin.rows("gpus/months", "month gpu_type installed in_use occupancy_percent runs").await;
        assert_eq!(months, ["2025-03 a100 4.0 1.0 25.0 743", "2025-03 h100 2.0 2.0 100.0 743"]);
        assert_eq!(admin.rows("gpus", "gpu_type answer").await, ["h100 yes", "a100 no"]);
        site.tick().await;
    }
    site.browser_of("root")
        .await
        .get("/example/gpus")
        .await
        .assert_reads(&["Yes, buy more h100 GPUs. They were 100% occupied"]);
    for (gpus, reason) in [("h100 = 8", "there are now 8"), ("t4 = 1", "None is installed")] {
        site.apply(&format!(
            "[[clusters]]\nname = 'main'\ncapacity = [{{ from = 2025-05-01, gpus = {{ a100 = 4, {gpus} }} }}]"
        ))
        .await;
        let first = &admin.rows("gpus", "gpu_type answer reason").await[0];
        assert!(first.starts_with("h100 no") && first.contains(reason), "{first}");
    }
    site.apply(
        "[[clusters]]\nname = 'main'\ncapacity = [{ from = 2025-03-01, gpus = { a100 = 4, h100 = 8 } }]",
    )
    .await;
    assert_eq!(admin.rows("gpus", "answer occupancy_percent").await, ["no 25.0"; 2]);
    assert_eq!(site.browser_of("ada").await.get("/example/gpus").await.status, 404);
    assert_eq!(site.client_of("ada").await.get("/api/v1/gpus").await.status, 404);
}

#[tokio::test]
async fn statistics_filter_and_group_by_type() {
    let site = march().await;
    let mut admin = site.client_of("root").await;
    for _ in 0..2 {
        assert_eq!(
            admin.rows("stats?measure=gpu_hours&by=gpu_type", "group value").await,
            ["h100 1486.0", "a100 743.0"]
        );
        assert_eq!(
            admin.rows("stats?measure=gpu_hours&by=user&gpu_type=A100", "group value").await,
            ["bo 743.0"]
        );
        site.tick().await;
    }
    assert_eq!(
        site.client_of("cy").await.rows("stats?measure=gpu_hours&by=gpu_type", "group").await,
        [""; 0]
    );
}

#[tokio::test]
async fn waste_counts_only_what_is_known_and_its_user_is_told_once() {
    let site = centre().await;
    let job = |id, user: &str, figures: Value| {
        let ended = end(&start(id, "2025-04-10", 1), 7200);
        with(&with(&ended, json!({"user": user, "gpu_types": {"a100": 2}, "memory_mib": 8192})), figures)
    };
    let mut scheduler = site.scheduler("main").await;
    for body in [
        job(1, "bo", json!({"gpu_use_percent": 40, "idle_gpus": 1, "memory_used_mib": 1024})),
        job(2, "bo", json!({})),
        job(3, "ada", json!({"gpu_use_percent": 90, "idle_gpus": 0})),
    ] {
        scheduler.call("jobs/settle", &body).await.assert_says(200, &[]);
    }
    let (mut pi, keys) = (
        site.client_of("ada").await,
        "group measured_gpu_hours gpu_use_percent idle_gpu_hours memory_use_percent",
    );
    for _ in 0..2 {
        assert_eq!(pi.rows("waste?by=user", keys).await, ["bo 4.0 40.0 2.0 12.5", "ada 4.0 90.0 0.0 null"]);
        assert_eq!(pi.rows("waste?by=project", keys).await, ["optics 8.0 65.0 2.0 12.5"]);
        site.tick().await;
    }
    assert_eq!(pi.rows("jobs?job_id=2", "gpu_use_percent memory_use_percent").await, ["null null"]);
    assert_eq!(site.client_of("cy").await.rows("waste", "group").await, [""; 0]);
    for (username, emails) in [("bo", 1), ("ada", 0)] {
        let subjects = crate::requests::subjects(&site, username).await;
        assert_eq!(subjects.iter().filter(|subject| subject.contains("GPU")).count(), emails, "{subjects:?}");
    }
}

#[tokio::test]
async fn slurm_s_peak_of_0_says_nothing_in_a_queue_of_slices() {
    let site = centre().await;
    site.apply("[[clusters]]\nname = 'main'\nqueues = [{ name = 'mig', gpu_type = '1g.10gb' }]").await;
    let job = |id, queue| {
        let rest = format!(
            "optics|{queue}|2025-04-10T08:00:00|2025-04-10T08:00:00|2025-04-10T10:00:00|cpu=1,gres/gpu=1"
        );
        format!("\n{id}|bo|{rest}|\n{id}.batch||{rest}|gres/gpuutil=0")
    };
    site.import_log(&format!("{HEADER}|TRESUsageInMax{}{}", job(1, "mig"), job(2, "whole"))).await;
    assert_eq!(
        site.client_of("bo").await.rows("jobs?sort=job_id", "job_id gpu_use_percent").await,
        ["1 null", "2 0.0"]
    );
}
