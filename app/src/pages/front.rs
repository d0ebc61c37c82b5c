//! The installation's front door, which leads to a centre.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect};
use bursar_bank::Error;
use tower_sessions::Session;

use crate::portal::Portal;
use crate::portal::visit::read_as_signed_in;
use crate::routes::{FrontPath, HomePath};
use crate::ui::error_page::PageResult;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};

pub(crate) async fn show(_: FrontPath, State(portal): State<Portal>, session: Session) -> PageResult {
    let centres = portal.bank.centres().await?;
    let only = centres.first().filter(|_| centres.len() == 1).map(|only| &only.slug);
    if let Some(slug) = portal.demo.as_ref().map(|(slug, _)| slug).or(only) {
        return Ok(Redirect::to(&HomePath { centre: slug.clone() }.to_string()).into_response());
    }
    // A stranger is not told who the tenants are.
    let mut mine = Vec::new();
    for centre in &centres {
        let has_been_there = session.get_value(&centre.slug).await.map_err(Error::internal)?.is_some();
        if has_been_there
            && !centre.is_suspended
            && read_as_signed_in(&portal, &session, &centre.slug).await?.0.person().is_some()
        {
            mine.push((HomePath { centre: centre.slug.clone() }.to_string(), centre.name.clone()));
        }
    }
    let advice = if centres.is_empty() {
        html! {
            "No centre has been set up yet. Open the link that "
            <code>"bursar serve"</code>
            " printed, or get another with "
            <code>"bursar operator-link"</code>
            "."
        }
    } else {
        Html::of("Each centre has its own address here. Follow the link that yours gave you.")
    };
    let links = mine
        .into_iter()
        .map(|(path, name)| {
            html! {
                <p>
                    <a href=path>{name}</a>
                </p>
            }
        })
        .collect::<Html>();
    let body = html! {
        <section class="card narrow">
            <h1>"Welcome to Bursar"</h1>
            <p>{advice}</p>
            {links}
        </section>
    };
    Ok(Page::new("Welcome").render(None, body))
}
