use serde_json::json;

use super::{at, centre, load};
use crate::alerts::{delivered, emails};
use crate::site::job;

const NONE: [&str; 0] = [];

#[tokio::test]
async fn a_full_quota_is_in_the_same_email_as_the_funds_and_is_sent_once_for_each_step() {
    let (site, mut admin) = centre().await;
    admin.must("PUT filesystems/work/prices", json!({"billing": "none"})).await;
    admin.must("PATCH filesystems/work", json!({"silent_days": 0})).await;
    site.import(&[job(1, "bo", "optics", "2025-04-05", 700)]).await;
    load(&mut admin, &["optics,2025-04-11,9.1"]).await;
    let mails = emails(&site).await;
    assert_eq!(Vec::from_iter(mails.iter().map(|mail| &mail.address)), ["ada@example.edu"]);
    assert!(
        mails[0].subject.ends_with("and 1 more alert")
            && mails[0].body.contains("optics has nearly filled its quota on work"),
        "{}",
        mails[0].body
    );

    for (now, used, sent) in [
        ("13", "8.95", None),
        ("14", "9.2", None),
        ("15", "10.1", Some("ada@example.edu: optics has filled its quota on work")),
    ] {
        load(
            &mut at(&site, &format!("2025-04-{now}T12:00")).await,
            &[&format!("optics,2025-04-{now},{used}")],
        )
        .await;
        assert_eq!(delivered(&site).await, sent.as_slice());
    }
    site.browser_of("bo")
        .await
        .get("/example")
        .await
        .assert_reads(&["Over quota optics uses 10.1 TB on work"]);
}

#[tokio::test]
async fn a_pi_is_told_before_a_quota_ends() {
    let (site, mut admin) = centre().await;
    admin
        .must(
            "PUT projects/secret/quotas",
            json!({"filesystem": "work", "quota": "2 TB", "from": "2025-01-01", "through": "2025-04-30"}),
        )
        .await;
    let about_quotas =
        async || Vec::from_iter(delivered(&site).await.into_iter().filter(|mail| mail.starts_with("cy")));
    assert_eq!(about_quotas().await, ["cy@example.edu: The quota of secret on work ends on 30 April 2025"]);
    assert_eq!(about_quotas().await, NONE);
    admin
        .must(
            "PUT projects/secret/quotas",
            json!({"filesystem": "work", "quota": "2 TB", "from": "2025-01-01", "through": "2026-04-30"}),
        )
        .await;
    assert!(!admin.rows("alerts", "kind").await.contains(&"quota-ending".into()));
}

#[tokio::test]
async fn admins_are_told_when_snapshots_stop_or_lack_a_directory() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["optics,2025-04-11,0.5", "secret,2025-04-11,0.5"]).await;
    let to_admin = async |now: &str| {
        site.set_clock(now);
        Vec::from_iter(
            delivered(&site)
                .await
                .into_iter()
                .filter_map(|mail| Some(mail.strip_prefix("root@example.edu: ")?.to_owned())),
        )
    };
    assert_eq!(to_admin("2025-04-13T12:00").await, NONE);
    assert_eq!(to_admin("2025-04-14T12:00").await, ["The snapshots of the file system work have stopped"]);
    site.browser_of("root").await.get("/example/admin").await.assert_reads(&["1 alert about snapshots"]);
    assert_eq!(to_admin("2025-04-15T12:00").await, NONE);
    load(&mut admin, &["optics,2025-04-15,0.5"]).await;
    assert_eq!(to_admin("2025-04-15T13:00").await, ["A directory is missing from the snapshots of work"]);
    admin.must("POST filesystems/work/deleted-directories", json!({})).await;
    assert_eq!(admin.rows("alerts", "kind").await.iter().filter(|kind| *kind != "unused").count(), 0);
}
