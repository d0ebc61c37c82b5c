//! What files may do to a terminal, and where admins may send the server.

use std::io::ErrorKind;
use std::net::TcpListener;

use bursar_app::Portal;
use serde_json::{Value, json};

use crate::browser::Browser;
use crate::commands::{Ran, Shell};
use crate::site::{HEADER, Site, job};

const ESCAPES: &str = "\u{1b}]0;x\u{7}\u{9b}2J\u{202e}";

#[tokio::test]
async fn no_escape_in_a_file_or_its_name_reaches_the_terminal() {
    let (shell, name) = (Shell::with_centre().await, format!("jobs{ESCAPES}\r\nforged"));
    let good = job(1, "ada", "optics", "2025-04-10", 1);
    shell.save(&name, &format!("{HEADER}|JobName\n{good}|{ESCAPES}\nbad{ESCAPES}|row\n"));
    shell.save("centre.toml", &format!("[centre]\n\"{}\" = 1", "\\u001b[2J"));
    for command in [
        format!("import --cluster main {name}"),
        format!("import --cluster main absent{ESCAPES}"),
        format!("import --cluster main --{ESCAPES}"),
        "imports".into(),
        "imports --format json".into(),
        "imports --set-aside 1".into(),
        "imports --set-aside 1 --format csv".into(),
        "statement --account optics".into(),
        "undo-import 1".into(),
        "apply centre.toml".into(),
    ] {
        let Ran { out, err, .. } = shell.run(&command, "");
        let is_acted_on = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
        let all = out + &err;
        assert!(
            !all.is_empty() && !all.contains(is_acted_on) && !all.contains("\nforged"),
            "{command:?}: {all:?}"
        );
    }
    let rows: Value = serde_json::from_str(&shell.out("imports --set-aside 1 --format json")).unwrap();
    assert_eq!(rows[0]["row"], format!("bad{ESCAPES}|row"));
}

#[tokio::test]
async fn no_escape_reaches_the_log() {
    let shell = Shell::with_centre().await;
    let Ran { err, .. } = shell.run(&format!("tick --centre {ESCAPES}"), "");
    assert!(err.contains("ERROR") && !err.contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{err:?}");
}

fn provider(issuer: &str) -> Value {
    json!({"provider": "campus", "label": "Campus", "issuer": issuer, "client_id": "b"})
}

/// These calls only store a provider, and fetch nothing.
#[tokio::test]
async fn only_the_operator_names_a_private_issuer() {
    let site = Site::new("2025-07-01").await;
    let mut admin = site.agent_of("root").await;
    let private = [
        "localhost",
        "a.LOCALHOST.",
        "127.0.0.2",
        "0x7f.1",
        "2130706433",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.0.1",
        "100.64.0.1",
        "[::1]",
        "[fd00::1]",
        "[fe80::1]",
        "[::ffff:10.1.2.3]",
        "[64:ff9b::a01:203]",
        "[2002:a01:203::]",
    ];
    for host in private {
        let refusal = admin.refusal("POST providers", provider(&format!("https://{host}/x"))).await;
        assert!(refusal.starts_with("400 issuer:") && refusal.contains("operator"), "{refusal}");
    }
    admin.must("POST providers", provider("https://login.example.edu")).await;
    for host in ["11.0.0.1", "172.32.0.1", "[2600::1]"] {
        admin.must("PATCH providers/campus", json!({"issuer": format!("https://{host}")})).await;
    }
    let inside = json!({"issuer": "https://10.1.2.3"});
    assert!(admin.refusal("PATCH providers/campus", inside.clone()).await.contains("private address"));

    site.apply("[[providers]]\nname = 'campus'\nissuer = 'https://10.1.2.3'").await;
    admin.must("PATCH providers/campus", json!({"issuer": "https://10.1.2.3", "label": "Ours"})).await;
    let elsewhere = json!({"issuer": "https://10.1.2.4"});
    assert!(admin.refusal("PATCH providers/campus", elsewhere).await.contains("private address"));
    admin.must("PATCH providers/campus", json!({"issuer": "https://login.example.edu"})).await;
    assert!(admin.refusal("PATCH providers/campus", inside).await.contains("private address"));
}

#[tokio::test]
async fn a_name_that_resolves_to_a_private_address_is_not_connected_to() {
    let (site, listener) = (Site::new("2025-07-01").await, TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let issuer = format!("https://localhost:{}", listener.local_addr().unwrap().port());
    // The operator's leave ends with the issuer that it was for. A server that only its own machine can use takes any.
    site.apply("[[providers]]\nname = 'campus'\nissuer = 'https://login.example.edu'\nclient_id = 'b'").await;
    let local = Portal::new(site.bank.clone(), "http://localhost:8080".parse().unwrap(), None);
    let mut admin = Browser { router: bursar::http::router(local), ..site.agent_of("root").await };
    admin.must("PATCH providers/campus", json!({"issuer": issuer})).await;

    let page = site.browser_of("root").await.get("/example/admin/providers/campus").await;
    page.assert_says(200, &["localhost is at a private address"]);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_private_provider_that_was_stored_before_the_rule_is_still_fetched() {
    let (site, listener) = (Site::new("2025-07-01").await, TcpListener::bind("127.0.0.1:0").unwrap());
    let insert = format!(
        "INSERT INTO providers (centre_id, name, label, issuer, client_id, scopes, claim_is, admits_newcomers, is_required)
         SELECT id, 'campus', 'Campus', 'https://{}', 'b', '', 'username', FALSE, FALSE FROM centres",
        listener.local_addr().unwrap()
    );
    site.scratch.tamper(&insert).await.unwrap();
    let hanging_up = std::thread::spawn(move || listener.accept().is_ok());
    let page = site.browser_of("root").await.get("/example/admin/providers/campus").await;
    assert!(page.status == 200 && !page.body.contains("private address"), "{}", page.body);
    assert!(hanging_up.join().unwrap());
}
