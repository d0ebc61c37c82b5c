//! The agent's settings.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use bursar_bank::Result;
use serde::Deserialize;

use crate::commands::in_file;
use crate::remote::Remote;

pub const DEFAULT_SOCKET: &str = "/run/bursar/agent.sock";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    url: String,
    token_file: Option<PathBuf>,
    login_token_file: Option<PathBuf>,
    pub socket: PathBuf,
    pub state_folder: PathBuf,
    pub interval_seconds: NonZeroU64,
    pub ondemand_folder: Option<PathBuf>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            url: String::new(),
            token_file: None,
            login_token_file: None,
            socket: DEFAULT_SOCKET.into(),
            state_folder: "/var/lib/bursar-agent".into(),
            interval_seconds: NonZeroU64::MIN.saturating_add(14),
            ondemand_folder: None,
        }
    }
}

fn text_of(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|cause| in_file(path, cause))
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let config: Self = toml::from_str(&text_of(path)?).map_err(|cause| in_file(path, cause.message()))?;
        match (&config.token_file, &config.login_token_file) {
            (None, None) => Err(in_file(path, "give token_file, login_token_file or both")),
            _ => Ok(config),
        }
    }

    pub fn scheduler(&self) -> Result<Option<Remote>> {
        self.remote(self.token_file.as_deref())
    }

    pub fn login(&self) -> Result<Option<Remote>> {
        self.remote(self.login_token_file.as_deref())
    }

    fn remote(&self, token_file: Option<&Path>) -> Result<Option<Remote>> {
        token_file.map(|path| Remote::at(&self.url, &text_of(path)?)).transpose()
    }
}
