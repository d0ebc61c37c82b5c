//! The parts of an alert email that are about storage.

use std::sync::Arc;

use bursar_bank::Centre;
use bursar_bank::workflows::alerts::{About, Absent, Concern, Directory, Finding, Stored};
use bursar_domain::alerts::Kind;
use bursar_domain::storage::UserUse;
use bursar_domain::{Share, counted, grouped, long_day};

use super::layout::{Draft, Gauge};
use crate::portal::PublicUrl;
use crate::routes::{Address, FilesystemPath, NewRequestPath, StoragePath};
use crate::ui::phrases::{moment, percent, storage};

const MAX_LISTED: usize = 3;

/// Whether two alerts are about one quota, and so share a section.
pub(super) fn are_together(one: &Finding, next: &Finding) -> bool {
    matches!((&one.about, &next.about), (About::Storage(one), About::Storage(next)) if Arc::ptr_eq(one, next))
}

/// Returns `None` for an alert that is not about storage.
pub(super) fn headline(centre: &Centre, finding: &Finding) -> Option<String> {
    let name = finding.account.as_ref().map_or("", |account| &account.name);
    match (&finding.about, finding.kind) {
        (About::Storage(own), Kind::QuotaEnding) => {
            storage::fall(&own.filesystem, &own.holding, &centre.calendar)
        }
        (About::Storage(own), _) if own.holding.quota.is_none() => {
            Some(format!("{name} still has data on {}, where its quota has ended", own.filesystem))
        }
        (About::Storage(own), Kind::OverQuota) => {
            Some(format!("{name} has filled its quota on {}", own.filesystem))
        }
        (About::Storage(own), _) => Some(format!("{name} has nearly filled its quota on {}", own.filesystem)),
        (About::Filesystem(name, Some(_)), _) => {
            Some(format!("The snapshots of the file system {name} have stopped"))
        }
        (About::Filesystem(name, None), _) => Some(format!("The file system {name} has sent no snapshot")),
        (About::Missing(Absent { filesystem, directories }), _) => Some(match &directories[..] {
            [_] => format!("A directory is missing from the snapshots of {filesystem}"),
            all => {
                format!("{} directories are missing from the snapshots of {filesystem}", grouped(all.len()))
            }
        }),
        _ => None,
    }
}

pub(super) fn section(
    draft: &mut Draft,
    centre: &Centre,
    public_url: &PublicUrl,
    people: &Directory,
    concern: &Concern<'_>,
) {
    let (text, filesystem) = match &concern.finding.about {
        About::Storage(own) => return quota(draft, centre, public_url, people, concern, own),
        About::Filesystem(name, Some(last)) => (
            format!(
                "The last snapshot is from {}. Until the next one comes, each directory keeps the use that it had then, in \
                 bills too. Check the job that sends the reports, and load any that were missed.",
                long_day(centre.calendar.day_of(*last))
            ),
            name,
        ),
        About::Filesystem(name, None) => {
            ("It has a token, but no report has come. Check the job that should send them.".into(), name)
        }
        About::Missing(Absent { filesystem, directories }) => {
            let more = if directories.len() > MAX_LISTED { " and others" } else { "" };
            let text = format!(
                "The latest snapshots lack {}{more}. A missing directory keeps its last use, in bills too. If it is gone, \
                 mark it as deleted. Otherwise check the report.",
                directories[..directories.len().min(MAX_LISTED)].join(", ")
            );
            (text, filesystem)
        }
        _ => return,
    };
    draft
        .paragraph(text)
        .links([("See the file system", public_url.to(FilesystemPath::new(&centre.slug, filesystem)))]);
}

fn quota(
    draft: &mut Draft,
    centre: &Centre,
    public_url: &PublicUrl,
    people: &Directory,
    concern: &Concern<'_>,
    own: &Stored,
) {
    let (Stored { filesystem, holding, users, .. }, calendar) = (own, &centre.calendar);
    let advice = match concern.finding.kind {
        Kind::QuotaEnding => {
            "Bursar deletes nothing, but the centre may stop new writes once the quota is too small."
        }
        _ => "Writes may fail once a quota is full. Delete or move what the project no longer needs.",
    };
    let measured = holding.used().map(|used| format!("It was measured on {}.", moment(used.at, calendar)));
    let sentences =
        [Some(storage::standing(filesystem, holding) + "."), storage::growth(holding, calendar), measured];
    draft.paragraph(Vec::from_iter(sentences.into_iter().flatten()).join(" "));

    let gauge = |label, share: Option<Share>, note: Option<String>| {
        Some(Gauge {
            label,
            share: share?,
            note: note?,
            colour: if share >= Some(Share::from_percent(90)) { "#b3261e" } else { "#1c5d96" },
        })
    };
    let files = holding.used().and_then(|used| used.files).zip(holding.quota.and_then(|quota| quota.files));
    let gauges = [
        gauge(
            "Space",
            holding.space_share(),
            holding
                .quota
                .map(|quota| format!("{} of {}", holding.bytes().readable(), quota.bytes.readable())),
        ),
        gauge(
            "Files",
            holding.files_share(),
            files.map(|(used, most)| format!("{} of {}", grouped(used), counted(most, "file"))),
        ),
    ];
    let user = |each: &UserUse| {
        let share = Share::of(each.bytes.0, holding.bytes().0).unwrap_or_default();
        (people.name_of(&each.username).to_owned(), format!("{} ({})", each.bytes.readable(), percent(share)))
    };
    let project = holding.project.as_ref().map_or("", |(_, name)| name);
    let ask = (own.takes_requests && concern.is_in_charge).then(|| {
        ("Ask for more storage", NewRequestPath::for_storage(&centre.slug, project, Some(filesystem)))
    });
    let links =
        ask.into_iter().chain([("See the storage", Address::at(StoragePath::new(&centre.slug, project)))]);
    draft
        .gauges(&Vec::from_iter(gauges.into_iter().flatten()))
        .list("Who uses the most", users.iter().take(MAX_LISTED).map(user))
        .paragraph(advice)
        .links(links.map(|(label, page)| (label, public_url.to(page))));
}
