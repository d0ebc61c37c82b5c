//! Running Slurm's commands. No shell is involved.

use std::ffi::OsStr;
use std::process::{Output, Stdio};
use std::time::Duration;

use bursar_bank::store::secrets;
use bursar_bank::{Error, Result};
use tokio::io::AsyncWriteExt;

const TIMEOUT: Duration = Duration::from_secs(300);

/// Runs one of Slurm's commands, which is told to print times as seconds since 1970.
pub async fn run<Argument: AsRef<OsStr>>(
    program: &str,
    arguments: impl IntoIterator<Item = Argument>,
) -> Result<String> {
    let output = feed(program, arguments, String::new()).await?;
    let [out, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if output.status.success() {
        return Ok(out.into_owned());
    }
    Err(Error::internal(format!(
        "{program} failed: {}",
        format!("{errors} {out}").split_whitespace().take(60).collect::<Vec<_>>().join(" ")
    )))
}

/// Runs `sacctmgr` with a command on each line, and returns its errors. A line runs even if those before it
/// failed. Several `sacctmgr` at once can crash slurmdbd.
pub async fn sacctmgr(lines: String) -> Result<String> {
    Ok(String::from_utf8_lossy(&feed("sacctmgr", ["--immediate", "--quiet"], lines + "exit\n").await?.stderr)
        .into_owned())
}

/// Runs `scontrol` with a command on each line. Its errors are ignored, because a job may have started
/// meanwhile.
pub async fn scontrol(lines: String) -> Result<()> {
    feed("scontrol", ["--quiet"], lines + "exit\n").await.map(drop)
}

/// Says whether Slurm would read this text as a name and nothing more.
pub fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.@-".contains(c))
}

async fn feed<Argument: AsRef<OsStr>>(
    program: &str,
    arguments: impl IntoIterator<Item = Argument>,
    input: String,
) -> Result<Output> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env("SLURM_TIME_FORMAT", "%s").kill_on_drop(true);
    let run = async {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipe = child.stdin.take();
        let write = async move { pipe?.write_all(input.as_bytes()).await.ok() };
        tokio::join!(write, child.wait_with_output()).1
    };
    let output = tokio::time::timeout(TIMEOUT, run)
        .await
        .map_err(|_| Error::internal(format!("{program} did not finish")))?;
    output.map_err(|cause| Error::internal(format!("{program} cannot be run: {cause}")))
}

/// Makes a delimiter that nobody can guess. Slurm escapes nothing, so a job's name could otherwise pose as
/// further columns or rows.
pub fn delimiter() -> Result<String> {
    Ok(format!("~{}~", &secrets::random_secret()?[..16]))
}

/// The value of each setting in `scontrol show config`.
pub struct Settings(String);

impl Settings {
    pub async fn read() -> Result<Self> {
        run("scontrol", ["show", "config"]).await.map(Self)
    }

    pub fn get(&self, name: &str) -> &str {
        self.0
            .lines()
            .filter_map(|line| line.split_once('='))
            .find(|(own, _)| own.trim() == name)
            .map_or("", |(_, value)| value.trim())
    }

    /// Lists the settings that would keep Slurm from obeying Bursar.
    pub fn faults(&self, orders_jobs: bool) -> Vec<&'static str> {
        let weight = |name: &str| self.get(&format!("PriorityWeight{name}")).parse::<i64>().unwrap_or(0);
        let enforces = |what: &str| self.get("AccountingStorageEnforce").split(',').any(|own| own == what);
        let needs = [
            (
                ["limits", "qos", "safe"].into_iter().all(enforces),
                "AccountingStorageEnforce needs associations,limits,qos,safe",
            ),
            (self.get("JobSubmitPlugins").contains("lua"), "JobSubmitPlugins needs lua"),
            (
                self.get("PriorityType") == "priority/multifactor",
                "PriorityType needs priority/multifactor, without which limits count no usage",
            ),
            (
                weight("QOS") > if orders_jobs { 50_000_000 } else { 0 },
                "PriorityWeightQOS needs 100000000, or high-priority jobs do not start first",
            ),
            (
                !orders_jobs
                    || ["Age", "Assoc", "FairShare", "JobSize", "Partition"]
                        .into_iter()
                        .all(|name| weight(name) == 0),
                "each PriorityWeight but that of the QOS needs 0, or jobs do not start in the order that Bursar shows",
            ),
        ];
        needs.into_iter().filter(|(is_met, _)| !is_met).map(|(_, fault)| fault).collect()
    }
}
