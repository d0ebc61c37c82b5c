//! The installation's front door, which leads to a centre.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use axum_extra::routing::TypedPath;
use leptos::prelude::*;
use tower_sessions::Session;

use super::HomePath;
use crate::Portal;
use crate::frame::Page;
use crate::problem::Answer;
use crate::visit::signed_in_as;

#[derive(TypedPath)]
#[typed_path("/")]
pub struct FrontPath;

pub async fn show(_: FrontPath, State(portal): State<Portal>, session: Session) -> Answer {
    let centres = portal.bank.centres().await?;
    if let [only] = &centres[..] {
        return Ok(Redirect::to(&HomePath { centre: only.slug.clone() }.to_string()).into_response());
    }
    // A stranger is not told who the tenants are.
    let mut mine = Vec::new();
    for centre in &centres {
        if signed_in_as(&portal, &session, &centre.slug).await?.is_some() {
            mine.push((HomePath { centre: centre.slug.clone() }.to_string(), centre.name.clone()));
        }
    }
    let advice = if centres.is_empty() {
        view! { "No centre has been set up yet. Create one with " <code>"bursar apply centre.toml"</code> "." }.into_any()
    } else {
        "Each centre has its own address here. Follow the link that yours gave you.".into_any()
    };
    let links = mine.into_iter().map(|(path, name)| view! { <p><a href=path>{name}</a></p> }).collect_view();
    let body =
        view! { <section class="card narrow"><h1>"Welcome to Bursar"</h1><p>{advice}</p>{links}</section> };
    Ok(Page::new("Welcome").render(None, body.into_any()))
}
