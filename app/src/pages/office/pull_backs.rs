//! An office's pull-back rules, and the allocations that have been warned under them.

use bursar_bank::reports::pull_backs::{PullBackRow, PullBackRuleRow};
use bursar_bank::workflows::pull_backs;
use bursar_bank::{PullBackState, keys};

use super::{Office, OfficeName};
use crate::actions::pull_backs::{CONFIRM, DECLINE, EXEMPT, REMOVE_RULE, RULE};
use crate::listings::pull_backs::{PULL_BACKS, RULES};
use crate::pages::panel::{Panel, Panels, action_link, buttons, rows_where};
use crate::portal::visit::Visit;
use crate::ui::error_page::PageResult;
use crate::ui::html::html;

static PANELS: [Panel; 2] = [
    Panel {
        hidden: keys!(PullBackRow: pull_back, currency, rule),
        rare: keys!(PullBackRow: used_percent, reason, note),
        row_actions: &[
            action_link("Exempt", &EXEMPT).when(rows_where!(|row: PullBackRow| row.state.is_open())),
            action_link("Decline the exemption", &DECLINE)
                .when(rows_where!(|row: PullBackRow| row.state == PullBackState::ExemptionAsked)),
        ],
        ..Panel::of("pull-backs", &PULL_BACKS)
    },
    Panel {
        empty: "A rule takes back a share of each allocation that is little used by a certain day, so that others can have \
            it. The PI is warned two weeks before, and nothing is taken until you confirm it.",
        rare: keys!(PullBackRuleRow: on, at_percent),
        buttons: &[action_link("Add a rule", &RULE)],
        row_actions: &[action_link("Change", &RULE), action_link("Remove", &REMOVE_RULE)],
        ..Panel::of("rules", &RULES)
    },
];

pub(crate) async fn show(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let panels = Panels::load(&visit, &read, &office.path, &PANELS).await?;
    if let Some(file) = panels.download(&office.account.name)? {
        return Ok(file);
    }
    let is_due =
        pull_backs::of_account(&read, &office.account).await?.iter().any(|own| own.is_due(read.now()));
    let confirm = [action_link("Preview pulling back what is due", &CONFIRM)];
    let confirm = buttons(&visit, &read, &office.path, &confirm[..usize::from(is_due)]).await?;
    Ok(office.render(
        "Pull-backs",
        None,
        html! {
            {confirm}
            {panels.view()}
        },
    ))
}
