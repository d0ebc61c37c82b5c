//! Moving over from Open XDMoD.

use serde_json::json;

use crate::commands::Shell;
use crate::site::Site;

const JOBS: &str = "\
7|7|main|batch|normal|smith|smith|100|jsmith|1001|2025-04-01T01:00:00|2025-04-01T01:00:00|2025-04-01T02:00:00|2025-04-01T03:00:00|0-01:00:00|0:0|COMPLETED|1|4|4|4Gn|cpu=4|cpu=4,gres/gpu=2,mem=4G,node=1|\\N|n1|a\\|b\\\nc\\\\
8_3|11|main|batch|\\N|physics|users|100|bo|1002|2025-04-02T01:00:00|\\N|2025-04-02T02:00:00|2025-04-03T04:00:00|1-02:00:00|0:0|TIMEOUT|1|2|2|4Gn|cpu=2|cpu=2,mem=4G,node=1|1-02:00:00|n[1-2]|run
";
const HIERARCHY: &str = "\"physics\",\"Physics\",\"cas\"\r\n\r\n\"cas\",\"Arts and Sciences\",\"\"\r\n";
const GROUPS: &str = "smith,physics\nphysics,physics\noptics,physics\nquiet,cas\n";
const NAMES: &str = "jsmith,Jo,Sample\nsmith,,Sample Lab\nada,Other,Name\n";

#[tokio::test]
async fn its_jobs_hierarchy_groups_and_names_come_over_once() {
    let shell = Shell::with_centre().await;
    [("jobs.txt", JOBS), ("h.csv", HIERARCHY), ("g.csv", GROUPS), ("n.csv", NAMES)]
        .iter()
        .for_each(|(name, text)| shell.save(name, text));
    shell.out("import --cluster main jobs.txt");
    // The first job started in March in New York.
    let usage = shell.out("usage --by month --format csv");
    assert!(
        usage.contains("2025-03,1,14400,7200,4.00") && usage.contains("2025-04,1,187200,0,52.00"),
        "{usage}"
    );

    let command = "adopt --xdmod-hierarchy h.csv --xdmod-groups g.csv --xdmod-names n.csv";
    let (before, preview) = (shell.out("export"), shell.out(&format!("{command} --dry-run")));
    assert_eq!(shell.out("export"), before);
    assert_eq!(shell.out(command), preview);
    for text in
        ["so the department is called physics-dept", "Bursar keeps \"Ada Sample\"", "The jobs of quiet"]
    {
        assert!(preview.contains(text), "no {text} in {preview}");
    }
    assert!(shell.run(command, "").err.contains("There is nothing to change"));
    let site = Site::on(shell.0, "example", "2030-01-01").await;
    let mut root = site.agent_of("root").await;
    assert_eq!(root.rows("stats?by=college&measure=core_hours", "group value").await, ["cas 56.0"]);
    assert_eq!(root.rows("projects/smith/members", "username full_name").await, ["jsmith Jo Sample"]);
    assert!(
        root.rows("projects", "name title department")
            .await
            .contains(&"smith Sample Lab physics-dept".into())
    );
    assert_eq!(root.rows("jobs?user=jsmith", "name").await, [r"a|b c\\"]);
}

#[tokio::test]
async fn a_broken_file_names_its_line_and_changes_nothing() {
    let site = Site::new("2026-03-10T12:00").await;
    let mut root = site.agent_of("root").await;
    for (files, cause) in [
        (json!({"hierarchy": "a,A,b\nb,B,a"}), "line 2: the department b would be inside itself"),
        (
            json!({"hierarchy": "a,A,\n\nb,B,c"}),
            "line 3: neither the hierarchy nor Bursar has a department \"c\"",
        ),
        (json!({"hierarchy": "a,A,", "groups": "g,a\ng,b"}), "line 2: line 1 says something else of g"),
        (json!({"hierarchy": "a,A,", "groups": HIERARCHY}), "line 1: each line must have a group"),
        (json!({"names": "jo;Jo;Sample"}), "with commas between them"),
        (json!({}), "at least one"),
    ] {
        let refusal = root.refusal("POST adoption/xdmod", files).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(root.rows("departments", "name").await, [""; 0]);
}
