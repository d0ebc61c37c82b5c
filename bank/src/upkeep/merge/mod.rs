//! Two usernames that turn out to be one person.

mod rules;

use bursar_domain::PersonId;
use bursar_domain::access::Role;
use bursar_macros::use_case;

use sea_orm::ColumnTrait;

use rules::OnMerge;
pub(crate) use rules::rules;

use crate::books::{holds, runs};
use crate::directory::{accounts, clusters, credentials, people, projects, providers};
use crate::store::entities::{acceptance, department_role, mailing, person};
use crate::{Change, Error, Result, Write};

/// The kept person gets the other's jobs and roles, and whatever details they lack. The other username goes on
/// meaning them, in logs and to schedulers. Every power that changes hands is recorded, and returned in words.
#[use_case]
pub async fn merge(write: &Write, username: &str, into: &str) -> Result<String> {
    write.require_admin()?;
    let gone = people::required_row(write, username).await?;
    people::require_active(write, "into", into).await.map_err(|error| error.about_field("into"))?;
    let kept = people::required_row(write, into).await?;
    if gone.id == kept.id {
        return Err(Error::in_field("into", "choose another person than the one you are merging"));
    } else if let Some(row) = [&gone, &kept].into_iter().find(|row| row.sponsor_id.is_some()) {
        return Err(Error::Conflict(format!(
            "a PI gave the email address of {}; confirm it first",
            row.username
        )));
    }
    let (roles_before, handed_over) =
        (people::roles_held(write, kept.id).await?, access_gained(write, &gone, &kept).await?);
    let moved = move_rows(write, gone.id, kept.id).await?;

    let kept = person::Model {
        full_name: kept.full_name.or(gone.full_name.clone()),
        full_name_key: kept.full_name_key.or(gone.full_name_key.clone()),
        email: kept.email.or(gone.email.clone()),
        default_account_id: kept.default_account_id.or(gone.default_account_id),
        is_admin: kept.is_admin || gone.is_admin,
        needs_review: false,
        ..kept
    };
    if let Some(default) = kept.default_account_id {
        runs::assign_unassigned(write, kept.id, &accounts::by_id(write, default).await?).await?;
    }
    let details = format!("merged into {} with {}", kept.username, bursar_domain::counted(moved, "job"));
    write.record(Change::event("person", &gone.username, details));
    let mut gains = Change::to("person", &kept.username, false);
    handed_over.into_iter().for_each(|gain| gains.note(gain));
    for held in people::roles_held(write, kept.id).await?.iter().filter(|held| !roles_before.contains(held)) {
        let (account, role) = held;
        gains.note(format!(
            "becomes {} of {account}",
            if *role == Role::Pi { "PI".into() } else { role.to_string() }
        ));
    }
    let in_words = gains.details();
    write.record(gains);
    let merged_into_id = Some(kept.id);
    write
        .save(person::Model {
            merged_into_id,
            is_removed: true,
            is_admin: false,
            needs_review: false,
            default_account_id: None,
            ..gone
        })
        .await?;
    write.save(kept).await.map(|()| in_words)
}

/// Returns the number of runs that it moved.
async fn move_rows(write: &Write, gone: PersonId, kept: PersonId) -> Result<i64> {
    holds::move_to_person(write, gone, kept).await?;
    let moved = runs::move_to_person(write, gone, kept).await?;
    projects::merge_members(write, gone, kept).await?;
    merge_department_roles(write, gone, kept).await?;
    clusters::merge_bars(write, gone, kept).await?;
    drop_weaker_reviews(write, gone, kept).await?;
    credentials::revoke_all(write, gone).await?;
    // Without its email, a summary that the kept person inherits is not written again if that email is withdrawn.
    let mailings = write.update::<mailing::Entity>().where_eq(mailing::Column::PersonId, gone);
    mailings.set(mailing::Column::MailId, None::<i64>).run().await?;
    // Having only been asked to accept the terms of use must not take the place of having accepted them.
    let asked = write.delete::<acceptance::Entity>().where_in(acceptance::Column::PersonId, [gone, kept]);
    asked.filter(acceptance::Column::AcceptedAt.is_null()).run().await?;
    let stays_unnamed = people::preferences_of(write, Some(gone)).await?.stays_unnamed;
    for (reference, rule) in rules() {
        match rule {
            OnMerge::Repoint => {}
            OnMerge::RepointUnlessTaken => reference.delete_duplicates(write, gone.0, kept.0).await?,
            OnMerge::OwnStep | OnMerge::Keep => continue,
        }
        reference.repoint(write, gone.0, kept.0).await?;
    }
    if stays_unnamed {
        let own = people::preferences_of(write, Some(kept)).await?;
        people::save_preferences(write, kept, &people::Preferences { stays_unnamed, ..own }).await?;
    }
    Ok(moved)
}

/// Where both have a role in one department or committee, the stronger one is kept.
async fn merge_department_roles(write: &Write, gone: PersonId, kept: PersonId) -> Result<()> {
    use department_role::{Column, Entity, Model};
    let own = write.select::<Entity>().where_eq(Column::PersonId, kept).all().await?;
    let is_gain = |other: &Model| {
        let held = own.iter().find(|own| own.department_id == other.department_id);
        matches!(other.role, Role::Officer | Role::Chair)
            || held.is_none_or(|held| held.role == Role::Reviewer)
    };
    let others = write.select::<Entity>().where_eq(Column::PersonId, gone).all().await?;
    let gains: Vec<Model> =
        others.into_iter().filter(is_gain).map(|row| Model { person_id: kept, ..row }).collect();
    write.save_all(gains).await?;
    write.delete::<Entity>().where_eq(Column::PersonId, gone).run().await.map(drop)
}

/// Where both have a row on one request, a declared conflict is kept, and failing that a review that was given.
async fn drop_weaker_reviews(write: &Write, gone: PersonId, kept: PersonId) -> Result<()> {
    let weight = |table: &str| {
        format!("CASE WHEN {table}.is_conflict THEN 2 WHEN {table}.opinion IS NOT NULL THEN 1 ELSE 0 END")
    };
    for (loser, winner, order) in [(gone, kept, ">="), (kept, gone, ">")] {
        let delete = format!(
            "DELETE FROM reviews WHERE centre_id = ? AND person_id = ? AND EXISTS (SELECT 1 FROM reviews w
             WHERE w.centre_id = reviews.centre_id AND w.request_id = reviews.request_id AND w.person_id = ?
             AND {} {order} {})",
            weight("w"),
            weight("reviews")
        );
        sql!(delete, write.centre.id, loser, winner).run(write.db()).await?;
    }
    Ok(())
}

/// What the merge gives the kept person besides roles on accounts, and the ways of signing in that will lead to them.
async fn access_gained(write: &Write, gone: &person::Model, kept: &person::Model) -> Result<Vec<String>> {
    let (username, mut gains) = (&gone.username, Vec::new());
    gains.extend((gone.is_admin && !kept.is_admin).then(|| "becomes admin of the centre".to_owned()));
    let address = gone.email.as_ref().filter(|_| kept.email.is_none());
    gains.extend(address.map(|address| {
        format!("gets the email address {address} (anyone who can read its email can sign in as them)")
    }));
    if providers::is_known(write, gone.id).await? {
        gains.push(format!("can be signed in to with the provider account of {username}"));
    }
    Ok(gains)
}
