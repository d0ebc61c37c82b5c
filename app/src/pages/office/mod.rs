//! The pages of departments and committees, which both pass funds on, and the frame that they share.

mod committee;
mod decisions;
mod department;
mod grid;
mod packet;
mod people;
mod statement;
mod usage;

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRequestParts, MatchedPath, RawPathParams};
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::get;
use bursar_bank::accounts::{self, Account, Holder};
use bursar_bank::{Error, Read, Result, committees};
use bursar_domain::access::{Action, Role, Target};

use crate::Portal;
use crate::address::{Address, fill};
use crate::components::tabs;
use crate::form::Form;
use crate::frame::Page;
use crate::html::{Html, html};
use crate::problem::Problem;
use crate::visit::Visit;

/// Room for a large grid, or for a sheet that is just over its limit.
const MOST_BODY_BYTES: usize = 8 << 20;

pub fn router() -> Router<Portal> {
    Router::new()
        .route("/{centre}/departments/{name}", get(department::show))
        .route("/{centre}/departments/{name}/grid", get(grid::show).post(grid::submit))
        .route("/{centre}/departments/{name}/decisions", get(decisions::show).post(decisions::submit))
        .route("/{centre}/departments/{name}/statement", get(statement::show))
        .route("/{centre}/departments/{name}/quarter", get(usage::quarter))
        .route("/{centre}/departments/{name}/stats", get(usage::stats))
        .route("/{centre}/departments/{name}/people", get(people::show))
        .route("/{centre}/committees/{name}", get(committee::show))
        .route("/{centre}/committees/{name}/decisions", get(decisions::show).post(decisions::submit))
        .route("/{centre}/committees/{name}/packet", get(packet::show))
        .route("/{centre}/committees/{name}/report", get(committee::report))
        .route("/{centre}/committees/{name}/people", get(people::show))
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES))
}

pub fn address(visit: &Visit, page: &str, name: &str) -> String {
    visit.path_to(&fill(page, |_| Some(name.to_owned())))
}

/// Its first page, or with a suffix like `/people` another.
pub fn page_of(visit: &Visit, account: &Account, suffix: &str) -> String {
    let page = if account.holder == Holder::Committee { "/committees/{name}" } else { "/departments/{name}" };
    address(visit, page, &account.name) + suffix
}

/// What the page's path names.
pub struct Named {
    name: String,
    holder: Holder,
}

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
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

pub struct Office<'a> {
    visit: &'a Visit,
    account: Account,
    title: String,
    /// Its name, and the budget that the address asks for, for listings and deeds.
    path: Form,
    may_decide: bool,
}

impl<'a> Office<'a> {
    async fn find(visit: &'a Visit, read: &Read, named: &Named) -> Result<Self> {
        match accounts::find(read, &named.name).await? {
            account if account.holder == named.holder => Self::of(visit, read, account).await,
            _ => Err(Error::no_such_page()),
        }
    }

    pub async fn of(visit: &'a Visit, read: &Read, account: Account) -> Result<Self> {
        let title = match account.holder {
            Holder::Committee => committees::open(read, &account.name).await?.1.title().to_owned(),
            _ => account.name.clone(),
        };
        let budget = visit.address.get("budget").unwrap_or_default();
        let path = Form::of(
            [("name", account.name.as_str()), ("department", &account.name), ("budget", budget)]
                .map(|(key, value)| (key.to_owned(), value.to_owned())),
        );
        let may_decide = read.actor().may(Action::Decide, Target::Account(account.id))
            || read.actor().role_on(account.id) == Some(Role::Deputy);
        Ok(Self { visit, account, title, path, may_decide })
    }

    fn is_committee(&self) -> bool {
        self.account.holder == Holder::Committee
    }

    fn page(&self, suffix: &str) -> String {
        page_of(self.visit, &self.account, suffix)
    }

    /// For choosing among some values of one parameter, where there is more than one.
    fn picker(
        &self,
        parameter: &'static str,
        label: &'static str,
        choices: Vec<(String, String)>,
        chosen: &str,
    ) -> Option<Html> {
        let has_choice = choices.len() > 1;
        let option = |(value, label): (String, String)| html! { <option selected=value == chosen value=value.clone()>{label}</option> };
        let view = html! {
            <form class="picker" action=self.visit.address.path().to_owned()>
                <select name=parameter aria-label=label>{choices.into_iter().map(option).collect::<Html>()}</select>
                <button class="button quiet">"Show"</button>
            </form>
        };
        has_choice.then_some(view)
    }

    /// `current` is the label of a tab.
    pub fn render(&self, current: &'static str, tools: Option<Html>, body: Html) -> Response {
        let (is_committee, name) = (self.is_committee(), self.account.name.clone());
        let of_budget = |suffix: &str| {
            Address::at(self.page(suffix)).with("budget", self.path.filled("budget")).to_string()
        };
        let all = [
            ("Overview", of_budget(""), true),
            ("Budget grid", of_budget("/grid"), !is_committee),
            ("Decisions", self.page("/decisions"), self.may_decide),
            ("Report", self.page("/report"), is_committee),
            ("Quarter", self.page("/quarter"), !is_committee),
            ("Stats", self.page("/stats"), !is_committee),
            ("Invoices", self.page("/statement"), !is_committee),
            ("People", self.page("/people"), true),
            ("Funding", address(self.visit, "/projects/{name}/funding", &name), true),
            ("Statement", address(self.visit, "/projects/{name}/statement", &name), true),
            ("Alerts", address(self.visit, "/projects/{name}/alerts", &name), !is_committee),
        ];
        let shown =
            all.into_iter().filter_map(|(label, address, is_shown)| is_shown.then_some((label, address)));
        let kind = if is_committee { "Committee" } else { "Department" };
        let content = html! {
            <div class="page-heading"><h1>{self.title.clone()}</h1><p class="meta"><span>{kind} " " <code>{name.clone()}</code></span></p></div>
            <div class="tab-row">{tabs(kind, shown.collect(), current)}{tools}</div>
            {body}
        };
        let page = if current == "Overview" {
            Page::new(name).below([])
        } else {
            Page::new(current).below([(name, self.page(""))])
        };
        let page = if matches!(current, "Quarter" | "Stats") { page.with_charts() } else { page };
        page.render(Some(self.visit), content)
    }
}
