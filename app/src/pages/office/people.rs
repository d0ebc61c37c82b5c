//! Who looks after a department or sits on a committee, and its terms.

use super::{Named, Office};
use crate::deeds::{committees, departments, projects};
use crate::listings;
use crate::pages::panel::{Layout, Panel, Panels, offer};
use crate::problem::Answer;
use crate::visit::Visit;

static OF_A_DEPARTMENT: [Panel; 2] = [
    Panel {
        empty: "An admin, or an officer of the department above, appoints them.",
        buttons: &[offer("Appoint an officer or viewer", &departments::APPOINT)],
        actions: &[offer("Role", &departments::APPOINT), offer("Remove", &departments::DISMISS)],
        ..Panel::of("people", &listings::DEPARTMENT_PEOPLE)
    },
    Panel {
        layout: Layout::Facts,
        hidden: &["name"],
        buttons: &[offer("Edit or move", &departments::EDIT), offer("Rename", &projects::RENAME)],
        ..Panel::of("department", &listings::DEPARTMENTS)
    },
];

static OF_A_COMMITTEE: [Panel; 2] = [
    Panel {
        empty: "It needs a chair, who then chooses reviewers. Until then, the centre's admins decide.",
        buttons: &[offer("Appoint a member", &committees::APPOINT)],
        actions: &[offer("Role", &committees::APPOINT), offer("Remove", &committees::DISMISS)],
        ..Panel::of("people", &listings::COMMITTEE_PEOPLE)
    },
    Panel {
        layout: Layout::Facts,
        hidden: &["name"],
        buttons: &[offer("Edit", &committees::EDIT)],
        ..Panel::of("committee", &listings::COMMITTEES)
    },
];

pub async fn show(named: Named, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let panels = if office.is_committee() { &OF_A_COMMITTEE } else { &OF_A_DEPARTMENT };
    let panels = Panels::load(&visit, &read, &office.path, panels).await?;
    Ok(match panels.download(&office.account.name)? {
        Some(file) => file,
        None => office.render("People", None, panels.view()),
    })
}
