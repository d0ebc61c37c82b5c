//! How a project is funded, what is held of it, and what became of each allocation.

use axum_extra::routing::TypedPath;
use bursar_bank::accounts::Holder;
use bursar_bank::{admission, funding};
use serde::Deserialize;

use super::{Project, Tab, terms};
use crate::components::Empty;
use crate::deeds::{funding as deeds, movements};
use crate::html::{Html, html};
use crate::listings;
use crate::pages::panel::{Offer, Panel, Panels, buttons, offer};
use crate::problem::Answer;
use crate::table;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/projects/{name}/funding")]
pub struct FundingPath {
    pub centre: String,
    pub name: String,
}

static GIVING: [Offer; 4] = [
    offer("Grant time", &deeds::GRANT),
    offer("Part of a budget", &deeds::PART),
    offer("Contributed equipment", &deeds::EQUIPMENT),
    offer("Recharging share", &deeds::RECHARGE),
];

static MOVING: [Offer; 6] = [
    offer("Transfer", &movements::TRANSFER),
    offer("Deposit", &movements::DEPOSIT),
    offer("Withdraw", &movements::WITHDRAW),
    offer("Credit limit", &deeds::CREDIT_LIMIT),
    offer("Opening balance", &deeds::OPENING_BALANCE),
    offer("Required currencies", &deeds::REQUIRE),
];

/// For those who can change them.
static SET_UP: [Panel; 4] = [
    Panel {
        hidden: &["currency", "left"],
        actions: &[offer("Correct", &deeds::CORRECT)],
        ..Panel::of("grants", &listings::ALLOCATIONS)
    },
    Panel {
        actions: &[offer("Change", &deeds::EQUIPMENT), offer("Remove", &deeds::REMOVE_EQUIPMENT)],
        ..Panel::of("equipment", &listings::EQUIPMENT)
    },
    Panel {
        hidden: &["condo"],
        actions: &[offer("Change", &deeds::RECHARGE), offer("Remove", &deeds::REMOVE_SET_POINT)],
        ..Panel::of("shares", &listings::SHARES)
    },
    Panel::of("terms", &listings::TERMS),
];

pub async fn show(path: FundingPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let history = funding::history(&read, &project.accounts).await?;
    let mut holds = admission::holds_table(&read, Some(&project.accounts)).await?;
    let panels =
        Panels::load(&visit, &read, &project.path, if project.may_fund { &SET_UP } else { &[] }).await?;
    let tables = [panels.tables(), vec![("holds", Some(&holds)), ("allocations", Some(&history))]].concat();
    if let Some(file) = table::download(&visit, &project.account.name, &tables)? {
        return Ok(file);
    }
    holds.remove_column("currency");
    let explanations = project.explanations(&read).await?;
    let is_bare = history.rows.is_empty() && explanations.iter().all(|each| each.allocations.is_empty());
    // Only a project can have a second account.
    let giving = if matches!(project.account.holder, Holder::Project | Holder::Person) {
        &GIVING[..]
    } else {
        &GIVING[..2]
    };
    let (giving, moving) = (
        buttons(&visit, &read, &project.path, giving).await?,
        buttons(&visit, &read, &project.path, &MOVING).await?,
    );
    let sections = [("holds", &holds), ("allocations", &history)]
        .into_iter()
        .filter(|(_, table)| !table.rows.is_empty());
    let sections =
        sections.map(|(id, rows)| html! { <section class="card">{table::html(&visit, id, rows)}</section> });
    let body = html! {
        {giving}
        {is_bare.then(|| html! { <Empty heading="There has been no allocation"><p>"The centre's admins can grant one."</p></Empty> })}
        {terms::cards(&visit, &explanations, read.now())}
        {sections.collect::<Html>()}
        {panels.view()}
        {moving}
    };
    Ok(project.render(Tab::Funding, None, body))
}
