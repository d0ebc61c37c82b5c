//! Running Slurm's commands. No shell is involved.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::process::{Output, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use bursar_bank::store::secrets;
use bursar_bank::{Error, Result};
use tokio::io::AsyncWriteExt;

const TIMEOUT: Duration = Duration::from_secs(300);

/// These variables say where Slurm's commands and settings are.
pub const LOCATION: [&str; 4] = ["PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER"];

static ENVIRONMENT: OnceLock<Vec<(String, String)>> = OnceLock::new();

/// Sets variables for all of Slurm's commands, in a process that was not given them.
pub fn use_environment(variables: Vec<(String, String)>) {
    ENVIRONMENT.get_or_init(|| variables);
}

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

/// Runs `scontrol` with a command for one job on each line.
pub async fn scontrol(lines: String) -> Result<Refusals> {
    Ok(Refusals::of(&feed("scontrol", [""; 0], lines + "exit\n").await?))
}

/// Gives the same settings to many jobs.
pub async fn update_jobs(ids: &[&str], settings: &[String]) -> Result<Refusals> {
    let arguments = ["update".to_owned(), format!("JobId={}", ids.join(","))];
    Ok(Refusals::of(&feed("scontrol", arguments.iter().chain(settings), String::new()).await?))
}

pub async fn release_jobs(ids: &[&str]) -> Result<Refusals> {
    Ok(Refusals::of(&feed("scontrol", ["release", &ids.join(",")], String::new()).await?))
}

/// What `scontrol` would not do. It goes on to the next job after each.
pub struct Refusals {
    /// Each is keyed by its job's id.
    causes: HashMap<String, String>,
    /// This error names no job, so it may concern them all.
    general: Option<String>,
}

impl Refusals {
    fn of(output: &Output) -> Self {
        let (mut causes, mut general) = (HashMap::new(), None);
        for line in String::from_utf8_lossy(&output.stderr).lines().filter(|line| !line.trim().is_empty()) {
            let of_tasks =
                || line.split_once(": ").filter(|(id, _)| id.starts_with(|c: char| c.is_ascii_digit()));
            match line.rsplit_once(" for job ").map(|(cause, id)| (id, cause)).or_else(of_tasks) {
                Some((id, cause)) => drop(causes.insert(id.to_owned(), cause.to_owned())),
                None => general = Some(line.to_owned()).filter(|_| !output.status.success()),
            }
        }
        Self { general: general.filter(|_| causes.is_empty()), causes }
    }

    pub fn has(&self, id: &str) -> bool {
        self.general.is_some() || self.causes.contains_key(id)
    }

    /// A job may have started or ended since the queue was read, which is no failure.
    pub fn outcome(&self) -> Result<()> {
        let is_gone = |cause: &&String| {
            ["already finished", "Invalid job id", "no longer pending", "No error"]
                .iter()
                .any(|sign| cause.contains(sign))
        };
        match self.causes.values().filter(|cause| !is_gone(cause)).chain(&self.general).min() {
            Some(cause) => Err(Error::internal(format!(
                "scontrol cannot change some jobs, and will be asked again: {cause}"
            ))),
            None => Ok(()),
        }
    }
}

pub async fn feed<Argument: AsRef<OsStr>>(
    program: &str,
    arguments: impl IntoIterator<Item = Argument>,
    input: String,
) -> Result<Output> {
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).env("SLURM_TIME_FORMAT", "%s").kill_on_drop(true);
    command.envs(ENVIRONMENT.get().into_iter().flatten().cloned());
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

/// Finds a value in a line of `Key=value` pairs, as `scontrol --oneliner` prints them.
pub fn value_in<'a>(line: &'a str, key: &str) -> &'a str {
    line.split(' ').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('=')).unwrap_or_default()
}
