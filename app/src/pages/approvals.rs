//! The panels of what waits for a budget officer, which several pages share.

use super::panel::{Panel, action_link};
use crate::actions::fund_codes;
use crate::listings;

pub(super) const FUND_CODES: Panel = Panel {
    row_actions: &[
        action_link("Approve", &fund_codes::APPROVE).of_row(),
        action_link("Decline", &fund_codes::DECLINE).of_row(),
    ],
    ..Panel::of("proposed-codes", &listings::PROPOSED_CODES)
};

pub(super) const PROJECTS: Panel = Panel {
    row_actions: &[
        action_link("Accept", &fund_codes::ACCEPT_PROJECT).of_row(),
        action_link("Decline", &fund_codes::DECLINE_PROJECT).of_row(),
    ],
    ..Panel::of("proposed-projects", &listings::PROPOSED_PROJECTS)
};
