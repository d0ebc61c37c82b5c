//! What the agent, the prolog and the submit hook share, and what outlives a restart: a few small files.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use bursar_bank::Result;
use bursar_domain::Instant;

use crate::commands::in_file;

/// This file exists while the cluster refuses jobs when Bursar is unreachable. `bursar.lua` looks for it
/// too.
pub const REFUSES: &str = "refuse-when-unreachable";
/// This file exists from when Bursar sets limits in Slurm until they are lifted.
pub const HAS_LIMITS: &str = "has-limits";
/// This file exists while the cluster's mode is to enforce.
pub const ENFORCES: &str = "enforces";
/// This file exists from when Bursar sets limits on GPU-minutes until they are lifted.
pub const HAS_GPU_LIMITS: &str = "has-gpu-limits";
/// This file exists while Slurm's own limits may give a job its time limit.
pub const HAS_TIME_LIMITS: &str = "has-time-limits";
/// This file is touched whenever the prolog runs.
pub const PROLOG_RAN: &str = "prolog-ran";
/// This file is touched when a prolog has waited long for Bursar.
pub const PROLOG_WAITED: &str = "prolog-waited";
/// This file says why the last prolog could not read its job.
pub const PROLOG_ERROR: &str = "prolog-error";
const ENVIRONMENT: &str = "environment";
const ACCOUNTS: &str = "accounts";
const SETTLED: &str = "settled";
const TURNED_BACK: &str = "turned-back";
pub const SIZES: &str = "sizes";

#[derive(Clone)]
pub struct State(PathBuf);

impl State {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.to_owned())
    }

    pub fn create(&self) -> Result<()> {
        [TURNED_BACK, SIZES]
            .into_iter()
            .try_for_each(|folder| fs::create_dir_all(self.0.join(folder)))
            .map_err(|cause| in_file(&self.0, cause))
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.0.join(name)).ok()
    }

    /// Replaces a file atomically, so a reader sees either the old content or the new.
    pub fn write(&self, name: &str, content: &str) -> Result<()> {
        let (path, draft) = (
            self.0.join(name),
            self.0.join(format!("draft-{}-{}", std::process::id(), name.replace('/', "-"))),
        );
        if self.read(name).as_deref() == Some(content) {
            return Ok(());
        }
        let write = || {
            fs::write(&draft, content)?;
            fs::File::open(&draft)?.sync_all()?;
            fs::rename(&draft, &path)
        };
        write().map_err(|cause| in_file(&path, cause))
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.join(flag).exists()
    }

    pub fn set(&self, flag: &str, is_on: bool) -> Result<()> {
        match (is_on, self.has(flag)) {
            (true, false) => self.write(flag, ""),
            (false, true) => fs::remove_file(self.0.join(flag)).map_err(|cause| in_file(&self.0, cause)),
            _ => Ok(()),
        }
    }

    pub fn touch(&self, name: &str) -> Result<()> {
        fs::File::create(self.0.join(name)).map(drop).map_err(|cause| in_file(&self.0, cause))
    }

    pub fn touched_at(&self, name: &str) -> Option<Instant> {
        let modified = fs::metadata(self.0.join(name)).ok()?.modified().ok()?;
        Instant::from_unix(jiff::Timestamp::try_from(modified).ok()?.as_second()).ok()
    }

    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let files = fs::read_dir(self.0.join(folder)).into_iter().flatten().flatten();
        files.filter_map(|file| file.file_name().into_string().ok()).collect()
    }

    /// Notes where this process finds Slurm, because the controller gives the prolog no environment.
    pub fn note_environment(&self) -> Result<()> {
        let variables =
            super::slurm::LOCATION.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?)));
        self.write(ENVIRONMENT, &serde_json::json!(Vec::from_iter(variables)).to_string())
    }

    pub fn environment(&self) -> Vec<(String, String)> {
        self.read(ENVIRONMENT).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    pub fn note_accounts(&self, names: impl Iterator<Item = String>) -> Result<()> {
        self.write(ACCOUNTS, &names.map(|name| name.to_lowercase() + "\n").collect::<String>())
    }

    /// Until Bursar has first been heard from, no account is known to be its own.
    pub fn manages(&self, account: &str) -> bool {
        let key = account.to_lowercase();
        self.read(ACCOUNTS).is_some_and(|names| names.lines().any(|name| name == key))
    }

    pub fn managed_accounts(&self) -> HashSet<String> {
        self.read(ACCOUNTS).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// Returns when the agent first ran, and the time before which all jobs that ended have been settled.
    pub fn settled(&self) -> Option<[Instant; 2]> {
        serde_json::from_str(&self.read(SETTLED)?).ok()
    }

    pub fn note_settled(&self, times: [Instant; 2]) -> Result<()> {
        self.write(SETTLED, &serde_json::json!(times).to_string())
    }

    pub fn note_turned_back(&self, job: u64, at: Instant) -> Result<()> {
        self.write(&format!("{TURNED_BACK}/{job}-{}", at.unix()), "")
    }

    /// Returns the number of each job that was turned back, and when. Jobs from before `since` are forgotten.
    pub fn turned_back(&self, since: Instant) -> Vec<(u64, i64)> {
        let read = |file: fs::DirEntry| {
            let name = file.file_name().into_string().ok()?;
            let (job, at) = name.split_once('-')?;
            let (job, at) = (job.parse().ok()?, at.parse().ok()?);
            (at >= since.unix() || fs::remove_file(file.path()).is_err()).then_some((job, at))
        };
        fs::read_dir(self.0.join(TURNED_BACK)).into_iter().flatten().flatten().filter_map(read).collect()
    }
}
