//! What is in each section of the admin's pages.

use super::{Section, imports, overview};
use crate::deeds::{
    access, billing, centres, clusters, committees, departments, funding, movements, people, projects,
    reservations,
};
use crate::listings;
use crate::pages::panel::{Layout, Panel, offer};

/// Those that are only panels.
pub static SECTIONS: [&Section; 17] = [
    &PEOPLE,
    &PERSON,
    &DEPARTMENTS,
    &COMMITTEES,
    &PROJECTS,
    &CLUSTERS,
    &RATES,
    &FUNDING,
    &PLANS,
    &RESERVATIONS,
    &REFUNDS,
    &HOLDS,
    &LEDGER,
    &INVOICES,
    &SIGN_IN,
    &AUDIT,
    &SETTINGS,
];

pub(super) static MENU: [&Section; 18] = [
    &overview::SECTION,
    &PEOPLE,
    &DEPARTMENTS,
    &COMMITTEES,
    &PROJECTS,
    &CLUSTERS,
    &RATES,
    &FUNDING,
    &PLANS,
    &RESERVATIONS,
    &REFUNDS,
    &imports::SECTION,
    &HOLDS,
    &LEDGER,
    &INVOICES,
    &SIGN_IN,
    &AUDIT,
    &SETTINGS,
];

pub static PEOPLE: Section = Section {
    path: "/admin/people",
    title: "People",
    about: "Those to review were only named, by a log or a list of members. An unconfirmed one has an address that a PI gave.",
    panels: &[Panel {
        layout: Layout::Searchable,
        empty: "People appear here when they are added, or have run a job.",
        hidden: &["connected"],
        buttons: &[offer("Add a person", &people::ADD), offer("Confirm addresses", &people::CONFIRM_ALL)],
        ..Panel::of("people", &listings::PEOPLE)
    }],
};

pub static PERSON: Section = Section {
    path: "/admin/people/{username}",
    title: "{username}",
    about: "",
    panels: &[
        Panel {
            layout: Layout::Facts,
            buttons: &[
                offer("Edit", &people::EDIT),
                offer("Invite", &people::INVITE).when(|row| !row.is("state", "removed")),
                offer("Default account", &people::DEFAULT_ACCOUNT).when(|row| !row.is("state", "removed")),
                offer("Personal account", &people::PERSONAL_ACCOUNT).when(|row| !row.is("state", "removed")),
                offer("Sign out everywhere", &people::SIGN_OUT).when(|row| !row.is("state", "removed")),
                offer("Disconnect providers", &people::DISCONNECT).when(|row| row.is("connected", "true")),
                offer("Merge", &people::MERGE),
                offer("Remove or anonymise", &people::REMOVE).when(|row| !row.is("state", "removed")),
                offer("Restore", &people::RESTORE).when(|row| row.is("state", "removed")),
                offer("Anonymise", &people::ANONYMISE).when(|row| row.is("state", "removed")),
            ],
            ..Panel::of("person", &listings::PEOPLE)
        },
        Panel { empty: "They are on no project or department.", ..Panel::of("roles", &listings::ROLES) },
        Panel {
            hidden: &["user", "cluster"],
            actions: &[offer("Revoke", &access::REVOKE)],
            ..Panel::of("tokens", &listings::TOKENS)
        },
    ],
};

static DEPARTMENTS: Section = Section {
    path: "/admin/departments",
    title: "Departments",
    about: "A department holds projects and other departments. Open one to give it a budget, officers and viewers.",
    panels: &[Panel {
        empty: "A centre needs none, unless officers are to pass budgets on.",
        hidden: &["pace_margin"],
        buttons: &[offer("Add a department", &departments::ADD)],
        actions: &[
            offer("Appoint", &departments::APPOINT),
            offer("Budget", &funding::GRANT),
            offer("Edit", &departments::EDIT),
            offer("Rename", &projects::RENAME),
        ],
        ..Panel::of("departments", &listings::DEPARTMENTS)
    }],
};

static COMMITTEES: Section = Section {
    path: "/admin/committees",
    title: "Committees",
    about: "A committee takes requests for time, and makes awards from the pools that you grant it.",
    panels: &[Panel {
        empty: "Add one, and anyone who can sign in may ask it for time.",
        hidden: &["about", "criteria", "chair_alone_up_to"],
        buttons: &[offer("Add a committee", &committees::ADD)],
        actions: &[
            offer("Appoint", &committees::APPOINT),
            offer("Pool", &funding::GRANT),
            offer("Edit", &committees::EDIT),
        ],
        ..Panel::of("committees", &listings::COMMITTEES)
    }],
};

static INVOICES: Section = Section {
    path: "/admin/invoices",
    title: "Invoices",
    about: "An invoice lists what a department's own projects were charged in a month or quarter, in a currency that is money.",
    panels: &[
        Panel {
            empty: "They need a rate card in a currency like USD or EUR.",
            hidden: &["currency"],
            buttons: &[offer("Issue invoices", &billing::ISSUE)],
            ..Panel::of("invoices", &listings::INVOICES)
        },
        Panel {
            empty: "Lock a period once it has been invoiced, and its statements stay as they are.",
            buttons: &[offer("Lock the books", &billing::LOCK)],
            ..Panel::of("locks", &listings::LOCKS)
        },
    ],
};

pub static PROJECTS: Section = Section {
    path: "/admin/projects",
    title: "Projects",
    about: "",
    panels: &[
        Panel {
            layout: Layout::Searchable,
            empty: "Add one, or upload a log and review the accounts in it.",
            hidden: &["pace_margin", "personal", "class"],
            buttons: &[
                offer("Add a project", &projects::ADD),
                offer("Bring from Slurm or Gold", &crate::deeds::adoption::ADOPT),
            ],
            actions: &[
                offer("Edit", &projects::EDIT),
                offer("Rename", &projects::RENAME),
                offer("Close", &projects::CLOSE).when(|row| row.is("closed", "false")),
                offer("Reopen", &projects::REOPEN).when(|row| row.is("closed", "true")),
            ],
            ..Panel::of("projects", &listings::PROJECTS)
        },
        Panel {
            buttons: &[offer("Make them all projects", &projects::ADOPT_ALL)],
            actions: &[
                offer("Make it a project", &projects::ADOPT),
                offer("Fold into another", &projects::FOLD),
                offer("Remove", &projects::REMOVE).when(|row| row.is("runs", "0")),
            ],
            ..Panel::of("review", &listings::TO_REVIEW)
        },
    ],
};

static CLUSTERS: Section = Section {
    path: "/admin/clusters",
    title: "Clusters",
    about: "",
    panels: &[
        Panel {
            empty: "Add one, and its logs and scheduler can report jobs.",
            hidden: &["refuse_when_empty", "refuse_when_unreachable", "time_zone"],
            buttons: &[offer("Add a cluster", &clusters::ADD)],
            actions: &[offer("Edit", &clusters::EDIT), offer("Remove", &clusters::REMOVE)],
            ..Panel::of("clusters", &listings::CLUSTERS)
        },
        Panel {
            empty: "Note here when a cluster grows or shrinks.",
            buttons: &[offer("Change the capacity", &clusters::CAPACITY)],
            actions: &[offer("Edit", &clusters::CAPACITY), offer("Remove", &clusters::REMOVE_CAPACITY)],
            ..Panel::of("capacity", &listings::CAPACITY)
        },
        Panel {
            empty: "List a queue to give it a time limit, or to keep it for high priority.",
            buttons: &[offer("Add a queue", &clusters::QUEUE)],
            actions: &[offer("Edit", &clusters::QUEUE), offer("Remove", &clusters::REMOVE_QUEUE)],
            ..Panel::of("queues", &listings::QUEUES)
        },
        Panel {
            empty: "Every queue is open to all. One with special hardware can be kept for approved projects.",
            buttons: &[offer("Limit a queue", &crate::deeds::scheduling::ACCESS)],
            actions: &[offer("Edit", &crate::deeds::scheduling::ACCESS)],
            ..Panel::of("queue-access", &listings::scheduling::QUEUE_ACCESS)
        },
    ],
};

static RESERVATIONS: Section = Section {
    path: "/admin/reservations",
    title: "Reservations",
    about: "Maintenance and rundowns are on each cluster's own pages.",
    panels: &[Panel {
        empty: "A PI asks for one on the project's Reservations tab.",
        hidden: &["reservation", "what", "cores", "price", "purpose", "remark", "is_placed", "may_cancel"],
        actions: &[
            offer("Approve", &reservations::APPROVE).when(|row| row.is("state", "asked")),
            offer("Decline", &reservations::DECLINE).when(|row| row.is("state", "asked")),
            offer("Call off", &reservations::CALL_OFF).when(|row| row.is("state", "approved")),
        ],
        ..Panel::of("reservations", &listings::scheduling::RESERVATIONS)
    }],
};

static RATES: Section = Section {
    path: "/admin/rates",
    title: "Rates",
    about: "A job is priced by the cards in force when it starts. To change prices from a day on, add a card from that day.",
    panels: &[
        Panel {
            empty: "With no card, a core-hour costs 1 SU.",
            buttons: &[offer("Add a rate card", &clusters::RATES)],
            actions: &[offer("Edit", &clusters::RATES), offer("Remove", &clusters::REMOVE_RATES)],
            ..Panel::of("rates", &listings::RATES)
        },
        Panel {
            actions: &[offer("Remove", &clusters::REMOVE_CURRENCY).when(|row| !row.is("currency", "SU"))],
            ..Panel::of("currencies", &listings::CURRENCIES)
        },
    ],
};

pub static FUNDING: Section = Section {
    path: "/admin/funding",
    title: "Funding",
    about: "Give a project a one-time grant, a part of a department's budget, an allotment for its equipment, or a share that \
            recharges. Deposits, transfers and credit limits are on its own Funding tab.",
    panels: &[
        Panel {
            layout: Layout::Searchable,
            empty: "Add a project first.",
            hidden: &["pace_margin", "personal", "class", "closed", "pi"],
            actions: &[
                offer("Grant", &funding::GRANT),
                offer("Part", &funding::PART),
                offer("Equipment", &funding::EQUIPMENT),
                offer("Share", &funding::RECHARGE),
            ],
            ..Panel::of("projects", &listings::PROJECTS)
        },
        Panel {
            hidden: &["currency", "at_end", "clusters", "budget"],
            actions: &[offer("Correct", &funding::CORRECT)],
            ..Panel::of("allocations", &listings::ALLOCATIONS)
        },
    ],
};

static PLANS: Section = Section {
    path: "/admin/plans",
    title: "Plans",
    about: "What projects expect to use, against the core-hours of the clusters at 1 SU each. Capacity is known once every cluster has its cores.",
    panels: &[Panel::of("plans", &listings::alerts::PLANS)],
};

static REFUNDS: Section = Section {
    path: "/admin/refunds",
    title: "Refunds",
    about: "Find the job to refund.",
    panels: &[
        Panel {
            layout: Layout::Searchable,
            empty: "Jobs appear here once a log or a scheduler has reported them.",
            hidden: &["run", "gpus", "name", "queue", "cores"],
            actions: &[offer("Refund", &movements::REFUND).when(|row| !row.is("charged", "0.00"))],
            ..Panel::of("jobs", &listings::JOBS)
        },
        Panel { hidden: &["currency", "run"], ..Panel::of("refunds", &listings::REFUNDS) },
    ],
};

pub static HOLDS: Section = Section {
    path: "/admin/holds",
    title: "Holds",
    about: "A lost hold outlived its job's time limit with no word of the end. It holds nothing, and the job is charged if it is reported.",
    panels: &[
        Panel {
            empty: "Holds appear here when a scheduler reports that jobs start.",
            hidden: &["currency"],
            ..Panel::of("holds", &listings::HOLDS)
        },
        Panel::of("waived", &listings::WAIVED),
    ],
};

static LEDGER: Section = Section {
    path: "/admin/ledger",
    title: "Ledger",
    about: "Every movement of funds, between allocations and the centre's own places. A mistake is mended by a further entry.",
    panels: &[Panel {
        layout: Layout::Searchable,
        empty: "The first grant makes the first entry.",
        hidden: &["currency", "written_at"],
        ..Panel::of("entries", &listings::LEDGER)
    }],
};

pub static SIGN_IN: Section = Section {
    path: "/admin/sign-in",
    title: "Sign-in",
    about: "People sign in through the centre's providers, or by a link that is mailed to them.",
    panels: &[
        Panel {
            empty: "Add your institution's, and people sign in with the account that they have.",
            hidden: &[
                "redirect_uri",
                "client_id",
                "has_secret",
                "scopes",
                "claim_is",
                "claim_domain",
                "admits_newcomers",
            ],
            buttons: &[offer("Add a provider", &access::ADD_PROVIDER)],
            actions: &[offer("Edit", &access::EDIT_PROVIDER), offer("Remove", &access::REMOVE_PROVIDER)],
            ..Panel::of("providers", &listings::PROVIDERS)
        },
        Panel {
            empty: "A scheduler needs one to check, hold and settle jobs.",
            buttons: &[offer("Make a cluster's token", &access::CLUSTER_TOKEN)],
            actions: &[offer("Revoke", &access::REVOKE)],
            ..Panel::of("tokens", &listings::TOKENS)
        },
    ],
};

static AUDIT: Section = Section {
    path: "/admin/audit",
    title: "Audit trail",
    about: "Every change of people, roles, caps, funding, rates and settings, and every sign-in.",
    panels: &[Panel {
        layout: Layout::Searchable,
        empty: "Nothing has been changed yet.",
        ..Panel::of("audit", &listings::AUDIT)
    }],
};

pub(super) static SETTINGS: Section = Section {
    path: "/admin/settings",
    title: "Settings",
    about: "",
    panels: &[Panel {
        layout: Layout::Facts,
        buttons: &[offer("Change the settings", &centres::SETTINGS)],
        ..Panel::of("settings", &listings::SETTINGS)
    }],
};
