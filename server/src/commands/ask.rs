//! Where a user's command gets its answer: the database if one is named, or else the server, by a token or through the agent.

use std::path::PathBuf;
use std::time::Duration;

use bursar_bank::{Error, Result};

use super::print;
use crate::agent::DEFAULT_SOCKET;
use crate::http::api::commands::CommandLine;
use crate::remote::{self, Remote};
use crate::settings::Settings;
use crate::terminal;
use crate::users::{self, Printed, UserCommand};

const TIMEOUT: Duration = Duration::from_secs(120);

/// Answers a user's command. `arguments` are those that it was parsed from, which a server parses again.
pub async fn ask(settings: &Settings, command: UserCommand, arguments: Vec<String>) -> Result<()> {
    let Printed { output, remark } = match settings.names_a_database() {
        true => {
            let bank = settings.open_bank().await?;
            let outcome = async {
                users::run(
                    &bank.read(&settings.operator(&bank).await?).await?,
                    login_name().as_deref(),
                    command,
                    None,
                )
                .await
            }
            .await;
            bank.close().await.and(outcome)?
        }
        false => remote::answer(server()?.post("commands", &CommandLine { arguments }, TIMEOUT)).await?,
    };
    remark.inspect(|remark| terminal::remark(remark));
    print(&output)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// Returns the Unix user's name. It only says whose accounts are meant, because whoever holds the database
/// may see everything.
fn login_name() -> Option<String> {
    variable("USER").or_else(|| crate::agent::username_of(nix::unistd::getuid().as_raw()))
}

fn server() -> Result<Remote> {
    let socket = PathBuf::from(variable("BURSAR_SOCKET").unwrap_or(DEFAULT_SOCKET.into()));
    match (variable("BURSAR_URL"), variable("BURSAR_TOKEN")) {
        (Some(url), Some(token)) => Remote::at(&url, &token),
        (None, None) if socket.exists() => Remote::through_agent(&socket),
        (Some(_), None) | (None, Some(_)) => {
            Err(Error::invalid("set both BURSAR_URL and BURSAR_TOKEN, or neither"))
        }
        _ => Err(Error::invalid(format!(
            "no agent is at {}; set both BURSAR_URL and BURSAR_TOKEN, with a token from the portal, or name a database",
            socket.display()
        ))),
    }
}
