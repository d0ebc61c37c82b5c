//! A department's charges by fiscal year, and its invoices.

use bursar_bank::directory::{currencies, departments, filesystems};
use bursar_bank::tables::InvoiceRow;
use bursar_bank::{keys, reports};
use bursar_domain::FiscalYear;

use super::{Office, OfficeName};
use crate::actions;
use crate::listings::{self, YEAR};
use crate::pages::panel::{Panel, Panels, action_link};
use crate::pages::project::currency_choices;
use crate::portal::visit::Visit;
use crate::ui::error_page::PageResult;
use crate::ui::form::{Control, Field, Form};
use crate::ui::html::html;
use crate::ui::table;

const CURRENCY: Field = Field::new("currency", "Currency", Control::Text);
const YEARS_OFFERED: i16 = 10;

static PANELS: [Panel; 2] = [
    Panel {
        empty: "There are no invoices yet. The centre's admins issue them when a month has ended.",
        rare: keys!(InvoiceRow: cost_centre, cancels, cancelled_by),
        hidden: keys!(InvoiceRow: department, currency),
        buttons: &[action_link("Issue invoices", &actions::billing::ISSUE)],
        ..Panel::of("invoices", &listings::INVOICES)
    },
    Panel::of("locks", &listings::LOCKS),
];

pub(crate) async fn show(named: OfficeName, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let office = Office::find(&visit, &read, &named).await?;
    let department = departments::open(&read, &office.account.name).await?;
    let year = reports::billing::fiscal_year(&read, &department, visit.address.get(YEAR.name))?;
    let currency = currencies::currency(&read, visit.address.get(CURRENCY.name)).await?;
    let charges = reports::billing::fiscal_statement(&read, &department, year, &currency).await?.table();
    let panels = Panels::load(&visit, &read, &office.path, &PANELS).await?;
    if let Some(file) = table::download(
        &visit,
        &office.account.name,
        &[panels.tables(), vec![("charges", Some(&charges))]].concat(),
    )? {
        return Ok(file);
    }
    let latest = reports::billing::fiscal_year(&read, &department, None)?.number();
    let years =
        (0..YEARS_OFFERED).filter_map(|ago| FiscalYear::named(latest - ago, department.fiscal_year_start));
    let years = years.map(|year| (year.number().to_string(), year.to_string())).collect();
    let form = Form::of([
        (YEAR.name.into(), year.number().to_string()),
        (CURRENCY.name.into(), currency.to_string()),
    ]);
    let currencies = currency_choices(&read).await?;
    let is_billed_in = read.centre().billing.prices.all().iter().any(|price| price.money == currency);
    let has_storage = filesystems::all(&read)
        .await?
        .iter()
        .flat_map(|own| &own.terms.tariffs)
        .any(|own| own.price.is_some());
    let what = match (is_billed_in, has_storage) {
        (true, true) => Some("What is billed to fund codes, and storage, are"),
        (true, false) => Some("What is billed to fund codes is"),
        (false, true) => Some("Storage is"),
        (false, false) => None,
    };
    let note = what.map(|what| {
        html! {
            <p class="hint">
                {format!("This table has only what rate cards charge. {what} on the invoices below.")}
            </p>
        }
    });
    let body = html! {
        <section class="card">
            <form class="filters" action=visit.address.path().to_owned()>
                {form.select(&YEAR.hint(""), years)}
                {form.select(&CURRENCY, currencies)}
                <button class="button quiet">"Show the charges"</button>
            </form>
            {table::html_unpaged(&visit, "charges", &charges, &[])}
            {note}
        </section>
        {panels.view()}
    };
    Ok(office.render("Invoices", None, body))
}
