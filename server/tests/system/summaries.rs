//! Summaries and packs only make statistics quick. They never change an answer.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::site::{Site, at, job};
use crate::upgrades::texts;

const GPUS: [&str; 4] =
    [",gres/gpu=1", ",gres/gpu:a100=2", ",gres/gpu:a100=1,gres/gpu:h100=2", ",gres/gpu=3,gres/gpu:t4=1"];

/// Fifty projects in one department. Optics is a class, and is busy enough in February to have its own summary, as
/// is secret, which joins the department during that month. Some jobs have GPUs, which are also charged in GPU-hours.
async fn busy_centre() -> Site {
    let (site, mut dice) = (Site::new("2025-04-11").await, StdRng::seed_from_u64(3));
    let project = |number| format!("[[projects]]\nname = 'p{number}'\npi = 'cy'\ndepartment = 'physics'\n");
    let tables = "[[departments]]\nname = 'physics'\n[[departments]]\nname = 'maths'
        [[projects]]\nname = 'optics'\nclass = true\ndepartment = 'physics'
        [[projects]]\nname = 'secret'\ndepartment = 'maths'
        [[rates]]\ncluster = 'main'\ncore_hour = 1\ngpu_hour = 10\ngpu_types = { a100 = 20, h100 = 40 }
        [[rates]]\ncluster = 'main'\ncurrency = 'GPUh'\ngpu_hour = 1\n";
    site.apply(&(tables.to_owned() + &String::from_iter((0..48).map(project)))).await;
    let moved = json!({"department": "physics", "moved_on": "2025-02-12"});
    site.agent_of("root").await.must("PATCH projects/secret", moved).await;
    let row = |id: usize| {
        let (account, month) = match id {
            ..2_100 => (["optics", "secret"][id % 2].to_owned(), 2),
            _ => (format!("p{}", id % 48), dice.random_range(1..=3)),
        };
        let day = format!("2025-{month:02}-{:02}T09:00", dice.random_range(1..=28));
        let (start, seconds) = (at(&day).unix(), dice.random_range(60..7_200));
        let (user, queue) = (["ada", "bo", "cy"][dice.random_range(0..3)], ["batch", "debug"][id % 5 / 4]);
        let (submit, end, gpus) = (start - 90, start + seconds, GPUS.get(id % 7).unwrap_or(&""));
        format!("{id}|{user}|{account}|{queue}|COMPLETED|{submit}|{start}|{end}|120|cpu=4{gpus}")
    };
    let header = "JobID|User|Account|Partition|State|Submit|Start|End|TimelimitRaw|AllocTRES";
    site.import_log(&format!("{header}\n{}", Vec::from_iter((0..2_400).map(row)).join("\n"))).await;
    site
}

async fn answers(site: &Site) -> Vec<String> {
    let of_workload =
        ["", "queue=debug", "project=optics", "project=optics&queue=debug", "user=bo", "department=physics"]
            .into_iter()
            .flat_map(|filter| {
                ["", "figure=estimators-by-month&", "figure=active-users&"]
                    .map(|figure| format!("workload?{figure}{filter}"))
            });
    let of_stats = [
        "stats?from=2025-02-01&through=2025-03-20&compare=true",
        "stats?by=department&measure=wait",
        "stats?by=user&department=physics",
        "stats?by=gpu_type",
        "stats?by=project&gpu_type=h100&currency=GPUh",
        "gpus/months",
        "stats?measure=active_users&by=total",
        "stats/series?by=project&interval=day&department=physics",
        "stats/series?by=project&interval=day&from=2022-05-01&top=2&sort=-day&limit=90",
        "jobs?department=physics&from=2025-02-05&offset=900&limit=5",
    ];
    let (mut all, mut admin, mut student) =
        (Vec::new(), site.client_of("root").await, site.client_of("bo").await);
    for question in of_workload.chain(of_stats.map(String::from)) {
        let reply = admin.get(&format!("/api/v1/{question}")).await;
        reply.assert_says(200, &[]);
        all.push(format!("{question}: {}", reply.body));
    }
    all.push(student.get("/api/v1/workload?project=optics").await.body);
    all.push(site.browser_of("cy").await.get("/example/stats").await.choices("queue").join(" "));
    assert!(all.last().unwrap().contains("debug"));
    all
}

async fn summarised_months(site: &Site) -> usize {
    texts(&site.scratch.connect().await, "SELECT kind FROM run_summaries WHERE kind = 'kinds'").await.len()
}

#[tokio::test]
async fn summaries_packs_and_rows_give_the_same_answers() {
    let site = busy_centre().await;
    let of_accounts = "SELECT kind FROM run_summaries WHERE kind LIKE 'profiles of %'";
    assert_eq!(texts(&site.scratch.connect().await, of_accounts).await.len(), 2);
    site.assert_verifies().await;
    let summarised = answers(&site).await;
    for change in
        ["DELETE FROM run_summaries", "DELETE FROM run_packs; UPDATE centres SET packed_through = 0"]
    {
        site.scratch.tamper(change).await.unwrap();
        for (answer, expected) in answers(&site).await.iter().zip(&summarised) {
            assert_eq!(answer, expected, "{change}");
        }
    }
    site.tick().await;
    assert_eq!(summarised_months(&site).await, 3);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_changed_job_counts_at_once_and_the_next_tick_summarises_its_month_again() {
    let site = busy_centre().await;
    let (mut admin, before) = (site.agent_of("root").await, answers(&site).await);
    admin.must("POST runs/1/refunds", json!({"reason": "A fault"})).await;
    assert_eq!(summarised_months(&site).await, 2);
    let after = answers(&site).await;
    assert_ne!(after, before);
    site.assert_verifies().await;
    site.tick().await;
    assert_eq!((summarised_months(&site).await, answers(&site).await), (3, after));
    site.scratch.tamper("DELETE FROM run_summaries WHERE kind = 'days jobs'").await.unwrap();
    assert_eq!(site.differences().await.len(), 3);
}

#[tokio::test]
async fn each_page_of_very_many_groups_is_in_order() {
    let site = Site::new("2025-04-11").await;
    let of_user = |id: i64| job(id, &format!("u{id}"), "optics", "2025-04-02", 1 + id * 7 % 600);
    site.import(&Vec::from_iter((0..600).map(of_user))).await;
    let mut admin = site.client_of("root").await;
    for (offset, values) in [(0, ["600.0", "599.0"]), (300, ["300.0", "299.0"]), (598, ["2.0", "1.0"])] {
        assert_eq!(admin.rows(&format!("stats?by=user&limit=2&offset={offset}"), "value").await, values);
    }
}
