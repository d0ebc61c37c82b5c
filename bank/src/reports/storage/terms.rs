//! What admins have set: a file system's settings, prices and default quotas, and projects' own quotas.

use bursar_domain::Currency;
use bursar_domain::storage::{Billing, Counted, Size, System};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

use super::first_day;
use crate::books::allocations;
use crate::books::storage::quotas::{self as stored, Version};
use crate::directory::accounts::Account;
use crate::directory::filesystems::{self, Filesystem};
use crate::tables::{OrLabel, Report, Row};
use crate::{Read, Result};

/// A file system's settings. Sizes are written like `10 TB`.
#[derive(Row)]
pub struct FilesystemSettingsRow {
    #[row("File system")]
    pub filesystem: String,
    /// Bursar writes commands for this kind of file system.
    #[row("Type")]
    pub system: Option<System>,
    #[row("Path")]
    pub path: Option<String>,
    #[row("Counts")]
    pub counts: OrLabel<Counted>,
    #[row("Capacity")]
    pub capacity: Option<String>,
    #[row("Hard limit above the quota, in %")]
    pub hard_limit_percent: i32,
    #[row("Days with no snapshot before an alert")]
    pub silent_days: i32,
    #[row("PIs can ask for space")]
    pub takes_requests: bool,
}

pub fn settings(read: &Read, Filesystem { name, terms, .. }: &Filesystem) -> Report<FilesystemSettingsRow> {
    let mut report = Report::new("Settings", read.calendar());
    report.rows.push(FilesystemSettingsRow {
        filesystem: name.clone(),
        system: terms.system,
        path: terms.path.clone(),
        counts: OrLabel(terms.counts, "Whatever its reports have"),
        capacity: terms.capacity.map(|own| own.to_string()),
        hard_limit_percent: terms.hard_limit_percent,
        silent_days: terms.silent_days,
        takes_requests: terms.takes_requests,
    });
    report
}

/// What a file system charges, from its first day until the next price.
#[derive(Row)]
pub struct StoragePriceRow {
    #[row("File system")]
    pub filesystem: String,
    #[row("First day")]
    pub from: OrLabel<Date>,
    #[row("Bills for")]
    pub billing: Billing,
    #[row("Free TB for each project")]
    pub free_tb: Option<Decimal>,
    #[row("Price of a TB-month")]
    pub tb_month: Option<Decimal>,
    #[row("Currency")]
    pub currency: Option<Currency>,
}

pub fn prices(read: &Read, own: &Filesystem) -> Report<StoragePriceRow> {
    let mut report = Report::new("Prices", read.calendar());
    for tariff in own.terms.tariffs.iter().rev() {
        let (tb_month, currency) = tariff.price.clone().unzip();
        report.rows.push(StoragePriceRow {
            filesystem: own.name.clone(),
            from: OrLabel(first_day(read.calendar(), tariff.from), "Always"),
            billing: tariff.billing,
            free_tb: tb_month.map(|_| tariff.free.in_tb()),
            tb_month,
            currency,
        });
    }
    report
}

/// The quota of each project that has none of its own, from its first day until the next.
#[derive(Row)]
pub struct DefaultQuotaRow {
    #[row("File system")]
    pub filesystem: String,
    #[row("First day")]
    pub from: Date,
    /// It is written like `1 TB`, and is null where there is no default from that day on.
    #[row("Quota")]
    pub quota: OrLabel<String>,
    #[row("Most files")]
    pub files: Option<i64>,
}

pub fn defaults(read: &Read, own: &Filesystem) -> Report<DefaultQuotaRow> {
    let mut report = Report::new("Default quota", read.calendar());
    report.rows.extend(own.terms.defaults.iter().rev().map(|each| DefaultQuotaRow {
        filesystem: own.name.clone(),
        from: read.calendar().day_of(each.from),
        quota: OrLabel(each.size.map(|Size { bytes, .. }| bytes.to_string()), "None"),
        files: each.size.and_then(|size| size.files),
    }));
    report
}

/// A project's own quota, from its first day until its last or until the next row of its key.
#[derive(Row)]
pub struct QuotaRow {
    #[row("File system")]
    pub filesystem: String,
    /// It is written like `10 TB`.
    #[row("Quota")]
    pub quota: String,
    #[row("Most files")]
    pub files: Option<i64>,
    /// An increase comes on top of the default quota. Any other takes its place.
    #[row("Increase")]
    pub increase: bool,
    #[row("First day")]
    pub from: Date,
    /// The last day as it was entered.
    #[row("Entered last day")]
    pub through: Option<Date>,
    /// This is earlier than `through` where a later row has taken over.
    #[row("Last day")]
    pub last_day: OrLabel<Date>,
    /// This is null for the directory that has the project's name.
    #[row("Directory")]
    pub directory: Option<String>,
    #[row("Key")]
    pub key: String,
}

#[use_case]
pub async fn quotas(read: &Read, main: &Account) -> Result<Report<QuotaRow>> {
    let (mut all, filesystems) =
        (stored::select(read, sql!("AND account_id = ?", main.id)).await?, filesystems::all(read).await?);
    all.sort_by_key(|own| (own.row.filesystem_id, std::cmp::Reverse(own.row.starts_at)));
    let (mut report, calendar) = (Report::new("The project's own quotas", read.calendar()), read.calendar());

    report.rows.extend(all.into_iter().map(|own| {
        let ((from, through), Version { row, quota }) = (own.entered_days(calendar), own);
        QuotaRow {
            filesystem: filesystems
                .iter()
                .filter(|own| own.id == row.filesystem_id)
                .map(|own| own.name.as_str())
                .collect(),
            quota: row.bytes.to_string(),
            files: row.files,
            increase: row.is_increase,
            from,
            through,
            last_day: OrLabel(allocations::days_of(quota.period, calendar).1, "None"),
            directory: row.directory,
            key: row.name,
        }
    }));
    Ok(report)
}
