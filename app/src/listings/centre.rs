//! Who and what is in the centre.

use bursar_bank::audit::{self, AuditQuery};
use bursar_bank::credentials::{self, Owner};
use bursar_bank::people::{self, PeopleQuery};
use bursar_bank::{accounts, centres, clusters, departments, projects, providers, rates};

use super::{FROM, Listing, SEARCH, THROUGH, listing};
use crate::form::{Control, Field};

pub(super) static ALL: &[&Listing] = &[
    &SETTINGS,
    &PEOPLE,
    &ROLES,
    &DEPARTMENTS,
    &DEPARTMENT_PEOPLE,
    &PROJECTS,
    &MEMBERS,
    &CAPS,
    &TO_REVIEW,
    &CLUSTERS,
    &CAPACITY,
    &QUEUES,
    &RATES,
    &PROVIDERS,
    &TOKENS,
    &AUDIT,
];

pub static SETTINGS: Listing = Listing {
    summary: "The centre's settings",
    path: "/settings",
    columns: "name time_zone pace_margin overhead_percent calendar_hours carry_debt hold_grace_minutes cancel_notice_hours late_cancel_percent purposes hold_mail",
    filters: &[],
    run: listing!(ask, whole => centres::settings(ask.read)?),
};

const STATES: [(&str, &str); 5] = [
    ("", "Any"),
    ("active", "Active"),
    ("to_review", "To review"),
    ("unconfirmed", "Unconfirmed"),
    ("removed", "Removed"),
];

pub static PEOPLE: Listing = Listing {
    summary: "People",
    path: "/people",
    columns: "username full_name email state admin default_account connected",
    filters: &[SEARCH, Field::new("state", "State", Control::OneOf(&STATES))],
    run: listing!(ask => {
        let [username, text, state] = ["username", "search", "state"].map(|name| ask.form.filled(name));
        people::list(ask.read, &PeopleQuery { username, text, state }, ask.window).await
    }),
};

pub static ROLES: Listing = Listing {
    summary: "A person's roles",
    path: "/people/{username}/roles",
    columns: "account role",
    filters: &[],
    run: listing!(ask, whole => people::roles_of(ask.read, ask.form.text("username")).await?),
};

pub static DEPARTMENTS: Listing = Listing {
    summary: "Departments",
    path: "/departments",
    columns: "name parent projects officers fiscal_year_start cost_centre pace_margin",
    filters: &[],
    run: listing!(ask, whole => departments::list(ask.read, ask.form.filled("name")).await?),
};

pub static DEPARTMENT_PEOPLE: Listing = Listing {
    summary: "A department's officers and viewers",
    path: "/departments/{name}/people",
    columns: "username full_name role",
    filters: &[],
    run: listing!(ask, whole => departments::people(ask.read, &ask.department().await?.account).await?),
};

pub static PROJECTS: Listing = Listing {
    summary: "Projects and personal accounts",
    path: "/projects",
    columns: "name title pi department class personal closed pace_margin",
    filters: &[SEARCH],
    run: listing!(ask => projects::list(ask.read, ask.form.filled("name"), ask.form.filled("search"), ask.window).await),
};

pub static MEMBERS: Listing = Listing {
    summary: "A project's members",
    path: "/projects/{name}/members",
    columns: "username full_name role runs charged email is_default",
    filters: &[],
    run: listing!(ask, whole => projects::members_table(ask.read, &ask.account().await?).await?),
};

pub static CAPS: Listing = Listing {
    summary: "A project's caps",
    path: "/projects/{name}/caps",
    columns: "member amount percent currency per",
    filters: &[],
    run: listing!(ask, whole => projects::caps_table(ask.read, &ask.account().await?).await?),
};

pub static TO_REVIEW: Listing = Listing {
    summary: "Accounts that an import created",
    path: "/imported-accounts",
    columns: "name charged runs users pi",
    filters: &[],
    run: listing!(ask, whole => accounts::review_table(ask.read, ask.form.filled("name")).await?),
};

/// The form that it fills in must not offer the largest user, who is usually a student, as the PI.
pub static TO_ADOPT: Listing = Listing {
    summary: "An account that an import created",
    path: "/imported-accounts",
    columns: "name charged runs users",
    filters: &[],
    run: listing!(ask, whole => {
        let mut table = accounts::review_table(ask.read, ask.form.filled("name")).await?;
        table.remove_column("pi");
        table
    }),
};

pub static CLUSTERS: Listing = Listing {
    summary: "Clusters",
    path: "/clusters",
    columns: "cluster mode cores default_hours refuse_when_empty refuse_when_unreachable time_zone last_job_ended_at synced_at",
    filters: &[],
    run: listing!(ask, whole => clusters::list(ask.read).await?),
};

pub static CAPACITY: Listing = Listing {
    summary: "Changes of the clusters' cores",
    path: "/capacity",
    columns: "cluster from cores",
    filters: &[],
    run: listing!(ask, whole => clusters::capacity_table(ask.read, None).await?),
};

pub static QUEUES: Listing = Listing {
    summary: "Queues",
    path: "/queues",
    columns: "queue cluster max_hours high_priority_only",
    filters: &[],
    run: listing!(ask, whole => clusters::queues_table(ask.read, None).await?),
};

pub static RATES: Listing = Listing {
    summary: "Rate cards",
    path: "/rates",
    columns: "cluster currency from core_hour gpu_hour gib_hour node_hour billing_hour factors",
    filters: &[],
    run: listing!(ask, whole => rates::list(ask.read).await?),
};

pub static PROVIDERS: Listing = Listing {
    summary: "Identity providers",
    path: "/providers",
    columns: "provider label redirect_uri issuer client_id has_secret scopes claim claim_is claim_domain admits_newcomers required",
    filters: &[],
    run: listing!(ask, whole => {
        providers::list(ask.read, |name| ask.portal.public_url.callback(&ask.read.centre().slug, name)).await?
    }),
};

pub static TOKENS: Listing = Listing {
    summary: "Your tokens, or for an admin the centre's",
    path: "/tokens",
    columns: "token kind label user cluster created_at expires_at",
    filters: &[],
    run: listing!(ask, whole => credentials::tokens(ask.read, ask.form.filled("username").map(Owner::Person)).await?),
};

pub static AUDIT: Listing = Listing {
    summary: "The audit trail",
    path: "/audit",
    columns: "written_at by subject details",
    filters: &[SEARCH, FROM, THROUGH],
    run: listing!(ask => {
        let query = AuditQuery { words: ask.form.text("search"), from: ask.form.filled("from"), through: ask.form.filled("through") };
        audit::search(ask.read, &query, ask.window).await
    }),
};
