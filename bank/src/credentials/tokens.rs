//! Tokens for the API. Each begins with its centre's slug.

use bursar_domain::{ClusterId, Instant, PersonId, Title};

use super::{Kind, hash, issue};
use crate::clusters::Cluster;
use crate::db::Sql;
use crate::table::{self, Table};
use crate::{Bank, Caller, Change, Error, Read, Result, Who, Write, people, row};

pub const TOKEN_DAYS: std::ops::RangeInclusive<i64> = 1..=366;
const USUAL_TOKEN_DAYS: i64 = 90;
/// A token is known by this much of its hash.
const ID_LENGTH: usize = 12;

#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Person(&'a str),
    Cluster(&'a Cluster),
}

pub struct TokenRequest<'a> {
    pub owner: Owner<'a>,
    pub kind: Kind,
    pub label: Option<Title>,
    /// By default a person's lasts 90 days, and a cluster's until it is revoked.
    pub days: Option<i64>,
}

/// The owner's ids and name, if the actor is the owner or an admin.
async fn resolve(read: &Read, owner: Owner<'_>) -> Result<((Option<PersonId>, Option<ClusterId>), String)> {
    Ok(match owner {
        Owner::Person(username) => {
            let person = people::self_or_anyone(read, username).await?;
            ((Some(person.id), None), format!("person {}", person.username))
        }
        Owner::Cluster(cluster) => {
            read.require_admin()?;
            ((None, Some(cluster.id)), format!("cluster {}", cluster.name))
        }
    })
}

pub async fn create_token(
    write: &Write,
    TokenRequest { owner, kind, label, days }: TokenRequest<'_>,
) -> Result<String> {
    let (ids, name) = resolve(write, owner).await?;
    let days = match (owner, kind) {
        (Owner::Person(username), Kind::Read | Kind::Write) => {
            people::present(write, "user", username).await?;
            days.or(Some(USUAL_TOKEN_DAYS))
        }
        (Owner::Cluster(_), Kind::Scheduler | Kind::Login) => days,
        _ => return Err(Error::in_field("kind", format!("the {name} can have no {kind} token"))),
    };
    let expires_at = days
        .map_or(Instant::LATEST, |days| write.now.plus_seconds(days.saturating_mul(Instant::DAY_SECONDS)));
    let expires_at =
        if matches!(owner, Owner::Person(_)) { expires_at.min(write.access_ends_at) } else { expires_at };
    let secret = issue(write, ids, kind, label.map(|label| label.to_string()), expires_at).await?;
    write.record(Change::event(
        "token",
        &hash(&secret)[..ID_LENGTH],
        format!("{kind} token made for the {name}"),
    ));
    Ok(format!("{}.{secret}", write.centre.slug))
}

/// The centre's good tokens, for an admin; otherwise the actor's own.
fn visible(read: &Read) -> Sql {
    let links = Sql::texts(Kind::LINKS.map(|kind| kind.to_string()));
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

fn owned_by((person, cluster): (Option<PersonId>, Option<ClusterId>)) -> Sql {
    sql!("AND (person_id = ? OR cluster_id = ?)", person, cluster)
}

pub async fn tokens(read: &Read, owner: Option<Owner<'_>>) -> Result<Table> {
    type Row = (String, Kind, Option<String>, Option<String>, Option<String>, Instant, Instant);
    let whose = match owner {
        Some(owner) => Some(owned_by(resolve(read, owner).await?.0)),
        None => None,
    };
    let columns = sql!(
        "SELECT secret_hash, kind, label,
            (SELECT username FROM people p WHERE p.centre_id = credentials.centre_id AND p.id = person_id),
            (SELECT name FROM clusters c WHERE c.centre_id = credentials.centre_id AND c.id = cluster_id),
            created_at, expires_at"
    );
    let query =
        columns.then(visible(read)).then_some(whose).then(sql!("ORDER BY created_at DESC, secret_hash"));
    let columns = [
        ("token", "Token", table::Kind::Text),
        ("kind", "Kind", table::Kind::Text),
        ("label", "Label", table::Kind::Text),
        ("user", "User", table::Kind::Text),
        ("cluster", "Cluster", table::Kind::Text),
        ("created_at", "Made", table::Kind::Time),
        ("expires_at", "Expires", table::Kind::Time),
    ];
    let mut table = Table::new("Tokens", read.calendar(), columns);
    for (hash, kind, label, user, cluster, created_at, expires_at) in query.values::<Row>(read.db()).await? {
        let expires_at = (expires_at < Instant::LATEST).then_some(expires_at);
        table.rows.push(row![
            &hash[..ID_LENGTH],
            kind.to_string(),
            label,
            user,
            cluster,
            created_at,
            expires_at
        ]);
    }
    Ok(table)
}

async fn revoke_where(write: &Write, condition: Sql) -> Result<usize> {
    let delete = sql!("DELETE").then(visible(write)).then(condition).then(sql!("RETURNING secret_hash"));
    let hashes: Vec<String> = delete.values(write.db()).await?;
    hashes.iter().for_each(|hash| write.record(Change::event("token", &hash[..ID_LENGTH], "revoked")));
    Ok(hashes.len())
}

pub async fn revoke_token(write: &Write, id: &str) -> Result<()> {
    match revoke_where(write, sql!(format!("AND SUBSTR(secret_hash, 1, {ID_LENGTH}) = ?"), id)).await? {
        0 => Err(Error::no_such("token", id)),
        _ => Ok(()),
    }
}

/// Returns how many there were.
pub async fn revoke_tokens(write: &Write, owner: Owner<'_>) -> Result<usize> {
    revoke_where(write, owned_by(resolve(write, owner).await?.0)).await
}

/// On whose behalf a token acts and what kind it is, if it is good. A login token alone acts for nobody.
pub async fn bearer(bank: &Bank, token: &str) -> Result<Option<(Caller, Kind)>> {
    let (centre, secret) = token.split_once('.').unwrap_or_default();
    let query = sql!(
        "SELECT k.kind, k.person_id, k.cluster_id FROM centres c JOIN credentials k ON k.centre_id = c.id
         WHERE c.slug = ? AND k.secret_hash = ? AND k.expires_at > ?",
        centre,
        hash(secret),
        bank.now()
    );
    let acting = |(kind, person, cluster): (Kind, Option<PersonId>, Option<ClusterId>)| {
        let who = match kind {
            Kind::Read | Kind::Write => Who::Person(person?),
            Kind::Scheduler => Who::Scheduler(cluster?),
            Kind::Login => Who::Visitor,
            Kind::PrintedLink | Kind::MailedLink | Kind::Invitation => return None,
        };
        Some((Caller::new(centre, who), kind))
    };
    Ok(query.first(bank.db.lookups()).await?.and_then(acting))
}

/// Whom a login token reads as.
pub async fn unix_user(bank: &Bank, login: &Caller, username: &str) -> Result<Caller> {
    // To Unix, ADA is another user than ada.
    let is_meant =
        |known: &people::Person| known.username == username || !username.contains(char::is_uppercase);
    let person = people::by_username(&bank.read(login).await?, username)
        .await?
        .filter(|person| !person.is_removed && is_meant(person));
    Ok(Caller::new(&login.centre, Who::Person(person.ok_or_else(|| Error::no_such("person", username))?.id)))
}

/// Whether a token that was good has not been revoked since, nor expired.
pub(crate) async fn is_unrevoked(read: &Read, token: &str) -> Result<bool> {
    let secret_hash = hash(token.split_once('.').unwrap_or_default().1);
    let query = "SELECT 1 FROM credentials WHERE centre_id = ? AND secret_hash = ? AND expires_at > ?";
    sql!(query, read.centre.id, secret_hash, read.now).exists(read.db()).await
}

/// So that a token cannot be used to outlive itself.
pub async fn act_by_token(write: &mut Write, token: &str) -> Result<()> {
    let (_, secret) = token.split_once('.').unwrap_or_default();
    let query = sql!(
        "SELECT expires_at FROM credentials WHERE centre_id = ? AND secret_hash = ?",
        write.centre.id,
        hash(secret)
    );
    write.access_ends_at = query.first(write.db()).await?.ok_or_else(Error::no_such_page)?;
    Ok(())
}
