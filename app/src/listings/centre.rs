//! Who and what is in the centre.

use bursar_bank::directory::credentials::Owner;
use bursar_bank::reports;
use bursar_bank::reports::audit::AuditQuery;
use bursar_bank::reports::people::PeopleQuery;

use super::{FROM, Listing, SEARCH, THROUGH, listing};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Listing] = &[
    &SETTINGS,
    &PEOPLE,
    &ROLES,
    &DEPARTMENTS,
    &DEPARTMENT_PEOPLE,
    &PROJECTS,
    &MEMBERS,
    &CAPS,
    &IMPORTED_ACCOUNTS,
    &CLUSTERS,
    &CAPACITY,
    &QUEUES,
    &RATES,
    &PROVIDERS,
    &TOKENS,
    &AUDIT,
];

pub(crate) static SETTINGS: Listing = Listing {
    summary: "The centre's settings",
    path: "/settings",
    columns: "name time_zone pace_margin overhead_percent calendar_hours carry_debt hold_grace_minutes cancel_notice_hours late_cancel_percent purposes hold_mail",
    filters: &[],
    run: listing!(cx, whole => reports::centre::settings(cx.read)?),
};

const STATES: [(&str, &str); 5] = [
    ("", "Any"),
    ("active", "Active"),
    ("to_review", "To review"),
    ("unconfirmed", "Unconfirmed"),
    ("removed", "Removed"),
];

pub(crate) static PEOPLE: Listing = Listing {
    summary: "People",
    path: "/people",
    columns: "username full_name email state admin default_account connected",
    filters: &[SEARCH, Field::new("state", "State", Control::OneOf(&STATES))],
    run: listing!(cx => {
        let [username, text, state] = ["username", "search", "state"].map(|name| cx.form.filled(name));
        reports::people::list(cx.read, &PeopleQuery { username, text, state }, cx.window).await
    }),
};

pub(crate) static ROLES: Listing = Listing {
    summary: "A person's roles",
    path: "/people/{username}/roles",
    columns: "account role",
    filters: &[],
    run: listing!(cx, whole => reports::people::roles_of(cx.read, cx.form.text("username")).await?),
};

pub(crate) static DEPARTMENTS: Listing = Listing {
    summary: "Departments",
    path: "/departments",
    columns: "name parent projects officers fiscal_year_start cost_centre pace_margin",
    filters: &[],
    run: listing!(cx, whole => reports::departments::list(cx.read, cx.form.filled("name")).await?),
};

pub(crate) static DEPARTMENT_PEOPLE: Listing = Listing {
    summary: "A department's officers and viewers",
    path: "/departments/{name}/people",
    columns: "username full_name role",
    filters: &[],
    run: listing!(cx, whole => reports::departments::people(cx.read, &cx.department().await?.account).await?),
};

pub(crate) static PROJECTS: Listing = Listing {
    summary: "Projects and personal accounts",
    path: "/projects",
    columns: "name title pi department class personal closed pace_margin",
    filters: &[SEARCH],
    run: listing!(cx => reports::projects::list(cx.read, cx.form.filled("name"), cx.form.filled("search"), cx.window).await),
};

pub(crate) static MEMBERS: Listing = Listing {
    summary: "A project's members",
    path: "/projects/{name}/members",
    columns: "username full_name role runs charged email is_default",
    filters: &[],
    run: listing!(cx, whole => reports::projects::members(cx.read, &cx.account().await?).await?),
};

pub(crate) static CAPS: Listing = Listing {
    summary: "A project's caps",
    path: "/projects/{name}/caps",
    columns: "member amount percent currency per",
    filters: &[],
    run: listing!(cx, whole => reports::projects::caps(cx.read, &cx.account().await?).await?),
};

pub(crate) static IMPORTED_ACCOUNTS: Listing = Listing {
    summary: "Accounts that an import created",
    path: "/imported-accounts",
    columns: "name charged runs users pi",
    filters: &[],
    run: listing!(cx, whole => reports::imports::unclaimed_accounts(cx.read, cx.form.filled("name")).await?),
};

/// This listing has no PI column, because the form that it fills in must not suggest the largest user, who is
/// usually a student.
pub(crate) static TO_ADOPT: Listing = Listing {
    summary: "An account that an import created",
    path: "/imported-accounts",
    columns: "name charged runs users",
    filters: &[],
    run: listing!(cx, whole => {
        let mut table = reports::imports::unclaimed_accounts(cx.read, cx.form.filled("name")).await?;
        table.remove_column("pi");
        table
    }),
};

pub(crate) static CLUSTERS: Listing = Listing {
    summary: "Clusters",
    path: "/clusters",
    columns: "cluster mode cores default_hours refuse_when_empty refuse_when_unreachable time_zone last_job_ended_at synced_at",
    filters: &[],
    run: listing!(cx, whole => reports::clusters::list(cx.read).await?),
};

pub(crate) static CAPACITY: Listing = Listing {
    summary: "Changes of the clusters' cores",
    path: "/capacity",
    columns: "cluster from cores",
    filters: &[],
    run: listing!(cx, whole => reports::clusters::capacity(cx.read, None).await?),
};

pub(crate) static QUEUES: Listing = Listing {
    summary: "Queues",
    path: "/queues",
    columns: "queue cluster max_hours high_priority_only",
    filters: &[],
    run: listing!(cx, whole => reports::clusters::queues(cx.read, None).await?),
};

pub(crate) static RATES: Listing = Listing {
    summary: "Rate cards",
    path: "/rates",
    columns: "cluster currency from core_hour gpu_hour gib_hour node_hour billing_hour factors",
    filters: &[],
    run: listing!(cx, whole => reports::rates::list(cx.read).await?),
};

pub(crate) static PROVIDERS: Listing = Listing {
    summary: "Identity providers",
    path: "/providers",
    columns: "provider label redirect_uri issuer client_id has_secret scopes claim claim_is claim_domain admits_newcomers required",
    filters: &[],
    run: listing!(cx, whole => {
        reports::sign_in::providers(cx.read, |name| cx.portal.public_url.callback(&cx.read.centre().slug, name)).await?
    }),
};

pub(crate) static TOKENS: Listing = Listing {
    summary: "Your tokens, or for an admin the centre's",
    path: "/tokens",
    columns: "token kind label user cluster created_at expires_at",
    filters: &[],
    run: listing!(cx, whole => reports::sign_in::tokens(cx.read, cx.form.filled("username").map(Owner::Person)).await?),
};

pub(crate) static AUDIT: Listing = Listing {
    summary: "The audit trail",
    path: "/audit",
    columns: "written_at by subject details",
    filters: &[SEARCH, FROM, THROUGH],
    run: listing!(cx => {
        let query = AuditQuery { words: cx.form.text("search"), from: cx.form.filled("from"), through: cx.form.filled("through") };
        reports::audit::search(cx.read, &query, cx.window).await
    }),
};
