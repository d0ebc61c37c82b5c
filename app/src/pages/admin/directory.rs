//! The centre's LDAP directory: how the last sync went, the projects' Unix groups, and a dry run.

use axum::response::IntoResponse;
use bursar_bank::keys;
use bursar_bank::reports::ldap::{DirectoryStateRow, UnixGroupRow};

use super::Section;
use crate::actions::ldap;
use crate::listings::membership::{DIRECTORY, UNIX_GROUPS};
use crate::pages::panel::{Layout, Panel, Panels, action_link, rows_where};
use crate::portal::visit::Visit;
use crate::routes::{AdminDirectoryPath, DirectoryDryRunPath, below_centre};
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::html;
use crate::ui::table;

pub(super) static SECTION: Section = Section {
    path: below_centre(AdminDirectoryPath::PATH),
    title: "LDAP directory",
    about: "Bursar fills in members' names and addresses from the directory, and can keep a Unix group there for each project. \
            Whoever runs Bursar sets the directory's address and password.",
    panels: &[
        Panel {
            layout: Layout::Facts,
            rare: keys!(DirectoryStateRow: failure, changed_at, changes),
            buttons: &[
                action_link("Turn Unix groups on or off", &ldap::KEEP_GROUPS),
                action_link("Sync now", &ldap::SYNC),
            ],
            ..Panel::of("state", &DIRECTORY)
        },
        Panel {
            hidden: keys!(UnixGroupRow: remove_others),
            rare: keys!(UnixGroupRow: adopted, follows, problem),
            row_actions: &[
                action_link("Adopt a group", &ldap::ADOPT)
                    .when(rows_where!(|row: UnixGroupRow| row.group.is_none())),
                action_link("Change", &ldap::ADOPT)
                    .when(rows_where!(|row: UnixGroupRow| row.group.is_some())),
                action_link("Release", &ldap::RELEASE)
                    .when(rows_where!(|row: UnixGroupRow| row.group.is_some())),
            ],
            ..Panel::of("groups", &UNIX_GROUPS)
        },
    ],
};

pub(crate) async fn show(_: AdminDirectoryPath, visit: Visit) -> PageResult {
    let (read, path) = (visit.read().await?, Form::default());
    read.require_admin()?;
    visit.portal.directories.require(&visit.centre.slug)?;
    let panels = Panels::load(&visit, &read, &path, SECTION.panels).await?;
    if let Some(file) = panels.download(&visit.centre.slug)? {
        return Ok(file);
    }
    let body = html! {
        <p class="actions">
            <a class="button quiet" href=DirectoryDryRunPath::new(visit.slug()).to_string()>
                "Dry run: see what a sync would change"
            </a>
        </p>
        {panels.view()}
    };
    Ok(SECTION.render(&visit, body))
}

pub(crate) async fn dry_run(_: DirectoryDryRunPath, visit: Visit) -> PageResult {
    visit.read().await?.require_admin()?;
    let (directory, mut form) = (visit.portal.directories.require(&visit.centre.slug)?, Form::default());
    let steps = form
        .accept(directory.dry_run(&visit.portal.bank, visit.caller()).await)?
        .map(|report| report.table());
    if let Some(file) = table::download(&visit, &visit.centre.slug, &[("changes", steps.as_ref())])? {
        return Ok(file);
    }
    let content = steps.map(|steps| match steps.rows.is_empty() {
        true => html! {
            <Empty heading="There is nothing to change">
                <p>"The directory and Bursar agree."</p>
            </Empty>
        },
        false => table::html(&visit, "changes", &steps),
    });
    let body = html! {
        <p class="hint">
            "Nothing has been changed. The Unix groups below are changed only while Bursar is set to keep them."
        </p>
        <section class="card">{form.error_summary()}{content}</section>
    };
    Ok((form.status(), SECTION.render_below(&visit, Page::new("Dry run"), body)).into_response())
}
