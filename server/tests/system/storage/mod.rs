//! Storage. Optics has 10 TB on `work`, where each TB beyond the first costs 8 USD a month.

mod alerts;
mod bills;
mod names;
mod quotas;
mod snapshots;

use crate::browser::{Browser, Reply};
use crate::site::Site;

const WORK: &str = "
    [[filesystems]]\nname = 'work'\ntype = 'gpfs'\nbilling = 'use'\nfree_tb = 1\ntb_month = 8\ncurrency = 'USD'
    [[storage]]\nkey = 'optics-work'\nproject = 'optics'\nfilesystem = 'work'\nquota = '10 TB'\nfrom = 2025-01-01\n";

async fn centre() -> (Site, Browser) {
    let (site, admin) = crate::pay_as_you_go::centre().await;
    site.apply(&format!("projects = [{{ name = 'secret', created = 2025-01-01 }}]{WORK}")).await;
    (site, admin)
}

/// Moves the clock, and returns the admin with a token that has not expired.
async fn at(site: &Site, now: &str) -> Browser {
    site.set_clock(now);
    site.agent_of("root").await
}

pub async fn send(client: &mut Browser, path: &str, report: &str) -> Reply {
    client.send("POST", &format!("/api/v1/filesystems/{path}"), "text/plain", report.into()).await
}

/// Loads rows like `optics,2025-02-01,3.5`, whose use is in TB.
async fn load(client: &mut Browser, rows: &[&str]) -> Reply {
    let reply =
        send(client, "work/snapshots", &format!("directory,time,used_tb\n{}\n", rows.join("\n"))).await;
    reply.assert_says(200, &[]);
    reply
}

async fn billed(admin: &mut Browser, month: &str) -> Vec<String> {
    admin.rows(&format!("charges?month={month}"), "project fund_code item amount").await
}

/// Each row is a project, its use and its quota, in GB.
async fn held(client: &mut Browser, query: &str) -> Vec<String> {
    let rows = client.rows(&format!("storage?{query}"), "project used_bytes quota_bytes").await;
    rows.iter().map(|row| format!("{row} ").replace("000000000 ", " ").trim().to_owned()).collect()
}
