//! A project's members and caps.

use axum_extra::routing::TypedPath;
use bursar_bank::accounts::Holder;
use serde::Deserialize;

use super::{Project, Tab};
use crate::deeds::{members, projects};
use crate::html::html;
use crate::listings;
use crate::pages::panel::{Layout, Panel, Panels, offer};
use crate::problem::Answer;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/projects/{name}/members")]
pub struct MembersPath {
    pub centre: String,
    pub name: String,
}

const DETAILS: Panel = Panel {
    layout: Layout::Facts,
    hidden: &["name", "personal"],
    buttons: &[
        offer("Edit or move", &projects::EDIT),
        offer("Rename", &projects::RENAME),
        offer("Close", &projects::CLOSE).when(|row| row.is("closed", "false")),
        offer("Reopen", &projects::REOPEN).when(|row| row.is("closed", "true")),
    ],
    ..Panel::of("project", &listings::PROJECTS)
};

static OF_A_PROJECT: [Panel; 3] = [
    Panel {
        hidden: &["email"],
        buttons: &[
            offer("Add members", &members::ENROL),
            offer("Cap everyone", &members::CAP),
            offer("Divide the funds", &members::DIVIDE),
        ],
        actions: &[
            offer("Cap", &members::CAP),
            offer("Role", &members::SET_ROLE).when(|row| !row.is("role", "pi")),
            offer("Default", &members::MAKE_DEFAULT).when(|row| row.is("is_default", "false")),
            offer("Remove", &members::REMOVE).when(|row| !row.is("role", "pi")),
        ],
        ..Panel::of("members", &listings::MEMBERS)
    },
    Panel {
        actions: &[offer("Change", &members::CAP), offer("Remove", &members::REMOVE_CAP)],
        ..Panel::of("caps", &listings::CAPS)
    },
    DETAILS,
];

static OF_A_PERSON: [Panel; 1] = [DETAILS];

pub async fn show(path: MembersPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let panels: &[Panel] = match project.account.holder {
        Holder::Project => &OF_A_PROJECT,
        Holder::Person => &OF_A_PERSON,
        Holder::Department | Holder::Committee | Holder::Nobody => &[],
    };
    let panels = Panels::load(&visit, &read, &project.path, panels).await?;
    if let Some(file) = panels.download(&project.account.name)? {
        return Ok(file);
    }
    let idle = bursar_bank::projects::never_ran(&read, &project.account).await?;
    let finding = (project.account.is_class && !project.is_student).then(|| {
        let students = project
            .members
            .iter()
            .filter(|member| member.role == bursar_domain::access::Role::Member)
            .count();
        let cap = if project.account.has_cap_for_all() {
            "There is a cap for all."
        } else {
            "There is no cap for all yet."
        };
        let text = format!(
            "{idle} of {} never ran a job. {cap}",
            bursar_domain::counted(students.try_into().unwrap_or_default(), "student")
        );
        html! { <h2>{text}</h2> }
    });
    Ok(project.render(Tab::Members, None, html! { {finding} {panels.view()} }))
}
