//! Tokens for the API. Each begins with its centre's slug.

use bursar_domain::{ClusterId, FilesystemId, Instant, PersonId, Title};
use bursar_macros::{boxed, use_case};

use super::{OwnerIds, issue};
use crate::directory::clusters::Cluster;
use crate::directory::filesystems::Filesystem;
use crate::directory::people;
use crate::store::db::Sql;
use crate::store::entities::credential;
use crate::store::secrets;
use crate::{Bank, Caller, Change, CredentialKind, Error, Person, Read, Result, Who, Write};

pub const TOKEN_DAYS: std::ops::RangeInclusive<i64> = 1..=366;
const DEFAULT_TOKEN_DAYS: i64 = 90;
/// A token is known by this much of its hash.
pub(crate) const ID_LENGTH: usize = 12;

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Person(&'a str),
    Cluster(&'a Cluster),
    Filesystem(&'a Filesystem),
}

pub struct TokenRequest<'a> {
    pub owner: Owner<'a>,
    pub kind: CredentialKind,
    pub label: Option<Title>,
    /// By default a person's token lasts 90 days, and any other lasts until it is revoked.
    pub days: Option<i64>,
}

/// The owner's ids and name, if the actor is the owner or an admin.
#[boxed]
pub(crate) async fn resolve_owner(read: &Read, owner: Owner<'_>) -> Result<(OwnerIds, String)> {
    Ok(match owner {
        Owner::Person(username) => {
            let person = people::require_self_or_admin(read, username).await?;
            (
                OwnerIds { person_id: Some(person.id), ..OwnerIds::default() },
                format!("person {}", person.username),
            )
        }
        Owner::Cluster(cluster) => {
            read.require_admin()?;
            (
                OwnerIds { cluster_id: Some(cluster.id), ..OwnerIds::default() },
                format!("cluster {}", cluster.name),
            )
        }
        Owner::Filesystem(own) => {
            read.require_admin()?;
            (
                OwnerIds { filesystem_id: Some(own.id), ..OwnerIds::default() },
                format!("file system {}", own.name),
            )
        }
    })
}

#[use_case]
pub async fn create_token(
    write: &Write,
    TokenRequest { owner, kind, label, days }: TokenRequest<'_>,
) -> Result<String> {
    let (ids, name) = resolve_owner(write, owner).await?;
    let days = match (owner, kind) {
        (Owner::Person(username), CredentialKind::Read | CredentialKind::Write) => {
            people::require_active(write, "user", username).await?;
            days.or(Some(DEFAULT_TOKEN_DAYS))
        }
        (Owner::Cluster(_), CredentialKind::Scheduler | CredentialKind::Login)
        | (Owner::Filesystem(_), CredentialKind::Storage) => days,
        _ => return Err(Error::in_field("kind", format!("the {name} can have no {kind} token"))),
    };
    let expires_at = days
        .map_or(Instant::LATEST, |days| write.now.plus_seconds(days.saturating_mul(Instant::DAY_SECONDS)));
    let expires_at =
        if matches!(owner, Owner::Person(_)) { expires_at.min(write.access_ends_at) } else { expires_at };
    let secret = issue(write, ids, kind, label.map(|label| label.to_string()), expires_at).await?;
    write.record(Change::event(
        "token",
        &secrets::hash(&secret)[..ID_LENGTH],
        format!("{kind} token made for the {name}"),
    ));
    Ok(format!("{}.{secret}", write.centre.slug))
}

/// The `FROM` and `WHERE` of the unexpired tokens that the actor may see: all for an admin, and otherwise their own.
pub(crate) fn visible_tokens(read: &Read) -> Sql {
    let links = Sql::texts(CredentialKind::LINKS.map(|kind| kind.to_string()));
    let own = read
        .require_admin()
        .is_err()
        .then(|| sql!("AND person_id = ?", read.person().map(|person| person.id)));
    sql!(
        "FROM credentials WHERE centre_id = ? AND NOT (kind IN ?) AND expires_at > ?",
        read.centre.id,
        links,
        read.now
    )
    .then_some(own)
}

pub(crate) fn owned_by(OwnerIds { person_id, cluster_id, filesystem_id }: OwnerIds) -> Sql {
    sql!("AND (person_id = ? OR cluster_id = ? OR filesystem_id = ?)", person_id, cluster_id, filesystem_id)
}

enum Revoked<'a> {
    WithId(&'a str),
    OwnedBy(OwnerIds),
}

/// The statement is SQL text so that it shares [`visible_tokens`] with the listing.
async fn revoke(write: &Write, which: Revoked<'_>) -> Result<usize> {
    let condition = match which {
        Revoked::WithId(id) => sql!(format!("AND SUBSTR(secret_hash, 1, {ID_LENGTH}) = ?"), id),
        Revoked::OwnedBy(owner) => owned_by(owner),
    };
    let delete =
        sql!("DELETE").then(visible_tokens(write)).then(condition).then(sql!("RETURNING secret_hash"));
    let hashes: Vec<String> = delete.values(write.db()).await?;
    hashes.iter().for_each(|hash| write.record(Change::event("token", &hash[..ID_LENGTH], "revoked")));
    Ok(hashes.len())
}

#[use_case]
pub async fn revoke_token(write: &Write, id: &str) -> Result<()> {
    match revoke(write, Revoked::WithId(id)).await? {
        0 => Err(Error::no_such("token", id)),
        _ => Ok(()),
    }
}

/// Revokes all of an owner's tokens, and returns how many there were.
#[use_case]
pub async fn revoke_tokens(write: &Write, owner: Owner<'_>) -> Result<usize> {
    revoke(write, Revoked::OwnedBy(resolve_owner(write, owner).await?.0)).await
}

/// Finds on whose behalf a valid token acts, and its kind. A login token alone acts for nobody.
#[use_case]
pub async fn bearer(bank: &Bank, token: &str) -> Result<Option<(Caller, CredentialKind)>> {
    let (centre, secret) = token.split_once('.').unwrap_or_default();
    let query = sql!(
        "SELECT k.kind, k.person_id, k.cluster_id, k.filesystem_id FROM centres c JOIN credentials k ON k.centre_id = c.id
         WHERE c.slug = ? AND k.secret_hash = ? AND k.expires_at > ?",
        centre,
        secrets::hash(secret),
        bank.now()
    );
    let acting = |(kind, person, cluster, filesystem): (
        CredentialKind,
        Option<PersonId>,
        Option<ClusterId>,
        Option<FilesystemId>,
    )| {
        let who = match kind {
            CredentialKind::Read | CredentialKind::Write => Who::Person(person?),
            CredentialKind::Scheduler => Who::Scheduler(cluster?),
            CredentialKind::Login => Who::Visitor,
            CredentialKind::Storage => Who::Filesystem(filesystem?),
            CredentialKind::PrintedLink | CredentialKind::MailedLink | CredentialKind::Invitation => {
                return None;
            }
        };
        Some((Caller::new(centre, who), kind))
    };
    Ok(query.first(bank.db.lookups()).await?.and_then(acting))
}

/// Finds the person as whom a login token reads, given their Unix username.
#[use_case]
pub async fn unix_user(bank: &Bank, login: &Caller, username: &str) -> Result<Caller> {
    // To Unix, ADA is another user than ada.
    let is_meant = |known: &Person| known.username == username || !username.contains(char::is_uppercase);
    let person = people::by_username(&bank.read(login).await?, username)
        .await?
        .filter(|person| !person.is_removed && is_meant(person));
    Ok(Caller::new(&login.centre, Who::Person(person.ok_or_else(|| Error::no_such("person", username))?.id)))
}

/// Whether a token that was good has not been revoked since, nor expired.
#[boxed]
pub(crate) async fn is_valid(read: &Read, token: &str) -> Result<bool> {
    Ok(expiry_of(read, token).await?.is_some_and(|expires_at| expires_at > read.now))
}

/// Notes when the actor's token expires, so that it cannot be used to make a token that outlives it.
#[use_case]
pub async fn act_by_token(write: &mut Write, token: &str) -> Result<()> {
    write.access_ends_at = expiry_of(write, token).await?.ok_or_else(Error::no_such_page)?;
    Ok(())
}

async fn expiry_of(read: &Read, token: &str) -> Result<Option<Instant>> {
    let (_, secret) = token.split_once('.').unwrap_or_default();
    let query =
        read.select::<credential::Entity>().where_eq(credential::Column::SecretHash, secrets::hash(secret));
    query.value(credential::Column::ExpiresAt).await
}
