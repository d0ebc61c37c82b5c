//! The command line.

use std::net::SocketAddr;
use std::path::PathBuf;

use bursar_bank::directory::credentials::TOKEN_DAYS;
use bursar_bank::reports::usage::By;
use bursar_bank::reports::workload::FIGURES;
use bursar_bank::workflows::adoption::Unit;
use bursar_domain::{Amount, Name, Quarter, Run, Title, parse_clock_time, parse_day};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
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
    /// Reserve the funds for a job that Slurm is starting. The prolog of Slurm's controller runs this command
    SlurmProlog(AgentConfig),
    #[command(flatten)]
    User(UserCommand),
    /// Check the database, email, sign-in and clusters, and say what to do about each problem
    Doctor,
    /// Print a shell's completions for this program
    Completions {
        /// The shell that the completions are for
        shell: clap_complete::Shell,
    },
    /// Write a manual page for each command into a folder
    ManPages {
        /// The folder to write the pages into
        folder: PathBuf,
    },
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
    /// Create or update everything that a centre file declares. If anything is wrong, nothing is changed
    Apply {
        /// List the changes without making them
        #[arg(long)]
        dry_run: bool,
        /// The centre file
        file: PathBuf,
    },
    /// Print the centre as a centre file, which apply can read. The file has no jobs and no secrets
    Export,
    /// Import scheduler logs, or a file system's reports. Importing the same ones again charges nothing twice
    Import(Import),
    /// List the imports, or the rows that one import could not read
    Imports {
        /// Instead, list the rows that the import with this number could not read
        #[arg(long, value_name = "NUMBER")]
        set_aside: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Undo an import that was made by mistake
    UndoImport {
        /// The import's number, as bursar imports shows it
        number: String,
        /// Show what would change, without changing anything
        #[arg(long)]
        dry_run: bool,
    },
    /// Move over from ColdFront, Open XDMoD, Slurm's own limits or Gold
    Adopt(Adopt),
    /// Show usage by account, user, month or GPU type
    Usage {
        /// What each row stands for
        #[arg(long, default_value = "account", value_parser = PossibleValuesParser::new(By::VARIANTS).try_map(|by| by.parse::<By>()))]
        by: By,
        /// Show only this account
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
        /// Show only this account
        #[arg(long)]
        account: Option<String>,
        /// Show only the accounts of which this user is a member
        #[arg(long)]
        user: Option<String>,
        /// Count only the funds that can be used on this cluster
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
        /// The project's or department's short name
        project: String,
        /// The quarter, such as 2026-Q3 [default: the current one]
        #[arg(long)]
        quarter: Option<Quarter>,
        #[command(flatten)]
        output: Output,
    },
    /// Show an account's opening balance, credits, debits and closing balance
    Statement {
        /// The account's name
        #[arg(long)]
        account: String,
        #[command(flatten)]
        days: Days,
        /// The currency of the statement [default: SU]
        #[arg(long)]
        currency: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Show what is billable in a month, by project, fund code, item and price
    Charges {
        /// The month, like 2026-07 [default: this month]
        #[arg(long)]
        month: Option<String>,
        /// Show only this project
        #[arg(long)]
        project: Option<String>,
        #[command(flatten)]
        output: Output,
    },
    /// Show what each project uses of its storage quotas, or which quotas to set on a file system
    Storage(Storage),
    /// Export the invoices and credit notes that were issued on some days, as a journal for a finance system
    Journal {
        #[command(flatten)]
        days: Days,
        #[command(flatten)]
        output: Output,
    },
    /// Show the funds that are reserved for running jobs, and those that were released because no end was
    /// reported
    Holds {
        /// Instead, show the jobs that would have been stopped in enforce mode
        #[arg(long)]
        waived: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Add funds to an account's allocation
    Deposit(Adjustment),
    /// Withdraw funds that are not used or reserved
    Withdraw(Adjustment),
    /// Move funds that are not used or reserved to another account
    Transfer(Transfer),
    /// Refund a job, in whole or in part
    Refund(Refund),
    /// Show the active alerts. This sends no email
    Alerts {
        #[command(flatten)]
        moment: Moment,
        #[command(flatten)]
        output: Output,
    },
    /// Show the chance that each account's funds run out, and when
    Forecast {
        /// Show instead how the forecast would have done on the last two years
        #[arg(long, conflicts_with = "at")]
        record: bool,
        #[command(flatten)]
        moment: Moment,
        #[command(flatten)]
        output: Output,
    },
    /// Show each account's fair share, with its share of the allocations and of recent use
    Priority {
        #[command(flatten)]
        moment: Moment,
        #[command(flatten)]
        output: Output,
    },
    /// Do the background work once: close ended periods, release the funds of lost jobs, check for alerts and
    /// send email
    Tick,
    /// Sync with the centre's LDAP directory once, and list the changes and the problems
    LdapSync {
        /// List the changes without making them
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Print one of the JSON files from which Open OnDemand warns of low balances and full quotas
    #[command(subcommand)]
    Ondemand(Ondemand),
    /// Print a link that signs a person in once
    SignInLink {
        /// The person's username
        username: String,
    },
    /// Print a link that signs you in once as the operator, who creates centres and checks that they are
    /// working
    OperatorLink,
    /// Manage tokens for the API
    #[command(subcommand)]
    Token(Token),
    /// Recompute every balance and total, and fail on any difference
    Verify,
    /// Copy every centre, or the one that --centre names, to a new file; servers may keep running
    Backup {
        /// The file to write, which must not exist yet
        file: PathBuf,
    },
    /// Add the centres of a backup or of a SQLite database, or the one that --centre names
    Restore {
        /// A backup, or a SQLite database of Bursar's
        file: PathBuf,
    },
}

#[derive(Subcommand)]
pub enum Ondemand {
    /// Print the file for OOD_BALANCE_PATH: what each member can spend on each account, in SU
    Balances {
        /// Count only the funds that can be used on this cluster
        #[arg(long, value_name = "NAME")]
        cluster: Option<String>,
    },
    /// Print the file for OOD_QUOTA_PATH: the use and the quota of each member's project directories
    Quotas,
}

#[derive(Subcommand)]
pub enum Token {
    /// Print a new token for a cluster's scheduler or login nodes, a file system, a person, or the operator
    Create {
        #[command(flatten)]
        owner: TokenOwner,
        /// Let a person's token change everything that they may change, and not only read
        #[arg(long, conflicts_with_all = ["cluster", "filesystem", "operator"])]
        write: bool,
        /// Make a token for the cluster's login nodes, which lets each Unix user see their own balances and
        /// jobs
        #[arg(long, conflicts_with_all = ["user", "filesystem", "operator"])]
        login: bool,
        /// A note of what the token is for
        #[arg(long, conflicts_with = "operator")]
        label: Option<Title>,
        /// Days until the token expires [default: 90; the token of a cluster or file system works until it is revoked]
        #[arg(long, conflicts_with = "operator", value_parser = clap::value_parser!(i64).range(TOKEN_DAYS))]
        days: Option<i64>,
    },
    /// Show the centre's tokens, without their secrets
    List(Output),
    /// Revoke all the tokens of a cluster, a file system or a person, or the operator's tokens, links and sessions
    Revoke(TokenOwner),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct TokenOwner {
    /// The cluster whose scheduler uses the token
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The file system whose snapshots the token may send
    #[arg(long, value_name = "NAME")]
    pub filesystem: Option<String>,
    /// The person for whom the token acts
    #[arg(long, value_name = "USERNAME")]
    pub user: Option<String>,
    /// The token is for the operator, who creates centres
    #[arg(long)]
    pub operator: bool,
}

#[derive(Args)]
pub struct AgentConfig {
    /// The agent's settings
    #[arg(long, value_name = "FILE", default_value = "/etc/bursar/agent.toml")]
    pub config: PathBuf,
}

#[derive(Args)]
pub struct Agent {
    #[command(flatten)]
    pub file: AgentConfig,
    /// Print what the agent would change in Slurm, and stop
    #[arg(long)]
    pub dry_run: bool,
    /// Check how Slurm is set up for Bursar, print what is found, and stop
    #[arg(long, conflicts_with = "dry_run")]
    pub check: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("source").required(true).multiple(true))]
#[command(group = ArgGroup::new("limits").multiple(true).requires("through").conflicts_with("xdmod"))]
#[command(group = ArgGroup::new("xdmod").multiple(true))]
pub struct Adopt {
    /// The file that coldfront dumpdata writes, as JSON or gzip
    #[arg(long, value_name = "FILE", group = "source", conflicts_with_all = ["limits", "xdmod"])]
    pub coldfront: Option<PathBuf>,
    /// Open XDMoD's hierarchy.csv
    #[arg(long, value_name = "FILE", groups = ["source", "xdmod"])]
    pub xdmod_hierarchy: Option<PathBuf>,
    /// Open XDMoD's group-to-hierarchy.csv
    #[arg(long, value_name = "FILE", groups = ["source", "xdmod"])]
    pub xdmod_groups: Option<PathBuf>,
    /// Open XDMoD's names.csv
    #[arg(long, value_name = "FILE", groups = ["source", "xdmod"])]
    pub xdmod_names: Option<PathBuf>,
    /// The file that sacctmgr dump writes
    #[arg(long, value_name = "FILE", groups = ["source", "limits"])]
    pub dump: Option<PathBuf>,
    /// A file with what gbalance or mam-balance prints. Bursar takes these as the balances right now
    #[arg(long, value_name = "FILE", groups = ["source", "limits"])]
    pub balances: Option<PathBuf>,
    /// The unit of the balances [default: whole numbers are seconds, and two decimal places hours]
    #[arg(long, requires = "balances", value_parser = PossibleValuesParser::new(Unit::VARIANTS).try_map(|unit| unit.parse::<Unit>()))]
    pub unit: Option<Unit>,
    /// The PI of Slurm's accounts that have no coordinator
    #[arg(long, value_name = "USERNAME", requires = "limits")]
    pub pi: Option<Name>,
    /// The day on which Slurm's usage was last reset [default: today]
    #[arg(long, value_name = "DAY", value_parser = parse_day, requires = "limits")]
    pub from: Option<Date>,
    /// The last day of the allocations that are made from Slurm's limits or Gold's balances
    #[arg(long, value_name = "DAY", value_parser = parse_day, requires = "limits")]
    pub through: Option<Date>,
    /// List the changes without making them
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Workload {
    /// The cluster whose jobs are analysed [default: all]
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// Count only the jobs in this queue
    #[arg(long)]
    pub queue: Option<String>,
    /// Count only the jobs of this project
    #[arg(long)]
    pub project: Option<String>,
    /// Count only the jobs of this account
    #[arg(long)]
    pub account: Option<String>,
    /// Count only the jobs of this user
    #[arg(long)]
    pub user: Option<String>,
    #[command(flatten)]
    pub days: Days,
    /// Show this figure's table instead of the headline figures
    #[arg(long, value_name = "ID", value_parser = PossibleValuesParser::new(FIGURES.iter().flat_map(|(_, ids)| ids.split(' '))))]
    pub figure: Option<String>,
    /// The percentage of a timed-out job's work that counts as lost [default: 5]
    #[arg(long, value_parser = clap::value_parser!(i64).range(0..=100))]
    pub waste_percent: Option<i64>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Estimate {
    /// The cluster. It is needed only when the centre has several
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The number of cores, over all nodes
    #[arg(long, value_parser = count_from(1))]
    pub cores: i64,
    /// The time limit, such as 1.5h, 90m or 2-00:00:00. As in Slurm, a number alone is minutes [default: the
    /// queue's or the cluster's]
    #[arg(long, value_name = "LIMIT", value_parser = |text: &str| parse_clock_time(text).or_else(|cause| parse_clock_time(&format!("{text}m")).map_err(|_| cause)))]
    pub time_limit: Option<i64>,
    /// The number of GPUs, over all nodes
    #[arg(long, default_value_t = 0, value_parser = count_from(0))]
    pub gpus: i64,
    /// The type of the GPUs, such as a100 [default: the dearest that the queue has]
    #[arg(long, value_name = "TYPE")]
    pub gpu_type: Option<bursar_domain::GpuType>,
    /// The number of nodes
    #[arg(long, value_parser = count_from(1))]
    pub nodes: Option<i64>,
    /// The memory in GiB, over all nodes
    #[arg(long, value_parser = count_from(0))]
    pub memory_gib: Option<i64>,
    /// The queue, which Slurm calls a partition
    #[arg(long)]
    pub queue: Option<String>,
    /// The quality of service (QOS) that the job asks for
    #[arg(long)]
    pub qos: Option<String>,
    /// Also say whether this person's job would be accepted now
    #[arg(long)]
    pub user: Option<Name>,
    /// The account that would pay for the job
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
    /// The account's name
    #[arg(long)]
    pub account: String,
    /// The key of a current allocation [default: a deposit goes to the one that ends last, and a withdrawal
    /// comes from those that end first]
    #[arg(long, value_name = "KEY")]
    pub allocation: Option<String>,
    /// The amount, such as 5000 or 5k
    #[arg(long, allow_hyphen_values = true)]
    pub amount: Amount,
    #[command(flatten)]
    pub options: MovementOptions,
}

#[derive(Args)]
pub struct Transfer {
    /// The account that the funds leave
    #[arg(long, value_name = "ACCOUNT")]
    pub from: String,
    /// The account that receives the funds
    #[arg(long, value_name = "ACCOUNT")]
    pub to: String,
    /// The key of the allocation that the funds leave [default: those that end first]
    #[arg(long, value_name = "KEY")]
    pub from_allocation: Option<String>,
    /// The key of the allocation that receives the funds [default: the one that ends last]
    #[arg(long, value_name = "KEY")]
    pub to_allocation: Option<String>,
    /// The amount, such as 5000 or 5k
    #[arg(long, allow_hyphen_values = true)]
    pub amount: Amount,
    #[command(flatten)]
    pub options: MovementOptions,
}

#[derive(Args)]
pub struct Refund {
    /// The job's ID, as the scheduler displays it or as its raw number
    #[arg(long, value_name = "ID", required_unless_present = "run", conflicts_with = "run")]
    pub job: Option<String>,
    /// The job's cluster [default: look on all clusters]
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// Bursar's number for one attempt, if the job had several. The job's page shows it
    #[arg(long, value_name = "NUMBER")]
    pub run: Option<i64>,
    /// The amount to refund [default: all that is charged, in every currency]
    #[arg(long, allow_hyphen_values = true)]
    pub amount: Option<Amount>,
    #[command(flatten)]
    pub options: MovementOptions,
}

/// What every command that moves funds takes.
#[derive(Args)]
pub struct MovementOptions {
    /// The currency of the amount [default: SU]
    #[arg(long, requires = "amount")]
    pub currency: Option<String>,
    /// The reason, which is kept in the ledger and shown on statements
    #[arg(long)]
    pub reason: Title,
    /// Show the balances before and after, without changing anything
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
    #[arg(long, value_name = "NAME", required_unless_present = "filesystem")]
    pub cluster: Option<String>,
    /// Instead of logs, load reports of what is used on this file system
    #[arg(long, value_name = "NAME", conflicts_with_all = ["cluster", "fields", "delimiter", "time_zone"])]
    pub filesystem: Option<String>,
    /// When a file system's reports were made, if they do not say: a time such as 2026-07-16T06:00:00, or now
    #[arg(long, value_name = "TIME", conflicts_with = "cluster")]
    pub at: Option<String>,
    /// The columns of sacct output that has no header
    #[arg(long, value_name = "A,B,…", value_delimiter = ',')]
    pub fields: Option<Vec<String>>,
    /// The character between the columns [default: the one in the header, or |]
    #[arg(long, value_name = "D")]
    pub delimiter: Option<String>,
    /// The zone of times that have no offset [default: the cluster's, or the centre's]
    #[arg(long, value_name = "Z")]
    pub time_zone: Option<String>,
    /// Replace jobs or snapshots that Bursar already has with these records, even if they show less usage
    #[arg(long)]
    pub replace: bool,
    /// Show what the logs contain and what they would charge, without changing anything
    #[arg(long)]
    pub dry_run: bool,
    /// Logs of Slurm, PBS, Grid Engine or LSF, SWF or tables of jobs, reports of a file system, or folders of them; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Storage {
    /// Show only this project
    #[arg(long)]
    pub project: Option<String>,
    /// Show only this file system
    #[arg(long, value_name = "NAME")]
    pub filesystem: Option<String>,
    /// Instead, list the quotas that differ from the file system's limits
    #[arg(long, requires = "filesystem", conflicts_with_all = ["project", "at"])]
    pub to_set: bool,
    /// Instead, print the commands that would set those quotas. Bursar never runs them
    #[arg(long, requires = "filesystem", conflicts_with_all = ["project", "at", "to_set", "format"])]
    pub commands: bool,
    #[command(flatten)]
    pub moment: Moment,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Days {
    /// The first day, such as 2026-07-01
    #[arg(long, value_name = "DAY")]
    pub from: Option<String>,
    /// The last day, which is included
    #[arg(long, value_name = "DAY")]
    pub through: Option<String>,
}

#[derive(Args)]
pub struct Moment {
    /// The time to report on, such as 2026-07-16T12:00:00. It is in the centre's zone unless it has an offset
    /// [default: now]
    #[arg(long, value_name = "TIME")]
    pub at: Option<String>,
}

#[derive(Args)]
pub struct Output {
    /// How the result is printed
    #[arg(long, value_enum, default_value_t = Format::Table)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}
