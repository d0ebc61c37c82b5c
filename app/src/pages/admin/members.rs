//! The admin's sections about all of a centre's members: announcements, the terms of use, and who has no project.

use bursar_bank::keys;
use bursar_bank::reports::announcements::AnnouncementRow;
use bursar_bank::reports::terms_of_use::TermsRow;

use super::Section;
use crate::actions::{announcements, people, terms_of_use};
use crate::listings::membership as listings;
use crate::pages::panel::{Layout, Panel, action_link};
use crate::routes::{AdminAnnouncementsPath, AdminTermsPath, AdminWithoutProjectPath, below_centre};

pub(super) static ANNOUNCEMENTS: Section = Section {
    path: below_centre(AdminAnnouncementsPath::PATH),
    title: "Announcements",
    about: "An announcement is a banner in the portal and an email, for everyone, for PIs or for a cluster's users.",
    panels: &[Panel {
        layout: Layout::Prose,
        empty: "Make one to tell people of maintenance, a new cluster or a deadline.",
        hidden: keys!(AnnouncementRow: announcement),
        buttons: &[action_link("Make an announcement", &announcements::ADD)],
        row_actions: &[
            action_link("Edit", &announcements::EDIT),
            action_link("Remove", &announcements::REMOVE),
        ],
        ..Panel::of("announcements", &listings::ANNOUNCEMENTS)
    }],
};

pub(super) static TERMS: Section = Section {
    path: below_centre(AdminTermsPath::PATH),
    title: "Terms of use",
    about: "If the centre has terms of use, a job waits until its user has accepted them in the portal. A new version must be accepted again.",
    panels: &[
        Panel {
            empty: "The centre has no terms of use, so nobody is asked to accept any.",
            hidden: keys!(TermsRow: text),
            rare: keys!(TermsRow: withdrawn),
            buttons: &[action_link("Publish a version", &terms_of_use::PUBLISH)],
            row_actions: &[action_link("Read, edit or withdraw", &terms_of_use::EDIT)],
            ..Panel::of("versions", &listings::TERMS)
        },
        Panel::of("acceptances", &listings::ACCEPTANCES),
    ],
};

pub(super) static WITHOUT_PROJECT: Section = Section {
    path: below_centre(AdminWithoutProjectPath::PATH),
    title: "Without a project",
    about: "For a year or more, these people have had no open project and have run no job. They have no other role in the centre, \
            so their accounts on the clusters may no longer be needed.",
    panels: &[Panel {
        empty: "Nobody has been without a project for that long.",
        row_actions: &[action_link("Remove from the centre", &people::REMOVE)],
        ..Panel::of("people", &listings::WITHOUT_PROJECT)
    }],
};
