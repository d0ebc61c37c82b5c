use serde_json::json;

use super::{at, billed, centre, load, send};
use crate::site::job;

#[tokio::test]
async fn storage_is_on_the_invoice_beside_computing_time_and_a_late_snapshot_on_the_next() {
    let (site, mut admin) = centre().await;
    site.import(&[job(1, "bo", "optics", "2025-02-05", 1500)]).await;
    load(&mut admin, &["optics,2025-02-01,6"]).await;
    admin.must("POST invoices", json!({"period": "2025-02", "currency": "USD"})).await;
    let mut lines = admin.rows("invoices/1", "fund_code item quantity unit_price amount").await;
    lines.sort();
    assert_eq!(
        lines,
        [
            "DOE-300 SU 200 0.01 2.0",
            "DOE-300 work 2 8 16.0",
            "NSF-200 SU 300 0.01 3.0",
            "NSF-200 work 3 8 24.0"
        ]
    );
    admin.must("POST locks", json!({"through": "2025-02-28"})).await;
    let statement = |month: &str| {
        format!("/api/v1/statement?account=optics&currency=USD&from=2025-{month}-01&through=2025-{month}-28")
    };
    let locked = admin.get(&statement("02")).await;
    locked.assert_says(200, &["work", "40.00"]);

    load(&mut admin, &["optics,2025-02-15,1"]).await;
    assert_eq!(admin.get(&statement("02")).await.body, locked.body);
    admin.get(&statement("03")).await.assert_says(200, &["work", "20.00"]);
    assert_eq!(admin.rows("invoice-adjustments", "payer month amount").await, ["physics 2025-02 -20.0"]);
    assert!(admin.refusal("DELETE filesystems/work", json!({})).await.contains("invoices or locked books"));
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_price_applies_from_its_day_and_the_quarterly_summary_shows_it_to_those_who_pay() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["optics,2025-02-01,6"]).await;
    admin.must("PUT filesystems/work/prices", json!({"tb_month": 4, "from": "2025-02-15"})).await;
    assert_eq!(billed(&mut admin, "2025-02").await.len(), 4);
    for (reader, page) in [("ada", "projects/optics"), ("wen", "departments/physics")] {
        let page =
            site.browser_of(reader).await.get(&format!("/example/{page}/quarter?quarter=2025-Q1")).await;
        page.assert_reads(&[
            "Feb 2025 work 2.5 4 10.00 USD",
            "Feb 2025 work 2.5 8 20.00 USD",
            "Mar 2025 work 5 4 20.00 USD",
            "50.00 USD",
        ]);
    }
    assert!(
        !site
            .browser_of("bo")
            .await
            .get("/example/projects/optics/quarter?quarter=2025-Q1")
            .await
            .text()
            .contains("USD")
    );
    admin.must("DELETE filesystems/work/prices", json!({"from": "2025-02-15"})).await;
    assert_eq!(billed(&mut admin, "2025-02").await, ["optics DOE-300 work 16.0", "optics NSF-200 work 24.0"]);
}

#[tokio::test]
async fn a_directory_is_billed_once_whatever_the_reports_call_it() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["optics,2025-02-01T07:00,6"]).await;
    let of_pi = json!([{"user": "bo", "pi": "ada", "dt": "2025-02-01T12:00:00Z", "logical_usage": 6_000_000_000_000_i64}]);
    send(&mut admin, "work/snapshots", &of_pi.to_string()).await.assert_says(200, &[]);
    admin.must("POST accounts/optics/rename", json!({"new_name": "lasers"})).await;
    load(&mut admin, &["lasers,2025-02-20,6"]).await;
    load(&mut admin, &["Optics,2025-02-10,6"]).await;
    assert_eq!(billed(&mut admin, "2025-02").await, ["lasers DOE-300 work 16.0", "lasers NSF-200 work 24.0"]);
    assert_eq!(admin.rows("filesystems/work/directories", "directory").await, [""; 0]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_pis_rows_go_to_the_project_that_they_led_on_that_day() {
    let (site, mut admin) = centre().await;
    site.apply("projects = [{ name = 'secret', closed = true, closed_on = 2025-02-28 }, { name = 'next', pi = 'cy', created = 2025-03-01 }]").await;
    for (day, tb) in [("03-01", 3), ("02-01", 2)] {
        let report = json!([{"user": "cy", "pi": "cy", "dt": format!("2025-{day}T12:00:00Z"), "logical_usage": tb * 1_000_000_000_000_i64}]);
        send(&mut admin, "work/snapshots", &report.to_string()).await.assert_says(200, &[]);
    }
    assert_eq!(billed(&mut admin, "2025-02").await, ["secret null work 8.0"]);
    assert_eq!(billed(&mut admin, "2025-03").await, ["next null work 16.0"]);
}

#[tokio::test]
async fn a_project_pays_nothing_for_the_time_before_it_began_or_while_it_was_closed() {
    let (site, mut admin) = centre().await;
    load(&mut admin, &["new,2025-02-01,4"]).await;
    admin.must("POST projects", json!({"name": "new", "pi": "ada"})).await;
    at(&site, "2025-04-25T12:00").await.must("POST projects/new/close", json!({})).await;
    at(&site, "2025-06-21T12:00").await.must("POST projects/new/reopen", json!({})).await;
    let (mut admin, mut bills) = (at(&site, "2025-07-01").await, Vec::new());
    for month in 3..=6 {
        bills.push(billed(&mut admin, &format!("2025-0{month}")).await.concat());
    }
    assert_eq!(bills, ["", "new null work 12.0", "", "new null work 8.0"]);
}

#[tokio::test]
async fn the_billing_page_says_what_is_billed_and_closing_says_that_it_ends() {
    let site = crate::requests::centre().await;
    site.apply(super::WORK).await;
    let mut admin = site.browser_of("root").await;
    admin.get("/example/projects/optics/billing").await.assert_reads(&["Storage is billed in money."]);
    admin.get("/example/projects/secret/billing").await.assert_reads(&["Nothing is billed today."]);
    site.apply("rates = [{ cluster = 'main', currency = 'USD', core_hour = 0.02, from = 2026-01-01 }]").await;
    admin.get("/example/projects/optics/billing").await.assert_reads(&["Storage is billed in money."]);
    site.apply("rates = [{ cluster = 'main', currency = 'USD', core_hour = 0.01 }]").await;
    admin.get("/example/projects/optics/billing").await.assert_reads(&["rate card, and storage by"]);

    admin.submit("/example/projects/optics/close", &[]).await;
    admin.get("/example/projects/optics").await.assert_reads(&["Its storage quotas and charges end today"]);
    assert!(!admin.get("/example/projects/optics/storage").await.text().contains("is billed"));
    admin.submit("/example/projects/optics/reopen", &[]).await;
    admin.get("/example/projects/optics").await.assert_reads(&["charges go on from today"]);
}
