//! The admin's sections about billing and invoices.

use bursar_bank::keys;
use bursar_bank::reports::billing::{AdjustmentRow, ChargeRow, DraftRow};
use bursar_bank::tables::InvoiceRow;

use super::Section;
use crate::actions::{billing, prices, projects};
use crate::listings;
use crate::pages::approvals;
use crate::pages::panel::{Layout, Panel, action_link};
use crate::routes::{AdminBillingPath, AdminInvoicesPath, below_centre};

pub(super) static BILLING: Section = Section {
    path: below_centre(AdminBillingPath::PATH),
    title: "Billing",
    about: "With a price, a project that has fund codes keeps running when its allocations are \
        used up, and is billed for the rest. PIs enter their codes on the project's Funding \
        tab, under Billing.",
    panels: &[
        approvals::FUND_CODES,
        approvals::PROJECTS,
        Panel {
            empty: "Until you add a price, jobs wait when their allocations are used up.",
            buttons: &[action_link("Add a price", &prices::PRICE)],
            row_actions: &[action_link("Edit", &prices::PRICE), action_link("Remove", &prices::REMOVE_PRICE)],
            ..Panel::of("prices", &listings::PRICES)
        },
        Panel {
            empty: "No project has fund codes yet.",
            buttons: &[action_link("Enter fund codes from a sheet", &projects::SHEET)],
            ..Panel::of("fund-codes", &listings::FUND_CODES)
        },
        Panel {
            layout: Layout::Facts,
            buttons: &[action_link("Change the billing settings", &prices::SETTINGS)],
            ..Panel::of("settings", &listings::BILLING_SETTINGS)
        },
    ],
};

pub(super) static INVOICES: Section = Section {
    path: below_centre(AdminInvoicesPath::PATH),
    title: "Invoices",
    about: "An invoice goes to the department that a project was in on the day of each job, or \
        to the project itself if it had none. A draft appears here for each past month that \
        has charges in money.",
    panels: &[
        Panel {
            hidden: keys!(DraftRow: currency),
            row_actions: &[action_link("Preview and issue", &billing::ISSUE)],
            ..Panel::of("drafts", &listings::DRAFTS)
        },
        Panel { hidden: keys!(AdjustmentRow: currency), ..Panel::of("adjustments", &listings::ADJUSTMENTS) },
        Panel {
            empty: "No invoice has been issued yet.",
            hidden: keys!(InvoiceRow: currency),
            rare: keys!(InvoiceRow: cost_centre, cancels, cancelled_by),
            buttons: &[action_link("Issue invoices", &billing::ISSUE)],
            ..Panel::of("invoices", &listings::INVOICES)
        },
        Panel {
            layout: Layout::Searchable,
            empty: "Nothing is billable so far this month.",
            hidden: keys!(ChargeRow: currency),
            ..Panel::of("charges", &listings::BILLABLE)
        },
        Panel { layout: Layout::Searchable, ..Panel::of("journal", &listings::JOURNAL) },
        Panel {
            empty: "Lock a period after you have invoiced it, so that its statements never change.",
            buttons: &[action_link("Lock the books", &billing::LOCK)],
            ..Panel::of("locks", &listings::LOCKS)
        },
    ],
};
