//! Identity providers and tokens.

use bursar_bank::directory::clusters;
use bursar_bank::directory::credentials::{self, Owner, TOKEN_DAYS, TokenRequest};
use bursar_bank::directory::providers::{self, Declaration};
use bursar_bank::reports::sign_in::{ProviderRow, TokenRow};
use bursar_bank::{Error, Result};

use super::clusters::CLUSTER;
use super::{Action, ActionContext, DEFAULTS, Outcome, Requires, Verb, refuse_existing, run, subject};
use crate::listings;
use crate::routes::{AdminSignInPath, ProviderPath};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] =
    &[&ADD_PROVIDER, &EDIT_PROVIDER, &REMOVE_PROVIDER, &PERSONAL_TOKEN, &CLUSTER_TOKEN, &REVOKE];

const NAME: Field = Field::new("provider", "Short name", Control::Slug)
    .hint("Such as campus. The redirect URI to register is this centre's address, then /providers/campus/callback.")
    .required();
const LABEL: Field =
    Field::new("label", "Label", Control::Line).hint("The button says “Sign in with” and this.").required();
const ISSUER: Field = Field::new("issuer", "Issuer", Control::Line)
    .hint("Exactly as the provider gives it, such as https://cilogon.org.")
    .required();
const CLIENT: Field = Field::new("client_id", "Client id", Control::Line).required();
const SECRET: Field = Field::new("client_secret", "Client secret", Control::Secret)
    .hint("It is never shown again. Left empty it stays as it is, unless the issuer changes.");
const SCOPES: Field =
    Field::new("scopes", "Scopes", Control::Line).hint("Besides openid.").initially("profile email");
const CLAIM: Field = Field::new("claim", "Claim for a first sign-in", Control::Line)
    .hint("Such as preferred_username, eppn or email: one that people cannot choose. With none, people connect by invitation.");
const CLAIM_IS: Field = Field::new(
    "claim_is",
    "The claim is",
    Control::OneOf(&[("username", "Their username"), ("email", "Their mail address")]),
);
const DOMAIN: Field = Field::new("claim_domain", "Domain", Control::Name)
    .hint("Optional: the claim must end in @ and this, which is cut off a username.");
const NEWCOMERS: Field = Field::new("admits_newcomers", "Admit newcomers", Control::Flag)
    .hint("Someone whom the centre does not know is added, with no role.");
const REQUIRED: Field = Field::new("required", "Require it", Control::Flag)
    .hint("Those who have signed in through it can no longer ask for mailed links.");

pub(crate) static ADD_PROVIDER: Action = Action {
    label: "Add a provider",
    title: "Add an identity provider",
    about: "Any that speaks OpenID Connect, such as Keycloak, Entra or CILogon. Register Bursar there as a web client first.",
    endpoint: (Verb::Post, "/providers"),
    page: "/admin/new-provider",
    fields: &[NAME, LABEL, ISSUER, CLIENT, SECRET, SCOPES, CLAIM, CLAIM_IS, DOMAIN, NEWCOMERS, REQUIRED],
    run: run!(add_provider),
    ..DEFAULTS
};

async fn add_provider(context: ActionContext<'_>) -> Result<Outcome> {
    let name = context.form.text(NAME.name);
    refuse_existing(&NAME, name, providers::find(context.write, name).await)?;
    edit_provider(context).await
}

pub(crate) static EDIT_PROVIDER: Action = Action {
    label: "Save the provider",
    title: "The provider {provider}",
    endpoint: (Verb::Patch, "/providers/{provider}"),
    page: "/admin/providers/{provider}/edit",
    fields: &[LABEL, ISSUER, CLIENT, SECRET, SCOPES, CLAIM, CLAIM_IS, DOMAIN, NEWCOMERS, REQUIRED],
    subject: subject!(
        listings::PROVIDERS,
        ProviderRow {
            provider,
            label,
            issuer,
            client_id,
            scopes,
            claim,
            claim_is,
            claim_domain,
            admits_newcomers,
            required
        }
    ),
    run: run!(edit_provider),
    ..DEFAULTS
};

async fn edit_provider(ActionContext { write, form, portal, .. }: ActionContext<'_>) -> Result<Outcome> {
    let wanted = Declaration {
        name: form.needed(&NAME)?,
        label: form.given(&LABEL)?,
        issuer: form.given(&ISSUER)?,
        client_id: form.given(&CLIENT)?,
        client_secret: form.given(&SECRET)?,
        scopes: form.edited(&SCOPES)?.map(Option::unwrap_or_default),
        claim: form.edited(&CLAIM)?,
        claim_is: form.given(&CLAIM_IS)?,
        claim_domain: form.edited(&DOMAIN)?,
        admits_newcomers: form.given(&NEWCOMERS)?,
        is_required: form.given(&REQUIRED)?,
    };
    if let Some(issuer) = wanted.issuer.as_ref().filter(|_| portal.public_url.is_public()) {
        providers::refuse_private_issuer(write, wanted.name.as_str(), issuer.as_str()).await?;
    }
    providers::declare(write, wanted)
        .await
        .map(|()| Outcome::leading_to(ProviderPath::new(&write.centre().slug, form.text(NAME.name))))
}

pub(crate) static REMOVE_PROVIDER: Action = Action {
    label: "Remove the provider",
    title: "Remove the provider {provider}",
    about: "Nobody can sign in through it any more. Those who have stay signed in until their session ends.",
    endpoint: (Verb::Delete, "/providers/{provider}"),
    page: "/admin/providers/{provider}/remove",
    subject: subject!(listings::PROVIDERS, ProviderRow { provider }),
    run: run!(remove_provider),
    ..DEFAULTS
};

async fn remove_provider(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    providers::remove(write, form.text(NAME.name))
        .await
        .map(|()| Outcome::leading_to(AdminSignInPath::new(&write.centre().slug)))
}

const PURPOSE: Field = Field::new("label", "What it is for", Control::Line)
    .hint("Optional, so that you can tell your tokens apart.");
const PERSONAL_KIND: Field =
    Field::new("kind", "It may", Control::OneOf(&[("read", "Only read"), ("write", "Do all that you may")]))
        .required();
const DAYS: Field =
    Field::new("days", "Days that it lasts", Control::Integer(*TOKEN_DAYS.start(), *TOKEN_DAYS.end()));
const CLUSTER_KINDS: [(&str, &str); 2] = [
    ("scheduler", "Scheduler: checks, holds and settles jobs, and loads logs"),
    ("login", "Login node: reads as the Unix user who asks"),
];
const CLUSTER_KIND: Field = Field::new("kind", "Kind", Control::OneOf(&CLUSTER_KINDS)).required();

pub(crate) static PERSONAL_TOKEN: Action = Action {
    label: "Make a token",
    title: "Make a personal token",
    about: "It lets a program use the API as you. It is shown once.",
    endpoint: (Verb::Post, "/tokens"),
    page: "/me/new-token",
    fields: &[PURPOSE, PERSONAL_KIND, DAYS.initially("90")],
    requires: Requires::SignIn,
    run: run!(personal_token),
    ..DEFAULTS
};

async fn personal_token(context: ActionContext<'_>) -> Result<Outcome> {
    token(&context, Owner::Person(&context.write.person().ok_or_else(Error::no_such_page)?.username)).await
}

pub(crate) static CLUSTER_TOKEN: Action = Action {
    label: "Make a cluster's token",
    title: "Make a token for a cluster",
    about: "It is shown once. Keep it where only root can read it.",
    endpoint: (Verb::Post, "/cluster-tokens"),
    page: "/admin/new-token",
    fields: &[
        CLUSTER,
        CLUSTER_KIND,
        PURPOSE,
        DAYS.hint("Leave it empty for one that lasts until it is revoked."),
    ],
    run: run!(cluster_token),
    ..DEFAULTS
};

async fn cluster_token(context: ActionContext<'_>) -> Result<Outcome> {
    token(&context, Owner::Cluster(&clusters::find(context.write, context.form.text(CLUSTER.name)).await?))
        .await
}

async fn token(ActionContext { write, form, .. }: &ActionContext<'_>, owner: Owner<'_>) -> Result<Outcome> {
    let request = TokenRequest {
        owner,
        kind: form.needed(&PERSONAL_KIND)?,
        label: form.given(&PURPOSE)?,
        days: form.given(&DAYS)?,
    };
    Ok(Outcome { secret: Some(credentials::create_token(write, request).await?), ..Outcome::default() })
}

pub(crate) static REVOKE: Action = Action {
    label: "Revoke the token",
    title: "Revoke the token {token}",
    about: "It stops working at once.",
    endpoint: (Verb::Delete, "/tokens/{token}"),
    page: "/tokens/{token}/revoke",
    requires: Requires::SignIn,
    subject: subject!(listings::TOKENS, TokenRow { token }),
    run: run!(revoke),
    ..DEFAULTS
};

async fn revoke(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    credentials::revoke_token(write, form.text("token")).await
}
