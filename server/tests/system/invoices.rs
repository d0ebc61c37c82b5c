//! Who gets an invoice, credit notes, corrections and the journal.

use serde_json::{Value, json};

use crate::alerts::delivered;
use crate::browser::Browser;
use crate::site::{Site, grant, job};
use crate::{pay_as_you_go, requests};

/// Optics is billed 5.00 USD for February.
async fn centre() -> (Site, Browser) {
    let (site, admin) = pay_as_you_go::centre().await;
    site.import(&[job(1, "bo", "optics", "2025-02-05", 1200), job(2, "bo", "optics", "2025-02-20", 300)])
        .await;
    (site, admin)
}

fn period(name: &str) -> Value {
    json!({"period": name, "currency": "USD"})
}

async fn totals(admin: &mut Browser) -> Vec<String> {
    admin.rows("invoices", "invoice department total").await.into_iter().rev().collect()
}

#[tokio::test]
async fn drafts_appear_and_two_servers_issue_them_once() {
    let (site, mut admin) = centre().await;
    site.apply("[billing]\ninvoice_address = '1 Sample St'\ninvoice_terms = 'Pay within 30 days.'").await;
    assert_eq!(admin.rows("draft-invoices", "period invoices total").await, ["2025-02 1 5.0"]);
    assert_eq!(delivered(&site).await, ["root@example.edu: Draft invoices are ready to issue"]);

    let mut other = site.second_server().await.agent_of("root").await.with_header("idempotency-key", "b");
    let (mut first, february) = (admin.clone().with_header("idempotency-key", "a"), period("2025-02"));
    let (one, two) = tokio::join!(first.call("invoices", &february), other.call("invoices", &february));
    assert_eq!(one.status + two.status, 200 + 409);
    assert_eq!(
        admin.rows("invoices/1", "fund_code item quantity unit_price amount").await,
        ["DOE-300 SU 200 0.01 2.0", "NSF-200 SU 300 0.01 3.0"]
    );
    assert_eq!(admin.rows("draft-invoices", "period").await, [""; 0]);
    assert_eq!(
        delivered(&site).await,
        [
            "wen@example.edu: Invoice 1 for physics: 5.00 USD",
            "ada@example.edu: Invoice 1: 5.00 USD for optics"
        ]
    );

    let mut officer = site.browser_of("wen").await;
    officer.get("/example/invoices/1").await.assert_reads(&["1 Sample St", "Pay within 30 days.", "P-1"]);
    for file in [officer.get("/example/invoices/1/pdf").await, admin.get("/api/v1/invoices/1/pdf").await] {
        assert!(file.header("content-type") == "application/pdf" && file.body.starts_with("%PDF-"));
    }
    assert_eq!(site.browser_of("ada").await.get("/example/invoices/1/pdf").await.status, 404);
    assert_eq!(site.client_of("ada").await.rows("projects/optics/invoiced", "amount").await, ["2.0", "3.0"]);
}

#[tokio::test]
async fn a_project_with_no_department_gets_its_own_and_locking_waits_for_it() {
    let (site, mut admin) = centre().await;
    site.apply("projects = [{ name = 'secret', fund_codes = [{ code = 'X-1' }] }]").await;
    site.import(&[job(3, "cy", "secret", "2025-02-05", 1007)]).await;
    admin
        .must("POST invoices", json!({"period": "2025-02", "currency": "USD", "department": "physics"}))
        .await;
    let refusal = admin.refusal("POST locks", json!({"through": "2025-02-28"})).await;
    assert!(
        refusal.contains("the project secret has charges in USD for 2025-02 and no invoice"),
        "{refusal}"
    );
    admin.must("POST invoices", period("2025-02")).await;
    admin.must("POST locks", json!({"through": "2025-02-28"})).await;
    assert_eq!(totals(&mut site.client_of("cy").await).await, ["2 secret 0.07"]);

    admin.must("PATCH projects/secret", json!({"department": "biology"})).await;
    assert_eq!(admin.rows("draft-invoices", "period").await, [""; 0]);
}

#[tokio::test]
async fn a_cancelled_invoice_is_issued_again_to_the_department_that_was_missing() {
    let (site, mut admin) = centre().await;
    site.apply("projects = [{ name = 'secret', fund_codes = [{ code = 'X-1' }] }]").await;
    site.import(&[job(3, "cy", "secret", "2025-01-05", 1007)]).await;
    admin.must("POST invoices", period("2025-01")).await;
    admin.must("POST invoices/1/credit-note", json!({"reason": "No department"})).await;
    admin.must("PATCH projects/secret", json!({"department": "biology"})).await;
    admin.must("POST invoices", period("2025-01")).await;
    assert_eq!(totals(&mut admin).await, ["1 secret 0.07", "2 secret -0.07", "3 biology 0.07"]);
}

#[tokio::test]
async fn what_is_on_no_invoice_is_listed_and_stops_a_lock_even_after_a_credit_note() {
    let (site, mut admin) = centre().await;
    admin.must("POST invoices", period("2025-02")).await;
    site.import(&[job(3, "bo", "optics", "2025-02-21", 70), job(4, "bo", "optics", "2025-03-21", 10)]).await;
    assert_eq!(
        admin.rows("invoice-adjustments", "payer account month amount").await,
        ["physics optics 2025-02 0.7"]
    );
    let lock = json!({"through": "2025-02-28"});
    assert!(
        admin
            .refusal("POST locks", lock.clone())
            .await
            .contains("has new charges for 2025-02 since its invoice")
    );
    admin.must("POST invoices", period("2025-03")).await;
    admin.must("POST locks", lock).await;

    admin.must("POST invoices/1/credit-note", json!({"reason": "Wrong address"})).await;
    assert_eq!(admin.rows("draft-invoices", "period total").await, ["2025-02 5.0"]);
    let credits = admin.rows("journal", "invoice month account credit").await;
    assert!(
        ["2 2025-02 revenue 0.7", "2 2025-03 revenue 0.1"]
            .iter()
            .all(|row| credits.contains(&row.to_string())),
        "{credits:?}"
    );
}

#[tokio::test]
async fn after_a_move_the_past_stays_with_the_department_that_had_it() {
    let (site, mut admin) = centre().await;
    site.import(&[job(3, "bo", "optics", "2025-03-10", 100), job(4, "bo", "optics", "2025-03-20", 50)]).await;
    admin.must("POST invoices", period("2025-02")).await;
    let stats = "stats?by=department&from=2025-01-01&through=2025-03-14";
    let before = admin.get(&format!("/api/v1/{stats}")).await.json();
    admin.must("PATCH projects/optics", json!({"department": "biology", "moved_on": "2025-03-15"})).await;
    assert_eq!(admin.get(&format!("/api/v1/{stats}")).await.json(), before);

    admin.must("POST runs/2/refunds", json!({"reason": "A node failed"})).await;
    admin.must("POST invoices", period("2025-03")).await;
    assert_eq!(totals(&mut admin).await, ["1 physics 5.0", "2 biology 0.5", "3 physics -2.0"]);
    assert_eq!(
        admin.rows("invoices/3", "month amount reason").await[2..],
        [
            "2025-02 -1.2 job 2 was refunded (A node failed)",
            "2025-02 -1.8 job 2 was refunded (A node failed)"
        ]
    );
    admin.must("PUT departments/biology/people", json!({"username": "cy", "role": "officer"})).await;
    let seen = pay_as_you_go::charges(&mut site.client_of("cy").await, "2025-03").await;
    assert_eq!(seen, ["optics DOE-300 20 0.01 0.2", "optics NSF-200 30 0.01 0.3"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_credit_note_lets_an_invoice_be_issued_again_and_the_journal_balances() {
    let (site, mut admin) = centre().await;
    admin.must("POST invoices", period("2025-02")).await;
    admin.must("POST invoices/1/credit-note", json!({"reason": "Wrong code"})).await;
    for (number, cause) in [(1, "cancelled already"), (2, "is a credit note's")] {
        assert!(
            admin
                .refusal(&format!("POST invoices/{number}/credit-note"), json!({"reason": "Again"}))
                .await
                .contains(cause)
        );
    }
    assert!(admin.refusal("POST locks", json!({"through": "2025-02-28"})).await.contains("no invoice"));
    admin.must("PUT projects/optics/fund-codes", json!({"fund_codes": "=1+1", "from": "2025-01-01"})).await;
    admin.must("POST invoices", period("2025-02")).await;
    assert_eq!(totals(&mut admin).await, ["1 physics 5.0", "2 physics -5.0", "3 physics 5.0"]);

    admin.must("PATCH billing", json!({"revenue_account": "4000", "journal_columns": ["GL = account", "Dr = debit", "Cr = credit", "Source = \"HPC\""]})).await;
    let file = site.browser_of("root").await.get("/example/admin/invoices?download=journal.csv").await.body;
    assert_eq!(
        Vec::from_iter(file.trim_start_matches('\u{feff}').lines()),
        [
            "GL,Dr,Cr,Source",
            "DOE-300,2.00,,HPC",
            "NSF-200,3.00,,HPC",
            "4000,,5.00,HPC",
            "DOE-300,,2.00,HPC",
            "NSF-200,,3.00,HPC",
            "4000,5.00,,HPC",
            "'=1+1,5.00,,HPC",
            "4000,,5.00,HPC"
        ]
    );
}

#[tokio::test]
async fn a_card_in_money_bills_every_job_less_subsidies_and_no_locked_line_changes() {
    let site = Site::new("2025-04-11").await;
    let subsidy =
        grant("help", "optics", 20, "2025-01-01", "2025-12-31") + "currency = 'USD'\nsubsidy = true\n";
    site.apply(&format!("rates = [{{ cluster = 'main', currency = 'USD', core_hour = 0.5 }}]\n{subsidy}"))
        .await;
    let log = [(1, "optics", 100), (2, "optics", 2), (3, "secret", 100), (4, "secret", 2)];
    site.import(&log.map(|(id, name, su)| job(id, "bo", name, "2025-02-05", su))).await;
    let mut admin = site.agent_of("root").await;
    admin.must("POST invoices", period("2025-02")).await;
    assert_eq!(admin.rows("invoices/1", "item amount").await, ["jobs 51.0", "subsidy -20.0"]);
    admin.must("POST locks", json!({"through": "2025-02-28"})).await;

    let statements = async |admin: &mut Browser| {
        let path = |name| {
            format!("/api/v1/statement?account={name}&currency=USD&from=2025-02-01&through=2025-02-28")
        };
        [admin.get(&path("optics")).await.body, admin.get(&path("secret")).await.body]
    };
    let before = statements(&mut admin).await;
    assert!(before.iter().all(|each| each.contains("51.0")), "{before:?}");
    for run in [1, 3] {
        admin.must(&format!("POST runs/{run}/refunds"), json!({"reason": "A fault"})).await;
    }
    assert_eq!(statements(&mut admin).await, before);
}

#[tokio::test]
async fn a_department_is_billed_for_an_applicant_only_once_its_officer_agrees() {
    let site = requests::centre().await;
    site.apply("departments = [{ name = 'physics', officers = ['cy'] }]").await;
    let (mut applicant, mut chair) = (site.agent_of("new").await, site.agent_of("chair").await);
    let mistyped = json!({"new_project": "tides", "title": "Tides", "department": "fysics"});
    assert!(applicant.refusal("POST requests", mistyped).await.contains("\"fysics\""));

    requests::submit(&site, "new", json!({"new_project": "tides", "department": "physics", "amount": 500}))
        .await;
    chair.must("PUT requests/1/decision", json!({"outcome": "award"})).await;
    chair.must("POST requests/1/publish", json!({})).await;
    assert_eq!(applicant.rows("projects", "name department").await, ["tides null"]);
    assert!(
        requests::subjects(&site, "cy").await.contains(&"The new project tides asks to join physics".into())
    );
    let accept = "POST departments/physics/proposed-projects/tides/accept";
    assert!(applicant.refusal(accept, json!({})).await.starts_with("404"));
    site.agent_of("cy").await.must(accept, json!({})).await;
    assert_eq!(applicant.rows("projects", "name department").await, ["tides physics"]);
}

#[tokio::test]
async fn a_preview_has_no_link_to_an_invoice_that_is_not_issued() {
    let (site, _) = centre().await;
    let mut admin = site.browser_of("root").await;
    let preview = admin.get("/example/admin/new-invoices?period=2025-02&currency=USD").await;
    preview.assert_reads(&["NSF-200", "5.00 USD"]);
    assert!(!preview.links().contains(&"/example/invoices/1".into()));
}
