//! Each command is a thin caller of a use case. Results go to standard output, all else to standard error.

mod adopt;
mod apply;
mod ask;
mod doctor;
mod funds;
mod import;
mod ldap;
mod output;
pub(crate) mod serve;
mod storage;
mod tokens;

use std::ffi::OsString;
use std::path::Path;

use bursar_app::ui::table;
use bursar_bank::books::ledger;
use bursar_bank::directory::accounts;
use bursar_bank::reports::alerts::AlertQuery;
use bursar_bank::reports::ledger::{BalanceQuery, StatementQuery, StatementRow};
use bursar_bank::reports::stats::Selection;
use bursar_bank::reports::usage::UsageQuery;
use bursar_bank::reports::workload::WorkloadAnalysis;
use bursar_bank::upkeep::operator::{self, Key};
use bursar_bank::upkeep::{backups, centre_file, long_changes, undo, verify};
use bursar_bank::workflows::delivery::MailSelection;
use bursar_bank::workflows::{preview, sign_in};
use bursar_bank::{Bank, Caller, Change, Error, Read, Result, Write, key, reports};
use bursar_domain::counted;
use clap::{CommandFactory, Parser};

pub(crate) use output::{formatted, print_line};
use output::{print, print_table};

use crate::background::{Background, TickSummary};
use crate::cli::{BankCommand, Cli, Command, Days, Format, Moment, Ondemand, Workload};
use crate::settings::Settings;
use crate::{agent, terminal, users};

/// Runs a command. `arguments` are the program's own, with its name first.
pub async fn run(mut arguments: Vec<OsString>) -> Result<()> {
    let linked_as = arguments
        .first()
        .and_then(|program| Path::new(program).file_name())
        .filter(|name| users::NAMES.iter().any(|own| name == own));
    if let Some(name) = linked_as.map(ToOwned::to_owned) {
        arguments.splice(..1, ["bursar".into(), name]);
    }
    let Cli { command, settings } =
        Cli::try_parse_from(&arguments).unwrap_or_else(|error| terminal::exit_with_usage(error));
    let settings = settings.complete()?;
    match command {
        Command::Doctor => doctor::doctor(&settings).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "bursar", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
        Command::ManPages { folder } => std::fs::create_dir_all(&folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
            .map_err(|cause| in_file(&folder, cause)),
        Command::Demo(address) => serve::demo(&settings, address.listen).await,
        Command::Agent(flags) => agent::run(flags).await,
        Command::SlurmProlog(flags) => agent::prolog(&flags.config).await,
        Command::User(command) => {
            ask::ask(
                &settings,
                command,
                arguments[1..].iter().map(|argument| argument.to_string_lossy().into_owned()).collect(),
            )
            .await
        }
        Command::OnDatabase(command) => {
            let bank = match (settings.open_bank().await, &command) {
                (Err(Error::NotFound(_)), BankCommand::Apply { file, dry_run }) => {
                    return apply::apply_to_new_database(&settings, file, *dry_run).await;
                }
                (Err(Error::NotFound(_)), BankCommand::Restore { file }) => {
                    std::fs::File::open(file).map_err(|cause| in_file(file, cause))?;
                    settings.open_or_create_bank().await?
                }
                (Err(Error::NotFound(_)), BankCommand::Serve { .. }) => {
                    settings.open_or_create_bank().await?
                }
                (opened, _) => opened?,
            };
            let outcome = run_on(&bank, &settings, command).await;
            outcome.and(bank.close().await)
        }
    }
}

async fn run_on(bank: &Bank, settings: &Settings, command: BankCommand) -> Result<()> {
    let read = async || bank.read(&settings.operator(bank).await?).await;
    let write = async || bank.write(&settings.operator(bank).await?).await;
    match command {
        BankCommand::Adopt(files) => adopt::adopt(bank, &settings.operator(bank).await?, files).await,
        BankCommand::Serve { address, metrics_listen } => {
            serve::serve(bank, settings, address.listen, metrics_listen).await
        }
        BankCommand::Apply { dry_run, file } => apply::apply(bank, settings, &file, dry_run).await,

        BankCommand::Storage(question) => storage::show(&read().await?, question).await,
        BankCommand::Import(request) => {
            let caller = settings.operator(bank).await?;
            match request.filesystem.clone() {
                Some(filesystem) => storage::import(bank, &caller, filesystem, request).await,
                None => import::import(bank, &caller, request).await,
            }
        }
        BankCommand::Imports { set_aside: Some(number), output } => {
            print_table(&reports::imports::set_aside(&read().await?, &number).await?.table(), output.format)
        }
        BankCommand::Imports { set_aside: None, output } => {
            print_table(&reports::imports::list(&read().await?, None).await?.table(), output.format)
        }
        BankCommand::UndoImport { number, dry_run } => {
            undo_import(bank, &settings.operator(bank).await?, &number, dry_run).await
        }
        BankCommand::Usage { by, account, days: Days { from, through }, currency, output } => {
            let query = UsageQuery { by, account, from, through, currency };
            print_table(&reports::usage::report(&read().await?, &query).await?.table(), output.format)
        }
        BankCommand::Balance { account, user, cluster, moment: Moment { at }, output } => print_table(
            &reports::ledger::balances(&read().await?, &BalanceQuery { account, user, cluster, at })
                .await?
                .table(),
            output.format,
        ),
        BankCommand::Alerts { moment: Moment { at }, output } => print_table(
            &reports::alerts::active(&read().await?, &AlertQuery { at, account: None }).await?.table(),
            output.format,
        ),
        BankCommand::Forecast { record: true, output, .. } => {
            print_table(&reports::alerts::record(&read().await?).await?.table(), output.format)
        }
        BankCommand::Forecast { record: false, moment: Moment { at }, output } => print_table(
            &reports::alerts::forecasts(&read().await?, &AlertQuery { at, account: None }).await?.table(),
            output.format,
        ),
        BankCommand::Priority { moment, output } => print_table(
            &reports::scheduling::priorities(&read().await?, moment.at.as_deref()).await?.table(),
            output.format,
        ),
        BankCommand::Quarter { project, quarter, output } => {
            let read = read().await?;
            let quarter = quarter.unwrap_or_else(|| read.calendar().quarter_of(read.now()));
            let summary =
                reports::usage::quarter_summary(&read, &accounts::find(&read, &project).await?, quarter)
                    .await?;
            match output.format {
                Format::Table => print(&table::quarter_text(&summary)),
                format => print_table(&summary.table, format),
            }
        }
        BankCommand::SignInLink { username } => {
            let (public_url, write) = (settings.public_url(None)?, write().await?);
            let link = public_url
                .sign_in_link(&write.centre().slug, &sign_in::create_link(&write, &username).await?);
            write.commit().await?;
            print_line(link)
        }
        BankCommand::Statement { account, days: Days { from, through }, currency, output } => {
            let mut statement = reports::ledger::statement(
                &read().await?,
                &StatementQuery { account, from, through, currency },
            )
            .await?;
            if output.format == Format::Table {
                statement.omit(key!(StatementRow: item));
            }
            print_table(&statement.table(), output.format)
        }
        BankCommand::Charges { month, project, output } => print_table(
            &reports::billing::charges(&read().await?, month.as_deref(), project.as_deref()).await?.table(),
            output.format,
        ),
        BankCommand::Journal { days: Days { from, through }, output } => print_table(
            &reports::billing::journal(&read().await?, from.as_deref(), through.as_deref()).await?,
            output.format,
        ),
        BankCommand::Workload(question) => workload(&read().await?, question).await,
        BankCommand::Holds { waived: true, output } => {
            print_table(&reports::queue::waived(&read().await?).await?.table(), output.format)
        }
        BankCommand::Holds { waived: false, output } => {
            print_table(&reports::queue::holds(&read().await?, None).await?.table(), output.format)
        }
        BankCommand::Deposit(each) => {
            funds::move_funds(
                write().await?,
                None,
                Some((each.account, each.allocation)),
                each.amount,
                each.options,
            )
            .await
        }
        BankCommand::Withdraw(each) => {
            funds::move_funds(
                write().await?,
                Some((each.account, each.allocation)),
                None,
                each.amount,
                each.options,
            )
            .await
        }
        BankCommand::Transfer(each) => {
            let (from, to) = ((each.from, each.from_allocation), (each.to, each.to_allocation));
            funds::move_funds(write().await?, Some(from), Some(to), each.amount, each.options).await
        }
        BankCommand::Refund(request) => funds::refund(write().await?, request).await,
        BankCommand::Token(command) => tokens::token(bank, settings, command).await,
        BankCommand::Export => {
            let read = read().await?;
            print(&centre_file::export(&read).await?)?;
            let left_out = centre_file::left_out(&read).await?;
            if !left_out.is_empty() {
                terminal::remark(format!(
                    "note: the file leaves out {}; bursar backup keeps everything",
                    left_out.join(", ")
                ));
            }
            Ok(())
        }
        BankCommand::OperatorLink => print_line(
            settings.public_url(None)?.operator_link(&operator::create_key(bank, Key::Link).await?),
        ),
        BankCommand::LdapSync { dry_run, output } => ldap::sync(bank, settings, dry_run, output.format).await,
        BankCommand::Ondemand(Ondemand::Balances { cluster }) => {
            print_line(reports::ondemand::balances(&read().await?, cluster.as_deref()).await?)
        }
        BankCommand::Ondemand(Ondemand::Quotas) => {
            print_line(reports::ondemand::quotas(&read().await?).await?)
        }
        BankCommand::Tick => tick(bank, settings).await,
        BankCommand::Verify => verify(bank, settings).await,
        BankCommand::Backup { file } => {
            print_verdicts(backups::back_up(bank, settings.named_centre(), &file).await?)
        }
        BankCommand::Restore { file } => {
            print_verdicts(backups::restore(bank, settings.named_centre(), &file).await?)
        }
    }
}

async fn undo_import(bank: &Bank, caller: &Caller, number: &str, dry_run: bool) -> Result<()> {
    let work = |write: Write| async move {
        ledger::watch(&write).await?;
        undo::undo(&write, number).await?;
        Ok::<_, Error>(((write.changes(), preview::effects(&write).await?), Some(write)))
    };
    let (changes, balances) = if dry_run {
        work(bank.rehearse(caller).await?).await?.0
    } else {
        long_changes::resume(bank, &caller.centre).await?;
        long_changes::make(bank, caller, false, work).await?
    };
    print_changes(&changes, &balances, dry_run)
}

/// Commits, unless it is a dry run, and prints the changes.
async fn conclude(write: Write, dry_run: bool) -> Result<()> {
    let (changes, balances) = (write.changes(), preview::effects(&write).await?);
    if !dry_run {
        write.commit().await?;
    }
    print_changes(&changes, &balances, dry_run)
}

fn print_changes(changes: &[Change], balances: &[preview::Effect], dry_run: bool) -> Result<()> {
    if dry_run {
        terminal::remark("This is a dry run: nothing is changed.");
    }
    if changes.is_empty() {
        terminal::remark("There is nothing to change.");
    }
    changes.iter().try_for_each(print_line)?;
    balances.iter().try_for_each(print_line)
}

async fn workload(read: &Read, question: Workload) -> Result<()> {
    let Workload {
        cluster,
        queue,
        project,
        account,
        user,
        days: Days { from, through },
        figure,
        waste_percent,
        output,
    } = question;
    let filters = [
        ("cluster", cluster),
        ("queue", queue),
        ("project", project),
        ("account", account),
        ("user", user),
        ("from", from),
        ("through", through),
    ];
    let selection = Selection::of(|key| filters.iter().find(|(own, _)| *own == key)?.1.clone());
    let mut study = WorkloadAnalysis::of(read, &selection).await?;
    study.waste_percent = waste_percent.unwrap_or(study.waste_percent);
    print_table(&study.figure(figure.as_deref()).await?, output.format)
}

/// One centre's failure does not keep the others waiting.
async fn tick(bank: &Bank, settings: &Settings) -> Result<()> {
    let public_url = settings.public_url(None)?;
    let background = Background { bank: bank.clone(), mailer: settings.mailer(&public_url)?, public_url };
    let why_waiting = if background.mailer.is_some() { "" } else { " (no mail server is set)" };
    let (directories, mut crossref, mut outcome) = (settings.directories()?, settings.crossref()?, Ok(()));
    for centre in settings.centres(bank).await? {
        outcome = outcome.and(background.tick(&centre, MailSelection::AllWaiting).await.and_then(
            |TickSummary { lost_holds, written, sent, waiting }| {
                if lost_holds > 0 {
                    terminal::remark(format!(
                        "{centre}: released the funds reserved for {lost_holds} jobs whose end was \
                            never reported"
                    ));
                }
                print_line(format!(
                    "{centre}: {} written, {sent} sent, {waiting} waiting{why_waiting}",
                    counted(written, "email")
                ))
            },
        ));
        if let Some(directory) = directories.of(&centre) {
            outcome = outcome.and(ldap::tick(bank, directory).await);
        }
        if let Some(crossref) = &mut crossref {
            while !crossref.is_resting() && crossref.look_up_some(bank, &centre).await {}
        }
    }
    outcome
}

async fn verify(bank: &Bank, settings: &Settings) -> Result<()> {
    let mut verdicts = Vec::new();
    for centre in settings.centres(bank).await? {
        let verdict = verify::verify_and_note(bank, &centre).await?;
        verdicts.push((centre, verdict));
    }
    if verdicts.is_empty() { Err(Error::no_centre_yet()) } else { print_verdicts(verdicts) }
}

fn print_verdicts(verdicts: Vec<(String, verify::Verification)>) -> Result<()> {
    let mut differences = 0;
    for (centre, verdict) in verdicts {
        for difference in &verdict.differences {
            print_line(format!("{centre}: {difference}"))?;
            differences += 1;
        }
        if let Some(unfinished) = verdict.unfinished {
            terminal::remark(format!(
                "note: in {centre}, {unfinished}, so prices and recurring allocations were not checked. \
                 If that was interrupted, the server or bursar tick will finish it"
            ));
        }
        let checked =
            [(verdict.accounts, "account"), (verdict.allocations, "allocation"), (verdict.runs, "job")];
        let finding = if verdict.differences.is_empty() { "all agree" } else { "they do not agree" };
        print_line(format!(
            "{centre}: checked {} charged {} SU; {finding}",
            checked.map(|(count, noun)| counted(count, noun)).join(", "),
            verdict.charged.in_units()
        ))?;
    }
    match differences {
        0 => Ok(()),
        count => Err(Error::Conflict(format!("found {}", counted(count, "difference")))),
    }
}

/// Makes an error that names the file at fault.
pub(crate) fn in_file(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{}: {cause}", path.display()))
}
