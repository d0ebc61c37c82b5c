//! The queries that someone has saved under a name.

use bursar_domain::{PersonId, Title};

use crate::people::Cadence;
use crate::table::{Cell, Kind, Link, Table};
use crate::{Change, Error, Read, Result, Write, row};

const MOST_VIEWS: i64 = 50;

/// It replaces one of the same name. `query` is that of the stats page's address.
pub async fn save_view(write: &Write, name: &Title, query: &str, mailed: Cadence) -> Result<()> {
    let person = write.person().ok_or_else(Error::no_such_page)?;
    write.record(Change::event("view", name, "saved").confidential());
    store_view(write, person.id, name, query, mailed).await
}

pub(crate) async fn store_view(
    write: &Write,
    person: PersonId,
    name: &Title,
    query: &str,
    mailed: Cadence,
) -> Result<()> {
    let others = "SELECT COUNT(*) FROM saved_views WHERE centre_id = ? AND person_id = ? AND name <> ?";
    if sql!(others, write.centre.id, person, name.as_str()).aggregate::<i64>(write.db()).await?
        >= Some(MOST_VIEWS)
    {
        return Err(Error::Conflict(format!(
            "you have the limit of {MOST_VIEWS} saved views; remove one first"
        )));
    }
    let upsert = "INSERT INTO saved_views (centre_id, person_id, name, query, mailed) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT (centre_id, person_id, name) DO UPDATE SET query = excluded.query, mailed = excluded.mailed";
    sql!(upsert, write.centre.id, person, name.as_str(), query, mailed).run(write.db()).await.map(drop)
}

pub async fn forget_view(write: &Write, name: &str) -> Result<()> {
    let delete = "DELETE FROM saved_views WHERE centre_id = ? AND person_id = ? AND name = ?";
    if sql!(delete, write.centre.id, write.person().map(|own| own.id), name).run(write.db()).await? == 0 {
        return Err(Error::no_such("view", name));
    }
    write.record(Change::event("view", name, "removed").confidential());
    Ok(())
}

/// The actor's own.
pub async fn saved_views(read: &Read) -> Result<Table> {
    let mut table = Table::new(
        "My saved views",
        read.calendar(),
        [("view", "View", Kind::Text), ("query", "Query", Kind::Text), ("mailed", "Mailed", Kind::Text)],
    );
    let query =
        "SELECT name, query, mailed FROM saved_views WHERE centre_id = ? AND person_id = ? ORDER BY name";
    for (name, query, mailed) in sql!(query, read.centre.id, read.person().map(|own| own.id))
        .values::<(String, String, String)>(read.db())
        .await?
    {
        table.rows.push(row![Cell::from(name).leading_to(Link::Stats(query.clone())), query, mailed]);
    }
    Ok(table)
}

/// Removes a person's views, and their names from those of others.
pub(crate) async fn forget_views(
    write: &Write,
    person: PersonId,
    scrubber: &crate::audit::Scrubber,
) -> Result<()> {
    let centre = write.centre.id;
    for table in ["saved_views", "mailings"] {
        sql!(format!("DELETE FROM {table} WHERE centre_id = ? AND person_id = ?"), centre, person)
            .run(write.db())
            .await?;
    }
    let all = sql!("SELECT person_id, name, query FROM saved_views WHERE centre_id = ?", centre);
    for (owner, name, query) in all.values::<(PersonId, String, String)>(write.db()).await? {
        let pairs = url::form_urlencoded::parse(query.as_bytes());
        let pairs = pairs.map(|(key, value)| (key.to_string(), scrubber.clean_as(&value, key == "user")));
        let cleaned = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        if cleaned != query || scrubber.clean(&name) != name {
            let update = "UPDATE saved_views SET name = ?, query = ? WHERE centre_id = ? AND person_id = ? AND name = ?";
            let taken = sql!(
                "SELECT 1 FROM saved_views WHERE centre_id = ? AND person_id = ? AND name = ?",
                centre,
                owner,
                scrubber.clean(&name)
            );
            let new_name = if taken.exists(write.db()).await? { name.clone() } else { scrubber.clean(&name) };
            sql!(update, new_name, cleaned, centre, owner, name).run(write.db()).await?;
        }
    }
    Ok(())
}
