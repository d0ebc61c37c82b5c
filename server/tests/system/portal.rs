use bursar_bank::workflows::delivery::MailSelection;

use crate::alerts::{hasty, lease};
use crate::site::{Site, grant, job};

#[tokio::test]
async fn a_link_signs_in_once_and_only_by_its_button() {
    let site = hasty().await;
    let (link, mut browser) = (site.link("ada").await, site.browser());
    let page = browser.get(&link).await;
    page.assert_says(200, &["Welcome, Ada Sample"]);
    assert_eq!(page.body.matches("<button").count(), 1);
    assert_eq!(browser.get("/example").await.status, 303);
    let signed_in = browser.post(&link, &[]).await;
    assert!(
        ["HttpOnly", "SameSite=Lax", "Secure"]
            .iter()
            .all(|flag| signed_in.header("set-cookie").contains(flag))
    );
    browser.get("/example").await.assert_says(200, &["One project is spending too fast."]);
    site.browser().post(&link, &[]).await.assert_says(410, &["no longer works"]);
    let mut copy_of_the_cookie = browser.clone();
    browser.post("/example/sign-out", &[]).await;
    assert_eq!(copy_of_the_cookie.get("/example").await.status, 303);
}

#[tokio::test]
async fn an_old_link_or_a_post_from_another_site_signs_nobody_in() {
    let site = hasty().await;
    let link = site.link("ada").await;
    assert_eq!(site.browser().with_header("sec-fetch-site", "cross-site").post(&link, &[]).await.status, 403);
    site.set_clock("2025-04-12T00:00:01");
    assert_eq!(site.browser().post(&link, &[]).await.status, 410);
}

#[tokio::test]
async fn an_address_survives_signing_in_by_mail() {
    let site = hasty().await;
    let (mut browser, wanted) = (site.browser(), "/example/projects/optics?quarter=2025-Q2");
    let redirect = browser.get(wanted).await;
    browser.get(redirect.header("location")).await.assert_says(200, &[wanted]);
    for who in ["ADA@example.edu", "ADA@example.edu", "nobody"] {
        let asked =
            browser.post("/example/sign-in", &[("who", who), ("next", wanted), ("form_key", "k")]).await;
        browser.get(asked.header("location")).await.assert_says(200, &["a link is on its way"]);
    }
    let mail = lease(&site, MailSelection::Due).await.unwrap();
    assert!(lease(&site, MailSelection::Due).await.is_none());
    let link = mail.body.lines().find_map(|line| line.strip_prefix("https://bursar.example.edu")).unwrap();
    let as_the_admin_sees_it = site.browser_of("root").await.get("/example/mail/1").await;
    as_the_admin_sees_it.assert_says(200, &["only its recipient can read it"]);
    assert!(!as_the_admin_sees_it.body.contains("/sign-in/"));
    assert_eq!(browser.post(link, &[]).await.header("location"), wanted);
}

#[tokio::test]
async fn a_stranger_can_cause_only_a_few_mails() {
    let site = hasty().await;
    for key in ["a", "b", "c", "d", "e"] {
        site.browser().post("/example/sign-in", &[("who", "bo"), ("form_key", key)]).await;
    }
    assert_eq!(site.tick().await.waiting, 3 + 1);
}

#[tokio::test]
async fn signing_in_never_leads_to_another_site() {
    let site = hasty().await;
    for next in [
        "https://evil.example",
        "//evil.example",
        "/example.evil/",
        "/example/%5Cevil",
        "/example/%0D%0Ax",
        "/example/../twin",
        "/example/%252e%252e//evil.example",
    ] {
        let reply = site.browser().post(&format!("{}?next={next}", site.link("ada").await), &[]).await;
        assert_eq!(reply.header("location"), "/example", "{next}");
    }
}

#[tokio::test]
async fn the_overview_answers_in_html_before_any_chart() {
    let site = hasty().await;
    let page = site.browser_of("bo").await.get("/example/projects/OPTICS").await;
    page.assert_says(
        200,
        &[
            "The funds are likely to run out around 27 May, 43 days early.",
            "<title>optics · Example University</title>",
            "<b>40%</b>",
            "<b>10%</b>",
            "600.00 SU",
            "300.00 SU",
        ],
    );
    assert_eq!(page.body.matches("data-figure=").count(), 2);
}

#[tokio::test]
async fn a_project_whose_funds_ended_long_ago_opens_on_that_time() {
    let site = Site::new("2026-12-01").await;
    site.import(&[job(1, "ada", "optics", "1997-02-10", 250), job(2, "ada", "optics", "1997-08-10", 9)])
        .await;
    let mut browser = site.browser_of("ada").await;
    browser
        .get("/example/projects/optics")
        .await
        .assert_says(200, &["summary, July to September 1997", "Used 9.00 SU in 1 job, with no allocation."]);
    browser
        .get("/example/projects/optics?quarter=2027-Q1")
        .await
        .assert_says(200, &["This quarter has not begun."]);
    site.apply(&grant("g", "optics", 1000, "1997-01-01", "1997-03-31")).await;
    browser.get("/example/projects/optics").await.assert_says(
        200,
        &["summary, January to March 1997", "The allocation ended on 31 March 1997, with 750.00 SU unused."],
    );
}

#[tokio::test]
async fn mail_that_waits_can_be_read_by_its_recipient_and_admins() {
    let site = hasty().await;
    site.tick().await;
    for (user, status) in [("ada", 200), ("root", 200), ("bo", 404), ("cy", 404)] {
        let reply = site.browser_of(user).await.get("/example/mail/1").await;
        assert_eq!(
            (reply.status, reply.body.contains("Who used the most")),
            (status, status == 200),
            "{user}"
        );
    }
}

#[tokio::test]
async fn a_grant_is_previewed_and_a_double_click_makes_it_once() {
    let site = hasty().await;
    let (mut browser, path) = (site.browser_of("root").await, "/example/projects/optics/grant");
    let form = |amount, through, step| {
        [("amount", amount), ("from", "2025-04-01"), ("through", through), ("step", step), ("form_key", "k")]
    };
    browser.post(path, &form("1,5", "", "")).await.assert_says(
        422,
        &["value=\"1,5\"", "href=\"#amount\"", "Last day: This field cannot be left empty."],
    );
    browser
        .post(path, &form("2k", "2025-03-01", "confirm"))
        .await
        .assert_says(422, &["href=\"#through\"", "is before the first"]);
    browser.post(path, &form("2k", "2025-12-31", "")).await.assert_says(200, &["600.00 SU", "2,600.00 SU"]);
    assert_eq!(
        site.browser_of("ada").await.post(path, &form("2k", "2025-12-31", "confirm")).await.status,
        404
    );
    assert_eq!(site.available(None).await[0], "optics 600.00");
    for _ in 0..2 {
        assert_eq!(browser.post(path, &form("2k", "2025-12-31", "confirm")).await.status, 303);
    }
    assert_eq!(site.available(None).await[0], "optics 2600.00");
}

#[tokio::test]
async fn jobs_are_filtered_sorted_paged_and_downloaded() {
    let site = Site::new("2025-05-01").await;
    site.import(
        &(1..=60)
            .map(|id| job(id, if id % 2 == 0 { "ada" } else { "bo" }, "optics", "2025-04-10", id))
            .collect::<Vec<_>>(),
    )
    .await;
    let mut browser = site.browser_of("ada").await;
    let mut jobs = async |query: &str| browser.get(&format!("/example/projects/optics/jobs?{query}")).await;
    let last_page = jobs("jobs_sort=job_id&jobs_page=2").await;
    last_page.assert_says(200, &["60 jobs, costing 1.83 kSU", "Page 2 of 2", "51.00 SU"]);
    assert!(!last_page.body.contains("50.00 SU"));
    let file = jobs("user=bo&jobs_sort=-charged&jobs_page=2&download=jobs.csv").await.body;
    assert_eq!(file.lines().count(), 31);
    assert_eq!(
        file.lines().nth(1),
        Some("59,59.00,bo,2025-04-10T00:00:00-04:00,3600,59,0,optics,,,,59,,,,SU")
    );
    assert!(jobs("download=jobs.xlsx").await.body.starts_with("PK"));
    jobs("from=2025-05-01&through=2025-04-01").await.assert_says(422, &["is before the first"]);
    jobs("user=%00").await.assert_says(400, &["null character"]);
}

#[tokio::test]
async fn peoples_text_stays_text() {
    let site = Site::new("2025-05-01").await;
    let (user, account) = ("=cmd()<b>", "</script><img src=x>'?#");
    site.import(&[job(1, user, account, "2025-04-10", 5)]).await;
    let mut browser = site.browser_of("root").await;
    let project =
        browser.get("/example").await.links().into_iter().find(|link| link.contains("/projects/")).unwrap();
    for path in
        ["/example".into(), project.clone(), format!("{project}/jobs"), "/example/search?q=%3C".into()]
    {
        let page = browser.get(&path).await;
        page.assert_says(200, &["&lt;img src=x&gt;"]);
        assert!(!page.body.contains("<img src=x") && !page.body.contains("cmd()<b>"), "{path}");
    }
    browser.get(&project).await.assert_says(200, &["=cmd()&amp;lt;b&amp;gt;"]);
    browser
        .get(&format!("{project}/quarter?download=quarter.csv"))
        .await
        .assert_says(200, &["\n'=cmd()<b>,5.00,1"]);
}

#[tokio::test]
async fn a_sign_in_ends_after_two_weeks() {
    let site = hasty().await;
    let mut browser = site.browser_of("ada").await;
    site.set_clock("2025-04-25");
    assert_eq!(browser.get("/example").await.status, 303);
}

#[tokio::test]
async fn search_ignores_the_case_of_any_letter() {
    let site = hasty().await;
    site.apply(
        "[[people]]\nusername = 'bo'\nname = 'Åsa Sample'\n[[projects]]\nname = 'optics'\ntitle = 'Études'",
    )
    .await;
    let mut browser = site.browser_of("ada").await;
    browser.get("/example/search?q=%C3%A5sa").await.assert_says(200, &["Åsa Sample"]);
    browser.get("/example/search?q=%C3%A9tude").await.assert_says(200, &["Études"]);
}
