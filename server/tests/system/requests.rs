//! Committees and requests, from the draft to the award.

use bursar_bank::{MailState, reports};
use serde_json::{Value, json};

use crate::admission::start;
use crate::browser::{Browser, Reply};
use crate::site::{Site, grant, job};

/// A pool of 100,000 SU, and a round that closes on 20 April.
pub async fn centre() -> Site {
    let site = Site::new("2025-04-11").await;
    let people = ["chair", "deputy", "rev1", "rev2", "new"]
        .map(|name| format!("[[people]]\nusername = '{name}'\nemail = '{name}@example.edu'\n"));
    let committee = "[[committees]]
        name = 'panel'
        title = 'The Panel'
        criteria = ['Merit', 'Readiness']
        reviews_needed = 2
        chair_alone_up_to = 1000
        chairs = ['chair']
        deputies = ['deputy']
        reviewers = ['rev1', 'rev2', 'bo']
        rounds = [{ name = 'spring', pool = 'pool', opens = 2025-04-01, deadline = 2025-04-20, reviews_due = 2025-04-30 }]\n";
    site.apply(&(people.concat() + committee + &grant("pool", "panel", 100_000, "2025-01-01", "2025-12-31")))
        .await;
    site
}

async fn draft(site: &Site, applicant: &str, more: Value) -> String {
    let mut request =
        json!({"title": "Tides", "amount": "50k", "through": "2026-03-31", "justification": "Why not"});
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let reply = site.agent_of(applicant).await.call("requests", &request).await;
    reply.assert_says(200, &[]);
    reply.json()["id"].as_str().unwrap().to_owned()
}

pub async fn submit(site: &Site, applicant: &str, more: Value) -> String {
    let number = draft(site, applicant, more).await;
    site.agent_of(applicant).await.must(&format!("POST requests/{number}/submit"), json!({})).await;
    number
}

pub async fn review(site: &Site, number: &str) {
    for (reviewer, scores, amount) in [("rev1", [5, 4], "40k"), ("rev2", [3, 2], "20k")] {
        let review = json!({"scores": scores, "recommended": amount, "remarks": "INSIDE", "for_applicant": "Well argued"});
        site.agent_of(reviewer).await.must(&format!("PUT requests/{number}/review"), review).await;
    }
}

async fn award(site: &Site, number: &str, amount: &str) {
    site.agent_of("chair")
        .await
        .must(&format!("PUT requests/{number}/decision"), json!({"outcome": "award", "amount": amount}))
        .await;
}

/// The oldest first.
pub async fn subjects(site: &Site, username: &str) -> Vec<String> {
    let page = site.browser_of(username).await.get("/example/mail").await.body;
    let mut all: Vec<String> = page
        .split("/example/mail/")
        .skip(1)
        .map(|rest| rest.split(['>', '<']).nth(1).unwrap().to_owned())
        .collect();
    all.reverse();
    all
}

async fn upload(browser: &mut Browser, path: &str, fields: &[(&str, &str)], file: (&str, &str)) -> Reply {
    let part = |disposition: String, text: &str| {
        format!("--B\r\nContent-Disposition: form-data; {disposition}\r\n\r\n{text}\r\n")
    };
    let mut body: String = fields.iter().map(|(name, text)| part(format!("name=\"{name}\""), text)).collect();
    body += &part(format!("name=\"files\"; filename=\"{}\"", file.0), file.1);
    browser.send("POST", path, "multipart/form-data; boundary=B", body + "--B--\r\n").await
}

#[tokio::test]
async fn a_newcomer_is_awarded_a_project_that_pays_at_once_and_lapses() {
    let site = centre().await;
    let (mut chair, mut applicant) = (site.agent_of("chair").await, site.agent_of("new").await);
    let number = submit(&site, "new", json!({"new_project": "tides"})).await;
    chair.must("POST committees/panel/assignments", json!({"round": "spring", "reviewers_each": 4})).await;
    award(&site, &number, "30k").await;
    assert_eq!(
        chair.refusal("POST requests/1/publish", json!({})).await,
        "409 request 1: an award of this size needs 2 more reviews"
    );
    review(&site, &number).await;
    assert_eq!(
        chair.rows("requests", "state score recommended awarded").await,
        ["decided 3.5 30000.0 30000.0"]
    );
    assert_eq!(
        applicant.rows("requests", "state score recommended awarded").await,
        ["in_review null null null"]
    );
    assert_eq!(applicant.rows("requests/1/comments", "text").await, [""; 0]);

    chair.must("POST committees/panel/publish", json!({"round": "spring"})).await;
    assert_eq!(applicant.rows("projects", "name title pi").await, ["tides Tides new"]);
    assert_eq!(applicant.rows("requests/1/comments", "by text").await, ["A reviewer Well argued"; 2]);
    assert_eq!(applicant.rows("requests/1/reviews", "username").await, [""; 0]);
    assert_eq!(subjects(&site, "new").await, ["Received: Tides", "Awarded: Tides"]);
    let mut hold = start(1, "2025-04-11", 1);
    (hold["user"], hold["account"]) = ("new".into(), "tides".into());
    assert_eq!(site.scheduler("main").await.call("jobs/hold", &hold).await.json()["decision"], "run");

    site.set_clock("2025-05-01");
    site.import(&[job(2, "new", "tides", "2025-04-20", 3000)]).await;
    assert_eq!(
        chair.rows("committees/panel/report", "group asked awarded used used_percent").await,
        ["spring 50000.0 30000.0 3000.0 10.0"]
    );
    assert_eq!(
        site.available(Some("2025-05-01")).await.iter().find(|row| row.starts_with("panel")).unwrap(),
        "panel 70000.00"
    );
    site.tick().await;
    site.set_clock("2026-04-01");
    let statement = site.statement("tides").await;
    assert!(statement.iter().any(|line| line.contains("lapse") && line.contains("27000")), "{statement:?}");
    site.assert_verifies().await;
}

#[tokio::test]
async fn reviews_are_blind_until_given_and_closed_to_anyone_with_a_conflict() {
    let site = centre().await;
    submit(&site, "ada", json!({"project": "optics"})).await;
    let [mut first, mut second, mut member, mut chair, mut deputy] = [
        site.agent_of("rev1").await,
        site.agent_of("rev2").await,
        site.agent_of("bo").await,
        site.agent_of("chair").await,
        site.agent_of("deputy").await,
    ];
    first.must("PUT requests/1/review", json!({"scores": [5, 4], "remarks": "INSIDE"})).await;
    first.must("POST requests/1/comments", json!({"text": "INSIDE"})).await;
    first.must("POST requests/1/comments", json!({"text": "Any timings?", "to_applicant": true})).await;
    for reader in ["rev2", "bo", "ada"] {
        let page = site.browser_of(reader).await.get("/example/requests/1").await;
        page.assert_says(200, &["Any timings?"]);
        assert!(!page.body.contains("INSIDE") && !page.body.contains("rev1"), "{reader}");
    }
    assert!(
        second.refusal("PUT requests/1/review", json!({"scores": [6, 1]})).await.starts_with("400 scores")
    );
    second.must("PUT requests/1/review", json!({"scores": [1, 1]})).await;
    assert_eq!(second.rows("requests/1/reviews", "username remarks").await, ["rev1 INSIDE", "rev2 null"]);

    assert!(member.refusal("PUT requests/1/review", json!({"scores": [5, 5]})).await.starts_with("404"));
    assert!(
        chair
            .refusal("POST requests/1/reviewers", json!({"reviewer": "bo"}))
            .await
            .contains("is on the project")
    );
    let decision = json!({"outcome": "decline"});
    assert!(deputy.refusal("PUT requests/1/decision", decision.clone()).await.starts_with("404"));
    chair.must("POST requests/1/conflict", json!({})).await;
    assert_eq!(chair.rows("requests/1/reviews", "username").await, [""; 0]);
    assert!(chair.refusal("PUT requests/1/decision", decision.clone()).await.starts_with("404"));
    deputy.must("PUT requests/1/decision", decision).await;
    deputy.must("POST committees/panel/publish", json!({"round": "spring"})).await;
    assert_eq!(subjects(&site, "ada").await.last().unwrap(), "Declined: Tides");
}

#[tokio::test]
async fn an_outside_reviewer_is_invited_and_sees_that_request_alone() {
    let site = centre().await;
    for project in ["one", "two"] {
        submit(&site, "new", json!({"new_project": project})).await;
    }
    site.agent_of("chair").await.must("POST requests/2/reviewers", json!({"email": "far@example.org"})).await;
    let username = site.agent_of("root").await.rows("people?search=far", "username").await.remove(0);
    assert_eq!(subjects(&site, "root").await, ["Please review 1 request by 30 April 2025"]);
    let mut outsider = site.browser_of(&username).await;
    outsider.get("/example").await.assert_says(200, &["You have 1 of 1 review left to write."]);
    for page in ["requests/1", "committees/panel", "projects/optics"] {
        assert_eq!(outsider.get(&format!("/example/{page}")).await.status, 404);
    }
    outsider
        .post("/example/requests/2", &[("score-0", "4"), ("remarks", "Kept")])
        .await
        .assert_says(422, &["Kept", "for each of: Merit, Readiness"]);
    assert_eq!(outsider.post("/example/requests/2", &[("score-0", "4"), ("score-1", "5")]).await.status, 303);
    assert_eq!(subjects(&site, "chair").await.last().unwrap(), "Ready to decide: Tides");
}

#[tokio::test]
async fn a_round_is_published_whole_and_once_even_by_two_servers() {
    let site = centre().await;
    for project in ["one", "two"] {
        let number = submit(&site, "new", json!({"new_project": project})).await;
        review(&site, &number).await;
        award(&site, &number, "60k").await;
    }
    let mut chair = site.agent_of("chair").await;
    let refusal = chair.refusal("POST committees/panel/publish", json!({"round": "spring"})).await;
    assert_eq!(
        refusal,
        "409 the awards come to 120,000.00 SU, which is 20,000.00 SU more than is available in the allocation pool"
    );
    assert_eq!(subjects(&site, "new").await.len(), 2);

    let (mut other, nothing) = (site.second_server().await.agent_of("root").await, json!({}));
    let (one, two) =
        tokio::join!(chair.call("requests/1/publish", &nothing), other.call("requests/2/publish", &nothing));
    assert_eq!(one.status + two.status, 200 + 409);
    award(&site, if one.status == 200 { "2" } else { "1" }, "40k").await;

    let (mut browser, page) =
        (site.browser_of("chair").await, "/example/committees/panel/publish?round=spring");
    let preview = browser.get(page).await;
    preview.assert_says(200, &["Available to The Panel today", "40,000.00 SU"]);
    let form = preview.form();
    let fields: Vec<(&str, &str)> = form
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str()))
        .chain([("step", "confirm")])
        .collect();
    let mut again = browser.clone();
    let clicks = tokio::join!(browser.post(page, &fields), again.post(page, &fields));
    assert_eq!((clicks.0.status, clicks.1.status), (303, 303));
    assert_eq!(chair.rows("committees/panel/pools", "passed_on free").await, ["100000.0 0.0"]);
    assert_eq!(subjects(&site, "new").await.len(), 4);
    site.assert_verifies().await;
}

#[tokio::test]
async fn the_table_of_decisions_saves_all_rows_or_none_and_notices_another_chair() {
    let site = centre().await;
    for project in ["one", "two"] {
        submit(&site, "new", json!({"new_project": project})).await;
    }
    let (mut browser, mut chair, page) =
        (site.browser_of("chair").await, site.agent_of("chair").await, "/example/committees/panel/decisions");
    let opened = browser.get(page).await.form();
    let mut save = async |first: &'static str, second: &'static str| {
        let fields = opened
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .chain([("amount-1", first), ("amount-2", second)]);
        browser.post(page, &fields.collect::<Vec<_>>()).await
    };
    save("0.5k", "lots").await.assert_says(422, &["Request 2: ", "value=\"0.5k\"", "value=\"lots\""]);
    assert_eq!(chair.rows("requests", "state").await, ["submitted"; 2]);
    award(&site, "2", "700").await;
    save("0.5k", "0").await.assert_says(422, &["someone has changed its decision"]);
    assert_eq!(save("0.5k", "").await.status, 303);
    assert_eq!(chair.rows("requests", "request awarded").await, ["2 700.0", "1 500.0"]);
}

#[tokio::test]
async fn a_request_is_returned_changed_and_withdrawn() {
    let site = centre().await;
    let (mut applicant, mut chair) = (site.agent_of("new").await, site.agent_of("chair").await);
    draft(&site, "new", json!({"new_project": "Secret"})).await;
    assert_eq!(chair.rows("requests", "request").await, [""; 0]);
    assert!(
        applicant.refusal("POST requests/1/submit", json!({})).await.contains("the name Secret is taken")
    );
    applicant.must("PATCH requests/1", json!({"new_project": "tides"})).await;
    applicant.must("POST requests/1/submit", json!({})).await;
    assert!(applicant.refusal("PATCH requests/1", json!({"amount": 1})).await.starts_with("409"));

    site.set_clock("2025-04-25");
    chair.must("POST requests/1/return", json!({"reason": "Add timings"})).await;
    applicant.must("PATCH requests/1", json!({"amount": "20,000"})).await;
    applicant.must("POST requests/1/submit", json!({})).await;
    assert_eq!(chair.rows("requests", "round state amount").await, ["spring submitted 20000.0"]);
    award(&site, "1", "500").await;
    applicant.must("POST requests/1/withdraw", json!({})).await;
    assert!(chair.refusal("POST requests/1/publish", json!({})).await.ends_with("withdrawn"));
    assert_eq!(subjects(&site, "chair").await.last().unwrap(), "Withdrawn: Tides");
}

#[tokio::test]
async fn a_supplement_an_extension_and_a_renewal() {
    let site = centre().await;
    site.apply(&grant("first", "optics", 1000, "2025-01-01", "2025-06-30")).await;
    site.import(&[job(1, "bo", "optics", "2025-02-01", 250)]).await;
    let refusal = site
        .agent_of("bo")
        .await
        .refusal("POST requests", json!({"project": "optics", "kind": "renewal", "title": "T"}))
        .await;
    assert!(refusal.contains("only a project's PI or manager"));
    submit(&site, "ada", json!({"project": "optics", "kind": "extension", "through": "2025-09-30"})).await;
    submit(
        &site,
        "ada",
        json!({"project": "optics", "kind": "supplement", "amount": 200, "through": "2025-06-30"}),
    )
    .await;
    draft(&site, "ada", json!({"project": "optics", "kind": "renewal", "amount": 900, "from": "2025-10-01"}))
        .await;
    let (mut pi, mut chair) = (site.agent_of("ada").await, site.agent_of("chair").await);
    assert_eq!(
        pi.refusal("POST requests/3/submit", json!({})).await,
        "400 results: say what you achieved with the last award"
    );
    pi.must("PATCH requests/3", json!({"results": "A paper"})).await;
    pi.must("POST requests/3/submit", json!({})).await;
    assert_eq!(
        site.agent_of("rev1").await.rows("requests/3/past-use", "what granted used").await[0],
        "first 1000.0 250.0"
    );
    for number in 1..=3 {
        chair.must(&format!("PUT requests/{number}/decision"), json!({"outcome": "award"})).await;
    }
    chair.must("POST committees/panel/publish", json!({"round": "spring"})).await;
    assert_eq!(
        pi.rows("allocations?sort=key", "key amount from through").await,
        [
            "first 1000.0 2025-01-01 2025-09-30",
            "request-2 200.0 2025-04-11 2025-06-30",
            "request-3 900.0 2025-10-01 2026-03-31"
        ]
    );
    site.assert_verifies().await;
}

#[tokio::test]
async fn reminders_go_once_before_each_deadline() {
    let site = centre().await;
    draft(&site, "ada", json!({"project": "optics"})).await;
    let number = submit(&site, "new", json!({"new_project": "tides"})).await;
    site.agent_of("chair")
        .await
        .must(&format!("POST requests/{number}/reviewers"), json!({"reviewer": "rev1"}))
        .await;
    let mut written = Vec::new();
    for now in ["2025-04-17", "2025-04-18T01:00", "2025-04-19", "2025-04-28T01:00", "2025-04-29"] {
        site.set_clock(now);
        written.push(site.tick().await.written);
    }
    assert_eq!(written, [0, 1, 0, 1, 0]);
    assert_eq!(subjects(&site, "ada").await, ["Submit by 20 April 2025: Tides"]);
    assert_eq!(subjects(&site, "rev1").await.last().unwrap(), "Reviews are due by 30 April 2025");
    assert_eq!(reports::outbox::count(&site.read().await, MailState::Waiting).await.unwrap(), 5);
}

#[tokio::test]
async fn an_attachment_has_a_limit_and_is_never_a_page() {
    let site = centre().await;
    let mut browser = site.browser_of("new").await;
    let fields = [
        ("form_key", "k"),
        ("title", "</textarea><b>"),
        ("justification", "</textarea><b>"),
        ("step", "draft"),
    ];
    let refused =
        upload(&mut browser, "/example/requests/new", &fields, ("big.pdf", &"x".repeat((10 << 20) + 5)))
            .await;
    refused.assert_says(
        422,
        &["The file big.pdf is over the limit of 10 MiB", "choose your attachments again", "&lt;/textarea>"],
    );
    assert!(!refused.body.contains("</textarea><b>"));
    assert_eq!(browser.get("/example/requests/1").await.status, 404);

    for _double_click in 0..2 {
        assert_eq!(
            upload(&mut browser, "/example/requests/new", &fields, ("é x.html", "<script>1</script>"))
                .await
                .status,
            303
        );
    }
    assert_eq!(browser.get("/example/requests/2").await.status, 404);
    let file = browser.get("/example/requests/1/attachments/1").await;
    assert_eq!(
        [
            &file.body,
            file.header("content-type"),
            file.header("content-disposition"),
            file.header("x-content-type-options")
        ],
        [
            "<script>1</script>",
            "application/octet-stream",
            "attachment; filename*=UTF-8''%C3%A9%20x.html",
            "nosniff"
        ]
    );
}

#[tokio::test]
async fn the_calculator_works_with_no_script() {
    let site = centre().await;
    let fields = [
        ("step", "calculate"),
        ("jobs", "100"),
        ("cores", "64"),
        ("time_limit", "1:30:00"),
        ("title", "Kept"),
    ];
    let page = site.browser_of("new").await.post("/example/requests/new", &fields).await;
    page.assert_says(
        200,
        &["100 jobs of 1 hour 30 minutes would cost 9,600.00 SU", "value=\"9,600\"", "value=\"Kept\""],
    );
}

#[tokio::test]
async fn a_request_that_comes_back_larger_is_reviewed_again() {
    let site = centre().await;
    let number = submit(&site, "new", json!({"new_project": "tides"})).await;
    review(&site, &number).await;
    let (mut applicant, mut chair) = (site.agent_of("new").await, site.agent_of("chair").await);
    for (amount, states) in [("40k", "given"), ("41k", "owed")] {
        chair.must("POST requests/1/return", json!({"reason": "Think again"})).await;
        assert_eq!(applicant.rows("requests/1/comments", "by").await.last().unwrap(), "The committee");
        applicant.must("PATCH requests/1", json!({"amount": amount})).await;
        applicant.must("POST requests/1/submit", json!({})).await;
        assert_eq!(chair.rows("requests/1/reviews", "state").await, [states; 2]);
    }
    assert_eq!(subjects(&site, "rev1").await, ["Please review 1 request by 30 April 2025"]);
    review(&site, &number).await;
    chair.must("DELETE committees/panel/people/rev1", json!({})).await;
    assert_eq!(site.browser_of("rev1").await.get("/example/requests/1").await.status, 404);
}

#[tokio::test]
async fn what_has_lapsed_is_not_extended() {
    let site = centre().await;
    site.apply(&grant("old", "optics", 1000, "2022-01-01", "2022-06-30")).await;
    draft(&site, "ada", json!({"project": "optics", "kind": "extension"})).await;
    assert!(
        site.agent_of("ada")
            .await
            .refusal("POST requests/1/submit", json!({}))
            .await
            .contains("ask for a renewal")
    );
}

#[tokio::test]
async fn a_committees_address_for_jobs_leads_to_its_overview() {
    let site = centre().await;
    let mut chair = site.browser_of("chair").await;
    for page in ["jobs", "stats"] {
        let reply = chair.get(&format!("/example/projects/panel/{page}")).await;
        assert_eq!((reply.status, reply.header("location")), (303, "/example/committees/panel"));
    }
}
