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
async fn a_rename_takes_on_an_older_directory_only_while_the_project_has_its_name() {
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
    rename(&site, "2025-05-01T12:00", "lost", "secret").await;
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
async fn a_directory_that_was_renamed_before_its_project_is_billed_throughout() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["secret,2025-03-01,2", "open,2025-04-01,4"]).await;
    rename(&site, "2025-05-01T12:00", "secret", "open").await;
    rename(&site, "2025-06-01T12:00", "open", "third").await;
    let mut admin = at(&site, "2025-07-01").await;
    assert_eq!(months(&mut admin).await, ["third 8.0", "third 24.0", "third 24.0", "third 24.0"]);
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
async fn a_past_that_is_out_of_order_is_refused() {
    let (site, _) = centre().await;
    for (past, cause) in [
        ("was_closed = [{ from = 2025-03-02, through = 2025-03-01 }]", "a last day is before its first day"),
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
