//! Two usernames that turn out to be one person.

use bursar_domain::access::Role;

use super::entity::Model;
use super::{present, required_row};
use crate::accounts;
use crate::{Change, Error, Result, Write, credentials, projects, runs};

/// The kept person gets the other's jobs and roles, and whatever details they lack. The other username goes on
/// meaning them, in logs and to schedulers. Every power that changes hands is recorded, and returned in words.
pub async fn merge(write: &Write, username: &str, into: &str) -> Result<String> {
    write.require_admin()?;
    let gone = required_row(write, username).await?;
    present(write, "into", into).await.map_err(|error| error.about_field("into"))?;
    let kept = required_row(write, into).await?;
    if gone.id == kept.id {
        return Err(Error::in_field("into", "name another person"));
    } else if let Some(row) = [&gone, &kept].into_iter().find(|row| row.sponsor_id.is_some()) {
        return Err(Error::Conflict(format!("a PI gave the address of {}; confirm it first", row.username)));
    }
    let centre = write.centre.id;
    let (roles_before, handed_over) =
        (super::list::roles(write, kept.id).await?, access_gained(write, &gone, &kept).await?);
    let moved = runs::give_to(write, gone.id, kept.id).await?;
    projects::merge_members(write, gone.id, kept.id).await?;
    let roles = "INSERT INTO department_roles AS d (centre_id, person_id, department_id, role)
        SELECT centre_id, ?, department_id, role FROM department_roles WHERE centre_id = ? AND person_id = ?
        ON CONFLICT (centre_id, person_id, department_id) DO UPDATE SET role = excluded.role
                 WHERE excluded.role IN ('officer', 'chair') OR d.role = 'reviewer'";
    sql!(roles, kept.id, centre, gone.id).run(write.db()).await?;
    sql!("DELETE FROM department_roles WHERE centre_id = ? AND person_id = ?", centre, gone.id)
        .run(write.db())
        .await?;
    crate::clusters::bar_in_place_of(write, gone.id, kept.id).await?;
    crate::requests::hand_over(write, gone.id, kept.id).await?;
    for (table, columns) in
        [("preferences", "content"), ("saved_views", "name, query, mailed"), ("mailings", "topic, due_at")]
    {
        let copy = format!(
            "INSERT INTO {table} (centre_id, person_id, {columns}) SELECT centre_id, ?, {columns} FROM {table} WHERE centre_id = ? AND person_id = ? ON CONFLICT DO NOTHING"
        );
        sql!(copy, kept.id, centre, gone.id).run(write.db()).await?;
    }
    if super::preferences_of(write, Some(gone.id)).await?.stays_unnamed {
        let own = super::preferences_of(write, Some(kept.id)).await?;
        super::save_preferences(write, kept.id, &super::Preferences { stays_unnamed: true, ..own }).await?;
    }
    for table in ["preferences", "saved_views", "mailings"] {
        sql!(format!("DELETE FROM {table} WHERE centre_id = ? AND person_id = ?"), centre, gone.id)
            .run(write.db())
            .await?;
    }
    credentials::end_all(write, gone.id).await?;
    for (table, column) in [
        ("alerts", "person_id"),
        ("holds", "person_id"),
        ("reservations", "person_id"),
        ("identities", "person_id"),
        ("outbox", "person_id"),
        ("people", "merged_into_id"),
    ] {
        let update = format!("UPDATE {table} SET {column} = ? WHERE centre_id = ? AND {column} = ?");
        sql!(update, kept.id, centre, gone.id).run(write.db()).await?;
    }
    let kept = Model {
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
    let details = format!("merged into {} with {}", kept.username, bursar_domain::counted(moved, "run"));
    write.record(Change::event("person", &gone.username, details));
    let mut gains = Change::to("person", &kept.username, false);
    handed_over.into_iter().for_each(|gain| gains.note(gain));
    for held in super::list::roles(write, kept.id).await?.iter().filter(|held| !roles_before.contains(held)) {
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
        .save(Model {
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

/// What the merge gives the kept person besides roles on accounts, and the ways of signing in that will lead to them.
async fn access_gained(write: &Write, gone: &Model, kept: &Model) -> Result<Vec<String>> {
    let (username, mut gains) = (&gone.username, Vec::new());
    gains.extend((gone.is_admin && !kept.is_admin).then(|| "becomes admin of the centre".to_owned()));
    let address = gone.email.as_ref().filter(|_| kept.email.is_none());
    gains.extend(
        address.map(|address| format!("gets the address {address} (whoever reads it can sign in as them)")),
    );
    if crate::providers::is_known(write, gone.id).await? {
        gains.push(format!("is reached by the provider sign-in of {username}"));
    }
    Ok(gains)
}
