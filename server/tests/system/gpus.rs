//! GPUs by type: their prices, from the estimate to the charge, and what contributed ones earn.

use serde_json::json;

use crate::admission::{end, start, with};
use crate::schedulers::waiting;
use crate::site::{Site, at, grant};

const NOW: &str = "2025-04-11T12:00";
pub const HEADER: &str = "JobID|User|Account|Partition|Submit|Start|End|AllocTRES";

/// A row of [`HEADER`] for a job of Ada's that ran for an hour.
fn row(id: i64, queue: &str, started: &str, tres: &str) -> String {
    let start = at(started).unix();
    format!("\n{id}|ada|optics|{queue}|{start}|{start}|{}|{tres}", start + 3600)
}

/// An a100 costs 20 SU an hour, an h100 40, and any other 10.
pub async fn centre() -> Site {
    let site = Site::new(NOW).await;
    let tables = "[[clusters]]\nname = 'main'\ngpus = { a100 = 4, h100 = 2 }\n\
        [[rates]]\ncluster = 'main'\ncore_hour = 1\ngpu_hour = 10\ngpu_types = { A100 = 20, h100 = 40 }\n";
    site.apply(&(tables.to_owned() + &grant("g", "optics", 1000, "2025-01-01", "2025-06-30"))).await;
    site
}

async fn charges(site: &Site) -> Vec<String> {
    let mut rows = site.client_of("root").await.rows("jobs", "job_id gpu_types charged").await;
    rows.sort();
    rows
}

#[tokio::test]
async fn a_second_import_adds_types_and_a_third_without_them_takes_none_away() {
    let site = centre().await;
    let log = |tres: &str| HEADER.to_owned() + &row(1, "gpu", "2025-04-01", tres);
    site.import_log(&log("cpu=4,gres/gpu=3")).await;
    assert_eq!(charges(&site).await, ["1 null 34.0"]);
    for tres in ["cpu=4,gres/gpu=3,gres/gpu:a100=1,gres/gpu:H100=2", "cpu=4,gres/gpu=3"] {
        site.import_log(&log(tres)).await;
        assert_eq!(charges(&site).await, ["1 a100=1, h100=2 104.0"]);
    }
    let seconds = site.client_of("ada").await.rows("usage?by=gpu_type", "gpu_type gpu_seconds charged").await;
    assert_eq!(seconds, ["h100 7200 83.2", "a100 3600 20.8"]);
    site.tick().await;
    site.apply(
        "[[rates]]
cluster = 'main'
core_hour = 1
gpu_types = { a100 = 50, h100 = 25 }
\
        [[rates]]
cluster = 'main'
currency = 'GPUh'
gpu_hour = 1",
    )
    .await;
    for (currency, expected) in [("SU", ["h100 52.0", "a100 52.0"]), ("GPUh", ["h100 2.0", "a100 1.0"])] {
        let path = format!("usage?by=gpu_type&currency={currency}");
        assert_eq!(site.client_of("ada").await.rows(&path, "gpu_type charged").await, expected);
    }
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_queue_gives_its_type_to_jobs_that_have_none_and_can_take_it_back() {
    let site = centre().await;
    let rows = [(1, "2025-02-01", ""), (2, "2025-04-01", ""), (3, "2025-04-02", ",gres/gpu:a100=1")]
        .map(|(id, day, typed)| row(id, "hopper", day, &format!("cpu=1,gres/gpu=1{typed}")));
    site.import_log(&(HEADER.to_owned() + &rows.concat())).await;
    let (mut admin, queue) = (site.agent_of("root").await, json!({"cluster": "main", "queue": "hopper"}));
    for (change, expected) in [
        (json!({"gpu_type": "H100"}), ["1 h100=1 41.0", "2 h100=1 41.0"]),
        (json!({"gpu_type": "H100"}), ["1 h100=1 41.0", "2 h100=1 41.0"]),
        (json!({"gpu_type": "a100", "gpu_type_from": "2025-03-01"}), ["1 h100=1 41.0", "2 a100=1 21.0"]),
        (json!({"gpu_type": "a100", "gpu_type_from": "2025-04-02"}), ["1 h100=1 41.0", "2 h100=1 41.0"]),
        (json!({}), ["1 null 11.0", "2 null 11.0"]),
    ] {
        admin.must("PUT queues/gpu-type", with(&queue, change)).await;
        assert_eq!(charges(&site).await, [&expected[..], &["3 a100=1 21.0"]].concat());
        site.assert_verifies().await;
    }
}

#[tokio::test]
async fn a_job_of_no_type_is_held_at_the_dearest_and_charged_for_what_it_got() {
    let site = centre().await;
    let (mut scheduler, mut pi) = (site.scheduler("main").await, site.client_of("ada").await);
    let job = |id, gpus| with(&start(id, NOW, 1), gpus);
    site.apply("[[clusters]]\nname = 'main'\nqueues = [{ name = 'hopper', gpu_type = 'h100' }]").await;
    let untyped = job(1, json!({"gpus": 2}));
    for body in [
        &untyped,
        &job(2, json!({"gpus": 2, "possible_gpu_types": ["a100", "t4"]})),
        &job(3, json!({"gpu_types": {"t4": 1, "h100": 1}})),
        &job(5, json!({"gpus": 1, "queue": "hopper", "possible_gpu_types": ["nvidia_h100"]})),
    ] {
        scheduler.call("jobs/hold", body).await.assert_says(200, &["run"]);
    }
    let mut holds = pi.rows("holds", "job_id amount").await;
    holds.sort();
    assert_eq!(holds, ["1 81.0", "2 41.0", "3 51.0", "5 41.0"]);
    for bad in [
        json!({"gpus": 1, "gpu_types": {"a100": 2}}),
        json!({"gpu_types": {"a 100": 1}}),
        json!({"gpu_types": {"a100": -1}}),
    ] {
        scheduler.call("jobs/hold", &job(4, bad)).await.assert_says(400, &["gpu_types"]);
    }
    site.set_clock("2025-04-11T13:00");
    for _ in 0..2 {
        let ended = with(&end(&untyped, 1800), json!({"gpu_types": {"a100": 2}}));
        scheduler.call("jobs/settle", &ended).await.assert_says(200, &[]);
        assert_eq!(pi.rows("jobs?job_id=1", "gpu_types charged").await, ["a100=2 20.5"]);
    }
    site.assert_verifies().await;
}

#[tokio::test]
async fn limits_on_gpu_minutes_follow_the_dearest_price_and_admit_a_cheaper_job() {
    let site = centre().await;
    let mut scheduler = site.scheduler("main").await;
    let orders = scheduler.call("sync", &json!({"jobs": []})).await.json();
    assert_eq!(orders["accounts"][0]["gpu_minutes"], 1500);
    let cheap = with(&waiting("2", "bo", "optics", 1), json!({"gpu_types": {"a100": 40}}));
    assert_eq!(
        scheduler.call("sync", &json!({"jobs": [cheap]})).await.json()["accounts"][0]["gpu_minutes"],
        2400
    );
}

#[tokio::test]
async fn a_card_may_charge_only_the_dearest_resource() {
    let site = centre().await;
    site.apply("[[rates]]\ncluster = 'main'\ncore_hour = 1\ngib_hour = 0.25\ngpu_types = { a100 = 20, h100 = 40 }\ncombine = 'max'").await;
    let rows =
        ["cpu=8,mem=16G,gres/gpu:a100=1,gres/gpu:h100=1", "cpu=64,mem=16G,gres/gpu:a100=1", "cpu=1,mem=400G"];
    let log: String = (1..).zip(rows).map(|(id, tres)| row(id, "gpu", "2025-04-01", tres)).collect();
    site.import_log(&(HEADER.to_owned() + &log)).await;
    assert_eq!(charges(&site).await, ["1 a100=1, h100=1 60.0", "2 a100=1 64.0", "3 null 100.0"]);
}

#[tokio::test]
async fn a_type_with_no_price_costs_the_general_rate_and_is_listed_until_it_has_one() {
    let site = centre().await;
    let settled = with(&end(&start(1, "2025-04-10", 1), 3600), json!({"gpu_types": {"L40S": 1}}));
    site.scheduler("main").await.call("jobs/settle", &settled).await.assert_says(200, &[]);
    let (mut admin, mut browser) = (site.client_of("root").await, site.browser_of("root").await);
    assert_eq!(charges(&site).await, ["1 l40s=1 11.0"]);
    assert_eq!(
        admin.rows("gpu-types", "gpu_type unpriced runs").await,
        ["l40s true 1", "a100 false 0", "h100 false 0"]
    );
    assert!(browser.get("/example/admin").await.text().contains("1 GPU type"));
    site.apply("[[rates]]\ncluster = 'main'\ncore_hour = 1\ngpu_types = { l40s = 7 }").await;
    assert_eq!(charges(&site).await, ["1 l40s=1 8.0"]);
    assert!(!browser.get("/example/admin").await.text().contains("1 GPU type"));
}

#[tokio::test]
async fn contributed_gpus_earn_their_price_and_keep_it_when_prices_change() {
    let site = centre().await;
    let tables = "[[projects]]\nname = 'bought'\npi = 'ada'\npaid = { cores = 20, gpus = { h100 = 2 }, from = 2025-01-01 }\n\
        [[projects]]\nname = 'cores'\npi = 'ada'\npaid = { cores = 100, from = 2025-01-01 }\n\
        [[projects]]\nname = 'shared'\npi = 'ada'\ncondo = { gpus = { a100 = 5 }, from = 2025-01-01 }\n\
        [[projects]]\nname = 'plain'\npi = 'ada'\ncondo = { cores = 100, from = 2025-01-01 }\n";
    site.apply(tables).await;
    let before = site.available(None).await;
    let of = |name: &str| before.iter().find_map(|row| row.strip_prefix(name)?.strip_prefix(' ')).unwrap();
    assert_eq!(
        [of("bought"), of("bought-hi"), of("shared-condo")],
        [of("cores"), of("cores-hi"), of("plain-condo")]
    );
    // A month has a third of 100 cores for 2,190 hours, less the centre's fifth.
    assert_eq!(of("bought-hi"), "58400.00");
    site.apply("[[rates]]\ncluster = 'main'\nfrom = 2025-04-01\ngpu_types = { a100 = 1, h100 = 2 }").await;
    assert_eq!(site.apply(tables).await, [""; 0]);
    assert_eq!(site.available(None).await, before);
    site.apply("[[rates]]\ncluster = 'main'\ngpu_types = { a100 = 20, h100 = 20 }").await;
    assert_eq!(site.apply(tables).await, [""; 0]);
}

#[tokio::test]
async fn bad_types_in_a_centre_file_are_refused_with_the_cause() {
    let site = centre().await;
    for (tables, cause) in [
        ("[[clusters]]\nname = 'main'\ngpus = { a100 = -1 }", "number of GPUs"),
        ("[[clusters]]\nname = 'main'\ngpus = { a100 = 1, A100 = 2 }", "twice"),
        ("[[clusters]]\nname = 'main'\ngpus = { 'a 100' = 1 }", "not a GPU type"),
        ("[[rates]]\ncluster = 'main'\ngpu_types = { a100 = -2 }", "-2 is not a rate"),
        ("[[rates]]\ncluster = 'main'\ncore_hour = 1\ncombine = 'most'", "max"),
    ] {
        let message = site.refusal(tables).await;
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[tokio::test]
async fn an_agreed_worth_stays_when_the_hardware_is_edited_and_a_calculated_one_follows_it() {
    let site = centre().await;
    let (mut admin, mut client) = (site.browser_of("root").await, site.client_of("root").await);
    for (agreed, expected) in [("", "101.0"), (", hourly_su = 500", "500.0")] {
        let paid = format!("paid = {{ cores = 20, gpus = {{ h100 = 2 }}, from = 2025-01-01{agreed} }}");
        site.apply(&format!("[[projects]]\nname = 'bought'\npi = 'ada'\n{paid}")).await;
        let links = admin.get("/example/projects/bought/funding").await.links();
        let page = links.iter().find(|link| link.contains("equipment") && link.contains("from=")).unwrap();
        let form = admin.get(page).await.form();
        let fields =
            form.iter().map(|(name, value)| (name.as_str(), if name == "cores" { "21" } else { value }));
        admin.confirm(page, &Vec::from_iter(fields)).await;
        assert_eq!(client.rows("projects/bought/equipment", "hourly_su").await, [expected]);
    }
}

#[tokio::test]
async fn a_centre_with_no_gpus_is_not_asked_about_their_types() {
    let site = Site::new(NOW).await;
    site.apply("[[clusters]]\nname = 'main'\nqueues = [{ name = 'batch' }]").await;
    let mut admin = site.browser_of("root").await;
    for page in [
        "/example/admin/clusters",
        "/example/admin/rates",
        "/example/admin/rate-card",
        "/example/stats",
        "/example/estimate",
    ] {
        let text = admin.get(page).await.text();
        assert!(["GPU type", "by type", "Waste"].iter().all(|words| !text.contains(words)), "{page}: {text}");
    }
}
