//! Joining and leaving projects, the terms of use, announcements and Unix groups.

use bursar_bank::reports;
use bursar_bank::reports::announcements::AnnouncementRow;
use bursar_bank::reports::joining::{JoinRequestRow, JoiningRow, ListedProjectRow, OwnJoinRequestRow};
use bursar_bank::reports::ldap::{DirectoryStateRow, UnixGroupRow};
use bursar_bank::reports::projects::FormerMemberRow;
use bursar_bank::reports::terms_of_use::{AcceptanceRow, OwnTermsRow, TermsRow};
use bursar_bank::reports::without_project::WithoutProjectRow;

use super::{Listing, rows};
use crate::routes::ClassLinkPath;
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Listing] = &[
    &LISTED_PROJECTS,
    &OWN_JOIN_REQUESTS,
    &JOIN_REQUESTS,
    &JOINING,
    &FORMER_MEMBERS,
    &WITHOUT_PROJECT,
    &TERMS,
    &OWN_TERMS,
    &ACCEPTANCES,
    &ANNOUNCEMENTS,
    &DIRECTORY,
    &UNIX_GROUPS,
];

pub(crate) static LISTED_PROJECTS: Listing = Listing {
    summary: "Projects that you can ask to join",
    path: "/listed-projects",
    filters: &[Field::new("search", "The project's name, or its PI", Control::Text)],
    rows: rows!(ListedProjectRow, cx => reports::joining::search(cx.read, cx.form.text("search")).await?),
};

pub(crate) static OWN_JOIN_REQUESTS: Listing = Listing {
    summary: "Your requests to join projects",
    path: "/me/join-requests",
    filters: &[],
    rows: rows!(OwnJoinRequestRow, cx => reports::joining::own_requests(cx.read).await?),
};

pub(crate) static JOIN_REQUESTS: Listing = Listing {
    summary: "The requests to join a project that wait for an answer",
    path: "/projects/{name}/join-requests",
    filters: &[],
    rows: rows!(JoinRequestRow, cx => reports::joining::requests(cx.read, &cx.account().await?).await?),
};

pub(crate) static JOINING: Listing = Listing {
    summary: "How people join and leave a project",
    path: "/projects/{name}/joining",
    filters: &[],
    rows: rows!(JoiningRow, cx => {
        let link = |secret: &str| cx.portal.public_url.to(ClassLinkPath::new(&cx.read.centre().slug, secret));
        reports::joining::settings(cx.read, &cx.account().await?, link).await?
    }),
};

pub(crate) static FORMER_MEMBERS: Listing = Listing {
    summary: "A project's former members",
    path: "/projects/{name}/former-members",
    filters: &[],
    rows: rows!(FormerMemberRow, cx => reports::projects::former_members(cx.read, &cx.account().await?).await?),
};

pub(crate) static WITHOUT_PROJECT: Listing = Listing {
    summary: "People who have had no project for a year",
    path: "/people-without-project",
    filters: &[],
    rows: rows!(WithoutProjectRow, cx => reports::without_project::list(cx.read).await?),
};

pub(crate) static TERMS: Listing = Listing {
    summary: "The versions of the terms of use",
    path: "/terms-of-use",
    filters: &[],
    rows: rows!(TermsRow, cx => reports::terms_of_use::versions(cx.read).await?),
};

pub(crate) static OWN_TERMS: Listing = Listing {
    summary: "The latest terms of use, and whether you have accepted them",
    path: "/me/terms-of-use",
    filters: &[],
    rows: rows!(OwnTermsRow, cx => reports::terms_of_use::own(cx.read).await?),
};

pub(crate) static ACCEPTANCES: Listing = Listing {
    summary: "Who has accepted the terms of use, and who has not",
    path: "/acceptances",
    filters: &[],
    rows: rows!(AcceptanceRow, cx => reports::terms_of_use::acceptances(cx.read).await?),
};

pub(crate) static ANNOUNCEMENTS: Listing = Listing {
    summary: "Announcements",
    path: "/announcements",
    filters: &[],
    rows: rows!(AnnouncementRow, cx => reports::announcements::list(cx.read).await?),
};

pub(crate) static DIRECTORY: Listing = Listing {
    summary: "How the last sync with the LDAP directory went",
    path: "/directory",
    filters: &[],
    rows: rows!(DirectoryStateRow, cx => reports::ldap::state(cx.read).await?),
};

pub(crate) static UNIX_GROUPS: Listing = Listing {
    summary: "The projects' Unix groups",
    path: "/unix-groups",
    filters: &[],
    rows: rows!(UnixGroupRow, cx => reports::ldap::groups(cx.read).await?),
};
