//! The director's report, and the stats by year, level and field.

use serde_json::json;

use crate::browser::Browser;
use crate::site::{Site, job};

/// Each job lasts an hour, so its cores are its core-hours.
async fn site() -> Site {
    let site = Site::new("2026-03-10T12:00").await;
    site.apply(
        "clusters = [{ name = 'main', cores = 10 }]
        rates = [{ cluster = 'main', currency = 'USD', core_hour = 0.5 }]
        departments = [{ name = 'science', fiscal_year_start = 7 }, { name = 'arts' }, { name = 'physics', parent = 'science' }, { name = 'lasers', parent = 'physics' }]
        [[projects]]
        name = 'optics'
        department = 'lasers'
        field_of_science = 'Physics'
        publications = [{ doi = '10.1000/a', title = 'Shared', year = 2025 }, { title = 'Own', year = 2025 }, { title = 'Old', year = 2024 }, { doi = '10.1000/undated' }]
        research_grants = [{ title = 'Joint', number = 'PHY-2412345', amount = 1096, from = 2024-01-01, through = 2026-12-31 }]
        [[projects]]
        name = 'secret'
        department = 'arts'
        publications = [{ doi = '10.1000/A' }, { title = 'own.', year = 2025 }]
        research_grants = [{ title = 'Our part', number = 'phy2412345', amount = 100, from = 2024-01-01, through = 2026-12-31 }]
        [[projects]]
        name = 'idle'
        pi = 'bo'
        research_grants = [{ title = 'Not active', amount = 7, from = 2024-01-01, through = 2026-12-31 }]",
    ).await;
    site.import(&[
        job(1, "ada", "optics", "2024-08-01", 100),
        job(2, "ada", "optics", "2025-02-01", 600),
        job(3, "bo", "optics", "2025-12-31T22:00", 76),
        job(4, "ada", "secret", "2025-08-01", 200),
        job(5, "cy", "secret", "2026-01-01", 9),
    ])
    .await;
    site
}

async fn whole(root: &mut Browser) -> Vec<Vec<String>> {
    let mut all = vec![
        root.rows("annual-report", "figure value before").await,
        root.rows("annual-report/new-groups", "project department first_month").await,
    ];
    for by in ["college", "department", "field"] {
        all.push(
            root.rows(&format!("annual-report/usage?by={by}"), "group users core_hours core_hours_before")
                .await,
        );
    }
    all.push(root.rows("annual-report/growth", "year groups core_hours").await);
    all.push(root.rows("annual-report/clusters", "cluster occupancy_percent").await);
    all.push(root.rows("annual-report/income", "payer total").await);
    all
}

#[tokio::test]
async fn a_years_report_counts_each_thing_once_and_stays_the_same_when_projects_move() {
    let site = site().await;
    let mut root = site.agent_of("root").await;
    root.must("POST invoices", json!({"department": "arts", "period": "2025-08", "currency": "USD"})).await;
    let before = whole(&mut root).await;
    let summary = [
        "Groups that ran jobs 2 1",
        "New groups 1 1",
        "Users who ran jobs 2 1",
        "Jobs 3 1",
        "Core-hours 876 100",
        "Publications 2 1",
        "Income 100.0 0.0",
        "Research grants of active PIs, the year's part 365.0 366.0",
        "Research grants of active PIs, total awarded 1096.0 1096.0",
    ];
    assert_eq!(before[0], summary);
    assert_eq!(before[1], ["secret arts 2025-08"]);
    assert_eq!(before[2], ["science 2 676.0 100.0", "arts 1 200.0 0.0"]);
    assert_eq!(before[3], ["lasers 2 676.0 100.0", "arts 1 200.0 0.0"]);
    assert_eq!(before[4], ["Physics 2 676.0 100.0", "(none) 1 200.0 0.0"]);
    // Ten cores have 87,600 hours in a year.
    assert_eq!(
        root.rows("annual-report/clusters", "cluster from occupancy_percent runs").await,
        ["main 2025-01-01 1.0 3"]
    );
    assert_eq!(
        root.rows("annual-report/publications", "title projects").await,
        ["Own optics, secret", "Shared optics, secret"]
    );
    assert_eq!(
        root.rows("annual-report/growth?year=FY2026", "year groups core_hours").await,
        ["FY2025 1 700.0", "FY2026 2 285.0"]
    );

    root.must("PATCH projects/secret", json!({"department": "physics"})).await;
    root.must("PATCH departments/physics", json!({"parent": "arts"})).await;
    root.must("PATCH projects/optics/about", json!({"field_of_science": "Biology"})).await;
    assert_eq!(whole(&mut root).await, before);
    site.tick().await;
    assert_eq!(whole(&mut root).await, before);

    let mut page = site.browser_of("root").await;
    let report = page.get("/example/admin/annual-report").await;
    report.assert_reads(&[
        "In 2025, 2 users in 2 groups ran 3 jobs, for 876 core-hours.",
        "No year has been entered for 1 publication",
    ]);
    let file = page.get("/example/admin/annual-report?year=2025&download=report.xlsx").await;
    assert!(file.body.starts_with("PK") && file.body.contains("sheet10.xml"));
    page.get("/example/admin/annual-report?year=soon")
        .await
        .assert_says(422, &["is not a year from 1980 to 2026"]);
    page.get("/example/admin/annual-report?year=1999").await.assert_reads(&["no job that started in 1999"]);
}

#[tokio::test]
async fn stats_group_by_year_level_and_field() {
    let site = site().await;
    let mut root = site.agent_of("root").await;
    root.must("PATCH projects/optics/about", json!({"field_of_science": "Biology"})).await;
    site.import(&[job(6, "ada", "optics", "2026-03-10T01:00", 4)]).await;
    for _ in ["from their rows", "from packs"] {
        let mut totals = async |query: &str| {
            root.rows(&format!("stats?measure=core_hours&from=2024-01-01&{query}"), "group value").await
        };
        assert_eq!(totals("by=college").await, ["science 780.0", "arts 209.0"]);
        assert_eq!(totals("by=department&level=2").await, ["physics 780.0", "arts 209.0"]);
        assert_eq!(totals("by=department&level=9").await, ["lasers 780.0", "arts 209.0"]);
        assert_eq!(totals("by=field").await, ["Physics 776.0", "(none) 209.0", "Biology 4.0"]);
        assert_eq!(totals("by=user&field=physics&department=science").await, ["ada 700.0", "bo 76.0"]);
        assert_eq!(root.rows("jobs?field=Biology", "job_id").await, ["6"]);
        assert_eq!(
            root.rows("stats/series?by=total&interval=year&measure=jobs&from=2024-01-01", "year total:All")
                .await,
            ["2024 1", "2025 3", "2026 2"]
        );
        site.tick().await;
    }
    root.must("PATCH projects/optics/about", json!({"field_of_science": "Biology", "corrects_field": true}))
        .await;
    assert_eq!(
        root.rows("stats?measure=jobs&from=2024-01-01&by=field", "group value").await,
        ["Biology 4", "(none) 2"]
    );
    assert_eq!(site.agent_of("ada").await.rows("stats?by=college", "group").await, ["(none that you see)"]);
}
