//! How a project is funded, what is held of it, and what became of each allocation.

use bursar_bank::directory::accounts::Holder;
use bursar_bank::reports::funding::recurring::OwnAmountRow;
use bursar_bank::reports::funding::{AllocationRow, EquipmentRow, ShareRow};
use bursar_bank::reports::pull_backs::PullBackRow;
use bursar_bank::reports::queue::HoldRow;
use bursar_bank::{PullBackState, key, keys, reports};

use super::{Project, Tab, terms};
use crate::actions::{funding, hardware, movements, pull_backs, recurring, refilling};
use crate::listings;
use crate::pages::panel::{ActionLink, Panel, Panels, action_link, buttons, rows_where};
use crate::portal::visit::Visit;
use crate::routes::FundingPath;
use crate::ui::components::Empty;
use crate::ui::error_page::PageResult;
use crate::ui::html::{Html, html};
use crate::ui::table;

static GIVING: [ActionLink; 5] = [
    action_link("Give a one-time allocation", &funding::GRANT),
    action_link("Allocate from a budget", &funding::PART),
    action_link("Add contributed hardware", &hardware::EQUIPMENT),
    action_link("Give a refilling allocation", &refilling::RECHARGE),
    action_link("Set its recurring amount", &recurring::OWN_AMOUNT),
];

static MOVING: [ActionLink; 6] = [
    action_link("Transfer", &movements::TRANSFER),
    action_link("Deposit", &movements::DEPOSIT),
    action_link("Withdraw", &movements::WITHDRAW),
    action_link("Credit limit", &funding::CREDIT_LIMIT),
    action_link("Opening balance", &funding::OPENING_BALANCE),
    action_link("Required currencies", &funding::REQUIRE),
];

static PULL_BACKS: [Panel; 1] = [Panel {
    hidden: keys!(PullBackRow: pull_back, account, currency),
    rare: keys!(PullBackRow: used_percent, reason, note),
    row_actions: &[action_link("Ask for an exemption", &pull_backs::ASK)
        .when(rows_where!(|row: PullBackRow| row.state == PullBackState::Warned))],
    ..Panel::of("pull-backs", &listings::pull_backs::PULL_BACKS)
}];

/// These panels are shown only to those who may change the funding.
static SET_UP: [Panel; 5] = [
    Panel {
        hidden: keys!(AllocationRow: currency, left),
        rare: keys!(AllocationRow: subsidy),
        row_actions: &[action_link("Correct", &funding::CORRECT)],
        ..Panel::of("grants", &listings::ALLOCATIONS)
    },
    Panel {
        row_actions: &[
            action_link("Change", &hardware::EQUIPMENT),
            action_link("Remove", &hardware::REMOVE_EQUIPMENT),
        ],
        rare: keys!(EquipmentRow: gpus, hourly_su),
        ..Panel::of("equipment", &listings::EQUIPMENT)
    },
    Panel {
        hidden: keys!(ShareRow: condo),
        row_actions: &[
            action_link("Change", &refilling::RECHARGE),
            action_link("Remove", &refilling::REMOVE_SET_POINT),
        ],
        ..Panel::of("shares", &listings::SHARES)
    },
    Panel { hidden: keys!(OwnAmountRow: name), ..Panel::of("own-amounts", &listings::OWN_AMOUNTS) },
    Panel::of("terms", &listings::TERMS),
];

pub(crate) async fn show(path: FundingPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let mut history = reports::funding::history(&read, &project.accounts).await?.table();
    let mut holds = reports::queue::holds(&read, Some(&project.accounts)).await?.table();
    let panels =
        Panels::load(&visit, &read, &project.path, if project.may_fund { &SET_UP } else { &[] }).await?;
    let warned =
        Panels::load(&visit, &read, &project.path, if project.office.is_none() { &PULL_BACKS } else { &[] })
            .await?;
    let tables =
        [panels.tables(), warned.tables(), vec![("holds", Some(&holds)), ("allocations", Some(&history))]]
            .concat();
    if let Some(file) = table::download(&visit, &project.account.name, &tables)? {
        return Ok(file);
    }
    holds.remove_column(key!(HoldRow: currency));
    reports::names::fill_in(&read, &mut holds).await?;
    reports::names::fill_in(&read, &mut history).await?;
    let explanations = project.explanations(&read).await?;
    let is_bare = history.rows.is_empty() && explanations.iter().all(|each| each.allocations.is_empty());
    // Only a project can have a second account.
    let giving = if matches!(project.account.holder, Holder::Project | Holder::Person) {
        &GIVING[..if read.centre().has_recurring() { 5 } else { 4 }]
    } else {
        &GIVING[..2]
    };
    let (giving, moving) = (
        buttons(&visit, &read, &project.path, giving).await?,
        buttons(&visit, &read, &project.path, &MOVING).await?,
    );
    let can_give = !bursar_bank::books::funding::returnable(&read, &project.account).await?.is_empty();
    let give_back = [action_link("Give some back", &movements::GIVE_BACK)];
    let give_back =
        buttons(&visit, &read, &project.path, &give_back[..usize::from(can_give && !project.may_fund)])
            .await?;
    let sections = [("holds", &holds), ("allocations", &history)]
        .into_iter()
        .filter(|(_, table)| !table.rows.is_empty());
    let sections =
        sections.map(|(id, rows)| html! { <section class="card">{table::html(&visit, id, rows)}</section> });
    let body = html! {
        {giving}
        {is_bare
            .then(|| {
                html! {
                    <Empty heading="There has been no allocation">
                        <p>"The centre's admins can give this account an allocation."</p>
                    </Empty>
                }
            })}
        {terms::cards(&visit, &explanations, read.now())}
        {give_back}
        {warned.view()}
        {sections.collect::<Html>()}
        {panels.view()}
        {moving}
    };
    Ok(project.render(Tab::Funding, None, body))
}
