//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use bursar_bank::usage::By;
use bursar_domain::Quarter;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use strum::VariantNames;

use crate::settings::{DEFAULT_ADDRESS, Settings};

/// A portal and bank for supercomputer time
#[derive(Parser)]
#[command(name = "bursar", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Subcommand)]
pub enum Command {
    /// Serve a throw-away centre of sample data
    Demo(Listen),
    /// Serve the portal and the API, and do the background work
    Serve(Listen),
    /// Create or update what a centre file declares, all or nothing
    Apply {
        /// List the changes and make none
        #[arg(long)]
        dry_run: bool,
        file: PathBuf,
    },
    /// Load scheduler logs; loading one again changes nothing
    Import(Import),
    /// Show usage by account, user or month
    Usage {
        #[arg(long, default_value = "account", value_parser = PossibleValuesParser::new(By::VARIANTS).try_map(|by| by.parse::<By>()))]
        by: By,
        /// Only this account
        #[arg(long)]
        account: Option<String>,
        #[command(flatten)]
        days: Days,
        /// The currency of the charges [default: SU]
        #[arg(long)]
        currency: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Show what each account has to spend
    Balance {
        /// Only this account
        #[arg(long)]
        account: Option<String>,
        /// Only the accounts of which this person is a member
        #[arg(long)]
        user: Option<String>,
        #[command(flatten)]
        moment: Moment,
        #[command(flatten)]
        output: Output,
    },
    /// Show a project's quarterly summary
    Quarter {
        project: String,
        /// Such as 2026-Q3 [default: the current one]
        #[arg(long)]
        quarter: Option<Quarter>,
        #[command(flatten)]
        output: Output,
    },
    /// Show the alerts that stand; sends nothing
    Alerts {
        #[command(flatten)]
        moment: Moment,
        #[command(flatten)]
        output: Output,
    },
    /// Do the background work once: closing entries, alerts and mail
    Tick,
    /// Print a link that signs a person in once
    SignInLink { username: String },
    /// Manage tokens for the API
    #[command(subcommand)]
    Token(Token),
    /// Recompute every balance and total, and fail on any difference
    Verify,
}

#[derive(Subcommand)]
pub enum Token {
    /// Print a new token that reads what a person may, for 90 days
    Create {
        #[arg(long, value_name = "USERNAME")]
        user: String,
    },
    /// End all of a person's tokens
    Revoke {
        #[arg(long, value_name = "USERNAME")]
        user: String,
    },
}

#[derive(Args)]
pub struct Listen {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS, value_parser = socket_address)]
    pub listen: SocketAddr,
}

fn socket_address(text: &str) -> Result<SocketAddr, String> {
    let found = std::net::ToSocketAddrs::to_socket_addrs(text).ok().and_then(|addresses| addresses.min());
    found.ok_or_else(|| format!("write it like {DEFAULT_ADDRESS}"))
}

#[derive(Args)]
pub struct Import {
    /// The cluster that the logs are from
    #[arg(long, value_name = "NAME")]
    pub cluster: String,
    /// The columns of sacct output that has no header
    #[arg(long, value_name = "A,B,…", value_delimiter = ',')]
    pub fields: Option<Vec<String>>,
    /// What parts the columns [default: as in the header, or |]
    #[arg(long, value_name = "D")]
    pub delimiter: Option<String>,
    /// The zone of times that have no offset [default: the cluster's, or the centre's]
    #[arg(long, value_name = "Z")]
    pub time_zone: Option<String>,
    /// sacct output or the Standard Workload Format, plain or gzip; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Days {
    /// The first day, such as 2026-07-01
    #[arg(long, value_name = "DAY")]
    pub from: Option<String>,
    /// The last day, which counts too
    #[arg(long, value_name = "DAY")]
    pub through: Option<String>,
}

#[derive(Args)]
pub struct Moment {
    /// Such as 2026-07-16T12:00:00, in the centre's zone unless it has an offset [default: now]
    #[arg(long, value_name = "TIME")]
    pub at: Option<String>,
}

#[derive(Args)]
pub struct Output {
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}
