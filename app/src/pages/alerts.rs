//! Every alert that stands, on all that the reader may see.

use axum_extra::routing::TypedPath;
use serde::Deserialize;

use super::panel::{Panel, Panels};
use crate::form::Form;
use crate::frame::Page;
use crate::html::html;
use crate::listings::alerts::ALERTS;
use crate::problem::Answer;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/alerts")]
pub struct AlertsPath {
    centre: String,
}

static PANELS: [Panel; 1] = [Panel {
    empty: "None does, in all that you may see.",
    hidden: &["currency"],
    ..Panel::of("alerts", &ALERTS)
}];

pub async fn show(_: AlertsPath, visit: Visit) -> Answer {
    let (read, path) = (visit.read().await?, Form::default());
    let panels = Panels::load(&visit, &read, &path, &PANELS).await?;
    if let Some(file) = panels.download(&visit.centre.slug)? {
        return Ok(file);
    }
    let body = html! { <div class="page-heading"><h1>"Alerts"</h1><p class="hint">"Each project has its own history, under Alerts."</p></div>{panels.view()} };
    Ok(Page::new("Alerts").below([]).render(Some(&visit), body))
}
