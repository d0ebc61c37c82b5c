//! An invoice, to print or download.

use axum_extra::routing::TypedPath;
use bursar_bank::billing;
use bursar_domain::long_day;
use serde::Deserialize;

use crate::components::facts;
use crate::frame::Page;
use crate::html::html;
use crate::phrases::{amounts, days};
use crate::problem::Answer;
use crate::table;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/invoices/{invoice}")]
pub struct InvoicePath {
    centre: String,
    invoice: String,
}

pub async fn show(path: InvoicePath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let invoice = billing::invoice(&read, &path.invoice).await?;
    let (lines, content) = (invoice.table(&read)?, &invoice.content);
    if let Some(file) =
        table::download(&visit, &format!("invoice-{}", invoice.number), &[("charges", Some(&lines))])?
    {
        return Ok(file);
    }
    let title = format!("Invoice {}", invoice.number);
    let heading = facts([
        ("From", content.centre.clone()),
        ("To", content.department.clone()),
        ("Cost centre", content.cost_centre.clone().unwrap_or_default()),
        ("For jobs that started", days(invoice.period, read.calendar())),
        ("Issued", long_day(read.calendar().day_of(invoice.issued_at))),
        ("Total", amounts(&[(invoice.currency.clone(), invoice.total()?)])),
    ]);
    let body = html! {
        <div class="page-heading"><h1>{title.clone()}</h1></div>
        <section class="card">
            {heading}
            {table::html_unpaged(&visit, "charges", &lines, &["invoice", "department", "cost_centre", "from", "through", "currency"])}
        </section>
    };
    let above = (
        content.department.clone(),
        super::office::address(&visit, "/departments/{name}/statement", &content.department),
    );
    Ok(Page::new(title).below([above]).render(Some(&visit), body))
}
