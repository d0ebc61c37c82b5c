//! Lists of tokens and identity providers.

use bursar_domain::Instant;
use bursar_macros::use_case;

use crate::directory::credentials::{self, ID_LENGTH, Owner};
use crate::directory::providers;
use crate::tables::table::{Cell, Kind, Link, Table};
use crate::{CredentialKind, Read, Result, row};

#[use_case]
pub async fn tokens(read: &Read, owner: Option<Owner<'_>>) -> Result<Table> {
    type Row = (String, CredentialKind, Option<String>, Option<String>, Option<String>, Instant, Instant);
    let whose = match owner {
        Some(owner) => Some(credentials::owned_by(credentials::resolve_owner(read, owner).await?.0)),
        None => None,
    };
    let columns = sql!(
        "SELECT secret_hash, kind, label,
            (SELECT username FROM people p WHERE p.centre_id = credentials.centre_id AND p.id = person_id),
            (SELECT name FROM clusters c WHERE c.centre_id = credentials.centre_id AND c.id = cluster_id),
            created_at, expires_at"
    );
    let query = columns
        .then(credentials::visible_tokens(read))
        .then_some(whose)
        .then(sql!("ORDER BY created_at DESC, secret_hash"));
    let columns = [
        ("token", "Token", Kind::Text),
        ("kind", "Kind", Kind::Text),
        ("label", "Label", Kind::Text),
        ("user", "User", Kind::Text),
        ("cluster", "Cluster", Kind::Text),
        ("created_at", "Made", Kind::Time),
        ("expires_at", "Expires", Kind::Time),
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

/// It says whether there is a secret, and never what it is.
#[use_case]
pub async fn providers(read: &Read, callback_of: impl Fn(&str) -> String + Send + Sync) -> Result<Table> {
    read.require_admin()?;
    let columns = [
        ("provider", "Provider"),
        ("label", "Label"),
        ("redirect_uri", "Redirect URI"),
        ("issuer", "Issuer"),
        ("client_id", "Client id"),
        ("has_secret", "Has a secret"),
        ("scopes", "Scopes"),
        ("claim", "Claim"),
        ("claim_is", "The claim is"),
        ("claim_domain", "Domain"),
        ("admits_newcomers", "Admits newcomers"),
        ("required", "Required"),
    ];
    let mut table = Table::new(
        "Identity providers",
        read.calendar(),
        columns.map(|(key, title)| (key, title, Kind::Text)),
    );
    for each in providers::all(read).await? {
        table.rows.push(row![
            Cell::from(each.name.as_str()).leading_to(Link::Provider(each.name.clone())),
            each.label,
            callback_of(&each.name),
            each.issuer,
            each.client_id,
            each.client_secret.is_some(),
            each.scopes,
            each.claim,
            each.claim_is.to_string(),
            each.claim_domain,
            each.admits_newcomers,
            each.is_required
        ]);
    }
    Ok(table)
}
