//! The emails about invoices, drafts, fund codes and new projects in a department.

use std::collections::BTreeMap;

use bursar_bank::directory::accounts::Account;
use bursar_bank::workflows::billing::{Draft as DraftInvoices, Invoice, InvoiceLine, Notice};
use bursar_bank::workflows::outbox::Message;
use bursar_bank::{Centre, Person};
use bursar_domain::billing::Proposal;
use bursar_domain::{Amount, Instant, Month, counted, long_day};

use super::layout::Draft;
use crate::portal::PublicUrl;
use crate::routes::{
    AdminInvoicesPath, BillingPath, DepartmentPath, InvoicePath, InvoicePdfPath, ProjectPath,
};
use crate::ui::phrases::days;

const MAX_LISTED: usize = 20;

pub fn about_billing(centre: &Centre, public_url: &PublicUrl, to: &Person, notice: &Notice<'_>) -> Message {
    let (slug, begin) = (&centre.slug, |subject: String| Draft::to(centre, to, subject));
    let billing = |project: &Account| public_url.to(BillingPath::new(slug, &project.name));
    let codes = |Proposal { split, period, .. }: &Proposal| {
        let end = (period.end < Instant::LATEST)
            .then(|| format!(" to {}", long_day(centre.calendar.last_day(*period))));
        format!("{split}, from {}{}", long_day(centre.calendar.day_of(period.start)), end.unwrap_or_default())
    };
    match notice {
        Notice::Invoice(invoice) => {
            let (number, lines) = (invoice.number.to_string(), Vec::from_iter(&invoice.content.lines));
            begin(format!("{} for {}: {}", invoice.title(), invoice.content.payer, total(invoice, &lines)))
                .paragraph(occasion(centre, invoice))
                .list("Amounts by project and fund code", summary(invoice, &lines))
                .links([
                    ("See it in the portal", public_url.to(InvoicePath::new(slug, &number))),
                    ("Download the PDF", public_url.to(InvoicePdfPath::new(slug, &number))),
                ])
                .finish()
        }
        Notice::Lines(invoice, project, lines) => begin(format!(
            "{}: {} for {}",
            invoice.title(),
            total(invoice, lines),
            project.name
        ))
        .paragraph(
            occasion(centre, invoice)
                + " You get this email because your project is on it, and you do not need to do anything.",
        )
        .list("Your project's amounts", summary(invoice, lines))
        .links([("See the project's billing", billing(project))])
        .finish(),
        Notice::Drafts(drafts) => {
            let item = |DraftInvoices { month, money, payers, total }: &DraftInvoices| {
                (
                    month.in_words(),
                    format!(
                        "{} in {}",
                        total.in_full(money),
                        counted(payers.len().try_into().unwrap_or_default(), "invoice")
                    ),
                )
            };
            begin("Draft invoices are ready to issue".into())
                .paragraph(
                    "These months have ended, and have charges that are on no invoice. Nothing is sent \
                    until you issue them.",
                )
                .list("Drafts", drafts.iter().rev().take(MAX_LISTED).map(item))
                .links([("Preview and issue them", public_url.to(AdminInvoicesPath::new(slug)))])
                .finish()
        }
        Notice::CodesProposed(project, proposal) => {
            begin(format!("The fund codes of {} need your approval", project.name))
                .paragraph(
                    "The project has entered these fund codes. Nothing is billed to them until you \
                approve them.",
                )
                .quote(&codes(proposal))
                .links([("Approve or decline them", billing(project))])
                .finish()
        }
        Notice::CodesDecided(project, proposal, is_approved, reason) => begin(format!(
            "The fund codes of {} are {}",
            project.name,
            if *is_approved { "approved" } else { "declined" }
        ))
        .paragraph(if *is_approved {
            "Whatever the project's allocations cannot cover is billed to these codes."
        } else {
            "Nothing is billed to these codes. You can enter others."
        })
        .quote(
            &reason
                .map_or(codes(proposal), |reason| format!("{}\nThe reason is “{reason}”.", codes(proposal))),
        )
        .links([("See the project's billing", billing(project))])
        .finish(),
        Notice::DepartmentProposed(project, department) => {
            begin(format!("The new project {} asks to join {}", project.name, department.name))
                .paragraph(
                    "Its applicant named your department. If you accept the project, you can see its \
                usage, and its charges go on the department's invoices.",
                )
                .links([("Accept or decline it", public_url.to(DepartmentPath::new(slug, &department.name)))])
                .finish()
        }
        Notice::DepartmentDecided(project, department, is_accepted) => begin(format!(
            "{} has {} {}",
            department.name,
            if *is_accepted { "accepted" } else { "declined" },
            project.name
        ))
        .paragraph(if *is_accepted {
            "The project is now in the department that you named."
        } else {
            "The project keeps its funds, but is in no department. Any invoices go to you."
        })
        .links([("See the project", public_url.to(ProjectPath::new(slug, &project.name)))])
        .finish(),
    }
}

fn total(invoice: &Invoice, lines: &[&InvoiceLine]) -> String {
    Amount::sum(lines.iter().map(|line| line.amount)).unwrap_or_default().in_full(&invoice.currency)
}

fn occasion(centre: &Centre, invoice: &Invoice) -> String {
    let (content, period) = (&invoice.content, days(invoice.period, &centre.calendar));
    match (invoice.cancels, &content.reason) {
        (Some(number), Some(reason)) => format!(
            "{} has cancelled invoice {number} to {}, for {period}. The reason is “{reason}”.",
            content.centre, content.payer
        ),
        _ => format!(
            "{} has invoiced {} for the jobs that started from {period}.",
            content.centre, content.payer
        ),
    }
}

fn summary(invoice: &Invoice, lines: &[&InvoiceLine]) -> Vec<(String, String)> {
    let mut groups: BTreeMap<String, Vec<&InvoiceLine>> = BTreeMap::new();
    for line in lines {
        let label =
            line.fund_code.as_ref().map_or(line.account.clone(), |code| format!("{}, {code}", line.account));
        let month = line
            .month
            .filter(|_| line.runs.is_none())
            .map(|day| format!(" (adjustment for {})", Month::of(day).in_words()));
        groups.entry(label + &month.unwrap_or_default()).or_default().push(line);
    }
    let mut groups = Vec::from_iter(groups);
    let rest: Vec<&InvoiceLine> =
        groups.split_off(groups.len().min(MAX_LISTED)).into_iter().flat_map(|(_, lines)| lines).collect();
    groups.extend((!rest.is_empty()).then(|| ("All others".to_owned(), rest)));
    groups.into_iter().map(|(label, lines)| (label, total(invoice, &lines))).collect()
}
