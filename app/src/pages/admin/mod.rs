//! The admin's pages, and the frame that they share. Most are only panels.

pub(crate) mod annual_report;
mod billing;
pub(crate) mod directory;
pub(crate) mod imports;
mod members;
pub(crate) mod moving_over;
mod outcomes;
pub(crate) mod overview;
pub(crate) mod provider;
mod sections;
pub(crate) mod storage;

use axum::extract::RawPathParams;
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use bursar_bank::directory::people;
use bursar_bank::upkeep::centre_file;

pub(crate) use sections::*;

use super::panel::{Panel, Panels};
use crate::actions::Action;
use crate::portal::Portal;
use crate::portal::visit::Visit;
use crate::routes::ExportPath;
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::table;

pub(crate) struct Section {
    /// The section is served at this path below the centre.
    pub path: &'static str,
    title: &'static str,
    about: &'static str,
    panels: &'static [Panel],
}

pub(crate) async fn export(_: ExportPath, visit: Visit) -> PageResult {
    Ok(table::centre_file(&visit.centre.slug, centre_file::export(&visit.read().await?).await?))
}

/// Returns the section in which an admin sees an action's page: the one they came from, or else one that offers it.
pub(super) fn section_of(visit: &Visit, action: &Action) -> Option<&'static Section> {
    let sections = || MENU[1..].iter().flat_map(|(_, sections)| sections.iter().copied());
    let back = visit.address.get("back").unwrap_or_default();
    let former = sections().find(|section| back.starts_with(&visit.path_to(section.path)));
    let offering = || sections().find(|section| section.panels.iter().any(|panel| panel.links_to(action)));
    let above = || sections().find(|section| action.page.starts_with(section.path));
    let own = action
        .page
        .starts_with(overview::SECTION.path)
        .then(|| offering().or_else(above).unwrap_or(&overview::SECTION));
    former.or(own).filter(|_| visit.is_admin)
}

impl Section {
    pub(crate) fn route(&'static self) -> MethodRouter<Portal> {
        get(move |visit: Visit, path: RawPathParams| self.show(visit, path))
    }

    async fn show(&'static self, visit: Visit, path: RawPathParams) -> PageResult {
        let read = visit.read().await?;
        read.require_admin()?;
        let path = Form::of(path.iter().map(|(name, value)| (name.to_owned(), value.to_owned())));
        let panels = Panels::load(&visit, &read, &path, self.panels).await?;
        if let Some(file) = panels.download(&visit.centre.slug)? {
            return Ok(file);
        }
        let export = std::ptr::eq(self, &SETTINGS).then(|| {
            html! {
                <section class="card">
                    <h2>"Export"</h2>
                    <p>
                        "A centre file has the people, clusters, rates, projects and funding. It has no \
                            jobs or secrets, so it is not a backup."
                    </p>
                    <a class="button quiet" href=ExportPath { centre: visit.slug() }.to_string()>
                        "Download the centre file"
                    </a>
                </section>
            }
        });
        let body = html! {
            {panels.view()}
            {export}
        };
        Ok(match path.filled("username") {
            Some(username) => PEOPLE.render_below(
                &visit,
                Page::new(people::find(&read, username).await?.display_name()),
                body,
            ),
            None => self.render(&visit, body),
        })
    }

    fn render(&self, visit: &Visit, body: Html) -> Response {
        let about = (!self.about.is_empty()).then(|| html! { <p class="hint">{self.about}</p> });
        let above = (self.path != overview::SECTION.path).then(|| overview::SECTION.crumb(visit));
        let page = Page::new(self.title).below(above);
        self.frame(
            visit,
            if self.path == imports::SECTION.path { page.with_uploads() } else { page },
            html! {
                {about}
                {body}
            },
        )
    }

    /// Renders a page about one of the things in this section.
    pub(super) fn render_below(&self, visit: &Visit, page: Page, body: Html) -> Response {
        let own = (self.path != overview::SECTION.path).then(|| self.crumb(visit));
        self.frame(visit, page.below([overview::SECTION.crumb(visit)].into_iter().chain(own)), body)
    }

    fn crumb(&self, visit: &Visit) -> (String, String) {
        (self.title.to_owned(), visit.path_to(self.path))
    }

    fn frame(&self, visit: &Visit, page: Page, body: Html) -> Response {
        let link = |section: &&Section| {
            let label = if section.path == overview::SECTION.path { "Overview" } else { section.title };
            html! {
                <a
                    href=visit.path_to(section.path)
                    aria-current=(section.path == self.path).then_some("page")
                >
                    {label}
                </a>
            }
        };
        let is_in_use =
            |section: &&&Section| section.path != directory::SECTION.path || visit.has_directory();
        let group = |(heading, sections): &(&'static str, &[&Section])| {
            html! {
                <div role="group" aria-label=(!heading.is_empty()).then_some(*heading)>
                    {(!heading.is_empty()).then(|| html! { <p aria-hidden="true">{*heading}</p> })}
                    {sections.iter().filter(is_in_use).map(link).collect::<Html>()}
                </div>
            }
        };
        let content = html! {
            <div class="sided">
                <button class="button quiet opener" popovertarget="sections">
                    "Admin menu"
                </button>
                <nav id="sections" class="side" aria-label="Admin" popover="auto">
                    {MENU.iter().map(group).collect::<Html>()}
                </nav>
                <div class="beside">
                    <h1>{page.title().to_owned()}</h1>
                    {body}
                </div>
            </div>
        };
        page.render(Some(visit), content)
    }
}
