//! An exported centre file has what people have set, and applies.

use serde_json::json;

use crate::alerts::hasty;
use crate::commands::Shell;
use crate::site::{HEADER, Scratch, Site, job};

async fn export(site: &Site) -> String {
    site.client_of("root").await.get("/api/v1/export").await.body
}

#[tokio::test]
async fn plans_bursts_mail_choices_and_views_move_with_the_file() {
    let site = hasty().await;
    let mut ada = site.agent_of("ada").await;
    for (call, body) in [
        ("PATCH projects/optics/plan", json!({"months": ["2020-04 1", "2025-04 400.5", "2025-05 0"]})),
        ("PUT projects/optics/planned-burst", json!({"through": "2025-05-20"})),
        ("PATCH me/preferences", json!({"alerts": "weekly", "quarterly_summary": true, "named": false})),
        ("PUT me/views", json!({"view": "By \"queue\"", "query": "by=queue&user=bo", "mailed": "monthly"})),
    ] {
        ada.must(call, body).await;
    }
    let file = export(&site).await;
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);
    let copy = Site::empty("2025-05-02").await;
    copy.apply_file(&file).await.unwrap();
    assert_eq!(copy.apply_file(&file).await.unwrap(), [""; 0]);
    let mut copied = copy.client_of("ada").await;
    for listing in ["projects/optics/plan", "me/preferences", "me/views"] {
        let address = format!("/api/v1/{listing}");
        assert_eq!(copied.get(&address).await.json(), ada.get(&address).await.json(), "{listing}");
    }
    assert!(export(&copy).await.contains("burst_through = \"2025-05-20\""));
    Site::empty("2026-01-01").await.apply_file(&file).await.unwrap();
}

#[tokio::test]
async fn accounts_that_were_adopted_as_a_pair_are_exported_and_what_is_left_out_is_named() {
    let (shell, elsewhere) = (Shell::with_centre().await, Shell(Scratch::new().await));
    let account = |name| {
        format!(
            "Parent - 'root'\nAccount - '{name}':GrpTRESMins=cpu=60000\nParent - '{name}'\nUser - 'mia':DefaultAccount='lab'\n"
        )
    };
    shell.save("dump", &format!("Cluster - 'main'\n{}{}", account("lab"), account("lab-hi")));
    shell.out("adopt --dump dump --pi ada --from 2025-01-01 --through 2099-12-31");
    assert_eq!(
        shell
            .run("import --cluster main -", &format!("{HEADER}\n{}", job(1, "bo", "optics", "2025-04-10", 1)))
            .code,
        0
    );
    let exported = shell.run("export", "");
    assert_eq!(exported.err, "note: the file leaves out 1 job; bursar backup keeps everything\n");
    elsewhere.save("centre.toml", &exported.out);
    elsewhere.out("apply centre.toml");
    assert_eq!(elsewhere.out("export"), exported.out);
    let balance = "balance --account lab-hi --format csv";
    assert!(shell.out(balance).contains("lab-hi,SU,1000.00"));
    assert_eq!(elsewhere.out(balance), shell.out(balance));
}

#[tokio::test]
async fn a_movement_whose_reason_is_reworded_is_not_made_twice() {
    let site = hasty().await;
    let deposit = json!({"amount": 5, "reason": "a slip"});
    site.agent_of("root").await.must("POST accounts/optics/deposits", deposit).await;
    assert_eq!(site.apply_file(export(&site).await.replace("a slip", "a gift")).await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn a_currency_that_has_lost_its_rate_card_is_exported() {
    let site = Site::new("2025-04-11").await;
    let grant = crate::site::grant("g", "optics", 10, "2025-01-01", "2025-12-31");
    site.apply(&format!("[[clusters]]\nname = 'oops'\n[[rates]]\ncluster = 'oops'\ncurrency = 'GPUh'\ngpu_hour = 1\n{grant}currency = 'GPUh'")).await;
    site.agent_of("root").await.must("DELETE clusters/oops", json!({})).await;
    let copy = Site::empty("2025-04-11").await;
    copy.apply_file(export(&site).await).await.unwrap();
    assert_eq!(copy.balance("optics").await, ["GPUh,10,0,10,0,10"]);
}

#[tokio::test]
async fn all_that_is_set_about_gpus_moves_with_the_file() {
    let site = crate::several_currencies::centre().await;
    site.apply(
        "[[clusters]]\nname = 'main'\ngpus = { a100 = 4, '1g.10gb' = 7 }\n\
         capacity = [{ from = 2025-02-01, gpus = { h100 = 2 } }, { from = 2025-03-01, cores = 64 }]\n\
         queues = [{ name = 'big', gpu_type = 'h100', former_gpu_types = [{ name = 'a100', through = 2025-01-31 }] }]\n\
         [[rates]]\ncluster = 'main'\ncore_hour = 1\ngpu_types = { h100 = 40, '1g.10gb' = 2.5 }\ncombine = 'max'\n\
         [[projects]]\nname = 'bought'\npi = 'ada'\npaid = { gpus = { h100 = 2 }, from = 2025-01-01 }",
    )
    .await;
    let (file, copy) = (export(&site).await, Site::empty("2025-04-11").await);
    assert_eq!(site.apply_file(&file).await.unwrap(), [""; 0]);
    copy.apply_file(&file).await.unwrap();
    assert_eq!(export(&copy).await, file);
    assert_eq!(copy.available(None).await, site.available(None).await);
    for key in ["former_gpu_types", "1g.10gb", "combine", "hourly_su", "other_pools"] {
        assert!(file.contains(key), "{key}: {file}");
    }
}
