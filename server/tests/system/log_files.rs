//! Logs whose jobs are easily charged wrongly, through the importer.

use serde_json::json;

use crate::admission::{end, start, with};
use crate::commands::Shell;
use crate::site::{Site, at};

const HEADER: &str = "JobID|User|Account|State|Submit|Start|End|ElapsedRaw|AllocCPUS";

/// Job 410 on 10 cores, as `sacct --truncate` gives it for some hours of its run of 72.
fn window(first_hour: i64, end_hour: i64) -> String {
    let time = |hour: i64| at("2025-05-31").unix() + hour * 3600;
    let (state, seconds) =
        (if end_hour == 72 { "COMPLETED" } else { "RUNNING" }, (end_hour - first_hour) * 3600);
    format!("410|ada|optics|{state}|{}|{}|{}|{seconds}|10\n", time(-1), time(first_hour), time(end_hour))
}

fn sacct(windows: &[(i64, i64)]) -> String {
    format!("{HEADER}\n{}", windows.iter().map(|(first, end)| window(*first, *end)).collect::<String>())
}

async fn upload(site: &Site, options: &str, log: &str) {
    let address = format!("/api/v1/imports?{options}");
    site.agent_of("root").await.send("POST", &address, "text/plain", log.into()).await.assert_says(202, &[]);
    site.wait_for_imports().await;
}

async fn undo(site: &Site, number: usize) {
    site.agent_of("root").await.must(&format!("DELETE imports/{number}"), json!({})).await;
}

/// As "runs SU".
async fn used(site: &Site) -> String {
    let brief = |row: &String| {
        let cells: Vec<&str> = row.split(',').collect();
        format!("{} {}", cells[1], cells[4].replace(".00", ""))
    };
    site.usage(Default::default()).await.iter().map(brief).collect()
}

/// What [`used`] must say, counted hour by hour.
fn covered(windows: &[(i64, i64)]) -> String {
    match (0..72).filter(|hour| windows.iter().any(|(first, end)| (*first..*end).contains(hour))).count() {
        0 => String::new(),
        hours => format!("1 {}", hours * 10),
    }
}

#[tokio::test]
async fn pieces_of_a_job_add_up_in_any_order_and_each_import_can_be_undone() {
    let (first, middle, last, whole) = ((0, 24), (24, 48), (48, 72), (0, 72));
    type Log<'a> = &'a [(i64, i64)];
    let histories: [(&[Log], &[usize]); 8] = [
        (&[&[first], &[last], &[middle]], &[1, 3, 2]),
        (&[&[last], &[middle], &[first]], &[2, 1, 3]),
        (&[&[first], &[first], &[middle], &[middle], &[first]], &[3, 1, 5, 2, 4]),
        (&[&[first], &[last], &[whole]], &[3, 1, 2]),
        (&[&[first], &[whole], &[last]], &[2, 3, 1]),
        (&[&[whole], &[last], &[first], &[whole]], &[1, 4, 2, 3]),
        (&[&[first, last], &[middle, first], &[(12, 60)]], &[2, 1, 3]),
        (&[&[first, middle], &[whole], &[whole]], &[1, 2, 3]),
    ];
    for (logs, undone) in histories {
        let (site, mut standing) = (Site::new("2025-07-01").await, Vec::new());
        for log in logs {
            upload(&site, "", &sacct(log)).await;
            standing.push(*log);
            assert_eq!(used(&site).await, covered(&standing.concat()), "{standing:?}");
        }
        for number in undone {
            undo(&site, *number).await;
            standing[number - 1] = &[];
            assert_eq!(used(&site).await, covered(&standing.concat()), "{logs:?} to {standing:?}");
            site.assert_verifies().await;
        }
    }
}

#[tokio::test]
async fn a_job_in_pieces_belongs_to_its_first_month_and_a_dry_run_says_the_same() {
    let shell = Shell::with_centre().await;
    shell.save("may", &sacct(&[(0, 24)]));
    shell.save("june", &sacct(&[(24, 72)]));
    assert!(shell.out("import --cluster main --dry-run june may").contains("Would charge: 720.00 SU"));
    assert!(shell.out("import --cluster main june may").contains("Charged: 720.00 SU"));
    for again in ["may june", "--replace june may"] {
        let ran = shell.run(&format!("import --cluster main {again}"), "");
        assert!(ran.out.contains("0 changed, 2 repeated") && ran.err.is_empty(), "{ran:?}");
    }
    assert!(shell.out("usage --by month --format csv").ends_with("charged\n2025-05,1,2592000,0,720.00\n"));
}

#[tokio::test]
async fn a_whole_record_leaves_out_the_suspension_and_replace_still_corrects_times() {
    let site = Site::new("2025-07-01").await;
    upload(&site, "", &sacct(&[(0, 24), (24, 72)])).await;
    upload(&site, "", &sacct(&[(0, 72)]).replace("259200", "36000")).await;
    upload(&site, "", &sacct(&[(24, 72)])).await;
    assert_eq!(used(&site).await, "1 100");
    upload(&site, "replace=true", &sacct(&[(80, 82)]).replace("RUNNING", "COMPLETED")).await;
    assert_eq!(used(&site).await, "1 20");
    undo(&site, 4).await;
    assert_eq!(used(&site).await, "1 100");
}

/// The start and the end of a job that asks for 2 cores for an hour, and gets a host with 96.
fn exclusive() -> [String; 2] {
    let start = at("2025-04-10").unix();
    let both = format!(
        "8.head;user=ada account=optics ctime={start} start={start} exec_host=n1/0*2 exec_vnode=(n1:ncpus=2) Resource_List.place=exclhost"
    );
    [
        format!("04/10/2025 00:00:00;S;{both} resource_assigned.ncpus=96\n"),
        format!(
            "04/10/2025 01:00:00;E;{both} end={} resources_used.walltime=01:00:00 run_count=1\n",
            start + 3600
        ),
    ]
}

#[tokio::test]
async fn an_exclusive_pbs_job_is_charged_its_hosts_wherever_its_start_is_logged() {
    let [started, ended] = exclusive();
    for (logs, of_start) in [([&started, &ended], 1), ([&ended, &started], 2)] {
        let site = Site::new("2025-07-01").await;
        for log in [logs, logs].concat() {
            upload(&site, "", log).await;
        }
        assert_eq!(used(&site).await, "1 96");
        undo(&site, of_start).await;
        assert_eq!(used(&site).await, "1 96");
        undo(&site, of_start + 2).await;
        assert_eq!(used(&site).await, "1 2");
        site.assert_verifies().await;
    }
    let shell = Shell::with_centre().await;
    shell.save("first", &started);
    shell.save("second", &ended);
    assert!(shell.out("import --cluster main --dry-run first second").contains("Would charge: 96.00 SU"));
    assert!(shell.out("import --cluster main first second").contains("Charged: 96.00 SU"));
}

#[tokio::test]
async fn a_cluster_that_knows_only_the_start_of_a_job_can_be_removed() {
    let site = Site::new("2025-07-01").await;
    upload(&site, "", &exclusive()[0]).await;
    let changes = site.agent_of("root").await.must("DELETE clusters/main", serde_json::json!({})).await;
    assert!(changes[0].starts_with("changed cluster main: removed"), "{changes:?}");
}

#[tokio::test]
async fn the_log_corrects_an_exclusive_job_that_the_hook_has_settled() {
    let site = Site::new("2025-07-01").await;
    let later = json!({"job_id": "8.head", "attempt": 1, "ended_at": "2025-04-10T01:00:02-04:00"});
    let by_hook = with(&end(&start(1, "2025-04-10", 2), 3600), later);
    site.scheduler("main").await.call("jobs/settle", &by_hook).await.assert_says(200, &[]);
    upload(&site, "", &exclusive().concat()).await;
    assert_eq!(used(&site).await, "1 96");
}

#[tokio::test]
async fn a_fractional_billing_figure_is_priced_exactly() {
    let site = Site::new("2025-07-01").await;
    site.apply("[[rates]]\ncluster = 'main'\nbilling_hour = 10").await;
    let job = json!({"job_id": 12, "user": "ada", "account": "optics",
        "time": {"start": 1_748_772_000, "end": 1_748_775_600, "elapsed": 3600},
        "tres": {"allocated": [{"type": "cpu", "count": 6}, {"type": "billing", "count": 1.5}]}});
    upload(&site, "", &json!({"jobs": [job]}).to_string()).await;
    assert_eq!(site.usage(Default::default()).await, ["optics,1,21600,0,15.00"]);
    site.apply("[[rates]]\ncluster = 'main'\nbilling_hour = 2").await;
    assert_eq!(used(&site).await, "1 3");
}

#[tokio::test]
async fn a_table_meets_itself_however_its_ids_and_cluster_are_typed() {
    let site = Site::new("2025-07-01").await;
    for (id, cluster) in [("7.0", "main."), ("7", "main")] {
        let row = format!("{id},{cluster},ada,optics,2025-04-10 9:00:00,1:00:00,4");
        upload(&site, "", &format!("job_id,cluster,user,account,start,elapsed,cores\n{row}\n")).await;
        assert_eq!(used(&site).await, "1 4");
    }
}

#[tokio::test]
async fn pieces_stay_with_the_project_that_their_account_was_merged_into() {
    let site = Site::new("2025-07-01").await;
    for piece in [(0, 24), (24, 72)] {
        upload(&site, "", &sacct(&[piece]).replace("optics", "optix")).await;
    }
    site.agent_of("root").await.must("POST imported-accounts/optix/fold", json!({"into": "optics"})).await;
    undo(&site, 1).await;
    assert_eq!(site.usage(Default::default()).await, ["optics,1,1728000,0,480.00"]);
    site.assert_verifies().await;
}
