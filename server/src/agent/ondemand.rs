//! Keeps the two files current that Open OnDemand's dashboard reads.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use bursar_bank::Result;
use serde_json::value::RawValue;

use super::config::Config;
use crate::commands::in_file;
use crate::remote::{self, Remote};

/// The files are fetched once in this many of the agent's intervals.
const ROUNDS: u64 = 4;
const TIMEOUT: Duration = Duration::from_secs(120);

/// This ends only if the settings are wrong. While Bursar is away, the files stay as they were.
pub async fn keep_current(config: &Config) -> Result<()> {
    let (Some(folder), Some(remote)) = (&config.ondemand_folder, config.login()?.or(config.scheduler()?))
    else {
        return std::future::pending().await;
    };
    let mut last_complaint = None;
    loop {
        let complaint = fetch(&remote, folder, "balances")
            .await
            .and(fetch(&remote, folder, "quotas").await)
            .err()
            .map(|cause| cause.to_string());
        if let Some(cause) = complaint.as_ref().filter(|_| complaint != last_complaint) {
            tracing::warn!("the files for Open OnDemand are not current: {cause}");
        }
        last_complaint = complaint;
        tokio::time::sleep(Duration::from_secs(config.interval_seconds.get().saturating_mul(ROUNDS))).await;
    }
}

async fn fetch(remote: &Remote, folder: &Path, name: &str) -> Result<()> {
    let content: Box<RawValue> = remote::answer(remote.get(&format!("ondemand/{name}"), TIMEOUT)).await?;
    let (path, draft) =
        (folder.join(format!("{name}.json")), folder.join(format!(".{name}-{}", std::process::id())));
    // The dashboard runs as each user, and must never read half a file.
    let replace = || {
        fs::write(&draft, content.get())?;
        fs::set_permissions(&draft, Permissions::from_mode(0o644))?;
        fs::rename(&draft, &path)
    };
    replace().map_err(|cause| in_file(&path, cause))
}
