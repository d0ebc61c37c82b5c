//! Directories follow their projects' names, through renames and merges.

use bursar_bank::upkeep::centre_file;
use serde_json::json;

use super::{at, billed, centre, load, send};
use crate::browser::Browser;
use crate::site::{Site, job};

async fn months(admin: &mut Browser) -> Vec<String> {
    let mut all = Vec::new();
    for month in 3..=6 {
        let rows = admin.rows(&format!("charges?month=2025-0{month}"), "project amount").await;
        all.push(rows.join(", "));
    }
    all
}

async fn rename(site: &Site, now: &str, old: &str, new: &str) -> Vec<String> {
    at(site, now).await.must(&format!("POST accounts/{old}/rename"), json!({"new_name": new})).await
}

#[tokio::test]
async fn a_name_counts_from_the_rename_until_the_project_goes_back() {
    let (site, mut admin) = centre().await;
    let rows = ["secret,2025-03-01,2", "lost,2025-03-01,3", "secret,2025-04-01,2"];
    load(&mut admin, &rows).await;
    admin
        .must(
            "PUT projects/secret/quotas",
            json!({"filesystem": "work", "quota": "9 TB", "from": "2025-01-01"}),
        )
        .await;
    let changes = rename(&site, "2025-04-16T12:00", "secret", "lost").await.concat();
    assert!(
        changes.contains("the directory lost on work counts as this project's from 16 April 2025"),
        "{changes}"
    );
    let changes = rename(&site, "2025-05-01T12:00", "lost", "secret").await.concat();
    assert!(changes.contains("the directory lost on work no longer counts"), "{changes}");
    at(&site, "2025-05-10T12:00").await.must("POST projects/secret/close", json!({})).await;
    at(&site, "2025-06-01T12:00").await.must("POST projects/secret/reopen", json!({})).await;
    rename(&site, "2025-06-21T12:00", "secret", "lost").await;

    let mut admin = at(&site, "2025-07-01").await;
    let expected = ["lost 8.0", "lost 20.0", "lost 2.58", "lost 16.0"];
    assert_eq!(months(&mut admin).await, expected);
    site.assert_verifies().await;

    let (file, copy) =
        (centre_file::export(&site.read().await).await.unwrap(), Site::empty("2025-07-01").await);
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);
    copy.apply_file(&file).await.unwrap();
    let mut admin = copy.agent_of("root").await;
    load(&mut admin, &rows).await;
    assert_eq!(months(&mut admin).await, expected);
}

#[tokio::test]
async fn a_rename_that_is_taken_back_at_once_leaves_the_directory_to_nobody() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["lost,2025-03-01,3"]).await;
    rename(&site, "2025-04-16T12:00", "secret", "lost").await;
    rename(&site, "2025-04-16T13:00", "lost", "secret").await;
    let mut admin = at(&site, "2025-07-01").await;
    assert_eq!(months(&mut admin).await, [""; 4]);
    assert_eq!(admin.rows("filesystems/work/directories", "directory state").await, ["lost no_project"]);
    let file = centre_file::export(&site.read().await).await.unwrap();
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);

    let quota = json!({"filesystem": "work", "quota": "5 TB", "from": "2025-03-01"});
    admin.must("PUT projects/secret/quotas", quota).await;
    let gift = json!({"project": "optics", "directory": "lost", "quota": "5 TB", "from": "2025-03-01"});
    assert!(!admin.must("POST filesystems/work/quotas", gift).await.concat().contains("no longer counts"));
    assert_eq!(months(&mut admin).await, ["optics 6.4, optics 9.6"; 4]);
}

#[tokio::test]
async fn an_older_file_does_not_undo_a_later_rename_or_closing() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["lost,2025-03-01,3"]).await;
    site.apply(
        "projects = [{ name = 'secret', was_closed = [{ from = 2025-02-01, through = 2025-02-02 }] }]",
    )
    .await;
    rename(&site, "2025-04-16T12:00", "secret", "open").await;
    let file = centre_file::export(&site.read().await).await.unwrap();
    rename(&site, "2025-06-01T12:00", "open", "lost").await;
    at(&site, "2025-06-10T12:00").await.must("POST projects/lost/close", json!({})).await;
    site.set_clock("2025-06-26T12:00");
    site.apply_file(&file).await.unwrap();
    assert_eq!(months(&mut at(&site, "2025-07-01").await).await, ["", "", "", "lost 8.0"]);
}

#[tokio::test]
async fn a_rename_brings_no_default_quota_for_the_past() {
    let (site, mut admin) = centre().await;
    admin.must("PUT filesystems/work/prices", json!({"billing": "quota", "free_tb": 0, "tb_month": 1})).await;
    admin.must("PUT filesystems/work/default-quotas", json!({"quota": "2 TB", "from": "2025-01-01"})).await;
    let own = json!({"filesystem": "work", "directory": "fs_secret", "quota": "5 TB", "from": "2025-01-01"});
    admin.must("PUT projects/secret/quotas", own).await;
    load(&mut admin, &["lost,2025-03-01,3"]).await;
    rename(&site, "2025-05-01T12:00", "secret", "lost").await;
    let bills = months(&mut at(&site, "2025-07-01").await).await;
    let first = Vec::from_iter(bills.iter().map(|rows| rows.split(", ").next().unwrap()));
    assert_eq!(first, ["lost 5.0", "lost 5.0", "lost 7.0", "lost 7.0"]);
}

#[tokio::test]
async fn a_pis_rows_give_the_same_bills_whether_they_are_loaded_before_a_rename_or_after() {
    let (site, _) = centre().await;
    let row = |(day, tb): (&str, i64)| json!({"user": "cy", "pi": "cy", "dt": format!("2025-{day}T06:00:00Z"), "logical_usage": tb * 1_000_000_000_000});
    let report = |rows: &[(&str, i64)]| json!(Vec::from_iter(rows.iter().copied().map(row))).to_string();
    let rows = [("03-01", 2), ("04-01", 3), ("05-01", 4), ("05-02", 4), ("06-01", 5)];
    send(&mut at(&site, "2025-05-01T11:00").await, "work/snapshots", &report(&rows[1..3]))
        .await
        .assert_says(200, &[]);
    rename(&site, "2025-05-01T12:00", "secret", "open").await;
    send(&mut at(&site, "2025-06-01T11:00").await, "work/snapshots", &report(&rows[3..]))
        .await
        .assert_says(200, &[]);
    rename(&site, "2025-06-01T12:00", "open", "secret").await;
    let mut admin = at(&site, "2025-06-02T12:00").await;
    send(&mut admin, "work/snapshots", &report(&[("06-02", 5)])).await.assert_says(200, &[]);
    let mut admin = at(&site, "2025-07-01").await;
    assert_eq!(billed(&mut admin, "2025-06").await, ["secret null work 32.0"]);
    send(&mut admin, "work/snapshots", &report(&rows)).await.assert_says(200, &[]);
    assert_eq!(months(&mut admin).await, ["secret 8.0", "secret 16.0", "secret 24.0", "secret 32.0"]);
}

#[tokio::test]
async fn a_quota_that_names_the_directory_takes_on_its_past_and_an_earlier_holder_keeps_its_bills() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["lost,2025-03-01,3"]).await;
    let loan = json!({"filesystem": "work", "key": "loan", "directory": "lost", "quota": "5 TB", "from": "2025-03-01", "through": "2025-03-10"});
    admin.must("PUT projects/optics/quotas", loan).await;
    let march = billed(&mut admin, "2025-03").await;
    assert_eq!(march, ["optics DOE-300 work 6.4", "optics NSF-200 work 9.6"]);
    rename(&site, "2025-05-01T12:00", "secret", "lost").await;
    let mut admin = at(&site, "2025-07-01").await;
    assert_eq!(billed(&mut admin, "2025-03").await, march);
    assert_eq!(billed(&mut admin, "2025-05").await, ["lost null work 16.0"]);

    let own = json!({"filesystem": "work", "directory": "lost", "quota": "5 TB", "from": "2025-04-01"});
    admin.must("PUT projects/lost/quotas", own).await;
    assert_eq!(billed(&mut admin, "2025-03").await, march);
    assert_eq!(billed(&mut admin, "2025-04").await, ["lost null work 16.0"]);
}

#[tokio::test]
async fn a_directory_that_is_renamed_ahead_of_its_project_and_back_is_billed_once_throughout() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["secret,2025-03-01,2", "open,2025-04-01,4"]).await;
    rename(&site, "2025-05-01T12:00", "secret", "open").await;
    rename(&site, "2025-06-01T12:00", "open", "secret").await;
    let mut admin = at(&site, "2025-07-01").await;
    load(&mut admin, &["secret,2025-06-01,3"]).await;
    assert_eq!(months(&mut admin).await, ["secret 8.0", "secret 8.0", "secret 24.0", "secret 16.0"]);
    assert_eq!(admin.rows("storage?project=secret&at=2025-05-15", "used_bytes").await, ["4000000000000"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_merged_account_brings_its_directory_with_its_past_as_it_does_its_jobs() {
    let (site, mut admin) = centre().await;
    site.import(&[job(1, "cy", "hush", "2025-03-05", 1)]).await;
    load(&mut admin, &["hush,2025-03-01,3"]).await;
    let changes = admin.must("POST imported-accounts/hush/fold", json!({"into": "secret"})).await.concat();
    assert!(
        changes.contains("the directory hush on work counts as this project's from 1 March 2025"),
        "{changes}"
    );
    assert_eq!(billed(&mut admin, "2025-03").await, ["secret null work 16.0"]);

    load(&mut admin, &["secret,2025-03-01,1"]).await;
    rename(&site, "2025-05-01T12:00", "secret", "hush").await;
    rename(&site, "2025-06-01T12:00", "hush", "secret").await;
    assert_eq!(months(&mut at(&site, "2025-07-01").await).await, ["secret 24.0"; 4]);
    site.browser_of("cy")
        .await
        .get("/example/projects/secret/storage")
        .await
        .assert_reads(&["Directories hush, secret"]);
    let file = centre_file::export(&site.read().await).await.unwrap();
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_pis_rows_skip_a_project_for_the_days_on_which_it_was_closed() {
    let (site, mut admin) = centre().await;
    site.apply("projects = [{ name = 'secret', was_closed = [{ from = 2025-03-01, through = 2025-03-31 }] }, { name = 'next', pi = 'cy', created = 2025-03-01 }]").await;
    let report = json!([{"user": "cy", "pi": "cy", "dt": "2025-03-01T12:00:00Z", "logical_usage": 3_000_000_000_000_i64}]);
    send(&mut admin, "work/snapshots", &report.to_string()).await.assert_says(200, &[]);
    assert_eq!(billed(&mut admin, "2025-03").await, ["next null work 16.0"]);
}

#[tokio::test]
async fn a_past_that_is_out_of_order_or_yet_to_come_is_refused() {
    let (site, _) = centre().await;
    for (past, cause) in [
        ("was_closed = [{ from = 2025-03-02, through = 2026-03-01 }]", "must be before today"),
        ("former_names = [{ name = 'b', through = 2026-03-01 }]", "must be before today"),
        ("was_closed = [{ from = 2025-03-02, through = 2025-03-01 }]", "is before the first"),
        (
            "former_names = [{ name = 'b', through = 2025-03-02 }, { name = 'a', through = 2025-03-01 }]",
            "the earliest first",
        ),
    ] {
        let file = format!("projects = [{{ name = 'secret', {past} }}]\n[centre]\nslug = 'example'");
        let error = site.apply_file(&file).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_rename_to_the_directory_that_a_quota_names_changes_no_past_bill() {
    let (site, mut admin) = centre().await;
    let own = json!({"filesystem": "work", "directory": "big", "quota": "5 TB", "from": "2025-01-01"});
    admin.must("PUT projects/secret/quotas", own).await;
    load(&mut admin, &["secret,2025-02-01,2", "big,2025-03-01,3"]).await;
    assert_eq!(billed(&mut admin, "2025-03").await, ["secret null work 32.0"]);
    rename(&site, "2025-04-16T12:00", "secret", "big").await;
    let mut admin = at(&site, "2025-07-01").await;
    assert_eq!(billed(&mut admin, "2025-03").await, ["big null work 32.0"]);
    assert_eq!(super::held(&mut admin, "project=big").await, ["big 3000 5000"]);
}

#[tokio::test]
async fn a_directory_that_goes_back_and_forth_with_its_project_is_billed_once() {
    let (site, _) = centre().await;
    for (day, old, new) in
        [("04-16", "secret", "open"), ("05-01", "open", "secret"), ("06-01", "secret", "open")]
    {
        rename(&site, &format!("2025-{day}T12:00"), old, new).await;
    }
    // A slip that is undone on the same day does not count.
    rename(&site, "2025-06-10T12:00", "open", "secret").await;
    rename(&site, "2025-06-10T13:00", "secret", "open").await;
    let days = [
        "secret,2025-03-01",
        "secret,2025-04-15",
        "open,2025-04-16",
        "open,2025-04-20",
        "secret,2025-04-25",
        "secret,2025-05-31",
        "open,2025-06-01",
    ];
    let (mut admin, rows) = (at(&site, "2025-07-01").await, days.map(|row| format!("{row},2")));
    load(&mut admin, &rows.each_ref().map(String::as_str)).await;
    assert_eq!(months(&mut admin).await, ["open 8.0"; 4]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_directory_that_goes_missing_beside_another_of_the_project_is_still_billed() {
    let (site, mut admin) = centre().await;
    site.apply("aliases = [{ account = 'secret', names = ['hush'] }]").await;
    let rows = [
        "secret,2025-01-06,2",
        "hush,2025-01-09,1",
        "secret,2025-01-13,2",
        "hush,2025-01-16,1",
        "hush,2025-03-01,1",
    ];
    load(&mut admin, &rows).await;
    assert_eq!(billed(&mut admin, "2025-03").await, ["secret null work 16.0"]);
}

#[tokio::test]
async fn a_pis_rows_are_billed_once_when_a_quota_names_a_directory_or_the_project_takes_their_name() {
    let row = |day: &&str| json!({"user": "cy", "pi": "cy", "dt": format!("2025-{day}T06:00:00Z"), "logical_usage": 2_000_000_000_000_i64});
    let report = |days: &[&str]| json!(Vec::from_iter(days.iter().map(row))).to_string();
    let days = ["03-01", "04-01", "05-01", "06-01"];
    for (call, body, name) in [
        (
            "PUT projects/secret/quotas",
            json!({"filesystem": "work", "directory": "big", "quota": "5 TB", "from": "2025-04-01"}),
            "secret",
        ),
        ("POST accounts/secret/rename", json!({"new_name": "cy"}), "cy"),
    ] {
        let (site, mut admin) = centre().await;
        send(&mut admin, "work/snapshots", &report(&days[..2])).await.assert_says(200, &[]);
        admin.must(call, body).await;
        let mut admin = at(&site, "2025-07-01").await;
        send(&mut admin, "work/snapshots", &report(&days)).await.assert_says(200, &[]);
        assert_eq!(months(&mut admin).await, vec![format!("{name} 8.0"); 4]);
        site.assert_verifies().await;
    }
}

#[tokio::test]
async fn a_file_from_before_a_reopening_closes_the_project_only_from_now() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["secret,2025-03-01,2"]).await;
    at(&site, "2025-04-15T12:00").await.must("POST projects/secret/close", json!({})).await;
    let file = centre_file::export(&site.read().await).await.unwrap();
    at(&site, "2025-05-01T12:00").await.must("POST projects/secret/reopen", json!({})).await;
    site.set_clock("2025-06-15T12:00");
    site.apply_file(&file).await.unwrap();
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);
    let bills = months(&mut at(&site, "2025-07-01").await).await;
    assert_eq!(bills, ["secret 8.0", "secret 4.0", "secret 8.0", "secret 4.0"]);
}
