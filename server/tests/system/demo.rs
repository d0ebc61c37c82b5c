use std::sync::Arc;

use bursar_bank::upkeep::verify;
use bursar_bank::{Caller, Throwaway, Who};

use crate::browser::Browser;
use crate::site::{Site, at, public_url};

#[tokio::test]
async fn the_demo_tells_its_stories_early_and_late_in_a_quarter() {
    for now in ["2025-01-01T00:30", "2024-06-30T18:00"] {
        let throwaway = Throwaway::new(Arc::new(move || at(now))).await.unwrap();
        let portal = bursar::demo::build(&throwaway, public_url()).await.unwrap();
        let mut browser = Browser::new(bursar::http::router(portal));
        for (role, says) in [
            ("PI", "optics has used"),
            ("Manager", "Manager"),
            ("Member", "Member"),
            ("Budget officer", "is still unallocated"),
            ("Viewer", "In my departments"),
            ("Admin", "1 account from an imported log"),
        ] {
            browser.post("/demo/enter", &[("role", role)]).await;
            browser.get("/demo").await.assert_says(200, &[says, "The funds are likely to run out around"]);
        }
        for (role, page, says) in [
            ("Applicant", "", "You have not submitted your request"),
            ("Member", "", "Waiting jobs"),
            ("PI", "/mail", "Your saved view: Who waits longest"),
            ("PI", "/projects/optics/alerts", "Past and active alerts"),
            ("PI", "/projects/phys410/jobs", "Waiting will not help"),
            ("Admin", "/clusters/aurora/set-up", "Accounts to adopt"),
            ("Admin", "/gpus", "Yes, buy more h100 GPUs"),
            ("Admin", "/admin/rates", "l40s"),
            ("GPU user", "/mail", "left GPUs idle"),
            ("GPU user", "/projects/vision/funding", "8 h100 GPUs"),
            ("Chair", "/committees/allocations/decisions", "GPUh"),
            ("PI", "", "The jobs of Emil Sample wait for your answer."),
            ("Chair", "/committees/allocations/pull-backs", "The library delivers the scans"),
            ("Chair", "/committees/allocations/decisions", "may come to 1.1 times what it has"),
            ("Admin", "/projects/corpora", "Give some back"),
            ("Admin", "/projects/turbulence/alerts", "Waiting jobs exceed the funds"),
            ("Admin", "/admin/forecasts", "80% or more"),
            ("Admin", "/admin/plans", "52,000 SU"),
            ("Reviewer", "", "3 of 4 reviews left to write."),
            ("Chair", "/committees/allocations/decisions", "Wakes of floating wind farms"),
            ("Budget officer", "/departments/physics/grid", "3,000"),
            ("Budget officer", "/departments/physics/statement", "PHY-4100"),
            ("Manager", "/projects/ecology/billing", "NSF-2041"),
            ("Budget officer", "/departments/physics", "NSF-5120"),
            ("Budget officer", "/departments/physics", "Noise in qubit arrays"),
            ("Admin", "/admin/invoices", "Drafts that are ready to issue"),
        ] {
            browser.post("/demo/enter", &[("role", role)]).await;
            browser.get(&format!("/demo{page}")).await.assert_says(200, &[says]);
        }
        browser.post("/demo/enter", &[("role", "Student")]).await;
        browser.get("/demo/projects/phys410").await.assert_says(200, &["Your use"]);
        browser.post("/demo/enter", &[("role", "Operator")]).await;
        browser.get("/operator").await.assert_says(200, &["Example University"]);
        assert_eq!(browser.post("/demo/enter", &[("role", "zoe")]).await.status, 404);
        let verdict =
            verify::verify(&throwaway.bank().read(&Caller::new("demo", Who::Operator)).await.unwrap())
                .await
                .unwrap();
        assert!(verdict.runs > 15_000 && verdict.differences.is_empty(), "{verdict:?}");
    }
}

#[tokio::test]
async fn a_real_centre_has_no_open_sign_in_even_if_it_is_called_demo() {
    let site = Site::empty("2025-04-11").await.twin("demo").await;
    let mut browser = site.browser();
    assert!(!browser.get("/demo/sign-in").await.body.contains("Enter as"));
    browser.post("/demo/enter", &[("role", "Admin")]).await;
    assert_eq!(browser.get("/demo").await.status, 303);
}
