use serde_json::json;

use super::{WORK, billed, centre, held, load, send};
use crate::commands::Shell;

#[tokio::test]
async fn snapshots_in_any_order_and_repeated_give_the_same_bill() {
    let rows = [
        "optics,2025-01-31T23:59,3",
        "optics,2025-02-15T01:00,20",
        "optics,2025-02-15T23:00,5",
        "optics,2025-03-01,9",
    ];
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]] {
        let (site, mut admin) = centre().await;
        for index in order.into_iter().chain(order) {
            load(&mut admin, &[rows[index]]).await;
        }
        // There are 14 days of 2 TB and 14 of 4 TB.
        assert_eq!(
            billed(&mut admin, "2025-02").await,
            ["optics DOE-300 work 9.6", "optics NSF-200 work 14.4"]
        );
        assert_eq!(held(&mut admin, "at=2025-02-15T12:00").await, ["optics 20000 10000"]);
        load(&mut admin, &rows).await.assert_says(200, &["Nothing was changed"]);
        site.tick().await;
        site.assert_verifies().await;
    }
}

#[tokio::test]
async fn a_missing_directory_is_billed_until_it_is_marked_as_deleted() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["optics,2025-02-01,2", "secret,2025-02-01,2"]).await;
    load(&mut admin, &["optics,2025-02-15,2"]).await.assert_says(200, &["missing from it", "secret"]);
    assert_eq!(admin.rows("filesystems/work/directories", "directory state").await, ["secret missing"]);
    let secret = async |admin: &mut _| billed(admin, "2025-02").await.pop().unwrap();
    assert_eq!(secret(&mut admin).await, "secret null work 8.0");

    let path = "filesystems/work/deleted-directories";
    for (day, cost) in [("2025-02-08", "2.0"), ("2025-02-15", "4.0")] {
        admin.must(&format!("POST {path}"), json!({"directory": "secret", "deleted_on": day})).await;
        assert_eq!(secret(&mut admin).await, format!("secret null work {cost}"));
        site.assert_verifies().await;
    }
    admin.must(&format!("DELETE {path}"), json!({"directory": "secret"})).await;
    assert_eq!(secret(&mut admin).await, "secret null work 8.0");

    admin.must(&format!("POST {path}"), json!({})).await;
    load(&mut admin, &["secret,2025-02-16,2"]).await;
    assert_eq!(secret(&mut admin).await, "secret null work 4.0");
    admin.must(&format!("DELETE {path}"), json!({"directory": "secret"})).await;
    assert_eq!(secret(&mut admin).await, "secret null work 8.0");
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_wrong_snapshot_is_replaced_or_removed_and_a_bad_report_changes_nothing() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["optics,2025-04-01,2", "optics,2025-04-02,900", "typo,2025-04-02,1"]).await;
    load(&mut admin, &["optics,2025-04-02,9"]).await.assert_says(200, &["has a larger figure"]);
    let report = "directory,used\noptics,9 TB\n";
    let refused = [
        ("work/snapshots", report, "does not say when"),
        ("work/snapshots?at=2025-05-01", report, "in the future"),
        ("work/snapshots?at=1999-05-01", report, "too long ago"),
        ("work/snapshots?at=now", "directory,used\noptics,9 TB\nsecret,9 TX\n", "line 3"),
        (
            "work/snapshots?at=now",
            "filesystem,directory,used\nhome,optics,9 TB\n",
            "not for the file system work",
        ),
    ];
    for (path, report, cause) in refused {
        send(&mut admin, path, report).await.assert_says(400, &[cause]);
    }
    send(&mut admin, "work/snapshots?at=now&dry_run=true", report)
        .await
        .assert_says(200, &["nothing was loaded"]);
    assert_eq!(held(&mut admin, "").await, ["optics 900000 10000"]);
    send(&mut admin, "work/snapshots?at=2025-04-02&replace=true", report).await.assert_says(200, &[]);
    assert_eq!(held(&mut admin, "").await, ["optics 9000 10000"]);
    admin.must("DELETE filesystems/work/snapshots", json!({"day": "2025-04-02"})).await;
    assert_eq!(held(&mut admin, "").await, ["optics 2000 10000"]);
    assert_eq!(admin.rows("filesystems/work/directories", "directory").await, [""; 0]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_file_systems_token_sends_its_snapshots_and_nothing_else() {
    let (site, mut admin) = centre().await;
    let twin = site.twin("other").await;
    twin.apply(WORK).await;
    admin.must("POST filesystems", json!({"filesystem": "home"})).await;
    let token =
        admin.call("filesystems/work/tokens", &json!({})).await.json()["secret"].as_str().unwrap().to_owned();
    let mut sender = site.browser().with_header("authorization", &format!("Bearer {token}"));
    load(&mut sender, &["optics,2025-04-01,2"]).await;
    send(&mut sender, "home/snapshots?at=now", "directory,used\noptics,1 TB\n")
        .await
        .assert_says(400, &["only for the file system work"]);
    assert_eq!(held(&mut admin, "").await, ["optics 2000 10000"]);
    assert_eq!(held(&mut twin.client_of("root").await, "").await, ["optics null 10000"]);
    assert_eq!(held(&mut site.client_of("cy").await, "").await, [""; 0]);
    admin.must("DELETE filesystems/work", json!({})).await;
    assert_eq!(send(&mut sender, "work/snapshots", "").await.status, 401);
}

#[tokio::test]
async fn an_admin_uploads_a_report_and_the_project_sees_who_uses_the_most_and_when_it_is_full() {
    let (site, _) = centre().await;
    let row = |user: &str, day: &str, tb: i64| json!({"user": user, "pi": "ada", "dt": format!("2025-{day}T12:00:00Z"), "logical_usage": tb * 1_000_000_000_000});
    let report =
        json!([row("ada", "03-12", 1), row("bo", "03-12", 3), row("ada", "04-11", 1), row("bo", "04-11", 6)]);
    let body = format!(
        "--b\r\nContent-Disposition: form-data; name=\"report\"; filename=\"r.json\"\r\n\r\n{report}\r\n--b--\r\n"
    );
    let (mut admin, page) = (site.browser_of("root").await, "/example/admin/storage/work");
    admin.send("POST", page, "multipart/form-data; boundary=b", body).await.assert_says(303, &[]);
    admin.get(page).await.assert_says(200, &["Loaded the use of 1 directory", "7 TB is used"]);
    site.browser_of("bo").await.get("/example/projects/optics/storage").await.assert_reads(&[
        "optics uses 7 TB on work, which is 70% of its quota of 10 TB.",
        "growing by 3 TB a month",
        "full around 11 May 2025",
        "6.00 TB 85.71%",
    ]);
}

#[tokio::test]
async fn the_commands_load_reports_and_show_quotas() {
    let shell = Shell::with_centre().await;
    shell.save("work.toml", &format!("[centre]\nslug = 'example'\n{WORK}"));
    shell.out("apply work.toml");
    shell.save("good.csv", "directory,used,files,quota\noptics,2.5 TB,1200,5 TB\n");
    shell.save("cut.csv", "directory,used,files\nsecret,2.5 TB,12");
    assert!(shell.run("import --filesystem work good.csv", "").err.contains("add --at now"));
    assert!(
        shell
            .run("import --filesystem work --at 2025-03-01 good.csv cut.csv", "")
            .err
            .contains("cut.csv: it ends in a number")
    );
    assert!(shell.out("storage --format csv").contains("optics,work,,10000000000000,"));
    shell.out("import --filesystem work --at 2025-04-01 good.csv");
    assert!(shell.out("storage --format csv").contains("optics,work,2500000000000,10000000000000,1200,"));
    assert!(shell.out("myquota -p optics").contains("optics  work        2.5 TB 10 TB  25% 1,200"));
    assert!(shell.out("storage --filesystem work --to-set").contains("10.00 TB  5.00 TB"));
    assert!(shell.out("storage --filesystem work --commands").contains("mmsetquota work:optics --block"));
    assert!(shell.out("token create --filesystem work").starts_with("example."));
}

#[tokio::test]
async fn verify_finds_stored_figures_that_do_not_match_the_snapshots() {
    for fault in [
        "UPDATE storage_days SET bytes = bytes + 1",
        "UPDATE storage_directories SET bytes = 1",
        "UPDATE quotas SET bytes = 5000000",
    ] {
        let (site, mut admin) = centre().await;
        load(&mut admin, &["optics,2025-04-01,2"]).await;
        site.tick().await;
        site.scratch.tamper(fault).await.unwrap();
        assert!(site.differences().await.concat().contains("does not match"), "{fault}");
    }
}

#[tokio::test]
async fn an_erased_person_stays_out_of_snapshots_that_are_loaded_again() {
    let (site, mut admin) = centre().await;
    let report =
        json!([{"user": "bo", "pi": "optics", "dt": "2025-04-01T12:00:00Z", "logical_usage": 5}]).to_string();
    send(&mut admin, "work/snapshots", &report).await.assert_says(200, &[]);
    assert_eq!(admin.rows("projects/optics/storage-users", "user").await, ["bo"]);
    admin.must("DELETE people/bo", json!({})).await;
    admin.must("POST people/bo/anonymise", json!({})).await;
    let after = admin.rows("projects/optics/storage-users", "user").await;
    assert!(after.len() == 1 && after[0] != "bo", "{after:?}");
    send(&mut admin, "work/snapshots", &report).await.assert_says(200, &[]);
    assert_eq!(admin.rows("projects/optics/storage-users", "user").await, after);
    site.assert_verifies().await;
}
