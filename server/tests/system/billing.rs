//! Invoices, statements by fiscal year, and locked books.

use serde_json::json;

use crate::browser::Browser;
use crate::site::{Site, grant, job};

/// A core-hour costs 0.015 USD. Physics has used 101 in February and 200 in March, and its year begins in July.
async fn centre() -> (Site, Browser) {
    let site = Site::new("2025-04-11").await;
    let tables = "[[departments]]\nname = 'physics'\nfiscal_year_start = 7\ncost_centre = 'P-1'
        [[projects]]\nname = 'optics'\ndepartment = 'physics'
        [[rates]]\ncluster = 'main'\ncurrency = 'USD'\ncore_hour = 0.015\n";
    site.apply(&format!("{tables}{}", grant("g", "optics", 1000, "2025-01-01", "2025-12-31"))).await;
    site.import(&[job(1, "bo", "optics", "2025-02-05", 101), job(2, "bo", "optics", "2025-03-05", 200)])
        .await;
    let admin = site.agent_of("root").await;
    (site, admin)
}

fn period(name: &str) -> serde_json::Value {
    json!({"period": name, "currency": "USD"})
}

#[tokio::test]
async fn an_invoice_never_changes_and_the_next_has_what_came_late() {
    let (site, mut admin) = centre().await;
    admin.must("POST invoices", period("2025-02")).await;
    let first = ["1 P-1 optics Computing time 1.52"];
    assert_eq!(admin.rows("invoices/1", "invoice cost_centre account description amount").await, first);
    for (name, cause) in [
        ("2025-02", "has invoice 1"),
        ("FY2025-Q3", "has invoice 1"),
        ("2025-04", "has not ended"),
        ("2025-Q1", "like FY2025-Q3"),
    ] {
        let refusal = admin.refusal("POST invoices", period(name)).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert!(
        admin
            .refusal("POST invoices", json!({"period": "2025-03", "currency": "SU"}))
            .await
            .contains("is not money")
    );

    site.import(&[job(3, "bo", "optics", "2025-02-06", 40)]).await;
    admin.must("PATCH departments/physics", json!({"cost_centre": "P-2"})).await;
    admin.must("POST invoices", period("2025-03")).await;
    assert_eq!(admin.rows("invoices/1", "invoice cost_centre account description amount").await, first);
    assert_eq!(
        admin.rows("invoices/2", "description amount").await,
        ["Computing time 3.0", "Prior-period adjustment 0.6"]
    );
    let file = site.browser_of("root").await.get("/example/invoices/2?download=charges.csv").await;
    file.assert_says(
        200,
        &["2,physics,P-2,2025-03-01,2025-03-31,optics,Computing time,1,2025-03,,jobs,3,1,3.00,USD"],
    );
    assert!(site.scratch.tamper("UPDATE invoices SET content = ''").await.is_err());
}

#[tokio::test]
async fn locked_statements_stand_and_corrections_show_in_the_open_period() {
    let (site, mut admin) = centre().await;
    let through = json!({"through": "2025-03-31"});
    assert!(
        admin
            .refusal("POST locks", through.clone())
            .await
            .contains("physics has charges in USD for 2025-02 and no invoice")
    );
    admin.must("POST invoices", period("FY2025-Q3")).await;
    admin.must("POST locks", through).await;
    let statement = "statement?account=optics&from=2025-01-01&through=2025-03-31";
    let before = admin.rows(statement, "item debit balance").await;

    site.set_clock("2025-04-12");
    site.import(&[job(3, "bo", "optics", "2025-02-06", 40), job(4, "bo", "optics", "2025-04-06", 7)]).await;
    admin.must("POST runs/2/refunds", json!({"amount": 15, "reason": "A fault"})).await;
    assert_eq!(admin.rows(statement, "item debit balance").await, before);
    let open = admin.rows("statement?account=optics&from=2025-04-01", "detail balance").await;
    assert!(open.iter().any(|line| line.contains("Prior-period")), "{open:?}");
    assert!(open.last().unwrap().ends_with(" 667.0"), "{open:?}");
    assert_eq!(
        admin.rows("departments/physics/statement?year=2025", "q3 q4 adjustments total").await,
        ["301.0 7.0 25.0 333.0"]
    );
    admin.must("PATCH projects/optics", json!({"department": null})).await;
    assert_eq!(admin.rows("departments/physics/statement?year=2025", "account q3").await, ["optics 301.0"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_late_charge_in_a_locked_month_that_had_none_is_billed() {
    let (site, mut admin) = centre().await;
    admin.must("POST invoices", period("FY2025-Q3")).await;
    site.set_clock("2025-06-02");
    admin.must("POST locks", json!({"through": "2025-04-30"})).await;
    site.import(&[job(3, "bo", "optics", "2025-04-06", 100)]).await;
    site.agent_of("root").await.must("POST invoices", period("2025-05")).await;
    assert_eq!(admin.rows("invoices/2", "amount reason").await, ["1.5 job 3 was reported late"]);
}
