//! A project's pages, and the heading and tabs that they share.

pub(crate) mod alerts;
pub(crate) mod annual_review;
pub(crate) mod billing;
pub(crate) mod funding;
pub(crate) mod jobs;
pub(crate) mod look_up;
pub(crate) mod members;
pub(crate) mod outcomes;
pub(crate) mod overview;
pub(crate) mod plan;
pub(crate) mod quarter;
pub(crate) mod reservations;
pub(crate) mod statement;
pub(crate) mod storage;
mod terms;

use axum::response::{IntoResponse, Redirect, Response};
use bursar_bank::directory::accounts::{self, Account, Holder};
use bursar_bank::directory::projects::{self, Member};
use bursar_bank::directory::{currencies, filesystems};
use bursar_bank::reports::funding::Explanation;
use bursar_bank::{Read, Result, reports};
use bursar_domain::Quarter;
use bursar_domain::access::{Permission, Role, Target};

use crate::actions::{self, Action};
use crate::pages::office::Office;
use crate::portal::visit::Visit;
use crate::routes::{
    Address, BillingPath, FundingPath, MembersPath, OfficePage, OutcomesPath, PlanPath, ProjectAlertsPath,
    ProjectJobsPath, ProjectPath, ProjectStatsPath, QuarterPath, ReservationsPath, StatementPath,
    StoragePath, fill,
};
use crate::ui::components::{Notice, tabs};
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tab {
    Overview,
    Quarter,
    Stats,
    Jobs,
    Members,
    Funding,
    Statement,
    Billing,
    Plan,
    Reservations,
    Storage,
    Outcomes,
    Alerts,
}

struct Project<'a> {
    visit: &'a Visit,
    /// This is the project's main account.
    account: Account,
    /// These are the main account and the high-priority one, if there is one.
    accounts: Vec<Account>,
    members: Vec<Member>,
    /// Listings and actions get the project's name from this.
    path: Form,
    may_fund: bool,
    may_manage: bool,
    may_tune: bool,
    /// The centre bills for time, and the reader may see what this project is billed.
    has_billing: bool,
    /// The centre has file systems, and this is an account that can have a directory.
    has_storage: bool,
    /// The centre uses outcomes, and the reader may see this project's.
    has_outcomes: bool,
    /// A department or committee has its own tabs around the pages that it shares with projects.
    office: Option<Office<'a>>,
    /// A student in a class sees only their own jobs.
    is_student: bool,
}

impl<'a> Project<'a> {
    async fn find(visit: &'a Visit, read: &Read, name: &str) -> Result<Self> {
        let accounts = accounts::with_siblings(read, &accounts::find(read, name).await?).await?;
        let account = accounts[0].clone();
        let may = |permission| read.actor().may(permission, Target::Account(account.id));
        let (may_fund, may_manage, may_tune, is_student) = (
            may(Permission::Fund),
            may(Permission::Manage),
            may(Permission::TuneAlerts),
            !may(Permission::ViewOthers),
        );
        let path = Form::of(["name", "account"].map(|key| (key.to_owned(), account.name.clone())));
        let members = projects::members(read, &account).await?;
        let has_billing = account.is_main()
            && may(Permission::ViewBilling)
            && !currencies::money_currencies(read).await?.is_empty();
        let has_storage = account.is_main() && !filesystems::all(read).await?.is_empty();
        let has_outcomes =
            account.is_main() && !is_student && bursar_bank::directory::outcomes::are_in_use(read).await?;
        let office = match account.holder.passes_funds_on() {
            true => Some(Office::of(visit, read, account.clone()).await?),
            false => None,
        };
        Ok(Self {
            visit,
            members,
            office,
            account,
            accounts,
            path,
            may_fund,
            may_manage,
            may_tune,
            has_billing,
            has_storage,
            has_outcomes,
            is_student,
        })
    }

    /// Returns the address of an action's page, which leads back here afterwards.
    fn action_address(&self, action: &Action) -> Address {
        let page = self.visit.path_to(&fill(action.page, |_| Some(self.account.name.clone())));
        Address::at(page).with("back", Some(self.visit.address.path()))
    }

    async fn explanations(&self, read: &Read) -> Result<Vec<Explanation>> {
        let mut explanations = Vec::new();
        for account in &self.accounts {
            explanations.push(reports::funding::explain(read, account).await?);
        }
        Ok(explanations)
    }

    fn account_choices(&self) -> Vec<(String, String)> {
        self.accounts.iter().map(|account| (account.name.clone(), account.name.clone())).collect()
    }

    fn chosen_quarter(&self) -> Result<Option<Quarter>> {
        Ok(self.visit.address.get("quarter").map(str::parse).transpose()?)
    }

    fn address(&self, tab: Tab) -> Address {
        let (centre, name) = (self.visit.slug(), self.account.name.clone());
        let quarter = self.visit.address.get("quarter");
        match tab {
            Tab::Overview => Address::at(ProjectPath { centre, name }).with("quarter", quarter),
            Tab::Quarter => Address::at(QuarterPath { centre, name }).with("quarter", quarter),
            Tab::Stats => Address::at(ProjectStatsPath { centre, name }),
            Tab::Jobs => Address::at(ProjectJobsPath { centre, name }),
            Tab::Members => Address::at(MembersPath { centre, name }),
            Tab::Funding => Address::at(FundingPath { centre, name }),
            Tab::Statement => Address::at(StatementPath { centre, name }),
            Tab::Billing => Address::at(BillingPath { centre, name }),
            Tab::Plan => Address::at(PlanPath { centre, name }),
            Tab::Reservations => Address::at(ReservationsPath { centre, name }),
            Tab::Storage => Address::at(StoragePath { centre, name }),
            Tab::Outcomes => Address::at(OutcomesPath { centre, name }),
            Tab::Alerts => Address::at(ProjectAlertsPath { centre, name }),
        }
    }

    fn grant_button(&self) -> Option<Html> {
        let path = self.action_address(&actions::funding::GRANT).to_string();
        self.may_fund.then(|| {
            html! {
                <a class="button" href=path>
                    "Give a one-time allocation"
                </a>
            }
        })
    }

    /// Shows "Ask for more" to the members of an open project.
    fn ask_button(&self, read: &Read) -> Option<Html> {
        let page = Address::at(self.visit.path_to(actions::requests::BEGIN.page))
            .with("project", Some(&self.account.name));
        let page = page.with("kind", self.may_manage.then_some("supplement")).to_string();
        let may_ask = read.actor().role_on(self.account.id).is_some_and(Role::is_full_member)
            && !self.account.is_closed;
        may_ask.then(|| {
            html! {
                <a class="button quiet" href=page>
                    "Ask for more"
                </a>
            }
        })
    }

    fn quarter_picker(&self, chosen: Quarter, quarters: &[Quarter]) -> Html {
        let option = |quarter: &Quarter| {
            html! {
                <option value=quarter.to_string() selected=*quarter == chosen>
                    {quarter.label()}
                </option>
            }
        };
        html! {
            <form class="picker" action=self.visit.address.path().to_owned()>
                <select name="quarter" aria-label="Quarter">
                    {quarters.iter().map(option).collect::<Html>()}
                </select>
                <button class="button quiet">"Show"</button>
            </form>
        }
    }

    fn render(&self, current: Tab, tools: Option<Html>, body: Html) -> Response {
        const TABS: [(&str, &[(Tab, &str)]); 7] = [
            ("Overview", &[(Tab::Overview, "Overview")]),
            ("Usage", &[(Tab::Jobs, "Jobs"), (Tab::Quarter, "Quarterly summary"), (Tab::Stats, "Charts")]),
            ("Storage", &[(Tab::Storage, "Storage")]),
            ("People", &[(Tab::Members, "People")]),
            (
                "Funding",
                &[
                    (Tab::Funding, "Allocations"),
                    (Tab::Statement, "Statement"),
                    (Tab::Billing, "Billing"),
                    (Tab::Plan, "Plan"),
                    (Tab::Reservations, "Reservations"),
                ],
            ),
            ("Outcomes", &[(Tab::Outcomes, "Outcomes")]),
            ("Alerts", &[(Tab::Alerts, "Alerts")]),
        ];
        let name = self.account.name.clone();
        let label = TABS
            .iter()
            .flat_map(|(_, pages)| *pages)
            .find(|(tab, _)| *tab == current)
            .map_or("", |(_, label)| label);
        match &self.office {
            Some(office) if matches!(current, Tab::Funding | Tab::Statement | Tab::Alerts) => {
                return office.render(label, tools, body);
            }
            Some(_) => {
                let page = if current == Tab::Members { OfficePage::People } else { OfficePage::Overview };
                return Redirect::to(&page.of(&self.visit.centre.slug, &self.account)).into_response();
            }
            None => {}
        }
        let link = |(tab, label): &(Tab, &'static str)| (*label, self.address(*tab).to_string());
        let tabs = tabs(
            "Project",
            TABS.map(|(tab, pages)| {
                (
                    tab,
                    pages
                        .iter()
                        .filter(|(tab, _)| *tab != Tab::Billing || self.has_billing)
                        .filter(|(tab, _)| *tab != Tab::Storage || self.has_storage)
                        .filter(|(tab, _)| {
                            *tab != Tab::Outcomes || self.has_outcomes || current == Tab::Outcomes
                        })
                        .map(link)
                        .collect(),
                )
            })
            .into(),
            label,
            tools,
        );
        let pi = self
            .members
            .iter()
            .find(|member| member.role == Role::Pi && self.account.holder == Holder::Project);
        let holder = match self.account.holder {
            Holder::Person => "Personal account",
            _ if self.accounts.len() > 1 => "Accounts",
            _ => "Account",
        };
        let content = html! {
            <div class="page-heading">
                <h1>{self.account.title.clone().unwrap_or(name.clone())}</h1>
                <p class="meta">
                    <span>
                        {holder}
                        {self
                            .accounts
                            .iter()
                            .map(|each| {
                                html! {
                                    " "
                                    <code>{each.name.clone()}</code>
                                }
                            })
                            .collect::<Html>()}
                    </span>
                    {self.account.is_closed.then_some("Closed to new jobs")}
                    {pi.map(|pi| html! { <span>{format!("PI {}", pi.display_name())}</span> })}
                </p>
            </div>
            {tabs}
            {(self.account.holder == Holder::Nobody).then(|| self.imported_notice())}
            {self
                .is_student
                .then(|| {
                    html! {
                        <p class="hint">
                            "The funds shown are those of the whole class. The jobs and their totals \
                                are only yours."
                        </p>
                    }
                })}
            {body}
        };
        let page = match current {
            Tab::Overview => Page::new(name).below([]),
            _ => Page::new(label).below([(name, self.address(Tab::Overview).to_string())]),
        };
        let page = if matches!(current, Tab::Overview | Tab::Quarter | Tab::Stats | Tab::Plan | Tab::Storage)
        {
            page.with_charts()
        } else {
            page
        };
        page.render(Some(self.visit), content)
    }

    fn imported_notice(&self) -> Html {
        if self.account.name == accounts::UNASSIGNED {
            return html! {
                <Notice>
                    "These jobs were submitted with no account. When you give a user a default \
                        account, their jobs move to it."
                </Notice>
            };
        }
        let [adopt, fold] = [&actions::projects::ADOPT, &actions::projects::FOLD]
            .map(|action| self.action_address(action).to_string());
        html! {
            <Notice>
                "This account came from an imported log, and only admins can see it. "
                <a href=adopt>"Make it a project"</a> " to give it a PI and members, or "
                <a href=fold>"merge it into a project"</a> "."
            </Notice>
        }
    }
}

pub(super) async fn currency_choices(read: &Read) -> Result<Vec<(String, String)>> {
    Ok(currencies::currencies(read).await?.iter().map(|code| (code.to_string(), code.to_string())).collect())
}
