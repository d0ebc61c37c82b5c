//! A person's saved views.

use bursar_macros::use_case;

use crate::tables::table::{Cell, Kind, Link, Table};
use crate::{Read, Result, row};

/// The actor's own.
#[use_case]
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
