//! A project's stats, and the jobs behind its numbers.

use super::{Project, Tab};
use crate::pages::home::WAITING;
use crate::pages::panel::Panels;
use crate::pages::stats;
use crate::portal::visit::Visit;
use crate::routes::{ProjectJobsPath, ProjectStatsPath};
use crate::ui::error_page::PageResult;
use crate::ui::html::html;

pub(crate) async fn show(path: ProjectJobsPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let waiting = Panels::load(&visit, &read, &project.path, &WAITING).await?;
    if visit.address.get("download").is_some_and(|file| file.starts_with(WAITING[0].id))
        && let Some(file) = waiting.download(&project.account.name)?
    {
        return Ok(file);
    }
    let content = stats::jobs::content(&visit, &read, Some(("project", &project.account.name))).await?;
    Ok(content.framed(|body| {
        project.render(
            Tab::Jobs,
            None,
            html! {
                {waiting.view()}
                {body}
            },
        )
    }))
}

pub(crate) async fn stats(path: ProjectStatsPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let content = stats::usage::content(&visit, &read, Some(("project", &project.account.name))).await?;
    Ok(content.framed(|body| project.render(Tab::Stats, None, body)))
}
