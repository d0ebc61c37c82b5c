//! Fiscal years: opening the next, and those of sub-departments.

use serde_json::json;

use crate::budgets::centre;
use crate::site::{Site, grant, job};

#[tokio::test]
async fn one_step_opens_the_next_year_at_every_depth_and_a_second_makes_nothing() {
    let (site, mut officer) = centre().await;
    officer
        .must(
            "PUT departments/physics/grid",
            json!({"sheet": "name,Q2,Q3\noptics,1000,500\nlasers,70,\nastro,2000,"}),
        )
        .await;
    officer.must("PUT departments/astro/grid", json!({"sheet": "name,Q2\nstars,600"})).await;
    let mut admin = site.agent_of("root").await;
    admin.must("POST projects/lasers/close", json!({})).await;
    site.apply("projects = [{ name = 'secret', department = 'physics' }]").await;
    admin.must("PUT departments/physics/grid", json!({"sheet": "name,Q2\nsecret,5"})).await;
    admin.must("PATCH projects/secret", json!({"department": null})).await;

    let body = json!({"percent": 110});
    let previewed = admin.call("departments/physics/years?dry_run=true", &body).await.json();
    let rows = Vec::from_iter(
        previewed["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{} {} {}", row["account"], row["from"], row["amount"]).replace('"', "")),
    );
    assert_eq!(
        rows,
        [
            "physics 2026-01-01 110000.0",
            "astro 2026-04-01 2200.0",
            "optics 2026-04-01 1100.0",
            "optics 2026-07-01 550.0",
            "stars 2026-04-01 660.0"
        ]
    );
    assert_eq!(json!(admin.must("POST departments/physics/years", body.clone()).await), previewed["changes"]);
    assert_eq!(admin.must("POST departments/physics/years", body).await, [""; 0]);

    site.set_clock("2026-04-02");
    assert_eq!(
        site.available(None).await,
        [
            "astro 1540.00",
            "lasers 0.00",
            "optics 1100.00",
            "physics 106150.00",
            "secret 0.00",
            "stars 660.00"
        ]
    );
    site.assert_verifies().await;
}

#[tokio::test]
async fn an_officer_cannot_open_a_budget_that_no_admin_has_given() {
    let (site, mut officer) = centre().await;
    officer.must("PUT departments/physics/grid", json!({"sheet": "name,Q2\noptics,1000"})).await;
    assert_eq!(officer.must("POST departments/physics/years", json!({})).await, [""; 0]);
    site.apply(&grant("next", "physics", 800, "2026-01-01", "2026-12-31")).await;
    officer.must("POST departments/physics/years", json!({})).await;
    assert_eq!(officer.rows("balances?account=optics&at=2026-05-01", "amount").await, ["800.0"]);
}

#[tokio::test]
async fn a_sub_department_divides_a_year_of_quarterly_money_with_one_sheet() {
    let (site, mut officer) = centre().await;
    officer.must("PUT departments/astro/people", json!({"username": "sub", "role": "officer"})).await;
    officer.must("PUT departments/physics/grid", json!({"sheet": "name,Q2,Q3,Q4\nastro,100,200,300"})).await;
    let mut below = site.agent_of("sub").await;
    let refusal =
        below.refusal("PUT departments/astro/grid", json!({"sheet": "name,Q2,Q3,Q4\nstars,90,210,10"})).await;
    assert!(refusal.contains("10.00 SU more"), "{refusal}");
    below.must("PUT departments/astro/grid", json!({"sheet": "name,Q2,Q3,Q4\nstars,90,190,290"})).await;
    assert_eq!(below.rows("departments/astro/grid", "2025-Q2 2025-Q3 2025-Q4").await, ["90.0 190.0 290.0"]);
    site.assert_verifies().await;
}

/// Astro is in physics, whose year begins in July, and whose budget is in dollars.
async fn in_dollars() -> Site {
    let site = Site::new("2025-04-11").await;
    let tables = "departments = [{ name = 'physics', fiscal_year_start = 7 }, { name = 'astro', parent = 'physics', officers = ['cy'] }]
        projects = [{ name = 'optics', department = 'astro' }]
        rates = [{ cluster = 'main', currency = 'USD', core_hour = 0.5 }]\n";
    site.apply(&format!(
        "{tables}{}currency = 'USD'",
        grant("year", "astro", 9000, "2024-07-01", "2025-06-30")
    ))
    .await;
    site
}

#[tokio::test]
async fn a_sub_department_has_its_parents_fiscal_year_on_invoices_too() {
    let site = in_dollars().await;
    site.import(&[job(1, "bo", "optics", "2024-08-05", 10)]).await;
    let mut admin = site.agent_of("root").await;
    admin.must("POST invoices", json!({"period": "FY25 Q1", "currency": "USD"})).await;
    assert_eq!(
        admin.rows("invoices", "department from through total").await,
        ["astro 2024-07-01 2024-09-30 5.0"]
    );
}

#[tokio::test]
async fn asking_for_more_opens_with_terms_that_the_officer_can_award() {
    let site = in_dollars().await;
    let mut pi = site.browser_of("ada").await;
    let link = pi
        .get("/example/projects/optics")
        .await
        .links()
        .into_iter()
        .find(|link| link.contains("kind=supplement"));
    let form = pi.get(&link.unwrap()).await.form();
    let field = |name: &str| form.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
    assert_eq!((field("currency"), field("through")), (Some("USD"), Some("2025-06-30")));

    crate::requests::submit(
        &site,
        "ada",
        json!({"project": "optics", "kind": "supplement", "amount": 100, "through": null}),
    )
    .await;
    let mut officer = site.agent_of("cy").await;
    officer.must("PUT requests/1/decision", json!({"outcome": "award"})).await;
    officer.must("POST departments/astro/publish", json!({})).await;
    assert_eq!(site.balance("optics").await, ["USD,100,0,100,0,100"]);
}

#[tokio::test]
async fn a_project_that_has_moved_gets_nothing_from_its_former_department() {
    let (site, mut officer) = centre().await;
    officer.must("PUT departments/physics/grid", json!({"sheet": "name,Q2\noptics,1000"})).await;
    site.apply(&format!(
        "departments = [{{ name = 'biology' }}]\nprojects = [{{ name = 'optics', department = \
        'biology' }}]\n{}",
        grant("next", "physics", 8000, "2026-01-01", "2026-12-31")
    ))
    .await;
    let answer =
        site.agent_of("root").await.call("departments/biology/years?dry_run=true", &json!({})).await.json();
    assert_eq!(
        (&answer["changes"], &answer["rows"][0]["note"]),
        (&json!([]), &json!("It is no longer in physics"))
    );
}
