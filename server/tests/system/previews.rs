//! A preview shows every balance that a change touches, and no other.

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::funding::{PHYSICS, part};
use crate::site::{CENTRE, Site, grant, job};

/// A pair, a share, and a part of a budget, each with a job.
async fn funded() -> Site {
    let site = Site::new("2025-04-17T01:00").await;
    let projects = "[[projects]]\nname = 'pair'\npi = 'cy'\npaid = { cores = 352, from = 2025-04-01 }
                    [[projects]]\nname = 'share'\npi = 'cy'\nrecharge = { set_point = 1000, from = 2025-04-01 }
                    [[clusters]]\nname = 'gpu'\n";
    let budget = grant("year", "physics", 900, "2025-01-01", "2025-12-31")
        + &part("q2", "optics", 200, "2025-04-01", "2025-06-30", "year");
    site.apply(&format!(
        "{PHYSICS}{projects}{budget}{}",
        grant("g", "secret", 1000, "2025-01-01", "2025-12-31")
    ))
    .await;
    let jobs = [("share", 800), ("pair-hi", 400), ("optics", 50), ("secret", 400), ("stray", 30)];
    let rows = (1..).zip(jobs).map(|(id, (account, su))| job(id, "cy", account, "2025-04-10", su));
    site.import(&rows.collect::<Vec<_>>()).await;
    site
}

/// Each figure of a call's dry run, as "account figure before after".
async fn previewed(agent: &mut Browser, call: &str, body: &Value) -> Vec<String> {
    let (method, path) = call.split_once(' ').unwrap();
    let reply = agent.ask(method, &format!("{path}?dry_run=true"), body).await;
    reply.assert_says(200, &[]);
    let line = |row: &Value| {
        let cells = ["account", "figure", "cluster", "from", "before", "after"].map(|key| &row[key]);
        let cells = cells.into_iter().filter(|cell| !cell.is_null());
        cells.map(|cell| cell.to_string().replace('"', "")).collect::<Vec<_>>().join(" ")
    };
    reply.json()["balances"].as_array().into_iter().flatten().map(line).collect()
}

#[tokio::test]
async fn a_preview_has_just_the_balances_that_then_change() {
    let site = funded().await;
    let mut agent = site.agent_of("root").await;
    for (call, body) in [
        ("POST accounts/pair/deposits", json!({"amount": 5, "reason": "r"})),
        ("PATCH settings", json!({"overhead_percent": 25})),
        ("PUT rates", json!({"cluster": "main", "core_hour": 0.5})),
        ("POST runs/1/refunds", json!({"amount": 100, "reason": "r"})),
        ("POST allocations/q2/returns", json!({"amount": 20, "reason": "r"})),
        ("PUT accounts/secret/credit-limit", json!({"amount": 7})),
        ("PUT projects/secret/equipment", json!({"cores": 1, "from": "2025-04-01"})),
        (
            "PUT projects/share/shares",
            json!({"set_point": 3000, "half_life_days": 3.5, "from": "2025-04-15"}),
        ),
        ("POST accounts/stray/grants", json!({"amount": 100, "from": "2025-04-01", "through": "2025-04-30"})),
        ("DELETE rates", json!({"cluster": "main"})),
    ] {
        let before = agent.rows("balances", "account available").await;
        let mut shown = previewed(&mut agent, call, &body).await;
        shown.retain(|line| line.contains(" available "));
        assert_eq!(agent.rows("balances", "account available").await, before);
        agent.must(call, body).await;
        let after = agent.rows("balances", "account available").await;
        let change = |row: &String| {
            let (account, after) = row.split_once(' ').unwrap();
            let before =
                before.iter().find_map(|row| row.strip_prefix(&format!("{account} "))).unwrap_or("0.0");
            (before != after).then(|| format!("{account} available {before} {after}"))
        };
        assert!(!shown.is_empty(), "{call}");
        assert_eq!(shown, after.iter().filter_map(change).collect::<Vec<_>>(), "{call}");
    }
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_preview_shows_what_todays_balance_would_hide() {
    let mut agent = funded().await.agent_of("root").await;
    assert_eq!(
        previewed(&mut agent, "PATCH allocations/g", &json!({"from": "2026-01-01", "through": "2026-12-31"}))
            .await,
        ["secret available 600.0 0.0", "secret future 2026-01-01 0.0 1000.0", "secret unfunded 0.0 400.0"]
    );
    assert_eq!(
        previewed(&mut agent, "PATCH allocations/g", &json!({"clusters": "main"})).await,
        ["secret available gpu 600.0 0.0"]
    );
    assert_eq!(
        previewed(&mut agent, "PUT projects/share/shares", &json!({"set_point": 2000, "from": "2025-05-01"}))
            .await,
        ["share future 2025-05-01 1000.0 2000.0"]
    );
}

#[tokio::test]
async fn pages_show_the_same_figures() {
    let site = funded().await;
    let mut admin = site.browser_of("root").await;
    let deposit = [("amount", "5"), ("reason", "r"), ("form_key", "k")];
    let page = admin.post("/example/projects/pair/deposit", &deposit).await;
    page.assert_says(200, &["Available to pair today", "411,136.00 SU", "411,141.00 SU"]);
    assert!(!page.body.contains("pair-hi"));
    admin
        .post("/example/admin/settings/edit", &[("overhead_percent", "25"), ("form_key", "k")])
        .await
        .assert_says(200, &["411,136.00 SU", "385,440.00 SU", "205,168.00 SU", "192,320.00 SU"]);
}

#[tokio::test]
async fn a_preview_costs_no_more_in_a_larger_centre() {
    let site = funded().await;
    let mut agent = site.agent_of("root").await;
    let mut statements = async || {
        let before = site.bank.statements();
        let shown =
            previewed(&mut agent, "POST accounts/pair/deposits", &json!({"amount": 5, "reason": "r"})).await;
        assert_eq!(shown, ["pair available 411136.0 411141.0"]);
        site.bank.statements() - before
    };
    let few = statements().await;
    let project = |number| {
        format!(
            "[[projects]]\nname = 'p{number}'\npi = 'cy'\nrecharge = {{ set_point = 5, from = 2025-04-01 }}\n"
        )
    };
    site.apply(&(0..20).map(project).collect::<String>()).await;
    // On PostgreSQL, a writer now and then runs two more to keep the statistics fresh.
    let many = statements().await;
    assert!(many <= few + 2, "{few} statements became {many}");
}

#[test]
fn apply_shows_the_jobs_that_new_dates_would_unfund() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str], file: String| {
        std::fs::write(folder.path().join("file"), file).unwrap();
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_bursar"))
            .current_dir(folder.path())
            .env("BURSAR_DATABASE_URL", format!("sqlite://{}", folder.path().join("test.db").display()))
            .args(arguments)
            .arg("file")
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let file = |from, through| format!("{CENTRE}{}", grant("g", "optics", 1000, from, through));
    run(&["apply"], file("2025-01-01", "2189-12-31"));
    run(
        &["import", "--cluster", "main"],
        format!("{}\n{}\n", crate::site::HEADER, job(1, "bo", "optics", "2025-04-10", 400)),
    );
    let figures = "optics: 600.00 SU available before, 0.00 after
optics: 0.00 SU allocated from 2190-01-01 before, 1,000.00 after
optics: 0.00 SU of unfunded usage before, 400.00 after";
    for arguments in [&["apply", "--dry-run"][..], &["apply"]] {
        let said = run(arguments, file("2190-01-01", "2190-12-31"));
        assert!(said.contains(figures), "{said}");
    }
}

#[tokio::test]
async fn a_later_contribution_shows_its_quarters_and_an_opening_balance_calls_no_job_unfunded() {
    let site = funded().await;
    let mut agent = site.agent_of("root").await;
    let more = json!({"cores": 48, "from": "2025-10-01"});
    assert_eq!(
        previewed(&mut agent, "PUT projects/pair/equipment", &more).await,
        ["pair allotment 2025-10-01 616704.0 700800.0"]
    );
    let opening = json!({"amount": 600, "at": "2025-04-15 00:00"});
    assert_eq!(
        previewed(&mut agent, "PUT accounts/secret/opening-balance", &opening).await,
        ["secret uncharged 0.0 400.0"]
    );
    let limit =
        agent.must("PUT accounts/secret/credit-limit", json!({"amount": 5, "from": "2025-06-01"})).await;
    assert_eq!(limit, ["changed account secret: credit limit 5.00 SU from 2025-06-01"]);
}
