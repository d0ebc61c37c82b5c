//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use bursar_bank::directory::credentials::TOKEN_DAYS;
use bursar_bank::reports::usage::By;
use bursar_bank::reports::workload::FIGURES;
use bursar_bank::workflows::adoption::Unit;
use bursar_domain::{Amount, Name, Quarter, Run, Title, parse_clock_time, parse_day};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::civil::Date;
use strum::VariantNames;

use crate::settings::{DEFAULT_ADDRESS, Settings};
use crate::users::UserCommand;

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
    #[command(flatten)]
    OnDatabase(BankCommand),
    /// Keep Slurm in step with Bursar, and answer the users' commands on this machine
    Agent(Agent),
    /// Hold the funds of the job that Slurm is starting; its controller's prolog runs this
    SlurmProlog(AgentConfig),
    #[command(flatten)]
    User(UserCommand),
    /// Check the database, mail, sign-in and clusters, and say what to do about each problem
    Doctor,
    /// Print a shell's completions for this program
    Completions { shell: clap_complete::Shell },
    /// Write a manual page for each command into a folder
    ManPages { folder: PathBuf },
}

#[derive(Subcommand)]
pub enum BankCommand {
    /// Serve the portal and the API, and do the background work
    Serve {
        #[command(flatten)]
        address: Listen,
        /// Serve /metrics for Prometheus at this address too, with no token needed
        #[arg(long, value_name = "ADDR", env = "BURSAR_METRICS_LISTEN", value_parser = socket_address)]
        metrics_listen: Option<SocketAddr>,
    },
    /// Create or update what a centre file declares, all or nothing
    Apply {
        /// List the changes and make none
        #[arg(long)]
        dry_run: bool,
        file: PathBuf,
    },
    /// Print the centre as a file that apply reads back, with no runs and no secrets
    Export,
    /// Load scheduler logs; loading one again changes nothing
    Import(Import),
    /// Show the imports, or the rows that one has set aside
    Imports {
        #[arg(long, value_name = "NUMBER")]
        set_aside: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Take back an import that was made in error
    UndoImport {
        /// As bursar imports shows it
        number: String,
        /// Say what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Bring accounts, members and limits from Slurm, and balances from Gold
    Adopt(Adopt),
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
        /// Only what can be spent on this cluster
        #[arg(long)]
        cluster: Option<String>,
        #[command(flatten)]
        moment: Moment,
        #[command(flatten)]
        output: Output,
    },
    /// Show the headline figures of the workload, or the table of one of its figures
    Workload(Workload),
    /// Show a project's or department's quarterly summary
    Quarter {
        project: String,
        /// Such as 2026-Q3 [default: the current one]
        #[arg(long)]
        quarter: Option<Quarter>,
        #[command(flatten)]
        output: Output,
    },
    /// Show an account's opening balance, credits, debits and closing balance
    Statement {
        #[arg(long)]
        account: String,
        #[command(flatten)]
        days: Days,
        /// [default: SU]
        #[arg(long)]
        currency: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Show the funds that are held for running jobs, and the holds that were lost
    Holds {
        /// Show instead the jobs that enforcing would have stopped
        #[arg(long)]
        waived: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Add funds to an account's allocation
    Deposit(Adjustment),
    /// Take back funds that are neither spent nor held
    Withdraw(Adjustment),
    /// Move funds that are neither spent nor held to another account
    Transfer(Transfer),
    /// Refund a job, in whole or in part
    Refund(Refund),
    /// Show the alerts that stand; sends nothing
    Alerts {
        #[command(flatten)]
        moment: Moment,
        #[command(flatten)]
        output: Output,
    },
    /// Show each account's fair share, and the two shares that it comes from
    Priority {
        #[command(flatten)]
        moment: Moment,
        #[command(flatten)]
        output: Output,
    },
    /// Do the background work once: closing entries, lost holds, alerts and mail
    Tick,
    /// Print a link that signs a person in once
    SignInLink { username: String },
    /// Print a link that signs in once as the operator, who creates and watches centres
    OperatorLink,
    /// Manage tokens for the API
    #[command(subcommand)]
    Token(Token),
    /// Recompute every balance and total, and fail on any difference
    Verify,
    /// Copy every centre, or the one that --centre names, to a new file; servers may keep running
    Backup {
        /// It must not exist yet
        file: PathBuf,
    },
    /// Add the centres of a backup or of a SQLite database, or the one that --centre names
    Restore {
        /// A backup, or a SQLite database of Bursar's
        file: PathBuf,
    },
}

#[derive(Subcommand)]
pub enum Token {
    /// Print a new token for a cluster's scheduler or login nodes, a person, or the operator
    Create {
        #[command(flatten)]
        owner: TokenOwner,
        /// Let a person's token do all that they may, and not only read
        #[arg(long, conflicts_with_all = ["cluster", "operator"])]
        write: bool,
        /// Make a cluster's token one that reads as the Unix user who is asking
        #[arg(long, conflicts_with_all = ["user", "operator"])]
        login: bool,
        /// What it is for
        #[arg(long, conflicts_with = "operator")]
        label: Option<Title>,
        /// How long it lasts [default: 90, but a cluster's until it is revoked]
        #[arg(long, conflicts_with = "operator", value_parser = clap::value_parser!(i64).range(TOKEN_DAYS))]
        days: Option<i64>,
    },
    /// Show the centre's tokens, without their secrets
    List(Output),
    /// End all the tokens of a cluster or a person, or the operator's tokens, links and sessions
    Revoke(TokenOwner),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct TokenOwner {
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    #[arg(long, value_name = "USERNAME")]
    pub user: Option<String>,
    #[arg(long)]
    pub operator: bool,
}

#[derive(Args)]
pub struct AgentConfig {
    #[arg(long, value_name = "FILE", default_value = "/etc/bursar/agent.toml")]
    pub config: PathBuf,
}

#[derive(Args)]
pub struct Agent {
    #[command(flatten)]
    pub file: AgentConfig,
    /// Print what it would change in Slurm, and stop
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Adopt {
    /// The file that sacctmgr dump writes
    #[arg(long, value_name = "FILE", required_unless_present = "balances")]
    pub dump: Option<PathBuf>,
    /// What gbalance or mam-balance prints; they are taken as of now
    #[arg(long, value_name = "FILE")]
    pub balances: Option<PathBuf>,
    /// The unit of the balances [default: whole numbers are seconds, and two decimal places hours]
    #[arg(long, requires = "balances", value_parser = PossibleValuesParser::new(Unit::VARIANTS).try_map(|unit| unit.parse::<Unit>()))]
    pub unit: Option<Unit>,
    /// The PI of accounts that have no coordinator
    #[arg(long, value_name = "USERNAME")]
    pub pi: Option<Name>,
    /// The day on which Slurm's usage was last reset [default: today]
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    pub from: Option<Date>,
    /// The last day of the funds
    #[arg(long, value_name = "DAY", value_parser = parse_day)]
    pub through: Date,
    /// List the changes and make none
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Workload {
    /// [default: all]
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    #[arg(long)]
    pub queue: Option<String>,
    #[arg(long)]
    pub project: Option<String>,
    #[arg(long)]
    pub account: Option<String>,
    #[arg(long)]
    pub user: Option<String>,
    #[command(flatten)]
    pub days: Days,
    #[arg(long, value_name = "ID", value_parser = PossibleValuesParser::new(FIGURES.iter().flat_map(|(_, ids)| ids.split(' '))))]
    pub figure: Option<String>,
    /// How much of a timed-out job is taken to be lost [default: 5]
    #[arg(long, value_parser = clap::value_parser!(i64).range(0..=100))]
    pub waste_percent: Option<i64>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Estimate {
    /// Needed only when the centre has several
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    #[arg(long, value_parser = count_from(1))]
    pub cores: i64,
    /// Such as 90m, 12h or 2-00:00:00; a bare number is minutes, as in Slurm [default: the queue's, or the cluster's]
    #[arg(long, value_name = "LIMIT", value_parser = |text: &str| parse_clock_time(text).or_else(|cause| parse_clock_time(&format!("{text}m")).map_err(|_| cause)))]
    pub time_limit: Option<i64>,
    #[arg(long, default_value_t = 0, value_parser = count_from(0))]
    pub gpus: i64,
    #[arg(long, value_parser = count_from(1))]
    pub nodes: Option<i64>,
    #[arg(long, value_parser = count_from(0))]
    pub memory_gib: Option<i64>,
    #[arg(long)]
    pub queue: Option<String>,
    #[arg(long)]
    pub qos: Option<String>,
    /// Also say whether this person's job would be accepted now
    #[arg(long)]
    pub user: Option<Name>,
    #[arg(long)]
    pub account: Option<Name>,
    #[command(flatten)]
    pub starting: Moment,
    #[command(flatten)]
    pub output: Output,
}

fn count_from(least: i64) -> clap::builder::RangedI64ValueParser {
    (least..=Run::MAX_PROCESSORS).into()
}

#[derive(Args)]
pub struct Adjustment {
    #[arg(long)]
    pub account: String,
    /// The key of one that is in force [default: funds reach the one that ends last, and leave those that end first]
    #[arg(long, value_name = "KEY")]
    pub allocation: Option<String>,
    #[arg(long, allow_hyphen_values = true)]
    pub amount: Amount,
    #[command(flatten)]
    pub options: MovementOptions,
}

#[derive(Args)]
pub struct Transfer {
    #[arg(long, value_name = "ACCOUNT")]
    pub from: String,
    #[arg(long, value_name = "ACCOUNT")]
    pub to: String,
    /// [default: those that end first]
    #[arg(long, value_name = "KEY")]
    pub from_allocation: Option<String>,
    /// [default: the one that ends last]
    #[arg(long, value_name = "KEY")]
    pub to_allocation: Option<String>,
    #[arg(long, allow_hyphen_values = true)]
    pub amount: Amount,
    #[command(flatten)]
    pub options: MovementOptions,
}

#[derive(Args)]
pub struct Refund {
    /// The job's id, as displayed or raw
    #[arg(long, value_name = "ID", required_unless_present = "run", conflicts_with = "run")]
    pub job: Option<String>,
    /// Where to look for it [default: everywhere]
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// Bursar's number of one run, for a job that had several
    #[arg(long, value_name = "NUMBER")]
    pub run: Option<i64>,
    /// [default: all that is charged, in every currency]
    #[arg(long, allow_hyphen_values = true)]
    pub amount: Option<Amount>,
    #[command(flatten)]
    pub options: MovementOptions,
}

/// What every command that moves funds takes.
#[derive(Args)]
pub struct MovementOptions {
    /// Of the amount [default: SU]
    #[arg(long, requires = "amount")]
    pub currency: Option<String>,
    /// It is kept in the ledger and shown on statements
    #[arg(long)]
    pub reason: Title,
    /// Show before and after, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Listen {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", env = "BURSAR_LISTEN", default_value = DEFAULT_ADDRESS, value_parser = socket_address)]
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
    /// Let these records win over those known, even if they show less usage
    #[arg(long)]
    pub replace: bool,
    /// Show what was understood and what it would charge, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Logs of Slurm, PBS, Grid Engine or LSF, SWF or tables of jobs, or folders of them; - is standard input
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
