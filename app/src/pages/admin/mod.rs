//! The admin's pages, and the frame that they share. Most are only panels.

pub(crate) mod imports;
pub(crate) mod overview;
pub(crate) mod provider;
mod sections;

use axum::extract::RawPathParams;
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use bursar_bank::upkeep::centre_file;

pub(crate) use sections::*;

use super::panel::{Panel, Panels};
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
        let export = std::ptr::eq(self, &SETTINGS).then(|| html! {
            <section class="card">
                <h2>"Export"</h2>
                <p>
                    "A centre file has the people, clusters, rates, projects and funding, and no jobs or secrets."
                </p>
                <a class="button quiet" href=ExportPath { centre: visit.slug() }.to_string()>
                    "Download the centre file"
                </a>
            </section>
        });
        let body = html! {
            {panels.view()}
            {export}
        };
        Ok(match path.filled("username") {
            Some(username) => PEOPLE.render_below(&visit, Page::new(username), body),
            None => self.render(&visit, body),
        })
    }

    fn render(&self, visit: &Visit, body: Html) -> Response {
        let about = (!self.about.is_empty()).then(|| html! { <p class="hint">{self.about}</p> });
        let above = (self.path != overview::SECTION.path).then(|| overview::SECTION.crumb(visit));
        self.frame(
            visit,
            Page::new(self.title).below(above),
            html! {
                {about}
                {body}
            },
        )
    }

    /// Renders a page about one of the things in this section.
    fn render_below(&self, visit: &Visit, page: Page, body: Html) -> Response {
        self.frame(visit, page.below([overview::SECTION.crumb(visit), self.crumb(visit)]), body)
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
        let content = html! {
            <div class="sided">
                <nav class="side" aria-label="Admin">
                    {MENU.iter().map(link).collect::<Html>()}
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
