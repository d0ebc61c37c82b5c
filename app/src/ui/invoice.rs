//! What an invoice says, on its page and in its PDF.

use axum::response::Response;
use bursar_bank::reports::billing::{self, InvoiceLineRow};
use bursar_bank::workflows::billing::Invoice;
use bursar_bank::{Read, Result};
use bursar_domain::{grouped, long_day};

use super::pdf::{Column, Paper, Style, Writer};
use super::phrases::days;
use super::table;

const COLUMNS: [Column; 7] = [
    Column::text("Project", 0.23),
    Column::text("Month", 0.10),
    Column::text("Fund code", 0.22),
    Column::text("Item", 0.09),
    Column::number("Quantity", 0.13),
    Column::number("Unit price", 0.11),
    Column::number("Amount", 0.12),
];

/// The facts above the lines. Those that are empty are to be left out.
pub(crate) fn heading(read: &Read, invoice: &Invoice) -> Result<Vec<(&'static str, String)>> {
    let content = &invoice.content;
    Ok(vec![
        (
            "From",
            content.address.iter().fold(content.centre.clone(), |name, address| format!("{name}\n{address}")),
        ),
        ("To", content.payer.clone()),
        ("For the attention of", content.attention.clone().unwrap_or_default()),
        ("Cost centre", content.cost_centre.clone().unwrap_or_default()),
        (
            if content.lines.iter().any(|line| line.is_storage) {
                "For the period"
            } else {
                "For jobs that started"
            },
            days(invoice.period, read.calendar()),
        ),
        ("Issued", long_day(read.calendar().day_of(invoice.issued_at))),
        ("Cancels", invoice.cancels.map(|number| format!("Invoice {number}")).unwrap_or_default()),
        ("Reason", content.reason.clone().unwrap_or_default()),
        ("Total", invoice.total()?.in_full(&invoice.currency)),
    ])
}

/// The paragraphs below the lines.
pub(crate) fn closing(read: &Read, invoice: &Invoice) -> Vec<String> {
    let contact = read.centre().branding.contact.as_ref().map(|address| {
        format!("If you have a question about this {}, write to {address}.", invoice.kind().to_lowercase())
    });
    invoice.content.terms.iter().flat_map(|terms| terms.lines().map(str::to_owned)).chain(contact).collect()
}

pub fn download(read: &Read, invoice: &Invoice) -> Result<Response> {
    let paper = if ["USD", "CAD"].contains(&invoice.currency.as_str()) { Paper::LETTER } else { Paper::A4 };
    let mut pdf = Writer::new(paper, invoice.title())?;
    pdf.paragraph(&invoice.title(), Style::TITLE);
    for (label, value) in heading(read, invoice)?.into_iter().filter(|(_, value)| !value.is_empty()) {
        pdf.fact(label, &value);
    }
    pdf.begin_table(&COLUMNS);
    for InvoiceLineRow {
        account,
        description,
        month,
        fund_code,
        item,
        quantity,
        unit_price,
        amount,
        reason,
        ..
    } in billing::invoice_lines(read, invoice)?.rows
    {
        let [quantity, unit_price] = [quantity, unit_price].map(|number| grouped(number.normalize()));
        let cells = [
            account,
            month.map(|month| month.to_string()).unwrap_or_default(),
            fund_code.unwrap_or_default(),
            item,
            quantity,
            unit_price,
            amount.amount.in_units(),
        ];
        pdf.row(
            &cells,
            Style::TEXT,
            &reason.map_or(description.clone(), |reason| format!("{description}: {reason}")),
        );
    }
    let mut total = [const { String::new() }; 7];
    (total[0], total[6]) = (format!("Total in {}", invoice.currency), invoice.total()?.in_units());
    pdf.row(&total, Style::BOLD, "");
    pdf.end_table();
    closing(read, invoice).iter().for_each(|line| pdf.paragraph(line, Style::TEXT));
    let name = format!("{}.pdf", invoice.title().to_lowercase().replace(' ', "-"));
    Ok(table::attachment(&name, "application/pdf", pdf.finish()?))
}
