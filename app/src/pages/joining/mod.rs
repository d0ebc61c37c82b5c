//! Finding a project to join, and the reader's own requests.

pub(super) mod answer;
pub(super) mod class_link;

use bursar_bank::reports::joining::{ListedProjectRow, OwnJoinRequestRow};
use bursar_bank::{JoinState, keys};

use super::panel::{Layout, Panel, Panels, action_link, rows_where};
use crate::actions::joining::{ASK, WITHDRAW};
use crate::listings::membership::{LISTED_PROJECTS, OWN_JOIN_REQUESTS};
use crate::portal::visit::Visit;
use crate::routes::JoinPath;
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::html;

static PANELS: [Panel; 2] = [
    Panel {
        layout: Layout::Searchable,
        empty: "The projects that match appear here.",
        unmatched: "Try the PI's family name. Some projects are not listed: for those, ask the PI to add you.",
        rare: keys!(ListedProjectRow: is_member),
        row_actions: &[
            action_link("Ask to join", &ASK).when(rows_where!(|row: ListedProjectRow| !row.is_member))
        ],
        ..Panel::of("projects", &LISTED_PROJECTS)
    },
    Panel {
        rare: keys!(OwnJoinRequestRow: note),
        row_actions: &[action_link("Withdraw", &WITHDRAW)
            .when(rows_where!(|row: OwnJoinRequestRow| row.state == JoinState::Waiting))],
        ..Panel::of("requests", &OWN_JOIN_REQUESTS)
    },
];

pub(crate) async fn search(_: JoinPath, visit: Visit) -> PageResult {
    let (read, path) = (visit.read().await?, Form::default());
    let panels = Panels::load(&visit, &read, &path, &PANELS).await?;
    if let Some(file) = panels.download("join")? {
        return Ok(file);
    }
    let body = html! {
        <div class="page-heading">
            <h1>"Join a project"</h1>
            <p class="hint">"Find your group or class, and ask its PI to let you in."</p>
        </div>
        {panels.view()}
    };
    Ok(Page::new("Join a project").below([]).render(Some(&visit), body))
}
