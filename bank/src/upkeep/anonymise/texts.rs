//! Taking a person's names out of the text that each table holds.

use bursar_domain::{PersonId, RequestId};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityName, IdenStatic};
use serde_json::Value;

use super::scrub::Scrubber;
use crate::store::db::{from_json, to_json};
use crate::store::entities::{
    attachment, comment, join_request, mail, pull_back, request, reservation, review, run, saved_view,
    set_aside_row,
};
use crate::{MailPurpose, Result, Write};

/// A row that names someone who is anonymised may have their job's name too, so all of it goes.
pub(super) async fn forget_set_aside(write: &Write, scrubber: &Scrubber) -> Result<()> {
    use set_aside_row::{Column, Entity};
    let rows = write.select::<Entity>().filter(scrubber.is_mentioned_in(Column::Content.into_expr()));
    let mut rows: Vec<(i64, String)> = rows.values([Column::Id, Column::Content]).await?;
    rows.retain(|(_, content)| scrubber.clean_as(content, true) != *content);
    let naming = write.update::<Entity>().where_in(Column::Id, rows.into_iter().map(|(id, _)| id));
    naming.set(Column::Cause, "(erased)").set(Column::Content, "").run().await?;
    scrubber.clean_column(write, Entity.table_name(), Column::File.as_str()).await
}

/// Erases the emails to a person, and their names in emails to others.
pub(super) async fn forget_mail(write: &Write, person: PersonId, scrubber: &Scrubber) -> Result<()> {
    use mail::{Column, Entity};
    let own = write.update::<Entity>().where_eq(Column::PersonId, person);
    let own = own.set(Column::Subject, "(erased)").set(Column::Body, "").set(Column::Html, "");
    own.set(Column::Problem, None::<String>).run().await?;
    let mentions = write.select::<Entity>().where_not_in(Column::Purpose, MailPurpose::WITH_LINK);
    let mentions = mentions.filter(scrubber.is_mentioned_in(Column::Body.into_expr()));
    let mentions: Vec<(i64, String, String)> =
        mentions.values([Column::Id, Column::Subject, Column::Body]).await?;
    let cleaned = |(id, subject, body): (i64, String, String)| {
        (id, [scrubber.clean(&subject).into(), scrubber.clean(&body).into(), "".into()])
    };
    let columns = [Column::Subject, Column::Body, Column::Html];
    write.update_each::<Entity, _>(Column::Id, columns, mentions.into_iter().map(cleaned)).await
}

/// Deletes a person's attachments, and takes their names out of what anyone has written on any request.
pub(super) async fn forget_requests(write: &Write, person: PersonId, scrubber: &Scrubber) -> Result<()> {
    let own = write.select::<request::Entity>().where_eq(request::Column::ApplicantId, person);
    let own: Vec<RequestId> = own.values([request::Column::Id]).await?;
    write.delete::<attachment::Entity>().where_in(attachment::Column::RequestId, own.clone()).run().await?;
    let clean_in = |request: RequestId, json: &str| {
        let mut value: Value = from_json(json)?;
        for key in ["title", "justification", "results", "note", "remarks", "for_applicant"] {
            if let Some(Value::String(text)) = value.get_mut(key) {
                *text = scrubber.clean_as(text, own.contains(&request));
            }
        }
        to_json(&value)
    };
    let texts = Expr::cust("proposal || COALESCE(amendment, '') || COALESCE(decision, '')");
    for row in write.select::<request::Entity>().filter(scrubber.is_mentioned_in(texts)).all().await? {
        let clean = |json: &str| clean_in(row.id, json);
        let cleaned = request::Model {
            proposal: clean(&row.proposal)?,
            amendment: row.amendment.as_deref().map(clean).transpose()?,
            decision: row.decision.as_deref().map(clean).transpose()?,
            ..row
        };
        write.save(cleaned).await?;
    }
    let in_opinion = scrubber.is_mentioned_in(review::Column::Opinion.into_expr());
    for row in write.select::<review::Entity>().filter(in_opinion).all().await? {
        let clean = |json: &str| clean_in(row.request_id, json);
        write.save(review::Model { opinion: row.opinion.as_deref().map(clean).transpose()?, ..row }).await?;
    }
    let in_body = scrubber.is_mentioned_in(comment::Column::Body.into_expr());
    for row in write.select::<comment::Entity>().filter(in_body).all().await? {
        write
            .save(comment::Model { body: scrubber.clean_as(&row.body, own.contains(&row.request_id)), ..row })
            .await?;
    }
    Ok(())
}

pub(super) async fn forget_reservations(write: &Write, person: PersonId, scrubber: &Scrubber) -> Result<()> {
    for row in write.select::<reservation::Entity>().all().await? {
        let clean = |text: &str| scrubber.clean_as(text, row.person_id == person);
        let (purpose, remark) = (clean(&row.purpose), row.remark.as_deref().map(clean));
        if (&purpose, &remark) != (&row.purpose, &row.remark) {
            // The run that a reservation is charged as has its purpose for a name.
            let runs = write.update::<run::Entity>().where_eq(run::Column::JobId, row.run(0, 0).job_id);
            runs.where_eq(run::Column::JobName, &row.purpose)
                .set(run::Column::JobName, &purpose)
                .run()
                .await?;
            write.save(reservation::Model { purpose, remark, ..row }).await?;
        }
    }
    Ok(())
}

pub(super) async fn forget_pull_backs(write: &Write, scrubber: &Scrubber) -> Result<()> {
    for column in [pull_back::Column::Reason, pull_back::Column::Note] {
        scrubber.clean_column(write, pull_back::Entity.table_name(), column.as_str()).await?;
    }
    Ok(())
}

pub(super) async fn forget_join_requests(write: &Write, scrubber: &Scrubber) -> Result<()> {
    for column in [join_request::Column::Reason, join_request::Column::Note] {
        scrubber.clean_column(write, join_request::Entity.table_name(), column.as_str()).await?;
    }
    Ok(())
}

/// Removes a person's saved views, and their names from those of others.
pub(super) async fn forget_views(write: &Write, person: PersonId, scrubber: &Scrubber) -> Result<()> {
    use saved_view::{Column, Entity};
    write.delete::<Entity>().where_eq(Column::PersonId, person).run().await?;
    let all = write.select::<Entity>().values::<(PersonId, String, String)>([
        Column::PersonId,
        Column::Name,
        Column::Query,
    ]);
    for (owner, name, query) in all.await? {
        let pairs = url::form_urlencoded::parse(query.as_bytes());
        let pairs = pairs.map(|(key, value)| (key.to_string(), scrubber.clean_as(&value, key == "user")));
        let cleaned = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        let new_name = scrubber.clean(&name);
        if cleaned != query || new_name != name {
            let taken =
                write.select::<Entity>().where_eq(Column::PersonId, owner).where_eq(Column::Name, &new_name);
            let new_name = if taken.exists().await? { name.clone() } else { new_name };
            let view =
                write.update::<Entity>().where_eq(Column::PersonId, owner).where_eq(Column::Name, name);
            view.set(Column::Name, new_name).set(Column::Query, cleaned).run().await?;
        }
    }
    Ok(())
}
