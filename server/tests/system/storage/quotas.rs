use bursar_bank::upkeep::centre_file;
use serde_json::json;

use super::{WORK, at, billed, centre, held, load, send};
use crate::requests;
use crate::site::Site;

#[tokio::test]
async fn a_centre_with_no_file_system_shows_no_storage() {
    let site = requests::centre().await;
    let mut pi = site.browser_of("ada").await;
    for page in ["projects/optics", "requests/new?project=optics"] {
        assert!(!pi.get(&format!("/example/{page}")).await.text().contains("torage"), "{page}");
    }
    assert_eq!(pi.get("/example/projects/optics/storage").await.status, 404);
}

#[tokio::test]
async fn a_change_of_quota_is_dated_and_can_be_corrected_and_removed() {
    let (site, mut admin) = centre().await;
    admin.must("PUT filesystems/work/prices", json!({"billing": "quota", "free_tb": 0, "tb_month": 1})).await;
    let february = async |admin: &mut _| {
        billed(admin, "2025-02").await.concat().replace("optics ", " ").replace(" work", "")
    };
    let change = json!({"filesystem": "work", "quota": "20 TB", "from": "2025-03-01"});
    admin.must("PUT projects/optics/quotas", change.clone()).await;
    assert_eq!(admin.must("PUT projects/optics/quotas", change).await, [""; 0]);
    assert_eq!(held(&mut admin, "").await, ["optics null 20000"]);
    assert_eq!(february(&mut admin).await, " DOE-300 4.0 NSF-200 6.0");

    let (mut browser, page) =
        (site.browser_of("root").await, "/example/projects/optics/quota?key=optics-work&from=2025-03-01");
    let mut form = browser.get(page).await.form();
    form.retain(|(name, _)| name != "from" && name != "form_key");
    let fields = Vec::from_iter(
        form.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain([("from", "2025-02-15")]),
    );
    browser.preview(page, &fields).await.assert_reads(&["can change what past months cost"]);
    browser.confirm(page, &fields).await;
    assert_eq!(
        admin.rows("projects/optics/quotas", "quota from").await,
        ["20 TB 2025-02-15", "10 TB 2025-01-01"]
    );
    assert_eq!(february(&mut admin).await, " DOE-300 6.0 NSF-200 9.0");

    admin.must("DELETE projects/optics/quotas", json!({"key": "optics-work", "from": "2025-02-15"})).await;
    assert_eq!(february(&mut admin).await, " DOE-300 4.0 NSF-200 6.0");
}

#[tokio::test]
async fn a_default_quota_is_for_each_open_project_that_has_none_of_its_own() {
    let (site, mut admin) = centre().await;
    admin.must("PUT filesystems/work/default-quotas", json!({"quota": "1 TB", "from": "2025-04-11"})).await;
    site.tick().await;
    admin.must("POST projects", json!({"name": "new", "pi": "ada"})).await;
    admin
        .must(
            "PUT projects/secret/quotas",
            json!({"filesystem": "work", "quota": "2 TB", "from": "2025-04-11", "increase": true}),
        )
        .await;
    assert_eq!(held(&mut admin, "").await, ["new null 1000", "optics null 10000", "secret null 3000"]);
    assert_eq!(admin.rows("filesystems", "promised_bytes").await, ["14000000000000"]);
    assert_eq!(held(&mut admin, "at=2025-04-10").await, ["optics null 10000"]);
}

#[tokio::test]
async fn a_directory_follows_a_rename_and_is_listed_while_it_has_no_open_project() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["optics,2025-02-01,2", "lost,2025-02-01,3"]).await;
    admin.must("POST accounts/optics/rename", json!({"new_name": "lasers"})).await;
    assert_eq!(held(&mut admin, "").await, ["lasers 2000 10000"]);
    assert_eq!(admin.rows("filesystems/work/directories", "directory state").await, ["lost no_project"]);

    let gift = |directory: &str| json!({"project": "secret", "directory": directory, "quota": "5 TB", "from": "2025-02-15"});
    assert!(
        admin
            .refusal("POST filesystems/work/quotas", gift("optics"))
            .await
            .contains("would both have a quota")
    );
    admin.must("POST filesystems/work/quotas", gift("lost")).await;
    assert_eq!(billed(&mut admin, "2025-02").await.pop().unwrap(), "secret null work 8.0");

    admin.must("POST projects/secret/close", json!({})).await;
    let mut admin = at(&site, "2025-06-01").await;
    assert_eq!(admin.rows("filesystems/work/directories", "directory state").await, ["lost closed"]);
    assert!(!billed(&mut admin, "2025-05").await.concat().contains("secret"));
}

#[tokio::test]
async fn a_pi_asks_for_more_and_the_award_adds_to_the_quota_for_its_days() {
    let site = requests::centre().await;
    site.apply(WORK).await;
    let asked = json!({"project": "optics", "kind": "storage", "space": "5 TB", "through": "2025-05-31"});
    let number = requests::submit(&site, "ada", asked).await;
    requests::review(&site, &number).await;
    let mut chair = site.agent_of("chair").await;
    site.browser_of("chair")
        .await
        .get("/example/requests/1")
        .await
        .assert_reads(&["5 TB more on work", "optics has a quota of 10 TB on work"]);
    chair.must("PUT requests/1/decision", json!({"outcome": "award", "amount": 2.5})).await;
    chair.must("POST requests/1/publish", json!({})).await;

    let mut pi = site.client_of("ada").await;
    assert_eq!(held(&mut pi, "").await, ["optics null 12500"]);
    assert_eq!(held(&mut pi, "at=2025-06-01").await, ["optics null 10000"]);
    assert_eq!(site.balance("panel").await, ["SU,100000,0,100000,0,100000"]);
    site.browser_of("ada")
        .await
        .get("/example/requests/1")
        .await
        .assert_reads(&["The award to optics is 2.5 TB more on work"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn an_officer_awards_storage_to_a_project_of_their_department() {
    let (site, _) = centre().await;
    let asked = json!({"project": "optics", "to": "physics", "kind": "storage", "space": "5 TB", "through": "2025-05-31"});
    let number = requests::submit(&site, "ada", asked).await;
    let mut officer = site.agent_of("wen").await;
    officer.must(&format!("PUT requests/{number}/decision"), json!({"outcome": "award", "amount": 4})).await;
    officer.must(&format!("POST requests/{number}/publish"), json!({})).await;
    let mut pi = site.client_of("ada").await;
    assert_eq!(held(&mut pi, "").await, ["optics null 14000"]);
    assert_eq!(held(&mut pi, "at=2025-06-01").await, ["optics null 10000"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn an_export_recreates_the_storage_and_changes_nothing_where_it_came_from() {
    let (site, mut admin) = centre().await;
    admin
        .must(
            "PATCH filesystems/work",
            json!({"capacity": "2 PiB", "hard_limit_percent": 10, "takes_requests": false}),
        )
        .await;
    admin.must("PUT filesystems/work/prices", json!({"billing": "none", "from": "2025-06-01"})).await;
    for (quota, from) in [(json!("1 TiB"), "2025-02-01"), (json!(null), "2025-09-01")] {
        admin.must("PUT filesystems/work/default-quotas", json!({"quota": quota, "from": from})).await;
    }
    let more = json!({"filesystem": "work", "quota": "2 TB", "files": 9, "from": "2025-04-01", "through": "2025-04-30", "increase": true, "directory": "fs_x"});
    admin.must("PUT projects/secret/quotas", more).await;

    let (file, copy) =
        (centre_file::export(&site.read().await).await.unwrap(), Site::empty("2025-04-11T12:00").await);
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);
    copy.apply_file(&file).await.unwrap();
    assert_eq!(centre_file::export(&copy.read().await).await.unwrap(), file);
    assert_eq!(held(&mut copy.client_of("root").await, "").await, held(&mut admin, "").await);
}

#[tokio::test]
async fn the_commands_set_what_differs_and_no_name_escapes_its_quotes() {
    let (_site, mut admin) = centre().await;
    let odd = json!({"filesystem": "work", "quota": "1 GiB", "files": 100, "from": "2025-01-01", "directory": "$(reboot);x"});
    admin.must("PUT projects/secret/quotas", odd).await;
    let report = |quota: &str| format!("directory,used,quota\noptics,1 TB,{quota}\n");
    send(&mut admin, "work/snapshots?at=2025-04-01", &report("5 TB")).await.assert_says(200, &[]);
    let cases = [
        (
            "gpfs",
            "gpfs0",
            "mmsetquota gpfs0:optics --block 9765625000K:10742187500K",
            "mmsetquota 'gpfs0:$(reboot);x' --block 1048576K:1153426K --files 100:110",
        ),
        (
            "zfs",
            "tank/work",
            "zfs set 'quota=10000000000000' tank/work/optics",
            "zfs set 'quota=1073741824' 'tank/work/$(reboot);x'",
        ),
        ("lustre", "/work", "# There is no command for \"optics\"", "Lustre needs its project id"),
    ];
    for (system, path, first, second) in cases {
        admin
            .must("PATCH filesystems/work", json!({"system": system, "path": path, "hard_limit_percent": 10}))
            .await;
        admin.get("/api/v1/filesystems/work/commands").await.assert_says(200, &[first, second]);
    }
    let lustre = "Disk quotas for prj optics (pid 7):\nFilesystem kbytes quota limit grace files quota limit grace\n/work 5 9 9 - 1 0 0 -\n";
    send(&mut admin, "work/snapshots?at=2025-04-02", lustre).await.assert_says(200, &[]);
    admin
        .get("/api/v1/filesystems/work/commands")
        .await
        .assert_says(200, &["lfs setquota -p 7 -b 9765625000K -B 10742187500K /work\n"]);
    send(&mut admin, "work/snapshots?at=2025-04-03", &report("10 TB")).await.assert_says(200, &[]);
    assert_eq!(admin.rows("filesystems/work/quotas-to-set", "project state").await, ["secret no_directory"]);
}

#[tokio::test]
async fn the_standing_quota_goes_on_after_a_temporary_one_and_gives_way_to_one_that_names_its_directory() {
    let (_site, mut admin) = centre().await;
    for _ in 0..2 {
        admin.must("PUT projects/optics/quotas", json!({"filesystem": "work", "quota": "20 TB", "from": "2025-02-01", "through": "2025-02-28"})).await;
        assert_eq!(
            admin.rows("projects/optics/quotas", "quota from").await,
            ["10 TB 2025-03-01", "20 TB 2025-02-01", "10 TB 2025-01-01"]
        );
    }
    admin
        .must(
            "PUT projects/optics/quotas",
            json!({"filesystem": "work", "quota": "12 TB", "from": "2025-04-01", "directory": "fs_optics"}),
        )
        .await;
    assert_eq!(held(&mut admin, "").await, ["optics null 12000"]);
    admin
        .must(
            "PUT projects/secret/quotas",
            json!({"filesystem": "work", "quota": "1 TB", "from": "2025-04-01"}),
        )
        .await;
    assert!(
        admin
            .refusal("POST accounts/secret/rename", json!({"new_name": "fs_optics"}))
            .await
            .contains("would both have a quota")
    );
}

#[tokio::test]
async fn a_borrowed_directory_goes_back_and_a_second_one_leaves_the_default_quota() {
    let (_site, mut admin) = centre().await;
    admin.must("PUT filesystems/work/default-quotas", json!({"quota": "5 TB", "from": "2025-01-01"})).await;
    load(&mut admin, &["secret,2025-02-01,2", "lost,2025-02-01,3"]).await;
    let loan = json!({"filesystem": "work", "key": "loan", "directory": "secret", "quota": "2 TB", "from": "2025-02-01", "through": "2025-02-14"});
    assert!(
        admin.must("PUT projects/optics/quotas", loan).await[0]
            .contains("no longer counts for the project secret")
    );
    assert_eq!(
        billed(&mut admin, "2025-02").await,
        ["optics DOE-300 work 1.6", "optics NSF-200 work 2.4", "secret null work 4.0"]
    );

    admin
        .must(
            "POST filesystems/work/quotas",
            json!({"project": "secret", "directory": "lost", "quota": "8 TB", "from": "2025-04-01"}),
        )
        .await;
    assert_eq!(held(&mut admin, "project=secret").await, ["secret 2000 5000", "secret 3000 8000"]);
    admin
        .must(
            "PUT projects/secret/quotas",
            json!({"filesystem": "work", "quota": "3 TB", "from": "2025-04-02"}),
        )
        .await;
    assert_eq!(held(&mut admin, "project=secret").await, ["secret 2000 3000", "secret 3000 8000"]);
}
