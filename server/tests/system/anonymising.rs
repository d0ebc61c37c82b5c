//! Anonymising erases one person, for good, and nobody else.

use bursar_bank::upkeep::centre_file;
use sea_orm::{ConnectionTrait, DbBackend, Statement};
use serde_json::json;

use crate::alerts::hasty;
use crate::browser::Browser;
use crate::site::{HEADER, Site, grant, job};

/// Every stored text that has one of the words, after its table's name.
async fn mentions(site: &Site, words: &[&str]) -> Vec<String> {
    let db = site.scratch.connect().await;
    let strings = async |sql: String| {
        let rows = db.query_all_raw(Statement::from_string(db.get_database_backend(), sql)).await.unwrap();
        rows.iter().map(|row| row.try_get_by_index::<String>(0).unwrap()).collect::<Vec<_>>()
    };
    let columns = match db.get_database_backend() {
        DbBackend::Sqlite => {
            "SELECT t.name || ' ' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'TEXT'"
        }
        _ => {
            "SELECT table_name || ' ' || column_name FROM information_schema.columns WHERE table_schema = 'public' AND data_type = 'text'"
        }
    };
    let (columns, mut found) = (strings(columns.into()).await, Vec::new());
    assert!(columns.len() > 50);
    for (table, column) in columns.iter().map(|each| each.split_once(' ').unwrap()) {
        let condition: Vec<_> = words.iter().map(|word| format!("LOWER({column}) LIKE '%{word}%'")).collect();
        found.extend(
            strings(format!("SELECT '{table}: ' || {column} FROM {table} WHERE {}", condition.join(" OR ")))
                .await,
        );
    }
    found
}

/// Returns the pseudonym.
async fn anonymise(admin: &mut Browser, username: &str) -> String {
    admin.must(&format!("DELETE people/{username}"), json!({})).await;
    let preview = admin.must(&format!("POST people/{username}/anonymise?dry_run=true"), json!({})).await;
    assert_eq!(admin.must(&format!("POST people/{username}/anonymise"), json!({})).await, preview);
    preview[0].strip_prefix("changed person ").unwrap().strip_suffix(": anonymised").unwrap().to_owned()
}

fn log() -> String {
    let jobs =
        [(8, "zqx", "optics", 200, "zqx_run"), (9, "zqx2", "optics", 1, "x"), (10, "zqx", "zqx", 2, "x")];
    let rows = jobs
        .map(|(id, user, account, su, name)| format!("{}|{name}", job(id, user, account, "2025-04-06", su)));
    format!("{HEADER}|JobName\n{}", rows.join("\n"))
}

async fn centre_with_zqx() -> (Site, Browser) {
    let site = hasty().await;
    site.apply(&format!(
        "[[departments]]\nname = 'physics'\nviewers = ['zqx']
        [[people]]\nusername = 'zqx'\nname = '\u{c9}wq Qzw'\nemail = 'qzw@example.edu'\npersonal_account_in = 'physics'
        [[projects]]\nname = 'optics'\nmanagers = ['zqx']\ncaps = [{{ member = 'zqx', amount = 1 }}]\n{}",
        grant("zqx-thesis", "zqx", 5, "2025-01-01", "2025-12-31")
    ))
    .await;
    site.import_log(&log()).await;
    let mut admin = site.agent_of("root").await;
    admin.must("POST people/zqx2/merge", json!({"into": "zqx"})).await;
    (site, admin)
}

#[tokio::test]
async fn an_anonymised_person_is_in_no_table_and_their_usage_stays() {
    let (site, mut admin) = centre_with_zqx().await;
    for (call, body) in [
        ("PATCH people/zqx", json!({"email": "later@example.edu"})),
        (
            "POST accounts/secret/deposits",
            json!({"amount": 5, "reason": "asked for by \u{e9}wq qzw <qzw@example.edu>"}),
        ),
        ("POST accounts/optics/transfers", json!({"to": "zqx", "amount": 5, "reason": "For ZQX's thesis"})),
        ("POST runs/4/refunds", json!({"amount": 1, "reason": "zqx lost a node"})),
        ("PUT me/views", json!({"view": "Jobs of zqx", "query": "user=zqx"})),
    ] {
        admin.must(call, body).await;
    }
    let window = "INSERT INTO maintenance VALUES (1, 1, 1, 'Disk swap by zqx', 1, 2)";
    site.scratch.tamper(window).await.unwrap();
    site.tick().await;
    let before = site.available(None).await;
    assert!(admin.refusal("POST people/zqx/anonymise", json!({})).await.contains("remove them first"));
    let pseudonym = anonymise(&mut admin, "zqx").await;
    assert_eq!(mentions(&site, &["zqx", "qzw", "later@"]).await, [""; 0]);
    assert!(mentions(&site, &["thesis"]).await.contains(&format!("entries: For {pseudonym}'s thesis")));
    assert_eq!(admin.rows("usage?by=user", "user charged").await[1], format!("{pseudonym} 202.0"));
    assert_eq!(site.available(None).await[1..], before[..2]);
    assert!(
        admin.refusal(&format!("POST people/{pseudonym}/anonymise"), json!({})).await.contains("already")
    );
    site.assert_verifies().await;
}

#[tokio::test]
async fn no_log_list_or_file_brings_an_anonymised_person_back() {
    let (site, mut admin) = centre_with_zqx().await;
    let pseudonym = anonymise(&mut admin, "zqx").await;
    let copy = Site::empty("2025-04-11").await;
    copy.apply_file(centre_file::export(&site.read().await).await.unwrap()).await.unwrap();
    for site in [&site, &copy] {
        site.set_clock("2025-04-20");
        let overlapping =
            format!("{}\n{}|zqx\n12|zqx|cut short", log(), job(11, "ZQX", "zqx", "2025-04-15", 1));
        let mut admin = site.agent_of("root").await;
        for address in ["/api/v1/imports?dry_run=true", "/api/v1/imports"] {
            admin.send("POST", address, "", overlapping.clone()).await.assert_says(202, &[]);
            site.wait_for_imports().await;
        }
        assert_eq!(admin.rows("imports", "state set_aside").await[0], "done 1");
        assert!(admin.rows("usage?by=user", "user charged").await.contains(&format!("{pseudonym} 204.0")));
        let roster = admin.refusal("POST projects/optics/members", json!({"roster": "zqx2"})).await;
        for refusal in [roster, site.refusal("[[people]]\nusername = 'zqx'\nemail = 'qzw@example.edu'").await]
        {
            assert!(refusal.contains("has been anonymised"), "{refusal}");
        }
        assert_eq!(mentions(site, &["zqx", "qzw"]).await, [""; 0]);
        site.assert_verifies().await;
    }
}

#[tokio::test]
async fn a_new_holder_of_the_username_gets_only_their_own_jobs() {
    let (site, mut admin) = centre_with_zqx().await;
    let pseudonym = anonymise(&mut admin, "zqx").await;
    site.set_clock("2025-04-20");
    admin.must("POST people", json!({"username": "zqx"})).await;
    site.import_log(&format!("{}\n{}|x", log(), job(11, "zqx", "optics", "2025-04-15", 7))).await;
    let usage = admin.rows("usage?by=user", "user charged").await;
    assert_eq!([&usage[1], &usage[4]], [&format!("{pseudonym} 203.0"), "zqx 7.0"]);
}

#[tokio::test]
async fn entries_about_others_stay_as_they_are_when_a_username_also_means_something_else() {
    let site = hasty().await;
    let people = "[[people]]\nusername = 'admin'\n[[people]]\nusername = 'smith'\nname = 'Sam Smith'
        [[people]]\nusername = 'jo'\nname = 'Jo Smith'\n[[people]]\nusername = 'hope'";
    let project = "[[projects]]\nname = 'smith'\ntitle = 'Smith Lab'\npi = 'jo'";
    site.apply(&format!(
        "{people}\n{project}\n{}",
        grant("smith-2025", "smith", 50, "2025-01-01", "2025-12-31")
    ))
    .await;
    let mut admin = site.agent_of("root").await;
    admin.must("PATCH people/jo", json!({"admin": true, "full_name": "Jo Jones"})).await;
    admin
        .must(
            "POST accounts/smith/deposits",
            json!({"amount": 5, "reason": "more for smith, we hope; ask an admin"}),
        )
        .await;
    let is_about_others = |entry: &String| {
        !["admin", "smith", "hope"].iter().any(|name| entry.starts_with(&format!("person {name} ")))
    };
    let mut others = admin.rows("audit", "subject details").await;
    others.retain(is_about_others);

    site.apply("[[projects]]\nname = 'smith'\nmembers = ['smith', 'admin']\ncaps = [{ member = 'smith', amount = 9 }]").await;
    site.import(&[job(9, "smith", "smith", "2025-04-06", 2)]).await;
    admin.must("POST runs/4/refunds", json!({"reason": "Smith asked"})).await;
    admin.must("POST accounts/smith/deposits", json!({"amount": 5, "reason": "for Sam Smith"})).await;
    let (smith, other) = (anonymise(&mut admin, "smith").await, anonymise(&mut admin, "admin").await);
    admin.must("DELETE people/hope", json!({})).await;
    admin.must("POST people/hope/anonymise", json!({"username_is_a_word": true})).await;

    let trail = admin.rows("audit", "subject details").await;
    for entry in others.into_iter().chain([
        format!("project smith member \\{smith}\\, member \\{other}\\"),
        format!("project smith cap on {smith}: 9.00 SU per allocation"),
        format!("job 9 2.00 SU refunded: {smith} asked"),
        format!("account smith 5.00 SU from the centre to smith: for {smith}"),
    ]) {
        assert!(trail.contains(&entry), "{entry} is not in {trail:#?}");
    }
    assert_eq!(mentions(&site, &["sam smith", "smith asked"]).await, [""; 0]);
    site.assert_verifies().await;
}
