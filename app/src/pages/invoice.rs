//! An invoice or credit note, to read, print or download.

use axum::response::IntoResponse;
use bursar_bank::reports::billing::InvoiceLineRow;
use bursar_bank::workflows::billing;
use bursar_bank::{keys, reports};

use super::panel::{action_link, buttons};
use crate::actions;
use crate::portal::visit::Visit;
use crate::routes::{BillingPath, DepartmentPath, InvoicePath, InvoicePdfPath, OfficePage};
use crate::ui::components::{Notice, facts};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::html;
use crate::ui::{invoice, table};

pub(crate) async fn show(path: InvoicePath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let found = billing::invoice(&read, &path.invoice).await?;
    let (lines, content) = (reports::billing::invoice_lines(&read, &found)?.table(), &found.content);
    if let Some(file) =
        table::download(&visit, &format!("invoice-{}", found.number), &[("charges", Some(&lines))])?
    {
        return Ok(file);
    }
    let mut hidden =
        keys!(InvoiceLineRow: invoice, department, cost_centre, from, through, runs, currency).to_vec();
    hidden.extend(content.lines.iter().all(|line| line.reason.is_none()).then_some("reason"));
    hidden.extend(content.lines.iter().all(|line| line.fund_code.is_none()).then_some("fund_code"));
    let (is_open, own) = (
        found.cancels.or(found.cancelled_by).is_none(),
        Form::of([("invoice".to_owned(), found.number.to_string())]),
    );
    let cancel =
        buttons(&visit, &read, &own, &[action_link("Cancel with a credit note", &actions::billing::CANCEL)])
            .await?
            .filter(|_| is_open);
    let cancelled = found.cancelled_by.map(|number| {
        let page = InvoicePath::new(visit.slug(), number.to_string()).to_string();
        html! {
            <Notice>
                "This invoice is cancelled by " <a href=page>{format!("credit note {number}")}</a> "."
            </Notice>
        }
    });
    let body = html! {
        <div class="page-heading">
            <h1>{found.title()}</h1>
            <p class="actions">
                <a class="button quiet" href=InvoicePdfPath::new(visit.slug(), &path.invoice).to_string()>
                    "Download the PDF"
                </a>
            </p>
        </div>
        {cancelled}
        <section class="card">
            {facts(invoice::heading(&read, &found)?)}
            {table::html_unpaged(&visit, "charges", &lines, &hidden)}
            {invoice::closing(&read, &found)
                .into_iter()
                .map(|line| html! { <p>{line}</p> })
                .collect::<Vec<_>>()}
        </section>
        {cancel}
    };
    let above = match reports::billing::is_to_department(&read, &found).await? {
        true => OfficePage::Statement.below(DepartmentPath::new(visit.slug(), &content.payer)),
        false => BillingPath::new(visit.slug(), &content.payer).to_string(),
    };
    Ok(Page::new(found.title()).below([(content.payer.clone(), above)]).render(Some(&visit), body))
}

pub(crate) async fn pdf(path: InvoicePdfPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    Ok(invoice::download(&read, &billing::invoice(&read, &path.invoice).await?)?.into_response())
}
