//! `bursar doctor`. A note is something that a centre may want as it is, and only a problem fails the command.

use bursar_app::{PublicUrl, probe_provider};
use bursar_bank::directory::{people, providers};
use bursar_bank::upkeep::operator::{self, CentreRow, Failure};
use bursar_bank::{Bank, Caller, Error, Result, Who, reports};
use bursar_domain::counted;

use super::print_line;
use crate::settings::Settings;

#[derive(Default)]
struct Report {
    problems: i64,
}

impl Report {
    fn well(&self, finding: impl AsRef<str>) -> Result<()> {
        print_line(format!("ok       {}", finding.as_ref()))
    }

    fn note(&self, finding: impl AsRef<str>) -> Result<()> {
        print_line(format!("note     {}", finding.as_ref()))
    }

    fn problem(&mut self, finding: impl std::fmt::Display, remedy: &str) -> Result<()> {
        self.problems += 1;
        print_line(format!("problem  {finding}\n         {remedy}"))
    }

    fn failing_task(&mut self, Failure { slug, task, first_failed_at, error, .. }: &Failure) -> Result<()> {
        self.problem(
            format!("{slug}: {} has failed since {}: {error}", task.title(), first_failed_at.timestamp()),
            "The other tasks go on. Remove the cause, and run bursar tick to try it again.",
        )
    }
}

pub async fn doctor(settings: &Settings) -> Result<()> {
    let (mut report, public_url) = (Report::default(), settings.public_url(None)?);
    match public_url.is_https() {
        true => report.well(format!("People reach the portal at {}", public_url.to("")))?,
        false => report.note(format!(
            "Links lead to {}. Behind a TLS proxy, set public_url or BURSAR_PUBLIC_URL.",
            public_url.to("")
        ))?,
    }
    if public_url.is_https() && !settings.behind_proxy {
        report.note("All visitors share the proxy's limit on signing in. Set behind_proxy or BURSAR_BEHIND_PROXY to true.")?;
    }
    match settings.mailer(&public_url)? {
        None => report.note(
            "Emails are not sent, but can be read in the portal. To send them, set smtp_url or \
                BURSAR_SMTP_URL.",
        )?,
        Some(mailer) => match mailer.probe().await {
            Ok(()) => report.well("The mail server answers")?,
            Err(cause) => report.problem(
                format!("The mail server: {cause}"),
                "Check the host, port, password and kind of TLS in smtp_url or BURSAR_SMTP_URL.",
            )?,
        },
    }
    match settings.open_bank().await {
        Ok(bank) => {
            report.well("The database answers, and its schema is up to date")?;
            let (wanted, statuses) = (settings.centres(&bank).await?, operator::statuses(&bank).await?);
            if statuses.is_empty() {
                report.problem(
                    "The database has no centre",
                    "Check that it is the right one, or create a centre with bursar serve.",
                )?;
            }
            for directory in settings.directories()?.all() {
                let slug = directory.centre();
                if statuses.iter().all(|status| status.slug != slug) {
                    report.problem(
                        format!("The settings have a directory for {slug}, which is not a centre"),
                        "Correct centre under [[ldap]].",
                    )?;
                } else if let Err(cause) = directory.probe().await {
                    report.problem(
                        format!("{slug}: {cause}"),
                        "Check url, ca_file, bind_dn, the password, base and groups under [[ldap]].",
                    )?;
                } else {
                    report.well(format!("{slug}: the LDAP directory answers"))?;
                }
            }
            let failures = operator::failures(&bank).await?;
            for slug in wanted {
                let status = statuses.iter().find(|status| status.slug == slug);
                let status = status.ok_or_else(|| Error::no_such("centre", &slug))?;
                for failure in failures.iter().filter(|failure| failure.slug == slug) {
                    report.failing_task(failure)?;
                }
                if let Err(cause) = centre(&mut report, &bank, status, &public_url).await {
                    report.problem(
                        format!("{slug} cannot be checked: {cause}"),
                        "Run bursar verify, and keep your backups from before.",
                    )?;
                }
            }
            bank.close().await?;
        }
        Err(cause) => report.problem(
            cause,
            "Check BURSAR_DATABASE_URL or the setting database, and that this user may use what it names.",
        )?,
    }
    if report.problems == 0 {
        Ok(())
    } else {
        Err(Error::Conflict(format!("found {}", counted(report.problems, "problem"))))
    }
}

async fn centre(report: &mut Report, bank: &Bank, status: &CentreRow, public_url: &PublicUrl) -> Result<()> {
    let slug = &status.slug;
    if status.suspended {
        return report.note(format!("{slug} is suspended"));
    }
    let read = bank.read(&Caller::new(slug, Who::Operator)).await?;
    let (progress, providers, admins) =
        (reports::set_up::progress(&read).await?, providers::all(&read).await?, people::admins(&read).await?);
    drop(read);
    match status.differences {
        None => report.note(format!("{slug} has never been verified. Run bursar verify."))?,
        Some(0) => report.well(format!("{slug}: the last verify found no difference"))?,
        Some(count) => report.problem(
            format!("{slug}: the last verify found {}", counted(count, "difference")),
            "Run bursar verify to see them, and keep your backups from before.",
        )?,
    }
    if progress.future_movements > 0 {
        report.note(format!(
            "{slug}: {} of funds will take effect only later, because the clock was ahead. The ledger has the dates.",
            counted(progress.future_movements, "movement")
        ))?;
    }
    if let Some(change) = progress.unfinished_change {
        report.note(format!(
            "{slug}: {change}. If that was interrupted, the server or bursar tick will finish it."
        ))?;
    }
    for cluster in &progress.faulty_clusters {
        report.problem(
            format!("{slug}: the scheduler of {cluster} is not set up correctly"),
            "The cluster's Set-up tab in the portal says what to change.",
        )?;
    }
    if admins.is_empty() {
        report.problem(
            format!("{slug} has no admin"),
            "Name one under admins in a centre file, and apply it.",
        )?;
    }
    if status.failed_mail > 0 {
        let finding = format!("{slug}: the mail server has refused {}", counted(status.failed_mail, "email"));
        report.problem(finding, &format!("See why at {}", public_url.to(format!("/{slug}/mail"))))?;
    }
    if providers.is_empty() {
        report.note(format!("{slug} has no identity provider, so people sign in by link"))?;
    }
    for provider in providers {
        match probe_provider(&provider, public_url, slug).await {
            Ok(()) => report.well(format!("{slug}: the provider {} answers", provider.name))?,
            Err(cause) => report.problem(
                format!("{slug}: the provider {}: {cause}", provider.name),
                "Check its issuer, and that this machine can reach it.",
            )?,
        }
    }
    match (progress.has_scheduler_token, progress.silent_clusters) {
        (false, _) => report.note(format!(
            "{slug}: no scheduler has a token. Make one with bursar token create --cluster NAME."
        )),
        (_, 0) => report.well(format!("{slug}: no cluster has been silent for a day")),
        (_, count) => report.problem(
            format!("{slug}: {} reported nothing for a day", counted(count, "cluster")),
            "bursar alerts names them. Check that the agent or hook runs there, and read its log.",
        ),
    }
}
