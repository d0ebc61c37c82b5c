//! Alerts about storage: a project's quota for those who lead it, and a file system's snapshots for the admins.

use std::collections::HashMap;
use std::sync::Arc;

use bursar_domain::access::Scope;
use bursar_domain::alerts::{self, Kind, Sign};
use bursar_domain::books::Wallet;
use bursar_domain::storage::UserUse;
use bursar_domain::{AccountId, Instant};
use bursar_macros::boxed;

use super::{About, Finding};
use crate::books::storage::{self, Holding, readings};
use crate::directory::accounts::Account;
use crate::directory::filesystems::{self, Filesystem};
use crate::store::entities::credential;
use crate::{Read, Result};

/// A site may load its directories in several parts each night, so one that is a little late is not yet missing.
const MISSING_SECONDS: i64 = 36 * 3_600;

/// A project's storage on one file system.
#[derive(Debug)]
pub struct Stored {
    pub filesystem: String,
    pub takes_requests: bool,
    pub holding: Holding,
    /// Those who use the most, as far as the report says and the actor may see.
    pub users: Vec<UserUse>,
}

/// The directories of open projects that a file system's snapshots no longer have.
#[derive(Debug, Clone)]
pub struct Absent {
    pub filesystem: String,
    pub directories: Vec<String>,
}

pub(super) async fn findings(
    read: &Read,
    scope: &Scope,
    accounts: &[(Account, Wallet)],
    at: Instant,
) -> Result<Vec<Finding>> {
    let filesystems = filesystems::all(read).await?;
    if filesystems.is_empty() {
        return Ok(Vec::new());
    }
    let holdings = storage::holdings(read, scope, at).await?;
    let mut findings = if *scope == Scope::WholeCentre {
        for_admins(read, &filesystems, &holdings, at).await?
    } else {
        Vec::new()
    };
    let signs = |own: &Holding| {
        let [nearly, over] = own.fullness().map_or([None; 2], alerts::fullness);
        let ending = own.fall.and_then(|fall| alerts::ending(fall.period, at));
        [(Kind::OverQuota, over), (Kind::NearlyFull, nearly), (Kind::QuotaEnding, ending)]
    };
    let troubled = Vec::from_iter(
        holdings
            .into_iter()
            .filter(|own| !own.is_closed && signs(own).iter().any(|(_, sign)| sign.is_some())),
    );
    let users = storage::largest_users(read, &troubled).await?;
    let accounts: HashMap<AccountId, &Account> =
        accounts.iter().map(|(account, _)| (account.id, account)).collect();
    for (holding, users) in troubled.into_iter().zip(users) {
        let account = holding.project.as_ref().and_then(|(id, _)| accounts.get(id));
        let (Some(account), Some(on)) =
            (account, filesystems.iter().find(|own| own.id == holding.filesystem))
        else {
            continue;
        };
        let own = Arc::new(Stored {
            filesystem: on.name.clone(),
            takes_requests: on.terms.takes_requests,
            holding,
            users,
        });
        let finding = |(kind, sign): (Kind, Option<Sign>)| {
            Some(Finding::new(kind, sign?, Some(account), About::Storage(own.clone())))
        };
        findings.extend(signs(&own.holding).into_iter().filter_map(finding));
    }
    Ok(findings)
}

/// Finds the alerts that are about no account.
#[boxed]
pub(crate) async fn of_filesystems(read: &Read, at: Instant) -> Result<Vec<Finding>> {
    let filesystems = filesystems::all(read).await?;
    if filesystems.is_empty() {
        return Ok(Vec::new());
    }
    for_admins(read, &filesystems, &storage::holdings(read, &Scope::WholeCentre, at).await?, at).await
}

async fn for_admins(
    read: &Read,
    filesystems: &[Filesystem],
    holdings: &[Holding],
    at: Instant,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for own in filesystems {
        let last_day = readings::last_day(read, own.id, at).await?;
        // A file system that has a token is expected to report, even if it never has.
        let tokens = read.select::<credential::Entity>().where_eq(credential::Column::FilesystemId, own.id);
        let since = last_day
            .or(tokens.order_by(credential::Column::CreatedAt).value(credential::Column::CreatedAt).await?);
        let days =
            since.map_or(0, |since| (read.calendar().day_of(at) - read.calendar().day_of(since)).get_days());
        if own.terms.silent_days > 0 && days > own.terms.silent_days {
            findings.push(Finding::new(
                Kind::NoSnapshots,
                Sign::Active(0),
                None,
                About::Filesystem(own.name.clone(), last_day),
            ));
        }
        let billed = holdings
            .iter()
            .filter(|each| each.filesystem == own.id && each.project.is_some() && !each.is_closed);
        let missing = billed
            .flat_map(|each| &each.directories)
            .filter(|each| each.is_missing && at.seconds_since(each.reading.at) > MISSING_SECONDS);
        // The alert is sent again when a directory goes missing later than the others did.
        if let Some(latest) = missing.clone().map(|each| each.reading.at).max() {
            let absent = Absent {
                filesystem: own.name.clone(),
                directories: missing.map(|each| each.name.clone()).collect(),
            };
            let sign = Sign::Active(latest.unix() / Instant::DAY_SECONDS);
            findings.push(Finding::new(Kind::MissingDirectories, sign, None, About::Missing(absent)));
        }
    }
    Ok(findings)
}
