//! Memberships that end: last days, a class's term, reminders, and who has had no project for a year.

use bursar_bank::upkeep::centre_file;
use serde_json::{Value, json};

use crate::admission::{start, with};
use crate::alerts::{delivered, emails};
use crate::site::{Site, grant, job, new_york};

const NOW: &str = "2025-04-11T12:00";

async fn funded() -> Site {
    let site = Site::new(NOW).await;
    site.apply(&grant("g", "optics", 9_000, "2025-04-01", "2025-06-30")).await;
    site
}

pub async fn check(site: &Site, user: &str) -> Value {
    let now = new_york().iso(site.bank.now());
    site.scheduler("main")
        .await
        .call("jobs/check", &with(&start(1, &now, 1), json!({"user": user})))
        .await
        .json()
}

pub async fn members(site: &Site) -> Vec<String> {
    site.client_of("root").await.rows("projects/optics/members", "username through").await
}

/// The export changes nothing here, and gives a copy whose own export is the same.
pub async fn assert_exports(site: &Site) -> String {
    let file = centre_file::export(&site.read().await).await.unwrap();
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);
    let copy = Site::empty(&new_york().iso(site.bank.now())).await;
    copy.apply_file(&file).await.unwrap();
    assert_eq!(centre_file::export(&copy.read().await).await.unwrap(), file);
    file
}

#[tokio::test]
async fn a_membership_ends_at_the_centres_midnight_with_no_tick() {
    let site = funded().await;
    let file = "people = [{ username = 'cy', default_account = 'optics' }]
        [[projects]]\nname = 'optics'\nmembers = ['bo', { username = 'cy', through = 2025-05-31 }]\ncaps = [{ member = 'cy', amount = 50 }]";
    site.apply(file).await;
    assert!(assert_exports(&site).await.contains("through = \"2025-05-31\""));
    site.set_clock("2025-05-31T23:59:59");
    let (mut cy, mut scheduler) = (site.client_of("cy").await, site.scheduler("main").await);
    assert_eq!(check(&site, "cy").await["decision"], "run");
    site.set_clock("2025-06-01T00:00");
    let hold =
        scheduler.call("jobs/hold", &with(&start(2, "2025-06-01", 1), json!({"user": "cy"}))).await.json();
    assert_eq!(hold["reason"], "cy is not a member of optics. Your accounts: secret.");
    assert_eq!(cy.rows("projects", "name").await, ["secret"]);
    assert_eq!(cy.get("/api/v1/people/cy").await.json()["default_account"], json!(null));
    assert_eq!(site.apply(file).await, [""; 0]);
    assert_eq!(site.apply("[[projects]]\nname = 'optics'\nmembers = ['cy']").await, [""; 0]);
    let mut admin = site.client_of("root").await;
    assert_eq!(
        admin.rows("projects/optics/former-members", "username left_on cause").await,
        ["cy 2025-05-31 last_day"]
    );
    assert_eq!(admin.rows("audit?search=left+after", "details").await, ["\\cy\\ left after 31 May 2025"]);
    assert_exports(&site).await;

    site.agent_of("ada")
        .await
        .must("POST projects/optics/former-members/cy/extension", json!({"through": "2025-06-15"}))
        .await;
    assert_eq!(admin.rows("projects/optics/caps", "member amount").await, ["cy 50.0"]);
    assert_eq!(cy.get("/api/v1/people/cy").await.json()["default_account"], "optics");
    site.set_clock("2025-06-16");
    assert_eq!(members(&site).await, ["ada null", "bo null"]);
    site.apply(&file.replace("2025-05-31", "'none'")).await;
    assert_eq!(members(&site).await, ["ada null", "bo null", "cy null"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_file_with_a_past_last_day_adds_no_member_and_a_bad_one_changes_nothing() {
    let site = funded().await;
    let listing = |members: &str| format!("[[projects]]\nname = 'optics'\nmembers = [{members}]");
    let past =
        listing("{ username = 'di', through = 2025-04-10 }, { username = 'bo', through = '2025-04-10' }");
    site.apply(&past).await;
    assert_eq!((members(&site).await, site.apply(&past).await), (vec!["ada null".to_owned()], vec![]));
    for (members, cause) in [
        ("{ username = 'cy', until = 2025-05-01 }", "unknown key `until`"),
        ("{ through = 2025-05-01 }", "`username`"),
        ("{ username = 'cy', through = 'May' }", "May"),
        ("7", "a username, or a table like"),
        ("{ username = 'ada', through = 2025-05-01 }", "is the PI, and so has no last day"),
        (
            "{ username = 'cy', through = 2025-05-01 }, { username = 'CY', through = 2025-05-02 }",
            "two last days",
        ),
    ] {
        let refusal = site.refusal(&listing(members)).await;
        assert!(refusal.contains(cause) && refusal.contains("line"), "{refusal}");
    }
}

#[tokio::test]
async fn students_leave_with_the_funds_until_a_term_is_set() {
    let site = Site::new(NOW).await;
    site.apply("[[projects]]\nname = 'optics'\nclass = true\nmanagers = ['cy']\nmembers = ['di', 'ed']")
        .await;
    assert_eq!(members(&site).await[2], "bo null");
    let funds = [
        ("old", "2025-01-01", "2025-03-31"),
        ("a", "2025-04-01", "2025-04-30"),
        ("b", "2025-05-01", "2025-05-20"),
        ("autumn", "2025-09-01", "2025-12-20"),
    ];
    site.apply(&funds.map(|(key, from, through)| grant(key, "optics", 9, from, through)).concat()).await;
    let mut ada = site.agent_of("ada").await;
    ada.must("PUT projects/optics/members/di/last-day", json!({"through": "2025-07-01"})).await;
    ada.must("PUT projects/optics/members/ed/last-day", json!({"no_last_day": true})).await;
    assert_eq!(members(&site).await, ["ada null", "cy null", "bo 2025-05-20", "di 2025-07-01", "ed null"]);
    assert_exports(&site).await;
    ada.must("PUT projects/optics/term", json!({"term_ends": "2025-05-25"})).await;
    ada.must("PUT projects/optics/members/di/last-day", json!({})).await;
    ada.must("PATCH projects/optics/members/bo", json!({"role": "manager"})).await;
    assert_eq!(members(&site).await, ["ada null", "bo null", "cy null", "di 2025-05-25", "ed null"]);
    assert_exports(&site).await;

    site.set_clock("2025-05-26");
    let refusal = ada.refusal("POST projects/optics/members", json!({"roster": "flo"})).await;
    assert!(refusal.contains("the class's term ended on 25 May 2025"), "{refusal}");
    assert!(
        ada.refusal("PATCH projects/optics/members/bo", json!({"role": "member"}))
            .await
            .contains("would leave at once")
    );
    ada.must("PUT projects/optics/term", json!({"term_ends": null})).await;
    ada.must("POST projects/optics/members", json!({"roster": "flo"})).await;
    assert_eq!(members(&site).await[3..], ["ed null", "flo 2025-12-20"]);
    site.apply("[[projects]]\nname = 'optics'\nclass = false").await;
    assert_eq!(members(&site).await[4], "flo null");
    assert!(
        ada.refusal("PUT projects/optics/term", json!({"term_ends": "2025-12-01"}))
            .await
            .contains("only a class has a term")
    );
}

#[tokio::test]
async fn many_are_added_extended_and_removed_at_once_or_nobody_is() {
    let site = funded().await;
    let (mut ada, mut browser) = (site.agent_of("ada").await, site.browser_of("ada").await);
    ada.must(
        "POST projects/optics/members",
        json!({"roster": "di@example.edu\ned\nflo", "through": "2025-04-11"}),
    )
    .await;
    site.set_clock("2025-04-12");
    let (path, fields) = (
        "/example/projects/optics/last-days",
        [("through", "2025-05-01"), ("all", "true"), ("members[]", "ed"), ("roster", "DI@example.edu")],
    );
    browser.get(path).await.assert_reads(&["flo, who left after 11 April 2025"]);
    browser
        .preview(path, &fields)
        .await
        .assert_reads(&["bo – last day 1 May 2025 di – a member again; last day 1 May 2025"]);
    assert_eq!(members(&site).await.len(), 2);
    browser.confirm(path, &fields).await.assert_reads(&["The last day is set for 3 members."]);
    for (call, body, cause) in [
        ("PUT projects/optics/last-days", json!({"members": ["bo"], "through": "2025-04-11"}), "has passed"),
        (
            "PUT projects/optics/last-days",
            json!({"members": ["bo", "ada"], "through": "2025-06-01"}),
            "is the PI",
        ),
        ("POST projects/optics/removals", json!({"members": ["bo", "cy"]}), "\"cy\" is not a member"),
        ("POST projects/optics/removals", json!({"members": ["bo", "zz"]}), "\"zz\" is not a member"),
        ("POST projects/optics/removals", json!({"members": ["bo", "ada"]}), "is the PI"),
        ("POST projects/optics/removals", json!({}), "choose at least one member"),
    ] {
        let refusal = ada.refusal(call, body).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(members(&site).await, ["ada null", "bo 2025-05-01", "di 2025-05-01", "ed 2025-05-01"]);
    ada.must("POST projects/optics/removals", json!({"all": true})).await;
    assert_eq!(members(&site).await, ["ada null"]);
    assert!(
        ada.refusal("PUT projects/optics/last-days", json!({"members": "bo"})).await.contains("not a member")
    );
}

#[tokio::test]
async fn each_last_day_has_one_reminder_for_the_member_and_one_for_the_pi() {
    let site = funded().await;
    let until = |day: &str| {
        format!(
            "[[projects]]\nname = 'optics'\nmembers = [{{ username = 'bo', through = {day} }}, {{ username = 'di', through = {day} }}]"
        )
    };
    site.apply(&until("2025-04-25")).await;
    assert_eq!(delivered(&site).await, [""; 0]);
    site.set_clock("2025-04-12");
    let mails = emails(&site).await;
    assert_eq!(
        Vec::from_iter(mails.iter().map(|mail| &mail.subject)),
        ["Your last day on optics is 25 April 2025", "2 members will soon leave optics"]
    );
    assert!(mails[1].body.contains("  bo: 25 April 2025\n  di: 25 April 2025"), "{}", mails[1].body);
    assert_eq!(delivered(&site).await, [""; 0]);
    site.browser_of("bo")
        .await
        .get("/example")
        .await
        .assert_reads(&["Your last day on optics is 25 April 2025."]);
    site.apply(&until("2025-04-30")).await;
    site.set_clock("2025-04-17");
    assert_eq!(delivered(&site).await.len(), 2);
}

#[tokio::test]
async fn a_clock_that_was_ahead_takes_nobody_out_for_good() {
    let site = funded().await;
    site.apply("[[projects]]\nname = 'optics'\nmembers = [{ username = 'bo', through = 2025-05-31 }]\ncaps = [{ member = 'bo', amount = 5 }]").await;
    site.set_clock("2031-01-01");
    assert_eq!(members(&site).await, ["ada null"]);
    site.set_clock("2025-04-12");
    assert_eq!(members(&site).await, ["ada null", "bo 2025-05-31"]);
    assert_eq!(site.client_of("root").await.rows("projects/optics/caps", "member").await, ["bo"]);
    site.set_clock("2025-06-01");
    assert_eq!(members(&site).await, ["ada null"]);
}

#[tokio::test]
async fn a_merge_keeps_the_later_last_day_and_a_new_pi_has_none() {
    let site = funded().await;
    site.apply("[[projects]]\nname = 'optics'\nmembers = [{ username = 'bo', through = 2025-05-01 }, { username = 'bo2', through = 2025-06-01 },
        { username = 'bo3', through = 2025-01-01 }]").await;
    let mut admin = site.agent_of("root").await;
    for other in ["bo2", "bo3"] {
        admin.must(&format!("POST people/{other}/merge"), json!({"into": "bo"})).await;
    }
    assert_eq!(members(&site).await, ["ada null", "bo 2025-06-01"]);
    assert_eq!(admin.rows("projects/optics/former-members", "username").await, [""; 0]);
    assert_exports(&site).await;
    admin.must("PATCH projects/optics", json!({"pi": "bo"})).await;
    site.set_clock("2025-06-02");
    assert_eq!(members(&site).await, ["bo null", "ada null"]);
}

#[tokio::test]
async fn admins_see_who_has_had_no_project_for_a_year() {
    let site = funded().await;
    site.apply("people = [{ username = 'new' }]\n[[projects]]\nname = 'optics'\nmembers = [{ username = 'di', through = 2025-04-30 }, { username = 'ed', through = 2025-04-30 }]").await;
    site.set_clock("2025-06-10");
    site.import(&[job(1, "ed", "optics", "2025-06-02", 1), job(2, "old", "optics", "2020-02-02", 1)]).await;
    site.apply("[[projects]]\nname = 'secret'\nclosed = true").await;
    for (now, people) in [
        ("2026-04-29", &["new 2025-04-11", "old 2020-02-29"][..]),
        ("2026-04-30", &["di 2025-04-30", "new 2025-04-11", "old 2020-02-29"]),
        (
            "2026-06-30",
            &["cy 2025-06-10", "di 2025-04-30", "ed 2025-06-30", "new 2025-04-11", "old 2020-02-29"],
        ),
    ] {
        site.set_clock(now);
        assert_eq!(
            site.client_of("root").await.rows("people-without-project", "username since").await,
            people,
            "{now}"
        );
    }
}

#[tokio::test]
async fn a_class_whose_funds_have_ended_lets_nobody_in_until_it_is_extended() {
    let site = funded().await;
    let file = "projects = [{ name = 'optics', class = true, members = ['bo', { username = 'di', through = 'term' }] }]";
    site.apply(file).await;
    let mut ada = site.agent_of("ada").await;
    ada.must("POST projects/optics/join-link", json!({})).await;
    let link = ada.rows("projects/optics/joining", "join_link").await.remove(0);
    site.set_clock("2025-07-02");
    let (mut cy, link) = (site.browser_of("cy").await, &link[link.find("/example/").unwrap()..]);
    let page = cy.get(link).await.text();
    assert!(page.contains("term ended on 30 June 2025") && !page.contains("you can run jobs"), "{page}");
    assert_eq!((cy.post(link, &[]).await.status, site.apply(file).await), (422, vec![]));
    let mut ada = site.agent_of("ada").await;
    ada.must("PUT projects/optics/last-days", json!({"all": true, "through": "2025-07-10"})).await;
    assert_eq!(members(&site).await, ["ada null", "bo 2025-07-10", "di 2025-07-10"]);
}

#[tokio::test]
async fn an_older_file_undoes_no_extension_and_enrols_no_former_student() {
    let site = funded().await;
    let file = "projects = [
        { name = 'optics', class = true, term_ends = 2025-04-20, members = ['bo'], managers = [{ username = 'cy', through = 2025-04-15 }] },
        { name = 'secret', members = [{ username = 'di', through = 2025-04-15 }, { username = 'ed', through = 2025-04-15 }] }]";
    site.apply(file).await;
    let refusal =
        site.agent_of("cy").await.refusal("PUT projects/optics/members/cy/last-day", json!({})).await;
    assert!(refusal.contains("your own last day"), "{refusal}");
    site.set_clock("2025-04-25");
    let mut admin = site.agent_of("root").await;
    admin.must("PUT projects/optics/term", json!({"term_ends": "2025-06-01"})).await;
    admin.must("POST projects/optics/members", json!({"roster": "flo"})).await;
    admin.must("POST projects/secret/former-members/di/extension", json!({"through": "2025-05-15"})).await;
    admin.must("POST projects/secret/former-members/ed/extension", json!({})).await;
    assert_eq!(site.apply(file).await, [""; 0]);
    assert_eq!(members(&site).await, ["ada null", "flo 2025-06-01"]);
    admin.must("PUT projects/optics/term", json!({"term_ends": null})).await;
    assert_eq!(site.apply(file).await, [""; 0]);
    assert_eq!(members(&site).await, ["ada null", "flo 2025-06-30"]);
    assert!(assert_exports(&site).await.contains("[[projects.managers]]\nusername = \"cy\""));
}

#[tokio::test]
async fn the_students_of_an_upgraded_class_get_its_term() {
    let site = funded().await;
    site.apply("projects = [{ name = 'optics', class = true }]").await;
    site.scratch.tamper("UPDATE members SET ends_at = NULL").await.unwrap();
    site.tick().await;
    assert_eq!(members(&site).await, ["ada null", "bo 2025-06-30"]);
}
