//! The admin's section about what projects achieve.

use bursar_bank::keys;
use bursar_bank::reports::outcomes::CustomFieldRow;

use super::Section;
use crate::actions::{outcome_settings, research_grants};
use crate::listings::outcomes as listings;
use crate::pages::panel::{Layout, Panel, action_link};
use crate::routes::{AdminOutcomesPath, below_centre};

pub(super) static SECTION: Section = Section {
    path: below_centre(AdminOutcomesPath::PATH),
    title: "Outcomes",
    about: "PIs can describe their projects, list their publications and research grants, and confirm all that once a year. Committees and the director's report then show it.",
    panels: &[
        Panel {
            layout: Layout::Facts,
            buttons: &[
                action_link("Change the settings", &outcome_settings::EDIT),
                action_link("Load a list of awards", &research_grants::LOAD_LIST),
            ],
            ..Panel::of("settings", &listings::SETTINGS)
        },
        Panel {
            empty: "Add a field for anything else that you keep about each project, such as its building or its export control.",
            hidden: keys!(CustomFieldRow: field),
            rare: keys!(CustomFieldRow: choices),
            buttons: &[action_link("Add a custom field", &outcome_settings::ADD_FIELD)],
            row_actions: &[
                action_link("Edit", &outcome_settings::EDIT_FIELD),
                action_link("Remove", &outcome_settings::REMOVE_FIELD),
            ],
            ..Panel::of("fields", &listings::CUSTOM_FIELDS)
        },
        Panel::of("reviews", &listings::REVIEWS),
        Panel { hidden: &["description"], ..Panel::of("details", &listings::ALL_DETAILS) },
    ],
};
