use bursar_bank::directory::accounts;
use bursar_bank::reports::usage::{By, UsageQuery};
use bursar_bank::{Bank, reports};

use bursar_domain::Calendar;

use crate::site::{HEADER, Site, grant, job, lines, new_york};

#[tokio::test]
async fn a_run_is_charged_once_and_a_better_record_posts_the_difference() {
    let site = Site::new("2025-05-01").await;
    site.apply(&grant("g", "optics", 1000, "2025-04-01", "2025-06-30")).await;
    let [first, larger] = [100, 130].map(|su| job(1, "ada", "optics", "2025-04-10", su));
    let reused_id = job(1, "ada", "optics", "2025-04-20", 5);
    for (rows, counts, available) in [
        (vec![first.clone(), first.clone()], (1, 0, 1), "900.00"),
        (vec![larger, reused_id], (1, 1, 0), "865.00"),
        (vec![first], (0, 0, 1), "865.00"),
    ] {
        let tally = site.import(&rows).await;
        assert_eq!((tally.new, tally.changed, tally.repeated), counts);
        assert_eq!(site.available(None).await, [format!("optics {available}")]);
    }
    site.assert_verifies().await;
}

#[tokio::test]
async fn records_that_lack_different_fields_meet_on_one_run() {
    let tail = "ada|optics|2025-04-10T10:00:00|2025-04-10T11:00:00|4";
    let logs = [
        format!("JobID|User|Account|Start|End|NCPUS\n31_1|{tail}"),
        format!("JobIDRaw|Submit|User|Account|Start|End|NCPUS\n35|2025-04-10T09:00:00|{tail}"),
        format!("JobID|JobIDRaw|Submit|User|Account|Start|End|NCPUS\n31_1|35|2025-04-10T09:00:00|{tail}"),
    ];
    for order in [[0, 1, 2], [2, 1, 0], [0, 2, 1], [1, 2, 0]] {
        let site = Site::new("2025-05-01").await;
        for index in order {
            site.import_log(&logs[index]).await;
        }
        assert_eq!(site.usage(By::Account).await, ["optics,1,14400,0,4.00"], "{order:?}");
        site.assert_verifies().await;
    }
}

#[tokio::test]
async fn a_run_with_no_account_waits_for_its_users_default() {
    let site = Site::new("2025-05-01").await;
    site.apply(&grant("g", "optics", 1000, "2025-04-01", "2025-06-30")).await;
    let rows = [job(1, "bo", "", "2025-04-10", 10), job(2, "cy", "", "2025-04-10", 3)];
    site.import(&rows).await;
    assert_eq!(site.usage(By::Account).await, ["unassigned,2,46800,0,13.00"]);
    site.apply("[[people]]\nusername = 'bo'\ndefault_account = 'optics'").await;
    assert_eq!(site.import(&rows).await.repeated, 2);
    site.import(&[job(3, "bo", "", "2025-04-11", 20)]).await;
    assert_eq!(site.usage(By::Account).await, ["optics,2,108000,0,30.00", "unassigned,1,10800,0,3.00"]);
    assert_eq!(site.available(None).await, ["optics 970.00"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_project_adopts_the_account_that_an_import_created() {
    let site = Site::new("2025-05-01").await;
    let tally = site
        .import(&[job(1, "dee", "ASTRO", "2025-04-10", 10), job(2, "DEE", "astro", "2025-04-10", 1)])
        .await;
    assert_eq!((tally.accounts_created, tally.people_created), (1, 1));
    assert_eq!(accounts::find(&site.read().await, "astro").await.unwrap().holder, accounts::Holder::Nobody);
    site.apply("[[projects]]\nname = 'astro'\npi = 'dee'").await;
    assert_eq!(accounts::find(&site.read().await, "astro").await.unwrap().holder, accounts::Holder::Project);
    assert_eq!(site.usage(By::Account).await, ["astro,2,39600,0,11.00"]);
}

#[tokio::test]
async fn usage_counts_a_run_on_the_local_day_of_its_start() {
    let site = Site::new("2025-07-01").await;
    let starts = [
        "2025-03-14T12:00",
        "2025-03-31T23:30",
        "2025-04-01T00:00",
        "2025-05-15T23:59:59",
        "2025-05-16T00:00",
    ];
    let rows: Vec<_> =
        (0..).zip(starts).map(|(id, start)| job(id, "ada", "optics", start, 1 << id)).collect();
    site.import(&rows).await;
    for (from, through, expected) in [
        (None, None, vec!["2025-03 3.00", "2025-04 4.00", "2025-05 24.00"]),
        (Some("2025-03-15"), Some("2025-05-15"), vec!["2025-03 2.00", "2025-04 4.00", "2025-05 8.00"]),
        (Some("2025-05-15"), Some("2025-05-15"), vec!["2025-05 8.00"]),
        (Some("2025-03-01"), Some("2025-03-30"), vec!["2025-03 1.00"]),
        (Some("2025-03-31"), Some("2025-04-01"), vec!["2025-03 2.00", "2025-04 4.00"]),
        (Some("2025-05-16"), None, vec!["2025-05 16.00"]),
    ] {
        let query = UsageQuery {
            by: By::Month,
            from: from.map(Into::into),
            through: through.map(Into::into),
            ..Default::default()
        };
        let rows = lines(&reports::usage::report(&site.read().await, &query).await.unwrap());
        let rows: Vec<_> =
            rows.iter().map(|row| format!("{} {}", &row[..7], row.rsplit(',').next().unwrap())).collect();
        assert_eq!(rows, expected, "{from:?} to {through:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn simultaneous_imports_of_one_log_charge_it_once() {
    let site = Site::new("2025-05-01").await;
    site.apply(&grant("g", "optics", 1000, "2025-04-01", "2025-06-30")).await;
    let rows: Vec<_> = (0..300).map(|id| job(id, "ada", "optics", "2025-04-10", 1)).collect();
    let tallies = tokio::join!(site.import(&rows), site.import(&rows), site.import(&rows));
    assert_eq!(tallies.0.new + tallies.1.new + tallies.2.new, 300);
    assert_eq!(site.available(None).await, ["optics 700.00"]);
}

#[tokio::test]
async fn the_richer_record_wins_in_either_order() {
    let times = "2025-04-10T00:00:00|2025-04-10T10:00:00";
    let logs = [
        format!("JobID|User|Start|End|NCPUS\n1|bo|{times}|10"),
        format!("JobID|User|Account|Start|End|ElapsedRaw|NCPUS\n1|bo|secret|{times}|3600|10"),
    ];
    for order in [[0, 1], [1, 0]] {
        let site = Site::new("2025-05-01").await;
        site.apply("[[people]]\nusername = 'bo'\ndefault_account = 'optics'").await;
        for index in order {
            site.import_log(&logs[index]).await;
        }
        assert_eq!(site.usage(By::Account).await, ["secret,1,36000,0,10.00"], "{order:?}");
    }
}

#[tokio::test]
async fn a_log_read_again_in_another_zone_is_corrected_and_not_charged_twice() {
    let site = Site::new("2025-05-01").await;
    let log =
        format!("{HEADER}\n1|ada|optics|2025-04-01T01:00:00|2025-04-01T02:00:00|2025-04-01T03:00:00|3600|5");
    site.import_log(&log).await;
    assert_eq!(site.import_as(&log, Calendar::in_zone("UTC").unwrap(), false).await.changed, 1);
    assert_eq!(site.usage(By::Month).await, ["2025-03,1,18000,0,5.00"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_smaller_record_wins_only_when_asked_to() {
    let site = Site::new("2025-05-01").await;
    site.import(&[job(1, "ada", "optics", "2025-04-10", 100)]).await;
    let corrected = format!("{HEADER}\n{}", job(1, "ada", "secret", "2025-04-10", 10));
    assert_eq!(site.import_log(&corrected).await.outdated, 1);
    assert_eq!(site.import_as(&corrected, new_york(), true).await.changed, 1);
    assert_eq!(site.usage(By::Account).await, ["secret,1,36000,0,10.00"]);
}

#[tokio::test]
async fn sqlite_finds_runs_by_index_and_not_by_reading_the_centre() {
    use sea_orm::{ConnectionTrait, Database, DbBackend, Statement};
    let folder = tempfile::tempdir().unwrap();
    let url = format!("sqlite://{}", folder.path().join("plans.db").display());
    Bank::open(&url, std::sync::Arc::new(|| crate::site::at("2025-01-01"))).await.unwrap();
    let db = Database::connect(url).await.unwrap();
    for (condition, index) in [
        ("job_id IN (SELECT value FROM json_each('[]'))", "runs_by_job"),
        ("account_id = 1 AND started_at > 5", "runs_by_account"),
    ] {
        let explain = Statement::from_string(
            DbBackend::Sqlite,
            format!("EXPLAIN QUERY PLAN SELECT * FROM runs WHERE centre_id = 1 AND {condition}"),
        );
        let plan: String = db.query_one_raw(explain).await.unwrap().unwrap().try_get("", "detail").unwrap();
        assert!(plan.contains(index), "{plan}");
    }
}
