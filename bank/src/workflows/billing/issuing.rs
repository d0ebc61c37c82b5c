//! Issuing invoices. Each bills what is due from its payer for a period, and corrects what was billed for earlier ones.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::access::{Role, Scope};
use bursar_domain::{
    AccountId, Amount, Currency, FiscalQuarter, Month, Name, Period, QuarterHeading, counted, quoted,
};
use bursar_macros::use_case;

use super::corrections::{Explainer, Mark};
use super::invoices::{Invoice, InvoiceContent, InvoiceLine};
use super::lines::Line;
use super::notices::{self, Audience, Compose, Notice};
use super::outstanding::{Difference, Outstanding};
use crate::books::charges;
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::departments::Tree;
use crate::directory::{filesystems, projects};
use crate::store::entities::{invoice, invoiced_charge};
use crate::store::long_changes;
use crate::tables::{InvoiceRow, Report, sheet};
use crate::{Error, Read, Result, Write};

const STORAGE_CHANGED: &str = "the month's snapshots, quotas, storage prices or fund codes were corrected";

pub struct Issued {
    pub invoices: Vec<Invoice>,
    pub report: Report<InvoiceRow>,
    /// Each of these says why some of the period's charges are on no invoice.
    pub omissions: Vec<String>,
}

/// Issues an invoice to one payer, or to each that has charges and no invoice yet. `period` is a month or a fiscal quarter.
#[use_case]
pub async fn issue(
    write: &Write,
    payer: Option<&str>,
    period: &str,
    money: &Currency,
    compose: Compose<'_>,
) -> Result<Issued> {
    write.require_admin()?;
    long_changes::refuse_meanwhile(write).await?;
    if !sheet::is_money(money) {
        return Err(Error::in_field(
            "currency",
            format!("the currency {money} is not money; invoices are in a currency like USD or EUR"),
        ));
    }
    let only = match payer {
        Some(name) => {
            Some(accounts::main_of(write, name).await.map_err(|error| error.about_field("department"))?.id)
        }
        None => None,
    };
    let (tree, everyone) = (Tree::load(write).await?, accounts::within(write, &Scope::WholeCentre).await?);
    let periods = Periods::read(write, &tree, &everyone, period)?;
    let outstanding = Outstanding::load(write, periods.hull).await?;
    let mut by_payer: HashMap<AccountId, Vec<&Difference>> = HashMap::new();
    for difference in outstanding.differences.iter().filter(|each| each.line.whole.money == *money) {
        by_payer.entry(difference.line.payer).or_default().push(difference);
    }
    let issuer = Issuer::new(write, &outstanding, &tree, money, periods.hull).await?;
    let (mut invoices, mut omissions, mut idle, mut unclaimed) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for payer in everyone.iter().filter(|each| only.is_none_or(|only| only == each.id)) {
        let mut own = by_payer.remove(&payer.id).unwrap_or_default();
        let period = periods.of(&tree, payer);
        let is_within = |each: &Difference| {
            period.unwrap_or(periods.hull).contains(write.calendar().month(each.line.whole.month).start)
        };
        let (has_charges, period) = match (own.iter().any(|each| is_within(each)), period) {
            (true, _) if payer.holder == Holder::Nobody => {
                unclaimed.push(payer.name.as_str());
                continue;
            }
            (true, None) => {
                omissions.push(periods.refusal(write, &tree, payer));
                continue;
            }
            (has_charges, Some(period)) if payer.holder != Holder::Nobody => (has_charges, period),
            _ => continue,
        };
        if let Some(cause) = issuer.already_invoiced(payer, period) {
            if has_charges {
                let is_new = own.iter().any(|each| is_within(each) && !each.is_correction);
                omissions.push(
                    cause
                        + if is_new {
                            ", so issue the other months one by one"
                        } else {
                            ", so what has changed since goes on its next one"
                        },
                )
            } else {
                idle.push(cause)
            }
            continue;
        }
        own.retain(|each| {
            is_within(each)
                || (each.is_correction && write.calendar().month(each.line.whole.month).start < period.start)
        });
        if !own.is_empty() {
            invoices.push(issuer.issue(payer, period, own).await?);
        }
    }
    if let Some(first) = unclaimed.first() {
        let count = counted(unclaimed.len().try_into().unwrap_or_default(), "imported account");
        omissions.push(format!(
            "there is nobody to bill for {count}, such as {first}; an account gets invoices once \
            you make it a project, under Admin, Projects"
        ));
    }
    if invoices.is_empty() {
        let nothing = || format!("there are no charges in {money} to invoice for {}", quoted(period));
        return Err(Error::Conflict(
            omissions
                .into_iter()
                .chain(idle.into_iter().take(1))
                .take(3)
                .reduce(|all, next| format!("{all}; {next}"))
                .unwrap_or_else(nothing),
        ));
    }
    for invoice in &invoices {
        announce(write, invoice, compose).await?;
    }
    Ok(Issued { report: Invoice::report(write, &invoices)?, invoices, omissions })
}

/// Emails an invoice or credit note to its payer, and each project's lines to its PI and managers.
pub(super) async fn announce(write: &Write, invoice: &Invoice, compose: Compose<'_>) -> Result<()> {
    let payer = accounts::by_id(write, invoice.payer).await?;
    if payer.holder != Holder::Department {
        return notices::notify(write, Audience::Leaders(&payer), &Notice::Invoice(invoice), compose).await;
    }
    notices::notify(write, Audience::Officers(payer.department_id), &Notice::Invoice(invoice), compose)
        .await?;
    let mut lines = BTreeMap::<_, Vec<&InvoiceLine>>::new();
    for (account, line) in invoice.content.lines.iter().filter_map(|line| Some((line.account_id?, line))) {
        lines.entry(account).or_default().push(line);
    }
    let billed = accounts::within(write, &Scope::Accounts(lines.keys().copied().collect())).await?;
    let own =
        Vec::from_iter(billed.iter().map(|account| Notice::Lines(invoice, account, &lines[&account.id])));
    notices::notify_leaders(write, &Vec::from_iter(billed.iter().zip(&own)), compose).await
}

/// What a month's or a quarter's name means, for each month in which some fiscal year starts.
struct Periods<'a> {
    text: &'a str,
    by_year_start: BTreeMap<i8, Period>,
    hull: Period,
}

impl<'a> Periods<'a> {
    fn read(read: &Read, tree: &Tree, everyone: &[Account], text: &'a str) -> Result<Self> {
        const QUARTERS_BACK: usize = 200;
        let (calendar, this_month) = (read.calendar(), read.calendar().month_of(read.now));
        let departments = everyone.iter().filter(|each| each.holder == Holder::Department);
        let mut starts: BTreeSet<i8> = departments.filter_map(|each| year_start(tree, each)).collect();
        starts.extend(starts.is_empty().then_some(1));
        let meant = |start: i8| match text.parse::<Month>() {
            Ok(month) => Some((start, calendar.month(month))),
            Err(_) => {
                let heading = QuarterHeading::read(text).filter(|heading| heading.has_year())?;
                let quarters = std::iter::successors(
                    Some(FiscalQuarter::containing(this_month, start).plus(8)),
                    |each| Some(each.plus(-1)),
                );
                Some((
                    start,
                    quarters.take(QUARTERS_BACK).find(|quarter| heading.means(*quarter))?.period(calendar),
                ))
            }
        };
        let mut by_year_start: BTreeMap<i8, Period> = starts.iter().copied().filter_map(meant).collect();
        if by_year_start.is_empty() {
            let quarter =
                FiscalQuarter::containing(this_month, starts.first().copied().unwrap_or(1)).plus(-1);
            return Err(Error::in_field(
                "period",
                format!(
                    "{} is not a month like {}, or a quarter like {quarter}",
                    quoted(text),
                    this_month.plus(-1)
                ),
            ));
        }
        by_year_start.retain(|_, period| period.end <= read.now);
        let hull = by_year_start.values().copied().reduce(Period::hull);
        let hull = hull.ok_or_else(|| {
            Error::in_field("period", "this period has not ended yet; choose an earlier one")
        })?;
        Ok(Self { text, by_year_start, hull })
    }

    /// A project has no fiscal year, so it takes the name to mean whatever all the departments do.
    fn of(&self, tree: &Tree, payer: &Account) -> Option<Period> {
        match year_start(tree, payer) {
            Some(start) => self.by_year_start.get(&start).copied(),
            None => self.by_year_start.values().all(|period| *period == self.hull).then_some(self.hull),
        }
    }

    fn refusal(&self, read: &Read, tree: &Tree, payer: &Account) -> String {
        let this_month = read.calendar().month_of(read.now);
        let example = year_start(tree, payer)
            .map_or(format!("a month like {}", this_month.plus(-1)), |start| {
                format!("a quarter like {}", FiscalQuarter::containing(this_month, start).plus(-1))
            });
        format!("{} is not a past quarter of {}; invoice it for {example}", quoted(self.text), payer.name)
    }
}

fn year_start(tree: &Tree, payer: &Account) -> Option<i8> {
    Some(
        tree.department(Some(payer).filter(|each| each.holder == Holder::Department)?.clone())
            .ok()?
            .fiscal_year_start,
    )
}

struct Issuer<'a> {
    write: &'a Write,
    outstanding: &'a Outstanding,
    tree: &'a Tree,
    money: &'a Currency,
    job_counts: HashMap<(AccountId, Month), i64>,
    mark: Mark,
    filesystems: Vec<String>,
}

impl<'a> Issuer<'a> {
    async fn new(
        write: &'a Write,
        outstanding: &'a Outstanding,
        tree: &'a Tree,
        money: &'a Currency,
        period: Period,
    ) -> Result<Self> {
        let months = charges::monthly(write, &Scope::WholeCentre, &Currency::su(), period).await?;
        let job_counts = months
            .iter()
            .map(|each| ((each.account, write.calendar().month_of(each.starts_at)), each.runs))
            .collect();
        let filesystems = filesystems::all(write).await?.into_iter().map(|own| own.name).collect();
        Ok(Self { write, outstanding, tree, money, job_counts, filesystems, mark: Mark::now(write).await? })
    }

    fn already_invoiced(&self, payer: &Account, period: Period) -> Option<String> {
        let overlapping = self
            .outstanding
            .invoiced
            .of_payer(payer.id, self.money)
            .filter(|(_, other)| other.overlap(period).is_some());
        let (number, other) = overlapping.min_by_key(|(number, _)| *number)?;
        let (noun, calendar) = (
            if payer.holder == Holder::Department { "department" } else { "project" },
            self.write.calendar(),
        );
        Some(format!(
            "the {noun} {} already has invoice {number} for {} through {}",
            payer.name,
            calendar.day_of(other.start),
            calendar.last_day(other)
        ))
    }

    async fn issue(&self, payer: &Account, period: Period, mut own: Vec<&Difference>) -> Result<Invoice> {
        let (write, calendar, accounts) = (self.write, self.write.calendar(), &self.outstanding.accounts);
        let is_earlier = |line: &Line| !period.contains(calendar.month(line.whole.month).start);
        own.sort_by_cached_key(|each| {
            (is_earlier(&each.line), Name::key_of(&accounts[&each.line.whole.account].name))
        });
        let (number, mut lines, mut billed) =
            (write.next_id::<invoice::Entity>().await?, Vec::new(), Vec::new());
        let earlier = Vec::from_iter(self.outstanding.invoiced.of_payer(payer.id, self.money));
        let (mut explainer, mut reasons) = (Explainer::new(write, &earlier), HashMap::new());
        let is_storage = |line: &Line| self.filesystems.contains(&line.whole.item);
        let corrections = Vec::from_iter(
            own.iter().copied().filter(|each| is_earlier(&each.line) && !is_storage(&each.line)),
        );
        let key = |each: &Difference| (each.line.whole.account, each.line.whole.month);
        for lines in corrections.chunk_by(|one, next| key(one) == key(next)) {
            let (account, month) = key(lines[0]);
            reasons.insert((account, month), explainer.reason(account, month, lines).await?);
        }
        for (position, Difference { line, days, .. }) in (1..).zip(&own) {
            let (Line { whole, fund_code, quantity, amount, .. }, account) =
                (line, &accounts[&line.whole.account]);
            let reason = match is_storage(line) {
                true => is_earlier(line).then(|| STORAGE_CHANGED.to_owned()),
                false => reasons.get(&(account.id, whole.month)).cloned(),
            };
            let runs = reason
                .is_none()
                .then(|| self.job_counts.get(&(account.id, whole.month)).copied().unwrap_or_default());
            lines.push(InvoiceLine {
                account: account.name.clone(),
                account_id: Some(account.id),
                title: account.title.clone(),
                month: Some(whole.month.first_day()),
                runs,
                fund_code: fund_code.clone(),
                item: whole.item.clone(),
                is_storage: is_storage(line),
                quantity: Some(*quantity),
                unit_price: Some(whole.unit_price),
                amount: *amount,
                reason,
            });
            billed.push(invoiced_charge::Model {
                centre_id: write.centre.id,
                invoice_id: number,
                line: position,
                account_id: account.id,
                starts_at: calendar.month(whole.month).start,
                days: *days,
                fund_code: fund_code.clone(),
                item: whole.item.clone(),
                unit_price: whole.unit_price.to_string(),
                quantity: *quantity,
                amount: *amount,
            });
        }
        let (cost_centre, attention) = match payer.holder {
            Holder::Department => (self.tree.department(payer.clone())?.cost_centre, None),
            _ => (
                None,
                projects::members(write, payer)
                    .await?
                    .iter()
                    .find(|each| each.role == Role::Pi)
                    .map(|pi| pi.display_name().to_owned()),
            ),
        };
        let (Mark { last_run, last_refund, .. }, settings) = (self.mark, &write.centre.billing);
        let is_payable = Amount::sum(lines.iter().map(|line| line.amount))? > Amount::ZERO;
        let content = InvoiceContent {
            centre: write.centre.name.clone(),
            address: settings.address.clone(),
            terms: settings.terms.clone().filter(|_| is_payable),
            payer: payer.name.clone(),
            attention,
            cost_centre,
            reason: None,
            lines,
            last_run,
            last_refund,
        };
        let invoice = Invoice {
            number,
            currency: self.money.clone(),
            period,
            issued_at: write.now,
            content,
            cancels: None,
            cancelled_by: None,
            payer: payer.id,
        };
        invoice.store(write, billed).await.map(|()| invoice)
    }
}
