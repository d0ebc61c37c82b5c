//! The quotas that Bursar wants, against the limits that the file system reports.

use bursar_domain::access::Scope;
use bursar_domain::storage::{Bytes, Limit};
use bursar_macros::use_case;

use super::commands;
use crate::books::storage::{self, Holding};
use crate::directory::filesystems::Filesystem;
use crate::tables::table::Link;
use crate::tables::{Linked, OrLabel, Report, Row, choices};
use crate::{Error, Read, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Difference {
    BelowUse,
    Differs,
    Ended,
    NoDirectory,
    Unknown,
}

choices!(Difference {
    BelowUse => "It differs, and more is used already",
    Differs => "It differs",
    Ended => "The quota has ended",
    NoDirectory => "No snapshot has the directory",
    Unknown => "The report has no limits",
});

impl Difference {
    /// Whether a snapshot shows that a command is needed.
    pub(super) fn is_known(self) -> bool {
        matches!(self, Self::BelowUse | Self::Differs)
    }
}

fn actual(own: &Holding) -> Option<Limit> {
    own.present().next()?.limit.filter(|_| own.present().count() == 1)
}

pub(super) fn difference(own: &Holding) -> Option<Difference> {
    match (own.quota, actual(own)) {
        (None, _) => {
            (own.has_ended && own.present().next().is_some() && !own.is_closed).then_some(Difference::Ended)
        }
        (Some(wanted), Some(limit)) if limit.gives(wanted) => None,
        (Some(wanted), Some(_)) => {
            Some(if own.bytes() > wanted.bytes { Difference::BelowUse } else { Difference::Differs })
        }
        (Some(_), None) if own.present().next().is_none() => Some(Difference::NoDirectory),
        (Some(_), None) => Some(Difference::Unknown),
    }
}

/// A quota that the file system's latest snapshot does not show.
#[derive(Row)]
pub struct QuotaChangeRow {
    #[row("Project")]
    pub project: Linked,
    #[row("Directory")]
    pub directory: String,
    #[row("Wanted")]
    pub wanted_bytes: Option<Bytes>,
    /// The soft limit, or else the hard one. It is null if there is none, or the report does not say.
    #[row("Actual")]
    pub actual_bytes: OrLabel<Bytes>,
    #[row("Wanted files")]
    pub wanted_files: Option<i64>,
    #[row("Actual files")]
    pub actual_files: Option<i64>,
    #[row("State")]
    pub state: Difference,
}

async fn differences(read: &Read, filesystem: &Filesystem) -> Result<Vec<(Difference, Holding)>> {
    read.require_admin()?;
    let all = storage::holdings(read, &Scope::WholeCentre, read.now).await?.into_iter();
    let mut all = Vec::from_iter(
        all.filter(|own| own.filesystem == filesystem.id).filter_map(|own| Some((difference(&own)?, own))),
    );
    all.sort_by_key(|(difference, _)| *difference);
    Ok(all)
}

#[use_case]
pub async fn quota_changes(read: &Read, filesystem: &Filesystem) -> Result<Report<QuotaChangeRow>> {
    let mut report = Report::new("Quotas to set", read.calendar());
    for (state, own) in differences(read, filesystem).await? {
        let (limit, project) = (actual(&own), own.project.map(|(_, name)| name).unwrap_or_default());
        report.rows.push(QuotaChangeRow {
            project: Linked::new(project.clone(), Link::Storage(project)),
            directory: own.name,
            wanted_bytes: own.quota.map(|own| own.bytes),
            actual_bytes: OrLabel(
                limit.and_then(|own| own.bytes),
                if limit.is_some() { "No limit" } else { "Not known" },
            ),
            wanted_files: own.quota.and_then(|own| own.files),
            actual_files: limit.and_then(|own| own.files),
            state,
        });
    }
    Ok(report)
}

/// Writes a shell script that would set the quotas. What needs a person's decision is a comment in it.
#[use_case]
pub async fn quota_script(read: &Read, filesystem: &Filesystem) -> Result<String> {
    let all = differences(read, filesystem).await?;
    let system = filesystem.terms.system.ok_or_else(|| {
        Error::Conflict(format!(
            "the file system {} has no type; set it to Lustre, GPFS or ZFS to get commands",
            filesystem.name
        ))
    })?;
    let mut script = format!(
        "#!/bin/sh\n# These commands set the quotas of {}. Read them before you run them.\n",
        filesystem.name
    );
    for (difference, own) in all {
        let command = own.quota.ok_or("its quota has ended, so decide what becomes of its data");
        script += &match command.and_then(|size| commands::setting(filesystem, system, &own, size)) {
            Ok(command) if difference == Difference::BelowUse => {
                format!(
                    "# The project already uses {}, so this stops it from writing.\n{command}\n",
                    own.bytes().readable()
                )
            }
            Ok(command) => command + "\n",
            Err(cause) => {
                format!("# There is no command for {}: {cause}.\n", bursar_domain::quoted(&own.name))
            }
        };
    }
    Ok(script)
}
