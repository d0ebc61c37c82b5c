//! The pages of departments and committees, which both pass funds on, and the frame that they share.

mod committee;
mod decisions;
mod department;
mod grid;
mod packet;
mod people;
mod pull_backs;
mod statement;
mod usage;

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRequestParts, MatchedPath, RawPathParams};
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::get;
use bursar_bank::directory::accounts::{self, Account, Holder};
use bursar_bank::directory::committees;
use bursar_bank::{Error, Read, Result};
use bursar_domain::access::{Permission, Role, Target};

use crate::portal::Portal;
use crate::portal::visit::Visit;
use crate::routes::{
    Address, CommitteePath, DepartmentPath, FundingPath, OfficePage, ProjectAlertsPath, StatementPath,
};
use crate::ui::components::{tab, tabs};
use crate::ui::error_page::ErrorPage;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};

/// This limit leaves room for a large grid, or for a sheet that is just over its own limit.
const MAX_BODY_BYTES: usize = 8 << 20;

pub(crate) fn router() -> Router<Portal> {
    let of_department = |page: OfficePage| page.below(DepartmentPath::PATH);
    let of_committee = |page: OfficePage| page.below(CommitteePath::PATH);
    Router::new()
        .route(&of_department(OfficePage::Overview), get(department::show))
        .route(&of_department(OfficePage::Grid), get(grid::show).post(grid::submit))
        .route(&of_department(OfficePage::Decisions), get(decisions::show).post(decisions::submit))
        .route(&of_department(OfficePage::Statement), get(statement::show))
        .route(&of_department(OfficePage::Quarter), get(usage::quarter))
        .route(&of_department(OfficePage::Stats), get(usage::stats))
        .route(&of_department(OfficePage::People), get(people::show))
        .route(&of_committee(OfficePage::Overview), get(committee::show))
        .route(&of_committee(OfficePage::Decisions), get(decisions::show).post(decisions::submit))
        .route(&of_committee(OfficePage::Packet), get(packet::show))
        .route(&of_committee(OfficePage::Report), get(committee::report))
        .route(&of_committee(OfficePage::People), get(people::show))
        .route(&of_department(OfficePage::PullBacks), get(pull_backs::show))
        .route(&of_committee(OfficePage::PullBacks), get(pull_backs::show))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

/// The department or committee that the page's path names.
pub(crate) struct OfficeName {
    name: String,
    holder: Holder,
}

impl<S: Send + Sync> FromRequestParts<S> for OfficeName {
    type Rejection = ErrorPage;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ErrorPage> {
        let path = RawPathParams::from_request_parts(parts, state).await.map_err(Error::invalid)?;
        let is_committee = parts
            .extensions
            .get::<MatchedPath>()
            .is_some_and(|route| route.as_str().contains("/committees/"));
        Ok(Self {
            name: path.iter().find(|(key, _)| *key == "name").map_or("", |(_, name)| name).to_owned(),
            holder: if is_committee { Holder::Committee } else { Holder::Department },
        })
    }
}

pub(crate) struct Office<'a> {
    visit: &'a Visit,
    account: Account,
    title: String,
    /// Listings and actions get the office's name from this, and the budget that the address asks for.
    path: Form,
    may_decide: bool,
    /// The office has pull-back rules, or the reader could make one.
    has_pull_backs: bool,
}

impl<'a> Office<'a> {
    async fn find(visit: &'a Visit, read: &Read, named: &OfficeName) -> Result<Self> {
        match accounts::find(read, &named.name).await? {
            account if account.holder == named.holder => Self::of(visit, read, account).await,
            _ => Err(Error::no_such_page()),
        }
    }

    pub(crate) async fn of(visit: &'a Visit, read: &Read, account: Account) -> Result<Self> {
        let title = match account.holder {
            Holder::Committee => committees::open(read, &account.name).await?.1.title().to_owned(),
            _ => account.name.clone(),
        };
        let budget = visit.address.get("budget").unwrap_or_default();
        let path = Form::of(
            [("name", account.name.as_str()), ("department", &account.name), ("budget", budget)]
                .map(|(key, value)| (key.to_owned(), value.to_owned())),
        );
        let may_decide = read.actor().may(Permission::Decide, Target::Account(account.id))
            || read.actor().role_on(account.id) == Some(Role::Deputy);
        let has_pull_backs = read.actor().may(Permission::Decide, Target::Account(account.id))
            || !bursar_bank::workflows::pull_backs::rules_of(read, &account).await?.is_empty();
        Ok(Self { visit, account, title, path, may_decide, has_pull_backs })
    }

    fn is_committee(&self) -> bool {
        self.account.holder == Holder::Committee
    }

    fn page(&self, page: OfficePage) -> String {
        page.of(&self.visit.centre.slug, &self.account)
    }

    /// Shows a menu for one parameter of the address, if there is more than one choice.
    fn picker(
        &self,
        parameter: &'static str,
        label: &'static str,
        choices: Vec<(String, String)>,
        chosen: &str,
    ) -> Option<Html> {
        let has_choice = choices.len() > 1;
        let option = |(value, label): (String, String)| {
            html! {
                <option selected=value == chosen value=value.clone()>
                    {label}
                </option>
            }
        };
        let view = html! {
            <form class="picker" action=self.visit.address.path().to_owned()>
                <label for="picker">{label}</label>
                <select id="picker" name=parameter>
                    {choices.into_iter().map(option).collect::<Html>()}
                </select>
                <button class="button quiet">"Show"</button>
            </form>
        };
        has_choice.then_some(view)
    }

    /// Renders a page inside the office's tabs. `current` is the label of its tab.
    pub(crate) fn render(&self, current: &'static str, tools: Option<Html>, body: Html) -> Response {
        let (is_committee, name) = (self.is_committee(), self.account.name.clone());
        let of_budget = |page: OfficePage| {
            Address::at(self.page(page)).with("budget", self.path.filled("budget")).to_string()
        };
        let shown = |pages: &[(&'static str, String, bool)]| {
            pages
                .iter()
                .filter(|(.., is_shown)| *is_shown)
                .map(|(label, address, _)| (*label, address.clone()))
                .collect()
        };
        let funding = [
            ("Budget grid", of_budget(OfficePage::Grid), !is_committee),
            ("Allocations", FundingPath::new(self.visit.slug(), &name).to_string(), true),
            ("Statement", StatementPath::new(self.visit.slug(), &name).to_string(), true),
            ("Pull-backs", self.page(OfficePage::PullBacks), self.has_pull_backs),
            ("Invoices", self.page(OfficePage::Statement), !is_committee),
        ];
        let usage = [
            ("Quarterly summary", self.page(OfficePage::Quarter), !is_committee),
            ("Charts", self.page(OfficePage::Stats), !is_committee),
            ("Alerts", ProjectAlertsPath::new(self.visit.slug(), &name).to_string(), !is_committee),
        ];
        let all = vec![
            tab(("Overview", of_budget(OfficePage::Overview))),
            (if is_committee { "Funding" } else { "Budget" }, shown(&funding)),
            ("Decisions", shown(&[("Decisions", self.page(OfficePage::Decisions), self.may_decide)])),
            ("Report", shown(&[("Report", self.page(OfficePage::Report), is_committee)])),
            ("Usage", shown(&usage)),
            tab(("People", self.page(OfficePage::People))),
        ];
        let kind = if is_committee { "Committee" } else { "Department" };
        let content = html! {
            <div class="page-heading">
                <h1>{self.title.clone()}</h1>
                <p class="meta">
                    <span>{kind}</span>
                </p>
            </div>
            {tabs(kind, all, current, tools)}
            {body}
        };
        let page = if current == "Overview" {
            Page::new(&self.title).below([])
        } else {
            Page::new(current).below([(self.title.clone(), self.page(OfficePage::Overview))])
        };
        let page = if matches!(current, "Quarterly summary" | "Charts") { page.with_charts() } else { page };
        page.render(Some(self.visit), content)
    }
}
