//! Moving over from ColdFront, with a small dump that is made here. The browser tests adopt ColdFront's own sample data.

use bursar_bank::reports::outbox;
use bursar_bank::upkeep::centre_file;
use serde_json::{Value, json};

use crate::admission::start;
use crate::browser::Browser;
use crate::commands::Shell;
use crate::site::Site;

const NOW: &str = "2026-03-10T12:00";
const PASSWORD: &str = "pbkdf2_sha256$1$never-stored";

struct Dump(Vec<Value>);

impl Dump {
    fn add(&mut self, model: &str, pk: i64, fields: Value) {
        self.0.push(json!({"model": model, "pk": pk, "fields": fields}));
    }

    fn set(&mut self, model: &str, pk: i64, field: &str, value: Value) {
        self.0.iter_mut().find(|own| own["model"] == model && own["pk"] == pk).unwrap()["fields"][field] =
            value;
    }

    fn text(&self) -> String {
        json!(self.0).to_string()
    }

    /// References are numbers in some records, and natural keys in others.
    fn sample() -> Self {
        let mut dump = Self(Vec::new());
        for (pk, name) in (1..).zip(["pia", "max", "una", "out", "gone", "bystander"]) {
            let fields = json!({"username": name, "first_name": name, "last_name": "Sample", "email": format!("{name}@example.edu"), "password": PASSWORD, "is_active": name != "gone", "is_superuser": name == "max"});
            dump.add("auth.user", pk, fields);
        }
        dump.add("project.projectstatuschoice", 2, json!({"name": "Active"}));
        for (pk, title, pi, status) in [
            (1, "Waves <b>", 1, json!(2)),
            (2, "Études of Öl", 5, json!(["Archived"])),
            (3, "Waves again", 1, json!(["Archived"])),
        ] {
            dump.add("project.project", pk, json!({"title": title, "pi": pi, "status": status, "description": "About\nwaves", "field_of_science": ["Optics"], "created": "2020-02-03T04:05:06Z"}));
        }
        for (pk, user, role, status) in [
            (1, 1, "Manager", "Active"),
            (2, 2, "Manager", "Active"),
            (3, 3, "User", "Active"),
            (4, 4, "Manager", "Removed"),
            (5, 6, "User", "Active"),
        ] {
            dump.add(
                "project.projectuser",
                pk,
                json!({"project": ["Waves <b>", "pia"], "user": user, "role": [role], "status": [status]}),
            );
        }
        dump.add("project.projectreview", 1, json!({"project": 1, "created": "2025-11-01T00:00:00Z"}));
        for (pk, name, kind, parent) in [
            (1, "Big Cluster", "Cluster", None),
            (2, "condo", "Cluster Partition", Some(1)),
            (3, "Work Disk", "Storage", None),
            (4, "Sky", "Cloud", None),
        ] {
            dump.add(
                "resource.resource",
                pk,
                json!({"name": name, "resource_type": [kind], "parent_resource": parent}),
            );
        }
        dump.add("resource.resourceattributetype", 1, json!({"name": "slurm_cluster"}));
        dump.add(
            "resource.resourceattribute",
            1,
            json!({"resource_attribute_type": 1, "resource": ["Big Cluster"], "value": "main"}),
        );
        for (pk, project, resource, status, end) in [
            (1, 1, 1, "Active", "2026-12-31"),
            (2, 1, 2, "Renewal Requested", "2026-02-28"),
            (3, 1, 3, "Active", "2026-12-31"),
            (4, 1, 4, "Active", "2026-12-31"),
            (5, 1, 1, "Denied", "2026-12-31"),
            (6, 3, 1, "Expired", "2025-06-30"),
        ] {
            dump.add("allocation.allocation", pk, json!({"project": project, "resources": [resource], "status": [status], "start_date": "2025-01-01", "end_date": end, "quantity": 1}));
        }
        for (pk, allocation, user, status) in
            [(1, 1, 3, "Active"), (2, 1, 4, "Removed"), (3, 1, 5, "Active"), (4, 4, 4, "Active")]
        {
            dump.add(
                "allocation.allocationuser",
                pk,
                json!({"allocation": allocation, "user": user, "status": [status]}),
            );
        }
        let attributes = [
            (1, "slurm_account_name", "waves"),
            (1, "Core Usage (Hours)", "5000"),
            (1, "Accelerator Usage (Hours)", "40"),
            (1, "freeipa_group", "grp-waves"),
            (1, "slurm_specs", "Fairshare=100"),
            (1, "Purchase Order Number", "0042"),
            (2, "slurm_account_name", "waves-own"),
            (3, "Storage Quota (GB)", "2500"),
            (3, "Storage_Group_Name", "wavedata"),
            (6, "slurm_account_name", "waves"),
            (6, "Core Usage (Hours)", "10"),
        ];
        for (pk, (allocation, name, value)) in (1..).zip(attributes) {
            dump.add(
                "allocation.allocationattributetype",
                pk,
                json!({"name": name, "attribute_type": ["Int"], "is_private": true}),
            );
            dump.add(
                "allocation.allocationattribute",
                pk,
                json!({"allocation": allocation, "allocation_attribute_type": pk, "value": value}),
            );
        }
        dump.add("publication.publicationsource", 1, json!({"name": "doi"}));
        dump.add("publication.publication", 1, json!({"project": 1, "title": "On waves", "author": "Sample, Pia and Max Sample", "year": 2025, "journal": "J", "unique_id": "10.1000/W"}));
        for (pk, status) in [(1, "Active"), (2, "Pending")] {
            let fields = json!({"project": 1, "title": status, "grant_number": format!("G{pk}"), "funding_agency": ["Other"], "other_funding_agency": "A trust", "grant_start": "2025-01-01", "grant_end": "2027-12-31", "total_amount_awarded": "$1,000,000.5", "percent_credit": "20%", "status": [status]});
            dump.add("grant.grant", pk, fields);
        }
        dump.add("project.historicalproject", 1, json!({"title": "Old"}));
        dump.add("fork.billing", 1, json!({}));
        dump
    }
}

async fn adopt(root: &mut Browser, dump: &Dump, query: &str) -> Value {
    let reply = root
        .send("POST", &format!("/api/v1/adoption/coldfront{query}"), "application/json", dump.text())
        .await;
    reply.assert_says(200, &[]);
    reply.json()
}

async fn decision(site: &Site, user: &str, account: &str, queue: &str) -> String {
    let mut job = start(1, "2026-03-10T11:00", 1);
    (job["user"], job["account"], job["queue"]) = (user.into(), account.into(), queue.into());
    site.scheduler("main").await.call("jobs/check", &job).await.json()["decision"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[tokio::test]
async fn a_dump_comes_over_as_previewed_and_a_second_time_changes_nothing() {
    let (site, dump) = (Site::new(NOW).await, Dump::sample());
    let mut root = site.agent_of("root").await;
    let before = centre_file::export(&site.read().await).await.unwrap();
    let preview = adopt(&mut root, &dump, "?dry_run=true").await;
    assert_eq!(centre_file::export(&site.read().await).await.unwrap(), before);
    assert_eq!(adopt(&mut root, &dump, "").await, preview);
    let counts = Vec::from_iter(
        preview["counts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| format!("{} {}", row["count"], row["what"].as_str().unwrap())),
    );
    assert_eq!(
        counts.join(", "),
        "6 People, 4 Projects, 7 Memberships, 1 Clusters, 1 Queues, 4 Allocations, 1 File systems, 1 Quotas, 1 Unix groups, 1 Publications, 1 Research grants, 1 Custom fields, 1 Values of custom fields"
    );
    let left_out = preview["left_out"].to_string();
    for text in [
        "Passwords",
        "superusers max",
        "The cloud",
        "allocation 4 of",
        "Denied",
        "slurm_specs of waves",
        "fork.billing",
        "bystander as members",
        "it is pending",
        "gets up to 90 days from today",
        "also the account of",
    ] {
        assert!(left_out.contains(text), "no {text} in {left_out}");
    }
    assert_eq!(adopt(&mut root, &dump, "").await["changes"], json!([]));

    let projects = root.rows("projects", "name closed").await;
    assert_eq!(
        projects,
        [
            "etudes-of-ol true",
            "optics false",
            "secret false",
            "waves false",
            "waves-again true",
            "waves-own false"
        ]
    );
    let mut pia = site.agent_of("pia").await;
    assert_eq!(
        pia.rows("projects/waves/members", "username role").await,
        ["pia pi", "max manager", "una member"]
    );
    assert_eq!(pia.rows("projects/waves/about", "field_of_science reviewed_on").await, ["Optics 2025-11-01"]);
    assert_eq!(
        pia.rows("projects/waves/publications", "title authors doi").await,
        ["On waves Pia Sample, Max Sample 10.1000/w"]
    );
    assert_eq!(
        pia.rows("projects/waves/research-grants", "funder amount credit_percent").await,
        ["A trust 1000000.5 20"]
    );
    assert_eq!(pia.rows("projects/waves-own/publications", "title").await, [""; 0]);
    assert_eq!(pia.rows("projects/waves/custom-fields", "label").await, [""; 0]);
    assert_eq!(root.rows("projects/waves/custom-fields", "value").await, ["0042"]);
    assert!(root.rows("unix-groups", "name group").await.contains(&"waves grp-waves".into()));
    assert_eq!(site.balance("waves").await, ["SU,5000,0,5000,0,5000", "GPUh,40,0,40,0,40"]);
    site.browser_of("pia")
        .await
        .get("/example/projects/waves/storage")
        .await
        .assert_reads(&["2.5 TB", "wavedata"]);
    for (user, account, queue, wanted) in [
        ("una", "waves", "batch", "run"),
        ("out", "waves", "batch", "refuse"),
        ("gone", "waves", "batch", "refuse"),
        ("una", "waves", "condo", "refuse"),
        ("pia", "waves-own", "condo", "run"),
    ] {
        assert_eq!(decision(&site, user, account, queue).await, wanted, "{user} {account} {queue}");
    }
    assert!(site.read().await.centre().holds_mail);
    assert!(outbox::list(&site.read().await).await.unwrap().rows.is_empty());
    site.assert_verifies().await;

    // A copy has no memory of the dump, and must still not get anything twice.
    let copy = Site::empty(NOW).await;
    copy.apply_file(centre_file::export(&site.read().await).await.unwrap()).await.unwrap();
    assert_eq!(adopt(&mut copy.agent_of("root").await, &dump, "").await["changes"], json!([]));
}

#[tokio::test]
async fn a_later_dump_brings_what_coldfront_changed_and_leaves_what_bursar_did() {
    let (site, mut dump) = (Site::new(NOW).await, Dump::sample());
    let mut root = site.agent_of("root").await;
    adopt(&mut root, &dump, "").await;
    root.must("POST accounts/waves/rename", json!({"new_name": "ripples"})).await;
    root.must("PATCH projects/ripples/about", json!({"description": "Edited here"})).await;
    root.must("PATCH people/una", json!({"email": "new@example.edu"})).await;
    root.must("POST projects/ripples/references", json!({"references": "10.1000/own"})).await;
    root.must("PATCH settings", json!({"hold_mail": false})).await;
    site.set_clock("2026-03-12T12:00");
    assert_eq!(adopt(&mut root, &dump, "").await["changes"], json!([]));

    let first = Dump(dump.0.clone());
    dump.set("project.project", 1, "pi", json!(2));
    dump.0
        .iter_mut()
        .filter(|own| own["model"] == "project.projectuser")
        .for_each(|own| own["fields"]["project"] = json!(1));
    dump.set("project.projectuser", 1, "role", json!(["User"]));
    dump.set("allocation.allocationuser", 1, "status", json!(["Removed"]));
    dump.set("allocation.allocationattribute", 2, "value", json!("7000"));
    dump.set("allocation.allocation", 2, "status", json!(["Revoked"]));
    dump.set("allocation.allocation", 3, "status", json!(["Revoked"]));
    dump.set("auth.user", 5, "is_active", json!(true));
    dump.set("grant.grant", 1, "total_amount_awarded", json!("2000000"));
    dump.0.retain(|own| own["model"] != "publication.publication");
    adopt(&mut root, &dump, "").await;
    assert_eq!(root.rows("projects/ripples/members", "username role").await, ["max pi", "gone member"]);
    assert_eq!(root.rows("projects/ripples/about", "description").await, ["Edited here"]);
    assert_eq!(root.rows("projects/ripples/publications", "doi").await, ["10.1000/own"]);
    assert_eq!(root.rows("projects/ripples/research-grants", "amount").await, ["2000000.0"]);
    assert!(site.balance("ripples").await.contains(&"SU,7000,0,7000,0,7000".into()));
    assert!(root.rows("projects", "name closed").await.contains(&"waves-own true".into()));
    let export: toml::Table = centre_file::export(&site.read().await).await.unwrap().parse().unwrap();
    assert_eq!(export["storage"][0]["through"].as_str(), Some("2026-03-11"));
    assert_eq!(adopt(&mut root, &dump, "").await["changes"], json!([]));

    adopt(&mut root, &first, "").await;
    assert_eq!(
        root.rows("projects/ripples/members", "username role").await,
        ["pia pi", "max manager", "una member"]
    );
    assert_eq!(decision(&site, "pia", "waves-own", "condo").await, "run");
    assert!(!site.read().await.centre().holds_mail);

    // A dump of only some apps takes nothing back.
    let mut partial = Dump(first.0.clone());
    partial
        .0
        .retain(|own| ["auth", "project"].iter().any(|app| own["model"].as_str().unwrap().starts_with(app)));
    let reply = root.send("POST", "/api/v1/adoption/coldfront", "application/json", partial.text()).await;
    reply.assert_says(400, &["has no allocations"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_project_stays_one_when_its_slurm_account_comes_changes_and_goes() {
    let (site, mut dump) = (Site::new(NOW).await, Dump::sample());
    let mut root = site.agent_of("root").await;
    dump.0.retain(|own| {
        own["model"] != "allocation.allocationattribute" || ![7, 10].contains(&own["pk"].as_i64().unwrap())
    });
    dump.0.retain(|own| own["model"] != "allocation.allocationattribute" || own["pk"] != 11);
    dump.set("allocation.allocation", 1, "status", json!(["New"]));
    adopt(&mut root, &dump, "").await;
    root.must("POST projects/waves-b/references", json!({"references": "10.1000/own"})).await;
    for (status, account, name) in [
        ("Active", "waves", "waves"),
        ("Active", "tides", "tides"),
        ("Revoked", "tides", "tides"),
        ("Active", "waves", "waves"),
    ] {
        dump.set("allocation.allocation", 1, "status", json!([status]));
        dump.set("allocation.allocationattribute", 1, "value", json!(account));
        // A paper and a grant that are deleted and entered again have new numbers.
        for own in dump
            .0
            .iter_mut()
            .filter(|own| own["model"] == "publication.publication" || own["model"] == "grant.grant")
        {
            own["pk"] = json!(own["pk"].as_i64().unwrap() + 10);
        }
        adopt(&mut root, &dump, "").await;
        assert_eq!(adopt(&mut root, &dump, "").await["changes"], json!([]));
        let mut projects = root.rows("projects", "name closed").await;
        projects.retain(|own| own.starts_with("tides") || own.starts_with("waves"));
        projects.retain(|own| own != "waves-again true");
        assert_eq!(projects, [format!("{name} false")]);
        let mut papers = root.rows(&format!("projects/{name}/publications"), "doi").await;
        papers.sort();
        assert_eq!(papers, ["10.1000/own", "10.1000/w"]);
        assert_eq!(root.rows(&format!("projects/{name}/research-grants"), "title").await, ["Active"]);
    }
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_centre_that_is_in_use_keeps_its_own_people_and_its_projects_on_a_queue() {
    let (site, mut dump) = (Site::new(NOW).await, Dump::sample());
    site.apply("people = [{ username = 'gone' }]\nclusters = [{ name = 'main', queues = [{ name = 'condo', projects = ['optics'] }] }]").await;
    let mut root = site.agent_of("root").await;
    let preview = adopt(&mut root, &dump, "").await;
    assert!(preview["left_out"].to_string().contains("That gone is inactive"));
    assert_eq!(site.browser_of("gone").await.get("/example").await.status, 200);
    let export = async || centre_file::export(&site.read().await).await.unwrap();
    assert!(export().await.contains(r#"["optics", "waves-own"]"#), "{}", export().await);
    dump.set("allocation.allocation", 2, "status", json!(["Revoked"]));
    adopt(&mut root, &dump, "").await;
    assert!(export().await.contains(r#"projects = ["optics"]"#));
}

#[tokio::test]
async fn a_dump_gives_no_more_than_coldfront_did_and_changes_only_what_coldfront_changed() {
    let (site, mut dump) = (Site::new(NOW).await, Dump::sample());
    let mut root = site.agent_of("root").await;
    // The partition is on the account that has hours, a user is only on its storage, and more hours begin in July.
    dump.set("allocation.allocationattribute", 7, "value", json!("waves"));
    dump.add("allocation.allocationuser", 5, json!({"allocation": 3, "user": 6, "status": ["Active"]}));
    dump.add("allocation.allocation", 7, json!({"project": 1, "resources": [1], "status": ["Active"], "start_date": "2026-07-01", "end_date": "2026-07-31"}));
    dump.add(
        "allocation.allocationattribute",
        20,
        json!({"allocation": 7, "allocation_attribute_type": 2, "value": "9"}),
    );
    dump.add(
        "allocation.allocationattribute",
        21,
        json!({"allocation": 1, "allocation_attribute_type": 1, "value": "second"}),
    );
    let left_out = adopt(&mut root, &dump, "").await["left_out"].to_string();
    for text in
        ["count against its hours", "bystander as members", "begins on its first day, 1 July 2026", "second"]
    {
        assert!(left_out.contains(text), "no {text} in {left_out}");
    }
    assert_eq!(site.balance("waves").await[0], "SU,5000,0,5000,0,5000");
    assert_eq!(decision(&site, "una", "waves", "condo").await, "run");
    assert_eq!(decision(&site, "bystander", "waves", "batch").await, "refuse");

    site.apply("allocations = [{ key = 'main-1', account = 'waves', amount = 6000, from = 2025-01-01, through = 2026-12-31, clusters = ['main'] }]").await;
    root.must("PATCH people/una", json!({"email": "new@example.edu"})).await;
    dump.set("allocation.allocation", 1, "end_date", json!("2026-04-30"));
    dump.set("auth.user", 3, "last_name", json!("Other"));
    adopt(&mut root, &dump, "").await;
    assert!(root.rows("people", "full_name email").await.contains(&"una Other new@example.edu".into()));
    assert_eq!(site.balance("waves").await[0], "SU,6000,0,6000,0,6000");

    // It has ended by the cut-over, and ColdFront still has it as active.
    site.set_clock("2026-05-10T12:00");
    adopt(&mut root, &dump, "").await;
    assert_eq!(site.balance("waves").await[0], "SU,6000,0,6000,0,6000");
    site.assert_verifies().await;
}

#[tokio::test]
async fn a_bad_dump_says_why_and_no_password_is_kept() {
    let (shell, mut dump) = (Shell::with_centre().await, Dump::sample());
    let (before, whole) = (shell.out("export"), dump.text());
    dump.set("publication.publication", 1, "project", json!(99));
    for (text, cause) in [
        (whole[..whole.len() - 40].to_owned(), "it is cut off at line 1"),
        (String::new(), "it is empty"),
        (format!("Warning: something\n{whole}"), "begins with ["),
        (json!([{"model": "blog.post", "pk": 1, "fields": {}}]).to_string(), "no record of project.project"),
        (json!([PASSWORD]).to_string(), "is not a record"),
        (dump.text(), "record 1 of publication.publication has a project that is not among"),
    ] {
        shell.save("dump.json", &text);
        let ran = shell.run("adopt --coldfront dump.json", "");
        assert!(ran.code != 0 && ran.err.contains(cause) && !ran.err.contains("never-stored"), "{ran:?}");
    }
    assert_eq!(shell.out("export"), before);
    shell.save("dump.json", &format!("\u{feff}{whole}"));
    let preview = shell.out("adopt --coldfront dump.json --dry-run");
    assert_eq!(shell.out("adopt --coldfront dump.json"), preview);
    shell.out("backup all.backup");
    let mut stored = Vec::new();
    std::io::Read::read_to_end(
        &mut bursar_joblog::text_of(std::fs::File::open(shell.0.folder.path().join("all.backup")).unwrap())
            .unwrap(),
        &mut stored,
    )
    .unwrap();
    let stored = String::from_utf8_lossy(&stored);
    assert!(
        stored.contains("pia@example.edu")
            && !stored.contains("never-stored")
            && !preview.contains("never-stored")
    );
}

#[tokio::test]
async fn an_upload_is_previewed_and_then_confirmed() {
    let site = Site::new(NOW).await;
    let (mut root, page) = (site.browser_of("root").await, "/example/admin/moving-over");
    let body = format!(
        "--X\r\nContent-Disposition: form-data; name=\"dump\"; filename=\"d.json\"\r\n\r\n{}\r\n--X--\r\n",
        Dump::sample().text()
    );
    let preview = root.send("POST", page, "multipart/form-data; boundary=X", body).await;
    preview.assert_says(200, &["This is a preview", "Waves &lt;b&gt;"]);
    assert_eq!(root.get("/example/projects/waves").await.status, 404);
    root.post(page, &[("held", "guess")]).await.assert_says(422, &["upload the dump again"]);
    let key = preview.form().into_iter().find(|(name, _)| name == "held").unwrap().1;
    root.post(page, &[("held", &key)]).await.assert_reads(&["has been brought over"]);
    root.post(page, &[("held", &key)]).await.assert_reads(&["There is nothing to change"]);
    assert_eq!(root.get("/example/projects/waves").await.status, 200);
}
