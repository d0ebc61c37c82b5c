//! The program's entry point, and its exit codes.

use std::process::ExitCode;

use bursar_bank::Error;

use crate::{commands, terminal};

/// Runs the command in the program's arguments.
///
/// This function blocks, because an async body is compiled again in every crate that awaits it.
#[tokio::main]
pub async fn run() -> ExitCode {
    match commands::run(std::env::args_os().collect()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::remark(format!("bursar: {error}"));
            ExitCode::from(match error {
                Error::Internal(_) => 1,
                Error::Invalid { .. } => 2,
                Error::NotFound(_) => 3,
                Error::Conflict(_) | Error::Suspended => 4,
                Error::Busy => 5,
            })
        }
    }
}
