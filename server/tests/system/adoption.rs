//! Balances from Gold and Moab Accounting Manager, and limits from Slurm.

use bursar_bank::store::secrets;
use serde_json::{Value, json};

use crate::commands::Shell;
use crate::site::{Site, job};

const NOW: &str = "2025-04-11";

/// Returns the report, or the refusal.
async fn adopt(site: &Site, mut body: Value) -> String {
    (body["pi"], body["from"], body["through"]) = ("ada".into(), "2025-04-01".into(), "2025-12-31".into());
    let key = secrets::random_secret().unwrap();
    let reply =
        site.agent_of("root").await.with_header("idempotency-key", &key).call("adoption", &body).await;
    reply.json()[if reply.status == 200 { "warning" } else { "detail" }].as_str().unwrap_or_default().into()
}

#[track_caller]
fn assert_tells(report: &str, texts: &[&str]) {
    for text in texts {
        assert!(report.contains(text), "no {text:?} in {report}");
    }
}

#[tokio::test]
async fn balances_are_read_in_every_layout_and_in_one_unit() {
    for balances in [
        "Id Name Balance Reserved Effective CreditLimit Available\n-- ---- --\n7 optics 9000.00 6500.00 2500.00 0.00 2500.00",
        "Id|Name|Amount|Reserved|Balance|CreditLimit|Available\n1|optics on main|9000000|0|9000000|0|9000000",
        "Id Name Amount Balance\n1  optics on main for bo 3600 3600\n2  Optics for ada 0 0\n3  optics 9000000 8996400",
        "Id|Name|Balance|CreditLimit\n1|optics|9000000.0|0.0",
        "Name  Balance  Credit Limit\noptics 7200000 1800000",
        "Name|Balance|Credit Limit|\noptics|2000.00|500.00|",
        "\"Name\",\"Balance\"\r\n\"optics\",\"9,000,000\"\r\n",
    ] {
        let site = Site::new(NOW).await;
        let report = adopt(&site, json!({"balances": balances})).await;
        assert_eq!(site.available(None).await, ["optics 2500.00"], "{balances}: {report}");
    }
}

#[tokio::test]
async fn a_balance_that_may_include_what_is_reserved_is_refused() {
    let balances = "Id Name Balance Reserved Available\n1 optics 100.00 10.00 90.00";
    assert_tells(
        &adopt(&Site::new(NOW).await, json!({"balances": balances})).await,
        &["add the column Amount"],
    );
}

#[tokio::test]
async fn a_unit_that_is_in_doubt_is_asked_for() {
    let site = Site::new(NOW).await;
    let mixed = "Name Balance\noptics 7200\nsecret 1.25";
    for (balances, cause) in [
        (mixed, "line 3: \"1.25\" looks like hours, and \"7200\" on line 2 like seconds"),
        ("Name Balance\noptics 2.000", "could be seconds or hours"),
        ("Name Balance\noptics 360000000.00", "could be seconds or hours"),
        ("Name Balance\noptics 25,50", "is not a number"),
        ("Id Name Balance\n1 optics 5\n1 optics 5", "is on line 2 too"),
    ] {
        assert_tells(&adopt(&site, json!({"balances": balances})).await, &[cause]);
    }
    assert_eq!(site.available(None).await, [""; 0]);
    assert_tells(&adopt(&site, json!({"balances": mixed, "unit": "hours"})).await, &["read as CPU-hours"]);
    assert_eq!(site.available(None).await, ["optics 7200.00", "secret 1.25"]);
}

#[tokio::test]
async fn debts_and_credit_come_over_and_survive_an_export() {
    let site = Site::new(NOW).await;
    let balances = json!({"balances": "Name Balance CreditLimit\noptics -360000 1080000\nsecret 0 180000"});
    adopt(&site, balances.clone()).await;
    assert_eq!(site.available(None).await, ["optics 200.00", "secret 50.00"]);
    let export = site.agent_of("root").await.get("/api/v1/export").await.body;
    let copy = Site::empty(NOW).await;
    copy.apply_file(&export).await.unwrap();
    assert_eq!(copy.available(None).await, ["optics 200.00", "secret 50.00"]);

    site.set_clock("2025-04-13");
    site.import(&[job(1, "bo", "optics", "2025-04-12", 30), job(2, "cy", "secret", "2025-04-12", 5)]).await;
    adopt(&site, balances).await;
    assert_eq!(site.available(None).await, ["optics 170.00", "secret 45.00"]);
    site.tick().await;
    for page in ["", "/funding", "/statement"] {
        site.browser_of("ada")
            .await
            .get(&format!("/example/projects/optics{page}"))
            .await
            .assert_says(200, &[]);
    }
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_limit_on_a_qos_counts_if_the_qos_is_the_accounts_own() {
    let site = Site::new(NOW).await;
    let dump = "QOS - 'reef':Flags='NoDecay':GrpTRESMins=billing=300000
        QOS - 'shared':GrpTRESMins=cpu=600
        QOS - 'debug':GrpTRESMins=cpu=60
        Cluster - 'main':Fairshare=1
        Parent - 'root'
        Account - 'reef':DefaultQOS='reef':QOS='debug,reef'
        Account - 'kelp':QOS='shared'
        Account - 'sand':QOS='+shared':GrpTRESMins=cpu=-1
        Parent - 'reef'
        User - 'mia':DefaultAccount='reef'";
    let report = adopt(&site, json!({"dump": dump})).await;
    assert_eq!(site.available(None).await, ["reef 5000.00"], "{report}");
    assert_tells(&report, &["600 minutes of \"cpu\" on the QOS shared", "on the QOS debug", "Fairshare"]);
}

const TREE: &str = "Cluster - 'main'
    Parent - 'root'
    Account - 'science':GrpTRESMins=billing=60000
    Parent - 'science'
    Account - 'reef':GrpTRESMins=gres/gpu:a100=60,cpu=6000,gres/gpu=1200,mem=9:MaxJobs=4
    Account - 'kelp'
    Parent - 'reef'
    User - 'mia':Partition='debug':GrpTRESMins=cpu=60
    User - 'mia':Partition='long'
    User - 'ned':GrpTRESMins=cpu=120,gres/gpu=180";

#[tokio::test]
async fn a_parents_limit_is_its_budget_and_gpu_minutes_are_gpu_hours() {
    let site = Site::new(NOW).await;
    let report = adopt(&site, json!({"dump": TREE})).await;
    let mut admin = site.agent_of("root").await;
    assert_eq!(
        admin.rows("departments/science/budgets", "received passed_on free").await,
        ["1000.0 100.0 900.0"]
    );
    let mut funds = admin.rows("balances?account=reef", "currency available").await;
    funds.sort();
    assert_eq!(funds, ["GPUh 20.0", "SU 100.0"]);
    assert_eq!(
        admin.rows("projects/reef/caps", "member amount currency").await,
        ["ned 2.0 SU", "ned 3.0 GPUh"]
    );
    assert_tells(
        &report,
        &[
            "only in the partition debug",
            "gres/gpu:a100",
            "\"mem\" on reef",
            "kelp shared the limit of science",
            "MaxJobs",
            "add a rate card",
        ],
    );
    let again = json!({"dump": TREE, "pi": "ada", "from": "2025-04-01", "through": "2025-12-31"});
    assert_eq!(admin.must("POST adoption", again).await, [""; 0]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn limits_beyond_the_parents_stand_alone_and_gpus_take_the_centres_currency() {
    let site = Site::new(NOW).await;
    site.apply("[[rates]]\ncluster = 'main'\ncurrency = 'GU'\ngpu_hour = 2.5").await;
    let report = adopt(&site, json!({"dump": TREE.replace("billing=60000", "billing=600")})).await;
    assert_tells(&report, &["The limits below science add up to more than its own"]);
    let mut funds = site.agent_of("root").await.rows("balances", "account currency available").await;
    funds.sort();
    assert_eq!(funds, ["reef GU 50.0", "reef SU 100.0", "science SU 10.0"]);
}

#[tokio::test]
async fn the_command_lists_what_is_not_brought_over() {
    let shell = Shell::with_centre().await;
    shell.save("dump.cfg", TREE);
    shell.save("gold.txt", "Name|Balance|Expires\nsecret for cy|3600|soon");
    let ran =
        shell.run("adopt --dump dump.cfg --balances gold.txt --pi ada --through 2099-12-31 --dry-run", "");
    assert_tells(&ran.err, &["Not brought over:", "partition debug", "no longer only for cy", "\"Expires\""]);
}
