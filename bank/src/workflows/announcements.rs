//! Announcements: a banner for some days, and an email on the first of them.

use std::collections::HashSet;

use bursar_domain::{ClusterId, Instant, MailId, Name, PersonId, Title, long_day, signed};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;
use sea_orm::ColumnTrait;

use crate::directory::{clusters, people};
use crate::store::db::Sql;
use crate::store::entities::announcement::{Column, Entity, Model};
use crate::store::entities::{announcement_reader as reader, mail};
use crate::workflows::outbox::{self, Message};
use crate::{Audience, Change, Error, MailPurpose, MailState, Person, Read, Result, Write};

pub type Announcement = Model;

const KIND: &str = "announcement";
const MAX_CHARACTERS: usize = 5_000;
/// A cluster's users are those who have started a job on it within this many days.
pub const RECENT_DAYS: i64 = 180;

pub struct Declaration {
    pub title: Title,
    pub text: String,
    pub from: Date,
    pub through: Date,
    /// With none, a new one is for everyone, and one that exists stays for whom it is.
    pub audience: Option<Audience>,
    pub cluster: Option<String>,
    /// This changes nothing once it has been sent.
    pub is_emailed: Option<bool>,
}

/// Lists them all for an admin, the latest first.
#[boxed]
pub(crate) async fn all(read: &Read) -> Result<Vec<Announcement>> {
    read.require_admin()?;
    read.select::<Entity>().order_by_desc(Column::StartsAt).order_by_desc(Column::Id).all().await
}

#[use_case]
pub async fn find(read: &Read, number: &str) -> Result<Announcement> {
    let found = all(read).await?.into_iter().find(|own| own.id.to_string() == number);
    found.ok_or_else(|| Error::no_such(KIND, number))
}

/// Finds the announcement that has a title and a first day. No two have the same.
#[boxed]
pub(crate) async fn titled(read: &Read, title: &Title, from: Date) -> Result<Option<Announcement>> {
    let of_day = read.select::<Entity>().where_eq(Column::StartsAt, read.calendar().start_of(from));
    Ok(of_day.all().await?.into_iter().find(|own| Name::key_of(&own.title) == Name::key_of(title.as_str())))
}

/// Makes an announcement, or changes one. A change sends no email again.
#[use_case]
pub async fn save(write: &Write, stored: Option<Announcement>, wanted: Declaration) -> Result<Announcement> {
    write.require_admin()?;
    let period = write.days(Some(&wanted.from.to_string()), Some(&wanted.through.to_string()))?;
    let text = wanted.text.trim().replace("\r\n", "\n");
    if text.is_empty() || text.contains('\0') || text.chars().nth(MAX_CHARACTERS).is_some() {
        return Err(Error::in_field("text", "an announcement needs a plain text of up to 5,000 characters"));
    } else if titled(write, &wanted.title, wanted.from)
        .await?
        .is_some_and(|other| Some(other.id) != stored.as_ref().map(|own| own.id))
    {
        return Err(Error::in_field(
            "title",
            "there is an announcement with this title and first day already; change that one",
        ));
    }
    let mut change = Change::to(KIND, &wanted.title, stored.is_none());
    let mut row = match stored {
        Some(row) => row,
        None => Model {
            centre_id: write.centre.id,
            id: write.next_id::<Entity>().await?,
            title: wanted.title.to_string(),
            text: text.clone(),
            audience: Audience::Everyone,
            cluster_id: None,
            starts_at: Instant::EARLIEST,
            ends_at: Instant::EARLIEST,
            is_emailed: true,
            is_sent: false,
        },
    };
    if let Some(readers) =
        audience(write, &wanted).await?.filter(|own| *own != (row.audience, row.cluster_id))
    {
        if row.is_sent {
            return Err(Error::in_field(
                "audience",
                "the announcement has gone out already; make a new one for other readers",
            ));
        }
        (row.audience, row.cluster_id) = readers;
        change.note(
            wanted
                .cluster
                .map_or(if readers.0 == Audience::Pis { "for PIs" } else { "for everyone" }.into(), |name| {
                    format!("for the users of {name}")
                }),
        );
    }
    change.set(&mut row.title, Some(wanted.title.to_string()), |_| "another title".into());
    change.set(&mut row.text, Some(text), |_| "another text".into());
    change.set(&mut row.starts_at, Some(period.start), |_| format!("from {}", long_day(wanted.from)));
    change.set(&mut row.ends_at, Some(period.end), |_| format!("through {}", long_day(wanted.through)));
    change.switch(&mut row.is_emailed, wanted.is_emailed.filter(|_| !row.is_sent), "emailed", "not emailed");
    write.record(change);
    write.save(row.clone()).await.map(|()| row)
}

async fn audience(read: &Read, wanted: &Declaration) -> Result<Option<(Audience, Option<ClusterId>)>> {
    match (wanted.audience, wanted.cluster.as_deref()) {
        (Some(Audience::Cluster), name) | (None, name @ Some(_)) => {
            let cluster = clusters::choose(read, name).await.map_err(|error| error.about_field("cluster"))?;
            Ok(Some((Audience::Cluster, Some(cluster.id))))
        }
        (Some(_), Some(_)) => Err(Error::in_field(
            "cluster",
            "a cluster is only for an announcement to a cluster's users; choose those, or no cluster",
        )),
        (audience, None) => Ok(audience.map(|audience| (audience, None))),
    }
}

/// Takes the banner down, and withdraws the emails that have not gone yet.
#[use_case]
pub async fn remove(write: &Write, own: &Announcement) -> Result<()> {
    write.require_admin()?;
    let readers = write.select::<reader::Entity>().where_eq(reader::Column::AnnouncementId, own.id);
    let mails: Vec<MailId> =
        readers.filter(reader::Column::MailId.is_not_null()).values([reader::Column::MailId]).await?;
    let waiting = write
        .select::<mail::Entity>()
        .where_in(mail::Column::Id, mails)
        .where_eq(mail::Column::State, MailState::Waiting);
    outbox::withdraw(write, &waiting.values([mail::Column::Id]).await?).await?;
    write.record(Change::event(KIND, &own.title, "removed"));
    write.delete::<Entity>().where_eq(Column::Id, own.id).run().await.map(drop)
}

/// This is true of the PIs and managers of open projects. It calls the people `p`.
const LEADS: &str = "EXISTS (SELECT 1 FROM members m JOIN projects j ON j.centre_id = m.centre_id AND j.id = m.project_id
    JOIN accounts a ON a.centre_id = j.centre_id AND a.project_id = j.id WHERE m.centre_id = p.centre_id AND m.person_id = p.id
    AND m.role IN ('pi', 'manager') AND NOT j.is_personal AND NOT a.is_closed)";

/// Lists the announcements that the actor is shown now, the latest first.
#[use_case]
pub async fn banners(read: &Read) -> Result<Vec<Announcement>> {
    let query = format!(
        "SELECT n.* FROM announcements n JOIN people p ON p.centre_id = n.centre_id AND p.id = ?
         WHERE n.centre_id = ? AND n.starts_at <= ? AND n.ends_at > ? AND CASE n.audience WHEN 'pis' THEN {LEADS}
            WHEN 'cluster' THEN EXISTS (SELECT 1 FROM announcement_readers r
                WHERE r.centre_id = n.centre_id AND r.announcement_id = n.id AND r.person_id = p.id)
            ELSE TRUE END ORDER BY n.starts_at DESC, n.id DESC"
    );
    sql!(query, read.person().map(|own| own.id), read.centre.id, read.now, read.now).rows(read.db()).await
}

/// Lists whom an announcement is for. For a cluster it reads the recent jobs, so it belongs in a `Read`.
#[use_case]
pub async fn readers(read: &Read, own: &Announcement) -> Result<Vec<PersonId>> {
    read.require_admin()?;
    let (centre, since) = (read.centre.id, read.now.plus_seconds(-RECENT_DAYS * Instant::DAY_SECONDS));
    let among: Option<Sql> = match own.audience {
        Audience::Everyone => None,
        Audience::Pis => Some(sql!(format!("AND {LEADS}"))),
        Audience::Cluster => Some(sql!(
            "AND p.id IN (SELECT r.person_id FROM accounts a CROSS JOIN runs r
                WHERE a.centre_id = ? AND r.centre_id = a.centre_id AND r.account_id = a.id AND r.started_at >= ? AND r.cluster_id = ?
             UNION SELECT person_id FROM holds WHERE centre_id = ? AND cluster_id = ? AND started_at >= ?)",
            centre, since, own.cluster_id, centre, own.cluster_id, since
        )),
    };
    let all = sql!("SELECT p.id FROM people p WHERE p.centre_id = ? AND NOT p.is_removed", centre);
    all.then_some(among).then(sql!("ORDER BY p.id")).values(read.db()).await
}

/// Lists the announcements whose first day has come, and that have not been sent.
#[use_case]
pub async fn due(read: &Read) -> Result<Vec<Announcement>> {
    read.require_admin()?;
    let unsent =
        read.select::<Entity>().where_eq(Column::IsSent, false).filter(Column::StartsAt.lte(read.now));
    unsent.filter(Column::EndsAt.gt(read.now)).order_by(Column::Id).all().await
}

/// Sends an announcement to some of its readers, once to each, unless it has changed since they were found. Returns the number
/// of emails.
#[use_case]
pub async fn send(
    write: &Write,
    own: &Announcement,
    some: &[PersonId],
    are_last: bool,
    compose: impl Fn(&Person, &Announcement) -> Message + Send + Sync,
) -> Result<i64> {
    if !due(write).await?.contains(own) {
        return Ok(0);
    }
    let known = write.select::<reader::Entity>().where_eq(reader::Column::AnnouncementId, own.id);
    let known: HashSet<PersonId> = known
        .where_in(reader::Column::PersonId, some.iter().copied())
        .values([reader::Column::PersonId])
        .await?
        .into_iter()
        .collect();
    let new = people::present(write, some.iter().copied().filter(|id| !known.contains(id)).collect()).await?;
    let (mailed, others): (Vec<_>, Vec<_>) =
        new.iter().partition(|person| own.is_emailed && person.email.is_some());
    let messages = mailed.iter().map(|person| (person.id, compose(person, own), None)).collect();
    let mails = outbox::enqueue_all(write, MailPurpose::Notice, messages).await?;
    let row = |person: &Person, mail_id| reader::Model {
        centre_id: write.centre.id,
        announcement_id: own.id,
        person_id: person.id,
        mail_id,
    };
    let rows = mailed.iter().zip(&mails).map(|(person, mail)| row(person, Some(*mail)));
    write.insert_all(rows.chain(others.iter().map(|person| row(person, None))).collect::<Vec<_>>()).await?;
    write.save(Model { is_sent: are_last, ..own.clone() }).await?;
    Ok(signed(mails.len()))
}
