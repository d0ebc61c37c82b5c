//! Identity providers and tokens.

use bursar_bank::directory::clusters;
use bursar_bank::directory::credentials::{self, Owner, TOKEN_DAYS, TokenRequest};
use bursar_bank::directory::providers::{self, Declaration};
use bursar_bank::reports::sign_in::{ProviderRow, TokenRow};
use bursar_bank::{CredentialKind, Error, Result};

use super::clusters::CLUSTER;
use super::{Action, ActionContext, DEFAULTS, Outcome, Requires, Verb, refuse_existing, run, subject};
use crate::listings;
use crate::routes::{AdminSignInPath, ProviderPath};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] = &[
    &ADD_PROVIDER,
    &EDIT_PROVIDER,
    &REMOVE_PROVIDER,
    &PERSONAL_TOKEN,
    &CLUSTER_TOKEN,
    &FILESYSTEM_TOKEN,
    &REVOKE,
];

const NAME: Field = Field::new("provider", "Short name", Control::Slug)
    .hint("One word, such as campus. It becomes part of the redirect URI, which the next page shows.")
    .required();
const LABEL: Field = Field::new("label", "Name on the sign-in button", Control::Line)
    .hint("With “Example University” here, the button says “Sign in with Example University”.")
    .required();
const ISSUER: Field = Field::new("issuer", "Issuer", Control::Line)
    .hint(
        "The provider's address exactly as it gives it, such as https://cilogon.org. A final slash \
        matters.",
    )
    .required();
const CLIENT: Field = Field::new("client_id", "Client ID", Control::Line).required();
const SECRET: Field = Field::new("client_secret", "Client secret", Control::Secret).hint(
    "Bursar never shows the secret again. Leave this empty to keep the stored one. If you change to \
        another issuer, enter it again.",
);
const SCOPES: Field = Field::new("scopes", "Scopes", Control::Line)
    .hint("Separate them with spaces. Bursar always adds openid.")
    .initially("profile email");
const CLAIM: Field =
    Field::new("claim", "Claim that identifies a person at their first sign-in", Control::Line).hint(
        "Such as preferred_username, eppn or email. Choose one that people cannot change themselves. If \
        you leave this empty, each person needs an invitation.",
    );
const CLAIM_IS: Field = Field::new(
    "claim_is",
    "The claim contains",
    Control::OneOf(&[("username", "Their username"), ("email", "Their email address")]),
);
const DOMAIN: Field = Field::new("claim_domain", "Domain", Control::Name).hint(
    "Optional. With example.edu here, only claims like ada@example.edu are accepted, and the username \
        is ada.",
);
const NEWCOMERS: Field =
    Field::new("admits_newcomers", "Let in people whom the centre does not know yet", Control::Flag)
        .hint("They are added with no role, and can then ask for time.");
const REQUIRED: Field = Field::new("required", "Require this provider", Control::Flag)
    .hint("People who have signed in through this provider can no longer sign in with an emailed link.");

pub(crate) static ADD_PROVIDER: Action = Action {
    label: "Add a provider",
    title: "Add an identity provider",
    about: "You can use any OpenID Connect provider, such as Keycloak, Entra or CILogon. First register \
        Bursar there as a web client.",
    done: "The provider is added. Register the redirect URI below with it.",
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
    title: "Edit the provider {provider}",
    done: "The provider's settings are saved.",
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
    about: "Nobody will be able to sign in through this provider. People who are signed in stay so until \
        their session ends.",
    done: "The provider {provider} is removed.",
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

const PURPOSE: Field = Field::new("label", "What the token is for", Control::Line)
    .hint("Optional. This helps you to tell your tokens apart.");
const PERSONAL_KIND: Field = Field::new(
    "kind",
    "What the token may do",
    Control::OneOf(&[("read", "Only read"), ("write", "Read and change everything that I can")]),
)
.required();
const DAYS: Field =
    Field::new("days", "Days until it expires", Control::Integer(*TOKEN_DAYS.start(), *TOKEN_DAYS.end()));
const MACHINE_DAYS: Field = DAYS.hint("If you leave this empty, the token works until you revoke it.");
const CLUSTER_KINDS: [(&str, &str); 2] = [
    ("scheduler", "Scheduler: checks jobs, reserves funds, charges jobs and imports logs"),
    ("login", "Login node: lets users see their own balances and jobs"),
];
const CLUSTER_KIND: Field = Field::new("kind", "Kind of token", Control::OneOf(&CLUSTER_KINDS)).required();

pub(crate) static PERSONAL_TOKEN: Action = Action {
    label: "Make a token",
    title: "Make a personal token",
    about: "A token lets a program use Bursar's API in your name. You will see the token only once.",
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
    about: "You will see the token only once. Save it in a file that only root can read.",
    endpoint: (Verb::Post, "/cluster-tokens"),
    page: "/admin/new-token",
    fields: &[CLUSTER, CLUSTER_KIND, PURPOSE, MACHINE_DAYS],
    run: run!(cluster_token),
    ..DEFAULTS
};

async fn cluster_token(context: ActionContext<'_>) -> Result<Outcome> {
    token(&context, Owner::Cluster(&clusters::find(context.write, context.form.text(CLUSTER.name)).await?))
        .await
}

pub(crate) static FILESYSTEM_TOKEN: Action = Action {
    label: "Make the token",
    title: "Make a token for {filesystem}",
    about: "The token can send snapshots of this file system, and do nothing else. You will see it only once.",
    endpoint: (Verb::Post, "/filesystems/{filesystem}/tokens"),
    page: "/admin/storage/{filesystem}/new-token",
    fields: &[PURPOSE, MACHINE_DAYS],
    run: run!(filesystem_token),
    ..DEFAULTS
};

async fn filesystem_token(context: ActionContext<'_>) -> Result<Outcome> {
    token(&context, Owner::Filesystem(&context.filesystem().await?)).await
}

async fn token(ActionContext { write, form, .. }: &ActionContext<'_>, owner: Owner<'_>) -> Result<Outcome> {
    let request = TokenRequest {
        owner,
        kind: if matches!(owner, Owner::Filesystem(_)) {
            CredentialKind::Storage
        } else {
            form.needed(&PERSONAL_KIND)?
        },
        label: form.given(&PURPOSE)?,
        days: form.given(&DAYS)?,
    };
    Ok(Outcome { secret: Some(credentials::create_token(write, request).await?), ..Outcome::default() })
}

pub(crate) static REVOKE: Action = Action {
    label: "Revoke the token",
    title: "Revoke the token {token}",
    about: "The token stops working at once, and so does any program that uses it.",
    done: "The token is revoked, and no longer works.",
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
