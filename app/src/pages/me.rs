//! The reader's own usage, advice on their time limits, and their details, roles and tokens.

use bursar_bank::reports::people::PersonRow;
use bursar_bank::reports::sign_in::TokenRow;
use bursar_bank::reports::stats::{Query, Selection};
use bursar_bank::workflows::terms_of_use;
use bursar_bank::{Error, keys, reports};

use super::panel::{Layout, Panel, Panels, action_link};
use crate::actions::{access, choices, people};
use crate::listings;
use crate::portal::visit::Visit;
use crate::routes::{Address, JoinPath, MePath, TermsPath, WorkloadPath};
use crate::ui::components::Notice;
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::html;
use crate::ui::{charts, table};

static PANELS: [Panel; 4] = [
    Panel {
        layout: Layout::Facts,
        hidden: keys!(PersonRow: state),
        buttons: &[
            action_link("Set the default account", &people::DEFAULT_ACCOUNT),
            action_link("Sign out everywhere", &people::SIGN_OUT),
        ],
        ..Panel::of("person", &listings::PEOPLE)
    },
    Panel::of("roles", &listings::ROLES),
    Panel {
        layout: Layout::Facts,
        buttons: &[action_link("Change my preferences", &choices::PREFERENCES)],
        ..Panel::of("choices", &listings::stats::PREFERENCES)
    },
    Panel {
        empty: "A token lets a program of yours use the API.",
        hidden: keys!(TokenRow: user, cluster),
        buttons: &[action_link("Make a token", &access::PERSONAL_TOKEN)],
        row_actions: &[action_link("Revoke", &access::REVOKE)],
        ..Panel::of("tokens", &listings::TOKENS)
    },
];

pub(crate) async fn show(_: MePath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let person = read.person().ok_or_else(Error::no_such_page)?;
    let path = Form::of([("username".into(), person.username.clone())]);
    let panels = Panels::load(&visit, &read, &path, &PANELS).await?;
    let own = Query { selection: Selection::default().with("user", &person.username), ..Query::default() };
    let (usage, advice) =
        (reports::stats::answer(&read, &own).await?.over_time, reports::stats::advice(&read).await?.chart());
    let waste = match reports::choices::features(&read).await?.use_figures {
        true => Some(reports::stats::waste(&read, &own.selection, None).await?.chart()),
        false => None,
    };
    let waste = waste.filter(|chart| !chart.table.rows.is_empty());
    let charts = [&usage, &advice].into_iter().chain(&waste).map(|chart| (chart.id, Some(&chart.table)));
    let files = [panels.tables(), charts.collect()].concat();
    if let Some(file) = table::download(&visit, &person.username, &files)? {
        return Ok(file);
    }
    let has_terms = terms_of_use::latest(&read).await?.is_some();
    let workload = Address::at(WorkloadPath::new(visit.slug()))
        .with("user", Some(&person.username))
        .with("section", Some("limits"));
    let body = html! {
        <div class="page-heading">
            <h1>"My account"</h1>
            <p class="hint">"The centre's admins can change your name and email address."</p>
        </div>
        {person
            .is_unconfirmed()
            .then(|| {
                html! { <Notice>{crate::ui::phrases::UNCONFIRMED}</Notice> }
            })}
        {(!usage.table.rows.is_empty())
            .then(|| {
                html! {
                    {charts::card(&visit, &usage)}
                    {charts::card(&visit, &advice)}
                    {waste.as_ref().map(|chart| charts::card(&visit, chart))}
                    <p class="actions">
                        <a class="button quiet" href=workload.to_string()>
                            "Analyse my jobs"
                        </a>
                    </p>
                }
            })}
        {usage
            .table
            .rows
            .is_empty()
            .then(|| {
                html! {
                    <p class="hint">
                        "Your use, and advice on your time limits, appear here once you have run jobs as a member of a project."
                    </p>
                }
            })}
        {panels.view()}
        <p class="actions">
            <a class="button quiet" href=JoinPath::new(visit.slug()).to_string()>
                "Join a project"
            </a>
            {has_terms
                .then(|| {
                    html! {
                        <a class="button quiet" href=TermsPath::new(visit.slug()).to_string()>
                            "Terms of use"
                        </a>
                    }
                })}
        </p>
    };
    Ok(Page::new("My account").below([]).with_charts().render(Some(&visit), body))
}
