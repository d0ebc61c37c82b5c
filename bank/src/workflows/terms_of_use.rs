//! A centre's terms of use, by version. Accepting one version counts for all earlier ones too.

use bursar_domain::{Instant, Name, PersonId, long_day, signed};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;
use sea_orm::ColumnTrait;

use crate::directory::people;
use crate::store::db::Sql;
use crate::store::entities::{acceptance, terms_of_use};
use crate::workflows::outbox::{self, Message};
use crate::{Change, Error, MailPurpose, Person, Read, Result, Write};

pub type Version = terms_of_use::Model;

const KIND: &str = "terms of use";
const MAX_CHARACTERS: usize = 100_000;
/// The rest wait for the next minute, so that no job waits.
const MAX_EMAILS_AT_ONCE: i64 = 500;

/// A field that is `None` stays as it is.
pub struct Declaration {
    pub version: Name,
    pub text: Option<String>,
    /// A new version is needed from today, unless this says otherwise.
    pub from: Option<Date>,
    pub is_withdrawn: Option<bool>,
}

/// What the actor has still to accept.
#[derive(Clone)]
pub struct Pending {
    pub version: String,
    /// Their jobs wait from then on.
    pub required_from: Instant,
}

/// Lists the versions, the earliest first.
#[boxed]
pub(crate) async fn versions(read: &Read) -> Result<Vec<Version>> {
    read.select::<terms_of_use::Entity>().order_by(terms_of_use::Column::Id).all().await
}

/// The version that people are asked to accept.
#[use_case]
pub async fn latest(read: &Read) -> Result<Option<Version>> {
    let current = read.select::<terms_of_use::Entity>().where_eq(terms_of_use::Column::IsWithdrawn, false);
    current.order_by_desc(terms_of_use::Column::Id).one().await
}

#[boxed]
pub(crate) async fn find(read: &Read, version: &str) -> Result<Version> {
    let found =
        versions(read).await?.into_iter().find(|own| Name::key_of(&own.version) == Name::key_of(version));
    found.ok_or_else(|| Error::no_such("version of the terms of use", version))
}

#[use_case]
pub async fn declare(write: &Write, wanted: Declaration) -> Result<()> {
    write.require_admin()?;
    let stored =
        versions(write).await?.into_iter().find(|own| Name::key_of(&own.version) == wanted.version.key());
    let (calendar, mut change) = (write.calendar(), Change::to(KIND, &wanted.version, stored.is_none()));
    let mut row = match stored {
        Some(row) => row,
        None => Version {
            centre_id: write.centre.id,
            id: write.next_id::<terms_of_use::Entity>().await?,
            version: wanted.version.to_string(),
            text: String::new(),
            required_from: calendar.start_of(write.today()),
            is_withdrawn: false,
        },
    };
    if let Some(text) =
        wanted.text.map(|text| text.trim().replace("\r\n", "\n")).filter(|text| *text != row.text)
    {
        let accepted = write.select::<acceptance::Entity>().where_eq(acceptance::Column::TermsId, row.id);
        if accepted.filter(acceptance::Column::AcceptedAt.is_not_null()).exists().await? {
            let cause = format!(
                "people have accepted the version {} as it is; publish the new text as a new version",
                row.version
            );
            return Err(Error::in_field("text", cause));
        }
        change.note_if_old("another text");
        row.text = text;
    }
    if row.text.is_empty() || row.text.contains('\0') || row.text.chars().nth(MAX_CHARACTERS).is_some() {
        return Err(Error::in_field("text", "the terms need a plain text of up to 100,000 characters"));
    }
    change.set(&mut row.required_from, wanted.from.map(|day| calendar.start_of(day)), |at| {
        format!("needed from {}", long_day(calendar.day_of(*at)))
    });
    change.switch(&mut row.is_withdrawn, wanted.is_withdrawn, "withdrawn", "no longer withdrawn");
    write.record(change);
    write.save(row).await
}

/// The `FROM` and `WHERE` of the members of open projects who have accepted neither a version nor a later one. It calls the
/// people `p`.
pub(crate) fn yet_to_accept(read: &Read, version: &Version) -> Sql {
    sql!(
        "FROM people p WHERE p.centre_id = ? AND NOT p.is_removed AND EXISTS (
            SELECT 1 FROM members m JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
            WHERE m.centre_id = p.centre_id AND m.person_id = p.id AND NOT a.is_closed)
         AND NOT EXISTS (SELECT 1 FROM acceptances x
            WHERE x.centre_id = p.centre_id AND x.person_id = p.id AND x.terms_id >= ? AND x.accepted_at IS NOT NULL)",
        read.centre.id, version.id
    )
}

#[use_case]
pub async fn pending(read: &Read) -> Result<Option<Pending>> {
    pending_for(read, read.person().ok_or_else(Error::no_such_page)?.id).await
}

async fn pending_for(read: &Read, person: PersonId) -> Result<Option<Pending>> {
    let query = sql!(
        "SELECT t.version, t.required_from FROM terms_of_use t WHERE t.centre_id = ? AND NOT t.is_withdrawn
         AND NOT EXISTS (SELECT 1 FROM acceptances x WHERE x.centre_id = t.centre_id AND x.person_id = ? AND x.terms_id >= t.id
            AND x.accepted_at IS NOT NULL) ORDER BY t.id",
        read.centre.id, person
    );
    let all = query.values::<(String, Instant)>(read.db()).await?;
    let earliest = all.iter().map(|(_, from)| *from).min();
    Ok(all
        .into_iter()
        .next_back()
        .zip(earliest)
        .map(|((version, _), required_from)| Pending { version, required_from }))
}

/// The actor accepts the version that they have read, which must still be the latest.
#[use_case]
pub async fn accept(write: &Write, version: &str) -> Result<()> {
    let (person, version) = (write.person().ok_or_else(Error::no_such_page)?, find(write, version).await?);
    if latest(write).await?.is_none_or(|latest| latest.id != version.id) {
        return Err(Error::Conflict(
            "the terms of use have changed since you opened them; read them again".into(),
        ));
    }
    store_acceptance(write, person, &version, write.now).await
}

/// The first time at which they accepted stays.
#[boxed]
pub(crate) async fn store_acceptance(
    write: &Write,
    person: &Person,
    version: &Version,
    at: Instant,
) -> Result<()> {
    let own = write.select::<acceptance::Entity>().where_eq(acceptance::Column::PersonId, person.id);
    if own
        .where_eq(acceptance::Column::TermsId, version.id)
        .one()
        .await?
        .is_some_and(|row| row.accepted_at.is_some())
    {
        return Ok(());
    }
    write.record(Change::event(
        "person",
        &person.username,
        format!("accepted the {KIND} {}", version.version),
    ));
    write
        .save(acceptance::Model {
            centre_id: write.centre.id,
            person_id: person.id,
            terms_id: version.id,
            accepted_at: Some(at),
        })
        .await
}

/// Emails each member who has still to accept the latest version, once. Returns the number of emails.
#[use_case]
pub async fn ask(write: &Write, compose: impl Fn(&Person, &Pending) -> Message + Send + Sync) -> Result<i64> {
    write.require_admin()?;
    let Some(version) = latest(write).await? else { return Ok(0) };
    let unasked = sql!(
        "AND p.email IS NOT NULL AND NOT EXISTS (SELECT 1 FROM acceptances x
            WHERE x.centre_id = p.centre_id AND x.person_id = p.id AND x.terms_id = ?) ORDER BY p.id LIMIT ?",
        version.id,
        MAX_EMAILS_AT_ONCE
    );
    let ids =
        sql!("SELECT p.id").then(yet_to_accept(write, &version)).then(unasked).values(write.db()).await?;
    let (mut asked, mut messages) = (Vec::new(), Vec::new());
    for person in people::present(write, ids).await? {
        asked.push(acceptance::Model {
            centre_id: write.centre.id,
            person_id: person.id,
            terms_id: version.id,
            accepted_at: None,
        });
        messages.extend(
            pending_for(write, person.id).await?.map(|pending| (person.id, compose(&person, &pending), None)),
        );
    }
    write.insert_all(asked).await?;
    Ok(signed(outbox::enqueue_all(write, MailPurpose::Notice, messages).await?.len()))
}
