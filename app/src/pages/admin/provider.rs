//! One identity provider: what to register there, and whether it answers.

use axum_extra::routing::TypedPath;
use bursar_bank::providers;
use serde::Deserialize;

use super::SIGN_IN;
use crate::components::{Badge, secret_box};
use crate::deeds::access::{EDIT_PROVIDER, REMOVE_PROVIDER};
use crate::form::Form;
use crate::frame::Page;
use crate::html::html;
use crate::oidc::probe_provider;
use crate::pages::panel::{buttons, offer};
use crate::problem::Answer;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/admin/providers/{provider}")]
pub struct ProviderPath {
    pub centre: String,
    pub provider: String,
}

pub async fn show(path: ProviderPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    read.require_admin()?;
    let provider = providers::find(&read, &path.provider).await?;
    let parameters = Form::of([("provider".into(), path.provider)]);
    let buttons = buttons(
        &visit,
        &read,
        &parameters,
        &[offer("Edit", &EDIT_PROVIDER), offer("Remove", &REMOVE_PROVIDER)],
    )
    .await?;
    drop(read);
    let callback = visit.portal.public_url.callback(&visit.centre.slug, &provider.name);
    let (tone, label, finding) =
        match probe_provider(&provider, &visit.portal.public_url, &visit.centre.slug).await {
            Ok(()) => (
                "good",
                "It answers",
                format!(
                    "{} has given its addresses and keys. Signing in will show whether it knows the client.",
                    provider.issuer
                ),
            ),
            Err(cause) => ("bad", "It does not answer", cause),
        };
    let body = html! {
        <section class=format!("card verdict {tone}")>
            <div class="card-top"><Badge tone label/></div>
            <p class="wrapped">{finding}</p>
            <p>"Register this redirect URI there:"</p>
            {secret_box(callback)}
            {buttons}
        </section>
    };
    Ok(SIGN_IN.render_below(&visit, Page::new(provider.label), body))
}
