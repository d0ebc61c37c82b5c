//! What surrounds every page.

use axum::response::{IntoResponse, Response};
use bursar_bank::Centre;
use bursar_style::Asset;
use percent_encoding::utf8_percent_encode;

use crate::portal::visit::Visit;
use crate::routes::{
    Address, AdminPath, ClustersPath, ESCAPED, EstimatePath, FrontPath, HomePath, LogoPath, MailListPath,
    MePath, RequestsPath, SearchPath, SignInPath, SignOutPath, StatsPath, ThemePath,
};
use crate::ui::components::Notice;
use crate::ui::html::{Html, html};

pub(crate) struct Page {
    title: String,
    /// The breadcrumbs show these pages between home and this one.
    ancestors: Option<Vec<(String, String)>>,
    has_charts: bool,
    has_uploads: bool,
}

impl Page {
    pub(crate) fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ancestors: None, has_charts: false, has_uploads: false }
    }

    /// Shows breadcrumbs: home, then each label with its address, then this page.
    pub(crate) fn below(self, ancestors: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { ancestors: Some(ancestors.into_iter().collect()), ..self }
    }

    pub(crate) fn title(&self) -> &str {
        &self.title
    }

    pub(crate) fn with_charts(self) -> Self {
        Self { has_charts: true, ..self }
    }

    /// Loads the script that shows an upload's progress, and keeps its files if the form is refused.
    pub(crate) fn with_uploads(self) -> Self {
        Self { has_uploads: true, ..self }
    }

    pub(crate) fn render(self, visit: Option<&Visit>, body: Html) -> Response {
        let trail = self.ancestors.iter().flatten().rev().map(|(label, _)| label.as_str());
        let site = visit.map_or("Bursar", |visit| &visit.centre.name);
        let title =
            [self.title.as_str()].into_iter().chain(trail).chain([site]).collect::<Vec<_>>().join(" · ");
        let zone =
            visit.map(|visit| format!("Dates and times are in {}.", visit.centre.calendar.zone_name()));
        let document = html! {
            <html lang="en">
                <head>
                    <meta charset="utf-8" />
                    <meta name="viewport" content="width=device-width, initial-scale=1" />
                    <title>{title}</title>
                    <link rel="stylesheet" href=Asset::Stylesheet.path() />
                    {visit.and_then(theme)}
                    <link rel="icon" type="image/svg+xml" href=Asset::Mark.path() />
                    {self
                        .has_charts
                        .then(|| {
                            html! {
                                <script defer src=Asset::Plotly.path()></script>
                                <script defer src=Asset::Charts.path()></script>
                            }
                        })}
                    {self.has_uploads.then(|| html! { <script defer src=Asset::Uploads.path()></script> })}
                </head>
                <body>
                    <header class="masthead">
                        <a class="skip" href="#content">
                            "Skip to the content"
                        </a>
                        {visit.and_then(demo_notice)}
                        {masthead(visit)}
                    </header>
                    <main id="content" class="wrap">
                        {visit.map(super::banners::banners)}
                        {visit
                            .zip(self.ancestors)
                            .map(|(visit, ancestors)| breadcrumbs(visit, ancestors, self.title))}
                        {visit
                            .and_then(|visit| visit.notice.clone())
                            .map(|text| html! { <Notice>{text}</Notice> })}
                        {body}
                    </main>
                    <footer class="wrap colophon">
                        {visit.and_then(|visit| help(&visit.centre))}
                        <p>
                            "SU means service unit: 1 SU is one core for one hour at the standard rate. 1 kSU is 1,000 SU, and 1 MSU is 1,000,000 SU. "
                            {zone}
                        </p> <p>{format!("Bursar {}", env!("CARGO_PKG_VERSION"))}</p>
                    </footer>
                </body>
            </html>
        };
        axum::response::Html(finish(document.as_str())).into_response()
    }
}

/// Leptos's markers serve hydration alone, and one inside the title would be shown. So only islands keep theirs, and
/// only a page that has one loads their code.
fn finish(html: &str) -> String {
    const ISLAND: &str = "leptos-island";
    let (opening, closing) = (format!("<{ISLAND}"), format!("</{ISLAND}>"));
    let mut page = String::from("<!DOCTYPE html>");
    for piece in html.split_inclusive(&closing) {
        let (outside, island) = piece.split_at(piece.find(&opening).unwrap_or(piece.len()));
        page.extend([&outside.replace("<!>", ""), island]);
    }
    if html.contains(&opening) && !bursar_islands::MODULE.is_empty() {
        let [start, bindings, module] =
            [Asset::Islands, Asset::IslandBindings, Asset::IslandModule].map(Asset::path);
        let script = html! { <script defer src=start data-bindings=bindings data-module=module></script> };
        page.insert_str(page.find("</head>").unwrap_or(page.len()), script.as_str());
    }
    page
}

fn theme(visit: &Visit) -> Option<Html> {
    let address =
        Address::at(ThemePath::new(visit.slug())).with("colour", Some(visit.centre.branding.colour?));
    Some(html! { <link rel="stylesheet" href=address.to_string() /> })
}

pub(crate) fn logo_address(centre: &Centre) -> Option<Address> {
    Some(Address::at(LogoPath::new(&centre.slug)).with("version", Some(centre.branding.logo_hash.as_ref()?)))
}

/// The centre's name is always beside its logo, so the image has no text of its own.
fn logo(centre: &Centre) -> Option<Html> {
    logo_address(centre).map(|address| html! { <img class="logo" src=address.to_string() alt="" /> })
}

/// Says where to get help, if the centre has given a link or an address.
pub(crate) fn help(centre: &Centre) -> Option<Html> {
    let (page, contact) = (centre.branding.help_url.clone(), centre.branding.contact.clone());
    let mailto = |address: &str| {
        format!("mailto:{}", utf8_percent_encode(address, ESCAPED).to_string().replace("%40", "@"))
    };
    (page.is_some() || contact.is_some()).then(|| {
        html! {
            <p class="help">
                "Do you need help? "
                {page
                    .map(|page| {
                        html! {
                            "Read "
                            <a href=page>"the centre's help pages"</a>
                            ". "
                        }
                    })}
                {contact
                    .map(|address| {
                        html! {
                            "Write to "
                            <a href=mailto(&address)>{address.clone()}</a>
                            "."
                        }
                    })}
            </p>
        }
    })
}

fn demo_notice(visit: &Visit) -> Option<Html> {
    visit.personas()?;
    let switch = SignInPath { centre: visit.slug() }.to_string();
    let switch = visit.person.is_some().then(|| html! { <a href=switch>"Enter as someone else"</a> });
    Some(
        html! { <p class="demo-notice">"This is a demo. Every person, project and job is sample data. " {switch}</p> },
    )
}

fn masthead(visit: Option<&Visit>) -> Html {
    let home = visit.map_or(FrontPath.to_string(), |visit| HomePath { centre: visit.slug() }.to_string());
    let name = visit.map_or("Bursar".into(), |visit| visit.centre.name.clone());
    html! {
        <div class="wrap masthead-row">
            <a class="brand" href=home>
                {visit
                    .and_then(|visit| logo(&visit.centre))
                    .unwrap_or_else(|| {
                        html! { <img src=Asset::Mark.path() alt="" width="36" height="36" /> }
                    })}
                <span>
                    <strong>{name}</strong>
                    <small>"Computing time"</small>
                </span>
            </a>
            {visit.and_then(tools)}
        </div>
    }
}

fn tools(visit: &Visit) -> Option<Html> {
    let name = visit.person.as_ref()?.display_name().to_owned();
    let search = SearchPath { centre: visit.slug() }.to_string();
    let sought = visit.address.get("q").unwrap_or_default().to_owned();
    let link = |label: &'static str, path: String| {
        let current = (visit.address.path() == path).then_some("page");
        html! {
            <a href=path aria-current=current>
                {label}
            </a>
        }
    };
    let view = html! {
        // On a phone, the button opens the tools. On a wider screen, the stylesheet shows them all the time.
        <button class="opener" popovertarget="tools">
            "Menu"
        </button>
        <div id="tools" class="tools" popover="auto">
            <form class="search" role="search" action=search>
                <input
                    type="search"
                    name="q"
                    value=sought
                    aria-label="Search projects, people and job IDs"
                    placeholder="Project, person or job ID"
                />
                <button>"Search"</button>
            </form>
            <nav class="menu" aria-label="Main">
                {link("Home", HomePath { centre: visit.slug() }.to_string())}
                {link("Stats", StatsPath::new(visit.slug()).to_string())}
                {link("Clusters", ClustersPath::new(visit.slug()).to_string())}
                {link(
                    "Requests",
                    RequestsPath {
                        centre: visit.slug(),
                    }
                        .to_string(),
                )}
                {link(
                    "Estimate",
                    EstimatePath {
                        centre: visit.slug(),
                    }
                        .to_string(),
                )}
                {visit.is_admin.then(|| link("Admin", AdminPath { centre: visit.slug() }.to_string()))}
                {link(
                    "Emails",
                    MailListPath {
                        centre: visit.slug(),
                    }
                        .to_string(),
                )}
                {visit.centre.branding.help_url.clone().map(|page| link("Help", page))}
                <a class="who" href=MePath { centre: visit.slug() }.to_string()>
                    <span class="name">{name}</span>

                </a>
                <form
                    method="post"
                    action=SignOutPath {
                        centre: visit.slug(),
                    }
                        .to_string()
                >
                    <button>"Sign out"</button>
                </form>
            </nav>
        </div>
    };
    Some(view)
}

fn breadcrumbs(visit: &Visit, ancestors: Vec<(String, String)>, current: String) -> Html {
    let home = ("Home".to_owned(), HomePath { centre: visit.slug() }.to_string());
    let links = [home].into_iter().chain(ancestors).map(|(label, path)| {
        html! {
            <li>
                <a href=path>{label}</a>
            </li>
        }
    });
    html! {
        <nav class="breadcrumbs" aria-label="Breadcrumbs">
            <ol>{links.collect::<Html>()}<li aria-current="page">{current}</li></ol>
        </nav>
    }
}
