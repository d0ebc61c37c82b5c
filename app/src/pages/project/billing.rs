//! A project's fund codes, its monthly limit, and what it is billed.

use bursar_bank::books::rates;
use bursar_bank::reports::billing::{ChargeRow, FundCodeRow, InvoiceLineRow, ProjectBillingRow};
use bursar_bank::{Error, Read, Result, keys, reports};
use bursar_domain::AccountId;

use super::{Project, Tab};
use crate::actions::fund_codes;
use crate::listings;
use crate::pages::approvals;
use crate::pages::panel::{Layout, Panel, Panels, action_link, rows_where};
use crate::portal::visit::Visit;
use crate::routes::BillingPath;
use crate::ui::error_page::PageResult;
use crate::ui::html::html;
use crate::ui::phrases;

static PANELS: [Panel; 5] = [
    Panel {
        layout: Layout::Facts,
        hidden: keys!(ProjectBillingRow: through),
        buttons: &[
            action_link("Enter fund codes", &fund_codes::ENTER),
            action_link("Set a monthly limit", &fund_codes::LIMIT)
                .when(rows_where!(|row: ProjectBillingRow| row.prices.is_some())),
            action_link("Remove the limit", &fund_codes::REMOVE_LIMIT)
                .when(rows_where!(|row: ProjectBillingRow| row.monthly_limit.0.is_some())),
            action_link("Stop billing", &fund_codes::STOP)
                .when(rows_where!(|row: ProjectBillingRow| row.fund_codes.0.is_some())),
            action_link("Choose a price list", &fund_codes::PRICE_LIST)
                .when(rows_where!(|row: ProjectBillingRow| row.prices.is_some())),
        ],
        ..Panel::of("terms", &listings::PROJECT_BILLING)
    },
    approvals::FUND_CODES,
    Panel {
        layout: Layout::Searchable,
        empty: "Nothing is billable so far this month.",
        hidden: keys!(ChargeRow: project, currency),
        ..Panel::of("charges", &listings::PROJECT_BILLABLE)
    },
    Panel {
        hidden: keys!(InvoiceLineRow: cost_centre, from, through, account, description, runs, currency),
        rare: keys!(InvoiceLineRow: fund_code, reason),
        ..Panel::of("invoiced", &listings::INVOICED)
    },
    Panel { hidden: keys!(FundCodeRow: project), ..Panel::of("fund-codes", &listings::FUND_CODES) },
];

pub(crate) async fn show(path: BillingPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let project = Some(Project::find(&visit, &read, &path.name).await?)
        .filter(|project| project.has_billing)
        .ok_or_else(Error::no_such_page)?;
    let panels = Panels::load(&visit, &read, &project.path, &PANELS).await?;
    if let Some(file) = panels.download(&project.account.name)? {
        return Ok(file);
    }
    let (headline, hint) = match reports::billing::meter(&read, &project.account).await? {
        Some(meter) => (phrases::month_so_far(&meter), phrases::billing_terms(&meter, read.calendar())),
        None => unmetered(&read, project.account.id).await?.map(String::from).into(),
    };
    let body = html! {
        <section class="card">
            <h2>{headline}</h2>
            <p class="hint">{hint}</p>
        </section>
        {panels.view()}
    };
    Ok(project.render(Tab::Billing, None, body))
}

/// The heading and its hint for a project that does not pay as it goes today.
async fn unmetered(read: &Read, project: AccountId) -> Result<[&'static str; 2]> {
    let holdings = reports::storage::of_accounts(read, vec![project]).await?;
    let bills_storage = holdings.iter().any(|(on, own)| !own.is_closed && on.terms.bills_from(read.now()));
    let has_prices = read.centre().has_prices();
    let headline = match (bills_storage, rates::any_is_in_money(read).await?) {
        (true, true) => "Jobs are billed by the cluster's rate card, and storage by its file system's price.",
        (true, false) => "Storage is billed in money.",
        (false, _) if has_prices => "Nothing is billed to fund codes today.",
        (false, true) => "Jobs are billed by the cluster's rate card.",
        (false, false) => "Nothing is billed today.",
    };
    let hint = match (has_prices, bills_storage) {
        (true, true) => {
            "With fund codes, jobs also keep running when the allocations are used up. The codes say \
            which of your accounts each invoice is charged to."
        }
        (true, false) => {
            "With fund codes, jobs keep running when the allocations are used up. A refilling \
            allocation is the exception: its jobs wait until it has refilled."
        }
        (false, _) => "Fund codes say which of your accounts each invoice is charged to.",
    };
    Ok([headline, hint])
}
