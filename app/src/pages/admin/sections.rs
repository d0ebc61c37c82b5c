//! What is in each section of the admin's pages.

use bursar_bank::reports::clusters::{CapacityRow, ClusterRow, QueueRow};
use bursar_bank::reports::committees::CommitteeRow;
use bursar_bank::reports::departments::DepartmentRow;
use bursar_bank::reports::funding::AllocationRow;
use bursar_bank::reports::funding::recurring::RecurringRow;
use bursar_bank::reports::gpus::GpuTypeRow;
use bursar_bank::reports::imports::ImportedAccountRow;
use bursar_bank::reports::jobs::{JobRow, RefundRow};
use bursar_bank::reports::ledger::EntryRow;
use bursar_bank::reports::people::{PersonRow, PersonState};
use bursar_bank::reports::projects::ProjectRow;
use bursar_bank::reports::queue::HoldRow;
use bursar_bank::reports::rates::{CurrencyRow, RateCardRow};
use bursar_bank::reports::reservations::ReservationRow;
use bursar_bank::reports::sign_in::TokenRow;
use bursar_bank::{ReservationState, keys};

use super::billing::{BILLING, INVOICES};
use super::members::{ANNOUNCEMENTS, TERMS, WITHOUT_PROJECT};
use super::{Section, annual_report, directory, imports, moving_over, outcomes, overview, storage};
use crate::actions::{
    access, centres, clusters, committees, departments, funding, hardware, movements, people, projects,
    rates, recurring, refilling, reservations,
};
use crate::listings;
use crate::pages::panel::{Layout, Panel, action_link, rows_where};
use crate::routes::{
    AdminAuditPath, AdminClustersPath, AdminCommitteesPath, AdminDepartmentsPath, AdminForecastsPath,
    AdminFundingPath, AdminHoldsPath, AdminLedgerPath, AdminPeoplePath, AdminPersonPath, AdminPlansPath,
    AdminProjectsPath, AdminRatesPath, AdminRefundsPath, AdminReservationsPath, AdminSettingsPath,
    AdminSignInPath, below_centre,
};

/// These sections consist only of panels, so they share one handler.
pub(crate) static SECTIONS: [&Section; 24] = [
    &PEOPLE,
    &WITHOUT_PROJECT,
    &ANNOUNCEMENTS,
    &TERMS,
    &PERSON,
    &DEPARTMENTS,
    &COMMITTEES,
    &PROJECTS,
    &CLUSTERS,
    &RATES,
    &FUNDING,
    &PLANS,
    &FORECASTS,
    &RESERVATIONS,
    &REFUNDS,
    &HOLDS,
    &LEDGER,
    &BILLING,
    &INVOICES,
    &storage::SECTION,
    &outcomes::SECTION,
    &SIGN_IN,
    &AUDIT,
    &SETTINGS,
];

/// Each group of the menu has a heading and its sections.
pub(super) static MENU: [(&str, &[&Section]); 5] = [
    ("", &[&overview::SECTION]),
    (
        "People and groups",
        &[&PEOPLE, &PROJECTS, &DEPARTMENTS, &COMMITTEES, &WITHOUT_PROJECT, &directory::SECTION],
    ),
    ("Funds and billing", &[&FUNDING, &RATES, &REFUNDS, &BILLING, &INVOICES, &PLANS, &FORECASTS, &LEDGER]),
    ("Clusters and jobs", &[&CLUSTERS, &imports::SECTION, &HOLDS, &RESERVATIONS, &storage::SECTION]),
    (
        "The centre",
        &[
            &SETTINGS,
            &annual_report::SECTION,
            &outcomes::SECTION,
            &ANNOUNCEMENTS,
            &TERMS,
            &SIGN_IN,
            &moving_over::SECTION,
            &AUDIT,
        ],
    ),
];

pub(crate) static PEOPLE: Section = Section {
    path: below_centre(AdminPeoplePath::PATH),
    title: "People",
    about: "Everyone whom the centre knows. People are also added when a log or a list of members names \
        them.",
    panels: &[Panel {
        layout: Layout::Searchable,
        empty: "People appear here when they are added, or have run a job.",
        hidden: keys!(PersonRow: connected),
        buttons: &[
            action_link("Add a person", &people::ADD),
            action_link("Confirm addresses", &people::CONFIRM_ALL),
        ],
        ..Panel::of("people", &listings::PEOPLE)
    }],
};

pub(crate) static PERSON: Section = Section {
    path: below_centre(AdminPersonPath::PATH),
    title: "{username}",
    about: "",
    panels: &[
        Panel {
            layout: Layout::Facts,
            buttons: &[
                action_link("Edit", &people::EDIT),
                action_link("Send an invitation", &people::INVITE)
                    .when(rows_where!(|row: PersonRow| row.state != PersonState::Removed)),
                action_link("Default account", &people::DEFAULT_ACCOUNT)
                    .when(rows_where!(|row: PersonRow| row.state != PersonState::Removed)),
                action_link("Personal account", &people::PERSONAL_ACCOUNT)
                    .when(rows_where!(|row: PersonRow| row.state != PersonState::Removed)),
                action_link("Sign out everywhere", &people::SIGN_OUT)
                    .when(rows_where!(|row: PersonRow| row.state != PersonState::Removed)),
                action_link("Disconnect providers", &people::DISCONNECT)
                    .when(rows_where!(|row: PersonRow| row.connected)),
                action_link("Merge", &people::MERGE),
                action_link("Remove or anonymise", &people::REMOVE)
                    .when(rows_where!(|row: PersonRow| row.state != PersonState::Removed)),
                action_link("Restore", &people::RESTORE)
                    .when(rows_where!(|row: PersonRow| row.state == PersonState::Removed)),
                action_link("Anonymise", &people::ANONYMISE)
                    .when(rows_where!(|row: PersonRow| row.state == PersonState::Removed)),
            ],
            ..Panel::of("person", &listings::PEOPLE)
        },
        Panel {
            empty: "This person has no role in any project, department or committee.",
            ..Panel::of("roles", &listings::ROLES)
        },
        Panel {
            hidden: keys!(TokenRow: user, cluster, filesystem),
            row_actions: &[action_link("Revoke", &access::REVOKE)],
            ..Panel::of("tokens", &listings::TOKENS)
        },
    ],
};

static DEPARTMENTS: Section = Section {
    path: below_centre(AdminDepartmentsPath::PATH),
    title: "Departments",
    about: "A department groups projects and other departments. Open one to give it a budget, budget \
        officers and viewers.",
    panels: &[Panel {
        empty: "You need departments only if budget officers are to divide budgets, or to get the \
            invoices of several projects.",
        hidden: keys!(DepartmentRow: pace_margin),
        buttons: &[action_link("Add a department", &departments::ADD)],
        row_actions: &[
            action_link("Appoint", &departments::APPOINT),
            action_link("Give a budget", &funding::GRANT),
            action_link("Edit", &departments::EDIT),
            action_link("Rename", &projects::RENAME),
        ],
        ..Panel::of("departments", &listings::DEPARTMENTS)
    }],
};

static COMMITTEES: Section = Section {
    path: below_centre(AdminCommitteesPath::PATH),
    title: "Committees",
    about: "A committee takes requests for time, and makes awards from a pool of time that you give it.",
    panels: &[Panel {
        empty: "When you add a committee, anyone who can sign in can ask it for time.",
        hidden: keys!(CommitteeRow: about, criteria, chair_alone_up_to),
        buttons: &[action_link("Add a committee", &committees::ADD)],
        row_actions: &[
            action_link("Appoint", &committees::APPOINT),
            action_link("Give a pool", &funding::GRANT),
            action_link("Edit", &committees::EDIT),
        ],
        ..Panel::of("committees", &listings::COMMITTEES)
    }],
};

pub(crate) static PROJECTS: Section = Section {
    path: below_centre(AdminProjectsPath::PATH),
    title: "Projects",
    about: "",
    panels: &[
        Panel {
            layout: Layout::Searchable,
            empty: "Add a project, or import a log and make projects of its accounts.",
            hidden: keys!(ProjectRow: pace_margin, personal, class),
            buttons: &[
                action_link("Add a project", &projects::ADD),
                action_link("Change many from a sheet", &projects::SHEET),
                action_link("Bring from Slurm or Gold", &crate::actions::adoption::ADOPT),
            ],
            row_actions: &[
                action_link("Edit", &projects::EDIT),
                action_link("Rename", &projects::RENAME),
                action_link("Close", &projects::CLOSE).when(rows_where!(|row: ProjectRow| !row.closed)),
                action_link("Reopen", &projects::REOPEN).when(rows_where!(|row: ProjectRow| row.closed)),
            ],
            ..Panel::of("projects", &listings::PROJECTS)
        },
        Panel {
            buttons: &[action_link("Make them all projects", &projects::ADOPT_ALL)],
            row_actions: &[
                action_link("Make it a project", &projects::ADOPT),
                action_link("Merge into a project", &projects::FOLD),
                action_link("Remove", &projects::REMOVE)
                    .when(rows_where!(|row: ImportedAccountRow| row.runs == 0)),
            ],
            ..Panel::of("review", &listings::IMPORTED_ACCOUNTS)
        },
    ],
};

static CLUSTERS: Section = Section {
    path: below_centre(AdminClustersPath::PATH),
    title: "Clusters",
    about: "",
    panels: &[
        Panel {
            empty: "Add a cluster, so that its logs and its scheduler can report jobs.",
            hidden: keys!(ClusterRow: refuse_when_empty, refuse_when_unreachable, time_zone),
            rare: keys!(ClusterRow: gpus),
            buttons: &[action_link("Add a cluster", &clusters::ADD)],
            row_actions: &[action_link("Edit", &clusters::EDIT), action_link("Remove", &clusters::REMOVE)],
            ..Panel::of("clusters", &listings::CLUSTERS)
        },
        Panel {
            empty: "Record here when a cluster gains or loses cores or GPUs.",
            rare: keys!(CapacityRow: gpus),
            buttons: &[action_link("Record a change in size", &clusters::CAPACITY)],
            row_actions: &[
                action_link("Edit", &clusters::CAPACITY),
                action_link("Remove", &clusters::REMOVE_CAPACITY),
            ],
            ..Panel::of("capacity", &listings::CAPACITY)
        },
        Panel {
            empty: "List a queue to give it a time limit, or to keep it for high priority.",
            rare: keys!(QueueRow: gpu_type, gpu_type_from),
            buttons: &[action_link("Add a queue", &clusters::QUEUE)],
            row_actions: &[
                action_link("Edit", &clusters::QUEUE),
                action_link("GPU type", &clusters::QUEUE_GPU_TYPE).for_gpus(),
                action_link("Remove", &clusters::REMOVE_QUEUE),
            ],
            ..Panel::of("queues", &listings::QUEUES)
        },
        Panel {
            empty: "Every queue is open to everyone. You can limit a queue with special hardware to approved \
                projects.",
            buttons: &[action_link("Limit a queue", &crate::actions::scheduling::ACCESS)],
            row_actions: &[action_link("Edit", &crate::actions::scheduling::ACCESS)],
            ..Panel::of("queue-access", &listings::scheduling::QUEUE_ACCESS)
        },
    ],
};

static RESERVATIONS: Section = Section {
    path: below_centre(AdminReservationsPath::PATH),
    title: "Reservations",
    about: "PIs ask for reservations, and you approve them here. To plan maintenance or drains for large \
        jobs, open the cluster under Clusters.",
    panels: &[Panel {
        empty: "There are none yet. A PI asks for one on the project's Funding tab, under Reservations.",
        hidden: keys!(ReservationRow: what, cores, price, purpose, remark, is_placed, may_cancel),
        row_actions: &[
            action_link("Approve", &reservations::APPROVE)
                .when(rows_where!(|row: ReservationRow| row.state == ReservationState::Asked)),
            action_link("Decline", &reservations::DECLINE)
                .when(rows_where!(|row: ReservationRow| row.state == ReservationState::Asked)),
            action_link("Cancel at no cost", &reservations::CALL_OFF)
                .when(rows_where!(|row: ReservationRow| row.state == ReservationState::Approved)),
        ],
        ..Panel::of("reservations", &listings::scheduling::RESERVATIONS)
    }],
};

static RATES: Section = Section {
    path: below_centre(AdminRatesPath::PATH),
    title: "Rates",
    about: "A job is priced by the rate card that applies when it starts. To change prices from a certain \
        day, add a card with that first day.",
    panels: &[
        Panel {
            empty: "Until you add a rate card, one core-hour costs 1 SU.",
            buttons: &[action_link("Add a rate card", &rates::RATES)],
            row_actions: &[action_link("Edit", &rates::RATES), action_link("Remove", &rates::REMOVE_RATES)],
            rare: keys!(RateCardRow: gpu_hour, gpu_types, gib_hour, node_hour, billing_hour, combine, factors),
            ..Panel::of("rates", &listings::RATES)
        },
        Panel {
            rare: keys!(GpuTypeRow: installed, unpriced),
            ..Panel::of("gpu-types", &listings::gpus::TYPES)
        },
        Panel {
            row_actions: &[action_link("Remove", &rates::REMOVE_CURRENCY)
                .when(rows_where!(|row: CurrencyRow| !row.currency.is_su()))],
            ..Panel::of("currencies", &listings::CURRENCIES)
        },
    ],
};

pub(crate) static FUNDING: Section = Section {
    path: below_centre(AdminFundingPath::PATH),
    title: "Allocations",
    about: "A recurring allocation funds every project at once, for each month, quarter or year. \
        A one-time allocation has a fixed amount and a last day. One from a budget is taken \
        from a department's funds. A paid one is earned each quarter by contributed \
        hardware. A refilling one comes back gradually as it is used. Deposits, transfers \
        and credit limits are on each project's Funding tab.",
    panels: &[
        Panel {
            empty: "Add one to give every project free time that renews, or to give each new project a \
                starter allocation.",
            hidden: keys!(RecurringRow: currency, year_starts),
            rare: keys!(RecurringRow: days, through, departments, projects, clusters, subsidy),
            buttons: &[action_link("Add a recurring allocation", &recurring::SAVE)],
            row_actions: &[
                action_link("Change from a period on", &recurring::CHANGE),
                action_link("Correct", &recurring::SAVE),
                action_link("Remove", &recurring::REMOVE),
            ],
            ..Panel::of("recurring", &listings::RECURRING)
        },
        Panel {
            row_actions: &[action_link("Change", &recurring::OWN_AMOUNT)],
            ..Panel::of("own-amounts", &listings::OWN_AMOUNTS)
        },
        Panel {
            layout: Layout::Searchable,
            empty: "Add a project first.",
            hidden: keys!(ProjectRow: pace_margin, personal, class, closed, pi),
            row_actions: &[
                action_link("One-time", &funding::GRANT),
                action_link("From a budget", &funding::PART),
                action_link("Paid", &hardware::EQUIPMENT),
                action_link("Refilling", &refilling::RECHARGE),
            ],
            ..Panel::of("projects", &listings::PROJECTS)
        },
        Panel {
            hidden: keys!(AllocationRow: currency, at_end, clusters, budget),
            rare: keys!(AllocationRow: subsidy),
            row_actions: &[action_link("Correct", &funding::CORRECT)],
            ..Panel::of("allocations", &listings::ALLOCATIONS)
        },
    ],
};

static PLANS: Section = Section {
    path: below_centre(AdminPlansPath::PATH),
    title: "Plans",
    about: "This compares what projects plan to use with the clusters' capacity, at 1 SU for each core-hour. \
        The capacity appears once you have entered every cluster's cores.",
    panels: &[Panel::of("plans", &listings::alerts::PLANS)],
};

static FORECASTS: Section = Section {
    path: below_centre(AdminForecastsPath::PATH),
    title: "Forecasts",
    about: "Bursar has made its forecast again for days in the last two years, from what was known on each, and compared it \
        with what happened. A forecast can be trusted if the share that ran out is near the stated chance, and if about 80% \
        were within their range. A skill of 0 is no better than always stating the average, and 1 is perfect. A few dozen \
        forecasts say little.",
    panels: &[Panel {
        empty: "Forecasts can be checked once some allocations have ended.",
        ..Panel::of("record", &listings::alerts::RECORD)
    }],
};

static REFUNDS: Section = Section {
    path: below_centre(AdminRefundsPath::PATH),
    title: "Refunds",
    about: "Find the job, and choose Refund beside it.",
    panels: &[
        Panel {
            layout: Layout::Searchable,
            empty: "Jobs appear here once a log or a scheduler has reported them.",
            hidden: keys!(JobRow: run, gpus, gpu_types, gpu_use_percent, memory_use_percent, name, queue, cores),
            row_actions: &[action_link("Refund", &movements::REFUND).when(rows_where!(|row: JobRow| row
                .charged
                .amount
                .plain()
                != "0.00"))],
            ..Panel::of("jobs", &listings::JOBS)
        },
        Panel { hidden: keys!(RefundRow: currency, run), ..Panel::of("refunds", &listings::REFUNDS) },
    ],
};

pub(crate) static HOLDS: Section = Section {
    path: below_centre(AdminHoldsPath::PATH),
    title: "Reserved funds",
    about: "When a job starts, Bursar reserves what it could cost. If no end is reported soon after the \
        job's time limit, the funds are released. The job is still charged if its end is reported later.",
    panels: &[
        Panel {
            empty: "Jobs appear here when a scheduler reports that they have started.",
            hidden: keys!(HoldRow: currency),
            ..Panel::of("holds", &listings::HOLDS)
        },
        Panel::of("waived", &listings::WAIVED),
    ],
};

static LEDGER: Section = Section {
    path: below_centre(AdminLedgerPath::PATH),
    title: "Ledger",
    about: "The ledger records every movement of funds. An entry is never changed; a mistake is corrected by \
        a new entry.",
    panels: &[Panel {
        layout: Layout::Searchable,
        empty: "Entries appear here once you have made an allocation.",
        hidden: keys!(EntryRow: currency, written_at),
        ..Panel::of("entries", &listings::LEDGER)
    }],
};

pub(crate) static SIGN_IN: Section = Section {
    path: below_centre(AdminSignInPath::PATH),
    title: "Sign-in",
    about: "People sign in through one of the centre's identity providers, or with a link that is emailed to \
        them.",
    panels: &[
        Panel {
            empty: "Add your institution's identity provider, so that people can sign in with the account \
                that they already have.",
            hidden: &[
                "redirect_uri",
                "client_id",
                "has_secret",
                "scopes",
                "claim_is",
                "claim_domain",
                "admits_newcomers",
            ],
            buttons: &[action_link("Add a provider", &access::ADD_PROVIDER)],
            row_actions: &[
                action_link("Edit", &access::EDIT_PROVIDER),
                action_link("Remove", &access::REMOVE_PROVIDER),
            ],
            ..Panel::of("providers", &listings::PROVIDERS)
        },
        Panel {
            empty: "A scheduler needs a token to check jobs, reserve funds and report jobs that end.",
            rare: keys!(TokenRow: filesystem),
            buttons: &[action_link("Make a cluster's token", &access::CLUSTER_TOKEN)],
            row_actions: &[action_link("Revoke", &access::REVOKE)],
            ..Panel::of("tokens", &listings::TOKENS)
        },
    ],
};

static AUDIT: Section = Section {
    path: below_centre(AdminAuditPath::PATH),
    title: "Audit trail",
    about: "The audit trail records every sign-in, and every change to people, roles, caps, funding, rates \
        and settings.",
    panels: &[Panel {
        layout: Layout::Searchable,
        empty: "Nothing has been changed yet.",
        ..Panel::of("audit", &listings::AUDIT)
    }],
};

pub(super) static SETTINGS: Section = Section {
    path: below_centre(AdminSettingsPath::PATH),
    title: "Settings",
    about: "",
    panels: &[
        Panel {
            layout: Layout::Facts,
            buttons: &[action_link("Change the settings", &centres::SETTINGS)],
            ..Panel::of("settings", &listings::SETTINGS)
        },
        Panel {
            layout: Layout::Facts,
            buttons: &[action_link("Change the logo, colour or contact", &centres::BRANDING)],
            ..Panel::of("branding", &listings::BRANDING)
        },
    ],
};
