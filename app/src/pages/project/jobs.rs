//! A project's stats, and the jobs behind its numbers.

use axum_extra::routing::TypedPath;
use serde::Deserialize;

use super::{Project, Tab};
use crate::html::html;
use crate::pages::home::WAITING;
use crate::pages::panel::Panels;
use crate::pages::stats;
use crate::problem::Answer;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/projects/{name}/jobs")]
pub struct JobsPath {
    pub centre: String,
    pub name: String,
}

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/projects/{name}/stats")]
pub struct StatsPath {
    pub centre: String,
    pub name: String,
}

pub async fn show(path: JobsPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let waiting = Panels::load(&visit, &read, &project.path, &WAITING).await?;
    if visit.address.get("download").is_some_and(|file| file.starts_with(WAITING[0].id))
        && let Some(file) = waiting.download(&project.account.name)?
    {
        return Ok(file);
    }
    let content = stats::jobs::content(&visit, &read, Some(("project", &project.account.name))).await?;
    Ok(content.framed(|body| project.render(Tab::Jobs, None, html! { {waiting.view()} {body} })))
}

pub async fn stats(path: StatsPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let content = stats::usage::content(&visit, &read, Some(("project", &project.account.name))).await?;
    Ok(content.framed(|body| project.render(Tab::Stats, None, body)))
}
