//! Every route of the real router, by every method, as every role, in two centres with the same names. The routes are
//! read from the router itself, so a new one is walked too, and fails the snapshot until someone has looked at it.

use std::collections::BTreeSet;

use bursar_bank::directory::credentials::Owner;
use bursar_bank::directory::{clusters, filesystems, people};
use bursar_bank::upkeep::centre_file;
use bursar_bank::upkeep::operator::{self, Key};
use bursar_bank::{Caller, CredentialKind, Who};
use serde_json::json;

use crate::admission::start;
use crate::browser::{Browser, Reply};
use crate::site::{HEADER, Site, job};

const PEOPLE: [&str; 10] =
    ["nobody", "student", "member", "manager", "pi", "viewer", "officer", "reviewer", "chair", "admin"];

/// All that is not everyone's in the centre has `hidden` in it, and all of the centre its `mark`.
async fn centre(site: &Site, slug: &'static str, mark: &str) -> Site {
    let people = PEOPLE
        .iter()
        .chain(&["classmate", "hidden"])
        .map(|name| format!("{{ username = '{name}', name = '{name} {mark}' }}"));
    let funds = |key: &str, account: &str| {
        format!(
            "{{ key = '{key}', account = '{account}', amount = 1000, from = 2025-04-01, through = 2025-07-09 }}"
        )
    };
    let outcomes = |name: &str| {
        format!(
            "description = '{name} {mark}', field_of_science = 'Physics', custom = {{ Room = '{name}', hidden-field = 'hidden' }}, \
            publications = [{{ title = '{name} {mark}', year = 2024 }}], \
            research_grants = [{{ title = '{name} {mark}', amount = 1, from = 2024-01-01, through = 2025-12-31 }}]"
        )
    };
    let file = format!(
        "people = [{}]
        clusters = [{{ name = 'main', queues = [{{ name = 'batch' }}] }}]
        departments = [{{ name = 'physics', officers = ['officer'], viewers = ['viewer'] }}, {{ name = 'hidden-department', officers = ['hidden'] }}]
        projects = [
            {{ name = 'class', title = '{mark}', class = true, department = 'physics', pi = 'pi', managers = ['manager'], members = ['student', 'classmate', {{ username = 'reviewer', through = 2025-01-01 }}], caps = [{{ member = 'classmate', amount = 5 }}], {} }},
            {{ name = 'lab', title = '{mark}', department = 'physics', pi = 'pi', members = ['member'], {} }},
            {{ name = 'hidden', title = '{mark}', listed = false, department = 'hidden-department', pi = 'hidden', fund_codes = [{{ code = 'hidden-code' }}], recurring = [{{ key = 'free', amount = 2 }}], {} }},
        ]
        committees = [{{ name = 'panel', chairs = ['chair'], reviewers = ['reviewer'] }}, {{ name = 'other-panel', chairs = ['hidden'] }}]
        rates = [{{ cluster = 'main', currency = 'USD', core_hour = 1 }}]
        prices = [{{ price = 0.01, in = 'USD' }}]
        recurring = [{{ key = 'free', amount = 1, every = 'year', from = 2025-04-01, projects = ['hidden'] }}]
        allocations = [{}]
        filesystems = [{{ name = 'work', type = 'gpfs', from = 2025-04-01, default_quota = '1 TB', silent_days = 0 }}]
        outcomes = {{ first_review_due = 2025-05-01 }}
        custom_fields = [{{ name = 'Room' }}, {{ name = 'hidden-field', private = true }}]
        terms_of_use = [{{ version = 'one', text = '{mark}', from = 2026-01-01 }}]
        announcements = [{{ title = '{mark}', text = '{mark}', from = 2025-04-01, through = 2025-07-09, email = false }}]
        providers = [{{ name = 'campus', label = '{mark}', issuer = 'http://127.0.0.1:1', client_id = 'c', client_secret = 'CLIENT-SECRET' }}]
        [centre]
        slug = '{slug}'
        name = '{mark}'
        time_zone = 'America/New_York'
        admins = ['admin']",
        people.collect::<Vec<_>>().join(", "),
outcomes("class"), outcomes("lab"), outcomes("hidden"),
        ["class", "lab", "hidden", "physics", "hidden-department", "panel"].map(|name| funds(name, name)).join(", "),
    );
    site.apply_file(file).await.unwrap();
    let mut site = site.clone();
    site.slug = slug;
    let jobs = [
        ("student", "class"),
        ("member", "lab"),
        ("hidden", "hidden"),
        ("classmate", "class"),
        ("hidden", "hidden-import"),
    ];
    let rows: Vec<String> =
        (1..).zip(jobs).map(|(id, (user, account))| job(id, user, account, "2025-04-05", 400)).collect();
    let mut scheduler = site.scheduler("main").await;
    scheduler
        .send("POST", "/api/v1/imports", "text/plain", format!("{HEADER}\n{}", rows.join("\n")))
        .await
        .assert_says(202, &[]);
    site.wait_for_imports().await;
    let mut admin = site.agent_of("admin").await;
    for (run, (user, account)) in [(3, jobs[2]), (4, jobs[3])] {
        admin.must(&format!("POST runs/{run}/refunds"), json!({"amount": 399, "reason": user})).await;
        let mut hold = start(run, "2025-04-11", 1);
        (hold["user"], hold["account"]) = (user.into(), account.into());
        assert_eq!(scheduler.call("jobs/hold", &hold).await.json()["decision"], "run");
    }
    for (person, project, to) in [("pi", "class", "panel"), ("hidden", "hidden", "other-panel")] {
        let mut applicant = site.agent_of(person).await;
        let request = json!({"project": project, "to": to, "title": format!("{project} {mark}"), "amount": 5, "justification": project});
        let number = applicant.call("requests", &request).await.json()["id"].as_str().unwrap().to_owned();
        let upload = format!("/api/v1/requests/{number}/attachments?name={project}.txt");
        applicant
            .send("POST", &upload, "text/plain", format!("{project} {mark}"))
            .await
            .assert_says(200, &[]);
        applicant.must(&format!("POST requests/{number}/submit"), json!({})).await;
    }
    admin.must("POST requests/1/reviewers", json!({"reviewer": "reviewer"})).await;
    let row = |(user, pi): (&str, &str)| json!({"user": user, "pi": pi, "dt": "2025-04-10T12:00:00Z", "logical_usage": 950_000_000_000_i64});
    crate::storage::send(&mut admin, "work/snapshots", &json!(jobs.map(row)).to_string())
        .await
        .assert_says(200, &[]);
    let period = |day: u8| json!({"starts_at": format!("2025-05-{day} 08:00"), "ends_at": format!("2025-05-{day} 09:00")});
    admin
        .must(
            "POST clusters/main/maintenance",
            crate::admission::with(&period(10), json!({"title": "Disks"})),
        )
        .await;
    for project in ["class", "hidden"] {
        admin
            .must(
                &format!("POST projects/{project}/reservations"),
                crate::admission::with(&period(11), json!({"cores": 1, "purpose": project})),
            )
            .await;
    }
    for (project, budget) in [("lab", "physics"), ("hidden", "hidden-department")] {
        let part = json!({"budget": budget, "amount": 5, "from": "2025-07-01", "through": "2025-07-09", "key": format!("{project}-part")});
        admin.must(&format!("POST accounts/{project}/parts"), part).await;
    }
    site.import(&[job(8, "member", "lab", "2025-03-05", 1), job(9, "hidden", "hidden", "2025-03-05", 1)])
        .await;
    for department in ["physics", "hidden-department"] {
        admin
            .must("POST invoices", json!({"department": department, "period": "2025-03", "currency": "USD"}))
            .await;
    }
    for (project, budget) in [("class", "physics"), ("hidden", "hidden-department")] {
        let part = json!({"budget": budget, "amount": 5, "from": "2025-04-02", "through": "2025-07-09", "key": format!("{project}-idle")});
        admin.must(&format!("POST accounts/{project}/parts"), part).await;
        let rule = json!({"on": "2025-04-20", "used_under": 100, "loses": 50});
        admin.must(&format!("PUT accounts/{budget}/pull-back-rules"), rule).await;
    }
    site.agent_of("nobody").await.must("PUT me/join-requests/class", json!({"reason": mark})).await;
    site.tick().await;
    assert_eq!(admin.rows("accounts/class/pull-backs", "pull_back").await, ["1"]);
    site
}

struct Walker {
    role: String,
    browser: Browser,
    /// Whose own things the parameters name.
    person: &'static str,
}

async fn walkers(site: &Site, other: &Site, is_api: bool) -> Vec<Walker> {
    let enter = async |site: &Site, person| {
        if is_api { site.agent_of(person).await } else { site.browser_of(person).await }
    };
    let walker = |role: &str, browser, person| Walker { role: role.into(), browser, person };
    let mut all = vec![walker("visitor", site.browser(), "student")];
    for person in PEOPLE {
        all.push(walker(person, enter(site, person).await, person));
    }
    let key = operator::create_key(&site.bank, if is_api { Key::Token } else { Key::Link }).await.unwrap();
    if is_api {
        let cluster = clusters::find(&site.read().await, "main").await.unwrap();
        let login = site
            .client(Owner::Cluster(&cluster), CredentialKind::Login)
            .await
            .with_header("bursar-user", "student");
        all.push(walker("reading-admin", site.client_of("admin").await, "admin"));
        all.push(walker("scheduler", site.scheduler("main").await, "student"));
        let work = filesystems::find(&site.read().await, "work").await.unwrap();
        all.push(walker(
            "file-system",
            site.client(Owner::Filesystem(&work), CredentialKind::Storage).await,
            "student",
        ));
        all.push(walker("login-student", login, "student"));
        all.push(walker(
            "operator",
            site.browser().with_header("authorization", &format!("Bearer operator.{key}")),
            "student",
        ));
    } else {
        let mut operator = site.browser();
        operator.post(&format!("/operator/sign-in/{key}"), &[]).await;
        all.push(walker("operator", operator, "student"));
        all.push(walker("other-admin", enter(other, "admin").await, "student"));
    }
    all
}

fn routes(site: &Site) -> BTreeSet<String> {
    let described = format!("{:?}", site.browser().router);
    let routes = described.split('"').filter(|text| text.starts_with('/') && !text.contains("__private"));
    routes.map(str::to_owned).collect()
}

fn is_the_projects(route: &str) -> bool {
    route.ends_with("ask-exemption") || route.ends_with("exemption-request")
}

/// The route's address for the walker's own things, for another's, and for things that do not exist.
fn addresses(route: &str, slug: &str, person: &str, tokens: &[String; 2]) -> [String; 3] {
    let values = |parameter: &str| match parameter {
        "centre" | "slug" => [slug; 3],
        "name" if route.contains("committees/") => ["panel", "other-panel", "absent"],
        "username" if route.contains("committees/") || route.contains("requests/") => {
            ["reviewer", "hidden", "absent"]
        }
        "number" => ["1", "98", "99"],
        "key" if route.contains("/pools/") => ["panel", "hidden", "absent"],
        "publication" | "grant" => ["1", "3", "99"],
        "field" => ["1", "98", "99"],
        "pull_back" => ["1", "2", "99"],
        "name"
            if route.contains("pull-back") && !route.contains("departments/") && !is_the_projects(route) =>
        {
            ["physics", "hidden-department", "absent"]
        }
        "key" if route.contains("/recurring/") => ["free", "free", "absent"],
        // The form that asks for a reason is the same for every name.
        "project" if route.contains("join-requests") => ["lab"; 3],
        "username" if route.contains("join-requests") => ["nobody", "hidden", "absent"],
        "username" if route.contains("former-members") => ["reviewer", "hidden", "absent"],
        "project" => ["lab", "hidden", "absent"],
        "request" | "attachment" | "invoice" | "reservation" => ["1", "2", "99"],
        "key" if route.contains("/parts/") || route.contains("{key}/") && route.starts_with("/api") => {
            ["lab-part", "hidden-part", "absent"]
        }
        "name" if route.contains("departments/") => ["physics", "hidden-department", "absent"],
        "name"
            if route.contains("imported-accounts") || route.ends_with("adopt") || route.ends_with("fold") =>
        {
            ["hidden-import", "hidden-import", "absent"]
        }
        "name" | "key" => [if person == "member" { "lab" } else { "class" }, "hidden", "absent"],
        "username" if route.contains("departments/") => ["viewer", "hidden", "absent"],
        "username" => [if route.contains("{name}") { "student" } else { person }, "hidden", "absent"],
        "import" => ["1", "98", "99"],
        "id" if route.contains("/mail/") => ["1", "98", "99"],
        "id" | "run" => {
            [if person == "member" { "2" } else { "1" }, if person == "student" { "4" } else { "3" }, "99"]
        }
        "token"
            if route.contains("unsubscribe")
                || route.contains("weekly-limit")
                || route.contains("join-request") =>
        {
            ["1-absent"; 3]
        }
        "token" => [tokens[0].as_str(), &tokens[1], "000000000000"],
        "cluster" => ["main"; 3],
        "version" => ["one"; 3],
        "announcement" => ["1"; 3],
        "filesystem" => ["work"; 3],
        "scheduler_account" => ["hidden", "hidden", "absent"],
        "queue" => ["batch"; 3],
        "currency" => ["USD"; 3],
        "provider" => ["campus"; 3],
        "quarter" => ["2025-Q2"; 3],
        "secret" | "file" | "*rest" => ["absent"; 3],
        other => panic!("say what {other} is in {route}"),
    };
    [0, 1, 2].map(|which| {
        bursar_app::placeholders(route).fold(route.to_owned(), |address, name| {
            address.replace(&format!("{{{name}}}"), values(name)[which])
        })
    })
}

/// It stops short of changing anything, but only after the checks of who may.
async fn knock(browser: &mut Browser, method: &str, address: &str) -> Reply {
    let is_action = bursar_app::actions::all()
        .any(|action| is_instance(address, &format!("/api/v1{}", action.endpoint.1)));
    match (method, address.starts_with("/api")) {
        ("GET", _) => browser.get(address).await,
        (_, true) => {
            browser
                .send(
                    method,
                    &format!("{address}{}", if is_action { "?dry_run=true" } else { "" }),
                    "application/json",
                    "{}".into(),
                )
                .await
        }
        (_, false) => {
            browser
                .send(method, address, "application/x-www-form-urlencoded", "form_key=k&step=change".into())
                .await
        }
    }
}

fn is_instance(address: &str, route: &str) -> bool {
    address.split('/').count() == route.split('/').count()
        && address.split('/').zip(route.split('/')).all(|(own, part)| own == part || part.starts_with('{'))
}

fn is_turned_away(reply: &Reply) -> bool {
    let is_sent_to_sign_in = reply.status == 303 && reply.header("location").contains("/sign-in");
    is_sent_to_sign_in || [401, 403, 404].contains(&reply.status)
}

/// Who gets in at each route, as a line for each method.
async fn walk(site: &Site, other: &Site, other_mark: &str, is_api: bool) -> Vec<String> {
    let mut walkers = walkers(site, other, is_api).await;
    for person in PEOPLE.iter().chain(&["hidden"]) {
        site.client_of(person).await;
    }
    let tokens = site.client_of("admin").await.rows("tokens", "user token").await;
    let token_of = |person: &str| {
        tokens.iter().find_map(|row| row.strip_prefix(&format!("{person} "))).unwrap().to_owned()
    };
    let before = centre_file::export(&site.read().await).await.unwrap();
    let mut routes: Vec<String> =
        routes(site).into_iter().filter(|route| route.starts_with("/api") == is_api).collect();
    routes.sort_by_key(|route| {
        route.ends_with("}/sign-out") && !route.contains("people") || route == "/operator/sign-out"
    });
    let mut lines = Vec::new();
    for route in &routes {
        for method in ["GET", "POST", "PUT", "PATCH", "DELETE"] {
            let mut admitted = Vec::new();
            let mut exists = false;
            for Walker { role, browser, person } in walkers.iter_mut().rev() {
                let [own, hidden, absent] =
                    addresses(route, site.slug, person, &[token_of(person), token_of("hidden")]);
                let reply = knock(browser, method, &own).await;
                if reply.status == 405 {
                    exists = false;
                    break;
                }
                exists = true;
                let context = format!("{method} {own} as {role}");
                assert!(reply.status < 500 || own.ends_with("/start"), "{context}: {}", reply.body);
                admitted.extend((!is_turned_away(&reply)).then(|| role.clone()));
                let mut seen = reply.body.clone();
                for download in reply.links().iter().filter(|link| link.contains("download=")) {
                    let file = browser.get(download).await;
                    assert_eq!(file.status, 200, "{download} as {role}");
                    seen += &file.body;
                }
                let seen = seen
                    .replace("type=\"hidden\"", "")
                    .replace(" hidden>", "")
                    .replace("aria-hidden", "")
                    // An applicant chooses among the names of all departments.
                    .replace(
                        "<option value=\"hidden-department\">hidden-department</option>",
                        if route.contains("/requests/") { "" } else { "hidden" },
                    )
                    .replace(&own, "");
                let is_outside_centres =
                    route.contains("operator") || route.contains("/centres") || route == "/";
                assert!(
                    !seen.contains("CLIENT-SECRET") && (is_outside_centres || !seen.contains(other_mark)),
                    "{context}"
                );
                let is_told_every_account = (role == "scheduler" && route.ends_with("/sync"))
                    || (route.contains("/ondemand/") && (role == "scheduler" || role.starts_with("login")));
                if *person != "admin" && !(role == "operator" && is_outside_centres) && !is_told_every_account
                {
                    assert!(own == hidden && own != absent || !seen.contains("hidden"), "{context}: {seen}");
                    assert!(*person != "student" || !seen.contains("classmate"), "{context}: {seen}");
                    if hidden != absent {
                        let replies =
                            [knock(browser, method, &hidden).await, knock(browser, method, &absent).await];
                        // Each may repeat what it was asked for.
                        let [hidden, absent] =
                            [(&replies[0], &hidden), (&replies[1], &absent)].map(|(reply, address)| {
                                let asked = address.split('/').filter(|part| !route.contains(part));
                                (
                                    reply.status,
                                    asked.fold(
                                        reply.body.replace(&address.replace('/', "%2F"), ""),
                                        |body, part| body.replace(&format!("\\\"{part}\\\""), ""),
                                    ),
                                )
                            });
                        assert_eq!(hidden, absent, "{context}");
                        assert!(is_turned_away(&replies[0]), "{context}");
                    }
                }
            }
            admitted.reverse();
            lines.extend(
                (exists && (!admitted.is_empty() || method == "GET"))
                    .then(|| format!("{method} {route}: {}", admitted.join(" "))),
            );
        }
    }
    assert_eq!(centre_file::export(&site.read().await).await.unwrap(), before);
    lines.sort_by_key(|line| line.split(' ').nth(1).map(str::to_owned));
    lines
}

async fn walk_both_centres(is_api: bool) -> String {
    let site = Site::empty("2025-04-11").await;
    let (north, south) =
        (centre(&site, "north", "MARK-NORTH").await, centre(&site, "south", "MARK-SOUTH").await);
    let (in_north, in_south) =
        tokio::join!(walk(&north, &south, "MARK-SOUTH", is_api), walk(&south, &north, "MARK-NORTH", is_api));
    assert_eq!(in_north, in_south);
    in_north.join("\n")
}

#[tokio::test]
async fn pages() {
    insta::assert_snapshot!(walk_both_centres(false).await);
}

#[tokio::test]
async fn calls() {
    insta::assert_snapshot!(walk_both_centres(true).await);
}

#[tokio::test]
async fn the_openapi_document_has_every_call_and_the_keys_of_every_listing() {
    let site = centre(&Site::empty("2025-04-11").await, "north", "MARK").await;
    let mut admin = site.agent_of("admin").await;
    let document = admin.get("/api/v1/openapi.json").await.json();
    let mut documented: BTreeSet<String> = document["paths"].as_object().unwrap().keys().cloned().collect();
    documented.insert("/api/v1/openapi.json".into());
    assert_eq!(documented, routes(&site).into_iter().filter(|route| route.starts_with("/api/v1")).collect());

    let (portal, own) = (site.portal(), people::find(&site.read().await, "admin").await.unwrap());
    let read = site.bank.read(&Caller::new(site.slug, Who::Person(own.id))).await.unwrap();
    for listing in bursar_app::listings::all() {
        let name = [("/departments/", "physics"), ("/committees/", "panel")]
            .into_iter()
            .find(|(start, _)| listing.path.starts_with(start));
        let name = name.map_or(if listing.path == "/committees" { "" } else { "class" }, |(_, name)| name);
        let path = [
            ("name", name),
            ("request", "1"),
            ("invoice", "1"),
            ("key", "free"),
            ("import", "1"),
            ("cluster", "main"),
            ("filesystem", "work"),
            ("account", "class"),
            ("username", "pi"),
            ("quarter", "2025-Q2"),
        ];
        let form =
            bursar_app::ui::form::Form::of(path.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let table = listing.report(&portal, &read, &form, &Default::default()).await.unwrap().table();
        // The journal's columns are the centre's own.
        if listing.path == "/journal" {
            continue;
        }
        let keys: Vec<String> = table
            .flattened()
            .0
            .into_iter()
            .map(|column| column.key)
            .filter(|key| !key.starts_with("2025-") && !key.contains(':'))
            .collect();
        // A listing with several kinds of row gives the first unless it is asked for another.
        let row = listing.row_type().variants.first().copied().unwrap_or(listing.row_type());
        let fields = row
            .fields
            .iter()
            .filter(|field| !field.value.is_omittable || keys.iter().any(|key| key == field.key));
        assert_eq!(keys, Vec::from_iter(fields.map(|field| field.key)));
    }
}
