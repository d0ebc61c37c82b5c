//! Pull-back rules, from the warning to the ledger.

use bursar_bank::upkeep::centre_file;
use serde_json::json;

use crate::admission::{end, start};
use crate::alerts::{emails, link_in};
use crate::site::{Site, grant, job};

const RULE: &str = "{ on = 2025-05-01, used_under = 10, loses = 30 }";
const LIST: &str = "accounts/panel/pull-backs";

/// For the year, optics and secret each have 10,000 SU of a pool of 100,000. They have used 500 and 1,000.
async fn awarded(rules: &str) -> Site {
    let site = Site::new("2025-04-16").await;
    let awards = ["optics", "secret"]
        .map(|name| grant(name, name, 10_000, "2025-01-01", "2025-12-31") + "parent = 'pool'\n");
    site.apply(&format!(
        "[[people]]\nusername = 'chair'\nemail = 'chair@example.edu'
        [[committees]]\nname = 'panel'\ntitle = 'The Panel'\nchairs = ['chair']\npull_backs = [{rules}]\n{}{}",
        grant("pool", "panel", 100_000, "2025-01-01", "2025-09-30"),
        awards.concat()
    ))
    .await;
    site.import(&[job(1, "bo", "optics", "2025-02-01", 500), job(2, "cy", "secret", "2025-02-01", 1000)])
        .await;
    site
}

/// Moves the clock, and returns the emails that are not alerts.
async fn on(site: &Site, day: &str) -> Vec<String> {
    site.set_clock(day);
    let notices = emails(site).await.into_iter().filter(|mail| mail.unsubscribe_token.is_none());
    notices.map(|mail| format!("{}: {}", mail.name, mail.subject)).collect()
}

async fn cases(site: &Site) -> Vec<String> {
    site.client_of("chair").await.rows(LIST, "account due state amount").await
}

#[tokio::test]
async fn the_pi_is_warned_two_weeks_before_and_the_chair_confirms_once() {
    let site = awarded(RULE).await;
    assert_eq!(on(&site, "2025-04-16T23:59").await, [""; 0]);
    site.set_clock("2025-04-17");
    let ticks = tokio::join!(site.tick(), site.tick());
    assert_eq!(ticks.0.written + ticks.1.written, 1);
    let mail = emails(&site).await.remove(0);
    assert_eq!(mail.subject, "optics may lose 2,850 SU that it has not used");
    assert!(mail.body.contains("From 1 May 2025, The Panel can take back 2,850 SU from optics. It has used 500 SU of the allocation optics, and loses nothing if that has reached 1,000 SU"));
    assert_eq!(site.browser_of("ada").await.get(&link_in(&mail, "Ask for an exemption")).await.status, 200);
    let mut chair = site.agent_of("chair").await;
    assert_eq!(on(&site, "2025-04-30T23:59").await, [""; 0]);
    assert!(chair.refusal(&format!("POST {LIST}"), json!({})).await.starts_with("409 nothing is due"));

    assert_eq!(on(&site, "2025-05-01").await, ["chair: Unused funds can be pulled back from 1 allocation"]);
    assert_eq!(on(&site, "2025-05-02").await, [""; 0]);
    assert_eq!(site.balance("optics").await, ["SU,9500,0,9500,0,9500"]);
    site.scheduler("main").await.call("jobs/hold", &start(3, "2025-05-02", 100)).await;
    let mut pages = site.browser_of("chair").await;
    pages.get("/example").await.assert_reads(&["you have 1 allocation to decide on"]);
    pages.get("/example/projects/panel/pull-back").await.assert_reads(&["2,820.00"]);
    pages
        .confirm("/example/projects/panel/pull-back", &[])
        .await
        .assert_reads(&["You have pulled back funds from 1 allocation."]);
    assert!(chair.refusal(&format!("POST {LIST}"), json!({})).await.starts_with("409"));
    assert_eq!(site.available(None).await, ["optics 6580.00", "panel 82820.00", "secret 9000.00"]);
    let why = "Pulled back with 6.0% used, under the rule that on 1 May 2025, an allocation that has used under 10% of its funds loses 30% of the rest";
    for account in ["optics", "panel"] {
        assert!(site.statement(account).await.iter().any(|line| line.contains(why)), "{account}");
    }
    assert_eq!(on(&site, "2025-05-02T00:30").await, ["Ada Sample: 2,820 SU was pulled back from optics"]);
    assert_eq!(on(&site, "2025-05-20").await, [""; 0]);
    site.assert_verifies().await;

    let (file, copy) =
        (centre_file::export(&site.read().await).await.unwrap(), Site::empty("2025-05-20").await);
    copy.apply_file(&file).await.unwrap();
    assert_eq!(centre_file::export(&copy.read().await).await.unwrap(), file);
    assert_eq!(on(&copy, "2025-05-21").await, [""; 0], "a copy does not pull back again");
    assert!(site.apply_file(file).await.unwrap().is_empty());
}

#[tokio::test]
async fn an_exemption_is_asked_for_once_and_holds_the_pull_back_until_it_is_answered() {
    let site = awarded(RULE).await;
    on(&site, "2025-04-17").await;
    let (mut pi, mut chair) = (site.agent_of("ada").await, site.agent_of("chair").await);
    let (ask, reason) =
        ("POST accounts/optics/pull-backs/1/exemption-request", json!({"reason": "The <detector> is late"}));
    assert!(site.agent_of("bo").await.refusal(ask, reason.clone()).await.starts_with("404"));
    pi.must(ask, reason.clone()).await;
    assert_eq!(pi.refusal(ask, reason.clone()).await, "409 an exemption has been asked for already");
    assert!(pi.refusal("POST accounts/optics/pull-backs/1/exemption", json!({})).await.starts_with("404"));
    assert_eq!(on(&site, "2025-05-03").await, ["chair: optics asks for an exemption from a pull-back"]);
    assert!(chair.refusal(&format!("POST {LIST}"), json!({})).await.starts_with("409"));
    site.browser_of("chair")
        .await
        .get("/example/committees/panel/pull-backs")
        .await
        .assert_says(200, &["The &lt;detector&gt; is late"]);

    chair.must(&format!("POST {LIST}/1/refusal"), json!({"note": "Others wait"})).await;
    assert_eq!(
        on(&site, "2025-05-03").await,
        [
            "Ada Sample: The exemption for optics is declined",
            "chair: Unused funds can be pulled back from 1 allocation"
        ]
    );
    assert_eq!(pi.refusal(ask, reason).await, "409 the exemption has been declined");
    site.apply("[[projects]]\nname = 'optics'\nmembers = ['chair']").await;
    assert!(
        chair
            .refusal(&format!("POST {LIST}/1/exemption"), json!({}))
            .await
            .contains("you are a member of optics")
    );
    site.agent_of("root").await.must(&format!("POST {LIST}/1/exemption"), json!({})).await;
    assert_eq!(on(&site, "2025-05-04").await, ["Ada Sample: optics keeps its funds"]);
    assert_eq!(cases(&site).await, ["optics 2025-05-01 exempt 0.0"]);
}

#[tokio::test]
async fn use_after_the_warning_spares_and_a_harsher_rule_takes_no_more_than_was_said() {
    let site = awarded(&format!("{RULE}, {{ on = 2025-05-01, used_under = 20, loses = 10 }}")).await;
    assert_eq!(on(&site, "2025-04-20").await.len(), 2);
    assert_eq!(cases(&site).await, ["optics 2025-05-04 warned 2850.0", "secret 2025-05-04 warned 900.0"]);
    site.import(&[job(3, "bo", "optics", "2025-04-19", 1000), job(4, "cy", "secret", "2025-04-19", 1000)])
        .await;
    assert_eq!(cases(&site).await, ["optics 2025-05-04 warned 850.0", "secret 2025-05-04 warned 0.0"]);
    let mut chair = site.agent_of("chair").await;
    chair
        .must(
            "PUT accounts/panel/pull-back-rules",
            json!({"on": "2025-05-01", "used_under": 20, "loses": 90}),
        )
        .await;
    assert_eq!(
        on(&site, "2025-05-04").await,
        ["cy: secret keeps its funds", "chair: Unused funds can be pulled back from 1 allocation"]
    );
    assert_eq!(cases(&site).await, ["optics 2025-05-04 warned 2850.0", "secret 2025-05-04 spared 0.0"]);
}

#[tokio::test]
async fn a_rule_is_edited_removed_and_added_again() {
    let site = awarded("").await;
    let (mut chair, page) = (site.browser_of("chair").await, "/example/projects/panel/pull-back-rule");
    let rule = |day| [("on", day), ("used_under", "10"), ("loses", "30")];
    chair.preview(page, &rule("2025-04-15")).await.assert_says(422, &["Choose a day after today"]);
    chair
        .preview(page, &[&rule("2025-05-01")[..], &[("at_percent", "5")]].concat())
        .await
        .assert_says(422, &["either a day or"]);
    chair
        .preview(page, &rule("2025-04-25"))
        .await
        .assert_reads(&["the PIs of 1 allocation are warned by email at once"]);
    chair.confirm(page, &rule("2025-04-25")).await;
    chair
        .preview(page, &rule("2025-04-25"))
        .await
        .assert_says(422, &["a rule for this day and this percentage already"]);
    assert_eq!(on(&site, "2025-04-16").await.len(), 1);
    chair.confirm(&format!("{page}?on=2025-04-25&used_under=10"), &rule("2025-06-01")).await;
    assert_eq!(
        site.client_of("chair").await.rows("accounts/panel/pull-back-rules", "on").await,
        ["2025-06-01"]
    );
    assert_eq!(on(&site, "2025-04-17").await, ["Ada Sample: optics keeps its funds"]);
    site.apply(
        "[[committees]]\nname = 'panel'\npull_backs = [{ on = 2025-04-25, used_under = 10, loses = 30 }]",
    )
    .await;
    assert_eq!(on(&site, "2025-04-20").await.len(), 1);
    assert_eq!(cases(&site).await, ["optics 2025-05-04 warned 2850.0", "optics 2025-04-30 withdrawn 0.0"]);
    site.agent_of("chair")
        .await
        .must("DELETE accounts/panel/pull-back-rules", json!({"on": "2025-04-25", "used_under": 10}))
        .await;
    assert_eq!(on(&site, "2025-05-05").await, ["Ada Sample: optics keeps its funds"]);
    assert!(
        site.refusal("[[committees]]\nname = 'panel'\npull_backs = [{ used_under = 1, loses = 1 }]")
            .await
            .contains("either on or at_percent")
    );
}

#[tokio::test]
async fn a_share_of_the_period_is_judged_against_the_plan_of_the_warnings_day_and_once() {
    // Half of 365 days has passed on 2 July. Even spending would have used 4,986.30 SU by then.
    let site = awarded("{ at_percent = 50, used_under = 25, against = 'plan', loses = 50 }").await;
    let plan = |name: &str| format!("[[projects]]\nname = '{name}'\nplan = {{ 2025-12 = 9000 }}");
    site.apply(&plan("optics")).await;
    assert_eq!(on(&site, "2025-06-18").await, ["cy: secret may lose 4,500 SU that it has not used"]);
    site.browser_of("cy")
        .await
        .get("/example/projects/secret")
        .await
        .assert_reads(&["From 2 July 2025", "has reached 1,246.58 SU"]);
    site.apply(&plan("secret")).await;
    // The pool has ended, so the funds go to the centre.
    site.set_clock("2025-10-01");
    site.agent_of("root").await.must("POST accounts/secret/rename", json!({"new_name": "open"})).await;
    site.agent_of("chair").await.must(&format!("POST {LIST}"), json!({})).await;
    assert_eq!(site.balance("open").await, ["SU,4500,0,4500,0,4500"]);
    site.apply(&(grant("secret", "open", 10_000, "2025-01-01", "2026-07-10") + "parent = 'pool'")).await;
    assert_eq!(on(&site, "2025-10-02").await, ["cy: 4,500 SU was pulled back from open"]);
    site.assert_verifies().await;
}

async fn set_rules(site: &Site, rules: &str) {
    site.apply(&format!("[[committees]]\nname = 'panel'\npull_backs = [{rules}]")).await;
}

#[tokio::test]
async fn what_is_given_back_comes_off_the_loss() {
    let site = awarded(RULE).await;
    on(&site, "2025-04-17").await;
    for (amount, left) in [(2000, "850.0"), (1000, "0.0")] {
        site.agent_of("ada").await.must("POST projects/optics/returns", json!({"amount": amount})).await;
        assert_eq!(cases(&site).await, [format!("optics 2025-05-01 warned {left}")]);
    }
    assert_eq!(on(&site, "2025-05-01").await, ["Ada Sample: optics keeps its funds"]);
}

#[tokio::test]
async fn using_what_the_warning_asked_is_enough_under_a_later_rule_too() {
    let site = awarded(RULE).await;
    on(&site, "2025-04-17").await;
    site.import(&[job(3, "bo", "optics", "2025-04-16", 500)]).await;
    set_rules(&site, "{ on = 2025-05-01, used_under = 20, loses = 90 }").await;
    assert_eq!(cases(&site).await, ["optics 2025-05-01 warned 0.0"]);
}

#[tokio::test]
async fn a_job_that_reserves_much_and_costs_little_spares_nothing() {
    let site = awarded(RULE).await;
    on(&site, "2025-04-17").await;
    site.set_clock("2025-04-30T23:50");
    let (mut scheduler, job) = (site.scheduler("main").await, start(3, "2025-04-30T23:50", 1000));
    scheduler.call("jobs/hold", &job).await.assert_says(200, &["\"run\""]);
    assert_eq!(on(&site, "2025-05-01").await, [""; 0]);
    scheduler.call("jobs/settle", &end(&job, 36)).await.assert_says(200, &[]);
    assert_eq!(on(&site, "2025-05-01T00:01").await.len(), 1);
    assert_eq!(cases(&site).await, ["optics 2025-05-01 warned 2847.0"]);
}

#[tokio::test]
async fn moving_the_day_sends_one_email_and_pulls_back_once() {
    let site = awarded(RULE).await;
    on(&site, "2025-04-17").await;
    set_rules(&site, &RULE.replace("05-01", "04-28")).await;
    assert_eq!(on(&site, "2025-04-18").await, ["Ada Sample: optics may lose 2,850 SU that it has not used"]);
    on(&site, "2025-05-02").await;
    site.agent_of("chair").await.must(&format!("POST {LIST}"), json!({})).await;
    set_rules(&site, &RULE.replace("05-01", "05-05")).await;
    assert_eq!(on(&site, "2025-05-03").await, ["Ada Sample: 2,850 SU was pulled back from optics"]);
    set_rules(&site, &RULE.replace("05-01", "08-01")).await;
    assert_eq!(on(&site, "2025-07-18").await, ["Ada Sample: optics may lose 1,995 SU that it has not used"]);
}

#[tokio::test]
async fn a_clock_that_was_ahead_ends_no_warning() {
    let site = awarded(RULE).await;
    on(&site, "2025-04-17").await;
    site.set_clock("2026-04-17");
    site.tick().await;
    on(&site, "2025-04-18").await;
    assert_eq!(on(&site, "2025-05-01").await, ["chair: Unused funds can be pulled back from 1 allocation"]);
}

#[tokio::test]
async fn losing_funds_is_not_called_spending_too_fast() {
    let site = awarded(&RULE.replace("30", "99")).await;
    on(&site, "2025-04-17").await;
    on(&site, "2025-05-01").await;
    site.agent_of("chair").await.must(&format!("POST {LIST}"), json!({})).await;
    let subjects = Vec::from_iter(emails(&site).await.into_iter().map(|mail| mail.subject));
    assert_eq!(subjects, ["9,405 SU was pulled back from optics"]);
}
