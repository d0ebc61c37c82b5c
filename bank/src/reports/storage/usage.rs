//! What each project uses of its quota, and who uses it.

use std::collections::BTreeMap;

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::alerts::{self, Sign};
use bursar_domain::storage::Bytes;
use bursar_domain::{AccountId, Amount, Currency, Instant, Month, Share};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::books::storage::{self, Holding};
use crate::directory::accounts::{self, Account};
use crate::directory::filesystems::{self, Filesystem};
use crate::reports::billing::{may_see_bill, quantity};
use crate::reports::usage::QuarterSummary;
use crate::tables::table::{Cell, Link};
use crate::tables::{ExactQuantity, Linked, Report, Row, choices};
use crate::workflows::billing;
use crate::workflows::requests::Request;
use crate::{Read, Result, row};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum StorageState {
    Closed,
    Ended,
    OverQuota,
    NearlyFull,
    Missing,
    NotMeasured,
    NoQuota,
    WithinQuota,
}

choices!(
    StorageState { Closed, Ended, OverQuota, NearlyFull, Missing, NotMeasured, NoQuota, WithinQuota },
    Self::label
);

impl StorageState {
    pub fn of(own: &Holding) -> Self {
        let [nearly, over] = own
            .fullness()
            .map_or([None; 2], alerts::fullness)
            .map(|sign| matches!(sign, Some(Sign::Active(_))));
        match own.quota {
            _ if own.is_closed => Self::Closed,
            None if own.has_ended => Self::Ended,
            _ if over => Self::OverQuota,
            _ if nearly => Self::NearlyFull,
            _ if own.is_missing() => Self::Missing,
            _ if own.directories.is_empty() => Self::NotMeasured,
            None => Self::NoQuota,
            Some(_) => Self::WithinQuota,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Closed => "The project is closed",
            Self::Ended => "The quota has ended",
            Self::OverQuota => "Over quota",
            Self::NearlyFull => "Nearly full",
            Self::Missing => "Missing from snapshots",
            Self::NotMeasured => "Not measured yet",
            Self::NoQuota => "No quota",
            Self::WithinQuota => "Within quota",
        }
    }
}

/// A project's directory on a file system. Use is null until a snapshot has the directory.
#[derive(Row)]
pub struct StorageRow {
    #[row("Project")]
    pub project: Linked,
    #[row("File system")]
    pub filesystem: String,
    #[row("Used")]
    pub used_bytes: Option<Bytes>,
    #[row("Quota")]
    pub quota_bytes: Option<Bytes>,
    #[row("Files")]
    pub files: Option<i64>,
    #[row("Most files")]
    pub quota_files: Option<i64>,
    /// The share of the space or of the files that is used, whichever is greater.
    #[row("% used")]
    pub used_percent: Option<Share>,
    #[row("State")]
    pub state: StorageState,
    #[row("Growth in 30 days")]
    pub growth_bytes: Option<Bytes>,
    /// The day on which that growth would reach the quota, if it is within three years.
    #[row("Full about")]
    pub full_on: Option<Date>,
    #[row("Directory")]
    pub directory: String,
    #[row("Measured")]
    pub measured_at: Option<Instant>,
}

#[derive(Debug, Clone, Default)]
pub struct StorageQuery {
    pub at: Option<String>,
    pub project: Option<String>,
    pub filesystem: Option<String>,
}

#[use_case]
pub async fn report(read: &Read, query: &StorageQuery) -> Result<Report<StorageRow>> {
    let (scope, at) = (
        accounts::scope_of_project(read, query.project.as_deref()).await?,
        read.instant_or_now(query.at.as_deref())?,
    );
    let filesystems = match &query.filesystem {
        Some(name) => vec![filesystems::find(read, name).await?],
        None => filesystems::all(read).await?,
    };
    let mut report = Report::new("Storage", read.calendar());
    for own in storage::holdings(read, &scope, at).await? {
        let on = filesystems.iter().find(|each| each.id == own.filesystem);
        let (Some((_, project)), Some(on), used) = (&own.project, on, own.used()) else { continue };
        report.rows.push(StorageRow {
            project: Linked::new(project.clone(), Link::Storage(project.clone())),
            filesystem: on.name.clone(),
            used_bytes: used.map(|own| own.bytes),
            quota_bytes: own.quota.map(|own| own.bytes),
            files: used.and_then(|own| own.files),
            quota_files: own.quota.and_then(|own| own.files),
            used_percent: own.quota.and(own.fullness()),
            state: StorageState::of(&own),
            growth_bytes: own.growth().map(|own| own.bytes),
            full_on: own.full_at().map(|at| read.calendar().day_of(at)),
            measured_at: used.map(|own| own.at),
            directory: own.name,
        });
    }
    Ok(report)
}

/// Lists the current storage of those of some accounts that the actor may see.
#[use_case]
pub async fn of_accounts(read: &Read, ids: Vec<AccountId>) -> Result<Vec<(Filesystem, Holding)>> {
    within(read, &read.scope().narrowed_to(ids)).await
}

/// Lists what the project of a request for storage has on that file system, for anyone who may read the request.
#[use_case]
pub async fn of_request(read: &Read, request: &Request) -> Result<Option<(Filesystem, Vec<Holding>)>> {
    let Some(asked) =
        request.proposal.storage.as_ref().filter(|_| request.rights.judge || request.rights.amend)
    else {
        return Ok(None);
    };
    let all = within(read, &Scope::Accounts(request.row.account_id.into_iter().collect())).await?;
    let own = all.into_iter().filter(|(on, _)| on.name == asked.filesystem).map(|(_, own)| own).collect();
    Ok(filesystems::all(read).await?.into_iter().find(|on| on.name == asked.filesystem).map(|on| (on, own)))
}

async fn within(read: &Read, scope: &Scope) -> Result<Vec<(Filesystem, Holding)>> {
    let filesystems = filesystems::all(read).await?;
    if filesystems.is_empty() {
        return Ok(Vec::new());
    }
    let on = |own: Holding| Some((filesystems.iter().find(|each| each.id == own.filesystem)?.clone(), own));
    Ok(storage::holdings(read, scope, read.now).await?.into_iter().filter_map(on).collect())
}

/// One of those who use the most of a project's directory, as its latest snapshot says.
#[derive(Row)]
pub struct StorageUserRow {
    #[row("User", person)]
    pub user: String,
    #[row("File system")]
    pub filesystem: String,
    #[row("Used")]
    pub used_bytes: Bytes,
    #[row("% of the project's use")]
    pub share_percent: Option<Share>,
    #[row("Files")]
    pub files: Option<i64>,
}

#[use_case]
pub async fn users(read: &Read, main: &Account) -> Result<Report<StorageUserRow>> {
    let (filesystems, holdings): (Vec<_>, Vec<_>) =
        of_accounts(read, vec![main.id]).await?.into_iter().unzip();
    let mut report = Report::new("Who uses the most", read.calendar());
    for ((on, holding), users) in
        filesystems.iter().zip(&holdings).zip(storage::largest_users(read, &holdings).await?)
    {
        report.rows.extend(users.into_iter().map(|own| StorageUserRow {
            user: own.username,
            filesystem: on.name.clone(),
            used_bytes: own.bytes,
            share_percent: Share::of(own.bytes.0, holding.bytes().0),
            files: own.files,
        }));
    }
    Ok(report)
}

/// What a project is billed for one file system in one month.
#[derive(Row)]
pub struct StorageChargeRow {
    #[row("Project")]
    pub project: Linked,
    #[row("Month")]
    pub month: Month,
    #[row("File system")]
    pub filesystem: String,
    #[row("TB-months")]
    pub quantity: Decimal,
    #[row("Price of a TB-month")]
    pub unit_price: Decimal,
    #[row("Amount")]
    pub amount: ExactQuantity,
}

/// Lists a quarter's charges for storage: a project's, or those that a department and the ones below it pay.
#[use_case]
pub async fn charges_in(
    read: &Read,
    account: &Account,
    summary: &QuarterSummary,
) -> Result<Report<StorageChargeRow>> {
    let mut report = Report::new("Charges for storage", read.calendar());
    if !read.actor().may(Permission::ViewBilling, Target::Account(account.id))
        || filesystems::all(read).await?.is_empty()
    {
        return Ok(report);
    }
    let own = Vec::from_iter([account].into_iter().chain(&summary.below).cloned());
    let is_office = account.holder.passes_funds_on();
    let by_id: BTreeMap<AccountId, &Account> = own.iter().map(|each| (each.id, each)).collect();
    let is_shown = |line: &billing::Line| {
        let is_ours =
            !is_office || by_id.get(&line.payer).is_some_and(|payer| payer.holder.passes_funds_on());
        is_ours && may_see_bill(read, line.whole.account, line.payer)
    };
    let (mut sums, mut totals) = (BTreeMap::<_, [Amount; 2]>::new(), BTreeMap::<Currency, Amount>::new());
    for billing::Line { whole, quantity, amount, .. } in
        billing::storage_lines(read, &own, read.calendar().quarter(summary.quarter))
            .await?
            .into_iter()
            .filter(is_shown)
    {
        let total = totals.entry(whole.money.clone()).or_default();
        *total = total.plus(amount)?;
        let sum = sums.entry((&by_id[&whole.account].name, whole)).or_default();
        *sum = [sum[0].plus(quantity)?, sum[1].plus(amount)?];
    }
    report.rows.extend(sums.into_iter().map(|((project, whole), [used, amount])| StorageChargeRow {
        project: Linked::new(project.clone(), Link::Storage(project.clone())),
        month: whole.month,
        filesystem: whole.item,
        quantity: quantity(used),
        unit_price: whole.unit_price,
        amount: ExactQuantity::new(amount, &whole.money),
    }));
    let label = |column: usize| if (column == 0) == is_office { "Total" } else { "" };
    report.footer.extend(
        totals.iter().map(|(money, total)| row![label(0), label(1), "", "", "", Cell::exact(*total, money)]),
    );
    if !is_office {
        report.omit("project");
    }
    Ok(report)
}
