//! One sheet for many projects.

use serde_json::json;

use crate::browser::Browser;
use crate::pay_as_you_go::{centre, charges};
use crate::site::job;

const SHEET: &str =
    "Project,PI,PI email,Department,Fund code,Share,Monthly limit,Allocation,First day,Last day
tides,dee,dee@example.edu,biology,NSF-1,75%,\"1,250.50\",50k,2025-04-01,2026-03-31
tides,,,,DOE-2,25%,,,,
secret,ada,,physics,NIH-3,,,,,";

async fn preview(admin: &mut Browser, sheet: &str) -> String {
    let reply = admin.call("project-sheets?dry_run=true", &json!({"sheet": sheet})).await.json();
    reply["detail"].as_str().map_or(reply["changes"].to_string(), Into::into)
}

#[tokio::test]
async fn a_sheet_sets_everything_as_previewed_and_changes_nothing_the_second_time() {
    let (site, mut admin) = centre().await;
    site.import(&[job(1, "bo", "tides", "2025-03-05", 1400)]).await;
    let body = json!({"sheet": SHEET, "from": "2025-03-01"});
    let previewed = admin.call("project-sheets?dry_run=true", &body).await.json()["changes"].clone();
    assert_eq!(json!(admin.must("POST project-sheets", body.clone()).await), previewed);
    assert_eq!(admin.must("POST project-sheets", body).await, [""; 0]);

    assert_eq!(
        admin.rows("projects", "name pi department").await,
        ["optics ada physics", "secret ada physics", "tides dee biology"]
    );
    assert_eq!(admin.rows("projects/tides/billing", "monthly_limit").await, ["1250.5"]);
    assert_eq!(
        charges(&mut admin, "2025-03").await,
        ["tides DOE-2 100 0.01 1.0", "tides NSF-1 300 0.01 3.0"]
    );
    admin.must("POST project-sheets", json!({"sheet": SHEET.replace("50k", "40k")})).await;
    assert_eq!(site.balance("tides").await, ["SU,41000,0,41000,0,41000"]);
    site.assert_verifies().await;
}

#[tokio::test]
async fn sheets_as_people_save_them_give_the_same_changes() {
    let (_site, mut admin) = centre().await;
    let clean =
        preview(&mut admin, "Project,Fund codes,Monthly limit\nsecret,A-1 62.5%; B-2 37.5%,1250.5").await;
    assert!(clean.contains("A-1 62.5%") && clean.contains("1,250.50"), "{clean}");
    for sheet in [
        "\u{feff}Groups 2025\r\n\r\nAccount\tChart \
            string\t%\tLimit\r\nSECRET\tA-1\t62.5\t$1,250.50\r\nSecret\tB-2\t37.5\t\r\n",
        "Group;Code;Share;Monthly limit;Notes\nsecret;A-1;0,625;1.250,50;call \
            them\nsecret;B-2;0,375;1.250,50;\n;;;;\n",
    ] {
        assert_eq!(preview(&mut admin, sheet).await, clean, "{sheet}");
    }
}

#[tokio::test]
async fn one_bad_row_names_its_place_and_changes_nothing() {
    let (_site, mut admin) = centre().await;
    admin.must("PATCH billing", json!({"fund_code_pattern": "[A-Z]+-[0-9]+"})).await;
    let before = admin.get("/api/v1/export").await.body;
    for (good, bad, cause) in [
        ("physics", "fysics", "line 4, under \"Department\": there is no department"),
        ("25%", "15%", "line 2, under \"Fund code\": the shares"),
        ("NIH-3", "nih3", "line 4, under \"Fund code\": \"nih3\" is not a fund code"),
        ("DOE-2", "1.2E+11", "line 3: a spreadsheet has shortened"),
        ("secret,ada", "secrte,", "line 4, under \"Project\": there is no project"),
        ("2026-03-31", "soon", "line 2, under \"Last day\""),
        ("tides,,", "tides,bo,", "line 3: line 2 gives this project another \"PI\""),
    ] {
        let refusal = admin.refusal("POST project-sheets", json!({"sheet": SHEET.replace(good, bad)})).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(admin.get("/api/v1/export").await.body, before);
}

#[tokio::test]
async fn a_line_that_looks_like_a_header_is_not_skipped() {
    let (_site, mut admin) = centre().await;
    let header = "Project,PI,PI email";
    let sheet = format!("{header}\ngroup1,pi1,a@example.edu\n{header}\naccount,netid,b@example.edu");
    admin.must("POST project-sheets", json!({"sheet": sheet})).await;
    assert_eq!(
        admin.rows("projects", "name pi").await,
        ["account netid", "group1 pi1", "optics ada", "secret cy"]
    );
}

#[tokio::test]
async fn a_project_can_have_successive_codes_and_allocations() {
    let (site, mut admin) = centre().await;
    let header = "Project,Fund code,Share,Codes from,Codes through,Allocation,First day,Last day";
    let sheet = format!(
        "{header}\nsecret,A,60,2025-05-01,2025-05-31,10,2025-04-01,2025-06-30\nsecret,B,40,,,20,2025-07-01,2025-09-30\nsecret,C,,2025-06-01,,,,"
    );
    admin.must("POST project-sheets", json!({"sheet": sheet})).await;
    assert_eq!(admin.must("POST project-sheets", json!({"sheet": sheet})).await, [""; 0]);
    assert_eq!(
        admin.rows("fund-codes?account=secret", "fund_code percent from through").await,
        ["A 60 2025-05-01 2025-05-31", "B 40 2025-05-01 2025-05-31", "C 100 2025-06-01 null"]
    );
    assert_eq!(site.available(Some("2025-07-02")).await, ["optics 1000.00", "secret 1020.00"]);

    admin.must("POST accounts/optics/rename", json!({"new_name": "lasers"})).await;
    for (sheet, from, cause) in [
        ("Project,Code,Share,Last day\nsecret,A,60,\nsecret,B,40,2025-10-31", None, "add up to 60%"),
        ("Project,Limit\noptics,5\nlasers,6", None, "line 2 has this project under another of its names"),
        ("Project,Limit\nsecret,€5", None, "line 2, under \"Limit\""),
        ("Project,Department\nlasers,biology", Some("2025-05-01"), "a move cannot be entered ahead"),
    ] {
        let refusal = admin.refusal("POST project-sheets", json!({"sheet": sheet, "from": from})).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn the_preview_counts_the_users_of_an_imported_account() {
    let (site, _) = centre().await;
    site.import(&[1, 2, 3].map(|id| job(id, &format!("u{id}"), "tides", "2025-03-05", 1))).await;
    let (mut admin, sheet) = (site.browser_of("root").await, [("sheet", "Project,PI\ntides,u1")]);
    admin.preview("/example/admin/project-sheet", &sheet).await.assert_reads(&["\"u1\", 2 other members"]);
}
