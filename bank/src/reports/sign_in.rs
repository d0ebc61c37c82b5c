//! Lists of tokens and identity providers.

use bursar_domain::Instant;
use bursar_macros::use_case;

use crate::directory::credentials::{self, ID_LENGTH, Owner};
use crate::directory::providers;
use crate::tables::table::Link;
use crate::tables::{Linked, Report, Row};
use crate::{ClaimIs, CredentialKind, Read, Result};

/// A token for the API.
#[derive(Row)]
pub struct TokenRow {
    /// This identifies the token, and is not its secret.
    #[row("Token")]
    pub token: String,
    #[row("Kind")]
    pub kind: CredentialKind,
    #[row("Label")]
    pub label: Option<String>,
    #[row("User", person)]
    pub user: Option<String>,
    #[row("Cluster")]
    pub cluster: Option<String>,
    #[row("File system")]
    pub filesystem: Option<String>,
    #[row("Made")]
    pub created_at: Instant,
    /// This is null for a token that lasts until it is revoked.
    #[row("Expires")]
    pub expires_at: Option<Instant>,
}

#[use_case]
pub async fn tokens(read: &Read, owner: Option<Owner<'_>>) -> Result<Report<TokenRow>> {
    type Record = (
        String,
        CredentialKind,
        Option<String>,
        Option<String>,
        Option<String>,
        Option<String>,
        Instant,
        Instant,
    );
    let whose = match owner {
        Some(owner) => Some(credentials::owned_by(credentials::resolve_owner(read, owner).await?.0)),
        None => None,
    };
    let columns = sql!(
        "SELECT secret_hash, kind, label,
            (SELECT username FROM people p WHERE p.centre_id = credentials.centre_id AND p.id = person_id),
            (SELECT name FROM clusters c WHERE c.centre_id = credentials.centre_id AND c.id = cluster_id),
            (SELECT name FROM filesystems f WHERE f.centre_id = credentials.centre_id AND f.id = filesystem_id),
            created_at, expires_at"
    );
    let query = columns
        .then(credentials::visible_tokens(read))
        .then_some(whose)
        .then(sql!("ORDER BY created_at DESC, secret_hash"));
    let mut report = Report::new("Tokens", read.calendar());
    for (hash, kind, label, user, cluster, filesystem, created_at, expires_at) in
        query.values::<Record>(read.db()).await?
    {
        let expires_at = (expires_at < Instant::LATEST).then_some(expires_at);
        let token = hash[..ID_LENGTH].to_owned();
        report.rows.push(TokenRow { token, kind, label, user, cluster, filesystem, created_at, expires_at });
    }
    Ok(report)
}

/// An OpenID provider through which people sign in.
#[derive(Row)]
pub struct ProviderRow {
    #[row("Provider")]
    pub provider: Linked,
    #[row("Label")]
    pub label: String,
    #[row("Redirect URI")]
    pub redirect_uri: String,
    #[row("Issuer")]
    pub issuer: String,
    #[row("Client ID")]
    pub client_id: String,
    #[row("Has a secret")]
    pub has_secret: bool,
    #[row("Scopes")]
    pub scopes: String,
    #[row("Claim")]
    pub claim: Option<String>,
    #[row("The claim contains")]
    pub claim_is: ClaimIs,
    #[row("Domain")]
    pub claim_domain: Option<String>,
    #[row("Lets in new people")]
    pub admits_newcomers: bool,
    #[row("Required")]
    pub required: bool,
}

/// Lists the identity providers. A row says whether there is a secret, and never reveals it.
#[use_case]
pub async fn providers(
    read: &Read,
    callback_of: impl Fn(&str) -> String + Send + Sync,
) -> Result<Report<ProviderRow>> {
    read.require_admin()?;
    let mut report = Report::new("Identity providers", read.calendar());
    for each in providers::all(read).await? {
        report.rows.push(ProviderRow {
            provider: Linked::new(each.name.clone(), Link::Provider(each.name.clone())),
            label: each.label,
            redirect_uri: callback_of(&each.name),
            issuer: each.issuer,
            client_id: each.client_id,
            has_secret: each.client_secret.is_some(),
            scopes: each.scopes,
            claim: each.claim,
            claim_is: each.claim_is,
            claim_domain: each.claim_domain,
            admits_newcomers: each.admits_newcomers,
            required: each.is_required,
        });
    }
    Ok(report)
}
