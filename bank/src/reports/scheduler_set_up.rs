//! How a cluster's scheduler is set up, for admins.

use bursar_domain::{Instant, grouped};
use bursar_macros::use_case;

use crate::directory::clusters::scheduler_accounts::Namesake;
use crate::directory::clusters::scheduler_reports::{self, Check, CheckResult};
use crate::directory::clusters::{self, Cluster, scheduler_accounts};
use crate::tables::{Linked, Report, Row, choices};
use crate::{Read, Result};

choices!(CheckResult { Fault => "Fault", Note => "Note", Ok => "OK" });

/// One check of a scheduler's set-up.
#[derive(Row)]
pub struct CheckRow {
    #[row("Check")]
    pub subject: String,
    #[row("Result")]
    pub result: CheckResult,
    #[row("Details", prose)]
    pub detail: String,
    #[row("As of")]
    pub checked_at: Option<Instant>,
}

/// Lists the checks that the cluster's agent last reported. Faults come first.
#[use_case]
pub async fn checks(read: &Read, cluster: &Cluster) -> Result<Report<CheckRow>> {
    read.require_admin()?;
    let (last, mut report) = (
        scheduler_reports::last(read, cluster.id).await?,
        Report::new("Checks of the set-up", read.calendar()),
    );
    let row =
        |Check { subject, result, detail }| CheckRow { subject, result, detail, checked_at: last.checked_at };
    report.rows.extend(last.checks()?.into_iter().map(row));
    let (given_back, waiting): (Vec<_>, Vec<_>) = scheduler_accounts::unmanaged(read, cluster.id)
        .await?
        .into_iter()
        .partition(|each| each.is_given_back);
    let charged = "Bursar charges their jobs to those projects, but does not check the jobs, and sets no limits or members.";
    let advice = "If one is someone else's, detach it. For that, the project must have another name.";
    for (accounts, subject, result, adopting) in [
        (waiting, "Accounts to adopt", CheckResult::Fault, "Adopt each account that is its project's own. "),
        (given_back, "Accounts given back", CheckResult::Note, ""),
    ] {
        report.rows.extend((!accounts.is_empty()).then(|| CheckRow {
            subject: subject.into(),
            result,
            detail: format!(
                "These accounts of the scheduler have a project's name: {}. {charged} {adopting}{advice}",
                some_names(&accounts)
            ),
            checked_at: Some(read.now),
        }));
    }
    report.rows.sort_by_key(|row| row.result);
    Ok(report)
}

fn some_names(accounts: &[Namesake]) -> String {
    const MOST: usize = 5;
    let name = |each: &Namesake| match each.is_former_name() {
        true => format!("{} (a former name of {})", each.name_key, each.account),
        false => each.name_key.clone(),
    };
    let more = (accounts.len() > MOST).then(|| format!("and {} more", grouped(accounts.len() - MOST)));
    Vec::from_iter(accounts.iter().take(MOST).map(name).chain(more)).join(", ")
}

/// Names the clusters whose set-up has a fault.
pub(super) async fn faulty_clusters(read: &Read) -> Result<Vec<String>> {
    let mut faulty = Vec::new();
    for cluster in clusters::all(read).await? {
        if checks(read, &cluster).await?.rows.iter().any(|row| row.result == CheckResult::Fault) {
            faulty.push(cluster.name);
        }
    }
    Ok(faulty)
}

/// An account of a scheduler that has the name of a project's account.
#[derive(Row)]
pub struct SchedulerAccountRow {
    #[row("Account in the scheduler")]
    pub scheduler_account: String,
    #[row("Account in Bursar")]
    pub account: Linked,
    /// Bursar made the account or an admin adopted it, so Bursar sets its members and limits.
    #[row("Managed by Bursar")]
    pub managed: bool,
    /// The project's account has been renamed since it had this name.
    #[row("Former name")]
    pub former_name: bool,
}

#[use_case]
pub async fn accounts(read: &Read, cluster: &Cluster) -> Result<Report<SchedulerAccountRow>> {
    read.require_admin()?;
    let mut report = Report::new("Accounts in the scheduler", read.calendar());
    for each in scheduler_accounts::namesakes(read, cluster.id).await? {
        let account = Linked::project(&each.account);
        report.rows.push(SchedulerAccountRow {
            former_name: each.is_former_name(),
            scheduler_account: each.name_key,
            account,
            managed: each.is_managed,
        });
    }
    Ok(report)
}
