//! Prices, fund codes and the monthly limit.

use serde_json::json;

use crate::admission::{end, start};
use crate::alerts::delivered;
use crate::browser::Browser;
use crate::site::{Site, grant, job};

/// Each group has 1,000 SU a quarter. Beyond that, optics pays 0.01 USD for each, and splits it 60 to 40.
pub async fn centre() -> (Site, Browser) {
    let site = Site::new("2025-04-11T12:00").await;
    site.apply(
        "people = [{ username = 'wen', email = 'wen@example.edu' }, { username = 'root', email = 'root@example.edu' }]
        departments = [{ name = 'physics', officers = ['wen'], cost_centre = 'P-1' }, { name = 'biology' }]
        recurring = [{ key = 'free-tier', amount = 1000, every = 'quarter', from = 2025-01-01 }]
        prices = [{ currency = 'SU', price = 0.01, in = 'USD' }]
        [[projects]]\nname = 'optics'\ndepartment = 'physics'
        fund_codes = [{ code = 'NSF-200', percent = 60 }, { code = 'DOE-300', percent = 40 }]",
    )
    .await;
    let admin = site.agent_of("root").await;
    (site, admin)
}

pub async fn charges(admin: &mut Browser, month: &str) -> Vec<String> {
    admin.rows(&format!("charges?month={month}"), "project fund_code quantity unit_price amount").await
}

#[tokio::test]
async fn allocations_pay_first_and_the_rest_is_billable_and_no_debt() {
    let (site, mut admin) = centre().await;
    site.import(&[job(2, "bo", "optics", "2025-02-05", 900), job(3, "cy", "secret", "2025-04-05", 1200)])
        .await;
    assert_eq!(charges(&mut admin, "2025-02").await, [""; 0]);
    site.import(&[job(1, "bo", "optics", "2025-01-05", 601), job(4, "bo", "optics", "2025-04-05", 1100)])
        .await;
    assert_eq!(
        charges(&mut admin, "2025-02").await,
        ["optics DOE-300 200.4 0.01 2.0", "optics NSF-200 300.6 0.01 3.01"]
    );
    assert_eq!(site.available(None).await, ["optics 0.00", "secret -200.00"]);

    site.apply(&grant("extra", "optics", 401, "2025-02-01", "2025-02-28")).await;
    assert_eq!(
        charges(&mut admin, "2025-02").await,
        ["optics DOE-300 40 0.01 0.4", "optics NSF-200 60 0.01 0.6"]
    );
    site.assert_verifies().await;
}

#[tokio::test]
async fn prices_lists_and_codes_hold_from_their_days() {
    let (site, mut admin) = centre().await;
    site.import(&[job(1, "bo", "optics", "2025-01-05", 1000)]).await;
    site.import(&[2, 12, 22, 30].map(|day| job(day, "bo", "optics", &format!("2025-03-{day:02}"), 100)))
        .await;
    admin
        .must(
            "PUT projects/optics/fund-codes",
            json!({"fund_codes": "NIH-1", "from": "2025-03-01", "through": "2025-03-25"}),
        )
        .await;
    admin.must("DELETE projects/optics/fund-codes", json!({"through": "2025-03-25"})).await;
    admin.must("PUT prices", json!({"price": 0.02, "money": "USD", "from": "2025-03-10"})).await;
    admin.must("PUT prices", json!({"price": 0.05, "money": "USD", "list": "external"})).await;
    admin
        .must("PUT projects/optics/price-list", json!({"price_list": "external", "from": "2025-03-20"}))
        .await;
    assert_eq!(
        charges(&mut admin, "2025-03").await,
        ["optics NIH-1 100 0.01 1.0", "optics NIH-1 100 0.02 2.0", "optics NIH-1 100 0.05 5.0"]
    );
    assert_eq!(site.available(Some("2025-03-31")).await, ["optics -100.00", "secret 0.00"]);

    assert!(
        admin
            .refusal("DELETE prices", json!({"list": "external"}))
            .await
            .contains("optics is on the price list")
    );
    admin.must("DELETE prices", json!({"from": "2025-03-10"})).await;
    assert_eq!(
        charges(&mut admin, "2025-03").await,
        ["optics NIH-1 200 0.01 2.0", "optics NIH-1 100 0.05 5.0"]
    );
    site.assert_verifies().await;
}

#[tokio::test]
async fn jobs_run_up_to_the_monthly_limit_counting_reserved_funds() {
    let (site, mut admin) = centre().await;
    site.agent_of("ada").await.must("PUT projects/optics/monthly-limit", json!({"monthly_limit": 5})).await;
    let mut scheduler = site.scheduler("main").await;
    let first = start(1, "2025-04-11T12:00", 1300);
    let answer = scheduler.call("jobs/check", &first).await.json();
    assert_eq!(
        (&answer["decision"], &answer["warning"], &answer["bill"]),
        (&json!("run"), &json!(true), &json!({"USD": 3.0}))
    );
    assert!(answer["reason"].as_str().unwrap().contains("Up to 3.00 USD will be billed"), "{answer}");
    scheduler.call("jobs/hold", &first).await;

    let mut decide = async |id, time, su| scheduler.call("jobs/hold", &start(id, time, su)).await.json();
    let short = decide(2, "2025-04-11T12:00", 201).await;
    assert!(
        short["decision"] == "defer"
            && short["reason"].as_str().unwrap().contains("2.00 USD left of its monthly limit of 5.00 USD"),
        "{short}"
    );
    assert_eq!(decide(3, "2025-04-11T12:00", 200).await["decision"], "run");

    site.set_clock("2025-04-11T13:00");
    for body in [first, start(3, "2025-04-11T12:00", 200)] {
        site.scheduler("main").await.call("jobs/settle", &end(&body, 3600)).await.assert_says(200, &[]);
    }
    assert_eq!(decide(4, "2025-04-11T13:00", 1).await["decision"], "defer");
    site.set_clock("2025-05-01T00:10");
    assert_eq!(decide(4, "2025-05-01T00:10", 500).await["decision"], "run");
    admin.must("DELETE projects/optics/monthly-limit", json!({})).await;
    assert_eq!(decide(5, "2025-05-01T00:10", 90_000).await["decision"], "run");
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_pi_sees_what_is_coming_and_is_told_once_at_each_step() {
    let (site, mut admin) = centre().await;
    admin.must("PUT projects/optics/monthly-limit", json!({"monthly_limit": 10})).await;
    site.import(&Vec::from_iter(
        (1..=10).map(|day| job(day, "bo", "optics", &format!("2025-04-{day:02}"), 50)),
    ))
    .await;
    let mut pi = site.browser_of("ada").await;
    pi.get("/example/projects/optics").await.assert_reads(&[
        "Your allocation is likely to run out around",
        "After that, jobs would cost about 22 USD",
    ]);
    pi.get("/example/estimate?cluster=main&account=optics&cores=600&time_limit=1h")
        .await
        .assert_reads(&["The job would cost money", "Up to 1.00 USD"]);
    delivered(&site).await;

    for (id, su, subject) in
        [(11, 600, "are now billed to its fund codes"), (12, 750, "85% of its monthly limit of 10.00 USD")]
    {
        site.import(&[job(id, "bo", "optics", "2025-04-11T08:00", su)]).await;
        let mails = delivered(&site).await;
        assert!(mails.len() == 1 && mails[0].starts_with("ada@") && mails[0].contains(subject), "{mails:?}");
        assert_eq!(delivered(&site).await, [""; 0]);
    }
    admin.must("DELETE projects/optics/fund-codes", json!({"through": "2025-05-01"})).await;
    assert_eq!(delivered(&site).await, ["ada@example.edu: The fund codes of optics end on 1 May 2025"]);
}

#[tokio::test]
async fn bad_codes_name_their_cause_and_change_nothing() {
    let (site, mut admin) = centre().await;
    admin
        .must(
            "PATCH billing",
            json!({"fund_code_pattern": "[A-Z]+-[0-9]{3}", "fund_code_example": "NSF-123"}),
        )
        .await;
    let mut pi = site.agent_of("ada").await;
    for (codes, from, cause) in [
        ("NSF-200 60%\nDOE-300 30%", "2025-05-01", "add up to 90%"),
        (
            "NSF-200 60%\nDOE-3000 40%",
            "2025-05-01",
            "\"DOE-3000\" is not a fund code of this centre; give one that looks like NSF-123",
        ),
        ("NSF-200", "2025-04-10", "only a budget officer or an admin can change the codes of past days"),
    ] {
        let refusal =
            pi.refusal("PUT projects/optics/fund-codes", json!({"fund_codes": codes, "from": from})).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    let refusal = site
        .refusal(
            "[[projects]]\nname = 'optics'\nfund_codes = [{ code = 'NSF-200' }, { code = \
        'DOE-300', from = 2025-06-01 }]",
        )
        .await;
    assert!(
        refusal.contains("line 3") && refusal.contains("200%") && refusal.contains("1 June 2025"),
        "{refusal}"
    );
    assert_eq!(
        pi.rows("fund-codes", "fund_code percent through").await,
        ["NSF-200 60 null", "DOE-300 40 null"]
    );
    for other in ["bo", "cy"] {
        assert_eq!(site.client_of(other).await.rows("fund-codes", "fund_code").await, [""; 0]);
    }
}

#[tokio::test]
async fn nothing_is_billed_to_codes_that_await_approval() {
    let (site, mut admin) = centre().await;
    admin.must("PATCH billing", json!({"approve_fund_codes": true})).await;
    let mut pi = site.agent_of("ada").await;
    for _ in 0..2 {
        pi.must("PUT projects/optics/fund-codes", json!({"fund_codes": "NIH-1", "from": "2025-04-11"})).await;
    }
    assert_eq!(delivered(&site).await, ["wen@example.edu: The fund codes of optics need your approval"]);
    assert!(pi.refusal("POST projects/optics/fund-codes/approve", json!({})).await.starts_with("404"));
    site.import(&[job(1, "bo", "optics", "2025-04-11T08:00", 1100)]).await;
    assert_eq!(charges(&mut admin, "2025-04").await.len(), 2);

    let mut officer = site.agent_of("wen").await;
    officer.must("POST projects/optics/fund-codes/approve", json!({})).await;
    assert_eq!(charges(&mut officer, "2025-04").await, ["optics NIH-1 100 0.01 1.0"]);
    assert!(officer.refusal("POST projects/optics/fund-codes/approve", json!({})).await.starts_with("409"));
}

#[tokio::test]
async fn the_whole_policy_moves_with_the_centre_file() {
    let (site, mut admin) = centre().await;
    let log = [job(1, "bo", "optics", "2025-02-05", 1500), job(2, "cy", "secret", "2025-02-05", 5)];
    site.import(&log).await;
    for (call, body) in [
        (
            "PATCH billing",
            json!({"invoice_address": "1 Sample St\nSampletown", "invoices_from": "2025-02", "journal_columns": ["GL = account", "Sum = amount", "Source = \"HPC\""]}),
        ),
        ("PUT prices", json!({"price": 0.05, "money": "USD", "list": "external", "from": "2025-02-01"})),
        ("PUT projects/optics/price-list", json!({"price_list": "external", "from": "2025-03-01"})),
        ("PUT projects/optics/monthly-limit", json!({"monthly_limit": "12.50"})),
        ("PATCH projects/optics", json!({"department": "biology", "moved_on": "2025-03-15"})),
        ("POST recurring/free-tier/changes", json!({"amount": "unlimited", "from": "2025-07-01"})),
        ("PUT projects/secret/recurring", json!({"key": "free-tier", "amount": 7, "from": "2025-04-01"})),
        ("POST projects/secret/close", json!({})),
    ] {
        admin.must(call, body).await;
    }
    let file = admin.get("/api/v1/export").await.body;
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);

    let copy = Site::empty("2025-04-20").await;
    copy.apply_file(&file).await.unwrap();
    copy.import(&log).await;
    let mut copied = copy.client_of("root").await;
    assert_eq!(copied.get("/api/v1/export").await.body, file);
    for listing in ["charges?month=2025-02", "draft-invoices", "balances", "own-amounts", "billing"] {
        let address = format!("/api/v1/{listing}");
        assert_eq!(copied.get(&address).await.json(), admin.get(&address).await.json(), "{listing}");
    }
}

#[tokio::test]
async fn codes_for_past_days_change_only_those_and_codes_for_coming_days_end_the_old() {
    let (_site, mut admin) = centre().await;
    let mut enter = async |codes: &str, from: &str, through: Option<&str>| {
        admin
            .must(
                "PUT projects/optics/fund-codes",
                json!({"fund_codes": codes, "from": from, "through": through}),
            )
            .await;
        admin.rows("fund-codes", "fund_code from through").await.split_off(2)
    };
    enter("OLD", "2025-01-01", None).await;
    assert_eq!(
        enter("NEW", "2025-02-01", Some("2025-02-28")).await,
        ["OLD 2025-01-01 2025-01-31", "NEW 2025-02-01 2025-02-28", "OLD 2025-03-01 null"]
    );
    assert_eq!(enter("OLD", "2025-02-01", Some("2025-02-28")).await, ["OLD 2025-01-01 null"]);
    assert_eq!(
        enter("NEW", "2025-05-01", Some("2025-05-31")).await,
        ["OLD 2025-01-01 2025-04-30", "NEW 2025-05-01 2025-05-31"]
    );
}
