//! The commands of a cluster's users, with the names, flags and layouts that they know from Gold and other sites.

mod balances;
mod jobs;
mod layout;
mod quotas;
mod shares;
mod statements;

use bursar_app::PublicUrl;
use bursar_bank::directory::accounts::Account;
use bursar_bank::reports::ledger::BalanceQuery;
use bursar_bank::{Error, Read, Result, reports};
use clap::{ArgAction, Args, Subcommand};
use serde::{Deserialize, Serialize};

use crate::cli::Estimate;

/// If the program is linked under one of these names, it runs as that command.
pub const NAMES: [&str; 10] = [
    "mybalance",
    "myquota",
    "gbalance",
    "gstatement",
    "usage_report",
    "quarterly_project_usage",
    "sbalance",
    "waittime",
    "why",
    "estimate",
];

#[derive(Subcommand)]
#[command(rename_all = "snake_case")]
pub enum UserCommand {
    /// Show the balances of your accounts, as Gold does
    #[command(disable_help_flag = true)]
    Mybalance(GoldFlags),
    /// Show how much of their storage quotas your projects use
    Myquota {
        /// Show only this project
        #[arg(short, long)]
        project: Option<String>,
    },
    /// Show balances, as Gold does
    #[command(disable_help_flag = true)]
    Gbalance(balances::Flags),
    /// Show a statement, as Gold does
    #[command(disable_help_flag = true, version)]
    Gstatement(statements::Flags),
    /// Show who used how many hours of a project
    #[command(disable_help_flag = true)]
    UsageReport(statements::ReportFlags),
    /// Show a project's use in a quarter, by member and month
    QuarterlyProjectUsage(statements::QuarterFlags),
    /// Show each account's shares, and what its members have used
    Sbalance(shares::Flags),
    /// Show how long jobs have waited
    #[command(subcommand)]
    Waittime(jobs::Waittime),
    /// Say why a job is waiting
    Why {
        /// The job's ID [default: all your waiting jobs]
        job: Option<String>,
    },
    /// Show what a job would cost, and whether it would be accepted
    Estimate(Estimate),
}

#[derive(Args)]
pub struct GoldFlags {
    /// Show hours instead of CPU-seconds
    #[arg(short, long)]
    hours: bool,
    /// Print help
    #[arg(short = '?', long, visible_alias = "man", action = ArgAction::Help)]
    help: Option<bool>,
    #[arg(long, hide = true)]
    debug: bool,
}

#[derive(Default, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Printed {
    pub output: String,
    /// For standard error.
    pub remark: Option<String>,
}

/// Runs a user's command. It is about the accounts of `me` unless it names others, and `read` decides what
/// may be seen.
pub async fn run(
    read: &Read,
    me: Option<&str>,
    command: UserCommand,
    portal: Option<&PublicUrl>,
) -> Result<Printed> {
    let output = match command {
        UserCommand::Mybalance(flags) => balances::mybalance(read, me, flags).await?,
        UserCommand::Myquota { project } => quotas::myquota(read, me, project).await?,
        UserCommand::Gbalance(flags) => balances::gbalance(read, flags).await?,
        UserCommand::Gstatement(flags) => statements::gstatement(read, me, flags).await?,
        UserCommand::UsageReport(flags) => statements::usage_report(read, me, flags).await?,
        UserCommand::QuarterlyProjectUsage(flags) => statements::quarters(read, me, flags).await?,
        UserCommand::Sbalance(flags) => shares::sbalance(read, me, flags, portal).await?,
        UserCommand::Waittime(source) => jobs::waittime(read, me, source).await?,
        UserCommand::Why { job } => jobs::why(read, me, job).await?,
        UserCommand::Estimate(job) => return jobs::estimate(read, job).await,
    };
    Ok(Printed { output, remark: None })
}

/// Returns the accounts that a command is about. With neither a project nor a user, they are the caller's
/// own.
async fn chosen_accounts(
    read: &Read,
    me: Option<&str>,
    account: Option<String>,
    user: Option<String>,
) -> Result<Vec<Account>> {
    let user = user.or(me.filter(|_| account.is_none()).map(str::to_owned));
    let accounts = reports::ledger::accounts_for(
        read,
        &BalanceQuery { account, user: user.clone(), ..BalanceQuery::default() },
    )
    .await?;
    match (accounts.is_empty(), user) {
        (true, Some(user)) => Err(Error::NotFound(format!(
            "{user} is a member of no such account that you may see; a PI can add members"
        ))),
        _ => Ok(accounts),
    }
}
