//! Links that sign a person in once.

use bursar_domain::{Instant, PersonId};
use bursar_macros::{boxed, use_case};
use sea_orm::ColumnTrait;

use crate::directory::credentials::{self, INVITATION_DAYS, MAILED_LINK_SECONDS};
use crate::directory::{people, providers};
use crate::store::entities::{centre, credential};
use crate::store::secrets;
use crate::workflows::outbox::{self, Message};
use crate::{Change, CredentialKind, MailPurpose, Person, Read, Result, Write};

/// A printed link may have to be passed on by hand.
const PRINTED_LINK_SECONDS: i64 = Instant::DAY_SECONDS;

/// Anyone can ask for a link, so this bounds the mail that a stranger can cause.
const MAX_UNUSED_MAILED_LINKS: i64 = 3;

pub struct Link {
    pub id: LinkId,
    pub kind: CredentialKind,
    pub owner: Person,
}

/// Stands for a link that has been seen, and can be stored without giving its secret away.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct LinkId(String);

async fn issue_link(
    write: &Write,
    person: PersonId,
    kind: CredentialKind,
    lasts_seconds: i64,
) -> Result<String> {
    let owner = credentials::OwnerIds { person_id: Some(person), ..Default::default() };
    credentials::issue(write, owner, kind, None, write.now.plus_seconds(lasts_seconds)).await
}

/// Returns the link's secret.
#[use_case]
pub async fn create_link(write: &Write, username: &str) -> Result<String> {
    write.require_admin()?;
    let person = people::require_active(write, "username", username).await?;
    write.record(Change::event("person", &person.username, "sign-in link made"));
    issue_link(write, person.id, CredentialKind::PrintedLink, PRINTED_LINK_SECONDS).await
}

/// Replaces a person's unused links with an invitation. It is emailed if `compose` is given and they have an
/// address; otherwise its secret is returned, for the admin to pass on.
#[use_case]
pub async fn invite(
    write: &Write,
    username: &str,
    compose: Option<impl Fn(&Person, &str) -> Message + Send + Sync>,
) -> Result<Option<String>> {
    write.require_admin()?;
    let person = people::require_active(write, "username", username).await?;
    credentials::revoke_links(write, person.id).await?;
    match compose.filter(|_| person.email.is_some()) {
        Some(compose) => mail_invitation(write, &person, compose).await.map(|()| None),
        None => issue_invitation(write, &person, "invitation link shown").await.map(Some),
    }
}

async fn issue_invitation(write: &Write, person: &Person, detail: &str) -> Result<String> {
    write.record(Change::event("person", &person.username, detail));
    issue_link(write, person.id, CredentialKind::Invitation, INVITATION_DAYS * Instant::DAY_SECONDS).await
}

pub(crate) async fn mail_invitation(
    write: &Write,
    person: &Person,
    compose: impl Fn(&Person, &str) -> Message + Send + Sync,
) -> Result<()> {
    let secret = issue_invitation(write, person, "invited by email").await?;
    outbox::enqueue(write, person.id, MailPurpose::Invitation, compose(person, &secret)).await.map(drop)
}

/// Emails a link to whoever has the username or address. Returns whether it wrote any, which the requester must not
/// learn.
#[use_case]
pub async fn mail_link(
    write: &Write,
    username_or_email: &str,
    compose: impl Fn(&Person, &str) -> Message + Send + Sync,
) -> Result<bool> {
    let mut wrote = false;
    let named = people::by_username(write, username_or_email).await?.filter(|person| !person.is_removed);
    let mut people = people::by_email(write, username_or_email).await?;
    people.extend(named.filter(|named| !people.contains(named)));
    for person in people {
        let unused = write
            .select::<credential::Entity>()
            .where_eq(credential::Column::PersonId, person.id)
            .where_eq(credential::Column::Kind, CredentialKind::MailedLink)
            .filter(credential::Column::ExpiresAt.gt(write.now))
            .count()
            .await?;
        if person.email.is_some()
            && unused < MAX_UNUSED_MAILED_LINKS
            && !providers::is_bound_to_provider(write, person.id).await?
        {
            let secret =
                issue_link(write, person.id, CredentialKind::MailedLink, MAILED_LINK_SECONDS).await?;
            outbox::enqueue(write, person.id, MailPurpose::SignIn, compose(&person, &secret)).await?;
            wrote = true;
        }
    }
    Ok(wrote)
}

async fn with_id(read: &Read, id: &LinkId) -> Result<Option<Link>> {
    let row =
        read.select::<credential::Entity>().where_eq(credential::Column::SecretHash, &id.0).one().await?;
    let good = row.filter(|row| CredentialKind::LINKS.contains(&row.kind) && row.expires_at > read.now);
    let Some((kind, person)) = good.and_then(|row| Some((row.kind, row.person_id?))) else {
        return Ok(None);
    };
    Ok(people::by_id(read, person).await?.map(|owner| Link { id: id.clone(), kind, owner }))
}

/// Looking at a link does not use it up, as mail scanners open links.
#[use_case]
pub async fn look_at_link(read: &Read, secret: &str) -> Result<Option<Link>> {
    with_id(read, &LinkId(secrets::hash(secret))).await
}

#[use_case]
pub async fn use_link(write: &Write, secret: &str) -> Result<Option<Person>> {
    let owner = spend_link(write, &LinkId(secrets::hash(secret))).await?;
    if let Some(owner) = &owner {
        record_sign_in(write, owner, "by link").await?;
    }
    Ok(owner)
}

#[boxed]
pub(crate) async fn record_sign_in(write: &Write, person: &Person, how: &str) -> Result<()> {
    write.record(Change::event("person", &person.username, format!("signed in {how}")));
    let centre = write.update::<centre::Entity>().where_eq(centre::Column::AwaitsFirstAdmin, true);
    centre.set(centre::Column::AwaitsFirstAdmin, false).run().await.map(drop)
}

#[boxed]
pub(crate) async fn spend_link(write: &Write, id: &LinkId) -> Result<Option<Person>> {
    let Some(link) = with_id(write, id).await? else {
        return Ok(None);
    };
    write.delete::<credential::Entity>().where_eq(credential::Column::SecretHash, &id.0).run().await?;
    Ok(Some(link.owner))
}
