use std::process::ExitCode;

use bursar::terminal;
use bursar_bank::Error;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    match bursar::commands::run(std::env::args_os().collect()).await {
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
