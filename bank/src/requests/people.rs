//! What becomes of requests when a person is removed, merged or anonymised.

use bursar_domain::{PersonId, RequestId};
use serde_json::Value;

use super::entity::Model;
use super::review_entity;
use crate::audit::Scrubber;
use crate::db::{from_json, to_json};
use crate::{Result, Write};

/// They owe no review any more.
pub(crate) async fn release(write: &Write, person: PersonId) -> Result<()> {
    let delete =
        "DELETE FROM reviews WHERE centre_id = ? AND person_id = ? AND opinion IS NULL AND NOT is_conflict";
    sql!(delete, write.centre.id, person).run(write.db()).await?;
    let written = "UPDATE reviews SET due_at = NULL WHERE centre_id = ? AND person_id = ?";
    sql!(written, write.centre.id, person).run(write.db()).await.map(drop)
}

/// Of two rows on one request, a conflict stands, and then a review that was given.
pub(crate) async fn hand_over(write: &Write, gone: PersonId, kept: PersonId) -> Result<()> {
    let (centre, weight) = (write.centre.id, |table: &str| {
        format!("CASE WHEN {table}.is_conflict THEN 2 WHEN {table}.opinion IS NOT NULL THEN 1 ELSE 0 END")
    });
    for (loser, winner, order) in [(gone, kept, ">="), (kept, gone, ">")] {
        let delete = format!(
            "DELETE FROM reviews WHERE centre_id = ? AND person_id = ? AND EXISTS (SELECT 1 FROM reviews w
             WHERE w.centre_id = reviews.centre_id AND w.request_id = reviews.request_id AND w.person_id = ? AND {} {order} {})",
            weight("w"),
            weight("reviews")
        );
        sql!(delete, centre, loser, winner).run(write.db()).await?;
    }
    for (table, column) in [("reviews", "person_id"), ("requests", "applicant_id"), ("comments", "author_id")]
    {
        sql!(
            format!("UPDATE {table} SET {column} = ? WHERE centre_id = ? AND {column} = ?"),
            kept,
            centre,
            gone
        )
        .run(write.db())
        .await?;
    }
    Ok(())
}

/// Deletes their attachments, and takes their names out of what anyone has written.
pub(crate) async fn forget(write: &Write, person: PersonId, scrubber: &Scrubber) -> Result<()> {
    let centre = write.centre.id;
    let delete = "DELETE FROM attachments WHERE centre_id = ? AND request_id IN (SELECT id FROM requests WHERE centre_id = ? AND applicant_id = ?)";
    sql!(delete, centre, centre, person).run(write.db()).await?;
    let own = sql!("SELECT id FROM requests WHERE centre_id = ? AND applicant_id = ?", centre, person);
    let own: Vec<RequestId> = own.values(write.db()).await?;
    let clean_in = |request: RequestId, json: &str| {
        let mut value: Value = from_json(json)?;
        for key in ["title", "justification", "results", "note", "remarks", "for_applicant"] {
            if let Some(Value::String(text)) = value.get_mut(key) {
                *text = scrubber.clean_as(text, own.contains(&request));
            }
        }
        to_json(&value)
    };
    let requests = sql!("SELECT * FROM requests WHERE centre_id = ?", centre)
        .then(scrubber.mentioned_in("proposal || COALESCE(amendment, '') || COALESCE(decision, '')"));
    for row in requests.rows::<Model>(write.db()).await? {
        let clean = |json: &str| clean_in(row.id, json);
        write
            .save(Model {
                proposal: clean(&row.proposal)?,
                amendment: row.amendment.as_deref().map(clean).transpose()?,
                decision: row.decision.as_deref().map(clean).transpose()?,
                ..row
            })
            .await?;
    }
    let reviews =
        sql!("SELECT * FROM reviews WHERE centre_id = ?", centre).then(scrubber.mentioned_in("opinion"));
    for row in reviews.rows::<review_entity::Model>(write.db()).await? {
        let clean = |json: &str| clean_in(row.request_id, json);
        write
            .save(review_entity::Model { opinion: row.opinion.as_deref().map(clean).transpose()?, ..row })
            .await?;
    }
    let comments = sql!("SELECT id, request_id, body FROM comments WHERE centre_id = ?", centre)
        .then(scrubber.mentioned_in("body"));
    for (id, request, body) in comments.values::<(i64, RequestId, String)>(write.db()).await? {
        sql!(
            "UPDATE comments SET body = ? WHERE centre_id = ? AND id = ?",
            scrubber.clean_as(&body, own.contains(&request)),
            centre,
            id
        )
        .run(write.db())
        .await?;
    }
    Ok(())
}
