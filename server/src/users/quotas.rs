//! `myquota`.

use bursar_bank::books::storage::Holding;
use bursar_bank::directory::filesystems::Filesystem;
use bursar_bank::reports::storage::{self, StorageState};
use bursar_bank::{Read, Result};
use bursar_domain::grouped;

use super::chosen_accounts;
use super::layout::{Style, columns};

pub async fn myquota(read: &Read, me: Option<&str>, project: Option<String>) -> Result<String> {
    let accounts = chosen_accounts(read, me, project, None).await?;
    let holdings = storage::of_accounts(read, accounts.iter().map(|account| account.id).collect()).await?;
    if holdings.is_empty() {
        return Ok("Bursar knows of no storage for these projects.\n".into());
    }
    let row = |(on, own): (Filesystem, Holding)| {
        let used = own.used();
        let cells = [
            own.project.as_ref().map(|(_, name)| name.clone()),
            Some(on.name),
            used.map(|used| used.bytes.readable()),
            own.quota.map(|quota| quota.bytes.readable()),
            own.quota.and(own.fullness()).map(|share| format!("{}%", share.percent(0))),
            used.and_then(|used| used.files).map(grouped),
            own.quota.and_then(|quota| quota.files).map(grouped),
            used.map(|used| read.calendar().local(used.at).strftime("%Y-%m-%d %H:%M").to_string()),
            Some(StorageState::of(&own).label().into()),
        ];
        cells.map(|cell| cell.unwrap_or("-".into())).into()
    };
    let headings =
        ["Project", "File system", "Used", "Quota", "Full", "Files", "Most files", "Measured", "State"];
    Ok(columns(&headings, holdings.into_iter().map(row).collect(), Style::default()))
}
