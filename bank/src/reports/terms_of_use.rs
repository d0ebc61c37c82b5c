//! The versions of the terms of use, and who has accepted which.

use bursar_domain::Instant;
use bursar_macros::use_case;
use jiff::civil::Date;
use sea_orm::ColumnTrait;

use crate::store::entities::acceptance;
use crate::tables::table::Link;
use crate::tables::{Linked, Report, Row};
use crate::workflows::terms_of_use::{self, Version};
use crate::{Error, Read, Result};

/// A version of the terms of use.
#[derive(Row)]
pub struct TermsRow {
    #[row("Version")]
    pub version: String,
    /// From this day on, a job waits until its user has accepted this version or a later one.
    #[row("Needed from")]
    pub from: Date,
    #[row("Withdrawn")]
    pub withdrawn: bool,
    #[row("Accepted by")]
    pub accepted: i64,
    /// The members of open projects who have accepted neither this version nor a later one.
    #[row("Members yet to accept")]
    pub waiting: i64,
    #[row("Text", prose)]
    pub text: String,
}

/// Lists the versions for an admin, the latest first.
#[use_case]
pub async fn versions(read: &Read) -> Result<Report<TermsRow>> {
    read.require_admin()?;
    let mut report = Report::new("Versions", read.calendar());
    for own in terms_of_use::versions(read).await?.into_iter().rev() {
        let accepted = read.select::<acceptance::Entity>().where_eq(acceptance::Column::TermsId, own.id);
        report.rows.push(TermsRow {
            accepted: accepted.filter(acceptance::Column::AcceptedAt.is_not_null()).count().await?,
            waiting: if own.is_withdrawn { 0 } else { count_waiting(read, &own).await? },
            from: read.calendar().day_of(own.required_from),
            withdrawn: own.is_withdrawn,
            version: own.version,
            text: own.text,
        });
    }
    Ok(report)
}

async fn count_waiting(read: &Read, version: &Version) -> Result<i64> {
    Ok(sql!("SELECT COUNT(*)")
        .then(terms_of_use::yet_to_accept(read, version))
        .aggregate(read.db())
        .await?
        .unwrap_or(0))
}

/// The latest version of the terms of use, and whether you have accepted it.
#[derive(Row)]
pub struct OwnTermsRow {
    #[row("Version")]
    pub version: String,
    #[row("Needed from")]
    pub from: Date,
    #[row("You accepted it")]
    pub accepted_at: Option<Instant>,
    #[row("Text", prose)]
    pub text: String,
}

/// It has no row if the centre has no terms.
#[use_case]
pub async fn own(read: &Read) -> Result<Report<OwnTermsRow>> {
    let (person, mut report) =
        (read.person().ok_or_else(Error::no_such_page)?, Report::new("Terms of use", read.calendar()));
    if let Some(Version { id, version, text, required_from, .. }) = terms_of_use::latest(read).await? {
        let own = read.select::<acceptance::Entity>().where_eq(acceptance::Column::PersonId, person.id);
        let accepted_at =
            own.filter(acceptance::Column::TermsId.gte(id)).max(acceptance::Column::AcceptedAt).await?;
        report.rows.push(OwnTermsRow {
            version,
            from: read.calendar().day_of(required_from),
            accepted_at,
            text,
        });
    }
    Ok(report)
}

/// That someone has accepted a version of the terms of use. A member who has still to accept the latest has a row for it
/// with no time.
#[derive(Row)]
pub struct AcceptanceRow {
    #[row("Username")]
    pub username: Linked,
    #[row("Name")]
    pub full_name: Option<String>,
    #[row("Version")]
    pub version: String,
    #[row("Accepted")]
    pub accepted_at: Option<Instant>,
}

/// Lists those who have still to accept, and then the acceptances, the latest first.
#[use_case]
pub async fn acceptances(read: &Read) -> Result<Report<AcceptanceRow>> {
    read.require_admin()?;
    let (mut rows, mut report) =
        (Vec::new(), Report::new("Who has accepted, and who has not", read.calendar()));
    if let Some(latest) = terms_of_use::latest(read).await? {
        let query = sql!("SELECT p.username, p.full_name")
            .then(terms_of_use::yet_to_accept(read, &latest))
            .then(sql!("ORDER BY p.name_key"));
        let waiting = query.values::<(String, Option<String>)>(read.db()).await?;
        rows.extend(
            waiting.into_iter().map(|(username, name)| (username, name, latest.version.clone(), None)),
        );
    }
    let query = "SELECT p.username, p.full_name, t.version, x.accepted_at FROM acceptances x JOIN people p ON p.centre_id = x.centre_id AND p.id = x.person_id
         JOIN terms_of_use t ON t.centre_id = x.centre_id AND t.id = x.terms_id
         WHERE x.centre_id = ? AND x.accepted_at IS NOT NULL ORDER BY x.accepted_at DESC, p.name_key, t.id";
    rows.extend(
        sql!(query, read.centre.id)
            .values::<(String, Option<String>, String, Option<Instant>)>(read.db())
            .await?,
    );
    for (username, full_name, version, accepted_at) in rows {
        report.rows.push(AcceptanceRow {
            username: Linked::new(username.clone(), Link::Person(username)),
            full_name,
            version,
            accepted_at,
        });
    }
    Ok(report)
}
