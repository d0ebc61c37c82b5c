//! The reader's own usage, advice on their time limits, and their details, roles and tokens.

use axum_extra::routing::TypedPath;
use bursar_bank::stats::{self, Query, Selection};
use serde::Deserialize;

use super::panel::{Layout, Panel, Panels, offer};
use crate::address::Address;
use crate::components::Notice;
use crate::deeds::{access, choices, people};
use crate::form::Form;
use crate::frame::Page;
use crate::html::html;
use crate::problem::Answer;
use crate::visit::Visit;
use crate::{figures, listings, table};

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/me")]
pub struct MePath {
    pub centre: String,
}

static PANELS: [Panel; 4] = [
    Panel {
        layout: Layout::Facts,
        hidden: &["state"],
        buttons: &[
            offer("Set the default account", &people::DEFAULT_ACCOUNT),
            offer("Sign out everywhere", &people::SIGN_OUT),
        ],
        ..Panel::of("person", &listings::PEOPLE)
    },
    Panel::of("roles", &listings::ROLES),
    Panel {
        layout: Layout::Facts,
        buttons: &[offer("Change my choices", &choices::PREFERENCES)],
        ..Panel::of("choices", &listings::stats::PREFERENCES)
    },
    Panel {
        empty: "A token lets a program of yours use the API.",
        hidden: &["user", "cluster"],
        buttons: &[offer("Make a token", &access::PERSONAL_TOKEN)],
        actions: &[offer("Revoke", &access::REVOKE)],
        ..Panel::of("tokens", &listings::TOKENS)
    },
];

pub async fn show(_: MePath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let person = read.person().ok_or_else(bursar_bank::Error::no_such_page)?;
    let path = Form::of([("username".into(), person.username.clone())]);
    let panels = Panels::load(&visit, &read, &path, &PANELS).await?;
    let own = Query { selection: Selection::default().with("user", &person.username), ..Query::default() };
    let (usage, advice) = (stats::ask(&read, &own).await?.over_time, stats::advice(&read).await?);
    let files =
        [panels.tables(), vec![(usage.id, Some(&usage.table)), (advice.id, Some(&advice.table))]].concat();
    if let Some(file) = table::download(&visit, &person.username, &files)? {
        return Ok(file);
    }
    let workload = Address::at(visit.path_to("/workload"))
        .with("user", Some(&person.username))
        .with("section", Some("limits"));
    let body = html! {
        <div class="page-heading"><h1>"My account"</h1><p class="hint">"The centre's admins can change your name and address."</p></div>
        {person.is_unconfirmed().then(|| html! {
            <Notice>"A PI gave your address. Until an admin confirms it, you see only the project of that PI."</Notice>
        })}
        {(!usage.table.rows.is_empty()).then(|| html! {
            {figures::card(&visit, &usage)}
            {figures::card(&visit, &advice)}
            <p class="actions"><a class="button quiet" href=workload.to_string()>"Study my workload"</a></p>
        })}
        {usage.table.rows.is_empty().then(|| html! { <p class="hint">"Your use, and advice on your time limits, appear here once you have run jobs as a member of a project."</p> })}
        {panels.view()}
    };
    Ok(Page::new("My account").below([]).with_charts().render(Some(&visit), body))
}
